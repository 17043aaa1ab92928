/* The ops, with TensorFlow's names and semantics. Operands broadcast, and must share a dtype: nothing is promoted.
 * A negative axis counts from the end. A result belongs to the graph, and is NULL if the graph has failed or fails now:
 * see tg_graph_error(). docs/ops.md lists the same ops as .tg text spells them. */
#ifndef TENGRA_OPS_H
#define TENGRA_OPS_H

#include <tengra/graph.h>

/* A list of axes or sizes, read during the call that takes it:
 *     TG_INTS(-1, 784)    these numbers;
 *     TG_INTS_OF(value)   the elements of an integer value that follows from constants and tg_shape_of();
 *     TG_NO_INTS          an empty list, such as a scalar's shape;
 *     TG_DEFAULT_INTS     the op's default, and TG_ALL_AXES says the same for a reduction. */
typedef struct tg_ints {
    int count; /* of `items`; or TG_INTS_ARE_DEFAULT, or TG_INTS_ARE_VALUE */
    const int64_t *items;
    tg_value value;
} tg_ints;

enum { TG_INTS_ARE_DEFAULT = -1, TG_INTS_ARE_VALUE = -2 };

#ifdef __cplusplus
#include <initializer_list>
inline tg_ints tg_ints_from_list(std::initializer_list<int64_t> list) { return {int(list.size()), list.begin(), NULL}; }
#define TG_INTS(...) tg_ints_from_list({__VA_ARGS__})
#define TG_MAKE_INTS(count, items, value) (tg_ints{count, items, value})
#else
#define TG_INTS(...) \
    TG_MAKE_INTS((int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((const int64_t[]){__VA_ARGS__}), NULL)
#define TG_MAKE_INTS(count, items, value) ((tg_ints){count, items, value})
#endif
#define TG_INTS_OF(value) TG_MAKE_INTS(TG_INTS_ARE_VALUE, NULL, value)
#define TG_NO_INTS TG_MAKE_INTS(0, NULL, NULL)
#define TG_DEFAULT_INTS TG_MAKE_INTS(TG_INTS_ARE_DEFAULT, NULL, NULL)
#define TG_ALL_AXES TG_DEFAULT_INTS

/* ---- Making values ---- */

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

/* The same, with the shape and dtype of `x`. */
TG_API tg_value tg_zeros_like_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_ones_like_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_zeros_like(...) tg_zeros_like_at(TG_HERE, __VA_ARGS__)
#define tg_ones_like(...) tg_ones_like_at(TG_HERE, __VA_ARGS__)

/* A shape filled with a scalar. */
TG_API tg_value tg_fill_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_value value);
#define tg_fill(...) tg_fill_at(TG_HERE, __VA_ARGS__)

/* start, start + delta, ... up to but not including `limit`. Integer bounds may follow from sizes; `delta` and float
 * bounds are constants. */
TG_API tg_value tg_range_at(tg_loc where, tg_graph *graph, tg_value start, tg_value limit, tg_value delta);
#define tg_range(...) tg_range_at(TG_HERE, __VA_ARGS__)

/* Adds an axis of size `depth` that holds 1 at each index and 0 elsewhere. An index out of range gives only zeros. */
TG_API tg_value tg_one_hot_at(tg_loc where, tg_graph *graph, tg_value indices, int64_t depth, int axis, tg_dtype dtype);
#define tg_one_hot(...) tg_one_hot_at(TG_HERE, __VA_ARGS__)

/* The ops `shape` and `size`: a vector of the sizes of `x`, and their product. `dtype` is TG_I32 or TG_I64. */
TG_API tg_value tg_shape_of_at(tg_loc where, tg_graph *graph, tg_value x, tg_dtype dtype);
TG_API tg_value tg_size_of_at(tg_loc where, tg_graph *graph, tg_value x, tg_dtype dtype);
#define tg_shape_of(...) tg_shape_of_at(TG_HERE, __VA_ARGS__)
#define tg_size_of(...) tg_size_of_at(TG_HERE, __VA_ARGS__)

/* `x` itself. */
TG_API tg_value tg_identity_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_identity(...) tg_identity_at(TG_HERE, __VA_ARGS__)

/* ---- Elementwise ---- */

/* On numbers. Integers wrap. */
TG_API tg_value tg_add_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_subtract_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_multiply_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_squared_difference_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_add(...) tg_add_at(TG_HERE, __VA_ARGS__)
#define tg_subtract(...) tg_subtract_at(TG_HERE, __VA_ARGS__)
#define tg_multiply(...) tg_multiply_at(TG_HERE, __VA_ARGS__)
#define tg_squared_difference(...) tg_squared_difference_at(TG_HERE, __VA_ARGS__)

/* Integers of up to 16 bits give f32, and wider ones f64. */
TG_API tg_value tg_divide_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_divide(...) tg_divide_at(TG_HERE, __VA_ARGS__)

/* The quotient rounded down, and its remainder, which has the sign of `y`. An integer `y` of 0 is an error. */
TG_API tg_value tg_floordiv_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_floormod_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_floordiv(...) tg_floordiv_at(TG_HERE, __VA_ARGS__)
#define tg_floormod(...) tg_floormod_at(TG_HERE, __VA_ARGS__)

/* `x` to the power of `y`. A negative integer exponent is an error. */
TG_API tg_value tg_pow_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_pow(...) tg_pow_at(TG_HERE, __VA_ARGS__)

/* These propagate NaN. */
TG_API tg_value tg_maximum_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_minimum_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_maximum(...) tg_maximum_at(TG_HERE, __VA_ARGS__)
#define tg_minimum(...) tg_minimum_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_clip_by_value_at(tg_loc where, tg_graph *graph, tg_value x, tg_value lowest, tg_value highest);
#define tg_clip_by_value(...) tg_clip_by_value_at(TG_HERE, __VA_ARGS__)

/* On numbers. tg_round() takes ties to even. */
TG_API tg_value tg_negative_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_abs_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_sign_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_square_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_round_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_negative(...) tg_negative_at(TG_HERE, __VA_ARGS__)
#define tg_abs(...) tg_abs_at(TG_HERE, __VA_ARGS__)
#define tg_sign(...) tg_sign_at(TG_HERE, __VA_ARGS__)
#define tg_square(...) tg_square_at(TG_HERE, __VA_ARGS__)
#define tg_round(...) tg_round_at(TG_HERE, __VA_ARGS__)

/* On floats. */
TG_API tg_value tg_floor_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_ceil_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_sqrt_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_rsqrt_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_reciprocal_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_exp_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_log_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_tanh_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_erf_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_sin_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_cos_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_floor(...) tg_floor_at(TG_HERE, __VA_ARGS__)
#define tg_ceil(...) tg_ceil_at(TG_HERE, __VA_ARGS__)
#define tg_sqrt(...) tg_sqrt_at(TG_HERE, __VA_ARGS__)
#define tg_rsqrt(...) tg_rsqrt_at(TG_HERE, __VA_ARGS__)
#define tg_reciprocal(...) tg_reciprocal_at(TG_HERE, __VA_ARGS__)
#define tg_exp(...) tg_exp_at(TG_HERE, __VA_ARGS__)
#define tg_log(...) tg_log_at(TG_HERE, __VA_ARGS__)
#define tg_tanh(...) tg_tanh_at(TG_HERE, __VA_ARGS__)
#define tg_erf(...) tg_erf_at(TG_HERE, __VA_ARGS__)
#define tg_sin(...) tg_sin_at(TG_HERE, __VA_ARGS__)
#define tg_cos(...) tg_cos_at(TG_HERE, __VA_ARGS__)

/* These give bool. */
TG_API tg_value tg_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_not_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_less_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_less_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_greater_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_greater_equal_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_equal(...) tg_equal_at(TG_HERE, __VA_ARGS__)
#define tg_not_equal(...) tg_not_equal_at(TG_HERE, __VA_ARGS__)
#define tg_less(...) tg_less_at(TG_HERE, __VA_ARGS__)
#define tg_less_equal(...) tg_less_equal_at(TG_HERE, __VA_ARGS__)
#define tg_greater(...) tg_greater_at(TG_HERE, __VA_ARGS__)
#define tg_greater_equal(...) tg_greater_equal_at(TG_HERE, __VA_ARGS__)

/* On bool. */
TG_API tg_value tg_logical_and_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_logical_or_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_logical_xor_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_logical_and(...) tg_logical_and_at(TG_HERE, __VA_ARGS__)
#define tg_logical_or(...) tg_logical_or_at(TG_HERE, __VA_ARGS__)
#define tg_logical_xor(...) tg_logical_xor_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_logical_not_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_logical_not(...) tg_logical_not_at(TG_HERE, __VA_ARGS__)

/* On integers. A shift's count is clamped to [0, bits - 1], and a right shift keeps the sign. */
TG_API tg_value tg_bitwise_and_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_bitwise_or_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_bitwise_xor_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_left_shift_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_right_shift_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_bitwise_and(...) tg_bitwise_and_at(TG_HERE, __VA_ARGS__)
#define tg_bitwise_or(...) tg_bitwise_or_at(TG_HERE, __VA_ARGS__)
#define tg_bitwise_xor(...) tg_bitwise_xor_at(TG_HERE, __VA_ARGS__)
#define tg_left_shift(...) tg_left_shift_at(TG_HERE, __VA_ARGS__)
#define tg_right_shift(...) tg_right_shift_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_invert_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_invert(...) tg_invert_at(TG_HERE, __VA_ARGS__)

/* `x` where the condition holds, and `y` elsewhere. */
TG_API tg_value tg_where_at(tg_loc where, tg_graph *graph, tg_value condition, tg_value x, tg_value y);
#define tg_where(...) tg_where_at(TG_HERE, __VA_ARGS__)

/* Integers wrap. A float becomes an integer by truncating and saturating, and NaN gives 0. */
TG_API tg_value tg_cast_at(tg_loc where, tg_graph *graph, tg_value x, tg_dtype dtype);
#define tg_cast(...) tg_cast_at(TG_HERE, __VA_ARGS__)

/* The same bytes as another dtype. A narrower one adds a last axis, and a wider one consumes it. */
TG_API tg_value tg_bitcast_at(tg_loc where, tg_graph *graph, tg_value x, tg_dtype dtype);
#define tg_bitcast(...) tg_bitcast_at(TG_HERE, __VA_ARGS__)

/* ---- Reductions ---- */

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

/* ---- Linear algebra and neural networks ---- */

/* [..., m, k] by [..., k, n] gives [..., m, n]. The leading axes broadcast. */
TG_API tg_value tg_matmul_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b);
#define tg_matmul(...) tg_matmul_at(TG_HERE, __VA_ARGS__)
/* The same, after swapping the last two axes of either operand, which makes no copy. */
TG_API tg_value tg_matmul_transposed_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, bool transpose_a,
                                        bool transpose_b);
#define tg_matmul_transposed(...) tg_matmul_transposed_at(TG_HERE, __VA_ARGS__)

/* 1 / (1 + exp(-x)), and max(x, 0). */
TG_API tg_value tg_sigmoid_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_relu_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_sigmoid(...) tg_sigmoid_at(TG_HERE, __VA_ARGS__)
#define tg_relu(...) tg_relu_at(TG_HERE, __VA_ARGS__)

/* x * P(X <= x) for a standard normal X, or its approximation by tanh. */
TG_API tg_value tg_gelu_at(tg_loc where, tg_graph *graph, tg_value x, bool approximate);
#define tg_gelu(...) tg_gelu_at(TG_HERE, __VA_ARGS__)

/* exp(x) / sum(exp(x)) along an axis, and its logarithm. Neither overflows. */
TG_API tg_value tg_softmax_at(tg_loc where, tg_graph *graph, tg_value x, int axis);
TG_API tg_value tg_log_softmax_at(tg_loc where, tg_graph *graph, tg_value x, int axis);
#define tg_softmax(...) tg_softmax_at(TG_HERE, __VA_ARGS__)
#define tg_log_softmax(...) tg_log_softmax_at(TG_HERE, __VA_ARGS__)

/* (x - mean) / sqrt(variance + epsilon) * scale + offset, with the statistics taken over `axes` (by default the last).
 */
TG_API tg_value tg_layer_norm_at(tg_loc where, tg_graph *graph, tg_value x, tg_value scale, tg_value offset,
                                 tg_ints axes, double epsilon);
#define tg_layer_norm(...) tg_layer_norm_at(TG_HERE, __VA_ARGS__)

/* ---- Shapes and indexing ---- */

/* One size may be -1, for whatever keeps the number of elements. */
TG_API tg_value tg_reshape_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints shape);
#define tg_reshape(...) tg_reshape_at(TG_HERE, __VA_ARGS__)

/* Axis i of the result is axis perm[i] of `x`. By default the axes are reversed. */
TG_API tg_value tg_transpose_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints perm);
#define tg_transpose(...) tg_transpose_at(TG_HERE, __VA_ARGS__)

/* Inserts an axis of size 1. */
TG_API tg_value tg_expand_dims_at(tg_loc where, tg_graph *graph, tg_value x, int axis);
#define tg_expand_dims(...) tg_expand_dims_at(TG_HERE, __VA_ARGS__)

/* Drops axes of size 1: by default all of them, for which the sizes must be known. */
TG_API tg_value tg_squeeze_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes);
#define tg_squeeze(...) tg_squeeze_at(TG_HERE, __VA_ARGS__)

/* Aligns the last axes. Each size of `x` is the shape's, or 1. */
TG_API tg_value tg_broadcast_to_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints shape);
#define tg_broadcast_to(...) tg_broadcast_to_at(TG_HERE, __VA_ARGS__)

/* Joins values along an axis that they have, or along a new one. */
TG_API tg_value tg_concat_at(tg_loc where, tg_graph *graph, int count, const tg_value *values, int axis);
TG_API tg_value tg_stack_at(tg_loc where, tg_graph *graph, int count, const tg_value *values, int axis);
#define tg_concat(...) tg_concat_at(TG_HERE, __VA_ARGS__)
#define tg_stack(...) tg_stack_at(TG_HERE, __VA_ARGS__)

/* Cuts an axis into `count` parts: equal ones by default, or else of `sizes`, of which one may be -1 for the rest. */
TG_API void tg_split_at(tg_loc where, tg_graph *graph, tg_value x, int count, tg_ints sizes, int axis,
                        tg_value *out_parts);
#define tg_split(...) tg_split_at(TG_HERE, __VA_ARGS__)

/* A block, which must lie within `x`. A size of -1 reaches the end of its axis. */
TG_API tg_value tg_slice_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints begin, tg_ints size);
#define tg_slice(...) tg_slice_at(TG_HERE, __VA_ARGS__)

/* Bit i of a mask changes what entry i of a strided slice means. */
typedef struct tg_slice_masks {
    uint32_t begin, end;  /* the bound is left out, as in x[:n] */
    uint32_t ellipsis;    /* x[...] */
    uint32_t new_axis;    /* x[None] */
    uint32_t shrink_axis; /* x[begin] */
} tg_slice_masks;

/* Python's x[begin:end:stride, ...]. Negative bounds count from the end, and bounds are clamped. `masks` may be NULL.
 */
TG_API tg_value tg_strided_slice_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints begin, tg_ints end,
                                    tg_ints strides, const tg_slice_masks *masks);
#define tg_strided_slice(...) tg_strided_slice_at(TG_HERE, __VA_ARGS__)

/* Reverses the order of the elements along each of the axes. */
TG_API tg_value tg_reverse_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes);
#define tg_reverse(...) tg_reverse_at(TG_HERE, __VA_ARGS__)

/* Repeats the whole of axis i multiples[i] times. */
TG_API tg_value tg_tile_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints multiples);
#define tg_tile(...) tg_tile_at(TG_HERE, __VA_ARGS__)

/* `paddings` holds, axis by axis, how many copies of the scalar `fill` go before and after. */
TG_API tg_value tg_pad_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints paddings, tg_value fill);
#define tg_pad(...) tg_pad_at(TG_HERE, __VA_ARGS__)

/* Replaces `axis` by the axes of `indices` after the first `batch_dims`, which both operands share. An index that is
 * negative or too large is an error. */
TG_API tg_value tg_gather_at(tg_loc where, tg_graph *graph, tg_value params, tg_value indices, int axis,
                             int batch_dims);
#define tg_gather(...) tg_gather_at(TG_HERE, __VA_ARGS__)

/* ---- Control flow ---- */

/* Builds one branch, and stores its results. It may use any value made so far. What it makes is not usable outside. */
typedef void tg_branch(tg_graph *graph, void *user, tg_value *out_results);

/* Runs one of two branches, which give `count` results of the same types, by a bool scalar. Both are built, except in
 * an eager graph, which calls only the one that is taken. */
TG_API void tg_cond_at(tg_loc where, tg_graph *graph, tg_value predicate, tg_branch *if_true, tg_branch *if_false,
                       void *user, int count, tg_value *out_results);
#define tg_cond(...) tg_cond_at(TG_HERE, __VA_ARGS__)

#endif
