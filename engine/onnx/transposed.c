/* The ops that spread each element back over a window, as the gradients of a convolution and of its patches do. */
#include "engine/onnx/network.h"
#include "engine/ops/gather.h"

tg_size tg_onnx_covered_length(tg_builder *b, const tg_window *w, tg_size count) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size one = tg_fixed_size(b, 1);
    if (w->stride < 1 || w->dilation < 1)
        tg_reject(b, "strides and dilations are at least 1, not %L", tg_min(w->stride, w->dilation));
    tg_require(b, one, TG_AT_MOST, w->width, "a window is at least 1 wide, not %S", w->width);
    tg_size last_start = tg_size_mul(sizes, tg_size_sub(sizes, count, one), tg_fixed_size(b, w->stride));
    tg_size last_tap = tg_size_mul(sizes, tg_size_sub(sizes, w->width, one), tg_fixed_size(b, w->dilation));
    return tg_size_add(sizes, tg_size_add(sizes, last_start, last_tap), one);
}

/* The windows of the convolution that would take the result back to `x`, and the result's lengths. */
static tg_windows transposed_windows(tg_onnx_call *c, const tg_node *x, const tg_node *filter, tg_size *out_lengths) {
    tg_builder *b = c->b;
    tg_sizes *sizes = c->sizes;
    int rank = tg_rank_of(x) - FIRST_SPATIAL_AXIS;
    tg_onnx_padding padding;
    tg_windows windows = tg_onnx_given_windows(c, rank, filter->type.shape.dims + FIRST_SPATIAL_AXIS, &padding);
    const int64_t *extras = tg_onnx_listed(c, "output_padding", rank);
    /* Some exporters list the batch and the channels too. */
    int listed = tg_onnx_optional_sizes(c, "output_shape", TG_ONNX_NEVER_INPUT, 0).count == rank + 2 ? rank + 2 : rank;
    const int64_t *wanted = tg_onnx_listed(c, "output_shape", listed);
    for (int i = 0; i < rank; i++) {
        tg_window *w = &windows.along[i];
        w->count = tg_dim_of(x, FIRST_SPATIAL_AXIS + i);
        tg_size full =
            tg_size_add(sizes, tg_onnx_covered_length(b, w, w->count), tg_fixed_size(b, extras ? extras[i] : 0));
        if (!wanted && padding < TG_ONNX_SAME_UPPER) {
            out_lengths[i] = tg_size_sub(sizes, full, tg_size_add(sizes, w->before, w->after));
            continue;
        }
        out_lengths[i] = wanted ? tg_fixed_size(b, wanted[listed - rank + i])
                                : tg_size_mul(sizes, w->count, tg_fixed_size(b, w->stride));
        tg_size excess = tg_size_max(sizes, tg_size_sub(sizes, full, out_lengths[i]), tg_fixed_size(b, 0));
        tg_size half = tg_size_div(sizes, excess, tg_fixed_size(b, 2));
        w->before = padding == TG_ONNX_SAME_UPPER ? half : tg_size_sub(sizes, excess, half);
    }
    return windows;
}

static tg_node *conv_transpose(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = image(c), *filter = tg_onnx_input(c, 1), *bias = tg_onnx_optional_input(c, 2);
    int last = tg_rank_of(x) - 1;
    tg_expect_rank(b, filter, "W", last + 1);
    tg_require(b, tg_dim_of(x, CHANNEL_AXIS), TG_EQUAL, tg_dim_of(filter, 0),
               "%T does not have the channels that %T takes", &x->type, &filter->type);
    tg_size dims[TG_MAX_RANK] = {tg_dim_of(x, 0)};
    tg_windows windows = transposed_windows(c, x, filter, dims + 1);
    windows.first_axis = 1;
    dims[last] = tg_size_mul(c->sizes, tg_dim_of(filter, 1), tg_fixed_size(b, tg_onnx_int(c, "group", 1)));
    tg_shape shape = tg_checked_shape(b, last + 1, dims);
    filter = tg_compose_move_axis(b, tg_compose_move_axis(b, filter, 1, last), 0, last);
    x = tg_compose_move_axis(b, x, CHANNEL_AXIS, last);
    tg_node *result = tg_compose_convolution_input_gradient(b, &shape, filter, x, &windows);
    if (bias) {
        tg_require_shape(b, bias, "B", &(tg_shape){1, {dims[last]}});
        result = add(b, result, bias);
    }
    return tg_compose_move_axis(b, result, last, CHANNEL_AXIS);
}

/* Each tap adds a row of all images and channels to the pixel that it falls on. */
static tg_node *col2im(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    tg_expect_rank(b, x, "input", 3);
    tg_onnx_sizes lengths = tg_onnx_required_sizes(c, "image_shape", TG_ONNX_ALWAYS_INPUT, 1);
    tg_onnx_sizes widths = tg_onnx_required_sizes(c, "block_shape", TG_ONNX_ALWAYS_INPUT, 2);
    if (widths.count != lengths.count) tg_reject(b, "'image_shape' and 'block_shape' differ in length");
    tg_shape plane = {2, {tg_fixed_size(b, 1), tg_fixed_size(b, 1)}};
    tg_shape given = tg_checked_shape(b, lengths.count, lengths.items);
    tg_append_dims(b, &plane, &given, 0, given.rank);
    tg_windows windows = tg_onnx_windows(c, &plane, widths.items);
    tg_size area = tg_shape_elements(c->sizes, &plane);
    tg_node *pixels = tg_build_reshape(b, tg_compose_counting(b, area), &plane);
    pixels = tg_compose_merge_axes(b, tg_compose_taps(b, pixels, &windows, like(b, pixels, -1)), 0, plane.rank);
    tg_require(b, tg_dim_of(x, 2), TG_EQUAL, tg_dim_of(pixels, 0), "%T does not have a column for each of %S blocks",
               &x->type, tg_dim_of(pixels, 0));

    tg_size taps = tg_dim_of(pixels, 1), channels = tg_size_div(c->sizes, tg_dim_of(x, 1), taps);
    tg_require(b, tg_dim_of(x, 1), TG_EQUAL, tg_size_mul(c->sizes, channels, taps),
               "axis 1 of %T does not divide into blocks of %S", &x->type, taps);
    tg_node *rows = tg_build_transpose(b, split_axis(b, x, 1, channels, taps), (int64_t[]){3, 2, 0, 1});
    tg_node *zeros = tg_compose_full(b, &(tg_shape){3, {area, tg_dim_of(x, 0), channels}}, x->type.dtype, 0);
    tg_node *sums = tg_compose_scatter_rows(b, TG_OP_ADD, zeros, pixels, rows);
    plane.dims[0] = tg_dim_of(x, 0);
    plane.dims[CHANNEL_AXIS] = channels;
    return tg_build_reshape(b, tg_compose_move_axis(b, sums, 0, 2), &plane);
}

const tg_onnx_op tg_onnx_transposed_ops[] = {
    {"Col2Im", 18, TG_NUMBER, col2im, 0},
    {"ConvTranspose", 1, TG_FLOAT, conv_transpose, 0},
    {0},
};
