/* Shape rules of the primitives that compute: elementwise ones, gather, reductions and the contraction. */
#include "ir/build.h"
#include "ir/shape/shape.h"

/* Without the clamps that cannot change whether it is 1: min(n, 512) is 1 exactly when n is. */
static tg_size unclamped(tg_size size) {
    for (int i = 0; (size->kind == TG_SIZE_MIN || size->kind == TG_SIZE_MAX) && i < 2; i++)
        if (size->kind == TG_SIZE_MIN ? size->args[i]->lowest > 1 : size->args[i]->highest < 1)
            return unclamped(size->args[1 - i]);
    return size;
}

static tg_size broadcast_sizes(tg_builder *b, const tg_type *x, const tg_type *y, tg_size x_dim, tg_size y_dim) {
    const char *format = "cannot broadcast %T with %T: sizes %S and %S differ, and neither is 1";
    tg_size left = tg_merged_size(b, x_dim), right = tg_merged_size(b, y_dim);
    if (unclamped(left) == unclamped(right)) {
        tg_require(b, left, TG_EQUAL, right, format, x, y, x_dim, y_dim);
        return right->weight < left->weight ? right : left;
    }
    tg_size result = tg_size_broadcast(&b->module->sizes, left, right);
    tg_require(b, left, TG_BROADCASTS_TO, result, format, x, y, x_dim, y_dim);
    tg_require(b, right, TG_BROADCASTS_TO, result, format, x, y, x_dim, y_dim);
    return result;
}

tg_shape tg_broadcast_shapes(tg_builder *b, const tg_type *x, const tg_type *y) {
    tg_shape shape = x->shape.rank >= y->shape.rank ? x->shape : y->shape;
    for (int back = 1; back <= tg_min(x->shape.rank, y->shape.rank); back++)
        shape.dims[shape.rank - back] =
            broadcast_sizes(b, x, y, x->shape.dims[x->shape.rank - back], y->shape.dims[y->shape.rank - back]);
    return tg_merged_shape(b, &shape);
}

static void infer_philox(tg_builder *b, tg_node *node) {
    if (node->type.dtype != TG_U32 && node->type.dtype != TG_U64)
        tg_reject(b, "it gives u32 or u64, not %s", tg_dtype_name(node->type.dtype));
    tg_type whole = {.dtype = TG_I64};
    for (int i = 0; i < node->in_count; i++) {
        tg_expect_same_dtype(b, &whole, &node->in[i]->type);
        whole.shape = tg_broadcast_shapes(b, &whole, &node->in[i]->type);
    }
    node->type.shape = whole.shape;
}

void tg_rule_elementwise(tg_builder *b, tg_node *node) {
    if (node->op == TG_OP_PHILOX) {
        infer_philox(b, node);
        return;
    }
    bool selects = node->op == TG_OP_SELECT;
    const tg_type *x = &node->in[selects]->type, *y = &node->in[node->in_count - 1]->type;
    tg_expect_same_dtype(b, x, y);
    tg_expect_dtype(b, x, tg_primitives[node->op].dtypes);
    tg_type *result = &node->type;
    if (!tg_node_is(node, TG_GIVEN_DTYPE)) result->dtype = tg_node_is(node, TG_COMPARES) ? TG_BOOL : x->dtype;
    if (node->op == TG_OP_FIRST || node->op == TG_OP_SECOND) result->dtype = tg_dtype_part(x->dtype);
    if (node->op == TG_OP_CAST) tg_expect_dtype(b, result, TG_PLAIN);
    if (node->op == TG_OP_PAIR && (result->dtype == x->dtype || tg_dtype_part(result->dtype) != x->dtype))
        tg_reject(b, "%s is not a pair of %s", tg_dtype_name(result->dtype), tg_dtype_name(x->dtype));
    if (node->op == TG_OP_PAIR && result->dtype == TG_STRING && !b->module->unsplit)
        tg_reject(b, "cannot make a string from numbers");
    if (node->op == TG_OP_BITCAST &&
        (!tg_dtype_is(result->dtype, TG_NUMBER) || tg_dtype_size(result->dtype) != tg_dtype_size(x->dtype)))
        tg_reject(b, "cannot read %T as %s: it takes a number of the same width", x, tg_dtype_name(result->dtype));
    result->shape = tg_broadcast_shapes(b, x, y);
    if (!selects) return;
    const tg_type *condition = &node->in[0]->type;
    if (condition->dtype != TG_BOOL) tg_reject(b, "the condition must be bool, not %T", condition);
    result->shape = tg_broadcast_shapes(b, condition, result);
}

void tg_rule_gather(tg_builder *b, tg_node *node) {
    const tg_type *x = &node->in[0]->type, *indices = &node->in[1]->type;
    tg_expect_ints(b, node, 2);
    int axis = tg_expect_axis(b, node->ints[0], x);
    if (indices->dtype != TG_I64) tg_reject(b, "the indices must be i64, not %T", indices);
    if (node->ints[1] < 0 || node->ints[1] > tg_min(axis, indices->shape.rank))
        tg_reject(b, "cannot gather along axis %d of %T at %T with %L batch axes", axis, x, indices, node->ints[1]);
    int batch_rank = (int)node->ints[1];
    for (int i = 0; i < batch_rank; i++)
        tg_require(b, x->shape.dims[i], TG_EQUAL, indices->shape.dims[i],
                   "cannot gather from %T at %T: batch sizes %S and %S differ", x, indices, x->shape.dims[i],
                   indices->shape.dims[i]);
    tg_append_dims(b, &node->type.shape, &x->shape, 0, axis);
    tg_append_dims(b, &node->type.shape, &indices->shape, batch_rank, indices->shape.rank);
    tg_append_dims(b, &node->type.shape, &x->shape, axis + 1, x->shape.rank);
}

void tg_rule_reduce(tg_builder *b, tg_node *node) {
    const tg_type *x = &node->in[0]->type;
    tg_expect_dtype(b, x, node->op == TG_OP_REDUCE_SUM || node->op == TG_OP_REDUCE_PROD ? TG_NUMBER : TG_PLAIN);
    int kept_from = 0;
    for (int i = 0; i < node->int_count; i++) {
        int axis = tg_expect_axis(b, node->ints[i], x);
        if (axis < kept_from) tg_reject(b, "the axes must ascend, but %d follows %d", axis, kept_from - 1);
        tg_append_dims(b, &node->type.shape, &x->shape, kept_from, axis);
        kept_from = axis + 1;
    }
    tg_append_dims(b, &node->type.shape, &x->shape, kept_from, x->shape.rank);
}

void tg_rule_arg_reduce(tg_builder *b, tg_node *node) {
    tg_expect_ints(b, node, 1);
    tg_rule_reduce(b, node);
    const tg_type *x = &node->in[0]->type;
    int axis = (int)node->ints[0];
    tg_require(b, tg_size_constant(&b->module->sizes, 1), TG_AT_MOST, x->shape.dims[axis], "axis %d of %T is empty",
               axis, x);
    node->type.dtype = TG_I64;
}

void tg_rule_contract(tg_builder *b, tg_node *node) {
    const tg_type *x = &node->in[0]->type, *y = &node->in[1]->type;
    tg_expect_ints(b, node, 1);
    if (node->size_count > 1 || (node->size_count && !tg_size_is(node->sizes[0], 1)))
        tg_reject(b, "exact must be 1, or be left out");
    tg_expect_same_dtype(b, x, y);
    tg_expect_dtype(b, x, TG_NUMBER);
    if (node->ints[0] < 0 || node->ints[0] >= tg_min(x->shape.rank, y->shape.rank))
        tg_reject(b, "cannot multiply %T by %T with %L batch axes and an inner one", x, y, node->ints[0]);
    int batch_rank = (int)node->ints[0];
    for (int i = 0; i <= batch_rank; i++) {
        tg_size left = x->shape.dims[i < batch_rank ? i : x->shape.rank - 1], right = y->shape.dims[i];
        tg_require(b, left, TG_EQUAL, right, "cannot multiply %T by %T: %s sizes %S and %S differ", x, y,
                   i < batch_rank ? "batch" : "inner", left, right);
    }
    tg_append_dims(b, &node->type.shape, &x->shape, 0, x->shape.rank - 1);
    tg_append_dims(b, &node->type.shape, &y->shape, batch_rank + 1, y->shape.rank);
}
