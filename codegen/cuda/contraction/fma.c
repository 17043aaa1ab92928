/* Multiplies tiles of any dtype with ordinary arithmetic. Each thread keeps a small matrix of sums in registers, and
 * reads shared memory 16 bytes at a time, whichever way round an operand lies. */
#include "codegen/cuda/contraction/block.h"

enum { MOST_LINES = 16, LONGEST_CHUNK = 4 };

/* A thread's lines of one operand, over one chunk's length of the depth. */
typedef struct fragment {
    LLVMValueRef at[LONGEST_CHUNK][MOST_LINES];
} fragment;

static int lines_per_thread(const tg_contraction_plan *plan, int side) {
    return plan->shape.lines[side] / plan->shape.parts[side];
}

/* How many of a thread's lines are neighbours. */
static int run_length(const tg_contraction_plan *plan, int side) {
    return tg_lies_along_depth(&plan->operands[side]) ? 1 : tg_chunk_length(plan);
}

/* Threads take runs in turn, so that a warp reads neighbouring chunks. */
static tg_coordinate line_of(const tg_tile_block *b, int side, int number) {
    const int *parts = b->plan->shape.parts;
    int run = run_length(b->plan, side);
    LLVMValueRef part = tg_emit_digit(b->e, b->thread, side == TG_LEFT ? parts[TG_RIGHT] : 1, parts[side]);
    return (tg_coordinate){tg_int_k(b->e, LLVMMul, part, run), number / run * run * parts[side] + number % run};
}

/* Where this thread's slice starts, if each has `length`. */
static LLVMValueRef slice_start(const tg_tile_block *b, int length) {
    const tg_tile_shape *shape = &b->plan->shape;
    LLVMValueRef slice = tg_emit_digit(b->e, b->thread, shape->parts[TG_LEFT] * shape->parts[TG_RIGHT], shape->slices);
    return tg_int_k(b->e, LLVMMul, slice, length);
}

static fragment load_fragment(const tg_tile_block *b, int side, LLVMValueRef stage, tg_coordinate depth) {
    int length = tg_chunk_length(b->plan), run = run_length(b->plan, side);
    fragment f = {0};
    for (int k = 0; k < run; k++)
        for (int i = 0; i < lines_per_thread(b->plan, side); i += run) {
            LLVMValueRef cell =
                tg_operand_cell(b, side, stage, line_of(b, side, i), (tg_coordinate){depth.base, depth.shift + k});
            LLVMValueRef chunk = tg_load_cells(b->e, LLVMGetAllocatedType(b->sums[0]), length, cell);
            for (int lane = 0; lane < length; lane++)
                *(run == 1 ? &f.at[lane][i] : &f.at[k][i + lane]) = tg_emit_lanes(b->e, chunk, lane, 0);
        }
    return f;
}

/* To and fro, so that each fma shares a factor with the last, and need not read it again. Of the two ways round, this
 * takes the one in which the assembler leaves fewer conflicts between banks of registers. */
static int sum_in_turn(const tg_contraction_plan *plan, int turn) {
    int columns = lines_per_thread(plan, TG_RIGHT);
    bool along_rows = tg_lies_along_depth(&plan->operands[TG_LEFT]);
    int length = along_rows ? columns : lines_per_thread(plan, TG_LEFT), line = turn / length;
    int place = line % 2 ? length - 1 - turn % length : turn % length;
    return along_rows ? line * columns + place : place * columns + line;
}

static void add_products(const tg_tile_block *b, LLVMValueRef stage) {
    tg_emitter *e = b->e;
    const tg_contraction_plan *plan = b->plan;
    int columns = lines_per_thread(plan, TG_RIGHT), count = lines_per_thread(plan, TG_LEFT) * columns;
    int length = plan->depth / plan->shape.slices;
    LLVMValueRef sums[MOST_LINES * MOST_LINES];
    for (int i = 0; i < count; i++) sums[i] = tg_emit_get(e, b->sums[i]);
    for (tg_coordinate depth = {slice_start(b, length), 0}; depth.shift < length;
         depth.shift += tg_chunk_length(plan)) {
        fragment left = load_fragment(b, TG_LEFT, stage, depth);
        fragment right = load_fragment(b, TG_RIGHT, stage, depth);
        for (int k = 0; k < tg_chunk_length(plan); k++)
            for (int turn = 0; turn < count; turn++) {
                int i = sum_in_turn(plan, turn);
                sums[i] = tg_emit_mul_add(e, left.at[k][i / columns], right.at[k][i % columns], sums[i]);
            }
    }
    for (int i = 0; i < count; i++) tg_emit_set(e, b->sums[i], sums[i]);
}

/* Registers lie in two banks, and an fma waits if it reads two from one. Were sums stored straight from their
 * registers, four at a time, the assembler would have to put each in the bank of its right factor. An addition frees
 * them. */
static void free_registers(const tg_tile_block *b) {
    tg_emitter *e = b->e;
    int count = lines_per_thread(b->plan, TG_LEFT) * lines_per_thread(b->plan, TG_RIGHT);
    for (int i = 0; i < count; i++) tg_emit_set(e, b->sums[i], tg_real_k(e, LLVMFAdd, tg_emit_get(e, b->sums[i]), 0));
}

static void store_sums(const tg_tile_block *b) {
    if (b->plan->finished->dtype == TG_F32) free_registers(b);
    int columns = lines_per_thread(b->plan, TG_RIGHT), run = run_length(b->plan, TG_RIGHT);
    LLVMValueRef first_row = slice_start(b, b->plan->shape.lines[TG_LEFT]);
    for (int i = 0; i < lines_per_thread(b->plan, TG_LEFT); i++) {
        tg_coordinate row = line_of(b, TG_LEFT, i);
        row.base = tg_emit_add(b->e, first_row, row.base);
        for (int j = 0; j < columns; j += run)
            tg_store_sums(b, b->shared, i * columns + j, run, row, line_of(b, TG_RIGHT, j));
    }
}

const tg_multiplier tg_fma_multiplier = {add_products, store_sums};
