/* Scatters for a GPU. A stable sort of the indices makes the updates of each row a run, which one thread can combine
 * in order. A run that covers a whole block of the sorted updates is too long for that. Its later blocks are combined
 * on their own, and their totals join the row afterwards, which regroups a long sum as a reduction does. */
#include "ir/passes/expand.h"

enum { BLOCK = 512 };

typedef struct sorted_updates {
    tg_builder *b;
    tg_primitive combiner;
    tg_node *indices, *updates, *order;
} sorted_updates;

static tg_node *sorted_order(tg_builder *b, tg_node *indices, tg_size rows) {
    tg_node *beyond = tg_build_cast(b, tg_build_size(b, rows), TG_U64);
    tg_node *keys = tg_build_cast(b, tg_build_binary(b, TG_OP_MIN, tg_build_cast(b, indices, TG_U64), beyond), TG_U32);
    tg_size count = indices->type.shape.dims[0];
    keys = tg_build_reshape(b, keys, &(tg_shape){2, {tg_fixed_size(b, 1), count}});
    return tg_build_reshape(b, tg_build_merge_sort(b, keys, count, TG_FOR_GPU), &indices->type.shape);
}

/* Each use gathers the updates afresh, so that they need no memory. */
static tg_node *scatter_sorted(const sorted_updates *s, tg_node *target, tg_node *indices) {
    tg_node *in[] = {target, indices, tg_build_gather(s->b, s->updates, s->order, 0, 0)};
    return tg_node_add(
        s->b,
        &(tg_node){.op = TG_OP_SCATTER, .in = in, .in_count = 3, .int_count = 1, .ints = &(int64_t){s->combiner}});
}

/* Whether a run of `rows` has covered the whole block before `blocks`. */
static tg_node *is_long(const sorted_updates *s, tg_node *blocks, tg_node *rows) {
    tg_builder *b = s->b;
    tg_node *one = tg_build_scalar(b, TG_I64, 1), *previous = tg_build_binary(b, TG_OP_SUB, blocks, one);
    tg_node *start = tg_build_binary(b, TG_OP_MUL, previous, tg_build_scalar(b, TG_I64, BLOCK));
    tg_node *is_same = tg_build_binary(b, TG_OP_EQ, tg_build_gather(b, s->indices, start, 0, 0), rows);
    return tg_build_binary(b, TG_OP_AND, is_same, tg_build_binary(b, TG_OP_LE, one, blocks));
}

static tg_node *scatter_in_blocks(const sorted_updates *s, tg_node *target) {
    tg_builder *b = s->b;
    tg_node *skipped = tg_build_scalar(b, TG_I64, -1), *block = tg_build_scalar(b, TG_I64, BLOCK);
    tg_node *own_blocks = tg_build_binary(b, TG_OP_DIV, tg_build_iota(b, &s->indices->type.shape, 0), block);
    tg_node *is_late = is_long(s, own_blocks, s->indices);
    target = scatter_sorted(s, target, tg_build_select(b, is_late, skipped, s->indices));

    tg_shape shape = s->updates->type.shape;
    shape.dims[0] = tg_size_ceil_div(&b->module->sizes, shape.dims[0], tg_fixed_size(b, BLOCK));
    tg_node *totals = tg_build_filled(
        b, target->type.dtype, tg_reduction_identity(tg_combiner_reduction(s->combiner), target->type.dtype), &shape);
    totals = scatter_sorted(s, totals, tg_build_select(b, is_late, own_blocks, skipped));

    tg_node *blocks = tg_build_iota(b, &(tg_shape){1, {shape.dims[0]}}, 0);
    tg_node *rows = tg_build_gather(b, s->indices, tg_build_binary(b, TG_OP_MUL, blocks, block), 0, 0);
    return tg_build_scatter(b, s->combiner, target, tg_build_select(b, is_long(s, blocks, rows), rows, skipped),
                            totals);
}

tg_node *tg_expand_gpu_scatter(tg_builder *b, const tg_node *node, tg_experiments experiments) {
    tg_node *target = node->in[0], *indices = node->in[1];
    tg_size count = tg_merged_size(b, indices->type.shape.dims[0]);
    if (count->highest <= (tg_tries(experiments, TG_TRY_SORT) ? 1 : 2)) return tg_node_add(b, node);
    tg_size rows = target->type.shape.dims[0], most = tg_fixed_size(b, UINT32_MAX);
    tg_require(b, rows, TG_AT_MOST, most, "a GPU cannot scatter into %S rows", rows);
    if (tg_tries(experiments, TG_TRY_SORT)) {
        tg_require(b, count, TG_AT_MOST, most, "a GPU cannot scatter %S updates", count);
        return tg_node_add(b, node);
    }
    sorted_updates s = {b, (tg_primitive)node->ints[0], NULL, node->in[2], sorted_order(b, indices, rows)};
    s.indices = tg_build_gather(b, indices, s.order, 0, 0);
    bool may_be_long = s.combiner != TG_REPLACE && count->highest > BLOCK;
    return may_be_long ? scatter_in_blocks(&s, target) : scatter_sorted(&s, target, s.indices);
}
