/* What several GPU schedules need. */
#include "codegen/cuda/schedule.h"

#include "codegen/cuda/device.h"
#include "codegen/math/elementwise.h"

enum { MOST_LANES = 8 };

int tg_cuda_lanes(const tg_kernel *kernel) {
    size_t narrowest = sizeof(int64_t);
    for (int i = 0; i < kernel->buffers.count; i++)
        if (tg_dtype_size(kernel->buffers.items[i].dtype) < narrowest)
            narrowest = tg_dtype_size(kernel->buffers.items[i].dtype);
    return (int)tg_min(TG_ACCESS_BYTES / (int)narrowest, MOST_LANES);
}

void tg_cuda_guard_overwritten(tg_point *point, LLVMValueRef within) {
    tg_emitter *e = point->frame->e;
    const tg_kernel *kernel = point->frame->kernel;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr load = kernel->exprs.items[i];
        if (load->kind != TG_EXPR_LOAD || !kernel->buffers.items[load->buffer].overwritten) continue;
        LLVMValueRef zero = tg_emit_number(e, load->dtype, (tg_number){0});
        LLVMValueRef value = tg_emit_variable(e, tg_emit_splat(e, zero, point->lanes));
        tg_branch branch = tg_emit_if(e, within);
        tg_point inside = tg_point_at(point, TG_NO_AXIS, NULL);
        tg_emit_set(e, value, tg_emit_expr_lanes(&inside, load));
        tg_emit_end_if(e, &branch);
        tg_point_bind(point, load, tg_emit_get(e, value));
    }
}
