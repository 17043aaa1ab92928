/* Maps that transpose, on a GPU. A block reads a square of each turned load along its grain into shared memory, and
 * then runs the map across it, so that every access to global memory is coalesced. */
#include "codegen/cuda/device.h"
#include "codegen/cuda/schedule.h"
#include "codegen/emit/cut.h"
#include "codegen/math/elementwise.h"

/* The odd pitch puts a column of the tile in different banks. Few threads with many elements each keep more loads in
 * flight. */
enum { SIDE = TG_WARP, PITCH = SIDE + 1, THREADS = 128, PASS_LINES = THREADS / SIDE, PASSES = SIDE / PASS_LINES };
enum { UNROLLED_CYCLES = 32 };

typedef struct tile {
    tg_emitter *e;
    const tg_kernel *kernel;
    tg_point batch;
    tg_interval rows, columns;
    LLVMValueRef lane, line; /* the thread's place in a pass */
} tile;

static LLVMValueRef count_blocks(tg_point *root, const tg_cuda_variant *variant) {
    (void)variant;
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_cut rows = tg_cut_axis(root, kernel->turned.axis, SIDE),
           columns = tg_cut_axis(root, kernel->parallel_count - 1, SIDE);
    LLVMValueRef batch = tg_emit_volume(root, kernel->parallel_count, tg_tiled_axes(kernel));
    return tg_emit_mul(e, batch, tg_emit_mul(e, rows.count, columns.count));
}

static int tile_offset(const tg_kernel *kernel, int load) { return SIDE * PITCH * tg_turned_bytes(kernel, load); }

static LLVMValueRef cell_address(const tile *t, int load, LLVMValueRef row, LLVMValueRef column) {
    tg_emitter *e = t->e;
    LLVMValueRef start = tg_emit_address(e, e->i8, tg_emit_shared_memory(e), tg_i64(e, tile_offset(t->kernel, load)));
    LLVMValueRef cell = tg_emit_add(e, tg_emit_mul(e, row, tg_i64(e, PITCH)), column);
    return tg_emit_address(e, tg_memory_type(e, t->kernel->turned.loads.items[load]->dtype), start, cell);
}

/* A place beyond the edge stands for the last one within it, so that no load needs a branch. */
static LLVMValueRef clamped(tg_emitter *e, tg_interval interval, LLVMValueRef offset) {
    return tg_emit_min(e, tg_emit_add(e, interval.begin, offset), tg_emit_sub(e, interval.end, tg_i64(e, 1)));
}

static tg_point point_in_tile(const tile *t, LLVMValueRef row, LLVMValueRef column) {
    tg_point point = tg_point_at(&t->batch, t->kernel->turned.axis, clamped(t->e, t->rows, row));
    point.axes[t->kernel->parallel_count - 1] = clamped(t->e, t->columns, column);
    return point;
}

static void emit_staging(const tile *t) {
    tg_emitter *e = t->e;
    for (int load = 0; load < t->kernel->turned.loads.count; load++)
        for (int pass = 0; pass < PASSES; pass++) {
            tg_expr expr = t->kernel->turned.loads.items[load];
            LLVMValueRef column = tg_emit_add(e, t->line, tg_i64(e, (int64_t)pass * PASS_LINES));
            tg_point point = point_in_tile(t, t->lane, column);
            LLVMValueRef value = tg_emit_to_memory(e, expr->dtype, tg_emit_expr(&point, expr));
            tg_emit_store(e, value, cell_address(t, load, t->lane, column), NULL);
        }
}

static LLVMValueRef is_within(tg_emitter *e, tg_interval interval, LLVMValueRef offset) {
    return tg_emit_icmp(e, LLVMIntSLT, tg_emit_add(e, interval.begin, offset), interval.end);
}

/* A place beyond the edge must not read what the thread of the last one is writing. */
static void load_overwritten(tg_point *point, LLVMValueRef within) {
    tg_emitter *e = point->frame->e;
    const tg_kernel *kernel = point->frame->kernel;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr load = kernel->exprs.items[i];
        if (load->kind != TG_EXPR_LOAD || !kernel->buffers.items[load->buffer].overwritten) continue;
        LLVMValueRef zero = tg_emit_number(e, load->dtype, (tg_number){0});
        LLVMValueRef value = tg_emit_variable(e, tg_emit_splat(e, zero, point->lanes));
        tg_branch branch = tg_emit_if(e, within);
        tg_point inside = tg_point_at(point, TG_NO_AXIS, NULL);
        tg_emit_set(e, value, tg_emit_expr_lanes(&inside, load));
        tg_emit_end_if(e, &branch);
        tg_point_bind(point, load, tg_emit_get(e, value));
    }
}

static tg_point compute_row(const tile *t, LLVMValueRef row) {
    tg_emitter *e = t->e;
    tg_point point = point_in_tile(t, row, t->lane);
    load_overwritten(&point, tg_emit_binary(e, LLVMAnd, is_within(e, t->rows, row), is_within(e, t->columns, t->lane)));
    for (int load = 0; load < t->kernel->turned.loads.count; load++) {
        tg_expr expr = t->kernel->turned.loads.items[load];
        LLVMValueRef stored =
            tg_emit_load(e, tg_memory_type(e, expr->dtype), 0, cell_address(t, load, row, t->lane), NULL);
        tg_point_bind(&point, expr, tg_emit_from_memory(e, expr->dtype, stored));
    }
    for (int i = 0; i < t->kernel->stores.count; i++) tg_emit_expr(&point, t->kernel->stores.items[i].value);
    return point;
}

/* All of the unrolled passes are computed before any is stored, so that their loads overlap. */
static void emit_map(const tile *t) {
    tg_emitter *e = t->e;
    int unroll = t->kernel->cycles <= UNROLLED_CYCLES ? PASSES : 1;
    tg_point points[PASSES];
    LLVMValueRef rows[PASSES];
    tg_loop first = tg_emit_for(e, "pass", tg_i64(e, 0), tg_i64(e, SIDE), tg_i64(e, (int64_t)unroll * PASS_LINES));
    for (int i = 0; i < unroll; i++) {
        rows[i] = tg_emit_add(e, t->line, tg_emit_add(e, first.index, tg_i64(e, (int64_t)i * PASS_LINES)));
        points[i] = compute_row(t, rows[i]);
    }
    LLVMValueRef column_within = is_within(e, t->columns, t->lane);
    for (int i = 0; i < unroll; i++) {
        tg_branch within = tg_emit_if(e, tg_emit_binary(e, LLVMAnd, column_within, is_within(e, t->rows, rows[i])));
        for (int j = 0; j < t->kernel->stores.count; j++) tg_emit_kernel_store(&points[i], &t->kernel->stores.items[j]);
        tg_emit_end_if(e, &within);
    }
    tg_emit_end_for(e, &first);
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    (void)variant;
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_cut rows = tg_cut_axis(root, kernel->turned.axis, SIDE),
           columns = tg_cut_axis(root, kernel->parallel_count - 1, SIDE);
    LLVMValueRef number = tg_emit_block_number(e), thread = tg_emit_thread_number(e);
    tile t = {.e = e, .kernel = kernel};
    t.columns = tg_take_block(e, &columns, &number);
    t.rows = tg_take_block(e, &rows, &number);
    t.batch = tg_point_unravel(root, number, kernel->parallel_count, tg_tiled_axes(kernel));
    t.lane = tg_emit_binary(e, LLVMURem, thread, tg_i64(e, SIDE));
    t.line = tg_emit_binary(e, LLVMUDiv, thread, tg_i64(e, SIDE));
    emit_staging(&t);
    tg_emit_barrier(e);
    emit_map(&t);
}

void tg_cuda_tiles(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    (void)target;
    tg_cuda_variant variant = {.name = "tiled", .threads = THREADS, .count_blocks = count_blocks, .emit = emit};
    variant.shared_bytes = tile_offset(kernel, kernel->turned.loads.count);
    TG_PUSH(sizes->arena, variants, variant);
}
