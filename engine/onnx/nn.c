/* Matrix products, and the activations that the engine has as they are. */
#include <math.h>

#include "engine/onnx/network.h"

/* A vector counts as a row on the left and as a column on the right, and the result drops that axis. */
tg_node *tg_onnx_matmul(tg_builder *b, tg_node *x, tg_node *y, bool transpose_x, bool transpose_y) {
    bool x_is_row = x->type.shape.rank == 1, y_is_column = y->type.shape.rank == 1;
    if (x_is_row) x = tg_compose_expand_dims(b, x, 1U << 0);
    if (y_is_column) y = tg_compose_expand_dims(b, y, 1U << 1);
    tg_node *product = tg_compose_matmul(b, x, y, transpose_x && !x_is_row, transpose_y);
    int rank = product->type.shape.rank;
    return tg_compose_squeeze(b, product, (uint32_t)x_is_row << (rank - 2) | (uint32_t)y_is_column << (rank - 1));
}

static tg_node *matmul(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *y = tg_onnx_input(c, 1);
    return tg_onnx_matmul(c->b, x, y, false, false);
}

static tg_node *scaled(tg_builder *b, tg_node *x, double factor) {
    if (factor == 1) return x;
    if (!tg_dtype_is(x->type.dtype, TG_FLOAT) && (factor < 0 || factor != floor(factor)))
        tg_fail(b, TG_UNSUPPORTED, "scaling integers by %g is not supported", factor);
    return tg_build_cast(b, tg_compose_with_scalar(b, TG_OP_MUL, tg_compose_widen(b, x), factor), x->type.dtype);
}

static tg_node *gemm(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *y = tg_onnx_input(c, 1), *bias = tg_onnx_optional_input(c, 2);
    if (y->type.shape.rank != 2) tg_fail(b, TG_INVALID_ARGUMENT, "input B must be a matrix");
    if (x->type.shape.rank != 2 && c->opset < 29) tg_fail(b, TG_INVALID_ARGUMENT, "input A must be a matrix");
    if (c->opset < 7) tg_onnx_flag(c, "broadcast", false); /* without it, a valid bias has the product's shape */
    bool transpose_x = tg_onnx_flag(c, "transA", false), transpose_y = tg_onnx_flag(c, "transB", false);
    double alpha = tg_onnx_float(c, "alpha", 1), beta = tg_onnx_float(c, "beta", 1);
    tg_node *product = scaled(b, tg_onnx_matmul(b, x, y, transpose_x, transpose_y), alpha);
    if (!bias || beta == 0) return product;
    return tg_build_binary(b, TG_OP_ADD, product, tg_build_broadcast(b, scaled(b, bias, beta), &product->type.shape));
}

/* Each row is multiplied by the matrices that it selects, which are gathered as they are used. */
static tg_node *grouped_matmul(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *weights = tg_onnx_input(c, 1), *groups = tg_onnx_input(c, 2);
    tg_node *bias = tg_onnx_optional_input(c, 3);
    tg_expect_rank(b, x, "input", 2);
    tg_expect_rank(b, weights, "weights", 3);
    tg_expect_rank(b, groups, "group_indices", 2);
    require_same_leading(b, x, groups, 1);
    if (tg_onnx_int(c, "transB", 0)) weights = tg_compose_move_axis(b, weights, 2, 1);
    tg_require_axes(b, x, "input", 1, &(tg_shape){1, {tg_dim_of(weights, 1)}});
    groups = tg_checked_integers(b, groups, "group_indices", tg_fixed_size(b, 0), tg_dim_of(weights, 0));
    tg_node *chosen = tg_compose_widen(b, tg_build_gather(b, weights, groups, 0, 0));
    tg_node *terms = mul(b, tg_compose_expand_dims(b, tg_compose_widen(b, x), 1U << 1 | 1U << 3), chosen);
    tg_node *sums = tg_build_reduce(b, TG_OP_REDUCE_SUM, terms, 1U << 2);
    if (bias) {
        tg_require_shape(b, bias, "bias", &(tg_shape){2, {tg_dim_of(weights, 0), tg_dim_of(weights, 2)}});
        sums = add(b, sums, tg_compose_widen(b, tg_build_gather(b, bias, groups, 0, 0)));
    }
    return tg_build_cast(b, sums, x->type.dtype);
}

/* Before opset 13, the axis and all that follow it count as one. */
static uint32_t softmax_axes(tg_onnx_call *c) {
    int rank = tg_onnx_input(c, 0)->type.shape.rank;
    int axis = tg_resolve_axis(c->b, tg_onnx_int(c, "axis", c->opset < 13 ? 1 : -1), rank);
    return c->opset < 13 ? axes_from(axis, rank) : 1U << axis;
}

static tg_node *softmax(tg_onnx_call *c) { return tg_compose_softmax(c->b, tg_onnx_input(c, 0), softmax_axes(c)); }
static tg_node *log_softmax(tg_onnx_call *c) {
    return tg_compose_log_softmax(c->b, tg_onnx_input(c, 0), softmax_axes(c));
}
static tg_node *relu(tg_onnx_call *c) { return tg_compose_relu(c->b, tg_onnx_input(c, 0)); }
static tg_node *sigmoid(tg_onnx_call *c) { return tg_compose_sigmoid(c->b, tg_onnx_input(c, 0)); }

const tg_onnx_op tg_onnx_nn_ops[] = {
    {"Gemm", 1, TG_NUMBER, gemm, 0},
    {"GroupedMatMul", 29, TG_FLOAT, grouped_matmul, 0},
    {"LogSoftmax", 1, TG_FLOAT, log_softmax, 0},
    {"MatMul", 1, TG_NUMBER, matmul, 0},
    {"Relu", 1, TG_NUMBER, relu, 0},
    {"Sigmoid", 1, TG_FLOAT, sigmoid, 0},
    {"Softmax", 1, TG_FLOAT, softmax, 0},
    {0},
};
