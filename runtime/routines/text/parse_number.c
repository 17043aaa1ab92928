/* Text to numbers. A float takes the first of three ways that is sure of its answer:
 * - one exact multiplication or division, for few digits and a small exponent (Clinger);
 * - its first 19 digits times 128 bits of a power of ten, which bound it closely on both sides (Eisel and Lemire);
 * - where those bounds round differently, a comparison with every digit of the midpoint between the two results. */
#include "runtime/routines/text/decimal.h"
#include "runtime/routines/text/tables.h"

typedef __uint128_t wide;

enum { MOST_KEPT_DIGITS = 19 };
/* An exponent stops growing here, far beyond the length of any string that could make up for it. */
#define HUGE_EXPONENT (INT64_C(1) << 56)

#define COMMON_PATH static inline __attribute__((always_inline))

typedef struct cursor {
    const char *at, *end;
} cursor;

static inline bool accept(cursor *c, char lower_case) {
    bool is_letter = lower_case >= 'a';
    bool is_next = c->at < c->end && (is_letter ? *c->at | ('a' - 'A') : *c->at) == lower_case;
    c->at += is_next;
    return is_next;
}

static bool accept_word(cursor *c, const char *word) {
    cursor ahead = *c;
    while (*word && accept(&ahead, *word)) word++;
    if (!*word) *c = ahead;
    return !*word;
}

/* Returns whether it is a minus. */
static inline bool accept_sign(cursor *c) {
    bool is_minus = c->at < c->end && *c->at == '-';
    c->at += is_minus | (c->at < c->end && *c->at == '+');
    return is_minus;
}

static inline bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }

/* Appends the digits that come next to a number, which may wrap. Returns how many there were. */
static inline int64_t accept_digits(cursor *c, uint64_t *number) {
    const char *first = c->at;
    for (; c->at < c->end && is_digit(*c->at); c->at++) *number = *number * 10 + (uint64_t)(*c->at - '0');
    return c->at - first;
}

/* Adds the exponent, if there is one. Returns whether the text is then complete. */
COMMON_PATH bool accept_ending(cursor *c, char marker, int64_t *exponent) {
    if (!accept(c, marker)) return c->at == c->end;
    bool is_negative = accept_sign(c);
    const char *first = c->at;
    int64_t size = 0;
    for (; c->at < c->end && is_digit(*c->at); c->at++) size = tg_min(size * 10 + (*c->at - '0'), HUGE_EXPONENT);
    *exponent += is_negative ? -size : size;
    return c->at > first && c->at == c->end;
}

/* ---- Rounding to a float's bits, without its sign ---- */

typedef struct format {
    int fraction_bits, exponent_bits;
} format;

static uint64_t infinity_of(format f) { return ((UINT64_C(1) << f.exponent_bits) - 1) << f.fraction_bits; }
/* Of the last place of a subnormal. */
static int lowest_exponent(format f) { return 2 - (1 << (f.exponent_bits - 1)) - f.fraction_bits; }

/* `significand`, which is not 0, times two to the `exponent`; or with `has_more`, a little above that. */
static uint64_t round_binary(format f, uint64_t significand, int64_t exponent, bool has_more) {
    int zeros = __builtin_clzll(significand);
    significand <<= zeros;
    exponent -= zeros;
    int64_t dropped = tg_max(63 - f.fraction_bits, lowest_exponent(f) - exponent);
    int64_t binade = exponent + dropped - lowest_exponent(f);
    if (dropped > 64) return 0;
    if (binade >= 1 << f.exponent_bits) return infinity_of(f);
    uint64_t kept = significand >> 1 >> (dropped - 1), rest = significand << (64 - dropped);
    kept += (rest | has_more | (kept & 1)) > UINT64_C(1) << 63;
    uint64_t bits =
        kept + ((uint64_t)binade << f.fraction_bits); /* the leading 1, and any carry, add to the exponent */
    return bits < infinity_of(f) ? bits : infinity_of(f);
}

/* The product that is just below digits * 10^power, or with `is_above` just above it. */
static uint64_t round_product(format f, uint64_t digits, int power, bool is_above) {
    const uint64_t *ten = tg_powers_of_ten[power - TG_LOWEST_POWER];
    int zeros = __builtin_clzll(digits), log2_of_ten = (power * 217706) >> 16;
    digits <<= zeros;
    wide product = (wide)digits * ten[0] + ((wide)digits * ten[1] >> 64) + (is_above ? 2 : 0);
    return round_binary(f, (uint64_t)(product >> 64), log2_of_ten + 1 - zeros, (uint64_t)product != 0);
}

/* ---- Decimal floats ---- */

typedef struct literal {
    cursor text;     /* the digits, with any point among them */
    uint64_t digits; /* the first few, as an integer */
    int64_t power;   /* of ten, by which to multiply that */
    bool has_more;   /* digits that are not 0 */
} literal;

static void keep_leading_digits(literal *n) {
    int kept = 0;
    n->digits = 0;
    for (const char *at = n->text.at; at < n->text.end; at++) {
        if (*at == '.') continue;
        if (kept == MOST_KEPT_DIGITS) {
            n->power++;
            n->has_more |= *at != '0';
        } else {
            n->digits = n->digits * 10 + (uint64_t)(*at - '0');
            kept += n->digits != 0;
        }
    }
}

COMMON_PATH bool scan_decimal(cursor c, literal *n) {
    *n = (literal){.text = c};
    uint64_t digits = 0;
    int64_t whole = accept_digits(&c, &digits), fraction = accept(&c, '.') ? accept_digits(&c, &digits) : 0;
    n->text.end = c.at;
    n->digits = digits;
    n->power = -fraction;
    if (whole + fraction > MOST_KEPT_DIGITS) keep_leading_digits(n);
    return whole + fraction > 0 && accept_ending(&c, 'e', &n->power);
}

/* Negative, zero or positive, as the literal is below, at or above the other. */
static int compare_digits(const literal *n, const tg_decimal *other) {
    int64_t point = n->power;
    for (uint64_t rest = n->digits; rest; rest /= 10) point++;
    if (point != other->point) return point < other->point ? -1 : 1;
    int64_t compared = 0;
    for (const char *at = n->text.at; at < n->text.end; at++) {
        if (*at == '.' || (*at == '0' && !compared)) continue;
        int difference = *at - (compared < other->count ? other->digits[compared] : '0');
        if (difference) return difference;
        compared++;
    }
    return compared < other->count ? -1 : 0;
}

/* Chooses between a float and the next. */
static uint64_t settle(format f, const literal *n, uint64_t below) {
    int binade = (int)tg_max((int64_t)(below >> f.fraction_bits) - 1, 0);
    uint64_t significand = below - ((uint64_t)binade << f.fraction_bits);
    tg_decimal midpoint;
    tg_expand_decimal(2 * significand + 1, lowest_exponent(f) + binade - 1, &midpoint);
    int order = compare_digits(n, &midpoint);
    return below + (order ? order > 0 : below & 1);
}

static uint64_t round_decimal(format f, const literal *n) {
    if (!n->digits || n->power < TG_LOWEST_POWER) return 0;
    if (n->power > TG_HIGHEST_POWER) return infinity_of(f);
    uint64_t below = round_product(f, n->digits, (int)n->power, false);
    return below == round_product(f, n->digits + n->has_more, (int)n->power, true) ? below : settle(f, n, below);
}

/* Where the dtype holds both the digits and the power of ten, its own arithmetic rounds once. */
COMMON_PATH bool round_quickly(tg_dtype dtype, const literal *n, uint64_t *out_bits) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                  1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int64_t size = n->power < 0 ? -n->power : n->power;
    if (dtype == TG_F64 && n->digits >> 53 == 0 && size < TG_COUNT(tens)) {
        double digits = (double)(int64_t)n->digits;
        *out_bits = (tg_number){.f = n->power < 0 ? digits / tens[size] : digits * tens[size]}.u;
        return true;
    }
    if (dtype != TG_F32 || n->digits >> 24 || size > 10) return false;
    float digits = (float)(int32_t)n->digits, ten = (float)tens[size];
    union {
        float value;
        uint32_t bits;
    } single = {n->power < 0 ? digits / ten : digits * ten};
    *out_bits = single.bits;
    return true;
}

/* ---- Other floats ---- */

static int value_of_letter_or_digit(char c) {
    int letter = (c | ('a' - 'A')) - 'a';
    return is_digit(c) ? c - '0' : letter >= 0 && letter < 26 ? 10 + letter : -1;
}

static bool parse_hexadecimal(cursor c, format f, uint64_t *out_bits) {
    uint64_t significand = 0;
    int64_t exponent = 0;
    bool has_point = false, has_digits = false, has_more = false;
    for (; c.at < c.end; c.at++) {
        int digit = value_of_letter_or_digit(*c.at);
        if (*c.at == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (digit < 0 || digit >= 16) break;
        bool is_full = significand >> 60;
        if (!is_full) significand = significand * 16 + (uint64_t)digit;
        has_more |= is_full && digit;
        has_digits = true;
        exponent += (is_full ? 4 : 0) - (has_point ? 4 : 0);
    }
    if (!has_digits || !accept_ending(&c, 'p', &exponent)) return false;
    *out_bits = significand ? round_binary(f, significand, exponent, has_more) : 0;
    return true;
}

static bool parse_unusual(cursor c, format f, uint64_t *out_bits) {
    if (accept_word(&c, "0x")) return parse_hexadecimal(c, f, out_bits);
    *out_bits = infinity_of(f);
    if (accept_word(&c, "infinity") || accept_word(&c, "inf")) return c.at == c.end;
    *out_bits |= UINT64_C(1) << (f.fraction_bits - 1);
    if (!accept_word(&c, "nan")) return false;
    if (!accept(&c, '(')) return c.at == c.end;
    while (c.at < c.end && (*c.at == '_' || value_of_letter_or_digit(*c.at) >= 0)) c.at++;
    return accept(&c, ')') && c.at == c.end;
}

COMMON_PATH bool parse_float(cursor c, tg_dtype dtype, uint64_t *out_bits) {
    format f = dtype == TG_F32   ? (format){23, 8}
               : dtype == TG_F64 ? (format){52, 11}
               : dtype == TG_F16 ? (format){10, 5}
                                 : (format){7, 8};
    uint64_t sign = (uint64_t)accept_sign(&c) << (f.fraction_bits + f.exponent_bits);
    literal n;
    if (!scan_decimal(c, &n)) {
        if (!parse_unusual(c, f, out_bits)) return false;
    } else if (!round_quickly(dtype, &n, out_bits)) {
        *out_bits = round_decimal(f, &n);
    }
    *out_bits |= sign;
    return true;
}

/* ---- Integers ---- */

static bool parse_integer(cursor c, tg_dtype dtype, uint64_t *out_bits) {
    bool is_negative = accept_sign(&c), is_signed = tg_dtype_is(dtype, TG_SIGNED);
    if (c.at == c.end || (is_negative && !is_signed)) return false;
    uint64_t size = 0;
    for (; c.at < c.end; c.at++)
        if (!is_digit(*c.at) || __builtin_mul_overflow(size, 10, &size) ||
            __builtin_add_overflow(size, *c.at - '0', &size))
            return false;
    *out_bits = is_negative ? 0 - size : size;
    return size <= (UINT64_MAX >> (64 - 8 * tg_dtype_size(dtype) + is_signed)) + is_negative;
}

COMMON_PATH bool parse_into(tg_string s, tg_dtype dtype, void *data, int64_t position) {
    s = tg_stripped(s);
    if (!s.length) return false;
    cursor c = {s.data, s.data + s.length};
    uint64_t bits;
    bool is_float = dtype == TG_F32 || dtype == TG_F64 || tg_dtype_is_half(dtype);
    if (!(is_float ? parse_float(c, dtype, &bits) : parse_integer(c, dtype, &bits))) return false;
    switch (dtype == TG_F32 ? sizeof(float) : tg_dtype_size(dtype)) {
    case 1: ((uint8_t *)data)[position] = (uint8_t)bits; break;
    case 2: ((uint16_t *)data)[position] = (uint16_t)bits; break;
    case 4: ((uint32_t *)data)[position] = (uint32_t)bits; break;
    default: ((uint64_t *)data)[position] = bits;
    }
    return true;
}

bool tg_parse_number(tg_string s, const tg_view *numbers, int64_t position) {
    return parse_into(s, numbers->dtype, numbers->data, position);
}

static bool to_number(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    return tg_parse_number(tg_input_string(call, 0, element), call->outputs, element) ||
           tg_refuse(sink, "is not a number of type %s", tg_dtype_name(call->outputs[0].dtype));
}

/* The usual dtype has its own copy of the common path, free of the tests for others. */
static bool to_f32(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    return parse_into(tg_input_string(call, 0, element), TG_F32, call->outputs[0].data, element) ||
           to_number(call, element, sink);
}

bool tg_routine_to_number(tg_routine_call *call) {
    return tg_map_text(call, call->outputs[0].dtype == TG_F32 ? to_f32 : to_number, call->outputs[0].count);
}
