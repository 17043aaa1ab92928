/* Multiplies f16, bf16 and TF32 tiles on the tensor cores. One mma.sync adds the product of 16 rows and 8 columns, over
 * 32 bytes of depth, to four sums in each lane of a warp. Counted in bytes, all three types lay out their operands
 * alike: a register holds a quarter of a 16-byte chunk, and a warp's 32 registers are one chunk of each of 8 lines. */
#include "codegen/cuda/contraction/block.h"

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
    const char *name = along_depth ? "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16"
                                   : "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16";
    LLVMValueRef all = tg_emit_intrinsic(e, name, (LLVMTypeRef[]){LLVMTypeOf(cell)}, 1, &cell, 1);
    for (int r = 0; r < REGISTERS; r++) registers[r] = LLVMBuildExtractValue(e->builder, all, r, "");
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

/* Left to themselves, the tensor cores would truncate an f32. */
static LLVMValueRef as_argument(tg_emitter *e, tg_dtype dtype, LLVMValueRef word) {
    if (dtype == TG_BF16) return word;
    if (dtype == TG_F16)
        return LLVMBuildBitCast(e->builder, word, LLVMVectorType(LLVMHalfTypeInContext(e->context), 2), "");
    LLVMValueRef real = tg_from_bits(e, word);
    return tg_emit_intrinsic(e, "llvm.nvvm.f2tf32.rna", NULL, 0, &real, 1);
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
            for (int r = 0; r < REGISTERS; r++) registers[r] = as_argument(b->e, dtype_of(b), registers[r]);
        }
    return f;
}

/* Each chunk is two registers of `left` and one of `right`. */
static void emit_mma(tg_emitter *e, const char *name, int chunks, const LLVMValueRef *left, const LLVMValueRef *right,
                     const LLVMValueRef *sums) {
    LLVMValueRef arguments[2 * REGISTERS + SUMS];
    int count = 0;
    for (int i = 0; i < 2 * chunks; i++) arguments[count++] = left[i];
    for (int i = 0; i < chunks; i++) arguments[count++] = right[i];
    for (int i = 0; i < SUMS; i++) arguments[count++] = tg_emit_get(e, sums[i]);
    LLVMValueRef result = tg_emit_intrinsic(e, name, NULL, 0, arguments, count);
    for (int i = 0; i < SUMS; i++) tg_emit_set(e, sums[i], LLVMBuildExtractValue(e->builder, result, i, ""));
}

static void multiply_fragments(const tg_tile_block *b, const fragments *f) {
    int chunks = b->e->target->sm >= 80 ? 2 : 1;
    const char *name = dtype_of(b) == TG_F32    ? "llvm.nvvm.mma.m16n8k8.row.col.tf32"
                       : dtype_of(b) == TG_BF16 ? "llvm.nvvm.mma.m16n8k16.row.col.bf16"
                       : chunks == 2            ? "llvm.nvvm.mma.m16n8k16.row.col.f32.f32"
                                                : "llvm.nvvm.mma.m16n8k8.row.col.f32.f32";
    for (int chunk = 0; chunk < 2; chunk += chunks) {
        const LLVMValueRef *sums = b->sums;
        for (int i = 0; i < lines_per_warp(b, TG_LEFT) / FRAGMENT_LINES; i++)
            for (int j = 0; j < lines_per_warp(b, TG_RIGHT) / MATRIX_LINES; j++, sums += SUMS)
                emit_mma(b->e, name, chunks, &f->of[TG_LEFT][i][2 * chunk], &f->of[TG_RIGHT][j / 2][j % 2 * 2 + chunk],
                         sums);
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
                tg_store_sums(b, first, 2, (tg_coordinate){row, i + below}, (tg_coordinate){column, j});
}

const tg_multiplier tg_mma_multiplier = {add_products, store_sums};
