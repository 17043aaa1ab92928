/* Scans along rows, which read and write each element once. A team takes a tile of a row: a few vectors for each
 * member, all loaded at once. A warp has a run of the tile, which it scans by shuffles, and warps meet in shared
 * memory. A row that is longer than a block's tile relays totals from tile to tile.
 *
 * A step past the end repeats the last one. It comes after all that counts, so it shows in no result. */
#include "codegen/cuda/scan/relay.h"
#include "codegen/cuda/scan/scans.h"
#include "codegen/cuda/thread.h"
#include "codegen/emit/scan.h"
#include "codegen/math/elementwise.h"

enum { MOST_STEPS = 8, WARPS = TG_BLOCK_THREADS / TG_WARP };
/* Shared memory has a cell for the total of each warp, and these. */
enum { BEFORE_CELL = WARPS, TICKET_CELL, CELL_COUNT };

typedef struct row_tiling {
    int steps, width; /* a member takes so many steps, of so many elements */
    tg_size length, tiles_per_line;
    bool may_relay;
} row_tiling;

static int tile_length(const row_tiling *t) { return TG_BLOCK_THREADS * t->steps * t->width; }

static LLVMValueRef emit_team_size(tg_point *root, const row_tiling *t) {
    return tg_team_size_for(root->frame->e, tg_emit_size(root, t->length), (int64_t)t->steps * t->width,
                            TG_BLOCK_THREADS);
}

static LLVMValueRef count_tiles(tg_point *root, const row_tiling *t) {
    LLVMValueRef lines = tg_emit_volume(root, root->frame->kernel->parallel_count, 0);
    return tg_emit_mul(root->frame->e, lines, tg_emit_size(root, t->tiles_per_line));
}

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef per_block =
        tg_emit_binary(e, LLVMUDiv, tg_i64(e, TG_BLOCK_THREADS), emit_team_size(root, variant->details));
    return tg_emit_ceil_div(e, count_tiles(root, variant->details), per_block);
}

typedef struct step {
    tg_point point;
    LLVMValueRef counts, position; /* which the point has only if the step counts */
    LLVMValueRef running;          /* within the warp's run */
} step;

typedef struct thread {
    tg_emitter *e;
    const tg_frame *frame;
    const row_tiling *tiling;
    int lanes;
    tg_team team;
    LLVMValueRef identity, relays, tiles_per_line, line_number, tile;
    LLVMValueRef lane, team_lanes; /* a team has all the lanes of its warps, unless it is smaller than one */
    tg_point line;
    step steps[MOST_STEPS];
} thread;

static LLVMValueRef cell_address(tg_emitter *e, LLVMValueRef cell) {
    return tg_emit_address(e, e->i64, tg_emit_shared_memory(e), cell);
}

static LLVMValueRef read_cell(const thread *t, int cell) {
    tg_dtype dtype = t->frame->kernel->scan->dtype;
    LLVMValueRef address = cell_address(t->e, tg_i64(t->e, cell));
    return tg_emit_from_memory(t->e, dtype, tg_emit_load(t->e, tg_memory_type(t->e, dtype), 0, address, NULL));
}

/* By the first lane. */
static void write_cell(const thread *t, LLVMValueRef cell, LLVMValueRef value) {
    tg_emitter *e = t->e;
    tg_branch leads = tg_emit_if(e, LLVMBuildIsNull(e->builder, t->lane, ""));
    value = tg_emit_to_memory(e, t->frame->kernel->scan->dtype, value);
    tg_emit_store(e, value, cell_address(e, cell), NULL);
    tg_emit_end_if(e, &leads);
}

static LLVMValueRef take_block_number(const thread *t) {
    tg_emitter *e = t->e;
    if (!t->tiling->may_relay) return tg_emit_block_number(e);
    LLVMValueRef number = tg_emit_variable(e, tg_emit_block_number(e)), cell = cell_address(e, tg_i64(e, TICKET_CELL));
    tg_branch relays = tg_emit_if(e, t->relays);
    tg_branch leads = tg_emit_if(e, LLVMBuildIsNull(e->builder, t->team.member, ""));
    tg_emit_store(e, tg_take_ticket(t->frame), cell, NULL);
    tg_emit_end_if(e, &leads);
    tg_emit_barrier(e);
    tg_emit_set(e, number, tg_emit_load(e, e->i64, 0, cell, NULL));
    tg_emit_end_if(e, &relays);
    return tg_emit_get(e, number);
}

/* Places within a tile are i32, which saves registers. */
static void place_steps(thread *t, LLVMValueRef active) {
    tg_emitter *e = t->e;
    const row_tiling *tiling = t->tiling;
    int sweep = tg_sweep_axis(t->frame->kernel);
    LLVMValueRef width = tg_i64(e, tiling->width), whole = tg_i64(e, tile_length(tiling));
    LLVMValueRef start = tg_emit_mul(e, t->tile, whole);
    LLVMValueRef length = tg_emit_min(e, tg_emit_sub(e, tg_emit_size(&t->line, tiling->length), start), whole);
    LLVMValueRef last = tg_emit_convert(e, LLVMTrunc, tg_emit_sub(e, length, width), e->i32);
    LLVMValueRef run = tg_emit_mul(e, tg_emit_sub(e, t->team.member, t->lane), tg_i64(e, tiling->steps));
    LLVMValueRef at = tg_emit_convert(e, LLVMTrunc, tg_emit_mul(e, tg_emit_add(e, run, t->lane), width), e->i32);
    LLVMValueRef stride = tg_emit_convert(e, LLVMTrunc, tg_emit_mul(e, t->team_lanes, width), e->i32);
    for (step *s = t->steps; s < t->steps + tiling->steps; s++, at = tg_emit_add(e, at, stride)) {
        s->position = tg_emit_add(e, start, tg_emit_convert(e, LLVMZExt, at, e->i64));
        s->counts = tg_emit_binary(e, LLVMAnd, active, tg_emit_icmp(e, LLVMIntSLE, at, last));
        LLVMValueRef clamped = tg_emit_convert(e, LLVMZExt, tg_emit_min(e, at, last), e->i64);
        s->point = tg_point_at(&t->line, sweep, tg_emit_add(e, start, clamped));
        tg_point_align_lanes(&s->point, sweep, t->lanes);
    }
}

/* A team past the end repeats the last one's work, and stores nothing. */
static void locate(thread *t, tg_point *root) {
    tg_emitter *e = t->e;
    const row_tiling *tiling = t->tiling;
    LLVMValueRef one = tg_i64(e, 1), tiles = count_tiles(root, tiling);
    t->team = tg_team_of_thread(e, emit_team_size(root, tiling), true);
    t->lane = tg_emit_binary(e, LLVMURem, t->team.member, tg_i64(e, TG_WARP));
    t->team_lanes = tg_emit_min(e, t->team.size, tg_i64(e, TG_WARP));
    t->tiles_per_line = tg_emit_size(root, tiling->tiles_per_line);
    t->relays = tg_emit_icmp(e, LLVMIntSGT, t->tiles_per_line, one);
    LLVMValueRef number = tg_emit_add(e, tg_emit_mul(e, take_block_number(t), t->team.count), t->team.number);
    LLVMValueRef active = tg_emit_icmp(e, LLVMIntSLT, number, tiles);
    number = tg_emit_min(e, number, tg_emit_sub(e, tiles, one));
    t->line_number = tg_emit_binary(e, LLVMUDiv, number, t->tiles_per_line);
    t->tile = tg_emit_binary(e, LLVMURem, number, t->tiles_per_line);
    t->line = tg_point_unravel(root, t->line_number, t->frame->kernel->parallel_count, 0);
    place_steps(t, active);
}

/* The running value within a vector. */
static LLVMValueRef scan_vector(const thread *t, LLVMValueRef values) {
    tg_emitter *e = t->e;
    for (int i = 1; i < t->lanes; i++) {
        LLVMValueRef earlier = tg_emit_lanes(e, values, i - 1, 0);
        LLVMValueRef running = tg_scan_combine(t->frame, earlier, tg_emit_lanes(e, values, i, 0));
        values = LLVMBuildInsertElement(e->builder, values, running, tg_i32(e, i), "");
    }
    return values;
}

static LLVMValueRef continued(const thread *t, LLVMValueRef before, LLVMValueRef running) {
    return tg_scan_combine(t->frame, tg_emit_splat(t->e, before, t->lanes), running);
}

/* Returns the total of the warp's run. */
static LLVMValueRef scan_run(thread *t) {
    tg_emitter *e = t->e;
    const row_tiling *tiling = t->tiling;
    tg_expr operand = t->frame->kernel->scan->in[0];
    int largest = (int)tg_min((tiling->length->highest - 1) / (tiling->steps * tiling->width) + 1, TG_WARP);
    LLVMValueRef own = tg_emit_thread_number(e), one = tg_i64(e, 1), total = t->identity;
    LLVMValueRef last_lane = tg_emit_binary(e, LLVMOr, own, tg_emit_sub(e, t->team_lanes, one));
    for (step *s = t->steps; s < t->steps + tiling->steps; s++) tg_emit_expr(&s->point, operand);
    for (step *s = t->steps; s < t->steps + tiling->steps; s++) {
        LLVMValueRef running = scan_vector(t, tg_emit_expr_lanes(&s->point, operand)), before = total;
        LLVMValueRef through = t->lanes ? tg_emit_lanes(e, running, t->lanes - 1, 0) : running;
        if (largest > 1) {
            through = tg_scan_lanes(t->frame, through, t->lane, largest);
            LLVMValueRef lower =
                tg_scan_combine(t->frame, total, tg_emit_from_lane(e, through, tg_emit_sub(e, own, one)));
            before = tg_emit_select(e, LLVMBuildIsNull(e->builder, t->lane, ""), total, lower);
            through = tg_emit_from_lane(e, through, last_lane);
        }
        s->running = continued(t, before, running);
        total = tg_scan_combine(t->frame, total, through);
    }
    return total;
}

/* Leaves the total of the earlier tiles in its cell. */
static void relay(const thread *t) {
    tg_emitter *e = t->e;
    tg_branch is_first_warp = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, t->team.member, tg_i64(e, TG_WARP)));
    LLVMValueRef total = read_cell(t, 0);
    for (int warp = 1; warp < WARPS; warp++) total = tg_scan_combine(t->frame, total, read_cell(t, warp));
    write_cell(t, tg_i64(e, BEFORE_CELL), tg_relay_total(t->frame, t->line_number, t->tile, t->tiles_per_line, total));
    tg_emit_end_if(e, &is_first_warp);
    tg_emit_barrier(e);
}

/* Returns the total of all that comes before the warp's run. */
static LLVMValueRef join_warps(const thread *t, LLVMValueRef run_total) {
    tg_emitter *e = t->e;
    LLVMValueRef before = tg_emit_variable(e, t->identity), warp_size = tg_i64(e, TG_WARP);
    tg_branch has_several = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSGT, t->team.size, warp_size));
    LLVMValueRef own = tg_emit_binary(e, LLVMUDiv, tg_emit_thread_number(e), warp_size), total = t->identity;
    LLVMValueRef earlier = tg_emit_binary(e, LLVMUDiv, t->team.member, warp_size), first = tg_emit_sub(e, own, earlier);
    write_cell(t, own, run_total);
    tg_emit_barrier(e);
    for (int warp = 0; warp < WARPS - 1; warp++) {
        LLVMValueRef is_earlier = tg_emit_icmp(e, LLVMIntULT, tg_emit_sub(e, tg_i64(e, warp), first), earlier);
        total = tg_emit_select(e, is_earlier, tg_scan_combine(t->frame, total, read_cell(t, warp)), total);
    }
    tg_emit_set(e, before, total);
    if (t->tiling->may_relay) {
        tg_branch relays = tg_emit_if(e, t->relays);
        relay(t);
        tg_emit_set(e, before, tg_scan_combine(t->frame, read_cell(t, BEFORE_CELL), total));
        tg_emit_end_if(e, &relays);
    }
    tg_emit_end_if(e, &has_several);
    return tg_emit_get(e, before);
}

/* At a point of its own, so that the offsets of the loads need not wait in registers. */
static void store_step(const thread *t, step *s) {
    const tg_kernel *kernel = t->frame->kernel;
    tg_point point = tg_point_at(&t->line, tg_sweep_axis(kernel), s->position);
    tg_point_align_lanes(&point, tg_sweep_axis(kernel), t->lanes);
    for (int i = 0; i < kernel->stores.count; i++)
        tg_point_bind(&point, kernel->stores.items[i].value, tg_emit_expr(&s->point, kernel->stores.items[i].value));
    tg_emit_stores_if(&point, s->counts);
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    const tg_frame *frame = root->frame;
    thread t = {.e = frame->e, .frame = frame, .tiling = variant->details, .lanes = variant->lanes};
    t.identity = tg_partial_identity(t.e, frame->kernel->scan, 0).value;
    locate(&t, root);
    LLVMValueRef before_run = join_warps(&t, scan_run(&t));
    for (step *s = t.steps; s < t.steps + t.tiling->steps; s++) {
        tg_point_bind(&s->point, frame->kernel->scan, continued(&t, before_run, s->running));
        tg_emit_stored_values(&s->point);
    }
    for (step *s = t.steps; s < t.steps + t.tiling->steps; s++) store_step(&t, s);
}

static void add_variant(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, int lanes) {
    row_tiling *t = TG_NEW(sizes->arena, row_tiling, 1);
    t->width = (int)tg_max(lanes, 1);
    t->length = kernel->extents[tg_sweep_axis(kernel)];
    bool is_small = t->width * tg_dtype_size(kernel->scan->dtype) <= sizeof(int32_t);
    t->steps = tg_is_heavy(kernel) ? 1 : is_small ? MOST_STEPS : MOST_STEPS / 2;
    while (t->steps > 1 && t->length->highest <= t->steps / 2 * t->width) t->steps /= 2;
    t->tiles_per_line = tg_size_ceil_div(sizes, t->length, tg_size_constant(sizes, tile_length(t)));
    t->may_relay = t->length->highest > tile_length(t);
    tg_cuda_variant variant = {.name = lanes ? "vector_rows" : "scalar_rows",
                               .threads = TG_BLOCK_THREADS,
                               .shared_bytes = CELL_COUNT * sizeof(int64_t),
                               .lanes = lanes,
                               .details = t,
                               .count_blocks = count_blocks,
                               .emit = emit};
    if (lanes) tg_need_aligned_kernel(sizes, &variant.conditions, kernel, tg_sweep_axis(kernel), lanes);
    TG_PUSH(sizes->arena, variants, t->may_relay ? tg_with_relay(sizes, kernel, t->tiles_per_line, &variant) : variant);
}

void tg_scan_rows(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel) {
    if (kernel->scans_rows) add_variant(variants, sizes, kernel, tg_lanes_along(kernel, tg_sweep_axis(kernel)));
    add_variant(variants, sizes, kernel, 0);
}
