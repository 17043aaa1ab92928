/* json-c's trees, owned by an arena. json-c takes no allocator, so their memory comes from the C library. */
#ifndef TG_ENGINE_FILES_JSON_TREE_H
#define TG_ENGINE_FILES_JSON_TREE_H

#include <json-c/json.h>

#include "ir/support/arena.h"

json_object *tg_arena_own_json(tg_arena *arena, json_object *json);

typedef struct tg_json_text {
    json_object *root;   /* NULL for `null` too */
    const char *problem; /* NULL if the text is one value */
    int64_t offset;      /* of the problem */
} tg_json_text;

/* The text is under 2 GB. This also reads what Python prints: NaN, Infinity, True and single quotes. */
tg_json_text tg_json_parse(tg_arena *arena, tg_string text, int most_depth);

#endif
