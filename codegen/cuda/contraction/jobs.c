/* Numbers the jobs of a contraction. */
#include "codegen/cuda/contraction/block.h"
#include "codegen/emit/cut.h"
#include "codegen/math/elementwise.h"

/* Tiles go down a band of this many before they go across, so that those that run together share lines of L2. */
enum { BAND_TILES = 16 };

tg_tile_block tg_start_block(tg_emitter *e, const tg_contraction_plan *plan, LLVMValueRef shared, int sum_count) {
    return (tg_tile_block){.e = e,
                           .plan = plan,
                           .thread = tg_emit_convert(e, LLVMTrunc, tg_emit_thread_number(e), e->i32),
                           .shared = shared,
                           .sums = TG_NEW(e->arena, LLVMValueRef, sum_count)};
}

static tg_cut cut_lines(tg_point *root, const tg_contraction_plan *plan, int side) {
    const tg_frame *frame = root->frame;
    LLVMValueRef lines = tg_emit_size(root, tg_line_count(frame->sizes, frame->kernel, plan->operands[side].axis));
    return tg_cut_into(frame->e, lines, tg_i64(frame->e, plan->shape.lines[side]));
}

LLVMValueRef tg_emit_tile_count(tg_point *root, const tg_contraction_plan *plan) {
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef count = tg_emit_volume(root, kernel->parallel_count, tg_matrix_axes(kernel));
    for (int side = 0; side < TG_SIDES; side++)
        count = tg_emit_mul(root->frame->e, count, cut_lines(root, plan, side).count);
    return count;
}

LLVMValueRef tg_emit_job_count(tg_point *root, const tg_cuda_variant *variant) {
    const tg_contraction_plan *plan = variant->details;
    LLVMValueRef tiles = tg_emit_tile_count(root, plan);
    return tg_emit_mul(root->frame->e, tiles, tg_emit_size(root, plan->split.parts));
}

/* Takes the lowest digit off `*number`. */
static LLVMValueRef take_digit(tg_emitter *e, LLVMValueRef *number, LLVMValueRef base) {
    LLVMValueRef digit = tg_emit_binary(e, LLVMURem, *number, base);
    *number = tg_emit_binary(e, LLVMUDiv, *number, base);
    return digit;
}

static void locate_tile(tg_tile_block *b, tg_point *root, LLVMValueRef batch) {
    tg_emitter *e = b->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_cut rows = cut_lines(root, b->plan, TG_LEFT), columns = cut_lines(root, b->plan, TG_RIGHT);
    LLVMValueRef band = take_digit(e, &batch, tg_emit_mul(e, rows.count, columns.count));
    LLVMValueRef column = take_digit(e, &band, tg_int_k(e, LLVMMul, columns.count, BAND_TILES));
    LLVMValueRef top = tg_int_k(e, LLVMMul, band, BAND_TILES);
    LLVMValueRef row = take_digit(e, &column, tg_emit_min(e, tg_emit_sub(e, rows.count, top), tg_i64(e, BAND_TILES)));
    b->first_line[TG_LEFT] = tg_emit_mul(e, tg_emit_add(e, top, row), rows.block);
    b->first_line[TG_RIGHT] = tg_emit_mul(e, column, columns.block);
    b->line_count[TG_LEFT] = rows.length;
    b->line_count[TG_RIGHT] = columns.length;
    b->batch = tg_point_unravel(root, batch, kernel->parallel_count, tg_matrix_axes(kernel));
}

void tg_take_job(tg_tile_block *b, tg_point *root, LLVMValueRef job) {
    tg_emitter *e = b->e;
    const tg_kernel *kernel = root->frame->kernel;
    b->job = job;
    b->parts = tg_emit_size(root, b->plan->split.parts);
    b->first_depth = tg_i64(e, 0);
    b->end_depth = tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]);
    if (tg_may_split(b->plan)) {
        LLVMValueRef share = tg_emit_size(root, b->plan->split.share);
        b->first_depth = tg_emit_mul(e, take_digit(e, &job, b->parts), share);
        b->end_depth = tg_emit_min(e, tg_emit_add(e, b->first_depth, share), b->end_depth);
    }
    locate_tile(b, root, job);
}
