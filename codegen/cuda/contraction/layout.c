/* Where a block keeps its operands' tiles and its finished sums in shared memory. */
#include "codegen/cuda/contraction/block.h"

static int size_of(tg_emitter *e, LLVMTypeRef type) {
    return (int)LLVMABISizeOfType(LLVMGetModuleDataLayout(e->module), type);
}

static LLVMValueRef bytes_after(tg_emitter *e, LLVMValueRef start, LLVMValueRef offset, int shift) {
    LLVMValueRef base = tg_emit_address(e, e->i8, start, tg_emit_convert(e, LLVMZExt, offset, e->i64));
    return tg_emit_address(e, e->i8, base, tg_i64(e, shift));
}

/* Leaves only a multiple of `multiple` in the shift. */
static tg_coordinate round_shift(tg_emitter *e, tg_coordinate x, int multiple) {
    return (tg_coordinate){tg_int_k(e, LLVMAdd, x.base, x.shift % multiple), x.shift - x.shift % multiple};
}

LLVMValueRef tg_operand_cell(const tg_tile_block *b, int side, LLVMValueRef stage, tg_coordinate line,
                             tg_coordinate depth) {
    tg_emitter *e = b->e;
    const tg_operand_plan *operand = &b->plan->operands[side];
    tg_swizzle swizzle = operand->swizzle;
    int moved = swizzle.distance * tg_chunk_length(b->plan), bytes = b->plan->element_bytes;
    /* The swizzle repeats, so whole repeats of it can be added afterwards. */
    tg_coordinate row = round_shift(e, operand->along_depth ? line : depth, swizzle.period * swizzle.phases);
    tg_coordinate column = round_shift(e, operand->along_depth ? depth : line, swizzle.phases * moved);
    LLVMValueRef flipped = tg_int_k(e, LLVMMul, tg_emit_digit(e, row.base, swizzle.period, swizzle.phases), moved);
    LLVMValueRef row_start = tg_int_k(e, LLVMMul, row.base, operand->row_length);
    LLVMValueRef cell = tg_emit_add(e, row_start, tg_emit_binary(e, LLVMXor, column.base, flipped));
    int shift = row.shift * operand->row_length + column.shift;
    return bytes_after(e, stage, tg_int_k(e, LLVMMul, cell, bytes), operand->start_bytes + shift * bytes);
}

LLVMValueRef tg_sum_cell(const tg_tile_block *b, tg_coordinate row, tg_coordinate column) {
    tg_emitter *e = b->e;
    int pitch = tg_sums_pitch(b->plan), bytes = size_of(e, LLVMGetAllocatedType(b->sums[0]));
    LLVMValueRef cell = tg_emit_add(e, tg_int_k(e, LLVMMul, row.base, pitch), column.base);
    return bytes_after(e, b->shared, tg_int_k(e, LLVMMul, cell, bytes), (row.shift * pitch + column.shift) * bytes);
}

LLVMValueRef tg_load_cells(tg_emitter *e, LLVMTypeRef element, int lanes, LLVMValueRef cell) {
    LLVMValueRef value = LLVMBuildLoad2(e->builder, tg_with_lanes(element, lanes), cell, "");
    LLVMSetAlignment(value, size_of(e, LLVMTypeOf(value)));
    return value;
}

void tg_store_cells(tg_emitter *e, LLVMValueRef value, LLVMValueRef cell) {
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, cell), size_of(e, LLVMTypeOf(value)));
}

void tg_store_sums(const tg_tile_block *b, int first, int count, tg_coordinate row, tg_coordinate column) {
    tg_emitter *e = b->e;
    LLVMValueRef run = tg_emit_get(e, b->sums[first]);
    if (count > 1) run = tg_emit_splat(e, run, count);
    for (int i = 1; i < count; i++)
        run = LLVMBuildInsertElement(e->builder, run, tg_emit_get(e, b->sums[first + i]), tg_i32(e, i), "");
    tg_store_cells(e, run, tg_sum_cell(b, row, column));
}
