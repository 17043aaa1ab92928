/* Sparse ops that compute: on each value, on two tensors together, and along axes. */
#include "engine/ops/segment.h"
#include "engine/ops/sparse/entries.h"
#include "engine/typed.h"

static tg_node *on_values(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_sparse_shape(b, x, "the first argument");
    c->in[0].node = x->in[TG_VALUES];
    return tg_replace_flat_values(b, x, c->op->build(b, c));
}

static tg_node *aligned_values(tg_builder *b, tg_op_call *c) {
    return tg_aligned_values(b, c->in[0].node, c->in[1].node, "'sp_input'");
}

/* What `dense`, broadcast to the shape of `sparse`, holds at each of its entries. */
static tg_node *at_entries(tg_builder *b, tg_node *dense, const tg_node *sparse) {
    if (tg_rank_of(dense) == 0) return dense;
    tg_entries e = tg_entries_of(b, sparse, "one operand"), read = {.values = e.values, .shape = dense->type.shape};
    tg_type whole = {dense->type.dtype, e.shape};
    const char *mismatch = "%T does not broadcast to the sparse %T";
    int added = e.shape.rank - tg_rank_of(dense);
    if (added < 0) tg_reject(b, mismatch, &dense->type, &whole);
    for (int axis = 0; axis < tg_rank_of(dense); axis++) {
        tg_size dim = tg_dim_of(dense, axis);
        tg_require(b, dim, TG_BROADCASTS_TO, e.shape.dims[added + axis], mismatch, &dense->type, &whole);
        read.columns[axis] =
            tg_build_binary(b, TG_OP_MIN, e.columns[added + axis], add_k(b, tg_build_size(b, dim), -1));
    }
    return tg_build_gather(b, tg_compose_flatten(b, dense), tg_entry_keys(b, &read), 0, 0);
}

static tg_node *scale(tg_builder *b, tg_op_call *c, int side) {
    tg_node *sparse = c->in[side].node, *dense = tg_expect_dense(b, c->in[!side].node, "one operand");
    c->in[side].node = sparse->in[TG_VALUES];
    c->in[!side].node = at_entries(b, dense, sparse);
    return tg_replace_flat_values(b, sparse, c->op->build(b, c));
}

static tg_node *multiply(tg_builder *b, tg_op_call *c) { return scale(b, c, !tg_is_sparse(c->in[0].node)); }

static tg_node *divide(tg_builder *b, tg_op_call *c) {
    tg_expect_dense(b, c->in[1].node, "the divisor");
    return scale(b, c, 0);
}

static tg_node *add_to_dense(tg_builder *b, tg_node *dense, const tg_node *sparse) {
    tg_entries e = tg_entries_of(b, sparse, "one operand");
    tg_require_same_dims(b, &e.shape, &tg_expect_dense(b, dense, "the other operand")->type.shape);
    tg_node *keys = tg_entry_keys(b, &e);
    return tg_build_reshape(b, tg_build_scatter(b, TG_OP_ADD, tg_compose_flatten(b, dense), keys, e.values), &e.shape);
}

/* The entries that either operand has, in order. `out_is_shared` tells those that both have. */
static tg_entries unite(tg_builder *b, const tg_op_call *c, tg_primitive reduction, tg_node **out_is_shared) {
    tg_entries lists[2];
    for (int i = 0; i < 2; i++) lists[i] = tg_entries_of(b, c->in[i].node, "each operand");
    tg_require_same_dims(b, &lists[0].shape, &lists[1].shape);
    tg_entries joined = tg_join_entries(b, 2, lists);
    tg_runs runs = tg_find_runs(b, tg_entry_keys(b, &joined));
    *out_is_shared = above_k(b, tg_partition_lengths(b, runs.partition), 1);
    return tg_reduce_runs(b, reduction, &joined, &runs);
}

/* As in TensorFlow, only a sum of two entries is held against the threshold. */
static tg_node *sum_of_two(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *y = c->in[1].node, *threshold = tg_expect_dense(b, c->in[2].node, "'threshold'");
    if (!tg_is_sparse(x) || !tg_is_sparse(y)) return tg_is_sparse(x) ? add_to_dense(b, y, x) : add_to_dense(b, x, y);
    tg_node *is_shared;
    tg_entries sums = unite(b, c, TG_OP_REDUCE_SUM, &is_shared);
    if (threshold) {
        tg_expect_scalar(b, threshold, "threshold");
        tg_node *magnitudes = abs_of(b, sums.values);
        tg_node *is_small = is_less(b, magnitudes, tg_build_cast(b, threshold, magnitudes->type.dtype));
        sums = tg_entries_where(b, &sums, tg_build_unary(b, TG_OP_NOT, both(b, is_shared, is_small)));
    }
    return tg_compose_sparse(b, &sums);
}

static tg_node *extreme_of_two(tg_builder *b, tg_op_call *c) {
    tg_node *is_shared;
    tg_entries e = unite(b, c, c->op->primitive, &is_shared);
    tg_node *against_zero = tg_compose_with_scalar(b, tg_reduction_combiner(c->op->primitive), e.values, 0);
    e.values = pick(b, is_shared, e.values, against_zero);
    return tg_compose_sparse(b, &e);
}

/* Only stored values count, and where there are none the result is 0. */
static tg_node *reduce_to_dense(tg_builder *b, tg_primitive reduction, const tg_entries *e) {
    tg_size count = tg_shape_elements(&b->module->sizes, &e->shape);
    tg_node *result = tg_size_is(count, 1) ? tg_build_reduce(b, reduction, e->values, 1)
                                           : tg_compose_segments(b, tg_reduction_combiner(reduction), e->values,
                                                                 tg_entry_keys(b, e), count);
    result = tg_build_reshape(b, result, &e->shape);
    if (reduction == TG_OP_REDUCE_SUM) return result;
    tg_entries marks = *e;
    marks.values = tg_compose_full(b, &e->values->type.shape, TG_BOOL, 1);
    return or_zero(b, tg_compose_filled(b, &marks, like(b, marks.values, 0)), result);
}

static tg_node *reduce(tg_builder *b, tg_op_call *c) {
    tg_entries e = tg_entries_of(b, c->in[0].node, "'sp_input'");
    uint32_t axes = c->in[1].present ? 0 : tg_all_axes(e.shape.rank);
    for (int i = 0; i < c->in[1].count; i++) axes |= 1U << tg_resolve_axis(b, c->in[1].integers[i], e.shape.rank);
    tg_entries rest = tg_drop_axes(b, &e, axes, c->in[2].boolean);
    if (!c->in[3].boolean) return reduce_to_dense(b, c->op->primitive, &rest);
    tg_runs runs = tg_find_runs(b, tg_entry_keys(b, &rest));
    tg_entries reduced = tg_reduce_runs(b, c->op->primitive, &rest, &runs);
    return tg_compose_sparse(b, &reduced);
}

static tg_node *over_each_run(tg_builder *b, tg_primitive reduction, tg_node *x, tg_partition runs) {
    return tg_partition_spread(b, runs, tg_build_segment_reduce(b, reduction, x, runs.splits));
}

static tg_node *softmax(tg_builder *b, tg_op_call *c) {
    tg_entries e = tg_entries_of(b, c->in[0].node, "'sp_input'");
    if (e.shape.rank < 2) tg_reject(b, "'sp_input' must have rank 2 or more, not %d", e.shape.rank);
    tg_entries rows = tg_drop_axes(b, &e, 1U << (e.shape.rank - 1), false);
    tg_runs runs = tg_find_runs(b, tg_entry_keys(b, &rows));
    tg_node *x = tg_compose_widen(b, tg_build_gather(b, e.values, runs.order, 0, 0));
    tg_node *weights = exp_of(b, sub(b, x, over_each_run(b, TG_OP_REDUCE_MAX, x, runs.partition)));
    weights = over(b, weights, over_each_run(b, TG_OP_REDUCE_SUM, weights, runs.partition));
    weights = tg_build_cast(b, weights, e.values->type.dtype);
    tg_node *zeros = tg_compose_full(b, &weights->type.shape, weights->type.dtype, 0);
    return tg_replace_flat_values(b, c->in[0].node, tg_build_scatter(b, TG_REPLACE, zeros, runs.order, weights));
}

static const tg_parameter two[] = {TG_NEEDS("sp_a", OPERAND), TG_NEEDS("sp_b", OPERAND), {0}};
static const tg_parameter along_axes[] = {TG_NEEDS("sp_input", OPERAND),
                                          TG_MAY_TAKE("axis", INTS),
                                          TG_DEFAULTS("keepdims", BOOL, false),
                                          TG_DEFAULTS("output_is_sparse", BOOL, false),
                                          {0}};

const tg_op tg_sparse_arithmetic_ops[] = {
    {"sparse_add", sum_of_two,
     TG_PARAMETERS(TG_NEEDS("a", OPERAND), TG_NEEDS("b", OPERAND), TG_MAY_TAKE("threshold", TENSOR)), TG_ARITHMETIC,
     TG_NO_PRIMITIVE},
    {"sparse_maximum", extreme_of_two, two, TG_NUMBER, TG_OP_REDUCE_MAX},
    {"sparse_minimum", extreme_of_two, two, TG_NUMBER, TG_OP_REDUCE_MIN},
    {"sparse_reduce_sum", reduce, along_axes, TG_ARITHMETIC, TG_OP_REDUCE_SUM},
    {"sparse_reduce_max", reduce, along_axes, TG_NUMBER, TG_OP_REDUCE_MAX},
    {"sparse_softmax", softmax, TG_PARAMETERS(TG_NEEDS("sp_input", OPERAND)), TG_FLOAT, TG_NO_PRIMITIVE},
    {"sparse_aligned_values", aligned_values, TG_PARAMETERS(TG_NEEDS("sp_input", TENSOR), TG_NEEDS("like", TENSOR)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

#define ITS_OWN(op) {op, TG_SPARSE, NULL}
/* An op that leaves 0 as it is. */
#define ON_VALUES(op) {op, TG_SPARSE, on_values}

const tg_overload tg_sparse_arithmetic_overloads[] = {
    ITS_OWN("sparse_add"),
    ITS_OWN("sparse_maximum"),
    ITS_OWN("sparse_minimum"),
    ITS_OWN("sparse_reduce_sum"),
    ITS_OWN("sparse_reduce_max"),
    ITS_OWN("sparse_softmax"),
    ITS_OWN("sparse_aligned_values"),
    {"multiply", TG_SPARSE, multiply},
    {"divide", TG_SPARSE, divide},
    ON_VALUES("cast"),
    ON_VALUES("stop_gradient"),
    ON_VALUES("abs"),
    ON_VALUES("negative"),
    ON_VALUES("sign"),
    ON_VALUES("square"),
    ON_VALUES("sqrt"),
    ON_VALUES("erf"),
    ON_VALUES("tanh"),
    ON_VALUES("sin"),
    ON_VALUES("tan"),
    ON_VALUES("sinh"),
    ON_VALUES("asin"),
    ON_VALUES("atan"),
    ON_VALUES("asinh"),
    ON_VALUES("atanh"),
    ON_VALUES("expm1"),
    ON_VALUES("log1p"),
    ON_VALUES("floor"),
    ON_VALUES("ceil"),
    ON_VALUES("round"),
    ON_VALUES("relu"),
    ON_VALUES("real"),
    ON_VALUES("imag"),
    ON_VALUES("conj"),
    {0},
};

tg_value tg_sparse_aligned_values_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_value like) {
    return TG_APPLY(where, graph, "sparse_aligned_values", tg_give(sp_input), tg_give(like));
}

tg_value tg_sparse_add_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, tg_value threshold) {
    return TG_APPLY(where, graph, "sparse_add", tg_give(a), tg_give(b), tg_give_optional(threshold));
}

tg_value tg_sparse_maximum_at(tg_loc where, tg_graph *graph, tg_value sp_a, tg_value sp_b) {
    return TG_APPLY(where, graph, "sparse_maximum", tg_give(sp_a), tg_give(sp_b));
}

tg_value tg_sparse_minimum_at(tg_loc where, tg_graph *graph, tg_value sp_a, tg_value sp_b) {
    return TG_APPLY(where, graph, "sparse_minimum", tg_give(sp_a), tg_give(sp_b));
}

tg_value tg_sparse_reduce_sum_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints axis, bool keepdims,
                                 bool output_is_sparse) {
    return TG_APPLY(where, graph, "sparse_reduce_sum", tg_give(sp_input), tg_give_ints(axis), tg_give_bool(keepdims),
                    tg_give_bool(output_is_sparse));
}

tg_value tg_sparse_reduce_max_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints axis, bool keepdims,
                                 bool output_is_sparse) {
    return TG_APPLY(where, graph, "sparse_reduce_max", tg_give(sp_input), tg_give_ints(axis), tg_give_bool(keepdims),
                    tg_give_bool(output_is_sparse));
}

tg_value tg_sparse_softmax_at(tg_loc where, tg_graph *graph, tg_value sp_input) {
    return TG_APPLY(where, graph, "sparse_softmax", tg_give(sp_input));
}
