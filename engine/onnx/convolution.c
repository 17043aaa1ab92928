/* Convolution, pooling and batch normalisation, on tensors of [batch, channels, lengths...]. */
#include "engine/onnx/importer.h"
#include "engine/ops/formula.h"
#include "engine/ops/normalization.h"
#include "engine/ops/windows.h"

enum { CHANNEL_AXIS = 1, FIRST_SPATIAL_AXIS = 2 };

static tg_node *image(tg_onnx_call *c) {
    tg_expect_axes(c->b, tg_onnx_input(c, 0), "X", FIRST_SPATIAL_AXIS + 1);
    return tg_onnx_input(c, 0);
}

/* NULL if the attribute is absent. */
static const int64_t *listed(tg_onnx_call *c, const char *name, int count) {
    tg_onnx_ints list = tg_onnx_optional_ints(c, name, TG_ONNX_NEVER_INPUT, 0);
    if (list.items && list.count != count) tg_reject(c->b, "'%s' takes %d numbers, not %d", name, count, list.count);
    return list.items;
}

/* `filter` is NULL for pooling. */
static tg_windows read_windows(tg_onnx_call *c, const tg_node *x, const tg_node *filter) {
    enum { NOTSET, VALID, SAME_UPPER, SAME_LOWER };
    tg_builder *b = c->b;
    int rank = tg_rank_of(x) - FIRST_SPATIAL_AXIS;
    int padding = tg_onnx_choice(c, "auto_pad", (const char *[]){"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL});
    const int64_t *widths = listed(c, filter ? "kernel_shape" : tg_onnx_required(c, "kernel_shape"), rank);
    const int64_t *strides = listed(c, "strides", rank), *dilations = listed(c, "dilations", rank);
    const int64_t *pads = listed(c, "pads", 2 * rank);
    tg_windows windows = tg_unit_windows(b, FIRST_SPATIAL_AXIS, rank);
    for (int i = 0; i < rank; i++) {
        tg_window *w = &windows.along[i];
        if (filter) w->width = tg_dim_of(filter, FIRST_SPATIAL_AXIS + i);
        if (filter && widths)
            tg_require(b, w->width, TG_EQUAL, tg_fixed_size(b, widths[i]), "'kernel_shape' is not that of %T",
                       &filter->type);
        if (widths) w->width = tg_fixed_size(b, widths[i]);
        if (strides) w->stride = strides[i];
        if (dilations) w->dilation = dilations[i];
        if (!pads || padding != NOTSET) continue;
        w->before = tg_fixed_size(b, pads[i]);
        w->after = tg_fixed_size(b, pads[rank + i]);
    }
    tg_fit_windows(b, &windows, &x->type.shape, padding >= SAME_UPPER);
    for (int i = 0; padding == SAME_LOWER && i < rank; i++) {
        tg_size more = windows.along[i].after;
        windows.along[i].after = windows.along[i].before;
        windows.along[i].before = more;
    }
    return windows;
}

/* Kernels want the channels last. The transposes between two such ops cancel when the graph is compiled. */
static tg_node *to_channels_last(tg_builder *b, tg_node *x, tg_windows *windows) {
    windows->first_axis = CHANNEL_AXIS;
    return tg_to_channels_last(b, x, windows->rank, true);
}

static tg_node *convolve(tg_builder *b, tg_node *x, tg_node *filter, tg_windows windows) {
    int last = tg_rank_of(x) - 1;
    x = to_channels_last(b, x, &windows);
    filter = tg_compose_move_axis(b, tg_compose_move_axis(b, filter, CHANNEL_AXIS, last), 0, last);
    return tg_compose_convolution(b, x, filter, &windows);
}

tg_node *tg_onnx_convolve(tg_onnx_call *c, tg_node *x, tg_node *filter, tg_node *bias) {
    tg_builder *b = c->b;
    tg_expect_axes(b, x, "X", FIRST_SPATIAL_AXIS + 1);
    tg_expect_rank(b, filter, "W", tg_rank_of(x));
    int64_t groups = tg_onnx_int(c, "group", 1);
    tg_size channels = tg_size_mul(c->sizes, tg_dim_of(filter, CHANNEL_AXIS), tg_fixed_size(b, groups));
    tg_require(b, tg_dim_of(x, CHANNEL_AXIS), TG_EQUAL, channels, "%T does not have the %S channels that %T takes",
               &x->type, channels, &filter->type);
    tg_windows windows = read_windows(c, x, filter);
    tg_node *result = convolve(b, x, filter, windows);
    if (bias) {
        tg_require_shape(b, bias, "B", &(tg_shape){1, {tg_dim_of(filter, 0)}});
        result = add(b, result, bias);
    }
    return tg_compose_move_axis(b, result, tg_rank_of(x) - 1, CHANNEL_AXIS);
}

static tg_node *conv(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *filter = tg_onnx_input(c, 1);
    return tg_onnx_convolve(c, x, filter, tg_onnx_optional_input(c, 2));
}

/* With ceil_mode, a last window may hang over the padding, if it starts before that. */
static tg_windows pooling_windows(tg_onnx_call *c, const tg_node *x, tg_size *out_overhangs) {
    tg_windows windows = read_windows(c, x, NULL);
    bool rounds_up = tg_onnx_flag(c, "ceil_mode", false);
    for (int i = 0; i < windows.rank; i++) {
        tg_window *w = &windows.along[i];
        out_overhangs[i] = tg_fixed_size(c->b, rounds_up ? w->stride - 1 : 0);
        if (!rounds_up) continue;
        tg_size starts = tg_size_add(c->sizes, tg_dim_of(x, FIRST_SPATIAL_AXIS + i), w->before);
        tg_windows one = {FIRST_SPATIAL_AXIS + i, 1, {*w}};
        one.along[0].after = tg_size_add(c->sizes, w->after, out_overhangs[i]);
        tg_fit_windows(c->b, &one, &x->type.shape, false);
        *w = one.along[0];
        w->count = tg_size_min(c->sizes, w->count, tg_size_ceil_div(c->sizes, starts, tg_fixed_size(c->b, w->stride)));
    }
    return windows;
}

static tg_node *max_pool(tg_onnx_call *c) {
    tg_size overhangs[TG_MAX_RANK];
    tg_windows windows = pooling_windows(c, image(c), overhangs);
    if (c->output_count > 1) tg_fail(c->b, TG_UNSUPPORTED, "the output Indices is not supported");
    tg_onnx_flag(c, "storage_order", false); /* it only concerns that output */
    tg_node *x = to_channels_last(c->b, image(c), &windows);
    return tg_from_channels_last(c->b, tg_compose_pool(c->b, TG_OP_REDUCE_MAX, x, &windows), windows.rank, true);
}

static tg_node *average_of(tg_builder *b, tg_node *x, tg_windows windows) {
    x = to_channels_last(b, x, &windows);
    return tg_from_channels_last(b, tg_compose_average_pool(b, x, &windows), windows.rank, true);
}

static tg_node *average_pool(tg_onnx_call *c) {
    tg_node *x = image(c);
    tg_size overhangs[TG_MAX_RANK], before[TG_MAX_RANK], after[TG_MAX_RANK], zero = tg_fixed_size(c->b, 0);
    tg_windows windows = pooling_windows(c, x, overhangs);
    if (!tg_onnx_flag(c, "count_include_pad", false)) return average_of(c->b, x, windows);
    for (int axis = 0; axis < FIRST_SPATIAL_AXIS; axis++) before[axis] = after[axis] = zero;
    for (int i = 0; i < windows.rank; i++) {
        tg_window *w = &windows.along[i];
        before[FIRST_SPATIAL_AXIS + i] = w->before;
        after[FIRST_SPATIAL_AXIS + i] = tg_size_sub(c->sizes, w->after, overhangs[i]);
        w->before = zero;
        w->after = overhangs[i];
    }
    return average_of(c->b, tg_compose_pad(c->b, x, before, after, like(c->b, x, 0)), windows);
}

static uint32_t spatial_axes(const tg_node *x) { return tg_all_axes(tg_rank_of(x)) & ~tg_all_axes(FIRST_SPATIAL_AXIS); }

static tg_node *global_average_pool(tg_onnx_call *c) {
    return tg_compose_mean(c->b, image(c), spatial_axes(image(c)), true);
}

static tg_node *global_max_pool(tg_onnx_call *c) {
    return tg_compose_reduce(c->b, TG_OP_REDUCE_MAX, image(c), spatial_axes(image(c)), true);
}

static tg_node *batch_normalization(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *given[4];
    tg_expect_axes(b, x, "X", FIRST_SPATIAL_AXIS);
    bool trains = c->opset < 7 ? !tg_onnx_flag(c, "is_test", false) : tg_onnx_flag(c, "training_mode", false);
    if (trains || c->output_count > 1) tg_fail(b, TG_UNSUPPORTED, "training mode is not supported");
    tg_onnx_float(c, "momentum", 0);  /* it only concerns training */
    tg_onnx_flag(c, "spatial", true); /* without it, the statistics have more axes */
    for (int i = 0; i < TG_COUNT(given); i++) {
        tg_expect_dtype(b, &tg_onnx_input(c, 1 + i)->type, TG_FLOAT);
        given[i] = tg_compose_align_first(b, tg_onnx_input(c, 1 + i), tg_rank_of(x) - 1);
    }
    tg_node *epsilon = tg_build_scalar(b, TG_F64, tg_onnx_float(c, "epsilon", 1e-5F));
    return tg_compose_batch_normalization(b, x,
                                          &(tg_batch_statistics){given[2], given[3], given[1], given[0], epsilon});
}

const tg_onnx_op tg_onnx_convolution_ops[] = {
    {"AveragePool", 1, TG_FLOAT, average_pool, 0},
    {"BatchNormalization", 1, TG_FLOAT, batch_normalization, 0},
    {"Conv", 1, TG_FLOAT, conv, 0},
    {"GlobalAveragePool", 1, TG_FLOAT, global_average_pool, 0},
    {"GlobalMaxPool", 1, TG_FLOAT, global_max_pool, 0},
    {"MaxPool", 1, TG_NUMBER, max_pool, 0},
    {0},
};
