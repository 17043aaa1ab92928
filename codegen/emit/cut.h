/* Cutting an axis into blocks, and numbering the blocks of several axes with one integer. */
#ifndef TG_CODEGEN_EMIT_CUT_H
#define TG_CODEGEN_EMIT_CUT_H

#include "codegen/emit/point.h"

typedef struct tg_interval {
    LLVMValueRef begin, end;
} tg_interval;

/* `count` blocks cover `length`. The last may be shorter than `block`. */
typedef struct tg_cut {
    LLVMValueRef length, block, count;
} tg_cut;

tg_cut tg_cut_into(tg_emitter *e, LLVMValueRef length, LLVMValueRef block);
tg_cut tg_cut_axis(tg_point *point, int axis, int64_t block);
tg_interval tg_block_at(tg_emitter *e, const tg_cut *cut, LLVMValueRef number);
/* Takes the lowest digit off `*number`, in base `cut->count`, and returns that block. */
tg_interval tg_take_block(tg_emitter *e, const tg_cut *cut, LLVMValueRef *number);

/* What the kernel's sweeps cover at the point. Whatever the splits hold, a segment's rows are in range, and each row is
 * in some segment. */
tg_interval tg_swept_rows(tg_point *point);
/* How long that is on average, rounded up. */
LLVMValueRef tg_mean_sweep_length(tg_point *root);

LLVMValueRef tg_emit_round_up(tg_emitter *e, LLVMValueRef x, int64_t multiple);

#endif
