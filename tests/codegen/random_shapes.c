/* The steps of a random graph that move elements or combine them. None makes a tensor that is slow to evaluate. */
#include "tests/codegen/random_steps.h"

enum { MOST_ELEMENTS = 40000, MOST_PRODUCTS = 2000000, MOST_AXES = 5 };

static int64_t most_elements(generator *g, const tg_shape *shape) {
    return largest_size(g, tg_shape_elements(sizes_of(g), shape));
}

static bool fits(generator *g, const tg_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (largest_size(g, shape->dims[axis]) > MOST_ELEMENTS) return false;
    return shape->rank <= MOST_AXES && most_elements(g, shape) <= MOST_ELEMENTS;
}

/* ---- Views ---- */

random_value transpose_step(generator *g, random_value x) {
    int64_t perm[TG_MAX_RANK] = {0};
    for (int axis = 0; axis < rank_of(x); axis++) {
        int other = random_below(g, axis + 1);
        perm[axis] = perm[other];
        perm[other] = axis;
    }
    return viewed(tg_build_transpose(&g->b, x.node, perm), x);
}

random_value reshape_step(generator *g, random_value x) {
    tg_shape shape = shape_of(x);
    if (!shape.rank) return x;
    int axis = random_below(g, shape.rank), factor = 2 + random_below(g, 3);
    tg_size dim = remove_axis(&shape, axis);
    if (tg_size_is_constant(dim) && dim->value % factor == 0 && one_in(g, 2)) {
        insert_axis(&shape, axis, fixed(g, factor));
        insert_axis(&shape, axis + random_below(g, 2), fixed(g, dim->value / factor));
    } else if (shape.rank && !one_in(g, 3)) {
        int neighbour = axis ? axis - 1 : 0;
        shape.dims[neighbour] = tg_size_mul(sizes_of(g), shape.dims[neighbour], dim);
    } else {
        insert_axis(&shape, random_below(g, shape.rank + 1), dim);
    }
    return fits(g, &shape) ? viewed(tg_build_reshape(&g->b, x.node, &shape), x) : x;
}

random_value broadcast_step(generator *g, random_value x) {
    tg_shape narrow = shape_of(x), wide = narrow;
    int axis = random_below(g, narrow.rank + 1);
    insert_axis(&narrow, axis, fixed(g, 1));
    insert_axis(&wide, axis, random_dim(g));
    if (!fits(g, &wide)) return x;
    return viewed(tg_build_broadcast(&g->b, tg_build_reshape(&g->b, x.node, &narrow), &wide), x);
}

random_value slice_step(generator *g, random_value x) {
    static const int64_t strides[] = {1, 1, 1, 1, 2, 3, -1, -2};
    tg_sizes *sizes = sizes_of(g);
    tg_shape shape = shape_of(x);
    tg_size starts[TG_MAX_RANK] = {0};
    int64_t steps[TG_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        tg_size dim = shape.dims[axis];
        tg_size skipped = tg_size_min(sizes, dim, fixed(g, one_in(g, 3) ? 1 + random_below(g, 2) : 0));
        tg_size rest = tg_size_sub(sizes, dim, skipped);
        int64_t step = steps[axis] = RANDOM_ITEM(g, strides);
        starts[axis] = step > 0 ? skipped : tg_size_sub(sizes, rest, fixed(g, 1));
        shape.dims[axis] = tg_size_ceil_div(sizes, rest, fixed(g, step > 0 ? step : -step));
    }
    return viewed(tg_build_slice(&g->b, x.node, starts, steps, &shape), x);
}

random_value pad_step(generator *g, random_value x) {
    tg_shape shape = shape_of(x);
    tg_size before[TG_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        before[axis] = one_in(g, 8) ? g->dims[2] : fixed(g, random_below(g, 3));
        tg_size after = fixed(g, random_below(g, 3));
        shape.dims[axis] = tg_size_add(sizes_of(g), shape.dims[axis], tg_size_add(sizes_of(g), before[axis], after));
    }
    if (!fits(g, &shape)) return x;
    random_value fill = fresh(g, dtype_of(x), &(tg_shape){0});
    return value_among(tg_build_pad(&g->b, x.node, fill.node, before, &shape), x, fill);
}

/* Often the windows are joined with the next axis and then summed up, as pooling and convolution do. */
random_value window_step(generator *g, random_value x) {
    if (!rank_of(x)) return x;
    tg_sizes *sizes = sizes_of(g);
    int axis = random_below(g, rank_of(x)), width = 1 + random_below(g, 4);
    int stride = 1 + random_below(g, 3), dilation = 1 + random_below(g, 2);
    tg_shape shape = shape_of(x);
    tg_size room = tg_size_sub(sizes, shape.dims[axis], fixed(g, (int64_t)(width - 1) * dilation));
    shape.dims[axis] = tg_size_ceil_div(sizes, tg_size_max(sizes, room, fixed(g, 0)), fixed(g, stride));
    insert_axis(&shape, axis + 1, fixed(g, width));
    if (!fits(g, &shape)) return x;
    x = viewed(tg_build_window(&g->b, x.node, axis, shape.dims[axis], fixed(g, width), stride, dilation), x);
    if (axis + 2 == shape.rank || one_in(g, 3)) return x;
    tg_size next = remove_axis(&shape, axis + 2);
    shape.dims[axis + 1] = tg_size_mul(sizes, shape.dims[axis + 1], next);
    x = viewed(tg_build_reshape(&g->b, x.node, &shape), x);
    return axis + 2 == shape.rank ? contract_step(g, x) : reduce_over(g, x, 1U << (axis + 1));
}

random_value concat_step(generator *g, random_value x) {
    if (!rank_of(x)) return x;
    int axis = random_below(g, rank_of(x));
    tg_shape other = shape_of(x), whole = other;
    other.dims[axis] = random_dim(g);
    whole.dims[axis] =
        tg_size_mul(sizes_of(g), fixed(g, 2), tg_size_add(sizes_of(g), whole.dims[axis], other.dims[axis]));
    if (!fits(g, &whole)) return x;
    random_value y = fresh(g, dtype_of(x), &other), z = unary_step(g, x);
    tg_node *parts[] = {y.node, x.node, y.node, z.node};
    int first = random_below(g, 2), count = 2 + random_below(g, 3 - first);
    return value_among(tg_build_concat(&g->b, count, parts + first, axis), value_among(NULL, x, y), z);
}

static random_value random_indices(generator *g, const tg_shape *shape, tg_size extent) {
    random_value indices = fresh(g, TG_I64, shape), limit = {.node = tg_build_size(&g->b, extent)};
    if (one_in(g, 4)) return indices; /* many are out of range */
    return value_unary(g, TG_OP_ABS, value_binary(g, TG_OP_REM, indices, limit));
}

random_value gather_step(generator *g, random_value x) {
    if (!rank_of(x)) return x;
    int axis = random_below(g, rank_of(x)), batch_rank = one_in(g, 2) ? random_below(g, axis + 1) : 0;
    tg_shape picks = shape_of(x), result = picks;
    picks.rank = batch_rank;
    remove_axis(&result, axis);
    for (int added = random_below(g, 3); added > 0; added--) {
        tg_size dim = random_dim(g);
        insert_axis(&picks, batch_rank, dim);
        insert_axis(&result, axis, dim);
    }
    if (!fits(g, &result) || !fits(g, &picks)) return x;
    random_value indices = random_indices(g, &picks, shape_of(x).dims[axis]);
    return viewed(tg_build_gather(&g->b, x.node, indices.node, axis, batch_rank), x);
}

/* ---- Reductions and contractions ---- */

static tg_primitive random_reduction(generator *g, random_value x) {
    static const tg_primitive ops[] = {TG_OP_REDUCE_MAX, TG_OP_REDUCE_MIN, TG_OP_REDUCE_SUM, TG_OP_REDUCE_SUM,
                                       TG_OP_REDUCE_PROD};
    int choices = dtype_of(x) == TG_BOOL ? 2 : is_exact(x) ? TG_COUNT(ops) : TG_COUNT(ops) - 1;
    return ops[random_below(g, choices)];
}

random_value reduce_over(generator *g, random_value x, uint32_t axes) {
    return value_reduce(g, random_reduction(g, x), x, axes);
}

/* 0 if there are none, or if reducing an empty tensor would make a huge one. */
static uint32_t random_axes(generator *g, random_value x, bool only_one) {
    tg_shape kept = shape_of(x);
    if (!kept.rank) return 0;
    uint32_t axes = only_one ? 1U << random_below(g, kept.rank) : 1U + random_below(g, (1 << kept.rank) - 1);
    for (int axis = kept.rank - 1; axis >= 0; axis--)
        if (axes >> axis & 1) remove_axis(&kept, axis);
    return fits(g, &kept) ? axes : 0;
}

random_value reduce_step(generator *g, random_value x) {
    uint32_t axes = random_axes(g, x, one_in(g, 2));
    return axes ? reduce_over(g, x, axes) : x;
}

random_value arg_reduce_step(generator *g, random_value x) {
    uint32_t axes = random_axes(g, x, true);
    if (!axes || !is_exact(x) || dtype_of(x) == TG_BOOL) return x;
    /* An empty axis is an error, which a symbol can put off until the run. */
    tg_size dim = shape_of(x).dims[__builtin_ctz(axes)];
    if (smallest_size(g, dim) == 0 && dim->kind != TG_SIZE_SYMBOL) return x;
    return value_reduce(g, one_in(g, 2) ? TG_OP_ARGMAX : TG_OP_ARGMIN, x, axes);
}

/* Combines each element with a reduction of its row. */
random_value row_step(generator *g, random_value x) {
    uint32_t axes = random_axes(g, x, !one_in(g, 4));
    if (!axes) return x;
    if (is_float(x) && !one_in(g, 3))
        return (one_in(g, 2) ? value_softmax : value_normalise)(g, x, __builtin_ctz(axes));
    random_value reduced = value_keep_axes(g, reduce_over(g, x, axes), x, axes);
    return value_binary(g, dtype_of(x) == TG_BOOL ? TG_OP_XOR : TG_OP_SUB, x, reduced);
}

/* Half of these are stored with their last two axes swapped. */
static random_value right_operand(generator *g, tg_dtype dtype, tg_shape shape) {
    if (shape.rank < 2 || one_in(g, 2)) return fresh(g, dtype, &shape);
    int64_t perm[TG_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) perm[axis] = axis < shape.rank - 2 ? axis : 2 * shape.rank - 3 - axis;
    tg_size last = remove_axis(&shape, shape.rank - 1);
    insert_axis(&shape, shape.rank - 1, last);
    random_value y = fresh(g, dtype, &shape);
    return viewed(tg_build_transpose(&g->b, y.node, perm), y);
}

random_value contract_step(generator *g, random_value x) {
    if (!rank_of(x) || dtype_of(x) == TG_BOOL) return x;
    int batch_rank = one_in(g, 2) ? random_below(g, rank_of(x)) : 0;
    tg_shape result = shape_of(x), right = result;
    tg_size inner = remove_axis(&result, result.rank - 1);
    right.rank = batch_rank;
    insert_axis(&right, batch_rank, inner);
    for (int added = one_in(g, 3) ? random_below(g, 3) : 1; added > 0; added--) {
        tg_size dim = random_dim(g);
        insert_axis(&right, right.rank, dim);
        insert_axis(&result, result.rank, dim);
    }
    if (!fits(g, &result) || !fits(g, &right) || most_elements(g, &result) * largest_size(g, inner) > MOST_PRODUCTS)
        return x;
    return value_contract(g, x, right_operand(g, dtype_of(x), right), batch_rank);
}

/* ---- Steps that work in order ---- */

/* `x` is the target or the updates. */
random_value scatter_step(generator *g, random_value x) {
    static const tg_primitive combiners[] = {TG_REPLACE, TG_OP_MAX, TG_OP_MIN, TG_OP_ADD, TG_OP_ADD, TG_OP_MUL};
    if (!rank_of(x)) return x;
    tg_shape shape = shape_of(x);
    shape.dims[0] = random_dim(g);
    if (!fits(g, &shape)) return x;
    random_value target = fresh(g, dtype_of(x), &shape), updates = x;
    if (one_in(g, 2)) {
        updates = target;
        target = x;
    }
    int choices = dtype_of(x) == TG_BOOL ? 3 : is_float(x) ? TG_COUNT(combiners) - 1 : TG_COUNT(combiners);
    random_value indices = random_indices(g, &(tg_shape){1, {shape_of(updates).dims[0]}}, shape_of(target).dims[0]);
    return value_scatter(g, combiners[random_below(g, choices)], target, indices, updates);
}

random_value scan_step(generator *g, random_value x) {
    if (!rank_of(x)) return x;
    tg_primitive op = random_reduction(g, x);
    return value_scan(g, op, x, random_below(g, rank_of(x)));
}

/* The last segment takes all the rows that are left, which may be most of them, and those before it may find none. */
static tg_node *random_splits(generator *g, tg_size rows) {
    tg_builder *b = &g->b;
    tg_node *lengths = fresh(g, TG_I64, &(tg_shape){1, {random_dim(g)}}).node;
    lengths = tg_build_binary(b, TG_OP_AND, lengths, tg_build_scalar(b, TG_I64, one_in(g, 2) ? 3 : 21));
    tg_node *end = tg_build_sizes(b, 1, &rows), *start = tg_build_sizes(b, 1, (tg_size[]){fixed(g, 0)});
    tg_node *inner = tg_build_binary(b, TG_OP_MIN, tg_build_scan(b, TG_OP_REDUCE_SUM, lengths, 0), end);
    return tg_build_concat(b, 3, (tg_node *[]){start, inner, end}, 0);
}

/* Several ops on the same segments, so that they can share a kernel. */
random_value segments_step(generator *g, random_value x) {
    if (!rank_of(x)) return x;
    tg_shape shape = shape_of(x);
    tg_size rows = shape.dims[0];
    tg_node *splits = random_splits(g, rows);
    shape.dims[0] = tg_size_sub(sizes_of(g), splits->type.shape.dims[0], fixed(g, 1));
    if (!fits(g, &shape)) return x;
    for (int count = 1 + random_below(g, 3); count > 0; count--) {
        tg_primitive op = random_reduction(g, x);
        if (one_in(g, 4)) {
            x = value_segment_scan(g, op, x, splits);
            continue;
        }
        random_value each = one_in(g, 4) ? fresh(g, dtype_of(x), &shape) : value_segment_reduce(g, op, x, splits);
        if (one_in(g, 4)) TG_PUSH(&g->graph->module.arena, &g->pool, each);
        if (count == 1 && one_in(g, 2)) return each;
        if (one_in(g, 2)) each = value_tame(g, each);
        each = viewed(tg_build_expand(&g->b, each.node, splits, rows), each);
        x = value_binary(g, dtype_of(x) == TG_BOOL || one_in(g, 2) ? TG_OP_MAX : TG_OP_SUB, x, each);
    }
    return x;
}

random_value argsort_step(generator *g, random_value x) {
    if (!rank_of(x) || !is_exact(x)) return x;
    tg_size count = shape_of(x).dims[rank_of(x) - 1];
    if (one_in(g, 2)) count = tg_size_min(sizes_of(g), count, fixed(g, random_below(g, 6)));
    return (random_value){.node = tg_build_argsort(&g->b, x.node, one_in(g, 2), count)};
}

/* `x` is the rows or the values. The rows need not be sorted for all targets to agree. */
random_value search_step(generator *g, random_value x) {
    if (!rank_of(x) || !is_exact(x) || dtype_of(x) == TG_BOOL) return x;
    bool is_rows = one_in(g, 2), right = one_in(g, 2);
    tg_shape shape = shape_of(x);
    if (!is_rows) shape.rank = 1 + random_below(g, shape.rank);
    shape.dims[shape.rank - 1] = random_dim(g);
    if (!fits(g, &shape)) return x;
    tg_node *other = fresh(g, dtype_of(x), &shape).node;
    return (random_value){.node = tg_build_search(&g->b, is_rows ? x.node : other, is_rows ? other : x.node, right)};
}
