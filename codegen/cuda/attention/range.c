/* Interval arithmetic over a box of scores, at run time, where sizes and each batch's own numbers are known. Rounding
 * keeps order, so a float op at the corners of its operands' ranges bounds what the kernel's own code gives. */
#include <math.h>

#include "codegen/cuda/attention/mask.h"
#include "codegen/math/elementwise.h"
#include "codegen/math/real.h"

static tg_emitter *emitter_of(const tg_score_box *box) { return box->batch->frame->e; }

static tg_range between(tg_emitter *e, double lowest, double highest) {
    return (tg_range){LLVMConstReal(e->f64, lowest), LLVMConstReal(e->f64, highest)};
}

static tg_range anything(tg_emitter *e, tg_dtype dtype) {
    return dtype == TG_BOOL ? between(e, 0, 1) : between(e, NAN, NAN);
}

static tg_range choose(tg_emitter *e, LLVMValueRef condition, tg_range x, tg_range y) {
    tg_range chosen = {tg_emit_select(e, condition, x.lowest, y.lowest), NULL};
    chosen.highest = tg_emit_select(e, condition, x.highest, y.highest);
    return chosen;
}

static LLVMValueRef extreme(tg_emitter *e, tg_primitive op, LLVMValueRef x, LLVMValueRef y) {
    return tg_emit_elementwise(e, op, TG_F64, TG_F64, (LLVMValueRef[]){x, y});
}

static tg_range hull(tg_emitter *e, tg_range x, tg_range y) {
    tg_range both = {extreme(e, TG_OP_MIN, x.lowest, y.lowest), NULL};
    both.highest = extreme(e, TG_OP_MAX, x.highest, y.highest);
    return both;
}

/* Gives up on integers that may wrap or that an f64 rounds, and on floats from -inf to inf, which may hide a NaN. */
static tg_range checked(tg_emitter *e, tg_range x, tg_dtype dtype) {
    if (dtype == TG_BOOL) return x;
    LLVMValueRef is_known;
    if (tg_dtype_is(dtype, TG_FLOAT)) {
        is_known = tg_fcmp_k(e, LLVMRealORD, tg_emit_add(e, x.lowest, x.highest), 0);
    } else {
        double lowest = fmax(tg_number_cast(tg_number_lowest(dtype), dtype, TG_F64).f, -0x1p52);
        double highest = fmin(tg_number_cast(tg_number_highest(dtype), dtype, TG_F64).f, 0x1p52);
        is_known = tg_fcmp_k(e, LLVMRealOGE, x.lowest, lowest);
        is_known = tg_emit_binary(e, LLVMAnd, is_known, tg_fcmp_k(e, LLVMRealOLE, x.highest, highest));
    }
    return choose(e, is_known, x, anything(e, dtype));
}

static LLVMValueRef cast(tg_emitter *e, LLVMValueRef x, tg_dtype from, tg_dtype to) {
    return tg_emit_elementwise(e, TG_OP_CAST, from, to, &x);
}

static tg_range exactly(tg_emitter *e, LLVMValueRef x, tg_dtype dtype) {
    x = cast(e, x, dtype, TG_F64);
    return (tg_range){x, x};
}

/* ---- Ops ---- */

/* An index is least and greatest at corners if it is linear along each side. */
static tg_range range_of_index(tg_score_box *box, tg_expr expr) {
    const tg_frame *frame = box->batch->frame;
    int rows = frame->kernel->attention.row_axis, keys = tg_sweep_axis(frame->kernel);
    if (expr->needs.count || !tg_size_stride(frame->sizes, expr->index, rows) ||
        !tg_size_stride(frame->sizes, expr->index, keys))
        return anything(frame->e, TG_I64);
    LLVMValueRef lowest = NULL, highest = NULL;
    for (int corner = 0; corner < 4; corner++) {
        tg_point point = tg_point_at(box->batch, rows, box->rows[corner / 2]);
        point.axes[keys] = box->keys[corner % 2];
        LLVMValueRef value = tg_emit_size(&point, expr->index);
        lowest = lowest ? tg_emit_min(frame->e, lowest, value) : value;
        highest = highest ? tg_emit_max(frame->e, highest, value) : value;
    }
    lowest = cast(frame->e, lowest, TG_I64, TG_F64);
    return (tg_range){lowest, cast(frame->e, highest, TG_I64, TG_F64)};
}

/* For an op that keeps or reverses the order of each operand. */
static tg_range range_at_corners(tg_emitter *e, tg_expr op, tg_range x, tg_range y) {
    tg_dtype dtype = tg_dtype_is(op->dtype, TG_FLOAT) ? op->dtype : TG_F64;
    tg_range all = {0};
    for (int corner = 0; corner < 4; corner++) {
        LLVMValueRef in[] = {corner / 2 ? x.highest : x.lowest, corner % 2 ? y.highest : y.lowest};
        for (int i = 0; i < TG_COUNT(in) && dtype != TG_F64; i++) in[i] = cast(e, in[i], TG_F64, TG_F32);
        tg_range one = exactly(e, tg_emit_elementwise(e, op->op, dtype, dtype, in), dtype);
        all = corner ? hull(e, all, one) : one;
    }
    return all;
}

static tg_range truth(tg_emitter *e, LLVMValueRef is_sure, LLVMValueRef is_possible) {
    is_sure = cast(e, is_sure, TG_BOOL, TG_F64);
    return (tg_range){is_sure, cast(e, is_possible, TG_BOOL, TG_F64)};
}

static tg_range range_of_order(tg_emitter *e, bool or_equal, tg_range x, tg_range y) {
    LLVMValueRef is_sure = tg_emit_fcmp(e, or_equal ? LLVMRealOLE : LLVMRealOLT, x.highest, y.lowest);
    return truth(e, is_sure, tg_emit_fcmp(e, or_equal ? LLVMRealULE : LLVMRealULT, x.lowest, y.highest));
}

static tg_range range_of_logic(tg_emitter *e, tg_primitive op, tg_range x, tg_range y) {
    tg_primitive picks = op == TG_OP_AND ? TG_OP_MIN : TG_OP_MAX;
    LLVMValueRef lowest = extreme(e, picks, x.lowest, y.lowest);
    return (tg_range){lowest, extreme(e, picks, x.highest, y.highest)};
}

static tg_range negation(tg_emitter *e, tg_range x) {
    LLVMValueRef is_sure = tg_fcmp_k(e, LLVMRealOEQ, x.highest, 0);
    return truth(e, is_sure, tg_fcmp_k(e, LLVMRealOEQ, x.lowest, 0));
}

static tg_range range_of_equality(tg_emitter *e, tg_range x, tg_range y) {
    tg_range at_most = range_of_order(e, true, x, y);
    return range_of_logic(e, TG_OP_AND, at_most, range_of_order(e, true, y, x));
}

static tg_range range_of_cast(tg_emitter *e, tg_expr op, tg_range x) {
    if (op->dtype == TG_BOOL) return negation(e, range_of_equality(e, x, between(e, 0, 0)));
    if (!tg_dtype_is(op->dtype, TG_FLOAT)) return tg_dtype_is(op->in[0]->dtype, TG_FLOAT) ? anything(e, op->dtype) : x;
    LLVMValueRef lowest = cast(e, cast(e, x.lowest, TG_F64, op->dtype), op->dtype, TG_F64);
    return (tg_range){lowest, cast(e, cast(e, x.highest, TG_F64, op->dtype), op->dtype, TG_F64)};
}

static tg_range range_of_magnitude(tg_emitter *e, tg_range x) {
    LLVMValueRef lowest = extreme(e, TG_OP_MAX, x.lowest, tg_fneg(e, x.highest));
    lowest = extreme(e, TG_OP_MAX, lowest, LLVMConstNull(e->f64));
    return (tg_range){lowest, extreme(e, TG_OP_MAX, x.highest, tg_fneg(e, x.lowest))};
}

static tg_range range_of_op(tg_score_box *box, tg_expr op) {
    tg_emitter *e = emitter_of(box);
    tg_range in[TG_COUNT(op->in)] = {tg_emit_range(box, op->in[0])};
    for (int i = 1; i < TG_COUNT(in) && op->in[i]; i++) in[i] = tg_emit_range(box, op->in[i]);
    tg_range x = in[0], y = in[1], unknown = anything(e, op->dtype);
    switch (op->op) {
    case TG_OP_ADD:
    case TG_OP_SUB:
    case TG_OP_MUL:
    case TG_OP_MIN:
    case TG_OP_MAX: return range_at_corners(e, op, x, y);
    case TG_OP_DIV: {
        if (!tg_dtype_is(op->dtype, TG_FLOAT)) return unknown;
        LLVMValueRef keeps_sign = tg_fcmp_k(e, LLVMRealOGT, tg_emit_mul(e, y.lowest, y.highest), 0);
        return choose(e, keeps_sign, range_at_corners(e, op, x, y), unknown);
    }
    case TG_OP_NEG: return range_at_corners(e, op, x, x);
    case TG_OP_ABS: return range_of_magnitude(e, x);
    case TG_OP_TANH: return choose(e, tg_real_is_nan(e, x.lowest), unknown, between(e, -2, 2));
    case TG_OP_CAST: return range_of_cast(e, op, x);
    case TG_OP_LT:
    case TG_OP_LE: return range_of_order(e, op->op == TG_OP_LE, x, y);
    case TG_OP_EQ: return range_of_equality(e, x, y);
    case TG_OP_NE: return negation(e, range_of_equality(e, x, y));
    case TG_OP_NOT: return op->dtype == TG_BOOL ? negation(e, x) : unknown;
    case TG_OP_AND:
    case TG_OP_OR: return op->dtype == TG_BOOL ? range_of_logic(e, op->op, x, y) : unknown;
    case TG_OP_SELECT: {
        tg_range unless_sure = hull(e, in[1], in[2]);
        unless_sure = choose(e, tg_fcmp_k(e, LLVMRealOEQ, x.highest, 0), in[2], unless_sure);
        return choose(e, tg_fcmp_k(e, LLVMRealOEQ, x.lowest, 1), in[1], unless_sure);
    }
    default: return unknown;
    }
}

static tg_range range_afresh(tg_score_box *box, tg_expr expr) {
    tg_emitter *e = emitter_of(box);
    const tg_kernel *kernel = box->batch->frame->kernel;
    if (expr == kernel->attention.product) return (tg_range){tg_fneg(e, box->largest_product), box->largest_product};
    if (!(expr->axes & (tg_axis_bit(kernel->attention.row_axis) | tg_axis_bit(tg_sweep_axis(kernel))))) {
        tg_point here = tg_point_at(box->batch, TG_NO_AXIS, NULL);
        return exactly(e, tg_emit_expr(&here, expr), expr->dtype);
    }
    if (expr->kind == TG_EXPR_INDEX) return range_of_index(box, expr);
    return expr->kind == TG_EXPR_OP ? range_of_op(box, expr) : anything(e, expr->dtype);
}

tg_range tg_emit_range(tg_score_box *box, tg_expr expr) {
    tg_emitter *e = emitter_of(box);
    const tg_range *known = tg_map_get(&box->ranges, &expr, sizeof expr);
    if (known) return *known;
    tg_range range = checked(e, range_afresh(box, expr), expr->dtype);
    *tg_map_at(e->arena, &box->ranges, &expr, sizeof expr) = tg_arena_copy(e->arena, &range, sizeof range);
    return range;
}
