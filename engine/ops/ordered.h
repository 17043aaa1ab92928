/* Composites that depend on the order along an axis, which is not negative. */
#ifndef TG_ENGINE_OPS_ORDERED_H
#define TG_ENGINE_OPS_ORDERED_H

#include "engine/ops/ops.h"

/* As tg_build_scan(). With `exclusive` an element's own value is left out, and `reverse` starts from the end. */
tg_node *tg_compose_cumulative(tg_builder *b, tg_primitive reduction, tg_node *x, int axis, bool exclusive,
                               bool reverse);
/* Of f32 or f64. `places` says how many elements before each it takes in. */
tg_node *tg_compose_running_logsumexp(tg_builder *b, tg_node *x, int axis, tg_node *places);

typedef struct tg_sorted {
    tg_node *values, *positions; /* the second are i64 */
} tg_sorted;

/* The first `count` elements along an axis in sorted order, which is stable. */
tg_sorted tg_compose_sort(tg_builder *b, tg_node *x, int axis, bool descending, tg_size count);

#endif
