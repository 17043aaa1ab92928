/* Math on lists of tensors: sums, polynomials, and clipping by a norm. */
#include "engine/arguments.h"
#include "engine/ops/axes.h"
#include "engine/ops/math.h"
#include "engine/ops/ops.h"
#include "engine/typed.h"
#include "ir/math/formula.h"

static void require_shape(tg_builder *b, const tg_node *x, const tg_type *wanted) {
    const char *format = "the shapes of %T and %T differ";
    if (x->type.shape.rank != wanted->shape.rank) tg_reject(b, format, wanted, &x->type);
    for (int axis = 0; axis < wanted->shape.rank; axis++)
        tg_require(b, wanted->shape.dims[axis], TG_EQUAL, x->type.shape.dims[axis], format, wanted, &x->type);
}

static tg_node *add_n(tg_builder *b, tg_op_call *c) {
    const tg_type *type = &c->in[0].nodes[0]->type;
    tg_expect_dtype(b, type, TG_ARITHMETIC);
    tg_node *sum = tg_compose_widen(b, c->in[0].nodes[0]);
    for (int i = 1; i < c->in[0].count; i++) {
        require_shape(b, c->in[0].nodes[i], type);
        sum = add(b, sum, tg_compose_widen(b, c->in[0].nodes[i]));
    }
    return tg_build_cast(b, sum, type->dtype);
}

static tg_node *accumulate_n(tg_builder *b, tg_op_call *c) {
    tg_node *sum = add_n(b, c);
    tg_type wanted = {c->in[2].present ? c->in[2].dtype : sum->type.dtype, sum->type.shape};
    if (c->in[1].present) wanted.shape = tg_checked_shape(b, c->in[1].count, c->in[1].sizes);
    tg_expect_same_dtype(b, &sum->type, &wanted);
    require_shape(b, sum, &wanted);
    return sum;
}

static tg_node *polyval(tg_builder *b, tg_op_call *c) {
    const tg_term *list = c->in[0].term;
    tg_node *x = c->in[1].node, *sum = tg_build_broadcast(b, like(b, x, 0), &x->type.shape);
    if (list->kind != TG_TERM_LIST) tg_fail(b, TG_INVALID_ARGUMENT, "'coeffs' takes a list");
    for (int i = 0; i < list->count; i++) {
        tg_node *coefficient = tg_term_to_tensor(b, "coeffs", &list->items[i], &x->type.dtype);
        sum = i ? add(b, coefficient, mul(b, sum, x)) : coefficient;
    }
    return sum;
}

/* ---- Clipping by a norm ---- */

static tg_node *sum_of_squares(tg_builder *b, tg_node *x, uint32_t axes, bool keepdims) {
    tg_expect_dtype(b, &x->type, TG_FLOAT);
    return tg_compose_reduce(b, TG_OP_REDUCE_SUM, squared(b, tg_compose_widen(b, x)), axes, keepdims);
}

static tg_node *clip_by_norm(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *most = tg_compose_widen(b, c->in[1].node);
    uint32_t axes = tg_reduced_axes(b, x, &c->in[2]);
    tg_node *sum = sum_of_squares(b, x, axes, true), *is_zero = equals_k(b, sum, 0);
    tg_node *norm = unless_k(b, sqrt_of(b, unless_k(b, sum, is_zero, 1)), is_zero, 0);
    tg_node *scaled = mul(b, tg_compose_widen(b, x), most);
    require_shape(b, scaled, &x->type);
    return tg_build_cast(b, over(b, scaled, tg_build_binary(b, TG_OP_MAX, norm, most)), x->type.dtype);
}

static tg_node *global_norm(tg_builder *b, tg_op_call *c) {
    tg_node *sum = NULL;
    for (int i = 0; i < c->in[0].count; i++) {
        tg_node *x = c->in[0].nodes[i], *part = sum_of_squares(b, x, tg_all_axes(x->type.shape.rank), false);
        sum = sum ? add(b, sum, part) : part;
    }
    return sum ? tg_build_cast(b, sqrt_of(b, sum), c->in[0].nodes[0]->type.dtype) : tg_build_scalar(b, TG_F32, 0);
}

/* norm - norm makes every result NaN if the norm is not finite, so that the fault cannot pass unseen. */
static tg_node *clip_by_global_norm(tg_builder *b, tg_op_call *c) {
    tg_node *given = c->in[2].present ? c->in[2].node : global_norm(b, c), *norm = tg_compose_widen(b, given);
    tg_node *most = tg_compose_widen(b, tg_term_to_tensor(b, "clip_norm", c->in[1].term, &given->type.dtype));
    tg_node *scale = mul(b, most, one_over(b, tg_build_binary(b, TG_OP_MAX, norm, most)));
    scale = add(b, unless_k(b, scale, is_less(b, norm, most), 1), sub(b, norm, norm));
    for (int i = 0; i < c->in[0].count; i++) {
        tg_node *x = c->in[0].nodes[i], *wide = tg_compose_widen(b, x);
        tg_expect_dtype(b, &x->type, TG_FLOAT);
        tg_node *clipped = tg_build_cast(b, mul(b, wide, tg_build_cast(b, scale, wide->type.dtype)), x->type.dtype);
        TG_PUSH(&b->module->arena, &c->results, clipped);
    }
    TG_PUSH(&b->module->arena, &c->results, given);
    return NULL;
}

const tg_op tg_lists_ops[] = {
    {"add_n", add_n, TG_PARAMETERS(TG_NEEDS("inputs", OPERANDS)), TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"accumulate_n", accumulate_n,
     TG_PARAMETERS(TG_NEEDS("inputs", OPERANDS), TG_MAY_TAKE("shape", SIZES), TG_MAY_TAKE("tensor_dtype", DTYPE)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"polyval", polyval, TG_PARAMETERS(TG_NEEDS("coeffs", TERM), TG_NEEDS("x", OPERAND)), TG_ARITHMETIC,
     TG_NO_PRIMITIVE},
    {"clip_by_norm", clip_by_norm,
     TG_PARAMETERS(TG_NEEDS("t", OPERAND), TG_NEEDS("clip_norm", OPERAND), TG_MAY_TAKE("axes", INTS)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {"global_norm", global_norm, TG_PARAMETERS(TG_NEEDS("t_list", TENSORS)), TG_FLOAT, TG_NO_PRIMITIVE},
    {"clip_by_global_norm", clip_by_global_norm,
     TG_PARAMETERS(TG_NEEDS("t_list", TENSORS), TG_NEEDS("clip_norm", TERM), TG_MAY_TAKE("use_norm", TENSOR)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_add_n_at(tg_loc where, tg_graph *graph, int count, const tg_value *inputs) {
    return TG_APPLY(where, graph, "add_n", tg_give_values(count, inputs));
}

tg_value tg_polyval_at(tg_loc where, tg_graph *graph, int count, const tg_value *coeffs, tg_value x) {
    return TG_APPLY(where, graph, "polyval", tg_give_values(count, coeffs), tg_give(x));
}

tg_value tg_clip_by_norm_at(tg_loc where, tg_graph *graph, tg_value t, tg_value clip_norm, tg_ints axes) {
    return TG_APPLY(where, graph, "clip_by_norm", tg_give(t), tg_give(clip_norm), tg_give_ints(axes));
}

tg_value tg_global_norm_at(tg_loc where, tg_graph *graph, int count, const tg_value *t_list) {
    return TG_APPLY(where, graph, "global_norm", tg_give_values(count, t_list));
}

void tg_clip_by_global_norm_at(tg_loc where, tg_graph *graph, int count, const tg_value *t_list, tg_value clip_norm,
                               tg_value *out_results) {
    tg_graph_apply_several(where, graph, "clip_by_global_norm",
                           TG_ARGS(tg_give_values(count, t_list), tg_give(clip_norm)), count + 1, out_results);
}
