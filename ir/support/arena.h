/* Arenas and traps. Compiler code owns memory through an arena and reports failure by unwinding to the public call
 * that started it, so builders and passes test no results and cannot leak. Nothing unwinds through a user's frame. */
#ifndef TG_IR_SUPPORT_ARENA_H
#define TG_IR_SUPPORT_ARENA_H

#include <setjmp.h>
#include <tengra/variable.h>

#include "runtime/support.h"

typedef struct tg_trap {
    jmp_buf *landing; /* of the innermost tg_try() */
    tg_error error;
} tg_trap;

/* Runs `body(argument)`, and returns TG_OK or the status that it threw. May nest. */
tg_status tg_try(tg_trap *trap, void (*body)(void *), void *argument);
_Noreturn void tg_throw(tg_trap *trap, tg_status status, const char *format, ...) TG_PRINTF(3);
/* Throws what trap->error already holds. */
_Noreturn void tg_rethrow(tg_trap *trap);

typedef struct tg_arena {
    tg_allocator allocator;
    tg_trap *trap;
    struct tg_arena_block *blocks;
    struct tg_arena_cleanup *cleanups;
    char *next, *end;
} tg_arena;

/* The largest block that requests share. At 0 each has its own, which lets a test fail any one of them. */
extern size_t tg_arena_pooled_bytes;

/* Allocates nothing, so it cannot fail. */
void tg_arena_init(tg_arena *arena, const tg_allocator *allocator, tg_trap *trap);
/* Runs the cleanups, newest first, and frees everything. The arena is then empty and may be used again. */
void tg_arena_deinit(tg_arena *arena);
/* An arena that can be emptied early, and is emptied with its parent at the latest: a pass's scratch memory. */
tg_arena *tg_arena_child(tg_arena *parent);

/* Zeroed, and never NULL: throws TG_OUT_OF_MEMORY. */
void *tg_arena_array(tg_arena *arena, size_t count, size_t element_bytes) __attribute__((returns_nonnull));
void *tg_arena_copy(tg_arena *arena, const void *data, size_t size_bytes) __attribute__((returns_nonnull));
char *tg_arena_printf(tg_arena *arena, const char *format, ...) TG_PRINTF(2) __attribute__((returns_nonnull));
#define TG_NEW(arena, type, count) ((type *)tg_arena_array(arena, (size_t)(count), sizeof(type)))

/* Has the arena own a resource. If recording that fails, the cleanup runs before the throw. */
void tg_arena_defer(tg_arena *arena, void (*cleanup)(void *), void *resource);
/* Takes over one reference. Rethrows if `tensor` is NULL, so it can wrap a call that was given &trap->error. */
tg_tensor *tg_arena_own_tensor(tg_arena *arena, tg_tensor *tensor) __attribute__((returns_nonnull));
tg_variable *tg_arena_own_variable(tg_arena *arena, tg_variable *variable);

/* A list that grows in an arena. All zeros is empty. `item` must not push to the same list. */
#define TG_LIST(type)        \
    struct {                 \
        type *items;         \
        int count, capacity; \
    }
#define TG_PUSH(arena, list, ...)                                                                                    \
    ((list)->items = tg_list_reserve(arena, (list)->items, (list)->count, &(list)->capacity, sizeof *(list)->items), \
     (list)->items[(list)->count] = (__VA_ARGS__), (void)(list)->count++)
void *tg_list_reserve(tg_arena *arena, void *items, int count, int *capacity, size_t element_bytes)
    __attribute__((returns_nonnull));

#endif
