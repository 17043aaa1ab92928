/* Pooling is one reduction over the taps of each window, so it fuses into a single kernel. */
#include "engine/ops/formula.h"
#include "engine/ops/slopes.h"
#include "engine/ops/windows.h"
#include "engine/typed.h"

tg_node *tg_compose_pool(tg_builder *b, tg_primitive reduction, tg_node *x, const tg_windows *windows) {
    tg_node *identity = tg_build_number(b, x->type.dtype, tg_reduction_identity(reduction, x->type.dtype));
    tg_node *y = tg_build_reduce(b, reduction, tg_compose_taps(b, x, windows, identity),
                                 1U << (windows->first_axis + windows->rank));
    return reduction == TG_OP_REDUCE_MAX ? tg_with_window_slope(b, y, tg_pull_max_pool, x, NULL, windows) : y;
}

/* How many taps of each window fall on `x`. */
static tg_node *count_taps(tg_builder *b, const tg_node *x, const tg_windows *windows, tg_dtype dtype) {
    tg_size taps = tg_fixed_size(b, 1);
    tg_shape image = x->type.shape;
    bool is_padded = false;
    for (int axis = 0, i = -windows->first_axis; axis < image.rank; axis++, i++) {
        if (i < 0 || i >= windows->rank) {
            image.dims[axis] = tg_fixed_size(b, 1);
            continue;
        }
        is_padded |= !tg_size_is(windows->along[i].before, 0) || !tg_size_is(windows->along[i].after, 0);
        taps = tg_size_mul(&b->module->sizes, taps, windows->along[i].width);
    }
    if (!is_padded) return tg_build_cast(b, tg_build_size(b, taps), dtype);
    return tg_compose_pool(b, TG_OP_REDUCE_SUM, tg_build_broadcast(b, tg_build_scalar(b, dtype, 1), &image), windows);
}

tg_node *tg_compose_average_pool(tg_builder *b, tg_node *x, const tg_windows *windows) {
    tg_expect_dtype(b, &x->type, TG_FLOAT);
    tg_node *taps = tg_compose_widen(b, tg_compose_taps(b, x, windows, like(b, x, 0)));
    tg_node *sums = tg_build_reduce(b, TG_OP_REDUCE_SUM, taps, 1U << (windows->first_axis + windows->rank));
    return tg_build_cast(b, over(b, sums, count_taps(b, x, windows, sums->type.dtype)), x->type.dtype);
}

static tg_node *pool_by(tg_builder *b, tg_node *x, const tg_window_arguments *arguments, int spatial_rank,
                        bool averages) {
    bool channels_first = tg_has_channels_first(b, arguments->data_format, spatial_rank);
    tg_expect_rank(b, x, "input", spatial_rank + 2);
    x = tg_to_channels_last(b, x, spatial_rank, channels_first);
    tg_windows windows = tg_parse_windows(b, arguments, &x->type.shape, spatial_rank);
    x = averages ? tg_compose_average_pool(b, x, &windows) : tg_compose_pool(b, TG_OP_REDUCE_MAX, x, &windows);
    return tg_from_channels_last(b, x, spatial_rank, channels_first);
}

static tg_node *pool_over(tg_builder *b, tg_op_call *c, int spatial_rank) {
    tg_window_arguments arguments = {
        .widths = &c->in[1], .strides = &c->in[2], .padding = &c->in[3], .data_format = &c->in[4]};
    return pool_by(b, c->in[0].node, &arguments, spatial_rank, c->op->primitive == TG_OP_REDUCE_SUM);
}

static tg_node *pool1d(tg_builder *b, tg_op_call *c) { return pool_over(b, c, 1); }
static tg_node *pool2d(tg_builder *b, tg_op_call *c) { return pool_over(b, c, 2); }
static tg_node *pool3d(tg_builder *b, tg_op_call *c) { return pool_over(b, c, 3); }
static tg_node *pool_any(tg_builder *b, tg_op_call *c) { return pool_over(b, c, tg_rank_of(c->in[0].node) - 2); }

static tg_node *pool(tg_builder *b, tg_op_call *c) {
    tg_window_arguments arguments = {&c->in[1], &c->in[3], &c->in[4], &c->in[5], &c->in[6], NULL};
    return pool_by(b, c->in[0].node, &arguments, tg_rank_of(c->in[0].node) - 2, c->in[2].integer);
}

static tg_node *extract_patches(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_expect_rank(b, x, "images", 4);
    tg_window_arguments arguments = {
        .widths = &c->in[1], .strides = &c->in[2], .dilations = &c->in[3], .padding = &c->in[4]};
    tg_windows windows = tg_parse_windows(b, &arguments, &x->type.shape, 2);
    if (windows.rank != 2) tg_reject(b, "'sizes' must be 1 for the channels");
    return tg_compose_merge_axes(b, tg_compose_patches(b, x, &windows, like(b, x, 0)), 3, 6);
}

static const tg_parameter pooled[] = {TG_NEEDS("input", OPERAND),         TG_NEEDS("ksize", INTS),
                                      TG_NEEDS("strides", INTS),          TG_NEEDS("padding", TERM),
                                      TG_MAY_TAKE("data_format", STRING), {0}};

const tg_op tg_pooling_ops[] = {
    {"max_pool", pool_any, pooled, TG_NUMBER, TG_OP_REDUCE_MAX},
    {"max_pool1d", pool1d, pooled, TG_NUMBER, TG_OP_REDUCE_MAX},
    {"max_pool2d", pool2d, pooled, TG_NUMBER, TG_OP_REDUCE_MAX},
    {"max_pool3d", pool3d, pooled, TG_NUMBER, TG_OP_REDUCE_MAX},
    {"avg_pool", pool_any, pooled, TG_FLOAT, TG_OP_REDUCE_SUM},
    {"avg_pool1d", pool1d, pooled, TG_FLOAT, TG_OP_REDUCE_SUM},
    {"avg_pool2d", pool2d, pooled, TG_FLOAT, TG_OP_REDUCE_SUM},
    {"avg_pool3d", pool3d, pooled, TG_FLOAT, TG_OP_REDUCE_SUM},
    {"pool", pool,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("window_shape", INTS), TG_CHOOSES("pooling_type", "MAX|AVG"),
                   TG_MAY_TAKE("strides", INTS), TG_MAY_TAKE("padding", TERM), TG_MAY_TAKE("data_format", STRING),
                   TG_MAY_TAKE("dilations", INTS)),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"extract_patches", extract_patches,
     TG_PARAMETERS(TG_NEEDS("images", OPERAND), TG_NEEDS("sizes", INTS), TG_NEEDS("strides", INTS),
                   TG_NEEDS("rates", INTS), TG_NEEDS("padding", TERM)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_max_pool_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                        const char *padding, const char *data_format) {
    return TG_APPLY(where, graph, "max_pool", tg_give(input), tg_give_ints(ksize), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format));
}

tg_value tg_max_pool1d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                          const char *padding, const char *data_format) {
    return TG_APPLY(where, graph, "max_pool1d", tg_give(input), tg_give_ints(ksize), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format));
}

tg_value tg_max_pool2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                          const char *padding, const char *data_format) {
    return TG_APPLY(where, graph, "max_pool2d", tg_give(input), tg_give_ints(ksize), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format));
}

tg_value tg_max_pool3d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                          const char *padding, const char *data_format) {
    return TG_APPLY(where, graph, "max_pool3d", tg_give(input), tg_give_ints(ksize), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format));
}

tg_value tg_avg_pool_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                        const char *padding, const char *data_format) {
    return TG_APPLY(where, graph, "avg_pool", tg_give(input), tg_give_ints(ksize), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format));
}

tg_value tg_avg_pool1d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                          const char *padding, const char *data_format) {
    return TG_APPLY(where, graph, "avg_pool1d", tg_give(input), tg_give_ints(ksize), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format));
}

tg_value tg_avg_pool2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                          const char *padding, const char *data_format) {
    return TG_APPLY(where, graph, "avg_pool2d", tg_give(input), tg_give_ints(ksize), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format));
}

tg_value tg_avg_pool3d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                          const char *padding, const char *data_format) {
    return TG_APPLY(where, graph, "avg_pool3d", tg_give(input), tg_give_ints(ksize), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format));
}

tg_value tg_pool_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints window_shape, const char *pooling_type,
                    tg_ints strides, const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "pool", tg_give(input), tg_give_ints(window_shape), tg_give_string(pooling_type),
                    tg_give_ints(strides), tg_give_string(padding), tg_give_string(data_format),
                    tg_give_ints(dilations));
}

tg_value tg_extract_patches_at(tg_loc where, tg_graph *graph, tg_value images, tg_ints sizes, tg_ints strides,
                               tg_ints rates, const char *padding) {
    return TG_APPLY(where, graph, "extract_patches", tg_give(images), tg_give_ints(sizes), tg_give_ints(strides),
                    tg_give_ints(rates), tg_give_string(padding));
}
