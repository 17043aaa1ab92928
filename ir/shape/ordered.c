/* Shape rules of the primitives that work through a row in order: scatter, search, argsort, scan, and those of
 * segments. */
#include "ir/shape/shape.h"

static bool combines_with(const tg_node *node, tg_primitive op) { return node->int_count > 0 && node->ints[0] == op; }

static void expect_flag(tg_builder *b, const tg_node *node) {
    tg_expect_ints(b, node, 1);
    if (node->ints[0] != 0 && node->ints[0] != 1)
        tg_reject(b, "%s must be 0 or 1, not %L", tg_primitives[node->op].ints_name, node->ints[0]);
}

void tg_rule_scatter(tg_builder *b, tg_node *node) {
    const tg_type *target = &node->in[0]->type, *indices = &node->in[1]->type, *updates = &node->in[2]->type;
    if (combines_with(node, TG_OP_ADD) || combines_with(node, TG_OP_MUL) || combines_with(node, TG_OP_MIN) ||
        combines_with(node, TG_OP_MAX))
        tg_expect_dtype(b, target, tg_primitives[node->ints[0]].dtypes);
    else if (!combines_with(node, TG_REPLACE))
        tg_reject(b, "combines with add, mul, min, max or replace");
    tg_expect_some_axis(b, target);
    tg_expect_same_dtype(b, target, updates);
    if (indices->dtype != TG_I64 || indices->shape.rank != 1)
        tg_reject(b, "the indices must be an i64 vector, not %T", indices);
    if (updates->shape.rank != target->shape.rank)
        tg_reject(b, "cannot scatter %T into %T: their ranks differ", updates, target);
    for (int axis = 0; axis < target->shape.rank; axis++) {
        tg_size wanted = (axis ? target : indices)->shape.dims[axis], given = updates->shape.dims[axis];
        tg_require(b, given, TG_EQUAL, wanted, "cannot scatter %T into %T at %T: sizes %S and %S differ", updates,
                   target, indices, given, wanted);
    }
    node->type.shape = target->shape;
}

void tg_rule_search(tg_builder *b, tg_node *node) {
    const tg_type *rows = &node->in[0]->type, *values = &node->in[1]->type;
    expect_flag(b, node);
    tg_expect_some_axis(b, rows);
    tg_expect_same_dtype(b, rows, values);
    tg_expect_dtype(b, rows, TG_INTEGER | TG_FLOAT);
    int batch_rank = rows->shape.rank - 1;
    if (values->shape.rank < batch_rank)
        tg_reject(b, "cannot search %T for %T, which lacks the %d batch axes", rows, values, batch_rank);
    for (int axis = 0; axis < batch_rank; axis++)
        tg_require(b, rows->shape.dims[axis], TG_EQUAL, values->shape.dims[axis],
                   "cannot search %T for %T: batch sizes %S and %S differ", rows, values, rows->shape.dims[axis],
                   values->shape.dims[axis]);
    node->type = (tg_type){TG_I64, values->shape};
}

void tg_rule_argsort(tg_builder *b, tg_node *node) {
    const tg_type *x = &node->in[0]->type;
    expect_flag(b, node);
    tg_expect_sizes(b, node, 1);
    tg_expect_some_axis(b, x);
    tg_expect_dtype(b, x, TG_BITS | TG_FLOAT);
    int last = x->shape.rank - 1;
    tg_size count = node->sizes[0];
    const char *format = "cannot take %S elements from each row of %T";
    tg_require(b, tg_size_constant(&b->module->sizes, 0), TG_AT_MOST, count, format, count, x);
    tg_require(b, count, TG_AT_MOST, x->shape.dims[last], format, count, x);
    node->type = (tg_type){TG_I64, x->shape};
    node->type.shape.dims[last] = count;
}

void tg_rule_call_argsort(tg_builder *b, tg_node *node) {
    const tg_type *keys = node->in_count == 1 ? &node->in[0]->type : NULL, *positions = node->results;
    if (!keys || (keys->dtype != TG_U32 && keys->dtype != TG_U64) || keys->shape.rank != 2 || node->result_count != 1 ||
        positions->dtype != TG_I64 || positions->shape.rank != 2)
        tg_reject(b, "takes a matrix of u32 or u64, and gives one of i64");
    const char *format = "cannot sort %T into %T";
    tg_require(b, positions->shape.dims[0], TG_EQUAL, keys->shape.dims[0], format, keys, positions);
    tg_require(b, positions->shape.dims[1], TG_AT_MOST, keys->shape.dims[1], format, keys, positions);
    tg_require(b, keys->shape.dims[1], TG_AT_MOST, tg_size_constant(&b->module->sizes, UINT32_MAX),
               "cannot sort a row of %S elements", keys->shape.dims[1]);
}

void tg_rule_call_permute(tg_builder *b, tg_node *node) {
    const tg_type *words = node->in_count == 1 ? &node->in[0]->type : NULL, *order = node->results;
    if (!words || words->dtype != TG_U32 || words->shape.rank != 1 || node->result_count != 1 ||
        order->dtype != TG_I64 || order->shape.rank != 1)
        tg_reject(b, "takes a vector of u32, and gives one of i64");
    tg_size count = words->shape.dims[0];
    tg_require(b, order->shape.dims[0], TG_EQUAL, count, "cannot make %T from %T", order, words);
    tg_require(b, count, TG_AT_MOST, tg_size_constant(&b->module->sizes, UINT32_MAX), "cannot shuffle %S rows", count);
}

static void expect_starts(tg_builder *b, const tg_node *node, int axis) {
    const tg_type *x = &node->in[0]->type, *starts = &node->in[1]->type;
    tg_size block = node->sizes[0];
    if (!tg_size_is_constant(block) || block->value < 1) tg_reject(b, "the block must be a positive number");
    tg_expect_same_dtype(b, x, starts);
    if (starts->shape.rank != x->shape.rank) tg_reject(b, "the ranks of %T and %T differ", x, starts);
    for (int i = 0; i < x->shape.rank; i++) {
        tg_size wanted = i == axis ? tg_size_ceil_div(&b->module->sizes, x->shape.dims[i], block) : x->shape.dims[i];
        tg_require(b, starts->shape.dims[i], TG_EQUAL, wanted, "%T does not hold a start for each block of %T", starts,
                   x);
    }
}

static void expect_reduction(tg_builder *b, const tg_node *node) {
    if (!combines_with(node, TG_OP_REDUCE_SUM) && !combines_with(node, TG_OP_REDUCE_PROD) &&
        !combines_with(node, TG_OP_REDUCE_MAX) && !combines_with(node, TG_OP_REDUCE_MIN))
        tg_reject(b, "combines with reduce_sum, reduce_prod, reduce_max or reduce_min");
    tg_expect_dtype(b, &node->in[0]->type, tg_primitives[tg_reduction_combiner((tg_primitive)node->ints[0])].dtypes);
}

void tg_rule_scan(tg_builder *b, tg_node *node) {
    const tg_type *x = &node->in[0]->type;
    expect_reduction(b, node);
    tg_expect_ints(b, node, 1);
    if (node->in_count > 2) tg_reject(b, "takes 1 or 2 operands, not %d", node->in_count);
    tg_expect_sizes(b, node, node->in_count - 1);
    int axis = tg_expect_axis(b, node->ints[1], x);
    if (node->in_count == 2) expect_starts(b, node, axis);
    node->type.shape = x->shape;
}

/* Gives the node the shape of operand 0, and returns how many segments there are. */
static tg_size expect_splits(tg_builder *b, tg_node *node) {
    tg_sizes *sizes = &b->module->sizes;
    const tg_type *splits = &node->in[1]->type;
    tg_expect_some_axis(b, &node->in[0]->type);
    if (splits->dtype != TG_I64 || splits->shape.rank != 1)
        tg_reject(b, "the splits must be an i64 vector, not %T", splits);
    node->type.shape = node->in[0]->type.shape;
    tg_size one = tg_size_constant(sizes, 1), count = tg_size_sub(sizes, splits->shape.dims[0], one);
    tg_size length = node->op == TG_OP_EXPAND ? node->sizes[0] : node->type.shape.dims[0];
    tg_require(b, tg_size_min(sizes, length, one), TG_AT_MOST, count, "%S splits are too few for %S rows",
               splits->shape.dims[0], length);
    return count;
}

void tg_rule_segment_reduce(tg_builder *b, tg_node *node) {
    expect_reduction(b, node);
    tg_size count = expect_splits(b, node);
    node->type.shape.dims[0] = count;
}

void tg_rule_expand(tg_builder *b, tg_node *node) {
    const tg_type *rows = &node->in[0]->type;
    tg_expect_sizes(b, node, 1);
    tg_size count = expect_splits(b, node), length = node->sizes[0];
    tg_require(b, rows->shape.dims[0], TG_EQUAL, count, "cannot expand %T over %S segments", rows, count);
    tg_require(b, tg_size_constant(&b->module->sizes, 0), TG_AT_MOST, length, "cannot expand to %S rows", length);
    node->type.shape.dims[0] = length;
}

void tg_rule_segment_scan(tg_builder *b, tg_node *node) {
    expect_reduction(b, node);
    expect_splits(b, node);
}

void tg_rule_segment_splits(tg_builder *b, tg_node *node) {
    const tg_type *ids = &node->in[0]->type;
    tg_expect_sizes(b, node, 1);
    if (ids->dtype != TG_I64 || ids->shape.rank != 1) tg_reject(b, "the ids must be an i64 vector, not %T", ids);
    tg_size count = node->sizes[0];
    tg_require(b, tg_size_constant(&b->module->sizes, 0), TG_AT_MOST, count, "cannot make %S segments", count);
    node->type =
        (tg_type){TG_I64, {1, {tg_size_add(&b->module->sizes, count, tg_size_constant(&b->module->sizes, 1))}}};
}
