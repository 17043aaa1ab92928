/* Kernels over segments on a GPU: what each warp finds to do. division.h has the plan. */
#include "codegen/cuda/segments/pieces.h"
#include "codegen/cuda/thread.h"

enum { THREADS = 128, BLOCKS_WITH_RESIDENT_VECTORS = 4, BLOCKS_WITH_MANY_VECTORS = 6, MOST_LANES = 8 };

/* What a lane leaves for its whole warp to do, in variables. */
typedef struct offer {
    LLVMValueRef is_made, segment, slice, begin, end, piece;
} offer;

static LLVMValueRef both(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) { return tg_emit_binary(e, LLVMAnd, x, y); }
static LLVMValueRef less(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) { return tg_emit_icmp(e, LLVMIntSLT, x, y); }
static LLVMValueRef length_of(tg_emitter *e, tg_interval rows) { return tg_emit_sub(e, rows.end, rows.begin); }

static LLVMValueRef leading_zeros(tg_emitter *e, LLVMValueRef x) {
    return tg_emit_intrinsic(e, "llvm.ctlz", (LLVMTypeRef[]){LLVMTypeOf(x)}, 1,
                             (LLVMValueRef[]){x, LLVMConstNull(e->i1)}, 2);
}

static void set_task(tg_emitter *e, const offer *o, const tg_segment_task *task) {
    tg_emit_set(e, o->segment, task->segment);
    tg_emit_set(e, o->slice, task->slice);
    tg_emit_set(e, o->begin, task->rows.begin);
    tg_emit_set(e, o->end, task->rows.end);
}

/* ---- Scouts ---- */

/* A probe offers the piece that it lies in, if it is the first there. Returns whether it offers one of several. */
static LLVMValueRef probe(const tg_segment_warp *w, const offer *o, LLVMValueRef row, LLVMValueRef slice) {
    tg_emitter *e = w->e;
    const tg_division *d = &w->division;
    tg_found_segment found = tg_find_segment_of_row(&w->splits, row);
    tg_interval rows = found.rows;
    set_task(e, o, &(tg_segment_task){found.number, slice, rows});
    LLVMValueRef spacing = tg_power(e, d->probe_bits), offset = tg_emit_sub(e, row, rows.begin);
    LLVMValueRef piece = tg_emit_binary(e, LLVMLShr, offset, d->piece_bits), pieces = tg_count_pieces(w, rows);
    LLVMValueRef within = tg_emit_sub(e, offset, tg_emit_binary(e, LLVMShl, piece, d->piece_bits));
    LLVMValueRef offers = both(e, less(e, within, spacing), less(e, piece, pieces));
    offers = both(e, offers, less(e, spacing, length_of(e, rows)));
    /* Where the last phase has no sweep, only the first piece has anything left to do. */
    LLVMValueRef has_sweep = less(e, w->phase, tg_i64(e, w->kernel->sweeps.count));
    offers = both(e, offers, tg_emit_binary(e, LLVMOr, has_sweep, LLVMBuildIsNull(e->builder, piece, "")));
    tg_emit_set(e, o->piece, piece);
    tg_emit_set(e, o->is_made, offers);
    return both(e, offers, less(e, tg_i64(e, 1), pieces));
}

/* The first phase marks the lanes that have found one of several pieces, and only those search again. */
static void emit_scout(const tg_segment_warp *w, const offer *o, LLVMValueRef scout) {
    tg_emitter *e = w->e;
    const tg_division *d = &w->division;
    LLVMValueRef address = tg_emit_address(e, e->i64, tg_marks_of(w->root->frame), scout);
    LLVMValueRef marks = tg_emit_variable(e, tg_i32(e, -1));
    LLVMValueRef is_first = LLVMBuildIsNull(e->builder, w->phase, "");
    tg_branch later = tg_emit_if(e, LLVMBuildNot(e->builder, is_first, ""));
    tg_emit_set(e, marks, tg_emit_load(e, e->i32, 0, address, NULL));
    tg_emit_end_if(e, &later);
    LLVMValueRef is_marked =
        tg_emit_convert(e, LLVMTrunc, tg_emit_binary(e, LLVMLShr, tg_emit_get(e, marks), w->lane), e->i1);

    LLVMValueRef start = tg_emit_binary(e, LLVMShl, tg_emit_binary(e, LLVMUDiv, scout, w->slices.count), d->scout_bits);
    LLVMValueRef offset = tg_emit_binary(e, LLVMShl, tg_emit_convert(e, LLVMZExt, w->lane, e->i64), d->probe_bits);
    LLVMValueRef row = tg_emit_add(e, start, offset), is_own = less(e, offset, tg_power(e, d->scout_bits));
    is_own = both(e, is_own, less(e, row, w->splits.row_count));
    LLVMValueRef has_others = tg_emit_variable(e, LLVMConstNull(e->i1));
    tg_branch probes = tg_emit_if(e, both(e, is_own, is_marked));
    tg_emit_set(e, has_others, probe(w, o, row, tg_emit_binary(e, LLVMURem, scout, w->slices.count)));
    tg_emit_end_if(e, &probes);

    LLVMValueRef found = tg_emit_ballot(e, tg_emit_get(e, has_others));
    LLVMValueRef is_needed = both(e, is_first, LLVMBuildIsNotNull(e->builder, d->mark_words, ""));
    tg_branch writes = tg_emit_if(e, both(e, is_needed, LLVMBuildIsNull(e->builder, w->lane, "")));
    tg_emit_store(e, found, address, NULL);
    tg_emit_end_if(e, &writes);
}

/* ---- Teams ---- */

static tg_segment_task task_of_team(const tg_segment_warp *w, LLVMValueRef team) {
    tg_emitter *e = w->e;
    if (w->slices.count == tg_i64(e, 1)) return (tg_segment_task){.segment = team, .slice = tg_i64(e, 0)};
    LLVMValueRef by_slices = LLVMBuildIsNotNull(e->builder, w->division.by_slices, "");
    LLVMValueRef run = tg_emit_select(e, by_slices, w->splits.segment_count, w->slices.count);
    LLVMValueRef slow = tg_emit_binary(e, LLVMUDiv, team, run), fast = tg_emit_sub(e, team, tg_emit_mul(e, slow, run));
    tg_segment_task task = {.segment = tg_emit_select(e, by_slices, fast, slow)};
    task.slice = tg_emit_select(e, by_slices, slow, fast);
    return task;
}

static void sweep_as_team(tg_crew *crew) {
    const tg_segment_warp *w = crew->warp;
    bool is_resident = tg_teams_are_resident(w->kernel);
    if (is_resident) tg_crew_place_steps(crew, tg_i32(w->e, 0));
    if (w->kernel->scan) {
        tg_crew_expand(crew, &w->kernel->sweeps.items[0]);
        tg_crew_scan_round(crew, tg_partial_identity(w->e, w->kernel->scan, w->lanes).value);
        return;
    }
    for (int i = 0; i < w->kernel->sweeps.count; i++) {
        const tg_sweep *sweep = &w->kernel->sweeps.items[i];
        tg_crew_expand(crew, sweep);
        tg_partial *totals = (is_resident ? tg_crew_sweep_round : tg_crew_sweep)(crew, sweep);
        tg_crew_reduce(crew, &sweep->reductions, totals);
        for (int j = 0; j < sweep->reductions.count; j++)
            tg_point_bind(&crew->point, sweep->reductions.items[j], totals[j].value);
    }
    tg_crew_finish(crew, LLVMConstAllOnes(w->e->i1));
}

/* A team that does not take its segment, or that is past the end, goes along with no rows. */
static void emit_teams(const tg_segment_warp *w, const offer *o, LLVMValueRef warp) {
    tg_emitter *e = w->e;
    const tg_division *d = &w->division;
    LLVMValueRef zero = tg_i64(e, 0), one = tg_i64(e, 1), spacing = tg_power(e, d->probe_bits);
    LLVMValueRef thread =
        tg_emit_add(e, tg_emit_mul(e, warp, tg_i64(e, TG_WARP)), tg_emit_convert(e, LLVMZExt, w->lane, e->i64));
    LLVMValueRef team = tg_emit_binary(e, LLVMLShr, thread, tg_emit_add(e, d->member_bits, w->slices.bits));
    LLVMValueRef last = tg_emit_sub(e, tg_emit_mul(e, w->splits.segment_count, w->slices.count), one);
    LLVMValueRef exists = tg_emit_icmp(e, LLVMIntSLE, team, last);
    tg_segment_task task = task_of_team(w, tg_emit_min(e, team, last));
    task.rows = tg_find_rows_of_segment(&w->splits, task.segment, spacing);
    set_task(e, o, &task);

    tg_crew *crew = tg_crew_create(w, &task, d->member_bits);
    LLVMValueRef length = length_of(e, task.rows), is_short = tg_emit_icmp(e, LLVMIntSLE, length, d->team_rows);
    LLVMValueRef leads = LLVMBuildIsNull(e->builder, tg_emit_binary(e, LLVMOr, crew->member, crew->column), "");
    LLVMValueRef is_left =
        both(e, LLVMBuildNot(e->builder, is_short, ""), tg_emit_icmp(e, LLVMIntSLE, length, spacing));
    tg_emit_set(e, o->is_made, both(e, both(e, exists, leads), is_left));

    LLVMValueRef takes = both(e, exists, is_short);
    if (w->kernel->final_stores.count == 0) takes = both(e, takes, less(e, zero, length));
    crew->stores = both(e, crew->stores, takes);
    crew->first_row = tg_emit_min(e, task.rows.begin, tg_emit_sub(e, w->splits.row_count, one));
    crew->row_count = tg_emit_convert(e, LLVMTrunc, tg_emit_select(e, takes, length, zero), e->i32);
    tg_branch any = tg_emit_if(e, LLVMBuildIsNotNull(e->builder, tg_emit_ballot(e, takes), ""));
    sweep_as_team(crew);
    tg_emit_end_if(e, &any);
}

/* ---- Warps ---- */

static LLVMValueRef offered(tg_emitter *e, LLVMValueRef variable, LLVMValueRef lane) {
    return tg_emit_from_lane(e, tg_emit_get(e, variable), lane);
}

static void take_offers(const tg_segment_warp *w, const offer *o) {
    tg_emitter *e = w->e;
    LLVMValueRef all = tg_emit_ballot(e, tg_emit_get(e, o->is_made)), left = tg_emit_variable(e, all);
    tg_loop turn = tg_emit_for(e, "offer", tg_i32(e, 0), tg_emit_intrinsic1(e, "llvm.ctpop", all), tg_i32(e, 1));
    {
        LLVMValueRef bits = tg_emit_get(e, left), lane = tg_emit_sub(e, tg_i32(e, TG_WARP - 1), leading_zeros(e, bits));
        tg_emit_set(e, left, tg_emit_binary(e, LLVMXor, bits, tg_emit_binary(e, LLVMShl, tg_i32(e, 1), lane)));
        tg_segment_task task = {.segment = offered(e, o->segment, lane)};
        task.slice = w->slices.count == tg_i64(e, 1) ? tg_i64(e, 0) : offered(e, o->slice, lane);
        task.rows.begin = offered(e, o->begin, lane);
        task.rows.end = offered(e, o->end, lane);
        tg_emit_piece(w, &task, offered(e, o->piece, lane));
    }
    tg_emit_end_for(e, &turn);
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    tg_segment_warp w = {.e = e, .kernel = root->frame->kernel, .root = root, .lanes = variant->lanes};
    w.division = tg_division_of(root->frame);
    w.phase = root->frame->round;
    w.slices = tg_slices_of(root, w.lanes);
    /* Left to itself, the assembler would save registers by waiting for some loads before it starts the others. */
    if (w.lanes && tg_teams_are_resident(w.kernel))
        tg_budget_registers(e, BLOCKS_WITH_RESIDENT_VECTORS);
    else if (w.lanes && tg_step_bits(w.kernel, w.lanes) == TG_MOST_STEP_BITS)
        tg_budget_registers(e, BLOCKS_WITH_MANY_VECTORS);
    w.splits = tg_splits_of(root);
    w.splits.first_half = w.division.first_half;
    LLVMValueRef thread = tg_emit_grid_thread(e, variant->threads), zero = tg_i64(e, 0);
    LLVMValueRef warp = tg_emit_binary(e, LLVMLShr, thread, tg_i64(e, TG_WARP_BITS));
    w.lane = both(e, tg_emit_convert(e, LLVMTrunc, thread, e->i32), tg_i32(e, TG_WARP - 1));

    offer o = {.is_made = tg_emit_variable(e, LLVMConstNull(e->i1))};
    LLVMValueRef *parts[] = {&o.segment, &o.slice, &o.begin, &o.end, &o.piece};
    for (int i = 0; i < TG_COUNT(parts); i++) *parts[i] = tg_emit_variable(e, zero);
    tg_branch role = tg_emit_if(e, less(e, warp, w.division.scouts));
    emit_scout(&w, &o, warp);
    tg_emit_else(e, &role);
    tg_branch is_first = tg_emit_if(e, LLVMBuildIsNull(e->builder, w.phase, ""));
    emit_teams(&w, &o, tg_emit_sub(e, warp, w.division.scouts));
    tg_emit_end_if(e, &is_first);
    tg_emit_end_if(e, &role);
    take_offers(&w, &o);
}

/* Enough to make 16 bytes of the narrowest access along the columns, within reason. */
static int lanes_for(const tg_kernel *kernel) {
    int64_t narrowest = sizeof(int64_t);
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (expr->kind == TG_EXPR_LOAD && tg_varies_along(expr->axes, kernel->parallel_count - 1))
            narrowest = tg_min(narrowest, (int64_t)tg_dtype_size(expr->dtype));
    }
    for (int i = 0; i < kernel->stores.count; i++)
        narrowest = tg_min(narrowest, (int64_t)tg_dtype_size(kernel->stores.items[i].value->dtype));
    return (int)tg_min(TG_ACCESS_BYTES / narrowest, MOST_LANES);
}

void tg_cuda_segments(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    (void)target;
    tg_cuda_variant scalar = {.name = "balanced", .threads = THREADS, .emit = emit};
    tg_divide_variant(sizes->arena, &scalar);
    /* Along the rows a segment may start anywhere, so only columns make vectors. */
    if (!tg_sweeps_rows(kernel)) {
        tg_cuda_variant vector = scalar;
        vector.name = "balanced_vector";
        vector.lanes = lanes_for(kernel);
        tg_need_aligned_kernel(sizes, &vector.conditions, kernel, kernel->parallel_count - 1, vector.lanes);
        TG_PUSH(sizes->arena, variants, vector);
    }
    TG_PUSH(sizes->arena, variants, scalar);
}
