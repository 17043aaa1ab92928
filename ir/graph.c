/* Modules, regions, and the one way in which a node enters a region. */
#include "ir/graph.h"

#include <string.h>

#include "ir/capture.h"
#include "ir/shape/shape.h"

enum { MAX_REGION_DEPTH = 100 };

void tg_module_init(tg_module *module, const tg_allocator *allocator, tg_trap *trap) {
    *module = (tg_module){.sizes = {.arena = &module->arena}};
    tg_arena_init(&module->arena, allocator, trap);
    module->main = tg_region_create(module, NULL);
}

void tg_module_deinit(tg_module *module) {
    tg_arena_deinit(&module->arena);
    module->sizes = (tg_sizes){.arena = &module->arena};
    module->main = NULL;
}

tg_region *tg_region_create(tg_module *module, const tg_region *parent) {
    if (parent && parent->depth >= MAX_REGION_DEPTH)
        tg_throw(module->arena.trap, TG_UNSUPPORTED, "regions nest more than %d deep", MAX_REGION_DEPTH);
    tg_region *region = TG_NEW(&module->arena, tg_region, 1);
    region->parent = parent;
    region->depth = parent ? parent->depth + 1 : 0;
    return region;
}

static bool is_same_text(const char *a, const char *b) { return a == b || (a && b && !strcmp(a, b)); }

bool tg_is_same_op(const tg_origin *a, const tg_origin *b) {
    return is_same_text(a->place, b->place) && is_same_text(a->op, b->op);
}

bool tg_node_has_effect(const tg_node *node) {
    for (int i = 0; i < node->region_count; i++)
        if (node->regions[i]->has_effect) return true;
    return tg_node_is(node, TG_EFFECT) || (node->op == TG_OP_CALL && node->int_count);
}

static void claim_name(tg_builder *b, tg_map *names, const char *what, const char *name) {
    if (!name || !*name) tg_reject(b, "an %s needs a name", what);
    void **taken = tg_map_at(&b->module->arena, names, name, strlen(name));
    if (*taken) tg_reject(b, "there is already an %s called \"%s\"", what, name);
    *taken = names;
}

static void *copy_array(tg_arena *arena, const void *items, int count, size_t item_bytes) {
    return count ? tg_arena_copy(arena, items, (size_t)count * item_bytes) : NULL;
}

/* Moves a typed draft, and all that it points to, into the module. */
static tg_node *keep(tg_builder *b, const tg_node *draft) {
    tg_arena *arena = &b->module->arena;
    tg_node *node = tg_arena_copy(arena, draft, sizeof *draft);
    node->in = copy_array(arena, draft->in, draft->in_count, sizeof(tg_node *));
    node->ints = copy_array(arena, draft->ints, draft->int_count, sizeof(int64_t));
    node->regions = copy_array(arena, draft->regions, draft->region_count, sizeof(tg_region *));
    node->results = copy_array(arena, draft->results, draft->result_count, sizeof(tg_type));
    tg_size *sizes = copy_array(arena, draft->sizes, draft->size_count, sizeof(tg_size));
    for (int i = 0; node->op != TG_OP_REQUIRE && i < node->size_count; i++) sizes[i] = tg_merged_size(b, sizes[i]);
    node->sizes = sizes;
    tg_bytes *strings = copy_array(arena, draft->strings, draft->string_count, sizeof(tg_bytes));
    for (int i = 0; i < node->string_count; i++) {
        tg_text copy = {.arena = arena};
        tg_text_append(&copy, strings[i].length ? strings[i].data : "", (size_t)strings[i].length);
        strings[i].data = copy.chars;
    }
    node->strings = strings;
    if (draft->seen_as)
        node->seen_as = copy_array(arena, draft->seen_as, draft->in_count + draft->result_count, sizeof(tg_dtype));
    if (draft->text) node->text = tg_arena_copy(arena, draft->text, strlen(draft->text) + 1);
    if (draft->tensor) tg_arena_own_tensor(arena, tg_tensor_retain(draft->tensor));
    node->region = b->region;
    node->id = b->region->nodes.count;
    node->origin = b->origin;
    return node;
}

static void capture_operands(tg_builder *b, tg_node *draft) {
    tg_node **operands = NULL;
    for (int i = 0; i < draft->in_count; i++) {
        if (draft->in[i]->region == b->region && !tg_node_is(draft->in[i], TG_COMPOUND)) continue;
        if (!operands)
            draft->in = operands = copy_array(&b->module->arena, draft->in, draft->in_count, sizeof(tg_node *));
        operands[i] = tg_capture(b, operands[i]);
    }
}

tg_node *tg_node_add(tg_builder *b, const tg_node *proto) {
    if ((unsigned)proto->op >= TG_OP_COUNT) tg_reject(b, "there is no primitive number %d", (int)proto->op);
    tg_builder blamed = *b;
    if (!blamed.origin.op) blamed.origin.op = tg_primitives[proto->op].name;
    tg_node draft = *proto;
    capture_operands(&blamed, &draft);
    tg_infer_type(&blamed, &draft);
    tg_node *earlier = draft.op == TG_OP_REQUIRE ? tg_find_requirement(b, &draft) : NULL;
    if (earlier) return earlier;

    tg_arena *arena = &b->module->arena;
    tg_region *region = b->region;
    if (draft.op == TG_OP_INPUT && !region->parent) claim_name(&blamed, &region->input_names, "input", draft.text);
    tg_node *node = keep(b, &draft);
    tg_infer_known(&b->module->sizes, node);
    TG_PUSH(arena, &region->nodes, node);
    if (node->op == TG_OP_INPUT) TG_PUSH(arena, &region->inputs, node);
    tg_record_bindings(b, node);
    if (node->op == TG_OP_REQUIRE) tg_record_requirement(b, node);
    region->has_effect |= tg_node_has_effect(node);
    return node;
}

void tg_region_add_output(tg_builder *b, const char *name, tg_node *value) {
    value = tg_capture(b, value);
    if (tg_node_is(value, TG_EFFECT | TG_SEVERAL_RESULTS))
        tg_reject(b, "a %s has no value to output", tg_primitives[value->op].name);
    tg_arena *arena = &b->module->arena;
    tg_region_output output = {.value = value};
    if (!b->region->parent) {
        claim_name(b, &b->region->output_names, "output", name);
        output.name = tg_arena_printf(arena, "%s", name);
    }
    TG_PUSH(arena, &b->region->outputs, output);
}
