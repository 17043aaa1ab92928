/* What the parts of a contraction's code share while it is being emitted. Numbers within a tile are i32. */
#ifndef TG_CODEGEN_CUDA_CONTRACTION_BLOCK_H
#define TG_CODEGEN_CUDA_CONTRACTION_BLOCK_H

#include "codegen/cuda/contraction/plan.h"
#include "codegen/math/real.h"

typedef struct tg_tile_block {
    tg_emitter *e;
    const tg_contraction_plan *plan;
    tg_point batch;
    LLVMValueRef thread, shared;
    LLVMValueRef first_line[TG_SIDES], line_count[TG_SIDES], depth; /* within the whole product, as i64 */
    LLVMValueRef *sums; /* this thread's variables, in an order that is its multiplier's own */
} tg_tile_block;

/* A coordinate in a tile. The part that is known when compiling ends up in an instruction's immediate offset. */
typedef struct tg_coordinate {
    LLVMValueRef base;
    int shift;
} tg_coordinate;

/* number / unit % count */
static inline LLVMValueRef tg_emit_digit(tg_emitter *e, LLVMValueRef number, int unit, int count) {
    return tg_int_k(e, LLVMURem, tg_int_k(e, LLVMUDiv, number, unit), count);
}

/* How much of a tile of `length` that begins at `first` lies before `end`. */
static inline LLVMValueRef tg_emit_room(tg_emitter *e, LLVMValueRef first, LLVMValueRef end, int length) {
    return tg_emit_convert(e, LLVMTrunc, tg_emit_min(e, tg_emit_sub(e, end, first), tg_i64(e, length)), e->i32);
}

/* ---- Shared memory (layout.c) ---- */

LLVMValueRef tg_operand_cell(const tg_tile_block *b, int side, LLVMValueRef stage, tg_coordinate line,
                             tg_coordinate depth);
LLVMValueRef tg_sum_cell(const tg_tile_block *b, tg_coordinate row, tg_coordinate column);
/* Scalars, or vectors that are aligned to their size. */
LLVMValueRef tg_load_cells(tg_emitter *e, LLVMTypeRef element, int lanes, LLVMValueRef cell);
void tg_store_cells(tg_emitter *e, LLVMValueRef value, LLVMValueRef cell);
/* Stores `count` consecutive variables of b->sums side by side. */
void tg_store_sums(const tg_tile_block *b, int first, int count, tg_coordinate row, tg_coordinate column);

/* ---- Bringing in the operands (staging.c). `depth` is where the step begins. ---- */

/* Starts the copies of the operands that are copied, as one group. There are none beyond the last step. */
void tg_start_copies(tg_tile_block *b, LLVMValueRef stage, LLVMValueRef depth);
/* Waits for this thread's copies to the stage that is read next. */
void tg_await_copies(const tg_tile_block *b);
/* Starts the loads of an operand that is not copied, and returns the points that hold them. */
tg_point *tg_fetch_operand(tg_tile_block *b, int side, LLVMValueRef depth);
/* Computes the operand from those loads, into the stage. */
void tg_deposit_operand(const tg_tile_block *b, int side, LLVMValueRef stage, LLVMValueRef depth, tg_point *fetched);

/* ---- Multiplying (fma.c, mma.c) ---- */

typedef struct tg_multiplier {
    void (*add_products)(const tg_tile_block *b, LLVMValueRef stage);
    void (*store_sums)(const tg_tile_block *b);
} tg_multiplier;

extern const tg_multiplier tg_fma_multiplier, tg_mma_multiplier;

#endif
