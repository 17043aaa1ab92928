/* Activations and normalisations. Each is a run of maps and reductions over one row, which fusion makes one kernel.
 * f16 and bf16 are computed in f32 throughout, and rounded once at the end. */
#include <math.h>

#include "engine/ops/axes.h"
#include "engine/ops/ops.h"
#include "engine/ops/slopes.h"
#include "engine/typed.h"
#include "ir/flow.h"

static tg_node *widen_floats(tg_builder *b, tg_node *x) {
    tg_expect_dtype(b, &x->type, TG_FLOAT);
    return tg_compose_widen(b, x);
}

static tg_node *reciprocal_of_sigmoid(tg_builder *b, tg_node *x) {
    return tg_compose_with_scalar(b, TG_OP_ADD, tg_build_unary(b, TG_OP_EXP, tg_build_unary(b, TG_OP_NEG, x)), 1);
}

tg_node *tg_compose_sigmoid(tg_builder *b, tg_node *x) {
    tg_node *y = tg_compose_reciprocal(b, reciprocal_of_sigmoid(b, widen_floats(b, x)));
    return tg_with_slope(b, tg_build_cast(b, y, x->type.dtype), tg_pull_sigmoid, x, 0);
}

/* One division rounds less than a product with the sigmoid, which far below 0 is subnormal. */
tg_node *tg_compose_gated(tg_builder *b, tg_node *x, tg_node *gate) {
    tg_node *y = tg_build_binary(b, TG_OP_DIV, x, reciprocal_of_sigmoid(b, gate));
    return tg_with_gradient(b, y, tg_pull_gated, TG_NODES(b, x, gate), 0, NULL);
}

tg_node *tg_compose_relu(tg_builder *b, tg_node *x) {
    return tg_with_slope(b, tg_compose_with_scalar(b, TG_OP_MAX, x, 0), tg_pull_relu, x, 0);
}

/* tanh(sqrt(2/pi) * (x + 0.044715 x^3)), which is close to erf(x / sqrt(2)). */
static tg_node *approximate_erf(tg_builder *b, tg_node *x) {
    const double linear = M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715 * linear;
    tg_node *factor = tg_compose_with_scalar(b, TG_OP_MUL, tg_build_binary(b, TG_OP_MUL, x, x), cubic);
    factor = tg_compose_with_scalar(b, TG_OP_ADD, factor, linear);
    return tg_build_unary(b, TG_OP_TANH, tg_build_binary(b, TG_OP_MUL, x, factor));
}

tg_node *tg_compose_gelu(tg_builder *b, tg_node *x, bool approximate) {
    tg_node *wide = widen_floats(b, x);
    tg_node *curve = approximate ? approximate_erf(b, wide)
                                 : tg_build_unary(b, TG_OP_ERF, tg_compose_with_scalar(b, TG_OP_MUL, wide, M_SQRT1_2));
    tg_node *probability = tg_compose_with_scalar(b, TG_OP_MUL, tg_compose_with_scalar(b, TG_OP_ADD, curve, 1), 0.5);
    return tg_build_cast(b, tg_build_binary(b, TG_OP_MUL, wide, probability), x->type.dtype);
}

static tg_node *subtract_maximum(tg_builder *b, tg_node *x, uint32_t axes) {
    x = widen_floats(b, x);
    return tg_build_binary(b, TG_OP_SUB, x, tg_compose_reduce(b, TG_OP_REDUCE_MAX, x, axes, true));
}

tg_node *tg_compose_softmax(tg_builder *b, tg_node *x, uint32_t axes) {
    tg_node *weights = tg_build_unary(b, TG_OP_EXP, subtract_maximum(b, x, axes));
    tg_node *scale = tg_compose_reciprocal(b, tg_compose_reduce(b, TG_OP_REDUCE_SUM, weights, axes, true));
    tg_node *y = tg_build_cast(b, tg_build_binary(b, TG_OP_MUL, weights, scale), x->type.dtype);
    return tg_with_slope(b, y, tg_pull_softmax, x, axes);
}

/* log(1 + x), with what the sum rounds away added back. */
static tg_node *log_one_plus(tg_builder *b, tg_node *x) {
    tg_node *sum = tg_compose_with_scalar(b, TG_OP_ADD, x, 1);
    tg_node *lost = tg_build_binary(b, TG_OP_SUB, x, tg_compose_with_scalar(b, TG_OP_SUB, sum, 1));
    tg_node *correction = tg_build_binary(b, TG_OP_DIV, lost, sum);
    return tg_build_binary(b, TG_OP_ADD, tg_build_unary(b, TG_OP_LOG, sum), correction);
}

/* A maximum's weight is 1 and is counted apart, or it would swallow the small ones that make up its own result. */
tg_node *tg_compose_log_softmax(tg_builder *b, tg_node *x, uint32_t axes) {
    tg_node *shifted = subtract_maximum(b, x, axes);
    tg_node *is_maximum = tg_build_cast(b, tg_compose_with_scalar(b, TG_OP_EQ, shifted, 0), shifted->type.dtype);
    tg_node *weights = tg_build_binary(b, TG_OP_SUB, tg_build_unary(b, TG_OP_EXP, shifted), is_maximum);
    tg_node *lesser = tg_compose_reduce(b, TG_OP_REDUCE_SUM, weights, axes, true);
    tg_node *maxima = tg_compose_reduce(b, TG_OP_REDUCE_SUM, is_maximum, axes, true);
    tg_node *rest = tg_build_binary(b, TG_OP_ADD, lesser, tg_compose_with_scalar(b, TG_OP_SUB, maxima, 1));
    tg_node *y = tg_build_cast(b, tg_build_binary(b, TG_OP_SUB, shifted, log_one_plus(b, rest)), x->type.dtype);
    return tg_with_slope(b, y, tg_pull_log_softmax, x, axes);
}

/* `result op parameter`, where the parameter is optional and may not enlarge `x`. */
static tg_node *apply_parameter(tg_builder *b, tg_primitive op, tg_node *result, const tg_node *x, tg_node *parameter) {
    if (!parameter) return result;
    tg_expect_same_dtype(b, &x->type, &parameter->type);
    return tg_build_binary(b, op, result, tg_build_broadcast(b, tg_compose_widen(b, parameter), &x->type.shape));
}

tg_layer_norm_nodes tg_compose_layer_norm(tg_builder *b, tg_node *x, tg_node *scale, tg_node *offset, uint32_t axes,
                                          double epsilon) {
    tg_node *wide = widen_floats(b, x);
    tg_node *mean = tg_compose_mean(b, wide, axes, true);
    tg_node *centred = tg_build_binary(b, TG_OP_SUB, wide, mean);
    tg_node *variance = tg_compose_mean(b, tg_build_binary(b, TG_OP_MUL, centred, centred), axes, true);
    tg_node *deviation = tg_build_unary(b, TG_OP_SQRT, tg_compose_with_scalar(b, TG_OP_ADD, variance, epsilon));
    tg_node *inverse_deviation = tg_compose_reciprocal(b, deviation);
    tg_node *result = tg_build_binary(b, TG_OP_MUL, centred, inverse_deviation);
    result = apply_parameter(b, TG_OP_MUL, result, x, scale);
    result = apply_parameter(b, TG_OP_ADD, result, x, offset);
    return (tg_layer_norm_nodes){tg_build_cast(b, result, x->type.dtype), mean, inverse_deviation};
}

static tg_node *sigmoid(tg_builder *b, tg_op_call *c) { return tg_compose_sigmoid(b, c->in[0].node); }
static tg_node *relu(tg_builder *b, tg_op_call *c) { return tg_compose_relu(b, c->in[0].node); }
static tg_node *gelu(tg_builder *b, tg_op_call *c) { return tg_compose_gelu(b, c->in[0].node, c->in[1].boolean); }
static tg_node *softmax(tg_builder *b, tg_op_call *c) {
    return tg_compose_softmax(b, c->in[0].node, tg_reduced_axes(b, c->in[0].node, &c->in[1]));
}
static tg_node *log_softmax(tg_builder *b, tg_op_call *c) {
    return tg_compose_log_softmax(b, c->in[0].node, tg_reduced_axes(b, c->in[0].node, &c->in[1]));
}

static tg_node *layer_norm(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    return tg_compose_layer_norm(b, x, c->in[1].node, c->in[2].node, tg_reduced_axes(b, x, &c->in[3]), c->in[4].real)
        .result;
}

static const tg_parameter along_axis[] = {TG_NEEDS("logits", OPERAND), TG_DEFAULTS("axis", INT, -1), {0}};

const tg_op tg_nn_ops[] = {
    {"sigmoid", sigmoid, TG_PARAMETERS(TG_NEEDS("x", OPERAND)), TG_FLOAT, TG_NO_PRIMITIVE},
    {"relu", relu, TG_PARAMETERS(TG_NEEDS("features", OPERAND)), TG_NUMBER, TG_NO_PRIMITIVE},
    {"gelu", gelu, TG_PARAMETERS(TG_NEEDS("features", OPERAND), TG_DEFAULTS("approximate", BOOL, false)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {"softmax", softmax, along_axis, TG_FLOAT, TG_NO_PRIMITIVE},
    {"log_softmax", log_softmax, along_axis, TG_FLOAT, TG_NO_PRIMITIVE},
    {"layer_norm", layer_norm,
     TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_MAY_TAKE("scale", OPERAND), TG_MAY_TAKE("offset", OPERAND),
                   TG_DEFAULTS("axis", INTS, -1), TG_DEFAULTS("epsilon", FLOAT, 1e-3)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_sigmoid_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "sigmoid", tg_give(x));
}

tg_value tg_relu_at(tg_loc where, tg_graph *graph, tg_value features) {
    return TG_APPLY(where, graph, "relu", tg_give(features));
}

tg_value tg_gelu_at(tg_loc where, tg_graph *graph, tg_value features, bool approximate) {
    return TG_APPLY(where, graph, "gelu", tg_give(features), tg_give_bool(approximate));
}

tg_value tg_softmax_at(tg_loc where, tg_graph *graph, tg_value logits, int axis) {
    return TG_APPLY(where, graph, "softmax", tg_give(logits), tg_give_int(axis));
}

tg_value tg_log_softmax_at(tg_loc where, tg_graph *graph, tg_value logits, int axis) {
    return TG_APPLY(where, graph, "log_softmax", tg_give(logits), tg_give_int(axis));
}

tg_value tg_layer_norm_at(tg_loc where, tg_graph *graph, tg_value x, tg_value scale, tg_value offset, tg_ints axis,
                          double epsilon) {
    return TG_APPLY(where, graph, "layer_norm", tg_give(x), tg_give_optional(scale), tg_give_optional(offset),
                    tg_give_ints(axis), tg_give_float(epsilon));
}
