/* Indices: which element of its operands a node reads to make one of its own. This is all that fusion and lowering
 * need to know about views. */
#ifndef TG_IR_INDEX_H
#define TG_IR_INDEX_H

#include "ir/graph.h"

/* One element of a value, as an expression over loop counters for each axis. The entries beyond the rank are NULL. */
typedef struct tg_index {
    tg_size at[TG_MAX_RANK];
} tg_index;

/* Axis i indexed by loop counter i. */
tg_index tg_index_identity(tg_sizes *sizes, const tg_shape *shape);
tg_axis_set tg_index_axes(const tg_index *index);
/* The row-major position. */
tg_size tg_index_offset(tg_sizes *sizes, const tg_index *index, const tg_shape *shape);

/* `inner` indexes the operand's axis that the result lacks: the one that is reduced, contracted, searched or gathered
 * from, or the first of a segment primitive's values. For pad and concat, the index is out of range wherever the
 * element comes from another operand. For a scatter, `index` is that of an update. */
tg_index tg_operand_index(tg_sizes *sizes, const tg_node *node, int operand, const tg_index *index, tg_size inner);

/* The length of that axis. */
tg_size tg_inner_extent(const tg_node *node);

#endif
