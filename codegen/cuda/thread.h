/* A GPU thread as a short vector: where it stands in a kernel, and how it makes the kernel's stores. */
#ifndef TG_CODEGEN_CUDA_THREAD_H
#define TG_CODEGEN_CUDA_THREAD_H

#include "codegen/cuda/device.h"
#include "codegen/cuda/team.h"

/* Whether one point of the kernel is so much code that a thread should not take several at once. */
bool tg_is_heavy(const tg_kernel *kernel);
/* Enough to make 16 bytes of the widest access that runs along the axis, within reason. */
int tg_lanes_along(const tg_kernel *kernel, int axis);

/* Places within a block's work are i32, which saves registers. None is negative. */
static inline LLVMValueRef tg_narrow(tg_emitter *e, LLVMValueRef x) { return tg_emit_convert(e, LLVMTrunc, x, e->i32); }
static inline LLVMValueRef tg_widen(tg_emitter *e, LLVMValueRef x) { return tg_emit_convert(e, LLVMZExt, x, e->i64); }

static inline LLVMValueRef tg_last_scratch(const tg_frame *frame) {
    return frame->buffers[frame->kernel->buffers.count - 1];
}

/* The thread's number among all of a launch whose blocks have `threads`, as an i64. */
LLVMValueRef tg_emit_grid_thread(tg_emitter *e, int threads);
/* How many of an i32's bits stand for lanes below the thread's own. */
LLVMValueRef tg_count_lower_lanes(tg_emitter *e, LLVMValueRef lanes);
/* No barrier or shuffle may follow. */
void tg_emit_exit_unless(tg_emitter *e, LLVMValueRef condition);

/* Gives a new point `lanes` along an axis, unless that is 0. The variant has the conditions that align them. */
void tg_point_align_lanes(tg_point *point, int axis, int lanes);
/* The same along the last parallel axis, at the vector that has this number in row-major order. */
tg_point tg_point_of_vector(tg_point *root, LLVMValueRef number, int lanes);

/* A thread that takes several points does the first for all of them, so that no branch comes between their loads. */
void tg_emit_stored_values(tg_point *point);
void tg_emit_stores_if(const tg_point *point, LLVMValueRef condition);

#endif
