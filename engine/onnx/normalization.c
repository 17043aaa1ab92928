/* Normalisation. Statistics of f16 and bf16 are taken in f32, and the result is rounded once. */
#include "engine/ops/normalization.h"

#include "engine/onnx/network.h"

static double epsilon_of(tg_onnx_call *c) { return tg_onnx_float(c, "epsilon", 1e-5F); }

static tg_dtype stash_dtype(tg_onnx_call *c) {
    tg_dtype dtype = tg_onnx_dtype_or(c, "stash_type", TG_F32);
    tg_expect_dtype(c->b, &(tg_type){.dtype = dtype}, TG_FLOAT);
    return dtype;
}

/* An input, which may be NULL, in a dtype whose statistics are at least as precise as `stash_type` asks. */
static tg_node *stashed(tg_onnx_call *c, tg_node *x) {
    return x && stash_dtype(c) == TG_F64 ? tg_build_cast(c->b, x, TG_F64) : x;
}

static uint32_t normalized_axes(tg_onnx_call *c, const tg_node *x) {
    return axes_from(tg_resolve_axis(c->b, tg_onnx_int(c, "axis", -1), tg_rank_of(x)), tg_rank_of(x));
}

static tg_node *layer_norm(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *scale = stashed(c, tg_onnx_input(c, 1));
    tg_node *offset = stashed(c, tg_onnx_optional_input(c, 2));
    tg_layer_norm_nodes nodes =
        tg_compose_layer_norm(b, stashed(c, x), scale, offset, normalized_axes(c, x), epsilon_of(c));
    if (c->output_count > 1) c->outputs[1] = tg_build_cast(b, nodes.mean, stash_dtype(c));
    if (c->output_count > 2) c->outputs[2] = tg_build_cast(b, nodes.inverse_deviation, stash_dtype(c));
    return tg_build_cast(b, nodes.result, x->type.dtype);
}

static tg_node *rms_norm(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_compose_widen(b, stashed(c, tg_onnx_input(c, 0))), *scale = tg_onnx_input(c, 1);
    tg_expect_dtype(b, &scale->type, TG_FLOAT);
    tg_node *power = tg_compose_mean(b, squared(b, x), normalized_axes(c, x), true);
    tg_node *unit = mul(b, x, one_over(b, sqrt_of(b, add_k(b, power, epsilon_of(c)))));
    tg_node *factors = tg_build_broadcast(b, tg_build_cast(b, scale, x->type.dtype), &x->type.shape);
    return tg_build_cast(b, mul(b, unit, factors), scale->type.dtype);
}

/* An input with one element for each place along axis 1 of `x`, which broadcasts with that. */
static tg_node *per_channel(tg_onnx_call *c, int index, const char *name, const tg_node *x) {
    tg_node *given = tg_onnx_input(c, index);
    tg_require_shape(c->b, given, name, &(tg_shape){1, {tg_dim_of(x, CHANNEL_AXIS)}});
    return tg_compose_align_first(c->b, given, tg_rank_of(x) - 1);
}

static tg_node *instance_norm(tg_onnx_call *c) {
    tg_node *x = image(c), *scale = per_channel(c, 1, "scale", x), *offset = per_channel(c, 2, "B", x);
    return tg_compose_layer_norm(c->b, x, scale, offset, spatial_axes(x), epsilon_of(c)).result;
}

/* Before opset 21, the scale and the bias have one element for each group. */
static tg_node *group_norm(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *parameters[2];
    tg_expect_axes(b, x, "X", FIRST_SPATIAL_AXIS);
    tg_size count = tg_fixed_size(b, tg_onnx_int(c, tg_onnx_required(c, "num_groups"), 0));
    tg_node *groups = split_into(b, stashed(c, x), CHANNEL_AXIS, count);
    for (int i = 0; i < TG_COUNT(parameters); i++) {
        tg_node *given = stashed(c, per_channel(c, 1 + i, i ? "bias" : "scale", c->opset < 21 ? groups : x));
        parameters[i] = c->opset < 21 ? given : split_into(b, given, 0, count);
    }
    tg_node *result =
        tg_compose_layer_norm(b, groups, parameters[0], parameters[1], spatial_axes(groups), epsilon_of(c)).result;
    return tg_build_reshape(b, tg_build_cast(b, result, x->type.dtype), &x->type.shape);
}

/* Replaces the statistics by the batch's own, and gives their running averages as outputs 1 and 2. */
static void learn_statistics(tg_onnx_call *c, tg_node *x, bool is_spatial, tg_batch_statistics *statistics) {
    tg_builder *b = c->b;
    uint32_t axes = 1U | (is_spatial ? spatial_axes(x) : 0);
    double momentum = tg_onnx_float(c, "momentum", 0.9F);
    x = tg_compose_widen(b, x);
    statistics->mean = tg_compose_mean(b, x, axes, true);
    statistics->variance = tg_compose_mean(b, squared(b, sub(b, x, statistics->mean)), axes, true);
    for (int i = 1; i <= 2 && i < c->output_count; i++) {
        tg_node *old = tg_onnx_input(c, 2 + i);
        tg_node *batch = tg_build_reshape(b, i == 1 ? statistics->mean : statistics->variance, &old->type.shape);
        tg_node *kept = mul_k(b, tg_build_cast(b, old, x->type.dtype), momentum);
        c->outputs[i] = tg_build_cast(b, add(b, kept, mul_k(b, batch, 1 - momentum)), old->type.dtype);
    }
}

static bool trains(tg_onnx_call *c) {
    if (c->opset < 7) return !tg_onnx_flag(c, "is_test", false);
    return c->opset < 14 ? c->output_count > 1 : tg_onnx_flag(c, "training_mode", false);
}

static tg_node *batch_norm(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *given[4];
    tg_expect_axes(b, x, "X", FIRST_SPATIAL_AXIS);
    tg_onnx_float(c, "momentum", 0);                    /* it only concerns training */
    bool is_spatial = tg_onnx_flag(c, "spatial", true); /* without it, the statistics have more axes */
    for (int i = 0; i < TG_COUNT(given); i++) {
        tg_expect_dtype(b, &tg_onnx_input(c, 1 + i)->type, TG_FLOAT);
        given[i] = tg_compose_align_first(b, tg_onnx_input(c, 1 + i), tg_rank_of(x) - 1);
    }
    tg_batch_statistics statistics = {given[2], given[3], given[1], given[0],
                                      tg_build_scalar(b, TG_F64, epsilon_of(c))};
    if (trains(c)) learn_statistics(c, x, is_spatial, &statistics);
    return tg_compose_batch_normalization(b, x, &statistics);
}

static tg_node *mean_variance_norm(tg_onnx_call *c) {
    static const int64_t all_but_channels[] = {0, 2, 3};
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *wide = tg_compose_widen(b, x);
    tg_onnx_ints given = tg_onnx_optional_ints(c, "axes", TG_ONNX_NEVER_INPUT, 0);
    if (!given.items) given = (tg_onnx_ints){3, all_but_channels};
    uint32_t axes =
        given.count ? tg_resolve_axes(b, given.count, given.items, tg_rank_of(x)) : tg_all_axes(tg_rank_of(x));
    tg_node *centred = sub(b, wide, tg_compose_mean(b, wide, axes, true));
    tg_node *deviation = sqrt_of(b, tg_compose_mean(b, squared(b, centred), axes, true));
    return tg_build_cast(b, over(b, centred, add_k(b, deviation, tg_onnx_float(c, "epsilon", 1e-9F))), x->type.dtype);
}

static tg_node *lp_norm(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *wide = tg_compose_widen(b, x);
    int64_t p = tg_onnx_int(c, "p", 2);
    if (p != 1 && p != 2) tg_reject(b, "'p' must be 1 or 2, not %L", p);
    uint32_t axis = 1U << tg_resolve_axis(b, tg_onnx_int(c, "axis", -1), tg_rank_of(x));
    tg_node *norm = tg_compose_reduce(b, TG_OP_REDUCE_SUM, p == 1 ? abs_of(b, wide) : squared(b, wide), axis, true);
    if (p == 2) norm = sqrt_of(b, norm);
    return tg_build_cast(b, unless_k(b, over(b, wide, norm), equals_k(b, norm, 0), 0), x->type.dtype);
}

static tg_node *local_response_norm(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_expect_axes(c->b, x, "X", FIRST_SPATIAL_AXIS);
    int64_t width = tg_onnx_int(c, tg_onnx_required(c, "size"), 0);
    tg_local_response response = {tg_onnx_float(c, "bias", 1), tg_onnx_float(c, "alpha", 1e-4F) / (double)width,
                                  tg_onnx_float(c, "beta", 0.75)};
    return tg_compose_local_response(c->b, x, CHANNEL_AXIS, width, response);
}

const tg_onnx_op tg_onnx_normalization_ops[] = {
    {"BatchNormalization", 1, TG_FLOAT, batch_norm, 0},
    {"GroupNormalization", 18, TG_FLOAT, group_norm, 0},
    {"InstanceNormalization", 1, TG_FLOAT, instance_norm, 0},
    {"LRN", 1, TG_FLOAT, local_response_norm, 0},
    {"LayerNormalization", 1, TG_FLOAT, layer_norm, 0}, /* ONNX Runtime's optimiser writes it into older opsets */
    {"LpNormalization", 1, TG_FLOAT, lp_norm, 0},
    {"MeanVarianceNormalization", 9, TG_FLOAT, mean_variance_norm, 0},
    {"RMSNormalization", 23, TG_FLOAT, rms_norm, 0},
    {0},
};
