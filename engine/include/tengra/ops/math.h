/* Elementwise math beyond arithmetic. */
#ifndef TENGRA_OPS_MATH_H
#define TENGRA_OPS_MATH_H

#include <tengra/apply.h>

/* On floats and complex numbers, whose branch cuts are C's. docs/numerics.md bounds the errors. */
TG_API tg_value tg_expm1_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_log1p_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_tan_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_asin_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_acos_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_atan_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_sinh_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_cosh_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_asinh_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_acosh_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_atanh_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_expm1(...) tg_expm1_at(TG_HERE, __VA_ARGS__)
#define tg_log1p(...) tg_log1p_at(TG_HERE, __VA_ARGS__)
#define tg_tan(...) tg_tan_at(TG_HERE, __VA_ARGS__)
#define tg_asin(...) tg_asin_at(TG_HERE, __VA_ARGS__)
#define tg_acos(...) tg_acos_at(TG_HERE, __VA_ARGS__)
#define tg_atan(...) tg_atan_at(TG_HERE, __VA_ARGS__)
#define tg_sinh(...) tg_sinh_at(TG_HERE, __VA_ARGS__)
#define tg_cosh(...) tg_cosh_at(TG_HERE, __VA_ARGS__)
#define tg_asinh(...) tg_asinh_at(TG_HERE, __VA_ARGS__)
#define tg_acosh(...) tg_acosh_at(TG_HERE, __VA_ARGS__)
#define tg_atanh(...) tg_atanh_at(TG_HERE, __VA_ARGS__)

/* On floats. ndtri is the quantile of the standard normal distribution, and lbeta drops the last axis. */
TG_API tg_value tg_erfc_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_erfinv_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_erfcinv_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_ndtri_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_lgamma_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_digamma_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_lbeta_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_log_sigmoid_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_rint_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_softplus_at(tg_loc where, tg_graph *graph, tg_value features);
TG_API tg_value tg_softsign_at(tg_loc where, tg_graph *graph, tg_value features);
#define tg_erfc(...) tg_erfc_at(TG_HERE, __VA_ARGS__)
#define tg_erfinv(...) tg_erfinv_at(TG_HERE, __VA_ARGS__)
#define tg_erfcinv(...) tg_erfcinv_at(TG_HERE, __VA_ARGS__)
#define tg_ndtri(...) tg_ndtri_at(TG_HERE, __VA_ARGS__)
#define tg_lgamma(...) tg_lgamma_at(TG_HERE, __VA_ARGS__)
#define tg_digamma(...) tg_digamma_at(TG_HERE, __VA_ARGS__)
#define tg_lbeta(...) tg_lbeta_at(TG_HERE, __VA_ARGS__)
#define tg_log_sigmoid(...) tg_log_sigmoid_at(TG_HERE, __VA_ARGS__)
#define tg_rint(...) tg_rint_at(TG_HERE, __VA_ARGS__)
#define tg_softplus(...) tg_softplus_at(TG_HERE, __VA_ARGS__)
#define tg_softsign(...) tg_softsign_at(TG_HERE, __VA_ARGS__)

/* On floats, giving bool. */
TG_API tg_value tg_is_nan_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_is_inf_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_is_finite_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_is_nan(...) tg_is_nan_at(TG_HERE, __VA_ARGS__)
#define tg_is_inf(...) tg_is_inf_at(TG_HERE, __VA_ARGS__)
#define tg_is_finite(...) tg_is_finite_at(TG_HERE, __VA_ARGS__)

/* The angle of the point (x, y), in [-pi, pi]. */
TG_API tg_value tg_atan2_at(tg_loc where, tg_graph *graph, tg_value y, tg_value x);
#define tg_atan2(...) tg_atan2_at(TG_HERE, __VA_ARGS__)

/* The sum of (q + k)^-x over k = 0, 1, ..., for x >= 1 and q >= 0. */
TG_API tg_value tg_zeta_at(tg_loc where, tg_graph *graph, tg_value x, tg_value q);
#define tg_zeta(...) tg_zeta_at(TG_HERE, __VA_ARGS__)

/* The regularised incomplete gamma functions, lower and upper, for a > 0 and x >= 0. */
TG_API tg_value tg_igamma_at(tg_loc where, tg_graph *graph, tg_value a, tg_value x);
TG_API tg_value tg_igammac_at(tg_loc where, tg_graph *graph, tg_value a, tg_value x);
#define tg_igamma(...) tg_igamma_at(TG_HERE, __VA_ARGS__)
#define tg_igammac(...) tg_igammac_at(TG_HERE, __VA_ARGS__)

/* The modified Bessel functions of order 0 and 1. Those that end in e are multiplied by exp(-|x|). */
TG_API tg_value tg_bessel_i0_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_bessel_i0e_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_bessel_i1_at(tg_loc where, tg_graph *graph, tg_value x);
TG_API tg_value tg_bessel_i1e_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_bessel_i0(...) tg_bessel_i0_at(TG_HERE, __VA_ARGS__)
#define tg_bessel_i0e(...) tg_bessel_i0e_at(TG_HERE, __VA_ARGS__)
#define tg_bessel_i1(...) tg_bessel_i1_at(TG_HERE, __VA_ARGS__)
#define tg_bessel_i1e(...) tg_bessel_i1e_at(TG_HERE, __VA_ARGS__)

/* x / y without promoting integers; the quotient rounded toward 0; and its remainder, which has the sign of `x`. */
TG_API tg_value tg_realdiv_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_truncatediv_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_truncatemod_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_realdiv(...) tg_realdiv_at(TG_HERE, __VA_ARGS__)
#define tg_truncatediv(...) tg_truncatediv_at(TG_HERE, __VA_ARGS__)
#define tg_truncatemod(...) tg_truncatemod_at(TG_HERE, __VA_ARGS__)

/* These give 0 wherever the divisor, or `y`, is 0. */
TG_API tg_value tg_divide_no_nan_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_multiply_no_nan_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_reciprocal_no_nan_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_divide_no_nan(...) tg_divide_no_nan_at(TG_HERE, __VA_ARGS__)
#define tg_multiply_no_nan(...) tg_multiply_no_nan_at(TG_HERE, __VA_ARGS__)
#define tg_reciprocal_no_nan(...) tg_reciprocal_no_nan_at(TG_HERE, __VA_ARGS__)

/* x / y, x log(y) and x log1p(y), but 0 wherever `x` is 0. */
TG_API tg_value tg_xdivy_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_xlogy_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
TG_API tg_value tg_xlog1py_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y);
#define tg_xdivy(...) tg_xdivy_at(TG_HERE, __VA_ARGS__)
#define tg_xlogy(...) tg_xlogy_at(TG_HERE, __VA_ARGS__)
#define tg_xlog1py(...) tg_xlog1py_at(TG_HERE, __VA_ARGS__)

/* A product whose first operand must be a scalar. */
TG_API tg_value tg_scalar_mul_at(tg_loc where, tg_graph *graph, tg_value scalar, tg_value x);
#define tg_scalar_mul(...) tg_scalar_mul_at(TG_HERE, __VA_ARGS__)

/* The sum of values that have one shape. */
TG_API tg_value tg_add_n_at(tg_loc where, tg_graph *graph, int count, const tg_value *inputs);
#define tg_add_n(...) tg_add_n_at(TG_HERE, __VA_ARGS__)

/* A polynomial at `x`, with the highest power's coefficient first. */
TG_API tg_value tg_polyval_at(tg_loc where, tg_graph *graph, int count, const tg_value *coeffs, tg_value x);
#define tg_polyval(...) tg_polyval_at(TG_HERE, __VA_ARGS__)

/* `t`, scaled down so that its Euclidean norm along the axes is at most `clip_norm`. */
TG_API tg_value tg_clip_by_norm_at(tg_loc where, tg_graph *graph, tg_value t, tg_value clip_norm, tg_ints axes);
#define tg_clip_by_norm(...) tg_clip_by_norm_at(TG_HERE, __VA_ARGS__)

/* The Euclidean norm of all their elements. */
TG_API tg_value tg_global_norm_at(tg_loc where, tg_graph *graph, int count, const tg_value *t_list);
#define tg_global_norm(...) tg_global_norm_at(TG_HERE, __VA_ARGS__)

/* Gives count + 1 results: the values, scaled alike so that their global norm is at most `clip_norm`, and then that
 * norm as it was. */
TG_API void tg_clip_by_global_norm_at(tg_loc where, tg_graph *graph, int count, const tg_value *t_list,
                                      tg_value clip_norm, tg_value *out_results);
#define tg_clip_by_global_norm(...) tg_clip_by_global_norm_at(TG_HERE, __VA_ARGS__)

#endif
