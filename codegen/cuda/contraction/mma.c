/* Multiplies f16, bf16 and TF32 tiles on the tensor cores, a warp at a time. */
#include "codegen/cuda/contraction/block.h"
#include "codegen/cuda/warp_product.h"

enum { FRAGMENT_LINES = 16, MATRIX_LINES = 8, LANES_PER_LINE = 4, REGISTERS = 4, SUMS = 4, MOST_FRAGMENTS = 4 };

/* A warp's lines of both operands, over two chunks of the depth. Each fragment is 2 by 2 matrices. */
typedef struct fragments {
    LLVMValueRef of[TG_SIDES][MOST_FRAGMENTS][REGISTERS];
} fragments;

static tg_dtype dtype_of(const tg_tile_block *b) { return b->plan->operands[TG_LEFT].value->dtype; }

static int lines_per_warp(const tg_tile_block *b, int side) {
    return b->plan->shape.lines[side] / b->plan->shape.parts[side];
}

/* The warp's first line, plus `offset`. */
static LLVMValueRef warp_line(const tg_tile_block *b, int side, LLVMValueRef offset) {
    const int *parts = b->plan->shape.parts;
    LLVMValueRef part = tg_emit_digit(b->e, b->thread, TG_WARP * (side == TG_LEFT ? parts[TG_RIGHT] : 1), parts[side]);
    return tg_emit_add(b->e, tg_int_k(b->e, LLVMMul, part, lines_per_warp(b, side)), offset);
}

/* The line of a matrix that this lane's register belongs to, and which part of it that is. */
static LLVMValueRef own_line(const tg_tile_block *b) {
    return tg_emit_digit(b->e, b->thread, LANES_PER_LINE, MATRIX_LINES);
}
static LLVMValueRef own_quarter(const tg_tile_block *b) { return tg_emit_digit(b->e, b->thread, 1, LANES_PER_LINE); }

/* The bits of a matrix's number that pick its lines and its chunk, in the order that mma.sync takes registers. */
static int line_bit(int side) { return side == TG_LEFT ? 1 : 2; }
static int chunk_bit(int side) { return side == TG_LEFT ? 2 : 1; }

/* Lanes 8i to 8i + 7 give ldmatrix the addresses of the rows of matrix i. */
static void load_matrices(const tg_tile_block *b, int side, LLVMValueRef stage, int line, int depth,
                          LLVMValueRef *registers) {
    tg_emitter *e = b->e;
    bool along_depth = b->plan->operands[side].along_depth;
    LLVMValueRef row = tg_emit_digit(e, b->thread, 1, MATRIX_LINES);
    LLVMValueRef i = tg_int_k(e, LLVMMul, tg_emit_digit(e, b->thread, MATRIX_LINES * line_bit(side), 2), MATRIX_LINES);
    LLVMValueRef k = tg_emit_digit(e, b->thread, MATRIX_LINES * chunk_bit(side), 2);
    k = tg_int_k(e, LLVMMul, k, tg_chunk_length(b->plan));
    if (along_depth)
        i = tg_emit_add(e, i, row);
    else
        k = tg_emit_add(e, k, row);
    LLVMValueRef cell =
        tg_operand_cell(b, side, stage, (tg_coordinate){warp_line(b, side, i), line}, (tg_coordinate){k, depth});
    tg_emit_load_matrices(e, cell, !along_depth, registers);
}

/* ldmatrix can only transpose 16-bit elements. */
static void load_words(const tg_tile_block *b, int side, LLVMValueRef stage, int line, int depth,
                       LLVMValueRef *registers) {
    for (int r = 0; r < REGISTERS; r++) {
        tg_coordinate i = {warp_line(b, side, own_line(b)), line + (r & line_bit(side) ? MATRIX_LINES : 0)};
        tg_coordinate k = {own_quarter(b), depth + (r & chunk_bit(side) ? tg_chunk_length(b->plan) : 0)};
        registers[r] = tg_load_cells(b->e, b->e->i32, 0, tg_operand_cell(b, side, stage, i, k));
    }
}

static fragments load_fragments(const tg_tile_block *b, LLVMValueRef stage, int depth) {
    fragments f = {0};
    for (int side = 0; side < TG_SIDES; side++)
        for (int i = 0; i < lines_per_warp(b, side) / FRAGMENT_LINES; i++) {
            LLVMValueRef *registers = f.of[side][i];
            if (dtype_of(b) == TG_F32 && !b->plan->operands[side].along_depth)
                load_words(b, side, stage, i * FRAGMENT_LINES, depth, registers);
            else
                load_matrices(b, side, stage, i * FRAGMENT_LINES, depth, registers);
            for (int r = 0; r < REGISTERS; r++) registers[r] = tg_as_warp_operand(b->e, dtype_of(b), registers[r]);
        }
    return f;
}

static void emit_mma(const tg_tile_block *b, int chunks, const LLVMValueRef *left, const LLVMValueRef *right,
                     const LLVMValueRef *variables) {
    LLVMValueRef sums[SUMS];
    for (int i = 0; i < SUMS; i++) sums[i] = tg_emit_get(b->e, variables[i]);
    tg_emit_warp_product(b->e, dtype_of(b), chunks, left, right, sums);
    for (int i = 0; i < SUMS; i++) tg_emit_set(b->e, variables[i], sums[i]);
}

static void multiply_fragments(const tg_tile_block *b, const fragments *f) {
    int chunks = b->e->target->sm >= 80 ? 2 : 1;
    for (int chunk = 0; chunk < 2; chunk += chunks) {
        const LLVMValueRef *sums = b->sums;
        for (int i = 0; i < lines_per_warp(b, TG_LEFT) / FRAGMENT_LINES; i++)
            for (int j = 0; j < lines_per_warp(b, TG_RIGHT) / MATRIX_LINES; j++, sums += SUMS)
                emit_mma(b, chunks, &f->of[TG_LEFT][i][2 * chunk], &f->of[TG_RIGHT][j / 2][j % 2 * 2 + chunk], sums);
    }
}

static void add_products(const tg_tile_block *b, LLVMValueRef stage) {
    int length = 2 * tg_chunk_length(b->plan);
    fragments next = load_fragments(b, stage, 0);
    for (int depth = length; depth <= b->plan->depth; depth += length) {
        fragments current = next;
        if (depth < b->plan->depth) next = load_fragments(b, stage, depth);
        multiply_fragments(b, &current);
    }
}

/* A lane's four sums are two neighbours in a row, and the two that are eight rows below. */
static void store_sums(const tg_tile_block *b) {
    LLVMValueRef row = warp_line(b, TG_LEFT, own_line(b));
    LLVMValueRef column = warp_line(b, TG_RIGHT, tg_int_k(b->e, LLVMMul, own_quarter(b), 2));
    int first = 0;
    for (int i = 0; i < lines_per_warp(b, TG_LEFT); i += FRAGMENT_LINES)
        for (int j = 0; j < lines_per_warp(b, TG_RIGHT); j += MATRIX_LINES)
            for (int below = 0; below < FRAGMENT_LINES; below += MATRIX_LINES, first += 2)
                tg_store_sums(b, b->shared, first, 2, (tg_coordinate){row, i + below}, (tg_coordinate){column, j});
}

const tg_multiplier tg_mma_multiplier = {add_products, store_sums};
