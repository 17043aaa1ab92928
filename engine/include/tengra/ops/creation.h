/* Ops that make values. */
#ifndef TENGRA_OPS_CREATION_H
#define TENGRA_OPS_CREATION_H

#include <tengra/apply.h>

/* A constant. Each element must be one that the dtype can hold, though floats round. */
TG_API tg_value tg_scalar_at(tg_loc where, tg_graph *graph, tg_dtype dtype, double value);
#define tg_scalar(...) tg_scalar_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_vector_at(tg_loc where, tg_graph *graph, tg_dtype dtype, tg_ints elements);
#define tg_vector(...) tg_vector_at(TG_HERE, __VA_ARGS__)

/* A shape of zeros, or of ones. */
TG_API tg_value tg_zeros_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_dtype dtype);
TG_API tg_value tg_ones_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_dtype dtype);
#define tg_zeros(...) tg_zeros_at(TG_HERE, __VA_ARGS__)
#define tg_ones(...) tg_ones_at(TG_HERE, __VA_ARGS__)

/* The same, with the shape and dtype of `input`. */
TG_API tg_value tg_zeros_like_at(tg_loc where, tg_graph *graph, tg_value input);
TG_API tg_value tg_ones_like_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_zeros_like(...) tg_zeros_like_at(TG_HERE, __VA_ARGS__)
#define tg_ones_like(...) tg_ones_like_at(TG_HERE, __VA_ARGS__)

/* A shape filled with a scalar. */
TG_API tg_value tg_fill_at(tg_loc where, tg_graph *graph, tg_ints dims, tg_value value);
#define tg_fill(...) tg_fill_at(TG_HERE, __VA_ARGS__)

/* start, start + delta, ... up to but not including `limit`. A NULL `delta` is 1. With a NULL `limit`, from 0 up to
 * `start`. */
TG_API tg_value tg_range_at(tg_loc where, tg_graph *graph, tg_value start, tg_value limit, tg_value delta);
#define tg_range(...) tg_range_at(TG_HERE, __VA_ARGS__)

/* Adds an axis of size `depth` that holds 1 at each index and 0 elsewhere. An index out of range gives only zeros. */
TG_API tg_value tg_one_hot_at(tg_loc where, tg_graph *graph, tg_value indices, int64_t depth, int axis, tg_dtype dtype);
#define tg_one_hot(...) tg_one_hot_at(TG_HERE, __VA_ARGS__)

/* The ops `shape` and `size`: a vector of the sizes of `input`, and their product. `out_type` is TG_I32 or TG_I64. */
TG_API tg_value tg_shape_of_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype out_type);
TG_API tg_value tg_size_of_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype out_type);
#define tg_shape_of(...) tg_shape_of_at(TG_HERE, __VA_ARGS__)
#define tg_size_of(...) tg_size_of_at(TG_HERE, __VA_ARGS__)

/* `input` itself. */
TG_API tg_value tg_identity_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_identity(...) tg_identity_at(TG_HERE, __VA_ARGS__)

/* `num` evenly spaced values that include both ends, along a new axis. */
TG_API tg_value tg_linspace_at(tg_loc where, tg_graph *graph, tg_value start, tg_value stop, int64_t num, int axis);
#define tg_linspace(...) tg_linspace_at(TG_HERE, __VA_ARGS__)

/* Identity matrices. With TG_DEFAULT_INTS for `num_columns` they are square. */
TG_API tg_value tg_eye_at(tg_loc where, tg_graph *graph, tg_ints num_rows, tg_ints num_columns, tg_ints batch_shape,
                          tg_dtype dtype);
#define tg_eye(...) tg_eye_at(TG_HERE, __VA_ARGS__)

/* Adds a last axis that is true below each length. Its size is `maxlen`, or if that is NULL the greatest length. */
TG_API tg_value tg_sequence_mask_at(tg_loc where, tg_graph *graph, tg_value lengths, tg_value maxlen, tg_dtype dtype);
#define tg_sequence_mask(...) tg_sequence_mask_at(TG_HERE, __VA_ARGS__)

/* The number of axes, as i32. */
TG_API tg_value tg_rank_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_rank(...) tg_rank_at(TG_HERE, __VA_ARGS__)

/* The shape that two shapes broadcast to, all as vectors of integers. */
TG_API tg_value tg_broadcast_dynamic_shape_at(tg_loc where, tg_graph *graph, tg_value shape_x, tg_value shape_y);
#define tg_broadcast_dynamic_shape(...) tg_broadcast_dynamic_shape_at(TG_HERE, __VA_ARGS__)

/* Each of `count` vectors, repeated along the axes of all the others. `indexing` is "ij", or "xy" or NULL to swap the
 * first two axes. */
TG_API void tg_meshgrid_at(tg_loc where, tg_graph *graph, int count, const tg_value *vectors, const char *indexing,
                           tg_value *out_results);
#define tg_meshgrid(...) tg_meshgrid_at(TG_HERE, __VA_ARGS__)

#endif
