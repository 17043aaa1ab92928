/* Reductions of ragged values, and what is composed of them. f16 and bf16 are computed in f32 and rounded once. */
#include "engine/ops/formula.h"
#include "engine/ops/math.h"
#include "engine/ops/ragged/groups.h"
#include "engine/ops/segment.h"

typedef struct reduction {
    tg_groups groups;
    uint32_t axes;
    tg_node *values; /* flat */
} reduction;

/* For an op whose first parameters are a tensor and its axes. */
static reduction start(tg_builder *b, const tg_op_call *c) {
    tg_node *x = c->in[0].node;
    const tg_argument *axis = &c->in[1];
    int rank = tg_full_rank(x);
    uint32_t axes = axis->present ? tg_resolve_axes(b, axis->count, axis->integers, rank) : tg_all_axes(rank);
    return (reduction){tg_groups_along(b, x, axes), axes, tg_flat_values(x)};
}

/* For one whose third is keepdims. */
static tg_node *finish(tg_builder *b, const tg_op_call *c, const reduction *r, tg_node *reduced) {
    return tg_groups_result(b, &r->groups, reduced, r->axes, c->in[2].boolean);
}

static tg_node *sum_of(tg_builder *b, const reduction *r, tg_node *values) {
    return tg_groups_reduce(b, &r->groups, TG_OP_REDUCE_SUM, values);
}

static tg_node *largest_of(tg_builder *b, const reduction *r, tg_node *values) {
    return tg_groups_reduce(b, &r->groups, TG_OP_REDUCE_MAX, values);
}

static tg_node *spread(tg_builder *b, const reduction *r, tg_node *reduced) {
    return tg_groups_spread(b, &r->groups, reduced);
}

static tg_node *mean_of(tg_builder *b, const reduction *r, tg_node *values) {
    tg_size inner = tg_fixed_size(b, 1);
    for (int axis = 0; axis < tg_rank_of(values); axis++)
        if (r->groups.inner_axes >> axis & 1) inner = tg_size_mul(&b->module->sizes, inner, tg_dim_of(values, axis));
    tg_node *counts = tg_build_size(b, inner);
    if (!tg_groups_are_dense(&r->groups))
        counts = tg_compose_align_first(b, mul(b, counts, tg_groups_lengths(b, &r->groups)), tg_rank_of(values));
    counts = tg_build_cast(b, counts, values->type.dtype);
    return over(b, sum_of(b, r, values), counts);
}

static tg_node *plain(tg_builder *b, tg_op_call *c) {
    reduction r = start(b, c);
    tg_node *reduced = tg_groups_reduce(b, &r.groups, c->op->primitive, r.values);
    if (c->in[1].present && r.axes & tg_all_axes(tg_ragged_rank(c->in[0].node) + 1))
        reduced = tg_compose_finite_start(b, tg_reduction_combiner(c->op->primitive), reduced);
    return finish(b, c, &r, reduced);
}

/* As in TensorFlow, that of integers is a float. */
static tg_node *mean(tg_builder *b, tg_op_call *c) {
    reduction r = start(b, c);
    tg_dtype dtype = tg_true_quotient_dtype(r.values->type.dtype);
    tg_node *wide = tg_compose_widen(b, tg_build_cast(b, r.values, dtype));
    return finish(b, c, &r, tg_build_cast(b, mean_of(b, &r, wide), dtype));
}

/* Or its root, if that is the op's primitive. The mean comes first, since one pass would cancel. */
static tg_node *variance(tg_builder *b, tg_op_call *c) {
    reduction r = start(b, c);
    r.values = tg_build_cast(b, r.values, tg_true_quotient_dtype(r.values->type.dtype));
    tg_node *wide = tg_compose_widen(b, r.values), *deviations = sub(b, wide, spread(b, &r, mean_of(b, &r, wide)));
    tg_node *result = mean_of(b, &r, tg_compose_squared_magnitude(b, deviations));
    if (c->op->primitive == TG_OP_SQRT) result = sqrt_of(b, result);
    return finish(b, c, &r, wide == r.values ? result : tg_build_cast(b, result, r.values->type.dtype));
}

static tg_node *logsumexp(tg_builder *b, tg_op_call *c) {
    reduction r = start(b, c);
    tg_node *wide = tg_compose_widen(b, r.values), *largest = largest_of(b, &r, wide);
    tg_node *shift = or_zero(b, below_k(b, abs_of(b, largest), INFINITY), largest);
    tg_node *total = sum_of(b, &r, exp_of(b, sub(b, wide, spread(b, &r, shift))));
    return finish(b, c, &r, tg_build_cast(b, add(b, log_of(b, total), shift), r.values->type.dtype));
}

static tg_node *euclidean_norm(tg_builder *b, tg_op_call *c) {
    reduction r = start(b, c);
    tg_dtype dtype = r.values->type.dtype;
    tg_node *wide = tg_dtype_is(dtype, TG_INTEGER) ? tg_build_cast(b, r.values, TG_F64) : tg_compose_widen(b, r.values);
    return finish(b, c, &r, tg_build_cast(b, sqrt_of(b, sum_of(b, &r, tg_compose_squared_magnitude(b, wide))), dtype));
}

static tg_node *count_nonzero(tg_builder *b, tg_op_call *c) {
    reduction r = start(b, c);
    tg_node *ones = tg_build_cast(b, tg_compose_with_scalar(b, TG_OP_NE, r.values, 0), TG_I64);
    return finish(b, c, &r, tg_build_cast(b, sum_of(b, &r, ones), c->in[3].dtype));
}

static tg_node *below_maximum(tg_builder *b, const reduction *r) {
    tg_node *wide = tg_compose_widen(b, r->values);
    return sub(b, wide, spread(b, r, largest_of(b, r, wide)));
}

static tg_node *in_place_of_values(tg_builder *b, const tg_node *x, tg_node *wide) {
    return tg_replace_flat_values(b, x, tg_build_cast(b, wide, x->type.dtype));
}

static tg_node *softmax(tg_builder *b, tg_op_call *c) {
    reduction r = start(b, c);
    if (tg_groups_are_dense(&r.groups)) return tg_ragged_on_inner_axis(b, c, 1);
    tg_node *weights = exp_of(b, below_maximum(b, &r));
    return in_place_of_values(b, c->in[0].node, mul(b, weights, spread(b, &r, one_over(b, sum_of(b, &r, weights)))));
}

/* As in the dense one, the weights of the maxima are counted apart, lest they swallow the small ones. */
static tg_node *log_softmax(tg_builder *b, tg_op_call *c) {
    reduction r = start(b, c);
    if (tg_groups_are_dense(&r.groups)) return tg_ragged_on_inner_axis(b, c, 1);
    tg_node *shifted = below_maximum(b, &r);
    tg_node *is_maximum = tg_build_cast(b, equals_k(b, shifted, 0), shifted->type.dtype);
    tg_node *lesser = sum_of(b, &r, sub(b, exp_of(b, shifted), is_maximum));
    tg_node *rest = add(b, lesser, add_k(b, sum_of(b, &r, is_maximum), -1));
    return in_place_of_values(b, c->in[0].node, sub(b, shifted, spread(b, &r, log1p_of(b, rest))));
}

/* For each flat value, its coordinate along an axis that is not an inner one. */
static tg_node *coordinates_along(tg_builder *b, tg_node *x, int axis) {
    for (; axis > 1; axis--) x = x->in[TG_VALUES];
    tg_node *coordinates =
        axis ? tg_partition_places(b, tg_partition_of(b, x)) : tg_compose_counting(b, tg_row_count(b, x));
    for (x = axis ? x->in[TG_VALUES] : x; tg_is_ragged(x); x = x->in[TG_VALUES])
        coordinates = tg_partition_spread(b, tg_partition_of(b, x), coordinates);
    return tg_compose_align_first(b, coordinates, tg_rank_of(x));
}

/* The least coordinate among the values that are the extreme or NaN. An empty row gives -1. */
static tg_node *arg_extreme(tg_builder *b, tg_op_call *c) {
    reduction r = start(b, c);
    if (tg_groups_are_dense(&r.groups)) return tg_ragged_on_inner_axis(b, c, 1);
    tg_primitive op = c->op->primitive == TG_OP_ARGMAX ? TG_OP_REDUCE_MAX : TG_OP_REDUCE_MIN;
    tg_node *extremes = spread(b, &r, tg_groups_reduce(b, &r.groups, op, r.values));
    tg_node *is_extreme = either(b, is_equal(b, r.values, extremes), is_nan(b, r.values));
    tg_node *none = tg_build_number(b, TG_I64, (tg_number){.i = INT64_MAX});
    tg_node *coordinates = coordinates_along(b, c->in[0].node, __builtin_ctz(r.axes));
    tg_node *first = tg_groups_reduce(b, &r.groups, TG_OP_REDUCE_MIN, pick(b, is_extreme, coordinates, none));
    first = unless_k(b, first, is_equal(b, first, none), -1);
    first = tg_narrow_positions(b, first, c->in[2].dtype, tg_dim_of(r.values, 0));
    return tg_groups_result(b, &r.groups, first, r.axes, false);
}

/* The dense op does the arithmetic, on flat values that have their groups as ids. */
static tg_node *unsorted_segments(tg_builder *b, tg_op_call *c) {
    tg_node *data = c->in[0].node, *ids = c->in[1].node;
    tg_compose_flat_keys(b, &data, &ids, "the segment ids");
    tg_size count = tg_checked_shape(b, 1, &c->in[2].size).dims[0];
    tg_groups g = tg_groups_of_rows(b, data, tg_checked_integers(b, ids, "the segment ids", NULL, count), count);
    c->in[0].node = tg_flat_values(data);
    c->in[1].node = g.ids;
    c->in[2].size = g.count;
    return tg_groups_partition(b, &g, c->op->build(b, c));
}

const tg_overload tg_ragged_reduce_overloads[] = {
    {"reduce_sum", TG_RAGGED, plain},
    {"reduce_prod", TG_RAGGED, plain},
    {"reduce_max", TG_RAGGED, plain},
    {"reduce_min", TG_RAGGED, plain},
    {"reduce_all", TG_RAGGED, plain},
    {"reduce_any", TG_RAGGED, plain},
    {"reduce_mean", TG_RAGGED, mean},
    {"reduce_variance", TG_RAGGED, variance},
    {"reduce_std", TG_RAGGED, variance},
    {"reduce_logsumexp", TG_RAGGED, logsumexp},
    {"reduce_euclidean_norm", TG_RAGGED, euclidean_norm},
    {"count_nonzero", TG_RAGGED, count_nonzero},
    {"softmax", TG_RAGGED, softmax},
    {"log_softmax", TG_RAGGED, log_softmax},
    {"argmax", TG_RAGGED, arg_extreme},
    {"argmin", TG_RAGGED, arg_extreme},
    {"unsorted_segment_sum", TG_RAGGED, unsorted_segments},
    {"unsorted_segment_prod", TG_RAGGED, unsorted_segments},
    {"unsorted_segment_max", TG_RAGGED, unsorted_segments},
    {"unsorted_segment_min", TG_RAGGED, unsorted_segments},
    {"unsorted_segment_mean", TG_RAGGED, unsorted_segments},
    {"unsorted_segment_sqrt_n", TG_RAGGED, unsorted_segments},
    {"bincount", TG_RAGGED, NULL},
    {0},
};
