/* Math functions that are composed of primitives. docs/numerics.md gives their error bounds. Each takes f32 or f64, and
 * keeps the branch that a select does not take finite, so that its derivative is sound. */
#ifndef TG_IR_MATH_FUNCTIONS_H
#define TG_IR_MATH_FUNCTIONS_H

#include "ir/graph.h"

typedef tg_node *tg_function_builder(tg_builder *b, tg_node *x);

/* These take complex numbers too, with C's branch cuts. */
tg_function_builder tg_build_tan, tg_build_asin, tg_build_acos, tg_build_atan;
tg_function_builder tg_build_sinh, tg_build_cosh, tg_build_asinh, tg_build_acosh, tg_build_atanh;

/* The square root of x^2 + y^2, which overflows or underflows only if it must. Its slope at the origin is 0. */
tg_node *tg_build_hypot(tg_builder *b, tg_node *x, tg_node *y);

tg_function_builder tg_build_erfinv, tg_build_erfcinv, tg_build_ndtri, tg_build_digamma;
/* Hurwitz's: the sum of (q + k)^-x over k = 0, 1, ... */
tg_node *tg_build_zeta(tg_builder *b, tg_node *x, tg_node *q);
/* The regularised lower incomplete gamma function, or with `upper` 1 less that. */
tg_node *tg_build_igamma(tg_builder *b, tg_node *a, tg_node *x, bool upper);
/* The modified Bessel function of order 0 or 1, or with `scaled` its product with e^-|x|. */
tg_node *tg_build_bessel_i(tg_builder *b, tg_node *x, int order, bool scaled);

#endif
