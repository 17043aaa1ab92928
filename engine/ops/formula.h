/* Short words for the ops on windows and matrices, beside those of ir/math/formula.h. */
#ifndef TG_ENGINE_OPS_FORMULA_H
#define TG_ENGINE_OPS_FORMULA_H

#include "engine/ops/axes.h"
#include "ir/math/complex.h"
#include "ir/math/formula.h"

static inline tg_node *at_most(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_LE, x, y); }

static inline tg_node *or_zero(tg_builder *b, tg_node *condition, tg_node *x) {
    return pick(b, condition, x, like(b, x, 0));
}

static inline tg_node *floor_of(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_FLOOR, x); }
static inline tg_node *ceil_of(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_CEIL, x); }
static inline tg_node *min_of(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_MIN, x, y); }
static inline tg_node *max_of(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_MAX, x, y); }
static inline tg_node *clamped(tg_builder *b, tg_node *x, tg_node *highest) {
    return min_of(b, max_of(b, x, like(b, x, 0)), highest);
}

static inline tg_node *size_as(tg_builder *b, tg_size size, tg_dtype dtype) {
    return tg_build_cast(b, tg_build_size(b, size), dtype);
}

/* 0, 1, ... along an axis that has `later_axes` of size 1 after it. */
static inline tg_node *counting_as(tg_builder *b, tg_size count, tg_dtype dtype, int later_axes) {
    return tg_build_cast(b, tg_compose_align_first(b, tg_compose_counting(b, count), 1 + later_axes), dtype);
}

/* With `back` 1 the last size, with 2 the one before it, and so on. */
static inline tg_size dim_from_end(const tg_node *x, int back) { return x->type.shape.dims[tg_rank_of(x) - back]; }

static inline tg_node *split_axis(tg_builder *b, tg_node *x, int axis, tg_size outer, tg_size inner) {
    tg_shape shape = {0};
    tg_append_dims(b, &shape, &x->type.shape, 0, axis);
    tg_append_dims(b, &shape, &(tg_shape){2, {outer, inner}}, 0, 2);
    tg_append_dims(b, &shape, &x->type.shape, axis + 1, tg_rank_of(x));
    return tg_build_reshape(b, x, &shape);
}

/* Requires the first `count` sizes to be equal. */
static inline void require_same_leading(tg_builder *b, const tg_node *x, const tg_node *y, int count) {
    for (int axis = 0; axis < count; axis++)
        tg_require(b, x->type.shape.dims[axis], TG_EQUAL, y->type.shape.dims[axis],
                   "the shapes of %T and %T differ along axis %d", &x->type, &y->type, axis);
}

static inline void require_same_shape(tg_builder *b, const tg_node *x, const tg_node *y) {
    if (tg_rank_of(x) != tg_rank_of(y)) tg_reject(b, "the ranks of %T and %T differ", &x->type, &y->type);
    require_same_leading(b, x, y, tg_rank_of(x));
}

#endif
