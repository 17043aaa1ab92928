/* Brings one step's tile of an operand into shared memory. Neighbouring threads take neighbouring pieces of a row, and
 * the block covers the tile in rounds of whole rows. Beyond the depth the tile holds zeros. Beyond the last line it may
 * hold anything, because those sums are never stored. */
#include "codegen/cuda/contraction/block.h"
#include "codegen/math/elementwise.h"

enum { LONGEST_TILE = INT16_MAX };

/* What a thread moves in one round. */
typedef struct piece {
    tg_coordinate line, depth;
} piece;

/* The length of a tile's rows in global memory, or of those of its panels. */
static int row_length(const tg_contraction_plan *plan, int side) {
    return plan->operands[side].along_depth ? plan->depth : plan->operands[side].layout.columns;
}

static int rows_per_round(const tg_contraction_plan *plan, int side) {
    return plan->threads * plan->operands[side].lanes / row_length(plan, side);
}

static int round_count(const tg_contraction_plan *plan, int side) {
    return plan->shape.lines[side] * plan->depth / (plan->threads * plan->operands[side].lanes);
}

static piece piece_of(const tg_tile_block *b, int side, int round) {
    const tg_operand_plan *operand = &b->plan->operands[side];
    int per_row = row_length(b->plan, side) / operand->lanes;
    tg_coordinate row = {tg_int_k(b->e, LLVMUDiv, b->thread, per_row), round * rows_per_round(b->plan, side)};
    tg_coordinate column = {tg_int_k(b->e, LLVMMul, tg_emit_digit(b->e, b->thread, 1, per_row), operand->lanes), 0};
    if (operand->along_depth) return (piece){row, column};
    column.shift = row.shift / b->plan->depth * operand->layout.columns;
    row.shift %= b->plan->depth;
    return (piece){column, row};
}

static LLVMValueRef counter_at(tg_emitter *e, LLVMValueRef first, tg_coordinate x) {
    return tg_int_k(e, LLVMAdd, tg_emit_add(e, first, tg_emit_convert(e, LLVMZExt, x.base, e->i64)), x.shift);
}

/* Whether every tile of `length` lies within the axis, whatever the sizes are. */
static bool tiles_fit(const tg_tile_block *b, int axis, int length) {
    const tg_frame *frame = b->batch.frame;
    tg_size extent = tg_line_count(frame->sizes, frame->kernel, axis);
    return tg_size_is(tg_size_mod(frame->sizes, extent, tg_size_constant(frame->sizes, length)), 0);
}

static bool lines_fit(const tg_tile_block *b, int side) {
    return tiles_fit(b, b->plan->operands[side].axis, b->plan->shape.lines[side]);
}

static bool depth_fits(const tg_tile_block *b) {
    return tiles_fit(b, tg_sweep_axis(b->batch.frame->kernel), b->plan->depth);
}

/* Whether `x` lies before `end`, in a tile that begins at `first`. */
static LLVMValueRef is_before(tg_emitter *e, LLVMValueRef first, tg_coordinate x, LLVMValueRef end) {
    return tg_icmp_k(e, LLVMIntSGT, tg_emit_sub(e, tg_emit_room(e, first, end, LONGEST_TILE), x.base), x.shift);
}

static tg_point point_at(tg_tile_block *b, int side, LLVMValueRef line, LLVMValueRef depth) {
    int axis = b->plan->operands[side].axis;
    tg_point point = tg_point_at(&b->batch, tg_sweep_axis(b->batch.frame->kernel), depth);
    if (axis != TG_NO_AXIS) point.axes[axis] = line;
    return point;
}

/* ---- With cp.async ---- */

static void copy_tile(tg_tile_block *b, int side, LLVMValueRef stage, LLVMValueRef depth, bool at_edge) {
    tg_emitter *e = b->e;
    const tg_operand_plan *operand = &b->plan->operands[side];
    tg_expr load = operand->value;
    for (int round = 0; round < round_count(b->plan, side); round++) {
        piece p = piece_of(b, side, round);
        LLVMValueRef line = counter_at(e, b->first_line[side], p.line), inside = NULL;
        tg_point point = point_at(b, side, line, counter_at(e, depth, p.depth));
        LLVMValueRef from = tg_emit_address(e, tg_memory_type(e, load->dtype), point.frame->buffers[load->buffer],
                                            tg_emit_size(&point, load->index));
        if (at_edge) {
            inside = is_before(e, b->first_line[side], p.line, b->line_count[side]);
            inside = tg_emit_binary(e, LLVMAnd, inside, is_before(e, depth, p.depth, b->end_depth));
        }
        tg_emit_async_copy(e, tg_operand_cell(b, side, stage, p.line, p.depth), from,
                           operand->lanes * b->plan->element_bytes, inside);
    }
}

static void copy_operand(tg_tile_block *b, int side, LLVMValueRef stage, LLVMValueRef depth) {
    tg_emitter *e = b->e;
    if (lines_fit(b, side) && depth_fits(b)) {
        copy_tile(b, side, stage, depth, false);
        return;
    }
    tg_coordinate last_line = {tg_i32(e, 0), b->plan->shape.lines[side] - 1};
    tg_coordinate last_depth = {tg_i32(e, 0), b->plan->depth - 1};
    LLVMValueRef whole = is_before(e, b->first_line[side], last_line, b->line_count[side]);
    tg_branch branch = tg_emit_if(e, tg_emit_binary(e, LLVMAnd, whole, is_before(e, depth, last_depth, b->end_depth)));
    copy_tile(b, side, stage, depth, false);
    tg_emit_else(e, &branch);
    copy_tile(b, side, stage, depth, true);
    tg_emit_end_if(e, &branch);
}

void tg_copy_operands(tg_tile_block *b, LLVMValueRef stage, LLVMValueRef depth) {
    for (int side = 0; side < TG_SIDES; side++)
        if (b->plan->operands[side].transport == TG_COPIED) copy_operand(b, side, stage, depth);
}

/* ---- Through registers ---- */

/* A piece that is out of range takes the last one's place, so no load needs a branch. */
static LLVMValueRef clamped_counter(tg_emitter *e, LLVMValueRef first, tg_coordinate x, LLVMValueRef end, int lanes) {
    LLVMValueRef last = tg_int_k(e, LLVMSub, tg_emit_room(e, first, end, LONGEST_TILE), lanes);
    LLVMValueRef place = tg_emit_min(e, tg_int_k(e, LLVMAdd, x.base, x.shift), last);
    return tg_emit_add(e, first, tg_emit_convert(e, LLVMZExt, place, e->i64));
}

tg_point *tg_fetch_operand(tg_tile_block *b, int side, LLVMValueRef depth) {
    tg_emitter *e = b->e;
    const tg_operand_plan *operand = &b->plan->operands[side];
    tg_expr_list parts = tg_exprs_within(e->arena, operand->value);
    int depth_lanes = operand->along_depth ? operand->lanes : 1, line_lanes = operand->lanes / depth_lanes;
    /* A step beyond the last loads the last again, and is never deposited. */
    depth = tg_emit_min(e, depth, tg_int_k(e, LLVMAnd, tg_int_k(e, LLVMSub, b->end_depth, 1), -b->plan->depth));
    tg_point *points = TG_NEW(e->arena, tg_point, round_count(b->plan, side));
    for (int round = 0; round < round_count(b->plan, side); round++) {
        piece p = piece_of(b, side, round);
        LLVMValueRef line = lines_fit(b, side)
                                ? counter_at(e, b->first_line[side], p.line)
                                : clamped_counter(e, b->first_line[side], p.line, b->line_count[side], line_lanes);
        LLVMValueRef k = depth_fits(b) ? counter_at(e, depth, p.depth)
                                       : clamped_counter(e, depth, p.depth, b->end_depth, depth_lanes);
        tg_point *point = &points[round];
        *point = point_at(b, side, line, k);
        if (operand->lanes > 1) {
            point->lane_axis = operand->along_depth ? tg_sweep_axis(point->frame->kernel) : operand->axis;
            point->lanes = operand->lanes;
            point->aligned = true;
        }
        for (int i = 0; i < parts.count; i++)
            if (parts.items[i]->kind == TG_EXPR_LOAD) tg_emit_expr(point, parts.items[i]);
    }
    return points;
}

void tg_deposit_operand(const tg_tile_block *b, int side, LLVMValueRef stage, LLVMValueRef depth, tg_point *fetched) {
    tg_emitter *e = b->e;
    tg_expr operand = b->plan->operands[side].value;
    for (int round = 0; round < round_count(b->plan, side); round++) {
        piece p = piece_of(b, side, round);
        LLVMValueRef value = tg_emit_to_memory(e, operand->dtype, tg_emit_expr_lanes(&fetched[round], operand));
        /* As words, 16-bit elements stay two to a register. */
        if (tg_lanes_of(value))
            value = LLVMBuildBitCast(e->builder, value, LLVMVectorType(e->i32, TG_ACCESS_BYTES / sizeof(int32_t)), "");
        if (!depth_fits(b))
            value =
                tg_emit_select(e, is_before(e, depth, p.depth, b->end_depth), value, LLVMConstNull(LLVMTypeOf(value)));
        tg_store_cells(e, value, tg_operand_cell(b, side, stage, p.line, p.depth));
    }
}
