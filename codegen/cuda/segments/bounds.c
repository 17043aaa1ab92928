#include "codegen/cuda/segments/bounds.h"

#include "codegen/cuda/device.h"

static LLVMValueRef less(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) { return tg_emit_icmp(e, LLVMIntSLT, x, y); }

static LLVMValueRef load_split(const tg_segment_warp *w, LLVMValueRef number) {
    tg_emitter *e = w->e;
    return tg_emit_load(e, e->i64, 0, tg_emit_address(e, e->i64, w->root->frame->buffers[TG_SPLITS], number), NULL);
}

static tg_segment_task search(const tg_segment_warp *w, LLVMValueRef wanted, bool is_row) {
    tg_emitter *e = w->e;
    LLVMValueRef segment = tg_emit_variable(e, tg_i64(e, 0)), halves = tg_emit_variable(e, w->division.first_half);
    LLVMValueRef begin = tg_emit_variable(e, tg_i64(e, 0)), end = tg_emit_variable(e, w->row_count);
    LLVMBasicBlockRef halving = tg_emit_do(e, "halving");
    {
        LLVMValueRef first = tg_emit_get(e, segment), half = tg_emit_get(e, halves);
        LLVMValueRef low = tg_emit_get(e, begin), high = tg_emit_get(e, end);
        LLVMValueRef middle = tg_emit_min(e, tg_emit_add(e, first, half), w->segment_count);
        LLVMValueRef split = tg_emit_min(e, tg_emit_max(e, load_split(w, middle), low), high);
        split = tg_emit_select(e, less(e, middle, w->segment_count), split, high);
        LLVMValueRef is_before = less(e, wanted, is_row ? split : middle);
        tg_emit_set(e, segment, tg_emit_select(e, is_before, first, middle));
        tg_emit_set(e, begin, tg_emit_select(e, is_before, low, split));
        tg_emit_set(e, end, tg_emit_select(e, is_before, split, high));
        tg_emit_set(e, halves, tg_emit_binary(e, LLVMLShr, half, tg_i64(e, 1)));
    }
    tg_emit_while(e, halving, LLVMBuildIsNotNull(e->builder, tg_emit_get(e, halves), ""));
    tg_segment_task found = {.segment = tg_emit_get(e, segment)};
    found.rows.begin = tg_emit_get(e, begin);
    found.rows.end = tg_emit_get(e, end);
    return found;
}

tg_segment_task tg_find_segment_of_row(const tg_segment_warp *w, LLVMValueRef row) { return search(w, row, true); }

static void doubt_if(tg_emitter *e, LLVMValueRef *doubt, LLVMIntPredicate predicate, LLVMValueRef x, LLVMValueRef y) {
    *doubt = tg_emit_binary(e, LLVMOr, *doubt, tg_emit_icmp(e, predicate, x, y));
}

/* Whether a search might give any of the warp's segments other bounds than `rows`, which are as the splits have them.
 * Beyond the warp's own splits, it would meet only those at the multiples of a power of two that lie nearest on either
 * side, and each lane tests one power. */
static LLVMValueRef may_differ(const tg_segment_warp *w, LLVMValueRef segment, tg_interval rows) {
    tg_emitter *e = w->e;
    LLVMValueRef zero = tg_i64(e, 0), one = tg_i64(e, 1), own = tg_emit_convert(e, LLVMTrunc, segment, e->i32);
    LLVMValueRef first = tg_emit_convert(e, LLVMZExt, tg_emit_from_lane(e, own, zero), e->i64);
    LLVMValueRef last = tg_emit_convert(e, LLVMZExt, tg_emit_from_lane(e, own, tg_i64(e, TG_WARP - 1)), e->i64);
    LLVMValueRef high_bits = tg_emit_binary(e, LLVMShl, tg_i32(e, -1), w->lane);
    LLVMValueRef low_bits = tg_emit_convert(e, LLVMZExt, LLVMBuildNot(e->builder, high_bits, ""), e->i64);
    LLVMValueRef before = tg_emit_binary(e, LLVMAnd, first, tg_emit_convert(e, LLVMZExt, high_bits, e->i64));
    LLVMValueRef after = tg_emit_add(e, tg_emit_binary(e, LLVMOr, last, low_bits), one);
    LLVMValueRef lower = load_split(w, before), upper = load_split(w, tg_emit_min(e, after, w->segment_count));
    LLVMValueRef lowest = load_split(w, first), highest = load_split(w, tg_emit_add(e, last, one));

    LLVMValueRef doubt = less(e, tg_i64(e, UINT32_MAX), w->segment_count);
    doubt_if(e, &doubt, LLVMIntSLT, segment, first);
    doubt_if(e, &doubt, LLVMIntSGT, segment, last);
    doubt_if(e, &doubt, LLVMIntSGT, lower, lowest);
    doubt_if(e, &doubt, LLVMIntSLT, upper, highest);
    /* Unsigned, so that these also rule out a negative split. */
    doubt_if(e, &doubt, LLVMIntUGT, rows.begin, rows.end);
    doubt_if(e, &doubt, LLVMIntUGT, rows.end, w->row_count);
    doubt_if(e, &doubt, LLVMIntNE, tg_emit_select(e, LLVMBuildIsNull(e->builder, first, ""), lowest, zero), zero);
    LLVMValueRef is_final = tg_emit_icmp(e, LLVMIntEQ, tg_emit_add(e, last, one), w->segment_count);
    doubt_if(e, &doubt, LLVMIntNE, tg_emit_select(e, is_final, highest, w->row_count), w->row_count);
    return LLVMBuildIsNotNull(e->builder, tg_emit_ballot(e, doubt), "");
}

/* Where nothing is stored for each row, segments that are too short for the scouts may as well overlap. */
tg_interval tg_find_rows_of_segment(const tg_segment_warp *w, LLVMValueRef segment) {
    tg_emitter *e = w->e;
    tg_interval rows;
    LLVMValueRef needs_search;
    if (w->kernel->final_stores.count == w->kernel->stores.count) {
        tg_point point = tg_point_at(w->root, TG_SEGMENT_AXIS, segment);
        rows = tg_swept_rows(&point);
        LLVMValueRef length = tg_emit_sub(e, rows.end, rows.begin);
        needs_search = tg_emit_icmp(e, LLVMIntUGT, length, tg_power(e, w->division.probe_bits));
    } else {
        rows.begin = load_split(w, segment);
        rows.end = load_split(w, tg_emit_add(e, segment, tg_i64(e, 1)));
        needs_search = may_differ(w, segment, rows);
    }
    LLVMValueRef begin = tg_emit_variable(e, rows.begin), end = tg_emit_variable(e, rows.end);
    tg_branch searches = tg_emit_if(e, needs_search);
    rows = search(w, segment, false).rows;
    tg_emit_set(e, begin, rows.begin);
    tg_emit_set(e, end, rows.end);
    tg_emit_end_if(e, &searches);
    rows.begin = tg_emit_get(e, begin);
    rows.end = tg_emit_get(e, end);
    return rows;
}
