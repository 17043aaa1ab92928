#include "codegen/cuda/segments/crew.h"

#include "codegen/cuda/thread.h"
#include "codegen/emit/scan.h"

static LLVMValueRef from_lane(tg_emitter *e, LLVMValueRef value, LLVMValueRef lane) {
    if (!tg_lanes_of(value)) return tg_emit_from_lane(e, value, lane);
    LLVMValueRef vector = LLVMGetPoison(LLVMTypeOf(value));
    for (int i = 0; i < tg_lanes_of(value); i++) {
        LLVMValueRef element = tg_emit_from_lane(e, tg_emit_lanes(e, value, i, 0), lane);
        vector = LLVMBuildInsertElement(e->builder, vector, element, tg_i64(e, i), "");
    }
    return vector;
}

tg_crew *tg_crew_create(const tg_segment_warp *warp, const tg_segment_task *task, LLVMValueRef member_bits) {
    tg_emitter *e = warp->e;
    int axes = warp->kernel->parallel_count;
    LLVMValueRef one = tg_i32(e, 1);
    tg_crew *crew = TG_NEW(e->arena, tg_crew, 1);
    *crew = (tg_crew){.warp = warp, .step_count = 1 << tg_step_bits(warp->kernel, warp->lanes)};
    crew->slice_bits = tg_narrow(e, warp->slices.bits);
    crew->members = tg_emit_binary(e, LLVMShl, one, tg_narrow(e, member_bits));
    LLVMValueRef above = tg_emit_binary(e, LLVMLShr, warp->lane, crew->slice_bits);
    crew->member = tg_emit_binary(e, LLVMAnd, above, tg_emit_sub(e, crew->members, one));
    LLVMValueRef width = tg_emit_binary(e, LLVMShl, one, crew->slice_bits);
    crew->column = tg_emit_binary(e, LLVMAnd, warp->lane, tg_emit_sub(e, width, one));

    LLVMValueRef first = tg_emit_binary(e, LLVMShl, task->slice, warp->slices.bits);
    LLVMValueRef vector = tg_emit_add(e, first, tg_widen(e, crew->column));
    crew->stores = tg_emit_icmp(e, LLVMIntSLT, vector, warp->slices.vectors);
    vector = tg_emit_select(e, crew->stores, vector, first);
    LLVMValueRef position = tg_emit_mul(e, vector, tg_i64(e, tg_max(warp->lanes, 1)));
    crew->line = tg_point_unravel(warp->root, position, axes, tg_axis_bit(TG_SEGMENT_AXIS));
    crew->line.axes[TG_SEGMENT_AXIS] = task->segment;
    crew->point = warp->lanes ? tg_point_across(&crew->line, axes - 1, crew->line.axes[axes - 1], warp->lanes, NULL)
                              : tg_point_at(&crew->line, TG_NO_AXIS, NULL);
    crew->point.aligned = warp->lanes;
    return crew;
}

void tg_crew_place_steps(tg_crew *crew, LLVMValueRef offset) {
    tg_emitter *e = crew->warp->e;
    LLVMValueRef last = tg_emit_max(e, tg_emit_sub(e, crew->row_count, tg_i32(e, 1)), tg_i32(e, 0));
    offset = tg_emit_add(e, offset, crew->member);
    for (tg_crew_step *step = crew->steps; step < crew->steps + crew->step_count; step++) {
        LLVMValueRef row = tg_emit_add(e, crew->first_row, tg_widen(e, tg_emit_min(e, offset, last)));
        step->point = tg_point_at(&crew->point, tg_sweep_axis(crew->warp->kernel), row);
        step->counts = tg_emit_icmp(e, LLVMIntSLT, offset, crew->row_count);
        offset = tg_emit_add(e, offset, crew->members);
    }
}

void tg_crew_expand(tg_crew *crew, const tg_sweep *sweep) {
    for (int i = 0; i < sweep->expansions.count; i++) tg_emit_expr(&crew->point, sweep->expansions.items[i]);
}

/* Each load is made for all steps before any that depends on it, so the rows that they gather are in flight together.
 */
static void start_loads(tg_crew *crew, tg_expr expr, tg_map *seen) {
    const tg_segment_warp *warp = crew->warp;
    if (!tg_varies_along(expr->axes, tg_sweep_axis(warp->kernel)) || expr->kind == TG_EXPR_EXPAND) return;
    void **mark = tg_map_at(warp->e->arena, seen, &expr, sizeof expr);
    if (*mark) return;
    *mark = crew;
    for (int i = 0; i < expr->needs.count; i++) start_loads(crew, expr->needs.items[i], seen);
    for (int i = 0; i < crew->step_count && expr->kind == TG_EXPR_LOAD; i++) tg_emit_expr(&crew->steps[i].point, expr);
}

/* The values are computed outside the branches, so that they stay available. */
static void store_steps(tg_crew *crew, const tg_store *stores, int count, tg_map *seen) {
    tg_emitter *e = crew->warp->e;
    for (int i = 0; i < count; i++) start_loads(crew, stores[i].value, seen);
    for (tg_crew_step *step = crew->steps; count && step < crew->steps + crew->step_count; step++) {
        for (int i = 0; i < count; i++) tg_emit_expr(&step->point, stores[i].value);
        tg_branch counts = tg_emit_if(e, tg_emit_binary(e, LLVMAnd, step->counts, crew->stores));
        tg_point inside = tg_point_at(&step->point, TG_NO_AXIS, NULL);
        for (int i = 0; i < count; i++) tg_emit_kernel_store(&inside, &stores[i]);
        tg_emit_end_if(e, &counts);
    }
}

/* Single elements combine as a tree: along a chain, the assembler would put off each load until its turn. Vectors are
 * chains side by side, and a chain needs no selects. */
static tg_partial reduce_steps(tg_crew *crew, tg_expr reduction, tg_crew_step *steps, int count) {
    tg_emitter *e = crew->warp->e;
    if (!crew->warp->lanes && count > 1) {
        tg_partial first = reduce_steps(crew, reduction, steps, count / 2);
        return tg_partial_combine(e, reduction, first, reduce_steps(crew, reduction, steps + count / 2, count / 2));
    }
    tg_partial partial = tg_partial_identity(e, reduction, crew->warp->lanes);
    for (tg_crew_step *step = steps; step < steps + count; step++) {
        tg_partial next = {tg_emit_expr_lanes(&step->point, reduction->in[0]), NULL};
        if (step > steps) next = tg_partial_combine(e, reduction, partial, next);
        partial = tg_partial_select(e, step->counts, next, partial);
    }
    return partial;
}

static tg_partial *sweep_steps(tg_crew *crew, const tg_sweep *sweep) {
    tg_emitter *e = crew->warp->e;
    tg_map seen = {0};
    for (int i = 0; i < sweep->reductions.count; i++) start_loads(crew, sweep->reductions.items[i]->in[0], &seen);
    tg_partial *partials = TG_NEW(e->arena, tg_partial, sweep->reductions.count);
    for (int i = 0; i < sweep->reductions.count; i++)
        partials[i] = reduce_steps(crew, sweep->reductions.items[i], crew->steps, crew->step_count);
    store_steps(crew, sweep->stores.items, sweep->stores.count, &seen);
    return partials;
}

/* A sum of negative zeros is positive, since it starts from the identity. */
tg_partial *tg_crew_sweep_round(tg_crew *crew, const tg_sweep *sweep) {
    tg_emitter *e = crew->warp->e;
    tg_partial *partials = sweep_steps(crew, sweep);
    for (int i = 0; i < sweep->reductions.count; i++) {
        tg_expr reduction = sweep->reductions.items[i];
        if (tg_reduction_rounds(reduction))
            partials[i] =
                tg_partial_combine(e, reduction, tg_partial_identity(e, reduction, crew->warp->lanes), partials[i]);
    }
    return partials;
}

/* Each round is summed by itself, which makes a long sum a blocked one. */
tg_partial *tg_crew_sweep(tg_crew *crew, const tg_sweep *sweep) {
    tg_emitter *e = crew->warp->e;
    const tg_expr_list *reductions = &sweep->reductions;
    tg_partial *totals = TG_NEW(e->arena, tg_partial, reductions->count);
    for (int i = 0; i < reductions->count; i++)
        totals[i] = tg_partial_variable(e, tg_partial_identity(e, reductions->items[i], crew->warp->lanes));
    LLVMValueRef round_rows = tg_emit_mul(e, crew->members, tg_i32(e, crew->step_count));
    tg_loop round = tg_emit_for(e, "round", tg_i32(e, 0), crew->row_count, round_rows);
    {
        tg_crew_place_steps(crew, round.index);
        const tg_partial *partials = sweep_steps(crew, sweep);
        for (int i = 0; i < reductions->count; i++)
            tg_partial_set(e, totals[i],
                           tg_partial_combine(e, reductions->items[i], tg_partial_get(e, totals[i]), partials[i]));
    }
    tg_emit_end_for(e, &round);
    for (int i = 0; i < reductions->count; i++) totals[i] = tg_partial_get(e, totals[i]);
    return totals;
}

/* How many lanes lie between this member and the one that many after it. */
static LLVMValueRef lanes_for_members(const tg_crew *crew, LLVMValueRef members) {
    return tg_emit_binary(crew->warp->e, LLVMShl, members, crew->slice_bits);
}

/* A loop over the powers of two below the number of members, which is the same in all of a warp's crews. */
static tg_loop for_distances(const tg_crew *crew) {
    tg_emitter *e = crew->warp->e;
    tg_loop loop = tg_emit_for(e, "distance", tg_i32(e, 1), crew->members, NULL);
    loop.step = loop.index;
    return loop;
}

/* The two members of a pair combine in opposite orders, which can show in a NaN or a zero's sign. So all take the first
 * member's result, unless no other has a use for it. */
void tg_crew_reduce(const tg_crew *crew, const tg_expr_list *reductions, tg_partial *partials) {
    const tg_segment_warp *warp = crew->warp;
    tg_emitter *e = warp->e;
    if (reductions->count == 0) return;
    for (int i = 0; i < reductions->count; i++) partials[i] = tg_partial_variable(e, partials[i]);
    tg_loop distance = for_distances(crew);
    LLVMValueRef partner = tg_emit_binary(e, LLVMXor, warp->lane, lanes_for_members(crew, distance.index));
    for (int i = 0; i < reductions->count; i++) {
        tg_partial own = tg_partial_get(e, partials[i]), other = {from_lane(e, own.value, partner), NULL};
        tg_partial_set(e, partials[i], tg_partial_combine(e, reductions->items[i], own, other));
    }
    tg_emit_end_for(e, &distance);
    LLVMValueRef first = tg_emit_sub(e, warp->lane, lanes_for_members(crew, crew->member));
    for (int i = 0; i < reductions->count; i++) {
        partials[i] = tg_partial_get(e, partials[i]);
        if (warp->kernel->sweeps.count > 1) partials[i].value = from_lane(e, partials[i].value, first);
    }
}

/* No member takes in a later one, so what the steps past the end hold shows only in the last total. */
LLVMValueRef tg_crew_scan_round(tg_crew *crew, LLVMValueRef total_before) {
    const tg_segment_warp *warp = crew->warp;
    const tg_frame *frame = warp->root->frame;
    tg_emitter *e = warp->e;
    tg_expr scan = warp->kernel->scan;
    tg_map seen = {0};
    start_loads(crew, scan->in[0], &seen);
    LLVMValueRef running[TG_COUNT(crew->steps)] = {0};
    for (int i = 0; i < crew->step_count; i++)
        running[i] = tg_emit_variable(e, tg_emit_expr_lanes(&crew->steps[i].point, scan->in[0]));

    tg_loop distance = for_distances(crew);
    LLVMValueRef earlier = tg_emit_sub(e, warp->lane, lanes_for_members(crew, distance.index));
    LLVMValueRef exists = tg_emit_icmp(e, LLVMIntSGE, crew->member, distance.index);
    for (int i = 0; i < crew->step_count; i++) {
        LLVMValueRef own = tg_emit_get(e, running[i]), other = from_lane(e, own, earlier);
        tg_emit_set(e, running[i], tg_emit_select(e, exists, tg_scan_combine(frame, other, own), own));
    }
    tg_emit_end_for(e, &distance);

    LLVMValueRef last_member = tg_emit_sub(e, crew->members, tg_i32(e, 1));
    LLVMValueRef last = tg_emit_binary(e, LLVMOr, warp->lane, lanes_for_members(crew, last_member));
    for (int i = 0; i < crew->step_count; i++) {
        LLVMValueRef own = tg_emit_get(e, running[i]);
        tg_point_bind(&crew->steps[i].point, scan, tg_scan_combine(frame, total_before, own));
        total_before = tg_scan_combine(frame, total_before, from_lane(e, own, last));
    }
    store_steps(crew, warp->kernel->stores.items, warp->kernel->stores.count, &seen);
    return total_before;
}

void tg_crew_finish(tg_crew *crew, LLVMValueRef condition) {
    tg_emitter *e = crew->warp->e;
    const tg_kernel *kernel = crew->warp->kernel;
    if (kernel->final_stores.count == 0) return;
    LLVMValueRef leads = tg_emit_binary(e, LLVMAnd, crew->stores, LLVMBuildIsNull(e->builder, crew->member, ""));
    tg_branch finishes = tg_emit_if(e, tg_emit_binary(e, LLVMAnd, condition, leads));
    tg_point inside = tg_point_at(&crew->point, TG_NO_AXIS, NULL);
    for (int i = 0; i < kernel->final_stores.count; i++) tg_emit_kernel_store(&inside, &kernel->final_stores.items[i]);
    tg_emit_end_if(e, &finishes);
}
