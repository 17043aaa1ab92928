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

/* A warp whose rows are all beyond the edge only helps to bring in tiles. */
static LLVMValueRef warp_has_rows(const tg_attention_block *b) {
    tg_emitter *e = b->e;
    int rows = tg_tile_rows(b->plan);
    if (tg_tiles_fit(b->batch.frame, b->kernel->attention.row_axis, rows)) return LLVMConstAllOnes(e->i1);
    LLVMValueRef first = tg_warp_first_row(b);
    return tg_emit_icmp(e, LLVMIntSLT, first, tg_emit_room(e, b->first_row, b->row_count, rows));
}

static void emit_steps(tg_attention_block *b, const tg_attention_multiplier *multiplier) {
    tg_emitter *e = b->e;
    LLVMValueRef has_rows = warp_has_rows(b);
    start_keys(b, b->span.begin);
    await_tile(e);
    const LLVMValueRef *held_queries = multiplier->hold_queries ? multiplier->hold_queries(b) : NULL;
    tg_loop step = tg_emit_for(e, "step", b->span.begin, b->span.end, tg_i32(e, 1));
    {
        tg_stage_operand(b, TG_VALUES, tg_first_key(b, step.index));
        tg_emit_commit_copies(e);
        for (int i = 0; i < b->scores.rows * b->scores.columns; i++)
            tg_emit_set(e, b->scores.variables[i], LLVMConstNull(e->f32));
        tg_branch scores = tg_emit_if(e, has_rows);
        multiplier->score(b, held_queries);
        tg_weigh_keys(b, step.index);
        if (multiplier->share_weights) multiplier->share_weights(b);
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

/* The last queries go first, since under a causal mask they take longest. */
static void emit_block(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_attention_plan *plan = variant->details;
    tg_attention_block b = tg_start_attention_block(root, plan);
    LLVMValueRef tiles = tg_count_row_tiles(root, plan), number = tg_emit_block_number(e);
    LLVMValueRef from_end = tg_int_k(e, LLVMAdd, tg_emit_binary(e, LLVMURem, number, tiles), 1);
    LLVMValueRef tile = tg_emit_sub(e, tiles, from_end);
    tg_locate_row_tile(&b, root, tg_emit_binary(e, LLVMUDiv, number, tiles), tile);

    tg_stage_operand(&b, TG_QUERIES, b.first_row);
    if (plan->is_surveyed) {
        tg_magnitudes magnitudes = tg_read_survey(&b);
        b.span = tg_find_key_span(&b, &magnitudes);
    } else {
        b.span = tg_find_key_span_alone(&b);
    }
    tg_start_softmax(&b);
    emit_steps(&b, plan->on_tensor_cores ? &tg_attention_mma : &tg_attention_fma);
    tg_emit_barrier(e); /* with no step, a warp could still be reading the queries */
    tg_finish_attention(&b);
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    LLVMValueRef batches = tg_count_batches(root);
    return tg_emit_mul(root->frame->e, batches, tg_count_row_tiles(root, variant->details));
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
