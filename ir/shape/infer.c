/* What is checked of every node, around its own shape rule. Hand-written text can give any primitive any attributes,
 * and generated code trusts them, so nothing is taken for granted. */
#include "ir/shape/shape.h"

static tg_shape_rule *const rules[TG_OP_COUNT] = {
#define TG_PRIMITIVE(id, text, operands, rule, ...) [TG_OP_##id] = tg_rule_##rule,
#define TG_ELEMENTWISE(id, ...) [TG_OP_##id] = tg_rule_elementwise,
#include "ir/primitives.def"
#undef TG_PRIMITIVE
#undef TG_ELEMENTWISE
};

static void expect_count(tg_builder *b, const char *attribute, int count, int expected) {
    if (count != expected)
        tg_reject(b, "%s must have %d value%s, not %d", attribute, expected, expected == 1 ? "" : "s", count);
}

void tg_expect_ints(tg_builder *b, const tg_node *node, int count) {
    expect_count(b, tg_primitives[node->op].ints_name, node->int_count - tg_node_is(node, TG_COMBINES), count);
}

void tg_expect_sizes(tg_builder *b, const tg_node *node, int count) {
    expect_count(b, tg_primitives[node->op].sizes_name, node->size_count, count);
}

int tg_expect_axis(tg_builder *b, int64_t axis, const tg_type *type) {
    if (axis < 0 || axis >= type->shape.rank) tg_reject(b, "%T has no axis %L", type, axis);
    return (int)axis;
}

void tg_expect_some_axis(tg_builder *b, const tg_type *type) {
    if (type->shape.rank == 0) tg_reject(b, "takes at least one axis, not %T", type);
}

static const char *describe(tg_dtype_class dtypes) {
    switch ((int)dtypes) {
    case TG_BOOLEAN: return "bool";
    case TG_FLOAT: return "floats";
    case TG_INTEGER: return "integers";
    case TG_BITS: return "integers or bool";
    case TG_COMPLEX: return "complex numbers";
    case TG_INEXACT: return "floats or complex numbers";
    case TG_TEXT: return "strings";
    case TG_NUMBER | TG_TEXT: return "real numbers or strings";
    case TG_PLAIN | TG_TEXT: return "real numbers, bool or strings";
    case TG_ARITHMETIC | TG_TEXT: return "numbers or strings";
    case TG_INTEGER | TG_TEXT: return "integers or strings";
    case TG_PLAIN: return "real numbers or bool";
    default: return "numbers";
    }
}

void tg_expect_dtype(tg_builder *b, const tg_type *type, tg_dtype_class dtypes) {
    if (tg_dtype_is(type->dtype, dtypes)) return;
    bool is_unordered = dtypes == TG_NUMBER && tg_dtype_is(type->dtype, TG_COMPLEX);
    tg_reject(b, "takes %s, not %T", is_unordered ? "real numbers" : describe(dtypes), type);
}

void tg_expect_same_dtype(tg_builder *b, const tg_type *x, const tg_type *y) {
    if (x->dtype != y->dtype) tg_reject(b, "the dtypes of %T and %T differ; cast one of them", x, y);
}

void tg_append_dims(tg_builder *b, tg_shape *to, const tg_shape *from, int begin, int end) {
    if (to->rank + end - begin > TG_MAX_RANK)
        tg_fail(b, TG_UNSUPPORTED, "the result would have more than %d axes", TG_MAX_RANK);
    for (int i = begin; i < end; i++) to->dims[to->rank++] = from->dims[i];
}

static void check_operands(tg_builder *b, const tg_node *node) {
    int expected = tg_primitives[node->op].operand_count;
    if (expected >= 0 && node->in_count != expected)
        tg_reject(b, "takes %d operand%s, not %d", expected, expected == 1 ? "" : "s", node->in_count);
    if (expected < 0 && node->in_count < 1 && node->op != TG_OP_CALL) tg_reject(b, "takes at least 1 operand");
    for (int i = 0; i < node->in_count; i++) {
        const tg_node *operand = node->in[i];
        if (node->op != TG_OP_RESULT && tg_node_is(operand, TG_EFFECT | TG_SEVERAL_RESULTS))
            tg_reject(b, "operand %d is a %s, which is not a value", i, tg_primitives[operand->op].name);
    }
}

static void check_attributes(tg_builder *b, const tg_node *node) {
    const tg_primitive_info *info = &tg_primitives[node->op];
    if (node->int_count > tg_node_is(node, TG_COMBINES) && !info->ints_name) tg_reject(b, "takes no integer attribute");
    if (node->size_count && !info->sizes_name) tg_reject(b, "takes no size attribute");
    if (node->text && node->op != TG_OP_INPUT && node->op != TG_OP_CALL && !tg_node_is(node, TG_EFFECT))
        tg_reject(b, "takes no text");
    if (node->string_count && node->op != TG_OP_CALL) tg_reject(b, "takes no strings");
    if (node->tensor && node->op != TG_OP_CONSTANT) tg_reject(b, "takes no tensor");
    if (node->region_count && !tg_node_is(node, TG_SEVERAL_RESULTS)) tg_reject(b, "takes no regions");
    if (node->result_count && !tg_node_is(node, TG_SEVERAL_RESULTS)) tg_reject(b, "has only one result");
    if (tg_node_is(node, TG_GIVEN_DTYPE) && !tg_dtype_name(node->type.dtype))
        tg_reject(b, "there is no dtype number %d", (int)node->type.dtype);
}

/* Sizes of 0 count as 1, so that every stride fits too. */
static void check_extent(tg_builder *b, const tg_type *type) {
    int64_t size_bytes = (int64_t)tg_dtype_size(type->dtype);
    for (int i = 0; i < type->shape.rank; i++) {
        if (type->shape.dims[i]->highest < 0) tg_reject(b, "%T has a negative size", type);
        if (__builtin_mul_overflow(size_bytes, tg_max(type->shape.dims[i]->lowest, 1), &size_bytes))
            tg_reject(b, "%T has too many elements", type);
    }
}

static void check_given_shape(tg_builder *b, const tg_node *node) {
    const tg_type *type = &node->type;
    if (type->shape.rank < 0 || type->shape.rank > TG_MAX_RANK)
        tg_reject(b, "a tensor cannot have %d axes", type->shape.rank);
    if (node->op == TG_OP_INPUT) return; /* its sizes are those of a tensor that exists */
    for (int i = 0; i < type->shape.rank; i++)
        tg_require(b, tg_size_constant(&b->module->sizes, 0), TG_AT_MOST, type->shape.dims[i], "%T has a negative size",
                   type);
    check_extent(b, type);
}

void tg_infer_type(tg_builder *b, tg_node *node) {
    check_operands(b, node);
    check_attributes(b, node);
    if (!tg_node_is(node, TG_GIVEN_DTYPE)) node->type.dtype = node->in_count ? node->in[0]->type.dtype : TG_I64;
    if (tg_node_is(node, TG_EFFECT | TG_SEVERAL_RESULTS)) node->type.dtype = TG_BOOL;
    if (tg_node_is(node, TG_GIVEN_SHAPE))
        check_given_shape(b, node);
    else
        node->type.shape = (tg_shape){0};
    rules[node->op](b, node);
    if (node->op != TG_OP_INPUT) node->type.shape = tg_merged_shape(b, &node->type.shape);
    check_extent(b, &node->type);
}
