/* The steps that grow a random graph, and the choices that they share. */
#ifndef TG_TESTS_CODEGEN_RANDOM_STEPS_H
#define TG_TESTS_CODEGEN_RANDOM_STEPS_H

#include "tests/codegen/random_value.h"

/* Makes a new value from `x`, or returns `x` if it does not apply. */
typedef random_value step_fn(generator *g, random_value x);

step_fn unary_step, transpose_step, reshape_step, broadcast_step, slice_step, pad_step, window_step, concat_step,
    gather_step, reduce_step, arg_reduce_step, row_step, contract_step, scatter_step, scan_step, argsort_step,
    search_step, segments_step;
step_fn bind_step, uneven_cond_step, while_step;
/* By any reduction that suits `x`, other than an arg-reduction. */
random_value reduce_over(generator *g, random_value x, uint32_t axes);

static const int64_t edge_sizes[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65};

static inline tg_sizes *sizes_of(generator *g) { return &g->graph->module.sizes; }
static inline tg_size fixed(generator *g, int64_t value) { return tg_size_constant(sizes_of(g), value); }
static inline int rank_of(random_value x) { return shape_of(x).rank; }
static inline random_value viewed(tg_node *node, random_value x) { return value_among(node, x, x); }

static inline void insert_axis(tg_shape *shape, int axis, tg_size dim) {
    for (int i = shape->rank++; i > axis; i--) shape->dims[i] = shape->dims[i - 1];
    shape->dims[axis] = dim;
}

static inline tg_size remove_axis(tg_shape *shape, int axis) {
    tg_size dim = shape->dims[axis];
    for (shape->rank--; axis < shape->rank; axis++) shape->dims[axis] = shape->dims[axis + 1];
    return dim;
}

static inline tg_dtype random_dtype(generator *g) {
    return one_in(g, 2) ? TG_F32 : (tg_dtype)random_below(g, TG_F64 + 1);
}

static inline tg_size random_dim(generator *g) {
    return one_in(g, 2) ? RANDOM_ITEM(g, g->dims) : fixed(g, edge_sizes[1 + random_below(g, TG_COUNT(edge_sizes) - 1)]);
}

static inline data_kind random_kind(generator *g) {
    static const data_kind kinds[] = {DATA_COARSE, DATA_COARSE, DATA_FINE, DATA_WILD};
    return RANDOM_ITEM(g, kinds);
}

static inline random_value fresh(generator *g, tg_dtype dtype, const tg_shape *shape) {
    bool is_constant = g->b.region->parent || one_in(g, 3);
    return (is_constant ? value_constant : value_input)(g, dtype, shape, random_kind(g));
}

#endif
