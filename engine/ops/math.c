/* The elementwise math beyond arithmetic and the commonest functions. */
#include "engine/ops/math.h"

#include "engine/arguments.h"
#include "engine/ops/axes.h"
#include "engine/ops/ops.h"
#include "engine/ops/slopes.h"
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

/* ---- Lists ---- */

static void require_shape(tg_builder *b, const tg_node *x, const tg_type *wanted) {
    const char *format = "the shapes of %T and %T differ";
    if (x->type.shape.rank != wanted->shape.rank) tg_reject(b, format, wanted, &x->type);
    for (int axis = 0; axis < wanted->shape.rank; axis++)
        tg_require(b, wanted->shape.dims[axis], TG_EQUAL, x->type.shape.dims[axis], format, wanted, &x->type);
}

static tg_node *add_n(tg_builder *b, tg_op_call *c) {
    const tg_type *type = &c->in[0].nodes[0]->type;
    tg_expect_dtype(b, type, TG_ARITHMETIC);
    tg_node *sum = tg_compose_widen(b, c->in[0].nodes[0]);
    for (int i = 1; i < c->in[0].count; i++) {
        require_shape(b, c->in[0].nodes[i], type);
        sum = add(b, sum, tg_compose_widen(b, c->in[0].nodes[i]));
    }
    return tg_build_cast(b, sum, type->dtype);
}

static tg_node *accumulate_n(tg_builder *b, tg_op_call *c) {
    tg_node *sum = add_n(b, c);
    tg_type wanted = {c->in[2].present ? c->in[2].dtype : sum->type.dtype, sum->type.shape};
    if (c->in[1].present) wanted.shape = tg_checked_shape(b, c->in[1].count, c->in[1].sizes);
    tg_expect_same_dtype(b, &sum->type, &wanted);
    require_shape(b, sum, &wanted);
    return sum;
}

static tg_node *polyval(tg_builder *b, tg_op_call *c) {
    const tg_term *list = c->in[0].term;
    tg_node *x = c->in[1].node, *sum = tg_build_broadcast(b, like(b, x, 0), &x->type.shape);
    if (list->kind != TG_TERM_LIST) tg_fail(b, TG_INVALID_ARGUMENT, "'coeffs' takes a list");
    for (int i = 0; i < list->count; i++) {
        tg_node *coefficient = tg_term_to_tensor(b, "coeffs", &list->items[i], &x->type.dtype);
        sum = i ? add(b, coefficient, mul(b, sum, x)) : coefficient;
    }
    return sum;
}

/* ---- Clipping by a norm ---- */

static tg_node *sum_of_squares(tg_builder *b, tg_node *x, uint32_t axes, bool keepdims) {
    tg_expect_dtype(b, &x->type, TG_FLOAT);
    return tg_compose_reduce(b, TG_OP_REDUCE_SUM, squared(b, tg_compose_widen(b, x)), axes, keepdims);
}

static tg_node *clip_by_norm(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *most = tg_compose_widen(b, c->in[1].node);
    uint32_t axes = tg_reduced_axes(b, x, &c->in[2]);
    tg_node *sum = sum_of_squares(b, x, axes, true), *is_zero = equals_k(b, sum, 0);
    tg_node *norm = unless_k(b, sqrt_of(b, unless_k(b, sum, is_zero, 1)), is_zero, 0);
    tg_node *scaled = mul(b, tg_compose_widen(b, x), most);
    require_shape(b, scaled, &x->type);
    return tg_build_cast(b, over(b, scaled, tg_build_binary(b, TG_OP_MAX, norm, most)), x->type.dtype);
}

static tg_node *global_norm(tg_builder *b, tg_op_call *c) {
    tg_node *sum = NULL;
    for (int i = 0; i < c->in[0].count; i++) {
        tg_node *x = c->in[0].nodes[i], *part = sum_of_squares(b, x, tg_all_axes(x->type.shape.rank), false);
        sum = sum ? add(b, sum, part) : part;
    }
    return sum ? tg_build_cast(b, sqrt_of(b, sum), c->in[0].nodes[0]->type.dtype) : tg_build_scalar(b, TG_F32, 0);
}

/* norm - norm makes every result NaN if the norm is not finite, so that the fault cannot pass unseen. */
static tg_node *clip_by_global_norm(tg_builder *b, tg_op_call *c) {
    tg_node *given = c->in[2].present ? c->in[2].node : global_norm(b, c), *norm = tg_compose_widen(b, given);
    tg_node *most = tg_compose_widen(b, tg_term_to_tensor(b, "clip_norm", c->in[1].term, &given->type.dtype));
    tg_node *scale = mul(b, most, one_over(b, tg_build_binary(b, TG_OP_MAX, norm, most)));
    scale = add(b, unless_k(b, scale, is_less(b, norm, most), 1), sub(b, norm, norm));
    for (int i = 0; i < c->in[0].count; i++) {
        tg_node *x = c->in[0].nodes[i], *wide = tg_compose_widen(b, x);
        tg_expect_dtype(b, &x->type, TG_FLOAT);
        tg_node *clipped = tg_build_cast(b, mul(b, wide, tg_build_cast(b, scale, wide->type.dtype)), x->type.dtype);
        TG_PUSH(&b->module->arena, &c->results, clipped);
    }
    TG_PUSH(&b->module->arena, &c->results, given);
    return NULL;
}

static const tg_parameter one[] = {TG_NEEDS("x", OPERAND), {0}};
static const tg_parameter two[] = {TG_NEEDS("x", OPERAND), TG_NEEDS("y", OPERAND), {0}};
static const tg_parameter incomplete[] = {TG_NEEDS("a", OPERAND), TG_NEEDS("x", OPERAND), {0}};
static const tg_parameter features[] = {TG_NEEDS("features", OPERAND), {0}};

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
    {"softplus", softplus_op, features, TG_FLOAT, TG_NO_PRIMITIVE},
    {"softsign", softsign_op, features, TG_FLOAT, TG_NO_PRIMITIVE},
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
    {"add_n", add_n, TG_PARAMETERS(TG_NEEDS("inputs", OPERANDS)), TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"accumulate_n", accumulate_n,
     TG_PARAMETERS(TG_NEEDS("inputs", OPERANDS), TG_MAY_TAKE("shape", SIZES), TG_MAY_TAKE("tensor_dtype", DTYPE)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"polyval", polyval, TG_PARAMETERS(TG_NEEDS("coeffs", TERM), TG_NEEDS("x", OPERAND)), TG_ARITHMETIC,
     TG_NO_PRIMITIVE},
    {"clip_by_norm", clip_by_norm,
     TG_PARAMETERS(TG_NEEDS("t", OPERAND), TG_NEEDS("clip_norm", OPERAND), TG_MAY_TAKE("axes", INTS)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {"global_norm", global_norm, TG_PARAMETERS(TG_NEEDS("t_list", TENSORS)), TG_FLOAT, TG_NO_PRIMITIVE},
    {"clip_by_global_norm", clip_by_global_norm,
     TG_PARAMETERS(TG_NEEDS("t_list", TENSORS), TG_NEEDS("clip_norm", TERM), TG_MAY_TAKE("use_norm", TENSOR)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {0},
};
