/* Elementwise composites. Those on integers avoid nodes that they can prove idle, so that sizes stay known. */
#include "engine/ops/math.h"
#include "engine/ops/ops.h"

tg_node *tg_compose_with_scalar(tg_builder *b, tg_primitive op, tg_node *x, double value) {
    return tg_build_binary(b, op, x, tg_build_scalar(b, x->type.dtype, value));
}

tg_node *tg_compose_widen(tg_builder *b, tg_node *x) {
    return tg_dtype_is_half(x->type.dtype) ? tg_build_cast(b, x, TG_F32) : x;
}

static bool is_float(const tg_node *x) { return tg_dtype_is(x->type.dtype, TG_FLOAT); }
static tg_node *is_negative(tg_builder *b, tg_node *x) { return tg_compose_with_scalar(b, TG_OP_LT, x, 0); }

static bool never_negative(tg_builder *b, const tg_node *x) {
    return !is_float(x) && tg_elements_within(b, x, tg_fixed_size(b, 0), NULL);
}

static void expect_numbers(tg_builder *b, const tg_node *x, const tg_node *y) {
    tg_expect_same_dtype(b, &x->type, &y->type);
    tg_expect_dtype(b, &x->type, TG_NUMBER);
}

static void check_divisor(tg_builder *b, tg_node *y) {
    if (is_float(y) || tg_elements_within(b, y, tg_fixed_size(b, 1), NULL) ||
        tg_elements_within(b, y, NULL, tg_fixed_size(b, -1)))
        return;
    tg_build_check(b, tg_compose_with_scalar(b, TG_OP_NE, y, 0), NULL,
                   "integer division by zero: element {} of the divisor is 0", 0, NULL);
}

static bool truncates(tg_builder *b, const tg_node *x, const tg_node *y, tg_rounding rounding) {
    return rounding == TG_TOWARD_ZERO || (never_negative(b, x) && never_negative(b, y));
}

/* Where truncating rounded up, given the remainder that it left. */
static tg_node *rounded_up(tg_builder *b, tg_node *remainder, tg_node *y) {
    tg_node *inexact = tg_compose_with_scalar(b, TG_OP_NE, remainder, 0);
    tg_node *negative = is_negative(b, remainder);
    return tg_build_binary(b, TG_OP_AND, inexact, tg_build_binary(b, TG_OP_NE, negative, is_negative(b, y)));
}

tg_node *tg_compose_quotient(tg_builder *b, tg_node *x, tg_node *y, tg_rounding rounding) {
    expect_numbers(b, x, y);
    check_divisor(b, y);
    tg_node *quotient = tg_build_binary(b, TG_OP_DIV, x, y);
    if (is_float(x)) {
        tg_node *down = tg_build_unary(b, TG_OP_FLOOR, quotient);
        if (rounding == TG_DOWN) return down;
        tg_node *up = tg_build_unary(b, TG_OP_CEIL, quotient);
        return tg_build_select(b, is_negative(b, quotient), up, down);
    }
    if (truncates(b, x, y, rounding)) return quotient;
    tg_node *excess = rounded_up(b, tg_build_binary(b, TG_OP_REM, x, y), y);
    return tg_build_binary(b, TG_OP_SUB, quotient, tg_build_cast(b, excess, x->type.dtype));
}

tg_node *tg_compose_remainder(tg_builder *b, tg_node *x, tg_node *y, tg_rounding rounding) {
    expect_numbers(b, x, y);
    check_divisor(b, y);
    tg_node *remainder = tg_build_binary(b, TG_OP_REM, x, y);
    if (truncates(b, x, y, rounding)) return remainder;
    tg_node *moved = tg_build_binary(b, TG_OP_ADD, remainder, y);
    return tg_build_select(b, rounded_up(b, remainder, y), moved, remainder);
}

tg_dtype tg_true_quotient_dtype(tg_dtype dtype) {
    if (!tg_dtype_is(dtype, TG_INTEGER)) return dtype;
    return tg_dtype_size(dtype) <= 2 ? TG_F32 : TG_F64;
}

tg_node *tg_compose_true_quotient(tg_builder *b, tg_node *x, tg_node *y) {
    tg_expect_same_dtype(b, &x->type, &y->type);
    tg_dtype dtype = tg_true_quotient_dtype(x->type.dtype);
    x = tg_build_cast(b, x, dtype);
    return tg_build_binary(b, TG_OP_DIV, x, tg_build_cast(b, y, dtype));
}

/* Whether `y` is one constant, which leaves the shape of `x` as it is. */
static bool is_constant_exponent(const tg_node *x, const tg_node *y) {
    return y->op == TG_OP_CONSTANT && tg_tensor_element_count(y->tensor) == 1 &&
           y->type.shape.rank <= x->type.shape.rank;
}

static tg_node *power_by_constant(tg_builder *b, tg_node *x, uint64_t exponent) {
    if (exponent == 0) return tg_build_broadcast(b, tg_build_scalar(b, x->type.dtype, 1), &x->type.shape);
    tg_node *result = NULL;
    for (;; exponent >>= 1) {
        if (exponent & 1) result = result ? tg_build_binary(b, TG_OP_MUL, result, x) : x;
        if (exponent == 1) return result;
        x = tg_build_binary(b, TG_OP_MUL, x, x);
    }
}

static tg_node *power_by_squaring(tg_builder *b, tg_node *x, tg_node *y) {
    tg_dtype dtype = x->type.dtype;
    int bits = 8 * (int)tg_dtype_size(dtype) - tg_dtype_is(dtype, TG_SIGNED);
    tg_node *one = tg_build_scalar(b, dtype, 1), *result = one;
    for (int bit = 0;; bit++) {
        tg_node *is_odd = tg_build_binary(b, TG_OP_EQ, tg_build_binary(b, TG_OP_AND, y, one), one);
        result = tg_build_select(b, is_odd, tg_build_binary(b, TG_OP_MUL, result, x), result);
        if (bit == bits - 1) return result;
        x = tg_build_binary(b, TG_OP_MUL, x, x);
        y = tg_build_binary(b, TG_OP_SHR, y, one);
    }
}

tg_node *tg_compose_pow(tg_builder *b, tg_node *x, tg_node *y) {
    if (tg_is_complex(x)) return tg_build_binary(b, TG_OP_POW, x, y);
    expect_numbers(b, x, y);
    bool constant = is_constant_exponent(x, y);
    if (is_float(x)) /* a square rounds once, so it is the power exactly */
        return constant && tg_tensor_get(y->tensor, 0) == 2 ? power_by_constant(b, x, 2)
                                                            : tg_build_binary(b, TG_OP_POW, x, y);
    if (!never_negative(b, y))
        tg_build_check(b, tg_build_unary(b, TG_OP_NOT, is_negative(b, y)), y,
                       "integers have no negative powers: element {} of the exponent is {}", 0, NULL);
    if (constant) return power_by_constant(b, x, tg_number_load(y->type.dtype, tg_tensor_data(y->tensor), 0).u);
    return power_by_squaring(b, x, y);
}

tg_node *tg_compose_sign(tg_builder *b, tg_node *x) {
    tg_dtype dtype = x->type.dtype;
    if (tg_is_complex(x))
        return tg_compose_divide_no_nan(b, x, tg_build_cast(b, tg_build_unary(b, TG_OP_ABS, x), dtype));
    tg_node *positive = tg_build_cast(b, tg_build_binary(b, TG_OP_LT, tg_build_scalar(b, dtype, 0), x), dtype);
    tg_node *sign = tg_build_binary(b, TG_OP_SUB, positive, tg_build_cast(b, is_negative(b, x), dtype));
    return is_float(x) ? tg_build_select(b, tg_build_binary(b, TG_OP_NE, x, x), x, sign) : sign;
}

tg_node *tg_compose_reciprocal(tg_builder *b, tg_node *x) {
    tg_expect_dtype(b, &x->type, TG_INEXACT);
    return tg_build_binary(b, TG_OP_DIV, tg_build_scalar(b, x->type.dtype, 1), x);
}

tg_node *tg_compose_clip(tg_builder *b, tg_node *x, tg_node *lowest, tg_node *highest) {
    return tg_build_binary(b, TG_OP_MAX, tg_build_binary(b, TG_OP_MIN, x, highest), lowest);
}
