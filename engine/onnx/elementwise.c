/* Arithmetic, math, comparisons and logic. */
#include <float.h>
#include <math.h>

#include "engine/onnx/importer.h"
#include "engine/ops/math.h"

/* Before opset 7, the second operand broadcasts only on request, and may be aligned at any axis of the first. */
static tg_node *second_operand(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *y = tg_onnx_input(c, 1);
    if (c->opset >= 7) return y;
    int rank = x->type.shape.rank, y_rank = y->type.shape.rank;
    if (tg_onnx_flag(c, "broadcast", false) && tg_onnx_has(c, "axis")) {
        int trailing = rank - y_rank - tg_resolve_axis(c->b, tg_onnx_int(c, "axis", 0), rank);
        if (trailing < 0) tg_fail(c->b, TG_INVALID_ARGUMENT, "the second input does not fit at that axis of the first");
        y = tg_compose_expand_dims(c->b, y, tg_all_axes(trailing) << y_rank);
    }
    return y;
}

static tg_node *unary(tg_onnx_call *c) { return tg_build_unary(c->b, c->op->primitive, tg_onnx_input(c, 0)); }

static tg_node *binary(tg_onnx_call *c) {
    tg_node *y = second_operand(c);
    return tg_build_binary(c->b, c->op->primitive, tg_onnx_input(c, 0), y);
}

static tg_node *swapped(tg_onnx_call *c) {
    tg_node *y = second_operand(c);
    return tg_build_binary(c->b, c->op->primitive, y, tg_onnx_input(c, 0));
}

static tg_node *variadic(tg_onnx_call *c) {
    tg_node *total = tg_onnx_input(c, 0);
    for (int i = 1; i < c->inputs.count; i++)
        total = tg_build_binary(c->b, c->op->primitive, total, tg_onnx_input(c, i));
    return total;
}

static tg_node *mean(tg_onnx_call *c) { return tg_compose_with_scalar(c->b, TG_OP_DIV, variadic(c), c->inputs.count); }

static tg_node *divide(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    if (tg_dtype_is(x->type.dtype, TG_FLOAT)) return binary(c);
    return tg_compose_quotient(c->b, x, second_operand(c), TG_TOWARD_ZERO);
}

static tg_node *mod(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *y = tg_onnx_input(c, 1);
    tg_builder *b = c->b;
    if (tg_onnx_flag(c, "fmod", false)) return tg_compose_remainder(b, x, y, TG_TOWARD_ZERO);
    tg_node *remainder = tg_compose_remainder(b, x, y, TG_DOWN);
    if (!tg_dtype_is(x->type.dtype, TG_FLOAT)) return remainder;
    tg_node *size = tg_build_unary(b, TG_OP_ABS, remainder); /* even a zero has the divisor's sign */
    tg_node *negated = tg_build_unary(b, TG_OP_NEG, size);
    return tg_build_select(b, tg_compose_with_scalar(b, TG_OP_LT, y, 0), negated, size);
}

/* The exponent may have any dtype, and the result has the base's. */
static tg_node *power(tg_onnx_call *c) {
    enum { EXACT_IN_EVERY_DTYPE = 127 };
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *y = second_operand(c);
    tg_dtype dtype = x->type.dtype;
    tg_expect_dtype(b, &y->type, TG_NUMBER);
    if (y->type.dtype == dtype) return tg_compose_pow(b, x, y);
    double exponent = y->op == TG_OP_CONSTANT && y->type.shape.rank == 0 ? tg_tensor_get(y->tensor, 0) : NAN;
    if (exponent >= 0 && exponent <= EXACT_IN_EVERY_DTYPE && exponent == floor(exponent))
        return tg_compose_pow(b, x, tg_build_scalar(b, dtype, exponent));

    tg_dtype wide = TG_F64;
    if (tg_dtype_is(dtype, TG_INTEGER) && tg_dtype_is(y->type.dtype, TG_INTEGER))
        wide = tg_dtype_is(y->type.dtype, TG_SIGNED) ? TG_I64 : TG_U64;
    x = tg_build_cast(b, x, wide);
    return tg_build_cast(b, tg_compose_pow(b, x, tg_build_cast(b, y, wide)), dtype);
}

static tg_node *reciprocal(tg_onnx_call *c) { return tg_compose_reciprocal(c->b, tg_onnx_input(c, 0)); }
static tg_node *sign(tg_onnx_call *c) { return tg_compose_sign(c->b, tg_onnx_input(c, 0)); }

static tg_node *of_input(tg_onnx_call *c, tg_function_builder *f) {
    return tg_compose_widened(c->b, f, tg_onnx_input(c, 0));
}
static tg_node *tan_of(tg_onnx_call *c) { return of_input(c, tg_build_tan); }
static tg_node *asin_of(tg_onnx_call *c) { return of_input(c, tg_build_asin); }
static tg_node *acos_of(tg_onnx_call *c) { return of_input(c, tg_build_acos); }
static tg_node *atan_of(tg_onnx_call *c) { return of_input(c, tg_build_atan); }
static tg_node *sinh_of(tg_onnx_call *c) { return of_input(c, tg_build_sinh); }
static tg_node *cosh_of(tg_onnx_call *c) { return of_input(c, tg_build_cosh); }
static tg_node *asinh_of(tg_onnx_call *c) { return of_input(c, tg_build_asinh); }
static tg_node *acosh_of(tg_onnx_call *c) { return of_input(c, tg_build_acosh); }
static tg_node *atanh_of(tg_onnx_call *c) { return of_input(c, tg_build_atanh); }

/* A count that is negative or too large shifts out all the bits. */
static tg_node *shift(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *count = tg_onnx_input(c, 1);
    bool is_left = tg_onnx_choice(c, tg_onnx_required(c, "direction"), (const char *[]){"RIGHT", "LEFT", NULL});
    tg_primitive op = is_left ? TG_OP_SHL : TG_OP_SHR;
    double bits = 8.0 * (double)tg_dtype_size(x->type.dtype);
    tg_node *emptied = tg_compose_with_scalar(b, op, tg_compose_with_scalar(b, op, x, bits - 1), 1);
    tg_node *fits = tg_compose_with_scalar(b, TG_OP_LT, tg_build_cast(b, count, TG_U64), bits);
    return tg_build_select(b, fits, tg_build_binary(b, op, x, count), emptied);
}

static tg_node *is_nan(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    return tg_build_binary(c->b, TG_OP_NE, x, x);
}

/* Nothing equals NaN, which so stands for an infinity that is not sought. */
static tg_node *is_inf(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_node *above =
        tg_compose_with_scalar(c->b, TG_OP_EQ, x, tg_onnx_flag(c, "detect_positive", true) ? INFINITY : NAN);
    tg_node *below =
        tg_compose_with_scalar(c->b, TG_OP_EQ, x, tg_onnx_flag(c, "detect_negative", true) ? -INFINITY : NAN);
    return tg_build_binary(c->b, TG_OP_OR, above, below);
}

static tg_node *where(tg_onnx_call *c) {
    tg_node *condition = tg_onnx_input(c, 0), *x = tg_onnx_input(c, 1), *y = tg_onnx_input(c, 2);
    return tg_build_select(c->b, condition, x, y);
}

static tg_node *clip_bound(tg_onnx_call *c, const char *attribute, double if_absent, int index) {
    if (c->opset >= 11) return tg_onnx_optional_scalar(c, index);
    return tg_build_scalar(c->b, tg_onnx_input(c, 0)->type.dtype, tg_onnx_float(c, attribute, if_absent));
}

/* Where the bounds cross, ONNX gives the upper one and TensorFlow the lower. */
static tg_node *clip(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_node *lowest = clip_bound(c, "min", -FLT_MAX, 1), *highest = clip_bound(c, "max", FLT_MAX, 2);
    if (lowest) x = tg_build_binary(c->b, TG_OP_MAX, x, lowest);
    return highest ? tg_build_binary(c->b, TG_OP_MIN, x, highest) : x;
}

const tg_onnx_op tg_onnx_elementwise_ops[] = {
    {"Abs", 1, TG_NUMBER, unary, TG_OP_ABS},
    {"Acos", 7, TG_FLOAT, acos_of, 0},
    {"Acosh", 9, TG_FLOAT, acosh_of, 0},
    {"Add", 1, TG_NUMBER, binary, TG_OP_ADD},
    {"And", 1, TG_BOOLEAN, binary, TG_OP_AND},
    {"Asin", 7, TG_FLOAT, asin_of, 0},
    {"Asinh", 9, TG_FLOAT, asinh_of, 0},
    {"Atan", 7, TG_FLOAT, atan_of, 0},
    {"Atanh", 9, TG_FLOAT, atanh_of, 0},
    {"BitShift", 11, TG_INTEGER, shift, 0},
    {"BitwiseAnd", 18, TG_INTEGER, binary, TG_OP_AND},
    {"BitwiseNot", 18, TG_INTEGER, unary, TG_OP_NOT},
    {"BitwiseOr", 18, TG_INTEGER, binary, TG_OP_OR},
    {"BitwiseXor", 18, TG_INTEGER, binary, TG_OP_XOR},
    {"Ceil", 1, TG_FLOAT, unary, TG_OP_CEIL},
    {"Clip", 1, TG_NUMBER, clip, 0},
    {"Cos", 7, TG_FLOAT, unary, TG_OP_COS},
    {"Cosh", 9, TG_FLOAT, cosh_of, 0},
    {"Div", 1, TG_NUMBER, divide, TG_OP_DIV},
    {"Equal", 1, TG_ANY_DTYPE, binary, TG_OP_EQ},
    {"Erf", 9, TG_FLOAT, unary, TG_OP_ERF},
    {"Exp", 1, TG_FLOAT, unary, TG_OP_EXP},
    {"Expm1", 29, TG_FLOAT, unary, TG_OP_EXPM1},
    {"Floor", 1, TG_FLOAT, unary, TG_OP_FLOOR},
    {"Greater", 1, TG_NUMBER, swapped, TG_OP_LT},
    {"GreaterOrEqual", 12, TG_NUMBER, swapped, TG_OP_LE},
    {"IsInf", 10, TG_FLOAT, is_inf, 0},
    {"IsNaN", 9, TG_FLOAT, is_nan, 0},
    {"Less", 1, TG_NUMBER, binary, TG_OP_LT},
    {"LessOrEqual", 12, TG_NUMBER, binary, TG_OP_LE},
    {"Log", 1, TG_FLOAT, unary, TG_OP_LOG},
    {"Log1p", 29, TG_FLOAT, unary, TG_OP_LOG1P},
    {"Max", 1, TG_NUMBER, variadic, TG_OP_MAX},
    {"Mean", 1, TG_FLOAT, mean, TG_OP_ADD},
    {"Min", 1, TG_NUMBER, variadic, TG_OP_MIN},
    {"Mod", 10, TG_NUMBER, mod, 0},
    {"Mul", 1, TG_NUMBER, binary, TG_OP_MUL},
    {"Neg", 1, TG_NUMBER, unary, TG_OP_NEG},
    {"Not", 1, TG_BOOLEAN, unary, TG_OP_NOT},
    {"Or", 1, TG_BOOLEAN, binary, TG_OP_OR},
    {"Pow", 1, TG_NUMBER, power, 0},
    {"Reciprocal", 1, TG_FLOAT, reciprocal, 0},
    {"Round", 11, TG_FLOAT, unary, TG_OP_ROUND},
    {"Sign", 9, TG_NUMBER, sign, 0},
    {"Sin", 7, TG_FLOAT, unary, TG_OP_SIN},
    {"Sinh", 9, TG_FLOAT, sinh_of, 0},
    {"Sqrt", 1, TG_FLOAT, unary, TG_OP_SQRT},
    {"Sub", 1, TG_NUMBER, binary, TG_OP_SUB},
    {"Sum", 1, TG_FLOAT, variadic, TG_OP_ADD},
    {"Tan", 7, TG_FLOAT, tan_of, 0},
    {"Tanh", 1, TG_FLOAT, unary, TG_OP_TANH},
    {"Where", 9, TG_BOOLEAN, where, 0},
    {"Xor", 1, TG_BOOLEAN, binary, TG_OP_XOR},
    {0},
};
