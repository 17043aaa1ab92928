/* Scans. Along a contiguous axis, an item is one block of a row, and each vector is scanned in its register. Along
 * another axis, an item is one block of a chunk of columns, whose running values wait in scratch memory. */
#include "codegen/emit/scan.h"

#include "codegen/cpu/lanes.h"
#include "codegen/cpu/schedule.h"
#include "codegen/emit/reduce.h"
#include "codegen/math/elementwise.h"

enum { PREFIX_CYCLES = 5, ITEM_OVERHEAD_CYCLES = 10, COLUMN_CHUNK = 512, MOST_LANES = 16 };

static LLVMValueRef emit_cycles(tg_point *root, LLVMValueRef vectors) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef cycles = tg_emit_mul(e, vectors, tg_i64(e, root->frame->kernel->cycles + PREFIX_CYCLES));
    return tg_emit_add(e, cycles, tg_i64(e, ITEM_OVERHEAD_CYCLES));
}

static LLVMValueRef emit_vector_count(tg_emitter *e, const tg_cut *cut) {
    return tg_emit_ceil_div(e, tg_emit_min(e, cut->length, cut->block), tg_i64(e, tg_register_lanes(e->target)));
}

/* ---- Rows ---- */

static tg_cpu_work measure_rows(tg_point *root, LLVMValueRef threads) {
    (void)threads;
    tg_emitter *e = root->frame->e;
    tg_cut blocks = tg_scan_blocks(root);
    LLVMValueRef rows = tg_emit_volume(root, root->frame->kernel->parallel_count, 0);
    return (tg_cpu_work){.items = tg_emit_mul(e, rows, blocks.count),
                         .item_cycles = emit_cycles(root, emit_vector_count(e, &blocks)),
                         .scratch_bytes = tg_i64(e, 0)};
}

static LLVMValueRef splat_last(tg_emitter *e, LLVMValueRef vector) {
    int sources[MOST_LANES] = {0}, lanes = tg_lanes_of(vector);
    for (int lane = 0; lane < lanes; lane++) sources[lane] = lanes - 1;
    return tg_emit_shuffle(e, vector, vector, sources);
}

/* The upper half of each run takes in the total of the lower half, for runs of 2, 4, ... lanes. No lane takes in a
 * later one, so what lies beyond a mask does no harm. */
static LLVMValueRef scan_lanes(const tg_frame *frame, LLVMValueRef vector) {
    int sources[MOST_LANES] = {0}, lanes = tg_lanes_of(vector);
    LLVMValueRef identity = tg_partial_identity(frame->e, frame->kernel->scan, lanes).value;
    for (int half = 1; half < lanes; half *= 2) {
        for (int lane = 0; lane < lanes; lane++) sources[lane] = lane & half ? lane - lane % half - 1 : lanes + lane;
        vector = tg_scan_combine(frame, tg_emit_shuffle(frame->e, vector, identity, sources), vector);
    }
    return vector;
}

LLVMValueRef tg_scan_register(const tg_frame *frame, LLVMValueRef vector, LLVMValueRef carry) {
    LLVMValueRef before = tg_emit_get(frame->e, carry), own = scan_lanes(frame, vector);
    tg_emit_set(frame->e, carry, tg_scan_combine(frame, before, splat_last(frame->e, own)));
    return tg_scan_combine(frame, before, own);
}

static void emit_rows(tg_point *root, const tg_cpu_range *range) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    int lanes = tg_register_lanes(e->target);
    tg_cut blocks = tg_scan_blocks(root);
    tg_loop item = tg_emit_for(e, "item", range->begin, range->end, tg_i64(e, 1));
    {
        LLVMValueRef number = item.index;
        tg_interval block = tg_take_block(e, &blocks, &number);
        tg_point row = tg_point_unravel(root, number, kernel->parallel_count, 0);
        LLVMValueRef carry = tg_emit_variable(e, tg_emit_splat(e, tg_scan_start(&row, block.begin), lanes));
        for (tg_lane_loop j = tg_lane_loop_between(&row, tg_sweep_axis(kernel), block, 1); tg_lane_loop_next(&j);)
            tg_scan_finish(&j.point,
                           tg_scan_register(root->frame, tg_emit_expr_lanes(&j.point, kernel->scan->in[0]), carry));
    }
    tg_emit_end_for(e, &item);
}

const tg_cpu_schedule tg_cpu_row_scan = {measure_rows, emit_rows};

/* ---- Columns ---- */

static int column_axis(const tg_point *point) { return point->frame->kernel->parallel_count - 1; }

static tg_cpu_work measure_columns(tg_point *root, LLVMValueRef threads) {
    (void)threads;
    tg_emitter *e = root->frame->e;
    tg_cut blocks = tg_scan_blocks(root), chunks = tg_cut_axis(root, column_axis(root), COLUMN_CHUNK);
    LLVMValueRef lines = tg_emit_mul(e, tg_emit_volume(root, column_axis(root), 0), chunks.count);
    LLVMValueRef vectors = tg_emit_mul(e, emit_vector_count(e, &chunks), blocks.block);
    int64_t element_bytes = (int64_t)tg_dtype_size(root->frame->kernel->scan->dtype);
    LLVMValueRef padded = tg_emit_round_up(e, tg_emit_min(e, chunks.length, chunks.block), MOST_LANES);
    return (tg_cpu_work){.items = tg_emit_mul(e, lines, blocks.count),
                         .item_cycles = emit_cycles(root, vectors),
                         .scratch_bytes = tg_emit_mul(e, padded, tg_i64(e, element_bytes))};
}

/* One value for each column of the chunk, padded so that the last vector needs no mask. */
typedef struct carries {
    LLVMValueRef memory, first_column;
} carries;

static LLVMValueRef carry_address(const carries *c, const tg_point *point) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef column = tg_emit_sub(e, point->axes[column_axis(point)], c->first_column);
    return tg_emit_address(e, tg_memory_type(e, point->frame->kernel->scan->dtype), c->memory, column);
}

static void set_carry(const carries *c, const tg_point *point, LLVMValueRef value) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef address = carry_address(c, point);
    tg_emit_store(e, tg_emit_to_memory(e, point->frame->kernel->scan->dtype, value), address, NULL);
}

static void emit_column_step(const carries *c, tg_point *point) {
    tg_emitter *e = point->frame->e;
    tg_expr scan = point->frame->kernel->scan;
    LLVMValueRef stored = tg_emit_load(e, tg_memory_type(e, scan->dtype), point->lanes, carry_address(c, point), NULL);
    LLVMValueRef before = tg_emit_from_memory(e, scan->dtype, stored);
    LLVMValueRef value = tg_scan_combine(point->frame, before, tg_emit_expr_lanes(point, scan->in[0]));
    set_carry(c, point, value);
    tg_scan_finish(point, value);
}

static void emit_columns(tg_point *root, const tg_cpu_range *range) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    int axis = column_axis(root);
    tg_cut blocks = tg_scan_blocks(root), chunks = tg_cut_axis(root, axis, COLUMN_CHUNK);
    tg_loop item = tg_emit_for(e, "item", range->begin, range->end, tg_i64(e, 1));
    {
        LLVMValueRef number = item.index;
        tg_interval chunk = tg_take_block(e, &chunks, &number);
        tg_interval block = tg_take_block(e, &blocks, &number);
        tg_point line = tg_point_unravel(root, number, axis, 0);
        carries c = {range->scratch, chunk.begin};
        for (tg_lane_loop j = tg_lane_loop_over(&line, axis, chunk.begin, chunk.end, 1); tg_lane_loop_next(&j);)
            set_carry(&c, &j.point, tg_scan_start(&j.point, block.begin));
        tg_loop step = tg_emit_for(e, "scan", block.begin, block.end, tg_i64(e, 1));
        tg_point across = tg_point_at(&line, tg_sweep_axis(kernel), step.index);
        for (tg_lane_loop j =
                 tg_lane_loop_over(&across, axis, chunk.begin, chunk.end, tg_unroll_for(e->target, kernel));
             tg_lane_loop_next(&j);)
            emit_column_step(&c, &j.point);
        tg_emit_end_for(e, &step);
    }
    tg_emit_end_for(e, &item);
}

const tg_cpu_schedule tg_cpu_column_scan = {measure_columns, emit_columns};
