/* The online softmax. Each step's weights are relative to the maximum so far, and when that rises, what has been summed
 * is scaled down to match. The maximum keeps a NaN, so one spoils its whole row, as it does in the plain softmax. */
#include <math.h>

#include "codegen/cuda/attention/block.h"

static tg_held_matrix hold_zeros(const tg_attention_block *b, int columns, int run) {
    int lanes = tg_lanes_per_row(b->plan);
    tg_held_matrix m = {.rows = b->plan->warp_rows * lanes / TG_WARP, .columns = columns / lanes, .run = run};
    m.variables = TG_NEW(b->e->arena, LLVMValueRef, m.rows * m.columns);
    for (int i = 0; i < m.rows * m.columns; i++) m.variables[i] = tg_emit_variable(b->e, LLVMConstNull(b->e->f32));
    return m;
}

void tg_start_softmax(tg_attention_block *b) {
    tg_emitter *e = b->e;
    const tg_attention_plan *plan = b->plan;
    b->scores = hold_zeros(b, plan->step_keys, plan->on_tensor_cores ? 2 : 1);
    b->outputs = hold_zeros(b, plan->operands[TG_VALUES].padded_width, plan->on_tensor_cores ? 2 : 4);
    for (int row = 0; row < b->scores.rows; row++) {
        b->highest[row] = tg_emit_variable(e, LLVMConstReal(e->f32, -INFINITY));
        b->totals[row] = tg_emit_variable(e, LLVMConstNull(e->f32));
        b->factors[row] = tg_emit_variable(e, LLVMConstNull(e->f32));
    }
}

/* ---- Scores ---- */

/* A row or a key beyond the edge takes the last one's place, so that the score's loads stay in range. */
static LLVMValueRef clamped(tg_emitter *e, LLVMValueRef counter, LLVMValueRef end) {
    return tg_emit_min(e, counter, tg_int_k(e, LLVMSub, end, 1));
}

static tg_point row_point(tg_attention_block *b, int row) {
    int axis = b->kernel->attention.row_axis;
    LLVMValueRef counter = tg_counter_at(b->e, b->first_row, tg_held_row(b, row));
    if (!tg_tiles_fit(b->batch.frame, axis, tg_tile_rows(b->plan))) counter = clamped(b->e, counter, b->row_count);
    return tg_point_at(&b->batch, axis, counter);
}

/* Two at once if `lanes` is 2. */
static void score_clear_keys(tg_attention_block *b, const tg_point *at_row, int row, int column, LLVMValueRef key,
                             int lanes) {
    tg_emitter *e = b->e;
    const tg_mask *mask = &b->plan->mask;
    int axis = tg_sweep_axis(b->kernel);
    tg_point point = lanes ? tg_point_across(at_row, axis, key, lanes, NULL) : tg_point_at(at_row, axis, key);
    point.aligned = lanes;
    tg_point_bind(&point, b->kernel->attention.product, tg_get_held(e, &b->scores, row, column, lanes));
    for (int i = 0; i < mask->count; i++)
        tg_point_bind(&point, mask->conditions[i], LLVMConstInt(e->i1, mask->when_clear[i], false));
    LLVMValueRef scores = tg_emit_expr_lanes(&point, b->kernel->attention.score);
    if (!lanes) tg_emit_set(e, tg_held_at(&b->scores, row, column), scores);
    for (int i = 0; i < lanes; i++)
        tg_emit_set(e, tg_held_at(&b->scores, row, column + i), tg_emit_lanes(e, scores, i, 0));
}

/* `room` counts the keys from the step's first on; NULL if they fill every step. */
static void score_any_key(tg_attention_block *b, const tg_point *at_row, int row, int column, LLVMValueRef first_key,
                          LLVMValueRef room) {
    tg_emitter *e = b->e;
    tg_coordinate own = tg_held_column(b, &b->scores, column), place = own;
    if (room) place = (tg_coordinate){clamped(e, tg_int_k(e, LLVMAdd, own.base, own.shift), room), 0};
    LLVMValueRef variable = tg_held_at(&b->scores, row, column);
    tg_point point = tg_point_at(at_row, tg_sweep_axis(b->kernel), tg_counter_at(e, first_key, place));
    tg_point_bind(&point, b->kernel->attention.product, tg_emit_get(e, variable));
    LLVMValueRef score = tg_emit_expr(&point, b->kernel->attention.score);
    if (room) {
        LLVMValueRef inside = tg_icmp_k(e, LLVMIntSGT, tg_emit_sub(e, room, own.base), own.shift);
        score = tg_emit_select(e, inside, score, tg_real_like(e, score, -INFINITY));
    }
    tg_emit_set(e, variable, score);
}

static bool keys_fit(const tg_attention_block *b) {
    return tg_tiles_fit(b->batch.frame, tg_sweep_axis(b->kernel), b->plan->step_keys);
}

static void score_keys(tg_attention_block *b, LLVMValueRef first_key, bool is_clear) {
    tg_emitter *e = b->e;
    int lanes = is_clear && b->plan->pairs_keys ? 2 : 0;
    LLVMValueRef room = is_clear || keys_fit(b) ? NULL : tg_emit_room(e, first_key, b->key_count, b->plan->step_keys);
    tg_point at_rows[TG_MOST_THREAD_ROWS];
    for (int row = 0; row < b->scores.rows; row++) at_rows[row] = row_point(b, row);
    for (int column = 0; column < b->scores.columns; column += lanes ? lanes : 1)
        for (int row = 0; row < b->scores.rows; row++) {
            if (!is_clear) {
                score_any_key(b, &at_rows[row], row, column, first_key, room);
                continue;
            }
            LLVMValueRef key = tg_counter_at(e, first_key, tg_held_column(b, &b->scores, column));
            score_clear_keys(b, &at_rows[row], row, column, key, lanes);
        }
}

static void score_step(tg_attention_block *b, LLVMValueRef step) {
    tg_emitter *e = b->e;
    LLVMValueRef first_key = tg_first_key(b, step);
    if (keys_fit(b) && !b->plan->mask.count) {
        score_keys(b, first_key, true);
        return;
    }
    LLVMValueRef is_clear = tg_emit_icmp(e, LLVMIntSGE, step, b->span.clear_begin);
    is_clear = tg_emit_binary(e, LLVMAnd, is_clear, tg_emit_icmp(e, LLVMIntSLT, step, b->span.clear_end));
    tg_branch branch = tg_emit_if(e, is_clear);
    score_keys(b, first_key, true);
    tg_emit_else(e, &branch);
    score_keys(b, first_key, false);
    tg_emit_end_if(e, &branch);
}

/* ---- Weights ---- */

static LLVMValueRef combine(tg_emitter *e, LLVMValueRef x, LLVMValueRef y, bool takes_maximum) {
    return takes_maximum ? tg_emit_intrinsic2(e, "llvm.maximum", x, y) : tg_emit_add(e, x, y);
}

LLVMValueRef tg_across_row(const tg_attention_block *b, LLVMValueRef x, bool takes_maximum) {
    for (int distance = 1; distance < tg_lanes_per_row(b->plan); distance *= 2)
        x = combine(b->e, x, tg_emit_exchange(b->e, x, distance), takes_maximum);
    return x;
}

/* In two chains, which keeps the pipeline full. */
static LLVMValueRef along_row(const tg_attention_block *b, int row, bool takes_maximum) {
    LLVMValueRef chains[2] = {0};
    for (int column = 0; column < b->scores.columns; column++) {
        LLVMValueRef x = tg_emit_get(b->e, tg_held_at(&b->scores, row, column)), *chain = &chains[column % 2];
        *chain = *chain ? combine(b->e, *chain, x, takes_maximum) : x;
    }
    return combine(b->e, chains[0], chains[1], takes_maximum);
}

/* Folding the product into the difference would save an instruction, and go wrong for a huge maximum, such as a mask's.
 */
static LLVMValueRef exp_of_difference(const tg_attention_block *b, LLVMValueRef x, LLVMValueRef highest) {
    tg_emitter *e = b->e;
    LLVMValueRef power = tg_real_k(e, LLVMFMul, tg_emit_sub(e, x, highest), M_LOG2E);
    const char *text = b->plan->on_tensor_cores ? "ex2.approx.ftz.f32 $0, $1;" : "ex2.approx.f32 $0, $1;";
    return tg_emit_pure_assembly(e, e->f32, text, "=f,f", &power, 1);
}

static LLVMValueRef without_nan(tg_emitter *e, LLVMValueRef weight) {
    return tg_emit_intrinsic2(e, "llvm.maxnum", weight, LLVMConstNull(e->f32));
}

/* Returns what the row's weights are now relative to. While all of it is -inf that is 0, so that they are 0. */
static LLVMValueRef raise_highest(const tg_attention_block *b, int row, LLVMValueRef other_highest) {
    tg_emitter *e = b->e;
    LLVMValueRef highest = combine(e, tg_emit_get(e, b->highest[row]), other_highest, true);
    tg_emit_set(e, b->highest[row], highest);
    return tg_emit_select(e, tg_fcmp_k(e, LLVMRealOEQ, highest, -INFINITY), LLVMConstNull(e->f32), highest);
}

/* Where NaNs are dropped, only the total keeps them. */
static void weigh_row(tg_attention_block *b, int row, LLVMValueRef step_highest) {
    tg_emitter *e = b->e;
    LLVMValueRef before = tg_emit_get(e, b->highest[row]), highest = raise_highest(b, row, step_highest);
    LLVMValueRef factor = exp_of_difference(b, before, highest);
    for (int column = 0; column < b->scores.columns; column++) {
        LLVMValueRef variable = tg_held_at(&b->scores, row, column);
        tg_emit_set(e, variable, exp_of_difference(b, tg_emit_get(e, variable), highest));
    }
    LLVMValueRef added = along_row(b, row, false);
    tg_emit_set(e, b->totals[row], tg_emit_mul_add(e, tg_emit_get(e, b->totals[row]), factor, added));
    bool drops_nans = b->kernel->attention.drops_nans;
    tg_emit_set(e, b->factors[row], drops_nans ? without_nan(e, factor) : factor);
    for (int column = 0; drops_nans && column < b->scores.columns; column++) {
        LLVMValueRef variable = tg_held_at(&b->scores, row, column);
        tg_emit_set(e, variable, without_nan(e, tg_emit_get(e, variable)));
    }
}

void tg_weigh_keys(tg_attention_block *b, LLVMValueRef step) {
    score_step(b, step);
    LLVMValueRef highest[TG_MOST_THREAD_ROWS];
    int rows = b->scores.rows;
    for (int row = 0; row < rows; row++) highest[row] = tg_across_row(b, along_row(b, row, true), true);
    for (int row = 0; row < rows; row++) weigh_row(b, row, highest[row]);
}

/* Sets the variable `own` to own * factors[0] + other * factors[1]. */
static void blend(tg_emitter *e, LLVMValueRef own, LLVMValueRef other, const LLVMValueRef *factors) {
    LLVMValueRef kept = tg_emit_mul(e, tg_emit_get(e, own), factors[0]);
    tg_emit_set(e, own, tg_emit_mul_add(e, tg_emit_get(e, other), factors[1], kept));
}

void tg_merge_softmax(tg_attention_block *b, const tg_attention_block *other) {
    tg_emitter *e = b->e;
    for (int row = 0; row < b->outputs.rows; row++) {
        LLVMValueRef before = tg_emit_get(e, b->highest[row]), added = tg_emit_get(e, other->highest[row]);
        LLVMValueRef highest = raise_highest(b, row, added), factors[2] = {exp_of_difference(b, before, highest)};
        factors[1] = exp_of_difference(b, added, highest);
        blend(e, b->totals[row], other->totals[row], factors);
        for (int i = 0; i < TG_COUNT(factors) && b->kernel->attention.drops_nans; i++)
            factors[i] = without_nan(e, factors[i]);
        for (int column = 0; column < b->outputs.columns; column++)
            blend(e, tg_held_at(&b->outputs, row, column), tg_held_at(&other->outputs, row, column), factors);
    }
}

void tg_rescale_outputs(const tg_attention_block *b) {
    for (int row = 0; row < b->outputs.rows; row++) {
        LLVMValueRef factor = tg_emit_get(b->e, b->factors[row]);
        for (int column = 0; column < b->outputs.columns; column++) {
            LLVMValueRef variable = tg_held_at(&b->outputs, row, column);
            tg_emit_set(b->e, variable, tg_emit_mul(b->e, tg_emit_get(b->e, variable), factor));
        }
    }
}

/* It keeps its place among the statements, since a warpgroup may still be reading the registers that it replaces. */
void tg_pack_weights(const tg_attention_block *b, int strip, int first, LLVMValueRef out_registers[4]) {
    tg_emitter *e = b->e;
    const char *text = tg_arena_printf(e->arena, "cvt.rn.%sx2.f32 $0, $2, $1;", tg_dtype_name(b->plan->dtype));
    for (int i = 0; i < 4; i++) {
        int row = 2 * strip + i % 2, column = first / tg_lanes_per_row(b->plan) + i / 2 * 2;
        LLVMValueRef pair[2];
        for (int j = 0; j < 2; j++) pair[j] = tg_emit_get(e, tg_held_at(&b->scores, row, column + j));
        out_registers[i] = tg_emit_ptx(e, e->i32, text, "=r,f,f", pair, 2);
    }
}
