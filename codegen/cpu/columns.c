/* Map and column kernels. Vectors run along the last parallel axis, and an item is one chunk of it. Each lane is a
 * result of its own, so a column kernel is a map whose body has loops. A map whose last axis is tiny, as the channels
 * of an image, unrolls that, and has its vectors along the axis before. */
#include "codegen/cpu/schedule.h"
#include "codegen/cpu/sweep.h"
#include "codegen/llvm/spaced.h"
#include "codegen/math/elementwise.h"

enum { MAP_CHUNK = 2048, COLUMN_CHUNK = 64, ITEM_OVERHEAD_CYCLES = 5 };

static int chunk_length(const tg_kernel *kernel) { return kernel->sweeps.count ? COLUMN_CHUNK : MAP_CHUNK; }

static bool has_stride_within(tg_sizes *sizes, tg_size offset, int axis, int64_t lowest, int64_t highest) {
    tg_size stride = tg_size_stride(sizes, offset, axis);
    return stride && stride->lowest >= lowest && stride->highest <= highest;
}

/* Only if that needs no gather and no scatter. */
static bool unrolls_last_axis(const tg_frame *frame) {
    const tg_kernel *kernel = frame->kernel;
    int last = kernel->parallel_count - 1;
    if (kernel->sweeps.count || last < 1 || !tg_size_is_constant(kernel->extents[last])) return false;
    int64_t count = kernel->extents[last]->value;
    int lanes = tg_register_lanes(frame->e->target);
    if (!tg_loads_spaced(frame->e->target, lanes, count, false) || kernel->extents[last - 1]->highest < lanes)
        return false;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (expr->kind == TG_EXPR_LOAD && !has_stride_within(frame->sizes, expr->index, last - 1, 0, TG_MOST_SPACING))
            return false;
    }
    for (int i = 0; i < kernel->stores.count; i++) {
        tg_size offset = kernel->stores.items[i].offset;
        if (!has_stride_within(frame->sizes, offset, last, 1, 1) ||
            !has_stride_within(frame->sizes, offset, last - 1, count, count))
            return false;
    }
    return true;
}

static int lane_axis(const tg_frame *frame) { return frame->kernel->parallel_count - 1 - unrolls_last_axis(frame); }

static tg_cut cut_lane_axis(tg_point *root) {
    return tg_cut_axis(root, lane_axis(root->frame), chunk_length(root->frame->kernel));
}

static tg_cpu_work measure(tg_point *root, LLVMValueRef threads) {
    (void)threads;
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_cpu_work work = {.items = tg_i64(e, 1), .item_cycles = tg_i64(e, kernel->cycles), .scratch_bytes = tg_i64(e, 0)};
    if (kernel->parallel_count == 0) return work;

    tg_cut chunks = cut_lane_axis(root);
    work.items = tg_emit_mul(e, tg_emit_volume(root, lane_axis(root->frame), 0), chunks.count);
    LLVMValueRef width = tg_emit_min(e, chunks.length, chunks.block);
    LLVMValueRef vectors = tg_emit_ceil_div(e, width, tg_i64(e, tg_register_lanes(e->target)));
    if (kernel->sweeps.count || unrolls_last_axis(root->frame))
        vectors = tg_emit_mul(e, vectors, tg_emit_size(root, kernel->extents[lane_axis(root->frame) + 1]));
    work.item_cycles = tg_emit_add(e, tg_emit_mul(e, vectors, work.item_cycles), tg_i64(e, ITEM_OVERHEAD_CYCLES));
    return work;
}

static void emit_body(tg_point *point) {
    tg_emitter *e = point->frame->e;
    const tg_kernel *kernel = point->frame->kernel;
    for (int i = 0; i < kernel->sweeps.count; i++) {
        tg_lane_span all = {.begin = tg_i64(e, 0), .end = tg_emit_size(point, kernel->extents[tg_sweep_axis(kernel)])};
        tg_sweep_run run = tg_sweep_begin(e, &kernel->sweeps.items[i], point->lanes);
        tg_sweep_emit(&run, point, &all);
        tg_sweep_end(&run, point);
    }
    for (int i = 0; i < kernel->final_stores.count; i++) tg_emit_kernel_store(point, &kernel->final_stores.items[i]);
}

/* All is computed before anything is stored, since a store may replace an operand. */
static void emit_unrolled_body(tg_point *point) {
    tg_emitter *e = point->frame->e;
    const tg_kernel *kernel = point->frame->kernel;
    const tg_store *stores = kernel->stores.items;
    int last = kernel->parallel_count - 1, count = (int)kernel->extents[last]->value;
    LLVMValueRef *values = TG_NEW(e->arena, LLVMValueRef, (int64_t)kernel->stores.count * count);
    for (int k = 0; k < count; k++) {
        tg_point one = tg_point_at(point, last, tg_i64(e, k));
        for (int i = 0; i < kernel->stores.count; i++)
            values[i * count + k] =
                tg_emit_to_memory(e, stores[i].value->dtype, tg_emit_expr_lanes(&one, stores[i].value));
    }
    tg_point first = tg_point_at(point, last, tg_i64(e, 0));
    for (int i = 0; i < kernel->stores.count; i++, values += count) {
        LLVMValueRef offset = tg_emit_size(&first, stores[i].offset), buffer = point->frame->buffers[stores[i].buffer];
        LLVMValueRef address = tg_emit_address(e, tg_element_type_of(*values), buffer, offset);
        tg_emit_interleaved_store(e, values, count, address, point->mask);
    }
}

static void emit_chunk(const tg_point *line, tg_interval chunk) {
    const tg_frame *frame = line->frame;
    bool unrolls = unrolls_last_axis(frame);
    int unroll = unrolls ? 1 : tg_unroll_for(frame->e->target, frame->kernel);
    for (tg_lane_loop j = tg_lane_loop_over(line, lane_axis(frame), chunk.begin, chunk.end, unroll);
         tg_lane_loop_next(&j);)
        (unrolls ? emit_unrolled_body : emit_body)(&j.point);
}

/* Short lines, such as pixels, would spend their time on finding their place. So they are taken in runs along the axis
 * before the last, and only each run divides. */
static void emit_runs(tg_point *root, const tg_cpu_range *range, tg_interval whole) {
    tg_emitter *e = root->frame->e;
    int axis = lane_axis(root->frame) - 1;
    LLVMValueRef length = tg_emit_size(root, root->frame->kernel->extents[axis]);
    LLVMValueRef first = tg_emit_binary(e, LLVMUDiv, range->begin, length),
                 end = tg_emit_ceil_div(e, range->end, length);
    tg_loop run = tg_emit_for(e, "run", first, end, tg_i64(e, 1));
    {
        tg_point outer = tg_point_unravel(root, run.index, axis, 0);
        LLVMValueRef before = tg_emit_mul(e, run.index, length);
        LLVMValueRef from = tg_emit_max(e, tg_emit_sub(e, range->begin, before), tg_i64(e, 0));
        LLVMValueRef to = tg_emit_min(e, tg_emit_sub(e, range->end, before), length);
        tg_loop step = tg_emit_for(e, "line", from, to, tg_i64(e, 1));
        tg_point line = tg_point_at(&outer, axis, step.index);
        emit_chunk(&line, whole);
        tg_emit_end_for(e, &step);
    }
    tg_emit_end_for(e, &run);
}

static void emit(tg_point *root, const tg_cpu_range *range) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    int axis = lane_axis(root->frame);
    if (axis == TG_NO_AXIS) {
        emit_body(root);
        return;
    }

    tg_cut chunks = cut_lane_axis(root);
    if (axis > 0 && kernel->extents[axis]->highest <= chunk_length(kernel)) {
        emit_runs(root, range, (tg_interval){tg_i64(e, 0), chunks.length});
        return;
    }
    tg_loop item = tg_emit_for(e, "item", range->begin, range->end, tg_i64(e, 1));
    {
        LLVMValueRef number = item.index;
        tg_interval chunk = tg_take_block(e, &chunks, &number);
        tg_point line = tg_point_unravel(root, number, axis, 0);
        emit_chunk(&line, chunk);
    }
    tg_emit_end_for(e, &item);
}

const tg_cpu_schedule tg_cpu_columns = {measure, emit};
