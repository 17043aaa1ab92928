/* Scatters on a GPU, with no atomics. The graph has made the updates of each row neighbours (ir/passes/expand.h). There
 * is a thread for each element of each update, and one of them acts for the whole run: the last if it replaces, and
 * otherwise the first, which combines the run in order. */
#include "codegen/cuda/device.h"
#include "codegen/cuda/schedule.h"
#include "codegen/cuda/team.h"
#include "codegen/math/elementwise.h"

static LLVMValueRef emit_thread_count(tg_point *root) {
    const tg_kernel *kernel = root->frame->kernel;
    return tg_emit_volume(root, kernel->parallel_count + kernel->has_sweep, 0);
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    return tg_emit_ceil_div(e, emit_thread_count(root), tg_i64(e, variant->threads));
}

/* One element of a run of updates. `column` has no counter for the sweep. */
typedef struct run {
    tg_emitter *e;
    tg_expr update;
    tg_point column;
    LLVMValueRef row, update_count;
} run;

static tg_point point_of(const run *r, LLVMValueRef step) {
    return tg_point_at(&r->column, tg_sweep_axis(r->column.frame->kernel), step);
}

/* Whether there is such an update, and it goes to the run's row. */
static LLVMValueRef belongs(const run *r, LLVMValueRef step) {
    tg_emitter *e = r->e;
    LLVMValueRef exists = tg_emit_icmp(e, LLVMIntULT, step, r->update_count);
    tg_point point = point_of(r, tg_emit_select(e, exists, step, tg_i64(e, 0)));
    LLVMValueRef is_same = tg_emit_icmp(e, LLVMIntEQ, tg_emit_expr(&point, r->update->in[1]), r->row);
    return tg_emit_binary(e, LLVMAnd, exists, is_same);
}

static void combine_run(const run *r, tg_point *first, LLVMValueRef first_step) {
    tg_emitter *e = r->e;
    tg_dtype dtype = r->update->dtype;
    LLVMValueRef address = tg_emit_update_address(first, r->update);
    LLVMValueRef old = tg_emit_from_memory(e, dtype, tg_emit_load(e, tg_memory_type(e, dtype), 0, address, NULL));
    LLVMValueRef total = tg_emit_variable(e, old), step = tg_emit_variable(e, first_step);
    LLVMBasicBlockRef again = tg_add_block(e, "run"), done = tg_add_block(e, "end_run");
    LLVMBuildBr(e->builder, again);
    LLVMPositionBuilderAtEnd(e->builder, again);
    {
        LLVMValueRef now = tg_emit_get(e, step), next = tg_emit_add(e, now, tg_i64(e, 1));
        tg_point point = point_of(r, now);
        LLVMValueRef value = tg_emit_expr(&point, r->update->in[0]);
        tg_emit_set(e, total, tg_emit_combined(e, r->update, tg_emit_get(e, total), value));
        tg_emit_set(e, step, next);
        LLVMBuildCondBr(e->builder, belongs(r, next), again, done);
    }
    LLVMPositionBuilderAtEnd(e->builder, done);
    tg_emit_store(e, tg_emit_to_memory(e, dtype, tg_emit_get(e, total)), address, NULL);
}

static void emit_thread(tg_point *root, LLVMValueRef number) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef width = tg_emit_volume(root, kernel->parallel_count, 0);
    LLVMValueRef step = tg_emit_binary(e, LLVMUDiv, number, width);
    run r = {e, tg_kernel_update(kernel),
             tg_point_unravel(root, tg_emit_binary(e, LLVMURem, number, width), kernel->parallel_count, 0), NULL, NULL};
    r.update_count = kernel->has_sweep ? tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]) : tg_i64(e, 1);
    tg_point own = point_of(&r, step);
    r.row = tg_emit_expr(&own, r.update->in[1]);
    bool replaces = r.update->op == TG_REPLACE;
    LLVMValueRef in_range = tg_emit_icmp(e, LLVMIntULT, r.row, tg_emit_expr(&own, r.update->in[2]));
    LLVMValueRef defers = belongs(&r, tg_emit_add(e, step, tg_i64(e, replaces ? 1 : -1)));
    tg_branch acts = tg_emit_if(e, tg_emit_binary(e, LLVMAnd, in_range, LLVMBuildNot(e->builder, defers, "")));
    if (replaces)
        tg_emit_update(&own, r.update, tg_emit_expr(&own, r.update->in[0]));
    else
        combine_run(&r, &own, step);
    tg_emit_end_if(e, &acts);
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef first = tg_emit_mul(e, tg_emit_block_number(e), tg_i64(e, variant->threads));
    LLVMValueRef number = tg_emit_add(e, first, tg_emit_thread_number(e));
    tg_branch exists = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, number, emit_thread_count(root)));
    emit_thread(root, number);
    tg_emit_end_if(e, &exists);
}

void tg_cuda_scatter(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    if (tg_tries(target->experiments, TG_TRY_SORT)) {
        tg_cuda_unsorted_scatter(variants, sizes, kernel, target);
        return;
    }
    tg_cuda_variant variant = {
        .name = "scalar", .threads = TG_BLOCK_THREADS, .count_blocks = count_blocks, .emit = emit};
    TG_PUSH(sizes->arena, variants, variant);
}
