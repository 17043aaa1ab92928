/* Convolution and pooling, on tensors of [batch, channels, lengths...]. */
#include "engine/onnx/network.h"

const int64_t *tg_onnx_listed(tg_onnx_call *c, const char *name, int count) {
    tg_onnx_ints list = tg_onnx_optional_ints(c, name, TG_ONNX_NEVER_INPUT, 0);
    if (list.items && list.count != count) tg_reject(c->b, "'%s' takes %d numbers, not %d", name, count, list.count);
    return list.items;
}

tg_windows tg_onnx_given_windows(tg_onnx_call *c, int rank, const tg_size *widths, tg_onnx_padding *out_padding) {
    tg_builder *b = c->b;
    *out_padding = tg_onnx_choice(c, "auto_pad", (const char *[]){"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL});
    const int64_t *stated = tg_onnx_listed(c, "kernel_shape", rank);
    if (!stated && !widths) tg_fail(b, TG_BAD_FILE, "attribute 'kernel_shape' is missing");
    const int64_t *strides = tg_onnx_listed(c, "strides", rank), *dilations = tg_onnx_listed(c, "dilations", rank);
    const int64_t *pads = tg_onnx_listed(c, "pads", 2 * rank);
    tg_windows windows = tg_unit_windows(b, FIRST_SPATIAL_AXIS, rank);
    for (int i = 0; i < rank; i++) {
        tg_window *w = &windows.along[i];
        w->width = stated ? tg_fixed_size(b, stated[i]) : widths[i];
        if (widths)
            tg_require(b, widths[i], TG_EQUAL, w->width, "'kernel_shape' has %S where W has %S", w->width, widths[i]);
        if (strides) w->stride = strides[i];
        if (dilations) w->dilation = dilations[i];
        if (!pads || *out_padding != TG_ONNX_NOTSET) continue;
        w->before = tg_fixed_size(b, pads[i]);
        w->after = tg_fixed_size(b, pads[rank + i]);
    }
    return windows;
}

tg_windows tg_onnx_windows(tg_onnx_call *c, const tg_shape *shape, const tg_size *widths) {
    tg_onnx_padding padding;
    tg_windows windows = tg_onnx_given_windows(c, shape->rank - FIRST_SPATIAL_AXIS, widths, &padding);
    tg_fit_windows(c->b, &windows, shape, padding >= TG_ONNX_SAME_UPPER);
    for (int i = 0; padding == TG_ONNX_SAME_LOWER && i < windows.rank; i++) {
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
    tg_windows windows = tg_onnx_windows(c, &x->type.shape, filter->type.shape.dims + FIRST_SPATIAL_AXIS);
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

/* Models pool globally with a window that is far wider than any image. A narrow one keeps its fixed width. */
static tg_size taps_within(tg_builder *b, const tg_window *w, tg_size padded_length) {
    enum { NARROW = 16 };
    tg_sizes *sizes = &b->module->sizes;
    if (w->width->highest <= NARROW) return w->width;
    return tg_size_min(sizes, w->width, tg_size_ceil_div(sizes, padded_length, tg_fixed_size(b, w->dilation)));
}

/* With ceil_mode, a last window may hang over the padding, if it starts before that. */
tg_windows tg_onnx_pooling_windows(tg_onnx_call *c, const tg_node *x, tg_size *out_overhangs) {
    tg_windows windows = tg_onnx_windows(c, &x->type.shape, NULL);
    bool rounds_up = tg_onnx_flag(c, "ceil_mode", false);
    for (int i = 0; i < windows.rank; i++) {
        tg_window *w = &windows.along[i];
        out_overhangs[i] = tg_fixed_size(c->b, rounds_up ? w->stride - 1 : 0);
        if (!rounds_up) continue;
        tg_size starts = tg_size_add(c->sizes, tg_dim_of(x, FIRST_SPATIAL_AXIS + i), w->before);
        tg_windows one = {FIRST_SPATIAL_AXIS + i, 1, {*w}};
        one.along[0].after = tg_size_add(c->sizes, w->after, out_overhangs[i]);
        tg_fit_windows(c->b, &one, &x->type.shape, false);
        one.along[0].width = taps_within(c->b, w, tg_size_add(c->sizes, starts, w->after));
        *w = one.along[0];
        w->count = tg_size_min(c->sizes, w->count, tg_size_ceil_div(c->sizes, starts, tg_fixed_size(c->b, w->stride)));
    }
    return windows;
}

static tg_node *max_pool(tg_onnx_call *c) {
    tg_size overhangs[TG_MAX_RANK];
    tg_windows windows = tg_onnx_pooling_windows(c, image(c), overhangs);
    tg_windows moved = windows;
    tg_node *x = to_channels_last(c->b, image(c), &moved);
    tg_node *maxima = tg_from_channels_last(c->b, tg_compose_pool(c->b, TG_OP_REDUCE_MAX, x, &moved), moved.rank, true);
    bool is_column_major = tg_onnx_flag(c, "storage_order", false);
    if (c->output_count > 1)
        c->outputs[1] = tg_onnx_max_pool_indices(c->b, image(c), maxima, &windows, is_column_major);
    return maxima;
}

static tg_node *average_of(tg_builder *b, tg_node *x, tg_windows windows) {
    x = to_channels_last(b, x, &windows);
    return tg_from_channels_last(b, tg_compose_average_pool(b, x, &windows), windows.rank, true);
}

static tg_node *average_pool(tg_onnx_call *c) {
    tg_node *x = image(c);
    tg_size overhangs[TG_MAX_RANK], before[TG_MAX_RANK], after[TG_MAX_RANK], zero = tg_fixed_size(c->b, 0);
    tg_windows windows = tg_onnx_pooling_windows(c, x, overhangs);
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

static tg_node *global_average_pool(tg_onnx_call *c) {
    return tg_compose_mean(c->b, image(c), spatial_axes(image(c)), true);
}

static tg_node *global_max_pool(tg_onnx_call *c) {
    return tg_compose_reduce(c->b, TG_OP_REDUCE_MAX, image(c), spatial_axes(image(c)), true);
}

const tg_onnx_op tg_onnx_convolution_ops[] = {
    {"AveragePool", 1, TG_FLOAT, average_pool, 0},
    {"Conv", 1, TG_FLOAT, conv, 0},
    {"GlobalAveragePool", 1, TG_FLOAT, global_average_pool, 0},
    {"GlobalMaxPool", 1, TG_FLOAT, global_max_pool, 0},
    {"MaxPool", 1, TG_NUMBER, max_pool, 0},
    {0},
};
