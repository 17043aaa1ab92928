/* Shape rules of the views. What they require is all that keeps a kernel's loads within its operands. */
#include "ir/shape/shape.h"

void tg_rule_reshape(tg_builder *b, tg_node *node) {
    const tg_type *x = &node->in[0]->type;
    tg_size before = tg_shape_elements(&b->module->sizes, &x->shape);
    tg_size after = tg_shape_elements(&b->module->sizes, &node->type.shape);
    tg_require(b, before, TG_EQUAL, after, "cannot reshape %T to %T: element counts %S and %S differ", x, &node->type,
               before, after);
}

void tg_rule_transpose(tg_builder *b, tg_node *node) {
    const tg_type *x = &node->in[0]->type;
    tg_expect_ints(b, node, x->shape.rank);
    uint32_t seen = 0;
    for (int i = 0; i < x->shape.rank; i++) {
        int axis = tg_expect_axis(b, node->ints[i], x);
        if (seen >> axis & 1) tg_reject(b, "the permutation repeats axis %d of %T", axis, x);
        seen |= 1u << axis;
        tg_append_dims(b, &node->type.shape, &x->shape, axis, axis + 1);
    }
}

void tg_rule_broadcast(tg_builder *b, tg_node *node) {
    const tg_type *x = &node->in[0]->type, *result = &node->type;
    int added = result->shape.rank - x->shape.rank;
    if (added < 0) tg_reject(b, "cannot broadcast %T to %T, which has fewer axes", x, result);
    for (int i = 0; i < x->shape.rank; i++) {
        tg_size from = x->shape.dims[i], to = result->shape.dims[added + i];
        tg_require(b, from, TG_BROADCASTS_TO, to, "cannot broadcast %T to %T: size %S is neither 1 nor %S", x, result,
                   from, to);
    }
}

static void expect_same_rank(tg_builder *b, const tg_type *x, const tg_type *y) {
    if (x->shape.rank != y->shape.rank) tg_reject(b, "the ranks of %T and %T differ", x, y);
}

/* Requires left <= right of a slice's axis, unless it takes nothing. */
static void require_of_slice(tg_builder *b, const tg_node *node, int axis, tg_size left, tg_size right) {
    if (tg_holds(b, left, TG_AT_MOST, right)) return;
    tg_size count = node->type.shape.dims[axis];
    tg_require(b, tg_size_select(&b->module->sizes, count, right, left), TG_AT_MOST, right,
               "cannot take %S elements from %S in steps of %L along axis %d of %T", count, node->sizes[axis],
               node->ints[axis], axis, &node->in[0]->type);
}

void tg_rule_slice(tg_builder *b, tg_node *node) {
    tg_sizes *sizes = &b->module->sizes;
    const tg_type *x = &node->in[0]->type;
    expect_same_rank(b, x, &node->type);
    tg_expect_ints(b, node, x->shape.rank);
    tg_expect_sizes(b, node, x->shape.rank);
    tg_size zero = tg_size_constant(sizes, 0), one = tg_size_constant(sizes, 1);
    bool is_empty = tg_holds(b, tg_shape_elements(sizes, &node->type.shape), TG_EQUAL, zero);
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int64_t step = node->ints[axis];
        if (step == 0) tg_reject(b, "the step along axis %d of %T is 0", axis, x);
        if (is_empty) continue;
        tg_size steps_taken = tg_size_sub(sizes, node->type.shape.dims[axis], one), first = node->sizes[axis];
        tg_size last = tg_size_add(sizes, first, tg_size_mul(sizes, steps_taken, tg_size_constant(sizes, step)));
        require_of_slice(b, node, axis, zero, step > 0 ? first : last);
        require_of_slice(b, node, axis, tg_size_add(sizes, step > 0 ? last : first, one), x->shape.dims[axis]);
    }
}

void tg_rule_pad(tg_builder *b, tg_node *node) {
    tg_sizes *sizes = &b->module->sizes;
    const tg_type *x = &node->in[0]->type, *fill = &node->in[1]->type, *result = &node->type;
    tg_expect_same_dtype(b, x, fill);
    if (fill->shape.rank != 0) tg_reject(b, "the fill must be a scalar, not %T", fill);
    expect_same_rank(b, x, result);
    tg_expect_sizes(b, node, x->shape.rank);
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const char *format = "cannot place %T at %S along axis %d of %T";
        tg_size before = node->sizes[axis], end = tg_size_add(sizes, before, x->shape.dims[axis]);
        tg_require(b, tg_size_constant(sizes, 0), TG_AT_MOST, before, format, x, before, axis, result);
        tg_require(b, end, TG_AT_MOST, result->shape.dims[axis], format, x, before, axis, result);
    }
}

void tg_rule_concat(tg_builder *b, tg_node *node) {
    const tg_type *first = &node->in[0]->type;
    tg_expect_ints(b, node, 1);
    int axis = tg_expect_axis(b, node->ints[0], first);
    tg_shape *shape = &node->type.shape;
    *shape = first->shape;
    for (int part = 1; part < node->in_count; part++) {
        const tg_type *next = &node->in[part]->type;
        tg_expect_same_dtype(b, first, next);
        expect_same_rank(b, first, next);
        for (int i = 0; i < shape->rank; i++)
            if (i != axis)
                tg_require(b, shape->dims[i], TG_EQUAL, next->shape.dims[i],
                           "cannot join %T and %T along axis %d: sizes %S and %S differ", first, next, axis,
                           shape->dims[i], next->shape.dims[i]);
        shape->dims[axis] = tg_size_add(&b->module->sizes, shape->dims[axis], next->shape.dims[axis]);
    }
}

void tg_rule_window(tg_builder *b, tg_node *node) {
    tg_sizes *sizes = &b->module->sizes;
    const tg_type *x = &node->in[0]->type;
    tg_expect_ints(b, node, 3);
    tg_expect_sizes(b, node, 2);
    int axis = tg_expect_axis(b, node->ints[0], x);
    const char *format = "cannot take %S windows of %S along axis %d of %T";
    tg_size count = node->sizes[0], width = node->sizes[1], dim = x->shape.dims[axis];
    tg_size one = tg_size_constant(sizes, 1), reach = one;
    tg_append_dims(b, &node->type.shape, &x->shape, 0, axis);
    for (int i = 0; i < 2; i++) {
        int64_t step = node->ints[1 + i];
        if (step < 1) tg_reject(b, "the steps of windows are at least 1, not %L", step);
        tg_require(b, tg_size_constant(sizes, 0), TG_AT_MOST, node->sizes[i], format, count, width, axis, x);
        tg_size steps_taken = tg_size_sub(sizes, node->sizes[i], one);
        reach = tg_size_add(sizes, reach, tg_size_mul(sizes, steps_taken, tg_size_constant(sizes, step)));
        tg_shape_append(sizes, &node->type.shape, node->sizes[i]);
    }
    tg_append_dims(b, &node->type.shape, &x->shape, axis + 1, x->shape.rank);
    if (tg_holds(b, reach, TG_AT_MOST, dim)) return;
    reach = tg_size_select(sizes, tg_size_mul(sizes, count, width), dim, reach);
    tg_require(b, reach, TG_AT_MOST, dim, format, count, width, axis, x);
}
