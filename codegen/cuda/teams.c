/* Map, row and column kernels on a GPU. A team of threads takes each setting of the parallel axes: one thread for a
 * map, up to a block for a row, and up to eight threads for a column. A thread works on a 16-byte vector where the
 * sizes allow it, and on one element where they do not.
 *
 * A thread takes several steps of a sweep at once, so that their loads are in flight together. A step past the end
 * repeats the last one and is then ignored, which keeps branches away from the loads. */
#include "codegen/cuda/device.h"
#include "codegen/cuda/schedule.h"
#include "codegen/cuda/segments/bounds.h"
#include "codegen/cuda/team.h"
#include "codegen/emit/cut.h"

enum { STEPS = 4, HEAVY_CYCLES = 64, LARGEST_COLUMN_TEAM = TG_BLOCK_THREADS / TG_WARP, MOST_LANES = 8 };

static bool lanes_along_sweep(const tg_kernel *kernel) { return kernel->kind == TG_ROW; }

static int lane_axis(const tg_kernel *kernel) {
    return lanes_along_sweep(kernel) ? tg_sweep_axis(kernel) : kernel->parallel_count - 1;
}

static int steps_for(const tg_kernel *kernel) { return kernel->cycles <= HEAVY_CYCLES ? STEPS : 1; }

/* How far one step moves along the sweep. */
static int step_length(const tg_kernel *kernel, const tg_cuda_variant *variant) {
    return lanes_along_sweep(kernel) ? (int)tg_max(variant->lanes, 1) : 1;
}

/* The smallest team that covers an average sweep in one round, or else the largest. */
static LLVMValueRef emit_team_size(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    if (kernel->sweeps.count == 0) return tg_i64(e, 1);
    LLVMValueRef length = tg_mean_sweep_length(root);
    int64_t share = (int64_t)steps_for(kernel) * step_length(kernel, variant);
    return tg_team_size_for(e, length, share, lanes_along_sweep(kernel) ? TG_BLOCK_THREADS : LARGEST_COLUMN_TEAM);
}

static LLVMValueRef emit_team_count(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef volume = tg_emit_volume(root, kernel->parallel_count, 0);
    if (lanes_along_sweep(kernel) || !variant->lanes) return volume;
    return tg_emit_binary(e, LLVMUDiv, volume, tg_i64(e, variant->lanes));
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef per_block = tg_emit_binary(e, LLVMUDiv, tg_i64(e, TG_BLOCK_THREADS), emit_team_size(root, variant));
    return tg_emit_ceil_div(e, emit_team_count(root, variant), per_block);
}

typedef struct step {
    tg_point point;
    LLVMValueRef counts;
} step;

typedef struct thread {
    tg_emitter *e;
    const tg_kernel *kernel;
    const tg_cuda_variant *variant;
    tg_team team;
    tg_point line, point; /* the team's setting of the parallel axes: without lanes, and with any that it has */
    LLVMValueRef active;  /* false for a team past the end, which repeats the last one's work and stores nothing */
    tg_interval rows;     /* of the sweep */
    LLVMValueRef stride;  /* from one of this thread's steps to its next */
    step steps[STEPS];
} thread;

static tg_point with_lanes(const thread *t, const tg_point *outer, LLVMValueRef counter) {
    int axis = lane_axis(t->kernel);
    if (!t->variant->lanes) return tg_point_at(outer, axis, counter);
    tg_point point = tg_point_across(outer, axis, counter, t->variant->lanes, NULL);
    point.aligned = true;
    return point;
}

static void leave_unless(tg_emitter *e, LLVMValueRef condition) {
    tg_branch leaves = tg_emit_if(e, LLVMBuildNot(e->builder, condition, ""));
    LLVMBuildRetVoid(e->builder);
    tg_emit_end_if(e, &leaves);
}

static void locate(thread *t, tg_point *root) {
    tg_emitter *e = t->e;
    int axes = t->kernel->parallel_count;
    t->team = tg_team_of_thread(e, emit_team_size(root, t->variant), lanes_along_sweep(t->kernel));
    LLVMValueRef count = emit_team_count(root, t->variant);
    LLVMValueRef number = tg_emit_add(e, tg_emit_mul(e, tg_emit_block_number(e), t->team.count), t->team.number);
    t->active = tg_emit_icmp(e, LLVMIntSLT, number, count);
    if (t->kernel->sweeps.count)
        number = tg_emit_min(e, number, tg_emit_sub(e, count, tg_i64(e, 1)));
    else
        leave_unless(e, t->active); /* a map has no barrier to reach, and may be writing in place */
    bool across = !lanes_along_sweep(t->kernel) && t->variant->lanes;
    t->line = tg_point_unravel(root, across ? tg_emit_mul(e, number, tg_i64(e, t->variant->lanes)) : number, axes, 0);
    t->point = across ? with_lanes(t, &t->line, t->line.axes[axes - 1]) : tg_point_at(&t->line, TG_NO_AXIS, NULL);
}

/* The value is computed outside the branch, so that it stays available and its loads can start early. */
static void emit_stores(tg_point *point, const tg_store *stores, int count, LLVMValueRef condition) {
    if (count == 0) return;
    for (int i = 0; i < count; i++) tg_emit_expr(point, stores[i].value);
    tg_branch branch = tg_emit_if(point->frame->e, condition);
    tg_point inside = tg_point_at(point, TG_NO_AXIS, NULL);
    for (int i = 0; i < count; i++) tg_emit_kernel_store(&inside, &stores[i]);
    tg_emit_end_if(point->frame->e, &branch);
}

static void place_steps(thread *t, LLVMValueRef round_start) {
    tg_emitter *e = t->e;
    LLVMValueRef length = tg_i64(e, step_length(t->kernel, t->variant)), last = tg_emit_sub(e, t->rows.end, length);
    LLVMValueRef counter = tg_emit_add(e, round_start, tg_emit_mul(e, t->team.member, length));
    for (int i = 0; i < steps_for(t->kernel); i++) {
        step *s = &t->steps[i];
        LLVMValueRef clamped = tg_emit_min(e, counter, last);
        s->counts = tg_emit_icmp(e, LLVMIntSLT, counter, t->rows.end);
        s->point = lanes_along_sweep(t->kernel) ? with_lanes(t, &t->point, clamped)
                                                : tg_point_at(&t->point, tg_sweep_axis(t->kernel), clamped);
        counter = tg_emit_add(e, counter, t->stride);
    }
}

/* Each round starts from the identity, which makes a long sum a blocked one. */
static void emit_round(thread *t, const tg_sweep *sweep, tg_partial *partials) {
    tg_emitter *e = t->e;
    int steps = steps_for(t->kernel);
    for (int i = 0; i < sweep->reductions.count; i++) {
        tg_expr reduction = sweep->reductions.items[i];
        partials[i] = tg_partial_identity(e, reduction, t->variant->lanes);
        for (step *s = t->steps; s < t->steps + steps; s++)
            partials[i] =
                tg_partial_select(e, s->counts, tg_partial_step(&s->point, reduction, partials[i]), partials[i]);
    }
    for (step *s = t->steps; s < t->steps + steps; s++)
        for (int i = 0; i < sweep->stores.count; i++) tg_emit_expr(&s->point, sweep->stores.items[i].value);
    for (step *s = t->steps; s < t->steps + steps; s++)
        emit_stores(&s->point, sweep->stores.items, sweep->stores.count,
                    tg_emit_binary(e, LLVMAnd, s->counts, t->active));
}

static void emit_rounds(thread *t, const tg_sweep *sweep, tg_partial *partials) {
    tg_emitter *e = t->e;
    const tg_expr_list *reductions = &sweep->reductions;
    tg_partial *totals = TG_NEW(e->arena, tg_partial, reductions->count);
    for (int i = 0; i < reductions->count; i++)
        totals[i] = tg_partial_variable(e, tg_partial_identity(e, reductions->items[i], t->variant->lanes));
    tg_loop round =
        tg_emit_for(e, "round", t->rows.begin, t->rows.end, tg_emit_mul(e, t->stride, tg_i64(e, steps_for(t->kernel))));
    {
        place_steps(t, round.index);
        emit_round(t, sweep, partials);
        for (int i = 0; i < reductions->count; i++)
            tg_partial_set(e, totals[i],
                           tg_partial_combine(e, reductions->items[i], tg_partial_get(e, totals[i]), partials[i]));
    }
    tg_emit_end_for(e, &round);
    for (int i = 0; i < reductions->count; i++) partials[i] = tg_partial_get(e, totals[i]);
}

/* A resident row, which its team covers in one round, stays in registers from sweep to sweep. */
static void emit_sweeps(thread *t, bool resident) {
    tg_emitter *e = t->e;
    t->rows = tg_own_rows(&t->point);
    t->stride = tg_emit_mul(e, t->team.size, tg_i64(e, step_length(t->kernel, t->variant)));
    if (resident) place_steps(t, tg_i64(e, 0));
    for (int i = 0; i < t->kernel->sweeps.count; i++) {
        const tg_sweep *sweep = &t->kernel->sweeps.items[i];
        tg_partial *partials = TG_NEW(e->arena, tg_partial, sweep->reductions.count);
        for (int j = 0; j < sweep->expansions.count; j++) tg_emit_expr(&t->point, sweep->expansions.items[j]);
        (resident ? emit_round : emit_rounds)(t, sweep, partials);
        for (int j = 0; j < sweep->reductions.count; j++) {
            tg_expr reduction = sweep->reductions.items[j];
            tg_partial own = t->team.adjacent ? tg_partial_fold(e, reduction, partials[j], 0) : partials[j];
            tg_point_bind(&t->point, reduction, tg_partial_result(e, tg_team_reduce(e, &t->team, reduction, own)));
        }
    }
}

static void emit_thread(tg_point *root, const tg_cuda_variant *variant, bool resident) {
    tg_emitter *e = root->frame->e;
    thread t = {.e = e, .kernel = root->frame->kernel, .variant = variant};
    locate(&t, root);
    if (t.kernel->sweeps.count) emit_sweeps(&t, resident);
    LLVMValueRef leads = tg_emit_binary(e, LLVMAnd, t.active, LLVMBuildIsNull(e->builder, t.team.member, ""));
    emit_stores(&t.point, t.kernel->final_stores.items, t.kernel->final_stores.count, leads);
}

static void emit_resident(tg_point *root, const tg_cuda_variant *variant) { emit_thread(root, variant, true); }
static void emit(tg_point *root, const tg_cuda_variant *variant) { emit_thread(root, variant, false); }

/* Enough to make 16 bytes of the narrowest buffer, within reason. */
static int lanes_for(const tg_kernel *kernel) {
    size_t narrowest = sizeof(int64_t);
    for (int i = 0; i < kernel->buffers.count; i++)
        if (tg_dtype_size(kernel->buffers.items[i].dtype) < narrowest)
            narrowest = tg_dtype_size(kernel->buffers.items[i].dtype);
    return (int)tg_min(TG_ACCESS_BYTES / (int)narrowest, kernel->kind == TG_COLUMN ? MOST_LANES / 2 : MOST_LANES);
}

static tg_cuda_variant make_variant(tg_sizes *sizes, const tg_kernel *kernel, const char *name, int lanes) {
    tg_cuda_variant variant = {
        .name = name, .threads = TG_BLOCK_THREADS, .lanes = lanes, .count_blocks = count_blocks, .emit = emit};
    if (kernel->sweeps.count)
        variant.shared_bytes = tg_team_shared_bytes(lanes_along_sweep(kernel), lanes_along_sweep(kernel) ? 0 : lanes);
    if (lanes) tg_need_aligned_kernel(sizes, &variant.conditions, kernel, lane_axis(kernel), lanes);
    return variant;
}

void tg_cuda_teams(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    (void)target;
    int lanes = lanes_for(kernel);
    /* A segment may start anywhere. */
    bool can_align = lane_axis(kernel) != TG_NO_AXIS && !(kernel->has_segments && lanes_along_sweep(kernel));
    if (can_align && lanes_along_sweep(kernel) && kernel->sweeps.count > 1) {
        tg_cuda_variant resident = make_variant(sizes, kernel, "resident", lanes);
        resident.emit = emit_resident;
        tg_size length = kernel->extents[tg_sweep_axis(kernel)];
        int64_t longest = (int64_t)TG_BLOCK_THREADS * steps_for(kernel) * lanes;
        tg_need_at_most(sizes, &resident.conditions, tg_size_constant(sizes, 1), length);
        tg_need_at_most(sizes, &resident.conditions, length, tg_size_constant(sizes, longest));
        TG_PUSH(sizes->arena, variants, resident);
    }
    if (can_align) TG_PUSH(sizes->arena, variants, make_variant(sizes, kernel, "vector", lanes));
    TG_PUSH(sizes->arena, variants, make_variant(sizes, kernel, "scalar", 0));
}
