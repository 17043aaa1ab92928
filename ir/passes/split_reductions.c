/* Brings reductions into the form that kernels take: one axis, accumulating in at least f32. A long one with few
 * results is cut into blocks that depend on its shape alone, so that threads can share it without changing a bit. */
#include "ir/passes/passes.h"
#include "ir/passes/rewrite.h"

enum {
    SHORT_AXIS = 64, /* too short to fill vectors by itself, so it joins the next axis out */
    LONG_ROW = 65536,
    FEW_ROWS = 8,
    AMPLE_ROWS = 256, /* for a machine with many cores */
    ROW_BLOCK = 16384,
    LONG_COLUMN = 512,
    FEW_COLUMNS = 65536,
    COLUMN_BLOCK = 64,
    TESTED_BLOCK = 2048,
};

typedef struct traits {
    bool is_flat;           /* a kernel can find its elements by row-major position, without dividing */
    bool is_broadcast_back; /* as softmax's max is; such a reduction fuses with its users, unless it is cut */
} traits;

static bool is_flat(const tg_node *node, const traits *known) {
    if (node->op == TG_OP_INPUT || node->op == TG_OP_CONSTANT || tg_shape_static_elements(&node->type.shape) == 1)
        return true;
    if (node->op == TG_OP_IOTA) return node->type.shape.rank == 1;
    if (node->op == TG_OP_RESHAPE) return known[node->in[0]->id].is_flat;
    if (node->op != TG_OP_BROADCAST && !tg_node_is(node, TG_IS_ELEMENTWISE)) return false;
    for (int i = 0; i < node->in_count; i++) {
        const tg_shape *shape = &node->in[i]->type.shape;
        bool is_aligned = tg_shape_equal(shape, &node->type.shape) || tg_shape_static_elements(shape) == 1;
        if (!is_aligned || !known[node->in[i]->id].is_flat) return false;
    }
    return true;
}

static void *find_traits(tg_rewriter *r, const tg_region *region) {
    tg_sizes *sizes = &r->b.module->sizes;
    traits *all = TG_NEW(r->scratch, traits, region->nodes.count);
    for (int id = 0; id < region->nodes.count; id++) all[id].is_flat = is_flat(region->nodes.items[id], all);
    for (int id = region->nodes.count - 1; id >= 0; id--) {
        const tg_node *user = region->nodes.items[id];
        bool broadcasts = user->op == TG_OP_BROADCAST || tg_node_is(user, TG_IS_ELEMENTWISE);
        if (!broadcasts && user->op != TG_OP_RESHAPE && user->op != TG_OP_SLICE) continue;
        for (int i = 0; i < user->in_count; i++) {
            const tg_shape *from = &user->in[i]->type.shape, *to = &user->type.shape;
            bool grows = broadcasts && !tg_shape_equal(from, to) &&
                         tg_shape_elements(sizes, from) != tg_shape_elements(sizes, to);
            all[user->in[i]->id].is_broadcast_back |= grows || all[id].is_broadcast_back;
        }
    }
    return all;
}

/* `shape` with its axes [begin, end) replaced by `count` others. */
static tg_shape splice(const tg_shape *shape, int begin, int end, int count, const tg_size *dims) {
    tg_shape spliced = *shape;
    spliced.rank = begin;
    for (int i = 0; i < count; i++) spliced.dims[spliced.rank++] = dims[i];
    for (int i = end; i < shape->rank; i++) spliced.dims[spliced.rank++] = shape->dims[i];
    return spliced;
}

static tg_node *reduce_axis(tg_builder *b, tg_primitive op, tg_node *x, int axis) {
    return tg_node_add(b, &(tg_node){.op = op, .in = &x, .in_count = 1, .int_count = 1, .ints = &(int64_t){axis}});
}

/* The length of the blocks to cut an axis into, or 0 to leave it whole. */
static int64_t block_length(tg_sizes *sizes, const tg_shape *shape, int axis, bool is_broadcast_back) {
    tg_size length = shape->dims[axis];
    if (shape->rank == TG_MAX_RANK || (is_broadcast_back && !tg_size_is_constant(length))) return 0;
    tg_shape result = splice(shape, axis, axis + 1, 0, NULL);
    int64_t results = tg_shape_static_elements(&result);
    if (tg_size_is(tg_shape_product(sizes, shape, axis + 1, shape->rank), 1)) {
        bool costs_nothing = tg_size_is_constant(length) && !is_broadcast_back;
        bool has_few_rows = costs_nothing ? results < AMPLE_ROWS : results >= 0 && results < FEW_ROWS;
        return has_few_rows && !tg_size_at_most(sizes, length, tg_size_constant(sizes, LONG_ROW)) ? ROW_BLOCK : 0;
    }
    bool has_few_results = results < FEW_COLUMNS || !tg_size_is_constant(length);
    return has_few_results && length->highest > LONG_COLUMN ? COLUMN_BLOCK : 0;
}

/* Makes the axis two: the blocks, and their elements. A short axis is one short block, so it is not mostly padding. */
static tg_node *cut_into_blocks(tg_builder *b, tg_primitive op, tg_node *x, int axis, int64_t longest_block) {
    tg_sizes *sizes = &b->module->sizes;
    tg_shape shape = tg_merged_shape(b, &x->type.shape);
    tg_size length = shape.dims[axis], longest = tg_size_constant(sizes, longest_block);
    tg_size blocks = tg_size_ceil_div(sizes, length, longest), block = tg_size_min(sizes, length, longest);
    tg_size padded_length = tg_size_mul(sizes, blocks, block), before[TG_MAX_RANK];
    if (padded_length != length) {
        for (int i = 0; i < shape.rank; i++) before[i] = tg_size_constant(sizes, 0);
        tg_shape padded = splice(&shape, axis, axis + 1, 1, &padded_length);
        tg_node *identity = tg_build_number(b, x->type.dtype, tg_reduction_identity(op, x->type.dtype));
        x = tg_build_pad(b, x, identity, before, &padded);
    }
    tg_shape blocked = splice(&shape, axis, axis + 1, 2, (tg_size[]){blocks, block});
    return tg_build_reshape(b, x, &blocked);
}

/* Each block finds its extreme and where that is. The first block that has the extreme of those gives its position. */
static tg_node *arg_reduce(tg_builder *b, tg_primitive op, tg_node *x, int axis, bool is_broadcast_back) {
    tg_sizes *sizes = &b->module->sizes;
    tg_shape shape = tg_merged_shape(b, &x->type.shape);
    int64_t block = block_length(sizes, &shape, axis, is_broadcast_back);
    if (!block) return reduce_axis(b, op, x, axis);
    tg_primitive extreme = op == TG_OP_ARGMAX ? TG_OP_REDUCE_MAX : TG_OP_REDUCE_MIN;
    x = cut_into_blocks(b, extreme, x, axis, block);
    tg_node *positions = reduce_axis(b, op, x, axis + 1);
    tg_node *winner = reduce_axis(b, op, reduce_axis(b, extreme, x, axis + 1), axis);

    int last = shape.rank - 1;
    int64_t blocks_last[TG_MAX_RANK];
    for (int i = 0; i <= last; i++) blocks_last[i] = i == last ? axis : i + (i >= axis);
    tg_node *within = tg_build_gather(b, tg_build_transpose(b, positions, blocks_last), winner, last, last);
    tg_node *start = tg_build_binary(b, TG_OP_MUL, winner, tg_build_number(b, TG_I64, (tg_number){.i = block}));
    return tg_build_binary(b, TG_OP_ADD, start, within);
}

/* A test of splits or indices is the extreme of some integers. The host waits for it with the GPU otherwise idle, so it
 * is spread over as many blocks as will have work. */
static bool is_long_test(const tg_rewriter *r, tg_primitive op, const tg_node *x, const tg_shape *joined) {
    return tg_tries(*(const tg_experiments *)r->rules->user, TG_TRY_SEGMENTS) && joined->rank == 1 &&
           (op == TG_OP_REDUCE_MIN || op == TG_OP_REDUCE_MAX) && !tg_dtype_is(x->type.dtype, TG_FLOAT) &&
           joined->dims[0]->highest > INT64_C(2) * TESTED_BLOCK;
}

/* Reduces the adjacent axes [begin, end) as one. */
static tg_node *reduce_axes(tg_rewriter *r, tg_primitive op, tg_node *x, int begin, int end, bool is_broadcast_back) {
    tg_builder *b = &r->b;
    tg_sizes *sizes = &b->module->sizes;
    tg_size length = tg_shape_product(sizes, &x->type.shape, begin, end);
    tg_shape joined = splice(&x->type.shape, begin, end, 1, &length);
    x = tg_build_reshape(b, x, &joined);
    joined = tg_merged_shape(b, &joined);
    int64_t block = block_length(sizes, &joined, begin, is_broadcast_back);
    if (!is_broadcast_back && is_long_test(r, op, x, &joined)) block = TESTED_BLOCK;
    if (block) x = reduce_axis(b, op, cut_into_blocks(b, op, x, begin, block), begin + 1);
    return reduce_axis(b, op, x, begin);
}

static bool is_short(tg_builder *b, const tg_node *x, int begin, int end) {
    tg_size length = tg_merged_size(b, tg_shape_product(&b->module->sizes, &x->type.shape, begin, end));
    return tg_size_is_constant(length) && length->value < SHORT_AXIS;
}

static tg_node *split(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    if (!tg_node_is(old, TG_REDUCTION)) return tg_rewrite_keep(r, proto);
    tg_builder *b = &r->b;
    tg_node *x = proto->in[0];
    if (old->int_count == 0) return x;
    if (tg_dtype_is_half(x->type.dtype)) x = tg_build_cast(b, x, TG_F32);
    const traits *all = r->state;
    if (old->op == TG_OP_ARGMAX || old->op == TG_OP_ARGMIN)
        return arg_reduce(b, old->op, x, (int)old->ints[0], all[old->id].is_broadcast_back);

    bool flat = all[old->in[0]->id].is_flat;
    for (int left = old->int_count; left > 0; flat = false) {
        int begin = (int)old->ints[--left], end = begin + 1;
        for (; left > 0 && old->ints[left - 1] == begin - 1 && (flat || is_short(b, x, begin, end)); left--) begin--;
        x = reduce_axes(r, old->op, x, begin, end, all[old->id].is_broadcast_back);
    }
    return tg_build_cast(b, x, old->type.dtype);
}

void tg_split_reductions(tg_module *module, tg_experiments experiments) {
    module->main = tg_rewrite(module, module->main,
                              &(tg_rewrite_rules){.prepare = find_traits, .rewrite = split, .user = &experiments});
}
