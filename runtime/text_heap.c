#include "runtime/text_heap.h"

#include "runtime/routines/strings.h"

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

int64_t tg_strings_length(const tg_string *strings, int64_t count, tg_error *error) {
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        bool is_valid = strings[i].length == 0 || (strings[i].length > 0 && strings[i].data);
        if (is_valid && !__builtin_add_overflow(total, strings[i].length, &total)) continue;
        if (is_valid)
            tg_error_set(error, TG_OUT_OF_MEMORY, "the strings are too long for any memory");
        else
            tg_error_set(error, TG_INVALID_ARGUMENT, "string %lld has %s", (long long)i,
                         strings[i].length < 0 ? "a negative length" : "a length, but its data is NULL");
        return -1;
    }
    return total;
}

/* Strings that follow each other already are copied as one. */
void tg_strings_move(tg_string *strings, int64_t count, char *to) {
    tg_string run = {"", 0};
    for (tg_string *s = strings; s < strings + count; s++) {
        if (s->length && (uintptr_t)s->data != (uintptr_t)run.data + (uintptr_t)run.length) {
            to = tg_put_string(to, run);
            run = (tg_string){s->data, 0};
        }
        s->data = to + run.length;
        run.length += s->length;
    }
    tg_put_string(to, run);
}
