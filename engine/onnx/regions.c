/* Pooling over regions of interest. Every bin gets as many taps as the largest one needs, and the rest are masked. */
#include "engine/onnx/network.h"
#include "engine/ops/taps.h"

/* The taps along one axis of each bin, as [regions, taps, bins]. */
typedef struct bins {
    tg_taps taps;
    tg_node *is_used;
} bins;

static tg_node *corner(tg_builder *b, tg_node *regions, int position) {
    return tg_compose_align_first(b, part_at(b, regions, 1, position), 3);
}

static tg_size largest(tg_onnx_call *c, tg_node *counts) {
    return tg_onnx_count(c, tg_build_reduce(c->b, TG_OP_REDUCE_MAX, counts, tg_all_axes(tg_rank_of(counts))));
}

/* These put the two axes' taps and bins into [regions, row taps, column taps, rows, columns]. */
static tg_node *down(tg_builder *b, tg_node *x) { return tg_compose_expand_dims(b, x, 1U << 2 | 1U << 4); }
static tg_node *across(tg_builder *b, tg_node *x) { return tg_compose_expand_dims(b, x, 1U << 1 | 1U << 3); }
/* From that to [regions, taps, bins]. */
static tg_node *paired(tg_builder *b, tg_node *x) {
    return tg_compose_merge_axes(b, tg_compose_merge_axes(b, x, 3, 5), 1, 3);
}

/* Reduces the weighted taps of each bin, as [channels, regions, taps, bins]. */
static tg_node *pool_bins(tg_builder *b, tg_primitive reduction, tg_node *x, tg_node *images, bins rows, bins columns) {
    images = tg_checked_integers(b, images, "the batch indices", tg_fixed_size(b, 0), tg_dim_of(x, 0));
    tg_node *lines = tg_join_places(b, tg_compose_align_first(b, images, 3), rows.taps.places, tg_dim_of(x, 2));
    tg_node *places = paired(b, tg_join_places(b, down(b, lines), across(b, columns.taps.places), tg_dim_of(x, 3)));
    tg_node *weights = paired(b, mul(b, down(b, rows.taps.weights), across(b, columns.taps.weights)));
    tg_node *planes = tg_compose_merge_axes(b, tg_compose_move_axis(b, x, CHANNEL_AXIS, 0), 1, 4);
    tg_node *terms = mul(b, tg_compose_widen(b, tg_build_gather(b, planes, places, 1, 0)), weights), *pooled;
    if (reduction == TG_OP_REDUCE_SUM) {
        pooled = tg_build_reduce(b, reduction, terms, 1U << 2);
    } else {
        tg_node *is_used = paired(b, both(b, down(b, rows.is_used), across(b, columns.is_used)));
        pooled = tg_build_reduce(b, reduction, pick(b, is_used, terms, like(b, terms, -INFINITY)), 1U << 2);
        pooled = or_zero(b, tg_build_reduce(b, TG_OP_REDUCE_MAX, is_used, 1U << 1), pooled);
    }
    pooled = split_axis(b, pooled, 2, tg_dim_of(rows.is_used, 2), tg_dim_of(columns.is_used, 2));
    return tg_compose_move_axis(b, tg_build_cast(b, pooled, x->type.dtype), 0, CHANNEL_AXIS);
}

static tg_node *regions_of(tg_onnx_call *c, int columns) {
    tg_node *regions = tg_onnx_input(c, 1);
    tg_expect_rank(c->b, tg_onnx_input(c, 0), "X", 4);
    tg_expect_same_dtype(c->b, &tg_onnx_input(c, 0)->type, &regions->type);
    tg_expect_rank(c->b, regions, "rois", 2);
    tg_require_axes(c->b, regions, "rois", 1, &(tg_shape){1, {tg_fixed_size(c->b, columns)}});
    return tg_compose_widen(c->b, regions);
}

static tg_size bin_count(tg_builder *b, int64_t count) {
    if (count < 1) tg_reject(b, "the result's height and width must be at least 1, not %L", count);
    return tg_fixed_size(b, count);
}

typedef struct alignment {
    tg_node *corners;
    int64_t samples; /* in a bin along each axis, or 0 for about one to a pixel */
    bool is_half_pixel, averages;
} alignment;

/* Each sample has two taps. `side` is 0 for x and 1 for y. */
static bins aligned_bins(tg_onnx_call *c, const alignment *a, int side, tg_size count, tg_size length) {
    tg_builder *b = c->b;
    tg_dtype dtype = a->corners->type.dtype;
    tg_node *start = corner(b, a->corners, side), *extent = sub(b, corner(b, a->corners, side + 2), start);
    if (!a->is_half_pixel) extent = max_of(b, extent, like(b, extent, 1));
    tg_node *width = over(b, extent, size_as(b, count, dtype)), *n = size_as(b, length, dtype);
    tg_node *samples = a->samples ? like(b, width, (double)a->samples) : ceil_of(b, width);
    tg_node *steps = counting_as(b, largest(c, samples), dtype, 1);
    tg_node *at = add(b, add(b, start, mul(b, counting_as(b, count, dtype, 0), width)),
                      over(b, mul(b, add_k(b, steps, 0.5), width), samples));
    tg_node *is_used = tg_build_broadcast(b, is_less(b, steps, samples), &at->type.shape);
    tg_node *counts = both(b, is_used, both(b, at_most(b, like(b, at, -1), at), at_most(b, at, n)));
    tg_node *share = or_zero(b, counts, a->averages ? one_over(b, samples) : like(b, at, 1));

    tg_node *inside = tg_compose_expand_dims(b, clamped(b, at, add_k(b, n, -1)), 1U << 2);
    tg_taps taps = tg_taps_around(b, inside, (tg_filter){0}, tg_fixed_size(b, 1), NULL);
    taps.weights = mul(b, taps.weights, tg_compose_expand_dims(b, share, 1U << 2));
    taps = tg_settle_taps(b, taps, length);
    is_used = tg_build_broadcast(b, tg_compose_expand_dims(b, is_used, 1U << 2), &taps.places->type.shape);
    return (bins){{tg_compose_merge_axes(b, taps.places, 1, 3), tg_compose_merge_axes(b, taps.weights, 1, 3)},
                  tg_compose_merge_axes(b, is_used, 1, 3)};
}

/* As ONNX defines "max", it is the largest weighted tap, and not the largest sample. */
static tg_node *roi_align(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *regions = regions_of(c, 4), *images = tg_onnx_input(c, 2);
    tg_require_shape(b, images, "batch_indices", &(tg_shape){1, {tg_dim_of(regions, 0)}});
    alignment a = {.samples = tg_onnx_int(c, "sampling_ratio", 0),
                   .averages = !tg_onnx_choice(c, "mode", (const char *[]){"avg", "max", NULL})};
    if (a.samples < 0) a.samples = 0;
    a.is_half_pixel = c->opset >= 16 && !tg_onnx_choice(c, "coordinate_transformation_mode",
                                                        (const char *[]){"half_pixel", "output_half_pixel", NULL});
    a.corners = add_k(b, mul_k(b, regions, tg_onnx_float(c, "spatial_scale", 1)), a.is_half_pixel ? -0.5 : 0);
    bins rows = aligned_bins(c, &a, 1, bin_count(b, tg_onnx_int(c, "output_height", 1)), tg_dim_of(x, 2));
    bins columns = aligned_bins(c, &a, 0, bin_count(b, tg_onnx_int(c, "output_width", 1)), tg_dim_of(x, 3));
    return pool_bins(b, a.averages ? TG_OP_REDUCE_SUM : TG_OP_REDUCE_MAX, x, images, rows, columns);
}

static bins whole_bins(tg_onnx_call *c, tg_node *corners, int side, tg_size count, tg_size length) {
    tg_builder *b = c->b;
    tg_dtype dtype = corners->type.dtype;
    tg_node *start = corner(b, corners, 1 + side), *one = like(b, start, 1), *n = size_as(b, length, dtype);
    tg_node *extent = max_of(b, add(b, sub(b, corner(b, corners, 3 + side), start), one), one);
    tg_node *width = over(b, extent, size_as(b, count, dtype)), *numbers = counting_as(b, count, dtype, 0);
    tg_node *first = clamped(b, add(b, floor_of(b, mul(b, numbers, width)), start), n);
    tg_node *end = clamped(b, add(b, ceil_of(b, mul(b, add(b, numbers, one), width)), start), n);
    tg_node *places = add(b, first, counting_as(b, largest(c, sub(b, end, first)), dtype, 1));
    return (bins){tg_settle_taps(b, (tg_taps){places, one}, length), is_less(b, places, end)};
}

static tg_node *max_roi_pool(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *regions = regions_of(c, 5);
    const int64_t *counts = tg_onnx_listed(c, tg_onnx_required(c, "pooled_shape"), 2);
    tg_node *scaled = mul_k(b, regions, tg_onnx_float(c, "spatial_scale", 1));
    tg_node *corners = mul(b, polarity(b, scaled), floor_of(b, add_k(b, abs_of(b, scaled), 0.5)));
    bins rows = whole_bins(c, corners, 1, bin_count(b, counts[0]), tg_dim_of(x, 2));
    bins columns = whole_bins(c, corners, 0, bin_count(b, counts[1]), tg_dim_of(x, 3));
    tg_node *images = tg_build_cast(b, tg_compose_at(b, regions, 1, 0), TG_I64);
    return pool_bins(b, TG_OP_REDUCE_MAX, x, images, rows, columns);
}

const tg_onnx_op tg_onnx_regions_ops[] = {
    {"MaxRoiPool", 1, TG_FLOAT, max_roi_pool, 0},
    {"RoiAlign", 10, TG_FLOAT, roi_align, 0},
    {0},
};
