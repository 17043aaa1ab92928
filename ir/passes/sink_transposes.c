/* Chooses the layout along a chain. An op that wants its channels last has a transpose before it and one after it. This
 * moves the latter down through ops that serve in any layout, until it meets the next op's, and the two cancel. A
 * transpose that would meet none stays where it is. */
#include "ir/passes/passes.h"
#include "ir/passes/rewrite.h"

/* Any other transpose keeps rows whole, and costs a kernel little. */
static bool moves_last_axis(const tg_node *node) {
    return node->op == TG_OP_TRANSPOSE && node->int_count > 2 && node->ints[node->int_count - 1] != node->int_count - 1;
}

static bool serves_any_layout(const tg_node *node) {
    if (node->op == TG_OP_GATHER) return node->in[1]->type.shape.rank == 1 && node->ints[1] == 0;
    return tg_node_is(node, TG_IS_ELEMENTWISE | TG_REDUCTION) || node->op == TG_OP_PAD || node->op == TG_OP_SLICE ||
           node->op == TG_OP_CONCAT || node->op == TG_OP_RESHAPE;
}

/* By node id: whether a transpose that sinks through it will meet another, or a reduction of the axes that it moves. */
static void *find_paths(tg_rewriter *r, const tg_region *region) {
    bool *is_on_path = TG_NEW(r->scratch, bool, region->nodes.count);
    for (int id = region->nodes.count - 1; id >= 0; id--) {
        const tg_node *node = region->nodes.items[id];
        is_on_path[id] |= tg_node_is(node, TG_REDUCTION) && node->int_count > 1;
        is_on_path[id] &= serves_any_layout(node);
        for (int i = 0; i < node->in_count; i++) is_on_path[node->in[i]->id] |= is_on_path[id] || moves_last_axis(node);
    }
    return is_on_path;
}

static tg_node *transposed(tg_builder *b, tg_node *x, const int64_t *perm) {
    int64_t whole[TG_MAX_RANK] = {0};
    int rank = x->type.shape.rank;
    for (int axis = 0; axis < rank; axis++) whole[axis] = x->op == TG_OP_TRANSPOSE ? x->ints[perm[axis]] : perm[axis];
    return tg_build_transpose(b, x->op == TG_OP_TRANSPOSE ? x->in[0] : x, whole);
}

/* What `like` would transpose into `x`. */
static tg_node *before_transpose(tg_builder *b, tg_node *x, const tg_node *like) {
    int rank = like->int_count, missing = rank - x->type.shape.rank;
    if (missing == rank) return x;
    int64_t inverse[TG_MAX_RANK];
    tg_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        inverse[like->ints[axis]] = axis;
        shape.dims[axis] = axis < missing ? tg_size_constant(&b->module->sizes, 1) : x->type.shape.dims[axis - missing];
    }
    return transposed(b, missing ? tg_build_reshape(b, x, &shape) : x, inverse);
}

static bool is_broadcast_to(const tg_node *x, const tg_shape *shape) {
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        if (tg_size_is(x->type.shape.dims[axis], 1) && !tg_size_is(shape->dims[axis], 1)) return true;
    return x->type.shape.rank < shape->rank;
}

static bool is_transposed_like(const tg_node *x, const tg_node *like) {
    if (x->op != TG_OP_TRANSPOSE || x->int_count != like->int_count) return false;
    for (int axis = 0; axis < x->int_count; axis++)
        if (x->ints[axis] != like->ints[axis]) return false;
    return true;
}

static int laid_out_count(const tg_node *node) { return node->op == TG_OP_GATHER ? 1 : node->in_count; }

/* The transpose that all operands share, but for those that are small or constant; or NULL. */
static const tg_node *shared_transpose(const tg_node *node) {
    const tg_node *found = NULL;
    for (int i = 0; i < laid_out_count(node); i++) {
        const tg_node *x = node->in[i];
        bool is_small = tg_node_is(node, TG_IS_ELEMENTWISE) && is_broadcast_to(x, &node->type.shape);
        if (is_small || x->op == TG_OP_CONSTANT || x->type.shape.rank == 0) continue;
        if (!moves_last_axis(x) || (found && !is_transposed_like(x, found))) return NULL;
        found = x;
    }
    return found;
}

static tg_node *sink_through_reduction(tg_builder *b, const tg_node *node, const tg_node *like) {
    uint32_t reduced = 0, moved = 0;
    for (int i = 0; i < node->int_count; i++) {
        reduced |= 1U << node->ints[i];
        moved |= 1U << like->ints[node->ints[i]];
    }
    int64_t axes[TG_MAX_RANK], perm[TG_MAX_RANK];
    for (int axis = 0, count = 0, kept = 0; axis < like->int_count; axis++) {
        if (moved >> axis & 1) axes[count++] = axis;
        if (!(reduced >> axis & 1)) perm[kept++] = __builtin_popcount(~moved & ((1U << like->ints[axis]) - 1));
    }
    tg_node sunk = *node;
    sunk.in = like->in;
    sunk.ints = axes;
    return transposed(b, tg_node_add(b, &sunk), perm);
}

static tg_node *sink_through(tg_builder *b, const tg_node *node, const tg_node *like) {
    tg_node sunk = *node, **operands = tg_arena_copy(&b->module->arena, node->in, node->in_count * sizeof(tg_node *));
    for (int i = 0; i < laid_out_count(node); i++) operands[i] = before_transpose(b, node->in[i], like);
    sunk.in = operands;
    int64_t ints[TG_MAX_RANK] = {0};
    tg_size sizes[TG_MAX_RANK];
    for (int axis = 0; axis < like->int_count; axis++) {
        sunk.type.shape.dims[like->ints[axis]] = node->type.shape.dims[axis];
        if (node->size_count) sizes[like->ints[axis]] = node->sizes[axis];
        if (node->op == TG_OP_SLICE) ints[like->ints[axis]] = node->ints[axis];
    }
    if (node->op == TG_OP_CONCAT || node->op == TG_OP_GATHER) ints[0] = like->ints[node->ints[0]];
    if (node->size_count) sunk.sizes = sizes;
    if (node->int_count) sunk.ints = ints;
    return transposed(b, tg_node_add(b, &sunk), like->ints);
}

/* How many axes from `first` have `elements` together, or 0 if no run of them does. */
static int axes_holding(tg_sizes *sizes, const tg_shape *shape, int first, tg_size elements) {
    tg_size product = tg_size_constant(sizes, 1);
    for (int axis = first; axis < shape->rank; axis++) {
        product = tg_size_mul(sizes, product, shape->dims[axis]);
        if (product == elements) return axis - first + 1;
    }
    return 0;
}

/* As from [batch, channels, pixels] to an image and back. NULL unless the reshape only splits axes, and merges those
 * that the transpose keeps together. */
static tg_node *sink_through_reshape(tg_builder *b, const tg_node *node, const tg_node *like) {
    tg_sizes *sizes = &b->module->sizes;
    const tg_shape *from = &like->type.shape, *to = &node->type.shape;
    int64_t source[TG_MAX_RANK], perm[TG_MAX_RANK]; /* by axis of the result */
    int i = 0, j = 0;
    while (i < from->rank && j < to->rank) {
        int parts = axes_holding(sizes, to, j, from->dims[i]), merged = 1;
        if (!parts) merged = axes_holding(sizes, from, i, to->dims[j]);
        if (!merged) return NULL;
        for (int k = 1; k < merged; k++)
            if (like->ints[i + k] != like->ints[i] + k) return NULL;
        for (int k = 0; k < tg_max(parts, 1); k++) source[j++] = like->ints[i];
        i += merged;
    }
    if (i < from->rank || j < to->rank) return NULL;
    tg_shape shape = {.rank = to->rank};
    int next = 0;
    for (int axis = 0; axis < from->rank; axis++)
        for (j = 0; j < to->rank; j++)
            if (source[j] == axis) shape.dims[perm[j] = next++] = to->dims[j];
    return transposed(b, tg_build_reshape(b, like->in[0], &shape), perm);
}

static tg_node *sink(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    if (old->op == TG_OP_TRANSPOSE) return transposed(&r->b, proto->in[0], proto->ints);
    const tg_node *like = ((const bool *)r->state)[old->id] ? shared_transpose(proto) : NULL;
    tg_node *sunk = !like                           ? NULL
                    : old->op == TG_OP_RESHAPE      ? sink_through_reshape(&r->b, proto, like)
                    : tg_node_is(old, TG_REDUCTION) ? sink_through_reduction(&r->b, proto, like)
                                                    : sink_through(&r->b, proto, like);
    return sunk ? sunk : tg_rewrite_keep(r, proto);
}

void tg_sink_transposes(tg_module *module) {
    if (tg_region_has(module->main, moves_last_axis))
        module->main = tg_rewrite(module, module->main, &(tg_rewrite_rules){.prepare = find_paths, .rewrite = sink});
}
