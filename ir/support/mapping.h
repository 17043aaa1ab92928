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
/* The same for a copy of bytes that are in memory. */
tg_mapping *tg_mapping_copy(tg_arena *arena, const void *bytes, size_t size_bytes) __attribute__((returns_nonnull));

/* A read-only tensor, owned by the arena, of the elements that start at `data`, all of which lie inside the mapping.
 * It keeps the mapping alive and points into it if `data` is aligned for the dtype, and otherwise copies the elements
 * when tg_tensor_data() first asks for them. */
tg_tensor *tg_mapping_tensor(tg_arena *arena, tg_mapping *mapping, tg_dtype dtype, int rank, const int64_t *dims,
                             const uint8_t *data) __attribute__((returns_nonnull));

/* Hashing, packing and storing read a weight once. Through these, which take any dense tensor on the host, that neither
 * copies a mapped one nor leaves it in memory. */
enum { TG_RESIDENT_BYTES = 8 << 20 }; /* how much to read between drops */

/* The elements, which may be unaligned. */
const uint8_t *tg_peek_bytes(const tg_tensor *tensor);
/* Gives back the file's pages that reading has brought in. The tensor stays valid. */
void tg_drop_pages(const tg_tensor *tensor);

typedef void tg_byte_sink(void *user, const void *bytes, size_t size_bytes);
/* Hands over all the bytes, piece by piece. */
void tg_pour_tensor(const tg_tensor *tensor, tg_byte_sink *sink, void *user);

#endif
