#include "codegen/cpu/interior.h"

static bool is_linear(tg_sizes *sizes, tg_expr side, int axis) {
    return side->kind == TG_EXPR_NUMBER || tg_size_stride(sizes, side->index, axis);
}

static bool is_plain_index(tg_expr side) {
    return side->kind == TG_EXPR_NUMBER || (side->kind == TG_EXPR_INDEX && !side->needs.count);
}

static void find_in_guard(const tg_point *outer, tg_expr guard, tg_expr_list *tests) {
    const tg_frame *frame = outer->frame;
    int sweep = tg_sweep_axis(frame->kernel);
    if (guard->kind != TG_EXPR_OP || !tg_varies_along(guard->axes, sweep)) return;
    if (guard->op == TG_OP_AND)
        for (int i = 0; i < 2; i++) find_in_guard(outer, guard->in[i], tests);
    if (guard->op != TG_OP_LT || tg_varies_along(guard->axes, outer->lane_axis)) return;
    if (!is_plain_index(guard->in[0]) || !is_plain_index(guard->in[1])) return;
    if (tg_sweep_is_over_taps(frame->sizes, frame->kernel) ||
        (is_linear(frame->sizes, guard->in[0], sweep) && is_linear(frame->sizes, guard->in[1], sweep)))
        TG_PUSH(frame->e->arena, tests, guard);
}

/* Loads with different guards are the parts of a concat, which no sweep is inside of all at once. */
tg_expr_list tg_find_bound_tests(const tg_point *outer) {
    const tg_kernel *kernel = outer->frame->kernel;
    tg_expr guard = NULL;
    tg_expr_list tests = {0};
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (expr->kind != TG_EXPR_LOAD || !expr->in[0]) continue;
        if (guard && guard != expr->in[0]) return tests;
        guard = expr->in[0];
    }
    if (guard && !kernel->has_segments && !outer->frame->e->target->is_scalar) find_in_guard(outer, guard, &tests);
    return tests;
}

static LLVMValueRef and_at_step(const tg_point *outer, const tg_expr_list *tests, LLVMValueRef step, LLVMValueRef all) {
    tg_point point = tg_point_at(outer, tg_sweep_axis(outer->frame->kernel), step);
    for (int i = 0; i < tests->count; i++)
        all = tg_emit_binary(outer->frame->e, LLVMAnd, all, tg_emit_expr(&point, tests->items[i]));
    return all;
}

/* What is linear holds between its ends. Taps are few enough to try each. */
LLVMValueRef tg_emit_is_interior(const tg_point *outer, const tg_expr_list *tests, tg_interval steps) {
    const tg_frame *frame = outer->frame;
    tg_emitter *e = frame->e;
    LLVMValueRef all = LLVMConstAllOnes(e->i1);
    if (!tg_sweep_is_over_taps(frame->sizes, frame->kernel))
        return and_at_step(outer, tests, tg_emit_sub(e, steps.end, tg_i64(e, 1)),
                           and_at_step(outer, tests, steps.begin, all));
    for (int64_t tap = 0; tap < frame->kernel->extents[tg_sweep_axis(frame->kernel)]->value; tap++)
        all = and_at_step(outer, tests, tg_i64(e, tap), all);
    return all;
}

tg_point tg_point_in_interior(const tg_point *outer, const tg_expr_list *tests) {
    tg_point point = tg_point_at(outer, TG_NO_AXIS, NULL);
    for (int i = 0; i < tests->count; i++)
        tg_point_bind(&point, tests->items[i], LLVMConstAllOnes(outer->frame->e->i1));
    return point;
}
