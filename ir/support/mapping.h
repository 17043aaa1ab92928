/* A whole file in memory. It is reference-counted, so weights can point into it and outlive the graph that read it. */
#ifndef TG_IR_SUPPORT_MAPPING_H
#define TG_IR_SUPPORT_MAPPING_H

#include <stdatomic.h>

#include "ir/support/arena.h"

typedef struct tg_mapping {
    const uint8_t *bytes; /* read-only, never NULL, and with no terminator */
    size_t size_bytes;

    atomic_size_t references;
    tg_allocator allocator;
    size_t buffer_bytes; /* 0 where the file is mapped and not read */
} tg_mapping;

/* Maps a regular file, and reads any other, such as a pipe. The arena owns one reference. Throws TG_IO_ERROR with
 * "PATH: cannot read: REASON". */
tg_mapping *tg_mapping_open(tg_arena *arena, const char *path) __attribute__((returns_nonnull));

/* A read-only tensor, owned by the arena, of the elements that start at `data`, all of which lie inside the mapping.
 * It keeps the mapping alive and points into it if `data` is aligned for the dtype, and is otherwise a copy. */
tg_tensor *tg_mapping_tensor(tg_arena *arena, tg_mapping *mapping, tg_dtype dtype, int rank, const int64_t *dims,
                             const uint8_t *data) __attribute__((returns_nonnull));

#endif
