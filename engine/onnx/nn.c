/* Matrix products, activations and normalisation. */
#include <math.h>

#include "engine/onnx/importer.h"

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

static uint32_t axes_from(int axis, int rank) { return tg_all_axes(rank) & ~tg_all_axes(axis); }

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

static tg_node *gelu(tg_onnx_call *c) {
    bool approximate = tg_onnx_choice(c, "approximate", (const char *[]){"none", "tanh", NULL});
    return tg_compose_gelu(c->b, tg_onnx_input(c, 0), approximate);
}

static tg_node *leaky_relu(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *leaked = scaled(c->b, x, tg_onnx_float(c, "alpha", 0.01F));
    return tg_build_select(c->b, tg_compose_with_scalar(c->b, TG_OP_LT, x, 0), leaked, x);
}

static tg_node *layer_norm(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *scale = tg_onnx_input(c, 1), *offset = tg_onnx_optional_input(c, 2);
    tg_onnx_expect_f32_stash(c);
    int rank = x->type.shape.rank;
    uint32_t axes = axes_from(tg_resolve_axis(b, tg_onnx_int(c, "axis", -1), rank), rank);
    tg_layer_norm_nodes nodes = tg_compose_layer_norm(b, x, scale, offset, axes, tg_onnx_float(c, "epsilon", 1e-5F));
    if (c->output_count > 1) c->outputs[1] = tg_build_cast(b, nodes.mean, TG_F32);
    if (c->output_count > 2) c->outputs[2] = tg_build_cast(b, nodes.inverse_deviation, TG_F32);
    return nodes.result;
}

static bool is_zero(const tg_node *x) {
    return x &&
           ((x->op == TG_OP_CONSTANT && tg_tensor_get(x->tensor, 0) == 0) || (x->known && tg_size_is(x->known[0], 0)));
}

static bool drops_nothing(tg_onnx_call *c) {
    if (c->opset < 12) {
        bool training = c->opset < 7 && !tg_onnx_flag(c, "is_test", false);
        return tg_onnx_float(c, "ratio", 0.5) == 0 || !training;
    }
    tg_onnx_int(c, "seed", 0); /* nothing is drawn from it */
    tg_node *ratio = tg_onnx_optional_scalar(c, 1), *training = tg_onnx_optional_scalar(c, 2);
    return !training || is_zero(training) || is_zero(ratio);
}

static tg_node *dropout(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    if (!drops_nothing(c)) tg_fail(c->b, TG_UNSUPPORTED, "training mode is not supported");
    if (c->output_count > 1)
        c->outputs[1] =
            tg_build_broadcast(c->b, tg_build_scalar(c->b, c->opset < 10 ? x->type.dtype : TG_BOOL, 1), &x->type.shape);
    return x;
}

const tg_onnx_op tg_onnx_nn_ops[] = {
    {"Dropout", 1, TG_FLOAT, dropout, 0},
    {"Gelu", 20, TG_FLOAT, gelu, 0},
    {"Gemm", 1, TG_NUMBER, gemm, 0},
    {"LayerNormalization", 1, TG_FLOAT, layer_norm, 0}, /* ONNX Runtime's optimiser writes it into older opsets */
    {"LeakyRelu", 1, TG_FLOAT, leaky_relu, 0},
    {"LogSoftmax", 1, TG_FLOAT, log_softmax, 0},
    {"MatMul", 1, TG_NUMBER, matmul, 0},
    {"Relu", 1, TG_NUMBER, relu, 0},
    {"Sigmoid", 1, TG_FLOAT, sigmoid, 0},
    {"Softmax", 1, TG_FLOAT, softmax, 0},
    {0},
};
