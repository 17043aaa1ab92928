/* Row kernels: softmax, norms, and reductions over the last axis. An item is one row. Vectors run along it, once per
 * sweep, while it stays in cache; a costly value that two sweeps need waits in the thread's scratch memory. */
#include "codegen/cpu/schedule.h"
#include "codegen/cpu/sweep.h"
#include "codegen/math/elementwise.h"

enum { ROW_OVERHEAD_CYCLES = 20 };

typedef struct row {
    tg_point point;
    LLVMValueRef scratch, padded_length;
} row;

/* Scratch rows are padded, so that the last vector needs no mask. */
static LLVMValueRef emit_padded_length(tg_point *root) {
    const tg_kernel *kernel = root->frame->kernel;
    return tg_emit_round_up(root->frame->e, tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]),
                            TG_CACHE_LINE_BYTES);
}

static tg_cpu_work measure(tg_point *root, LLVMValueRef threads) {
    (void)threads;
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    int64_t shared_bytes = 0;
    for (int i = 0; i < kernel->sweeps.count; i++)
        for (int j = 0; j < kernel->sweeps.items[i].shared.count; j++)
            shared_bytes += (int64_t)tg_dtype_size(kernel->sweeps.items[i].shared.items[j]->dtype);
    LLVMValueRef length = emit_padded_length(root);
    LLVMValueRef vectors = tg_emit_ceil_div(e, length, tg_i64(e, tg_register_lanes(e->target)));
    LLVMValueRef cycles = tg_emit_mul(e, vectors, tg_i64(e, kernel->cycles));
    return (tg_cpu_work){.items = tg_emit_volume(root, kernel->parallel_count, 0),
                         .item_cycles = tg_emit_add(e, cycles, tg_i64(e, ROW_OVERHEAD_CYCLES)),
                         .scratch_bytes = tg_emit_mul(e, length, tg_i64(e, shared_bytes))};
}

/* Reads what earlier sweeps have shared, and writes what this one shares. Unused reads cost nothing. */
static void exchange_shared(const row *r, tg_point *point, const tg_sweep *current) {
    tg_emitter *e = point->frame->e;
    const tg_kernel *kernel = point->frame->kernel;
    int64_t bytes_before = 0;
    for (const tg_sweep *sweep = kernel->sweeps.items; sweep <= current; sweep++)
        for (int i = 0; i < sweep->shared.count; i++) {
            tg_expr expr = sweep->shared.items[i];
            LLVMTypeRef element = tg_memory_type(e, expr->dtype);
            LLVMValueRef start = tg_emit_mul(e, r->padded_length, tg_i64(e, bytes_before));
            LLVMValueRef address = tg_emit_address(e, element, tg_emit_address(e, e->i8, r->scratch, start),
                                                   point->axes[point->lane_axis]);
            bytes_before += (int64_t)tg_dtype_size(expr->dtype);
            if (sweep == current) {
                tg_emit_store(e, tg_emit_to_memory(e, expr->dtype, tg_emit_expr_lanes(point, expr)), address, NULL);
            } else {
                LLVMValueRef stored = tg_emit_load(e, element, point->lanes, address, NULL);
                tg_point_bind(point, expr, tg_emit_from_memory(e, expr->dtype, stored));
            }
        }
}

/* Memory would be idle while a later sweep works in cache, so that sweep fetches the next row, and the lines to
 * store this one in. */
static void prepare(void *user, tg_point *point, const tg_sweep *sweep) {
    const tg_kernel *kernel = point->frame->kernel;
    if (sweep == kernel->sweeps.items + 1) {
        tg_emit_prefetches(point, &kernel->exprs, kernel->parallel_count - 1, 1);
        tg_emit_later_store_prefetches(point, sweep);
    }
    exchange_shared(user, point, sweep);
}

static void fold(tg_emitter *e, tg_sweep_run *run, int lanes) {
    for (int i = 0; i < run->sweep->reductions.count; i++)
        run->partials[i] = tg_partial_fold(e, run->sweep->reductions.items[i], run->partials[i], lanes);
}

static tg_lane_loop cut_into_spans(row *r, tg_interval steps) {
    const tg_frame *frame = r->point.frame;
    return tg_lane_loop_over(&r->point, tg_sweep_axis(frame->kernel), steps.begin, steps.end,
                             tg_unroll_for(frame->e->target, frame->kernel));
}

static void emit_spans(row *r, tg_sweep_run *run, const tg_lane_loop *parts) {
    tg_emitter *e = r->point.frame->e;
    run->prepare = prepare;
    run->user = r;
    for (int i = 0; i < TG_COUNT(parts->spans); i++) {
        if (!parts->spans[i].lanes) continue;
        fold(e, run, parts->spans[i].lanes);
        tg_sweep_emit(run, &r->point, &parts->spans[i]);
    }
    fold(e, run, 0);
}

static void emit_sweep(row *r, const tg_sweep *sweep) {
    const tg_kernel *kernel = r->point.frame->kernel;
    tg_emitter *e = r->point.frame->e;
    tg_interval all = {tg_i64(e, 0), tg_emit_size(&r->point, kernel->extents[tg_sweep_axis(kernel)])};
    tg_lane_loop parts = cut_into_spans(r, all);
    int lanes = (int)tg_max(parts.spans[0].lanes, parts.spans[1].lanes);
    tg_sweep_run run = tg_sweep_begin(e, sweep, 0);
    if (tg_sweep_is_wide(e, &run)) {
        tg_sweep_blocks blocks = tg_sweep_blocks_begin(e, &run, all, TG_POSITIONS_BLOCK, lanes);
        parts = cut_into_spans(r, blocks.steps);
        emit_spans(r, &run, &parts);
        tg_sweep_blocks_end(e, &run, &blocks);
    } else {
        run = tg_sweep_begin(e, sweep, lanes);
        emit_spans(r, &run, &parts);
    }
    tg_sweep_end(&run, &r->point);
}

static void emit(tg_point *root, const tg_cpu_range *range) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    row r = {.scratch = range->scratch, .padded_length = emit_padded_length(root)};
    tg_loop item = tg_emit_for(e, "row", range->begin, range->end, tg_i64(e, 1));
    {
        r.point = tg_point_unravel(root, item.index, kernel->parallel_count, 0);
        for (int i = 0; i < kernel->sweeps.count; i++) emit_sweep(&r, &kernel->sweeps.items[i]);
        for (int i = 0; i < kernel->final_stores.count; i++)
            tg_emit_kernel_store(&r.point, &kernel->final_stores.items[i]);
    }
    tg_emit_end_for(e, &item);
}

const tg_cpu_schedule tg_cpu_rows = {measure, emit};
