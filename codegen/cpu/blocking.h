/* How a contraction is cut into blocks, and the code for one. A block is some rows by some columns, within one batch
 * element:
 *
 *     for each block of the depth
 *         pack that block of the right operand, unless all of it is packed       stays in L2
 *         for each strip of rows
 *             copy that strip of the left operand, unless it can be read in place  stays in L1
 *             multiply into scratch sums (strip.c)
 *             after the last block, run the fused tail over the sums, and store
 *
 * A left operand whose rows or depth have no fixed stride, as a convolution's windows, is read through two small tables
 * of offsets. Only the blocks of the depth affect rounding, and they depend on nothing but the depth. */
#ifndef TG_CODEGEN_CPU_BLOCKING_H
#define TG_CODEGEN_CPU_BLOCKING_H

#include "codegen/cpu/strip.h"

enum { TG_DEPTH_MULTIPLE = 16 }; /* at which each block of the depth starts */

typedef enum tg_right_packing {
    TG_PACKED_BY_BLOCK,
    TG_PACKED_WHEN_COMPILING,
    TG_PACKED_BEFOREHAND, /* by tg_emit_whole_right() */
} tg_right_packing;

/* `count` blocks cover `length`. Each starts at a `multiple`, and none is longer than `block`. */
typedef struct tg_even_cut {
    LLVMValueRef length, block, count;
    int multiple;
} tg_even_cut;

typedef struct tg_blocking {
    tg_emitter *e;
    const tg_kernel *kernel;
    const tg_contraction *c;
    tg_dtype dtype;
    LLVMTypeRef element;
    tg_axis_set matrix_axes;
    bool left_in_place, left_turned, stores_in_cache;
    tg_right_packing right;
    tg_cell cell;
    tg_expr tabled; /* the left operand's load, if it goes through tables */
    LLVMValueRef batch;
    tg_even_cut rows, columns;
    tg_cut depth;
    LLVMValueRef panel_stride;                /* in cells */
    LLVMValueRef sums_at, left_at, tables_at; /* in elements of scratch memory, where the right operand comes first */
    LLVMValueRef scratch_bytes;
} tg_blocking;

/* Sums outlive their strip only if the depth has several blocks. */
static inline LLVMValueRef tg_keeps_sums(const tg_blocking *s) {
    return tg_emit_icmp(s->e, LLVMIntSGT, s->depth.count, tg_i64(s->e, 1));
}

/* ---- blocking.c ---- */

/* Into enough blocks for the threads. */
tg_blocking tg_block_for_threads(tg_point *root, LLVMValueRef threads);
/* For a thread that comes back with a few more rows again and again, and so keeps the whole right operand packed. */
tg_blocking tg_block_for_passes(tg_point *root, int pass_rows);
/* Cuts rows that each cost a packing of the right operand, so that with `others` they give the threads enough items. */
tg_even_cut tg_cut_rows(tg_emitter *e, LLVMValueRef rows, LLVMValueRef others, LLVMValueRef threads);
/* As tg_block_at() and tg_take_block(). */
tg_interval tg_even_block_at(tg_emitter *e, const tg_even_cut *cut, LLVMValueRef number);
tg_interval tg_take_even_block(tg_emitter *e, const tg_even_cut *cut, LLVMValueRef *number);
/* A rough cost. */
LLVMValueRef tg_block_cycles(const tg_blocking *s, LLVMValueRef rows, LLVMValueRef columns);

/* ---- block.c ---- */

void tg_emit_whole_right(const tg_blocking *s, const tg_point *batch, LLVMValueRef scratch);
void tg_emit_block(const tg_blocking *s, const tg_point *batch, tg_interval rows, tg_interval columns,
                   LLVMValueRef scratch);

#endif
