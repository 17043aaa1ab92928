/* Segments as searches, gathers and scatters. */
#include "ir/math/segments.h"
#include "ir/passes/expand.h"

tg_node *tg_expand_segments(tg_builder *b, const tg_node *node, tg_machine machine) {
    tg_node *x = node->in[0], *splits = node->in[1];
    tg_node *ids = tg_build_segment_ids(b, splits, node->op == TG_OP_EXPAND ? node->sizes[0] : x->type.shape.dims[0]);
    if (node->op == TG_OP_EXPAND) return tg_build_gather(b, x, ids, 0, 0);
    tg_primitive reduction = (tg_primitive)node->ints[0], combiner = tg_reduction_combiner(reduction);
    tg_dtype dtype = x->type.dtype, wide = tg_dtype_is_half(dtype) ? TG_F32 : dtype;
    x = tg_build_cast(b, x, wide);
    if (node->op == TG_OP_SEGMENT_SCAN)
        return tg_build_cast(b, tg_build_doubling_scan(b, combiner, x, 0, tg_build_gather(b, splits, ids, 0, 0)),
                             dtype);
    tg_node *in[] = {tg_build_filled(b, wide, tg_reduction_identity(reduction, dtype), &node->type.shape), ids, x};
    tg_node scatter = {.op = TG_OP_SCATTER, .in = in, .in_count = 3, .int_count = 1, .ints = &(int64_t){combiner}};
    return tg_build_cast(b, machine == TG_FOR_GPU ? tg_expand_gpu_scatter(b, &scatter) : tg_node_add(b, &scatter),
                         dtype);
}
