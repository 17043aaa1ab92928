/* What the parts of a contraction's code share while it is being emitted. Numbers within a tile are i32. */
#ifndef TG_CODEGEN_CUDA_CONTRACTION_BLOCK_H
#define TG_CODEGEN_CUDA_CONTRACTION_BLOCK_H

#include "codegen/cuda/contraction/plan.h"

typedef struct tg_tile_block {
    tg_emitter *e;
    const tg_contraction_plan *plan;
    LLVMValueRef thread, shared;
    LLVMValueRef group; /* among the warpgroups that multiply */
    LLVMValueRef *sums; /* this thread's variables, in an order that is its multiplier's own */

    /* Its job: one part of the depth of one tile. All are i64, and count within the whole product. */
    tg_point batch;
    LLVMValueRef job, parts, first_line[TG_SIDES], line_count[TG_SIDES], first_depth, end_depth;
} tg_tile_block;

/* ---- Jobs (jobs.c). Those of one tile have consecutive numbers. ---- */

tg_tile_block tg_start_block(tg_emitter *e, const tg_contraction_plan *plan, LLVMValueRef shared, int sum_count);
LLVMValueRef tg_emit_tile_count(tg_point *root, const tg_contraction_plan *plan);
/* For a variant whose details are a plan. */
LLVMValueRef tg_emit_job_count(tg_point *root, const tg_cuda_variant *variant);
/* `root` must outlast the job's code. */
void tg_take_job(tg_tile_block *b, tg_point *root, LLVMValueRef job);

/* ---- Shared memory (layout.c) ---- */

/* Where lines make panels, only the shift may cross from one to the next. */
LLVMValueRef tg_operand_cell(const tg_tile_block *b, int side, LLVMValueRef stage, tg_coordinate line,
                             tg_coordinate depth);
/* Stores `count` consecutive variables of b->sums side by side, in the layout of sums that starts at `memory`. */
void tg_store_sums(const tg_tile_block *b, LLVMValueRef memory, int first, int count, tg_coordinate row,
                   tg_coordinate column);

/* ---- Bringing in the operands (staging.c). `depth` is where the step begins. ---- */

/* Starts the copies of the operands that are copied. */
void tg_copy_operands(tg_tile_block *b, LLVMValueRef stage, LLVMValueRef depth);
/* Starts the loads of an operand that is fetched, and returns the points that hold them. */
tg_point *tg_fetch_operand(tg_tile_block *b, int side, LLVMValueRef depth);
/* Computes the operand from those loads, into the stage. */
void tg_deposit_operand(const tg_tile_block *b, int side, LLVMValueRef stage, LLVMValueRef depth, tg_point *fetched);

/* ---- Multiplying (fma.c, mma.c, wgmma.c) ---- */

typedef struct tg_multiplier {
    void (*add_products)(const tg_tile_block *b, LLVMValueRef stage);
    void (*store_sums)(const tg_tile_block *b);
} tg_multiplier;

extern const tg_multiplier tg_fma_multiplier, tg_mma_multiplier;

/* For a warpgroup, where b->thread counts from the first that multiplies. A step that is not the job's first adds. */
void tg_start_warpgroup_step(const tg_tile_block *b, LLVMValueRef stage, LLVMValueRef adds);
/* Whether a step must end before the next starts, since it reads registers. */
bool tg_step_reads_registers(const tg_contraction_plan *plan);
/* Once the steps have been awaited. `patches` has the room of all warps. */
void tg_finish_warpgroup_job(tg_tile_block *b, LLVMValueRef patches);

/* ---- The tail (tail.c) ---- */

/* A rectangle of the tile, whose sums lie in shared memory, and the threads that share it. */
typedef struct tg_patch {
    LLVMValueRef memory, thread, start[TG_SIDES];
    int threads, lines[TG_SIDES];
} tg_patch;

/* Runs the fused tail and stores; or, if the tile has several jobs, stores this one's sums. */
void tg_finish_patch(tg_tile_block *b, const tg_patch *patch);

#endif
