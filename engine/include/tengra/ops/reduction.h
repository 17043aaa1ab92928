/* Reductions. */
#ifndef TENGRA_OPS_REDUCTION_H
#define TENGRA_OPS_REDUCTION_H

#include <tengra/apply.h>

/* Each drops its axes, or keeps them with size 1. The mean of integers truncates. `all` and `any` take bool. */
TG_API tg_value tg_reduce_sum_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims);
TG_API tg_value tg_reduce_prod_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims);
TG_API tg_value tg_reduce_mean_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims);
TG_API tg_value tg_reduce_max_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims);
TG_API tg_value tg_reduce_min_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims);
TG_API tg_value tg_reduce_all_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims);
TG_API tg_value tg_reduce_any_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims);
#define tg_reduce_sum(...) tg_reduce_sum_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_prod(...) tg_reduce_prod_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_mean(...) tg_reduce_mean_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_max(...) tg_reduce_max_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_min(...) tg_reduce_min_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_all(...) tg_reduce_all_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_any(...) tg_reduce_any_at(TG_HERE, __VA_ARGS__)

/* The position, as i64, of the first NaN or else the first of the largest or smallest elements. */
TG_API tg_value tg_argmax_at(tg_loc where, tg_graph *graph, tg_value input, int axis);
TG_API tg_value tg_argmin_at(tg_loc where, tg_graph *graph, tg_value input, int axis);
#define tg_argmax(...) tg_argmax_at(TG_HERE, __VA_ARGS__)
#define tg_argmin(...) tg_argmin_at(TG_HERE, __VA_ARGS__)

/* Likewise: log(sum(exp(x))) without overflow, the mean squared deviation, its root, the root of the sum of squares,
 * and as i64 how many elements are not 0. */
TG_API tg_value tg_reduce_logsumexp_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis,
                                       bool keepdims);
TG_API tg_value tg_reduce_variance_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis,
                                      bool keepdims);
TG_API tg_value tg_reduce_std_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis, bool keepdims);
TG_API tg_value tg_reduce_euclidean_norm_at(tg_loc where, tg_graph *graph, tg_value input_tensor, tg_ints axis,
                                            bool keepdims);
TG_API tg_value tg_count_nonzero_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints axis, bool keepdims);
#define tg_reduce_logsumexp(...) tg_reduce_logsumexp_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_variance(...) tg_reduce_variance_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_std(...) tg_reduce_std_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_euclidean_norm(...) tg_reduce_euclidean_norm_at(TG_HERE, __VA_ARGS__)
#define tg_count_nonzero(...) tg_count_nonzero_at(TG_HERE, __VA_ARGS__)

/* The share of the elements that are 0, as f32. */
TG_API tg_value tg_zero_fraction_at(tg_loc where, tg_graph *graph, tg_value value);
#define tg_zero_fraction(...) tg_zero_fraction_at(TG_HERE, __VA_ARGS__)

/* The vector norm of a positive order, which may be INFINITY, along one axis or all. Along two, the matrix norm that
 * order 1, 2 or INFINITY induces. */
TG_API tg_value tg_norm_at(tg_loc where, tg_graph *graph, tg_value tensor, double ord, tg_ints axis, bool keepdims);
#define tg_norm(...) tg_norm_at(TG_HERE, __VA_ARGS__)

#endif
