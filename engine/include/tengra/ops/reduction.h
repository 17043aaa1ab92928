/* Reductions. */
#ifndef TENGRA_OPS_REDUCTION_H
#define TENGRA_OPS_REDUCTION_H

#include <tengra/apply.h>

/* Each drops its axes, or keeps them with size 1. The mean of integers truncates. `all` and `any` take bool. */
TG_API tg_value tg_reduce_sum_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims);
TG_API tg_value tg_reduce_prod_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims);
TG_API tg_value tg_reduce_mean_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims);
TG_API tg_value tg_reduce_max_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims);
TG_API tg_value tg_reduce_min_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims);
TG_API tg_value tg_reduce_all_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims);
TG_API tg_value tg_reduce_any_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims);
#define tg_reduce_sum(...) tg_reduce_sum_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_prod(...) tg_reduce_prod_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_mean(...) tg_reduce_mean_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_max(...) tg_reduce_max_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_min(...) tg_reduce_min_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_all(...) tg_reduce_all_at(TG_HERE, __VA_ARGS__)
#define tg_reduce_any(...) tg_reduce_any_at(TG_HERE, __VA_ARGS__)

/* The position, as i64, of the first NaN or else the first of the largest or smallest elements. */
TG_API tg_value tg_argmax_at(tg_loc where, tg_graph *graph, tg_value x, int axis);
TG_API tg_value tg_argmin_at(tg_loc where, tg_graph *graph, tg_value x, int axis);
#define tg_argmax(...) tg_argmax_at(TG_HERE, __VA_ARGS__)
#define tg_argmin(...) tg_argmin_at(TG_HERE, __VA_ARGS__)

#endif
