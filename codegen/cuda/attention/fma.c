/* Attention's products in true f32. Eight lanes share a row, and each has four rows. Every read of shared memory takes
 * 16 bytes, which the eight lanes either share or have side by side. The weights pass through shared memory, because
 * each lane needs those of its whole row. */
#include "codegen/cuda/attention/block.h"

enum { CHUNK = TG_ACCESS_BYTES / sizeof(float), CHUNKS_AT_ONCE = 2 };

static LLVMValueRef load_chunk(tg_emitter *e, LLVMValueRef cell) { return tg_load_cells(e, e->f32, CHUNK, cell); }

/* sum += x[i] * y[j] */
static void add_product(tg_emitter *e, LLVMValueRef sum, LLVMValueRef x, int i, LLVMValueRef y, int j) {
    x = tg_emit_lanes(e, x, i, 0);
    y = tg_emit_lanes(e, y, j, 0);
    tg_emit_set(e, sum, tg_emit_mul_add(e, x, y, tg_emit_get(e, sum)));
}

static void score_chunk(const tg_attention_block *b, tg_coordinate depth) {
    tg_emitter *e = b->e;
    const tg_held_matrix *m = &b->scores;
    LLVMValueRef queries[TG_MOST_THREAD_ROWS];
    for (int row = 0; row < m->rows; row++)
        queries[row] = load_chunk(e, tg_attention_cell(b, TG_QUERIES, tg_held_row(b, row), depth));
    for (int column = 0; column < m->columns; column++) {
        LLVMValueRef key = load_chunk(e, tg_attention_cell(b, TG_KEYS, tg_held_column(b, m, column), depth));
        for (int i = 0; i < CHUNK; i++)
            for (int row = 0; row < m->rows; row++) add_product(e, tg_held_at(m, row, column), queries[row], i, key, i);
    }
}

static void mix_chunk(const tg_attention_block *b, tg_coordinate key) {
    tg_emitter *e = b->e;
    const tg_held_matrix *m = &b->outputs;
    LLVMValueRef weights[TG_MOST_THREAD_ROWS];
    for (int row = 0; row < m->rows; row++)
        weights[row] = load_chunk(e, tg_tile_cell(e, b->shared, &b->plan->weights, tg_held_row(b, row), key));
    for (int i = 0; i < CHUNK; i++, key.shift++)
        for (int column = 0; column < m->columns; column += CHUNK) {
            LLVMValueRef values = load_chunk(e, tg_attention_cell(b, TG_VALUES, key, tg_held_column(b, m, column)));
            for (int row = 0; row < m->rows; row++)
                for (int j = 0; j < CHUNK; j++)
                    add_product(e, tg_held_at(m, row, column + j), weights[row], i, values, j);
        }
}

static void for_each_chunk(const tg_attention_block *b, int length,
                           void (*multiply)(const tg_attention_block *, tg_coordinate)) {
    tg_emitter *e = b->e;
    tg_loop depth = tg_emit_for(e, "depth", tg_i32(e, 0), tg_i32(e, length), tg_i32(e, CHUNKS_AT_ONCE * CHUNK));
    for (int i = 0; i < CHUNKS_AT_ONCE; i++) multiply(b, (tg_coordinate){depth.index, i * CHUNK});
    tg_emit_end_for(e, &depth);
}

static void score(const tg_attention_block *b, const LLVMValueRef *held_queries) {
    (void)held_queries;
    for_each_chunk(b, b->plan->operands[TG_KEYS].padded_width, score_chunk);
}

static void share_weights(const tg_attention_block *b) {
    const tg_held_matrix *m = &b->scores;
    for (int row = 0; row < m->rows; row++)
        for (int column = 0; column < m->columns; column++) {
            tg_coordinate place = tg_held_row(b, row);
            LLVMValueRef cell = tg_tile_cell(b->e, b->shared, &b->plan->weights, place, tg_held_column(b, m, column));
            tg_store_cells(b->e, tg_emit_get(b->e, tg_held_at(m, row, column)), cell);
        }
}

static void mix(const tg_attention_block *b) {
    share_weights(b);
    tg_emit_warp_barrier(b->e);
    for_each_chunk(b, b->plan->step_keys, mix_chunk);
}

const tg_attention_multiplier tg_attention_fma = {.score = score, .mix = mix};
