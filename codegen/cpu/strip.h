/* The inner kernel of every contraction: a strip of a few rows, times a block of panels, one register tile at a time.
 * It knows nothing of what is fused around it, so a program holds one copy for each dtype and tile shape. */
#ifndef TG_CODEGEN_CPU_STRIP_H
#define TG_CODEGEN_CPU_STRIP_H

#include "codegen/cpu/panels.h"

enum { TG_STRIP_ROWS = 6, TG_TURNED_STEP = 8, TG_FEWEST_FETCHING_ROWS = 4 };

/* Other panels, of the same stride, which `count` strips prefetch on their way. This is strip `number` of those. */
typedef struct tg_fetch {
    LLVMValueRef panels, number, count; /* NULL for none */
} tg_fetch;

/* sums[rows, columns] = left[rows, depth] * panels, plus the old sums if `accumulate`. Strides are in elements. Whole
 * tiles are written, so the rows of `sums` are padded to a group.
 * With `depth_offsets`, left[i, k] lies at row_offsets[i] + depth_offsets[k], two tables of i64. That is how a
 * convolution reads its windows in place, whatever its strides, dilations and channels. */
typedef struct tg_strip {
    LLVMValueRef left, left_stride;
    tg_panels panels;
    LLVMValueRef sums, sums_stride;
    LLVMValueRef depth, columns, accumulate;
    LLVMValueRef row_offsets, depth_offsets;
    tg_fetch fetch;
    tg_cell cell;   /* `depth` counts cells, and an element of `left` holds the factors for one */
    bool is_turned; /* left[i, k] lies at i + TG_TURNED_STEP * k */
} tg_strip;

/* The same strip without its first `count` rows. */
tg_strip tg_strip_after(tg_emitter *e, tg_dtype dtype, const tg_strip *strip, LLVMValueRef count);
/* `columns`, those of the whole product, decide the widths of the tiles. */
void tg_emit_strip(tg_emitter *e, tg_dtype dtype, int rows, tg_size columns, const tg_strip *strip);

#endif
