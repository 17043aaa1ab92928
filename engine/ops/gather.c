/* Gathers and scatters. Coordinates become positions along one merged axis, so each is one primitive and a check. */
#include "engine/ops/gather.h"

#include "engine/ops/axes.h"
#include "engine/typed.h"

tg_node *tg_compose_gather(tg_builder *b, tg_node *x, tg_node *indices, int64_t axis, int batch_dims, bool from_end) {
    tg_expect_integers(b, indices, "the indices");
    int along = tg_resolve_axis(b, axis, tg_rank_of(x));
    tg_size dim = tg_dim_of(x, along), zero = tg_fixed_size(b, 0);
    bool wraps = from_end && !tg_elements_within(b, indices, zero, NULL);
    tg_size lowest = wraps ? tg_size_sub(&b->module->sizes, zero, dim) : zero;
    tg_node *positions = tg_checked_integers(b, indices, "the indices", lowest, dim);
    if (wraps) {
        tg_node *wrapped = tg_build_binary(b, TG_OP_ADD, positions, tg_build_size(b, dim));
        positions = tg_build_select(b, tg_compose_with_scalar(b, TG_OP_LT, positions, 0), wrapped, positions);
    }
    return tg_build_gather(b, x, positions, along, batch_dims);
}

static tg_node *gather(tg_builder *b, tg_op_call *c) {
    tg_node *indices = c->in[1].node;
    int rank = tg_rank_of(indices);
    int64_t batch_dims = c->in[3].integer;
    if (batch_dims < -rank || batch_dims > rank)
        tg_reject(b, "batch_dims %L is out of range for indices %T", batch_dims, &indices->type);
    if (batch_dims < 0) batch_dims += rank;
    return tg_compose_gather(b, c->in[0].node, indices, c->in[2].present ? c->in[2].integer : batch_dims,
                             (int)batch_dims, false);
}

tg_node *tg_compose_limit_norms(tg_builder *b, tg_node *rows, int outer_rank, tg_node *max_norm) {
    tg_expect_dtype(b, &rows->type, TG_FLOAT);
    tg_node *wide = tg_compose_widen(b, rows), *most = tg_compose_widen(b, max_norm);
    uint32_t axes = tg_all_axes(tg_rank_of(rows)) & ~tg_all_axes(outer_rank);
    tg_node *squares = tg_compose_reduce(b, TG_OP_REDUCE_SUM, tg_build_binary(b, TG_OP_MUL, wide, wide), axes, true);
    tg_node *floored = tg_build_binary(b, TG_OP_MAX, squares, tg_build_binary(b, TG_OP_MUL, most, most));
    tg_node *scale = tg_build_binary(b, TG_OP_DIV, most, tg_build_unary(b, TG_OP_SQRT, floored));
    return tg_build_cast(b, tg_build_binary(b, TG_OP_MUL, wide, scale), rows->type.dtype);
}

static tg_node *embedding_lookup(tg_builder *b, tg_op_call *c) {
    tg_node *ids = c->in[1].node, *rows = tg_compose_gather(b, c->in[0].node, ids, 0, 0, false);
    return c->in[2].present ? tg_compose_limit_norms(b, rows, tg_rank_of(ids), c->in[2].node) : rows;
}

static void check_coordinates(tg_builder *b, tg_node *inside, tg_node *indices, const tg_shape *shape) {
    tg_text message = {.arena = &b->module->arena};
    tg_text_printf(&message, "element {} of the indices is {}, which is out of range for sizes [");
    for (int axis = 0; axis < shape->rank; axis++) tg_text_printf(&message, "%s{}", axis ? ", " : "");
    tg_text_printf(&message, "]");
    tg_build_check(b, inside, indices, tg_text_string(&message), shape->rank, shape->dims);
}

tg_node *tg_compose_flat_positions(tg_builder *b, tg_node *indices, const tg_shape *shape, bool ignores) {
    int last = tg_rank_of(indices) - 1;
    tg_shape outer = indices->type.shape;
    outer.rank = last;
    tg_node *given = tg_build_cast(b, indices, TG_I64), *positions = tg_compose_full(b, &outer, TG_I64, 0);
    if (shape->rank == 0) return positions;
    for (int axis = 0; axis < shape->rank; axis++) {

        positions = tg_build_binary(b, TG_OP_MUL, positions, tg_build_size(b, shape->dims[axis]));
        positions = tg_build_binary(b, TG_OP_ADD, positions, tg_compose_at(b, given, last, axis));
    }
    tg_node *is_below = tg_build_binary(b, TG_OP_LT, given, tg_build_sizes(b, shape->rank, shape->dims));
    tg_node *is_natural = tg_build_binary(b, TG_OP_LE, tg_build_scalar(b, TG_I64, 0), given);
    tg_node *inside = tg_build_binary(b, TG_OP_AND, is_natural, is_below);
    if (!ignores) {
        check_coordinates(b, inside, indices, shape);
        return positions;
    }
    inside = tg_build_reduce(b, TG_OP_REDUCE_MIN, inside, 1U << last);
    return tg_build_select(b, inside, positions, tg_build_scalar(b, TG_I64, -1));
}

/* The axes of `x`, from `first` on, that the coordinates run along. */
static tg_shape indexed_axes(tg_builder *b, const tg_node *x, int first, const tg_node *indices) {
    tg_expect_integers(b, indices, "the indices");
    tg_expect_axes(b, indices, "the indices", first + 1);
    int64_t depth = tg_static_size(b, tg_dim_of(indices, tg_rank_of(indices) - 1), "the last size of the indices");
    if (depth > tg_rank_of(x) - first) tg_reject(b, "%L coordinates are too many for %T", depth, &x->type);
    tg_shape shape = {0};
    tg_append_dims(b, &shape, &x->type.shape, first, first + (int)depth);
    return shape;
}

static tg_node *read_at(tg_builder *b, tg_node *x, tg_node *indices, int64_t batch_dims, bool ignores) {
    tg_expect_axes(b, x, "'params'", 1);
    if (batch_dims < 0 || batch_dims >= tg_rank_of(x))
        tg_reject(b, "batch_dims %L is out of range for %T", batch_dims, &x->type);
    int first = (int)batch_dims;
    tg_shape indexed = indexed_axes(b, x, first, indices);
    tg_node *positions = tg_compose_flat_positions(b, indices, &indexed, ignores);
    return tg_build_gather(b, tg_compose_merge_axes(b, x, first, first + indexed.rank), positions, first, first);
}

tg_node *tg_compose_gather_nd(tg_builder *b, tg_node *x, tg_node *indices, int batch_dims) {
    return read_at(b, x, indices, batch_dims, false);
}

tg_node *tg_compose_scatter_rows(tg_builder *b, tg_primitive combiner, tg_node *target, tg_node *rows,
                                 tg_node *updates) {
    tg_shape wanted = rows->type.shape;
    tg_append_dims(b, &wanted, &target->type.shape, 1, tg_rank_of(target));
    tg_require_shape(b, updates, "the updates", &wanted);
    updates = tg_compose_merge_axes(b, updates, 0, tg_rank_of(rows));
    return tg_build_scatter(b, combiner, target, tg_compose_flatten(b, rows), updates);
}

static tg_node *write_at(tg_builder *b, tg_primitive combiner, tg_node *target, tg_node *indices, tg_node *updates,
                         bool ignores) {
    tg_expect_axes(b, target, "the target", 1);
    tg_shape indexed = indexed_axes(b, target, 0, indices);
    tg_node *rows = tg_compose_flat_positions(b, indices, &indexed, ignores);
    if (combiner == TG_OP_SUB) {
        combiner = TG_OP_ADD;
        updates = tg_build_unary(b, TG_OP_NEG, updates);
    }
    if (combiner == TG_OP_ADD && target->type.dtype == TG_BOOL) combiner = TG_OP_MAX;
    tg_node *merged = tg_compose_merge_axes(b, target, 0, indexed.rank);
    return tg_build_reshape(b, tg_compose_scatter_rows(b, combiner, merged, rows, updates), &target->type.shape);
}

tg_node *tg_compose_scatter_nd(tg_builder *b, tg_primitive combiner, tg_node *target, tg_node *indices,
                               tg_node *updates) {
    return write_at(b, combiner, target, indices, updates, false);
}

#define BAD_INDICES_POLICY TG_CHOOSES("bad_indices_policy", "DEFAULT|ERROR|IGNORE")
static bool ignores_bad_indices(const tg_op_call *c) { return c->in[3].integer == 2; }

static tg_node *gather_nd(tg_builder *b, tg_op_call *c) {
    return read_at(b, c->in[0].node, c->in[1].node, c->in[2].integer, ignores_bad_indices(c));
}

static tg_node *scatter_into_tensor(tg_builder *b, tg_op_call *c) {
    return write_at(b, c->op->primitive, c->in[0].node, c->in[1].node, c->in[2].node, ignores_bad_indices(c));
}

static tg_node *scatter_into_zeros(tg_builder *b, tg_op_call *c) {
    tg_shape shape = tg_checked_shape(b, c->in[2].count, c->in[2].sizes);
    tg_node *updates = c->in[1].node, *zeros = tg_compose_full(b, &shape, updates->type.dtype, 0);
    return write_at(b, TG_OP_ADD, zeros, c->in[0].node, updates, ignores_bad_indices(c));
}

tg_size tg_compose_extent(tg_builder *b, tg_node *ids) {
    ids = tg_build_cast(b, ids, TG_I64);
    tg_node *largest = tg_compose_reduce(b, TG_OP_REDUCE_MAX, ids, tg_all_axes(tg_rank_of(ids)), false);
    return tg_build_bind_count(
        b, tg_compose_with_scalar(b, TG_OP_MAX, tg_compose_with_scalar(b, TG_OP_ADD, largest, 1), 0));
}

static tg_node *dynamic_stitch(tg_builder *b, tg_op_call *c) {
    int count = c->in[1].count;
    if (c->in[0].count != count) tg_reject(b, "'indices' and 'data' must be equally long");
    tg_node **ids = TG_NEW(&b->module->arena, tg_node *, count), **rows = TG_NEW(&b->module->arena, tg_node *, count);
    for (int i = 0; i < count; i++) {
        tg_node *indices = c->in[0].nodes[i], *data = c->in[1].nodes[i];
        tg_require_axes(b, data, "the data", 0, &indices->type.shape);
        ids[i] = tg_compose_flatten(b, tg_checked_integers(b, indices, "the indices", tg_fixed_size(b, 0), NULL));
        rows[i] = tg_compose_merge_axes(b, data, 0, tg_rank_of(indices));
    }
    tg_node *all_ids = tg_build_concat(b, count, ids, 0), *all_rows = tg_build_concat(b, count, rows, 0);
    tg_shape shape = all_rows->type.shape;
    shape.dims[0] = tg_compose_extent(b, all_ids);
    return tg_build_scatter(b, TG_REPLACE, tg_compose_full(b, &shape, all_rows->type.dtype, 0), all_ids, all_rows);
}

static tg_node *invert_permutation(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_expect_rank(b, x, "the permutation", 1);
    tg_node *positions = tg_checked_integers(b, x, "the permutation", tg_fixed_size(b, 0), tg_dim_of(x, 0));
    tg_node *counter = tg_compose_counting(b, tg_dim_of(x, 0));
    tg_node *inverse = tg_build_scatter(b, TG_REPLACE, counter, positions, counter);
    tg_build_check(b, tg_build_binary(b, TG_OP_EQ, tg_build_gather(b, inverse, positions, 0, 0), counter), x,
                   "element {} of the permutation is {}, as is a later one", 0, NULL);
    return tg_build_cast(b, inverse, x->type.dtype);
}

static const tg_parameter into_tensor[] = {
    TG_NEEDS("tensor", OPERAND), TG_NEEDS("indices", TENSOR), TG_NEEDS("updates", OPERAND), BAD_INDICES_POLICY, {0}};

const tg_op tg_gather_ops[] = {
    {"gather", gather,
     TG_PARAMETERS(TG_NEEDS("params", OPERAND), TG_NEEDS("indices", TENSOR), TG_MAY_TAKE("axis", INT),
                   TG_DEFAULTS("batch_dims", INT, 0)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"gather_nd", gather_nd,
     TG_PARAMETERS(TG_NEEDS("params", OPERAND), TG_NEEDS("indices", TENSOR), TG_DEFAULTS("batch_dims", INT, 0),
                   BAD_INDICES_POLICY),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"embedding_lookup", embedding_lookup,
     TG_PARAMETERS(TG_NEEDS("params", OPERAND), TG_NEEDS("ids", TENSOR), TG_MAY_TAKE("max_norm", OPERAND)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"scatter_nd", scatter_into_zeros,
     TG_PARAMETERS(TG_NEEDS("indices", TENSOR), TG_NEEDS("updates", OPERAND), TG_NEEDS("shape", SIZES),
                   BAD_INDICES_POLICY),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"tensor_scatter_nd_update", scatter_into_tensor, into_tensor, TG_ANY_DTYPE, TG_REPLACE},
    {"tensor_scatter_nd_add", scatter_into_tensor, into_tensor, TG_ANY_DTYPE, TG_OP_ADD},
    {"tensor_scatter_nd_sub", scatter_into_tensor, into_tensor, TG_ARITHMETIC, TG_OP_SUB},
    {"tensor_scatter_nd_min", scatter_into_tensor, into_tensor, TG_NUMBER, TG_OP_MIN},
    {"tensor_scatter_nd_max", scatter_into_tensor, into_tensor, TG_NUMBER, TG_OP_MAX},
    {"dynamic_stitch", dynamic_stitch, TG_PARAMETERS(TG_NEEDS("indices", TENSORS), TG_NEEDS("data", OPERANDS)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"invert_permutation", invert_permutation, TG_PARAMETERS(TG_NEEDS("x", OPERAND)), TG_INTEGER, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_gather_at(tg_loc where, tg_graph *graph, tg_value params, tg_value indices, int axis, int batch_dims) {
    return TG_APPLY(where, graph, "gather", tg_give(params), tg_give(indices), tg_give_int(axis),
                    tg_give_int(batch_dims));
}

tg_value tg_gather_nd_at(tg_loc where, tg_graph *graph, tg_value params, tg_value indices, int batch_dims) {
    return TG_APPLY(where, graph, "gather_nd", tg_give(params), tg_give(indices), tg_give_int(batch_dims));
}

tg_value tg_embedding_lookup_at(tg_loc where, tg_graph *graph, tg_value params, tg_value ids, tg_value max_norm) {
    return TG_APPLY(where, graph, "embedding_lookup", tg_give(params), tg_give(ids), tg_give_optional(max_norm));
}

tg_value tg_scatter_nd_at(tg_loc where, tg_graph *graph, tg_value indices, tg_value updates, tg_ints shape) {
    return TG_APPLY(where, graph, "scatter_nd", tg_give(indices), tg_give(updates), tg_give_ints(shape));
}

tg_value tg_tensor_scatter_nd_update_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                        tg_value updates) {
    return TG_APPLY(where, graph, "tensor_scatter_nd_update", tg_give(tensor), tg_give(indices), tg_give(updates));
}

tg_value tg_tensor_scatter_nd_add_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                     tg_value updates) {
    return TG_APPLY(where, graph, "tensor_scatter_nd_add", tg_give(tensor), tg_give(indices), tg_give(updates));
}

tg_value tg_tensor_scatter_nd_sub_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                     tg_value updates) {
    return TG_APPLY(where, graph, "tensor_scatter_nd_sub", tg_give(tensor), tg_give(indices), tg_give(updates));
}

tg_value tg_tensor_scatter_nd_min_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                     tg_value updates) {
    return TG_APPLY(where, graph, "tensor_scatter_nd_min", tg_give(tensor), tg_give(indices), tg_give(updates));
}

tg_value tg_tensor_scatter_nd_max_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value indices,
                                     tg_value updates) {
    return TG_APPLY(where, graph, "tensor_scatter_nd_max", tg_give(tensor), tg_give(indices), tg_give(updates));
}

tg_value tg_dynamic_stitch_at(tg_loc where, tg_graph *graph, int count, const tg_value *indices, const tg_value *data) {
    return TG_APPLY(where, graph, "dynamic_stitch", tg_give_values(count, indices), tg_give_values(count, data));
}

tg_value tg_invert_permutation_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "invert_permutation", tg_give(x));
}
