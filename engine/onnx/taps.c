/* The filters of linear and cubic interpolation. */
#include "engine/onnx/taps.h"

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

tg_node *tg_join_places(tg_builder *b, tg_node *outer, tg_node *inner, tg_size inner_length) {
    tg_node *positions = add(b, mul(b, outer, tg_build_size(b, inner_length)), inner);
    return unless_k(b, positions, below_k(b, min_of(b, outer, inner), 0), -1);
}
