/* The C functions of tengra/ops/sparse.h. */
#include "engine/typed.h"

tg_value tg_sparse_from_dense_at(tg_loc where, tg_graph *graph, tg_value dense) {
    return TG_APPLY(where, graph, "sparse_from_dense", tg_give(dense));
}

tg_value tg_sparse_to_dense_at(tg_loc where, tg_graph *graph, tg_value x, tg_value default_value) {
    return TG_APPLY(where, graph, "sparse_to_dense", tg_give(x), tg_give_optional(default_value));
}

tg_value tg_sparse_to_indicator_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints vocab_size) {
    return TG_APPLY(where, graph, "sparse_to_indicator", tg_give(x), tg_give_ints(vocab_size));
}

tg_value tg_sparse_eye_at(tg_loc where, tg_graph *graph, tg_ints rows, tg_ints columns, tg_dtype dtype) {
    return TG_APPLY(where, graph, "sparse_eye", tg_give_ints(rows), tg_give_ints(columns), tg_give_dtype(dtype));
}

tg_value tg_ragged_to_sparse_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "ragged_to_sparse", tg_give(x));
}

tg_value tg_ragged_from_sparse_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "ragged_from_sparse", tg_give(x));
}

tg_value tg_sparse_reorder_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "sparse_reorder", tg_give(x));
}

tg_value tg_sparse_reshape_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints shape) {
    return TG_APPLY(where, graph, "sparse_reshape", tg_give(x), tg_give_ints(shape));
}

tg_value tg_sparse_transpose_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints perm) {
    return TG_APPLY(where, graph, "sparse_transpose", tg_give(x), tg_give_ints(perm));
}

tg_value tg_sparse_expand_dims_at(tg_loc where, tg_graph *graph, tg_value x, int axis) {
    return TG_APPLY(where, graph, "sparse_expand_dims", tg_give(x), tg_give_int(axis));
}

tg_value tg_sparse_concat_at(tg_loc where, tg_graph *graph, int axis, int count, const tg_value *parts,
                             bool expands_other_axes) {
    return TG_APPLY(where, graph, "sparse_concat", tg_give_int(axis), tg_give_values(count, parts),
                    tg_give_bool(expands_other_axes));
}

tg_value tg_sparse_slice_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints start, tg_ints size) {
    return TG_APPLY(where, graph, "sparse_slice", tg_give(x), tg_give_ints(start), tg_give_ints(size));
}

void tg_sparse_split_at(tg_loc where, tg_graph *graph, tg_value x, int count, int axis, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "sparse_split", TG_ARGS(tg_give(x), tg_give_int(count), tg_give_int(axis)),
                           count, out_results);
}

tg_value tg_sparse_retain_at(tg_loc where, tg_graph *graph, tg_value x, tg_value to_retain) {
    return TG_APPLY(where, graph, "sparse_retain", tg_give(x), tg_give(to_retain));
}

tg_value tg_sparse_reset_shape_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints shape) {
    return TG_APPLY(where, graph, "sparse_reset_shape", tg_give(x), tg_give_ints(shape));
}

void tg_sparse_fill_empty_rows_at(tg_loc where, tg_graph *graph, tg_value x, tg_value default_value,
                                  tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "sparse_fill_empty_rows", TG_ARGS(tg_give(x), tg_give(default_value)), 2,
                           out_results);
}

void tg_sparse_mask_at(tg_loc where, tg_graph *graph, tg_value values, tg_value indices, tg_value masked,
                       tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "sparse_mask", TG_ARGS(tg_give(values), tg_give(indices), tg_give(masked)), 2,
                           out_results);
}

tg_value tg_sparse_aligned_values_at(tg_loc where, tg_graph *graph, tg_value x, tg_value like) {
    return TG_APPLY(where, graph, "sparse_aligned_values", tg_give(x), tg_give(like));
}

tg_value tg_sparse_add_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, tg_value threshold) {
    return TG_APPLY(where, graph, "sparse_add", tg_give(a), tg_give(b), tg_give_optional(threshold));
}

tg_value tg_sparse_maximum_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b) {
    return TG_APPLY(where, graph, "sparse_maximum", tg_give(a), tg_give(b));
}

tg_value tg_sparse_minimum_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b) {
    return TG_APPLY(where, graph, "sparse_minimum", tg_give(a), tg_give(b));
}

tg_value tg_sparse_reduce_sum_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims,
                                 bool output_is_sparse) {
    return TG_APPLY(where, graph, "sparse_reduce_sum", tg_give(x), tg_give_ints(axes), tg_give_bool(keepdims),
                    tg_give_bool(output_is_sparse));
}

tg_value tg_sparse_reduce_max_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims,
                                 bool output_is_sparse) {
    return TG_APPLY(where, graph, "sparse_reduce_max", tg_give(x), tg_give_ints(axes), tg_give_bool(keepdims),
                    tg_give_bool(output_is_sparse));
}

tg_value tg_sparse_softmax_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "sparse_softmax", tg_give(x));
}

tg_value tg_sparse_bincount_at(tg_loc where, tg_graph *graph, tg_value values, tg_value weights, int axis,
                               tg_ints least_length, tg_ints most_length) {
    return TG_APPLY(where, graph, "sparse_bincount", tg_give(values), tg_give_optional(weights), tg_give_int(axis),
                    tg_give_ints(least_length), tg_give_ints(most_length));
}

tg_value tg_sparse_dense_matmul_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, bool adjoint_a,
                                   bool adjoint_b) {
    return TG_APPLY(where, graph, "sparse_dense_matmul", tg_give(a), tg_give(b), tg_give_bool(adjoint_a),
                    tg_give_bool(adjoint_b));
}

tg_value tg_sparse_segment_sum_at(tg_loc where, tg_graph *graph, tg_value data, tg_value indices, tg_value segment_ids,
                                  tg_ints count) {
    return TG_APPLY(where, graph, "sparse_segment_sum", tg_give(data), tg_give(indices), tg_give(segment_ids),
                    tg_give_ints(count));
}

tg_value tg_sparse_segment_mean_at(tg_loc where, tg_graph *graph, tg_value data, tg_value indices, tg_value segment_ids,
                                   tg_ints count) {
    return TG_APPLY(where, graph, "sparse_segment_mean", tg_give(data), tg_give(indices), tg_give(segment_ids),
                    tg_give_ints(count));
}

tg_value tg_sparse_segment_sqrt_n_at(tg_loc where, tg_graph *graph, tg_value data, tg_value indices,
                                     tg_value segment_ids, tg_ints count) {
    return TG_APPLY(where, graph, "sparse_segment_sqrt_n", tg_give(data), tg_give(indices), tg_give(segment_ids),
                    tg_give_ints(count));
}

tg_value tg_embedding_lookup_sparse_at(tg_loc where, tg_graph *graph, tg_value table, tg_value ids, tg_value weights,
                                       const char *combiner, tg_value max_norm) {
    return TG_APPLY(where, graph, "embedding_lookup_sparse", tg_give(table), tg_give(ids), tg_give_optional(weights),
                    tg_give_string(combiner), tg_give_optional(max_norm));
}

tg_value tg_safe_embedding_lookup_sparse_at(tg_loc where, tg_graph *graph, tg_value table, tg_value ids,
                                            tg_value weights, const char *combiner, tg_value default_id,
                                            tg_value max_norm) {
    return TG_APPLY(where, graph, "safe_embedding_lookup_sparse", tg_give(table), tg_give(ids),
                    tg_give_optional(weights), tg_give_string(combiner), tg_give_optional(default_id),
                    tg_give_optional(max_norm));
}

tg_value tg_ragged_attention_at(tg_loc where, tg_graph *graph, tg_value q, tg_value k, tg_value v, tg_value scale,
                                bool causal) {
    return TG_APPLY(where, graph, "ragged_attention", tg_give(q), tg_give(k), tg_give(v), tg_give_optional(scale),
                    tg_give_bool(causal));
}
