/* The regular expressions that byte-level models split with, each written out as the code that matches it, in linear
 * time. engine/tokenizer/steps.c has their text. An alternative gives where its match ends: at `at` if it has none. */
#include "runtime/routines/tokens/characters.h"
#include "runtime/routines/tokens/encoder.h"

enum { NOT_SYMBOL = TG_IS_SPACE | TG_IS_LETTER | TG_IS_NUMBER, LONG_S = 0x17F };

static int32_t take_letter(tg_string s, int64_t *at, bool ignores_case) {
    int32_t character = *at < s.length ? tg_take_character(s, at) : 0;
    if (!ignores_case) return character;
    return character == LONG_S ? 's' : character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

/* 's|'t|'re|'ve|'m|'ll|'d */
static int64_t contraction(tg_string s, int64_t at, bool ignores_case) {
    if (at == s.length || s.data[at] != '\'') return at;
    int64_t end = at + 1;
    int32_t first = take_letter(s, &end, ignores_case);
    if (first == 's' || first == 't' || first == 'm' || first == 'd') return end;
    int32_t second = take_letter(s, &end, ignores_case);
    return ((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l') ? end : at;
}

/* \s+(?!\S)|\s+ */
static int64_t spaces(tg_string s, int64_t at) {
    int64_t end = tg_skip_while(s, at, TG_IS_SPACE), last = tg_step_back(s, end);
    return end < s.length && last > at ? last : end;
}

static int64_t after_one_space(tg_string s, int64_t at) { return at + (s.data[at] == ' ' && at + 1 < s.length); }

int64_t tg_match_gpt2(tg_string s, int64_t at) {
    int64_t end = contraction(s, at, false), first = after_one_space(s, at);
    if (end > at) return end;
    tg_traits kind = tg_traits_at(s, first) & NOT_SYMBOL;
    if (kind == TG_IS_SPACE) return spaces(s, at);
    return kind ? tg_skip_while(s, first, kind) : tg_skip_until(s, first, NOT_SYMBOL);
}

/* What the later patterns end with: \p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+ */
static int64_t all_but_words(tg_string s, int64_t at, int most_digits, bool ends_with_slashes) {
    int64_t end = at, first = after_one_space(s, at);
    while (most_digits-- && tg_traits_at(s, end) & TG_IS_NUMBER) tg_take_character(s, &end);
    if (end > at) return end;
    end = tg_skip_until(s, first, NOT_SYMBOL);
    if (end > first) {
        while (tg_traits_at(s, end) & TG_IS_NEWLINE || (ends_with_slashes && end < s.length && s.data[end] == '/'))
            tg_take_character(s, &end);
        return end;
    }
    for (end = tg_skip_while(s, at, TG_IS_SPACE); end > at; end--)
        if (s.data[end - 1] == '\n' || s.data[end - 1] == '\r') return end;
    return spaces(s, at);
}

/* [^\r\n\p{L}\p{N}]? */
static int64_t after_lead(tg_string s, int64_t at) {
    int64_t next = at;
    return tg_take_traits(s, &next) & (TG_IS_NEWLINE | TG_IS_LETTER | TG_IS_NUMBER) ? at : next;
}

int64_t tg_match_llama3(tg_string s, int64_t at, int most_digits) {
    int64_t end = contraction(s, at, true);
    if (end > at) return end;
    int64_t first = after_lead(s, at);
    end = tg_skip_while(s, first, TG_IS_LETTER);
    return end > first ? end : all_but_words(s, at, most_digits, false);
}

/* UPPER*LOWER+, where many characters are both. */
static int64_t ending_in_lower(tg_string s, int64_t at) {
    int64_t end = at, next = at;
    for (tg_traits traits = TG_MAY_BE_UPPER; next < s.length && traits & TG_MAY_BE_UPPER;) {
        traits = tg_take_traits(s, &next);
        if (traits & TG_MAY_BE_LOWER) end = next;
    }
    return end == next ? tg_skip_while(s, end, TG_MAY_BE_LOWER) : end;
}

static int64_t cased_word(tg_string s, int64_t at) {
    int64_t first = after_lead(s, at), end = ending_in_lower(s, first);
    if (end > first) return end;
    if (first > at && tg_traits_at(s, at) & TG_MAY_BE_LOWER) return first; /* the lead is a mark, and so a word */
    end = tg_skip_while(s, first, TG_MAY_BE_UPPER);
    return end > first ? end : at;
}

int64_t tg_match_cased(tg_string s, int64_t at, int most_digits, bool has_contractions) {
    int64_t end = cased_word(s, at);
    if (end == at) return all_but_words(s, at, most_digits, true);
    return has_contractions ? contraction(s, end, true) : end;
}
