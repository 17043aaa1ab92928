/* Where routines put the bytes of new strings. They stay where they are until the heap is reset, after a run. */
#ifndef TG_RUNTIME_TEXT_HEAP_H
#define TG_RUNTIME_TEXT_HEAP_H

#include "runtime/support.h"

/* All zeros is empty. */
typedef struct tg_text_heap {
    struct tg_text_block *newest;
    size_t used_bytes;   /* of the newest block */
    size_t wanted_bytes; /* since the last reset */
    size_t next_bytes;   /* the least that a new block holds */
} tg_text_heap;

/* NULL on failure. */
char *tg_text_heap_take(tg_text_heap *heap, int64_t size_bytes, const tg_allocator *allocator, tg_error *error);
/* Forgets all strings. Memory that was one block is kept, and otherwise the next block will hold as much as all did. */
void tg_text_heap_reset(tg_text_heap *heap, const tg_allocator *allocator);
void tg_text_heap_deinit(tg_text_heap *heap, const tg_allocator *allocator);

/* Of all the strings together, or -1 on failure. */
int64_t tg_strings_length(const tg_string *strings, int64_t count, tg_error *error);
/* Copies their bytes there, one after another, and has them point at the copies. */
void tg_strings_move(tg_string *strings, int64_t count, char *to);

#endif
