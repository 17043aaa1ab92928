/* Shape rules of the routines that join, compare, sort, hash and look up strings. A routine that took numbers for
 * strings would follow any address, so each dtype is checked. */
#include <string.h>

#include "ir/shape/shape.h"

#define DTYPES(...) (const tg_dtype[]){__VA_ARGS__}, TG_COUNT(((const tg_dtype[]){__VA_ARGS__}))

static void expect_signature(tg_builder *b, const tg_node *node, const tg_dtype *inputs, int input_count,
                             int integer_count, tg_dtype result) {
    if (node->in_count != input_count || node->result_count != 1 || node->results->dtype != result)
        tg_reject(b, "takes %d operands, and gives one result, of %s", input_count, tg_dtype_name(result));
    tg_expect_sizes(b, node, integer_count);
    for (int i = 0; i < input_count; i++)
        if (node->in[i]->type.dtype != inputs[i])
            tg_reject(b, "takes %s as operand %d, not %T", tg_dtype_name(inputs[i]), i, &node->in[i]->type);
}

static void require_axes(tg_builder *b, const tg_type *x, const tg_type *y, int count) {
    for (int axis = 0; axis < count; axis++)
        tg_require(b, x->shape.dims[axis], TG_EQUAL, y->shape.dims[axis], "%T and %T differ in sizes %S and %S", x, y,
                   x->shape.dims[axis], y->shape.dims[axis]);
}

static void require_shape_of_result(tg_builder *b, const tg_node *node, int input) {
    const tg_type *x = &node->in[input]->type;
    if (x->shape.rank != node->results->shape.rank) tg_reject(b, "cannot make %T from %T", node->results, x);
    require_axes(b, x, node->results, x->shape.rank);
}

static void require_elementwise(tg_builder *b, const tg_node *node) {
    for (int i = 0; i < node->in_count; i++)
        if (node->in[i]->type.shape.rank > 0) require_shape_of_result(b, node, i);
}

static void expect_vector(tg_builder *b, const tg_type *type) {
    if (type->shape.rank != 1) tg_reject(b, "takes a vector, not %T", type);
}

void tg_rule_call_add_strings(tg_builder *b, tg_node *node) {
    expect_signature(b, node, DTYPES(TG_STRING, TG_STRING), 0, TG_STRING);
    require_elementwise(b, node);
}

void tg_rule_call_compare_strings(tg_builder *b, tg_node *node) {
    expect_signature(b, node, DTYPES(TG_STRING, TG_STRING), 1, TG_I8);
    require_elementwise(b, node);
}

void tg_rule_call_substr(tg_builder *b, tg_node *node) {
    expect_signature(b, node, DTYPES(TG_STRING, TG_I64, TG_I64), 0, TG_STRING);
    require_elementwise(b, node);
}

void tg_rule_call_hash_bucket(tg_builder *b, tg_node *node) {
    expect_signature(b, node, DTYPES(TG_STRING), strcmp(node->text, "hash_bucket_strong") ? 1 : 3, TG_I64);
    require_elementwise(b, node);
    tg_require(b, tg_size_constant(&b->module->sizes, 1), TG_AT_MOST, node->sizes[0],
               "there must be at least 1 bucket, not %S", node->sizes[0]);
}

void tg_rule_call_string_constant(tg_builder *b, tg_node *node) {
    expect_signature(b, node, NULL, 0, 0, TG_STRING);
    if (node->string_count != 1 || node->results->shape.rank) tg_reject(b, "takes one string, and gives a scalar");
}

void tg_rule_call_sort_strings(tg_builder *b, tg_node *node) {
    expect_signature(b, node, DTYPES(TG_STRING), 1, TG_I64);
    tg_expect_some_axis(b, &node->in[0]->type);
    require_shape_of_result(b, node, 0);
}

void tg_rule_call_search_strings(tg_builder *b, tg_node *node) {
    expect_signature(b, node, DTYPES(TG_STRING, TG_STRING), 1, TG_I64);
    const tg_type *rows = &node->in[0]->type, *values = &node->in[1]->type;
    tg_expect_some_axis(b, rows);
    if (values->shape.rank < rows->shape.rank - 1) tg_reject(b, "cannot search %T for %T", rows, values);
    require_axes(b, rows, values, rows->shape.rank - 1);
    require_shape_of_result(b, node, 1);
}

void tg_rule_call_first_strings(tg_builder *b, tg_node *node) {
    expect_signature(b, node, DTYPES(TG_STRING), 0, TG_I64);
    expect_vector(b, &node->in[0]->type);
    require_shape_of_result(b, node, 0);
}

static tg_dtype key_dtype(const tg_node *node) {
    return node->in_count && node->in[0]->type.dtype == TG_STRING ? TG_STRING : TG_I64;
}

void tg_rule_call_index_keys(tg_builder *b, tg_node *node) {
    expect_signature(b, node, DTYPES(key_dtype(node)), 0, TG_I64);
    expect_vector(b, &node->in[0]->type);
    expect_vector(b, node->results);
}

void tg_rule_call_find_keys(tg_builder *b, tg_node *node) {
    expect_signature(b, node, DTYPES(key_dtype(node), TG_I64), 0, TG_I64);
    expect_vector(b, &node->in[1]->type);
    require_shape_of_result(b, node, 0);
}
