/* Reductions. An axis that is kept comes back by a reshape, which fusion sees through. */
#include "engine/ops/axes.h"
#include "engine/typed.h"

tg_node *tg_compose_reduce(tg_builder *b, tg_primitive op, tg_node *x, uint32_t axes, bool keepdims) {
    if (!axes) return x;
    tg_node *reduced = tg_build_reduce(b, op, x, axes);
    return keepdims ? tg_compose_expand_dims(b, reduced, axes) : reduced;
}

tg_node *tg_compose_mean(tg_builder *b, tg_node *x, uint32_t axes, bool keepdims) {
    tg_expect_dtype(b, &x->type, TG_ARITHMETIC);
    if (!axes) return x;
    tg_dtype dtype = x->type.dtype;
    tg_size count = tg_fixed_size(b, 1);
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        if (axes >> axis & 1) count = tg_size_mul(&b->module->sizes, count, x->type.shape.dims[axis]);
    if (tg_dtype_is(dtype, TG_INTEGER)) x = tg_build_cast(b, x, tg_dtype_is(dtype, TG_SIGNED) ? TG_I64 : TG_U64);
    tg_node *sum = tg_compose_reduce(b, TG_OP_REDUCE_SUM, tg_compose_widen(b, x), axes, keepdims);
    tg_node *divisor = tg_build_cast(b, tg_build_size(b, count), sum->type.dtype);
    return tg_build_cast(b, tg_build_binary(b, TG_OP_DIV, sum, divisor), dtype);
}

static tg_node *reduce(tg_builder *b, tg_op_call *c) {
    return tg_compose_reduce(b, c->op->primitive, c->in[0].node, tg_reduced_axes(b, c->in[0].node, &c->in[1]),
                             c->in[2].boolean);
}

static tg_node *mean(tg_builder *b, tg_op_call *c) {
    return tg_compose_mean(b, c->in[0].node, tg_reduced_axes(b, c->in[0].node, &c->in[1]), c->in[2].boolean);
}

static tg_node *arg_reduce(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    int axis = tg_resolve_axis(b, c->in[1].integer, tg_rank_of(x));
    tg_size last = tg_size_sub(&b->module->sizes, tg_dim_of(x, axis), tg_fixed_size(b, 1));
    return tg_narrow_positions(b, tg_build_reduce(b, c->op->primitive, x, 1U << axis), c->in[2].dtype, last);
}

static const tg_parameter over_axes[] = {
    TG_NEEDS("input_tensor", OPERAND), TG_MAY_TAKE("axis", INTS), TG_DEFAULTS("keepdims", BOOL, false), {0}};
static const tg_parameter over_axis[] = {
    TG_NEEDS("input", OPERAND), TG_DEFAULTS("axis", INT, 0), TG_DEFAULTS("output_type", DTYPE, TG_I64), {0}};

const tg_op tg_reduction_ops[] = {
    {"reduce_sum", reduce, over_axes, TG_ARITHMETIC, TG_OP_REDUCE_SUM},
    {"reduce_prod", reduce, over_axes, TG_ARITHMETIC, TG_OP_REDUCE_PROD},
    {"reduce_mean", mean, over_axes, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"reduce_max", reduce, over_axes, TG_NUMBER, TG_OP_REDUCE_MAX},
    {"reduce_min", reduce, over_axes, TG_NUMBER, TG_OP_REDUCE_MIN},
    {"reduce_all", reduce, over_axes, TG_BOOLEAN, TG_OP_REDUCE_MIN},
    {"reduce_any", reduce, over_axes, TG_BOOLEAN, TG_OP_REDUCE_MAX},
    {"argmax", arg_reduce, over_axis, TG_PLAIN, TG_OP_ARGMAX},
    {"argmin", arg_reduce, over_axis, TG_PLAIN, TG_OP_ARGMIN},
    {0},
};

tg_value tg_reduce_sum_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_sum", tg_give(input_tensor), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_reduce_prod_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_prod", tg_give(input_tensor), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_reduce_mean_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_mean", tg_give(input_tensor), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_reduce_max_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_max", tg_give(input_tensor), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_reduce_min_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_min", tg_give(input_tensor), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_reduce_all_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_all", tg_give(input_tensor), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_reduce_any_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims) {
    return TG_APPLY(where, graph, "reduce_any", tg_give(input_tensor), tg_give_ints(axis), tg_give_bool(keepdims));
}

tg_value tg_argmax_at(tg_loc where, tg_graph *graph, tg_value input, int axis) {
    return TG_APPLY(where, graph, "argmax", tg_give(input), tg_give_int(axis));
}

tg_value tg_argmin_at(tg_loc where, tg_graph *graph, tg_value input, int axis) {
    return TG_APPLY(where, graph, "argmin", tg_give(input), tg_give_int(axis));
}
