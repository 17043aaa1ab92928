/* Copies an operand that is computed, or whose rows are not aligned, to where the fast ways of bringing it in can take
 * it. Each thread writes 16 bytes of a row, and the last of those end in zeros. */
#include "codegen/cuda/contraction/plan.h"
#include "codegen/math/elementwise.h"

enum { THREADS = 256 };

/* The parallel axes along which the operand has one matrix only. */
static tg_axis_set unbatched_axes(const tg_kernel *kernel, const tg_operand_plan *operand) {
    return (~operand->value->axes | tg_axis_bit(operand->axis)) & (tg_axis_bit(kernel->parallel_count) - 1);
}

static LLVMValueRef length_of(tg_point *root, int axis) {
    return tg_emit_size(root, root->frame->kernel->extents[axis]);
}

static LLVMValueRef chunks_in_row(tg_point *root, const tg_operand_plan *operand) {
    tg_emitter *e = root->frame->e;
    return tg_emit_ceil_div(e, length_of(root, tg_inner_axis(root->frame->kernel, operand)), tg_i64(e, operand->lanes));
}

static LLVMValueRef count_chunks(tg_point *root, const tg_operand_plan *operand) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef count = tg_emit_volume(root, kernel->parallel_count, unbatched_axes(kernel, operand));
    count = tg_emit_mul(e, count, length_of(root, tg_outer_axis(kernel, operand)));
    return tg_emit_mul(e, count, chunks_in_row(root, operand));
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    return tg_emit_ceil_div(root->frame->e, count_chunks(root, variant->details), tg_i64(root->frame->e, THREADS));
}

/* An element beyond the row's end is read from the last one's place, so no load needs a branch. */
static LLVMValueRef compute_chunk(tg_point *row, const tg_operand_plan *operand, int axis, LLVMValueRef first) {
    tg_emitter *e = row->frame->e;
    tg_dtype dtype = operand->value->dtype;
    LLVMValueRef zero = LLVMConstNull(tg_memory_type(e, dtype)), chunk = tg_emit_splat(e, zero, operand->lanes);
    LLVMValueRef last = tg_int_k(e, LLVMSub, tg_emit_room(e, first, length_of(row, axis), operand->lanes), 1);
    for (int lane = 0; lane < operand->lanes; lane++) {
        LLVMValueRef place = tg_emit_convert(e, LLVMZExt, tg_emit_min(e, tg_i32(e, lane), last), e->i64);
        tg_point point = tg_point_at(row, axis, tg_emit_add(e, first, place));
        LLVMValueRef value = tg_emit_to_memory(e, dtype, tg_emit_expr(&point, operand->unpacked));
        value = tg_emit_select(e, tg_icmp_k(e, LLVMIntSGE, last, lane), value, zero);
        chunk = LLVMBuildInsertElement(e->builder, chunk, value, tg_i32(e, lane), "");
    }
    return chunk;
}

static void emit_thread(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    const tg_operand_plan *operand = variant->details;
    int inner = tg_inner_axis(kernel, operand), outer = tg_outer_axis(kernel, operand);
    LLVMValueRef number = tg_int_k(e, LLVMMul, tg_emit_block_number(e), THREADS);
    number = tg_emit_add(e, number, tg_emit_thread_number(e));
    tg_branch inside = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, number, count_chunks(root, operand)));
    {
        LLVMValueRef chunks = chunks_in_row(root, operand), rows = length_of(root, outer);
        LLVMValueRef first = tg_int_k(e, LLVMMul, tg_emit_binary(e, LLVMURem, number, chunks), operand->lanes);
        number = tg_emit_binary(e, LLVMUDiv, number, chunks);
        tg_point matrix = tg_point_unravel(root, tg_emit_binary(e, LLVMUDiv, number, rows), kernel->parallel_count,
                                           unbatched_axes(kernel, operand));
        tg_point row = tg_point_at(&matrix, outer, tg_emit_binary(e, LLVMURem, number, rows));
        LLVMValueRef chunk = compute_chunk(&row, operand, inner, first);
        tg_point start = tg_point_at(&row, inner, first);
        tg_expr load = operand->value;
        tg_store_cells(e, chunk,
                       tg_emit_address(e, tg_memory_type(e, load->dtype), root->frame->buffers[load->buffer],
                                       tg_emit_size(&start, load->index)));
    }
    tg_emit_end_if(e, &inside);
}

tg_cuda_variant tg_pack_launch(const tg_operand_plan *operand) {
    return (tg_cuda_variant){.threads = THREADS, .details = operand, .count_blocks = count_blocks, .emit = emit_thread};
}
