/* Picking from ragged values by indices and masks. Each finds positions among the rows at some depth, and gathers. */
#include "engine/ops/formula.h"
#include "engine/ops/ragged.h"
#include "engine/ops/selection.h"
#include "engine/typed.h"

/* Of each flat value of `x`, the slice of `rows` that goes with its axis 0, shaped to broadcast. */
static tg_node *spread_to_flat_values(tg_builder *b, tg_node *x, tg_node *rows) {
    for (; tg_is_ragged(x); x = x->in[TG_VALUES]) rows = tg_partition_spread(b, tg_partition_of(b, x), rows);
    return tg_compose_align_first(b, rows, tg_rank_of(x));
}

/* The positions among the values of `x` of `places` within `rows`. A place beyond its row is an error. */
static tg_node *positions_within(tg_builder *b, tg_node *x, tg_node *rows, tg_node *places) {
    tg_partition p = tg_partition_of(b, x);
    tg_expect_integers(b, places, "the indices");
    tg_node *given = tg_build_cast(b, places, TG_I64), *starts = tg_build_gather(b, p.splits, rows, 0, 0);
    tg_node *lengths = sub(b, tg_build_gather(b, p.splits, add_k(b, rows, 1), 0, 0), starts);
    tg_node *is_natural = above_k(b, given, -1);
    tg_build_check(b, both(b, is_natural, is_less(b, given, lengths)), places,
                   "element {} of the indices is {}, which is not within its row", 0, NULL);
    return add(b, starts, given);
}

static tg_node *row_numbers(tg_builder *b, tg_node *x) { return tg_compose_counting(b, tg_row_count(b, x)); }

static tg_node *gather_along(tg_builder *b, tg_node *x, tg_node *indices, int axis, int batch_dims) {
    if (!tg_is_ragged(x) && !tg_is_ragged(indices)) return tg_compose_gather(b, x, indices, axis, batch_dims, false);
    tg_node *flat = tg_flat_values(indices);
    if (axis == 0) {
        flat = tg_checked_integers(b, flat, "the indices", tg_fixed_size(b, 0), tg_row_count(b, x));
        return tg_compose_gather_rows(b, x, tg_is_ragged(indices) ? tg_replace_flat_values(b, indices, flat) : flat);
    }
    if (axis == 1) {
        if (batch_dims == 0) {
            tg_node *zeros = tg_compose_full(b, &(tg_shape){1, {tg_row_count(b, x)}}, TG_I64, 0);
            indices = tg_compose_gather_rows(b, tg_compose_new_axis(b, indices, 0), zeros);
        }
        tg_node *rows = spread_to_flat_values(b, indices, row_numbers(b, x));
        tg_node *positions = positions_within(b, x, rows, tg_flat_values(indices));
        return tg_compose_gather_rows(b, tg_compose_joined_rows(b, x), tg_replace_flat_values(b, indices, positions));
    }
    tg_partition p = tg_partition_of(b, x);
    if (batch_dims > 0)
        indices = batch_dims > 1 ? tg_compose_joined_rows(b, indices) : tg_partition_spread(b, p, indices);
    batch_dims -= batch_dims > 1;
    return tg_partition_values(b, p, gather_along(b, tg_compose_joined_rows(b, x), indices, axis - 1, batch_dims));
}

static tg_node *gather(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *indices = c->in[1].node;
    tg_expect_rows(b, x, "'params'", 1);
    tg_expect_rows(b, indices, "the indices", 0);
    int rank = tg_full_rank(indices);
    int64_t batch_dims = c->in[3].integer < 0 ? c->in[3].integer + rank : c->in[3].integer;
    if (batch_dims < 0 || batch_dims > rank)
        tg_reject(b, "batch_dims %L is out of range for indices %s", c->in[3].integer, tg_describe(b, indices));
    int axis = tg_resolve_axis(b, c->in[2].present ? c->in[2].integer : batch_dims, tg_full_rank(x));
    if (axis < batch_dims) tg_reject(b, "axis %d is among the %L batch axes", axis, batch_dims);
    if (batch_dims) tg_require_same_rows(b, x, indices, (int)batch_dims - 1);
    return gather_along(b, x, indices, axis, (int)batch_dims);
}

/* For each flat row of coordinates, its position along the batch axes taken as one. */
static tg_node *batch_positions(tg_builder *b, tg_node *indices, int batch_dims) {
    for (int i = 1; i < batch_dims; i++) indices = tg_compose_joined_rows(b, indices);
    tg_node *rows = spread_to_flat_values(b, indices, row_numbers(b, indices));
    return tg_compose_flatten(b, rows);
}

static tg_node *gather_nd(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *indices = c->in[1].node;
    tg_expect_rows(b, x, "'params'", 1);
    tg_expect_rows(b, indices, "the indices", 1);
    int rank = tg_full_rank(indices);
    if (c->in[3].integer == 2) tg_reject(b, "cannot ignore bad indices with ragged tensors");
    if (c->in[2].integer < 0 || c->in[2].integer >= tg_min(rank, tg_full_rank(x)))
        tg_reject(b, "batch_dims %L is out of range", c->in[2].integer);
    if (tg_is_ragged(indices) && tg_rank_of(indices) == 1)
        tg_reject(b, "the last axis of the indices may not be ragged");
    int batch_dims = (int)c->in[2].integer;
    indices = tg_compose_as_ragged(b, indices, rank - 2);
    tg_node *coordinates = tg_flat_values(indices), *rows;
    int64_t depth = tg_static_size(b, dim_from_end(coordinates, 1), "the last size of the indices");
    if (depth + batch_dims > tg_full_rank(x))
        tg_reject(b, "%L coordinates are too many for %s", depth, tg_describe(b, x));
    if (batch_dims) {
        tg_require_same_rows(b, x, indices, batch_dims - 1);
        x = tg_compose_merge_dims(b, x, 0, batch_dims - 1);
        rows = batch_positions(b, indices, batch_dims);
    } else {
        x = tg_compose_new_axis(b, x, 0);
        rows = tg_compose_full(b, &(tg_shape){rank > 1, {tg_dim_of(coordinates, 0)}}, TG_I64, 0);
    }
    for (int i = 0; i < depth; i++) {
        rows = positions_within(b, x, rows, tg_compose_at(b, coordinates, tg_rank_of(coordinates) - 1, i));
        x = tg_compose_joined_rows(b, x);
    }
    if (tg_is_ragged(c->in[1].node)) return tg_compose_gather_rows(b, x, tg_replace_flat_values(b, indices, rows));
    tg_shape outer = c->in[1].node->type.shape;
    outer.rank--;
    return tg_compose_gather_rows(b, x, tg_build_reshape(b, rows, &outer));
}

static tg_node *embedding_lookup(tg_builder *b, tg_op_call *c) {
    if (!tg_is_ragged(c->in[0].node)) return tg_ragged_on_flat_values(b, c);
    if (c->in[2].present) tg_reject(b, "takes no 'max_norm' for ragged 'params'");
    tg_expect_rows(b, c->in[1].node, "the ids", 0);
    return gather_along(b, c->in[0].node, c->in[1].node, 0, 0);
}

/* ---- Masks ---- */

static void expect_mask(tg_builder *b, const tg_node *mask) {
    tg_expect_rows(b, mask, "the mask", 1);
    if (mask->type.dtype != TG_BOOL) tg_reject(b, "the mask must be bool, not %s", tg_describe(b, mask));
}

tg_node *tg_compose_masked_slices(tg_builder *b, tg_node *x, tg_node *mask) {
    expect_mask(b, mask);
    tg_compose_flat_keys(b, &x, &mask, "the mask");
    return tg_compose_gather_rows(b, x, tg_compose_true_positions(b, mask));
}

static tg_node *boolean_mask(tg_builder *b, tg_op_call *c) {
    if (c->in[2].integer != 0) tg_reject(b, "masks a ragged tensor only from axis 0: see ragged_boolean_mask");
    return tg_compose_masked_slices(b, c->in[0].node, c->in[1].node);
}

static tg_node *mask_within_rows(tg_builder *b, tg_node *x, tg_node *mask) {
    if (tg_full_rank(mask) == 1) return tg_compose_masked_slices(b, x, mask);
    tg_partition p = tg_partition_of(b, x);
    mask = tg_compose_joined_rows(b, mask);
    tg_node *values = mask_within_rows(b, tg_compose_joined_rows(b, x), mask);
    if (tg_full_rank(mask) > 1) return tg_partition_values(b, p, values);
    return tg_build_ragged(b, values, tg_build_gather(b, tg_compose_splits_from_lengths(b, mask), p.splits, 0, 0),
                           NULL);
}

static tg_node *ragged_boolean_mask(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *mask = c->in[1].node;
    expect_mask(b, mask);
    tg_expect_rows(b, x, "the data", tg_full_rank(mask));
    tg_require_same_rows(b, x, mask, tg_full_rank(mask) - 1);
    return mask_within_rows(b, x, mask);
}

const tg_op tg_ragged_gather_ops[] = {
    {"ragged_boolean_mask", ragged_boolean_mask, TG_PARAMETERS(TG_NEEDS("data", OPERAND), TG_NEEDS("mask", TENSOR)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_ragged_gather_overloads[] = {
    {"gather", TG_RAGGED, gather},
    {"gather_nd", TG_RAGGED, gather_nd},
    {"embedding_lookup", TG_RAGGED, embedding_lookup},
    {"boolean_mask", TG_RAGGED, boolean_mask},
    {"ragged_boolean_mask", TG_RAGGED, NULL},
    {0},
};

tg_value tg_ragged_boolean_mask_at(tg_loc where, tg_graph *graph, tg_value data, tg_value mask) {
    return TG_APPLY(where, graph, "ragged_boolean_mask", tg_give(data), tg_give(mask));
}
