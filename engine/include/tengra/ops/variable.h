/* Reading and assigning variables. These take effect in the order in which they are built: at once in an eager graph,
 * and otherwise on each run of the program. */
#ifndef TENGRA_OPS_VARIABLE_H
#define TENGRA_OPS_VARIABLE_H

#include <tengra/ops/indexing.h>

/* What it holds at this point. Later assignments do not change the result. */
TG_API tg_value tg_read_variable_at(tg_loc where, tg_graph *graph, tg_variable *variable);
#define tg_read_variable(...) tg_read_variable_at(TG_HERE, __VA_ARGS__)

/* =, += and -=. The value has the variable's shape: nothing is broadcast. */
TG_API void tg_assign_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value value);
TG_API void tg_assign_add_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value value);
TG_API void tg_assign_sub_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value value);
#define tg_assign(...) tg_assign_at(TG_HERE, __VA_ARGS__)
#define tg_assign_add(...) tg_assign_add_at(TG_HERE, __VA_ARGS__)
#define tg_assign_sub(...) tg_assign_sub_at(TG_HERE, __VA_ARGS__)

/* Assigns to the part that tg_index() would give, and broadcasts the value into it. */
TG_API void tg_assign_index_at(tg_loc where, tg_graph *graph, tg_variable *variable, int count,
                               const tg_subscript *subscripts, tg_value value);
#define tg_assign_index(...) tg_assign_index_at(TG_HERE, __VA_ARGS__)

/* Combines row indices[i] with updates[i], or with a scalar, in the order of i. */
TG_API void tg_scatter_update_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices,
                                 tg_value updates);
TG_API void tg_scatter_add_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates);
TG_API void tg_scatter_sub_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates);
TG_API void tg_scatter_mul_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates);
TG_API void tg_scatter_min_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates);
TG_API void tg_scatter_max_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices, tg_value updates);
#define tg_scatter_update(...) tg_scatter_update_at(TG_HERE, __VA_ARGS__)
#define tg_scatter_add(...) tg_scatter_add_at(TG_HERE, __VA_ARGS__)
#define tg_scatter_sub(...) tg_scatter_sub_at(TG_HERE, __VA_ARGS__)
#define tg_scatter_mul(...) tg_scatter_mul_at(TG_HERE, __VA_ARGS__)
#define tg_scatter_min(...) tg_scatter_min_at(TG_HERE, __VA_ARGS__)
#define tg_scatter_max(...) tg_scatter_max_at(TG_HERE, __VA_ARGS__)

/* The same at coordinates, as tg_tensor_scatter_nd_update() takes them. */
TG_API void tg_scatter_nd_update_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices,
                                    tg_value updates);
TG_API void tg_scatter_nd_add_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices,
                                 tg_value updates);
TG_API void tg_scatter_nd_sub_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices,
                                 tg_value updates);
TG_API void tg_scatter_nd_min_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices,
                                 tg_value updates);
TG_API void tg_scatter_nd_max_at(tg_loc where, tg_graph *graph, tg_variable *variable, tg_value indices,
                                 tg_value updates);
#define tg_scatter_nd_update(...) tg_scatter_nd_update_at(TG_HERE, __VA_ARGS__)
#define tg_scatter_nd_add(...) tg_scatter_nd_add_at(TG_HERE, __VA_ARGS__)
#define tg_scatter_nd_sub(...) tg_scatter_nd_sub_at(TG_HERE, __VA_ARGS__)
#define tg_scatter_nd_min(...) tg_scatter_nd_min_at(TG_HERE, __VA_ARGS__)
#define tg_scatter_nd_max(...) tg_scatter_nd_max_at(TG_HERE, __VA_ARGS__)

#endif
