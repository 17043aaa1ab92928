/* Resize and Upsample, one axis at a time. Coordinates are worked out in f32, as ONNX Runtime and PyTorch do, since
 * which pixel is the nearest depends on how they round. */
#include "engine/onnx/network.h"
#include "engine/ops/taps.h"

enum { NEAREST, LINEAR, CUBIC };
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, TF_NEAREST, CROP };
enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL, UP_IF_SHRINKING };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

typedef struct resized_axis {
    int axis;
    tg_size from, to;
    tg_node *scale;       /* these are scalars */
    tg_node *start, *end; /* of the crop */
    bool stays;
} resized_axis;

typedef struct resizing {
    tg_onnx_call *c;
    int mode, transformation, rounding;
    bool antialiases, excludes_outside;
    tg_filter filter;
    double extrapolation;
    tg_dtype dtype; /* of coordinates */
    int count;
    resized_axis axes[TG_MAX_RANK];
} resizing;

/* ---- Sizes ---- */

/* A scale with few bits, as most have, keeps the length an expression of the old one. */
static tg_size scaled_length(tg_onnx_call *c, tg_size length, tg_node *scale) {
    enum { DENOMINATOR = 16, LARGEST_SCALE = 1024 };
    tg_builder *b = c->b;
    double value;
    if (!tg_onnx_fold(c, scale, &value) || value > LARGEST_SCALE || value * DENOMINATOR != floor(value * DENOMINATOR))
        return tg_onnx_count(c, mul(b, size_as(b, length, TG_F32), scale));
    int64_t denominator = 1;
    while (fmod(value * (double)denominator, 1) != 0) denominator *= 2;
    return tg_size_div(c->sizes,
                       tg_size_mul(c->sizes, length, tg_fixed_size(b, (int64_t)(value * (double)denominator))),
                       tg_fixed_size(b, denominator));
}

static void use_scales(resizing *r, tg_node *scales) {
    tg_builder *b = r->c->b;
    tg_expect_exact_dtype(b, scales, TG_F32);
    tg_require_shape(b, scales, "scales", &(tg_shape){1, {tg_fixed_size(b, r->count)}});
    tg_node *is_valid = both(b, above_k(b, scales, 0), below_k(b, scales, INFINITY));
    tg_onnx_demand(r->c, tg_build_reduce(b, TG_OP_REDUCE_MIN, is_valid, 1), TG_INVALID_ARGUMENT,
                   "the scales must be positive and finite");
    for (int i = 0; i < r->count; i++) {
        resized_axis *a = &r->axes[i];
        double value;
        a->scale = tg_compose_at(b, scales, 0, i);
        a->to = scaled_length(r->c, a->from, a->scale);
        bool is_whole = tg_onnx_fold(r->c, a->scale, &value) && value == floor(value);
        a->stays = is_whole && value == 1;
        if (r->transformation != ALIGN_CORNERS || is_whole) continue;
        tg_onnx_demand(r->c, is_equal(b, mul(b, size_as(b, a->from, TG_F32), a->scale), size_as(b, a->to, TG_F32)),
                       TG_UNSUPPORTED,
                       "align_corners with a scale that gives a fractional length is not supported: ONNX's releases "
                       "differ on it, so give sizes");
    }
}

static void keep_aspect_ratio(resizing *r, int policy) {
    tg_builder *b = r->c->b;
    tg_node *scale = r->axes[0].scale;
    for (int i = 1; i < r->count; i++) scale = (policy == NOT_LARGER ? min_of : max_of)(b, scale, r->axes[i].scale);
    for (resized_axis *a = r->axes; a < r->axes + r->count; a++) {
        a->scale = scale;
        a->to = tg_onnx_count(r->c, add_k(b, mul(b, size_as(b, a->from, r->dtype), scale), 0.5));
        a->stays = false;
    }
}

static void use_sizes(resizing *r, tg_onnx_sizes sizes, int policy) {
    tg_builder *b = r->c->b;
    if (sizes.count != r->count) tg_reject(b, "'sizes' takes %d numbers, not %d", r->count, sizes.count);
    tg_shape lengths = tg_checked_shape(b, sizes.count, sizes.items);
    for (int i = 0; i < r->count; i++) {
        resized_axis *a = &r->axes[i];
        a->to = lengths.dims[i];
        a->scale = over(b, size_as(b, a->to, r->dtype), size_as(b, a->from, r->dtype));
        a->stays = tg_holds(b, a->from, TG_EQUAL, a->to);
        if (!a->stays)
            tg_require(b, tg_size_min(r->c->sizes, a->to, tg_fixed_size(b, 1)), TG_AT_MOST, a->from,
                       "an empty axis cannot be resized to %S", a->to);
    }
    if (policy != STRETCH && r->count) keep_aspect_ratio(r, policy);
}

static void use_crop(resizing *r, tg_node *roi) {
    tg_builder *b = r->c->b;
    tg_require_shape(b, roi, "roi", &(tg_shape){1, {tg_fixed_size(b, (int64_t)2 * r->count)}});
    for (int i = 0; i < r->count; i++) {
        resized_axis *a = &r->axes[i];
        double start, end;
        a->start = tg_build_cast(b, tg_compose_at(b, roi, 0, i), r->dtype);
        a->end = tg_build_cast(b, tg_compose_at(b, roi, 0, r->count + i), r->dtype);
        a->stays &= tg_onnx_fold(r->c, a->start, &start) && tg_onnx_fold(r->c, a->end, &end) && start == 0 && end == 1;
    }
}

/* ---- Coordinates ---- */

/* Where each place of the result lies in the operand, as [1, places]. */
static tg_node *coordinates_along(const resizing *r, const resized_axis *a) {
    tg_builder *b = r->c->b;
    tg_node *places = tg_compose_expand_dims(b, counting_as(b, a->to, r->dtype, 0), 1);
    tg_node *from = size_as(b, a->from, r->dtype), *to = size_as(b, a->to, r->dtype);
    tg_node *scale = tg_build_cast(b, a->scale, r->dtype), *is_single = below_k(b, to, 2);
    tg_node *centres = over(b, add_k(b, places, 0.5), scale), *last = add_k(b, from, -1), *gaps = add_k(b, to, -1);
    switch (r->transformation) {
    case HALF_PIXEL: return add_k(b, centres, -0.5);
    case PYTORCH: return unless_k(b, add_k(b, centres, -0.5), is_single, 0);
    case ALIGN_CORNERS: return unless_k(b, over(b, mul(b, places, last), gaps), is_single, 0);
    case ASYMMETRIC: return over(b, places, scale);
    case TF_NEAREST: return pick(b, equals_k(b, scale, 1), places, centres);
    case SYMMETRIC: {
        tg_node *lost = one_minus(b, over(b, to, mul(b, scale, from)));
        return add_k(b, add(b, mul(b, mul_k(b, from, 0.5), lost), centres), -0.5);
    }
    default: {
        tg_node *steps = over(b, mul(b, mul(b, places, sub(b, a->end, a->start)), last), gaps);
        tg_node *middle = mul(b, mul_k(b, add(b, a->start, a->end), 0.5), last);
        return pick(b, is_single, middle, add(b, mul(b, a->start, last), steps));
    }
    }
}

static tg_node *nearest_places(const resizing *r, const resized_axis *a, tg_node *coordinates) {
    tg_builder *b = r->c->b;
    tg_node *below = floor_of(b, coordinates), *above = ceil_of(b, coordinates), *fraction = sub(b, coordinates, below);
    switch (r->rounding) {
    case PREFER_FLOOR: return pick(b, above_k(b, fraction, 0.5), above, below);
    case PREFER_CEIL: return pick(b, below_k(b, fraction, 0.5), below, above);
    case FLOOR: return below;
    case CEIL: return above;
    default: return pick(b, below_k(b, a->scale, 1), above, below);
    }
}

static tg_node *within(const resizing *r, const resized_axis *a, tg_node *places) {
    return clamped(r->c->b, places, add_k(r->c->b, size_as(r->c->b, a->from, r->dtype), -1));
}

/* Antialiasing stretches the filter by as much as the axis shrinks. */
static tg_taps taps_along(const resizing *r, const resized_axis *a, tg_node *coordinates) {
    tg_builder *b = r->c->b;
    tg_size reach = tg_fixed_size(b, tg_filter_radius(r->filter));
    tg_node *shrink = NULL;
    if (r->antialiases) {
        shrink = tg_compose_with_scalar(b, TG_OP_MIN, tg_build_cast(b, a->scale, r->dtype), 1);
        tg_node *support = ceil_of(b, over(b, size_as(b, reach, r->dtype), shrink));
        reach = tg_onnx_count(r->c, or_zero(b, above_k(b, size_as(b, a->to, r->dtype), 0), support));
    }
    tg_taps taps = tg_taps_around(b, coordinates, r->filter, reach, shrink);
    if (r->excludes_outside) taps.weights = or_zero(b, tg_is_inside(b, taps.places, a->from), taps.weights);
    if (r->excludes_outside || r->antialiases) taps = tg_normalize_taps(b, taps);
    taps.places = within(r, a, taps.places);
    return tg_settle_taps(b, taps, a->from);
}

/* ---- Resizing ---- */

static tg_node *resize_along(const resizing *r, const resized_axis *a, tg_node *x, tg_node *coordinates) {
    tg_builder *b = r->c->b;
    if (r->mode == NEAREST) {
        tg_node *places = tg_build_cast(b, within(r, a, nearest_places(r, a, coordinates)), TG_I64);
        return tg_build_gather(b, x, tg_compose_squeeze(b, places, 1), a->axis, 0);
    }
    return tg_interpolate(b, x, a->axis, taps_along(r, a, coordinates));
}

/* Gathering along an inner axis costs most, so that is done while there are the fewest rows. */
static void order_axes(resizing *r) {
    bool shrinks = false;
    for (int i = 0; i < r->count; i++)
        shrinks |= !r->axes[i].stays && tg_size_at_most(r->c->sizes, r->axes[i].to, r->axes[i].from);
    for (int i = 1; i < r->count; i++)
        for (int j = i; j > 0 && (r->axes[j].axis < r->axes[j - 1].axis) == shrinks; j--) {
            resized_axis moved = r->axes[j];
            r->axes[j] = r->axes[j - 1];
            r->axes[j - 1] = moved;
        }
}

static tg_node *resized(resizing *r, tg_node *x) {
    tg_builder *b = r->c->b;
    tg_dtype dtype = x->type.dtype;
    if (r->mode != NEAREST || r->transformation == CROP) tg_expect_dtype(b, &x->type, TG_NUMBER);
    order_axes(r);
    tg_node *is_outside = NULL;
    for (const resized_axis *a = r->axes; a < r->axes + r->count; a++) {
        if (a->stays) continue;
        tg_node *coordinates = coordinates_along(r, a);
        x = resize_along(r, a, x, coordinates);
        if (r->transformation != CROP) continue;
        tg_node *strays = tg_build_binary(b, TG_OP_NE, coordinates, within(r, a, coordinates));
        strays = tg_compose_align_first(b, tg_compose_squeeze(b, strays, 1), tg_rank_of(x) - a->axis);
        is_outside = is_outside ? either(b, is_outside, strays) : strays;
    }
    if (is_outside) x = unless_k(b, x, is_outside, r->extrapolation);
    if (x->type.dtype != dtype && tg_dtype_is(dtype, TG_INTEGER)) x = tg_build_unary(b, TG_OP_ROUND, x);
    return tg_build_cast(b, x, dtype);
}

static resizing begin(tg_onnx_call *c, const tg_node *x) {
    tg_dtype dtype = x->type.dtype;
    resizing r = {.c = c, .transformation = ASYMMETRIC, .rounding = UP_IF_SHRINKING};
    r.mode = tg_onnx_choice(c, "mode", (const char *[]){"nearest", "linear", "cubic", NULL});
    r.filter = (tg_filter){r.mode == CUBIC, tg_onnx_float(c, "cubic_coeff_a", -0.75)};
    bool needs_double = dtype == TG_F64 || (tg_dtype_is(dtype, TG_INTEGER) && tg_dtype_size(dtype) > 2);
    r.dtype = needs_double && r.mode != NEAREST ? TG_F64 : TG_F32;
    tg_onnx_ints axes = tg_onnx_optional_ints(c, "axes", TG_ONNX_NEVER_INPUT, 0);
    tg_resolve_axes(c->b, axes.count, axes.items, tg_rank_of(x));
    r.count = axes.count ? axes.count : tg_rank_of(x);
    for (int i = 0; i < r.count; i++) {
        r.axes[i].axis = axes.count ? tg_resolve_axis(c->b, axes.items[i], tg_rank_of(x)) : i;
        r.axes[i].from = tg_dim_of(x, r.axes[i].axis);
    }
    return r;
}

/* Resize was the same in opset 10. */
static tg_node *upsample(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    resizing r = begin(c, x);
    if (c->opset < 7) tg_fail(c->b, TG_UNSUPPORTED, "the experimental op of opset 6 is not supported");
    use_scales(&r,
               c->opset < 9 ? tg_onnx_values(c, tg_onnx_required(c, "scales"), ONNX_KIND_FLOATS) : tg_onnx_input(c, 1));
    return resized(&r, x);
}

static tg_node *resize(tg_onnx_call *c) {
    if (c->opset < 11) return upsample(c);
    tg_node *x = tg_onnx_input(c, 0), *scales = tg_onnx_optional_input(c, 2);
    resizing r = begin(c, x);
    r.transformation =
        tg_onnx_choice(c, "coordinate_transformation_mode",
                       (const char *[]){"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                        "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL});
    r.rounding = tg_onnx_choice(c, "nearest_mode",
                                (const char *[]){"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL});
    r.antialiases = tg_onnx_flag(c, "antialias", false);
    r.excludes_outside = tg_onnx_flag(c, "exclude_outside", false);
    r.extrapolation = tg_onnx_float(c, "extrapolation_value", 0);
    int policy =
        tg_onnx_choice(c, "keep_aspect_ratio_policy", (const char *[]){"stretch", "not_larger", "not_smaller", NULL});
    tg_onnx_sizes sizes = tg_onnx_optional_sizes(c, "sizes", TG_ONNX_ALWAYS_INPUT, 3);
    if (sizes.count && scales)
        tg_require(c->b, tg_shape_elements(c->sizes, &scales->type.shape), TG_EQUAL, tg_fixed_size(c->b, 0),
                   "only one of 'scales' and 'sizes' may be given");
    if (sizes.count)
        use_sizes(&r, sizes, policy);
    else
        use_scales(&r, tg_onnx_input(c, 2));
    tg_onnx_optional_input(c, 1); /* it only concerns cropping */
    if (r.transformation == CROP) use_crop(&r, tg_onnx_input(c, 1));
    return resized(&r, x);
}

const tg_onnx_op tg_onnx_resize_ops[] = {
    {"Resize", 10, TG_ANY_DTYPE, resize, 0},
    {"Upsample", 1, TG_ANY_DTYPE, upsample, 0},
    {0},
};
