/* Pooling by a norm, the places of maxima, and the way back from those. */
#include "engine/onnx/network.h"

static tg_node *column_major(tg_builder *b, tg_node *positions, const tg_shape *shape) {
    tg_node *result = like(b, positions, 0);
    for (int axis = shape->rank - 1; axis >= FIRST_SPATIAL_AXIS; axis--) {
        tg_node *length = tg_build_size(b, shape->dims[axis]);
        result = add(b, mul(b, result, length), tg_build_binary(b, TG_OP_REM, positions, length));
        positions = over(b, positions, length);
    }
    return result;
}

/* The lowest position that holds the maximum, since an argmax over the taps could choose the padding. */
tg_node *tg_onnx_max_pool_indices(tg_builder *b, tg_node *x, tg_node *maxima, const tg_windows *windows,
                                  bool is_column_major) {
    int rank = tg_rank_of(x);
    tg_shape plane = x->type.shape;
    plane.dims[0] = plane.dims[CHANNEL_AXIS] = tg_fixed_size(b, 1);
    tg_size area = tg_shape_elements(&b->module->sizes, &plane);
    tg_node *nowhere = tg_build_size(b, area), *taps = tg_compose_taps(b, x, windows, like(b, x, 0));
    tg_node *places = tg_compose_taps(b, tg_build_reshape(b, tg_compose_counting(b, area), &plane), windows, nowhere);
    tg_node *wins = either(b, is_equal(b, taps, tg_compose_align_first(b, maxima, rank + 1)), is_nan(b, taps));
    tg_node *positions = tg_build_reduce(b, TG_OP_REDUCE_MIN, pick(b, wins, places, nowhere), 1U << rank);
    if (is_column_major) positions = column_major(b, positions, &plane);
    tg_node *images = counting_as(b, tg_dim_of(x, 0), TG_I64, rank - 1);
    tg_node *planes = add(b, mul(b, images, tg_build_size(b, tg_dim_of(x, CHANNEL_AXIS))),
                          counting_as(b, tg_dim_of(x, CHANNEL_AXIS), TG_I64, rank - 2));
    return add(b, mul(b, planes, nowhere), positions);
}

static tg_shape unpooled_shape(tg_onnx_call *c, const tg_node *x) {
    tg_sizes *sizes = c->sizes;
    tg_onnx_padding padding;
    tg_windows windows = tg_onnx_given_windows(c, tg_rank_of(x) - FIRST_SPATIAL_AXIS, NULL, &padding);
    tg_shape shape = x->type.shape;
    for (int i = 0; i < windows.rank; i++) {
        const tg_window *w = &windows.along[i];
        tg_size *length = &shape.dims[FIRST_SPATIAL_AXIS + i];
        *length = tg_size_sub(sizes, tg_onnx_covered_length(c->b, w, *length), tg_size_add(sizes, w->before, w->after));
    }
    return tg_checked_shape(c->b, shape.rank, shape.dims);
}

static tg_node *max_unpool(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = image(c), *indices = tg_onnx_input(c, 1);
    require_same_shape(b, x, indices);
    tg_shape shape = unpooled_shape(c, x);
    tg_onnx_sizes wanted = tg_onnx_optional_sizes(c, "output_shape", TG_ONNX_ALWAYS_INPUT, 2);
    if (wanted.items) tg_expect_one_per_axis(b, x, "output_shape", wanted.count);
    for (int axis = 0; wanted.items && axis < shape.rank; axis++)
        tg_onnx_demand(c, is_equal(b, tg_build_size(b, wanted.items[axis]), tg_build_size(b, shape.dims[axis])),
                       TG_UNSUPPORTED,
                       "an output_shape that the windows do not imply is not supported: ONNX's releases differ on it");
    tg_size count = tg_shape_elements(c->sizes, &shape);
    indices = tg_compose_flatten(b, tg_checked_integers(b, indices, "the indices", tg_fixed_size(b, 0), count));
    tg_node *zeros = tg_compose_full(b, &(tg_shape){1, {count}}, x->type.dtype, 0);
    return tg_build_reshape(b, tg_build_scatter(b, TG_REPLACE, zeros, indices, tg_compose_flatten(b, x)), &shape);
}

static double order_of(tg_onnx_call *c) {
    int64_t p = tg_onnx_int(c, "p", 2);
    if (p < 1) tg_reject(c->b, "'p' must be at least 1, not %L", p);
    return (double)p;
}

static tg_node *powers(tg_onnx_call *c) {
    tg_node *x = abs_of(c->b, tg_compose_widen(c->b, image(c)));
    double p = order_of(c);
    return p == 1 ? x : p == 2 ? squared(c->b, x) : tg_compose_with_scalar(c->b, TG_OP_POW, x, p);
}

static tg_node *root(tg_onnx_call *c, tg_node *sums) {
    double p = order_of(c);
    tg_node *norms = p == 1   ? sums
                     : p == 2 ? sqrt_of(c->b, sums)
                              : tg_compose_with_scalar(c->b, TG_OP_POW, sums, 1 / p);
    return tg_build_cast(c->b, norms, image(c)->type.dtype);
}

static tg_node *lp_pool(tg_onnx_call *c) {
    tg_size overhangs[TG_MAX_RANK];
    tg_windows windows = tg_onnx_pooling_windows(c, image(c), overhangs);
    return root(c, tg_compose_pool(c->b, TG_OP_REDUCE_SUM, powers(c), &windows));
}

static tg_node *global_lp_pool(tg_onnx_call *c) {
    return root(c, tg_compose_reduce(c->b, TG_OP_REDUCE_SUM, powers(c), spatial_axes(image(c)), true));
}

const tg_onnx_op tg_onnx_pooling_ops[] = {
    {"GlobalLpPool", 1, TG_FLOAT, global_lp_pool, 0},
    {"LpPool", 1, TG_FLOAT, lp_pool, 0},
    {"MaxUnpool", 9, TG_FLOAT, max_unpool, 0},
    {0},
};
