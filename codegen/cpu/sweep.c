#include "codegen/cpu/sweep.h"

#include "codegen/cpu/interior.h"

/* A float sum is blocked, so that its error grows with the sum of two short lengths and not with their product. */
enum { BLOCK_STEPS = 128 };

tg_sweep_run tg_sweep_begin(tg_emitter *e, const tg_sweep *sweep, int lanes) {
    tg_sweep_run run = {.sweep = sweep, .partials = TG_NEW(e->arena, tg_partial, sweep->reductions.count)};
    for (int i = 0; i < sweep->reductions.count; i++)
        run.partials[i] = tg_partial_identity(e, sweep->reductions.items[i], lanes);
    return run;
}

static tg_partial *make_variables(tg_emitter *e, const tg_sweep_run *run) {
    tg_partial *variables = TG_NEW(e->arena, tg_partial, run->sweep->reductions.count);
    for (int i = 0; i < run->sweep->reductions.count; i++) variables[i] = tg_partial_variable(e, run->partials[i]);
    return variables;
}

static void read_variables(tg_emitter *e, tg_sweep_run *run, const tg_partial *variables) {
    for (int i = 0; i < run->sweep->reductions.count; i++) run->partials[i] = tg_partial_get(e, variables[i]);
}

static void emit_steps(tg_sweep_run *run, const tg_point *outer, const tg_lane_span *span) {
    tg_emitter *e = outer->frame->e;
    const tg_sweep *sweep = run->sweep;
    int axis = tg_sweep_axis(outer->frame->kernel);
    tg_partial *variables = make_variables(e, run);
    tg_loop step = tg_emit_for(e, "sweep", span->begin, span->end, tg_i64(e, tg_max(span->lanes, 1)));
    {
        tg_point point = span->lanes
                             ? tg_point_across(outer, axis, step.index, span->lanes, span->masked ? span->end : NULL)
                             : tg_point_at(outer, axis, step.index);
        if (run->prepare) run->prepare(run->user, &point, sweep);
        for (int i = 0; i < sweep->reductions.count; i++) {
            tg_partial before = tg_partial_get(e, variables[i]);
            tg_partial_set(e, variables[i], tg_partial_step(&point, sweep->reductions.items[i], before));
        }
        for (int i = 0; i < sweep->stores.count; i++) tg_emit_kernel_store(&point, &sweep->stores.items[i]);
    }
    tg_emit_end_for(e, &step);
    read_variables(e, run, variables);
}

static void emit_unrolled(tg_sweep_run *run, const tg_point *outer) {
    const tg_kernel *kernel = outer->frame->kernel;
    const tg_sweep *sweep = run->sweep;
    for (int64_t step = 0; step < kernel->extents[tg_sweep_axis(kernel)]->value; step++) {
        tg_point point = tg_point_at(outer, tg_sweep_axis(kernel), tg_i64(outer->frame->e, step));
        for (int i = 0; i < sweep->reductions.count; i++)
            run->partials[i] = tg_partial_step(&point, sweep->reductions.items[i], run->partials[i]);
        for (int i = 0; i < sweep->stores.count; i++) tg_emit_kernel_store(&point, &sweep->stores.items[i]);
    }
}

tg_sweep_blocks tg_sweep_blocks_begin(tg_emitter *e, tg_sweep_run *run, tg_interval steps, int64_t length, int lanes) {
    tg_sweep_blocks blocks = {.totals = make_variables(e, run)};
    blocks.loop = tg_emit_for(e, "block", steps.begin, steps.end, tg_i64(e, length));
    blocks.steps = (tg_interval){blocks.loop.index,
                                 tg_emit_min(e, tg_emit_add(e, blocks.loop.index, blocks.loop.step), steps.end)};
    run->partials = tg_sweep_begin(e, run->sweep, lanes).partials;
    for (int i = 0; i < run->sweep->reductions.count; i++)
        if (tg_partial_is_wide(e, run->partials[i]))
            run->partials[i] = tg_partial_narrow(e, run->partials[i], blocks.steps.begin);
    return blocks;
}

void tg_sweep_blocks_end(tg_emitter *e, tg_sweep_run *run, const tg_sweep_blocks *blocks) {
    for (int i = 0; i < run->sweep->reductions.count; i++) {
        tg_partial before = tg_partial_get(e, blocks->totals[i]), own = run->partials[i];
        if (tg_partial_is_wide(e, before)) own = tg_partial_widen(e, own, blocks->steps.begin);
        tg_partial_set(e, blocks->totals[i], tg_partial_combine(e, run->sweep->reductions.items[i], before, own));
    }
    tg_emit_end_for(e, &blocks->loop);
    read_variables(e, run, blocks->totals);
}

bool tg_sweep_is_wide(tg_emitter *e, const tg_sweep_run *run) {
    for (int i = 0; i < run->sweep->reductions.count; i++)
        if (tg_partial_is_wide(e, run->partials[i])) return true;
    return false;
}

static void emit_blocks(tg_sweep_run *run, const tg_point *outer, const tg_lane_span *span, int64_t block_length) {
    tg_emitter *e = outer->frame->e;
    tg_sweep_blocks blocks = tg_sweep_blocks_begin(e, run, (tg_interval){span->begin, span->end}, block_length,
                                                   tg_lanes_of(run->partials[0].value));
    emit_steps(run, outer, &(tg_lane_span){blocks.steps.begin, blocks.steps.end, span->lanes, span->masked});
    tg_sweep_blocks_end(e, run, &blocks);
}

static void emit_version(tg_sweep_run *run, const tg_point *outer, const tg_lane_span *span, bool may_unroll) {
    const tg_kernel *kernel = outer->frame->kernel;
    int64_t block_length = BLOCK_STEPS * tg_max(span->lanes, 1);
    bool rounds = false;
    for (int i = 0; i < run->sweep->reductions.count; i++)
        rounds |= tg_reduction_rounds(run->sweep->reductions.items[i]);
    if (may_unroll && kernel->kind == TG_COLUMN && tg_sweep_is_over_taps(outer->frame->sizes, kernel))
        emit_unrolled(run, outer);
    else if (rounds && !span->masked && kernel->extents[tg_sweep_axis(kernel)]->highest > block_length)
        emit_blocks(run, outer, span, block_length);
    else if (tg_sweep_is_wide(outer->frame->e, run) && !span->masked)
        emit_blocks(run, outer, span, TG_POSITIONS_BLOCK);
    else
        emit_steps(run, outer, span);
}

/* Both versions take the same steps in the same order. */
void tg_sweep_emit(tg_sweep_run *run, const tg_point *outer, const tg_lane_span *span) {
    tg_emitter *e = outer->frame->e;
    tg_expr_list tests = span->masked ? (tg_expr_list){0} : tg_find_bound_tests(outer);
    if (!tests.count) {
        emit_version(run, outer, span, true);
        return;
    }
    const tg_partial *variables = make_variables(e, run);
    tg_branch inside = tg_emit_if(e, tg_emit_is_interior(outer, &tests, (tg_interval){span->begin, span->end}));
    for (int is_edge = 0; is_edge < 2; is_edge++) {
        if (is_edge) tg_emit_else(e, &inside);
        tg_point point = is_edge ? tg_point_at(outer, TG_NO_AXIS, NULL) : tg_point_in_interior(outer, &tests);
        read_variables(e, run, variables);
        emit_version(run, &point, span, !is_edge);
        for (int i = 0; i < run->sweep->reductions.count; i++) tg_partial_set(e, variables[i], run->partials[i]);
    }
    tg_emit_end_if(e, &inside);
    read_variables(e, run, variables);
}

void tg_sweep_end(const tg_sweep_run *run, tg_point *point) {
    for (int i = 0; i < run->sweep->reductions.count; i++)
        tg_point_bind(point, run->sweep->reductions.items[i], tg_partial_result(point->frame->e, run->partials[i]));
}
