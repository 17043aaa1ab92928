/* The inverses of erf, and the functions that are sums over 1 / (x + k). */
#include "ir/math/formula.h"
#include "ir/math/functions.h"

/* ---- The inverses of erf ---- */

/* Winitzki's closed form, within 0.4%. `depth` is -log(1 - erf(y)^2). */
static tg_node *first_guess(tg_builder *b, tg_node *depth) {
    const double shape = 0.147;
    tg_node *middle = add_k(b, mul_k(b, depth, -0.5), M_2_PI / shape);
    return sqrt_of(b, sub(b, sqrt_of(b, add(b, squared(b, middle), mul_k(b, depth, 1 / shape))), middle));
}

/* e^(y^2) erfc(y), by its asymptotic series, for where erfc nears underflow. */
static tg_node *scaled_far_tail(tg_builder *b, tg_node *y) {
    tg_node *z = over(b, like(b, y, -0.5), squared(b, y)), *sum = like(b, y, 1);
    for (int odd = 11; odd >= 1; odd -= 2) sum = add_k(b, mul(b, mul_k(b, z, odd), sum), 1);
    return over(b, mul_k(b, sum, M_2_SQRTPI / 2), y);
}

/* The y at which erfc is `tail`, for y > 0.4. Halley's method on log(erfc(y)), which is nearly a parabola. */
static tg_node *invert_tail(tg_builder *b, tg_node *tail) {
    bool is_f64 = tail->type.dtype == TG_F64;
    tg_node *target = log_of(b, tail), *is_far = below_k(b, tail, is_f64 ? 1e-290 : 1e-30);
    tg_node *y = first_guess(b, negated(b, add(b, target, log_of(b, add_k(b, negated(b, tail), 2)))));
    tail = unless_k(b, tail, is_far, 1);
    for (int step = 0; step < 1 + is_f64; step++) {
        tg_node *near = unless_k(b, y, is_far, 0), *reached = tg_build_unary(b, TG_OP_ERFC, near);
        tg_node *far = scaled_far_tail(b, pick(b, is_far, y, like(b, y, 10)));
        tg_node *excess = pick(b, is_far, sub(b, log_of(b, far), add(b, squared(b, y), target)),
                               log1p_of(b, over(b, sub(b, reached, tail), tail)));
        tg_node *scaled = pick(b, is_far, far, mul(b, reached, exp_of(b, squared(b, near))));
        tg_node *newton = mul_k(b, mul(b, excess, scaled), 1 / M_2_SQRTPI);
        tg_node *bend = sub(b, mul_k(b, excess, 0.5), mul(b, newton, y));
        y = add(b, y, over(b, newton, add_k(b, bend, 1)));
    }
    return y;
}

/* For |x| <= 1/2: the first terms of the series, and Halley's method on erf. */
static tg_node *invert_middle(tg_builder *b, tg_node *x) {
    tg_node *u = mul_k(b, x, 1 / M_2_SQRTPI), *square = squared(b, u);
    tg_node *series = add_k(b, mul(b, square, add_k(b, mul_k(b, square, 127.0 / 630), 7.0 / 30)), 1.0 / 3);
    tg_node *y = add(b, u, mul(b, mul(b, u, square), series));
    for (int step = 0; step < 1 + (x->type.dtype == TG_F64); step++) {
        tg_node *excess = mul_k(b, sub(b, tg_build_unary(b, TG_OP_ERF, y), x), 1 / M_2_SQRTPI);
        excess = mul(b, excess, exp_of(b, squared(b, y)));
        y = sub(b, y, over(b, excess, add_k(b, mul(b, y, excess), 1)));
    }
    return y;
}

/* erfinv(x), given also 1 - |x|, which the caller may know more precisely. */
static tg_node *invert_erf(tg_builder *b, tg_node *x, tg_node *tail) {
    tg_node *is_middle = above_k(b, tail, 0.5);
    tg_node *outer = unless_k(b, invert_tail(b, unless_k(b, tail, is_middle, 0.5)), equals_k(b, tail, 0), INFINITY);
    tg_node *inner = invert_middle(b, pick(b, is_middle, x, like(b, x, 0)));
    return pick(b, is_middle, inner, mul(b, outer, polarity(b, x)));
}

tg_node *tg_build_erfinv(tg_builder *b, tg_node *x) { return invert_erf(b, x, one_minus(b, abs_of(b, x))); }

tg_node *tg_build_erfcinv(tg_builder *b, tg_node *x) {
    return invert_erf(b, one_minus(b, x), pick(b, below_k(b, x, 1), x, sub(b, like(b, x, 2), x)));
}

tg_node *tg_build_ndtri(tg_builder *b, tg_node *x) {
    tg_node *tail = pick(b, below_k(b, x, 0.5), x, one_minus(b, x));
    return mul_k(b, invert_erf(b, add_k(b, add(b, x, x), -1), add(b, tail, tail)), M_SQRT2);
}

/* ---- digamma and zeta, in f64: ten terms of the sum, and Euler and Maclaurin's series for the rest ---- */

enum { SUMMED_TERMS = 10 };
/* B(2), B(4), ... */
static const double bernoulli[] = {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,     5.0 / 66,
                                   -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798, -174611.0 / 330};

/* digamma(x) - whole, for x > 0. */
static tg_node *positive_digamma(tg_builder *b, tg_node *x, tg_node *whole) {
    tg_node *shifted = add_k(b, x, SUMMED_TERMS), *inverse = one_over(b, shifted), *z = squared(b, inverse);
    tg_node *sum = like(b, x, 0);
    for (int k = 7; k >= 1; k--) sum = mul(b, z, add_k(b, sum, bernoulli[k - 1] / (2 * k)));
    sum = add(b, sum, mul_k(b, inverse, 0.5));
    for (int k = SUMMED_TERMS - 1; k >= 0; k--) sum = add(b, sum, one_over(b, add_k(b, x, k)));
    return sub(b, log_of(b, mul(b, shifted, exp_of(b, negated(b, whole)))), sum);
}

/* 1 / r - pi / tan(pi r), for |r| <= 1/2: the poles at 1 and -1, and a series whose terms have 2 zeta(2k) - 2. */
static tg_node *cotangent_without_pole(tg_builder *b, tg_node *r) {
    static const double terms[] = {1.2898681336964528,     0.16464646742227637,   0.03468612396889828,
                                   0.00815471239588868,    0.0019891502556361705, 0.0004921731066160966,
                                   0.00012249627011740966, 3.056451881730374e-05, 7.63458652999968e-06,
                                   1.9079240677455924e-06, 4.76901005455466e-07,  1.1921637810251896e-07,
                                   2.9803109656730085e-08, 7.450668049576915e-09};
    tg_node *z = squared(b, r), *series = like(b, r, 0);
    for (int k = TG_COUNT(terms) - 1; k >= 0; k--) series = add_k(b, mul(b, series, z), terms[k]);
    return mul(b, r, add(b, series, over(b, like(b, r, 2), one_minus(b, z))));
}

/* digamma(x) = digamma(1 - x) - pi / tan(pi x). Far below 0 those two are large where they cancel, so a whole number is
 * taken from the first and set against the pole of the second. Its product with the offset is exact. */
tg_node *tg_build_digamma(tg_builder *b, tg_node *x) {
    tg_node *wide = tg_build_cast(b, x, TG_F64), *is_positive = above_k(b, wide, 0);
    tg_node *positive = pick(b, is_positive, wide, one_minus(b, wide));
    tg_node *whole = tg_build_unary(b, TG_OP_ROUND, log_of(b, add_k(b, positive, SUMMED_TERMS)));
    whole = unless_k(b, whole, is_positive, 0);
    tg_node *direct = positive_digamma(b, positive, whole);
    tg_node *offset = unless_k(b, sub(b, wide, tg_build_unary(b, TG_OP_ROUND, wide)), is_positive, 0.5);
    tg_node *pole = over(b, add_k(b, mul(b, whole, offset), -1), offset);
    tg_node *reflected = add(b, pole, add(b, direct, cotangent_without_pole(b, offset)));
    reflected = unless_k(b, reflected, equals_k(b, offset, 0), NAN);
    return tg_build_cast(b, pick(b, is_positive, direct, reflected), x->type.dtype);
}

tg_node *tg_build_zeta(tg_builder *b, tg_node *x, tg_node *q) {
    tg_node *s = tg_build_cast(b, x, TG_F64), *start = tg_build_cast(b, q, TG_F64), *power = negated(b, s);
    tg_node *end = add_k(b, start, SUMMED_TERMS), *z = one_over(b, squared(b, end)), *series = like(b, s, 0);
    for (int k = TG_COUNT(bernoulli); k >= 1; k--) {
        tg_node *rise = k == 1 ? over(b, s, end) : mul(b, z, mul(b, add_k(b, s, 2 * k - 3), add_k(b, s, 2 * k - 2)));
        series = mul(b, rise, add_k(b, series, bernoulli[k - 1] / tgamma(2 * k + 1)));
    }
    tg_node *sum =
        mul(b, add(b, add_k(b, series, 0.5), over(b, end, add_k(b, s, -1))), tg_build_binary(b, TG_OP_POW, end, power));
    for (int k = SUMMED_TERMS - 1; k >= 0; k--)
        sum = add(b, sum, tg_build_binary(b, TG_OP_POW, add_k(b, start, k), power));
    return tg_build_cast(b, unless_k(b, sum, either(b, below_k(b, s, 1), below_k(b, start, 0)), NAN), x->type.dtype);
}
