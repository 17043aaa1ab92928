/* Ragged and sparse tensors. Each is a tg_tensor made of dense ones, its parts, which it shares and never copies.
 * tg_tensor_dims() gives -1 for a ragged axis. tg_tensor_data(), tg_tensor_get() and the counts of elements and bytes
 * are those of the values alone. */
#ifndef TENGRA_IRREGULAR_H
#define TENGRA_IRREGULAR_H

#include <tengra/tensor.h>

typedef enum tg_layout { TG_DENSE, TG_RAGGED, TG_SPARSE } tg_layout;

/* Row i holds values[row_splits[i]:row_splits[i + 1]]. `values` is dense, or ragged in its turn. `row_splits` is an i64
 * vector that starts at 0, never falls, and ends at the number of values. Returns NULL on failure. */
TG_API tg_tensor *tg_tensor_create_ragged(tg_tensor *values, tg_tensor *row_splits, tg_error *error);

/* `indices` is i64[n, rank], `values` has n elements, and `dense_shape` is i64[rank]. Returns NULL on failure. */
TG_API tg_tensor *tg_tensor_create_sparse(tg_tensor *indices, tg_tensor *values, tg_tensor *dense_shape,
                                          tg_error *error);

TG_API tg_layout tg_tensor_layout(const tg_tensor *tensor);

/* The parts, borrowed. NULL for a tensor that has no such part. */
TG_API tg_tensor *tg_tensor_values(const tg_tensor *tensor);
TG_API tg_tensor *tg_tensor_row_splits(const tg_tensor *tensor);
TG_API tg_tensor *tg_tensor_indices(const tg_tensor *tensor);
TG_API tg_tensor *tg_tensor_dense_shape(const tg_tensor *tensor);

#endif
