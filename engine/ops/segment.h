/* Reductions of the rows that share an id. */
#ifndef TG_ENGINE_OPS_SEGMENT_H
#define TG_ENGINE_OPS_SEGMENT_H

#include "engine/ops/ops.h"

/* The shape of `data` starts with that of the i64 `ids`, and those axes become one of size `count`. The combiner is
 * add, mul, min or max, and an empty segment gives its identity. An id out of range is skipped. f16 and bf16 accumulate
 * in f32. */
tg_node *tg_compose_segments(tg_builder *b, tg_primitive combiner, tg_node *data, tg_node *ids, tg_size count);
/* What a max or min of floats gives if it starts from the last finite value, as TensorFlow's over segments do. */
tg_node *tg_compose_finite_start(tg_builder *b, tg_primitive combiner, tg_node *result);

#endif
