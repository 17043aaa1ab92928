/* exp and log, and the functions that are built from them: expm1, log1p, tanh, erf and pow. None of them branches. */
#include <math.h>

#include "codegen/math/coefficients.h"
#include "codegen/math/math.h"
#include "codegen/math/real.h"

/* log(2) in two parts, the first so short that it times any exponent is exact. */
static double ln2_high(tg_emitter *e, LLVMValueRef x) { return tg_is_f64(e, x) ? 0x1.62e42fefa4p-1 : 0x1.62e4p-1; }
static double ln2_low(tg_emitter *e, LLVMValueRef x) {
    return tg_is_f64(e, x) ? -0x1.8432a1b0e2634p-43 : 0x1.7f7d1cp-20;
}

/* ---- exp ---- */

/* The integer nearest x / log(2): as a float, and plus a bias in the low bits of an integer. */
typedef struct octave {
    LLVMValueRef number, biased;
} octave;

static octave nearest_octave(tg_emitter *e, LLVMValueRef x, int bias) {
    double rounder = tg_rounder(e, x) + bias;
    LLVMValueRef sum = tg_add_product_k(e, tg_real_like(e, x, rounder), x, M_LOG2E);
    LLVMValueRef number = tg_real_k(e, LLVMFSub, sum, rounder);
    return (octave){number, tg_to_bits(e, sum)};
}

/* Scales in two steps, so that overflow and subnormals come out right. The exponent carries twice the usual bias. */
static LLVMValueRef scale(tg_emitter *e, LLVMValueRef x, LLVMValueRef twice_biased) {
    LLVMValueRef half = tg_int_k(e, LLVMLShr, twice_biased, 1);
    x = tg_emit_mul(e, x, tg_power_of_two(e, half));
    return tg_emit_mul(e, x, tg_power_of_two(e, tg_emit_sub(e, twice_biased, half)));
}

/* At the lower bound both of scale()'s factors are 0. A masked softmax input then meets no subnormal, which is slow. */
static LLVMValueRef clamp_for_exp(tg_emitter *e, LLVMValueRef x) {
    int bias = tg_exponent_bias(e, x);
    return tg_real_clamp(e, x, -2 * bias * M_LN2, (bias + 2) * M_LN2);
}

/* e^x / 2^n, times a power of two that costs nothing because it is in the coefficients. */
static LLVMValueRef exp_within_octave(tg_emitter *e, tg_polynomial tail, LLVMValueRef x, octave n, double factor) {
    LLVMValueRef r = tg_add_product_k(e, x, n.number, -ln2_high(e, x));
    r = tg_add_product_k(e, r, n.number, -ln2_low(e, x));
    double *whole = TG_NEW(e->arena, double, tail.count + 2);
    whole[0] = whole[1] = factor;
    for (int i = 0; i < tail.count; i++) whole[i + 2] = tail.coefficients[i] * factor;
    return tg_horner(e, (tg_polynomial){whole, tail.count + 2}, r);
}

static LLVMValueRef exp_with(tg_emitter *e, tg_polynomial tail, LLVMValueRef x) {
    x = clamp_for_exp(e, x);
    octave n = nearest_octave(e, x, 2 * tg_exponent_bias(e, x));
    return scale(e, exp_within_octave(e, tail, x, n, 1), n.biased);
}

/* Nothing can overflow, so the second factor that keeps subnormals right is a constant. */
LLVMValueRef tg_math_exp_of_negative(tg_emitter *e, LLVMValueRef x) {
    enum { HEADROOM = 64 };
    int bias = tg_exponent_bias(e, x) + HEADROOM;
    x = tg_real_at_least(e, x, -bias * M_LN2);
    octave n = nearest_octave(e, x, bias);
    LLVMValueRef fraction = exp_within_octave(e, TG_POLYNOMIAL_FOR(e, x, exp), x, n, ldexp(1, -HEADROOM));
    return tg_emit_mul(e, fraction, tg_power_of_two(e, n.biased));
}

LLVMValueRef tg_math_exp(tg_emitter *e, LLVMValueRef x) { return exp_with(e, TG_POLYNOMIAL_FOR(e, x, exp), x); }

/* 2^n (e^r - 1) + (2^n - 1), computed at half that size so that the last octave does not overflow early. */
LLVMValueRef tg_math_expm1(tg_emitter *e, LLVMValueRef x) {
    int bias = tg_exponent_bias(e, x);
    LLVMValueRef a = tg_real_clamp(e, x, -40, (bias + 1.25) * M_LN2);
    octave n = nearest_octave(e, a, bias - 1);
    LLVMValueRef r = tg_add_product_k(e, a, n.number, -ln2_high(e, x));
    r = tg_add_product_k(e, r, n.number, -ln2_low(e, x));
    LLVMValueRef square = tg_emit_mul(e, r, r), power = tg_power_of_two(e, n.biased);
    LLVMValueRef growth = tg_emit_mul_add(e, square, tg_horner(e, TG_POLYNOMIAL_FOR(e, x, exp), r), r);
    LLVMValueRef half = tg_emit_mul_add(e, power, growth, tg_real_k(e, LLVMFSub, power, 0.5));
    LLVMValueRef is_tiny = tg_fcmp_k(e, LLVMRealOLT, tg_fabs(e, x), 0x1p-60);
    return tg_emit_select(e, is_tiny, x, tg_emit_add(e, half, half));
}

/* Rounds only once to speak of, so a result that is a double comes out exactly. */
static LLVMValueRef exp_of_pair(tg_emitter *e, tg_pair x) {
    LLVMValueRef high = clamp_for_exp(e, x.high);
    LLVMValueRef in_range = tg_emit_fcmp(e, LLVMRealOEQ, high, x.high);
    LLVMValueRef low = tg_emit_select(e, in_range, x.low, tg_real_like(e, high, 0));
    octave n = nearest_octave(e, high, 2 * tg_exponent_bias(e, high));
    high = tg_add_product_k(e, high, n.number, -ln2_high(e, high));
    tg_pair r = tg_pair_sum(e, high, tg_add_product_k(e, low, n.number, -ln2_low(e, high)));

    tg_pair head = tg_pair_sum(e, tg_real_like(e, high, 1), r.high);
    LLVMValueRef rest = tg_emit_mul_add(e, r.low, head.high, head.low), square = tg_emit_mul(e, r.high, r.high);
    rest = tg_emit_mul_add(e, square, tg_horner(e, TG_POLYNOMIAL(exp_f64), r.high), rest);
    return scale(e, tg_emit_add(e, head.high, rest), n.biased);
}

/* ---- log ---- */

/* x = 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2). */
typedef struct factors {
    LLVMValueRef exponent, fraction;
} factors;

static factors factorize(tg_emitter *e, LLVMValueRef x) {
    int bits = tg_fraction_bits(e, x), bias = tg_exponent_bias(e, x);
    LLVMValueRef subnormal = tg_fcmp_k(e, LLVMRealOLT, x, ldexp(1, 1 - bias));
    x = tg_emit_select(e, subnormal, tg_real_k(e, LLVMFMul, x, ldexp(1, bits)), x);

    LLVMValueRef root_half = tg_to_bits(e, tg_real_like(e, x, M_SQRT1_2)), one = tg_to_bits(e, tg_real_like(e, x, 1));
    LLVMValueRef moved = tg_emit_add(e, tg_to_bits(e, x), tg_emit_sub(e, one, root_half));
    LLVMValueRef mantissa = tg_emit_add(e, tg_int_k(e, LLVMAnd, moved, (INT64_C(1) << bits) - 1), root_half);
    LLVMValueRef fraction = tg_real_k(e, LLVMFSub, tg_from_bits(e, mantissa), 1);

    /* Few vector units convert a 64-bit integer, so the exponent becomes a float by way of the rounder's low bits. */
    double rounder = tg_rounder(e, x);
    LLVMValueRef field = tg_int_k(e, LLVMLShr, moved, bits);
    LLVMValueRef sum = tg_from_bits(e, tg_emit_binary(e, LLVMOr, field, tg_to_bits(e, tg_real_like(e, x, rounder))));
    LLVMValueRef excess =
        tg_emit_select(e, subnormal, tg_real_like(e, x, rounder + bias + bits), tg_real_like(e, x, rounder + bias));
    return (factors){tg_emit_sub(e, sum, excess), fraction};
}

/* `logarithm` where x is positive and finite. */
static LLVMValueRef with_log_limits(tg_emitter *e, LLVMValueRef x, LLVMValueRef logarithm) {
    logarithm = tg_emit_select(e, tg_fcmp_k(e, LLVMRealOEQ, x, INFINITY), x, logarithm);
    logarithm = tg_emit_select(e, tg_fcmp_k(e, LLVMRealOEQ, x, 0), tg_real_like(e, x, -INFINITY), logarithm);
    return tg_emit_select(e, tg_fcmp_k(e, LLVMRealULT, x, 0), tg_real_like(e, x, NAN), logarithm);
}

/* With s = f / (2 + f), log(1 + f) = 2s + s^3 P = f - s (f - s^2 P), whose first term is exact. */
LLVMValueRef tg_math_log(tg_emitter *e, LLVMValueRef x) {
    factors parts = factorize(e, x);
    LLVMValueRef f = parts.fraction, s = tg_emit_binary(e, LLVMFDiv, f, tg_real_k(e, LLVMFAdd, f, 2));
    LLVMValueRef z = tg_emit_mul(e, s, s), minus_f = tg_fneg(e, f);
    LLVMValueRef slope = tg_emit_mul_add(e, z, tg_horner(e, TG_POLYNOMIAL_FOR(e, x, log), z), minus_f);
    LLVMValueRef small = tg_emit_mul_add(e, s, slope, tg_real_k(e, LLVMFMul, parts.exponent, ln2_low(e, x)));
    return with_log_limits(e, x, tg_add_product_k(e, tg_emit_add(e, f, small), parts.exponent, ln2_high(e, x)));
}

/* The logarithm of the rounded sum, and a step along its slope for what the rounding lost. */
LLVMValueRef tg_math_log1p(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef sum = tg_real_k(e, LLVMFAdd, x, 1), logarithm = tg_math_log(e, sum);
    LLVMValueRef lost = tg_emit_sub(e, x, tg_real_k(e, LLVMFSub, sum, 1));
    LLVMValueRef corrected = tg_emit_add(e, logarithm, tg_emit_binary(e, LLVMFDiv, lost, sum));
    corrected = tg_emit_select(e, tg_fcmp_k(e, LLVMRealONE, lost, 0), corrected, logarithm);
    return tg_emit_select(e, tg_fcmp_k(e, LLVMRealOEQ, x, 0), x, corrected);
}

static tg_pair pair_times_pair(tg_emitter *e, tg_pair x, tg_pair y) {
    tg_pair product = tg_pair_product(e, x.high, y.high);
    product.low = tg_emit_mul_add(e, x.high, y.low, product.low);
    product.low = tg_emit_mul_add(e, x.low, y.high, product.low);
    return product;
}

/* x must be the larger, or 0. */
static tg_pair pair_plus_pair(tg_emitter *e, tg_pair x, tg_pair y) {
    tg_pair sum = tg_pair_sum(e, x.high, y.high);
    sum.low = tg_emit_add(e, sum.low, tg_emit_add(e, x.low, y.low));
    return sum;
}

/* f / (2 + f) */
static tg_pair log_ratio(tg_emitter *e, LLVMValueRef f) {
    tg_pair divisor = tg_pair_sum(e, tg_real_like(e, f, 2), f);
    LLVMValueRef high = tg_emit_binary(e, LLVMFDiv, f, divisor.high);
    tg_pair back = tg_pair_product(e, high, divisor.high);
    LLVMValueRef rest = tg_emit_sub(e, f, back.high);
    rest = tg_emit_sub(e, rest, tg_emit_mul_add(e, high, divisor.low, back.low));
    return (tg_pair){high, tg_emit_binary(e, LLVMFDiv, rest, divisor.high)};
}

/* To about 64 bits: pow multiplies the error by up to 745. */
static tg_pair log_as_pair(tg_emitter *e, LLVMValueRef x) {
    factors parts = factorize(e, x);
    tg_pair s = log_ratio(e, parts.fraction), z = pair_times_pair(e, s, s);
    LLVMValueRef higher_terms = tg_emit_mul(e, z.high, tg_horner(e, TG_POLYNOMIAL(long_log_f64), z.high));
    tg_pair series = tg_pair_sum(e, tg_real_like(e, x, 2.0 / 3), higher_terms);
    series.low = tg_real_k(e, LLVMFAdd, series.low, 0x1p-53 / 3); /* what rounding took from 2/3 */
    series = pair_times_pair(e, z, series);
    series = pair_plus_pair(e, (tg_pair){tg_real_like(e, x, 2), tg_real_like(e, x, 0)}, series);

    tg_pair octaves = {.high = tg_real_k(e, LLVMFMul, parts.exponent, ln2_high(e, x))};
    octaves.low = tg_real_k(e, LLVMFMul, parts.exponent, ln2_low(e, x));
    tg_pair sum = pair_plus_pair(e, octaves, pair_times_pair(e, s, series));
    sum = tg_pair_sum(e, sum.high, sum.low);
    return (tg_pair){with_log_limits(e, x, sum.high), sum.low};
}

/* ---- pow ---- */

static LLVMValueRef positive_pow(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    if (!tg_is_f64(e, x)) {
        LLVMValueRef logarithm = tg_math_log(e, tg_real_widen(e, x));
        LLVMValueRef product = tg_emit_mul(e, logarithm, tg_real_widen(e, y));
        return tg_real_narrow_like(e, x, exp_with(e, TG_POLYNOMIAL(exp_f32), product));
    }
    tg_pair logarithm = log_as_pair(e, x), product = tg_pair_product(e, logarithm.high, y);
    product.low = tg_emit_mul_add(e, logarithm.low, y, product.low);
    return exp_of_pair(e, product);
}

/* Infinities count as integers. */
static LLVMValueRef is_fractional(tg_emitter *e, LLVMValueRef x) {
    return tg_emit_fcmp(e, LLVMRealUNE, tg_math_round(e, x), x);
}

LLVMValueRef tg_math_pow(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    x = tg_emit_splat(e, x, tg_lanes_of(y));
    y = tg_emit_splat(e, y, tg_lanes_of(x));
    LLVMValueRef a = tg_fabs(e, x), magnitude = positive_pow(e, a, y);
    LLVMValueRef is_one = tg_fcmp_k(e, LLVMRealOEQ, a, 1);
    is_one = tg_emit_binary(e, LLVMOr, is_one, tg_fcmp_k(e, LLVMRealOEQ, y, 0));
    magnitude = tg_emit_select(e, is_one, tg_real_like(e, x, 1), magnitude);

    LLVMValueRef not_even = is_fractional(e, tg_real_k(e, LLVMFMul, y, 0.5));
    LLVMValueRef whole_power = tg_emit_select(e, not_even, tg_real_copysign(e, magnitude, x), magnitude);
    LLVMValueRef has_no_root = tg_fcmp_k(e, LLVMRealOLT, x, 0);
    has_no_root = tg_emit_binary(e, LLVMAnd, has_no_root, tg_fcmp_k(e, LLVMRealOGT, x, -INFINITY));
    LLVMValueRef root = tg_emit_select(e, has_no_root, tg_real_like(e, x, NAN), magnitude);
    return tg_emit_select(e, is_fractional(e, y), root, whole_power);
}

/* ---- tanh and erf ---- */

/* tanh(a) = q / (q + 2) with q = e^2a - 1, which cancels nowhere. By the clamp, adding 2 no longer changes q. */
LLVMValueRef tg_math_tanh(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef a = tg_real_at_most(e, tg_fabs(e, x), 20), twice = tg_emit_add(e, a, a);
    octave n = nearest_octave(e, twice, tg_exponent_bias(e, x));
    /* One part of log(2) is enough: as the octave grows, tanh flattens faster than the error does. */
    LLVMValueRef r = tg_add_product_k(e, twice, n.number, -M_LN2), square = tg_emit_mul(e, r, r);
    LLVMValueRef growth = tg_emit_mul_add(e, square, tg_horner(e, TG_POLYNOMIAL_FOR(e, x, exp), r), r);
    LLVMValueRef power = tg_power_of_two(e, n.biased);
    LLVMValueRef q = tg_emit_mul_add(e, power, growth, tg_real_k(e, LLVMFSub, power, 1));
    return tg_real_copysign(e, tg_emit_binary(e, LLVMFDiv, q, tg_real_k(e, LLVMFAdd, q, 2)), x);
}

/* erf(a) = 1 - (1 - w/8)^8, where w is close to a polynomial. Each of the three squarings is expanded so that the ones
 * cancel on paper: small results keep their precision, and large ones level off at exactly 1, with no division. */
LLVMValueRef tg_math_erf(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef a = tg_real_at_most(e, tg_fabs(e, x), tg_is_f64(e, x) ? 6 : 4);
    LLVMValueRef w = tg_emit_mul_add(e, a, tg_horner(e, TG_POLYNOMIAL_FOR(e, x, erf), a), a);
    for (int power = 8; power > 1; power /= 2) w = tg_emit_mul_add(e, tg_real_k(e, LLVMFMul, w, -0.5 / power), w, w);
    return tg_real_copysign(e, w, x);
}
