/* Cutting a text into added tokens and words. */
#include "runtime/routines/tokens/encoder.h"

#include "runtime/routines/tokens/characters.h"

/* ---- Words ---- */

/* Characters with the trait stand apart, each alone or in runs, from the runs that `others_end_at` ends. */
TG_HOT int64_t set_apart(tg_string s, int64_t at, tg_traits trait, bool in_runs, tg_traits others_end_at) {
    if (!(tg_take_traits(s, &at) & trait)) return tg_skip_until(s, at, trait | others_end_at);
    return in_runs ? tg_skip_while(s, at, trait) : at;
}

static int64_t end_of_piece(tg_splitter splitter, tg_string s, int64_t at) {
    switch (splitter) {
    case TG_AT_SPACES: return tg_skip_until(s, at, TG_IS_SPACE);
    case TG_AS_BERT: return set_apart(s, at, TG_IS_PUNCTUATION, false, TG_IS_SPACE);
    case TG_WORDS_AND_SYMBOLS: return set_apart(s, at, TG_IS_WORD, true, TG_IS_SPACE);
    case TG_EACH_DIGIT:
    case TG_DIGIT_RUNS: return set_apart(s, at, TG_IS_DIGIT, splitter == TG_DIGIT_RUNS, 0);
    case TG_EACH_PUNCTUATION:
    case TG_PUNCTUATION_RUNS: return set_apart(s, at, TG_IS_PUNCTUATION, splitter == TG_PUNCTUATION_RUNS, 0);
    case TG_AS_GPT2: return tg_match_gpt2(s, at);
    case TG_AS_LLAMA3: return tg_match_llama3(s, at, 3);
    case TG_AS_QWEN2: return tg_match_llama3(s, at, 1);
    case TG_AS_GPT4O: return tg_match_cased(s, at, 3, true);
    case TG_AS_TEKKEN: return tg_match_cased(s, at, 1, false);
    case TG_ADD_PREFIX_SPACE:
    case TG_SPLITTER_COUNT: break;
    }
    return s.length;
}

static bool drops_spaces(tg_splitter splitter) {
    return splitter == TG_AT_SPACES || splitter == TG_AS_BERT || splitter == TG_WORDS_AND_SYMBOLS;
}

static bool add_prefix_space(tg_encoder *e, tg_string *text) {
    if (!text->length || text->data[0] == ' ') return true;
    if (text->length >= e->buffer_bytes) return tg_run_out_of_room(e);
    char *spaced = e->buffers[TG_PREFIX_BUFFER];
    __builtin_memmove(spaced + 1, text->data, (size_t)text->length);
    spaced[0] = ' ';
    *text = (tg_string){spaced, text->length + 1};
    return true;
}

static bool encode_word(tg_encoder *e, tg_string word) {
    return e->count < e->enough &&
           (e->tokenizer->settings.is_byte_level ? tg_encode_byte_pairs(e, word) : tg_encode_word_pieces(e, word));
}

/* Recurses once for each splitter. */
bool tg_encode_words(tg_encoder *e, int step, tg_string text) {
    const tg_steps *steps = &e->tokenizer->settings.splitters;
    if (step == steps->count) return !text.length || encode_word(e, text);
    tg_splitter splitter = (tg_splitter)steps->kinds[step];
    if (splitter == TG_ADD_PREFIX_SPACE && !add_prefix_space(e, &text)) return false;
    for (int64_t at = 0, end; at < text.length; at = end) {
        if (drops_spaces(splitter)) at = tg_skip_while(text, at, TG_IS_SPACE);
        if (at == text.length) break;
        end = tg_max(end_of_piece(splitter, text, at), at + 1);
        tg_string piece = {text.data + at, end - at};
        if (!(step + 1 == steps->count ? encode_word(e, piece) : tg_encode_words(e, step + 1, piece))) return false;
    }
    return true;
}

/* ---- Added tokens ---- */

typedef struct match {
    int64_t begin, end;
    int32_t value;
} match;

static bool touches_word(tg_string s, match m) {
    return (m.begin > 0 && tg_traits_at(s, tg_step_back(s, m.begin)) & TG_IS_WORD) ||
           tg_traits_at(s, m.end) & TG_IS_WORD;
}

/* The longest of those that begin first. Its value is negative if there is none. */
static match find_added(tg_token_table trie, tg_string s, int64_t at) {
    for (; TG_ITEMS_IN(trie, tg_trie_node) > 1 && at < s.length; at++) {
        if (tg_trie_child(trie, 0, s.data[at]) < 0) continue;
        match m = {at, at, 0};
        m.value = tg_take_longest(trie, 0, s, &m.end);
        if (m.value < 0) continue;
        if (!(m.value & TG_IS_SINGLE_WORD && touches_word(s, m))) return m;
        at = m.end - 1;
    }
    return (match){.value = TG_NO_ID};
}

static bool encode_around(tg_encoder *e, tg_tokenizer_table added, tg_string s);

/* What lies between the added tokens that match raw text is searched for the others, once it is normalised. */
static bool encode_between(tg_encoder *e, tg_tokenizer_table added, tg_string s, int64_t begin, int64_t end) {
    if (begin >= end) return true;
    s = tg_substring(s, begin, end - begin);
    if (added == TG_NORMALIZED_ADDED) return tg_encode_words(e, 0, s);
    return tg_normalize(e, &s) && encode_around(e, TG_NORMALIZED_ADDED, s);
}

static bool encode_around(tg_encoder *e, tg_tokenizer_table added, tg_string s) {
    int64_t done = 0, spaces_end = 0;
    for (match m = {0}; (m = find_added(e->tokenizer->tables[added], s, m.end)).value >= 0;) {
        if (m.end > spaces_end) spaces_end = tg_skip_while(s, m.end, TG_IS_SPACE);
        int64_t begin = m.value & TG_STRIPS_LEFT ? tg_skip_spaces_back(s, m.begin, done) : m.begin;
        int64_t end = m.value & TG_STRIPS_RIGHT ? spaces_end : m.end;
        if (!encode_between(e, added, s, done, begin)) return false;
        if (begin < end && !tg_add_id(e, m.value >> TG_ADDED_FLAG_BITS)) return false;
        done = end;
    }
    return encode_between(e, added, s, done, s.length);
}

bool tg_encode_text(tg_encoder *e, tg_string text) { return encode_around(e, TG_RAW_ADDED, text); }
