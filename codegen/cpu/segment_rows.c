/* Segments of single elements: ragged softmax, statistics of series. A loop for each segment would leave its vectors
 * half empty and mispredict its end. So a sweep is one map over all the rows of a batch, and what belongs to segments
 * is computed in vectors across them. The two meet in scratch memory, through the loops of segment_loops.h. */
#include "codegen/cpu/lanes.h"
#include "codegen/cpu/segment_loops.h"

enum { PIECE_ROWS = 16384, CYCLES_PER_LOOP = 4 };

/* The values that have an array. */
typedef struct layout {
    tg_expr_list of_rows, of_segments;
    LLVMValueRef row_words; /* of each array of rows */
} layout;

enum { SEGMENT_WORDS = TG_MOST_BATCHED_SEGMENTS + TG_MOST_OVERRUN };

static int position_in(const tg_expr_list *list, tg_expr expr) {
    int position = 0;
    while (position < list->count && list->items[position] != expr) position++;
    return position;
}

static void add_once(tg_arena *arena, tg_expr_list *list, tg_expr expr) {
    if (position_in(list, expr) == list->count) TG_PUSH(arena, list, expr);
}

static layout lay_out(tg_point *root) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    layout l = {0};
    for (const tg_sweep *sweep = kernel->sweeps.items; sweep < kernel->sweeps.items + kernel->sweeps.count; sweep++) {
        for (int i = 0; i < sweep->expansions.count; i++) {
            add_once(e->arena, &l.of_segments, sweep->expansions.items[i]->in[0]);
            add_once(e->arena, &l.of_rows, sweep->expansions.items[i]);
        }
        for (int i = 0; i < sweep->reductions.count; i++) {
            tg_expr reduction = sweep->reductions.items[i];
            add_once(e->arena, &l.of_rows, reduction->in[0]);
            add_once(e->arena, reduction == kernel->scan ? &l.of_rows : &l.of_segments, reduction);
        }
        for (int i = 0; i < sweep->shared.count; i++) add_once(e->arena, &l.of_rows, sweep->shared.items[i]);
    }
    LLVMValueRef rows =
        tg_emit_min(e, tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]), tg_i64(e, PIECE_ROWS));
    l.row_words = tg_emit_add(e, tg_emit_round_up(e, rows, TG_CACHE_LINE_BYTES), tg_i64(e, TG_MOST_OVERRUN));
    return l;
}

/* The arrays of segments come first. */
static LLVMValueRef words_before_rows(tg_emitter *e, const layout *l, int position) {
    LLVMValueRef words = tg_emit_mul(e, l->row_words, tg_i64(e, position));
    return tg_emit_add(e, words, tg_i64(e, (int64_t)l->of_segments.count * SEGMENT_WORDS));
}

static tg_segment_work measure(tg_point *root) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    layout l = lay_out(root);
    int64_t cycles = kernel->cycles + CYCLES_PER_LOOP * l.of_rows.count;
    tg_segment_work work = {.lines = tg_emit_volume(root, kernel->parallel_count, tg_axis_bit(TG_SEGMENT_AXIS)),
                            .cell_width = tg_i64(e, 1),
                            .item_cycles = tg_i64(e, cycles * TG_SEGMENT_ITEM / tg_register_lanes(e->target)),
                            .piece_length = PIECE_ROWS};
    work.scratch_bytes = tg_emit_mul(e, words_before_rows(e, &l, l.of_rows.count), tg_i64(e, sizeof(int64_t)));
    return work;
}

typedef struct batch_work {
    tg_emitter *e;
    const tg_kernel *kernel;
    const tg_batch *batch;
    layout layout;
    tg_point line;
    tg_interval rows, segments;
} batch_work;

static tg_array array_at(const batch_work *w, LLVMValueRef word, tg_dtype dtype, LLVMValueRef first) {
    tg_emitter *e = w->e;
    LLVMValueRef start = tg_emit_address(e, e->i64, w->batch->scratch, word);
    LLVMValueRef back = tg_emit_mul(e, first, tg_i64(e, -(int64_t)tg_dtype_size(dtype)));
    return (tg_array){tg_emit_address(e, e->i8, start, back), dtype};
}

static tg_array rows_of(const batch_work *w, tg_expr expr) {
    LLVMValueRef word = words_before_rows(w->e, &w->layout, position_in(&w->layout.of_rows, expr));
    return array_at(w, word, expr->dtype, w->rows.begin);
}

static tg_array segments_of(const batch_work *w, tg_expr expr) {
    int64_t word = (int64_t)position_in(&w->layout.of_segments, expr) * SEGMENT_WORDS;
    return array_at(w, tg_i64(w->e, word), expr->dtype, w->segments.begin);
}

/* Unused reads cost nothing. */
static void read_array(tg_point *point, tg_expr expr, tg_array array) {
    tg_point_bind(point, expr, tg_array_load(point->frame->e, array, point->axes[point->lane_axis], point->lanes));
}

static void write_array(tg_point *point, tg_expr expr, tg_array array) {
    tg_array_store(point->frame->e, array, point->axes[point->lane_axis], tg_emit_expr_lanes(point, expr));
}

static void read_reductions(const batch_work *w, tg_point *point, int sweep_count) {
    for (const tg_sweep *sweep = w->kernel->sweeps.items; sweep < w->kernel->sweeps.items + sweep_count; sweep++)
        for (int i = 0; i < sweep->reductions.count && !w->kernel->scan; i++)
            read_array(point, sweep->reductions.items[i], segments_of(w, sweep->reductions.items[i]));
}

static void emit_expansion(const batch_work *w, tg_expr expansion, int sweep) {
    tg_expr value = expansion->in[0];
    tg_array values = segments_of(w, value);
    if (value->kind != TG_EXPR_REDUCE)
        for (tg_lane_loop i = tg_lane_loop_between(&w->line, TG_SEGMENT_AXIS, w->segments, 0); tg_lane_loop_next(&i);) {
            read_reductions(w, &i.point, sweep);
            write_array(&i.point, value, values);
        }
    tg_emit_segment_expand(w->line.frame, w->batch, values, rows_of(w, expansion));
}

/* Memory would be idle while the second sweep works in cache. So that fetches the next batch, and the lines that later
 * sweeps store to. */
static void prefetch(tg_point *point) {
    const tg_kernel *kernel = point->frame->kernel;
    tg_emit_prefetches(point, &kernel->exprs, point->lane_axis, TG_BATCH_ROWS);
    tg_emit_later_store_prefetches(point, kernel->sweeps.items + 1);
}

static void emit_row_step(const batch_work *w, tg_point *point, const tg_sweep *current) {
    const tg_kernel *kernel = w->kernel;
    for (const tg_sweep *sweep = kernel->sweeps.items; sweep <= current; sweep++) {
        for (int i = 0; i < sweep->expansions.count; i++)
            read_array(point, sweep->expansions.items[i], rows_of(w, sweep->expansions.items[i]));
        for (int i = 0; i < sweep->shared.count; i++)
            (sweep < current ? read_array : write_array)(point, sweep->shared.items[i],
                                                         rows_of(w, sweep->shared.items[i]));
    }
    if (current == kernel->sweeps.items + 1 && !point->mask) prefetch(point);
    if (kernel->scan && current > kernel->sweeps.items) read_array(point, kernel->scan, rows_of(w, kernel->scan));
    for (int i = 0; i < current->reductions.count; i++) {
        tg_expr element = current->reductions.items[i]->in[0];
        if (position_in(&current->shared, element) == current->shared.count)
            write_array(point, element, rows_of(w, element));
    }
    for (int i = 0; i < current->stores.count; i++) tg_emit_kernel_store(point, &current->stores.items[i]);
}

static void emit_reduction(const batch_work *w, tg_expr reduction) {
    tg_array elements = rows_of(w, reduction->in[0]);
    if (reduction == w->kernel->scan)
        tg_emit_segment_scan(w->line.frame, w->batch, elements, rows_of(w, reduction));
    else
        tg_emit_segment_reduce(w->line.frame, w->batch, reduction, elements, segments_of(w, reduction));
}

static void exchange_total(const batch_work *w, tg_expr reduction, int sweep) {
    tg_emitter *e = w->e;
    bool scans = reduction == w->kernel->scan;
    tg_branch is_piece = tg_emit_if(e, LLVMBuildIsNotNull(e->builder, w->batch->own, ""));
    tg_array array = scans ? rows_of(w, reduction) : segments_of(w, reduction);
    LLVMValueRef index = scans ? tg_emit_sub(e, w->rows.end, tg_i64(e, 1)) : w->segments.begin;
    LLVMValueRef own = tg_array_load(e, array, index, 0);
    LLVMValueRef total = tg_batch_total(w->line.frame, w->batch, sweep, reduction, own, tg_i64(e, 0));
    if (!scans) tg_array_store(e, array, index, total);
    tg_emit_end_if(e, &is_piece);
}

/* A piece makes an earlier sweep again if that leaves values in scratch memory. */
static void emit_sweep(const batch_work *w, int number) {
    tg_emitter *e = w->e;
    const tg_kernel *kernel = w->kernel;
    const tg_sweep *sweep = &kernel->sweeps.items[number];
    tg_branch reached = tg_emit_if(e, tg_batch_reaches(e, w->batch, number));
    for (int i = 0; i < sweep->expansions.count; i++) emit_expansion(w, sweep->expansions.items[i], number);
    bool leaves_values = sweep->shared.count || (kernel->scan && number == 0);
    tg_branch made = tg_emit_if(e, leaves_values ? LLVMConstAllOnes(e->i1) : tg_batch_makes(e, w->batch, number));
    {
        int unroll = tg_unroll_for(e->target, kernel);
        for (tg_lane_loop j = tg_lane_loop_between(&w->line, tg_sweep_axis(kernel), w->rows, unroll);
             tg_lane_loop_next(&j);)
            emit_row_step(w, &j.point, sweep);
        for (int i = 0; i < sweep->reductions.count; i++) emit_reduction(w, sweep->reductions.items[i]);
    }
    tg_emit_end_if(e, &made);
    for (int i = 0; i < sweep->reductions.count; i++) exchange_total(w, sweep->reductions.items[i], number);
    tg_emit_end_if(e, &reached);
}

static void emit_final_stores(const batch_work *w) {
    const tg_kernel *kernel = w->kernel;
    tg_branch finishes = tg_emit_if(w->e, tg_batch_reaches(w->e, w->batch, kernel->sweeps.count));
    for (tg_lane_loop i = tg_lane_loop_between(&w->line, TG_SEGMENT_AXIS, w->segments, 1); tg_lane_loop_next(&i);) {
        read_reductions(w, &i.point, kernel->sweeps.count);
        for (int j = 0; j < kernel->final_stores.count; j++)
            tg_emit_kernel_store(&i.point, &kernel->final_stores.items[j]);
    }
    tg_emit_end_if(w->e, &finishes);
}

static void emit(tg_point *root, const tg_batch *batch) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    batch_work w = {.e = e, .kernel = kernel, .batch = batch, .layout = lay_out(root)};
    w.line = tg_point_unravel(root, batch->line, kernel->parallel_count, tg_axis_bit(TG_SEGMENT_AXIS));
    w.rows.begin = tg_batch_bound(e, batch, tg_i64(e, 0));
    w.rows.end = tg_batch_bound(e, batch, batch->count);
    w.segments = (tg_interval){batch->first, tg_emit_add(e, batch->first, batch->count)};
    LLVMValueRef has_rows = tg_emit_icmp(e, LLVMIntSLT, w.rows.begin, w.rows.end);
    tg_branch has_results = tg_emit_if(e, kernel->final_stores.count ? LLVMConstAllOnes(e->i1) : has_rows);
    for (int i = 0; i < kernel->sweeps.count; i++) emit_sweep(&w, i);
    if (kernel->final_stores.count) emit_final_stores(&w);
    tg_emit_end_if(e, &has_results);
}

const tg_segment_schedule tg_cpu_segment_rows = {measure, emit};
