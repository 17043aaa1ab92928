/* Ops that rearrange elements. */
#ifndef TENGRA_OPS_SHAPE_H
#define TENGRA_OPS_SHAPE_H

#include <tengra/apply.h>

/* One size may be -1, for whatever keeps the number of elements. */
TG_API tg_value tg_reshape_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_ints shape);
#define tg_reshape(...) tg_reshape_at(TG_HERE, __VA_ARGS__)

/* Axis i of the result is axis perm[i] of `a`. By default the axes are reversed. */
TG_API tg_value tg_transpose_at(tg_loc where, tg_graph *graph, tg_value a, tg_ints perm);
#define tg_transpose(...) tg_transpose_at(TG_HERE, __VA_ARGS__)

/* Inserts an axis of size 1. */
TG_API tg_value tg_expand_dims_at(tg_loc where, tg_graph *graph, tg_value input, int axis);
#define tg_expand_dims(...) tg_expand_dims_at(TG_HERE, __VA_ARGS__)

/* Drops axes of size 1: by default all of them, for which the sizes must be known. */
TG_API tg_value tg_squeeze_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints axis);
#define tg_squeeze(...) tg_squeeze_at(TG_HERE, __VA_ARGS__)

/* Aligns the last axes. Each size of `input` is the shape's, or 1. */
TG_API tg_value tg_broadcast_to_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints shape);
#define tg_broadcast_to(...) tg_broadcast_to_at(TG_HERE, __VA_ARGS__)

/* Joins values along an axis that they have, or along a new one. */
TG_API tg_value tg_concat_at(tg_loc where, tg_graph *graph, int count, const tg_value *values, int axis);
TG_API tg_value tg_stack_at(tg_loc where, tg_graph *graph, int count, const tg_value *values, int axis);
#define tg_concat(...) tg_concat_at(TG_HERE, __VA_ARGS__)
#define tg_stack(...) tg_stack_at(TG_HERE, __VA_ARGS__)

#endif
