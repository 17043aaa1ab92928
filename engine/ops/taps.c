/* The filters of linear and cubic interpolation. */
#include "engine/ops/taps.h"

/* Keys's kernel, factored so that its zeros are exact. */
static tg_node *cubic_weights(tg_builder *b, tg_node *distance, double a) {
    tg_node *from_one = add_k(b, distance, -1), *from_two = add_k(b, distance, -2);
    tg_node *near = add_k(b, mul(b, add_k(b, mul_k(b, distance, a + 2), -1), distance), -1);
    tg_node *far = or_zero(b, below_k(b, distance, 2), mul_k(b, squared(b, from_two), a));
    return mul(b, from_one, pick(b, below_k(b, distance, 1), near, far));
}

tg_taps tg_taps_around(tg_builder *b, tg_node *coordinates, tg_filter filter, tg_size reach, tg_node *shrink) {
    tg_dtype dtype = coordinates->type.dtype;
    tg_node *steps = counting_as(b, tg_size_add(&b->module->sizes, reach, reach), dtype, 1);
    tg_node *places = add(b, floor_of(b, coordinates), add(b, steps, one_minus(b, size_as(b, reach, dtype))));
    tg_node *distance = abs_of(b, sub(b, places, coordinates));
    if (shrink) distance = mul(b, distance, shrink);
    if (filter.is_cubic) return (tg_taps){places, cubic_weights(b, distance, filter.cubic_slope)};
    return (tg_taps){places, tg_compose_relu(b, one_minus(b, distance))};
}

tg_node *tg_is_inside(tg_builder *b, tg_node *places, tg_size length) {
    return both(b, above_k(b, places, -1), is_less(b, places, size_as(b, length, places->type.dtype)));
}

tg_taps tg_settle_taps(tg_builder *b, tg_taps taps, tg_size length) {
    tg_node *counts =
        both(b, tg_is_inside(b, taps.places, length), tg_compose_with_scalar(b, TG_OP_NE, taps.weights, 0));
    return (tg_taps){tg_build_cast(b, pick(b, counts, taps.places, like(b, taps.places, -1)), TG_I64),
                     or_zero(b, counts, taps.weights)};
}

tg_taps tg_normalize_taps(tg_builder *b, tg_taps taps) {
    return (tg_taps){taps.places, over(b, taps.weights, tg_compose_reduce(b, TG_OP_REDUCE_SUM, taps.weights, 1, true))};
}

static tg_node *weighted(tg_builder *b, tg_node *x, int axis, tg_taps taps) {
    tg_node *values = tg_build_gather(b, x, taps.places, axis, 0);
    return mul(b, values, tg_compose_align_first(b, taps.weights, tg_rank_of(values) - axis));
}

/* A few taps are written out, which makes a plain map that serves in the layout of the convolutions around it. */
tg_node *tg_interpolate(tg_builder *b, tg_node *x, int axis, tg_taps taps) {
    enum { MOST_WRITTEN_OUT = 4 };
    x = tg_build_cast(b, x, taps.weights->type.dtype);
    tg_size count = tg_dim_of(taps.places, 0);
    if (!tg_size_is_constant(count) || count->value < 1 || count->value > MOST_WRITTEN_OUT)
        return tg_build_reduce(b, TG_OP_REDUCE_SUM, weighted(b, x, axis, taps), 1U << axis);
    tg_node *sum = NULL;
    for (int i = 0; i < count->value; i++) {
        tg_node *term =
            weighted(b, x, axis, (tg_taps){tg_compose_at(b, taps.places, 0, i), tg_compose_at(b, taps.weights, 0, i)});
        sum = sum ? add(b, sum, term) : term;
    }
    return sum;
}

tg_node *tg_join_places(tg_builder *b, tg_node *outer, tg_node *inner, tg_size inner_length) {
    tg_node *positions = add(b, mul(b, outer, tg_build_size(b, inner_length)), inner);
    return unless_k(b, positions, below_k(b, min_of(b, outer, inner), 0), -1);
}
