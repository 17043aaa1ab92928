/* erfc and lgamma. Every range is computed in every lane, so neither branches. */
#include <math.h>

#include "codegen/math/coefficients.h"
#include "codegen/math/math.h"
#include "codegen/math/real.h"

/* ---- erfc ---- */

/* What rounding took from `square`, which is a * a. */
static LLVMValueRef lost_from_square(tg_emitter *e, LLVMValueRef a, LLVMValueRef square) {
    int64_t upper_half = -(INT64_C(1) << (tg_fraction_bits(e, a) + 2) / 2);
    LLVMValueRef high = tg_from_bits(e, tg_int_k(e, LLVMAnd, tg_to_bits(e, a), upper_half));
    LLVMValueRef difference = tg_emit_sub(e, a, high), sum = tg_emit_add(e, a, high);
    return tg_emit_mul_add(e, difference, sum, tg_emit_sub(e, tg_emit_mul(e, high, high), square));
}

/* (1 + 2a) e^(a^2) erfc(a) stays near 1, and is smooth in a variable that maps all a into [-1, 1). */
LLVMValueRef tg_math_erfc(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef a = tg_real_at_most(e, tg_fabs(e, x), tg_is_f64(e, x) ? 28 : 11);
    LLVMValueRef twice = tg_emit_add(e, a, a), square = tg_emit_mul(e, a, a);
    LLVMValueRef t = tg_real_k(e, LLVMFSub, tg_emit_binary(e, LLVMFDiv, twice, tg_real_k(e, LLVMFAdd, a, 2)), 1);
    LLVMValueRef p = tg_horner(e, TG_POLYNOMIAL_FOR(e, x, erfc), t);
    LLVMValueRef lost = tg_fneg(e, lost_from_square(e, a, square));
    p = tg_emit_add(e, p, tg_emit_mul_add(e, p, lost, lost));
    p = tg_real_k(e, LLVMFAdd, p, 1);
    LLVMValueRef scaled = tg_emit_binary(e, LLVMFDiv, p, tg_real_k(e, LLVMFAdd, twice, 1));
    LLVMValueRef tail = tg_emit_mul(e, scaled, tg_math_exp(e, tg_fneg(e, square)));
    LLVMValueRef is_negative = tg_fcmp_k(e, LLVMRealOLT, x, 0);
    return tg_emit_select(e, is_negative, tg_emit_sub(e, tg_real_like(e, x, 2), tail), tail);
}

/* ---- lgamma, in double ---- */

enum { STIRLING_FROM = 8 };

/* gamma(a) and gamma(2 + t), where t is a's distance from the nearest integer, differ by this factor or its inverse. */
static LLVMValueRef steps_from_two(tg_emitter *e, LLVMValueRef nearest, LLVMValueRef t) {
    LLVMValueRef one = tg_real_like(e, t, 1),
                 product = tg_emit_select(e, tg_fcmp_k(e, LLVMRealOEQ, nearest, 0), t, one);
    for (int k = 1; k < STIRLING_FROM; k++) {
        LLVMValueRef is_between = tg_fcmp_k(e, k < 2 ? LLVMRealOLE : LLVMRealOGT, nearest, k);
        product = tg_emit_mul(e, product, tg_emit_select(e, is_between, tg_real_k(e, LLVMFAdd, t, k), one));
    }
    return product;
}

static LLVMValueRef stirling(tg_emitter *e, LLVMValueRef a, LLVMValueRef log_a) {
    LLVMValueRef inverse = tg_emit_binary(e, LLVMFDiv, tg_real_like(e, a, 1), a);
    LLVMValueRef series = tg_horner(e, TG_POLYNOMIAL(stirling_f64), tg_emit_mul(e, inverse, inverse));
    LLVMValueRef rest = tg_emit_mul_add(e, series, inverse, tg_real_like(e, a, (log(2 * M_PI) - 1) / 2));
    LLVMValueRef factor = tg_real_k(e, LLVMFSub, a, 0.5);
    return tg_emit_mul_add(e, factor, tg_real_k(e, LLVMFSub, log_a, 1), rest);
}

/* For a >= -1/2. One logarithm serves both ranges. */
static LLVMValueRef unreflected(tg_emitter *e, LLVMValueRef a) {
    LLVMValueRef nearest = tg_math_round(e, a), t = tg_emit_sub(e, a, nearest);
    LLVMValueRef is_small = tg_fcmp_k(e, LLVMRealOLT, a, STIRLING_FROM);
    LLVMValueRef factor = tg_fabs(e, steps_from_two(e, nearest, t));
    LLVMValueRef logarithm = tg_math_log(e, tg_emit_select(e, is_small, factor, a));
    LLVMValueRef is_below_two = tg_fcmp_k(e, LLVMRealOLT, nearest, 2);
    LLVMValueRef steps = tg_emit_select(e, is_below_two, tg_fneg(e, logarithm), logarithm);
    LLVMValueRef small = tg_emit_mul_add(e, t, tg_horner(e, TG_POLYNOMIAL(lgamma_f64), t), steps);
    return tg_emit_select(e, is_small, small, stirling(e, a, logarithm));
}

/* gamma(x) gamma(-x) = -pi / (x sin(pi x)) */
LLVMValueRef tg_math_lgamma(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef wide = tg_real_widen(e, x), a = tg_fabs(e, wide), reflects = tg_fcmp_k(e, LLVMRealOLT, wide, -0.5);
    LLVMValueRef direct = unreflected(e, tg_emit_select(e, reflects, a, wide));
    LLVMValueRef offset = tg_fabs(e, tg_emit_sub(e, a, tg_math_round(e, a)));
    LLVMValueRef product = tg_real_k(e, LLVMFMul, tg_emit_mul(e, a, tg_math_sin_pi(e, offset)), M_1_PI);
    LLVMValueRef result = tg_fneg(e, tg_emit_add(e, tg_math_log(e, product), direct));
    LLVMValueRef infinity = tg_real_like(e, a, INFINITY);
    result = tg_emit_select(e, tg_fcmp_k(e, LLVMRealOGT, offset, 0), result, infinity);
    return tg_real_narrow_like(e, x, tg_emit_select(e, reflects, result, direct));
}
