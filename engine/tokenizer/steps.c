/* The normalizer and the pre_tokenizer, as lists of the runtime's steps. A Sequence recurses as deep as the JSON parser
 * lets it nest. */
#include <string.h>

#include "engine/tokenizer/loader.h"

static void add_step(tg_field f, tg_steps *steps, int kind) {
    if (steps->count == TG_MOST_STEPS) tg_field_refuse(f, "makes more than %d steps", TG_MOST_STEPS);
    steps->kinds[steps->count++] = kind;
}

static void read_sequence(tg_field f, const char *key, void (*read)(tg_field)) {
    tg_field_expect_only(f, tg_arena_printf(f.loader->arena, "type|%s", key));
    tg_field list = tg_field_member(f, key);
    for (int i = 0; i < tg_field_count(list); i++) read(tg_field_item(list, i));
}

/* ---- Normalisers ---- */

static void normalize_if(tg_field f, bool is_wanted, tg_normalizer step) {
    if (is_wanted) add_step(f, &f.loader->made.settings.normalizers, (int)step);
}

static void read_bert_normalizer(tg_field f) {
    tg_field_expect_only(f, "type|clean_text|handle_chinese_chars|strip_accents|lowercase");
    bool lowers = tg_field_flag(f, "lowercase", true), strips = tg_field_flag(f, "strip_accents", lowers);
    normalize_if(f, tg_field_flag(f, "clean_text", true), TG_CLEAN);
    normalize_if(f, tg_field_flag(f, "handle_chinese_chars", true), TG_SPACE_CHINESE);
    normalize_if(f, strips, TG_DECOMPOSE);
    normalize_if(f, strips, TG_ORDER_MARKS);
    normalize_if(f, strips, TG_DROP_NONSPACING);
    normalize_if(f, lowers, TG_LOWER_CASE);
}

void tg_read_normalizer(tg_field f) {
    enum { NFC, NFD, NFKC, NFKD, LOWERCASE, STRIP_ACCENTS, STRIP, BERT, SEQUENCE };
    if (!f.json) return;
    int type = tg_field_choice(tg_field_member(f, "type"),
                               "NFC|NFD|NFKC|NFKD|Lowercase|StripAccents|Strip|BertNormalizer|Sequence");
    if (type == SEQUENCE) {
        read_sequence(f, "normalizers", tg_read_normalizer);
    } else if (type == BERT) {
        read_bert_normalizer(f);
    } else if (type == STRIP) {
        tg_field_expect_only(f, "type|strip_left|strip_right");
        normalize_if(f, tg_field_flag(f, "strip_left", true), TG_STRIP_LEFT);
        normalize_if(f, tg_field_flag(f, "strip_right", true), TG_STRIP_RIGHT);
    } else {
        tg_field_expect_only(f, "type");
        normalize_if(f, type == NFC || type == NFD, TG_DECOMPOSE);
        normalize_if(f, type == NFKC || type == NFKD, TG_DECOMPOSE_COMPATIBLY);
        normalize_if(f, type <= NFKD, TG_ORDER_MARKS);
        normalize_if(f, type == NFC || type == NFKC, TG_COMPOSE);
        normalize_if(f, type == LOWERCASE, TG_LOWER_CASE);
        normalize_if(f, type == STRIP_ACCENTS, TG_DROP_MARKS);
    }
}

/* ---- Pre-tokenisers ---- */

#define CONTRACTION "'s|'t|'re|'ve|'m|'ll|'d"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define SYMBOLS " ?[^\\s\\p{L}\\p{N}]+"
#define SPACES "\\s+(?!\\S)|\\s+"
#define REST(digits, slash) "|\\p{N}" digits "|" SYMBOLS "[\\r\\n" slash "]*|\\s*[\\r\\n]+|" SPACES
#define UNCASED_WORD "(?i:" CONTRACTION ")|" LEAD "\\p{L}+"
#define CASED_WORD(ending) LEAD UPPER "*" LOWER "+" ending "|" LEAD UPPER "+" LOWER "*" ending

static const char *const patterns[TG_SPLITTER_COUNT] = {
    [TG_AS_GPT2] = CONTRACTION "| ?\\p{L}+| ?\\p{N}+|" SYMBOLS "|" SPACES,
    [TG_AS_LLAMA3] = UNCASED_WORD REST("{1,3}", ""),
    [TG_AS_QWEN2] = UNCASED_WORD REST("", ""),
    [TG_AS_GPT4O] = CASED_WORD("(?i:" CONTRACTION ")?") REST("{1,3}", "/"),
    [TG_AS_TEKKEN] = CASED_WORD("") REST("", "/"),
};

static void split_by(tg_field f, tg_splitter step) { add_step(f, &f.loader->made.settings.splitters, (int)step); }

/* These patterns leave nothing unmatched, so to isolate the matches and to remove all else are the same. */
static void read_split(tg_field f) {
    tg_field_expect_only(f, "type|pattern|behavior|invert");
    tg_field_choice(tg_field_member(f, "behavior"),
                    tg_field_flag(f, "invert", false) ? "Removed|Isolated" : "Isolated");
    tg_field pattern = tg_field_member(f, "pattern");
    if (tg_field_member(pattern, "String").json) tg_field_refuse(pattern, "is a String, which is not supported");
    tg_field_expect_only(pattern, "Regex");
    const char *given = tg_field_string(tg_field_member(pattern, "Regex")).data;
    int step = 0;
    while (step < TG_SPLITTER_COUNT && !(patterns[step] && !strcmp(patterns[step], given))) step++;
    if (step == TG_SPLITTER_COUNT)
        tg_field_refuse(pattern, "is not that of GPT-2, Llama 3, Qwen2, GPT-4o or Tekken, which are supported: %s",
                        given);
    split_by(f, (tg_splitter)step);
}

static void read_byte_level(tg_field f) {
    tg_field_expect_only(f, "type|add_prefix_space|trim_offsets|use_regex");
    if (tg_field_flag(f, "add_prefix_space", true)) split_by(f, TG_ADD_PREFIX_SPACE);
    if (tg_field_flag(f, "use_regex", true)) split_by(f, TG_AS_GPT2);
    f.loader->splits_into_bytes = true;
}

void tg_read_pre_tokenizer(tg_field f) {
    enum { BERT, WHITESPACE, WHITESPACE_SPLIT, DIGITS, PUNCTUATION, SPLIT, BYTE_LEVEL, SEQUENCE };
    if (!f.json) return;
    if (f.loader->splits_into_bytes) tg_field_refuse(f, "follows ByteLevel, which is supported only as the last");
    int type = tg_field_choice(tg_field_member(f, "type"), "BertPreTokenizer|Whitespace|WhitespaceSplit|Digits|"
                                                           "Punctuation|Split|ByteLevel|Sequence");
    if (type == SEQUENCE) {
        read_sequence(f, "pretokenizers", tg_read_pre_tokenizer);
    } else if (type == BYTE_LEVEL) {
        read_byte_level(f);
    } else if (type == SPLIT) {
        read_split(f);
    } else if (type == PUNCTUATION) {
        tg_field_expect_only(f, "type|behavior");
        tg_field behavior = tg_field_member(f, "behavior");
        bool in_runs = behavior.json && tg_field_choice(behavior, "Isolated|Contiguous");
        split_by(f, in_runs ? TG_PUNCTUATION_RUNS : TG_EACH_PUNCTUATION);
    } else if (type == DIGITS) {
        tg_field_expect_only(f, "type|individual_digits");
        split_by(f, tg_field_flag(f, "individual_digits", false) ? TG_EACH_DIGIT : TG_DIGIT_RUNS);
    } else {
        tg_field_expect_only(f, "type");
        split_by(f, type == BERT ? TG_AS_BERT : type == WHITESPACE ? TG_WORDS_AND_SYMBOLS : TG_AT_SPACES);
    }
}
