/* tf.image.resize, one axis at a time. Pixels have their centres at halves, and coordinates are worked out in f32. */
#include "engine/ops/taps.h"
#include "engine/typed.h"

enum { BILINEAR, NEAREST, BICUBIC };
/* Without antialiasing, TensorFlow takes the cubic's weights from a table with this many steps to a pixel. */
enum { CUBIC_STEPS = 1024 };

/* x / y, with ties to even. */
static tg_size rounded_quotient(tg_builder *b, tg_size x, tg_size y) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size is_odd = tg_size_mod(sizes, tg_size_div(sizes, x, y), tg_fixed_size(b, 2));
    tg_size bias = tg_size_add(sizes, tg_size_sub(sizes, y, tg_fixed_size(b, 1)), is_odd);
    return tg_size_div(sizes, tg_size_add(sizes, tg_size_add(sizes, x, x), bias), tg_size_add(sizes, y, y));
}

static tg_node *resize_along(tg_builder *b, tg_node *x, int axis, tg_size to, int64_t method, bool antialias) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size from = tg_dim_of(x, axis);
    if (tg_holds(b, from, TG_EQUAL, to)) return x;
    tg_node *step = over(b, size_as(b, from, TG_F32), size_as(b, to, TG_F32));
    tg_node *centres = mul(b, add_k(b, counting_as(b, to, TG_F32, 0), 0.5), step);
    if (method == NEAREST) {
        tg_node *last = add_k(b, tg_build_size(b, from), -1);
        return tg_build_gather(b, x, min_of(b, tg_build_cast(b, centres, TG_I64), last), axis, 0);
    }

    tg_filter filter = {method == BICUBIC, -0.5};
    tg_size reach = tg_fixed_size(b, tg_filter_radius(filter));
    tg_node *coordinates = tg_compose_expand_dims(b, add_k(b, centres, -0.5), 1), *shrink = NULL;
    if (antialias) {
        reach = tg_size_max(sizes, reach, tg_size_ceil_div(sizes, tg_size_mul(sizes, reach, from), to));
        shrink = over(b, like(b, step, 1), tg_compose_with_scalar(b, TG_OP_MAX, step, 1));
    } else if (filter.is_cubic) {
        coordinates = mul_k(b, tg_build_unary(b, TG_OP_ROUND, mul_k(b, coordinates, CUBIC_STEPS)), 1.0 / CUBIC_STEPS);
    }
    tg_taps taps = tg_settle_taps(b, tg_taps_around(b, coordinates, filter, reach, shrink), from);
    return tg_interpolate(b, x, axis, tg_normalize_taps(b, taps));
}

static tg_node *resize(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_node *x = c->in[0].node;
    if (tg_rank_of(x) != 3 && tg_rank_of(x) != 4) tg_reject(b, "'images' must have 3 or 4 axes, and is %T", &x->type);
    if (c->in[1].count != 2) tg_reject(b, "'size' takes a height and a width, not %d numbers", c->in[1].count);
    int first_axis = tg_rank_of(x) - 3;
    const tg_size from[] = {dim_from_end(x, 3), dim_from_end(x, 2)}, *box = c->in[1].sizes, one = tg_fixed_size(b, 1);
    for (int i = 0; i < 2; i++) tg_require(b, one, TG_AT_MOST, from[i], "%T has no pixels to resize", &x->type);

    int64_t method = c->in[2].integer;
    if (method != NEAREST) x = tg_build_cast(b, x, TG_F32);
    for (int i = 0; i < 2; i++) {
        tg_size to = box[i];
        if (c->in[3].boolean)
            to = tg_size_min(sizes, to, rounded_quotient(b, tg_size_mul(sizes, box[!i], from[i]), from[!i]));
        tg_require(b, one, TG_AT_MOST, to, "the new height and width must be at least 1, not %S", to);
        x = resize_along(b, x, first_axis + i, to, method, c->in[4].boolean);
    }
    return x;
}

const tg_op tg_resize_ops[] = {
    {"resize", resize,
     TG_PARAMETERS(TG_NEEDS("images", OPERAND), TG_NEEDS("size", SIZES),
                   TG_CHOOSES("method", "bilinear|nearest|bicubic"), TG_DEFAULTS("preserve_aspect_ratio", BOOL, false),
                   TG_DEFAULTS("antialias", BOOL, false)),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_resize_at(tg_loc where, tg_graph *graph, tg_value images, tg_ints size, const char *method,
                      bool preserve_aspect_ratio, bool antialias) {
    return TG_APPLY(where, graph, "resize", tg_give(images), tg_give_ints(size), tg_give_string(method),
                    tg_give_bool(preserve_aspect_ratio), tg_give_bool(antialias));
}
