#include "codegen/cpu/segment_loops.h"

#include "codegen/cpu/lanes.h"
#include "codegen/emit/reduce.h"
#include "codegen/math/elementwise.h"

/* A mispredicted end of a loop costs more than this many registers of wasted work. */
enum { WIDE_REGISTERS = 8, MOST_LANES = TG_MOST_OVERRUN / 2, WIDE_TO_NARROW = 4 };

LLVMValueRef tg_array_load(tg_emitter *e, tg_array array, LLVMValueRef index, int lanes) {
    LLVMTypeRef element = tg_memory_type(e, array.dtype);
    LLVMValueRef address = tg_emit_address(e, element, array.origin, index);
    return tg_emit_from_memory(e, array.dtype, tg_emit_load(e, element, lanes, address, NULL));
}

void tg_array_store(tg_emitter *e, tg_array array, LLVMValueRef index, LLVMValueRef value) {
    LLVMValueRef address = tg_emit_address(e, tg_memory_type(e, array.dtype), array.origin, index);
    tg_emit_store(e, tg_emit_to_memory(e, array.dtype, value), address, NULL);
}

/* A loop over the batch's segments. Each is taken in wide steps, or in one narrow step if it fits and most do. */
typedef struct walk {
    tg_loop loop;
    LLVMValueRef longest_narrow, segment, is_narrow;
    tg_interval rows;
    int wide, narrow;
} walk;

static walk plan_walk(tg_emitter *e, const tg_batch *batch, tg_dtype dtype) {
    walk w = {.wide = (int)tg_min(WIDE_REGISTERS * e->target->vector_bytes / (int)tg_dtype_size(dtype), MOST_LANES)};
    w.narrow = w.wide / WIDE_TO_NARROW;
    LLVMValueRef end = tg_batch_bound(e, batch, batch->count);
    LLVMValueRef rows = tg_emit_sub(e, end, tg_batch_bound(e, batch, tg_i64(e, 0)));
    LLVMValueRef are_short =
        tg_emit_icmp(e, LLVMIntSLE, rows, tg_emit_mul(e, batch->count, tg_i64(e, w.narrow * 5 / 8)));
    w.longest_narrow = tg_emit_select(e, are_short, tg_i64(e, w.narrow), tg_i64(e, -1));
    return w;
}

static void walk_between(tg_emitter *e, const tg_batch *batch, walk *w, LLVMValueRef begin, LLVMValueRef end) {
    w->loop = tg_emit_for(e, "segment", begin, end, tg_i64(e, 1));
    w->segment = tg_emit_add(e, batch->first, w->loop.index);
    w->rows = tg_batch_segment(e, batch, w->loop.index);
    w->is_narrow = tg_emit_icmp(e, LLVMIntSLE, tg_emit_sub(e, w->rows.end, w->rows.begin), w->longest_narrow);
}

static walk start_walk(tg_emitter *e, const tg_batch *batch, tg_dtype dtype) {
    walk w = plan_walk(e, batch, dtype);
    walk_between(e, batch, &w, tg_i64(e, 0), batch->count);
    return w;
}

/* An empty segment takes a step too, which keeps the loop's end predictable. */
static tg_loop start_steps(tg_emitter *e, tg_interval rows, int lanes) {
    LLVMValueRef end = tg_emit_max(e, rows.end, tg_emit_add(e, rows.begin, tg_i64(e, 1)));
    return tg_emit_for(e, "step", rows.begin, end, tg_i64(e, lanes));
}

/* Later segments overwrite what runs over. Only the first register of each is stored out of line. */
void tg_emit_segment_expand(const tg_frame *frame, const tg_batch *batch, tg_array segments, tg_array rows) {
    tg_emitter *e = frame->e;
    int lanes = (int)tg_min(e->target->vector_bytes / (int)tg_dtype_size(rows.dtype), MOST_LANES);
    LLVMValueRef first_row = tg_batch_bound(e, batch, tg_i64(e, 0));
    walk w = start_walk(e, batch, rows.dtype);
    LLVMValueRef value = tg_array_load(e, segments, w.segment, 0);
    tg_array_store(e, rows, w.rows.begin, tg_emit_splat(e, value, lanes));
    LLVMValueRef past = tg_emit_add(e, tg_emit_sub(e, w.rows.begin, first_row), tg_i64(e, lanes));
    w.rows.begin = tg_emit_add(e, first_row, tg_emit_binary(e, LLVMAnd, past, tg_i64(e, -lanes)));
    tg_branch narrow = tg_emit_if(e, w.is_narrow);
    if (w.narrow > lanes) tg_array_store(e, rows, w.rows.begin, tg_emit_splat(e, value, w.narrow));
    tg_emit_else(e, &narrow);
    {
        tg_loop step = start_steps(e, w.rows, w.wide);
        tg_array_store(e, rows, step.index, tg_emit_splat(e, value, w.wide));
        tg_emit_end_for(e, &step);
    }
    tg_emit_end_if(e, &narrow);
    tg_emit_end_for(e, &w.loop);
}

/* The rows must fit in the lanes. */
static tg_partial load_last(tg_emitter *e, tg_expr reduction, tg_array array, tg_interval rows, int lanes) {
    LLVMValueRef count = tg_emit_convert(e, LLVMTrunc, tg_emit_sub(e, rows.end, rows.begin), e->i32);
    LLVMValueRef inside = tg_emit_icmp(e, LLVMIntSLT, tg_lane_numbers(e->i32, 0, lanes), count);
    tg_partial loaded = {tg_array_load(e, array, rows.begin, lanes), NULL};
    return tg_partial_select(e, inside, loaded, tg_partial_identity(e, reduction, lanes));
}

static tg_partial reduce_wide(tg_emitter *e, tg_expr reduction, tg_array array, tg_interval rows, int lanes) {
    LLVMValueRef last =
        tg_emit_max(e, tg_emit_sub(e, tg_emit_sub(e, rows.end, rows.begin), tg_i64(e, 1)), tg_i64(e, 0));
    LLVMValueRef split = tg_emit_add(e, rows.begin, tg_emit_binary(e, LLVMAnd, last, tg_i64(e, -lanes)));
    tg_partial total = tg_partial_variable(e, load_last(e, reduction, array, (tg_interval){split, rows.end}, lanes));
    tg_loop step = tg_emit_for(e, "step", rows.begin, split, tg_i64(e, lanes));
    tg_partial next = {tg_array_load(e, array, step.index, lanes), NULL};
    tg_partial_set(e, total, tg_partial_combine(e, reduction, tg_partial_get(e, total), next));
    tg_emit_end_for(e, &step);
    return tg_partial_get(e, total);
}

/* Folds each of `count` vectors of as many lanes into one lane of the result, which shares the work of shuffling. */
static tg_partial fold_together(tg_emitter *e, tg_expr reduction, tg_array vectors, int count) {
    tg_partial rows[MOST_LANES / WIDE_TO_NARROW] = {0};
    for (int i = 0; i < count; i++) rows[i].value = tg_array_load(e, vectors, tg_i64(e, (int64_t)i * count), count);
    for (int half = count / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++) {
            tg_emit_swap_blocks(e, &rows[i].value, &rows[i + half].value, half);
            rows[i] = tg_partial_combine(e, reduction, rows[i], rows[i + half]);
        }
    return rows[0];
}

/* For a short segment a wide step only adds identities to a narrow one. A last identity settles the sign of a zero. */
void tg_emit_segment_reduce(const tg_frame *frame, const tg_batch *batch, tg_expr reduction, tg_array rows,
                            tg_array segments) {
    tg_emitter *e = frame->e;
    walk w = plan_walk(e, batch, rows.dtype);
    LLVMTypeRef square = LLVMArrayType2(tg_with_lanes(tg_memory_type(e, rows.dtype), w.narrow), (uint64_t)w.narrow);
    tg_array folded = {tg_emit_alloca(e, square), rows.dtype};
    tg_loop group = tg_emit_for(e, "group", tg_i64(e, 0), batch->count, tg_i64(e, w.narrow));
    walk_between(e, batch, &w, group.index, tg_emit_min(e, tg_emit_add(e, group.index, group.step), batch->count));
    {
        LLVMValueRef place = tg_emit_mul(e, tg_emit_sub(e, w.loop.index, group.index), group.step);
        tg_branch narrow = tg_emit_if(e, w.is_narrow);
        tg_array_store(e, folded, place, load_last(e, reduction, rows, w.rows, w.narrow).value);
        tg_emit_else(e, &narrow);
        tg_partial wide = reduce_wide(e, reduction, rows, w.rows, w.wide);
        tg_array_store(e, folded, place, tg_partial_fold(e, reduction, wide, w.narrow).value);
        tg_emit_end_if(e, &narrow);
    }
    tg_emit_end_for(e, &w.loop);
    tg_partial totals = fold_together(e, reduction, folded, w.narrow);
    if (tg_reduction_rounds(reduction))
        totals = tg_partial_combine(e, reduction, tg_partial_identity(e, reduction, w.narrow), totals);
    tg_array_store(e, segments, tg_emit_add(e, batch->first, group.index), totals.value);
    tg_emit_end_for(e, &group);
}

void tg_emit_segment_scan(const tg_frame *frame, const tg_batch *batch, tg_array from, tg_array to) {
    tg_emitter *e = frame->e;
    int lanes = tg_register_lanes(e->target);
    LLVMValueRef start = tg_emit_splat(e, tg_batch_scan_start(frame, batch, 0, tg_i64(e, 0)), lanes);
    walk w = start_walk(e, batch, from.dtype);
    LLVMValueRef carry = tg_emit_variable(e, start);
    tg_loop step = start_steps(e, w.rows, lanes);
    tg_array_store(e, to, step.index, tg_scan_register(frame, tg_array_load(e, from, step.index, lanes), carry));
    tg_emit_end_for(e, &step);
    tg_emit_end_for(e, &w.loop);
}
