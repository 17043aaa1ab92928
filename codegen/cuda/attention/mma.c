/* Attention's products by mma.sync. The sums of the first lie just as the second takes its left operand, so the weights
 * never leave their registers. */
#include "codegen/cuda/attention/block.h"
#include "codegen/cuda/warp_product.h"

enum { MATRIX_LINES = 8, REGISTERS = 4, MOST_STRIPS = 2, MOST_HELD_REGISTERS = 32 };

static int strip_count(const tg_attention_plan *plan) { return plan->warp_rows / TG_STRIP_LINES; }

/* The depth of one product. */
static int depth_step(const tg_attention_plan *plan) { return 2 * TG_ACCESS_BYTES / (int)tg_dtype_size(plan->dtype); }

/* 16 of the product's rows or columns from `across`, over one step of its depth. The depth of the values is their
 * lines. A left operand's matrices go across first, and a right one's along the depth. */
static void load_fragment(const tg_attention_block *b, int operand, int across, int depth, LLVMValueRef *registers) {
    tg_emitter *e = b->e;
    bool is_left = operand == TG_QUERIES, along_depth = b->plan->operands[operand].turned == (operand == TG_VALUES);
    LLVMValueRef i = tg_int_k(e, LLVMMul, tg_emit_digit(e, b->thread, MATRIX_LINES << !is_left, 2), MATRIX_LINES);
    LLVMValueRef k =
        tg_int_k(e, LLVMMul, tg_emit_digit(e, b->thread, MATRIX_LINES << is_left, 2), depth_step(b->plan) / 2);
    LLVMValueRef *with_row = along_depth ? &i : &k;
    *with_row = tg_emit_add(e, *with_row, tg_emit_digit(e, b->thread, 1, MATRIX_LINES));
    if (is_left) i = tg_emit_add(e, i, tg_warp_first_row(b));
    tg_coordinate x = {i, across}, y = {k, depth};
    LLVMValueRef cell =
        operand == TG_VALUES ? tg_attention_cell(b, operand, y, x) : tg_attention_cell(b, operand, x, y);
    tg_emit_load_matrices(e, cell, !along_depth, registers);
    for (int r = 0; r < REGISTERS; r++) registers[r] = tg_as_warp_operand(e, b->plan->dtype, registers[r]);
}

/* Adds to 16 columns of each strip. */
static void add_products(const tg_attention_block *b, const tg_held_matrix *m, int column, const LLVMValueRef *left,
                         const LLVMValueRef *right) {
    tg_emitter *e = b->e;
    for (int half = 0; half < 2; half++)
        for (int strip = 0; strip < strip_count(b->plan); strip++) {
            LLVMValueRef sums[REGISTERS], variables[REGISTERS];
            for (int i = 0; i < REGISTERS; i++) {
                variables[i] = tg_held_at(m, 2 * strip + i / 2, column / tg_lanes_per_row(b->plan) + 2 * half + i % 2);
                sums[i] = tg_emit_get(e, variables[i]);
            }
            tg_emit_warp_product(e, b->plan->dtype, 2, &left[strip * REGISTERS], &right[2 * half], sums);
            for (int i = 0; i < REGISTERS; i++) tg_emit_set(e, variables[i], sums[i]);
        }
}

/* ---- Scores ---- */

static void load_queries(const tg_attention_block *b, int depth, LLVMValueRef *registers) {
    for (int strip = 0; strip < strip_count(b->plan); strip++)
        load_fragment(b, TG_QUERIES, strip * TG_STRIP_LINES, depth, &registers[strip * REGISTERS]);
}

static const LLVMValueRef *hold_queries(const tg_attention_block *b) {
    const tg_attention_plan *plan = b->plan;
    int steps = plan->operands[TG_QUERIES].padded_width / depth_step(plan), per_step = strip_count(plan) * REGISTERS;
    if (steps * per_step > MOST_HELD_REGISTERS) return NULL;
    LLVMValueRef *registers = TG_NEW(b->e->arena, LLVMValueRef, steps * per_step);
    for (int step = 0; step < steps; step++) load_queries(b, step * depth_step(plan), &registers[step * per_step]);
    return registers;
}

static void score(const tg_attention_block *b, const LLVMValueRef *held_queries) {
    const tg_attention_plan *plan = b->plan;
    for (int step = 0; step < plan->operands[TG_QUERIES].padded_width / depth_step(plan); step++) {
        LLVMValueRef loaded[MOST_STRIPS * REGISTERS], keys[REGISTERS];
        if (!held_queries) load_queries(b, step * depth_step(plan), loaded);
        const LLVMValueRef *queries = held_queries ? &held_queries[step * strip_count(plan) * REGISTERS] : loaded;
        for (int key = 0; key < plan->step_keys; key += TG_STRIP_LINES) {
            load_fragment(b, TG_KEYS, key, step * depth_step(plan), keys);
            add_products(b, &b->scores, key, queries, keys);
        }
    }
}

/* ---- Outputs. With TF32 a lane has the weights of keys 2t and 2t + 1 where the product expects t and t + 4, so it
 * takes the values in that order too. ---- */

static void take_weights(const tg_attention_block *b, int strip, int key, LLVMValueRef *registers) {
    tg_emitter *e = b->e;
    if (b->plan->dtype != TG_F32) tg_pack_weights(b, strip, key, registers);
    for (int r = 0; r < REGISTERS; r++) {
        if (b->plan->dtype == TG_F32) {
            int column = key / tg_lanes_per_row(b->plan) + r / 2;
            registers[r] = tg_to_bits(e, tg_emit_get(e, tg_held_at(&b->scores, 2 * strip + r % 2, column)));
        }
        registers[r] = tg_as_warp_operand(e, b->plan->dtype, registers[r]);
    }
}

static void load_value_words(const tg_attention_block *b, int column, int key, LLVMValueRef *registers) {
    tg_emitter *e = b->e;
    int lanes = tg_lanes_per_row(b->plan);
    for (int r = 0; r < REGISTERS; r++) {
        tg_coordinate line = {tg_int_k(e, LLVMMul, tg_emit_digit(e, b->thread, 1, lanes), 2), key + r % 2};
        tg_coordinate width = {tg_emit_digit(e, b->thread, lanes, MATRIX_LINES), column + r / 2 * MATRIX_LINES};
        LLVMValueRef word = tg_load_cells(e, e->i32, 0, tg_attention_cell(b, TG_VALUES, line, width));
        registers[r] = tg_as_warp_operand(e, TG_F32, word);
    }
}

static void mix(const tg_attention_block *b) {
    const tg_attention_plan *plan = b->plan;
    for (int key = 0; key < plan->step_keys; key += depth_step(plan)) {
        LLVMValueRef weights[MOST_STRIPS * REGISTERS], values[REGISTERS];
        for (int strip = 0; strip < strip_count(plan); strip++)
            take_weights(b, strip, key, &weights[strip * REGISTERS]);
        for (int column = 0; column < plan->operands[TG_VALUES].padded_width; column += TG_STRIP_LINES) {
            if (plan->dtype == TG_F32)
                load_value_words(b, column, key, values);
            else
                load_fragment(b, TG_VALUES, column, key, values);
            add_products(b, &b->outputs, column, weights, values);
        }
    }
}

const tg_attention_multiplier tg_attention_mma = {.hold_queries = hold_queries, .score = score, .mix = mix};
