/* What the parts of a contraction's code share while it is being emitted. Numbers within a tile are i32. */
#ifndef TG_CODEGEN_CUDA_CONTRACTION_BLOCK_H
#define TG_CODEGEN_CUDA_CONTRACTION_BLOCK_H

#include "codegen/cuda/contraction/plan.h"

typedef struct tg_tile_block {
    tg_emitter *e;
    const tg_contraction_plan *plan;
    tg_point batch;
    LLVMValueRef thread, shared;
    LLVMValueRef first_line[TG_SIDES], line_count[TG_SIDES], depth; /* within the whole product, as i64 */
    LLVMValueRef *sums; /* this thread's variables, in an order that is its multiplier's own */
} tg_tile_block;

/* ---- Shared memory (layout.c) ---- */

LLVMValueRef tg_operand_cell(const tg_tile_block *b, int side, LLVMValueRef stage, tg_coordinate line,
                             tg_coordinate depth);
LLVMValueRef tg_sum_cell(const tg_tile_block *b, tg_coordinate row, tg_coordinate column);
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
