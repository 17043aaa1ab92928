/* Scans across the contiguous axis. A thread takes a vector of columns through one block of the sweep, in order, with
 * the loads of several steps in flight together. The graph has cut a long axis into blocks. */
#include "codegen/cuda/scan/scans.h"
#include "codegen/cuda/thread.h"
#include "codegen/emit/scan.h"

enum { STEPS = 8, RESIDENT_BLOCKS = 2 };
/* An axis that is not cut must be short, or have lines enough to fill the card. */
enum { SHORT_AXIS = 128, AMPLE_LINES = 16384 };

static LLVMValueRef count_vectors(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef lines = tg_emit_volume(root, root->frame->kernel->parallel_count, 0);
    return tg_emit_binary(e, LLVMUDiv, lines, tg_i64(e, tg_max(variant->lanes, 1)));
}

static LLVMValueRef count_threads(tg_point *root, const tg_cuda_variant *variant) {
    LLVMValueRef blocks = tg_scan_blocks(root).count;
    return tg_emit_mul(root->frame->e, count_vectors(root, variant), blocks);
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    return tg_emit_ceil_div(root->frame->e, count_threads(root, variant), tg_i64(root->frame->e, variant->threads));
}

/* A step past the end repeats the last one, and stores nothing. */
static void scan_block(const tg_point *line, tg_interval block) {
    const tg_frame *frame = line->frame;
    tg_emitter *e = frame->e;
    const tg_kernel *kernel = frame->kernel;
    int sweep = tg_sweep_axis(kernel);
    int steps = (int)tg_min(tg_is_heavy(kernel) ? 1 : STEPS, tg_max(kernel->extents[sweep]->highest, 1));
    LLVMValueRef carry = tg_emit_variable(e, tg_scan_start(line, block.begin));
    LLVMValueRef last = tg_emit_sub(e, block.end, tg_i64(e, 1)), counts[STEPS];
    tg_point points[STEPS];
    tg_loop first = tg_emit_for(e, "scan", block.begin, block.end, tg_i64(e, steps));
    for (int i = 0; i < steps; i++) {
        LLVMValueRef counter = tg_emit_add(e, first.index, tg_i64(e, i));
        counts[i] = tg_emit_icmp(e, LLVMIntSLE, counter, last);
        points[i] = tg_point_at(line, sweep, tg_emit_min(e, counter, last));
        tg_emit_expr(&points[i], kernel->scan->in[0]);
    }
    LLVMValueRef running = tg_emit_get(e, carry);
    for (int i = 0; i < steps; i++) {
        running = tg_scan_combine(frame, running, tg_emit_expr_lanes(&points[i], kernel->scan->in[0]));
        tg_point_bind(&points[i], kernel->scan, running);
        tg_emit_stored_values(&points[i]);
    }
    tg_emit_set(e, carry, running);
    for (int i = 0; i < steps; i++) tg_emit_stores_if(&points[i], counts[i]);
    tg_emit_end_for(e, &first);
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    tg_budget_registers(e, RESIDENT_BLOCKS);
    LLVMValueRef number = tg_emit_grid_thread(e, variant->threads);
    tg_branch exists = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, number, count_threads(root, variant)));
    LLVMValueRef vectors = count_vectors(root, variant);
    tg_cut blocks = tg_scan_blocks(root);
    tg_point line = tg_point_of_vector(root, tg_emit_binary(e, LLVMURem, number, vectors), variant->lanes);
    scan_block(&line, tg_block_at(e, &blocks, tg_emit_binary(e, LLVMUDiv, number, vectors)));
    tg_emit_end_if(e, &exists);
}

static void add_variant(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, int lanes) {
    tg_cuda_variant variant = {.name = lanes ? "vector_columns" : "scalar_columns",
                               .threads = TG_BLOCK_THREADS,
                               .lanes = lanes,
                               .count_blocks = count_blocks,
                               .emit = emit};
    if (lanes) tg_need_aligned_kernel(sizes, &variant.conditions, kernel, kernel->parallel_count - 1, lanes);
    if (!kernel->scan->in[1]) {
        tg_size excess =
            tg_size_sub(sizes, kernel->extents[tg_sweep_axis(kernel)], tg_size_constant(sizes, SHORT_AXIS));
        tg_size lack = tg_size_sub(sizes, tg_size_constant(sizes, AMPLE_LINES),
                                   tg_kernel_volume(sizes, kernel, kernel->parallel_count));
        tg_need_at_most(sizes, &variant.conditions, tg_size_min(sizes, excess, lack), tg_size_constant(sizes, 0));
    }
    TG_PUSH(sizes->arena, variants, variant);
}

void tg_scan_columns(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel) {
    if (kernel->scans_rows && !kernel->scan->in[1]) return;
    if (!kernel->scans_rows) add_variant(variants, sizes, kernel, tg_lanes_along(kernel, kernel->parallel_count - 1));
    add_variant(variants, sizes, kernel, 0);
}
