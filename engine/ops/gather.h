/* Reading and writing at coordinates. `indices` is [..., depth], of any integer dtype, and each of its rows holds
 * coordinates along the first `depth` axes. One that is out of range is an error that names it. */
#ifndef TG_ENGINE_OPS_GATHER_H
#define TG_ENGINE_OPS_GATHER_H

#include "engine/ops/ops.h"

/* As i64 [...], the row-major positions within a shape of rank `depth`. With `ignores`, a row that is out of range is
 * no error and gives -1. */
tg_node *tg_compose_flat_positions(tg_builder *b, tg_node *indices, const tg_shape *shape, bool ignores);
/* The coordinates start after the `batch_dims` axes that both operands share. */
tg_node *tg_compose_gather_nd(tg_builder *b, tg_node *x, tg_node *indices, int batch_dims);
/* The combiner is as tg_build_scatter()'s. */
tg_node *tg_compose_scatter_nd(tg_builder *b, tg_primitive combiner, tg_node *target, tg_node *indices,
                               tg_node *updates);
/* As tg_build_scatter(), for i64 `rows` of any rank, with which the shape of `updates` starts. */
tg_node *tg_compose_scatter_rows(tg_builder *b, tg_primitive combiner, tg_node *target, tg_node *rows,
                                 tg_node *updates);
/* Scales each slice along the first `outer_rank` axes down to an L2 norm of at most `max_norm`. */
tg_node *tg_compose_limit_norms(tg_builder *b, tg_node *rows, int outer_rank, tg_node *max_norm);
/* The size of an axis that all the integers index: one more than the largest, or 0. */
tg_size tg_compose_extent(tg_builder *b, tg_node *ids);

#endif
