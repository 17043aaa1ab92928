/* A hash map from byte strings to pointers, in an arena. It serves names, interning and memoising alike. */
#ifndef TG_IR_SUPPORT_MAP_H
#define TG_IR_SUPPORT_MAP_H

#include "ir/support/arena.h"

/* All zeros is empty. */
typedef struct tg_map {
    struct tg_map_entry **buckets;
    size_t count, bucket_count;
} tg_map;

/* The place of the key's value, which holds NULL if the key is new. The key is copied, and the place never moves.
 * A struct that is used as a key must have no padding. */
void **tg_map_at(tg_arena *arena, tg_map *map, const void *key, size_t key_bytes) __attribute__((returns_nonnull));
/* The key's value, or NULL. */
void *tg_map_get(const tg_map *map, const void *key, size_t key_bytes);

#endif
