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

LLVMValueRef tg_emit_round_up(tg_emitter *e, LLVMValueRef x, int64_t multiple) {
    return tg_emit_mul(e, tg_emit_ceil_div(e, x, tg_i64(e, multiple)), tg_i64(e, multiple));
}
