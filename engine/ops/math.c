/* The elementwise math beyond arithmetic and the commonest functions. */
#include "engine/ops/math.h"

#include "engine/arguments.h"
#include "engine/ops/ops.h"
#include "engine/ops/slopes.h"
#include "engine/typed.h"
#include "ir/math/formula.h"

tg_node *tg_compose_widened(tg_builder *b, tg_function_builder *f, tg_node *x) {
    return tg_build_cast(b, f(b, tg_compose_widen(b, x)), x->type.dtype);
}

/* ---- Functions of one number ---- */

/* Splitting by the sign, and not with max and abs, leaves the right slope at 0. */
static tg_node *softplus(tg_builder *b, tg_node *x) {
    tg_node *is_positive = above_k(b, x, 0);
    tg_node *rest = log1p_of(b, exp_of(b, pick(b, is_positive, negated(b, x), x)));
    return pick(b, is_positive, add(b, x, rest), rest);
}

tg_node *tg_compose_softplus(tg_builder *b, tg_node *x) {
    return tg_with_slope(b, tg_compose_widened(b, softplus, x), tg_pull_softplus, x, 0);
}

static tg_node *log_sigmoid(tg_builder *b, tg_node *x) { return negated(b, tg_compose_softplus(b, negated(b, x))); }
static tg_node *softsign(tg_builder *b, tg_node *x) { return over(b, x, add_k(b, abs_of(b, x), 1)); }

static tg_node *tan_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_tan, c->in[0].node); }
static tg_node *asin_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_asin, c->in[0].node); }
static tg_node *acos_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_acos, c->in[0].node); }
static tg_node *atan_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_atan, c->in[0].node); }
static tg_node *sinh_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_sinh, c->in[0].node); }
static tg_node *cosh_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_cosh, c->in[0].node); }
static tg_node *asinh_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_asinh, c->in[0].node); }
static tg_node *acosh_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_acosh, c->in[0].node); }
static tg_node *atanh_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_atanh, c->in[0].node); }
static tg_node *erfinv_op(tg_builder *b, tg_op_call *c) {
    return tg_compose_widened(b, tg_build_erfinv, c->in[0].node);
}
static tg_node *erfcinv_op(tg_builder *b, tg_op_call *c) {
    return tg_compose_widened(b, tg_build_erfcinv, c->in[0].node);
}
static tg_node *ndtri_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, tg_build_ndtri, c->in[0].node); }
static tg_node *digamma_op(tg_builder *b, tg_op_call *c) {
    return tg_compose_widened(b, tg_build_digamma, c->in[0].node);
}
static tg_node *softplus_op(tg_builder *b, tg_op_call *c) { return tg_compose_softplus(b, c->in[0].node); }
static tg_node *softsign_op(tg_builder *b, tg_op_call *c) { return tg_compose_widened(b, softsign, c->in[0].node); }
static tg_node *log_sigmoid_op(tg_builder *b, tg_op_call *c) {
    return tg_compose_widened(b, log_sigmoid, c->in[0].node);
}

static tg_node *primitive(tg_builder *b, tg_op_call *c) {
    if (c->in[1].present) return tg_build_binary(b, c->op->primitive, c->in[0].node, c->in[1].node);
    return tg_build_unary(b, c->op->primitive, c->in[0].node);
}

static tg_node *nan_test(tg_builder *b, tg_op_call *c) { return is_nan(b, c->in[0].node); }
static tg_node *magnitude_test(tg_builder *b, tg_op_call *c) {
    return tg_compose_with_scalar(b, c->op->primitive, abs_of(b, c->in[0].node), INFINITY);
}

static tg_node *zeta(tg_builder *b, tg_op_call *c) { return tg_build_zeta(b, c->in[0].node, c->in[1].node); }
static tg_node *igamma(tg_builder *b, tg_op_call *c) { return tg_build_igamma(b, c->in[0].node, c->in[1].node, false); }
static tg_node *igammac(tg_builder *b, tg_op_call *c) { return tg_build_igamma(b, c->in[0].node, c->in[1].node, true); }
static tg_node *bessel_i0(tg_builder *b, tg_op_call *c) { return tg_build_bessel_i(b, c->in[0].node, 0, false); }
static tg_node *bessel_i0e(tg_builder *b, tg_op_call *c) { return tg_build_bessel_i(b, c->in[0].node, 0, true); }
static tg_node *bessel_i1(tg_builder *b, tg_op_call *c) { return tg_build_bessel_i(b, c->in[0].node, 1, false); }
static tg_node *bessel_i1e(tg_builder *b, tg_op_call *c) { return tg_build_bessel_i(b, c->in[0].node, 1, true); }

static tg_node *lbeta(tg_builder *b, tg_op_call *c) {
    tg_node *x = tg_compose_widen(b, c->in[0].node);
    uint32_t last = 1U << tg_resolve_axis(b, -1, x->type.shape.rank);
    tg_node *above = tg_build_reduce(b, TG_OP_REDUCE_SUM, tg_build_unary(b, TG_OP_LGAMMA, x), last);
    tg_node *below = tg_build_unary(b, TG_OP_LGAMMA, tg_build_reduce(b, TG_OP_REDUCE_SUM, x, last));
    return tg_build_cast(b, sub(b, above, below), c->in[0].node->type.dtype);
}

/* ---- Products and quotients in which a zero wins ----
 * The other operand is replaced too, so that the derivative meets no NaN. */

tg_node *tg_compose_divide_no_nan(tg_builder *b, tg_node *x, tg_node *y) {
    tg_node *is_zero = equals_k(b, y, 0);
    return unless_k(b, tg_compose_true_quotient(b, x, unless_k(b, y, is_zero, 1)), is_zero, 0);
}

static tg_node *divide_no_nan(tg_builder *b, tg_op_call *c) {
    return tg_compose_divide_no_nan(b, c->in[0].node, c->in[1].node);
}

static tg_node *reciprocal_no_nan(tg_builder *b, tg_op_call *c) {
    return tg_compose_divide_no_nan(b, like(b, c->in[0].node, 1), c->in[0].node);
}

static tg_node *multiply_no_nan(tg_builder *b, tg_op_call *c) {
    return unless_k(b, mul(b, c->in[0].node, c->in[1].node), equals_k(b, c->in[1].node, 0), 0);
}

/* x / y, x log(y) or x log1p(y). */
static tg_node *unless_zero(tg_builder *b, tg_op_call *c) {
    tg_node *x = tg_compose_widen(b, c->in[0].node), *is_zero = equals_k(b, x, 0);
    tg_node *y = unless_k(b, tg_compose_widen(b, c->in[1].node), is_zero, 1);
    tg_primitive op = c->op->primitive;
    tg_node *result = op == TG_OP_DIV ? over(b, x, y) : mul(b, x, tg_build_unary(b, op, y));
    return tg_build_cast(b, unless_k(b, result, is_zero, 0), c->in[0].node->type.dtype);
}

static tg_node *truncatediv(tg_builder *b, tg_op_call *c) {
    return tg_compose_quotient(b, c->in[0].node, c->in[1].node, TG_TOWARD_ZERO);
}

static tg_node *truncatemod(tg_builder *b, tg_op_call *c) {
    return tg_compose_remainder(b, c->in[0].node, c->in[1].node, TG_TOWARD_ZERO);
}

static tg_node *scalar_mul(tg_builder *b, tg_op_call *c) {
    tg_expect_scalar(b, c->in[0].node, "scalar");
    return mul(b, c->in[0].node, c->in[1].node);
}

static const tg_parameter one[] = {TG_NEEDS("x", OPERAND), {0}};
static const tg_parameter two[] = {TG_NEEDS("x", OPERAND), TG_NEEDS("y", OPERAND), {0}};
static const tg_parameter incomplete[] = {TG_NEEDS("a", OPERAND), TG_NEEDS("x", OPERAND), {0}};
static const tg_parameter activation[] = {TG_NEEDS("features", OPERAND), {0}};

const tg_op tg_math_ops[] = {
    {"expm1", primitive, one, TG_INEXACT, TG_OP_EXPM1},
    {"log1p", primitive, one, TG_INEXACT, TG_OP_LOG1P},
    {"tan", tan_op, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"asin", asin_op, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"acos", acos_op, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"atan", atan_op, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"sinh", sinh_op, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"cosh", cosh_op, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"asinh", asinh_op, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"acosh", acosh_op, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"atanh", atanh_op, one, TG_INEXACT, TG_NO_PRIMITIVE},
    {"erfinv", erfinv_op, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"erfcinv", erfcinv_op, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"ndtri", ndtri_op, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"digamma", digamma_op, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"log_sigmoid", log_sigmoid_op, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"softplus", softplus_op, activation, TG_FLOAT, TG_NO_PRIMITIVE},
    {"softsign", softsign_op, activation, TG_FLOAT, TG_NO_PRIMITIVE},
    {"erfc", primitive, one, TG_FLOAT, TG_OP_ERFC},
    {"lgamma", primitive, one, TG_FLOAT, TG_OP_LGAMMA},
    {"rint", primitive, one, TG_FLOAT, TG_OP_ROUND},
    {"atan2", primitive, TG_PARAMETERS(TG_NEEDS("y", OPERAND), TG_NEEDS("x", OPERAND)), TG_FLOAT, TG_OP_ATAN2},
    {"zeta", zeta, TG_PARAMETERS(TG_NEEDS("x", OPERAND), TG_NEEDS("q", OPERAND)), TG_FLOAT, TG_NO_PRIMITIVE},
    {"igamma", igamma, incomplete, TG_FLOAT, TG_NO_PRIMITIVE},
    {"igammac", igammac, incomplete, TG_FLOAT, TG_NO_PRIMITIVE},
    {"bessel_i0", bessel_i0, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"bessel_i0e", bessel_i0e, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"bessel_i1", bessel_i1, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"bessel_i1e", bessel_i1e, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"lbeta", lbeta, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"is_nan", nan_test, one, TG_FLOAT, TG_NO_PRIMITIVE},
    {"is_inf", magnitude_test, one, TG_FLOAT, TG_OP_EQ},
    {"is_finite", magnitude_test, one, TG_FLOAT, TG_OP_LT},
    {"realdiv", primitive, two, TG_INEXACT, TG_OP_DIV},
    {"truncatediv", truncatediv, two, TG_NUMBER, TG_NO_PRIMITIVE},
    {"truncatemod", truncatemod, two, TG_NUMBER, TG_NO_PRIMITIVE},
    {"divide_no_nan", divide_no_nan, two, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"reciprocal_no_nan", reciprocal_no_nan, one, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"multiply_no_nan", multiply_no_nan, two, TG_INEXACT, TG_NO_PRIMITIVE},
    {"xdivy", unless_zero, two, TG_INEXACT, TG_OP_DIV},
    {"xlogy", unless_zero, two, TG_INEXACT, TG_OP_LOG},
    {"xlog1py", unless_zero, two, TG_INEXACT, TG_OP_LOG1P},
    {"scalar_mul", scalar_mul, TG_PARAMETERS(TG_NEEDS("scalar", OPERAND), TG_NEEDS("x", OPERAND)), TG_ARITHMETIC,
     TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_expm1_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "expm1", tg_give(x)); }

tg_value tg_log1p_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "log1p", tg_give(x)); }

tg_value tg_tan_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "tan", tg_give(x)); }

tg_value tg_asin_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "asin", tg_give(x)); }

tg_value tg_acos_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "acos", tg_give(x)); }

tg_value tg_atan_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "atan", tg_give(x)); }

tg_value tg_sinh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "sinh", tg_give(x)); }

tg_value tg_cosh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "cosh", tg_give(x)); }

tg_value tg_asinh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "asinh", tg_give(x)); }

tg_value tg_acosh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "acosh", tg_give(x)); }

tg_value tg_atanh_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "atanh", tg_give(x)); }

tg_value tg_erfc_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "erfc", tg_give(x)); }

tg_value tg_erfinv_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "erfinv", tg_give(x));
}

tg_value tg_erfcinv_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "erfcinv", tg_give(x));
}

tg_value tg_ndtri_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "ndtri", tg_give(x)); }

tg_value tg_lgamma_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "lgamma", tg_give(x));
}

tg_value tg_digamma_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "digamma", tg_give(x));
}

tg_value tg_lbeta_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "lbeta", tg_give(x)); }

tg_value tg_log_sigmoid_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "log_sigmoid", tg_give(x));
}

tg_value tg_rint_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "rint", tg_give(x)); }

tg_value tg_softplus_at(tg_loc where, tg_graph *graph, tg_value features) {
    return TG_APPLY(where, graph, "softplus", tg_give(features));
}

tg_value tg_softsign_at(tg_loc where, tg_graph *graph, tg_value features) {
    return TG_APPLY(where, graph, "softsign", tg_give(features));
}

tg_value tg_is_nan_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "is_nan", tg_give(x));
}

tg_value tg_is_inf_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "is_inf", tg_give(x));
}

tg_value tg_is_finite_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "is_finite", tg_give(x));
}

tg_value tg_atan2_at(tg_loc where, tg_graph *graph, tg_value y, tg_value x) {
    return TG_APPLY(where, graph, "atan2", tg_give(y), tg_give(x));
}

tg_value tg_zeta_at(tg_loc where, tg_graph *graph, tg_value x, tg_value q) {
    return TG_APPLY(where, graph, "zeta", tg_give(x), tg_give(q));
}

tg_value tg_realdiv_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "realdiv", tg_give(x), tg_give(y));
}

tg_value tg_truncatediv_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "truncatediv", tg_give(x), tg_give(y));
}

tg_value tg_truncatemod_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "truncatemod", tg_give(x), tg_give(y));
}

tg_value tg_divide_no_nan_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "divide_no_nan", tg_give(x), tg_give(y));
}

tg_value tg_multiply_no_nan_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "multiply_no_nan", tg_give(x), tg_give(y));
}

tg_value tg_reciprocal_no_nan_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "reciprocal_no_nan", tg_give(x));
}

tg_value tg_xdivy_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "xdivy", tg_give(x), tg_give(y));
}

tg_value tg_xlogy_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "xlogy", tg_give(x), tg_give(y));
}

tg_value tg_xlog1py_at(tg_loc where, tg_graph *graph, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "xlog1py", tg_give(x), tg_give(y));
}

tg_value tg_scalar_mul_at(tg_loc where, tg_graph *graph, tg_value scalar, tg_value x) {
    return TG_APPLY(where, graph, "scalar_mul", tg_give(scalar), tg_give(x));
}

tg_value tg_igamma_at(tg_loc where, tg_graph *graph, tg_value a, tg_value x) {
    return TG_APPLY(where, graph, "igamma", tg_give(a), tg_give(x));
}

tg_value tg_igammac_at(tg_loc where, tg_graph *graph, tg_value a, tg_value x) {
    return TG_APPLY(where, graph, "igammac", tg_give(a), tg_give(x));
}

tg_value tg_bessel_i0_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bessel_i0", tg_give(x));
}

tg_value tg_bessel_i0e_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bessel_i0e", tg_give(x));
}

tg_value tg_bessel_i1_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bessel_i1", tg_give(x));
}

tg_value tg_bessel_i1e_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bessel_i1e", tg_give(x));
}
