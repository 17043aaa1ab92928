/* Ops that rearrange, join and repeat whole tensors. All are views. */
#include "engine/ops/shape.h"

#include "engine/ops/axes.h"
#include "engine/typed.h"

static const char *list_string(tg_builder *b, int count, const tg_size *sizes) {
    tg_text text = {.arena = &b->module->arena};
    for (int i = 0; i < count; i++) {
        if (i > 0) tg_text_printf(&text, ", ");
        tg_size_print(&text, sizes[i]);
    }
    return tg_text_string(&text);
}

static tg_size product_without_zeros(tg_sizes *sizes, const tg_shape *shape) {
    tg_size one = tg_size_constant(sizes, 1), product = one;
    for (int axis = 0; axis < shape->rank; axis++)
        product = tg_size_mul(sizes, product, tg_size_max(sizes, shape->dims[axis], one));
    return product;
}

/* Empty axes cancel, as in TensorFlow and as symbols do: [0, 3, 4] as [0, -1] is [0, 12]. */
static tg_size missing_size(tg_sizes *sizes, const tg_shape *old, const tg_shape *given) {
    tg_size total = tg_shape_elements(sizes, old), covered = tg_shape_elements(sizes, given);
    tg_size rest = tg_size_div(sizes, total, covered);
    if (covered->lowest > 0 || (!tg_size_is(total, 0) && tg_size_mul(sizes, rest, covered) == total)) return rest;
    tg_size if_empty = tg_size_div(sizes, product_without_zeros(sizes, old), product_without_zeros(sizes, given));
    return tg_size_select(sizes, covered, if_empty, rest);
}

/* The sizes, with the one that is or may turn out to be -1 worked out. */
static tg_shape infer_rest(tg_builder *b, const tg_shape *old, int rank, const tg_size *dims) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size one = tg_fixed_size(b, 1), total = tg_shape_elements(sizes, old);
    tg_shape given = {0};
    bool has_constant_rest = false;
    for (int axis = 0; axis < rank; axis++) {
        if (has_constant_rest && tg_size_is(dims[axis], -1)) tg_reject(b, "only one size may be -1");
        has_constant_rest |= tg_size_is(dims[axis], -1);
        tg_shape_append(sizes, &given, dims[axis]);
    }
    /* Where no other size can be the rest, they stay as simple as they were given. */
    bool are_settled = has_constant_rest || tg_shape_elements(sizes, &given) == total;
    if (!are_settled) tg_count_rests(b, rank, dims);
    for (int axis = 0; axis < rank; axis++)
        if (!are_settled || tg_size_is(dims[axis], -1)) given.dims[axis] = tg_size_or_rest(b, dims[axis], one);
    tg_shape shape = tg_checked_shape(b, rank, given.dims);
    for (int axis = 0; axis < rank; axis++)
        if (given.dims[axis] != dims[axis])
            shape.dims[axis] = tg_size_or_rest(b, dims[axis], missing_size(sizes, old, &given));
    return shape;
}

tg_shape tg_reshaped(tg_builder *b, const tg_type *old, int rank, const tg_size *dims) {
    tg_sizes *sizes = &b->module->sizes;
    tg_shape shape = infer_rest(b, &old->shape, rank, dims);
    tg_size total = tg_shape_elements(sizes, &old->shape);
    tg_size new_total = tg_shape_elements(sizes, &shape);
    if (new_total != total)
        tg_require(b, total, TG_EQUAL, new_total, "cannot reshape %T, which has %S elements, to [%s]", old, total,
                   list_string(b, rank, dims));
    return shape;
}

tg_node *tg_compose_reshape(tg_builder *b, tg_node *x, int rank, const tg_size *dims) {
    tg_shape shape = tg_reshaped(b, &x->type, rank, dims);
    return tg_build_reshape(b, x, &shape);
}

tg_node *tg_compose_expand_dims(tg_builder *b, tg_node *x, uint32_t axes) {
    tg_shape shape = {0};
    int rank = x->type.shape.rank + __builtin_popcount(axes);
    for (int axis = 0, old = 0; axis < rank; axis++)
        tg_shape_append(&b->module->sizes, &shape, axes >> axis & 1 ? tg_fixed_size(b, 1) : x->type.shape.dims[old++]);
    return tg_build_reshape(b, x, &shape);
}

tg_node *tg_compose_squeeze(tg_builder *b, tg_node *x, uint32_t axes) {
    tg_shape shape = {0};
    for (int axis = 0; axis < x->type.shape.rank; axis++) {
        tg_size dim = x->type.shape.dims[axis];
        if (axes >> axis & 1)
            tg_require(b, dim, TG_EQUAL, tg_fixed_size(b, 1), "axis %d of %T has size %S, not 1", axis, &x->type, dim);
        else
            shape.dims[shape.rank++] = dim;
    }
    return tg_build_reshape(b, x, &shape);
}

uint32_t tg_unit_axes(tg_builder *b, const tg_node *x) {
    uint32_t axes = 0;
    for (int axis = 0; axis < tg_rank_of(x); axis++)
        if (tg_static_is_one(b, tg_dim_of(x, axis), "a size that may be 1")) axes |= 1U << axis;
    return axes;
}

tg_node *tg_compose_stack(tg_builder *b, int count, tg_node *const *parts, int64_t axis) {
    const tg_type *first = &parts[0]->type;
    int new_axis = tg_resolve_axis(b, axis, first->shape.rank + 1);
    tg_node **slabs = TG_NEW(&b->module->arena, tg_node *, count);
    for (int i = 0; i < count; i++) {
        const tg_type *type = &parts[i]->type;
        const char *mismatch = "cannot stack %T and %T: their shapes differ";
        tg_require(b, tg_fixed_size(b, first->shape.rank), TG_EQUAL, tg_fixed_size(b, type->shape.rank), mismatch,
                   first, type);
        for (int old = 0; old < type->shape.rank; old++)
            tg_require(b, first->shape.dims[old], TG_EQUAL, type->shape.dims[old], mismatch, first, type);
        slabs[i] = tg_compose_expand_dims(b, parts[i], 1U << new_axis);
    }
    return tg_build_concat(b, count, slabs, new_axis);
}

tg_node *tg_compose_transpose(tg_builder *b, tg_node *x, int count, const int64_t *perm) {
    int rank = x->type.shape.rank;
    if (perm) {
        tg_expect_one_per_axis(b, x, "perm", count);
        tg_resolve_axes(b, count, perm, rank);
    }
    int64_t resolved[TG_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        resolved[axis] = perm ? tg_resolve_axis(b, perm[axis], rank) : rank - 1 - axis;
    return tg_build_transpose(b, x, resolved);
}

tg_node *tg_compose_tile(tg_builder *b, tg_node *x, int count, const tg_size *multiples) {
    tg_expect_one_per_axis(b, x, "multiples", count);
    tg_checked_shape(b, count, multiples);
    for (int axis = 0; axis < count; axis++) {
        if (tg_size_is(multiples[axis], 1)) continue;
        tg_shape tiled = x->type.shape;
        tiled.dims[axis] = tg_size_mul(&b->module->sizes, multiples[axis], tiled.dims[axis]);
        x = tg_compose_expand_dims(b, x, 1U << axis);
        tg_shape copies = x->type.shape;
        copies.dims[axis] = multiples[axis];
        x = tg_build_reshape(b, tg_build_broadcast(b, x, &copies), &tiled);
    }
    return x;
}

tg_node *tg_compose_pad(tg_builder *b, tg_node *x, const tg_size *before, const tg_size *after, tg_node *fill) {
    tg_sizes *sizes = &b->module->sizes;
    tg_shape shape = x->type.shape;
    tg_checked_shape(b, shape.rank, before);
    tg_checked_shape(b, shape.rank, after);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = tg_size_add(sizes, shape.dims[axis], tg_size_add(sizes, before[axis], after[axis]));
    return tg_build_pad(b, x, fill, before, &shape);
}

static tg_node *reshape(tg_builder *b, tg_op_call *c) {
    return tg_compose_reshape(b, c->in[0].node, c->in[1].count, c->in[1].sizes);
}
static tg_node *transpose(tg_builder *b, tg_op_call *c) {
    return tg_compose_transpose(b, c->in[0].node, c->in[1].count, c->in[1].integers);
}
static tg_node *stack(tg_builder *b, tg_op_call *c) {
    return tg_compose_stack(b, c->in[0].count, c->in[0].nodes, c->in[1].integer);
}
static tg_node *tile(tg_builder *b, tg_op_call *c) {
    return tg_compose_tile(b, c->in[0].node, c->in[1].count, c->in[1].sizes);
}

static tg_node *expand_dims(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    return tg_compose_expand_dims(b, x, 1U << tg_resolve_axis(b, c->in[1].integer, x->type.shape.rank + 1));
}

static tg_node *squeeze(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    uint32_t axes = 0;
    for (int i = 0; i < c->in[1].count; i++) axes |= 1U << tg_resolve_axis(b, c->in[1].integers[i], tg_rank_of(x));
    return tg_compose_squeeze(b, x, axes ? axes : tg_unit_axes(b, x));
}

static tg_node *broadcast_to(tg_builder *b, tg_op_call *c) {
    tg_shape shape = tg_checked_shape(b, c->in[1].count, c->in[1].sizes);
    return tg_build_broadcast(b, c->in[0].node, &shape);
}

static tg_node *concat(tg_builder *b, tg_op_call *c) {
    const tg_argument *parts = &c->in[0];
    if (parts->count == 1 && tg_rank_of(parts->nodes[0]) == 0) return parts->nodes[0];
    return tg_build_concat(b, parts->count, parts->nodes,
                           tg_resolve_axis(b, c->in[1].integer, parts->nodes[0]->type.shape.rank));
}

const tg_op tg_shape_ops[] = {
    {"reshape", reshape, TG_PARAMETERS(TG_NEEDS("tensor", OPERAND), TG_NEEDS("shape", SIZES)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"transpose", transpose, TG_PARAMETERS(TG_NEEDS("a", OPERAND), TG_MAY_TAKE("perm", INTS)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"expand_dims", expand_dims, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("axis", INT)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"squeeze", squeeze, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_MAY_TAKE("axis", INTS)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"broadcast_to", broadcast_to, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("shape", SIZES)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"concat", concat, TG_PARAMETERS(TG_NEEDS("values", OPERANDS), TG_NEEDS("axis", INT)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"stack", stack, TG_PARAMETERS(TG_NEEDS("values", OPERANDS), TG_DEFAULTS("axis", INT, 0)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"tile", tile, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("multiples", SIZES)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_reshape_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_ints shape) {
    return TG_APPLY(where, graph, "reshape", tg_give(tensor), tg_give_ints(shape));
}

tg_value tg_transpose_at(tg_loc where, tg_graph *graph, tg_value a, tg_ints perm) {
    return TG_APPLY(where, graph, "transpose", tg_give(a), tg_give_ints(perm));
}

tg_value tg_expand_dims_at(tg_loc where, tg_graph *graph, tg_value input, int axis) {
    return TG_APPLY(where, graph, "expand_dims", tg_give(input), tg_give_int(axis));
}

tg_value tg_squeeze_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints axis) {
    return TG_APPLY(where, graph, "squeeze", tg_give(input), tg_give_ints(axis));
}

tg_value tg_broadcast_to_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints shape) {
    return TG_APPLY(where, graph, "broadcast_to", tg_give(input), tg_give_ints(shape));
}

tg_value tg_concat_at(tg_loc where, tg_graph *graph, int count, const tg_value *values, int axis) {
    return TG_APPLY(where, graph, "concat", tg_give_values(count, values), tg_give_int(axis));
}

tg_value tg_stack_at(tg_loc where, tg_graph *graph, int count, const tg_value *values, int axis) {
    return TG_APPLY(where, graph, "stack", tg_give_values(count, values), tg_give_int(axis));
}

tg_value tg_tile_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints multiples) {
    return TG_APPLY(where, graph, "tile", tg_give(input), tg_give_ints(multiples));
}
