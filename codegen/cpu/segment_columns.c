/* Segments of rows that have an axis of their own: embedding bags, sparse products. This is a column kernel whose
 * sweeps have loaded bounds. A line is one chunk of that axis. */
#include "codegen/cpu/segments.h"
#include "codegen/cpu/sweep.h"
#include "codegen/emit/scan.h"
#include "codegen/math/elementwise.h"

enum { CHUNK = 512, PIECE_ROWS = 2048, ROW_OVERHEAD_CYCLES = 4, PREFETCHED_ROWS = 16, MOST_UNROLL = 8 };

static int column_axis(const tg_kernel *kernel) { return kernel->parallel_count - 1; }

static tg_segment_work measure(tg_point *root) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    int lanes = tg_register_lanes(e->target);
    tg_cut chunks = tg_cut_axis(root, column_axis(kernel), CHUNK);
    LLVMValueRef width = tg_emit_round_up(e, tg_emit_min(e, chunks.length, chunks.block), lanes);
    LLVMValueRef cycles = tg_emit_mul(e, width, tg_i64(e, (int64_t)kernel->cycles * TG_SEGMENT_ITEM / lanes / 2));
    LLVMValueRef outer = tg_emit_volume(root, column_axis(kernel), tg_axis_bit(TG_SEGMENT_AXIS));
    return (tg_segment_work){.lines = tg_emit_mul(e, outer, chunks.count),
                             .cell_width = width,
                             .scratch_bytes = tg_i64(e, 0),
                             .item_cycles = tg_emit_add(e, cycles, tg_i64(e, ROW_OVERHEAD_CYCLES * TG_SEGMENT_ITEM)),
                             .piece_length = PIECE_ROWS};
}

/* A lone light reduction has the registers to take a whole row at once, and so to find each gathered one only once. */
static int unroll_for(const tg_frame *frame) {
    const tg_kernel *kernel = frame->kernel;
    int unroll = tg_unroll_for(frame->e->target, kernel), widest = MOST_UNROLL * tg_register_lanes(frame->e->target);
    tg_size extent = kernel->extents[column_axis(kernel)];
    const tg_expr_list *reductions = &kernel->sweeps.items[0].reductions;
    bool is_lone =
        kernel->sweeps.count == 1 && reductions->count == 1 && tg_dtype_size(reductions->items[0]->dtype) <= 4;
    bool fits = tg_size_is_constant(extent) && extent->value % widest == 0;
    return unroll == TG_MOST_UNROLL && is_lone && fits ? MOST_UNROLL : unroll;
}

static bool gathers_rows(const tg_frame *frame, tg_expr load) {
    if (load->kind != TG_EXPR_LOAD) return false;
    tg_size along = tg_size_stride(frame->sizes, load->index, column_axis(frame->kernel));
    return along && tg_size_is(along, 1) && !tg_size_stride(frame->sizes, load->index, tg_sweep_axis(frame->kernel));
}

/* The hardware cannot guess which row a gather takes next. The rows ahead may well be those of later segments. */
static void prefetch_gathered_rows(const tg_point *point, tg_expr reduction) {
    const tg_frame *frame = point->frame;
    tg_emitter *e = frame->e;
    int axis = tg_sweep_axis(frame->kernel);
    tg_point outside = tg_point_at(point->outer, TG_NO_AXIS, NULL);
    LLVMValueRef last = tg_emit_sub(e, tg_emit_size(&outside, frame->kernel->extents[axis]), tg_i64(e, 1));
    LLVMValueRef row = tg_emit_min(e, tg_emit_add(e, point->axes[axis], tg_i64(e, PREFETCHED_ROWS)), last);
    tg_point ahead = tg_point_at(&outside, axis, row);
    tg_expr_list exprs = tg_exprs_within(e->arena, reduction);
    for (int i = 0; i < exprs.count; i++)
        if (gathers_rows(frame, exprs.items[i]))
            tg_emit_prefetch_lanes(&ahead, exprs.items[i]->buffer, exprs.items[i]->index);
}

/* `running` is the scan's variable, or NULL. */
static void prepare(void *running, tg_point *point, const tg_sweep *sweep) {
    const tg_frame *frame = point->frame;
    const tg_kernel *kernel = frame->kernel;
    if (sweep == kernel->sweeps.items && sweep->reductions.count)
        prefetch_gathered_rows(point, sweep->reductions.items[0]);
    if (!running) return;
    LLVMValueRef before = tg_emit_get(frame->e, running);
    LLVMValueRef value = tg_scan_combine(frame, before, tg_emit_expr_lanes(point, kernel->scan->in[0]));
    tg_emit_set(frame->e, running, value);
    tg_point_bind(point, kernel->scan, value);
}

typedef struct segment {
    const tg_batch *batch;
    tg_interval rows;
    LLVMValueRef column; /* within the chunk */
} segment;

static void emit_sweep(tg_point *point, const segment *s, int number) {
    const tg_frame *frame = point->frame;
    tg_emitter *e = frame->e;
    const tg_sweep *sweep = &frame->kernel->sweeps.items[number];
    for (int i = 0; i < sweep->expansions.count; i++) tg_emit_expr(point, sweep->expansions.items[i]);
    tg_sweep_run run = tg_sweep_begin(e, sweep, point->lanes);
    run.prepare = prepare;
    if (frame->kernel->scan && number > 0)
        run.user = tg_emit_variable(e, tg_batch_scan_start(frame, s->batch, point->lanes, s->column));

    /* A sweep that the batch does not need gets no rows. Only pieces need the total of a scan. */
    bool is_for_pieces = frame->kernel->scan && !sweep->stores.count;
    LLVMValueRef needed = (is_for_pieces ? tg_batch_is_at : tg_batch_makes)(e, s->batch, number);
    tg_sweep_emit(&run, point,
                  &(tg_lane_span){s->rows.begin, tg_emit_select(e, needed, s->rows.end, s->rows.begin), 0, false});
    for (int i = 0; i < sweep->reductions.count; i++)
        run.partials[i].value =
            tg_batch_total(frame, s->batch, number, sweep->reductions.items[i], run.partials[i].value, s->column);
    tg_sweep_end(&run, point);
}

static void emit_segment(tg_point *point, const segment *s) {
    tg_emitter *e = point->frame->e;
    const tg_kernel *kernel = point->frame->kernel;
    for (int i = 0; i < kernel->sweeps.count; i++) emit_sweep(point, s, i);
    tg_branch finishes = tg_emit_if(e, tg_batch_reaches(e, s->batch, kernel->sweeps.count));
    for (int i = 0; i < kernel->final_stores.count; i++) tg_emit_kernel_store(point, &kernel->final_stores.items[i]);
    tg_emit_end_if(e, &finishes);
}

static void emit(tg_point *root, const tg_batch *batch) {
    tg_emitter *e = root->frame->e;
    int axis = column_axis(root->frame->kernel);
    tg_cut chunks = tg_cut_axis(root, axis, CHUNK);
    LLVMValueRef number = batch->line;
    tg_interval chunk = tg_take_block(e, &chunks, &number);
    tg_point line = tg_point_unravel(root, number, axis, tg_axis_bit(TG_SEGMENT_AXIS));
    tg_loop i = tg_emit_for(e, "segment", tg_i64(e, 0), batch->count, tg_i64(e, 1));
    {
        segment s = {batch, tg_batch_segment(e, batch, i.index), NULL};
        tg_point point = tg_point_at(&line, TG_SEGMENT_AXIS, tg_emit_add(e, batch->first, i.index));
        for (tg_lane_loop j = tg_lane_loop_over(&point, axis, chunk.begin, chunk.end, unroll_for(root->frame));
             tg_lane_loop_next(&j);) {
            s.column = tg_emit_sub(e, j.loop.index, chunk.begin);
            emit_segment(&j.point, &s);
        }
    }
    tg_emit_end_for(e, &i);
}

const tg_segment_schedule tg_cpu_segment_columns = {measure, emit};
