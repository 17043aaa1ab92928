/* What the ops on batches of matrices share. The matrices are the last two axes. */
#ifndef TG_ENGINE_OPS_LINALG_H
#define TG_ENGINE_OPS_LINALG_H

#include "engine/registry.h"

/* A real number is its own. */
tg_node *tg_compose_real_part(tg_builder *b, tg_node *x);

tg_node *tg_compose_matrix_transpose(tg_builder *b, tg_node *x);
tg_node *tg_compose_adjoint(tg_builder *b, tg_node *x);
/* Conjugates an operand if it is to be the adjoint, and returns whether it is to be transposed. */
bool tg_orient(tg_builder *b, tg_node **x, bool transpose, bool adjoint);
/* The axes before the matrices, broadcast; and `x` with those. */
tg_shape tg_matrix_batch(tg_builder *b, const tg_node *x, const tg_node *y);
tg_node *tg_broadcast_matrices(tg_builder *b, tg_node *x, tg_shape batch);

/* Each row's number as i64[rows, 1], and each column's as i64[columns]. */
tg_node *tg_row_numbers(tg_builder *b, const tg_node *x);
tg_node *tg_column_numbers(tg_builder *b, const tg_node *x);
/* [..., min(rows, columns)] */
tg_node *tg_compose_diagonal(tg_builder *b, tg_node *x);
/* An identity matrix for each matrix of `model`, with as many rows. */
tg_node *tg_compose_identities(tg_builder *b, const tg_node *model, tg_size columns);

/* [..., min(rows, columns)], descending, as f64. */
tg_node *tg_compose_singular_values(tg_builder *b, tg_node *x);

#endif
