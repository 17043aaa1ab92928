/* Tables that the build computes, with tools/tables. */
#ifndef TG_RUNTIME_ROUTINES_TEXT_TABLES_H
#define TG_RUNTIME_ROUTINES_TEXT_TABLES_H

#include <stdint.h>

/* Beyond these, a number of up to 19 digits is 0 or infinite in every dtype. */
enum { TG_LOWEST_POWER = -342, TG_HIGHEST_POWER = 308 };
/* The leading 128 bits of each power of ten, rounded down: the upper half, and then the lower. */
extern const uint64_t tg_powers_of_ten[TG_HIGHEST_POWER - TG_LOWEST_POWER + 1][2];

/* Every `stride`th code point from `first` to `last` has the value. Runs ascend and do not overlap. */
typedef struct tg_code_run {
    int32_t first, last, stride, value;
} tg_code_run;

typedef struct tg_code_table {
    const tg_code_run *runs;
    int count;
} tg_code_table;

/* The value is what to add to a code point, or TG_EXPANDS plus a row of tg_case_expansions. */
extern const tg_code_table tg_to_lower, tg_to_upper;
enum { TG_EXPANDS = 1 << 24, TG_LONGEST_EXPANSION = 3 };
/* Padded with zeros. */
extern const uint16_t tg_case_expansions[][TG_LONGEST_EXPANSION];

/* What a character is to a sigma near it, whose lower case depends on whether it ends a word. */
typedef enum tg_casing { TG_UNCASED, TG_CASED, TG_CASE_IGNORABLE } tg_casing;
extern const tg_code_table tg_casings;

#endif
