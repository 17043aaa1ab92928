#include "codegen/cuda/segments/bounds.h"

#include "codegen/cuda/device.h"

static LLVMValueRef less(tg_emitter *e, LLVMValueRef x, LLVMValueRef y) { return tg_emit_icmp(e, LLVMIntSLT, x, y); }

tg_splits tg_splits_of(tg_point *point) {
    tg_emitter *e = point->frame->e;
    const tg_kernel *kernel = point->frame->kernel;
    tg_splits splits = {point, .segment_count = tg_emit_size(point, kernel->extents[TG_SEGMENT_AXIS])};
    splits.row_count = tg_emit_size(point, kernel->extents[tg_sweep_axis(kernel)]);
    LLVMValueRef operands[] = {tg_emit_max(e, splits.segment_count, tg_i64(e, 1)), LLVMConstNull(e->i1)};
    LLVMValueRef zeros = tg_emit_intrinsic(e, "llvm.ctlz", &e->i64, 1, operands, TG_COUNT(operands));
    splits.first_half = tg_emit_binary(e, LLVMLShr, tg_i64(e, INT64_MIN), zeros);
    return splits;
}

static LLVMValueRef load_split(const tg_splits *splits, LLVMValueRef number) {
    tg_emitter *e = splits->root->frame->e;
    return tg_emit_load(e, e->i64, 0, tg_emit_address(e, e->i64, splits->root->frame->buffers[TG_SPLITS], number),
                        NULL);
}

static tg_found_segment search(const tg_splits *splits, LLVMValueRef wanted, bool is_row) {
    tg_emitter *e = splits->root->frame->e;
    LLVMValueRef segment = tg_emit_variable(e, tg_i64(e, 0)), halves = tg_emit_variable(e, splits->first_half);
    LLVMValueRef begin = tg_emit_variable(e, tg_i64(e, 0)), end = tg_emit_variable(e, splits->row_count);
    LLVMBasicBlockRef halving = tg_emit_do(e, "halving");
    {
        LLVMValueRef first = tg_emit_get(e, segment), half = tg_emit_get(e, halves);
        LLVMValueRef low = tg_emit_get(e, begin), high = tg_emit_get(e, end);
        LLVMValueRef middle = tg_emit_min(e, tg_emit_add(e, first, half), splits->segment_count);
        LLVMValueRef split = tg_emit_min(e, tg_emit_max(e, load_split(splits, middle), low), high);
        split = tg_emit_select(e, less(e, middle, splits->segment_count), split, high);
        LLVMValueRef is_before = less(e, wanted, is_row ? split : middle);
        tg_emit_set(e, segment, tg_emit_select(e, is_before, first, middle));
        tg_emit_set(e, begin, tg_emit_select(e, is_before, low, split));
        tg_emit_set(e, end, tg_emit_select(e, is_before, split, high));
        tg_emit_set(e, halves, tg_emit_binary(e, LLVMLShr, half, tg_i64(e, 1)));
    }
    tg_emit_while(e, halving, LLVMBuildIsNotNull(e->builder, tg_emit_get(e, halves), ""));
    tg_found_segment found = {.number = tg_emit_get(e, segment)};
    found.rows.begin = tg_emit_get(e, begin);
    found.rows.end = tg_emit_get(e, end);
    return found;
}

tg_found_segment tg_find_segment_of_row(const tg_splits *splits, LLVMValueRef row) { return search(splits, row, true); }

static void doubt_if(tg_emitter *e, LLVMValueRef *doubt, LLVMIntPredicate predicate, LLVMValueRef x, LLVMValueRef y) {
    *doubt = tg_emit_binary(e, LLVMOr, *doubt, tg_emit_icmp(e, predicate, x, y));
}

/* Whether a search might give any of the warp's segments other bounds than `rows`, which are as the splits have them.
 * Beyond the warp's own splits, it would meet only those at the multiples of a power of two that lie nearest on either
 * side, and each lane tests one power. */
static LLVMValueRef may_differ(const tg_splits *splits, LLVMValueRef segment, tg_interval rows) {
    tg_emitter *e = splits->root->frame->e;
    LLVMValueRef zero = tg_i64(e, 0), one = tg_i64(e, 1), own = tg_emit_convert(e, LLVMTrunc, segment, e->i32);
    LLVMValueRef first = tg_emit_convert(e, LLVMZExt, tg_emit_from_lane(e, own, zero), e->i64);
    LLVMValueRef last = tg_emit_convert(e, LLVMZExt, tg_emit_from_lane(e, own, tg_i64(e, TG_WARP - 1)), e->i64);
    LLVMValueRef thread = tg_emit_convert(e, LLVMTrunc, tg_emit_thread_number(e), e->i32);
    LLVMValueRef lane = tg_emit_binary(e, LLVMAnd, thread, tg_i32(e, TG_WARP - 1));
    LLVMValueRef high_bits = tg_emit_binary(e, LLVMShl, tg_i32(e, -1), lane);
    LLVMValueRef low_bits = tg_emit_convert(e, LLVMZExt, LLVMBuildNot(e->builder, high_bits, ""), e->i64);
    LLVMValueRef before = tg_emit_binary(e, LLVMAnd, first, tg_emit_convert(e, LLVMZExt, high_bits, e->i64));
    LLVMValueRef after = tg_emit_add(e, tg_emit_binary(e, LLVMOr, last, low_bits), one);
    LLVMValueRef lower = load_split(splits, before),
                 upper = load_split(splits, tg_emit_min(e, after, splits->segment_count));
    LLVMValueRef lowest = load_split(splits, first), highest = load_split(splits, tg_emit_add(e, last, one));

    LLVMValueRef doubt = less(e, tg_i64(e, UINT32_MAX), splits->segment_count);
    doubt_if(e, &doubt, LLVMIntSLT, segment, first);
    doubt_if(e, &doubt, LLVMIntSGT, segment, last);
    doubt_if(e, &doubt, LLVMIntSGT, lower, lowest);
    doubt_if(e, &doubt, LLVMIntSLT, upper, highest);
    /* Unsigned, so that these also rule out a negative split. */
    doubt_if(e, &doubt, LLVMIntUGT, rows.begin, rows.end);
    doubt_if(e, &doubt, LLVMIntUGT, rows.end, splits->row_count);
    doubt_if(e, &doubt, LLVMIntNE, tg_emit_select(e, LLVMBuildIsNull(e->builder, first, ""), lowest, zero), zero);
    LLVMValueRef is_final = tg_emit_icmp(e, LLVMIntEQ, tg_emit_add(e, last, one), splits->segment_count);
    doubt_if(e, &doubt, LLVMIntNE, tg_emit_select(e, is_final, highest, splits->row_count), splits->row_count);
    return LLVMBuildIsNotNull(e->builder, tg_emit_ballot(e, doubt), "");
}

static bool stores_rows(const tg_kernel *kernel) { return kernel->stores.count > kernel->final_stores.count; }

tg_interval tg_find_rows_of_segment(const tg_splits *splits, LLVMValueRef segment, LLVMValueRef spare_rows) {
    tg_emitter *e = splits->root->frame->e;
    tg_interval rows;
    LLVMValueRef needs_search;
    if (!stores_rows(splits->root->frame->kernel)) {
        tg_point point = tg_point_at(splits->root, TG_SEGMENT_AXIS, segment);
        rows = tg_swept_rows(&point);
        LLVMValueRef length = tg_emit_sub(e, rows.end, rows.begin);
        needs_search = tg_emit_icmp(e, LLVMIntUGT, length, spare_rows);
    } else {
        rows.begin = load_split(splits, segment);
        rows.end = load_split(splits, tg_emit_add(e, segment, tg_i64(e, 1)));
        needs_search = may_differ(splits, segment, rows);
    }
    LLVMValueRef begin = tg_emit_variable(e, rows.begin), end = tg_emit_variable(e, rows.end);
    tg_branch searches = tg_emit_if(e, needs_search);
    rows = search(splits, segment, false).rows;
    tg_emit_set(e, begin, rows.begin);
    tg_emit_set(e, end, rows.end);
    tg_emit_end_if(e, &searches);
    rows.begin = tg_emit_get(e, begin);
    rows.end = tg_emit_get(e, end);
    return rows;
}

tg_interval tg_own_rows(tg_point *point) {
    const tg_kernel *kernel = point->frame->kernel;
    if (!kernel->has_segments || !stores_rows(kernel)) return tg_swept_rows(point);
    tg_splits splits = tg_splits_of(point);
    return tg_find_rows_of_segment(&splits, point->axes[TG_SEGMENT_AXIS], NULL);
}
