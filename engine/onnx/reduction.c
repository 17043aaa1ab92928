/* Reductions, scans and rankings along axes. */
#include <limits.h>
#include <string.h>

#include "engine/onnx/arguments.h"
#include "engine/ops/axes.h"
#include "engine/ops/ordered.h"
#include "engine/ops/statistics.h"

typedef struct reduction {
    tg_builder *b;
    tg_node *x;
    uint32_t axes;
    bool keepdims;
} reduction;

static reduction read_reduction_since(tg_onnx_call *c, int axes_input_since) {
    reduction r = {.b = c->b, .x = tg_onnx_input(c, 0), .keepdims = tg_onnx_flag(c, "keepdims", true)};
    tg_onnx_ints axes = tg_onnx_optional_ints(c, "axes", axes_input_since, 1);
    bool empty_means_none = c->opset >= axes_input_since && tg_onnx_flag(c, "noop_with_empty_axes", false);
    int rank = r.x->type.shape.rank;
    r.axes = axes.count || empty_means_none ? tg_resolve_axes(c->b, axes.count, axes.items, rank) : tg_all_axes(rank);
    return r;
}

static reduction read_reduction(tg_onnx_call *c) { return read_reduction_since(c, 18); }

static tg_node *sum_of(const reduction *r, tg_node *terms) {
    return tg_compose_reduce(r->b, TG_OP_REDUCE_SUM, terms, r->axes, r->keepdims);
}

/* The operand in a dtype that math functions take, and back. */
static tg_node *as_real(const reduction *r) {
    return tg_dtype_is(r->x->type.dtype, TG_FLOAT) ? tg_compose_widen(r->b, r->x) : tg_build_cast(r->b, r->x, TG_F64);
}
static tg_node *as_given(const reduction *r, tg_node *result) { return tg_build_cast(r->b, result, r->x->type.dtype); }

static tg_node *reduce(tg_onnx_call *c) {
    reduction r = read_reduction(c);
    return tg_compose_reduce(c->b, c->op->primitive, r.x, r.axes, r.keepdims);
}

static tg_node *reduce_sum(tg_onnx_call *c) {
    reduction r = read_reduction_since(c, 13);
    return sum_of(&r, r.x);
}

static tg_node *reduce_mean(tg_onnx_call *c) {
    reduction r = read_reduction(c);
    return tg_compose_mean(c->b, r.x, r.axes, r.keepdims);
}

static tg_node *reduce_l1(tg_onnx_call *c) {
    reduction r = read_reduction(c);
    return sum_of(&r, tg_build_unary(c->b, TG_OP_ABS, r.x));
}

static tg_node *sum_of_squares(const reduction *r, tg_node *x) {
    return sum_of(r, tg_build_binary(r->b, TG_OP_MUL, x, x));
}

static tg_node *reduce_sum_square(tg_onnx_call *c) {
    reduction r = read_reduction(c);
    return as_given(&r, sum_of_squares(&r, tg_compose_widen(c->b, r.x)));
}

static tg_node *reduce_l2(tg_onnx_call *c) {
    reduction r = read_reduction(c);
    return as_given(&r, tg_build_unary(c->b, TG_OP_SQRT, sum_of_squares(&r, as_real(&r))));
}

static tg_node *reduce_log_sum(tg_onnx_call *c) {
    reduction r = read_reduction(c);
    return as_given(&r, tg_build_unary(c->b, TG_OP_LOG, sum_of(&r, as_real(&r))));
}

static tg_node *reduce_log_sum_exp(tg_onnx_call *c) {
    reduction r = read_reduction(c);
    return as_given(&r, tg_compose_logsumexp(c->b, as_real(&r), r.axes, r.keepdims));
}

static tg_node *arg_reduce(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    int along = tg_resolve_axis(b, tg_onnx_int(c, "axis", 0), x->type.shape.rank);
    bool keepdims = tg_onnx_flag(c, "keepdims", true);
    if (!tg_onnx_flag(c, "select_last_index", false))
        return tg_compose_reduce(b, c->op->primitive, x, 1U << along, keepdims);

    tg_node *from_end = tg_compose_reduce(b, c->op->primitive, tg_build_flip(b, x, along), 1U << along, keepdims);
    tg_size last = tg_size_sub(c->sizes, x->type.shape.dims[along], tg_size_constant(c->sizes, 1));
    return tg_build_binary(b, TG_OP_SUB, tg_build_size(b, last), from_end);
}

static tg_node *cumulative(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    tg_onnx_ints given = tg_onnx_constants(c, "axis", tg_onnx_required_sizes(c, "axis", TG_ONNX_ALWAYS_INPUT, 1));
    if (given.count != 1) tg_fail(b, TG_INVALID_ARGUMENT, "there must be one axis, not %d", given.count);
    int axis = tg_resolve_axis(b, given.items[0], x->type.shape.rank);
    bool exclusive = tg_onnx_flag(c, "exclusive", false);
    return tg_compose_cumulative(b, c->op->primitive, x, axis, exclusive, tg_onnx_flag(c, "reverse", false));
}

static tg_node *log_cumulative_sum_exp(tg_onnx_call *c) {
    return TG_ONNX_APPLY(c, "cumulative_logsumexp", node_term(tg_onnx_input(c, 0)),
                         integer_term(c, tg_onnx_int(c, "axis", 0)));
}

/* Before opset 13, the axis and all that follow it count as one. */
static tg_node *hardmax(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    int axis = tg_resolve_axis(b, tg_onnx_int(c, "axis", c->opset < 13 ? 1 : -1), tg_rank_of(x));
    tg_node *rows = c->opset < 13 ? tg_compose_merge_axes(b, x, axis, tg_rank_of(x)) : x;
    tg_node *largest = tg_compose_reduce(b, TG_OP_ARGMAX, rows, 1U << axis, true);
    tg_node *is_largest = tg_build_binary(b, TG_OP_EQ, tg_build_iota(b, &rows->type.shape, axis), largest);
    return tg_build_reshape(b, tg_build_cast(b, is_largest, x->type.dtype), &x->type.shape);
}

static tg_size read_k(tg_onnx_call *c) {
    if (c->opset < 10) return tg_fixed_size(c->b, tg_onnx_int(c, tg_onnx_required(c, "k"), 0));
    tg_onnx_input(c, 1);
    return tg_onnx_optional_size(c, "k", 1);
}

/* The results are sorted whether or not that is asked for. */
static tg_node *top_k(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    int axis = tg_resolve_axis(c->b, tg_onnx_int(c, "axis", -1), x->type.shape.rank);
    tg_onnx_flag(c, "sorted", true);
    tg_sorted sorted = tg_compose_sort(c->b, x, axis, tg_onnx_flag(c, "largest", true), read_k(c));
    if (c->output_count > 1) c->outputs[1] = sorted.positions;
    return sorted.values;
}

/* Gives each axis of an operand its letter, or 0 within the ellipsis, and returns the rest of the equation. */
static const char *read_labels(const char *equation, int rank, char out_labels[TG_MAX_RANK]) {
    size_t length = strcspn(equation, ",-"), named = strcspn(equation, ".,-");
    int first = 0, last = rank - 1;
    for (size_t i = 0; i < named && first < rank; i++)
        if (equation[i] != ' ') out_labels[first++] = equation[i];
    for (size_t i = length; i > named && equation[i - 1] != '.' && last >= first; i--)
        if (equation[i - 1] != ' ') out_labels[last--] = equation[i - 1];
    return equation + length + (equation[length] == ',');
}

/* Unlike in TensorFlow, a named axis whose size is the constant 1 broadcasts. */
static tg_node *einsum(tg_onnx_call *c) {
    tg_bytes equation = tg_onnx_text(c, tg_onnx_required(c, "equation"), "");
    char(*labels)[TG_MAX_RANK] = tg_arena_array(c->model->scratch, (size_t)c->inputs.count, sizeof *labels);
    tg_size dims[UCHAR_MAX + 1] = {0};
    const char *rest = equation.data;
    for (int i = 0; i < c->inputs.count; i++) {
        const tg_node *x = tg_onnx_input(c, i);
        rest = read_labels(rest, tg_rank_of(x), labels[i]);
        for (int axis = 0; axis < tg_rank_of(x); axis++)
            if (labels[i][axis] && !tg_size_is(tg_dim_of(x, axis), 1))
                dims[(uint8_t)labels[i][axis]] = tg_dim_of(x, axis);
    }
    tg_term *operands = TG_NEW(c->model->scratch, tg_term, c->inputs.count);
    for (int i = 0; i < c->inputs.count; i++) {
        tg_shape shape = tg_onnx_input(c, i)->type.shape;
        for (int axis = 0; axis < shape.rank; axis++)
            if (tg_size_is(shape.dims[axis], 1) && dims[(uint8_t)labels[i][axis]])
                shape.dims[axis] = dims[(uint8_t)labels[i][axis]];
        operands[i] = node_term(tg_build_broadcast(c->b, tg_onnx_input(c, i), &shape));
    }
    return TG_ONNX_APPLY(c, "einsum", text_term(equation),
                         {.kind = TG_TERM_LIST, .count = c->inputs.count, .items = operands});
}

static tg_node *determinant(tg_onnx_call *c) { return TG_ONNX_APPLY(c, "det", node_term(tg_onnx_input(c, 0))); }

const tg_onnx_op tg_onnx_reduction_ops[] = {
    {"ArgMax", 1, TG_NUMBER, arg_reduce, TG_OP_ARGMAX},
    {"ArgMin", 1, TG_NUMBER, arg_reduce, TG_OP_ARGMIN},
    {"CumProd", 26, TG_NUMBER, cumulative, TG_OP_REDUCE_PROD},
    {"CumSum", 11, TG_NUMBER, cumulative, TG_OP_REDUCE_SUM},
    {"Det", 11, TG_FLOAT, determinant, 0},
    {"Einsum", 12, TG_NUMBER, einsum, 0},
    {"Hardmax", 1, TG_FLOAT, hardmax, 0},
    {"LogCumSumExp", 29, TG_FLOAT, log_cumulative_sum_exp, 0},
    {"ReduceL1", 1, TG_NUMBER, reduce_l1, 0},
    {"ReduceL2", 1, TG_NUMBER, reduce_l2, 0},
    {"ReduceLogSum", 1, TG_NUMBER, reduce_log_sum, 0},
    {"ReduceLogSumExp", 1, TG_NUMBER, reduce_log_sum_exp, 0},
    {"ReduceMax", 1, TG_ANY_DTYPE, reduce, TG_OP_REDUCE_MAX},
    {"ReduceMean", 1, TG_NUMBER, reduce_mean, 0},
    {"ReduceMin", 1, TG_ANY_DTYPE, reduce, TG_OP_REDUCE_MIN},
    {"ReduceProd", 1, TG_NUMBER, reduce, TG_OP_REDUCE_PROD},
    {"ReduceSum", 1, TG_NUMBER, reduce_sum, 0},
    {"ReduceSumSquare", 1, TG_NUMBER, reduce_sum_square, 0},
    {"TopK", 1, TG_NUMBER, top_k, 0},
    {0},
};
