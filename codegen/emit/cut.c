#include "codegen/emit/cut.h"

tg_cut tg_cut_into(tg_emitter *e, LLVMValueRef length, LLVMValueRef block) {
    return (tg_cut){length, block, tg_emit_ceil_div(e, length, block)};
}

tg_cut tg_cut_axis(tg_point *point, int axis, int64_t block) {
    const tg_frame *frame = point->frame;
    return tg_cut_into(frame->e, tg_emit_size(point, frame->kernel->extents[axis]), tg_i64(frame->e, block));
}

tg_interval tg_block_at(tg_emitter *e, const tg_cut *cut, LLVMValueRef number) {
    LLVMValueRef begin = tg_emit_mul(e, number, cut->block);
    return (tg_interval){begin, tg_emit_min(e, tg_emit_add(e, begin, cut->block), cut->length)};
}

tg_interval tg_take_block(tg_emitter *e, const tg_cut *cut, LLVMValueRef *number) {
    LLVMValueRef count = tg_emit_max(e, cut->count, tg_i64(e, 1));
    LLVMValueRef digit = tg_emit_binary(e, LLVMURem, *number, count);
    *number = tg_emit_binary(e, LLVMUDiv, *number, count);
    return tg_block_at(e, cut, digit);
}

static LLVMValueRef emit_split(tg_point *point, LLVMValueRef number, LLVMValueRef length) {
    const tg_frame *frame = point->frame;
    tg_emitter *e = frame->e;
    LLVMValueRef zero = tg_i64(e, 0), count = tg_emit_size(point, frame->kernel->extents[TG_SEGMENT_AXIS]);
    LLVMValueRef split =
        tg_emit_load(e, e->i64, 0, tg_emit_address(e, e->i64, frame->buffers[TG_SPLITS], number), NULL);
    split = tg_emit_min(e, tg_emit_max(e, split, zero), length);
    split = tg_emit_select(e, tg_emit_icmp(e, LLVMIntEQ, number, zero), zero, split);
    return tg_emit_select(e, tg_emit_icmp(e, LLVMIntEQ, number, count), length, split);
}

tg_interval tg_swept_rows(tg_point *point) {
    tg_emitter *e = point->frame->e;
    const tg_kernel *kernel = point->frame->kernel;
    LLVMValueRef length = tg_emit_size(point, kernel->extents[tg_sweep_axis(kernel)]);
    if (!kernel->has_segments) return (tg_interval){tg_i64(e, 0), length};
    LLVMValueRef segment = point->axes[TG_SEGMENT_AXIS], begin = emit_split(point, segment, length);
    return (tg_interval){begin, emit_split(point, tg_emit_add(e, segment, tg_i64(e, 1)), length)};
}

LLVMValueRef tg_mean_sweep_length(tg_point *root) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef length = tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]);
    if (!kernel->has_segments) return length;
    LLVMValueRef count = tg_emit_size(root, kernel->extents[TG_SEGMENT_AXIS]);
    return tg_emit_ceil_div(e, length, tg_emit_max(e, count, tg_i64(e, 1)));
}

LLVMValueRef tg_emit_round_up(tg_emitter *e, LLVMValueRef x, int64_t multiple) {
    return tg_emit_mul(e, tg_emit_ceil_div(e, x, tg_i64(e, multiple)), tg_i64(e, multiple));
}
