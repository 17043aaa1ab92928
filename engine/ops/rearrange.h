/* Mirroring along an axis, which is not negative. */
#ifndef TG_ENGINE_OPS_REARRANGE_H
#define TG_ENGINE_OPS_REARRANGE_H

#include "engine/ops/ops.h"

/* Pads with the mirror image of the ends, which includes the outermost elements if `repeats_edge`. */
tg_node *tg_compose_mirror_pad(tg_builder *b, tg_node *x, int axis, tg_size before, tg_size after, bool repeats_edge);

#endif
