/* The C functions of the ops that are only for ragged values. */
#include "engine/typed.h"

tg_value tg_ragged_constant_at(tg_loc where, tg_graph *graph, tg_arg lists, tg_dtype dtype) {
    return TG_APPLY(where, graph, "ragged_constant", lists, tg_give_dtype(dtype));
}

tg_value tg_ragged_from_row_lengths_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_lengths) {
    return TG_APPLY(where, graph, "ragged_from_row_lengths", tg_give(values), tg_give(row_lengths));
}

tg_value tg_ragged_from_row_starts_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_starts) {
    return TG_APPLY(where, graph, "ragged_from_row_starts", tg_give(values), tg_give(row_starts));
}

tg_value tg_ragged_from_row_limits_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_limits) {
    return TG_APPLY(where, graph, "ragged_from_row_limits", tg_give(values), tg_give(row_limits));
}

tg_value tg_ragged_from_uniform_row_length_at(tg_loc where, tg_graph *graph, tg_value values, int64_t row_length) {
    return TG_APPLY(where, graph, "ragged_from_uniform_row_length", tg_give(values), tg_give_int(row_length));
}

tg_value tg_ragged_from_value_rowids_at(tg_loc where, tg_graph *graph, tg_value values, tg_value value_rowids,
                                        tg_value nrows) {
    return TG_APPLY(where, graph, "ragged_from_value_rowids", tg_give(values), tg_give(value_rowids),
                    tg_give_optional(nrows));
}

tg_value tg_ragged_from_tensor_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value lengths, tg_value padding,
                                  int ragged_rank) {
    return TG_APPLY(where, graph, "ragged_from_tensor", tg_give(tensor), tg_give_optional(lengths),
                    tg_give_optional(padding), tg_give_int(ragged_rank));
}

tg_value tg_ragged_to_tensor_at(tg_loc where, tg_graph *graph, tg_value x, tg_value default_value, tg_ints shape) {
    return TG_APPLY(where, graph, "ragged_to_tensor", tg_give(x), tg_give_optional(default_value), tg_give_ints(shape));
}

tg_value tg_ragged_range_at(tg_loc where, tg_graph *graph, tg_value starts, tg_value limits, tg_value deltas) {
    return TG_APPLY(where, graph, "ragged_range", tg_give(starts), tg_give_optional(limits), tg_give_optional(deltas));
}

tg_value tg_ragged_boolean_mask_at(tg_loc where, tg_graph *graph, tg_value data, tg_value mask) {
    return TG_APPLY(where, graph, "ragged_boolean_mask", tg_give(data), tg_give(mask));
}

tg_value tg_ragged_stack_at(tg_loc where, tg_graph *graph, int count, const tg_value *values, int axis) {
    return TG_APPLY(where, graph, "ragged_stack", tg_give_values(count, values), tg_give_int(axis));
}

tg_value tg_stack_dynamic_partitions_at(tg_loc where, tg_graph *graph, tg_value data, tg_value partitions,
                                        int64_t count) {
    return TG_APPLY(where, graph, "stack_dynamic_partitions", tg_give(data), tg_give(partitions), tg_give_int(count));
}

void tg_group_by_at(tg_loc where, tg_graph *graph, tg_value values, tg_value keys, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "group_by", TG_ARGS(tg_give(values), tg_give(keys)), 2, out_results);
}

tg_value tg_with_values_at(tg_loc where, tg_graph *graph, tg_value x, tg_value new_values) {
    return TG_APPLY(where, graph, "with_values", tg_give(x), tg_give(new_values));
}

tg_value tg_merge_dims_at(tg_loc where, tg_graph *graph, tg_value x, int outer_axis, int inner_axis) {
    return TG_APPLY(where, graph, "merge_dims", tg_give(x), tg_give_int(outer_axis), tg_give_int(inner_axis));
}

void tg_matching_flat_values_at(tg_loc where, tg_graph *graph, int count, const tg_value *values,
                                tg_value *out_results) {
    tg_graph_apply_several(where, graph, "matching_flat_values", TG_ARGS(tg_give_values(count, values)), count,
                           out_results);
}

tg_value tg_nrows_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "nrows", tg_give(x)); }

tg_value tg_row_starts_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "row_starts", tg_give(x));
}

tg_value tg_row_limits_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "row_limits", tg_give(x));
}

tg_value tg_value_rowids_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "value_rowids", tg_give(x));
}

tg_value tg_row_lengths_at(tg_loc where, tg_graph *graph, tg_value x, int axis) {
    return TG_APPLY(where, graph, "row_lengths", tg_give(x), tg_give_int(axis));
}

tg_value tg_bounding_shape_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bounding_shape", tg_give(x));
}

tg_value tg_row_splits_to_segment_ids_at(tg_loc where, tg_graph *graph, tg_value splits) {
    return TG_APPLY(where, graph, "row_splits_to_segment_ids", tg_give(splits));
}

tg_value tg_segment_ids_to_row_splits_at(tg_loc where, tg_graph *graph, tg_value segment_ids, tg_value num_segments) {
    return TG_APPLY(where, graph, "segment_ids_to_row_splits", tg_give(segment_ids), tg_give_optional(num_segments));
}
