/* Elementwise ops. */
#ifndef TENGRA_OPS_ELEMENTWISE_H
#define TENGRA_OPS_ELEMENTWISE_H

#include <tengra/apply.h>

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
TG_API tg_value tg_clip_by_value_at(tg_loc where, tg_graph *graph, tg_value t, tg_value clip_value_min,
                                    tg_value clip_value_max);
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
TG_API tg_value tg_bitcast_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype type);
#define tg_bitcast(...) tg_bitcast_at(TG_HERE, __VA_ARGS__)

/* A cast that gives the nearest finite value of the dtype to one that it cannot hold. */
TG_API tg_value tg_saturate_cast_at(tg_loc where, tg_graph *graph, tg_value value, tg_dtype dtype);
#define tg_saturate_cast(...) tg_saturate_cast_at(TG_HERE, __VA_ARGS__)

/* The number of bits that are set, as u8. */
TG_API tg_value tg_population_count_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_population_count(...) tg_population_count_at(TG_HERE, __VA_ARGS__)

/* The float next to `x1` in the direction of `x2`. */
TG_API tg_value tg_nextafter_at(tg_loc where, tg_graph *graph, tg_value x1, tg_value x2);
#define tg_nextafter(...) tg_nextafter_at(TG_HERE, __VA_ARGS__)

#endif
