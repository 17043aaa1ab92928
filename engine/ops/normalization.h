/* Normalising by statistics that are given, and by neighbours. */
#ifndef TG_ENGINE_OPS_NORMALIZATION_H
#define TG_ENGINE_OPS_NORMALIZATION_H

#include "ir/graph.h"

/* Floats of any width that broadcast with the data. `offset` and `scale` may be NULL. */
typedef struct tg_batch_statistics {
    tg_node *mean, *variance, *offset, *scale, *epsilon;
} tg_batch_statistics;

tg_node *tg_compose_batch_normalization(tg_builder *b, tg_node *x, const tg_batch_statistics *statistics);

typedef struct tg_local_response {
    double bias, alpha, beta;
} tg_local_response;

/* x / (bias + alpha * the sum of the `width` nearest squares along an axis) ** beta */
tg_node *tg_compose_local_response(tg_builder *b, tg_node *x, int axis, int64_t width, tg_local_response response);

#endif
