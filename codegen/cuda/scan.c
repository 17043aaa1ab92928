/* Scans on a GPU. A team takes one block of one line: up to a warp for a row, which it scans by exchanges, and one
 * thread for a column. The graph has cut a long axis into blocks. */
#include "codegen/emit/scan.h"

#include "codegen/cuda/device.h"
#include "codegen/cuda/scan/scans.h"
#include "codegen/cuda/schedule.h"
#include "codegen/cuda/segments/bounds.h"
#include "codegen/cuda/team.h"

/* A warp's teams must take the same number of steps, so the blocks of a row, whose last is short, get a warp each. So
 * do segments. */
static LLVMValueRef emit_team_size(tg_point *root) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    if (!kernel->scans_rows) return tg_i64(e, 1);
    if (kernel->has_segments) return tg_i64(e, TG_WARP);
    tg_cut blocks = tg_scan_blocks(root);
    LLVMValueRef size = tg_team_size_for(e, blocks.length, 1, TG_WARP);
    return tg_emit_select(e, tg_emit_icmp(e, LLVMIntSGT, blocks.count, tg_i64(e, 1)), tg_i64(e, TG_WARP), size);
}

static LLVMValueRef emit_line_count(tg_point *root) {
    return tg_emit_volume(root, root->frame->kernel->parallel_count, 0);
}

static LLVMValueRef emit_team_count(tg_point *root) {
    LLVMValueRef blocks = tg_scan_blocks(root).count;
    return tg_emit_mul(root->frame->e, emit_line_count(root), blocks);
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef per_block = tg_emit_binary(e, LLVMUDiv, tg_i64(e, variant->threads), emit_team_size(root));
    return tg_emit_ceil_div(e, emit_team_count(root), per_block);
}

typedef struct running {
    LLVMValueRef own, total;
} running;

/* Each exchange joins two runs of members, of which the upper takes in the total of the lower. No member takes in a
 * later one, so what those beyond the end hold shows only in the last total. */
static running scan_members(const tg_frame *frame, const tg_team *team, LLVMValueRef value) {
    tg_emitter *e = frame->e;
    running r = {value, value};
    for (int distance = 1; distance < TG_WARP && frame->kernel->scans_rows; distance *= 2) {
        LLVMValueRef other = tg_emit_exchange(e, r.total, distance);
        LLVMValueRef is_upper =
            LLVMBuildIsNotNull(e->builder, tg_emit_binary(e, LLVMAnd, team->member, tg_i64(e, distance)), "");
        r.own = tg_emit_select(e, is_upper, tg_scan_combine(frame, other, r.own), r.own);
        LLVMValueRef lower = tg_emit_select(e, is_upper, other, r.total);
        r.total = tg_scan_combine(frame, lower, tg_emit_select(e, is_upper, r.total, other));
    }
    return r;
}

/* A team smaller than a warp takes one step, so it does not matter that its total takes in its neighbours'. */
static void emit_steps(const tg_point *line, const tg_team *team, tg_interval block, LLVMValueRef active) {
    const tg_frame *frame = line->frame;
    tg_emitter *e = frame->e;
    LLVMValueRef carry = tg_emit_variable(e, tg_scan_start(line, block.begin));
    LLVMValueRef last = tg_emit_sub(e, block.end, tg_i64(e, 1));
    tg_loop step = tg_emit_for(e, "scan", block.begin, block.end, team->size);
    {
        LLVMValueRef counter = tg_emit_add(e, step.index, team->member), before = tg_emit_get(e, carry);
        tg_point point = tg_point_at(line, tg_sweep_axis(frame->kernel), tg_emit_min(e, counter, last));
        running r = scan_members(frame, team, tg_emit_expr(&point, frame->kernel->scan->in[0]));
        tg_emit_set(e, carry, tg_scan_combine(frame, before, r.total));
        tg_branch counts =
            tg_emit_if(e, tg_emit_binary(e, LLVMAnd, active, tg_emit_icmp(e, LLVMIntSLE, counter, last)));
        tg_scan_finish(&point, tg_scan_combine(frame, before, r.own));
        tg_emit_end_if(e, &counts);
    }
    tg_emit_end_for(e, &step);
}

/* A team past the end repeats the last one's work, and stores nothing. Neighbouring teams take neighbouring lines. */
static void emit(tg_point *root, const tg_cuda_variant *variant) {
    (void)variant;
    tg_emitter *e = root->frame->e;
    tg_team team = tg_team_of_thread(e, emit_team_size(root), true);
    LLVMValueRef count = emit_team_count(root), lines = emit_line_count(root);
    LLVMValueRef number = tg_emit_add(e, tg_emit_mul(e, tg_emit_block_number(e), team.count), team.number);
    LLVMValueRef active = tg_emit_icmp(e, LLVMIntSLT, number, count);
    number = tg_emit_min(e, number, tg_emit_sub(e, count, tg_i64(e, 1)));
    tg_cut blocks = tg_scan_blocks(root);
    tg_interval block = tg_block_at(e, &blocks, tg_emit_binary(e, LLVMUDiv, number, lines));
    tg_point line =
        tg_point_unravel(root, tg_emit_binary(e, LLVMURem, number, lines), root->frame->kernel->parallel_count, 0);
    emit_steps(&line, &team, root->frame->kernel->has_segments ? tg_own_rows(&line) : block, active);
}

void tg_cuda_scan(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    if (tg_tries(target->experiments, TG_TRY_SCAN) && !kernel->has_segments) {
        tg_scan_columns(variants, sizes, kernel);
        if (!kernel->scan->in[1]) tg_scan_rows(variants, sizes, kernel);
        return;
    }
    tg_cuda_variant variant = {
        .name = "scalar", .threads = TG_BLOCK_THREADS, .count_blocks = count_blocks, .emit = emit};
    TG_PUSH(sizes->arena, variants, variant);
}
