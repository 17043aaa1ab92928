/* The compile cache. It can only ever cost a recompile: whatever is wrong with its folder or a file, reading finds
 * nothing and writing does nothing. Running out of memory is still thrown. */
#ifndef TG_CODEGEN_STORE_CACHE_H
#define TG_CODEGEN_STORE_CACHE_H

#include "codegen/pipeline.h"

enum { TG_CACHE_HASH_CHARS = 32 };

/* How an entry's file begins. */
typedef struct tg_cache_header {
    char key[TG_CACHE_HASH_CHARS], checksum[TG_CACHE_HASH_CHARS]; /* the second is of the manifest and the object */
    uint64_t manifest_bytes, object_bytes;
} tg_cache_header;

typedef struct tg_cache_entry tg_cache_entry;

/* Where this compilation's result is kept, or NULL if there is no cache to use. */
const tg_cache_entry *tg_cache_entry_for(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                                         tg_placement placement);
tg_program *tg_cache_read(const tg_cache_entry *entry);
void tg_cache_write(const tg_cache_entry *entry, const tg_lowered *lowered);

#endif
