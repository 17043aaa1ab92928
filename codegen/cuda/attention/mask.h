/* Masks that follow from the positions of a query and a key, as causal and banded ones do. Whole tiles of scores are
 * then either clear of the mask or hidden by it. */
#ifndef TG_CODEGEN_CUDA_ATTENTION_MASK_H
#define TG_CODEGEN_CUDA_ATTENTION_MASK_H

#include "codegen/emit/point.h"

enum { TG_MOST_MASK_CONDITIONS = 4 };
/* exp gives exactly 0 for a score that is this far below the maximum. */
enum { TG_VANISHING_GAP = 128 };

/* Only a guess at what is worth testing: each tile is decided by tg_emit_range(). */
typedef struct tg_mask {
    int count;
    tg_expr conditions[TG_MOST_MASK_CONDITIONS];
    bool when_clear[TG_MOST_MASK_CONDITIONS];
    bool may_hide;
    bool needs_products; /* whether it hides depends on how large they are: it adds to them, or it is finite */
} tg_mask;

tg_mask tg_find_mask(tg_arena *arena, const tg_kernel *kernel);

/* Bounds, as f64. A bool's are 0 or 1. Any other's may be NaN, which means that the value may be anything, or NaN. */
typedef struct tg_range {
    LLVMValueRef lowest, highest;
} tg_range;

/* Some scores: the first and last of their rows and keys, and a bound on their products' magnitude. */
typedef struct tg_score_box {
    tg_point *batch;
    LLVMValueRef rows[2], keys[2];
    LLVMValueRef largest_product;
    tg_map ranges;
} tg_score_box;

tg_range tg_emit_range(tg_score_box *box, tg_expr expr);

#endif
