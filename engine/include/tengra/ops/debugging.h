/* Printing and assertions, which happen on each run and in the order in which they were built. A failed assertion ends
 * the run with TG_INVALID_ARGUMENT, and an error that has its `message`. Each string may be NULL. */
#ifndef TENGRA_OPS_DEBUGGING_H
#define TENGRA_OPS_DEBUGGING_H

#include <tengra/apply.h>

/* Writes the label and a summary of the values to standard error. */
TG_API void tg_print_at(tg_loc where, tg_graph *graph, const char *label, tg_value x);
#define tg_print(...) tg_print_at(TG_HERE, __VA_ARGS__)

/* Every element must be true. */
TG_API void tg_assert_at(tg_loc where, tg_graph *graph, tg_value condition, const char *message);
#define tg_assert(...) tg_assert_at(TG_HERE, __VA_ARGS__)

/* Each element of `x` must compare so with that of `y`. */
TG_API void tg_assert_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message);
#define tg_assert_equal(...) tg_assert_equal_at(TG_HERE, __VA_ARGS__)
TG_API void tg_assert_none_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message);
#define tg_assert_none_equal(...) tg_assert_none_equal_at(TG_HERE, __VA_ARGS__)
TG_API void tg_assert_less_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message);
#define tg_assert_less(...) tg_assert_less_at(TG_HERE, __VA_ARGS__)
TG_API void tg_assert_less_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message);
#define tg_assert_less_equal(...) tg_assert_less_equal_at(TG_HERE, __VA_ARGS__)
TG_API void tg_assert_greater_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message);
#define tg_assert_greater(...) tg_assert_greater_at(TG_HERE, __VA_ARGS__)
TG_API void tg_assert_greater_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, const char *message);
#define tg_assert_greater_equal(...) tg_assert_greater_equal_at(TG_HERE, __VA_ARGS__)

/* Each element must have this sign. */
TG_API void tg_assert_positive_at(tg_loc where, tg_graph *graph, tg_value x, const char *message);
#define tg_assert_positive(...) tg_assert_positive_at(TG_HERE, __VA_ARGS__)
TG_API void tg_assert_negative_at(tg_loc where, tg_graph *graph, tg_value x, const char *message);
#define tg_assert_negative(...) tg_assert_negative_at(TG_HERE, __VA_ARGS__)
TG_API void tg_assert_non_negative_at(tg_loc where, tg_graph *graph, tg_value x, const char *message);
#define tg_assert_non_negative(...) tg_assert_non_negative_at(TG_HERE, __VA_ARGS__)
TG_API void tg_assert_non_positive_at(tg_loc where, tg_graph *graph, tg_value x, const char *message);
#define tg_assert_non_positive(...) tg_assert_non_positive_at(TG_HERE, __VA_ARGS__)

/* |x - y| must be below atol + rtol * |y|. */
TG_API void tg_assert_near_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y, double rtol, double atol,
                              const char *message);
#define tg_assert_near(...) tg_assert_near_at(TG_HERE, __VA_ARGS__)

/* Fails while building if the rank is another. */
TG_API void tg_assert_rank_at(tg_loc where, tg_graph *graph, tg_value x, int rank, const char *message);
#define tg_assert_rank(...) tg_assert_rank_at(TG_HERE, __VA_ARGS__)

/* `tensor`, which must hold no NaN and no infinity. */
TG_API tg_value tg_check_numerics_at(tg_loc where, tg_graph *graph, tg_value tensor, const char *message);
#define tg_check_numerics(...) tg_check_numerics_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_assert_all_finite_at(tg_loc where, tg_graph *graph, tg_value x, const char *message);
#define tg_assert_all_finite(...) tg_assert_all_finite_at(TG_HERE, __VA_ARGS__)

/* `x`, which must have these sizes. -1 allows any. */
TG_API tg_value tg_ensure_shape_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints shape);
#define tg_ensure_shape(...) tg_ensure_shape_at(TG_HERE, __VA_ARGS__)

#endif
