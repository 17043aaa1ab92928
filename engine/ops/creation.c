/* Ops that make tensors from shapes and numbers. A filled tensor is a broadcast, so it takes no memory until a program
 * stores it. */
#include <math.h>

#include "engine/arguments.h"
#include "engine/ops/ops.h"
#include "engine/typed.h"
#include "ir/compound.h"
#include "ir/gradient/gradient.h"

/* A node of its own, so that a gradient can tell it from its operand. */
static tg_node *identity(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    if (tg_layout_of(x) != TG_DENSE || !tg_has_gradient(x->type.dtype)) return x;
    return tg_node_add(b, &(tg_node){.op = TG_OP_RESHAPE, .type = x->type, .in = &x, .in_count = 1});
}

static tg_node *identity_n(tg_builder *b, tg_op_call *c) {
    for (int i = 0; i < c->in[0].count; i++) TG_PUSH(&b->module->arena, &c->results, c->in[0].nodes[i]);
    return NULL;
}

/* An array is cast to the dtype that is asked for, and a tensor must have it. */
static tg_node *converted(tg_builder *b, const tg_term *value, const tg_argument *dtype) {
    if (!dtype->present) return tg_term_to_tensor(b, "value", value, NULL);
    if (value->kind == TG_TERM_VALUE && value->adapts && dtype->dtype != TG_STRING)
        return tg_build_cast(b, value->node, dtype->dtype);
    tg_node *x = tg_term_to_tensor(b, "value", value, &dtype->dtype);
    tg_expect_exact_dtype(b, x, dtype->dtype);
    return x;
}

static tg_node *convert_to_tensor(tg_builder *b, tg_op_call *c) {
    const tg_term *value = c->in[0].term;
    bool follows_hint = !c->in[1].present && c->in[2].present && tg_term_adapts_to(b, "value", value, c->in[2].dtype);
    return converted(b, value, &c->in[follows_hint ? 2 : 1]);
}

static tg_node *constant(tg_builder *b, tg_op_call *c) {
    tg_node *x = converted(b, c->in[0].term, &c->in[1]);
    if (!c->in[2].present) return x;
    tg_type type = {x->type.dtype, tg_checked_shape(b, c->in[2].count, c->in[2].sizes)};
    int64_t given = tg_shape_static_elements(&x->type.shape), wanted = tg_shape_static_elements(&type.shape);
    if (given == 1) return tg_build_broadcast(b, tg_build_reshape(b, x, &(tg_shape){0}), &type.shape);
    if (given >= 0 && wanted >= 0 && given != wanted)
        tg_fail(b, TG_BAD_CONVERSION, "%s cannot fill %s", tg_type_of(b, x), tg_type_string(&b->module->arena, &type));
    return tg_build_reshape(b, x, &type.shape);
}

static tg_node *filled(tg_builder *b, const tg_argument *dims, tg_node *value) {
    tg_shape shape = tg_checked_shape(b, dims->count, dims->sizes);
    return tg_build_broadcast(b, value, &shape);
}

static tg_node *filled_like(tg_builder *b, const tg_op_call *c, double value) {
    const tg_type *type = &c->in[0].node->type;
    return tg_build_broadcast(b, tg_build_scalar(b, c->in[1].present ? c->in[1].dtype : type->dtype, value),
                              &type->shape);
}

static tg_node *zeros(tg_builder *b, tg_op_call *c) {
    return filled(b, &c->in[0], tg_build_scalar(b, c->in[1].dtype, 0));
}
static tg_node *ones(tg_builder *b, tg_op_call *c) {
    return filled(b, &c->in[0], tg_build_scalar(b, c->in[1].dtype, 1));
}
static tg_node *zeros_like(tg_builder *b, tg_op_call *c) { return filled_like(b, c, 0); }
static tg_node *ones_like(tg_builder *b, tg_op_call *c) { return filled_like(b, c, 1); }

static tg_node *fill(tg_builder *b, tg_op_call *c) {
    tg_expect_scalar(b, c->in[1].node, "value");
    return filled(b, &c->in[0], c->in[1].node);
}

/* `sizes` is a size primitive. */
static tg_node *sizes_as(tg_builder *b, tg_node *sizes, tg_dtype dtype) {
    if (dtype != TG_I32 && dtype != TG_I64)
        tg_fail(b, TG_INVALID_ARGUMENT, "gives i32 or i64, not %s", tg_dtype_name(dtype));
    for (int i = 0; dtype == TG_I32 && i < sizes->size_count; i++)
        tg_require(b, sizes->sizes[i], TG_AT_MOST, tg_fixed_size(b, INT32_MAX), "%S does not fit i32: ask for i64",
                   sizes->sizes[i]);
    return tg_build_cast(b, sizes, dtype);
}

static tg_node *shape_of(tg_builder *b, tg_op_call *c) {
    const tg_shape *shape = &c->in[0].node->type.shape;
    return sizes_as(b, tg_build_sizes(b, shape->rank, shape->dims), c->in[1].dtype);
}

static tg_node *size_of(tg_builder *b, tg_op_call *c) {
    return sizes_as(b, tg_build_size(b, tg_shape_elements(&b->module->sizes, &c->in[0].node->type.shape)),
                    c->in[1].dtype);
}

static tg_node *rank_of(tg_builder *b, tg_op_call *c) {
    return tg_build_scalar(b, TG_I32, c->in[0].node->type.shape.rank);
}

static tg_node *broadcast_dynamic_shape(tg_builder *b, tg_op_call *c) {
    tg_type types[2] = {0};
    for (int i = 0; i < 2; i++) {
        const char *name = c->op->parameters[i].name;
        int rank;
        if (c->in[i].node->type.shape.rank != 1)
            tg_fail(b, TG_INVALID_ARGUMENT, "'%s' must be a vector, not %s", name, tg_type_of(b, c->in[i].node));
        const tg_size *dims = tg_shape_static_elements(&c->in[i].node->type.shape)
                                  ? tg_known_elements(b, c->in[i].node, name, &rank)
                                  : NULL;
        types[i].shape = tg_checked_shape(b, dims ? rank : 0, dims);
    }
    tg_shape shape = tg_broadcast_shapes(b, &types[0], &types[1]);
    return sizes_as(b, tg_build_sizes(b, shape.rank, shape.dims),
                    c->in[0].node->type.dtype == TG_I64 ? TG_I64 : TG_I32);
}

static const tg_parameter shaped[] = {TG_NEEDS("shape", SIZES), TG_DEFAULTS("dtype", DTYPE, TG_F32), {0}};
static const tg_parameter like[] = {TG_NEEDS("input", OPERAND), TG_MAY_TAKE("dtype", DTYPE), {0}};
static const tg_parameter measured[] = {TG_NEEDS("input", OPERAND), TG_DEFAULTS("out_type", DTYPE, TG_I32), {0}};

const tg_op tg_creation_ops[] = {
    {"convert_to_tensor", convert_to_tensor,
     TG_PARAMETERS(TG_NEEDS("value", TERM), TG_MAY_TAKE("dtype", DTYPE), TG_MAY_TAKE("dtype_hint", DTYPE)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"constant", constant,
     TG_PARAMETERS(TG_NEEDS("value", TERM), TG_MAY_TAKE("dtype", DTYPE), TG_MAY_TAKE("shape", SIZES)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"identity", identity, TG_PARAMETERS(TG_NEEDS("input", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"identity_n", identity_n, TG_PARAMETERS(TG_NEEDS("input", TENSORS)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"zeros", zeros, shaped, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"ones", ones, shaped, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"zeros_like", zeros_like, like, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"ones_like", ones_like, like, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"fill", fill, TG_PARAMETERS(TG_NEEDS("dims", SIZES), TG_NEEDS("value", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"broadcast_dynamic_shape", broadcast_dynamic_shape,
     TG_PARAMETERS(TG_NEEDS("shape_x", OPERAND), TG_NEEDS("shape_y", OPERAND)), TG_NUMBER, TG_NO_PRIMITIVE},
    {"rank", rank_of, TG_PARAMETERS(TG_NEEDS("input", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"shape", shape_of, measured, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"size", size_of, measured, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

/* C has one type for all numbers here, so the dtype says which kind was meant. */
static tg_arg give_number(tg_dtype dtype, double value) {
    if (dtype == TG_BOOL && (value == 0 || value == 1)) return tg_give_bool(value == 1);
    bool is_whole = value == trunc(value) && fabs(value) < 0x1p63;
    return tg_dtype_is(dtype, TG_INTEGER) && is_whole ? tg_give_int((int64_t)value) : tg_give_float(value);
}

tg_value tg_scalar_at(tg_loc where, tg_graph *graph, tg_dtype dtype, double value) {
    return TG_APPLY(where, graph, "convert_to_tensor", give_number(dtype, value), tg_give_dtype(dtype));
}

tg_value tg_vector_at(tg_loc where, tg_graph *graph, tg_dtype dtype, tg_ints elements) {
    return TG_APPLY(where, graph, "convert_to_tensor", tg_give_ints(elements), tg_give_dtype(dtype));
}

tg_value tg_zeros_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_dtype dtype) {
    return TG_APPLY(where, graph, "zeros", tg_give_ints(shape), tg_give_dtype(dtype));
}

tg_value tg_ones_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_dtype dtype) {
    return TG_APPLY(where, graph, "ones", tg_give_ints(shape), tg_give_dtype(dtype));
}

tg_value tg_zeros_like_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "zeros_like", tg_give(input));
}

tg_value tg_ones_like_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "ones_like", tg_give(input));
}

tg_value tg_fill_at(tg_loc where, tg_graph *graph, tg_ints dims, tg_value value) {
    return TG_APPLY(where, graph, "fill", tg_give_ints(dims), tg_give(value));
}

tg_value tg_shape_of_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype out_type) {
    return TG_APPLY(where, graph, "shape", tg_give(input), tg_give_dtype(out_type));
}

tg_value tg_size_of_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype out_type) {
    return TG_APPLY(where, graph, "size", tg_give(input), tg_give_dtype(out_type));
}

tg_value tg_identity_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "identity", tg_give(input));
}

tg_value tg_rank_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "rank", tg_give(input));
}

tg_value tg_broadcast_dynamic_shape_at(tg_loc where, tg_graph *graph, tg_value shape_x, tg_value shape_y) {
    return TG_APPLY(where, graph, "broadcast_dynamic_shape", tg_give(shape_x), tg_give(shape_y));
}
