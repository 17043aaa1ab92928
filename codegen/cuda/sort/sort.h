/* Sorting on a GPU. A key is packed with its position into an item. Items are distinct, so their order is the stable
 * one, however they meet.
 *
 * One launch sorts tiles in shared memory, and that is all for a line that fits in one. A longer line then takes a
 * merge for each doubling of its runs. If only a few places are wanted, each tile keeps just so many, and tiles of
 * those are sorted in turn. A line that would take many merges, for the digits that its keys have, is sorted by radix
 * instead. */
#ifndef TG_CODEGEN_CUDA_SORT_SORT_H
#define TG_CODEGEN_CUDA_SORT_SORT_H

#include "codegen/cuda/schedule.h"

typedef struct tg_sort {
    int line_axes;         /* the kernel's first so many count the lines, and its sweep runs along each */
    tg_size length, count; /* of a line, which is below 2^32; and of its places that are wanted */
    tg_size highest_key;   /* NULL for keys of 64 bits, and otherwise below 2^32 */
    LLVMValueRef (*emit_key)(tg_point *point); /* an unsigned integer */
    /* The kernel's final stores are made with this as the position that each place takes. Places run along the axis
     * after those of the lines. If it is NULL, the items stay in scratch memory. */
    tg_expr positions;

    /* What tg_plan_sort() derives. */
    int item_bits, position_bits;
    int chunk, threads, tile;  /* a thread holds a chunk of items, and a block a tile */
    bool may_select, may_deal; /* the second is to sort by radix */
    tg_size lines, pitch;      /* the items that scratch memory has for each line, in each of its two halves */
    int scratch;               /* its buffer, after which comes that of the tallies of digits */
} tg_sort;

/* A variant that sorts, and then goes on with `next`, which may be NULL. If it has scratch, that comes first. */
tg_cuda_variant tg_plan_sort(tg_sizes *sizes, const tg_kernel *kernel, tg_sort *sort, const tg_cuda_variant *next);

/* For `next`: where the items of the first line are, and what they hold. Keys and positions are i64. */
LLVMValueRef tg_sorted_items(tg_point *root, const tg_sort *sort);
LLVMValueRef tg_load_item(tg_emitter *e, const tg_sort *sort, LLVMValueRef items, LLVMValueRef index);
LLVMValueRef tg_item_key(tg_emitter *e, const tg_sort *sort, LLVMValueRef item);
LLVMValueRef tg_item_position(tg_emitter *e, const tg_sort *sort, LLVMValueRef item);

#endif
