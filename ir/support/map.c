#include "ir/support/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct tg_map_entry {
    struct tg_map_entry *next;
    uint64_t hash;
    void *value;
    size_t key_bytes;
    char key[];
} entry;

static entry *find(const tg_map *map, uint64_t hash, const void *key, size_t key_bytes) {
    if (!map->buckets) return NULL;
    entry *at = map->buckets[hash & (map->bucket_count - 1)];
    while (at && (at->hash != hash || at->key_bytes != key_bytes || memcmp(at->key, key, key_bytes) != 0))
        at = at->next;
    return at;
}

static void insert(tg_map *map, entry *added) {
    entry **bucket = &map->buckets[added->hash & (map->bucket_count - 1)];
    added->next = *bucket;
    *bucket = added;
}

static void grow(tg_arena *arena, tg_map *map) {
    tg_map old = *map;
    size_t bucket_count = old.buckets ? 4 * old.bucket_count : 16;
    *map = (tg_map){TG_NEW(arena, entry *, bucket_count), old.count, bucket_count};
    for (size_t i = 0; old.buckets && i < old.bucket_count; i++)
        for (entry *at = old.buckets[i], *next; at; at = next) {
            next = at->next;
            insert(map, at);
        }
}

void **tg_map_at(tg_arena *arena, tg_map *map, const void *key, size_t key_bytes) {
    uint64_t hash = XXH3_64bits(key, key_bytes);
    entry *found = find(map, hash, key, key_bytes);
    if (found) return &found->value;
    if (!map->buckets || map->count == map->bucket_count) grow(arena, map);
    entry *added = tg_arena_array(arena, sizeof *added + key_bytes, 1);
    added->hash = hash;
    added->key_bytes = key_bytes;
    memcpy(added->key, key, key_bytes);
    insert(map, added);
    map->count++;
    return &added->value;
}

void *tg_map_get(const tg_map *map, const void *key, size_t key_bytes) {
    const entry *found = find(map, XXH3_64bits(key, key_bytes), key, key_bytes);
    return found ? found->value : NULL;
}
