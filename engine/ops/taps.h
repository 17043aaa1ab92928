/* Interpolation as a weighted sum of a few gathered elements, its taps. They lie along an axis of their own, so the
 * graph's size does not depend on how many there are. Coordinates are f32 or f64, and count pixels. */
#ifndef TG_ENGINE_OPS_TAPS_H
#define TG_ENGINE_OPS_TAPS_H

#include "engine/ops/formula.h"

typedef struct tg_taps {
    tg_node *places;  /* [..., taps, points]; whole numbers, in the coordinates' dtype until they are settled */
    tg_node *weights; /* of that shape */
} tg_taps;

typedef struct tg_filter {
    bool is_cubic;
    double cubic_slope; /* at a distance of 1 */
} tg_filter;

static inline int tg_filter_radius(tg_filter filter) { return filter.is_cubic ? 2 : 1; }

/* The `reach` places on each side of coordinates [..., 1, points]. `shrink`, which may be NULL, scales distances. */
tg_taps tg_taps_around(tg_builder *b, tg_node *coordinates, tg_filter filter, tg_size reach, tg_node *shrink);
/* Whether each place is in [0, length). */
tg_node *tg_is_inside(tg_builder *b, tg_node *places, tg_size length);
/* Makes the places i64, and -1 for a tap that is not inside or has no weight: a gather gives 0 for that. */
tg_taps tg_settle_taps(tg_builder *b, tg_taps taps, tg_size length);
/* Scales the weights of taps [taps, points] to a sum of 1 for each point. */
tg_taps tg_normalize_taps(tg_builder *b, tg_taps taps);
/* Replaces an axis of `x` by the points of settled taps [taps, points]. The result has the weights' dtype. */
tg_node *tg_interpolate(tg_builder *b, tg_node *x, int axis, tg_taps taps);
/* Row-major positions from settled places along two axes, which broadcast. */
tg_node *tg_join_places(tg_builder *b, tg_node *outer, tg_node *inner, tg_size inner_length);

#endif
