/* Laying out a double-array trie. It goes depth first, so the unbranched end of a key lies in neighbouring nodes. */
#include <stdlib.h>

#include "engine/tokenizer/loader.h"

/* Gaps further back than this are given up, which bounds the search for each node's place. */
enum { FREE = -1, NO_PARENT = -2, SEARCHED_NODES = 1024, BYTE_VALUES = 256 };

/* A node, and the keys that lead through it. */
typedef struct branch {
    int32_t node;
    int first, end;
    int64_t depth;
} branch;

typedef struct layout {
    tg_arena *arena;
    const tg_trie_key *keys;
    TG_LIST(tg_trie_node) nodes;
    TG_LIST(branch) pending;
    int32_t first_free;
} layout;

static int by_text(const void *a, const void *b) {
    const tg_trie_key *x = a, *y = b;
    int order = tg_compare_strings(x->text, y->text);
    return order ? order : (x->rank > y->rank) - (x->rank < y->rank);
}

static bool is_free(const layout *l, int32_t node) {
    return node >= l->nodes.count || l->nodes.items[node].parent == FREE;
}

static int32_t find_base(layout *l, const uint8_t *bytes, int count) {
    l->first_free = (int32_t)tg_max(l->first_free, l->nodes.count - SEARCHED_NODES);
    while (!is_free(l, l->first_free)) l->first_free++;
    for (int32_t base = (int32_t)tg_max(l->first_free - bytes[0], 0);; base++) {
        int fitted = 0;
        while (fitted < count && is_free(l, base + bytes[fitted])) fitted++;
        if (fitted == count) return base;
    }
}

static void place_children(layout *l, branch b) {
    if (b.first < b.end && l->keys[b.first].text.length == b.depth)
        l->nodes.items[b.node].value = l->keys[b.first].value;
    uint8_t bytes[BYTE_VALUES];
    int firsts[BYTE_VALUES + 1], count = 0;
    for (int i = b.first; i < b.end; i++) {
        if (l->keys[i].text.length == b.depth) continue;
        uint8_t byte = (uint8_t)l->keys[i].text.data[b.depth];
        if (count && bytes[count - 1] == byte) continue;
        bytes[count] = byte;
        firsts[count++] = i;
    }
    if (!count) return;
    firsts[count] = b.end;
    int32_t base = l->nodes.items[b.node].base = find_base(l, bytes, count);
    while (l->nodes.count <= base + bytes[count - 1]) TG_PUSH(l->arena, &l->nodes, (tg_trie_node){0, FREE, TG_NO_ID});
    for (int i = count - 1; i >= 0; i--) {
        l->nodes.items[base + bytes[i]].parent = b.node;
        TG_PUSH(l->arena, &l->pending, (branch){base + bytes[i], firsts[i], firsts[i + 1], b.depth + 1});
    }
}

tg_token_table tg_build_trie(tg_arena *arena, tg_trie_keys keys) {
    if (keys.count) qsort(keys.items, (size_t)keys.count, sizeof *keys.items, by_text);
    layout l = {.arena = arena, .keys = keys.items};
    TG_PUSH(arena, &l.nodes, (tg_trie_node){0, NO_PARENT, TG_NO_ID});
    TG_PUSH(arena, &l.pending, (branch){0, 0, keys.count, 0});
    while (l.pending.count) place_children(&l, l.pending.items[--l.pending.count]);
    return (tg_token_table){l.nodes.items, l.nodes.count * (int64_t)sizeof(tg_trie_node)};
}
