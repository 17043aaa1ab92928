/* The rule of reshaping, for values of any layout. */
#ifndef TG_ENGINE_OPS_SHAPE_H
#define TG_ENGINE_OPS_SHAPE_H

#include "engine/ops/ops.h"

/* The sizes as a shape, which it requires to have as many elements as `old`. One of them may be -1. */
tg_shape tg_reshaped(tg_builder *b, const tg_type *old, int rank, const tg_size *dims);

#endif
