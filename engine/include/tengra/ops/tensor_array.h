/* Tensor arrays, for loops that gather their results. An array is a tensor with a row for each element. Elements that
 * were not written are zeros, and an index out of range is an error. An array that grows may have spare rows: keep
 * its `size`, an integer scalar, beside it. For any other, pass NULL. */
#ifndef TENGRA_OPS_TENSOR_ARRAY_H
#define TENGRA_OPS_TENSOR_ARRAY_H

#include <tengra/apply.h>

/* `size` is one integer. With TG_DEFAULT_INTS for `element_shape`, the first write decides it, even within a loop. */
TG_API tg_value tg_tensor_array_at(tg_loc where, tg_graph *graph, tg_dtype dtype, tg_ints size, tg_ints element_shape);
#define tg_tensor_array(...) tg_tensor_array_at(TG_HERE, __VA_ARGS__)

/* The array, with room for `size` elements or more. It at least doubles whenever it grows. */
TG_API tg_value tg_tensor_array_reserve_at(tg_loc where, tg_graph *graph, tg_value array, tg_value size);
#define tg_tensor_array_reserve(...) tg_tensor_array_reserve_at(TG_HERE, __VA_ARGS__)

/* The array with an element, the elements at `indices`, or its first elements replaced. */
TG_API tg_value tg_tensor_array_write_at(tg_loc where, tg_graph *graph, tg_value array, tg_value index, tg_value value);
#define tg_tensor_array_write(...) tg_tensor_array_write_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_tensor_array_scatter_at(tg_loc where, tg_graph *graph, tg_value array, tg_value indices,
                                           tg_value value);
#define tg_tensor_array_scatter(...) tg_tensor_array_scatter_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_tensor_array_unstack_at(tg_loc where, tg_graph *graph, tg_value array, tg_value value);
#define tg_tensor_array_unstack(...) tg_tensor_array_unstack_at(TG_HERE, __VA_ARGS__)

/* An element, or those at `indices`. */
TG_API tg_value tg_tensor_array_read_at(tg_loc where, tg_graph *graph, tg_value array, tg_value index, tg_value size);
#define tg_tensor_array_read(...) tg_tensor_array_read_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_tensor_array_gather_at(tg_loc where, tg_graph *graph, tg_value array, tg_value indices,
                                          tg_value size);
#define tg_tensor_array_gather(...) tg_tensor_array_gather_at(TG_HERE, __VA_ARGS__)

/* The elements along a new first axis, or joined along their own. */
TG_API tg_value tg_tensor_array_stack_at(tg_loc where, tg_graph *graph, tg_value array, tg_value size);
#define tg_tensor_array_stack(...) tg_tensor_array_stack_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_tensor_array_concat_at(tg_loc where, tg_graph *graph, tg_value array, tg_value size);
#define tg_tensor_array_concat(...) tg_tensor_array_concat_at(TG_HERE, __VA_ARGS__)

#endif
