/* Map, row and column kernels on a GPU. A team of threads takes each setting of the parallel axes: one thread for a
 * map, up to a block for a row, and up to eight threads for a column. A thread works on a 16-byte vector where the
 * sizes allow it, and on one element where they do not.
 *
 * A thread takes several steps of a sweep, or several single elements of a map, at once, so that their loads are in
 * flight together. A step past the end repeats the last one and is then ignored, which keeps branches away from the
 * loads. */
#include "codegen/cuda/device.h"
#include "codegen/cuda/schedule.h"
#include "codegen/cuda/segments/bounds.h"
#include "codegen/cuda/team.h"
#include "codegen/emit/cut.h"

enum { STEPS = 4, LIGHT_CYCLES = 16, HEAVY_CYCLES = 64, SMALL_MAP = 1 << 18 };
enum { LARGEST_COLUMN_TEAM = TG_BLOCK_THREADS / TG_WARP, MOST_COLUMN_LANES = 4 };
enum { MOST_RESIDENT_ELEMENTS = 32 };

typedef struct plan {
    int steps;
    bool resident;
    bool unrolled; /* one thread takes all the taps of a window, whose divisions then vanish */
} plan;

static bool lanes_along_sweep(const tg_kernel *kernel) { return kernel->kind == TG_ROW; }

static int lane_axis(const tg_kernel *kernel) {
    return lanes_along_sweep(kernel) ? tg_sweep_axis(kernel) : kernel->parallel_count - 1;
}

/* How far one step moves along the sweep. */
static int step_length(const tg_kernel *kernel, const tg_cuda_variant *variant) {
    return lanes_along_sweep(kernel) ? (int)tg_max(variant->lanes, 1) : 1;
}

/* The smallest team that covers an average sweep in one round, or else the largest. */
static LLVMValueRef emit_team_size(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    const plan *p = variant->details;
    if (p->unrolled) return tg_i64(e, 1);
    LLVMValueRef length = tg_mean_sweep_length(root);
    int64_t share = (int64_t)p->steps * step_length(kernel, variant);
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
    const plan *p = variant->details;
    LLVMValueRef per_block =
        root->frame->kernel->sweeps.count
            ? tg_emit_binary(e, LLVMUDiv, tg_i64(e, TG_BLOCK_THREADS), emit_team_size(root, variant))
            : tg_i64(e, TG_BLOCK_THREADS * p->steps);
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
    step *steps;
    int step_count;
} thread;

static tg_point with_lanes(const thread *t, const tg_point *outer, LLVMValueRef counter) {
    int axis = lane_axis(t->kernel);
    if (!t->variant->lanes) return tg_point_at(outer, axis, counter);
    tg_point point = tg_point_across(outer, axis, counter, t->variant->lanes, NULL);
    point.aligned = true;
    return point;
}

/* The setting of the parallel axes with that number. `line` must outlive the result. */
static tg_point setting_at(const thread *t, tg_point *root, LLVMValueRef number, tg_point *line) {
    tg_emitter *e = t->e;
    int axes = t->kernel->parallel_count;
    bool across = !lanes_along_sweep(t->kernel) && t->variant->lanes;
    *line = tg_point_unravel(root, across ? tg_emit_mul(e, number, tg_i64(e, t->variant->lanes)) : number, axes, 0);
    return across ? with_lanes(t, line, line->axes[axes - 1]) : tg_point_at(line, TG_NO_AXIS, NULL);
}

static void locate(thread *t, tg_point *root) {
    tg_emitter *e = t->e;
    t->team = tg_team_of_thread(e, emit_team_size(root, t->variant), lanes_along_sweep(t->kernel));
    LLVMValueRef count = emit_team_count(root, t->variant);
    LLVMValueRef number = tg_emit_add(e, tg_emit_mul(e, tg_emit_block_number(e), t->team.count), t->team.number);
    t->active = tg_emit_icmp(e, LLVMIntSLT, number, count);
    t->point = setting_at(t, root, tg_emit_min(e, number, tg_emit_sub(e, count, tg_i64(e, 1))), &t->line);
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

static LLVMValueRef first_counter(const thread *t, LLVMValueRef round_start) {
    tg_emitter *e = t->e;
    return tg_emit_add(e, round_start, tg_emit_mul(e, t->team.member, tg_i64(e, step_length(t->kernel, t->variant))));
}

/* A resident row is short, and its counters stay in registers too, so they are narrow. */
static void place_steps(thread *t, LLVMValueRef round_start) {
    tg_emitter *e = t->e;
    LLVMTypeRef type = ((const plan *)t->variant->details)->resident ? e->i32 : e->i64;
    LLVMValueRef end = LLVMBuildTrunc(e->builder, t->rows.end, type, "");
    LLVMValueRef stride = LLVMBuildTrunc(e->builder, t->stride, type, "");
    LLVMValueRef counter = LLVMBuildTrunc(e->builder, first_counter(t, round_start), type, "");
    LLVMValueRef last = tg_emit_sub(e, end, tg_int_like(e, end, step_length(t->kernel, t->variant)));
    for (step *s = t->steps; s < t->steps + t->step_count; s++) {
        LLVMValueRef clamped = LLVMBuildZExt(e->builder, tg_emit_min(e, counter, last), e->i64, "");
        s->counts = tg_emit_icmp(e, LLVMIntSLT, counter, end);
        s->point = lanes_along_sweep(t->kernel) ? with_lanes(t, &t->point, clamped)
                                                : tg_point_at(&t->point, tg_sweep_axis(t->kernel), clamped);
        counter = tg_emit_add(e, counter, stride);
    }
}

/* What all rows share, such as a scale, is in the cache, and to load it early would only cost registers. */
static void start_loads(thread *t, tg_expr value) {
    tg_expr_list all = tg_exprs_within(t->e->arena, value);
    tg_axis_set sweep = tg_axis_bit(tg_sweep_axis(t->kernel));
    for (int i = 0; i < all.count; i++) {
        tg_expr load = all.items[i];
        if (load->kind != TG_EXPR_LOAD || !(load->axes & sweep) || (load->axes == sweep && t->kernel->parallel_count))
            continue;
        for (step *s = t->steps; s < t->steps + t->step_count; s++) tg_emit_expr(&s->point, load);
    }
}

/* Each round starts from the identity, which makes a long sum a blocked one. */
static void emit_round(thread *t, const tg_sweep *sweep, tg_partial *partials) {
    tg_emitter *e = t->e;
    int steps = t->step_count;
    for (int i = 0; i < sweep->reductions.count; i++) {
        tg_expr reduction = sweep->reductions.items[i];
        partials[i] = tg_partial_identity(e, reduction, t->variant->lanes);
        for (step *s = t->steps; s < t->steps + steps; s++)
            partials[i] =
                tg_partial_select(e, s->counts, tg_partial_step(&s->point, reduction, partials[i]), partials[i]);
    }
    for (int i = 0; i < sweep->stores.count; i++) start_loads(t, sweep->stores.items[i].value);
    for (step *s = t->steps; s < t->steps + steps; s++)
        emit_stores(&s->point, sweep->stores.items, sweep->stores.count,
                    tg_emit_binary(e, LLVMAnd, s->counts, t->active));
}

static void add_round(thread *t, const tg_sweep *sweep, LLVMValueRef start, tg_partial *partials,
                      const tg_partial *totals) {
    tg_emitter *e = t->e;
    place_steps(t, start);
    emit_round(t, sweep, partials);
    for (int i = 0; i < sweep->reductions.count; i++)
        tg_partial_set(e, totals[i],
                       tg_partial_combine(e, sweep->reductions.items[i], tg_partial_get(e, totals[i]), partials[i]));
}

/* Whether a row could end in the first step of a round other than its first, and so waste the other steps. */
static bool may_end_in_one_step(const thread *t) {
    tg_size length = t->kernel->extents[tg_sweep_axis(t->kernel)];
    int64_t stride = (int64_t)TG_BLOCK_THREADS * step_length(t->kernel, t->variant), round = stride * t->step_count;
    if (!lanes_along_sweep(t->kernel) || t->kernel->has_segments || t->step_count == 1 || length->highest <= round)
        return false;
    return !tg_size_is_constant(length) || (length->value - 1) % round < stride;
}

static void emit_rounds(thread *t, const tg_sweep *sweep, tg_partial *partials) {
    tg_emitter *e = t->e;
    const tg_expr_list *reductions = &sweep->reductions;
    tg_partial *totals = TG_NEW(e->arena, tg_partial, reductions->count);
    for (int i = 0; i < reductions->count; i++)
        totals[i] = tg_partial_variable(e, tg_partial_identity(e, reductions->items[i], t->variant->lanes));
    bool has_last_step = may_end_in_one_step(t);
    LLVMValueRef rest = tg_emit_variable(e, t->rows.begin);
    LLVMValueRef end = has_last_step ? tg_emit_sub(e, t->rows.end, t->stride) : t->rows.end;
    tg_loop round = tg_emit_for(e, "round", t->rows.begin, end, tg_emit_mul(e, t->stride, tg_i64(e, t->step_count)));
    add_round(t, sweep, round.index, partials, totals);
    tg_emit_set(e, rest, tg_emit_add(e, round.index, round.step));
    tg_emit_end_for(e, &round);
    if (has_last_step) {
        thread single = *t;
        single.step_count = 1;
        LLVMValueRef start = tg_emit_get(e, rest);
        tg_branch remains = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, first_counter(t, start), t->rows.end));
        add_round(&single, sweep, start, partials, totals);
        tg_emit_end_if(e, &remains);
    }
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
            if (t->variant->shared_bytes) own = tg_team_reduce(e, &t->team, reduction, own);
            tg_point_bind(&t->point, reduction, tg_partial_result(e, own));
        }
    }
}

/* A thread's steps lie a block apart. */
static void emit_map(thread *t, tg_point *root) {
    tg_emitter *e = t->e;
    const tg_kernel *kernel = t->kernel;
    LLVMValueRef count = emit_team_count(root, t->variant), last = tg_emit_sub(e, count, tg_i64(e, 1));
    LLVMValueRef number = tg_emit_mul(e, tg_emit_block_number(e), tg_i64(e, TG_BLOCK_THREADS * t->step_count));
    number = tg_emit_add(e, number, tg_emit_thread_number(e));
    tg_point *lines = TG_NEW(e->arena, tg_point, t->step_count);
    tg_branch any = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, number, count));
    for (int i = 0; i < t->step_count; i++) {
        step *s = &t->steps[i];
        s->counts = i ? tg_emit_icmp(e, LLVMIntSLT, number, count) : LLVMConstAllOnes(e->i1);
        s->point = setting_at(t, root, i ? tg_emit_min(e, number, last) : number, &lines[i]);
        if (i) tg_cuda_guard_overwritten(&s->point, s->counts);
        for (int j = 0; j < kernel->final_stores.count; j++)
            tg_emit_expr(&s->point, kernel->final_stores.items[j].value);
        number = tg_emit_add(e, number, tg_i64(e, TG_BLOCK_THREADS));
    }
    for (step *s = t->steps; s < t->steps + t->step_count; s++)
        emit_stores(&s->point, kernel->final_stores.items, kernel->final_stores.count, s->counts);
    tg_emit_end_if(e, &any);
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const plan *p = variant->details;
    thread t = {.e = e, .kernel = root->frame->kernel, .variant = variant, .step_count = p->steps};
    t.steps = TG_NEW(e->arena, step, p->steps);
    if (!t.kernel->sweeps.count) {
        emit_map(&t, root);
        return;
    }
    locate(&t, root);
    tg_cuda_guard_overwritten(&t.point, t.active); /* before the members meet, and so before their leader stores */
    emit_sweeps(&t, p->resident || p->unrolled);
    LLVMValueRef leads = tg_emit_binary(e, LLVMAnd, t.active, LLVMBuildIsNull(e->builder, t.team.member, ""));
    emit_stores(&t.point, t.kernel->final_stores.items, t.kernel->final_stores.count, leads);
}

static void add_variant(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const char *name,
                        int lanes, plan p) {
    tg_cuda_variant variant = {.name = name,
                               .threads = TG_BLOCK_THREADS,
                               .lanes = lanes,
                               .count_blocks = count_blocks,
                               .details = tg_arena_copy(sizes->arena, &p, sizeof p),
                               .emit = emit};
    if (kernel->sweeps.count && !p.unrolled)
        variant.shared_bytes = tg_team_shared_bytes(lanes_along_sweep(kernel), lanes_along_sweep(kernel) ? 0 : lanes);
    if (lanes) tg_need_aligned_kernel(sizes, &variant.conditions, kernel, lane_axis(kernel), lanes);
    if (p.resident) {
        tg_size length = kernel->extents[tg_sweep_axis(kernel)];
        int64_t longest = (int64_t)TG_BLOCK_THREADS * p.steps * tg_max(lanes, 1);
        tg_need_at_most(sizes, &variant.conditions, tg_size_constant(sizes, 1), length);
        tg_need_at_most(sizes, &variant.conditions, length, tg_size_constant(sizes, longest));
    }
    TG_PUSH(sizes->arena, variants, variant);
}

static int usual_steps(const tg_kernel *kernel) { return kernel->cycles <= HEAVY_CYCLES ? STEPS : 1; }

/* A row of a known length takes the steps that it needs. Otherwise each step costs registers for its address. */
static plan plan_resident(const tg_kernel *kernel, int lanes) {
    tg_size length = kernel->extents[tg_sweep_axis(kernel)];
    plan p = {.steps = usual_steps(kernel), .resident = true};
    int width = (int)tg_max(lanes, 1);
    if (p.steps == 1) return p;
    if (!tg_size_is_constant(length)) return (plan){lanes ? STEPS : 2 * STEPS, .resident = true};
    int64_t needed = (length->value - 1) / (TG_BLOCK_THREADS * width) + 1;
    p.steps = (int)tg_max(p.steps, tg_min(needed, MOST_RESIDENT_ELEMENTS / width));
    return p;
}

static plan plan_general(tg_sizes *sizes, const tg_kernel *kernel, int lanes) {
    if (!kernel->sweeps.count) {
        tg_size volume = tg_size_constant(sizes, 1);
        for (int axis = 0; axis < kernel->parallel_count; axis++)
            volume = tg_size_mul(sizes, volume, kernel->extents[axis]);
        return (plan){.steps = !lanes && kernel->cycles <= LIGHT_CYCLES && volume->highest > SMALL_MAP ? STEPS : 1};
    }
    if (kernel->kind == TG_COLUMN && usual_steps(kernel) > 1 && tg_sweep_is_over_taps(sizes, kernel) &&
        kernel->extents[tg_sweep_axis(kernel)]->value > 0)
        return (plan){(int)kernel->extents[tg_sweep_axis(kernel)]->value, .unrolled = true};
    return (plan){.steps = usual_steps(kernel)};
}

void tg_cuda_teams(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    (void)target;
    int lanes = (int)tg_min(tg_cuda_lanes(kernel), kernel->kind == TG_COLUMN ? MOST_COLUMN_LANES : INT32_MAX);
    /* A segment may start anywhere. */
    bool can_align = lane_axis(kernel) != TG_NO_AXIS && !(kernel->has_segments && lanes_along_sweep(kernel));
    bool can_reside = can_align && lanes_along_sweep(kernel) && kernel->sweeps.count > 1;
    if (can_reside) add_variant(variants, sizes, kernel, "resident", lanes, plan_resident(kernel, lanes));
    if (can_align) add_variant(variants, sizes, kernel, "vector", lanes, plan_general(sizes, kernel, lanes));
    if (can_reside && usual_steps(kernel) > 1)
        add_variant(variants, sizes, kernel, "resident_scalar", 0, plan_resident(kernel, 0));
    add_variant(variants, sizes, kernel, "scalar", 0, plan_general(sizes, kernel, 0));
}
