/* What the parts of attention's code share while it is being emitted. Numbers within a tile, and of steps, are i32. */
#ifndef TG_CODEGEN_CUDA_ATTENTION_BLOCK_H
#define TG_CODEGEN_CUDA_ATTENTION_BLOCK_H

#include "codegen/cuda/attention/plan.h"

enum { TG_MOST_THREAD_ROWS = 4 };

/* A thread's part of a matrix. The lanes that share a row take runs of its columns in turn. On tensor cores, this is
 * how sums lie. */
typedef struct tg_held_matrix {
    LLVMValueRef *variables;
    int rows, columns, run;
} tg_held_matrix;

static inline LLVMValueRef tg_held_at(const tg_held_matrix *m, int row, int column) {
    return m->variables[(column / m->run * m->rows + row) * m->run + column % m->run];
}

void tg_fill_held(tg_emitter *e, const tg_held_matrix *m, LLVMValueRef value);
/* A vector of neighbouring columns, or with 0 lanes a scalar. */
LLVMValueRef tg_get_held(tg_emitter *e, const tg_held_matrix *m, int row, int column, int lanes);

/* The steps that a tile of queries must take, and those among them that no edge and no mask touches. */
typedef struct tg_key_span {
    LLVMValueRef begin, end, clear_begin, clear_end;
} tg_key_span;

typedef struct tg_attention_block {
    tg_emitter *e;
    const tg_kernel *kernel;
    const tg_attention_plan *plan;
    LLVMValueRef shared, thread;       /* the thread's number among those that compute */
    LLVMValueRef consumer;             /* on Hopper, which of the warpgroups that compute it is in */
    LLVMValueRef row_count, key_count; /* i64 */

    tg_point batch;
    LLVMValueRef first_row; /* i64 */
    tg_key_span span;

    tg_held_matrix scores, outputs; /* scores turn into weights in place */
    /* Variables, by the thread's row. A total is of the thread's own columns. */
    LLVMValueRef highest[TG_MOST_THREAD_ROWS], totals[TG_MOST_THREAD_ROWS], factors[TG_MOST_THREAD_ROWS];
} tg_attention_block;

/* ---- Where things are (block.c) ---- */

tg_attention_block tg_start_attention_block(tg_point *root, const tg_attention_plan *plan);
/* As i64: the settings of the other axes, the tiles of queries in each, and those in all. */
LLVMValueRef tg_count_batches(tg_point *root);
LLVMValueRef tg_count_row_tiles(tg_point *root, const tg_attention_plan *plan);
LLVMValueRef tg_count_all_tiles(tg_point *root, const tg_attention_plan *plan);
void tg_locate_row_tile(tg_attention_block *b, tg_point *root, LLVMValueRef batch, LLVMValueRef row_tile);
void tg_locate_numbered_tile(tg_attention_block *b, tg_point *root, LLVMValueRef number);
/* Whether every tile of `length` lies within the axis, whatever the sizes are. */
bool tg_tiles_fit(const tg_frame *frame, int axis, int length);

static inline int tg_lanes_per_row(const tg_attention_plan *plan) { return plan->on_tensor_cores ? 4 : 8; }
/* Within the tile: the warp's first row, one of the thread's rows, and one of the columns that it holds. */
LLVMValueRef tg_warp_first_row(const tg_attention_block *b);
tg_coordinate tg_held_row(const tg_attention_block *b, int row);
tg_coordinate tg_held_column(const tg_attention_block *b, const tg_held_matrix *m, int column);
/* False if they are all beyond the edge. */
LLVMValueRef tg_warp_has_rows(const tg_attention_block *b);
/* `first`, an i64, plus the coordinate. */
LLVMValueRef tg_counter_at(tg_emitter *e, LLVMValueRef first, tg_coordinate x);
LLVMValueRef tg_count_steps(const tg_attention_block *b);
/* As i64. */
LLVMValueRef tg_first_key(const tg_attention_block *b, LLVMValueRef step);

/* ---- Which keys matter (span.c, survey.c) ---- */

/* The largest magnitude in each operand, as f32: NaN if it holds a NaN, or is not known. */
typedef struct tg_magnitudes {
    LLVMValueRef of[TG_ATTENTION_OPERANDS];
} tg_magnitudes;

/* Whole warps must reach these, and all get the same. */
tg_magnitudes tg_read_survey(const tg_attention_block *b);
tg_key_span tg_find_key_span(tg_attention_block *b, const tg_magnitudes *magnitudes);
/* The span without a survey: the block looks through the values that it means to skip. All of it must reach this,
 * while it has no other use for the keys' tile. */
tg_key_span tg_find_key_span_alone(tg_attention_block *b);
/* Whether some value outside the span, in the block's batch, is not finite. Likewise for the whole block. */
LLVMValueRef tg_skips_non_finite(tg_attention_block *b, const tg_key_span *span);

/* ---- Bringing in the operands (staging.c) ---- */

/* The tile from `first_line` on. Copies are started, and not committed. */
void tg_stage_operand(tg_attention_block *b, int operand, LLVMValueRef first_line);
/* Has the point take the operand a whole access at a time. */
void tg_set_operand_lanes(tg_point *point, const tg_attention_operand *operand);
LLVMValueRef tg_attention_cell(const tg_attention_block *b, int operand, tg_coordinate line, tg_coordinate width);

/* ---- The online softmax (softmax.c) and the tail (tail.c). Whole warps must reach each. ---- */

/* Makes the variables, for a thread that has seen no keys. */
void tg_start_softmax(tg_attention_block *b);
/* Turns a step's products into weights. */
void tg_weigh_keys(tg_attention_block *b, LLVMValueRef step);
/* Brings the outputs to the maximum of the latest weights. */
void tg_rescale_outputs(const tg_attention_block *b);
/* Takes in what `other` has made of later keys, for the same queries. */
void tg_merge_softmax(tg_attention_block *b, const tg_attention_block *other);
/* Combines `x` of the lanes that share a row. */
LLVMValueRef tg_across_row(const tg_attention_block *b, LLVMValueRef x, bool takes_maximum);
/* The weights of 16 keys from `first`, in the strip, as the tensor cores take a left operand of halves. */
void tg_pack_weights(const tg_attention_block *b, int strip, int first, LLVMValueRef out_registers[4]);
/* Divides the outputs, passes them through shared memory and stores the results. */
void tg_finish_attention(tg_attention_block *b);

/* ---- Keys that several blocks share (parts.c). Numbers are i64. ---- */

void tg_narrow_to_part(tg_attention_block *b, LLVMValueRef part, LLVMValueRef parts);
/* In place of finishing. `block` is the tile's number times the parts, plus the part. */
void tg_save_part(const tg_attention_block *b, LLVMValueRef block);

/* ---- Multiplying, by warps (mma.c, fma.c) ---- */

typedef struct tg_attention_multiplier {
    /* Returns what the thread keeps of the queries' tile, or NULL. The function itself may be NULL. */
    const LLVMValueRef *(*hold_queries)(const tg_attention_block *b);
    void (*score)(const tg_attention_block *b, const LLVMValueRef *held_queries);
    void (*mix)(const tg_attention_block *b);
} tg_attention_multiplier;

extern const tg_attention_multiplier tg_attention_mma, tg_attention_fma;

#endif
