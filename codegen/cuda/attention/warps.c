/* Attention on sm_80's instructions, in the manner of FlashAttention-2. A ring of two tiles holds a step's keys and its
 * values, and each is refilled while the warps work on the other:
 *
 *     for each step
 *         start to bring in its values;   scores = queries * keys, and turn them into weights
 *         start to bring in the next keys;   outputs = outputs * factor + weights * values
 */
#include "codegen/cuda/attention/block.h"

static void await_tile(tg_emitter *e) {
    tg_emit_await_copies(e, 0);
    tg_emit_barrier(e);
}

static void start_keys(tg_attention_block *b, LLVMValueRef step) {
    tg_branch more = tg_emit_if(b->e, tg_emit_icmp(b->e, LLVMIntSLT, step, b->span.end));
    tg_stage_operand(b, TG_KEYS, tg_first_key(b, step));
    tg_emit_end_if(b->e, &more);
    tg_emit_commit_copies(b->e);
}

/* A warp that has no rows only helps to bring in tiles. The branches for that stay even where every warp has rows:
 * without them, the assembler puts off summing the weights, and runs out of registers. */
static void emit_steps(tg_attention_block *b, const tg_attention_multiplier *multiplier) {
    tg_emitter *e = b->e;
    LLVMValueRef has_rows = tg_warp_has_rows(b);
    start_keys(b, b->span.begin);
    await_tile(e);
    const LLVMValueRef *held_queries = multiplier->hold_queries ? multiplier->hold_queries(b) : NULL;
    tg_loop step = tg_emit_for(e, "step", b->span.begin, b->span.end, tg_i32(e, 1));
    {
        tg_stage_operand(b, TG_VALUES, tg_first_key(b, step.index));
        tg_emit_commit_copies(e);
        tg_fill_held(e, &b->scores, LLVMGetUndef(e->f32));
        tg_branch scores = tg_emit_if(e, has_rows);
        tg_fill_held(e, &b->scores, LLVMConstNull(e->f32));
        multiplier->score(b, held_queries);
        tg_weigh_keys(b, step.index);
        tg_emit_end_if(e, &scores);
        await_tile(e);

        start_keys(b, tg_int_k(e, LLVMAdd, step.index, 1));
        tg_branch mixes = tg_emit_if(e, has_rows);
        tg_rescale_outputs(b);
        multiplier->mix(b);
        tg_emit_end_if(e, &mixes);
        await_tile(e);
    }
    tg_emit_end_for(e, &step);
}

static void finish(tg_attention_block *b, LLVMValueRef block, LLVMValueRef parts) {
    tg_emitter *e = b->e;
    tg_emit_barrier(e); /* with no step, a warp could still be reading the queries */
    if (!b->plan->parts) {
        tg_finish_attention(b);
        return;
    }
    tg_branch is_whole = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, parts, 1));
    tg_finish_attention(b);
    tg_emit_else(e, &is_whole);
    tg_branch has_rows = tg_emit_if(e, tg_warp_has_rows(b));
    tg_save_part(b, block);
    tg_emit_end_if(e, &has_rows);
    tg_emit_end_if(e, &is_whole);
}

static LLVMValueRef count_parts(tg_point *root, const tg_attention_plan *plan) {
    return plan->parts ? tg_emit_size(root, plan->parts) : tg_i64(root->frame->e, 1);
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    LLVMValueRef tiles = tg_count_all_tiles(root, variant->details);
    return tg_emit_mul(root->frame->e, tiles, count_parts(root, variant->details));
}

/* The last queries go first, since under a causal mask they take longest. */
static void emit_block(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_attention_plan *plan = variant->details;
    tg_attention_block b = tg_start_attention_block(root, plan);
    LLVMValueRef last = tg_int_k(e, LLVMSub, count_blocks(root, variant), 1), parts = count_parts(root, plan);
    /* A grid is shorter than 2^31, and knowing that saves registers. */
    LLVMValueRef block = tg_int_k(e, LLVMAnd, tg_emit_sub(e, last, tg_emit_block_number(e)), INT32_MAX);
    tg_locate_numbered_tile(&b, root, tg_emit_binary(e, LLVMUDiv, block, parts));

    tg_stage_operand(&b, TG_QUERIES, b.first_row);
    if (plan->is_surveyed) {
        tg_magnitudes magnitudes = tg_read_survey(&b);
        b.span = tg_find_key_span(&b, &magnitudes);
    } else {
        b.span = tg_find_key_span_alone(&b);
    }
    if (plan->parts) tg_narrow_to_part(&b, tg_emit_binary(e, LLVMURem, block, parts), parts);
    tg_start_softmax(&b);
    emit_steps(&b, plan->on_tensor_cores ? &tg_attention_mma : &tg_attention_fma);
    finish(&b, block, parts);
}

/* Rows are an even number of 16-byte chunks, so with one more, any eight neighbours start in different banks. */
static int place_operands(tg_attention_plan *plan) {
    int element_bytes = (int)tg_dtype_size(plan->dtype), end_bytes = 0;
    for (int i = 0; i < TG_ATTENTION_OPERANDS; i++) {
        tg_attention_operand *operand = &plan->operands[i];
        int rows = operand->turned ? operand->padded_width : operand->lines;
        int columns = (operand->turned ? operand->lines : operand->padded_width) + TG_ACCESS_BYTES / element_bytes;
        operand->layout = (tg_tile_layout){end_bytes, element_bytes, rows, columns, 1, 1, 1};
        end_bytes = tg_layout_end(&operand->layout);
    }
    if (plan->on_tensor_cores) return end_bytes;
    int columns = plan->step_keys + tg_lanes_per_row(plan);
    plan->weights = (tg_tile_layout){end_bytes, element_bytes, tg_tile_rows(plan), columns, 1, 1, 1};
    return tg_layout_end(&plan->weights);
}

/* The outputs take the place of the operands. */
tg_cuda_variant tg_attention_by_warps(tg_arena *arena, tg_attention_plan plan) {
    int operand_bytes = place_operands(&plan), output_bytes = tg_place_attention_outputs(&plan, 0);
    return (tg_cuda_variant){
        .name = tg_arena_printf(arena, "%s_%dx%d", plan.on_tensor_cores ? "mma" : "fma", tg_tile_rows(&plan),
                                plan.step_keys),
        .threads = plan.warps * TG_WARP,
        .shared_bytes = (int)tg_max(operand_bytes, output_bytes),
        .details = tg_arena_copy(arena, &plan, sizeof plan),
        .count_blocks = count_blocks,
        .emit = emit_block,
    };
}
