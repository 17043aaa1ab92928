/* Reductions that are composed of others. f16 and bf16 are computed in f32 and rounded once. */
#include "engine/ops/statistics.h"

#include <math.h>
#include <string.h>

#include "engine/ops/axes.h"
#include "engine/ops/linalg.h"
#include "engine/ops/math.h"
#include "engine/typed.h"

/* The magnitude, which of a complex number is real. */
static tg_node *magnitude(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_ABS, x); }

static tg_node *sum(tg_builder *b, tg_node *x, uint32_t axes, bool keepdims) {
    return tg_compose_reduce(b, TG_OP_REDUCE_SUM, x, axes, keepdims);
}

tg_node *tg_compose_logsumexp(tg_builder *b, tg_node *x, uint32_t axes, bool keepdims) {
    tg_node *wide = tg_compose_widen(b, x), *largest = tg_compose_reduce(b, TG_OP_REDUCE_MAX, wide, axes, true);
    tg_node *is_finite = tg_compose_with_scalar(b, TG_OP_LT, tg_build_unary(b, TG_OP_ABS, largest), INFINITY);
    tg_node *shift = tg_build_select(b, is_finite, largest, tg_build_scalar(b, wide->type.dtype, 0));
    tg_node *total = sum(b, tg_build_unary(b, TG_OP_EXP, tg_build_binary(b, TG_OP_SUB, wide, shift)), axes, true);
    tg_node *result = tg_build_binary(b, TG_OP_ADD, tg_build_unary(b, TG_OP_LOG, total), shift);
    return tg_build_cast(b, keepdims ? result : tg_compose_squeeze(b, result, axes), x->type.dtype);
}

static tg_node *logsumexp(tg_builder *b, tg_op_call *c) {
    return tg_compose_logsumexp(b, c->in[0].node, tg_reduced_axes(b, c->in[0].node, &c->in[1]), c->in[2].boolean);
}

/* The variance, or its root if that is the op's primitive. The mean comes first, since one pass would cancel. */
static tg_node *spread(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *wide = tg_compose_widen(b, x);
    tg_expect_dtype(b, &x->type, TG_INEXACT); /* only a ragged tensor may hold integers */
    uint32_t axes = tg_reduced_axes(b, x, &c->in[1]);
    tg_node *deviations = tg_build_binary(b, TG_OP_SUB, wide, tg_compose_mean(b, wide, axes, true));
    tg_node *result = tg_compose_mean(b, tg_compose_squared_magnitude(b, deviations), axes, c->in[2].boolean);
    if (c->op->primitive == TG_OP_SQRT) result = tg_build_unary(b, TG_OP_SQRT, result);
    return wide == x ? result : tg_build_cast(b, result, x->type.dtype);
}

/* That of complex numbers is complex, as in TensorFlow. */
static tg_node *root_of_squares(tg_builder *b, tg_node *x, uint32_t axes, bool keepdims) {
    return tg_build_cast(b, tg_build_unary(b, TG_OP_SQRT, sum(b, tg_compose_squared_magnitude(b, x), axes, keepdims)),
                         x->type.dtype);
}

static tg_node *euclidean_norm(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_node *wide = tg_dtype_is(x->type.dtype, TG_INTEGER) ? tg_build_cast(b, x, TG_F64) : tg_compose_widen(b, x);
    return tg_build_cast(b, root_of_squares(b, wide, tg_reduced_axes(b, x, &c->in[1]), c->in[2].boolean),
                         x->type.dtype);
}

static tg_node *count_nonzero(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *ones = tg_build_cast(b, tg_compose_with_scalar(b, TG_OP_NE, x, 0), TG_I64);
    return tg_build_cast(b, sum(b, ones, tg_reduced_axes(b, x, &c->in[1]), c->in[2].boolean), c->in[3].dtype);
}

static tg_node *zero_fraction(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *ones = tg_build_cast(b, tg_compose_with_scalar(b, TG_OP_EQ, x, 0), TG_F64);
    return tg_build_cast(b, tg_compose_mean(b, ones, tg_all_axes(tg_rank_of(x)), false), TG_F32);
}

/* The norms keep their axes until the end. */
static tg_node *vector_norm(tg_builder *b, tg_node *x, uint32_t axes, double order) {
    if (order == 1) return sum(b, magnitude(b, x), axes, true);
    if (isinf(order)) return tg_compose_reduce(b, TG_OP_REDUCE_MAX, magnitude(b, x), axes, true);
    if (order == 2) return root_of_squares(b, x, axes, true);
    tg_node *powers = tg_compose_with_scalar(b, TG_OP_POW, magnitude(b, x), order);
    return tg_compose_with_scalar(b, TG_OP_POW, sum(b, powers, axes, true), 1 / order);
}

static tg_node *spectral_norm(tg_builder *b, tg_node *x, const int64_t *axes) {
    int last = tg_rank_of(x) - 1;
    uint32_t both_axes = tg_resolve_axes(b, 2, axes, tg_rank_of(x));
    tg_node *matrices = x;
    for (int axis = last; axis >= 0; axis--)
        if (both_axes >> axis & 1) matrices = tg_compose_move_axis(b, matrices, axis, last);
    tg_node *values = tg_compose_singular_values(b, matrices);
    tg_node *largest = tg_build_reduce(b, TG_OP_REDUCE_MAX, values, 1U << (tg_rank_of(values) - 1));
    return tg_compose_expand_dims(b, tg_build_cast(b, largest, magnitude(b, x)->type.dtype), both_axes);
}

static tg_node *induced_norm(tg_builder *b, tg_node *x, const int64_t *axes, double order) {
    if (order == 2) return spectral_norm(b, x, axes);
    if (order != 1 && !isinf(order)) tg_reject(b, "the order of a matrix norm is \"fro\", \"euclidean\", 1, 2 or inf");
    uint32_t rows = 1U << tg_resolve_axis(b, axes[0], tg_rank_of(x));
    uint32_t columns = 1U << tg_resolve_axis(b, axes[1], tg_rank_of(x));
    tg_node *sums = vector_norm(b, x, order == 1 ? rows : columns, 1);
    return tg_compose_reduce(b, TG_OP_REDUCE_MAX, sums, order == 1 ? columns : rows, true);
}

static tg_node *norm_of_order(tg_builder *b, tg_node *x, const tg_argument *ord, const tg_argument *axis) {
    uint32_t axes = tg_reduced_axes(b, x, axis);
    bool is_matrix = axis->count == 2;
    const tg_term *term = ord->term;
    if (!ord->present) return vector_norm(b, x, axes, 2);
    if (term->kind == TG_TERM_STRING &&
        (!strcmp(term->string, "euclidean") || (is_matrix && !strcmp(term->string, "fro"))))
        return vector_norm(b, x, axes, 2);
    bool is_integer = term->kind == TG_TERM_SIZE && tg_size_is_constant(term->size);
    double order = is_integer ? (double)term->size->value : term->kind == TG_TERM_FLOAT ? term->real : NAN;
    if (!(order > 0)) tg_reject(b, "'ord' is a positive number, \"euclidean\", or for two axes \"fro\"");
    return is_matrix ? induced_norm(b, x, axis->integers, order) : vector_norm(b, x, axes, order);
}

static tg_node *norm(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    const tg_argument *axis = &c->in[2];
    if (axis->present && axis->count != 1 && axis->count != 2) tg_reject(b, "takes 1 or 2 axes, not %d", axis->count);
    tg_node *wide = tg_compose_widen(b, x), *result = norm_of_order(b, wide, &c->in[1], axis);
    if (wide != x) result = tg_build_cast(b, result, x->type.dtype);
    return c->in[3].boolean ? result : tg_compose_squeeze(b, result, tg_reduced_axes(b, x, axis));
}

static const tg_parameter over_axes[] = {
    TG_NEEDS("input_tensor", OPERAND), TG_MAY_TAKE("axis", INTS), TG_DEFAULTS("keepdims", BOOL, false), {0}};

const tg_op tg_statistics_ops[] = {
    {"reduce_logsumexp", logsumexp, over_axes, TG_FLOAT, TG_NO_PRIMITIVE},
    {"reduce_variance", spread, over_axes, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"reduce_std", spread, over_axes, TG_ARITHMETIC, TG_OP_SQRT},
    {"reduce_euclidean_norm", euclidean_norm, over_axes, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"count_nonzero", count_nonzero,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_MAY_TAKE("axis", INTS), TG_DEFAULTS("keepdims", BOOL, false),
                   TG_DEFAULTS("dtype", DTYPE, TG_I64)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"zero_fraction", zero_fraction, TG_PARAMETERS(TG_NEEDS("value", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"norm", norm,
     TG_PARAMETERS(TG_NEEDS("tensor", OPERAND), TG_MAY_TAKE("ord", TERM), TG_MAY_TAKE("axis", INTS),
                   TG_DEFAULTS("keepdims", BOOL, false)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_reduce_logsumexp_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_logsumexp", tg_give(input_tensor), tg_give_ints(axis),
                    tg_give_bool(keepdims));
}

tg_value tg_reduce_variance_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_variance", tg_give(input_tensor), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_reduce_std_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_std", tg_give(input_tensor), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_reduce_euclidean_norm_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis,
                                     bool keepdims) {
    return TG_APPLY(where, graph, "reduce_euclidean_norm", tg_give(input_tensor), tg_give_ints(axis),
                    tg_give_bool(keepdims));
}

tg_value tg_count_nonzero_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "count_nonzero", tg_give(input), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_zero_fraction_at(tg_loc where, tg_graph *graph, tg_value value) {
    return TG_APPLY(where, graph, "zero_fraction", tg_give(value));
}

tg_value tg_norm_at(tg_loc where, tg_graph *graph, tg_value tensor, double ord, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "norm", tg_give(tensor), tg_give_float(ord), tg_give_ints(axis),
                    tg_give_bool(keepdims));
}
