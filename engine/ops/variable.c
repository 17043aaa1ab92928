/* Ops on variables. An assignment has no result, so that nothing keeps it from being done in place. */
#include "engine/ops/axes.h"
#include "engine/ops/gather.h"
#include "engine/ops/subscript.h"
#include "engine/typed.h"
#include "ir/state.h"

static tg_node *read_variable(tg_builder *b, tg_op_call *c) {
    (void)b;
    return c->in[0].node;
}

static tg_node *store(tg_builder *b, const tg_op_call *c, tg_node *value) {
    tg_build_assign(b, c->in[0].variable, value);
    return NULL;
}

static bool could_have_shape(const tg_node *x, const tg_shape *shape) {
    if (tg_rank_of(x) != shape->rank) return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        tg_size dim = x->type.shape.dims[axis];
        if (tg_size_is_constant(dim) && dim != shape->dims[axis]) return false;
    }
    return true;
}

static tg_node *assign(tg_builder *b, tg_op_call *c) {
    tg_node *old = tg_build_read(b, c->in[0].variable), *value = c->in[1].node;
    const tg_shape *shape = &old->type.shape;
    if (value->type.dtype != old->type.dtype || !could_have_shape(value, shape))
        tg_fail(b, TG_BAD_CONVERSION, "variable \"%s\" is %s, and the value is %s", tg_variable_name(c->in[0].variable),
                tg_type_of(b, old), tg_type_of(b, value));
    tg_require_shape(b, value, "the value", shape);
    value = tg_build_reshape(b, value, shape);
    return store(b, c, c->op->primitive == TG_REPLACE ? value : tg_build_binary(b, c->op->primitive, old, value));
}

static tg_node *assign_index(tg_builder *b, tg_op_call *c) {
    return store(b, c, tg_compose_index_update(b, tg_build_read(b, c->in[0].variable), c->in[1].term, c->in[2].node));
}

static tg_node *scatter_at(tg_builder *b, const tg_op_call *c, tg_node *old, tg_node *indices, tg_node *updates) {
    tg_expect_same_dtype(b, &old->type, &updates->type);
    return store(b, c, tg_compose_scatter_nd(b, c->op->primitive, old, indices, updates));
}

static tg_node *scatter_nd(tg_builder *b, tg_op_call *c) {
    return scatter_at(b, c, tg_build_read(b, c->in[0].variable), c->in[1].node, c->in[2].node);
}

static tg_node *scatter(tg_builder *b, tg_op_call *c) {
    tg_node *old = tg_build_read(b, c->in[0].variable), *indices = c->in[1].node, *updates = c->in[2].node;
    tg_expect_axes(b, old, "the variable", 1);
    if (tg_rank_of(updates) == 0) {
        tg_shape rows = indices->type.shape;
        tg_append_dims(b, &rows, &old->type.shape, 1, tg_rank_of(old));
        updates = tg_build_broadcast(b, updates, &rows);
    }
    return scatter_at(b, c, old, tg_compose_expand_dims(b, indices, UINT32_C(1) << tg_rank_of(indices)), updates);
}

static const tg_parameter whole[] = {TG_NEEDS("variable", VARIABLE), TG_NEEDS("value", OPERAND), {0}};
static const tg_parameter in_part[] = {
    TG_NEEDS("variable", VARIABLE), TG_NEEDS("indices", TENSOR), TG_NEEDS("updates", OPERAND), {0}};

const tg_op tg_variable_ops[] = {
    {"read_variable", read_variable, TG_PARAMETERS(TG_NEEDS("variable", TENSOR)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"assign", assign, whole, TG_ANY_DTYPE, TG_REPLACE},
    {"assign_add", assign, whole, TG_ARITHMETIC, TG_OP_ADD},
    {"assign_sub", assign, whole, TG_ARITHMETIC, TG_OP_SUB},
    {"assign_index", assign_index,
     TG_PARAMETERS(TG_NEEDS("variable", VARIABLE), TG_NEEDS("indices", TERM), TG_NEEDS("value", OPERAND)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"scatter_update", scatter, in_part, TG_ANY_DTYPE, TG_REPLACE},
    {"scatter_add", scatter, in_part, TG_NUMBER, TG_OP_ADD},
    {"scatter_sub", scatter, in_part, TG_NUMBER, TG_OP_SUB},
    {"scatter_mul", scatter, in_part, TG_NUMBER, TG_OP_MUL},
    {"scatter_min", scatter, in_part, TG_NUMBER, TG_OP_MIN},
    {"scatter_max", scatter, in_part, TG_NUMBER, TG_OP_MAX},
    {"scatter_nd_update", scatter_nd, in_part, TG_ANY_DTYPE, TG_REPLACE},
    {"scatter_nd_add", scatter_nd, in_part, TG_NUMBER, TG_OP_ADD},
    {"scatter_nd_sub", scatter_nd, in_part, TG_NUMBER, TG_OP_SUB},
    {"scatter_nd_min", scatter_nd, in_part, TG_NUMBER, TG_OP_MIN},
    {"scatter_nd_max", scatter_nd, in_part, TG_NUMBER, TG_OP_MAX},
    {0},
};

tg_value tg_read_variable_at(tg_loc where, tg_graph *graph, tg_variable *variable) {
    return TG_APPLY(where, graph, "read_variable", tg_give_variable(variable));
}

void tg_assign_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value value) {
    tg_graph_apply_several(where, graph, "assign", TG_ARGS(tg_give_variable(variable), tg_give(value)), 0, NULL);
}

void tg_assign_add_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value value) {
    tg_graph_apply_several(where, graph, "assign_add", TG_ARGS(tg_give_variable(variable), tg_give(value)), 0, NULL);
}

void tg_assign_sub_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value value) {
    tg_graph_apply_several(where, graph, "assign_sub", TG_ARGS(tg_give_variable(variable), tg_give(value)), 0, NULL);
}

void tg_assign_index_at(tg_loc where, tg_graph *graph, tg_variable *variable, int count, const tg_subscript *subscripts,
                        tg_value value) {
    tg_subscript_arguments room;
    tg_graph_apply_several(
        where, graph, "assign_index",
        TG_ARGS(tg_give_variable(variable), tg_give_subscripts(&room, count, subscripts), tg_give(value)), 0, NULL);
}

static void apply_scatter(tg_loc where, tg_graph *graph, const char *op, tg_variable *variable, tg_value indices,
                          tg_value updates) {
    tg_graph_apply_several(where, graph, op, TG_ARGS(tg_give_variable(variable), tg_give(indices), tg_give(updates)), 0,
                           NULL);
}

void tg_scatter_update_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_update", variable, indices, updates);
}

void tg_scatter_add_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_add", variable, indices, updates);
}

void tg_scatter_sub_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_sub", variable, indices, updates);
}

void tg_scatter_mul_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_mul", variable, indices, updates);
}

void tg_scatter_min_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_min", variable, indices, updates);
}

void tg_scatter_max_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_max", variable, indices, updates);
}

void tg_scatter_nd_update_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_nd_update", variable, indices, updates);
}

void tg_scatter_nd_add_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_nd_add", variable, indices, updates);
}

void tg_scatter_nd_sub_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_nd_sub", variable, indices, updates);
}

void tg_scatter_nd_min_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_nd_min", variable, indices, updates);
}

void tg_scatter_nd_max_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates) {
    apply_scatter(where, graph, "scatter_nd_max", variable, indices, updates);
}
