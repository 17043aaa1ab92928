/* Where sizes are made: interning, the limits on growth, and the leaves. */
#include <string.h>

#include "ir/size/algebra.h"

tg_size tg_size_give_up(tg_sizes *sizes, bool too_complex) {
    sizes->too_complex = too_complex;
    return NULL;
}

tg_size tg_size_checked(tg_sizes *sizes, tg_size size) {
    if (size) return size;
    if (sizes->too_complex)
        tg_throw(sizes->arena->trap, TG_UNSUPPORTED, "a size expression has too many terms or is nested too deeply");
    tg_throw(sizes->arena->trap, TG_INVALID_ARGUMENT, "a size overflows 64 bits");
}

static void **slot_of(tg_sizes *sizes, const struct tg_size_node *node) {
    int64_t key[4 + 2 * TG_SIZE_MAX_ARGS];
    size_t length = 0;
    key[length++] = node->kind;
    key[length++] = node->value;
    if (node->source) {
        key[length++] = (int64_t)(intptr_t)node->source;
        key[length++] = (int64_t)node->axes;
    }
    for (int i = 0; i < node->count; i++) {
        key[length++] = node->args[i]->id;
        if (node->scales) key[length++] = node->scales[i];
    }
    return tg_map_at(sizes->arena, &sizes->interned, key, length * sizeof *key);
}

tg_size tg_size_intern(tg_sizes *sizes, const struct tg_size_node *proto) {
    struct tg_size_node node = *proto;
    node.weight = 1;
    for (int i = 0; i < node.count; i++) {
        node.axes |= node.args[i]->axes;
        node.depth = (int)tg_max(node.depth, node.args[i]->depth + 1);
        node.weight += node.args[i]->weight;
    }
    if (node.depth > TG_SIZE_MAX_DEPTH || node.weight > TG_SIZE_MAX_WEIGHT) return tg_size_give_up(sizes, true);
    void **slot = slot_of(sizes, &node);
    if (*slot) return *slot;

    tg_size_set_range(&node);
    bool has_one_value = node.lowest == node.highest && node.lowest > INT64_MIN + 1 && node.highest < INT64_MAX;
    if (has_one_value && node.kind != TG_SIZE_CONSTANT) return tg_size_constant(sizes, node.lowest);
    if (node.args) node.args = tg_arena_copy(sizes->arena, node.args, (size_t)node.count * sizeof(tg_size));
    if (node.scales) node.scales = tg_arena_copy(sizes->arena, node.scales, (size_t)node.count * sizeof(int64_t));
    node.id = sizes->count;
    *slot = tg_arena_copy(sizes->arena, &node, sizeof node);
    sizes->count++;
    return *slot;
}

static tg_size intern_leaf(tg_sizes *sizes, struct tg_size_node proto) {
    return tg_size_checked(sizes, tg_size_intern(sizes, &proto));
}

tg_size tg_size_constant(tg_sizes *sizes, int64_t value) {
    return intern_leaf(sizes, (struct tg_size_node){.kind = TG_SIZE_CONSTANT, .value = value});
}

static const char *fresh_name(tg_sizes *sizes) {
    for (;;) {
        const char *name = tg_arena_printf(sizes->arena, "_%d", sizes->fresh_names++);
        if (!tg_map_get(&sizes->symbols_by_name, name, strlen(name))) return name;
    }
}

static tg_size symbol_from(tg_sizes *sizes, const char *name, int64_t lowest) {
    if (!name) name = fresh_name(sizes);
    void **slot = tg_map_at(sizes->arena, &sizes->symbols_by_name, name, strlen(name));
    if (*slot) return *slot;
    tg_size symbol = intern_leaf(sizes, (struct tg_size_node){.kind = TG_SIZE_SYMBOL,
                                                              .value = sizes->symbols.count,
                                                              .lowest = lowest,
                                                              .name = tg_arena_printf(sizes->arena, "%s", name)});
    TG_PUSH(sizes->arena, &sizes->symbols, symbol);
    *slot = (void *)symbol;
    return symbol;
}

tg_size tg_size_symbol(tg_sizes *sizes, const char *name) { return symbol_from(sizes, name, 0); }

tg_size tg_size_signed_symbol(tg_sizes *sizes, const char *name) { return symbol_from(sizes, name, INT64_MIN); }

tg_size tg_size_axis(tg_sizes *sizes, int number, tg_size extent) {
    if (number < 0 || number >= 64) tg_throw(sizes->arena->trap, TG_UNSUPPORTED, "a kernel has more than 64 loops");
    tg_axis_set axes = (tg_axis_set)1 << number;
    return intern_leaf(
        sizes, (struct tg_size_node){.kind = TG_SIZE_AXIS, .value = number, .count = 1, .args = &extent, .axes = axes});
}

tg_size tg_size_loaded(tg_sizes *sizes, const void *source, tg_axis_set axes, tg_size extent) {
    return intern_leaf(sizes, (struct tg_size_node){
                                  .kind = TG_SIZE_LOADED, .count = 1, .args = &extent, .source = source, .axes = axes});
}
