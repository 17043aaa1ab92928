/* What one block of a contraction does:
 *
 *     for each step of the depth
 *         start to bring in the operands of a later step (staging.c)
 *         add this step's products to the sums in registers (fma.c or mma.c)
 *     pass the sums through shared memory
 *     for each row, run the fused tail and store
 *
 * The order of the additions depends on nothing but the tile's shape. */
#include "codegen/cuda/contraction/block.h"

#include "codegen/emit/cut.h"
#include "codegen/math/elementwise.h"

/* Blocks go down a band of this many tiles before they go across, so that those that run together share lines of L2. */
enum { BAND_TILES = 16 };

static tg_cut cut_lines(tg_point *root, const tg_contraction_plan *plan, int side) {
    const tg_frame *frame = root->frame;
    LLVMValueRef lines = tg_emit_size(root, tg_line_count(frame->sizes, frame->kernel, plan->operands[side].axis));
    return tg_cut_into(frame->e, lines, tg_i64(frame->e, plan->shape.lines[side]));
}

LLVMValueRef tg_count_contraction_blocks(tg_point *root, const tg_cuda_variant *variant) {
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef count = tg_emit_volume(root, kernel->parallel_count, tg_matrix_axes(kernel));
    for (int side = 0; side < TG_SIDES; side++)
        count = tg_emit_mul(root->frame->e, count, cut_lines(root, variant->details, side).count);
    return count;
}

/* Takes the lowest digit off `*number`. */
static LLVMValueRef take_digit(tg_emitter *e, LLVMValueRef *number, LLVMValueRef base) {
    LLVMValueRef digit = tg_emit_binary(e, LLVMURem, *number, base);
    *number = tg_emit_binary(e, LLVMUDiv, *number, base);
    return digit;
}

static void locate_tile(tg_tile_block *b, tg_point *root) {
    tg_emitter *e = b->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_cut rows = cut_lines(root, b->plan, TG_LEFT), columns = cut_lines(root, b->plan, TG_RIGHT);
    LLVMValueRef batch = tg_emit_block_number(e);
    LLVMValueRef band = take_digit(e, &batch, tg_emit_mul(e, rows.count, columns.count));
    LLVMValueRef column = take_digit(e, &band, tg_int_k(e, LLVMMul, columns.count, BAND_TILES));
    LLVMValueRef top = tg_int_k(e, LLVMMul, band, BAND_TILES);
    LLVMValueRef row = take_digit(e, &column, tg_emit_min(e, tg_emit_sub(e, rows.count, top), tg_i64(e, BAND_TILES)));
    b->first_line[TG_LEFT] = tg_emit_mul(e, tg_emit_add(e, top, row), rows.block);
    b->first_line[TG_RIGHT] = tg_emit_mul(e, column, columns.block);
    b->line_count[TG_LEFT] = rows.length;
    b->line_count[TG_RIGHT] = columns.length;
    b->depth = tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]);
    b->batch = tg_point_unravel(root, batch, kernel->parallel_count, tg_matrix_axes(kernel));
}

/* The loop counts the depth that is being brought in. Its first steps only fill the ring, so the operands' code is
 * emitted once. Each step fills the stage that the one before has read, so one barrier keeps readers and writers apart.
 */
static void emit_steps(tg_tile_block *b, const tg_multiplier *multiplier) {
    tg_emitter *e = b->e;
    const tg_contraction_plan *plan = b->plan;
    int lead = (plan->stages - 1) * plan->depth;
    LLVMValueRef zero = tg_i64(e, 0), free_offset = tg_emit_variable(e, tg_i32(e, 0));
    LLVMValueRef is_empty = tg_emit_icmp(e, LLVMIntEQ, b->depth, zero);
    LLVMValueRef end = tg_emit_select(e, is_empty, zero, tg_int_k(e, LLVMAdd, b->depth, lead));
    tg_loop ahead = tg_emit_for(e, "ahead", zero, end, tg_i64(e, plan->depth));
    {
        LLVMValueRef offset = tg_emit_get(e, free_offset);
        LLVMValueRef filling = tg_emit_address(e, e->i8, b->shared, offset);
        LLVMValueRef wraps = tg_icmp_k(e, LLVMIntEQ, offset, (plan->stages - 1) * plan->stage_bytes);
        offset = tg_emit_select(e, wraps, tg_i32(e, 0), tg_int_k(e, LLVMAdd, offset, plan->stage_bytes));
        tg_emit_set(e, free_offset, offset);

        tg_await_copies(b);
        tg_emit_barrier(e);
        tg_start_copies(b, filling, ahead.index);
        tg_point *fetched[TG_SIDES] = {0};
        for (int side = 0; side < TG_SIDES; side++)
            if (!plan->operands[side].copied) fetched[side] = tg_fetch_operand(b, side, ahead.index);

        tg_branch filled = tg_emit_if(e, tg_icmp_k(e, LLVMIntSGE, ahead.index, lead));
        multiplier->add_products(b, tg_emit_address(e, e->i8, b->shared, offset));
        tg_emit_end_if(e, &filled);

        /* Without the branch, the assembler would move this work up, to wait for the loads before the products. */
        tg_branch needed = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, ahead.index, b->depth));
        for (int side = 0; side < TG_SIDES; side++)
            if (fetched[side]) tg_deposit_operand(b, side, filling, ahead.index, fetched[side]);
        tg_emit_end_if(e, &needed);
    }
    tg_emit_end_for(e, &ahead);
}

static LLVMValueRef add_slices(const tg_tile_block *b, LLVMValueRef row, LLVMValueRef column, int lanes) {
    LLVMValueRef total = NULL;
    for (int slice = 0; slice < b->plan->shape.slices; slice++) {
        tg_coordinate slice_row = {row, slice * b->plan->shape.lines[TG_LEFT]};
        LLVMValueRef cell = tg_sum_cell(b, slice_row, (tg_coordinate){column, 0});
        LLVMValueRef sum = tg_load_cells(b->e, LLVMGetAllocatedType(b->sums[0]), lanes, cell);
        total = total ? tg_emit_add(b->e, total, sum) : sum;
    }
    return total;
}

static LLVMValueRef lines_in_tile(const tg_tile_block *b, int side) {
    return tg_emit_room(b->e, b->first_line[side], b->line_count[side], b->plan->shape.lines[side]);
}

static LLVMValueRef line_counter(const tg_tile_block *b, int side, LLVMValueRef line) {
    return tg_emit_add(b->e, b->first_line[side], tg_emit_convert(b->e, LLVMZExt, line, b->e->i64));
}

/* Neighbouring threads take neighbouring columns, and each keeps to its own. */
static void emit_tail(tg_tile_block *b) {
    tg_emitter *e = b->e;
    const tg_kernel *kernel = b->batch.frame->kernel;
    const tg_contraction *c = &kernel->contraction;
    int lanes = b->plan->tail_lanes, per_row = b->plan->shape.lines[TG_RIGHT] / lanes;
    LLVMValueRef j = tg_int_k(e, LLVMMul, tg_emit_digit(e, b->thread, 1, per_row), lanes);
    tg_branch inside = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, j, lines_in_tile(b, TG_RIGHT)));
    LLVMValueRef counter = line_counter(b, TG_RIGHT, j), rows = lines_in_tile(b, TG_LEFT);
    tg_point column = lanes > 1 ? tg_point_across(&b->batch, c->column_axis, counter, lanes, NULL)
                                : tg_point_at(&b->batch, c->column_axis, counter);
    column.aligned = lanes > 1;
    tg_loop i =
        tg_emit_for(e, "row", tg_int_k(e, LLVMUDiv, b->thread, per_row), rows, tg_i32(e, b->plan->threads / per_row));
    {
        tg_point point = tg_point_at(&column, c->row_axis, line_counter(b, TG_LEFT, i.index));
        tg_point_bind(&point, c->product, add_slices(b, i.index, j, point.lanes));
        for (int k = 0; k < kernel->stores.count; k++) tg_emit_kernel_store(&point, &kernel->stores.items[k]);
    }
    tg_emit_end_for(e, &i);
    tg_emit_end_if(e, &inside);
}

void tg_emit_contraction_block(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_contraction_plan *plan = variant->details;
    const tg_multiplier *multiplier = plan->on_tensor_cores ? &tg_mma_multiplier : &tg_fma_multiplier;
    tg_tile_block b = {.e = e, .plan = plan, .shared = tg_emit_shared_memory(e)};
    b.thread = tg_emit_convert(e, LLVMTrunc, tg_emit_thread_number(e), e->i32);
    locate_tile(&b, root);

    int count = plan->shape.lines[TG_LEFT] * plan->shape.lines[TG_RIGHT] * plan->shape.slices / plan->threads;
    LLVMValueRef zero = LLVMConstNull(tg_register_type(e, root->frame->kernel->contraction.product->dtype));
    b.sums = TG_NEW(e->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++) b.sums[i] = tg_emit_variable(e, zero);

    emit_steps(&b, multiplier);
    tg_emit_barrier(e);
    multiplier->store_sums(&b);
    tg_emit_barrier(e);
    emit_tail(&b);
}
