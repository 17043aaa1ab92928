/* Ragged and sparse values from their parts, and back. tengra/irregular.h says what the parts are. */
#ifndef TENGRA_OPS_PARTS_H
#define TENGRA_OPS_PARTS_H

#include <tengra/apply.h>

/* Splits that do not partition the values are an error. */
TG_API tg_value tg_ragged_from_row_splits_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_splits);
#define tg_ragged_from_row_splits(...) tg_ragged_from_row_splits_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_sparse_tensor_at(tg_loc where, tg_graph *graph, tg_value indices, tg_value values,
                                    tg_value dense_shape);
#define tg_sparse_tensor(...) tg_sparse_tensor_at(TG_HERE, __VA_ARGS__)

/* The parts. Flat values are the innermost ones, which are dense. */
TG_API tg_value tg_values_of_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_flat_values_of_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_row_splits_of_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_indices_of_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_dense_shape_of_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_values_of(...) tg_values_of_at(TG_HERE, __VA_ARGS__)
#define tg_flat_values_of(...) tg_flat_values_of_at(TG_HERE, __VA_ARGS__)
#define tg_row_splits_of(...) tg_row_splits_of_at(TG_HERE, __VA_ARGS__)
#define tg_indices_of(...) tg_indices_of_at(TG_HERE, __VA_ARGS__)
#define tg_dense_shape_of(...) tg_dense_shape_of_at(TG_HERE, __VA_ARGS__)

/* `x` with as many other flat values. */
TG_API tg_value tg_with_flat_values_at(tg_loc where, tg_graph *graph, tg_value x, tg_value new_values);
#define tg_with_flat_values(...) tg_with_flat_values_at(TG_HERE, __VA_ARGS__)

#endif
