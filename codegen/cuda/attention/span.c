/* Finds the steps that a tile of queries must take. One may be left out if all its weights are exactly 0 and all its
 * values are finite, since it then adds nothing. The lanes of a warp test the steps in turn. */
#include <float.h>
#include <math.h>

#include "codegen/cuda/attention/block.h"

static LLVMValueRef count_whole_steps(const tg_attention_block *b) {
    return tg_emit_convert(b->e, LLVMTrunc, tg_int_k(b->e, LLVMUDiv, b->key_count, b->plan->step_keys), b->e->i32);
}

static LLVMValueRef last_before(tg_emitter *e, LLVMValueRef first, int length, LLVMValueRef end) {
    return tg_int_k(e, LLVMSub, tg_emit_min(e, tg_int_k(e, LLVMAdd, first, length), end), 1);
}

static tg_score_box box_at(tg_attention_block *b, LLVMValueRef step, int keys, LLVMValueRef largest_product) {
    tg_score_box box = {&b->batch, {b->first_row}, {tg_first_key(b, step)}, .largest_product = largest_product};
    box.rows[1] = last_before(b->e, box.rows[0], tg_tile_rows(b->plan), b->row_count);
    box.keys[1] = last_before(b->e, box.keys[0], keys, b->key_count);
    return box;
}

static tg_loop for_each_step(const tg_attention_block *b) {
    LLVMValueRef lane = tg_emit_digit(b->e, b->thread, 1, TG_WARP);
    return tg_emit_for(b->e, "tested", lane, tg_count_steps(b), tg_i32(b->e, TG_WARP));
}

static LLVMValueRef across_warp(tg_emitter *e, const char *combiner, LLVMValueRef variable) {
    LLVMValueRef x = tg_emit_get(e, variable);
    for (int distance = 1; distance < TG_WARP; distance *= 2) {
        LLVMValueRef other = tg_emit_exchange(e, x, distance);
        x = combiner ? tg_emit_intrinsic2(e, combiner, x, other) : tg_emit_add(e, x, other);
    }
    return x;
}

/* With room for the rounding of TF32 and of the sum. */
static LLVMValueRef largest_product(const tg_attention_block *b, const tg_magnitudes *magnitudes) {
    tg_emitter *e = b->e;
    LLVMValueRef bound = LLVMConstReal(e->f64, b->plan->operands[TG_KEYS].width * (1 + 0x1p-6));
    for (int i = TG_QUERIES; i <= TG_KEYS; i++) {
        LLVMValueRef largest = tg_real_at_least(e, tg_real_k(e, LLVMFMul, magnitudes->of[i], 1 + 0x1p-6), FLT_MIN);
        bound = tg_emit_mul(e, bound, tg_real_widen(e, largest));
    }
    bound = tg_real_at_least(e, bound, FLT_MIN);
    return tg_emit_select(e, tg_fcmp_k(e, LLVMRealOLT, bound, FLT_MAX), bound, LLVMConstReal(e->f64, NAN));
}

/* What each row's maximum is sure to reach, going by the first key of each step. */
static LLVMValueRef least_maximum(tg_attention_block *b, LLVMValueRef product) {
    tg_emitter *e = b->e;
    LLVMValueRef least = tg_emit_variable(e, LLVMConstReal(e->f64, -INFINITY));
    tg_loop step = for_each_step(b);
    tg_score_box box = box_at(b, step.index, 1, product);
    LLVMValueRef lowest = tg_emit_range(&box, b->kernel->attention.score).lowest;
    tg_emit_set(e, least, tg_emit_intrinsic2(e, "llvm.maxnum", tg_emit_get(e, least), lowest));
    tg_emit_end_for(e, &step);
    return across_warp(e, "llvm.maxnum", least);
}

/* Variables: the first of some steps, one more than the last, and how many they are. */
typedef struct step_set {
    LLVMValueRef begin, end, count;
} step_set;

static step_set no_steps(tg_emitter *e) {
    step_set set = {.begin = tg_emit_variable(e, tg_i32(e, INT32_MAX))};
    set.end = tg_emit_variable(e, tg_i32(e, 0));
    set.count = tg_emit_variable(e, tg_i32(e, 0));
    return set;
}

static void add_step(tg_emitter *e, const step_set *set, LLVMValueRef step, LLVMValueRef belongs) {
    tg_branch branch = tg_emit_if(e, belongs);
    tg_emit_set(e, set->begin, tg_emit_min(e, tg_emit_get(e, set->begin), step));
    tg_emit_set(e, set->end, tg_int_k(e, LLVMAdd, step, 1));
    tg_emit_set(e, set->count, tg_int_k(e, LLVMAdd, tg_emit_get(e, set->count), 1));
    tg_emit_end_if(e, &branch);
}

static LLVMValueRef is_clear(const tg_attention_block *b, tg_score_box *box, LLVMValueRef step) {
    tg_emitter *e = b->e;
    const tg_mask *mask = &b->plan->mask;
    LLVMValueRef clear = tg_emit_icmp(e, LLVMIntSLT, step, count_whole_steps(b));
    for (int i = 0; i < mask->count; i++) {
        tg_range range = tg_emit_range(box, mask->conditions[i]);
        LLVMValueRef least_clear = mask->when_clear[i] ? range.lowest : range.highest;
        clear = tg_emit_binary(e, LLVMAnd, clear, tg_fcmp_k(e, LLVMRealOEQ, least_clear, mask->when_clear[i]));
    }
    return clear;
}

static LLVMValueRef is_hidden(const tg_attention_block *b, tg_score_box *box, LLVMValueRef least_maximum) {
    tg_emitter *e = b->e;
    LLVMValueRef highest = tg_emit_range(box, b->kernel->attention.score).highest;
    LLVMValueRef hidden = tg_fcmp_k(e, LLVMRealOEQ, highest, -INFINITY);
    if (!least_maximum) return hidden;
    LLVMValueRef vanishes = tg_fcmp_k(e, LLVMRealOGT, tg_emit_sub(e, least_maximum, highest), TG_VANISHING_GAP);
    return tg_emit_binary(e, LLVMOr, hidden, vanishes);
}

static tg_key_span unless(tg_attention_block *b, LLVMValueRef takes_all, tg_key_span span) {
    span.begin = tg_emit_select(b->e, takes_all, tg_i32(b->e, 0), span.begin);
    span.end = tg_emit_select(b->e, takes_all, tg_count_steps(b), span.end);
    return span;
}

/* Without magnitudes, it skips nothing. Where there are keys, it keeps at least one step. */
tg_key_span tg_find_key_span(tg_attention_block *b, const tg_magnitudes *magnitudes) {
    tg_emitter *e = b->e;
    const tg_mask *mask = &b->plan->mask;
    tg_key_span span = {tg_i32(e, 0), tg_count_steps(b), tg_i32(e, 0), count_whole_steps(b)};
    if (!mask->count) return span;
    LLVMValueRef product = magnitudes && mask->needs_products ? largest_product(b, magnitudes) : NULL;
    LLVMValueRef least = product ? least_maximum(b, product) : NULL;

    step_set needed = no_steps(e), clear = no_steps(e);
    tg_loop step = for_each_step(b);
    tg_score_box box = box_at(b, step.index, b->plan->step_keys, product ? product : LLVMConstReal(e->f64, NAN));
    add_step(e, &clear, step.index, is_clear(b, &box, step.index));
    if (magnitudes) add_step(e, &needed, step.index, LLVMBuildNot(e->builder, is_hidden(b, &box, least), ""));
    tg_emit_end_for(e, &step);

    span.clear_begin = across_warp(e, "llvm.smin", clear.begin);
    span.clear_end = across_warp(e, "llvm.smax", clear.end);
    LLVMValueRef length = tg_emit_sub(e, span.clear_end, span.clear_begin);
    LLVMValueRef has_gaps = tg_emit_icmp(e, LLVMIntNE, length, across_warp(e, NULL, clear.count));
    span.clear_end = tg_emit_select(e, has_gaps, tg_i32(e, 0), span.clear_end);
    if (!magnitudes) return span;

    LLVMValueRef first_step_end = tg_emit_min(e, span.end, tg_i32(e, 1));
    span.end = tg_emit_max(e, across_warp(e, "llvm.smax", needed.end), first_step_end);
    span.begin = across_warp(e, "llvm.smin", needed.begin);
    span.begin = tg_emit_select(e, tg_icmp_k(e, LLVMIntEQ, span.begin, INT32_MAX), tg_i32(e, 0), span.begin);
    return unless(b, tg_fcmp_k(e, LLVMRealUGE, magnitudes->of[TG_VALUES], 0x1p127), span);
}

tg_key_span tg_find_key_span_alone(tg_attention_block *b) {
    const tg_mask *mask = &b->plan->mask;
    if (!mask->may_hide || mask->needs_products) return tg_find_key_span(b, NULL);
    tg_key_span span = tg_find_key_span(b, &(tg_magnitudes){.of[TG_VALUES] = LLVMConstNull(b->e->f32)});
    return unless(b, tg_skips_non_finite(b, &span), span);
}
