/* Finishes a warp's rows. They pass through shared memory, so that neighbouring lanes then have neighbouring columns
 * for the fused tail and its stores. */
#include <math.h>

#include "codegen/cuda/attention/block.h"

enum { HIGHEST, TOTAL };

static LLVMValueRef statistic_cell(const tg_attention_block *b, tg_coordinate row, int which) {
    return tg_tile_cell(b->e, b->shared, &b->plan->statistics, row, (tg_coordinate){tg_i32(b->e, 0), which});
}

/* What the outputs are multiplied by. Where NaNs are dropped, all of a spoiled row's weights count as 0. */
static LLVMValueRef final_factor(tg_attention_block *b, LLVMValueRef total) {
    tg_emitter *e = b->e;
    const tg_attention *a = &b->kernel->attention;
    LLVMValueRef factor = tg_real_like(e, total, 1), is_spoiled = tg_real_is_nan(e, total);
    if (a->divisor) {
        tg_point point = tg_point_at(&b->batch, TG_NO_AXIS, NULL);
        tg_point_bind(&point, a->total, total);
        LLVMValueRef inverse = tg_emit_binary(e, LLVMFDiv, factor, tg_emit_expr(&point, a->divisor));
        factor = tg_emit_select(e, tg_icmp_k(e, LLVMIntEQ, b->key_count, 0), factor, inverse);
    }
    return tg_emit_select(e, is_spoiled, tg_real_like(e, total, a->drops_nans ? 0 : NAN), factor);
}

/* The plain softmax of a row that is all -inf is NaN. */
static void share_row(tg_attention_block *b, int row) {
    tg_emitter *e = b->e;
    const tg_held_matrix *m = &b->outputs;
    LLVMValueRef highest = tg_emit_get(e, b->highest[row]),
                 total = tg_across_row(b, tg_emit_get(e, b->totals[row]), false);
    LLVMValueRef all_hidden = tg_fcmp_k(e, LLVMRealOEQ, highest, -INFINITY);
    all_hidden = tg_emit_binary(e, LLVMAnd, all_hidden, tg_icmp_k(e, LLVMIntNE, b->key_count, 0));
    total = tg_emit_select(e, all_hidden, tg_real_like(e, total, NAN), total);
    LLVMValueRef factor = final_factor(b, total);
    tg_coordinate place = tg_held_row(b, row);
    for (int column = 0; column < m->columns; column += m->run) {
        LLVMValueRef run = tg_emit_mul(e, tg_get_held(e, m, row, column, m->run), factor);
        tg_store_cells(e, run, tg_tile_cell(e, b->shared, &b->plan->outputs, place, tg_held_column(b, m, column)));
    }
    if (!b->plan->tail_reads_statistics) return;
    tg_branch leads =
        tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, tg_emit_digit(e, b->thread, 1, tg_lanes_per_row(b->plan)), 0));
    tg_store_cells(e, highest, statistic_cell(b, place, HIGHEST));
    tg_store_cells(e, total, statistic_cell(b, place, TOTAL));
    tg_emit_end_if(e, &leads);
}

static void store_piece(tg_attention_block *b, tg_coordinate row, tg_coordinate column) {
    tg_emitter *e = b->e;
    const tg_attention *a = &b->kernel->attention;
    tg_point point = tg_point_at(&b->batch, a->row_axis, tg_counter_at(e, b->first_row, row));
    point.axes[b->kernel->parallel_count - 1] = tg_counter_at(e, tg_i64(e, 0), column);
    if (b->plan->tail_lanes > 1) {
        point.lane_axis = b->kernel->parallel_count - 1;
        point.lanes = b->plan->tail_lanes;
        point.aligned = true;
    }
    LLVMValueRef cell = tg_tile_cell(e, b->shared, &b->plan->outputs, row, column);
    tg_point_bind(&point, a->mixed, tg_load_cells(e, e->f32, point.lanes, cell));
    if (b->plan->tail_reads_statistics) {
        tg_point_bind(&point, a->highest, tg_load_cells(e, e->f32, 0, statistic_cell(b, row, HIGHEST)));
        if (a->total) tg_point_bind(&point, a->total, tg_load_cells(e, e->f32, 0, statistic_cell(b, row, TOTAL)));
    }
    for (int i = 0; i < b->kernel->stores.count; i++) tg_emit_kernel_store(&point, &b->kernel->stores.items[i]);
}

void tg_finish_attention(tg_attention_block *b) {
    tg_emitter *e = b->e;
    const tg_attention_plan *plan = b->plan;
    for (int row = 0; row < b->outputs.rows; row++) share_row(b, row);
    tg_emit_warp_barrier(e);
    int per_row = plan->operands[TG_VALUES].width / plan->tail_lanes;
    LLVMValueRef first = tg_warp_first_row(b), rows = tg_emit_room(e, b->first_row, b->row_count, tg_tile_rows(plan));
    rows = tg_emit_min(e, tg_emit_sub(e, rows, first), tg_i32(e, plan->warp_rows));
    LLVMValueRef lane = tg_emit_digit(e, b->thread, 1, TG_WARP);
    tg_loop piece = tg_emit_for(e, "piece", lane, tg_int_k(e, LLVMMul, rows, per_row), tg_i32(e, TG_WARP));
    {
        tg_coordinate row = {tg_emit_add(e, first, tg_int_k(e, LLVMUDiv, piece.index, per_row)), 0};
        LLVMValueRef column = tg_int_k(e, LLVMMul, tg_int_k(e, LLVMURem, piece.index, per_row), plan->tail_lanes);
        store_piece(b, row, (tg_coordinate){column, 0});
    }
    tg_emit_end_for(e, &piece);
}
