#include "codegen/cpu/lanes.h"

#include "codegen/math/elementwise.h"

enum { LIGHT_CYCLES = 32, MODERATE_CYCLES = 64, MOST_LANES = 16 };

int tg_unroll_for(const tg_target *target, const tg_kernel *kernel) {
    if (target->is_scalar) return 1;
    int cycles = kernel->cycles;
    for (int i = 0; i < kernel->buffers.count; i++)
        if (kernel->buffers.items[i].dtype == TG_F64) cycles = 2 * kernel->cycles;
    return cycles <= LIGHT_CYCLES ? TG_MOST_UNROLL : cycles <= MODERATE_CYCLES ? 2 : 1;
}

static bool is_multiple(tg_sizes *sizes, tg_size extent, int lanes) {
    return tg_size_is(tg_size_mod(sizes, extent, tg_size_constant(sizes, lanes)), 0);
}

tg_lane_loop tg_lane_loop_over(const tg_point *outer, int axis, LLVMValueRef begin, LLVMValueRef end, int unroll) {
    const tg_frame *frame = outer->frame;
    tg_emitter *e = frame->e;
    tg_size extent = frame->kernel->extents[axis];
    int narrow = tg_register_lanes(e->target), wide = narrow * unroll;
    while (wide > narrow && wide > extent->highest) wide /= 2;

    tg_lane_loop loop = {.outer = outer, .axis = axis};
    bool has_rest = !is_multiple(frame->sizes, extent, wide);
    LLVMValueRef split = has_rest ? tg_emit_binary(e, LLVMAnd, end, tg_i64(e, -wide)) : end;
    if (wide <= extent->highest) loop.spans[0] = (tg_lane_span){begin, split, wide, false};
    if (has_rest) loop.spans[1] = (tg_lane_span){split, end, narrow, !is_multiple(frame->sizes, extent, narrow)};
    return loop;
}

tg_lane_loop tg_lane_loop_between(const tg_point *outer, int axis, tg_interval range, int unroll) {
    tg_emitter *e = outer->frame->e;
    int narrow = tg_register_lanes(e->target), wide = narrow * unroll;
    LLVMValueRef whole = tg_emit_binary(e, LLVMAnd, tg_emit_sub(e, range.end, range.begin), tg_i64(e, -wide));
    LLVMValueRef split = tg_emit_add(e, range.begin, whole);
    return (tg_lane_loop){
        .outer = outer, .axis = axis, .spans = {{range.begin, split, wide, false}, {split, range.end, narrow, true}}};
}

bool tg_lane_loop_next(tg_lane_loop *loop) {
    tg_emitter *e = loop->outer->frame->e;
    if (loop->next_span) tg_emit_end_for(e, &loop->loop);
    while (loop->next_span < TG_COUNT(loop->spans)) {
        const tg_lane_span *span = &loop->spans[loop->next_span++];
        if (!span->lanes) continue;
        loop->loop = tg_emit_for(e, "lane", span->begin, span->end, tg_i64(e, span->lanes));
        loop->point =
            tg_point_across(loop->outer, loop->axis, loop->loop.index, span->lanes, span->masked ? span->end : NULL);
        return true;
    }
    return false;
}

void tg_emit_prefetch_lanes(tg_point *point, int buffer, tg_size offset) {
    tg_emitter *e = point->frame->e;
    tg_dtype dtype = point->frame->kernel->buffers.items[buffer].dtype;
    LLVMValueRef address =
        tg_emit_address(e, tg_memory_type(e, dtype), point->frame->buffers[buffer], tg_emit_size(point, offset));
    for (int byte = 0; byte < point->lanes * (int)tg_dtype_size(dtype); byte += TG_CACHE_LINE_BYTES)
        tg_emit_prefetch(e, tg_emit_address(e, e->i8, address, tg_i64(e, byte)));
}

void tg_emit_prefetches(tg_point *point, const tg_expr_list *exprs, int axis, int distance) {
    tg_sizes *sizes = point->frame->sizes;
    for (int i = 0; i < exprs->count && !point->mask && !point->frame->e->target->is_scalar; i++) {
        tg_expr load = exprs->items[i];
        if (!tg_varies_along(load->axes, axis) || !tg_is_strided_load(sizes, load, axis)) continue;
        tg_size along = tg_size_stride(sizes, load->index, point->lane_axis);
        if (!along || !tg_size_is(along, 1)) continue;
        tg_size ahead = tg_size_mul(sizes, tg_size_stride(sizes, load->index, axis), tg_size_constant(sizes, distance));
        tg_emit_prefetch_lanes(point, load->buffer, tg_size_add(sizes, load->index, ahead));
    }
}

void tg_emit_store_prefetch(tg_point *point, const tg_store *store) {
    tg_size along = tg_size_stride(point->frame->sizes, store->offset, point->lane_axis);
    if (along && tg_size_is(along, 1) && !point->mask && !point->frame->e->target->is_scalar)
        tg_emit_prefetch_lanes(point, (int)store->buffer, store->offset);
}

void tg_emit_later_store_prefetches(tg_point *point, const tg_sweep *current) {
    const tg_kernel *kernel = point->frame->kernel;
    for (const tg_sweep *later = current + 1; later < kernel->sweeps.items + kernel->sweeps.count; later++)
        for (int i = 0; i < later->stores.count; i++) tg_emit_store_prefetch(point, &later->stores.items[i]);
}

void tg_emit_swap_blocks(tg_emitter *e, LLVMValueRef *x, LLVMValueRef *y, int block) {
    int count = tg_lanes_of(*x), low[MOST_LANES] = {0}, high[MOST_LANES] = {0};
    for (int lane = 0; lane < count; lane++) {
        low[lane] = lane & block ? count + lane - block : lane;
        high[lane] = lane & block ? count + lane : lane + block;
    }
    LLVMValueRef old_x = *x;
    *x = tg_emit_shuffle(e, old_x, *y, low);
    *y = tg_emit_shuffle(e, old_x, *y, high);
}

void tg_emit_transpose(tg_emitter *e, LLVMValueRef *rows, int count) {
    for (int block = count / 2; block > 0; block /= 2)
        for (int row = 0; row < count; row++)
            if (!(row & block)) tg_emit_swap_blocks(e, &rows[row], &rows[row + block], block);
}
