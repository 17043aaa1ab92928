/* The activations beyond those of nn.c, and biases. An exponential only sees the branch that is taken, so that the
 * other cannot overflow into a gradient. */
#include <string.h>

#include "engine/ops/formula.h"
#include "engine/typed.h"

static tg_node *relu6(tg_builder *b, tg_op_call *c) {
    return tg_compose_with_scalar(b, TG_OP_MIN, tg_compose_relu(b, c->in[0].node), 6);
}

static tg_node *leaky_relu(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    if (tg_dtype_is(x->type.dtype, TG_INTEGER)) x = tg_build_cast(b, x, TG_F32);
    return pick(b, above_k(b, x, 0), x, mul_k(b, x, c->in[1].real));
}

static tg_node *scaled_elu(tg_builder *b, tg_node *x, double scale, double alpha) {
    tg_node *wide = tg_compose_widen(b, x), *is_negative = below_k(b, wide, 0);
    tg_node *curve = mul_k(b, tg_build_unary(b, TG_OP_EXPM1, or_zero(b, is_negative, wide)), scale * alpha);
    tg_node *line = mul_k(b, wide, scale);
    return tg_build_cast(b, pick(b, is_negative, curve, line), x->type.dtype);
}

static tg_node *elu(tg_builder *b, tg_op_call *c) { return scaled_elu(b, c->in[0].node, 1, 1); }
static tg_node *selu(tg_builder *b, tg_op_call *c) {
    return scaled_elu(b, c->in[0].node, 1.0507009873554805, 1.6732632423543772);
}

static tg_node *silu(tg_builder *b, tg_op_call *c) {
    tg_node *x = tg_compose_widen(b, c->in[0].node), *beta = c->in[1].node;
    tg_node *y = tg_compose_gated(b, x, beta ? mul(b, x, tg_compose_widen(b, beta)) : x);
    return tg_build_cast(b, y, c->in[0].node->type.dtype);
}

static tg_node *crelu(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *parts[] = {x, negated(b, x)};
    return tg_compose_relu(b, tg_build_concat(b, 2, parts, tg_resolve_axis(b, c->in[1].integer, tg_rank_of(x))));
}

static tg_node *bias_add(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *bias = c->in[1].node;
    tg_expect_axes(b, x, "value", 2);
    tg_expect_rank(b, bias, "bias", 1);
    const char *format = c->in[2].present ? c->in[2].string : "NC";
    bool channels_last = format[0] == 'N' && format[strlen(format) - 1] == 'C';
    if (!channels_last && strncmp(format, "NC", 2) != 0)
        tg_reject(b, "'data_format' takes N...C or NC..., not \"%s\"", format);
    int axis = channels_last ? tg_rank_of(x) - 1 : 1;
    tg_require(b, x->type.shape.dims[axis], TG_EQUAL, dim_from_end(bias, 1),
               "the bias %T does not have one element for each channel of %T", &bias->type, &x->type);
    return add(b, x, tg_compose_expand_dims(b, bias, tg_all_axes(tg_rank_of(x) - axis) - 1));
}

#define FEATURES TG_NEEDS("features", OPERAND)

const tg_op tg_activations_ops[] = {
    {"relu6", relu6, TG_PARAMETERS(FEATURES), TG_NUMBER, TG_NO_PRIMITIVE},
    {"leaky_relu", leaky_relu, TG_PARAMETERS(FEATURES, TG_DEFAULTS("alpha", FLOAT, 0.2)), TG_NUMBER, TG_NO_PRIMITIVE},
    {"elu", elu, TG_PARAMETERS(FEATURES), TG_FLOAT, TG_NO_PRIMITIVE},
    {"selu", selu, TG_PARAMETERS(FEATURES), TG_FLOAT, TG_NO_PRIMITIVE},
    {"silu", silu, TG_PARAMETERS(FEATURES, TG_MAY_TAKE("beta", OPERAND)), TG_FLOAT, TG_NO_PRIMITIVE},
    {"crelu", crelu, TG_PARAMETERS(FEATURES, TG_DEFAULTS("axis", INT, -1)), TG_NUMBER, TG_NO_PRIMITIVE},
    {"bias_add", bias_add,
     TG_PARAMETERS(TG_NEEDS("value", OPERAND), TG_NEEDS("bias", OPERAND), TG_MAY_TAKE("data_format", STRING)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_relu6_at(tg_loc where, tg_graph *graph, tg_value features) {
    return TG_APPLY(where, graph, "relu6", tg_give(features));
}

tg_value tg_leaky_relu_at(tg_loc where, tg_graph *graph, tg_value features, double alpha) {
    return TG_APPLY(where, graph, "leaky_relu", tg_give(features), tg_give_float(alpha));
}

tg_value tg_elu_at(tg_loc where, tg_graph *graph, tg_value features) {
    return TG_APPLY(where, graph, "elu", tg_give(features));
}

tg_value tg_selu_at(tg_loc where, tg_graph *graph, tg_value features) {
    return TG_APPLY(where, graph, "selu", tg_give(features));
}

tg_value tg_silu_at(tg_loc where, tg_graph *graph, tg_value features, tg_value beta) {
    return TG_APPLY(where, graph, "silu", tg_give(features), tg_give_optional(beta));
}

tg_value tg_crelu_at(tg_loc where, tg_graph *graph, tg_value features, int axis) {
    return TG_APPLY(where, graph, "crelu", tg_give(features), tg_give_int(axis));
}

tg_value tg_bias_add_at(tg_loc where, tg_graph *graph, tg_value value, tg_value bias, const char *data_format) {
    return TG_APPLY(where, graph, "bias_add", tg_give(value), tg_give(bias), tg_give_string(data_format));
}
