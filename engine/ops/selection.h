/* Results whose size depends on data, and the prefix sums that they, ragged tensors and sparse ones are built from.
 * Each takes linear work. Positions, lengths and splits are i64. */
#ifndef TG_ENGINE_OPS_SELECTION_H
#define TG_ENGINE_OPS_SELECTION_H

#include "engine/ops/ops.h"

/* For each element of a vector of integers or bool, the sum of those before it. */
tg_node *tg_compose_prefix_sums(tg_builder *b, tg_node *x);
/* The n + 1 row splits, which start with 0, of n lengths. */
tg_node *tg_compose_splits_from_lengths(tg_builder *b, tg_node *lengths);
/* The sum of integers that are not negative, or of bool, as a size. It is constant if they are. */
tg_size tg_compose_total(tg_builder *b, tg_node *x);
/* The row of each of `total` elements, for rows of those lengths, which must add up to it: [2, 0, 1] gives [0, 0, 2].
 */
tg_node *tg_compose_row_ids(tg_builder *b, tg_node *lengths, tg_size total);
/* The row-major positions of the elements of a bool tensor that are true, in order. */
tg_node *tg_compose_true_positions(tg_builder *b, tg_node *mask);
/* Row-major positions [n] within a shape, as coordinates [n, rank]. */
tg_node *tg_compose_coordinates(tg_builder *b, tg_node *positions, const tg_shape *shape);
/* The axes of `x` from `axis` on start with the mask's, and these become one. */
tg_node *tg_compose_boolean_mask(tg_builder *b, tg_node *x, tg_node *mask, int64_t axis);

#endif
