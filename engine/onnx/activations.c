/* Activations. One table serves the ops of their names and the gates of recurrent layers. */
#include <strings.h>

#include "engine/onnx/network.h"
#include "engine/ops/math.h"

static tg_node *relu(tg_builder *b, tg_node *x, const double *p) {
    (void)p;
    return tg_compose_relu(b, x);
}

static tg_node *sigmoid(tg_builder *b, tg_node *x, const double *p) {
    (void)p;
    return tg_compose_sigmoid(b, x);
}

static tg_node *softplus(tg_builder *b, tg_node *x, const double *p) {
    (void)p;
    return tg_compose_softplus(b, x);
}

static tg_node *softsign(tg_builder *b, tg_node *x, const double *p) {
    (void)p;
    return over(b, x, add_k(b, abs_of(b, x), 1));
}

static tg_node *times(tg_builder *b, tg_node *x, double k) { return k == 1 ? x : mul_k(b, x, k); }

static tg_node *scaled_tanh(tg_builder *b, tg_node *x, const double *p) {
    return times(b, tg_build_unary(b, TG_OP_TANH, times(b, x, p[1])), p[0]);
}

static tg_node *affine(tg_builder *b, tg_node *x, const double *p) { return add_k(b, times(b, x, p[0]), p[1]); }

static tg_node *hard_sigmoid(tg_builder *b, tg_node *x, const double *p) {
    return clamped(b, affine(b, x, p), like(b, x, 1));
}

static tg_node *hard_swish(tg_builder *b, tg_node *x, const double *p) { return mul(b, x, hard_sigmoid(b, x, p)); }

static tg_node *mish(tg_builder *b, tg_node *x, const double *p) {
    return mul(b, x, tg_build_unary(b, TG_OP_TANH, softplus(b, x, p)));
}

static tg_node *swish(tg_builder *b, tg_node *x, const double *p) { return tg_compose_gated(b, x, times(b, x, p[0])); }

static tg_node *leaky_relu(tg_builder *b, tg_node *x, const double *p) {
    return pick(b, below_k(b, x, 0), times(b, x, p[0]), x);
}

static tg_node *thresholded_relu(tg_builder *b, tg_node *x, const double *p) {
    return or_zero(b, above_k(b, x, p[0]), x);
}

/* `x` if it is positive, or else alpha * (e^(rate * x) - 1). */
static tg_node *exponential_unit(tg_builder *b, tg_node *x, double alpha, double rate) {
    tg_node *is_negative = below_k(b, x, 0), *exponent = times(b, or_zero(b, is_negative, x), rate);
    return pick(b, is_negative, times(b, tg_build_unary(b, TG_OP_EXPM1, exponent), alpha), x);
}

static tg_node *selu(tg_builder *b, tg_node *x, const double *p) {
    return times(b, exponential_unit(b, x, p[0], 1), p[1]);
}

static tg_node *celu(tg_builder *b, tg_node *x, const double *p) { return exponential_unit(b, x, p[0], 1 / p[0]); }

static tg_node *shrink(tg_builder *b, tg_node *x, const double *p) {
    return pick(b, below_k(b, x, -p[0]), add_k(b, x, p[1]), or_zero(b, above_k(b, x, p[0]), add_k(b, x, -p[1])));
}

static const tg_onnx_activation activations[] = {
    {"Affine", affine, {"alpha", "beta"}, {1, 0}},
    {"Celu", celu, {"alpha"}, {1}},
    {"Elu", selu, {"alpha"}, {1, 1}},
    {"HardSigmoid", hard_sigmoid, {"alpha", "beta"}, {0.2F, 0.5}},
    {"HardSwish", hard_swish, {NULL}, {1.0 / 6, 0.5}},
    {"LeakyRelu", leaky_relu, {"alpha"}, {0.01F}},
    {"Mish", mish, {NULL}, {0}},
    {"Relu", relu, {NULL}, {0}},
    {"ScaledTanh", scaled_tanh, {"alpha", "beta"}, {1, 1}},
    {"Selu", selu, {"alpha", "gamma"}, {1.67326319F, 1.05070102F}},
    {"Shrink", shrink, {"lambd", "bias"}, {0.5, 0}},
    {"Sigmoid", sigmoid, {NULL}, {0}},
    {"Softplus", softplus, {NULL}, {0}},
    {"Softsign", softsign, {NULL}, {0}},
    {"Swish", swish, {"alpha"}, {1}},
    {"Tanh", scaled_tanh, {NULL}, {1, 1}},
    {"ThresholdedRelu", thresholded_relu, {"alpha"}, {1}},
};

tg_onnx_activation tg_onnx_find_activation(tg_builder *b, const char *name) {
    for (int i = 0; i < TG_COUNT(activations); i++)
        if (strcasecmp(activations[i].name, name) == 0) return activations[i];
    tg_fail(b, TG_UNSUPPORTED, "activation '%s' is not supported", name);
}

static tg_node *activate(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_onnx_activation f = tg_onnx_find_activation(b, c->op->name);
    for (int i = 0; i < TG_COUNT(f.attributes) && f.attributes[i]; i++)
        f.parameters[i] = tg_onnx_float(c, f.attributes[i], f.parameters[i]);
    tg_node *x = tg_onnx_input(c, 0);
    tg_node *wide = tg_dtype_is(x->type.dtype, TG_FLOAT) ? tg_compose_widen(b, x) : tg_build_cast(b, x, TG_F64);
    return tg_build_cast(b, f.apply(b, wide, f.parameters), x->type.dtype);
}

/* Before opset 7, a vector of slopes runs along the channels. */
static tg_node *parametric_relu(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *slope = tg_onnx_input(c, 1);
    if (c->opset < 7 && tg_rank_of(slope) == 1 && tg_rank_of(x) > FIRST_SPATIAL_AXIS)
        slope = tg_compose_align_first(b, slope, tg_rank_of(x) - 1);
    return pick(b, below_k(b, x, 0), mul(b, x, tg_build_broadcast(b, slope, &x->type.shape)), x);
}

static tg_node *gated(tg_onnx_call *c, tg_node *gate) {
    tg_node *value = tg_onnx_input(c, 1);
    tg_expect_same_dtype(c->b, &tg_onnx_input(c, 0)->type, &value->type);
    require_same_shape(c->b, gate, value);
    return tg_build_cast(c->b, mul(c->b, gate, tg_compose_widen(c->b, value)), value->type.dtype);
}

static tg_node *swiglu(tg_onnx_call *c) {
    double alpha = tg_onnx_float(c, "alpha", 1);
    return gated(c, swish(c->b, tg_compose_widen(c->b, tg_onnx_input(c, 0)), &alpha));
}

static bool approximates(tg_onnx_call *c) {
    return tg_onnx_choice(c, "approximate", (const char *[]){"none", "tanh", NULL});
}

static tg_node *gelu(tg_onnx_call *c) { return tg_compose_gelu(c->b, tg_onnx_input(c, 0), approximates(c)); }

static tg_node *geglu(tg_onnx_call *c) {
    return gated(c, tg_compose_gelu(c->b, tg_compose_widen(c->b, tg_onnx_input(c, 0)), approximates(c)));
}

const tg_onnx_op tg_onnx_activations_ops[] = {
    {"Celu", 12, TG_FLOAT, activate, 0},
    {"Elu", 1, TG_FLOAT, activate, 0},
    {"GeGLU", 29, TG_FLOAT, geglu, 0},
    {"Gelu", 20, TG_FLOAT, gelu, 0},
    {"HardSigmoid", 1, TG_FLOAT, activate, 0},
    {"HardSwish", 14, TG_FLOAT, activate, 0},
    {"LeakyRelu", 1, TG_FLOAT, activate, 0},
    {"Mish", 18, TG_FLOAT, activate, 0},
    {"PRelu", 1, TG_NUMBER, parametric_relu, 0},
    {"Selu", 1, TG_FLOAT, activate, 0},
    {"Shrink", 9, TG_NUMBER, activate, 0},
    {"Softplus", 1, TG_FLOAT, activate, 0},
    {"Softsign", 1, TG_FLOAT, activate, 0},
    {"SwiGLU", 28, TG_FLOAT, swiglu, 0},
    {"Swish", 24, TG_FLOAT, activate, 0},
    {"ThresholdedRelu", 10, TG_FLOAT, activate, 0},
    {0},
};
