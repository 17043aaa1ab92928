/* Constants and arithmetic on scalars and vectors alike. Nothing here sets a fast-math flag or promises no overflow. */
#include "codegen/llvm/emit.h"

enum { SHORT_VECTOR_LANES = 256 };

int tg_lanes_of(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 0;
}

LLVMTypeRef tg_element_type_of(LLVMValueRef value) {
    return tg_lanes_of(value) ? LLVMGetElementType(LLVMTypeOf(value)) : LLVMTypeOf(value);
}

LLVMTypeRef tg_with_lanes(LLVMTypeRef element, int lanes) { return lanes ? LLVMVectorType(element, lanes) : element; }

LLVMValueRef tg_emit_splat(tg_emitter *e, LLVMValueRef value, int lanes) {
    if (!lanes || tg_lanes_of(value)) return value;
    LLVMValueRef empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), lanes));
    LLVMValueRef first = LLVMBuildInsertElement(e->builder, empty, value, tg_i64(e, 0), "");
    return LLVMBuildShuffleVector(e->builder, first, empty, LLVMConstNull(LLVMVectorType(e->i32, lanes)), "");
}

int tg_emit_same_lanes(tg_emitter *e, LLVMValueRef *values, int count) {
    int lanes = 0;
    for (int i = 0; i < count && !lanes; i++) lanes = tg_lanes_of(values[i]);
    for (int i = 0; i < count; i++) values[i] = tg_emit_splat(e, values[i], lanes);
    return lanes;
}

LLVMValueRef tg_i64(tg_emitter *e, int64_t value) { return LLVMConstInt(e->i64, (uint64_t)value, true); }

LLVMValueRef tg_i32(tg_emitter *e, int value) { return LLVMConstInt(e->i32, (unsigned)value, false); }

/* Newer LLVMs insist that a constant fits its type. */
static LLVMValueRef wrapped_int(LLVMTypeRef type, int64_t value) {
    unsigned bits = LLVMGetIntTypeWidth(type);
    if (bits >= 64) return LLVMConstInt(type, (uint64_t)value, true);
    return LLVMConstInt(type, (uint64_t)value & ((UINT64_C(1) << bits) - 1), false);
}

LLVMValueRef tg_int_like(tg_emitter *e, LLVMValueRef like, int64_t value) {
    return tg_emit_splat(e, wrapped_int(tg_element_type_of(like), value), tg_lanes_of(like));
}

LLVMValueRef tg_real_like(tg_emitter *e, LLVMValueRef like, double value) {
    return tg_emit_splat(e, LLVMConstReal(tg_element_type_of(like), value), tg_lanes_of(like));
}

LLVMValueRef tg_lane_numbers(LLVMTypeRef element, int first, int lanes) {
    LLVMValueRef numbers[SHORT_VECTOR_LANES];
    if (lanes <= SHORT_VECTOR_LANES) {
        for (int i = 0; i < lanes; i++) numbers[i] = wrapped_int(element, first + i);
        return lanes ? LLVMConstVector(numbers, lanes) : wrapped_int(element, first);
    }
    LLVMValueRef vector = LLVMConstNull(LLVMVectorType(element, lanes));
    LLVMTypeRef i32 = LLVMInt32TypeInContext(LLVMGetTypeContext(element));
    for (int i = 0; i < lanes; i++)
        vector = LLVMConstInsertElement(vector, wrapped_int(element, first + i), wrapped_int(i32, i));
    return vector;
}

static bool is_integer(LLVMValueRef x) { return LLVMGetTypeKind(tg_element_type_of(x)) == LLVMIntegerTypeKind; }

LLVMValueRef tg_emit_binary(tg_emitter *e, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef operands[] = {x, y};
    tg_emit_same_lanes(e, operands, 2);
    return LLVMBuildBinOp(e->builder, opcode, operands[0], operands[1], "");
}

LLVMValueRef tg_emit_add(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    return tg_emit_binary(e, is_integer(x) ? LLVMAdd : LLVMFAdd, x, y);
}

LLVMValueRef tg_emit_sub(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    return tg_emit_binary(e, is_integer(x) ? LLVMSub : LLVMFSub, x, y);
}

LLVMValueRef tg_emit_mul(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    return tg_emit_binary(e, is_integer(x) ? LLVMMul : LLVMFMul, x, y);
}

LLVMValueRef tg_emit_mul_add(tg_emitter *e, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z) {
    if (is_integer(x) || !e->target->has_fma) return tg_emit_add(e, tg_emit_mul(e, x, y), z);
    LLVMValueRef operands[] = {x, y, z};
    tg_emit_same_lanes(e, operands, 3);
    return tg_emit_intrinsic(e, "llvm.fma", (LLVMTypeRef[]){LLVMTypeOf(operands[0])}, 1, operands, 3);
}

LLVMValueRef tg_emit_icmp(tg_emitter *e, LLVMIntPredicate predicate, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef operands[] = {x, y};
    tg_emit_same_lanes(e, operands, 2);
    return LLVMBuildICmp(e->builder, predicate, operands[0], operands[1], "");
}

LLVMValueRef tg_emit_fcmp(tg_emitter *e, LLVMRealPredicate predicate, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef operands[] = {x, y};
    tg_emit_same_lanes(e, operands, 2);
    return LLVMBuildFCmp(e->builder, predicate, operands[0], operands[1], "");
}

LLVMValueRef tg_emit_select(tg_emitter *e, LLVMValueRef condition, LLVMValueRef x, LLVMValueRef y) {
    /* A scalar condition over vectors would become a branch on x86, and not a blend. */
    LLVMValueRef operands[] = {condition, x, y};
    tg_emit_same_lanes(e, operands, 3);
    return LLVMBuildSelect(e->builder, operands[0], operands[1], operands[2], "");
}

LLVMValueRef tg_emit_convert(tg_emitter *e, LLVMOpcode opcode, LLVMValueRef x, LLVMTypeRef element) {
    return LLVMBuildCast(e->builder, opcode, x, tg_with_lanes(element, tg_lanes_of(x)), "");
}

LLVMValueRef tg_emit_lanes(tg_emitter *e, LLVMValueRef vector, int first, int count) {
    if (!count) return LLVMBuildExtractElement(e->builder, vector, tg_i64(e, first), "");
    if (first == 0 && count == tg_lanes_of(vector)) return vector;
    LLVMValueRef unused = LLVMGetPoison(LLVMTypeOf(vector));
    return LLVMBuildShuffleVector(e->builder, vector, unused, tg_lane_numbers(e->i32, first, count), "");
}

LLVMValueRef tg_emit_shuffle(tg_emitter *e, LLVMValueRef x, LLVMValueRef y, const int *sources) {
    int lanes = tg_lanes_of(x);
    LLVMValueRef *numbers = TG_NEW(e->arena, LLVMValueRef, lanes);
    for (int i = 0; i < lanes; i++) numbers[i] = tg_i32(e, sources[i]);
    return LLVMBuildShuffleVector(e->builder, x, y, LLVMConstVector(numbers, (unsigned)lanes), "");
}

LLVMValueRef tg_emit_any(tg_emitter *e, LLVMValueRef condition) {
    return tg_lanes_of(condition) ? tg_emit_intrinsic1(e, "llvm.vector.reduce.or", condition) : condition;
}

/* The builder folds a compare and select of constants, and not an intrinsic. */
LLVMValueRef tg_emit_min(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    if (!LLVMIsConstant(x) || !LLVMIsConstant(y)) return tg_emit_intrinsic2(e, "llvm.smin", x, y);
    return tg_emit_select(e, tg_emit_icmp(e, LLVMIntSLT, x, y), x, y);
}

LLVMValueRef tg_emit_max(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    if (!LLVMIsConstant(x) || !LLVMIsConstant(y)) return tg_emit_intrinsic2(e, "llvm.smax", x, y);
    return tg_emit_select(e, tg_emit_icmp(e, LLVMIntSGT, x, y), x, y);
}

LLVMValueRef tg_emit_ceil_div(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef padded = tg_emit_add(e, x, tg_emit_sub(e, y, tg_int_like(e, y, 1)));
    return tg_emit_binary(e, LLVMUDiv, padded, y);
}

LLVMValueRef tg_emit_ceil_log2(tg_emitter *e, LLVMValueRef x) {
    LLVMTypeRef type = LLVMTypeOf(x);
    LLVMValueRef one = tg_int_like(e, x, 1), below = tg_emit_sub(e, tg_emit_max(e, x, one), one);
    LLVMValueRef zeros = tg_emit_intrinsic(e, "llvm.ctlz", &type, 1, (LLVMValueRef[]){below, LLVMConstNull(e->i1)}, 2);
    return tg_emit_sub(e, tg_int_like(e, x, LLVMGetIntTypeWidth(type)), zeros);
}
