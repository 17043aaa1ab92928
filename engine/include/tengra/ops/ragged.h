/* The ops that are only for ragged values. docs/irregular.md says which of the others take them too. */
#ifndef TENGRA_OPS_RAGGED_H
#define TENGRA_OPS_RAGGED_H

#include <tengra/apply.h>

/* Nested lists of TG_ARG_LIST, in which every axis after the first is ragged. */
TG_API tg_value tg_ragged_constant_at(tg_loc where, tg_graph *graph, tg_arg lists, tg_dtype dtype);
#define tg_ragged_constant(...) tg_ragged_constant_at(TG_HERE, __VA_ARGS__)

/* Rows from other descriptions than their splits. One that does not fit the values is an error. */
TG_API tg_value tg_ragged_from_row_lengths_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_lengths);
TG_API tg_value tg_ragged_from_row_starts_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_starts);
TG_API tg_value tg_ragged_from_row_limits_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_limits);
TG_API tg_value tg_ragged_from_uniform_row_length_at(tg_loc where, tg_graph *graph, tg_value values,
                                                     int64_t uniform_row_length);
#define tg_ragged_from_row_lengths(...) tg_ragged_from_row_lengths_at(TG_HERE, __VA_ARGS__)
#define tg_ragged_from_row_starts(...) tg_ragged_from_row_starts_at(TG_HERE, __VA_ARGS__)
#define tg_ragged_from_row_limits(...) tg_ragged_from_row_limits_at(TG_HERE, __VA_ARGS__)
#define tg_ragged_from_uniform_row_length(...) tg_ragged_from_uniform_row_length_at(TG_HERE, __VA_ARGS__)

/* The ids ascend. `nrows`, an integer scalar, is NULL for one more than the last. */
TG_API tg_value tg_ragged_from_value_rowids_at(tg_loc where, tg_graph *graph, tg_value values, tg_value value_rowids,
                                               tg_value nrows);
#define tg_ragged_from_value_rowids(...) tg_ragged_from_value_rowids_at(TG_HERE, __VA_ARGS__)

/* A dense tensor's rows, cut to `lengths` or without the `padding` at their ends. One or both are NULL. */
TG_API tg_value tg_ragged_from_tensor_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value lengths,
                                         tg_value padding, int ragged_rank);
#define tg_ragged_from_tensor(...) tg_ragged_from_tensor_at(TG_HERE, __VA_ARGS__)

/* Padded with `default_value`, or with zeros if that is NULL. A size of -1, or TG_DEFAULT_INTS, is the longest row's.
 */
TG_API tg_value tg_ragged_to_tensor_at(tg_loc where, tg_graph *graph, tg_value x, tg_value default_value,
                                       tg_ints shape);
#define tg_ragged_to_tensor(...) tg_ragged_to_tensor_at(TG_HERE, __VA_ARGS__)

/* One range in each row, from scalars or vectors. `limits` and `deltas` may be NULL, as in tg_range(). */
TG_API tg_value tg_ragged_range_at(tg_loc where, tg_graph *graph, tg_value starts, tg_value limits, tg_value deltas);
#define tg_ragged_range(...) tg_ragged_range_at(TG_HERE, __VA_ARGS__)

/* The slices where the mask is true, which stay in their rows. */
TG_API tg_value tg_ragged_boolean_mask_at(tg_loc where, tg_graph *graph, tg_value data, tg_value mask);
#define tg_ragged_boolean_mask(...) tg_ragged_boolean_mask_at(TG_HERE, __VA_ARGS__)

/* As tg_stack(), for values whose sizes may differ. */
TG_API tg_value tg_ragged_stack_at(tg_loc where, tg_graph *graph, int count, const tg_value *values, int axis);
#define tg_ragged_stack(...) tg_ragged_stack_at(TG_HERE, __VA_ARGS__)

/* Row i holds the slices whose partition is i, in order. */
TG_API tg_value tg_stack_dynamic_partitions_at(tg_loc where, tg_graph *graph, tg_value data, tg_value partitions,
                                               int64_t num_partitions);
#define tg_stack_dynamic_partitions(...) tg_stack_dynamic_partitions_at(TG_HERE, __VA_ARGS__)

/* The distinct keys, ascending, and for each a row of the slices that have it, in order. */
TG_API void tg_group_by_at(tg_loc where, tg_graph *graph, tg_value values, tg_value keys, tg_value out_results[2]);
#define tg_group_by(...) tg_group_by_at(TG_HERE, __VA_ARGS__)

/* `x` with as many other values. */
TG_API tg_value tg_with_values_at(tg_loc where, tg_graph *graph, tg_value x, tg_value new_values);
#define tg_with_values(...) tg_with_values_at(TG_HERE, __VA_ARGS__)

/* With the axes from one to the other, both included, as one. */
TG_API tg_value tg_merge_dims_at(tg_loc where, tg_graph *graph, tg_value x, int outer_axis, int inner_axis);
#define tg_merge_dims(...) tg_merge_dims_at(TG_HERE, __VA_ARGS__)

/* The flat values of each, which must have the same partitions. */
TG_API void tg_matching_flat_values_at(tg_loc where, tg_graph *graph, int count, const tg_value *inputs,
                                       tg_value *out_results);
#define tg_matching_flat_values(...) tg_matching_flat_values_at(TG_HERE, __VA_ARGS__)

/* Descriptions of the rows, as i64. */
TG_API tg_value tg_nrows_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_row_starts_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_row_limits_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_value_rowids_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_nrows(...) tg_nrows_at(TG_HERE, __VA_ARGS__)
#define tg_row_starts(...) tg_row_starts_at(TG_HERE, __VA_ARGS__)
#define tg_row_limits(...) tg_row_limits_at(TG_HERE, __VA_ARGS__)
#define tg_value_rowids(...) tg_value_rowids_at(TG_HERE, __VA_ARGS__)

/* The lengths along an axis, shaped as the axes before it. */
TG_API tg_value tg_row_lengths_at(tg_loc where, tg_graph *graph, tg_value x, int axis);
#define tg_row_lengths(...) tg_row_lengths_at(TG_HERE, __VA_ARGS__)

/* The shape that tg_ragged_to_tensor() gives by default. */
TG_API tg_value tg_bounding_shape_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_bounding_shape(...) tg_bounding_shape_at(TG_HERE, __VA_ARGS__)

/* Between splits and ascending ids. With TG_DEFAULT_INTS the last id gives `num_segments`. */
TG_API tg_value tg_row_splits_to_segment_ids_at(tg_loc where, tg_graph *graph, tg_value splits);
TG_API tg_value tg_segment_ids_to_row_splits_at(tg_loc where, tg_graph *graph, tg_value segment_ids,
                                                tg_ints num_segments);
#define tg_row_splits_to_segment_ids(...) tg_row_splits_to_segment_ids_at(TG_HERE, __VA_ARGS__)
#define tg_segment_ids_to_row_splits(...) tg_segment_ids_to_row_splits_at(TG_HERE, __VA_ARGS__)

/* softmax(q k' * scale) v within each row of ragged [batch, (length), d] or [batch, (length), heads, d]. A NULL `scale`
 * is 1 / sqrt(d). With `causal`, query i sees keys 0 to i. */
TG_API tg_value tg_ragged_attention_at(tg_loc where, tg_graph *graph, tg_value q, tg_value k, tg_value v,
                                       tg_value scale, bool causal);
#define tg_ragged_attention(...) tg_ragged_attention_at(TG_HERE, __VA_ARGS__)

#endif
