#include "codegen/emit/point.h"

LLVMTypeRef tg_argument_type(tg_emitter *e, const tg_kernel *kernel, int argument) {
    return argument < kernel->symbols.count ? e->i64 : e->pointer;
}

tg_frame tg_kernel_frame(tg_emitter *e, tg_sizes *sizes, const tg_kernel *kernel, LLVMValueRef *arguments) {
    LLVMValueRef *symbols = TG_NEW(e->arena, LLVMValueRef, sizes->symbols.count);
    for (int i = 0; i < kernel->symbols.count; i++) symbols[kernel->symbols.items[i]->value] = arguments[i];
    return (tg_frame){e, sizes, kernel, symbols, .buffers = arguments + kernel->symbols.count};
}

tg_point tg_point_root(const tg_frame *frame) { return (tg_point){.frame = frame, .lane_axis = TG_NO_AXIS}; }

tg_point tg_point_at(const tg_point *outer, int axis, LLVMValueRef counter) {
    tg_point point = *outer;
    point.outer = outer;
    point.values = (tg_map){0};
    if (axis != TG_NO_AXIS) point.axes[axis] = counter;
    return point;
}

tg_point tg_point_across(const tg_point *outer, int axis, LLVMValueRef counter, int lanes, LLVMValueRef end) {
    tg_emitter *e = outer->frame->e;
    tg_point point = tg_point_at(outer, axis, counter);
    point.lane_axis = axis;
    point.lanes = lanes;
    if (end) {
        LLVMValueRef left = tg_emit_min(e, tg_emit_sub(e, end, counter), tg_i64(e, lanes));
        point.mask =
            tg_emit_icmp(e, LLVMIntSLT, tg_lane_numbers(e->i32, 0, lanes), tg_emit_convert(e, LLVMTrunc, left, e->i32));
    }
    return point;
}

tg_point tg_point_unravel(tg_point *outer, LLVMValueRef position, int axis_count, tg_axis_set skipped) {
    tg_emitter *e = outer->frame->e;
    tg_point point = tg_point_at(outer, TG_NO_AXIS, NULL);
    int first = __builtin_ctzll(~skipped);
    for (int axis = axis_count - 1; axis >= 0; axis--) {
        if (tg_varies_along(skipped, axis)) continue;
        point.axes[axis] = position;
        if (axis == first) break;
        LLVMValueRef extent = tg_emit_size(&point, outer->frame->kernel->extents[axis]);
        point.axes[axis] = tg_emit_binary(e, LLVMURem, position, extent);
        position = tg_emit_binary(e, LLVMUDiv, position, extent);
    }
    return point;
}

LLVMValueRef tg_emit_volume(tg_point *point, int axis_count, tg_axis_set skipped) {
    const tg_frame *frame = point->frame;
    LLVMValueRef volume = tg_i64(frame->e, 1);
    for (int axis = 0; axis < axis_count; axis++)
        if (!tg_varies_along(skipped, axis))
            volume = tg_emit_mul(frame->e, volume, tg_emit_size(point, frame->kernel->extents[axis]));
    return volume;
}

LLVMValueRef tg_point_find(const tg_point *point, const void *what, bool per_lane) {
    const uintptr_t key[] = {(uintptr_t)what, per_lane};
    LLVMValueRef value = NULL;
    for (; point && !value; point = point->outer) value = tg_map_get(&point->values, key, sizeof key);
    return value;
}

LLVMValueRef tg_point_remember(tg_point *point, const void *what, bool per_lane, LLVMValueRef value) {
    const uintptr_t key[] = {(uintptr_t)what, per_lane};
    *tg_map_at(point->frame->e->arena, &point->values, key, sizeof key) = value;
    return value;
}

void tg_point_bind(tg_point *point, tg_expr expr, LLVMValueRef value) { tg_point_remember(point, expr, true, value); }
