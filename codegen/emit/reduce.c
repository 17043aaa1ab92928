#include "codegen/emit/reduce.h"

#include "codegen/math/elementwise.h"
#include "codegen/math/real.h"

static bool finds_position(tg_expr reduction) { return reduction->op == TG_OP_ARGMAX || reduction->op == TG_OP_ARGMIN; }

static tg_dtype element_dtype(tg_expr reduction) { return reduction->in[0]->dtype; }

/* Narrow positions take half the registers. */
static LLVMTypeRef position_type(tg_emitter *e, tg_expr reduction) {
    return reduction->index->highest < INT32_MAX ? e->i32 : e->i64;
}

/* The position starts at 0, which is the answer if no element beats the identity. */
tg_partial tg_partial_identity(tg_emitter *e, tg_expr reduction, int lanes) {
    tg_dtype dtype = element_dtype(reduction);
    LLVMValueRef identity = tg_emit_number(e, dtype, tg_reduction_identity(reduction->op, dtype));
    tg_partial partial = {tg_emit_splat(e, identity, lanes), NULL};
    if (finds_position(reduction)) partial.position = LLVMConstNull(tg_with_lanes(position_type(e, reduction), lanes));
    return partial;
}

/* A NaN beats every number, and nothing beats a NaN. */
static LLVMValueRef beats(tg_emitter *e, tg_expr reduction, LLVMValueRef x, LLVMValueRef y) {
    tg_dtype dtype = element_dtype(reduction);
    bool greater = reduction->op == TG_OP_ARGMAX;
    if (tg_dtype_is(dtype, TG_SIGNED)) return tg_emit_icmp(e, greater ? LLVMIntSGT : LLVMIntSLT, x, y);
    if (!tg_dtype_is(dtype, TG_FLOAT)) return tg_emit_icmp(e, greater ? LLVMIntUGT : LLVMIntULT, x, y);
    LLVMValueRef better = tg_emit_fcmp(e, greater ? LLVMRealUGT : LLVMRealULT, x, y);
    return tg_emit_binary(e, LLVMAnd, better, tg_emit_fcmp(e, LLVMRealORD, y, y));
}

tg_partial tg_partial_select(tg_emitter *e, LLVMValueRef condition, tg_partial x, tg_partial y) {
    tg_partial chosen = {tg_emit_select(e, condition, x.value, y.value), NULL};
    if (x.position) chosen.position = tg_emit_select(e, condition, x.position, y.position);
    return chosen;
}

/* A vector unit's maximum drops a NaN. It is cheaper to find those apart, with one test for two operands, and to put
 * them back as a float of all ones, than to select. */
static bool finds_nan_apart(const tg_emitter *e, tg_expr reduction, LLVMValueRef x) {
    bool is_extreme = reduction->op == TG_OP_REDUCE_MAX || reduction->op == TG_OP_REDUCE_MIN;
    return is_extreme && tg_dtype_is(reduction->dtype, TG_FLOAT) && !tg_dtype_is_half(reduction->dtype) &&
           tg_lanes_of(x) && !e->target->sm && !e->target->is_scalar;
}

static LLVMValueRef extreme_of_numbers(tg_emitter *e, tg_expr reduction, LLVMValueRef x, LLVMValueRef y) {
    LLVMRealPredicate wins = reduction->op == TG_OP_REDUCE_MAX ? LLVMRealOGT : LLVMRealOLT;
    return tg_emit_select(e, tg_emit_fcmp(e, wins, x, y), x, y);
}

static LLVMValueRef nan_bits(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) {
    return tg_emit_convert(e, LLVMSExt, tg_emit_fcmp(e, LLVMRealUNO, x, y), tg_is_f64(e, x) ? e->i64 : e->i32);
}

static LLVMValueRef with_bits(tg_emitter *e, LLVMValueRef x, LLVMValueRef bits) {
    return tg_from_bits(e, tg_emit_binary(e, LLVMOr, tg_to_bits(e, x), bits));
}

tg_partial tg_partial_combine(tg_emitter *e, tg_expr reduction, tg_partial x, tg_partial y) {
    if (finds_position(reduction)) {
        LLVMValueRef earlier = tg_emit_icmp(e, LLVMIntULT, y.position, x.position);
        LLVMValueRef no_worse = LLVMBuildNot(e->builder, beats(e, reduction, x.value, y.value), "");
        return tg_partial_select(e, tg_emit_select(e, earlier, no_worse, beats(e, reduction, y.value, x.value)), y, x);
    }
    if (finds_nan_apart(e, reduction, x.value) && tg_lanes_of(y.value)) {
        /* This order keeps a NaN in `x`, so a loop that carries `x` does not wait for the test. */
        LLVMValueRef extreme = extreme_of_numbers(e, reduction, y.value, x.value);
        return (tg_partial){with_bits(e, extreme, nan_bits(e, y.value, y.value)), NULL};
    }
    tg_primitive op = reduction->op == TG_OP_CONTRACT ? TG_OP_ADD : tg_reduction_combiner(reduction->op);
    LLVMValueRef operands[] = {x.value, y.value};
    return (tg_partial){tg_emit_elementwise(e, op, reduction->dtype, reduction->dtype, operands), NULL};
}

static LLVMValueRef emit_position(tg_point *point, tg_expr reduction, LLVMTypeRef type) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef first = LLVMBuildIntCast2(e->builder, tg_emit_size(point, reduction->index), type, true, "");
    if (!tg_varies_along(reduction->index->axes, point->lane_axis)) return first;
    return tg_emit_add(e, first, tg_lane_numbers(type, 0, point->lanes));
}

tg_partial tg_partial_step(tg_point *point, tg_expr reduction, tg_partial partial) {
    tg_emitter *e = point->frame->e;
    tg_partial next = {tg_emit_expr_lanes(point, reduction->in[0]), NULL};
    if (finds_position(reduction)) {
        next.position = emit_position(point, reduction, tg_element_type_of(partial.position));
        next = tg_partial_select(e, beats(e, reduction, next.value, partial.value), next, partial);
    } else if (reduction->op == TG_OP_CONTRACT) {
        next.value = tg_emit_mul_add(e, next.value, tg_emit_expr_lanes(point, reduction->in[1]), partial.value);
    } else {
        next = tg_partial_combine(e, reduction, partial, next);
    }
    bool ragged = point->mask && tg_varies_along(reduction->index->axes, point->lane_axis);
    return ragged ? tg_partial_select(e, point->mask, next, partial) : next;
}

static tg_partial some_lanes(tg_emitter *e, tg_partial partial, int first, int count) {
    partial.value = tg_emit_lanes(e, partial.value, first, count);
    if (partial.position) partial.position = tg_emit_lanes(e, partial.position, first, count);
    return partial;
}

static LLVMValueRef fold_extremes(tg_emitter *e, tg_expr reduction, LLVMValueRef x, int lanes) {
    LLVMValueRef nans = NULL;
    for (int half = tg_lanes_of(x) / 2; half >= lanes; half /= 2) {
        LLVMValueRef low = tg_emit_lanes(e, x, 0, half), high = tg_emit_lanes(e, x, half, half);
        nans = nans ? tg_emit_binary(e, LLVMOr, tg_emit_lanes(e, nans, 0, half), tg_emit_lanes(e, nans, half, half))
                    : nan_bits(e, low, high);
        x = extreme_of_numbers(e, reduction, low, high);
    }
    return nans ? with_bits(e, x, nans) : x;
}

tg_partial tg_partial_fold(tg_emitter *e, tg_expr reduction, tg_partial partial, int lanes) {
    if (finds_nan_apart(e, reduction, partial.value))
        partial.value = fold_extremes(e, reduction, partial.value, (int)tg_max(lanes, 1));
    for (int half = tg_lanes_of(partial.value) / 2; half >= tg_max(lanes, 1); half /= 2) {
        tg_partial low = some_lanes(e, partial, 0, half);
        partial = tg_partial_combine(e, reduction, low, some_lanes(e, partial, half, half));
    }
    return lanes || !tg_lanes_of(partial.value) ? partial : some_lanes(e, partial, 0, 0);
}

bool tg_partial_is_wide(tg_emitter *e, tg_partial partial) {
    return partial.position && tg_element_type_of(partial.position) == e->i64;
}

tg_partial tg_partial_narrow(tg_emitter *e, tg_partial identity, LLVMValueRef start) {
    identity.position = tg_emit_splat(e, tg_emit_convert(e, LLVMTrunc, start, e->i32), tg_lanes_of(identity.position));
    return identity;
}

tg_partial tg_partial_widen(tg_emitter *e, tg_partial partial, LLVMValueRef start) {
    LLVMValueRef offset = tg_emit_sub(e, partial.position, tg_emit_convert(e, LLVMTrunc, start, e->i32));
    partial.position = tg_emit_add(e, tg_emit_convert(e, LLVMZExt, offset, e->i64), start);
    return partial;
}

LLVMValueRef tg_partial_result(tg_emitter *e, tg_partial partial) {
    if (!partial.position) return partial.value;
    LLVMTypeRef wide = tg_with_lanes(e->i64, tg_lanes_of(partial.position));
    return LLVMBuildZExtOrBitCast(e->builder, partial.position, wide, "");
}

tg_partial tg_partial_variable(tg_emitter *e, tg_partial initial) {
    initial.value = tg_emit_variable(e, initial.value);
    if (initial.position) initial.position = tg_emit_variable(e, initial.position);
    return initial;
}

tg_partial tg_partial_get(tg_emitter *e, tg_partial variable) {
    variable.value = tg_emit_get(e, variable.value);
    if (variable.position) variable.position = tg_emit_get(e, variable.position);
    return variable;
}

void tg_partial_set(tg_emitter *e, tg_partial variable, tg_partial partial) {
    tg_emit_set(e, variable.value, partial.value);
    if (variable.position) tg_emit_set(e, variable.position, partial.position);
}

bool tg_reduction_rounds(tg_expr reduction) {
    return (reduction->op == TG_OP_REDUCE_SUM || reduction->op == TG_OP_CONTRACT) &&
           tg_dtype_is(reduction->dtype, TG_FLOAT);
}
