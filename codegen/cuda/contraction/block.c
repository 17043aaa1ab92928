/* What a block does whose threads all take the same part:
 *
 *     for each step of the depth
 *         start to bring in the operands of a later step (staging.c)
 *         add this step's products to the sums in registers (fma.c or mma.c)
 *     pass the sums through shared memory
 *     for each row, run the fused tail and store (tail.c)
 *
 * The order of the additions depends on nothing but the tile's shape and the split of the depth. */
#include "codegen/cuda/contraction/block.h"

#include "codegen/math/elementwise.h"

/* Waits for the copies to the stage that is read next, and starts those to the one that was read last. */
static void turn_ring(tg_tile_block *b, LLVMValueRef filling, LLVMValueRef depth) {
    tg_emitter *e = b->e;
    bool copies = tg_count_transport(b->plan, TG_COPIED);
    if (copies) tg_emit_await_copies(e, b->plan->stages - 2);
    tg_emit_barrier(e);
    if (!copies) return;
    tg_branch more = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, depth, b->end_depth));
    tg_copy_operands(b, filling, depth);
    tg_emit_end_if(e, &more);
    tg_emit_commit_copies(e); /* an empty group counts too, so that the wait is the same in every step */
}

/* The loop counts the depth that is being brought in. Its first steps only fill the ring, so the operands' code is
 * emitted once. Each step fills the stage that the one before has read, so one barrier keeps readers and writers apart.
 */
static void emit_steps(tg_tile_block *b, const tg_multiplier *multiplier) {
    tg_emitter *e = b->e;
    const tg_contraction_plan *plan = b->plan;
    int lead = (plan->stages - 1) * plan->depth;
    LLVMValueRef free_offset = tg_emit_variable(e, tg_i32(e, 0)),
                 filled_from = tg_int_k(e, LLVMAdd, b->first_depth, lead);
    LLVMValueRef is_empty = tg_emit_icmp(e, LLVMIntEQ, b->end_depth, b->first_depth);
    LLVMValueRef end = tg_emit_select(e, is_empty, b->first_depth, tg_int_k(e, LLVMAdd, b->end_depth, lead));
    tg_loop ahead = tg_emit_for(e, "ahead", b->first_depth, end, tg_i64(e, plan->depth));
    {
        LLVMValueRef offset = tg_emit_get(e, free_offset);
        LLVMValueRef filling = tg_emit_address(e, e->i8, b->shared, offset);
        LLVMValueRef wraps = tg_icmp_k(e, LLVMIntEQ, offset, (plan->stages - 1) * plan->stage_bytes);
        offset = tg_emit_select(e, wraps, tg_i32(e, 0), tg_int_k(e, LLVMAdd, offset, plan->stage_bytes));
        tg_emit_set(e, free_offset, offset);

        turn_ring(b, filling, ahead.index);
        tg_point *fetched[TG_SIDES] = {0};
        for (int side = 0; side < TG_SIDES; side++)
            if (plan->operands[side].transport == TG_FETCHED) fetched[side] = tg_fetch_operand(b, side, ahead.index);

        tg_branch filled = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSGE, ahead.index, filled_from));
        multiplier->add_products(b, tg_emit_address(e, e->i8, b->shared, offset));
        tg_emit_end_if(e, &filled);

        /* Without the branch, the assembler would move this work up, to wait for the loads before the products. */
        tg_branch needed = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, ahead.index, b->end_depth));
        for (int side = 0; side < TG_SIDES; side++)
            if (fetched[side]) tg_deposit_operand(b, side, filling, ahead.index, fetched[side]);
        tg_emit_end_if(e, &needed);
    }
    tg_emit_end_for(e, &ahead);
}

static void emit_block(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_contraction_plan *plan = variant->details;
    const tg_tile_shape *shape = &plan->shape;
    const tg_multiplier *multiplier = plan->by == TG_BY_WARPS ? &tg_mma_multiplier : &tg_fma_multiplier;
    int count = tg_tile_area(shape) * shape->slices / plan->threads;
    tg_tile_block b = tg_start_block(e, plan, tg_emit_shared_memory(e), count);
    tg_take_job(&b, root, tg_emit_block_number(e));
    LLVMValueRef zero = LLVMConstNull(tg_register_type(e, plan->finished->dtype));
    for (int i = 0; i < count; i++) b.sums[i] = tg_emit_variable(e, zero);

    emit_steps(&b, multiplier);
    tg_emit_barrier(e);
    multiplier->store_sums(&b);
    tg_emit_barrier(e);
    tg_finish_patch(&b, &(tg_patch){b.shared,
                                    b.thread,
                                    {tg_i32(e, 0), tg_i32(e, 0)},
                                    plan->threads,
                                    {shape->lines[TG_LEFT], shape->lines[TG_RIGHT]}});
}

tg_cuda_variant tg_block_launch(const tg_contraction_plan *plan) {
    return (tg_cuda_variant){.threads = plan->threads,
                             .shared_bytes =
                                 (int)tg_max(plan->stages * plan->stage_bytes, tg_layout_bytes(&plan->sums)),
                             .details = plan,
                             .count_blocks = tg_emit_job_count,
                             .emit = emit_block};
}
