#include "ir/recompute.h"

#include "ir/build.h"

typedef struct copier {
    tg_module *module;
    tg_arena *scratch;
    tg_map sizes; /* what each symbol that the region binds has become */
} copier;

static tg_size *place_of(copier *c, tg_size symbol) {
    return (tg_size *)tg_map_at(c->scratch, &c->sizes, &symbol->id, sizeof symbol->id);
}

static tg_size renamed_symbol(void *user, tg_size symbol) {
    tg_size size = *place_of(user, symbol);
    return size ? size : symbol;
}

static tg_size renamed(copier *c, tg_size size) {
    return tg_size_substitute(&c->module->sizes, size, renamed_symbol, c);
}

static void rename_shape(copier *c, tg_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++) shape->dims[axis] = renamed(c, shape->dims[axis]);
}

static tg_nodes copy_nodes(copier *c, tg_builder *b, const tg_region *old, tg_node *const *inputs);

static tg_region *copy_region(copier *c, const tg_builder *outer, const tg_region *old) {
    tg_builder b = {c->module, tg_region_create(c->module, outer->region), outer->origin};
    tg_nodes outputs = copy_nodes(c, &b, old, NULL);
    for (int i = 0; i < outputs.count; i++) tg_region_add_output(&b, NULL, outputs.items[i]);
    return b.region;
}

static tg_node *copy_node(copier *c, tg_builder *b, const tg_node *old, tg_node *const *copies) {
    for (int i = 0; i < old->binding_count; i++) {
        tg_size symbol = old->bindings[i].symbol;
        *place_of(c, symbol) = (symbol->lowest < 0 ? tg_size_signed_symbol : tg_size_symbol)(&c->module->sizes, NULL);
    }
    tg_node **operands = TG_NEW(c->scratch, tg_node *, old->in_count);
    tg_size *sizes = TG_NEW(c->scratch, tg_size, old->size_count);
    tg_type *results = tg_arena_copy(c->scratch, old->results, (size_t)old->result_count * sizeof(tg_type));
    tg_region **regions = TG_NEW(c->scratch, tg_region *, old->region_count);
    for (int i = 0; i < old->in_count; i++) operands[i] = copies[old->in[i]->id];
    for (int i = 0; i < old->size_count; i++) sizes[i] = renamed(c, old->sizes[i]);
    for (int i = 0; i < old->result_count; i++) rename_shape(c, &results[i].shape);
    for (int i = 0; i < old->region_count; i++) regions[i] = copy_region(c, b, old->regions[i]);
    tg_node proto = *old;
    proto.in = operands;
    proto.sizes = sizes;
    proto.results = results;
    proto.regions = regions;
    rename_shape(c, &proto.type.shape);
    if (old->op == TG_OP_REQUIRE && tg_holds(b, sizes[0], (tg_relation)old->ints[0], sizes[1])) return NULL;

    tg_builder blamed = {b->module, b->region, old->origin};
    tg_node *node = tg_node_add(&blamed, &proto);
    for (int i = 0; old->result_count && i < old->binding_count; i++) {
        tg_binding binding = old->bindings[i];
        *place_of(c, binding.symbol) = node->results[binding.result].shape.dims[binding.axis];
    }
    return node;
}

static bool is_only_an_effect(const tg_node *node) {
    return node->op != TG_OP_REQUIRE && tg_node_has_effect(node) && node->result_count == 0;
}

/* Without `inputs`, those are copied like any other node. */
static tg_nodes copy_nodes(copier *c, tg_builder *b, const tg_region *old, tg_node *const *inputs) {
    tg_node **copies = TG_NEW(c->scratch, tg_node *, old->nodes.count);
    for (int i = 0; inputs && i < old->inputs.count; i++) {
        const tg_node *input = old->inputs.items[i];
        copies[input->id] = inputs[i];
        for (int j = 0; j < input->binding_count; j++)
            *place_of(c, input->bindings[j].symbol) = inputs[i]->type.shape.dims[input->bindings[j].axis];
    }
    for (int id = 0; id < old->nodes.count; id++)
        if (!copies[id] && !is_only_an_effect(old->nodes.items[id]))
            copies[id] = copy_node(c, b, old->nodes.items[id], copies);
    tg_nodes outputs = {0};
    for (int i = 0; i < old->outputs.count; i++)
        TG_PUSH(&c->module->arena, &outputs, copies[old->outputs.items[i].value->id]);
    return outputs;
}

tg_nodes tg_recompute(tg_builder *b, const tg_region *region, tg_node *const *inputs) {
    copier c = {.module = b->module, .scratch = tg_arena_child(&b->module->arena)};
    tg_nodes outputs = copy_nodes(&c, b, region, inputs);
    tg_arena_deinit(c.scratch);
    return outputs;
}
