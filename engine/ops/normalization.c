/* Moments, and scaling by them. A variance is taken about the mean, so a large offset does not cancel. */
#include "engine/ops/normalization.h"

#include "engine/arguments.h"
#include "engine/ops/formula.h"
#include "engine/ops/math.h"
#include "engine/ops/windows.h"
#include "engine/typed.h"

static tg_node *give_moments(tg_builder *b, tg_op_call *c, tg_node *mean, tg_node *variance, uint32_t dropped_axes) {
    tg_node *moments[] = {mean, variance};
    for (int i = 0; i < TG_COUNT(moments); i++) {
        tg_node *moment = tg_compose_squeeze(b, tg_build_cast(b, moments[i], c->in[0].node->type.dtype), dropped_axes);
        TG_PUSH(&b->module->arena, &c->results, moment);
    }
    return NULL;
}

static tg_node *moments(tg_builder *b, tg_op_call *c) {
    tg_node *x = tg_compose_widen(b, c->in[0].node);
    uint32_t axes = tg_reduced_axes(b, x, &c->in[1]);
    tg_node *mean = tg_compose_mean(b, x, axes, true), *centred = sub(b, x, mean);
    return give_moments(b, c, mean, tg_compose_mean(b, mul(b, centred, centred), axes, true),
                        c->in[2].boolean ? 0 : axes);
}

/* 0 where the weights sum to 0. */
static tg_node *weighted_mean(tg_builder *b, tg_node *x, tg_node *weights, uint32_t axes) {
    tg_node *total = tg_compose_reduce(b, TG_OP_REDUCE_SUM, weights, axes, true);
    tg_node *sum = tg_compose_reduce(b, TG_OP_REDUCE_SUM, mul(b, x, weights), axes, true);
    tg_node *has_weight = tg_compose_with_scalar(b, TG_OP_NE, total, 0);
    return or_zero(b, has_weight, over(b, sum, pick(b, has_weight, total, like(b, x, 1))));
}

static tg_node *weighted_moments(tg_builder *b, tg_op_call *c) {
    tg_node *x = tg_compose_widen(b, c->in[0].node);
    tg_node *weights =
        tg_build_cast(b, tg_term_to_tensor(b, "frequency_weights", c->in[2].term, &x->type.dtype), x->type.dtype);
    tg_shape shape = tg_broadcast_shapes(b, &x->type, &weights->type);
    weights = tg_build_broadcast(b, weights, &shape);
    uint32_t axes = tg_resolve_axes(b, c->in[1].count, c->in[1].integers, shape.rank);
    tg_node *mean = weighted_mean(b, x, weights, axes), *centred = sub(b, x, mean);
    return give_moments(b, c, mean, weighted_mean(b, mul(b, centred, centred), weights, axes),
                        c->in[3].boolean ? 0 : axes);
}

tg_node *tg_compose_batch_normalization(tg_builder *b, tg_node *x, const tg_batch_statistics *statistics) {
    tg_node *wide = tg_compose_widen(b, x);
    tg_dtype dtype = wide->type.dtype;
    tg_node *variance = tg_build_cast(b, statistics->variance, dtype);
    tg_node *factor = one_over(b, sqrt_of(b, add(b, variance, tg_build_cast(b, statistics->epsilon, dtype))));
    if (statistics->scale) factor = mul(b, factor, tg_build_cast(b, statistics->scale, dtype));
    tg_node *result = mul(b, sub(b, wide, tg_build_cast(b, statistics->mean, dtype)), factor);
    if (statistics->offset) result = add(b, result, tg_build_cast(b, statistics->offset, dtype));
    return tg_build_cast(b, result, x->type.dtype);
}

/* Statistics may be wider than the data, as they are in mixed precision. */
static tg_node *statistic(tg_builder *b, const tg_op_call *c, int index) {
    const tg_parameter *parameter = &c->op->parameters[index];
    const tg_argument *given = &c->in[index];
    if (!given->present) return NULL;
    tg_dtype dtype = c->in[0].node->type.dtype == TG_F64 ? TG_F64 : TG_F32;
    tg_node *x = tg_term_to_tensor(b, parameter->name, given->term, &dtype);
    tg_expect_dtype(b, &x->type, TG_FLOAT);
    return x;
}

static tg_node *batch_normalization(tg_builder *b, tg_op_call *c) {
    tg_node *given[5];
    for (int i = 0; i < TG_COUNT(given); i++) given[i] = statistic(b, c, i + 1);
    return tg_compose_batch_normalization(b, c->in[0].node,
                                          &(tg_batch_statistics){given[0], given[1], given[2], given[3], given[4]});
}

static tg_node *l2_normalize(tg_builder *b, tg_op_call *c) {
    tg_node *x = tg_compose_widen(b, c->in[0].node);
    uint32_t axes = tg_reduced_axes(b, x, &c->in[1]);
    tg_node *sum = tg_compose_reduce(b, TG_OP_REDUCE_SUM, tg_compose_squared_magnitude(b, x), axes, true);
    tg_node *scale = one_over(b, sqrt_of(b, tg_compose_with_scalar(b, TG_OP_MAX, sum, c->in[2].real)));
    return tg_build_cast(b, mul(b, x, tg_build_cast(b, scale, x->type.dtype)), c->in[0].node->type.dtype);
}

tg_node *tg_compose_local_response(tg_builder *b, tg_node *x, int axis, int64_t width, tg_local_response response) {
    tg_node *wide = tg_compose_widen(b, x);
    tg_windows neighbours = tg_unit_windows(b, axis, 1);
    neighbours.along[0].width = tg_fixed_size(b, width);
    tg_fit_windows(b, &neighbours, &x->type.shape, true);
    tg_node *energy = tg_compose_pool(b, TG_OP_REDUCE_SUM, squared(b, wide), &neighbours);
    energy = add_k(b, mul_k(b, energy, response.alpha), response.bias);
    tg_node *scale = tg_compose_with_scalar(b, TG_OP_POW, energy, -response.beta);
    return tg_build_cast(b, mul(b, wide, scale), x->type.dtype);
}

static tg_node *local_response_normalization(tg_builder *b, tg_op_call *c) {
    enum { INPUT, RADIUS, BIAS, ALPHA, BETA };
    const tg_argument *in = c->in;
    tg_expect_rank(b, in[INPUT].node, "input", 4);
    if (in[RADIUS].integer < 0 || in[RADIUS].integer > INT32_MAX)
        tg_reject(b, "'depth_radius' is out of range: %L", in[RADIUS].integer);
    tg_local_response response = {in[BIAS].real, in[ALPHA].real, in[BETA].real};
    return tg_compose_local_response(b, in[INPUT].node, 3, 2 * in[RADIUS].integer + 1, response);
}

const tg_op tg_normalization_ops[] = {
    {"moments", moments,
     TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_MAY_TAKE("axes", INTS), TG_DEFAULTS("keepdims", BOOL, false)), TG_NUMBER,
     TG_NO_PRIMITIVE},
    {"weighted_moments", weighted_moments,
     TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_NEEDS("axes", INTS), TG_NEEDS("frequency_weights", TERM),
                   TG_DEFAULTS("keepdims", BOOL, false)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {"batch_normalization", batch_normalization,
     TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_NEEDS("mean", TERM), TG_NEEDS("variance", TERM),
                   TG_MAY_TAKE("offset", TERM), TG_MAY_TAKE("scale", TERM), TG_NEEDS("variance_epsilon", TERM)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {"l2_normalize", l2_normalize,
     TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_MAY_TAKE("axis", INTS), TG_DEFAULTS("epsilon", FLOAT, 1e-12)), TG_INEXACT,
     TG_NO_PRIMITIVE},
    {"local_response_normalization", local_response_normalization,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_DEFAULTS("depth_radius", INT, 5), TG_DEFAULTS("bias", FLOAT, 1),
                   TG_DEFAULTS("alpha", FLOAT, 1), TG_DEFAULTS("beta", FLOAT, 0.5)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {0},
};

void tg_moments_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "moments", TG_ARGS(tg_give(x), tg_give_ints(axes), tg_give_bool(keepdims)), 2,
                           out_results);
}

void tg_weighted_moments_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, tg_value frequency_weights,
                            bool keepdims, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "weighted_moments",
                           TG_ARGS(tg_give(x), tg_give_ints(axes), tg_give(frequency_weights), tg_give_bool(keepdims)),
                           2, out_results);
}

tg_value tg_batch_normalization_at(tg_loc where, tg_graph *graph, tg_value x, tg_value mean, tg_value variance,
                                   tg_value offset, tg_value scale, double variance_epsilon) {
    return TG_APPLY(where, graph, "batch_normalization", tg_give(x), tg_give(mean), tg_give(variance),
                    tg_give_optional(offset), tg_give_optional(scale), tg_give_float(variance_epsilon));
}

tg_value tg_l2_normalize_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axis, double epsilon) {
    return TG_APPLY(where, graph, "l2_normalize", tg_give(x), tg_give_ints(axis), tg_give_float(epsilon));
}

tg_value tg_local_response_normalization_at(tg_loc where, tg_graph *graph, tg_value input, int depth_radius,
                                            double bias, double alpha, double beta) {
    return TG_APPLY(where, graph, "local_response_normalization", tg_give(input), tg_give_int(depth_radius),
                    tg_give_float(bias), tg_give_float(alpha), tg_give_float(beta));
}
