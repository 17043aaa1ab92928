/* Finds the splits of ascending segment ids. */
#include "ir/math/formula.h"
#include "ir/passes/expand.h"

enum { BLOCK = 32 };

static tg_node *counting(tg_builder *b, tg_size count) { return tg_build_iota(b, &(tg_shape){1, {count}}, 0); }

/* The last element of each whole block says that its segment ends after it, and the last to say so is right. A segment
 * that none speaks for ends where the one before it does. Unlike counting, no step waits for the one before. That
 * leaves each split less than a block short, and a search of its own, for which all threads can work, finds the rest.
 */
static tg_node *from_blocks(tg_builder *b, tg_node *ids, const tg_type *type) {
    tg_size length = ids->type.shape.dims[0], blocks = tg_size_div(&b->module->sizes, length, tg_fixed_size(b, BLOCK));
    tg_node *ends = mul_k(b, add_k(b, counting(b, blocks), 1), BLOCK);
    tg_node *lasts = tg_build_gather(b, ids, add_k(b, ends, -1), 0, 0);
    tg_node *followers = add_k(b, tg_build_binary(b, TG_OP_MAX, lasts, like(b, lasts, -1)), 1);
    tg_node *said = tg_build_scatter(b, TG_REPLACE, tg_build_zeros(b, type), followers, ends);
    tg_node *splits = tg_build_scan(b, TG_OP_REDUCE_MAX, said, 0), *own = counting(b, type->shape.dims[0]);
    for (int step = BLOCK / 2; step > 0; step /= 2) {
        tg_node *probe = add_k(b, splits, step - 1);
        tg_node *is_before =
            both(b, is_less(b, probe, tg_build_size(b, length)), is_less(b, tg_build_gather(b, ids, probe, 0, 0), own));
        splits = tg_build_select(b, is_before, add_k(b, splits, step), splits);
    }
    return splits;
}

/* A GPU hides the latency of a search, and would sort for the scatter. */
tg_node *tg_expand_segment_splits(tg_builder *b, const tg_node *node, bool by_searching) {
    tg_type type = {TG_I64, {1, {tg_size_add(&b->module->sizes, node->sizes[0], tg_fixed_size(b, 1))}}};
    if (!by_searching) return from_blocks(b, node->in[0], &type);
    return tg_build_search(b, node->in[0], counting(b, type.shape.dims[0]), false);
}
