/* Sums, minima and maxima of integers do not depend on their order, so atomics make them. Many updates of a small
 * target would queue at its few addresses, so there each block first gathers a share of them in shared memory. */
#include "codegen/cuda/scatter/updates.h"
#include "codegen/cuda/thread.h"
#include "codegen/math/elementwise.h"

enum { LARGEST_SHARED_TARGET = 4096, ELEMENTS_PER_CELL = 4, SMALLEST_SHARE = 4096, STEPS = 4 };

static LLVMAtomicRMWBinOp atomic_for(tg_expr update) {
    bool is_signed = tg_dtype_is(update->dtype, TG_SIGNED);
    if (update->op == TG_OP_ADD) return LLVMAtomicRMWBinOpAdd;
    if (update->op == TG_OP_MIN) return is_signed ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
    return is_signed ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
}

static tg_size with_rows(tg_sizes *sizes, const tg_kernel *kernel, tg_size rows) {
    return tg_size_mul(sizes, rows, tg_kernel_volume(sizes, kernel, kernel->parallel_count));
}

static tg_size cells_of(tg_sizes *sizes, const tg_kernel *kernel) {
    return with_rows(sizes, kernel, tg_target_rows(sizes, kernel));
}

static tg_size elements_of(tg_sizes *sizes, const tg_kernel *kernel) {
    return with_rows(sizes, kernel, tg_update_count(sizes, kernel));
}

static LLVMValueRef emit_element_count(tg_point *root) {
    return tg_emit_size(root, elements_of(root->frame->sizes, root->frame->kernel));
}

/* Combines into `target` the elements from `first` on, one for each thread in each step, that come before `end`. */
static void combine_elements(tg_point *root, LLVMValueRef target, LLVMValueRef first, LLVMValueRef end, int steps) {
    tg_emitter *e = root->frame->e;
    tg_expr update = tg_kernel_update(root->frame->kernel);
    LLVMValueRef width = tg_emit_row_vectors(root, 0), last = tg_emit_sub(e, end, tg_i64(e, 1));
    LLVMValueRef counts[STEPS], cells[STEPS], values[STEPS];
    for (int i = 0; i < steps; i++) {
        LLVMValueRef number = tg_emit_add(e, first, tg_i64(e, i * TG_BLOCK_THREADS));
        LLVMValueRef exists = tg_emit_icmp(e, LLVMIntSLE, number, last);
        number = tg_emit_min(e, number, last);
        LLVMValueRef column = tg_emit_binary(e, LLVMURem, number, width);
        tg_point columns = tg_point_of_vector(root, column, 0);
        tg_point point = tg_point_of_update(&columns, tg_emit_binary(e, LLVMUDiv, number, width));
        LLVMValueRef row = tg_emit_row(&point);
        counts[i] = tg_emit_binary(e, LLVMAnd, exists, tg_emit_is_row(root, row));
        cells[i] = tg_emit_add(e, tg_emit_mul(e, row, width), column);
        values[i] = tg_emit_expr(&point, update->in[0]);
    }
    for (int i = 0; i < steps; i++) {
        tg_branch branch = tg_emit_if(e, counts[i]);
        tg_emit_atomic(e, atomic_for(update), tg_emit_address(e, LLVMTypeOf(values[i]), target, cells[i]), values[i]);
        tg_emit_end_if(e, &branch);
    }
}

static LLVMValueRef target_of(const tg_frame *frame) { return frame->buffers[tg_kernel_update(frame->kernel)->buffer]; }

/* ---- Straight into the target ---- */

static LLVMValueRef count_direct_blocks(tg_point *root, const tg_cuda_variant *variant) {
    return tg_emit_ceil_div(root->frame->e, emit_element_count(root), tg_i64(root->frame->e, variant->threads));
}

static void emit_direct(tg_point *root, const tg_cuda_variant *variant) {
    LLVMValueRef number = tg_emit_grid_thread(root->frame->e, variant->threads);
    combine_elements(root, target_of(root->frame), number, emit_element_count(root), 1);
}

/* ---- Through shared memory ---- */

static tg_size share_of(tg_sizes *sizes, const tg_kernel *kernel) {
    tg_size ample = tg_size_mul(sizes, cells_of(sizes, kernel), tg_size_constant(sizes, ELEMENTS_PER_CELL));
    return tg_size_max(sizes, ample, tg_size_constant(sizes, SMALLEST_SHARE));
}

static tg_cut cut_into_shares(tg_point *root) {
    LLVMValueRef share = tg_emit_size(root, share_of(root->frame->sizes, root->frame->kernel));
    return tg_cut_into(root->frame->e, emit_element_count(root), share);
}

static LLVMValueRef count_shares(tg_point *root, const tg_cuda_variant *variant) {
    (void)variant;
    return cut_into_shares(root).count;
}

static void emit_shared(tg_point *root, const tg_cuda_variant *variant) {
    const tg_frame *frame = root->frame;
    tg_emitter *e = frame->e;
    tg_expr update = tg_kernel_update(frame->kernel);
    LLVMValueRef identity =
        tg_emit_number(e, update->dtype, tg_reduction_identity(tg_combiner_reduction(update->op), update->dtype));
    LLVMTypeRef type = LLVMTypeOf(identity);
    LLVMValueRef cells = tg_emit_shared_memory(e),
                 cell_count = tg_emit_size(root, cells_of(frame->sizes, frame->kernel));
    LLVMValueRef thread = tg_emit_thread_number(e), threads = tg_i64(e, variant->threads);
    tg_cut shares = cut_into_shares(root);
    tg_interval share = tg_block_at(e, &shares, tg_emit_block_number(e));

    tg_loop cell = tg_emit_for(e, "cell", thread, cell_count, threads);
    tg_emit_store(e, identity, tg_emit_address(e, type, cells, cell.index), NULL);
    tg_emit_end_for(e, &cell);
    tg_emit_barrier(e);

    tg_loop first =
        tg_emit_for(e, "element", tg_emit_add(e, share.begin, thread), share.end, tg_i64(e, STEPS * variant->threads));
    combine_elements(root, cells, first.index, share.end, STEPS);
    tg_emit_end_for(e, &first);
    tg_emit_barrier(e);

    cell = tg_emit_for(e, "cell", thread, cell_count, threads);
    LLVMValueRef total = tg_emit_load(e, type, 0, tg_emit_address(e, type, cells, cell.index), NULL);
    tg_branch matters = tg_emit_if(e, tg_emit_icmp(e, LLVMIntNE, total, identity));
    tg_emit_atomic(e, atomic_for(update), tg_emit_address(e, type, target_of(frame), cell.index), total);
    tg_emit_end_if(e, &matters);
    tg_emit_end_for(e, &cell);
}

bool tg_scatter_by_atomics(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel) {
    tg_expr update = tg_kernel_update(kernel);
    int bytes = (int)tg_dtype_size(update->dtype);
    if (update->op == TG_REPLACE || update->op == TG_OP_MUL || !tg_dtype_is(update->dtype, TG_INTEGER) || bytes < 4)
        return false;
    tg_size cells = cells_of(sizes, kernel);
    tg_cuda_variant shared = {.name = "shared_atomics",
                              .threads = TG_BLOCK_THREADS,
                              .shared_bytes = (int)tg_min(cells->highest, LARGEST_SHARED_TARGET) * bytes,
                              .count_blocks = count_shares,
                              .emit = emit_shared};
    tg_need_at_most(sizes, &shared.conditions, cells, tg_size_constant(sizes, LARGEST_SHARED_TARGET));
    tg_need_at_most(sizes, &shared.conditions, share_of(sizes, kernel), elements_of(sizes, kernel));
    tg_cuda_variant direct = {
        .name = "atomics", .threads = TG_BLOCK_THREADS, .count_blocks = count_direct_blocks, .emit = emit_direct};
    TG_PUSH(sizes->arena, variants, shared);
    TG_PUSH(sizes->arena, variants, direct);
    return true;
}
