/* Regular expressions in RE2's syntax. A pattern becomes a graph of steps, and then the table of a deterministic
 * automaton, so a match takes one look-up for each character. */
#ifndef TG_ENGINE_OPS_TEXT_REGEX_H
#define TG_ENGINE_OPS_TEXT_REGEX_H

#include "engine/ops/ops.h"

typedef struct tg_code_range {
    int32_t first, last;
} tg_code_range;
typedef TG_LIST(tg_code_range) tg_code_ranges;

typedef enum tg_regex_kind {
    TG_REGEX_FORK,      /* goes on to `next`, and to `other` if there is one */
    TG_REGEX_CHARACTER, /* takes one that is in `ranges` */
    TG_REGEX_TEXT_START,
    TG_REGEX_TEXT_END,
    TG_REGEX_LINE_START,
    TG_REGEX_LINE_END,
    TG_REGEX_WORD_EDGE,
    TG_REGEX_NO_WORD_EDGE,
    TG_REGEX_MATCH,
} tg_regex_kind;

typedef struct tg_regex_step {
    tg_regex_kind kind;
    int next, other; /* -1 for none */
    tg_code_ranges ranges;
} tg_regex_step;

typedef struct tg_regex {
    TG_LIST(tg_regex_step) steps;
    int start, range_count;
} tg_regex;

/* Pairs of first and last characters. */
#define TG_WORD_RANGES "09AZ__az"

/* Throws TG_INVALID_ARGUMENT for a mistake, and TG_UNSUPPORTED for what needs Unicode's tables. */
tg_regex tg_regex_parse(tg_builder *b, tg_arena *arena, tg_bytes pattern);
/* Whether the whole of each string matches. One that is not UTF-8 does not. */
tg_node *tg_compose_full_match(tg_builder *b, tg_node *x, tg_bytes pattern);

#endif
