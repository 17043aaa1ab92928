/* Elementwise complex arithmetic. The sign of a zero says which side of a branch cut is meant, as in C, so a real
 * number is added to one part and never made complex first. */
#include "ir/math/complex.h"

#include "ir/math/formula.h"
#include "ir/shape/shape.h"

typedef struct parts {
    tg_node *re, *im;
} parts;

static parts parts_of(tg_builder *b, tg_node *z) {
    tg_node *re = tg_build_first(b, z);
    return (parts){re, tg_build_second(b, z)};
}

tg_node *tg_build_complex(tg_builder *b, tg_node *real, tg_node *imaginary) {
    return tg_build_pair(b, real->type.dtype == TG_F64 ? TG_C128 : TG_C64, real, imaginary);
}

static tg_node *whole(tg_builder *b, parts z) { return tg_build_complex(b, z.re, z.im); }
static parts opposite(tg_builder *b, parts z) { return (parts){negated(b, z.re), negated(b, z.im)}; }
static parts times_i(tg_builder *b, parts z) { return (parts){negated(b, z.im), z.re}; }
static parts shifted(tg_builder *b, parts z, double k) { return (parts){add_k(b, z.re, k), z.im}; }

tg_node *tg_build_conjugate(tg_builder *b, tg_node *x) {
    if (!tg_is_complex(x)) return x;
    parts z = parts_of(b, x);
    return tg_build_complex(b, z.re, negated(b, z.im));
}

tg_node *tg_complex_cast(tg_builder *b, tg_node *x, tg_dtype dtype) {
    tg_dtype part = tg_dtype_part(dtype);
    if (!tg_is_complex(x)) return tg_build_complex(b, tg_build_cast(b, x, part), tg_build_scalar(b, part, 0));
    tg_node *re = tg_build_cast(b, tg_build_first(b, x), part);
    return dtype == part ? re : tg_build_complex(b, re, tg_build_cast(b, tg_build_second(b, x), part));
}

/* ---- Algebra ---- */

static parts product(tg_builder *b, parts z, parts w) {
    tg_node *re = sub(b, mul(b, z.re, w.re), mul(b, z.im, w.im));
    return (parts){re, add(b, mul(b, z.re, w.im), mul(b, z.im, w.re))};
}

/* Smith's method: dividing through by the divisor's larger part squares nothing. */
static parts quotient(tg_builder *b, parts z, parts w) {
    tg_node *swaps = is_less(b, abs_of(b, w.re), abs_of(b, w.im));
    tg_node *larger = pick(b, swaps, w.im, w.re), *smaller = pick(b, swaps, w.re, w.im);
    tg_node *ratio = over(b, smaller, unless_k(b, larger, equals_k(b, larger, 0), 1));
    tg_node *divisor = add(b, larger, mul(b, smaller, ratio));
    tg_node *u = pick(b, swaps, z.im, z.re), *v = pick(b, swaps, z.re, z.im), *scaled = mul(b, u, ratio);
    tg_node *re = over(b, add(b, u, mul(b, v, ratio)), divisor);
    return (parts){re, over(b, pick(b, swaps, sub(b, scaled, v), sub(b, v, scaled)), divisor)};
}

/* The larger part comes from a sum that cannot cancel, and the other from 2 re im = z.im. */
static parts root(tg_builder *b, parts z) {
    tg_node *re_size = mul(b, z.re, polarity(b, z.re)), *im_sign = polarity(b, z.im), *im_size = mul(b, z.im, im_sign);
    /* An even power of two keeps the sum away from both ends of the range. */
    tg_node *scale = unless_k(b, like(b, z.re, 0x1p28), above_k(b, add(b, re_size, im_size), 1), 0.5);
    tg_node *factor = squared(b, scale), *leg = mul(b, re_size, factor);
    tg_node *sum = add(b, leg, tg_build_hypot(b, leg, mul(b, im_size, factor)));
    tg_node *larger = over(b, sqrt_of(b, mul_k(b, sum, 0.5)), scale);
    tg_node *smaller = over(b, im_size, unless_k(b, add(b, larger, larger), equals_k(b, larger, 0), 1));
    tg_node *is_infinite = equals_k(b, im_size, INFINITY), *is_left = below_k(b, z.re, 0);
    larger = unless_k(b, larger, is_infinite, INFINITY);
    smaller = unless_k(b, smaller, is_infinite, INFINITY);
    tg_node *re = pick(b, is_left, smaller, larger);
    return (parts){re, mul(b, pick(b, is_left, larger, smaller), im_sign)};
}

/* ---- Exponentials and logarithms ---- */

/* size * wave, which stays 0 where the wave is, however large the size. */
static tg_node *amplified(tg_builder *b, tg_node *size, tg_node *wave) {
    tg_node *result = mul(b, size, wave);
    return pick(b, both(b, equals_k(b, wave, 0), is_nan(b, result)), wave, result);
}

/* e^re may overflow though its product with a sine does not, so a large one is applied in halves. */
static parts exponential(tg_builder *b, parts z) {
    tg_node *is_large = above_k(b, z.re, 80), *size = exp_of(b, pick(b, is_large, mul_k(b, z.re, 0.5), z.re));
    tg_node *again = pick(b, is_large, size, like(b, size, 1)), *re = mul(b, mul(b, size, cos_of(b, z.im)), again);
    return (parts){re, amplified(b, again, amplified(b, size, sin_of(b, z.im)))};
}

static parts exponential_less_one(tg_builder *b, parts z) {
    tg_node *versine = mul_k(b, squared(b, sin_of(b, mul_k(b, z.im, 0.5))), 2);
    tg_node *re = sub(b, mul(b, tg_build_unary(b, TG_OP_EXPM1, z.re), cos_of(b, z.im)), versine);
    return (parts){re, exponential(b, z).im};
}

static parts logarithm(tg_builder *b, parts z) {
    tg_node *x = abs_of(b, z.re), *y = abs_of(b, z.im), *swaps = is_less(b, x, y);
    tg_node *larger = pick(b, swaps, y, x), *smaller = pick(b, swaps, x, y);
    tg_node *is_extreme = either(b, equals_k(b, larger, 0), equals_k(b, larger, INFINITY));
    tg_node *ratio = unless_k(b, over(b, smaller, larger), is_extreme, 0);
    tg_node *re = add(b, log_of(b, larger), mul_k(b, log1p_of(b, squared(b, ratio)), 0.5));
    return (parts){re, atan2_of(b, z.im, z.re)};
}

static parts logarithm_of_one_more(tg_builder *b, parts z) {
    parts plain = logarithm(b, shifted(b, z, 1));
    tg_node *is_small = below_k(b, add(b, abs_of(b, z.re), abs_of(b, z.im)), 0.5);
    tg_node *excess = add(b, mul(b, z.re, add_k(b, z.re, 2)), squared(b, z.im));
    tg_node *precise = mul_k(b, log1p_of(b, pick(b, is_small, excess, like(b, excess, 0))), 0.5);
    return (parts){pick(b, is_small, precise, plain.re), plain.im};
}

/* In c128, since the exponent magnifies the error of the logarithm. */
static tg_node *power(tg_builder *b, tg_node *z, tg_node *w) {
    parts exponent = parts_of(b, tg_build_cast(b, w, TG_C128));
    tg_node *vanishes = both(b, equals_k(b, z, 0), above_k(b, exponent.re, 0));
    parts base = parts_of(b, tg_build_cast(b, unless_k(b, z, vanishes, 1), TG_C128));
    tg_node *result = whole(b, exponential(b, product(b, exponent, logarithm(b, base))));
    return unless_k(b, unless_k(b, tg_build_cast(b, result, z->type.dtype), vanishes, 0), equals_k(b, w, 0), 1);
}

/* ---- Hyperbolic functions and their inverses ---- */

tg_node *tg_complex_turned(tg_builder *b, tg_function_builder *f, tg_node *z) {
    parts result = parts_of(b, f(b, whole(b, times_i(b, parts_of(b, z)))));
    return tg_build_complex(b, result.im, negated(b, result.re));
}

static tg_node *wave_of(tg_builder *b, tg_node *z, tg_function_builder *of_cosine, tg_function_builder *of_sine) {
    parts p = parts_of(b, z);
    tg_node *re = mul(b, of_cosine(b, p.re), cos_of(b, p.im));
    return tg_build_complex(b, re, amplified(b, of_sine(b, p.re), sin_of(b, p.im)));
}

tg_node *tg_complex_sinh(tg_builder *b, tg_node *z) { return wave_of(b, z, tg_build_sinh, tg_build_cosh); }
tg_node *tg_complex_cosh(tg_builder *b, tg_node *z) { return wave_of(b, z, tg_build_cosh, tg_build_sinh); }

/* (t + i s c / cosh(re)^2) / (c^2 + t^2 s^2), with t = tanh(re), s = sin(im) and c = cos(im). */
tg_node *tg_complex_tanh(tg_builder *b, tg_node *z) {
    parts p = parts_of(b, z);
    tg_node *t = tg_build_unary(b, TG_OP_TANH, p.re), *s = sin_of(b, p.im), *c = cos_of(b, p.im);
    tg_node *decay = exp_of(b, mul_k(b, mul(b, p.re, polarity(b, p.re)), -2));
    tg_node *flatness = over(b, mul_k(b, decay, 4), squared(b, add_k(b, decay, 1)));
    tg_node *divisor = add(b, squared(b, c), squared(b, mul(b, t, s))), *re = over(b, t, divisor);
    return tg_build_complex(b, re, over(b, mul(b, mul(b, s, c), flatness), divisor));
}

/* Kahan's forms, from the roots of 1 - z and 1 + z. */
tg_node *tg_complex_asin(tg_builder *b, tg_node *z) {
    parts p = parts_of(b, z), below = root(b, shifted(b, opposite(b, p), 1)), above = root(b, shifted(b, p, 1));
    tg_node *re = atan2_of(b, p.re, sub(b, mul(b, below.re, above.re), mul(b, below.im, above.im)));
    return tg_build_complex(b, re, tg_build_asinh(b, sub(b, mul(b, below.re, above.im), mul(b, below.im, above.re))));
}

tg_node *tg_complex_acos(tg_builder *b, tg_node *z) {
    parts p = parts_of(b, z), below = root(b, shifted(b, opposite(b, p), 1)), above = root(b, shifted(b, p, 1));
    tg_node *re = mul_k(b, atan2_of(b, below.re, above.re), 2);
    return tg_build_complex(b, re, tg_build_asinh(b, sub(b, mul(b, above.re, below.im), mul(b, above.im, below.re))));
}

/* acos(z), turned so that the real part is positive. */
tg_node *tg_complex_acosh(tg_builder *b, tg_node *z) {
    parts angle = parts_of(b, tg_complex_acos(b, z));
    tg_node *sign = polarity(b, tg_build_second(b, z)), *re = negated(b, mul(b, angle.im, sign));
    return tg_build_complex(b, re, mul(b, angle.re, sign));
}

tg_node *tg_complex_atanh(tg_builder *b, tg_node *z) {
    parts p = parts_of(b, z), up = logarithm_of_one_more(b, p), down = logarithm_of_one_more(b, opposite(b, p));
    tg_node *re = mul_k(b, sub(b, up.re, down.re), 0.5);
    return tg_build_complex(b, re, mul_k(b, sub(b, up.im, down.im), 0.5));
}

/* ---- The elementwise primitives ---- */

static _Noreturn void refuse(tg_builder *b, const tg_node *z) { tg_reject(b, "takes real numbers, not %T", &z->type); }

tg_node *tg_complex_unary(tg_builder *b, tg_primitive op, tg_node *z) {
    if (op == TG_OP_TANH) return tg_complex_tanh(b, z);
    if (op == TG_OP_SIN) return tg_complex_turned(b, tg_complex_sinh, z);
    parts p = parts_of(b, z);
    switch (op) {
    case TG_OP_NEG: return whole(b, opposite(b, p));
    case TG_OP_ABS: return tg_build_hypot(b, p.re, p.im);
    case TG_OP_SQRT: return whole(b, root(b, p));
    case TG_OP_EXP: return whole(b, exponential(b, p));
    case TG_OP_EXPM1: return whole(b, exponential_less_one(b, p));
    case TG_OP_LOG: return whole(b, logarithm(b, p));
    case TG_OP_LOG1P: return whole(b, logarithm_of_one_more(b, p));
    case TG_OP_COS: return tg_complex_cosh(b, whole(b, times_i(b, p)));
    default: refuse(b, z);
    }
}

static parts part_by_part(tg_builder *b, tg_primitive op, parts z, parts w) {
    tg_node *re = tg_build_binary(b, op, z.re, w.re);
    return (parts){re, tg_build_binary(b, op, z.im, w.im)};
}

tg_node *tg_complex_binary(tg_builder *b, tg_primitive op, tg_node *z, tg_node *w) {
    tg_expect_same_dtype(b, &z->type, &w->type);
    tg_broadcast_shapes(b, &z->type, &w->type); /* so that an error shows these types, and not their parts' */
    if (op == TG_OP_POW) return power(b, z, w);
    parts p = parts_of(b, z), q = parts_of(b, w);
    switch (op) {
    case TG_OP_ADD:
    case TG_OP_SUB: return whole(b, part_by_part(b, op, p, q));
    case TG_OP_MUL: return whole(b, product(b, p, q));
    case TG_OP_DIV: return whole(b, quotient(b, p, q));
    case TG_OP_EQ:
    case TG_OP_NE: {
        parts compared = part_by_part(b, op, p, q);
        return (op == TG_OP_EQ ? both : either)(b, compared.re, compared.im);
    }
    default: refuse(b, z);
    }
}
