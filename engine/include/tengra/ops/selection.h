/* Ops whose results have sizes that depend on data. */
#ifndef TENGRA_OPS_SELECTION_H
#define TENGRA_OPS_SELECTION_H

#include <tengra/apply.h>

/* As i64 [count, rank], the coordinates of the elements that are true or not 0: TensorFlow's where(condition). */
TG_API tg_value tg_where_true_at(tg_loc where, tg_graph *graph, tg_value condition);
#define tg_where_true(...) tg_where_true_at(TG_HERE, __VA_ARGS__)

/* Keeps the slices where the mask is true. Its axes are those of `tensor` from `axis` on, and become one. */
TG_API tg_value tg_boolean_mask_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value mask, int axis);
#define tg_boolean_mask(...) tg_boolean_mask_at(TG_HERE, __VA_ARGS__)

/* As [rank, count], the coordinates of row-major positions within `dims`. */
TG_API tg_value tg_unravel_index_at(tg_loc where, tg_graph *graph, tg_value indices, tg_ints dims);
#define tg_unravel_index(...) tg_unravel_index_at(TG_HERE, __VA_ARGS__)

/* The distinct elements of a vector in order of first appearance, and as i32 where each element is among them. */
TG_API void tg_unique_at(tg_loc where, tg_graph *graph, tg_value x, tg_value out_results[2]);
#define tg_unique(...) tg_unique_at(TG_HERE, __VA_ARGS__)

/* The same, and then how often each occurs. */
TG_API void tg_unique_with_counts_at(tg_loc where, tg_graph *graph, tg_value x, tg_value out_results[3]);
#define tg_unique_with_counts(...) tg_unique_with_counts_at(TG_HERE, __VA_ARGS__)

/* Result k holds, in order, the slices of `data` whose partition is k. */
TG_API void tg_dynamic_partition_at(tg_loc where, tg_graph *graph, tg_value data, tg_value partitions,
                                    int num_partitions, tg_value *out_results);
#define tg_dynamic_partition(...) tg_dynamic_partition_at(TG_HERE, __VA_ARGS__)

#endif
