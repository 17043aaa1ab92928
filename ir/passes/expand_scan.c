/* A long scan becomes three steps: reduce each block, scan the totals, and scan each block from the total before it. */
#include "ir/passes/expand.h"

typedef struct cutting {
    int64_t block, shortest; /* of an axis that is cut */
    int64_t enough_lines;    /* to keep the machine busy without cutting */
    int levels;              /* how often the totals may be cut in turn */
} cutting;

static cutting cutting_for(bool for_gpu, bool is_row) {
    if (for_gpu) return is_row ? (cutting){1024, 2048, 1024, 2} : (cutting){64, 128, 65536, 3};
    return is_row ? (cutting){16384, 131072, 8, 1} : (cutting){1024, 8192, 2048, 1};
}

/* Cutting reads the operand twice, which a CPU risks only where it knows that there are few lines. */
static bool is_worth_cutting(const tg_shape *shape, int axis, const cutting *c, bool for_gpu) {
    tg_shape lines = *shape;
    lines.dims[axis] = lines.dims[--lines.rank];
    int64_t count = tg_shape_static_elements(&lines);
    return shape->rank < TG_MAX_RANK && shape->dims[axis]->highest > c->shortest &&
           (count < 0 ? for_gpu : count < c->enough_lines);
}

/* For each block, the total of the one before it. Those are all whole, so nothing is padded. */
static tg_node *previous_totals(tg_builder *b, tg_primitive op, tg_node *x, int axis, tg_size block) {
    tg_sizes *sizes = &b->module->sizes;
    tg_shape shape = x->type.shape;
    tg_size blocks = tg_size_ceil_div(sizes, shape.dims[axis], block);
    tg_size whole = tg_size_max(sizes, tg_size_sub(sizes, blocks, tg_fixed_size(b, 1)), tg_fixed_size(b, 0));
    for (int i = shape.rank++; i > axis; i--) shape.dims[i] = shape.dims[i - 1];
    shape.dims[axis] = whole;
    shape.dims[axis + 1] = block;
    tg_node *blocked = tg_build_reshape(
        b, tg_build_take(b, x, axis, tg_fixed_size(b, 0), tg_size_mul(sizes, whole, block), 1), &shape);
    tg_node *totals = tg_build_reduce(b, op, blocked, 1U << (axis + 1));
    return tg_build_pad_axis(b, totals, tg_reduction_identity(op, x->type.dtype), axis,
                             tg_size_sub(sizes, blocks, whole), blocks);
}

static tg_node *scan_from(tg_builder *b, tg_primitive op, tg_node *x, int axis, tg_node *starts, tg_size block) {
    return tg_node_add(b, &(tg_node){.op = TG_OP_SCAN,
                                     .in = (tg_node *[]){x, starts},
                                     .in_count = 2,
                                     .int_count = 2,
                                     .ints = (int64_t[]){op, axis},
                                     .size_count = 1,
                                     .sizes = &block});
}

static bool is_along_rows(tg_builder *b, const tg_shape *shape, int axis) {
    return tg_size_is(tg_shape_product(&b->module->sizes, shape, axis + 1, shape->rank), 1);
}

static tg_node *scan_in_blocks(tg_builder *b, tg_primitive op, tg_node *x, int axis, bool for_gpu, int level) {
    const tg_shape *shape = &x->type.shape;
    cutting c = cutting_for(for_gpu, is_along_rows(b, shape, axis));
    if (level == c.levels || !is_worth_cutting(shape, axis, &c, for_gpu)) return tg_build_scan(b, op, x, axis);
    tg_size block = tg_fixed_size(b, c.block);
    tg_node *starts = scan_in_blocks(b, op, previous_totals(b, op, x, axis, block), axis, for_gpu, level + 1);
    return scan_from(b, op, x, axis, starts, block);
}

tg_node *tg_expand_scan(tg_builder *b, const tg_node *node, bool for_gpu, tg_experiments experiments) {
    tg_primitive op = (tg_primitive)node->ints[0];
    int axis = (int)node->ints[1];
    tg_dtype dtype = node->type.dtype, wide = tg_dtype_is_half(dtype) ? TG_F32 : dtype;
    tg_node *x = tg_build_cast(b, node->in[0], wide);
    if (node->in_count > 1)
        return tg_build_cast(b, scan_from(b, op, x, axis, tg_build_cast(b, node->in[1], wide), node->sizes[0]), dtype);
    bool stays_whole = tg_tries(experiments, TG_TRY_SCAN) && is_along_rows(b, &x->type.shape, axis);
    return tg_build_cast(b, stays_whole ? tg_build_scan(b, op, x, axis) : scan_in_blocks(b, op, x, axis, for_gpu, 0),
                         dtype);
}
