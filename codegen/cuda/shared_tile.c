#include "codegen/cuda/shared_tile.h"

enum { GLOBAL_SPACE = 1 };

static int size_of(tg_emitter *e, LLVMTypeRef type) {
    return (int)LLVMABISizeOfType(LLVMGetModuleDataLayout(e->module), type);
}

/* Leaves only a multiple of `multiple` in the shift. */
static tg_coordinate round_shift(tg_emitter *e, tg_coordinate x, int multiple) {
    return (tg_coordinate){tg_int_k(e, LLVMAdd, x.base, x.shift % multiple), x.shift - x.shift % multiple};
}

LLVMValueRef tg_tile_cell(tg_emitter *e, LLVMValueRef start, const tg_tile_layout *layout, tg_coordinate row,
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

LLVMValueRef tg_load_cells(tg_emitter *e, LLVMTypeRef element, int lanes, LLVMValueRef cell) {
    LLVMValueRef value = LLVMBuildLoad2(e->builder, tg_with_lanes(element, lanes), cell, "");
    LLVMSetAlignment(value, size_of(e, LLVMTypeOf(value)));
    return value;
}

void tg_store_cells(tg_emitter *e, LLVMValueRef value, LLVMValueRef cell) {
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, cell), size_of(e, LLVMTypeOf(value)));
}

void tg_emit_async_copy(tg_emitter *e, LLVMValueRef to, LLVMValueRef from, int bytes, LLVMValueRef inside) {
    /* Only 16-byte copies can pass by L1. */
    const char *name = tg_arena_printf(e->arena, "llvm.nvvm.cp.async.%s.shared.global.%d%s",
                                       bytes == TG_ACCESS_BYTES ? "cg" : "ca", bytes, inside ? ".s" : "");
    from = LLVMBuildPointerCast(e->builder, from, LLVMPointerTypeInContext(e->context, GLOBAL_SPACE), "");
    LLVMValueRef arguments[] = {to, from, inside ? tg_emit_select(e, inside, tg_i32(e, bytes), tg_i32(e, 0)) : NULL};
    tg_emit_intrinsic(e, name, NULL, 0, arguments, inside ? 3 : 2);
}

void tg_emit_commit_copies(tg_emitter *e) { tg_emit_intrinsic(e, "llvm.nvvm.cp.async.commit.group", NULL, 0, NULL, 0); }

void tg_emit_await_copies(tg_emitter *e, int still_pending) {
    tg_emit_intrinsic(e, "llvm.nvvm.cp.async.wait.group", NULL, 0, (LLVMValueRef[]){tg_i32(e, still_pending)}, 1);
}
