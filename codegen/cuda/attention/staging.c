/* Brings a tile of queries, keys or values into shared memory. Neighbouring threads take neighbouring pieces of a run
 * of memory, and the block covers the tile in rounds. */
#include "codegen/cuda/attention/block.h"
#include "codegen/math/elementwise.h"

/* More rounds than these make a loop. */
enum { COPIES_AT_ONCE = 16, LOADS_AT_ONCE = 4, LONGEST_TILE = INT16_MAX };

typedef struct stager {
    tg_attention_block *b;
    int number;
    const tg_attention_operand *operand;
    LLVMValueRef first_line, room; /* room: the lines from there on, as an i32; NULL if the tile always fits */
} stager;

/* What a thread moves in one round. */
typedef struct piece {
    tg_coordinate line, width;
} piece;

LLVMValueRef tg_attention_cell(const tg_attention_block *b, int operand, tg_coordinate line, tg_coordinate width) {
    const tg_attention_operand *plan = &b->plan->operands[operand];
    return tg_tile_cell(b->e, b->shared, &plan->layout, plan->turned ? width : line, plan->turned ? line : width);
}

void tg_set_operand_lanes(tg_point *point, const tg_attention_operand *operand) {
    if (operand->lanes == 1) return;
    point->lane_axis = operand->along_lines ? operand->line_axis : operand->width_axis;
    point->lanes = operand->lanes;
    point->aligned = true;
}

/* NULL for always. */
static LLVMValueRef is_inside(const stager *s, piece p) {
    tg_emitter *e = s->b->e;
    LLVMValueRef inside = s->room ? tg_icmp_k(e, LLVMIntSGT, tg_emit_sub(e, s->room, p.line.base), p.line.shift) : NULL;
    if (s->operand->width == s->operand->padded_width) return inside;
    LLVMValueRef within_width = tg_icmp_k(e, LLVMIntSLT, p.width.base, s->operand->width - p.width.shift);
    return inside ? tg_emit_binary(e, LLVMAnd, inside, within_width) : within_width;
}

static tg_point point_of(const stager *s, piece p) {
    tg_emitter *e = s->b->e;
    tg_point point = tg_point_at(&s->b->batch, s->operand->line_axis, tg_counter_at(e, s->first_line, p.line));
    point.axes[s->operand->width_axis] = tg_counter_at(e, tg_i64(e, 0), p.width);
    return point;
}

static void copy_piece(const stager *s, piece p) {
    tg_emitter *e = s->b->e;
    tg_expr load = s->operand->value;
    tg_point point = point_of(s, p);
    LLVMValueRef from = tg_emit_address(e, tg_memory_type(e, load->dtype), point.frame->buffers[load->buffer],
                                        tg_emit_size(&point, load->index));
    LLVMValueRef inside = is_inside(s, p);
    tg_emit_async_copy(e, tg_attention_cell(s->b, s->number, p.line, p.width), from,
                       s->operand->lanes * s->operand->layout.element_bytes, inside);
}

/* A piece that is out of range reads the tile's first one in its place, so no load needs a branch. */
static LLVMValueRef compute_piece(const stager *s, piece p) {
    tg_emitter *e = s->b->e;
    const tg_attention_operand *operand = s->operand;
    tg_point point = point_of(s, p);
    LLVMValueRef inside = is_inside(s, p), *axes = point.axes;
    if (inside) {
        axes[operand->line_axis] = tg_emit_select(e, inside, axes[operand->line_axis], s->first_line);
        axes[operand->width_axis] = tg_emit_select(e, inside, axes[operand->width_axis], tg_i64(e, 0));
    }
    tg_set_operand_lanes(&point, operand);
    LLVMValueRef value = tg_emit_to_memory(e, operand->value->dtype, tg_emit_expr_lanes(&point, operand->value));
    /* As words, 16-bit elements stay two to a register. */
    if (tg_lanes_of(value))
        value = LLVMBuildBitCast(e->builder, value, LLVMVectorType(e->i32, TG_ACCESS_BYTES / sizeof(int32_t)), "");
    return inside ? tg_emit_select(e, inside, value, LLVMConstNull(LLVMTypeOf(value))) : value;
}

/* All loads come before the first store, so that they are in flight together. */
static void move_pieces(const stager *s, tg_coordinate run, int runs_per_round, int rounds, LLVMValueRef place) {
    piece pieces[COPIES_AT_ONCE];
    LLVMValueRef values[COPIES_AT_ONCE];
    for (int i = 0; i < rounds; i++, run.shift += runs_per_round) {
        pieces[i] = s->operand->along_lines ? (piece){{place, 0}, run} : (piece){run, {place, 0}};
        if (s->operand->copied)
            copy_piece(s, pieces[i]);
        else
            values[i] = compute_piece(s, pieces[i]);
    }
    for (int i = 0; i < rounds && !s->operand->copied; i++)
        tg_store_cells(s->b->e, values[i], tg_attention_cell(s->b, s->number, pieces[i].line, pieces[i].width));
}

/* The thread's piece at `place` of the runs that fall to it. */
static void move_runs(const stager *s, int runs, int threads_per_run, LLVMValueRef place) {
    tg_emitter *e = s->b->e;
    int runs_per_round = s->b->plan->warps * TG_WARP / threads_per_run, rounds = runs / runs_per_round;
    int at_once =
        (int)tg_min(rounds, s->operand->copied ? COPIES_AT_ONCE : LOADS_AT_ONCE * (1 + (s->operand->lanes == 1)));
    while (rounds % at_once) at_once--;
    LLVMValueRef own = tg_emit_digit(e, s->b->thread, threads_per_run, runs_per_round);
    if (at_once == rounds) {
        move_pieces(s, (tg_coordinate){own, 0}, runs_per_round, rounds, place);
        return;
    }
    tg_loop run = tg_emit_for(e, "run", own, tg_i32(e, runs), tg_i32(e, at_once * runs_per_round));
    move_pieces(s, (tg_coordinate){run.index, 0}, runs_per_round, at_once, place);
    tg_emit_end_for(e, &run);
}

void tg_stage_operand(tg_attention_block *b, int operand, LLVMValueRef first_line) {
    tg_emitter *e = b->e;
    const tg_attention_operand *plan = &b->plan->operands[operand];
    stager s = {b, operand, plan, first_line, NULL};
    if (!tg_tiles_fit(b->batch.frame, plan->line_axis, plan->lines))
        s.room = tg_emit_room(e, first_line, operand == TG_QUERIES ? b->row_count : b->key_count, LONGEST_TILE);
    int threads = b->plan->warps * TG_WARP, length = plan->along_lines ? plan->lines : plan->padded_width;
    int runs = plan->along_lines ? plan->padded_width : plan->lines, threads_per_run = 1;
    /* Some threads may idle, so that a round takes whole runs and the rounds come out even. */
    while (threads_per_run < threads && (threads_per_run * plan->lanes < length || runs % (threads / threads_per_run)))
        threads_per_run *= 2;
    int span = threads_per_run * plan->lanes;
    LLVMValueRef own = tg_int_k(e, LLVMMul, tg_emit_digit(e, b->thread, 1, threads_per_run), plan->lanes);
    if (span == length) {
        move_runs(&s, runs, threads_per_run, own);
    } else if (span > length) {
        tg_branch has_piece = tg_emit_if(e, tg_icmp_k(e, LLVMIntSLT, own, length));
        move_runs(&s, runs, threads_per_run, own);
        tg_emit_end_if(e, &has_piece);
    } else {
        tg_loop place = tg_emit_for(e, "place", own, tg_i32(e, length), tg_i32(e, span));
        move_runs(&s, runs, threads_per_run, place.index);
        tg_emit_end_for(e, &place);
    }
}
