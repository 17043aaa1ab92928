#include "codegen/math/half.h"

#include "codegen/math/real.h"

enum {
    BF16_DROPPED_BITS = 16,
    F16_DROPPED_BITS = 13,
    F16_SIGN = 0x8000,
    F16_INFINITY = 0x7c00,
    F16_LEAST_NORMAL = 0x0400,
    F16_REBIAS = (127 - 15) << 10,
    F32_INFINITY = 0x7f800000,
    F32_ONE_HALF = 0x3f000000
};

/* The bits of x with the low ones rounded off, ties to even. A NaN keeps what it can of its payload, and stays one. */
static LLVMValueRef round_off(tg_emitter *e, LLVMValueRef x, int dropped_bits) {
    int64_t dropped = (INT64_C(1) << dropped_bits) - 1;
    LLVMValueRef bits = tg_to_bits(e, x);
    LLVMValueRef odd = tg_int_k(e, LLVMAnd, tg_int_k(e, LLVMLShr, bits, dropped_bits), 1);
    LLVMValueRef number = tg_emit_add(e, tg_int_k(e, LLVMAdd, bits, dropped / 2), odd);
    LLVMValueRef sticky = tg_int_k(e, LLVMAdd, tg_int_k(e, LLVMAnd, bits, dropped), dropped);
    LLVMValueRef nan = tg_emit_binary(e, LLVMOr, bits, sticky);
    return tg_int_k(e, LLVMAnd, tg_emit_select(e, tg_real_is_nan(e, x), nan, number), ~dropped);
}

static LLVMValueRef decode_f16(tg_emitter *e, LLVMValueRef stored) {
    if (e->target->has_f16) {
        LLVMValueRef half = tg_emit_convert(e, LLVMBitCast, stored, LLVMHalfTypeInContext(e->context));
        return tg_emit_convert(e, LLVMFPExt, half, e->f32);
    }
    LLVMValueRef bits = tg_emit_convert(e, LLVMZExt, stored, e->i32);
    LLVMValueRef magnitude = tg_int_k(e, LLVMAnd, bits, F16_SIGN - 1);
    LLVMValueRef normal = tg_int_k(e, LLVMShl, tg_int_k(e, LLVMAdd, magnitude, F16_REBIAS), F16_DROPPED_BITS);
    LLVMValueRef special = tg_int_k(e, LLVMOr, normal, F32_INFINITY);
    LLVMValueRef units = tg_emit_convert(e, LLVMSIToFP, magnitude, e->f32);
    LLVMValueRef subnormal = tg_to_bits(e, tg_real_k(e, LLVMFMul, units, 0x1p-24));
    LLVMValueRef result = tg_emit_select(e, tg_icmp_k(e, LLVMIntSLT, magnitude, F16_INFINITY), normal, special);
    result = tg_emit_select(e, tg_icmp_k(e, LLVMIntSLT, magnitude, F16_LEAST_NORMAL), subnormal, result);
    LLVMValueRef sign = tg_int_k(e, LLVMShl, tg_int_k(e, LLVMAnd, bits, F16_SIGN), 16);
    return tg_from_bits(e, tg_emit_binary(e, LLVMOr, result, sign));
}

static LLVMValueRef round_and_encode_f16(tg_emitter *e, LLVMValueRef x) {
    if (e->target->has_f16) {
        LLVMValueRef half = tg_emit_convert(e, LLVMFPTrunc, x, LLVMHalfTypeInContext(e->context));
        return tg_emit_convert(e, LLVMBitCast, half, e->i16);
    }
    LLVMValueRef magnitude = tg_fabs(e, x);
    LLVMValueRef rounded = tg_int_k(e, LLVMLShr, round_off(e, magnitude, F16_DROPPED_BITS), F16_DROPPED_BITS);
    LLVMValueRef normal =
        tg_emit_min(e, tg_int_k(e, LLVMSub, rounded, F16_REBIAS), tg_int_like(e, rounded, F16_INFINITY));
    LLVMValueRef nan = tg_int_k(e, LLVMAnd, rounded, F16_SIGN - 1);
    /* Floats just above one half are spaced as subnormal f16s are, so the addition does the rounding. */
    LLVMValueRef subnormal = tg_int_k(e, LLVMSub, tg_to_bits(e, tg_real_k(e, LLVMFAdd, magnitude, 0.5)), F32_ONE_HALF);
    LLVMValueRef result = tg_emit_select(e, tg_real_is_nan(e, magnitude), nan, normal);
    result = tg_emit_select(e, tg_fcmp_k(e, LLVMRealOLT, magnitude, 0x1p-14), subnormal, result);
    LLVMValueRef sign = tg_int_k(e, LLVMAnd, tg_int_k(e, LLVMLShr, tg_to_bits(e, x), 16), F16_SIGN);
    return tg_emit_convert(e, LLVMTrunc, tg_emit_binary(e, LLVMOr, result, sign), e->i16);
}

LLVMValueRef tg_half_decode(tg_emitter *e, tg_dtype dtype, LLVMValueRef stored) {
    if (dtype == TG_F16) return decode_f16(e, stored);
    return tg_from_bits(e, tg_int_k(e, LLVMShl, tg_emit_convert(e, LLVMZExt, stored, e->i32), BF16_DROPPED_BITS));
}

LLVMValueRef tg_half_encode(tg_emitter *e, tg_dtype dtype, LLVMValueRef x) {
    if (dtype == TG_F16) return round_and_encode_f16(e, x);
    return tg_emit_convert(e, LLVMTrunc, tg_int_k(e, LLVMLShr, tg_to_bits(e, x), BF16_DROPPED_BITS), e->i16);
}

LLVMValueRef tg_half_pair(tg_emitter *e, tg_dtype dtype, LLVMValueRef low, LLVMValueRef high) {
    const char *name = dtype == TG_F16 ? "llvm.nvvm.ff2f16x2.rn" : "llvm.nvvm.ff2bf16x2.rn";
    LLVMValueRef pair = tg_emit_intrinsic(e, name, NULL, 0, (LLVMValueRef[]){high, low}, 2);
    return LLVMBuildBitCast(e->builder, pair, e->i32, "");
}

/* Converts a pair whose other half is 0, which for bf16 is already the float. A lone f16 would do, but the assembler
 * moves that conversion above the wait for a warpgroup's sums, and then runs the products one by one. */
static LLVMValueRef round_scalar_on_gpu(tg_emitter *e, tg_dtype dtype, LLVMValueRef x) {
    LLVMValueRef zero = LLVMConstNull(e->f32);
    if (dtype == TG_BF16) return tg_from_bits(e, tg_half_pair(e, dtype, zero, x));
    return decode_f16(e, tg_emit_convert(e, LLVMTrunc, tg_half_pair(e, dtype, x, zero), e->i16));
}

static LLVMValueRef round_on_gpu(tg_emitter *e, tg_dtype dtype, LLVMValueRef x) {
    if (!tg_lanes_of(x)) return round_scalar_on_gpu(e, dtype, x);
    LLVMValueRef all = x;
    for (int i = 0; i < tg_lanes_of(x); i++) {
        LLVMValueRef lane = round_scalar_on_gpu(e, dtype, tg_emit_lanes(e, x, i, 0));
        all = LLVMBuildInsertElement(e->builder, all, lane, tg_i32(e, i), "");
    }
    return all;
}

LLVMValueRef tg_half_round(tg_emitter *e, tg_dtype dtype, LLVMValueRef x) {
    if (e->target->sm >= 80 && !LLVMIsConstant(x)) return round_on_gpu(e, dtype, x);
    if (dtype == TG_F16) return decode_f16(e, round_and_encode_f16(e, x));
    return tg_from_bits(e, round_off(e, x, BF16_DROPPED_BITS));
}
