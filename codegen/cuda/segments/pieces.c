#include "codegen/cuda/segments/pieces.h"

#include "codegen/cuda/device.h"
#include "codegen/math/elementwise.h"

enum { CELL_STEPS = 4 };

typedef struct piece {
    const tg_segment_warp *warp;
    tg_crew *crew;
    LLVMValueRef number, count, has_others;
    LLVMValueRef first_cell, other_cells; /* the first piece's, and where piece 0 would stand among those of the rest */
    LLVMValueRef plane_words;
} piece;

LLVMValueRef tg_count_pieces(const tg_segment_warp *warp, tg_interval rows) {
    tg_emitter *e = warp->e;
    LLVMValueRef one = tg_i64(e, 1), spare = tg_emit_add(e, tg_power(e, warp->division.probe_bits), one);
    LLVMValueRef rest = tg_emit_max(e, tg_emit_sub(e, tg_emit_sub(e, rows.end, rows.begin), spare), tg_i64(e, 0));
    return tg_emit_add(e, tg_emit_binary(e, LLVMLShr, rest, warp->division.piece_bits), one);
}

/* ---- Cells ---- */

/* Cut all rows into tiles of a piece's length, and let a piece belong to that of its first probe. A segment's pieces
 * then have consecutive tiles. A tile has at most one piece that others follow, and one that follows another. */
static void locate_cells(piece *p, const tg_segment_task *task) {
    const tg_segment_warp *warp = p->warp;
    const tg_division *d = &warp->division;
    tg_emitter *e = warp->e;
    LLVMValueRef one = tg_i64(e, 1), cells = tg_cells_for_slice(warp->root, d);
    LLVMValueRef near_probe = tg_emit_add(e, task->rows.begin, tg_emit_sub(e, tg_power(e, d->probe_bits), one));
    LLVMValueRef tile = tg_emit_binary(e, LLVMLShr, near_probe, d->piece_bits);
    p->other_cells = tg_emit_add(e, tg_emit_mul(e, task->slice, cells), tile);
    p->first_cell = tg_emit_add(e, p->other_cells, tg_emit_binary(e, LLVMLShr, cells, one));
    p->plane_words = tg_plane_words(warp->root, d, warp->lanes);
}

/* Of this thread's part of the cell of one of the segment's pieces. */
static LLVMValueRef cell_address(const piece *p, tg_expr reduction, LLVMValueRef number) {
    const tg_segment_warp *warp = p->warp;
    tg_emitter *e = warp->e;
    LLVMValueRef planes = tg_cells_of(warp->root->frame);
    LLVMValueRef skipped = tg_emit_mul(e, p->plane_words, tg_i64(e, tg_reduction_number(warp->kernel, reduction)));
    LLVMValueRef cell = tg_emit_select(e, LLVMBuildIsNull(e->builder, number, ""), p->first_cell,
                                       tg_emit_add(e, p->other_cells, number));
    LLVMValueRef vector = tg_emit_add(e, tg_emit_binary(e, LLVMShl, cell, warp->slices.bits),
                                      tg_emit_convert(e, LLVMZExt, p->crew->column, e->i64));
    return tg_emit_address(e, tg_memory_type(e, reduction->dtype), tg_emit_address(e, e->i64, planes, skipped),
                           tg_emit_mul(e, vector, tg_i64(e, tg_max(warp->lanes, 1))));
}

static void align_cell(const piece *p, tg_expr reduction, LLVMValueRef access) {
    int64_t bytes = tg_max(p->warp->lanes, 1) * (int64_t)tg_dtype_size(reduction->dtype);
    LLVMSetAlignment(access, (unsigned)tg_min(bytes, TG_ACCESS_BYTES));
}

static tg_partial read_cell(const piece *p, tg_expr reduction, LLVMValueRef number) {
    tg_emitter *e = p->warp->e;
    LLVMValueRef address = cell_address(p, reduction, number);
    LLVMValueRef stored = tg_emit_load(e, tg_memory_type(e, reduction->dtype), p->warp->lanes, address, NULL);
    align_cell(p, reduction, stored);
    return (tg_partial){tg_emit_from_memory(e, reduction->dtype, stored), NULL};
}

static void write_cells(const piece *p, const tg_expr_list *reductions, const tg_partial *totals,
                        LLVMValueRef condition) {
    tg_emitter *e = p->warp->e;
    LLVMValueRef leads = LLVMBuildIsNull(e->builder, p->crew->member, "");
    tg_branch writes = tg_emit_if(e, tg_emit_binary(e, LLVMAnd, condition, leads));
    for (int i = 0; i < reductions->count; i++) {
        tg_expr reduction = reductions->items[i];
        LLVMValueRef stored = tg_emit_to_memory(e, reduction->dtype, totals[i].value);
        align_cell(p, reduction, LLVMBuildStore(e->builder, stored, cell_address(p, reduction, p->number)));
    }
    tg_emit_end_if(e, &writes);
}

/* Adds this member's share of the first `count` pieces to a variable. */
static void take_in_cells(const piece *p, tg_expr reduction, LLVMValueRef count, tg_partial total) {
    tg_emitter *e = p->warp->e;
    LLVMValueRef members = tg_emit_convert(e, LLVMZExt, p->crew->members, e->i64);
    LLVMValueRef last = tg_emit_sub(e, count, tg_i64(e, 1));
    tg_loop round = tg_emit_for(e, "cells", tg_emit_convert(e, LLVMZExt, p->crew->member, e->i64), count,
                                tg_emit_mul(e, members, tg_i64(e, CELL_STEPS)));
    tg_partial partial = tg_partial_identity(e, reduction, p->warp->lanes);
    LLVMValueRef number = round.index;
    for (int i = 0; i < CELL_STEPS; i++) {
        tg_partial both =
            tg_partial_combine(e, reduction, partial, read_cell(p, reduction, tg_emit_min(e, number, last)));
        partial = tg_partial_select(e, tg_emit_icmp(e, LLVMIntSLE, number, last), both, partial);
        number = tg_emit_add(e, number, members);
    }
    tg_partial_set(e, total, tg_partial_combine(e, reduction, tg_partial_get(e, total), partial));
    tg_emit_end_for(e, &round);
}

/* ---- Sweeps ---- */

static LLVMValueRef phase_is(const piece *p, LLVMIntPredicate predicate, int phase) {
    return tg_emit_icmp(p->warp->e, predicate, p->warp->phase, tg_i64(p->warp->e, phase));
}

/* Where `makes` holds, the sweep's reductions over this piece; and else over the first `cell_count` pieces. */
static tg_partial *find_totals(const piece *p, const tg_sweep *sweep, LLVMValueRef makes, LLVMValueRef cell_count) {
    tg_emitter *e = p->warp->e;
    const tg_expr_list *reductions = &sweep->reductions;
    tg_partial *totals = TG_NEW(e->arena, tg_partial, reductions->count);
    for (int i = 0; i < reductions->count; i++)
        totals[i] = tg_partial_variable(e, tg_partial_identity(e, reductions->items[i], p->warp->lanes));
    tg_branch branch = tg_emit_if(e, makes);
    const tg_partial *own = tg_crew_sweep(p->crew, sweep);
    for (int i = 0; i < reductions->count; i++) tg_partial_set(e, totals[i], own[i]);
    tg_emit_else(e, &branch);
    for (int i = 0; i < reductions->count; i++) take_in_cells(p, reductions->items[i], cell_count, totals[i]);
    tg_emit_end_if(e, &branch);
    for (int i = 0; i < reductions->count; i++) totals[i] = tg_partial_get(e, totals[i]);
    tg_crew_reduce(p->crew, reductions, totals);
    write_cells(p, reductions, totals, tg_emit_binary(e, LLVMAnd, makes, p->has_others));
    return totals;
}

static void emit_sweeps(const piece *p) {
    tg_emitter *e = p->warp->e;
    const tg_kernel *kernel = p->warp->kernel;
    LLVMValueRef is_whole = LLVMBuildNot(e->builder, p->has_others, "");
    for (int i = 0; i < kernel->sweeps.count; i++) {
        const tg_sweep *sweep = &kernel->sweeps.items[i];
        tg_crew_expand(p->crew, sweep);
        LLVMValueRef makes = tg_emit_binary(e, LLVMOr, is_whole, phase_is(p, LLVMIntEQ, i));
        LLVMValueRef cell_count = tg_emit_select(e, phase_is(p, LLVMIntSGT, i), p->count, tg_i64(e, 0));
        const tg_partial *totals = find_totals(p, sweep, makes, cell_count);
        for (int j = 0; j < sweep->reductions.count; j++)
            tg_point_bind(&p->crew->point, sweep->reductions.items[j], totals[j].value);
    }
    LLVMValueRef is_done = tg_emit_binary(e, LLVMOr, is_whole, phase_is(p, LLVMIntEQ, tg_last_phase(kernel)));
    tg_crew_finish(p->crew, tg_emit_binary(e, LLVMAnd, is_done, LLVMBuildIsNull(e->builder, p->number, "")));
}

/* The first phase finds each piece's total, and the second scans it from those before it. */
static void emit_scan(const piece *p) {
    tg_emitter *e = p->warp->e;
    tg_crew *crew = p->crew;
    const tg_sweep *first = &p->warp->kernel->sweeps.items[0];
    tg_crew_expand(crew, first);
    LLVMValueRef waits = tg_emit_binary(e, LLVMAnd, p->has_others, phase_is(p, LLVMIntEQ, 0));
    const tg_partial *start = find_totals(p, &(tg_sweep){.reductions = first->reductions}, waits, p->number);
    LLVMValueRef total = tg_emit_variable(e, start->value);
    tg_loop round = tg_emit_for(e, "scan", tg_i32(e, 0), tg_emit_select(e, waits, tg_i32(e, 0), crew->row_count),
                                tg_emit_mul(e, crew->members, tg_i32(e, crew->step_count)));
    tg_crew_place_steps(crew, round.index);
    tg_emit_set(e, total, tg_crew_scan_round(crew, tg_emit_get(e, total)));
    tg_emit_end_for(e, &round);
}

void tg_emit_piece(const tg_segment_warp *warp, const tg_segment_task *task, LLVMValueRef number) {
    tg_emitter *e = warp->e;
    LLVMValueRef one = tg_i64(e, 1), piece_bits = warp->division.piece_bits;
    piece p = {.warp = warp, .number = number, .count = tg_count_pieces(warp, task->rows)};
    p.has_others = tg_emit_icmp(e, LLVMIntSGT, p.count, one);
    p.crew = tg_crew_create(warp, task, tg_emit_sub(e, tg_i64(e, TG_WARP_BITS), warp->slices.bits));
    p.crew->first_row = tg_emit_add(e, task->rows.begin, tg_emit_binary(e, LLVMShl, number, piece_bits));
    LLVMValueRef is_last = tg_emit_icmp(e, LLVMIntEQ, tg_emit_add(e, number, one), p.count);
    LLVMValueRef rest = tg_emit_sub(e, task->rows.end, p.crew->first_row);
    p.crew->row_count =
        tg_emit_convert(e, LLVMTrunc, tg_emit_select(e, is_last, rest, tg_power(e, piece_bits)), e->i32);
    locate_cells(&p, task);
    (warp->kernel->scan ? emit_scan : emit_sweeps)(&p);
}
