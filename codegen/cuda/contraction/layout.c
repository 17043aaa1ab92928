/* Where a block keeps its operands' tiles and its finished sums in shared memory. */
#include "codegen/cuda/contraction/block.h"

static int size_of(tg_emitter *e, LLVMTypeRef type) {
    return (int)LLVMABISizeOfType(LLVMGetModuleDataLayout(e->module), type);
}

/* Leaves only a multiple of `multiple` in the shift. */
static tg_coordinate round_shift(tg_emitter *e, tg_coordinate x, int multiple) {
    return (tg_coordinate){tg_int_k(e, LLVMAdd, x.base, x.shift % multiple), x.shift - x.shift % multiple};
}

static LLVMValueRef cell_of(tg_emitter *e, LLVMValueRef start, const tg_tile_layout *layout, tg_coordinate row,
                            tg_coordinate column) {
    /* The swizzle repeats, so whole repeats of it can be added afterwards. */
    row = round_shift(e, row, layout->period * layout->phases);
    column = round_shift(e, column, layout->phases * layout->distance);
    LLVMValueRef phase = tg_emit_digit(e, row.base, layout->period, layout->phases);
    LLVMValueRef moved = tg_emit_binary(e, LLVMXor, column.base, tg_int_k(e, LLVMMul, phase, layout->distance));
    LLVMValueRef cell = tg_emit_add(e, tg_int_k(e, LLVMMul, row.base, layout->columns), moved);
    LLVMValueRef offset = tg_emit_convert(e, LLVMZExt, tg_int_k(e, LLVMMul, cell, layout->element_bytes), e->i64);
    int shift = layout->start_bytes + (row.shift * layout->columns + column.shift) * layout->element_bytes;
    return tg_emit_address(e, e->i8, tg_emit_address(e, e->i8, start, offset), tg_i64(e, shift));
}

LLVMValueRef tg_operand_cell(const tg_tile_block *b, int side, LLVMValueRef stage, tg_coordinate line,
                             tg_coordinate depth) {
    const tg_operand_plan *operand = &b->plan->operands[side];
    if (operand->along_depth) return cell_of(b->e, stage, &operand->layout, line, depth);
    return cell_of(b->e, stage, &operand->layout, depth, line);
}

LLVMValueRef tg_sum_cell(const tg_tile_block *b, tg_coordinate row, tg_coordinate column) {
    return cell_of(b->e, b->shared, &b->plan->sums, row, column);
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
