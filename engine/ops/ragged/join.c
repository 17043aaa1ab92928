/* Ragged values put together: concat, stack and tile. Along axis 1 the rows of all parts are joined along axis 0 and
 * then gathered in turn, and any later axis is an earlier one of the values. */
#include "engine/ops/formula.h"
#include "engine/ops/ragged.h"
#include "engine/typed.h"

typedef struct parts {
    int count;
    tg_node *const *items;
} parts;

static tg_node **room_for(tg_builder *b, parts all) { return TG_NEW(&b->module->arena, tg_node *, all.count); }

static bool are_dense(parts all) {
    for (int i = 0; i < all.count; i++)
        if (tg_is_ragged(all.items[i])) return false;
    return true;
}

static parts values_of(tg_builder *b, parts all) {
    tg_node **values = room_for(b, all);
    for (int i = 0; i < all.count; i++) values[i] = tg_compose_joined_rows(b, all.items[i]);
    return (parts){all.count, values};
}

static tg_node *join_rows(tg_builder *b, parts all) {
    if (are_dense(all)) return tg_build_concat(b, all.count, all.items, 0);
    tg_node **pieces = room_for(b, all);
    tg_size offset = tg_fixed_size(b, 0), length = NULL;
    for (int i = 0; i < all.count; i++) {
        tg_partition p = tg_partition_of(b, all.items[i]);
        pieces[i] = i ? add(b, tg_partition_limits(b, p), tg_build_size(b, offset)) : p.splits;
        offset = tg_size_add(&b->module->sizes, offset, p.total);
        length = i == 0 || p.length == length ? p.length : NULL;
    }
    tg_node *splits = tg_build_concat(b, all.count, pieces, 0);
    return tg_build_ragged(b, join_rows(b, values_of(b, all)), splits, length);
}

/* Row i of the result holds row i of each part. */
static tg_node *zip_rows(tg_builder *b, parts all) {
    for (int i = 1; i < all.count; i++) tg_require_same_rows(b, all.items[0], all.items[i], 0);
    tg_shape shape = {2, {tg_row_count(b, all.items[0]), tg_fixed_size(b, all.count)}};
    tg_node *offsets = mul(b, tg_build_iota(b, &shape, 1), tg_build_size(b, shape.dims[0]));
    return tg_compose_gather_rows(b, join_rows(b, all), add(b, offsets, tg_build_iota(b, &shape, 0)));
}

static tg_node *without_row_length(tg_builder *b, const tg_node *x) {
    return tg_build_ragged(b, x->in[TG_VALUES], x->in[TG_ROW_SPLITS], NULL);
}

static tg_node *stack_rows(tg_builder *b, parts all) {
    tg_size *splits = TG_NEW(&b->module->arena, tg_size, all.count + 1);
    splits[0] = tg_fixed_size(b, 0);
    for (int i = 0; i < all.count; i++)
        splits[i + 1] = tg_size_add(&b->module->sizes, splits[i], tg_row_count(b, all.items[i]));
    return tg_build_ragged(b, join_rows(b, all), tg_build_sizes(b, all.count + 1, splits), NULL);
}

/* As in TensorFlow, dense parts stay dense only if they are joined at their last axis, so that others may differ. */
static tg_node *join(tg_builder *b, parts all, int axis, bool stacks, int depth) {
    int rank = tg_full_rank(all.items[0]);
    if (stacks && rank == 1 && axis == 0) return stack_rows(b, all);
    if (are_dense(all) && axis >= rank - 1)
        return stacks ? tg_compose_stack(b, all.count, all.items, axis)
                      : tg_build_concat(b, all.count, all.items, axis);
    tg_node **ragged = room_for(b, all);
    for (int i = 0; i < all.count; i++) ragged[i] = tg_compose_as_ragged(b, all.items[i], 1);
    all.items = ragged;
    if (axis == 0) return stacks ? stack_rows(b, all) : join_rows(b, all);
    if (axis == 1)
        return stacks ? without_row_length(b, zip_rows(b, all)) : tg_compose_merge_dims(b, zip_rows(b, all), 1, 2);
    tg_partition p = tg_partition_of(b, ragged[0]);
    for (int i = 1; i < all.count; i++) p = tg_partition_match(b, p, tg_partition_of(b, ragged[i]), depth + 1);
    return tg_partition_values(b, p, join(b, values_of(b, all), axis - 1, stacks, depth + 1));
}

static tg_node *join_operands(tg_builder *b, const tg_op_call *c, bool stacks) {
    parts all = {c->in[0].count, c->in[0].nodes};
    const tg_node *first = all.items[0];
    for (int i = 0; i < all.count; i++) {
        tg_expect_rows(b, all.items[i], "each part", 0);
        if (tg_full_rank(all.items[i]) != tg_full_rank(first))
            tg_reject(b, "the ranks of %s and %s differ", tg_describe(b, first), tg_describe(b, all.items[i]));
    }
    return join(b, all, tg_resolve_axis(b, c->in[1].integer, tg_full_rank(first) + stacks), stacks, 0);
}

static tg_node *concat(tg_builder *b, tg_op_call *c) { return join_operands(b, c, false); }
static tg_node *stack(tg_builder *b, tg_op_call *c) { return join_operands(b, c, true); }

/* The multiples are one for each axis, and the first is ignored. */
static tg_node *tile_within_rows(tg_builder *b, tg_node *x, tg_size *multiples) {
    multiples[0] = tg_fixed_size(b, 1);
    if (!tg_is_ragged(x)) return tg_compose_tile(b, x, tg_rank_of(x), multiples);
    tg_size times = multiples[1], rows = tg_row_count(b, x);
    x = tg_partition_values(b, tg_partition_of(b, x), tile_within_rows(b, x->in[TG_VALUES], multiples + 1));
    if (tg_size_is(times, 1)) return x;
    return tg_compose_merge_dims(b, tg_compose_gather_rows(b, x, tg_build_iota(b, &(tg_shape){2, {rows, times}}, 0)), 1,
                                 2);
}

static tg_node *tile(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    if (c->in[1].count != tg_full_rank(x))
        tg_reject(b, "'multiples' needs one entry for each axis of %s, and has %d", tg_describe(b, x), c->in[1].count);
    tg_shape multiples = tg_checked_shape(b, c->in[1].count, c->in[1].sizes);
    tg_shape copies = {2, {multiples.dims[0], tg_row_count(b, x)}};
    x = tile_within_rows(b, x, multiples.dims);
    if (tg_size_is(copies.dims[0], 1)) return x;
    return tg_compose_gather_rows(b, x, tg_compose_flatten(b, tg_build_iota(b, &copies, 1)));
}

const tg_op tg_ragged_join_ops[] = {
    {"ragged_stack", stack, TG_PARAMETERS(TG_NEEDS("values", OPERANDS), TG_DEFAULTS("axis", INT, 0)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_ragged_join_overloads[] = {
    {"concat", TG_RAGGED, concat},
    {"stack", TG_RAGGED, stack},
    {"ragged_stack", TG_RAGGED, NULL},
    {"tile", TG_RAGGED, tile},
    {0},
};

tg_value tg_ragged_stack_at(tg_loc where, tg_graph *graph, int count, const tg_value *values, int axis) {
    return TG_APPLY(where, graph, "ragged_stack", tg_give_values(count, values), tg_give_int(axis));
}
