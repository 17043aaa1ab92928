/* Ops that cut blocks out of a tensor. All are views. */
#include "engine/ops/axes.h"
#include "engine/typed.h"

static tg_node *slice(tg_builder *b, tg_op_call *c) {
    const char *outside = "%S elements from %S do not lie within axis %d of %T";
    tg_node *x = c->in[0].node;
    tg_expect_one_per_axis(b, x, "begin", c->in[1].count);
    tg_expect_one_per_axis(b, x, "size", c->in[2].count);
    tg_shape shape = x->type.shape;
    int64_t steps[TG_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        tg_size begin = c->in[1].sizes[axis], size = c->in[2].sizes[axis], zero = tg_fixed_size(b, 0);
        tg_size rest = tg_size_sub(&b->module->sizes, shape.dims[axis], begin), count = tg_size_or_rest(b, size, rest);
        tg_require(b, zero, TG_AT_MOST, begin, outside, size, begin, axis, &x->type);
        tg_require(b, zero, TG_AT_MOST, count, outside, size, begin, axis, &x->type);
        tg_require(b, count, TG_AT_MOST, rest, outside, size, begin, axis, &x->type);
        shape.dims[axis] = count;
        steps[axis] = 1;
    }
    return tg_build_slice(b, x, c->in[1].sizes, steps, &shape);
}

static tg_node *reverse(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    uint32_t axes = tg_resolve_axes(b, c->in[1].count, c->in[1].integers, tg_rank_of(x));
    for (int axis = 0; axis < tg_rank_of(x); axis++)
        if (axes >> axis & 1) x = tg_build_flip(b, x, axis);
    return x;
}

static tg_size equal_share(tg_builder *b, const tg_node *x, int axis, int count) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size dim = tg_dim_of(x, axis), each = tg_size_div(sizes, dim, tg_fixed_size(b, count));
    tg_require(b, tg_size_mul(sizes, each, tg_fixed_size(b, count)), TG_EQUAL, dim,
               "axis %d of %T does not divide into %d equal parts", axis, &x->type, count);
    return each;
}

/* What the given sizes leave for one that is -1. */
static tg_size remaining_share(tg_builder *b, const tg_node *x, int axis, int count, const tg_size *given) {
    const char *mismatch = "the sizes add up to %S, but axis %d of %T has %S";
    tg_sizes *sizes = &b->module->sizes;
    tg_size dim = tg_dim_of(x, axis), zero = tg_fixed_size(b, 0), total = zero;
    tg_size open_count = tg_count_rests(b, count, given);
    for (int i = 0; i < count; i++) {
        tg_size own = tg_size_or_rest(b, given[i], zero);
        total = tg_size_add(sizes, total, tg_checked_shape(b, 1, &own).dims[0]);
    }
    tg_size covered = tg_size_select(sizes, open_count, total, tg_size_max(sizes, total, dim));
    if (tg_size_is(open_count, 1))
        tg_require(b, total, TG_AT_MOST, dim, mismatch, total, axis, &x->type, dim);
    else
        tg_require(b, covered, TG_EQUAL, dim, mismatch, total, axis, &x->type, dim);
    return tg_size_sub(sizes, dim, total);
}

void tg_compose_split(tg_builder *b, tg_node *x, int64_t axis, int count, const tg_size *sizes, tg_node **out_parts) {
    if (count < 1) tg_fail(b, TG_INVALID_ARGUMENT, "cannot make %d parts", count);
    int cut = tg_resolve_axis(b, axis, tg_rank_of(x));
    tg_size share = sizes ? remaining_share(b, x, cut, count, sizes) : equal_share(b, x, cut, count);
    tg_size start = tg_fixed_size(b, 0);
    for (int i = 0; i < count; i++) {
        tg_size size = sizes ? tg_size_or_rest(b, sizes[i], share) : share;
        out_parts[i] = tg_build_take(b, x, cut, start, size, 1);
        start = tg_size_add(&b->module->sizes, start, size);
    }
}

static tg_node *split(tg_builder *b, tg_op_call *c) {
    const tg_argument *parts = &c->in[1];
    int64_t count = parts->is_list ? parts->count : tg_static_size(b, parts->sizes[0], "num_or_size_splits");
    c->results = tg_room_for_parts(b, count);
    tg_compose_split(b, c->in[0].node, c->in[2].integer, (int)count, parts->is_list ? parts->sizes : NULL,
                     c->results.items);
    return NULL;
}

static tg_node *unstack(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    int axis = tg_resolve_axis(b, c->in[2].integer, tg_rank_of(x));
    int64_t count = c->in[1].present ? c->in[1].integer : tg_static_size(b, tg_dim_of(x, axis), "num");
    c->results = tg_room_for_parts(b, count);
    tg_require(b, tg_dim_of(x, axis), TG_EQUAL, tg_fixed_size(b, count), "axis %d of %T does not have size %d", axis,
               &x->type, (int)count);
    for (int i = 0; i < count; i++) c->results.items[i] = tg_compose_at(b, x, axis, i);
    return NULL;
}

const tg_op tg_indexing_ops[] = {
    {"slice", slice, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("begin", SIZES), TG_NEEDS("size", SIZES)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"reverse", reverse, TG_PARAMETERS(TG_NEEDS("tensor", OPERAND), TG_NEEDS("axis", INTS)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"split", split,
     TG_PARAMETERS(TG_NEEDS("value", OPERAND), TG_NEEDS("num_or_size_splits", SIZES), TG_DEFAULTS("axis", INT, 0)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"unstack", unstack,
     TG_PARAMETERS(TG_NEEDS("value", OPERAND), TG_MAY_TAKE("num", INT), TG_DEFAULTS("axis", INT, 0)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

void tg_split_at(tg_loc where, tg_graph *graph, tg_value x, int count, tg_ints sizes, int axis, tg_value *out_results) {
    tg_arg parts = sizes.count == TG_INTS_ARE_DEFAULT ? tg_give_int(count) : tg_give_ints(sizes);
    tg_graph_apply_several(where, graph, "split", TG_ARGS(tg_give(x), parts, tg_give_int(axis)), count, out_results);
}

void tg_unstack_at(tg_loc where, tg_graph *graph, tg_value value, int num, int axis, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "unstack", TG_ARGS(tg_give(value), tg_give_int(num), tg_give_int(axis)), num,
                           out_results);
}

tg_value tg_slice_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints begin, tg_ints size) {
    return TG_APPLY(where, graph, "slice", tg_give(input), tg_give_ints(begin), tg_give_ints(size));
}

tg_value tg_reverse_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_ints axis) {
    return TG_APPLY(where, graph, "reverse", tg_give(tensor), tg_give_ints(axis));
}
