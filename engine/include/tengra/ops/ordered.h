/* Ops that depend on the order along an axis. */
#ifndef TENGRA_OPS_ORDERED_H
#define TENGRA_OPS_ORDERED_H

#include <tengra/apply.h>

/* The running sum or product. With `exclusive` an element's own value is left out, and `reverse` starts from the end.
 */
TG_API tg_value tg_cumsum_at(tg_loc where, tg_graph *graph, tg_value x, int axis, bool exclusive, bool reverse);
TG_API tg_value tg_cumprod_at(tg_loc where, tg_graph *graph, tg_value x, int axis, bool exclusive, bool reverse);
#define tg_cumsum(...) tg_cumsum_at(TG_HERE, __VA_ARGS__)
#define tg_cumprod(...) tg_cumprod_at(TG_HERE, __VA_ARGS__)

/* The elements in order, or their positions as i32. Equal elements keep their order, and NaN is above all else. */
TG_API tg_value tg_sort_at(tg_loc where, tg_graph *graph, tg_value values, int axis, bool descending);
TG_API tg_value tg_argsort_at(tg_loc where, tg_graph *graph, tg_value values, int axis, bool descending);
#define tg_sort(...) tg_sort_at(TG_HERE, __VA_ARGS__)
#define tg_argsort(...) tg_argsort_at(TG_HERE, __VA_ARGS__)

/* The k largest along the last axis, largest first, and then their positions as i32. `k` holds one number. */
TG_API void tg_top_k_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints k, tg_value out_results[2]);
#define tg_top_k(...) tg_top_k_at(TG_HERE, __VA_ARGS__)

/* For predictions [batch, classes]: whether fewer than `k` are above that of each row's target, and all are finite. */
TG_API tg_value tg_in_top_k_at(tg_loc where, tg_graph *graph, tg_value targets, tg_value predictions, int64_t k);
#define tg_in_top_k(...) tg_in_top_k_at(TG_HERE, __VA_ARGS__)

/* As i32, how many elements of its ascending row are below each value, or with `right` are not above it. */
TG_API tg_value tg_searchsorted_at(tg_loc where, tg_graph *graph, tg_value sorted_sequence, tg_value values,
                                   bool right);
#define tg_searchsorted(...) tg_searchsorted_at(TG_HERE, __VA_ARGS__)

/* Whether each element is at most, or is below, the next in row-major order. */
TG_API tg_value tg_is_non_decreasing_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_is_strictly_increasing_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_is_non_decreasing(...) tg_is_non_decreasing_at(TG_HERE, __VA_ARGS__)
#define tg_is_strictly_increasing(...) tg_is_strictly_increasing_at(TG_HERE, __VA_ARGS__)

/* As tg_cumsum(), the running log(sum(exp(x))), without overflow. */
TG_API tg_value tg_cumulative_logsumexp_at(tg_loc where, tg_graph *graph, tg_value x, int axis, bool exclusive,
                                           bool reverse);
#define tg_cumulative_logsumexp(...) tg_cumulative_logsumexp_at(TG_HERE, __VA_ARGS__)

#endif
