/* Ops on sparse values. An index out of range is an error that names it. tg_multiply() and tg_divide() scale a sparse
 * value, and ops such as tg_abs() and tg_cast() apply to its stored values. */
#ifndef TENGRA_OPS_SPARSE_H
#define TENGRA_OPS_SPARSE_H

#include <tengra/apply.h>

/* The elements that are not zero. */
TG_API tg_value tg_sparse_from_dense_at(tg_loc where, tg_graph *graph, tg_value tensor);
#define tg_sparse_from_dense(...) tg_sparse_from_dense_at(TG_HERE, __VA_ARGS__)

/* The indices must be in order, with no repeat. `default_value` may be NULL, for zero. */
TG_API tg_value tg_sparse_to_dense_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_value default_value);
#define tg_sparse_to_dense(...) tg_sparse_to_dense_at(TG_HERE, __VA_ARGS__)

/* A bool tensor whose last axis has `vocab_size`, and is true at the values of each row. */
TG_API tg_value tg_sparse_to_indicator_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints vocab_size);
#define tg_sparse_to_indicator(...) tg_sparse_to_indicator_at(TG_HERE, __VA_ARGS__)

/* The identity matrix. */
TG_API tg_value tg_sparse_eye_at(tg_loc where, tg_graph *graph, tg_ints num_rows, tg_ints num_columns, tg_dtype dtype);
#define tg_sparse_eye(...) tg_sparse_eye_at(TG_HERE, __VA_ARGS__)

/* Between layouts. To become ragged, a sparse matrix must have each row filled from its start. */
TG_API tg_value tg_ragged_to_sparse_at(tg_loc where, tg_graph *graph, tg_value rt_input);
TG_API tg_value tg_ragged_from_sparse_at(tg_loc where, tg_graph *graph, tg_value st_input);
#define tg_ragged_to_sparse(...) tg_ragged_to_sparse_at(TG_HERE, __VA_ARGS__)
#define tg_ragged_from_sparse(...) tg_ragged_from_sparse_at(TG_HERE, __VA_ARGS__)

/* The entries in row-major order. */
TG_API tg_value tg_sparse_reorder_at(tg_loc where, tg_graph *graph, tg_value sp_input);
#define tg_sparse_reorder(...) tg_sparse_reorder_at(TG_HERE, __VA_ARGS__)

/* As the dense ops. */
TG_API tg_value tg_sparse_reshape_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints shape);
TG_API tg_value tg_sparse_transpose_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints perm);
TG_API tg_value tg_sparse_expand_dims_at(tg_loc where, tg_graph *graph, tg_value sp_input, int axis);
TG_API tg_value tg_sparse_concat_at(tg_loc where, tg_graph *graph, int count, const tg_value *sp_inputs, int axis,
                                    bool expand_nonconcat_dims);
#define tg_sparse_reshape(...) tg_sparse_reshape_at(TG_HERE, __VA_ARGS__)
#define tg_sparse_transpose(...) tg_sparse_transpose_at(TG_HERE, __VA_ARGS__)
#define tg_sparse_expand_dims(...) tg_sparse_expand_dims_at(TG_HERE, __VA_ARGS__)
#define tg_sparse_concat(...) tg_sparse_concat_at(TG_HERE, __VA_ARGS__)

/* A size that reaches beyond the end is cut. */
TG_API tg_value tg_sparse_slice_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints start, tg_ints size);
#define tg_sparse_slice(...) tg_sparse_slice_at(TG_HERE, __VA_ARGS__)

/* `num_split` parts, of which the first are one longer if they cannot be equal. */
TG_API void tg_sparse_split_at(tg_loc where, tg_graph *graph, tg_value sp_input, int num_split, int axis,
                               tg_value *out_results);
#define tg_sparse_split(...) tg_sparse_split_at(TG_HERE, __VA_ARGS__)

/* The entries for which a vector is true. */
TG_API tg_value tg_sparse_retain_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_value to_retain);
#define tg_sparse_retain(...) tg_sparse_retain_at(TG_HERE, __VA_ARGS__)

/* With a shape that is no smaller, or with TG_DEFAULT_INTS the smallest that holds the entries. */
TG_API tg_value tg_sparse_reset_shape_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints new_shape);
#define tg_sparse_reset_shape(...) tg_sparse_reset_shape_at(TG_HERE, __VA_ARGS__)

/* `sp_input` with an entry at the start of each row that had none, and which rows those were. */
TG_API void tg_sparse_fill_empty_rows_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_value default_value,
                                         tg_value out_results[2]);
#define tg_sparse_fill_empty_rows(...) tg_sparse_fill_empty_rows_at(TG_HERE, __VA_ARGS__)

/* The slices of `values` and their `indices`, without those whose index is among `mask_indices`. */
TG_API void tg_sparse_mask_at(tg_loc where, tg_graph *graph, tg_value values, tg_value indices, tg_value mask_indices,
                              tg_value out_results[2]);
#define tg_sparse_mask(...) tg_sparse_mask_at(TG_HERE, __VA_ARGS__)

/* The values of `sp_input`, which must have the shape and the indices of `like`. */
TG_API tg_value tg_sparse_aligned_values_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_value like);
#define tg_sparse_aligned_values(...) tg_sparse_aligned_values_at(TG_HERE, __VA_ARGS__)

/* Dense if either operand is. Otherwise a sum of two entries is dropped if its magnitude is below `threshold`, which
 * may be NULL. */
TG_API tg_value tg_sparse_add_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, tg_value threshold);
#define tg_sparse_add(...) tg_sparse_add_at(TG_HERE, __VA_ARGS__)

/* Of two sparse values, where what one lacks counts as 0. */
TG_API tg_value tg_sparse_maximum_at(tg_loc where, tg_graph *graph, tg_value sp_a, tg_value sp_b);
TG_API tg_value tg_sparse_minimum_at(tg_loc where, tg_graph *graph, tg_value sp_a, tg_value sp_b);
#define tg_sparse_maximum(...) tg_sparse_maximum_at(TG_HERE, __VA_ARGS__)
#define tg_sparse_minimum(...) tg_sparse_minimum_at(TG_HERE, __VA_ARGS__)

/* Of the stored values, and 0 where there are none. */
TG_API tg_value tg_sparse_reduce_sum_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints axis, bool keepdims,
                                        bool output_is_sparse);
TG_API tg_value tg_sparse_reduce_max_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints axis, bool keepdims,
                                        bool output_is_sparse);
#define tg_sparse_reduce_sum(...) tg_sparse_reduce_sum_at(TG_HERE, __VA_ARGS__)
#define tg_sparse_reduce_max(...) tg_sparse_reduce_max_at(TG_HERE, __VA_ARGS__)

/* Of the stored values, along the last axis. */
TG_API tg_value tg_sparse_softmax_at(tg_loc where, tg_graph *graph, tg_value sp_input);
#define tg_sparse_softmax(...) tg_sparse_softmax_at(TG_HERE, __VA_ARGS__)

/* How often each integer occurs in a value of any layout, or with axis -1 in each row. `weights` may be NULL. */
TG_API tg_value tg_sparse_bincount_at(tg_loc where, tg_graph *graph, tg_value values, tg_value weights, int axis,
                                      tg_ints minlength, tg_ints maxlength);
#define tg_sparse_bincount(...) tg_sparse_bincount_at(TG_HERE, __VA_ARGS__)

/* The dense product of a sparse and a dense matrix, in either order. */
TG_API tg_value tg_sparse_dense_matmul_at(tg_loc where, tg_graph *graph, tg_value sp_a, tg_value b, bool adjoint_a,
                                          bool adjoint_b);
#define tg_sparse_dense_matmul(...) tg_sparse_dense_matmul_at(TG_HERE, __VA_ARGS__)

/* Of the rows of `data` at `indices`, by ids that never fall. With TG_DEFAULT_INTS the last id gives the count. */
TG_API tg_value tg_sparse_segment_sum_at(tg_loc where, tg_graph *graph, tg_value data, tg_value indices,
                                         tg_value segment_ids, tg_ints num_segments);
TG_API tg_value tg_sparse_segment_mean_at(tg_loc where, tg_graph *graph, tg_value data, tg_value indices,
                                          tg_value segment_ids, tg_ints num_segments);
TG_API tg_value tg_sparse_segment_sqrt_n_at(tg_loc where, tg_graph *graph, tg_value data, tg_value indices,
                                            tg_value segment_ids, tg_ints num_segments);
#define tg_sparse_segment_sum(...) tg_sparse_segment_sum_at(TG_HERE, __VA_ARGS__)
#define tg_sparse_segment_mean(...) tg_sparse_segment_mean_at(TG_HERE, __VA_ARGS__)
#define tg_sparse_segment_sqrt_n(...) tg_sparse_segment_sqrt_n_at(TG_HERE, __VA_ARGS__)

/* For each row of sparse or ragged ids, the "mean", "sum" or "sqrtn" of those rows of `params`. The last three may be
 * NULL. The result ends with the last row that has an id. */
TG_API tg_value tg_embedding_lookup_sparse_at(tg_loc where, tg_graph *graph, tg_value params, tg_value sp_ids,
                                              tg_value sp_weights, const char *combiner, tg_value max_norm);
#define tg_embedding_lookup_sparse(...) tg_embedding_lookup_sparse_at(TG_HERE, __VA_ARGS__)

/* Likewise, for every row. It skips negative ids, and unless it sums, weights that are not positive. An empty row gives
 * row `default_id`, or zeros if that is NULL. */
TG_API tg_value tg_safe_embedding_lookup_sparse_at(tg_loc where, tg_graph *graph, tg_value embedding_weights,
                                                   tg_value sparse_ids, tg_value sparse_weights, const char *combiner,
                                                   tg_value default_id, tg_value max_norm);
#define tg_safe_embedding_lookup_sparse(...) tg_safe_embedding_lookup_sparse_at(TG_HERE, __VA_ARGS__)

#endif
