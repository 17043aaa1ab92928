/* Seeded choices. */
#ifndef TG_TESTS_SOAK_DICE_H
#define TG_TESTS_SOAK_DICE_H

#include "runtime/support.h"

typedef struct dice {
    uint64_t state;
} dice;

/* SplitMix64. */
static inline uint64_t roll_bits(dice *d) {
    uint64_t z = d->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* Dice that owe nothing to those of any other pair. */
static inline dice dice_for(uint64_t seed, uint64_t purpose) {
    dice d = {seed};
    d.state = roll_bits(&d) + purpose;
    return (dice){roll_bits(&d)};
}

/* 0 if there is nothing below `count`. */
static inline int roll_below(dice *d, int64_t count) { return count > 0 ? (int)(roll_bits(d) % (uint64_t)count) : 0; }
static inline bool one_in(dice *d, int count) { return roll_below(d, count) == 0; }
/* In [-1, 1). */
static inline double roll_signed(dice *d) { return (double)(roll_bits(d) >> 11) * 0x1p-52 - 1; }
#define ROLL_ITEM(d, array) ((array)[roll_below(d, TG_COUNT(array))])

#endif
