/* Where LLVM leaves a case undefined (a division that overflows, a long shift, a float beyond an integer's range), the
 * operands are moved into the defined range first, or the result is selected away. */
#include "codegen/math/elementwise.h"

#include <math.h>

#include "codegen/math/half.h"
#include "codegen/math/math.h"
#include "codegen/math/philox.h"
#include "codegen/math/real.h"

static int bits_of(tg_dtype dtype) { return 8 * (int)tg_dtype_size(dtype); }

LLVMTypeRef tg_memory_type(tg_emitter *e, tg_dtype dtype) {
    if (dtype == TG_F32) return e->f32;
    if (dtype == TG_F64) return e->f64;
    return LLVMIntTypeInContext(e->context, bits_of(dtype));
}

LLVMTypeRef tg_register_type(tg_emitter *e, tg_dtype dtype) {
    if (dtype == TG_BOOL) return e->i1;
    return tg_dtype_is_half(dtype) ? e->f32 : tg_memory_type(e, dtype);
}

LLVMValueRef tg_emit_from_memory(tg_emitter *e, tg_dtype dtype, LLVMValueRef stored) {
    if (dtype == TG_BOOL) return tg_icmp_k(e, LLVMIntNE, stored, 0);
    return tg_dtype_is_half(dtype) ? tg_half_decode(e, dtype, stored) : stored;
}

LLVMValueRef tg_emit_to_memory(tg_emitter *e, tg_dtype dtype, LLVMValueRef value) {
    if (dtype == TG_BOOL) return tg_emit_convert(e, LLVMZExt, value, e->i8);
    return tg_dtype_is_half(dtype) ? tg_half_encode(e, dtype, value) : value;
}

LLVMValueRef tg_emit_number(tg_emitter *e, tg_dtype dtype, tg_number number) {
    number = tg_number_cast(number, dtype, dtype);
    if (tg_dtype_is(dtype, TG_FLOAT)) return LLVMConstReal(tg_register_type(e, dtype), number.f);
    return LLVMConstInt(tg_register_type(e, dtype), number.u, tg_dtype_is(dtype, TG_SIGNED));
}

/* ---- Casts ---- */

/* llvm.fptosi.sat means the same, but x86 runs it one lane at a time. */
static LLVMValueRef saturate(tg_emitter *e, LLVMValueRef x, tg_dtype to) {
    bool is_signed = tg_dtype_is(to, TG_SIGNED);
    double beyond = ldexp(1, bits_of(to) - is_signed), lowest = is_signed ? -beyond : 0;
    LLVMTypeRef type = tg_register_type(e, to);
    x = tg_real_at_least(e, tg_emit_select(e, tg_real_is_nan(e, x), tg_real_like(e, x, 0), x), lowest);
    if (bits_of(to) < 32)
        return tg_emit_convert(e, LLVMTrunc, tg_emit_convert(e, LLVMFPToSI, tg_real_at_most(e, x, beyond - 1), e->i32),
                               type);
    LLVMValueRef within = tg_emit_convert(e, is_signed ? LLVMFPToSI : LLVMFPToUI, x, type);
    LLVMValueRef highest = tg_emit_number(e, to, tg_number_highest(to));
    return tg_emit_select(e, tg_fcmp_k(e, LLVMRealOGE, x, beyond), highest, within);
}

static LLVMValueRef integer_to_float(tg_emitter *e, LLVMValueRef x, tg_dtype from, LLVMTypeRef type) {
    return tg_emit_convert(e, tg_dtype_is(from, TG_SIGNED) ? LLVMSIToFP : LLVMUIToFP, x, type);
}

static LLVMValueRef cast(tg_emitter *e, LLVMValueRef x, tg_dtype from, tg_dtype to) {
    if (from == to) return x;
    bool from_float = tg_dtype_is(from, TG_FLOAT);
    if (to == TG_BOOL) return from_float ? tg_fcmp_k(e, LLVMRealUNE, x, 0) : tg_icmp_k(e, LLVMIntNE, x, 0);
    LLVMTypeRef element = tg_register_type(e, to), type = tg_with_lanes(element, tg_lanes_of(x));
    if (tg_dtype_is(to, TG_INTEGER))
        return from_float ? saturate(e, x, to)
                          : LLVMBuildIntCast2(e->builder, x, type, tg_dtype_is(from, TG_SIGNED), "");
    x = from_float ? LLVMBuildFPCast(e->builder, x, type, "") : integer_to_float(e, x, from, element);
    return tg_dtype_is_half(to) ? tg_half_round(e, to, x) : x;
}

static LLVMValueRef bitcast(tg_emitter *e, LLVMValueRef x, tg_dtype from, tg_dtype to) {
    LLVMValueRef stored = tg_emit_to_memory(e, from, x);
    return tg_emit_from_memory(e, to, tg_emit_convert(e, LLVMBitCast, stored, tg_memory_type(e, to)));
}

/* ---- Integers and booleans ---- */

/* The quotient must exist and fit. Vector units divide only floats, and a float of twice the bits gives the exact
 * answer. LLVM does better still when it knows the divisor. */
static LLVMValueRef quotient(tg_emitter *e, tg_dtype dtype, LLVMValueRef x, LLVMValueRef y, bool divisor_is_known) {
    if (divisor_is_known || !tg_lanes_of(x) || bits_of(dtype) == 64)
        return tg_emit_binary(e, tg_dtype_is(dtype, TG_SIGNED) ? LLVMSDiv : LLVMUDiv, x, y);
    LLVMTypeRef real = bits_of(dtype) == 32 ? e->f64 : e->f32;
    LLVMValueRef dividend = integer_to_float(e, x, dtype, real), divisor = integer_to_float(e, y, dtype, real);
    LLVMValueRef ratio = tg_emit_binary(e, LLVMFDiv, dividend, divisor);
    LLVMValueRef whole = tg_emit_convert(e, dtype == TG_U32 ? LLVMFPToUI : LLVMFPToSI, ratio, e->i32);
    return LLVMBuildIntCast2(e->builder, whole, LLVMTypeOf(x), true, "");
}

static LLVMValueRef divide(tg_emitter *e, tg_primitive op, tg_dtype dtype, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef by_zero = tg_icmp_k(e, LLVMIntEQ, y, 0), undefined = by_zero;
    if (tg_dtype_is(dtype, TG_SIGNED)) {
        LLVMValueRef is_lowest = tg_icmp_k(e, LLVMIntEQ, x, tg_number_lowest(dtype).i);
        LLVMValueRef overflows = tg_emit_binary(e, LLVMAnd, is_lowest, tg_icmp_k(e, LLVMIntEQ, y, -1));
        undefined = tg_emit_binary(e, LLVMOr, by_zero, overflows);
    }
    /* Dividing by 1 instead gives the wrapped quotient, and the remainder 0 in both cases. */
    LLVMValueRef divisor = tg_emit_select(e, undefined, tg_int_like(e, y, 1), y);
    LLVMValueRef whole = quotient(e, dtype, x, divisor, LLVMIsConstant(y));
    if (op == TG_OP_REM) return tg_emit_sub(e, x, tg_emit_mul(e, whole, divisor));
    return tg_emit_select(e, by_zero, tg_int_like(e, x, 0), whole);
}

static LLVMValueRef shift(tg_emitter *e, LLVMOpcode opcode, tg_dtype dtype, LLVMValueRef x, LLVMValueRef count) {
    if (tg_dtype_is(dtype, TG_SIGNED)) count = tg_emit_max(e, count, tg_int_like(e, count, 0));
    count = tg_emit_intrinsic2(e, "llvm.umin", count, tg_int_like(e, count, bits_of(dtype) - 1));
    return tg_emit_binary(e, opcode, x, count);
}

static _Noreturn void refuse(tg_emitter *e, tg_primitive op, tg_dtype dtype) {
    tg_throw(e->arena->trap, TG_INTERNAL, "%s is not an elementwise op on %s", tg_primitives[op].name,
             tg_dtype_name(dtype));
}

static LLVMValueRef integer_op(tg_emitter *e, tg_primitive op, tg_dtype dtype, LLVMValueRef x, LLVMValueRef y) {
    bool is_signed = tg_dtype_is(dtype, TG_SIGNED);
    switch (op) {
    case TG_OP_NEG: return LLVMBuildNeg(e->builder, x, "");
    case TG_OP_ABS: return is_signed ? tg_emit_max(e, x, LLVMBuildNeg(e->builder, x, "")) : x;
    case TG_OP_NOT: return LLVMBuildNot(e->builder, x, "");
    case TG_OP_ADD: return tg_emit_add(e, x, y);
    case TG_OP_SUB: return tg_emit_sub(e, x, y);
    case TG_OP_MUL: return tg_emit_mul(e, x, y);
    case TG_OP_DIV:
    case TG_OP_REM: return divide(e, op, dtype, x, y);
    case TG_OP_MIN: return tg_emit_intrinsic2(e, is_signed ? "llvm.smin" : "llvm.umin", x, y);
    case TG_OP_MAX: return tg_emit_intrinsic2(e, is_signed ? "llvm.smax" : "llvm.umax", x, y);
    case TG_OP_AND: return tg_emit_binary(e, LLVMAnd, x, y);
    case TG_OP_OR: return tg_emit_binary(e, LLVMOr, x, y);
    case TG_OP_XOR: return tg_emit_binary(e, LLVMXor, x, y);
    case TG_OP_SHL: return shift(e, LLVMShl, dtype, x, y);
    case TG_OP_SHR: return shift(e, is_signed ? LLVMAShr : LLVMLShr, dtype, x, y);
    case TG_OP_EQ: return tg_emit_icmp(e, LLVMIntEQ, x, y);
    case TG_OP_NE: return tg_emit_icmp(e, LLVMIntNE, x, y);
    case TG_OP_LT: return tg_emit_icmp(e, is_signed ? LLVMIntSLT : LLVMIntULT, x, y);
    case TG_OP_LE: return tg_emit_icmp(e, is_signed ? LLVMIntSLE : LLVMIntULE, x, y);
    default: refuse(e, op, dtype);
    }
}

/* ---- Floats ---- */

/* x if it wins the comparison or is NaN, and else y. The inner select is x86's minps or maxps. */
static LLVMValueRef extreme(tg_emitter *e, bool greatest, LLVMValueRef x, LLVMValueRef y) {
    if (LLVMIsConstant(y) && LLVMIsNull(tg_real_is_nan(e, y)))
        return tg_emit_select(e, tg_emit_fcmp(e, greatest ? LLVMRealUGT : LLVMRealULT, x, y), x, y);
    LLVMValueRef winner = tg_emit_select(e, tg_emit_fcmp(e, greatest ? LLVMRealOGT : LLVMRealOLT, x, y), x, y);
    return tg_emit_select(e, tg_real_is_nan(e, x), x, winner);
}

static LLVMValueRef rounded_float_op(tg_emitter *e, tg_primitive op, tg_dtype dtype, LLVMValueRef x, LLVMValueRef y) {
    switch (op) {
    case TG_OP_SQRT: return tg_math_sqrt(e, x);
    case TG_OP_EXP: return tg_math_exp(e, x);
    case TG_OP_LOG: return tg_math_log(e, x);
    case TG_OP_EXPM1: return tg_math_expm1(e, x);
    case TG_OP_LOG1P: return tg_math_log1p(e, x);
    case TG_OP_TANH: return tg_math_tanh(e, x);
    case TG_OP_ERF: return tg_math_erf(e, x);
    case TG_OP_ERFC: return tg_math_erfc(e, x);
    case TG_OP_LGAMMA: return tg_math_lgamma(e, x);
    case TG_OP_SIN: return tg_math_sin(e, x);
    case TG_OP_COS: return tg_math_cos(e, x);
    case TG_OP_ADD: return tg_emit_add(e, x, y);
    case TG_OP_SUB: return tg_emit_sub(e, x, y);
    case TG_OP_MUL: return tg_emit_mul(e, x, y);
    case TG_OP_DIV: return tg_emit_binary(e, LLVMFDiv, x, y);
    case TG_OP_POW: return tg_math_pow(e, x, y);
    case TG_OP_ATAN2: return tg_math_atan2(e, x, y);
    default: refuse(e, op, dtype);
    }
}

/* The ops listed here are exact, so an f16 or bf16 result needs no rounding. */
static LLVMValueRef float_op(tg_emitter *e, tg_primitive op, tg_dtype dtype, LLVMValueRef x, LLVMValueRef y) {
    switch (op) {
    case TG_OP_NEG: return tg_fneg(e, x);
    case TG_OP_ABS: return tg_fabs(e, x);
    case TG_OP_FLOOR: return tg_math_floor(e, x);
    case TG_OP_CEIL: return tg_math_ceil(e, x);
    case TG_OP_ROUND: return tg_math_round(e, x);
    case TG_OP_REM: return tg_math_fmod(e, x, y);
    case TG_OP_COPYSIGN: return tg_real_copysign(e, x, y);
    case TG_OP_MIN: return extreme(e, false, x, y);
    case TG_OP_MAX: return extreme(e, true, x, y);
    case TG_OP_EQ: return tg_emit_fcmp(e, LLVMRealOEQ, x, y);
    case TG_OP_NE: return tg_emit_fcmp(e, LLVMRealUNE, x, y);
    case TG_OP_LT: return tg_emit_fcmp(e, LLVMRealOLT, x, y);
    case TG_OP_LE: return tg_emit_fcmp(e, LLVMRealOLE, x, y);
    default: break;
    }
    LLVMValueRef result = rounded_float_op(e, op, dtype, x, y);
    return tg_dtype_is_half(dtype) ? tg_half_round(e, dtype, result) : result;
}

LLVMValueRef tg_emit_elementwise(tg_emitter *e, tg_primitive op, tg_dtype from, tg_dtype to,
                                 const LLVMValueRef *operands) {
    if (op == TG_OP_SELECT) return tg_emit_select(e, operands[0], operands[1], operands[2]);
    if (op == TG_OP_PHILOX)
        return tg_emit_philox(e, to, (tg_philox_stream){operands[0], operands[1], operands[2]}, operands[3]);
    if (op == TG_OP_CAST) return cast(e, operands[0], from, to);
    if (op == TG_OP_BITCAST) return bitcast(e, operands[0], from, to);
    LLVMValueRef pair[] = {operands[0], operands[tg_primitives[op].operand_count == 2]};
    tg_emit_same_lanes(e, pair, 2);
    if (tg_dtype_is(from, TG_FLOAT)) return float_op(e, op, from, pair[0], pair[1]);
    return integer_op(e, op, from, pair[0], pair[1]);
}
