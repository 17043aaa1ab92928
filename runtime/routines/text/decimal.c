/* A binary fraction has a finite decimal expansion: m / 2^n is m * 5^n / 10^n. So multiplying by small factors, in base
 * 10^9, is all the arithmetic that it takes. */
#include "runtime/routines/text/decimal.h"

enum { LIMB_DIGITS = 9, LIMB_BASE = 1000000000, TWOS_AT_ONCE = 32, FIVES_AT_ONCE = 13 };

typedef struct natural {
    int count;
    uint32_t limbs[TG_MOST_DIGITS / LIMB_DIGITS]; /* the lowest first */
} natural;

static void append_carry(natural *n, uint64_t carry) {
    for (; carry; carry /= LIMB_BASE) n->limbs[n->count++] = (uint32_t)(carry % LIMB_BASE);
}

static void multiply(natural *n, uint64_t factor) {
    uint64_t carry = 0;
    for (int i = 0; i < n->count; i++) {
        carry += n->limbs[i] * factor;
        n->limbs[i] = (uint32_t)(carry % LIMB_BASE);
        carry /= LIMB_BASE;
    }
    append_carry(n, carry);
}

static void drop_final_zeros(tg_decimal *decimal) {
    while (decimal->count && decimal->digits[decimal->count - 1] == '0') decimal->count--;
}

/* In three parts, whose divisions can overlap. */
static void spell_limb(uint32_t limb, char *digits) {
    const uint32_t parts[] = {limb / 1000000, limb / 1000 % 1000, limb % 1000};
    for (int i = 0; i < TG_COUNT(parts); i++) {
        *digits++ = (char)('0' + parts[i] / 100);
        *digits++ = (char)('0' + parts[i] / 10 % 10);
        *digits++ = (char)('0' + parts[i] % 10);
    }
}

static void spell(const natural *n, tg_decimal *decimal) {
    char top[2 * LIMB_DIGITS] = {0};
    int zeros = 0;
    spell_limb(n->limbs[n->count - 1], top);
    while (top[zeros] == '0') zeros++;
    __builtin_memcpy(decimal->digits, top + zeros, LIMB_DIGITS);
    decimal->count = LIMB_DIGITS - zeros;
    for (int i = n->count - 2; i >= 0; i--, decimal->count += LIMB_DIGITS)
        spell_limb(n->limbs[i], decimal->digits + decimal->count);
}

void tg_expand_decimal(uint64_t significand, int exponent, tg_decimal *out_decimal) {
    static const uint32_t fives[FIVES_AT_ONCE + 1] = {1,     5,      25,      125,     625,      3125,      15625,
                                                      78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125};
    out_decimal->count = 0;
    out_decimal->point = 1;
    if (!significand) return;
    int zeros = __builtin_ctzll(significand);
    exponent += zeros;
    natural n;
    n.count = 0;
    append_carry(&n, significand >> zeros);
    for (int left = exponent; left > 0; left -= TWOS_AT_ONCE) multiply(&n, UINT64_C(1) << tg_min(left, TWOS_AT_ONCE));
    for (int left = -exponent; left > 0; left -= FIVES_AT_ONCE) multiply(&n, fives[tg_min(left, FIVES_AT_ONCE)]);
    spell(&n, out_decimal);
    out_decimal->point = out_decimal->count + (int)tg_min(exponent, 0);
    drop_final_zeros(out_decimal);
}

void tg_round_decimal(tg_decimal *decimal, int64_t count) {
    if (count >= decimal->count) return;
    char *digits = decimal->digits;
    bool is_odd = count > 0 && digits[count - 1] % 2, has_more = count + 1 < decimal->count;
    bool goes_up = count >= 0 && (digits[count] > '5' || (digits[count] == '5' && (has_more || is_odd)));
    decimal->count = (int)tg_max(count, 0);
    if (!goes_up) {
        drop_final_zeros(decimal);
        return;
    }
    while (decimal->count && digits[decimal->count - 1] == '9') decimal->count--;
    if (!decimal->count) {
        digits[decimal->count++] = '0';
        decimal->point++;
    }
    digits[decimal->count - 1]++;
}
