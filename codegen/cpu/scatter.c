/* Scatters. Every item goes through all the updates in order, and applies only its own share of them: a chunk of each
 * row if rows are long, or else the rows in a range of the target. So no element has two writers, and the thread count
 * changes no bit. Vectors run along the row, or across the updates if a row is one element. */
#include "codegen/cpu/lanes.h"
#include "codegen/cpu/schedule.h"
#include "codegen/math/elementwise.h"

/* A thread that tests every index mispredicts many of them, which only rows of some length make up for. */
enum { UPDATE_CYCLES = 4, SHORTEST_SHARED_ROW = 32, SHORTEST_CHUNK = 256, CHUNK_MULTIPLE = 64 };
enum { LEAST_SHARED_ELEMENTS = 1 << 17 };

typedef struct shares {
    tg_cut columns, rows;
} shares;

static LLVMValueRef emit_update_count(tg_point *root) {
    const tg_kernel *kernel = root->frame->kernel;
    return kernel->has_sweep ? tg_emit_size(root, kernel->extents[tg_sweep_axis(kernel)]) : tg_i64(root->frame->e, 1);
}

static LLVMValueRef emit_part(tg_emitter *e, LLVMValueRef length, LLVMValueRef parts) {
    return tg_emit_max(e, tg_emit_ceil_div(e, length, parts), tg_i64(e, 1));
}

/* Each share costs a pass over the indices, so there are no more than there are threads. */
static shares cut_shares(tg_point *root, LLVMValueRef threads) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    LLVMValueRef one = tg_i64(e, 1), row = tg_emit_volume(root, kernel->parallel_count, 0);
    LLVMValueRef width = kernel->parallel_count ? tg_emit_size(root, kernel->extents[kernel->parallel_count - 1]) : one;
    LLVMValueRef elements = tg_emit_mul(e, row, emit_update_count(root));
    LLVMValueRef worthwhile = tg_emit_binary(e, LLVMUDiv, elements, tg_i64(e, LEAST_SHARED_ELEMENTS / 2));
    LLVMValueRef is_short = tg_emit_icmp(e, LLVMIntSLT, row, tg_i64(e, SHORTEST_SHARED_ROW));
    threads = tg_emit_select(e, is_short, one, tg_emit_max(e, tg_emit_min(e, threads, worthwhile), one));

    LLVMValueRef chunk = tg_emit_max(e, emit_part(e, width, threads), tg_i64(e, SHORTEST_CHUNK));
    shares s = {.columns = tg_cut_into(e, width, tg_emit_round_up(e, chunk, CHUNK_MULTIPLE))};
    LLVMValueRef ranges = tg_emit_binary(e, LLVMUDiv, threads, tg_emit_max(e, s.columns.count, one));
    LLVMValueRef rows = tg_emit_expr(root, tg_kernel_update(kernel)->in[2]);
    s.rows = tg_cut_into(e, rows, emit_part(e, rows, ranges));
    return s;
}

static tg_cpu_work measure(tg_point *root, LLVMValueRef threads) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    shares s = cut_shares(root, threads);
    LLVMValueRef items = tg_emit_mul(e, s.columns.count, s.rows.count);
    LLVMValueRef vectors =
        tg_emit_ceil_div(e, tg_emit_volume(root, kernel->parallel_count, 0), tg_i64(e, tg_register_lanes(e->target)));
    LLVMValueRef cycles =
        tg_emit_mul(e, tg_emit_mul(e, vectors, emit_update_count(root)), tg_i64(e, kernel->cycles + UPDATE_CYCLES));
    return (tg_cpu_work){items, emit_part(e, cycles, tg_emit_max(e, items, tg_i64(e, 1))), tg_i64(e, 0)};
}

/* Unsigned, so that one comparison tests both ends. */
static tg_branch if_within(tg_emitter *e, LLVMValueRef row, tg_interval rows) {
    LLVMValueRef offset = tg_emit_sub(e, row, rows.begin);
    return tg_emit_if(e, tg_emit_icmp(e, LLVMIntULT, offset, tg_emit_sub(e, rows.end, rows.begin)));
}

/* ---- Rows of several elements ---- */

static void emit_update(tg_point *point) {
    tg_expr update = tg_kernel_update(point->frame->kernel);
    tg_emit_update(point, update, tg_emit_expr(point, update->in[0]));
}

/* A row that is shorter than a register is one short vector, which needs no mask. */
static void emit_line(const tg_point *line, tg_interval columns) {
    tg_emitter *e = line->frame->e;
    const tg_kernel *kernel = line->frame->kernel;
    int axis = kernel->parallel_count - 1;
    tg_size width = kernel->extents[axis];
    if (tg_size_is_constant(width) && width->value < tg_register_lanes(e->target)) {
        tg_point all = tg_point_across(line, axis, tg_i64(e, 0), (int)width->value, NULL);
        emit_update(&all);
        return;
    }
    for (tg_lane_loop j = tg_lane_loop_over(line, axis, columns.begin, columns.end, tg_unroll_for(e->target, kernel));
         tg_lane_loop_next(&j);)
        emit_update(&j.point);
}

static void emit_row(tg_point *point, tg_interval columns) {
    tg_emitter *e = point->frame->e;
    const tg_kernel *kernel = point->frame->kernel;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (expr->kind != TG_EXPR_UPDATE && !(expr->axes & ~tg_axis_bit(tg_sweep_axis(kernel))))
            tg_emit_expr(point, expr);
    }
    int axis = kernel->parallel_count - 1;
    tg_loop number = tg_emit_for(e, "line", tg_i64(e, 0), tg_emit_volume(point, axis, 0), tg_i64(e, 1));
    tg_point line = tg_point_unravel(point, number.index, axis, 0);
    emit_line(&line, columns);
    tg_emit_end_for(e, &number);
}

static void emit_rows(tg_point *root, tg_interval rows, tg_interval columns) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_loop step = tg_emit_for(e, "update", tg_i64(e, 0), emit_update_count(root), tg_i64(e, 1));
    {
        tg_point point = tg_point_at(root, tg_sweep_axis(kernel), step.index);
        tg_branch owned = if_within(e, tg_emit_expr(&point, tg_kernel_update(kernel)->in[1]), rows);
        if (kernel->parallel_count)
            emit_row(&point, columns);
        else
            emit_update(&point);
        tg_emit_end_if(e, &owned);
    }
    tg_emit_end_for(e, &step);
}

/* ---- Single elements ---- */

/* Puts the lanes on the stack, where a loop can index them. */
static LLVMValueRef set_aside(tg_point *point, tg_expr expr) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef lanes = tg_emit_to_memory(e, expr->dtype, tg_emit_expr_lanes(point, expr));
    LLVMValueRef memory = tg_emit_alloca(e, LLVMTypeOf(lanes));
    tg_emit_store(e, lanes, memory, NULL);
    return memory;
}

static LLVMValueRef take_lane(tg_emitter *e, tg_expr expr, LLVMValueRef memory, LLVMValueRef lane) {
    LLVMTypeRef element = tg_memory_type(e, expr->dtype);
    return tg_emit_from_memory(e, expr->dtype,
                               tg_emit_load(e, element, 0, tg_emit_address(e, element, memory, lane), NULL));
}

/* Computes a vector of updates, and applies them one by one. */
static void emit_elements(tg_point *root, tg_interval rows) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_expr update = tg_kernel_update(kernel);
    LLVMValueRef count = emit_update_count(root);
    for (tg_lane_loop j = tg_lane_loop_over(root, 0, tg_i64(e, 0), count, tg_unroll_for(e->target, kernel));
         tg_lane_loop_next(&j);) {
        LLVMValueRef values = set_aside(&j.point, update->in[0]), indices = set_aside(&j.point, update->in[1]);
        LLVMValueRef lanes = tg_i64(e, j.point.lanes);
        if (j.point.mask) lanes = tg_emit_min(e, lanes, tg_emit_sub(e, count, j.loop.index));
        tg_loop lane = tg_emit_for(e, "update", tg_i64(e, 0), lanes, tg_i64(e, 1));
        LLVMValueRef row = take_lane(e, update->in[1], indices, lane.index);
        tg_branch owned = if_within(e, row, rows);
        tg_point point = tg_point_at(root, TG_NO_AXIS, NULL);
        tg_point_bind(&point, update->in[1], row);
        tg_emit_update(&point, update, take_lane(e, update->in[0], values, lane.index));
        tg_emit_end_if(e, &owned);
        tg_emit_end_for(e, &lane);
    }
}

/* Operands that cost less are as well computed one at a time. */
static bool is_worth_vectors(const tg_kernel *kernel) {
    enum { CHEAP_CYCLES = 8 };
    return kernel->parallel_count == 0 && kernel->has_sweep && kernel->cycles > CHEAP_CYCLES;
}

static void emit(tg_point *root, const tg_cpu_range *range) {
    tg_emitter *e = root->frame->e;
    shares s = cut_shares(root, range->threads);
    tg_loop item = tg_emit_for(e, "item", range->begin, range->end, tg_i64(e, 1));
    {
        LLVMValueRef number = item.index;
        tg_interval columns = tg_take_block(e, &s.columns, &number);
        tg_interval rows = tg_block_at(e, &s.rows, number);
        tg_point inside = tg_point_at(root, TG_NO_AXIS, NULL);
        if (is_worth_vectors(root->frame->kernel))
            emit_elements(&inside, rows);
        else
            emit_rows(&inside, rows, columns);
    }
    tg_emit_end_for(e, &item);
}

const tg_cpu_schedule tg_cpu_scatter = {measure, emit};
