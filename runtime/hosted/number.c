/* Single elements of any dtype: loads, stores, casts and text. The reference for what generated code must compute. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/support.h"

/* f16 and bf16 differ only in how they share 15 bits between exponent and fraction. */
enum { HALF_SIGN = 0x8000 };

typedef struct half_format {
    int fraction_bits, lowest_exponent;
    unsigned infinity;
} half_format;

static half_format format_of(tg_dtype dtype) {
    return dtype == TG_F16 ? (half_format){10, -14, 0x7c00} : (half_format){7, -126, 0x7f80};
}

static double decode_half(half_format format, unsigned bits) {
    unsigned magnitude = bits & ~HALF_SIGN, one = 1U << format.fraction_bits;
    int exponent = (int)(magnitude >> format.fraction_bits);
    double value = magnitude == format.infinity ? INFINITY : NAN;
    if (magnitude < format.infinity) {
        unsigned significand = exponent ? one + magnitude % one : magnitude;
        value = ldexp(significand, (exponent ? exponent - 1 : 0) + format.lowest_exponent - format.fraction_bits);
    }
    return bits & HALF_SIGN ? -value : value;
}

static uint16_t encode_half(half_format format, double value) {
    unsigned sign = signbit(value) ? HALF_SIGN : 0;
    if (isnan(value)) return (uint16_t)(sign | format.infinity | 1U << (format.fraction_bits - 1));
    if (isinf(value)) return (uint16_t)(sign | format.infinity);
    /* On the bits, since whole models are rounded when they are compiled. */
    enum { FRACTION_BITS = DBL_MANT_DIG - 1, BIAS = DBL_MAX_EXP - 1 };
    uint64_t bits, one = (uint64_t)1 << FRACTION_BITS;
    memcpy(&bits, &(double){fabs(value)}, sizeof bits);
    int own_exponent = (int)(bits >> FRACTION_BITS) - BIAS,
        exponent = (int)tg_max(own_exponent, format.lowest_exponent);
    int dropped = FRACTION_BITS - format.fraction_bits + exponent - own_exponent;
    if (dropped > DBL_MANT_DIG) return (uint16_t)sign;
    uint64_t digits = one | (bits & (one - 1)), is_odd = digits >> dropped & 1;
    int64_t significand = (int64_t)((digits + ((uint64_t)1 << (dropped - 1)) - 1 + is_odd) >> dropped);
    /* The leading one, and any carry from rounding, add to the exponent field. */
    int64_t magnitude = ((int64_t)(exponent - format.lowest_exponent) << format.fraction_bits) + significand;
    return (uint16_t)(sign | tg_min(magnitude, format.infinity));
}

tg_number tg_number_load(tg_dtype dtype, const void *data, int64_t position) {
    switch (dtype) {
    case TG_BOOL: return (tg_number){.i = ((const uint8_t *)data)[position] != 0};
    case TG_I8: return (tg_number){.i = (int64_t)((const int8_t *)data)[position]};
    case TG_I16: return (tg_number){.i = ((const int16_t *)data)[position]};
    case TG_I32: return (tg_number){.i = ((const int32_t *)data)[position]};
    case TG_I64: return (tg_number){.i = ((const int64_t *)data)[position]};
    case TG_U8: return (tg_number){.u = ((const uint8_t *)data)[position]};
    case TG_U16: return (tg_number){.u = ((const uint16_t *)data)[position]};
    case TG_U32: return (tg_number){.u = ((const uint32_t *)data)[position]};
    case TG_U64: return (tg_number){.u = ((const uint64_t *)data)[position]};
    case TG_F16:
    case TG_BF16: return (tg_number){.f = decode_half(format_of(dtype), ((const uint16_t *)data)[position])};
    case TG_F32: return (tg_number){.f = ((const float *)data)[position]};
    case TG_F64: return (tg_number){.f = ((const double *)data)[position]};
    case TG_C64: return (tg_number){.f = ((const float *)data)[2 * position]};
    case TG_C128: return (tg_number){.f = ((const double *)data)[2 * position]};
    case TG_STRING: break;
    }
    return (tg_number){0};
}

void tg_number_store(tg_dtype dtype, void *data, int64_t position, tg_number number) {
    switch (dtype) {
    case TG_BOOL: ((uint8_t *)data)[position] = number.i != 0; break;
    case TG_I8:
    case TG_U8: ((uint8_t *)data)[position] = (uint8_t)number.u; break;
    case TG_I16:
    case TG_U16: ((uint16_t *)data)[position] = (uint16_t)number.u; break;
    case TG_I32:
    case TG_U32: ((uint32_t *)data)[position] = (uint32_t)number.u; break;
    case TG_I64:
    case TG_U64: ((uint64_t *)data)[position] = number.u; break;
    case TG_F16:
    case TG_BF16: ((uint16_t *)data)[position] = encode_half(format_of(dtype), number.f); break;
    case TG_F32: ((float *)data)[position] = (float)number.f; break;
    case TG_F64: ((double *)data)[position] = number.f; break;
    case TG_C64: memcpy((float *)data + 2 * position, (float[]){(float)number.f, 0}, sizeof(float[2])); break;
    case TG_C128: memcpy((double *)data + 2 * position, (double[]){number.f, 0}, sizeof(double[2])); break;
    case TG_STRING: memset((tg_string *)data + position, 0, sizeof(tg_string)); break;
    }
}

/* What is left of a number once it has been stored as `dtype`. */
static tg_number narrow(tg_dtype dtype, tg_number number) {
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
    } element = {.u64 = 0};
    tg_number_store(tg_dtype_part(dtype), &element, 0, number);
    return tg_number_load(tg_dtype_part(dtype), &element, 0);
}

tg_number tg_number_highest(tg_dtype dtype) {
    if (tg_dtype_is(dtype, TG_INEXACT)) return (tg_number){.f = INFINITY};
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * tg_dtype_size(dtype));
    return narrow(dtype, (tg_number){.u = tg_dtype_is(dtype, TG_SIGNED) ? all_ones / 2 : all_ones});
}

tg_number tg_number_lowest(tg_dtype dtype) {
    if (tg_dtype_is(dtype, TG_INEXACT)) return (tg_number){.f = -INFINITY};
    return (tg_number){.i = tg_dtype_is(dtype, TG_SIGNED) ? -tg_number_highest(dtype).i - 1 : 0};
}

static tg_number saturate(double value, tg_dtype to) {
    tg_number lowest = tg_number_lowest(to), highest = tg_number_highest(to);
    if (isnan(value)) return (tg_number){0};
    if (value <= (double)lowest.i) return lowest;
    if (value >= (double)highest.u) return highest;
    return value < 0 ? (tg_number){.i = (int64_t)value} : (tg_number){.u = (uint64_t)value};
}

/* On the way to a narrower float, the bits that a double lacks fold into a sticky one, so the value rounds once. */
static double integer_to_double(tg_number number, tg_dtype from, tg_dtype to) {
    bool negative = tg_dtype_is(from, TG_SIGNED) && number.i < 0;
    uint64_t magnitude = negative ? -number.u : number.u;
    const uint64_t lost = (1U << (64 - DBL_MANT_DIG)) - 1;
    if (to != TG_F64 && magnitude >> DBL_MANT_DIG && (magnitude & lost)) magnitude = (magnitude & ~lost) | (lost + 1);
    return negative ? -(double)magnitude : (double)magnitude;
}

tg_number tg_number_cast(tg_number number, tg_dtype from, tg_dtype to) {
    to = tg_dtype_part(to);
    bool from_float = tg_dtype_is(from, TG_INEXACT), to_float = tg_dtype_is(to, TG_FLOAT);
    if (to == TG_BOOL) return (tg_number){.i = from_float ? number.f != 0 : number.i != 0};
    if (from_float && !to_float) return saturate(number.f, to);
    if (to_float && !from_float) number.f = integer_to_double(number, from, to);
    return narrow(to, tg_dtype_is_half(to) ? narrow(TG_F32, number) : number);
}

/* Finds the fewest digits that identify a positive value, and returns the power of ten of the first. */
static int shortest_digits(tg_dtype dtype, double value, char out_digits[TG_NUMBER_TEXT_BYTES]) {
    char text[TG_NUMBER_TEXT_BYTES];
    /* A normal number keeps this many digits, so if fewer identify it, the rest come out as zeros. */
    int safe_count = dtype == TG_F64 && value >= DBL_MIN ? DBL_DIG : dtype == TG_F32 && value >= FLT_MIN ? FLT_DIG : 1;
    for (int count = safe_count; count <= DBL_DECIMAL_DIG; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, value);
        bool reads_back = narrow(dtype, (tg_number){.f = strtod(text, NULL)}).f == value;
        if (reads_back && (dtype != TG_F32 || strtof(text, NULL) == value)) break;
    }
    const char *next = text, *first = out_digits;
    for (; *next != 'e'; next++)
        if (*next >= '0' && *next <= '9') *out_digits++ = *next; /* drops the locale's decimal point */
    while (out_digits > first + 1 && out_digits[-1] == '0') out_digits--;
    *out_digits = '\0';
    return (int)strtol(next + 1, NULL, 10);
}

static void format_finite(tg_dtype dtype, double value, char out_text[TG_NUMBER_TEXT_BYTES]) {
    enum { LOWEST_PLAIN_EXPONENT = -4, HIGHEST_PLAIN_EXPONENT = 15 };
    char digits[TG_NUMBER_TEXT_BYTES] = "";
    int exponent = shortest_digits(dtype, fabs(value), digits), count = (int)strlen(digits);
    const char *end = out_text + TG_NUMBER_TEXT_BYTES;
    if (signbit(value)) *out_text++ = '-';
    if (exponent < LOWEST_PLAIN_EXPONENT || exponent > HIGHEST_PLAIN_EXPONENT) {
        snprintf(out_text, (size_t)(end - out_text), "%c%s%.16se%+03d", digits[0], count > 1 ? "." : "", digits + 1,
                 exponent);
        return;
    }
    for (int power = exponent > 0 ? exponent : 0; power >= -1 || exponent - power < count; power--) {
        int index = exponent - power;
        *out_text++ = (char)(index >= 0 && index < count ? digits[index] : '0');
        if (power == 0) *out_text++ = '.';
    }
    *out_text = '\0';
}

void tg_number_format(tg_dtype dtype, tg_number number, char out_text[TG_NUMBER_TEXT_BYTES]) {
    dtype = tg_dtype_part(dtype);
    number = narrow(dtype, number);
    if (dtype == TG_BOOL)
        snprintf(out_text, TG_NUMBER_TEXT_BYTES, "%s", number.i ? "true" : "false");
    else if (tg_dtype_is(dtype, TG_SIGNED))
        snprintf(out_text, TG_NUMBER_TEXT_BYTES, "%" PRId64, number.i);
    else if (tg_dtype_is(dtype, TG_UNSIGNED))
        snprintf(out_text, TG_NUMBER_TEXT_BYTES, "%" PRIu64, number.u);
    else if (isnan(number.f))
        snprintf(out_text, TG_NUMBER_TEXT_BYTES, "nan");
    else if (isinf(number.f))
        snprintf(out_text, TG_NUMBER_TEXT_BYTES, "%s", number.f < 0 ? "-inf" : "inf");
    else
        format_finite(dtype, number.f, out_text);
}
