/* What Python writes between brackets. */
#ifndef TG_ENGINE_OPS_SUBSCRIPT_H
#define TG_ENGINE_OPS_SUBSCRIPT_H

#include <tengra/ops/indexing.h>

#include "engine/ops/ops.h"
#include "ir/term.h"

/* `indices` is one term, or a list of them: integers, sizes, integer scalars, slices of these, an ellipsis, and none
 * for a new axis. A bool mask must stand alone. */
tg_node *tg_compose_index(tg_builder *b, tg_node *x, const tg_term *indices);
/* `x`, with `value` broadcast into the part that `indices` picks. It is one scatter, whose work follows the size of
 * that part. Takes no mask. */
tg_node *tg_compose_index_update(tg_builder *b, tg_node *x, const tg_term *indices, tg_node *value);

/* One integer index, or NULL for none. */
tg_size tg_index_size(tg_builder *b, const tg_term *term);
/* The bool tensor that is all of `indices`, or NULL. */
tg_node *tg_sole_mask(tg_builder *b, const tg_term *indices);

enum { TG_MOST_SUBSCRIPTS = 2 * TG_MAX_RANK + 1 };

typedef struct tg_subscript_arguments {
    tg_arg items[TG_MOST_SUBSCRIPTS], bounds[TG_MOST_SUBSCRIPTS][3];
} tg_subscript_arguments;

/* For a typed function. The result points into `room`. */
tg_arg tg_give_subscripts(tg_subscript_arguments *room, int count, const tg_subscript *subscripts);

#endif
