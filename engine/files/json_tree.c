#include "engine/files/json_tree.h"

static void release_json(void *json) { json_object_put(json); }
static void release_parser(void *parser) { json_tokener_free(parser); }

json_object *tg_arena_own_json(tg_arena *arena, json_object *json) {
    tg_arena_defer(arena, release_json, json);
    return json;
}

/* The strict mode is of no use: in json-c 0.18 it refuses every string that is not ASCII. */
tg_json_text tg_json_parse(tg_arena *arena, tg_string text, int most_depth) {
    json_tokener *parser = json_tokener_new_ex(most_depth);
    if (!parser) tg_throw(arena->trap, TG_OUT_OF_MEMORY, "out of memory for JSON");
    tg_arena_defer(arena, release_parser, parser);
    json_object *root = json_tokener_parse_ex(parser, text.data, (int)text.length);
    int64_t end = (int64_t)json_tokener_get_parse_end(parser);
    if (json_tokener_get_error(parser) == json_tokener_continue) root = json_tokener_parse_ex(parser, "", 1);
    tg_arena_own_json(arena, root);
    enum json_tokener_error fault = json_tokener_get_error(parser);
    if (fault != json_tokener_success) return (tg_json_text){NULL, json_tokener_error_desc(fault), end};
    return (tg_json_text){root, end < text.length ? "more follows the first value" : NULL, end};
}
