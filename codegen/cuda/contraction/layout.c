/* Where a block keeps its operands' tiles and its finished sums in shared memory. */
#include "codegen/cuda/contraction/block.h"

LLVMValueRef tg_operand_cell(const tg_tile_block *b, int side, LLVMValueRef stage, tg_coordinate line,
                             tg_coordinate depth) {
    const tg_operand_plan *operand = &b->plan->operands[side];
    if (tg_lies_along_depth(operand)) return tg_tile_cell(b->e, stage, &operand->layout, line, depth);
    depth.shift += line.shift / operand->layout.columns * b->plan->depth;
    line.shift %= operand->layout.columns;
    return tg_tile_cell(b->e, stage, &operand->layout, depth, line);
}

void tg_store_sums(const tg_tile_block *b, LLVMValueRef memory, int first, int count, tg_coordinate row,
                   tg_coordinate column) {
    tg_emitter *e = b->e;
    LLVMValueRef run = tg_emit_get(e, b->sums[first]);
    if (count > 1) run = tg_emit_splat(e, run, count);
    for (int i = 1; i < count; i++)
        run = LLVMBuildInsertElement(e->builder, run, tg_emit_get(e, b->sums[first + i]), tg_i32(e, i), "");
    tg_store_cells(e, run, tg_tile_cell(e, memory, &b->plan->sums, row, column));
}
