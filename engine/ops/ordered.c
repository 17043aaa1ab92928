/* Ops that depend on the order along an axis: running reductions, sorts and searches. */
#include "engine/ops/ordered.h"

#include <math.h>

#include "engine/ops/axes.h"
#include "engine/typed.h"
#include "ir/flow.h"

tg_node *tg_compose_cumulative(tg_builder *b, tg_primitive reduction, tg_node *x, int axis, bool exclusive,
                               bool reverse) {
    tg_dtype dtype = x->type.dtype;
    if (reverse) x = tg_build_flip(b, x, axis);
    if (exclusive) x = tg_compose_delay(b, x, axis, tg_build_number(b, dtype, tg_reduction_identity(reduction, dtype)));
    x = tg_build_scan(b, reduction, x, axis);
    return reverse ? tg_build_flip(b, x, axis) : x;
}

static tg_node *cumulative(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    return tg_compose_cumulative(b, c->op->primitive, x, tg_resolve_axis(b, c->in[1].integer, tg_rank_of(x)),
                                 c->in[2].boolean, c->in[3].boolean);
}

static tg_node *log_add_exp(tg_builder *b, tg_node *x, tg_node *y) {
    tg_node *larger = tg_build_binary(b, TG_OP_MAX, x, y);
    tg_node *is_finite = tg_compose_with_scalar(b, TG_OP_LT, tg_build_unary(b, TG_OP_ABS, larger), INFINITY);
    tg_node *shift = tg_build_select(b, is_finite, larger, tg_build_scalar(b, x->type.dtype, 0));
    x = tg_build_unary(b, TG_OP_EXP, tg_build_binary(b, TG_OP_SUB, x, shift));
    y = tg_build_unary(b, TG_OP_EXP, tg_build_binary(b, TG_OP_SUB, y, shift));
    return tg_build_binary(b, TG_OP_ADD, tg_build_unary(b, TG_OP_LOG, tg_build_binary(b, TG_OP_ADD, x, y)), shift);
}

typedef struct doubling {
    int axis;
    tg_node *places;
} doubling;

/* The loop values are results that each cover the last `reach` elements along the axis, and that reach. */
static tg_nodes falls_short(tg_builder *b, void *user, tg_node *const *values) {
    tg_node *length = tg_build_size(b, tg_dim_of(values[0], ((const doubling *)user)->axis));
    return TG_NODES(b, tg_build_binary(b, TG_OP_LT, values[1], length));
}

static tg_nodes double_reach(tg_builder *b, void *user, tg_node *const *values) {
    const doubling *along = user;
    int axis = along->axis;
    tg_node *x = values[0], *reach = values[1];
    tg_node *positions = tg_build_binary(b, TG_OP_SUB, tg_compose_counting(b, tg_dim_of(x, axis)), reach);
    tg_node *is_whole =
        tg_compose_align_first(b, tg_build_binary(b, TG_OP_LT, along->places, reach), tg_rank_of(x) - axis);
    tg_node *joined = log_add_exp(b, x, tg_build_gather(b, x, positions, axis, 0));
    tg_node *next = tg_build_select(b, is_whole, x, joined);
    return TG_NODES(b, next, tg_compose_with_scalar(b, TG_OP_MUL, reach, 2));
}

/* By doubling, in log n rounds. A running sum would need one shift for the whole axis, and early results underflow. */
tg_node *tg_compose_running_logsumexp(tg_builder *b, tg_node *x, int axis, tg_node *places) {
    doubling along = {axis, places};
    tg_flow_loop loop = {TG_NODES(b, x, tg_build_scalar(b, TG_I64, 1)), NULL, falls_short, double_reach, &along};
    return tg_flow_while(b, &loop).items[0];
}

static tg_node *cumulative_logsumexp(tg_builder *b, tg_op_call *c) {
    tg_node *x = tg_compose_widen(b, c->in[0].node);
    int axis = tg_resolve_axis(b, c->in[1].integer, tg_rank_of(x));
    if (c->in[3].boolean) x = tg_build_flip(b, x, axis);
    x = tg_compose_running_logsumexp(b, x, axis, tg_compose_counting(b, tg_dim_of(x, axis)));
    if (c->in[2].boolean) x = tg_compose_delay(b, x, axis, tg_build_scalar(b, x->type.dtype, -INFINITY));
    return tg_build_cast(b, c->in[3].boolean ? tg_build_flip(b, x, axis) : x, c->in[0].node->type.dtype);
}

tg_sorted tg_compose_sort(tg_builder *b, tg_node *x, int axis, bool descending, tg_size count) {
    int last = tg_rank_of(x) - 1;
    tg_require(b, tg_checked_shape(b, 1, &count).dims[0], TG_AT_MOST, tg_dim_of(x, axis),
               "axis %d of %T has fewer than %S elements", axis, &x->type, count);
    x = tg_compose_move_axis(b, x, axis, last);
    tg_node *positions = tg_build_argsort(b, x, descending, count);
    tg_node *values = tg_compose_move_axis(b, tg_build_gather(b, x, positions, last, last), last, axis);
    return (tg_sorted){values, tg_compose_move_axis(b, positions, last, axis)};
}

static tg_node *sort(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    int axis = tg_resolve_axis(b, c->in[1].integer, tg_rank_of(x));
    tg_sorted sorted = tg_compose_sort(b, x, axis, c->in[2].integer, tg_dim_of(x, axis));
    if (c->op->primitive != TG_OP_ARGSORT) return sorted.values;
    return tg_narrow_positions(b, sorted.positions, TG_I32, tg_dim_of(x, axis));
}

static tg_node *top_k(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_expect_axes(b, x, "the input", 1);
    int last = tg_rank_of(x) - 1;
    tg_sorted sorted = tg_compose_sort(b, x, last, true, c->in[1].size);
    tg_node *positions = tg_narrow_positions(b, sorted.positions, c->in[3].dtype, tg_dim_of(x, last));
    TG_PUSH(&b->module->arena, &c->results, sorted.values);
    TG_PUSH(&b->module->arena, &c->results, positions);
    return NULL;
}

static tg_node *in_top_k(tg_builder *b, tg_op_call *c) {
    tg_node *targets = c->in[0].node, *scores = c->in[1].node;
    tg_expect_rank(b, scores, "the predictions", 2);
    tg_expect_integers(b, targets, "the targets");
    tg_require_shape(b, targets, "the targets", &(tg_shape){1, {tg_dim_of(scores, 0)}});
    tg_expect_integers(b, c->in[2].node, "'k'");
    tg_expect_rank(b, c->in[2].node, "'k'", 0);
    targets = tg_build_cast(b, targets, TG_I64);
    tg_node *own = tg_compose_align_first(b, tg_build_gather(b, scores, targets, 1, 1), 2);
    tg_node *is_better = tg_build_cast(b, tg_build_binary(b, TG_OP_LT, own, scores), TG_I64);
    tg_node *place = tg_build_reduce(b, TG_OP_REDUCE_SUM, is_better, 1U << 1);
    tg_node *is_finite = tg_compose_with_scalar(b, TG_OP_LT, tg_build_unary(b, TG_OP_ABS, scores), INFINITY);
    tg_node *result = tg_build_binary(b, TG_OP_LT, place, tg_build_cast(b, c->in[2].node, TG_I64));
    result = tg_build_binary(b, TG_OP_AND, result, tg_build_reduce(b, TG_OP_REDUCE_MIN, is_finite, 1U << 1));
    tg_node *classes = tg_build_cast(b, tg_build_size(b, tg_dim_of(scores, 1)), TG_U64);
    tg_node *is_class = tg_build_binary(b, TG_OP_LT, tg_build_cast(b, targets, TG_U64), classes);
    return tg_build_binary(b, TG_OP_AND, result, is_class);
}

static tg_node *searchsorted(tg_builder *b, tg_op_call *c) {
    tg_node *rows = c->in[0].node, *values = c->in[1].node;
    tg_expect_axes(b, rows, "the sorted sequence", 1);
    tg_expect_axes(b, values, "the values", 1);
    tg_shape shape = values->type.shape;
    if (tg_rank_of(rows) != shape.rank) {
        rows = tg_compose_merge_axes(b, rows, 0, tg_rank_of(rows) - 1);
        values = tg_compose_merge_axes(b, values, 0, shape.rank - 1);
    }
    tg_node *positions = tg_build_reshape(b, tg_build_search(b, rows, values, c->in[2].integer), &shape);
    return tg_narrow_positions(b, positions, c->in[3].dtype, tg_dim_of(rows, tg_rank_of(rows) - 1));
}

/* Whether the op's primitive holds of each element and the next, in row-major order. */
static tg_node *is_ordered(tg_builder *b, tg_op_call *c) {
    tg_node *x = tg_compose_flatten(b, c->in[0].node);
    tg_node *earlier = tg_compose_slice(b, x, &(tg_slice_range){NULL, tg_fixed_size(b, -1), 1});
    tg_node *later = tg_build_take(b, x, 0, tg_fixed_size(b, 1), tg_dim_of(earlier, 0), 1);
    return tg_build_reduce(b, TG_OP_REDUCE_MIN, tg_build_binary(b, c->op->primitive, earlier, later), 1);
}

static const tg_parameter running[] = {TG_NEEDS("x", OPERAND),
                                       TG_DEFAULTS("axis", INT, 0),
                                       TG_DEFAULTS("exclusive", BOOL, false),
                                       TG_DEFAULTS("reverse", BOOL, false),
                                       {0}};
#define SORTING \
    TG_NEEDS("values", OPERAND), TG_DEFAULTS("axis", INT, -1), TG_CHOOSES("direction", "ASCENDING|DESCENDING")

const tg_op tg_ordered_ops[] = {
    {"cumsum", cumulative, running, TG_ARITHMETIC, TG_OP_REDUCE_SUM},
    {"cumprod", cumulative, running, TG_ARITHMETIC, TG_OP_REDUCE_PROD},
    {"cumulative_logsumexp", cumulative_logsumexp, running, TG_FLOAT, TG_NO_PRIMITIVE},
    {"sort", sort, TG_PARAMETERS(SORTING), TG_NUMBER | TG_TEXT, TG_NO_PRIMITIVE},
    {"argsort", sort, TG_PARAMETERS(SORTING, TG_DEFAULTS("stable", BOOL, false)), TG_NUMBER | TG_TEXT, TG_OP_ARGSORT},
    {"top_k", top_k,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_DEFAULTS("k", SIZE, 1), TG_DEFAULTS("sorted", BOOL, true),
                   TG_DEFAULTS("index_type", DTYPE, TG_I32)),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"in_top_k", in_top_k,
     TG_PARAMETERS(TG_NEEDS("targets", TENSOR), TG_NEEDS("predictions", OPERAND), TG_NEEDS("k", TENSOR)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {"searchsorted", searchsorted,
     TG_PARAMETERS(TG_NEEDS("sorted_sequence", OPERAND), TG_NEEDS("values", OPERAND), TG_CHOOSES("side", "left|right"),
                   TG_DEFAULTS("out_type", DTYPE, TG_I32)),
     TG_NUMBER | TG_TEXT, TG_NO_PRIMITIVE},
    {"is_non_decreasing", is_ordered, TG_PARAMETERS(TG_NEEDS("x", OPERAND)), TG_NUMBER, TG_OP_LE},
    {"is_strictly_increasing", is_ordered, TG_PARAMETERS(TG_NEEDS("x", OPERAND)), TG_NUMBER, TG_OP_LT},
    {0},
};

static tg_arg give_direction(bool descending) { return tg_give_string(descending ? "DESCENDING" : "ASCENDING"); }

void tg_top_k_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints k, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "top_k", TG_ARGS(tg_give(input), tg_give_ints(k)), 2, out_results);
}

tg_value tg_cumsum_at(tg_loc where, tg_graph *graph, tg_value x, int axis, bool exclusive, bool reverse) {
    return TG_APPLY(where, graph, "cumsum", tg_give(x), tg_give_int(axis), tg_give_bool(exclusive),
                    tg_give_bool(reverse));
}

tg_value tg_cumprod_at(tg_loc where, tg_graph *graph, tg_value x, int axis, bool exclusive, bool reverse) {
    return TG_APPLY(where, graph, "cumprod", tg_give(x), tg_give_int(axis), tg_give_bool(exclusive),
                    tg_give_bool(reverse));
}

tg_value tg_sort_at(tg_loc where, tg_graph *graph, tg_value values, int axis, bool descending) {
    return TG_APPLY(where, graph, "sort", tg_give(values), tg_give_int(axis), give_direction(descending));
}

tg_value tg_argsort_at(tg_loc where, tg_graph *graph, tg_value values, int axis, bool descending) {
    return TG_APPLY(where, graph, "argsort", tg_give(values), tg_give_int(axis), give_direction(descending));
}

tg_value tg_in_top_k_at(tg_loc where, tg_graph *graph, tg_value targets, tg_value predictions, int64_t k) {
    return TG_APPLY(where, graph, "in_top_k", tg_give(targets), tg_give(predictions), tg_give_int(k));
}

tg_value tg_searchsorted_at(tg_loc where, tg_graph *graph, tg_value sorted_sequence, tg_value values, bool right) {
    return TG_APPLY(where, graph, "searchsorted", tg_give(sorted_sequence), tg_give(values),
                    tg_give_string(right ? "right" : "left"));
}

tg_value tg_is_non_decreasing_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "is_non_decreasing", tg_give(x));
}

tg_value tg_is_strictly_increasing_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "is_strictly_increasing", tg_give(x));
}

tg_value tg_cumulative_logsumexp_at(tg_loc where, tg_graph *graph, tg_value x, int axis, bool exclusive, bool reverse) {
    return TG_APPLY(where, graph, "cumulative_logsumexp", tg_give(x), tg_give_int(axis), tg_give_bool(exclusive),
                    tg_give_bool(reverse));
}
