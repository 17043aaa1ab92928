/* What the dense range and the ragged one share. */
#ifndef TG_ENGINE_OPS_GRIDS_H
#define TG_ENGINE_OPS_GRIDS_H

#include "engine/registry.h"

/* The start, limit and delta of a call that takes those as terms, and then a dtype. They are promoted: to that dtype,
 * or else to the widest float or the widest integer among them. One with a single element is a scalar. */
void tg_range_bounds(tg_builder *b, const tg_op_call *c, tg_node *bounds[3]);

#endif
