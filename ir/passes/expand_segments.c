/* Leaves the segment primitives where a kernel serves them well, and otherwise makes them of other primitives. */
#include "ir/math/segments.h"
#include "ir/passes/expand.h"

enum { DEEPEST_LOOK = 5 };

static tg_size flat_length(const tg_node *node) {
    return (node->op == TG_OP_EXPAND ? node : node->in[0])->type.shape.dims[0];
}

static tg_node *with_one_segment(tg_builder *b, const tg_node *node, tg_node *x, bool for_gpu,
                                 tg_experiments experiments) {
    if (node->op == TG_OP_EXPAND) return tg_build_broadcast(b, x, &node->type.shape);
    tg_primitive reduction = (tg_primitive)node->ints[0];
    if (node->op == TG_OP_SEGMENT_SCAN)
        return tg_expand_scan(b, tg_build_scan(b, reduction, x, 0), for_gpu, experiments);
    return tg_build_reshape(b, tg_build_reduce(b, reduction, x, 1), &node->type.shape);
}

static tg_node *by_searching(tg_builder *b, const tg_node *node, tg_node *x) {
    tg_node *splits = node->in[1], *ids = tg_build_segment_ids(b, splits, flat_length(node));
    if (node->op == TG_OP_EXPAND) return tg_build_gather(b, x, ids, 0, 0);
    tg_primitive reduction = (tg_primitive)node->ints[0], combiner = tg_reduction_combiner(reduction);
    if (node->op == TG_OP_SEGMENT_SCAN)
        return tg_build_doubling_scan(b, combiner, x, 0, tg_build_gather(b, splits, ids, 0, 0));
    tg_number identity = tg_reduction_identity(reduction, x->type.dtype);
    return tg_build_scatter(b, combiner, tg_build_filled(b, x->type.dtype, identity, &node->type.shape), ids, x);
}

/* Whether an expansion of `x` could share its kernel with a reduction. */
static bool follows_reduction(const tg_node *x, int depth) {
    if (x->op == TG_OP_SEGMENT_REDUCE) return true;
    for (int i = 0; i < x->in_count && depth > 0 && tg_node_is(x, TG_IS_ELEMENTWISE | TG_VIEW); i++)
        if (x->op != TG_OP_CONCAT && follows_reduction(x->in[i], depth - 1)) return true;
    return false;
}

/* A gather fuses into any kernel, and one that cannot sweep the segments then has only their numbers stored for it.
 * Where kernels do not balance segments, the work is most even if each element looks for its own. */
static tg_node *expand_alone(tg_builder *b, const tg_node *node, bool is_unbalanced) {
    tg_node *rows = node->in[0];
    const tg_shape *shape = &rows->type.shape;
    if (is_unbalanced) return by_searching(b, node, rows);
    if (tg_size_is(tg_shape_product(&b->module->sizes, shape, 1, shape->rank), 1)) return tg_node_add(b, node);
    tg_node *numbers = tg_build_iota(b, &(tg_shape){1, {shape->dims[0]}}, 0);
    return tg_build_gather(b, rows, tg_build_expand(b, numbers, node->in[1], flat_length(node)), 0, 0);
}

/* A kernel needs a loop over the segments and one over the rows, and the runtime to divide them. */
static tg_node *choose_route(tg_builder *b, const tg_node *node, tg_node *x, tg_machine machine,
                             tg_experiments experiments) {
    tg_size splits = tg_merged_size(b, node->in[1]->type.shape.dims[0]);
    if (tg_size_is(splits, 2)) return with_one_segment(b, node, x, machine == TG_FOR_GPU, experiments);
    if (splits->highest < 2 || tg_merged_size(b, flat_length(node))->highest < 2 || machine == TG_FOR_FREESTANDING)
        return by_searching(b, node, x);
    if (node->op == TG_OP_EXPAND && !follows_reduction(x, DEEPEST_LOOK))
        return expand_alone(b, node, machine == TG_FOR_GPU && !tg_tries(experiments, TG_TRY_SEGMENTS));
    tg_node kept = *node;
    kept.in = (tg_node *[]){x, node->in[1]};
    return tg_node_add(b, &kept);
}

tg_node *tg_expand_segments(tg_builder *b, const tg_node *node, tg_machine machine, tg_experiments experiments) {
    tg_dtype dtype = node->type.dtype, wide = tg_dtype_is_half(dtype) && node->op != TG_OP_EXPAND ? TG_F32 : dtype;
    return tg_build_cast(b, choose_route(b, node, tg_build_cast(b, node->in[0], wide), machine, experiments), dtype);
}
