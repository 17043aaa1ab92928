/* The trigonometric and hyperbolic functions that are not primitives, in forms that do not cancel. */
#include "ir/math/functions.h"

#include "ir/math/complex.h"
#include "ir/math/formula.h"

/* Beyond the first, e^(x/2) is too large to change by 1. Beyond the second, so is x^2. */
static const double large_exponent = 80, large_argument = 0x1p27;

tg_node *tg_build_tan(tg_builder *b, tg_node *x) {
    if (tg_is_complex(x)) return tg_complex_turned(b, tg_complex_tanh, x);
    return over(b, sin_of(b, x), cos_of(b, x));
}

static tg_node *other_leg(tg_builder *b, tg_node *x) { return sqrt_of(b, mul(b, one_minus(b, x), add_k(b, x, 1))); }

tg_node *tg_build_asin(tg_builder *b, tg_node *x) {
    return tg_is_complex(x) ? tg_complex_asin(b, x) : atan2_of(b, x, other_leg(b, x));
}

tg_node *tg_build_acos(tg_builder *b, tg_node *x) {
    return tg_is_complex(x) ? tg_complex_acos(b, x) : atan2_of(b, other_leg(b, x), x);
}

tg_node *tg_build_atan(tg_builder *b, tg_node *x) {
    return tg_is_complex(x) ? tg_complex_turned(b, tg_build_atanh, x) : atan2_of(b, x, like(b, x, 1));
}

/* A large argument is halved, and the power squared, because e^a overflows before e^a / 2 does. */
tg_node *tg_build_sinh(tg_builder *b, tg_node *x) {
    if (tg_is_complex(x)) return tg_complex_sinh(b, x);
    tg_node *sign = polarity(b, x), *a = mul(b, x, sign), *is_large = above_k(b, a, large_exponent);
    tg_node *t = tg_build_unary(b, TG_OP_EXPM1, pick(b, is_large, mul_k(b, a, 0.5), a));
    tg_node *small = mul_k(b, add(b, t, over(b, t, add_k(b, t, 1))), 0.5);
    return mul(b, sign, pick(b, is_large, mul(b, mul_k(b, t, 0.5), t), small));
}

tg_node *tg_build_cosh(tg_builder *b, tg_node *x) {
    if (tg_is_complex(x)) return tg_complex_cosh(b, x);
    tg_node *a = mul(b, x, polarity(b, x)), *is_large = above_k(b, a, large_exponent);
    tg_node *power = exp_of(b, pick(b, is_large, mul_k(b, a, 0.5), a)), *half = mul_k(b, power, 0.5);
    return pick(b, is_large, mul(b, half, power), add(b, half, over(b, like(b, x, 0.5), power)));
}

/* log(2a) where `is_large` holds, and elsewhere log(1 + excess). */
static tg_node *log_of_sum(tg_builder *b, tg_node *is_large, tg_node *a, tg_node *excess) {
    tg_node *logarithm = log1p_of(b, pick(b, is_large, add_k(b, a, -1), excess));
    return pick(b, is_large, add_k(b, logarithm, M_LN2), logarithm);
}

tg_node *tg_build_asinh(tg_builder *b, tg_node *x) {
    if (tg_is_complex(x)) return tg_complex_turned(b, tg_complex_asin, x);
    tg_node *sign = polarity(b, x), *a = mul(b, x, sign), *is_large = above_k(b, a, large_argument);
    tg_node *square = squared(b, unless_k(b, a, is_large, 1));
    tg_node *excess = add(b, a, over(b, square, add_k(b, sqrt_of(b, add_k(b, square, 1)), 1)));
    return mul(b, sign, log_of_sum(b, is_large, a, excess));
}

tg_node *tg_build_acosh(tg_builder *b, tg_node *x) {
    if (tg_is_complex(x)) return tg_complex_acosh(b, x);
    tg_node *is_large = above_k(b, x, large_argument), *t = unless_k(b, add_k(b, x, -1), is_large, 1);
    tg_node *root = sqrt_of(b, add(b, add(b, t, t), squared(b, t)));
    return unless_k(b, log_of_sum(b, is_large, x, add(b, t, root)), below_k(b, x, 1), NAN);
}

tg_node *tg_build_atanh(tg_builder *b, tg_node *x) {
    if (tg_is_complex(x)) return tg_complex_atanh(b, x);
    tg_node *sign = polarity(b, x), *a = mul(b, x, sign);
    return mul(b, mul_k(b, sign, 0.5), log1p_of(b, over(b, add(b, a, a), one_minus(b, a))));
}

/* Scaling by a power of two is exact, so the result is too where it can be. */
tg_node *tg_build_hypot(tg_builder *b, tg_node *x, tg_node *y) {
    double large = x->type.dtype == TG_F32 ? 0x1p50 : 0x1p500, scale = x->type.dtype == TG_F32 ? 0x1p90 : 0x1p600;
    tg_node *x_size = abs_of(b, x), *y_size = abs_of(b, y), *size = add(b, x_size, y_size);
    tg_node *factor = unless_k(b, like(b, x, 1), above_k(b, size, large), 1 / scale);
    factor = unless_k(b, factor, below_k(b, size, 1 / large), scale);
    tg_node *sum = add(b, squared(b, mul(b, x, factor)), squared(b, mul(b, y, factor)));
    tg_node *is_zero = equals_k(b, size, 0), *root = over(b, sqrt_of(b, unless_k(b, sum, is_zero, 1)), factor);
    tg_node *is_infinite = either(b, equals_k(b, x_size, INFINITY), equals_k(b, y_size, INFINITY));
    return unless_k(b, unless_k(b, root, is_zero, 0), is_infinite, INFINITY);
}
