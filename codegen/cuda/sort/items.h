/* What the launches of a sort share. Counts and indices within a tile are i32, and those within a line i64. */
#ifndef TG_CODEGEN_CUDA_SORT_ITEMS_H
#define TG_CODEGEN_CUDA_SORT_ITEMS_H

#include "codegen/cuda/sort/sort.h"

/* An odd chunk keeps the threads of a warp in different banks. */
enum { TG_LONGEST_CHUNK = 9 };

/* The kinds of launch, without their scratch. Either the first two or the last do anything in one run. */
tg_cuda_variant tg_sort_tiles(const tg_sort *sort, const tg_cuda_variant *next);
tg_cuda_variant tg_sort_merges(const tg_sort *sort, const tg_cuda_variant *next);
tg_cuda_variant tg_sort_digits(tg_arena *arena, const tg_sort *sort, const tg_cuda_variant *next);
LLVMValueRef tg_count_merges(tg_point *root, const tg_sort *sort);
LLVMValueRef tg_count_digits(tg_point *root, const tg_sort *sort);
/* The longest line that is not sorted by radix, and the i32 scratch that a longer one needs. */
int64_t tg_longest_merged(const tg_sort *sort, int64_t highest_key);
tg_size tg_tally_words(tg_sizes *sizes, const tg_sort *sort);

/* Tiles that keep more than this would shrink a line too slowly. */
static inline int tg_most_selected(const tg_sort *sort) { return sort->tile / 4; }
static inline bool tg_may_span_tiles(const tg_sort *sort) { return sort->length->highest > sort->tile; }
/* For the chunks of so many threads. A merge reads up to a chunk beyond them. */
static inline int tg_cells_bytes(const tg_sort *sort, int threads) {
    return (threads + 1) * sort->chunk * sort->item_bits / 8;
}

LLVMTypeRef tg_item_type(tg_emitter *e, const tg_sort *sort);
LLVMValueRef tg_items_from(tg_emitter *e, const tg_sort *sort, LLVMValueRef items, LLVMValueRef index);
void tg_store_item(tg_emitter *e, const tg_sort *sort, LLVMValueRef item, LLVMValueRef items, LLVMValueRef index);
/* In scratch memory, where launches read one half and write the other, as their `turn` is odd or even. */
LLVMValueRef tg_line_items(tg_point *root, const tg_sort *sort, LLVMValueRef line, LLVMValueRef turn);

/* Makes those of a line's positions from the keys, unless the launch is in a later round than its first. That one takes
 * what the `turn` before it has left. */
void tg_fetch_items(tg_point *root, const tg_sort *sort, LLVMValueRef line, LLVMValueRef turn,
                    const LLVMValueRef *positions, int count, LLVMValueRef *out_items);

/* Two sorted runs of cells in shared memory: [0, middle) and [middle, end). */
typedef struct tg_run_pair {
    LLVMValueRef cells, middle, end;
} tg_run_pair;

/* Puts in `target` the chunk of their merge that starts at place `start`. Places beyond the end get the greatest item
 * that there can be. The whole block must reach it, and only threads that are `busy` take part. It has one barrier,
 * between the reads and the writes. */
void tg_merge_chunk(tg_emitter *e, const tg_sort *sort, tg_run_pair pair, LLVMValueRef start, LLVMValueRef target,
                    LLVMValueRef busy);

/* Sorted cells on their way out of shared memory, by a team of threads. */
typedef struct tg_delivery {
    LLVMValueRef cells, count, member, team_size;
    LLVMValueRef line, first_place;
    LLVMValueRef turn, is_last; /* of the launch */
    /* If not NULL, cells do not go to the places from `first_place` on, but where this says. */
    LLVMValueRef (*find_place)(const void *user, LLVMValueRef cell, LLVMValueRef item);
    const void *user;
} tg_delivery;

/* To the kernel's stores if the launch is the last and there are any, and otherwise to scratch memory. */
void tg_deliver_items(tg_point *root, const tg_sort *sort, const tg_delivery *delivery);

#endif
