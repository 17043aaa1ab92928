/* Few queries against many keys would leave most of the card idle, as in decoding. So the keys are cut into parts, each
 * for a block of its own, whose threads leave their variables in scratch memory. A second launch merges the parts in
 * order, and finishes. The cut depends on the shape alone. */
#include "codegen/cuda/attention/block.h"

enum { FILLING_BLOCKS = 256, MOST_PARTS = 16, CHUNK = TG_ACCESS_BYTES / sizeof(float) };
/* A part must take longer than the merge that it adds. */
enum { FEWEST_STEPS = 2, FEWEST_STEPS_ON_TENSOR_CORES = 4 };

/* Its outputs, and a maximum and a total for each row. */
static int variables_per_thread(const tg_attention_plan *plan) {
    int rows = plan->warp_rows * tg_lanes_per_row(plan) / TG_WARP;
    return rows * (plan->operands[TG_VALUES].padded_width / tg_lanes_per_row(plan) + 2);
}

static int floats_per_block(const tg_attention_plan *plan) {
    return plan->warps * TG_WARP * variables_per_thread(plan);
}

tg_size tg_plan_parts(tg_sizes *sizes, const tg_kernel *kernel, const tg_attention_plan *plan) {
    if (kernel->is_one_launch) return NULL;
    tg_size one = tg_size_constant(sizes, 1);
    tg_size tiles = tg_size_max(sizes, tg_row_tile_count(sizes, kernel, tg_tile_rows(plan)), one);
    int fewest_keys = plan->step_keys * (plan->on_tensor_cores ? FEWEST_STEPS_ON_TENSOR_CORES : FEWEST_STEPS);
    tg_size parts = tg_size_div(sizes, kernel->extents[tg_sweep_axis(kernel)], tg_size_constant(sizes, fewest_keys));
    parts = tg_size_min(sizes, parts, tg_size_div(sizes, tg_size_constant(sizes, FILLING_BLOCKS), tiles));
    parts = tg_size_min(sizes, parts, tg_size_constant(sizes, MOST_PARTS));
    return parts->highest > 1 ? tg_size_max(sizes, parts, one) : NULL;
}

void tg_narrow_to_part(tg_attention_block *b, LLVMValueRef part, LLVMValueRef parts) {
    tg_emitter *e = b->e;
    LLVMValueRef steps = tg_emit_ceil_div(e, tg_count_steps(b), tg_emit_convert(e, LLVMTrunc, parts, e->i32));
    LLVMValueRef first = tg_emit_mul(e, steps, tg_emit_convert(e, LLVMTrunc, part, e->i32));
    b->span.begin = tg_emit_max(e, b->span.begin, first);
    b->span.end = tg_emit_min(e, b->span.end, tg_emit_add(e, first, steps));
}

static LLVMValueRef variable_at(const tg_attention_block *b, int number) {
    int beyond = number - b->outputs.rows * b->outputs.columns;
    if (beyond < 0) return b->outputs.variables[number];
    return (beyond % 2 ? b->totals : b->highest)[beyond / 2];
}

/* Threads have their chunks side by side. */
static LLVMValueRef chunk_address(const tg_attention_block *b, LLVMValueRef block, int first_variable) {
    tg_emitter *e = b->e;
    const tg_frame *frame = b->batch.frame;
    tg_coordinate own = {tg_int_k(e, LLVMMul, b->thread, CHUNK), first_variable * b->plan->warps * TG_WARP};
    LLVMValueRef place = tg_counter_at(e, tg_int_k(e, LLVMMul, block, floats_per_block(b->plan)), own);
    return tg_emit_address(e, e->f32, frame->buffers[frame->kernel->buffers.count - 1], place);
}

void tg_save_part(const tg_attention_block *b, LLVMValueRef block) {
    tg_emitter *e = b->e;
    for (int first = 0; first < variables_per_thread(b->plan); first += CHUNK) {
        LLVMValueRef chunk = LLVMGetPoison(LLVMVectorType(e->f32, CHUNK));
        for (int i = 0; i < CHUNK; i++)
            chunk =
                LLVMBuildInsertElement(e->builder, chunk, tg_emit_get(e, variable_at(b, first + i)), tg_i32(e, i), "");
        tg_store_cells(e, chunk, chunk_address(b, block, first));
    }
}

/* `other` has the block's layout, and variables of its own. */
static void load_part(const tg_attention_block *other, LLVMValueRef block) {
    tg_emitter *e = other->e;
    for (int first = 0; first < variables_per_thread(other->plan); first += CHUNK) {
        LLVMValueRef chunk = tg_load_cells(e, e->f32, CHUNK, chunk_address(other, block, first));
        for (int i = 0; i < CHUNK; i++) tg_emit_set(e, variable_at(other, first + i), tg_emit_lanes(e, chunk, i, 0));
    }
}

static void emit_merge(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    tg_attention_block b = tg_start_attention_block(root, variant->details);
    LLVMValueRef tile = tg_emit_block_number(e), parts = tg_emit_size(root, b.plan->parts);
    tg_locate_numbered_tile(&b, root, tile);
    tg_branch has_rows = tg_emit_if(e, tg_warp_has_rows(&b));
    tg_attention_block other = b;
    tg_start_softmax(&b);
    tg_start_softmax(&other);
    LLVMValueRef first = tg_emit_mul(e, tile, parts);
    tg_loop block = tg_emit_for(e, "part", first, tg_emit_add(e, first, parts), tg_i64(e, 1));
    load_part(&other, block.index);
    tg_merge_softmax(&b, &other);
    tg_emit_end_for(e, &block);
    tg_finish_attention(&b);
    tg_emit_end_if(e, &has_rows);
}

static LLVMValueRef count_merges(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_attention_plan *plan = variant->details;
    LLVMValueRef is_cut = tg_icmp_k(e, LLVMIntSGT, tg_emit_size(root, plan->parts), 1);
    return tg_emit_select(e, is_cut, tg_count_all_tiles(root, plan), tg_i64(e, 0));
}

tg_cuda_variant tg_before_merge(tg_sizes *sizes, const tg_kernel *kernel, tg_cuda_variant variant) {
    const tg_attention_plan *plan = variant.details;
    tg_cuda_variant merge = {.name = tg_arena_printf(sizes->arena, "merge_for_%s", variant.name),
                             .threads = variant.threads,
                             .shared_bytes = tg_layout_end(&plan->statistics),
                             .details = plan,
                             .count_blocks = count_merges,
                             .emit = emit_merge};
    variant.next = tg_arena_copy(sizes->arena, &merge, sizeof merge);
    tg_size blocks = tg_size_mul(sizes, tg_row_tile_count(sizes, kernel, tg_tile_rows(plan)), plan->parts);
    tg_size further_parts = tg_size_sub(sizes, plan->parts, tg_size_constant(sizes, 1));
    blocks = tg_size_select(sizes, further_parts, tg_size_constant(sizes, 0), blocks);
    tg_size floats = tg_size_mul(sizes, blocks, tg_size_constant(sizes, floats_per_block(plan)));
    TG_PUSH(sizes->arena, &variant.scratch, (tg_cuda_scratch){.dtype = TG_F32, .elements = floats});
    return variant;
}
