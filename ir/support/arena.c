#include "ir/support/arena.h"

#include <assert.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>

/* AddressSanitizer is told which bytes of a block have been given out, and there is a gap after each allocation. */
#if defined(__has_feature) && !defined(__SANITIZE_ADDRESS__)
#if __has_feature(address_sanitizer)
#define IS_SANITIZED
#endif
#endif
#if defined(IS_SANITIZED) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 1 };
#else
#define ASAN_POISON_MEMORY_REGION(memory, size_bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size_bytes) ((void)0)
enum { GAP_BYTES = 0 };
#endif

enum { FIRST_BLOCK_BYTES = 8 << 10, ALIGNMENT = alignof(max_align_t) };

size_t tg_arena_pooled_bytes = 1 << 20;

typedef struct tg_arena_block {
    alignas(ALIGNMENT) struct tg_arena_block *previous;
    size_t size_bytes;
} block;

typedef struct tg_arena_cleanup {
    struct tg_arena_cleanup *previous;
    void (*run)(void *);
    void *resource;
} cleanup_record;

tg_status tg_try(tg_trap *trap, void (*body)(void *), void *argument) {
    jmp_buf landing;
    jmp_buf *const outer = trap->landing;
    trap->landing = &landing;
    if (setjmp(landing)) {
        trap->landing = outer;
        return trap->error.status;
    }
    body(argument);
    trap->landing = outer;
    return TG_OK;
}

void tg_rethrow(tg_trap *trap) {
    assert(trap->landing && trap->error.status != TG_OK);
    longjmp(*trap->landing, 1);
}

void tg_throw(tg_trap *trap, tg_status status, const char *format, ...) {
    tg_error error; /* the arguments may quote trap->error */
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(&error, status, format, arguments);
    va_end(arguments);
    trap->error = error;
    tg_rethrow(trap);
}

void tg_arena_init(tg_arena *arena, const tg_allocator *allocator, tg_trap *trap) {
    *arena = (tg_arena){.allocator = tg_allocator_or_default(allocator), .trap = trap};
}

void tg_arena_deinit(tg_arena *arena) {
    for (cleanup_record *cleanup = arena->cleanups; cleanup; cleanup = cleanup->previous)
        cleanup->run(cleanup->resource);
    while (arena->blocks) {
        block *last = arena->blocks;
        arena->blocks = last->previous;
        ASAN_UNPOISON_MEMORY_REGION(last, last->size_bytes);
        tg_deallocate(&arena->allocator, last, last->size_bytes);
    }
    *arena = (tg_arena){.allocator = arena->allocator, .trap = arena->trap};
}

/* NULL on failure, with the reason in the trap. */
static void *try_allocate(tg_arena *arena, size_t wanted_bytes) {
    size_t size_bytes = (wanted_bytes + GAP_BYTES + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->next || size_bytes > (size_t)(arena->end - arena->next)) {
        size_t block_bytes = arena->blocks ? 2 * arena->blocks->size_bytes : FIRST_BLOCK_BYTES;
        if (block_bytes > tg_arena_pooled_bytes) block_bytes = tg_arena_pooled_bytes;
        if (block_bytes < sizeof(block) + size_bytes) block_bytes = sizeof(block) + size_bytes;
        block *fresh = tg_allocate(&arena->allocator, block_bytes, &arena->trap->error);
        if (!fresh) return NULL;
        *fresh = (block){arena->blocks, block_bytes};
        arena->blocks = fresh;
        arena->next = (char *)(fresh + 1);
        arena->end = (char *)fresh + block_bytes;
        ASAN_POISON_MEMORY_REGION(arena->next, block_bytes - sizeof(block));
    }
    void *memory = arena->next;
    arena->next += size_bytes;
    ASAN_UNPOISON_MEMORY_REGION(memory, wanted_bytes);
    return memset(memory, 0, GAP_BYTES ? wanted_bytes : size_bytes);
}

void *tg_arena_array(tg_arena *arena, size_t count, size_t element_bytes) {
    size_t size_bytes;
    if (__builtin_mul_overflow(count, element_bytes, &size_bytes) || size_bytes > PTRDIFF_MAX / 2)
        tg_throw(arena->trap, TG_OUT_OF_MEMORY, "out of memory: %zu items of %zu bytes", count, element_bytes);
    void *memory = try_allocate(arena, size_bytes);
    if (!memory) tg_rethrow(arena->trap);
    return memory;
}

void *tg_arena_copy(tg_arena *arena, const void *data, size_t size_bytes) {
    void *copy = tg_arena_array(arena, size_bytes, 1);
    return size_bytes ? memcpy(copy, data, size_bytes) : copy;
}

char *tg_arena_printf(tg_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size_bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = tg_arena_array(arena, size_bytes, 1);
    va_start(arguments, format);
    vsnprintf(text, size_bytes, format, arguments);
    va_end(arguments);
    return text;
}

void tg_arena_defer(tg_arena *arena, void (*cleanup)(void *), void *resource) {
    cleanup_record *record = try_allocate(arena, sizeof *record);
    if (!record) {
        cleanup(resource);
        tg_rethrow(arena->trap);
    }
    *record = (cleanup_record){arena->cleanups, cleanup, resource};
    arena->cleanups = record;
}

static void deinit_child(void *arena) { tg_arena_deinit(arena); }

tg_arena *tg_arena_child(tg_arena *parent) {
    tg_arena *child = TG_NEW(parent, tg_arena, 1);
    tg_arena_init(child, &parent->allocator, parent->trap);
    tg_arena_defer(parent, deinit_child, child);
    return child;
}

static void release_tensor(void *tensor) { tg_tensor_release(tensor); }

tg_tensor *tg_arena_own_tensor(tg_arena *arena, tg_tensor *tensor) {
    if (!tensor) tg_rethrow(arena->trap);
    tg_arena_defer(arena, release_tensor, tensor);
    return tensor;
}

void *tg_list_reserve(tg_arena *arena, void *items, int count, int *capacity, size_t element_bytes) {
    if (items && count < *capacity) return items;
    if (count > INT_MAX / 2) tg_throw(arena->trap, TG_OUT_OF_MEMORY, "out of memory: a list of %d items", count);
    int grown = count ? 2 * count : 4;
    void *moved = tg_arena_array(arena, (size_t)grown, element_bytes);
    if (items) memcpy(moved, items, (size_t)count * element_bytes);
    *capacity = grown;
    return moved;
}

static void release_variable(void *variable) { tg_variable_release(variable); }

tg_variable *tg_arena_own_variable(tg_arena *arena, tg_variable *variable) {
    if (!variable) tg_rethrow(arena->trap);
    tg_arena_defer(arena, release_variable, variable);
    return variable;
}
