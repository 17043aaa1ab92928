/* What callers of routines need to know of a `call` node. The table of built-in ones is in shape/call.c. */
#include "ir/routines.h"

#include <string.h>

const char *tg_routine_symbol(tg_arena *arena, const tg_node *call) {
    return tg_arena_printf(arena, "%s%s", tg_is_built_in_routine(call->text) ? "tg_routine_" : "", call->text);
}

static void add_calls(tg_arena *arena, const tg_region *region, tg_map *seen, tg_calls *calls) {
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        for (int i = 0; i < node->region_count; i++) add_calls(arena, node->regions[i], seen, calls);
        if (node->op != TG_OP_CALL) continue;
        void **is_listed = tg_map_at(arena, seen, node->text, strlen(node->text));
        if (!*is_listed) TG_PUSH(arena, calls, node);
        *is_listed = calls;
    }
}

tg_calls tg_list_calls(tg_arena *arena, const tg_region *region) {
    tg_calls calls = {0};
    add_calls(arena, region, &(tg_map){0}, &calls);
    return calls;
}

const char *tg_call_origin(tg_arena *arena, const tg_node *call) {
    const char *place = call->origin.place, *op = call->origin.op;
    return tg_arena_printf(arena, "%s%s%s: ", place ? place : "", place ? ": " : "", op ? op : call->text);
}

int64_t tg_open_size(const tg_node *call, tg_size size) {
    for (int i = 0; i < call->binding_count; i++)
        if (call->bindings[i].symbol == size) return -1 - i;
    return 0;
}
