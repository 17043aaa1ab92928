#include "codegen/emit/scan.h"

#include "codegen/emit/reduce.h"

tg_cut tg_scan_blocks(tg_point *root) {
    const tg_kernel *kernel = root->frame->kernel;
    if (kernel->scan->in[1]) return tg_cut_axis(root, tg_sweep_axis(kernel), kernel->scan->number.i);
    LLVMValueRef length = tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]);
    return (tg_cut){length, length, tg_emit_min(root->frame->e, length, tg_i64(root->frame->e, 1))};
}

LLVMValueRef tg_scan_start(const tg_point *point, LLVMValueRef begin) {
    const tg_kernel *kernel = point->frame->kernel;
    if (!kernel->scan->in[1]) return tg_partial_identity(point->frame->e, kernel->scan, point->lanes).value;
    tg_point first = tg_point_at(point, tg_sweep_axis(kernel), begin);
    return tg_emit_expr_lanes(&first, kernel->scan->in[1]);
}

LLVMValueRef tg_scan_combine(const tg_frame *frame, LLVMValueRef earlier, LLVMValueRef later) {
    return tg_partial_combine(frame->e, frame->kernel->scan, (tg_partial){earlier, NULL}, (tg_partial){later, NULL})
        .value;
}

void tg_scan_finish(tg_point *point, LLVMValueRef value) {
    const tg_kernel *kernel = point->frame->kernel;
    tg_point_bind(point, kernel->scan, value);
    for (int i = 0; i < kernel->stores.count; i++) tg_emit_kernel_store(point, &kernel->stores.items[i]);
}
