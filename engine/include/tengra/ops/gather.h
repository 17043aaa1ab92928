/* Ops that read and write at indices. An index that is negative or too large is an error. */
#ifndef TENGRA_OPS_GATHER_H
#define TENGRA_OPS_GATHER_H

#include <tengra/apply.h>

/* Replaces `axis` by the axes of `indices` after the first `batch_dims`, which both operands share. */
TG_API tg_value tg_gather_at(tg_loc where, tg_graph *graph, tg_value params, tg_value indices, int axis,
                             int batch_dims);
#define tg_gather(...) tg_gather_at(TG_HERE, __VA_ARGS__)

/* Each row of `indices`, along its last axis, holds coordinates in the axes of `params` after the first `batch_dims`.
 */
TG_API tg_value tg_gather_nd_at(tg_loc where, tg_graph *graph, tg_value params, tg_value indices, int batch_dims);
#define tg_gather_nd(...) tg_gather_nd_at(TG_HERE, __VA_ARGS__)

/* The rows of `params` at `ids`, each scaled down to a Euclidean norm of at most `max_norm`, which may be NULL. */
TG_API tg_value tg_embedding_lookup_at(tg_loc where, tg_graph *graph, tg_value params, tg_value ids, tg_value max_norm);
#define tg_embedding_lookup(...) tg_embedding_lookup_at(TG_HERE, __VA_ARGS__)

/* Zeros of that shape, with the updates added at the coordinates. */
TG_API tg_value tg_scatter_nd_at(tg_loc where, tg_graph *graph, tg_value indices, tg_value updates, tg_ints shape);
#define tg_scatter_nd(...) tg_scatter_nd_at(TG_HERE, __VA_ARGS__)

/* `tensor`, combined with each update in turn at its coordinates. */
TG_API tg_value tg_tensor_scatter_nd_update_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                               tg_value updates);
TG_API tg_value tg_tensor_scatter_nd_add_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                            tg_value updates);
TG_API tg_value tg_tensor_scatter_nd_sub_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                            tg_value updates);
TG_API tg_value tg_tensor_scatter_nd_min_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                            tg_value updates);
TG_API tg_value tg_tensor_scatter_nd_max_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                            tg_value updates);
#define tg_tensor_scatter_nd_update(...) tg_tensor_scatter_nd_update_at(TG_HERE, __VA_ARGS__)
#define tg_tensor_scatter_nd_add(...) tg_tensor_scatter_nd_add_at(TG_HERE, __VA_ARGS__)
#define tg_tensor_scatter_nd_sub(...) tg_tensor_scatter_nd_sub_at(TG_HERE, __VA_ARGS__)
#define tg_tensor_scatter_nd_min(...) tg_tensor_scatter_nd_min_at(TG_HERE, __VA_ARGS__)
#define tg_tensor_scatter_nd_max(...) tg_tensor_scatter_nd_max_at(TG_HERE, __VA_ARGS__)

/* Row indices[k][i] of the result is data[k][i]. The last of several wins, and a row that none names is 0. */
TG_API tg_value tg_dynamic_stitch_at(tg_loc where, tg_graph *graph, int count, const tg_value *indices,
                                     const tg_value *data);
#define tg_dynamic_stitch(...) tg_dynamic_stitch_at(TG_HERE, __VA_ARGS__)

/* The vector y for which y[x[i]] is i. */
TG_API tg_value tg_invert_permutation_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_invert_permutation(...) tg_invert_permutation_at(TG_HERE, __VA_ARGS__)

#endif
