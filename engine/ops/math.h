/* Composites of elementwise math, for other families. */
#ifndef TG_ENGINE_OPS_MATH_H
#define TG_ENGINE_OPS_MATH_H

#include "ir/math/complex.h"

/* f(x), computed in f32 and rounded once if `x` is f16 or bf16. */
tg_node *tg_compose_widened(tg_builder *b, tg_function_builder *f, tg_node *x);
/* Of a float dtype. */
double tg_largest_finite(tg_dtype dtype);
/* x / y, in which integers of up to 16 bits become f32, and wider ones f64. */
tg_dtype tg_true_quotient_dtype(tg_dtype dtype);
tg_node *tg_compose_true_quotient(tg_builder *b, tg_node *x, tg_node *y);
/* The same, but 0 wherever y is. */
tg_node *tg_compose_divide_no_nan(tg_builder *b, tg_node *x, tg_node *y);
/* log(1 + e^x) */
tg_node *tg_compose_softplus(tg_builder *b, tg_node *x);
/* x times its conjugate, as a real number. */
tg_node *tg_compose_squared_magnitude(tg_builder *b, tg_node *x);

#endif
