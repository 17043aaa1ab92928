#include "runtime/text_heap.h"

typedef struct tg_text_block {
    struct tg_text_block *older;
    size_t size_bytes;
    char bytes[];
} block;

char *tg_text_heap_take(tg_text_heap *heap, int64_t size_bytes, const tg_allocator *allocator, tg_error *error) {
    if (!tg_check_workspace_size(size_bytes, error)) return NULL;
    size_t size = (size_t)size_bytes;
    if (!heap->newest || size > heap->newest->size_bytes - heap->used_bytes) {
        size_t capacity = size > heap->next_bytes ? size : heap->next_bytes;
        block *added = tg_allocate(allocator, sizeof(block) + capacity, error);
        if (!added) return NULL;
        added->older = heap->newest;
        added->size_bytes = capacity;
        heap->newest = added;
        heap->used_bytes = 0;
        heap->next_bytes = (heap->wanted_bytes + size) / 2;
    }
    heap->wanted_bytes += size;
    heap->used_bytes += size;
    return heap->newest->bytes + heap->used_bytes - size;
}

void tg_text_heap_deinit(tg_text_heap *heap, const tg_allocator *allocator) {
    while (heap->newest) {
        block *last = heap->newest;
        heap->newest = last->older;
        tg_deallocate(allocator, last, sizeof(block) + last->size_bytes);
    }
}

void tg_text_heap_reset(tg_text_heap *heap, const tg_allocator *allocator) {
    if (heap->newest && heap->newest->older) {
        tg_text_heap_deinit(heap, allocator);
        heap->next_bytes = heap->wanted_bytes;
    }
    heap->used_bytes = heap->wanted_bytes = 0;
}
