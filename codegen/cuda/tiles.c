/* Maps that transpose, on a GPU. A block reads a square of each turned load along its grain into shared memory, and
 * then runs the map across it, so that every access to global memory is coalesced. Where the sizes allow it, a thread
 * reads a vector along the grain and computes one across it. */
#include "codegen/cuda/device.h"
#include "codegen/cuda/schedule.h"
#include "codegen/emit/cut.h"
#include "codegen/math/elementwise.h"

/* A cell is at least a bank wide, and the odd pitch puts a column of the tile in different banks. Few threads with
 * many elements each keep more loads in flight. */
enum { SIDE = TG_WARP, PITCH = SIDE + 1, BANK_BYTES = 4, THREADS = 128, MOST_PASSES = SIDE * SIDE / THREADS };
enum { UNROLLED_CYCLES = 32 };

typedef struct tile {
    tg_emitter *e;
    const tg_kernel *kernel;
    int lanes, width; /* the width is 1 where there are no lanes */
    int passes, pass_lines;
    tg_point batch;
    tg_interval rows, columns;
    LLVMValueRef place, line; /* the thread's, in the first pass */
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

static int cell_bytes(const tg_kernel *kernel, int load) {
    return (int)tg_max((int64_t)tg_dtype_size(kernel->turned.loads.items[load]->dtype), BANK_BYTES);
}

static int tile_offset(const tg_kernel *kernel, int load) {
    return load ? tile_offset(kernel, load - 1) + SIDE * PITCH * cell_bytes(kernel, load - 1) : 0;
}

static LLVMValueRef cell_address(const tile *t, int load, LLVMValueRef row, LLVMValueRef column) {
    tg_emitter *e = t->e;
    LLVMValueRef cell = tg_emit_add(e, tg_emit_mul(e, row, tg_i64(e, PITCH)), column);
    LLVMValueRef offset = tg_emit_mul(e, cell, tg_i64(e, cell_bytes(t->kernel, load)));
    return tg_emit_address(e, e->i8, tg_emit_shared_memory(e),
                           tg_emit_add(e, offset, tg_i64(e, tile_offset(t->kernel, load))));
}

/* A place beyond the edge stands for the last one within it, so that no load needs a branch. */
static LLVMValueRef clamped(tg_emitter *e, tg_interval interval, LLVMValueRef offset, int width) {
    return tg_emit_min(e, tg_emit_add(e, interval.begin, offset), tg_emit_sub(e, interval.end, tg_i64(e, width)));
}

static LLVMValueRef is_within(tg_emitter *e, tg_interval interval, LLVMValueRef offset) {
    return tg_emit_icmp(e, LLVMIntSLT, tg_emit_add(e, interval.begin, offset), interval.end);
}

/* The thread's place in a line of the tile, which runs along the turned axis or along the last. */
static tg_point point_in_line(const tile *t, LLVMValueRef line, bool turned) {
    int last = t->kernel->parallel_count - 1, along = turned ? t->kernel->turned.axis : last;
    LLVMValueRef counter = clamped(t->e, turned ? t->rows : t->columns, t->place, t->width);
    tg_point point =
        t->lanes ? tg_point_across(&t->batch, along, counter, t->lanes, NULL) : tg_point_at(&t->batch, along, counter);
    point.axes[turned ? last : t->kernel->turned.axis] = clamped(t->e, turned ? t->columns : t->rows, line, 1);
    point.aligned = t->lanes;
    return point;
}

static LLVMValueRef line_of_pass(const tile *t, LLVMValueRef pass) {
    return tg_emit_add(t->e, t->line, tg_emit_mul(t->e, pass, tg_i64(t->e, t->pass_lines)));
}

static void emit_staging(const tile *t) {
    tg_emitter *e = t->e;
    for (int load = 0; load < t->kernel->turned.loads.count; load++)
        for (int pass = 0; pass < t->passes; pass++) {
            tg_expr expr = t->kernel->turned.loads.items[load];
            LLVMValueRef column = line_of_pass(t, tg_i64(e, pass));
            tg_point point = point_in_line(t, column, true);
            LLVMValueRef values = tg_emit_to_memory(e, expr->dtype, tg_emit_expr_lanes(&point, expr));
            for (int lane = 0; lane < t->width; lane++) {
                LLVMValueRef value =
                    t->lanes ? LLVMBuildExtractElement(e->builder, values, tg_i32(e, lane), "") : values;
                tg_emit_store(e, value, cell_address(t, load, tg_emit_add(e, t->place, tg_i64(e, lane)), column), NULL);
            }
        }
}

/* One pass of the map. */
typedef struct piece {
    tg_point point;
    LLVMValueRef row, within;
} piece;

static void start_piece(const tile *t, piece *p, LLVMValueRef pass) {
    tg_emitter *e = t->e;
    p->row = line_of_pass(t, pass);
    p->point = point_in_line(t, p->row, false);
    p->within = tg_emit_binary(e, LLVMAnd, is_within(e, t->rows, p->row), is_within(e, t->columns, t->place));
    tg_cuda_guard_overwritten(&p->point, p->within);
}

static void compute_piece(const tile *t, piece *p) {
    tg_emitter *e = t->e;
    for (int load = 0; load < t->kernel->turned.loads.count; load++) {
        tg_expr expr = t->kernel->turned.loads.items[load];
        LLVMTypeRef element = tg_memory_type(e, expr->dtype);
        LLVMValueRef values = LLVMGetPoison(tg_with_lanes(element, t->lanes));
        for (int lane = 0; lane < t->width; lane++) {
            LLVMValueRef address = cell_address(t, load, p->row, tg_emit_add(e, t->place, tg_i64(e, lane)));
            LLVMValueRef value = tg_emit_load(e, element, 0, address, NULL);
            values = t->lanes ? LLVMBuildInsertElement(e->builder, values, value, tg_i32(e, lane), "") : value;
        }
        tg_point_bind(&p->point, expr, tg_emit_from_memory(e, expr->dtype, values));
    }
    for (int i = 0; i < t->kernel->stores.count; i++) tg_emit_expr(&p->point, t->kernel->stores.items[i].value);
}

static void store_piece(const tile *t, piece *p) {
    tg_branch within = tg_emit_if(t->e, p->within);
    for (int i = 0; i < t->kernel->stores.count; i++) tg_emit_kernel_store(&p->point, &t->kernel->stores.items[i]);
    tg_emit_end_if(t->e, &within);
}

/* The map's own plain loads start before the barrier, to be in flight with the turned ones. */
static void emit_unrolled(const tile *t) {
    const tg_kernel *kernel = t->kernel;
    piece pieces[MOST_PASSES];
    for (int pass = 0; pass < t->passes; pass++) {
        start_piece(t, &pieces[pass], tg_i64(t->e, pass));
        for (int i = 0; i < kernel->exprs.count; i++) {
            tg_expr load = kernel->exprs.items[i];
            tg_sizes *sizes = t->batch.frame->sizes;
            if (tg_is_strided_load(sizes, load, kernel->parallel_count - 1) &&
                !tg_count_gathers(sizes, load, kernel->parallel_count - 1))
                tg_emit_expr(&pieces[pass].point, load);
        }
    }
    emit_staging(t);
    tg_emit_barrier(t->e);
    for (int pass = 0; pass < t->passes; pass++) compute_piece(t, &pieces[pass]);
    for (int pass = 0; pass < t->passes; pass++) store_piece(t, &pieces[pass]);
}

static void emit_looped(const tile *t) {
    tg_emitter *e = t->e;
    piece p;
    emit_staging(t);
    tg_emit_barrier(e);
    tg_loop pass = tg_emit_for(e, "pass", tg_i64(e, 0), tg_i64(e, t->passes), tg_i64(e, 1));
    start_piece(t, &p, pass.index);
    compute_piece(t, &p);
    store_piece(t, &p);
    tg_emit_end_for(e, &pass);
}

static void emit(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_cut rows = tg_cut_axis(root, kernel->turned.axis, SIDE),
           columns = tg_cut_axis(root, kernel->parallel_count - 1, SIDE);
    LLVMValueRef number = tg_emit_block_number(e), thread = tg_emit_thread_number(e);
    tile t = {.e = e, .kernel = kernel, .lanes = variant->lanes, .width = (int)tg_max(variant->lanes, 1)};
    t.passes = MOST_PASSES / t.width;
    t.pass_lines = SIDE / t.passes;
    t.columns = tg_take_block(e, &columns, &number);
    t.rows = tg_take_block(e, &rows, &number);
    t.batch = tg_point_unravel(root, number, kernel->parallel_count, tg_tiled_axes(kernel));
    t.place = tg_emit_mul(e, tg_emit_binary(e, LLVMURem, thread, tg_i64(e, SIDE / t.width)), tg_i64(e, t.width));
    t.line = tg_emit_binary(e, LLVMUDiv, thread, tg_i64(e, SIDE / t.width));
    (kernel->cycles <= UNROLLED_CYCLES ? emit_unrolled : emit_looped)(&t);
}

static int grain_of(const tg_kernel *kernel, tg_expr load) {
    for (int i = 0; i < kernel->turned.loads.count; i++)
        if (kernel->turned.loads.items[i] == load) return kernel->turned.axis;
    return kernel->parallel_count - 1;
}

/* A vector that is moved an element at a time coalesces worse than single elements do. */
static bool moves_whole_vectors(tg_sizes *sizes, const tg_kernel *kernel, int lanes) {
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr load = kernel->exprs.items[i];
        if (load->kind != TG_EXPR_LOAD) continue;
        int axis = grain_of(kernel, load);
        if (load->in[0] && tg_varies_along(load->in[0]->axes, axis)) return false;
        if (tg_varies_along(load->axes, axis) && !tg_need_aligned(sizes, NULL, load->index, axis, lanes)) return false;
    }
    for (int i = 0; i < kernel->stores.count; i++)
        if (!tg_need_aligned(sizes, NULL, kernel->stores.items[i].offset, kernel->parallel_count - 1, lanes))
            return false;
    return true;
}

void tg_cuda_tiles(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    (void)target;
    tg_cuda_variant scalar = {.name = "tiled", .threads = THREADS, .count_blocks = count_blocks, .emit = emit};
    scalar.shared_bytes = tile_offset(kernel, kernel->turned.loads.count);
    tg_cuda_variant vector = scalar;
    vector.name = "tiled_vector";
    vector.lanes = tg_cuda_lanes(kernel);
    tg_need_aligned_kernel(sizes, &vector.conditions, kernel, kernel->parallel_count - 1, vector.lanes);
    for (int load = 0; load < kernel->turned.loads.count; load++)
        tg_need_aligned_loads(sizes, &vector.conditions, kernel, kernel->turned.loads.items[load], kernel->turned.axis,
                              vector.lanes);
    /* A double's cells would share banks, and it moves 8 bytes at a time anyway. */
    if (vector.lanes > 2 && moves_whole_vectors(sizes, kernel, vector.lanes)) TG_PUSH(sizes->arena, variants, vector);
    TG_PUSH(sizes->arena, variants, scalar);
}
