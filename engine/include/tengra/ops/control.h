/* Control flow. Each op calls its bodies with `user`, perhaps more than once, and stores `count` results. An eager
 * graph calls only those that would run, so the values inside can be printed. */
#ifndef TENGRA_OPS_CONTROL_H
#define TENGRA_OPS_CONTROL_H

#include <tengra/apply.h>

/* Runs one of two branches, by a bool scalar. They take no arguments, and their results agree in dtype and rank. */
TG_API void tg_cond_at(tg_loc where, tg_graph *graph, tg_value pred, tg_body *true_fn, tg_body *false_fn, void *user,
                       int count, tg_value *out_results);
#define tg_cond(...) tg_cond_at(TG_HERE, __VA_ARGS__)

/* Runs the branch of the first true predicate, or else `default_fn`. If that is NULL, one must be true. */
TG_API void tg_case_at(tg_loc where, tg_graph *graph, int branch_count, const tg_value *preds, tg_body *const *fns,
                       tg_body *default_fn, void *user, int count, tg_value *out_results);
#define tg_case(...) tg_case_at(TG_HERE, __VA_ARGS__)

/* Runs the branch of that index. One out of range runs `default_fn`, or the last branch if that is NULL. */
TG_API void tg_switch_case_at(tg_loc where, tg_graph *graph, tg_value branch_index, int branch_count,
                              tg_body *const *fns, tg_body *default_fn, void *user, int count, tg_value *out_results);
#define tg_switch_case(...) tg_switch_case_at(TG_HERE, __VA_ARGS__)

/* Replaces the loop values by what `body` makes of them, for as long as `cond` finds them true. `shape_invariants` has
 * a shape or TG_DEFAULT_INTS for each, in which -1 lets a constant size change. It and the limit may be NULL. */
TG_API void tg_while_loop_at(tg_loc where, tg_graph *graph, tg_body *cond, tg_body *body, void *user, int count,
                             const tg_value *loop_vars, const tg_ints *shape_invariants, tg_value maximum_iterations,
                             tg_value *out_results);
#define tg_while_loop(...) tg_while_loop_at(TG_HERE, __VA_ARGS__)

/* Calls `fn` with a row of each of `elems` in turn, and stacks its results. */
TG_API void tg_map_fn_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                         int count, tg_value *out_results);
#define tg_map_fn(...) tg_map_fn_at(TG_HERE, __VA_ARGS__)
TG_API void tg_vectorized_map_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count,
                                 const tg_value *elems, int count, tg_value *out_results);
#define tg_vectorized_map(...) tg_vectorized_map_at(TG_HERE, __VA_ARGS__)

/* Calls `fn` with `count` accumulators and then a row of each of `elems`, for the next accumulators, and stacks those.
 * If `initializer` is NULL, the first rows serve. */
TG_API void tg_scan_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                       int count, const tg_value *initializer, bool reverse, tg_value *out_results);
#define tg_scan(...) tg_scan_at(TG_HERE, __VA_ARGS__)
/* The same from the first row or from the last, giving only the final accumulators. */
TG_API void tg_foldl_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                        int count, const tg_value *initializer, tg_value *out_results);
#define tg_foldl(...) tg_foldl_at(TG_HERE, __VA_ARGS__)
TG_API void tg_foldr_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                        int count, const tg_value *initializer, tg_value *out_results);
#define tg_foldr(...) tg_foldr_at(TG_HERE, __VA_ARGS__)

#endif
