/* Numbers to and from decimal, exactly, and with nothing from the C library, whose answers depend on the locale. */
#ifndef TG_RUNTIME_ROUTINES_TEXT_DECIMAL_H
#define TG_RUNTIME_ROUTINES_TEXT_DECIMAL_H

#include "runtime/routines/text/sink.h"

/* The longest is that of the midpoint of two small f64, with 768. */
enum { TG_MOST_DIGITS = 783 };

/* 0.DIGITS times ten to the `point`. Neither the first digit nor the last is '0', so zero has none. */
typedef struct tg_decimal {
    int count, point;
    char digits[TG_MOST_DIGITS];
} tg_decimal;

/* All the digits of `significand` times two to the `exponent`, which is an f64 or the midpoint of two. */
void tg_expand_decimal(uint64_t significand, int exponent, tg_decimal *out_decimal);
/* Keeps the first `count` digits, which may be negative, rounding to nearest with ties to even. */
void tg_round_decimal(tg_decimal *decimal, int64_t count);

/* Stores the integer or float that is written in `s`, with any space around it, as an element of `numbers`. Returns
 * false if there is none, or if the dtype has no such integer. A float is rounded once, to nearest with ties to even.
 */
bool tg_parse_number(tg_string s, const tg_view *numbers, int64_t position);

#endif
