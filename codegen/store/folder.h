/* The compile cache's folder. Files only ever appear by rename and go by unlink, so processes need no lock. */
#ifndef TG_CODEGEN_STORE_FOLDER_H
#define TG_CODEGEN_STORE_FOLDER_H

#include "ir/support/arena.h"

typedef struct tg_cache_folder {
    const char *path;
    int64_t limit_bytes;
} tg_cache_folder;

/* Finds or makes it. False if the cache is off, or if the folder is not the user's alone: it holds code that will be
 * run. Throws on a setting that it cannot read. */
bool tg_cache_folder_open(tg_arena *arena, tg_cache_folder *out_folder);
const char *tg_cache_path(tg_arena *arena, const tg_cache_folder *folder, const char *key);

/* True if the path is a plain file of the user's. That counts as a use. */
bool tg_cache_claim(const char *path);
/* Removes the least recently used entries until a new one fits. False if it never could. */
bool tg_cache_make_room(tg_arena *arena, const tg_cache_folder *folder, int64_t size_bytes);

#endif
