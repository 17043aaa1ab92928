/* Linear quantisation, in which an integer q stands for (q - zero) * scale. Products are made in i32, and are exact. */
#include "engine/onnx/arguments.h"
#include "engine/ops/formula.h"

static tg_node *as_i32(tg_builder *b, tg_node *x) { return tg_build_cast(b, x, TG_I32); }
static tg_node *as_f32(tg_builder *b, tg_node *x) { return tg_build_cast(b, x, TG_F32); }

static bool has_one_element(const tg_node *x) { return tg_shape_static_elements(&x->type.shape) == 1; }
static tg_node *as_scalar(tg_builder *b, tg_node *x) { return tg_compose_squeeze(b, x, tg_all_axes(tg_rank_of(x))); }

static bool is_all_zeros(const tg_node *x) {
    if (x->op != TG_OP_CONSTANT) return false;
    for (int64_t i = 0; i < tg_tensor_element_count(x->tensor); i++)
        if (tg_tensor_get(x->tensor, i) != 0) return false;
    return true;
}

/* The zero point of `x`, or NULL if it is 0. */
static tg_node *zero_point(tg_onnx_call *c, int index, const tg_node *x) {
    tg_node *zero = tg_onnx_optional_input(c, index);
    if (zero) tg_expect_same_dtype(c->b, &x->type, &zero->type);
    return zero && !is_all_zeros(zero) ? zero : NULL;
}

static tg_node *centered(tg_builder *b, tg_node *x, tg_node *zero) {
    return zero ? sub(b, as_i32(b, x), as_i32(b, zero)) : as_i32(b, x);
}

/* Rounds a float, adds the zero point, which may be NULL, and saturates. */
static tg_node *to_codes(tg_builder *b, tg_node *steps, tg_node *zero, tg_dtype dtype) {
    if (!tg_dtype_is(dtype, TG_INTEGER) || tg_dtype_size(dtype) > sizeof(int16_t))
        tg_reject(b, "quantises to integers of 8 or 16 bits, not to %s", tg_dtype_name(dtype));
    double count = 1 << 8 * tg_dtype_size(dtype), lowest = tg_dtype_is(dtype, TG_SIGNED) ? -count / 2 : 0;
    tg_node *codes = tg_build_unary(b, TG_OP_ROUND, tg_compose_widen(b, steps));
    if (zero) codes = add(b, codes, tg_build_cast(b, zero, codes->type.dtype));
    codes = tg_compose_clip(b, codes, like(b, codes, lowest), like(b, codes, lowest + count - 1));
    return tg_build_cast(b, codes, dtype);
}

/* ---- Scales and zero points, shaped to broadcast against `x`. NULL stays NULL. ---- */

static tg_node *per_tensor(tg_builder *b, tg_node *parameter) { return parameter ? as_scalar(b, parameter) : NULL; }

static tg_node *per_axis(tg_builder *b, tg_node *parameter, const tg_node *x, int64_t given_axis) {
    bool lacks_default_axis = given_axis == 1 && tg_rank_of(x) < 2;
    if (!parameter || has_one_element(parameter) || lacks_default_axis) return per_tensor(b, parameter);
    int axis = tg_resolve_axis(b, given_axis, tg_rank_of(x));
    tg_expect_rank(b, parameter, "a scale or a zero point", 1);
    tg_require(b, tg_dim_of(parameter, 0), TG_BROADCASTS_TO, tg_dim_of(x, axis),
               "the scale or zero point %T does not fit axis %d of %T", &parameter->type, axis, &x->type);
    return tg_compose_align_first(b, parameter, tg_rank_of(x) - axis);
}

static tg_node *per_block(tg_builder *b, tg_node *parameter, const tg_node *x, int64_t given_axis, int64_t block_size) {
    int axis = tg_resolve_axis(b, given_axis, tg_rank_of(x));
    tg_size block = tg_fixed_size(b, block_size);
    tg_shape blocks = x->type.shape;
    blocks.dims[axis] = tg_size_ceil_div(&b->module->sizes, blocks.dims[axis], block);
    tg_require_shape(b, parameter, "a scale or a zero point", &blocks);
    tg_node *repeated = tg_compose_expand_dims(b, parameter, 1U << (axis + 1));
    tg_shape shape = repeated->type.shape;
    shape.dims[axis + 1] = block;
    repeated = tg_compose_merge_axes(b, tg_build_broadcast(b, repeated, &shape), axis, axis + 2);
    return tg_build_take(b, repeated, axis, tg_fixed_size(b, 0), tg_dim_of(x, axis), 1);
}

static tg_node *as_attributes_say(tg_onnx_call *c, tg_node *parameter, const tg_node *x) {
    int64_t axis = tg_onnx_int(c, "axis", 1), block_size = tg_onnx_int(c, "block_size", 0);
    if (block_size < 0) tg_reject(c->b, "block_size %L is negative", block_size);
    if (!parameter || !block_size || has_one_element(parameter)) return per_axis(c->b, parameter, x, axis);
    return per_block(c->b, parameter, x, axis, block_size);
}

/* For a factor of a matrix product, which has one for each row (`kept` is -2) or for each column (-1). */
static tg_node *per_line(tg_builder *b, tg_node *parameter, const tg_node *x, int kept) {
    if (!parameter || tg_rank_of(x) < 2 || has_one_element(parameter)) return per_tensor(b, parameter);
    if (tg_rank_of(parameter) == 1) return per_axis(b, parameter, x, kept);
    tg_shape lines = x->type.shape;
    lines.dims[lines.rank + (kept == -1 ? -2 : -1)] = tg_fixed_size(b, 1);
    return tg_build_broadcast(b, parameter, &lines);
}

/* ---- Conversions ---- */

static tg_node *quantize(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *scale = tg_onnx_input(c, 1), *zero = tg_onnx_optional_input(c, 2);
    tg_dtype dtype = tg_onnx_dtype_or(c, "output_dtype", zero ? zero->type.dtype : TG_U8);
    if (zero) tg_expect_exact_dtype(b, zero, dtype);
    tg_onnx_flag(c, "saturate", true); /* integers always do */
    tg_dtype precision = tg_onnx_dtype_or(c, "precision", scale->type.dtype);
    if (c->opset < 23) precision = TG_F32; /* it is left open, and ONNX Runtime chooses this */
    if (!tg_dtype_is(precision, TG_FLOAT)) precision = TG_F64;
    scale = as_attributes_say(c, tg_build_cast(b, scale, precision), x);
    return to_codes(b, over(b, tg_build_cast(b, x, precision), scale), as_attributes_say(c, zero, x), dtype);
}

static tg_node *dequantize(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *scale = tg_onnx_input(c, 1);
    tg_expect_dtype(b, &scale->type, TG_FLOAT);
    if (tg_dtype_size(x->type.dtype) > sizeof(int16_t)) tg_expect_exact_dtype(b, x, TG_I32);
    tg_node *zero = as_attributes_say(c, zero_point(c, 2, x), x), *steps = as_f32(b, x);
    if (zero) steps = x->type.dtype == TG_I32 ? as_f32(b, sub(b, x, zero)) : sub(b, steps, as_f32(b, zero));
    tg_node *values = mul(b, steps, as_attributes_say(c, as_f32(b, scale), x));
    return tg_build_cast(b, values, tg_onnx_dtype_or(c, "output_dtype", scale->type.dtype));
}

/* The range takes in 0. If that is all that it holds, the scale is 1, as in ONNX Runtime. */
static tg_node *quantize_dynamically(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    tg_expect_exact_dtype(b, x, TG_F32);
    uint32_t axes = tg_all_axes(tg_rank_of(x));
    tg_node *lowest = tg_compose_with_scalar(b, TG_OP_MIN, tg_compose_reduce(b, TG_OP_REDUCE_MIN, x, axes, false), 0);
    tg_node *highest = tg_compose_with_scalar(b, TG_OP_MAX, tg_compose_reduce(b, TG_OP_REDUCE_MAX, x, axes, false), 0);
    tg_node *range = sub(b, highest, lowest);
    tg_node *scale = unless_k(b, over(b, range, like(b, x, UINT8_MAX)), equals_k(b, range, 0), 1);
    tg_node *zero = to_codes(b, negated(b, over(b, lowest, scale)), NULL, TG_U8);
    if (c->output_count > 1) c->outputs[1] = scale;
    if (c->output_count > 2) c->outputs[2] = zero;
    return to_codes(b, over(b, x, scale), zero, TG_U8);
}

/* ---- Products ---- */

static tg_node *bytes_input(tg_onnx_call *c, int index) {
    tg_node *x = tg_onnx_input(c, index);
    if (x->type.dtype != TG_U8 && x->type.dtype != TG_I8)
        tg_reject(c->b, "input %d must be of 8-bit integers, not %T", index, &x->type);
    return x;
}

static tg_node *sums_along(tg_builder *b, tg_node *x, int back) {
    return tg_compose_reduce(b, TG_OP_REDUCE_SUM, x, 1U << (tg_rank_of(x) - back), true);
}

/* (x - p)(y - q) is xy - p sum(y) - q sum(x - p), which leaves the contraction its 8-bit operands. */
static tg_node *integer_product(tg_builder *b, tg_node *x, tg_node *x_zero, tg_node *y, tg_node *y_zero) {
    tg_node *p = per_line(b, x_zero, x, -2), *q = per_line(b, y_zero, y, -1);
    if (tg_rank_of(x) < 2 || tg_rank_of(y) < 2) {
        tg_node *left = centered(b, x, p);
        return tg_onnx_matmul(b, left, centered(b, y, q), false, false);
    }
    tg_node *left = as_i32(b, x), *product = tg_compose_matmul(b, left, as_i32(b, y), false, false);
    if (p) product = sub(b, product, mul(b, as_i32(b, p), sums_along(b, as_i32(b, y), 2)));
    if (q) product = sub(b, product, mul(b, as_i32(b, q), sums_along(b, centered(b, x, p), 1)));
    return product;
}

static tg_node *matmul_integer(tg_onnx_call *c) {
    tg_node *x = bytes_input(c, 0), *y = bytes_input(c, 1);
    return integer_product(c->b, x, zero_point(c, 2, x), y, zero_point(c, 3, y));
}

/* The inputs of QLinearMatMul and QLinearConv. */
enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, RESULT_SCALE, RESULT_ZERO, BIAS };

static tg_node *scale_input(tg_onnx_call *c, int index) {
    tg_expect_dtype(c->b, &tg_onnx_input(c, index)->type, TG_FLOAT);
    return as_f32(c->b, tg_onnx_input(c, index));
}

static tg_node *requantize(tg_onnx_call *c, tg_node *sums, tg_node *x_scale, tg_node *w_scale) {
    tg_builder *b = c->b;
    tg_node *factor = over(b, mul(b, x_scale, w_scale), as_scalar(b, scale_input(c, RESULT_SCALE)));
    tg_node *zero = as_scalar(b, bytes_input(c, RESULT_ZERO));
    return to_codes(b, mul(b, as_f32(b, sums), factor), zero, zero->type.dtype);
}

static tg_node *matmul_linear(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = bytes_input(c, X), *y = bytes_input(c, W);
    tg_node *sums = integer_product(b, x, zero_point(c, X_ZERO, x), y, zero_point(c, W_ZERO, y));
    tg_node *x_scale = per_line(b, scale_input(c, X_SCALE), x, -2),
            *y_scale = per_line(b, scale_input(c, W_SCALE), y, -1);
    /* A vector's axis is not in the product. */
    if (tg_rank_of(y) == 1 && tg_rank_of(x_scale) > 1)
        x_scale = tg_compose_squeeze(b, x_scale, 1U << (tg_rank_of(x_scale) - 1));
    if (tg_rank_of(x) == 1 && tg_rank_of(y_scale) > 1)
        y_scale = tg_compose_squeeze(b, y_scale, 1U << (tg_rank_of(y_scale) - 2));
    return requantize(c, sums, x_scale, y_scale);
}

/* The padding stands for 0, so the zero points go first. */
static tg_node *integer_convolution(tg_onnx_call *c, tg_node *x, int x_zero, tg_node *filter, int filter_zero,
                                    tg_node *bias) {
    tg_builder *b = c->b;
    x = centered(b, x, per_tensor(b, zero_point(c, x_zero, x)));
    filter = centered(b, filter, per_axis(b, zero_point(c, filter_zero, filter), filter, 0));
    return tg_onnx_convolve(c, x, filter, bias);
}

static tg_node *convolve_integer(tg_onnx_call *c) {
    tg_node *x = bytes_input(c, 0);
    return integer_convolution(c, x, 2, bytes_input(c, 1), 3, NULL);
}

static tg_node *convolve_linear(tg_onnx_call *c) {
    tg_node *x = bytes_input(c, X), *filter = bytes_input(c, W);
    tg_node *sums = integer_convolution(c, x, X_ZERO, filter, W_ZERO, tg_onnx_optional_input(c, BIAS));
    tg_node *x_scale = as_scalar(c->b, scale_input(c, X_SCALE));
    return requantize(c, sums, x_scale, per_axis(c->b, scale_input(c, W_SCALE), sums, 1));
}

const tg_onnx_op tg_onnx_quantization_ops[] = {
    {"ConvInteger", 10, TG_INTEGER, convolve_integer, 0},
    {"DequantizeLinear", 10, TG_NUMBER, dequantize, 0},
    {"DynamicQuantizeLinear", 11, TG_FLOAT, quantize_dynamically, 0},
    {"MatMulInteger", 10, TG_INTEGER, matmul_integer, 0},
    {"QLinearConv", 10, TG_INTEGER, convolve_linear, 0},
    {"QLinearMatMul", 10, TG_INTEGER, matmul_linear, 0},
    {"QuantizeLinear", 10, TG_NUMBER, quantize, 0},
    {0},
};
