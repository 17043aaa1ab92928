/* What tokenizers ask about characters. The build computes the tables, with tools/tables. */
#ifndef TG_RUNTIME_ROUTINES_TOKENS_CHARACTERS_H
#define TG_RUNTIME_ROUTINES_TOKENS_CHARACTERS_H

#include "runtime/routines/text/options.h"
#include "runtime/routines/tokens/tokenizer.h"

/* A set of these, below the canonical combining class. */
typedef uint32_t tg_traits;
enum {
    /* The classes of regular expressions. */
    TG_IS_SPACE = 1 << 0,
    TG_IS_NEWLINE = 1 << 1,
    TG_IS_LETTER = 1 << 2,
    TG_IS_NUMBER = 1 << 3,
    TG_IS_WORD = 1 << 4,
    TG_MAY_BE_UPPER = 1 << 5, /* a mark, or any letter but a small one */
    TG_MAY_BE_LOWER = 1 << 6, /* a mark, or any letter but a capital */

    TG_IS_DIGIT = 1 << 7,
    TG_IS_PUNCTUATION = 1 << 8,
    TG_IS_CONTROL = 1 << 9,
    TG_IS_UNUSUAL_SPACE = 1 << 10,
    TG_IS_CHINESE = 1 << 11,
    TG_IS_MARK = 1 << 12,
    TG_IS_NONSPACING = 1 << 13,

    TG_HAS_LOWER_CASE = 1 << 14,
    TG_DECOMPOSES = 1 << 15,
    TG_DECOMPOSES_COMPATIBLY = 1 << 16, /* and otherwise than it does canonically */
    TG_IS_SYLLABLE = 1 << 17,           /* of Hangul, which is in no table */
    TG_MAY_COMPOSE = 1 << 18,           /* with a character before it */
    TG_HAS_CLASS = 1 << 19,
    TG_CLASS_SHIFT = 20
};

enum { TG_TRAIT_BLOCK = 128, TG_FIRST_BEYOND_ASCII = 0x80 };
extern const tg_traits tg_ascii_traits[TG_FIRST_BEYOND_ASCII], tg_trait_sets[];
/* For each block of code points a row, and in that the number of each one's set. */
extern const uint16_t tg_trait_row_of[(TG_LAST_CODE_POINT + 1) / TG_TRAIT_BLOCK];
extern const uint8_t tg_trait_rows[][TG_TRAIT_BLOCK];

/* What a character becomes, as UTF-8 in its table's `text`. They ascend. */
typedef struct tg_replacement {
    int32_t character;
    uint16_t start, length;
} tg_replacement;

typedef struct tg_replacements {
    const tg_replacement *rows;
    int count;
    const uint8_t *text;
} tg_replacements;

/* Each has the characters with one trait. */
extern const tg_replacements tg_lower_cases, tg_decompositions, tg_compatible_decompositions;

/* They ascend by `first`, and then by `second`. */
typedef struct tg_composition {
    int32_t first, second, composite;
} tg_composition;
extern const tg_composition tg_compositions[];
extern const int tg_composition_count;

/* Hangul: a syllable is a leading consonant, a vowel, and a trailing consonant unless that is number 0. */
enum { TG_FIRST_SYLLABLE = 0xAC00, TG_FIRST_LEAD = 0x1100, TG_FIRST_VOWEL = 0x1161, TG_NO_TRAIL = 0x11A7 };
enum { TG_LEADS = 19, TG_VOWELS = 21, TG_TRAILS = 28, TG_SYLLABLES = TG_LEADS * TG_VOWELS * TG_TRAILS };

static inline bool tg_is_among(int32_t character, int32_t first, int32_t count) {
    return character >= first && character < first + count;
}

/* These are for text that was found to be UTF-8. On any other they give nonsense, but stay within it. */

/* The character at `*at`, which is within the string, and moves past it. */
TG_HOT int32_t tg_take_character(tg_string s, int64_t *at) {
    const uint8_t *bytes = (const uint8_t *)s.data + (*at)++;
    if (bytes[0] < TG_FIRST_BEYOND_ASCII) return bytes[0];
    int more = bytes[0] < 0xE0 ? 1 : bytes[0] < 0xF0 ? 2 : 3;
    if (more > s.length - *at) return TG_REPLACEMENT_CHARACTER;
    int32_t character = bytes[0] & 0x3F >> more;
    for (int i = 1; i <= more; i++) character = character << 6 | (bytes[i] & 0x3F);
    *at += more;
    return character <= TG_LAST_CODE_POINT ? character : TG_REPLACEMENT_CHARACTER;
}

TG_HOT tg_traits tg_traits_of(int32_t character) {
    uint32_t code = (uint32_t)character;
    return tg_trait_sets[tg_trait_rows[tg_trait_row_of[code / TG_TRAIT_BLOCK]][code % TG_TRAIT_BLOCK]];
}

TG_HOT tg_traits tg_take_traits(tg_string s, int64_t *at) {
    uint8_t byte = (uint8_t)s.data[*at];
    if (byte < TG_FIRST_BEYOND_ASCII) return ++*at, tg_ascii_traits[byte];
    return tg_traits_of(tg_take_character(s, at));
}

/* None at the end. */
TG_HOT tg_traits tg_traits_at(tg_string s, int64_t at) { return at < s.length ? tg_take_traits(s, &at) : 0; }

/* Where the run of characters that have one of the traits ends. */
TG_HOT int64_t tg_skip_while(tg_string s, int64_t at, tg_traits traits) {
    for (int64_t next = at; at < s.length && tg_take_traits(s, &next) & traits;) at = next;
    return at;
}

/* Likewise for those that have none. */
TG_HOT int64_t tg_skip_until(tg_string s, int64_t at, tg_traits traits) {
    for (int64_t next = at; at < s.length && !(tg_take_traits(s, &next) & traits);) at = next;
    return at;
}

/* Where the character before `at`, which is positive, begins. */
static inline int64_t tg_step_back(tg_string s, int64_t at) {
    at--;
    while (at > 0 && (s.data[at] & 0xC0) == 0x80) at--;
    return at;
}

/* Where the spaces that end at `at` begin, or `lowest`. */
static inline int64_t tg_skip_spaces_back(tg_string s, int64_t at, int64_t lowest) {
    while (at > lowest && tg_traits_at(s, tg_step_back(s, at)) & TG_IS_SPACE) at = tg_step_back(s, at);
    return tg_max(at, lowest);
}

#endif
