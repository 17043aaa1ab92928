/* Reading and writing at positions that are data. A negative index counts from the end. */
#include "engine/ops/gather.h"

#include "engine/onnx/importer.h"
#include "engine/ops/formula.h"

static tg_node *gather(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *indices = tg_onnx_input(c, 1);
    return tg_compose_gather(c->b, x, indices, tg_onnx_int(c, "axis", 0), 0, true);
}

static void require_within(tg_builder *b, const tg_node *indices, const tg_node *x, int along) {
    if (tg_rank_of(indices) != tg_rank_of(x))
        tg_fail(b, TG_INVALID_ARGUMENT, "the data and the indices differ in rank");
    for (int axis = 0; axis < tg_rank_of(x); axis++)
        if (axis != along)
            tg_require(b, tg_dim_of(indices, axis), TG_AT_MOST, tg_dim_of(x, axis),
                       "the indices %T are larger than the data %T on axis %d", &indices->type, &x->type, axis);
}

/* With the axis moved last, all the others are batch axes. */
static tg_node *gather_elements(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *indices = tg_onnx_input(c, 1);
    int rank = x->type.shape.rank, along = tg_resolve_axis(b, tg_onnx_int(c, "axis", 0), rank);
    require_within(b, indices, x, along);
    tg_shape used = indices->type.shape;
    used.dims[along] = x->type.shape.dims[along];
    tg_size starts[TG_MAX_RANK];
    int64_t steps[TG_MAX_RANK], swap[TG_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        starts[axis] = tg_size_constant(c->sizes, 0);
        steps[axis] = 1;
        swap[axis] = axis == along ? rank - 1 : axis == rank - 1 ? along : axis;
    }
    x = tg_build_transpose(b, tg_build_slice(b, x, starts, steps, &used), swap);
    indices = tg_build_transpose(b, indices, swap);
    return tg_build_transpose(b, tg_compose_gather(b, x, indices, -1, rank - 1, true), swap);
}

/* Coordinates along the axes of `x` from `first` on, with the negative ones counted from the start. */
static tg_node *resolve_coordinates(tg_builder *b, const tg_node *x, int64_t first, tg_node *indices) {
    tg_expect_integers(b, indices, "the indices");
    tg_expect_axes(b, indices, "the indices", 1);
    int64_t depth = tg_static_size(b, dim_from_end(indices, 1), "the last size of the indices");
    if (first < 0 || first >= tg_rank_of(indices) || depth > tg_rank_of(x) - first)
        tg_fail(b, TG_INVALID_ARGUMENT, "batch_dims and the last size of the indices do not fit the data's rank of %d",
                tg_rank_of(x));
    indices = tg_build_cast(b, indices, TG_I64);
    tg_node *wrapped =
        tg_build_binary(b, TG_OP_ADD, indices, tg_build_sizes(b, (int)depth, x->type.shape.dims + first));
    tg_node *is_from_end = tg_build_binary(b, TG_OP_LT, indices, tg_build_scalar(b, TG_I64, 0));
    tg_node *is_inside = tg_build_binary(b, TG_OP_LE, tg_build_scalar(b, TG_I64, 0), wrapped);
    return tg_build_select(b, tg_build_binary(b, TG_OP_AND, is_from_end, is_inside), wrapped, indices);
}

static tg_node *gather_nd(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    int64_t batch = tg_onnx_int(c, "batch_dims", 0);
    return tg_compose_gather_nd(c->b, x, resolve_coordinates(c->b, x, batch, tg_onnx_input(c, 1)), (int)batch);
}

/* The count is divided first, so that no sum overflows. For integers, the remainders make up the rest. */
static tg_node *scatter_mean(tg_builder *b, tg_node *target, tg_node *rows, tg_node *updates) {
    tg_expect_dtype(b, &target->type, TG_NUMBER);
    tg_expect_same_dtype(b, &target->type, &updates->type);
    tg_dtype dtype = target->type.dtype;
    tg_dtype wide = tg_dtype_is(dtype, TG_FLOAT) ? TG_F64 : tg_dtype_is(dtype, TG_SIGNED) ? TG_I64 : TG_U64;
    tg_node *counts = tg_compose_full(b, &(tg_shape){1, {tg_dim_of(target, 0)}}, wide, 1);
    counts = tg_compose_scatter_rows(b, TG_OP_ADD, counts, rows, tg_compose_full(b, &rows->type.shape, wide, 1));
    counts = tg_compose_align_first(b, counts, tg_rank_of(target));
    tg_node *shares = tg_compose_with_scalar(b, TG_OP_MAX, tg_build_gather(b, counts, rows, 0, 0), 1);
    tg_node *x = tg_build_cast(b, target, wide), *y = tg_build_cast(b, updates, wide);
    tg_node *x_part = over(b, x, counts), *y_part = over(b, y, shares);
    tg_node *mean = tg_compose_scatter_rows(b, TG_OP_ADD, x_part, rows, y_part);
    if (wide == TG_F64) return tg_build_cast(b, mean, dtype);
    tg_node *x_rest = sub(b, x, mul(b, x_part, counts)), *y_rest = sub(b, y, mul(b, y_part, shares));
    tg_node *rests = tg_compose_scatter_rows(b, TG_OP_ADD, x_rest, rows, y_rest);
    return tg_build_cast(b, add(b, mean, tg_compose_quotient(b, rests, counts, TG_DOWN)), dtype);
}

/* Into the first `depth` axes of `x`, at row-major positions. */
static tg_node *scatter(tg_onnx_call *c, tg_node *x, int depth, tg_node *positions, tg_node *updates) {
    static const tg_primitive of_numbers[] = {TG_REPLACE, TG_OP_ADD, TG_OP_MUL, TG_OP_MIN, TG_OP_MAX};
    static const tg_primitive of_bools[] = {TG_REPLACE, TG_OP_MAX, TG_OP_MIN, TG_OP_MIN, TG_OP_MAX};
    tg_builder *b = c->b;
    int choice = tg_onnx_choice(c, "reduction", (const char *[]){"none", "add", "mul", "min", "max", "mean", NULL});
    const tg_primitive *combiners = x->type.dtype == TG_BOOL ? of_bools : of_numbers;
    tg_node *rows = tg_compose_merge_axes(b, x, 0, depth);
    rows = choice == TG_COUNT(of_numbers) ? scatter_mean(b, rows, positions, updates)
                                          : tg_compose_scatter_rows(b, combiners[choice], rows, positions, updates);
    return tg_build_reshape(b, rows, &x->type.shape);
}

static tg_node *scatter_nd(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *indices = resolve_coordinates(c->b, x, 0, tg_onnx_input(c, 1));
    tg_shape indexed = x->type.shape;
    indexed.rank = (int)tg_static_size(c->b, dim_from_end(indices, 1), "the last size of the indices");
    return scatter(c, x, indexed.rank, tg_compose_flat_positions(c->b, indices, &indexed, false), tg_onnx_input(c, 2));
}

static tg_node *scatter_elements(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *indices = tg_onnx_input(c, 1);
    int along = tg_resolve_axis(b, tg_onnx_int(c, "axis", 0), tg_rank_of(x));
    require_within(b, indices, x, along);
    tg_size dim = tg_dim_of(x, along);
    indices = tg_checked_integers(b, indices, "the indices", tg_size_sub(c->sizes, tg_fixed_size(b, 0), dim), dim);
    indices = pick(b, below_k(b, indices, 0), add(b, indices, tg_build_size(b, dim)), indices);
    tg_node *positions = like(b, indices, 0);
    for (int axis = 0; axis < tg_rank_of(x); axis++) {
        positions = mul(b, positions, tg_build_size(b, tg_dim_of(x, axis)));
        positions = add(b, positions, axis == along ? indices : tg_build_iota(b, &indices->type.shape, axis));
    }
    return scatter(c, x, tg_rank_of(x), positions, tg_onnx_input(c, 2));
}

/* Each place of the cache looks for its update, so this fuses like a view. */
static tg_node *tensor_scatter(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *cache = tg_onnx_input(c, 0), *update = tg_onnx_input(c, 1), *starts = tg_onnx_optional_input(c, 2);
    bool is_circular = tg_onnx_choice(c, "mode", (const char *[]){"linear", "circular", NULL});
    int rank = tg_rank_of(cache), axis = tg_resolve_axis(b, tg_onnx_int(c, "axis", -2), rank);
    if (axis == 0) tg_reject(b, "the axis cannot be the batch's");
    tg_expect_rank(b, update, "the update", rank);
    tg_size room = tg_dim_of(cache, axis), length = tg_dim_of(update, axis);
    tg_shape shape = cache->type.shape, batch = {1, {shape.dims[0]}};
    shape.dims[axis] = length;
    tg_require_shape(b, update, "the update", &shape);
    tg_require(b, length, TG_AT_MOST, room, "the update %T is longer than the cache %T", &update->type, &cache->type);
    if (!starts) starts = tg_compose_full(b, &batch, TG_I64, 0);
    tg_require_shape(b, starts, "the write indices", &batch);
    tg_size limit = tg_size_add(c->sizes, tg_size_sub(c->sizes, room, length), tg_fixed_size(b, 1));
    starts = tg_checked_integers(b, starts, "the write indices", tg_fixed_size(b, 0), is_circular ? NULL : limit);

    tg_node *sources = sub(b, tg_compose_counting(b, room), tg_compose_align_first(b, starts, 2));
    if (is_circular)
        sources = tg_compose_remainder(b, sources, tg_build_size(b, tg_size_max(c->sizes, room, tg_fixed_size(b, 1))),
                                       TG_DOWN);
    tg_node *is_written = both(b, above_k(b, sources, -1), is_less(b, sources, tg_build_size(b, length)));
    is_written = tg_compose_expand_dims(b, is_written, tg_all_axes(rank) & ~(1U | 1U << axis));
    return pick(b, is_written, tg_build_gather(b, update, sources, axis, 1), cache);
}

const tg_onnx_op tg_onnx_gather_ops[] = {
    {"Gather", 1, TG_ANY_DTYPE, gather, 0},
    {"GatherElements", 11, TG_ANY_DTYPE, gather_elements, 0},
    {"GatherND", 11, TG_ANY_DTYPE, gather_nd, 0},
    {"Scatter", 9, TG_ANY_DTYPE, scatter_elements, 0},
    {"ScatterElements", 11, TG_ANY_DTYPE, scatter_elements, 0},
    {"ScatterND", 11, TG_ANY_DTYPE, scatter_nd, 0},
    {"TensorScatter", 24, TG_ANY_DTYPE, tensor_scatter, 0},
    {0},
};
