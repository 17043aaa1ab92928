/* What Python writes between brackets. */
#ifndef TG_ENGINE_OPS_SUBSCRIPT_H
#define TG_ENGINE_OPS_SUBSCRIPT_H

#include "engine/ops/ops.h"
#include "ir/term.h"

/* `indices` is one term, or a list of them: integers, sizes, integer scalars, slices of these, an ellipsis, and none
 * for a new axis. A bool mask must stand alone. */
tg_node *tg_compose_index(tg_builder *b, tg_node *x, const tg_term *indices);
/* `x`, with `value` broadcast into the part that `indices` picks. It is one scatter, whose work follows the size of
 * that part. Takes no mask. */
tg_node *tg_compose_index_update(tg_builder *b, tg_node *x, const tg_term *indices, tg_node *value);

#endif
