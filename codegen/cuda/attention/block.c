/* Which queries a block has, and which of their scores and outputs a thread. */
#include "codegen/cuda/attention/block.h"

static tg_axis_set matrix_axes(const tg_kernel *kernel) {
    return tg_axis_bit(kernel->attention.row_axis) | tg_axis_bit(kernel->parallel_count - 1);
}

tg_attention_block tg_start_attention_block(tg_point *root, const tg_attention_plan *plan) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_attention_block b = {.e = e, .kernel = kernel, .plan = plan, .shared = tg_emit_shared_memory(e), .batch = *root};
    b.thread = tg_emit_convert(e, LLVMTrunc, tg_emit_thread_number(e), e->i32);
    b.row_count = tg_emit_size(root, kernel->extents[kernel->attention.row_axis]);
    b.key_count = tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]);
    return b;
}

LLVMValueRef tg_count_batches(tg_point *root) {
    return tg_emit_volume(root, root->frame->kernel->parallel_count, matrix_axes(root->frame->kernel));
}

LLVMValueRef tg_count_row_tiles(tg_point *root, const tg_attention_plan *plan) {
    const tg_frame *frame = root->frame;
    LLVMValueRef rows = tg_emit_size(root, frame->kernel->extents[frame->kernel->attention.row_axis]);
    return tg_emit_ceil_div(frame->e, rows, tg_i64(frame->e, tg_tile_rows(plan)));
}

LLVMValueRef tg_count_all_tiles(tg_point *root, const tg_attention_plan *plan) {
    LLVMValueRef batches = tg_count_batches(root);
    return tg_emit_mul(root->frame->e, batches, tg_count_row_tiles(root, plan));
}

void tg_locate_row_tile(tg_attention_block *b, tg_point *root, LLVMValueRef batch, LLVMValueRef row_tile) {
    b->first_row = tg_int_k(b->e, LLVMMul, row_tile, tg_tile_rows(b->plan));
    b->batch = tg_point_unravel(root, batch, b->kernel->parallel_count, matrix_axes(b->kernel));
}

void tg_locate_numbered_tile(tg_attention_block *b, tg_point *root, LLVMValueRef number) {
    LLVMValueRef tiles = tg_count_row_tiles(root, b->plan), batch = tg_emit_binary(b->e, LLVMUDiv, number, tiles);
    tg_locate_row_tile(b, root, batch, tg_emit_binary(b->e, LLVMURem, number, tiles));
}

bool tg_tiles_fit(const tg_frame *frame, int axis, int length) {
    tg_size extent = frame->kernel->extents[axis];
    return tg_size_is(tg_size_mod(frame->sizes, extent, tg_size_constant(frame->sizes, length)), 0);
}

LLVMValueRef tg_warp_first_row(const tg_attention_block *b) {
    return tg_int_k(b->e, LLVMMul, tg_emit_digit(b->e, b->thread, TG_WARP, b->plan->warps), b->plan->warp_rows);
}

LLVMValueRef tg_warp_has_rows(const tg_attention_block *b) {
    tg_emitter *e = b->e;
    int rows = tg_tile_rows(b->plan);
    LLVMValueRef first = tg_warp_first_row(b);
    return tg_emit_icmp(e, LLVMIntSLT, first, tg_emit_room(e, b->first_row, b->row_count, rows));
}

tg_coordinate tg_held_row(const tg_attention_block *b, int row) {
    int lanes = tg_lanes_per_row(b->plan), rows_at_once = TG_WARP / lanes;
    LLVMValueRef first = tg_warp_first_row(b);
    return (tg_coordinate){tg_emit_add(b->e, first, tg_emit_digit(b->e, b->thread, lanes, rows_at_once)),
                           row * rows_at_once};
}

tg_coordinate tg_held_column(const tg_attention_block *b, const tg_held_matrix *m, int column) {
    int lanes = tg_lanes_per_row(b->plan);
    return (tg_coordinate){tg_int_k(b->e, LLVMMul, tg_emit_digit(b->e, b->thread, 1, lanes), m->run),
                           column / m->run * m->run * lanes + column % m->run};
}

void tg_fill_held(tg_emitter *e, const tg_held_matrix *m, LLVMValueRef value) {
    for (int i = 0; i < m->rows * m->columns; i++) tg_emit_set(e, m->variables[i], value);
}

LLVMValueRef tg_get_held(tg_emitter *e, const tg_held_matrix *m, int row, int column, int lanes) {
    LLVMValueRef run = tg_emit_splat(e, tg_emit_get(e, tg_held_at(m, row, column)), lanes);
    for (int i = 1; i < lanes; i++)
        run = LLVMBuildInsertElement(e->builder, run, tg_emit_get(e, tg_held_at(m, row, column + i)), tg_i32(e, i), "");
    return run;
}

LLVMValueRef tg_counter_at(tg_emitter *e, LLVMValueRef first, tg_coordinate x) {
    return tg_int_k(e, LLVMAdd, tg_emit_add(e, first, tg_emit_convert(e, LLVMZExt, x.base, e->i64)), x.shift);
}

LLVMValueRef tg_count_steps(const tg_attention_block *b) {
    tg_emitter *e = b->e;
    return tg_emit_convert(e, LLVMTrunc, tg_emit_ceil_div(e, b->key_count, tg_i64(e, b->plan->step_keys)), e->i32);
}

LLVMValueRef tg_first_key(const tg_attention_block *b, LLVMValueRef step) {
    return tg_int_k(b->e, LLVMMul, tg_emit_convert(b->e, LLVMZExt, step, b->e->i64), b->plan->step_keys);
}
