/* Sampling images at coordinates that a tensor gives. */
#include "engine/onnx/network.h"
#include "engine/ops/taps.h"

enum { LINEAR, NEAREST, CUBIC };
enum { ZEROS, BORDER, REFLECTION };

typedef struct sampler {
    int mode, padding;
    bool aligns_corners;
} sampler;

static tg_node *reflected(tg_builder *b, const sampler *s, tg_node *x, tg_size length) {
    double margin = s->aligns_corners ? 0 : 0.5;
    tg_node *span = add_k(b, size_as(b, length, x->type.dtype), 2 * margin - 1), *period = add(b, span, span);
    tg_node *distance = abs_of(b, add_k(b, x, margin));
    tg_node *phase = sub(b, distance, mul(b, period, floor_of(b, over(b, distance, period))));
    return unless_k(b, add_k(b, min_of(b, phase, sub(b, period, phase)), -margin), equals_k(b, span, 0), 0);
}

static tg_node *padded(tg_builder *b, const sampler *s, tg_node *places, tg_size length) {
    if (s->padding == ZEROS) return places;
    if (s->padding == REFLECTION) places = reflected(b, s, places, length);
    return clamped(b, places, add_k(b, size_as(b, length, places->type.dtype), -1));
}

static tg_taps taps_along(tg_builder *b, const sampler *s, tg_node *coordinates, tg_size length) {
    tg_filter filter = {s->mode == CUBIC, -0.75};
    tg_taps taps = s->mode == NEAREST
                       ? (tg_taps){tg_build_unary(b, TG_OP_ROUND, coordinates), like(b, coordinates, 1)}
                       : tg_taps_around(b, coordinates, filter, tg_fixed_size(b, tg_filter_radius(filter)), NULL);
    taps.places = padded(b, s, taps.places, length);
    return tg_settle_taps(b, taps, length);
}

/* Every tap of one with every tap of the other. */
static tg_taps joined(tg_builder *b, tg_taps outer, tg_taps inner, tg_size inner_length) {
    tg_node *places = tg_join_places(b, tg_compose_expand_dims(b, outer.places, 1U << 2),
                                     tg_compose_expand_dims(b, inner.places, 1U << 1), inner_length);
    tg_node *weights =
        mul(b, tg_compose_expand_dims(b, outer.weights, 1U << 2), tg_compose_expand_dims(b, inner.weights, 1U << 1));
    return (tg_taps){tg_compose_merge_axes(b, places, 1, 3), tg_compose_merge_axes(b, weights, 1, 3)};
}

/* Coordinates [batch, 1, points] for each spatial axis of `x` give [batch, channels, points]. */
static tg_node *sampled(tg_builder *b, const sampler *s, tg_node *x, int rank, tg_node *const *coordinates) {
    tg_taps taps = {0};
    for (int i = 0; i < rank; i++) {
        tg_size length = tg_dim_of(x, FIRST_SPATIAL_AXIS + i);
        tg_taps along = taps_along(b, s, coordinates[i], length);
        taps = taps.places ? joined(b, taps, along, length) : along;
    }
    tg_node *planes = tg_compose_merge_axes(b, x, FIRST_SPATIAL_AXIS, tg_rank_of(x));
    tg_node *values = tg_build_gather(b, planes, taps.places, 2, 1);
    if (s->mode == NEAREST) return tg_compose_squeeze(b, values, 1U << 2);
    values = tg_dtype_is(x->type.dtype, TG_FLOAT) ? tg_compose_widen(b, values) : tg_build_cast(b, values, TG_F64);
    tg_node *weights = tg_compose_expand_dims(b, tg_build_cast(b, taps.weights, values->type.dtype), 1U << 1);
    return tg_build_reduce(b, TG_OP_REDUCE_SUM, mul(b, values, weights), 1U << 2);
}

/* From [-1, 1]. */
static tg_node *in_pixels(tg_builder *b, const sampler *s, tg_node *x, tg_size length) {
    tg_node *n = size_as(b, length, x->type.dtype), *shifted = add_k(b, x, 1);
    if (s->aligns_corners) return mul(b, mul_k(b, shifted, 0.5), add_k(b, n, -1));
    return mul_k(b, add_k(b, mul(b, shifted, n), -1), 0.5);
}

static tg_node *grid_sample(tg_onnx_call *c) {
    static const char *const modes[][4] = {{"bilinear", "nearest", "bicubic"}, {"linear", "nearest", "cubic"}};
    tg_builder *b = c->b;
    sampler s = {tg_onnx_choice(c, "mode", modes[c->opset >= 20]),
                 tg_onnx_choice(c, "padding_mode", (const char *[]){"zeros", "border", "reflection", NULL}),
                 tg_onnx_flag(c, "align_corners", false)};
    tg_node *x = image(c), *grid = tg_compose_widen(b, tg_onnx_input(c, 1)), *coordinates[TG_MAX_RANK] = {0};
    int last = tg_rank_of(x) - 1, rank = last - 1;
    tg_expect_dtype(b, &grid->type, TG_FLOAT);
    tg_expect_rank(b, grid, "grid", last + 1);
    require_same_leading(b, x, grid, 1);
    tg_require_axes(b, grid, "grid", last, &(tg_shape){1, {tg_fixed_size(b, rank)}});
    tg_node *points = tg_compose_move_axis(b, tg_compose_merge_axes(b, grid, 1, last), 2, 1);
    for (int i = 0; i < rank; i++)
        coordinates[i] = in_pixels(b, &s, part_at(b, points, 1, rank - 1 - i), tg_dim_of(x, FIRST_SPATIAL_AXIS + i));
    tg_shape shape = {2, {tg_dim_of(x, 0), tg_dim_of(x, CHANNEL_AXIS)}};
    tg_append_dims(b, &shape, &grid->type.shape, 1, last);
    return tg_build_reshape(b, tg_build_cast(b, sampled(b, &s, x, rank, coordinates), x->type.dtype), &shape);
}

static tg_node *affine_grid(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *theta = tg_onnx_input(c, 0);
    bool aligns_corners = tg_onnx_flag(c, "align_corners", false);
    tg_onnx_sizes given = tg_onnx_required_sizes(c, "size", TG_ONNX_ALWAYS_INPUT, 1);
    if (given.count != 4 && given.count != 5) tg_reject(b, "'size' takes 4 or 5 numbers, not %d", given.count);
    tg_shape size = tg_checked_shape(b, given.count, given.items);
    int rank = size.rank - FIRST_SPATIAL_AXIS;
    tg_require_shape(b, theta, "theta",
                     &(tg_shape){3, {size.dims[0], tg_fixed_size(b, rank), tg_fixed_size(b, rank + 1)}});
    /* The matrix's columns, each as [batch, 1..., rank]. */
    tg_node *columns =
        tg_compose_expand_dims(b, tg_compose_move_axis(b, tg_compose_widen(b, theta), 2, 1), axes_from(2, rank + 1));
    tg_node *grid = part_at(b, columns, 1, rank);
    for (int i = 0; i < rank; i++) {
        tg_size length = size.dims[size.rank - 1 - i];
        tg_node *places = counting_as(b, length, grid->type.dtype, i + 1), *n = size_as(b, length, grid->type.dtype);
        tg_node *fractions = aligns_corners ? over(b, places, max_of(b, add_k(b, n, -1), like(b, n, 1)))
                                            : over(b, add_k(b, places, 0.5), n);
        grid = add(b, grid, mul(b, part_at(b, columns, 1, i), add_k(b, mul_k(b, fractions, 2), -1)));
    }
    return tg_build_cast(b, grid, theta->type.dtype);
}

/* Where each tap of each window lies along spatial axis `i`, as [taps * windows]. */
static tg_node *undeformed(tg_builder *b, const tg_windows *windows, int i, tg_dtype dtype) {
    tg_shape shape = {0};
    for (int j = 0; j < windows->rank; j++) tg_shape_append(&b->module->sizes, &shape, windows->along[j].width);
    for (int j = 0; j < windows->rank; j++) tg_shape_append(&b->module->sizes, &shape, windows->along[j].count);
    const tg_window *w = &windows->along[i];
    tg_node *taps = mul_k(b, tg_build_iota(b, &shape, i), (double)w->dilation);
    tg_node *starts = mul_k(b, tg_build_iota(b, &shape, windows->rank + i), (double)w->stride);
    tg_node *places = sub(b, add(b, taps, starts), tg_build_size(b, w->before));
    return tg_build_cast(b, tg_compose_flatten(b, places), dtype);
}

/* An input of [batch, groups * taps * parts, counts...], as [batch * groups, parts, taps * windows]. */
static tg_node *per_tap(tg_onnx_call *c, int index, const tg_shape *result, tg_size groups, tg_size taps, int parts) {
    tg_builder *b = c->b;
    tg_sizes *sizes = c->sizes;
    tg_node *x = tg_compose_widen(b, tg_onnx_input(c, index));
    tg_shape shape = *result;
    shape.dims[CHANNEL_AXIS] = tg_size_mul(sizes, tg_size_mul(sizes, groups, taps), tg_fixed_size(b, parts));
    tg_expect_dtype(b, &x->type, TG_FLOAT);
    tg_require_shape(b, x, index == 2 ? "offset" : "mask", &shape);
    x = tg_build_reshape(b, x,
                         &(tg_shape){4,
                                     {tg_size_mul(sizes, shape.dims[0], groups), taps, tg_fixed_size(b, parts),
                                      tg_shape_product(sizes, &shape, FIRST_SPATIAL_AXIS, shape.rank)}});
    return tg_compose_merge_axes(b, tg_compose_move_axis(b, x, 2, 1), 2, 4);
}

/* The sampled patches are the columns of one matrix product for each group. */
static tg_node *deform_conv(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_sizes *sizes = c->sizes;
    tg_node *x = image(c), *filter = tg_onnx_input(c, 1), *bias = tg_onnx_optional_input(c, 3);
    tg_expect_rank(b, filter, "W", tg_rank_of(x));
    tg_size groups = tg_fixed_size(b, tg_onnx_int(c, "group", 1));
    tg_size offset_groups = tg_fixed_size(b, tg_onnx_int(c, "offset_group", 1));
    tg_require(b, tg_dim_of(x, CHANNEL_AXIS), TG_EQUAL, tg_size_mul(sizes, groups, tg_dim_of(filter, CHANNEL_AXIS)),
               "%T does not have the channels that %T takes", &x->type, &filter->type);
    tg_windows windows = tg_onnx_windows(c, &x->type.shape, filter->type.shape.dims + FIRST_SPATIAL_AXIS);
    tg_shape shape = {2, {tg_dim_of(x, 0), tg_dim_of(filter, 0)}};
    for (int i = 0; i < windows.rank; i++) tg_shape_append(sizes, &shape, windows.along[i].count);
    tg_size taps = tg_shape_product(sizes, &filter->type.shape, FIRST_SPATIAL_AXIS, shape.rank);

    tg_node *planes = tg_compose_merge_axes(b, split_into(b, x, CHANNEL_AXIS, offset_groups), 0, 2);
    tg_node *offsets = per_tap(c, 2, &shape, offset_groups, taps, windows.rank), *coordinates[TG_MAX_RANK] = {0};
    for (int i = 0; i < windows.rank; i++)
        coordinates[i] = add(b, undeformed(b, &windows, i, offsets->type.dtype), part_at(b, offsets, 1, i));
    tg_node *patches = sampled(b, &(sampler){LINEAR, ZEROS, false}, planes, windows.rank, coordinates);
    if (tg_onnx_optional_input(c, 4)) patches = mul(b, patches, per_tap(c, 4, &shape, offset_groups, taps, 1));

    tg_node *rows = split_into(b, tg_compose_merge_axes(b, filter, 1, shape.rank), 0, groups);
    tg_shape columns = {
        4,
        {shape.dims[0], groups, tg_dim_of(rows, 2), tg_shape_product(sizes, &shape, FIRST_SPATIAL_AXIS, shape.rank)}};
    patches = tg_build_reshape(b, tg_build_cast(b, patches, x->type.dtype), &columns);
    tg_node *result = tg_build_reshape(b, tg_compose_matmul(b, rows, patches, false, false), &shape);
    if (!bias) return result;
    tg_require_shape(b, bias, "B", &(tg_shape){1, {tg_dim_of(filter, 0)}});
    return add(b, result, tg_compose_align_first(b, bias, shape.rank - 1));
}

const tg_onnx_op tg_onnx_warping_ops[] = {
    {"AffineGrid", 20, TG_FLOAT, affine_grid, 0},
    {"DeformConv", 19, TG_FLOAT, deform_conv, 0},
    {"GridSample", 16, TG_PLAIN, grid_sample, 0},
    {0},
};
