/* The functions whose results are exact: rounding to an integer, and the remainder. */
#include <math.h>

#include "codegen/math/math.h"
#include "codegen/math/real.h"

LLVMValueRef tg_math_round(tg_emitter *e, LLVMValueRef x) {
    if (e->target->has_rounding) return tg_emit_intrinsic1(e, "llvm.roundeven", x);
    double all_integers = ldexp(1, tg_fraction_bits(e, x));
    LLVMValueRef a = tg_fabs(e, x);
    LLVMValueRef rounded = tg_real_k(e, LLVMFSub, tg_real_k(e, LLVMFAdd, a, all_integers), all_integers);
    return tg_real_copysign(e, tg_emit_select(e, tg_fcmp_k(e, LLVMRealOLT, a, all_integers), rounded, a), x);
}

LLVMValueRef tg_math_floor(tg_emitter *e, LLVMValueRef x) {
    if (e->target->has_rounding) return tg_emit_intrinsic1(e, "llvm.floor", x);
    LLVMValueRef nearest = tg_math_round(e, x);
    LLVMValueRef went_up = tg_emit_fcmp(e, LLVMRealOGT, nearest, x);
    return tg_emit_sub(e, nearest, tg_emit_select(e, went_up, tg_real_like(e, x, 1), tg_real_like(e, x, 0)));
}

LLVMValueRef tg_math_ceil(tg_emitter *e, LLVMValueRef x) {
    if (e->target->has_rounding) return tg_emit_intrinsic1(e, "llvm.ceil", x);
    return tg_fneg(e, tg_math_floor(e, tg_fneg(e, x)));
}

/* Long division, for finite a >= b > 0. */
static LLVMValueRef remainder_by_digits(tg_emitter *e, const LLVMValueRef *arguments) {
    enum { DIGIT_BITS = 64 - 53 };
    tg_unpacked a = tg_real_unpack(e, arguments[0]), b = tg_real_unpack(e, arguments[1]);
    LLVMValueRef distance = tg_emit_sub(e, a.exponent, b.exponent);
    LLVMValueRef rest = tg_emit_variable(e, tg_emit_binary(e, LLVMURem, a.significand, b.significand));
    tg_loop done = tg_emit_for(e, "done", tg_i64(e, 0), distance, tg_i64(e, DIGIT_BITS));
    {
        LLVMValueRef bits = tg_emit_min(e, tg_emit_sub(e, distance, done.index), tg_i64(e, DIGIT_BITS));
        LLVMValueRef shifted = tg_emit_binary(e, LLVMShl, tg_emit_get(e, rest), bits);
        tg_emit_set(e, rest, tg_emit_binary(e, LLVMURem, shifted, b.significand));
    }
    tg_emit_end_for(e, &done);
    LLVMValueRef units = tg_emit_convert(e, LLVMSIToFP, tg_emit_get(e, rest), e->f64);
    LLVMValueRef fraction = tg_real_k(e, LLVMFMul, units, 0x1p-52);
    return tg_emit_mul(e, fraction, tg_power_of_two(e, b.exponent));
}

/* For doubles whose quotient is below 2^24, so that it times either half of b is exact. */
static LLVMValueRef remainder_by_quotient(tg_emitter *e, LLVMValueRef a, LLVMValueRef b) {
    LLVMValueRef minus_quotient = tg_fneg(e, tg_math_round(e, tg_emit_binary(e, LLVMFDiv, a, b)));
    tg_pair halves = tg_real_split(e, b);
    LLVMValueRef rest = tg_emit_mul_add(e, minus_quotient, halves.high, a);
    rest = tg_emit_mul_add(e, minus_quotient, halves.low, rest);
    LLVMValueRef overshot = tg_fcmp_k(e, LLVMRealOLT, rest, 0);
    return tg_emit_select(e, overshot, tg_emit_add(e, rest, b), rest);
}

LLVMValueRef tg_math_fmod(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    static const tg_slow_path long_division = {"tg_long_fmod", 2, remainder_by_digits};
    LLVMValueRef operands[] = {tg_fabs(e, x), NULL};
    operands[1] = tg_fabs(e, y);
    tg_emit_same_lanes(e, operands, 2);
    LLVMValueRef a = operands[0], b = operands[1], wide_a = tg_real_widen(e, a);
    LLVMValueRef rest = tg_real_narrow_like(e, a, remainder_by_quotient(e, wide_a, tg_real_widen(e, b)));

    /* Near the top of the range, a quotient that was rounded up would overflow. */
    LLVMValueRef limit = tg_real_at_most(e, tg_real_k(e, LLVMFMul, b, 0x1p24), ldexp(1, tg_exponent_bias(e, a)));
    LLVMValueRef is_smaller = tg_emit_fcmp(e, LLVMRealOLT, a, b);
    LLVMValueRef rare = tg_emit_fcmp(e, LLVMRealOGE, a, limit);
    rare = tg_emit_binary(e, LLVMAnd, rare, LLVMBuildNot(e->builder, is_smaller, ""));
    rare = tg_emit_binary(e, LLVMAnd, rare, tg_fcmp_k(e, LLVMRealOLT, a, INFINITY));
    rare = tg_emit_binary(e, LLVMAnd, rare, tg_fcmp_k(e, LLVMRealOGT, b, 0));
    rest = tg_redo_lanes(e, tg_emit_select(e, is_smaller, a, rest), rare, &long_division, operands);
    return tg_real_copysign(e, rest, x);
}
