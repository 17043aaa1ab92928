#include "ir/passes/rewrite.h"

/* What became of an old node. */
typedef struct slot {
    bool is_used;
    tg_node *value;
    tg_node **results; /* of a node that was inlined */
} slot;

static void mark_used(const tg_region *region, slot *slots) {
    for (int i = 0; i < region->outputs.count; i++) slots[region->outputs.items[i].value->id].is_used = true;
    for (int id = region->nodes.count - 1; id >= 0; id--) {
        const tg_node *node = region->nodes.items[id];
        slots[id].is_used |= node->op == TG_OP_INPUT || tg_node_has_effect(node);
        for (int i = 0; slots[id].is_used && i < node->in_count; i++) slots[node->in[i]->id].is_used = true;
    }
}

static void rewrite_node(tg_rewriter *r, const tg_node *old, slot *slots) {
    slot *own = &slots[old->id];
    if (old->op == TG_OP_RESULT && slots[old->in[0]->id].results) {
        own->value = slots[old->in[0]->id].results[old->ints[0]];
        return;
    }
    tg_node **operands = TG_NEW(r->scratch, tg_node *, old->in_count);
    for (int i = 0; i < old->in_count; i++) operands[i] = slots[old->in[i]->id].value;
    tg_node proto = *old;
    proto.in = operands;
    r->b.origin = old->origin;
    own->value = r->rules->rewrite ? r->rules->rewrite(r, old, &proto) : tg_rewrite_keep(r, &proto);
    own->results = r->inlined;
    r->inlined = NULL;
}

/* Returns the new values of the outputs. Without `inputs`, those are rewritten like any other node. */
static tg_node **rewrite_nodes(tg_rewriter *r, const tg_region *old, tg_node *const *inputs) {
    slot *slots = TG_NEW(r->scratch, slot, old->nodes.count);
    mark_used(old, slots);
    for (int i = 0; inputs && i < old->inputs.count; i++) slots[old->inputs.items[i]->id].value = inputs[i];
    for (int id = 0; id < old->nodes.count; id++)
        if (!slots[id].value && (slots[id].is_used || !r->rules->drops_unused))
            rewrite_node(r, old->nodes.items[id], slots);
    tg_node **outputs = TG_NEW(r->scratch, tg_node *, old->outputs.count);
    for (int i = 0; i < old->outputs.count; i++) outputs[i] = slots[old->outputs.items[i].value->id].value;
    return outputs;
}

static tg_region *rewrite_region(tg_builder parent, tg_arena *owner, const tg_region *old,
                                 const tg_rewrite_rules *rules) {
    tg_rewriter r = {.b = {parent.module, tg_region_create(parent.module, parent.region), {0}}, .rules = rules};
    r.scratch = tg_arena_child(owner);
    if (rules->prepare) r.state = rules->prepare(&r, old);
    tg_node **outputs = rewrite_nodes(&r, old, NULL);
    for (int i = 0; i < old->outputs.count; i++) tg_region_add_output(&r.b, old->outputs.items[i].name, outputs[i]);
    tg_arena_deinit(r.scratch);
    return r.b.region;
}

tg_region *tg_rewrite(tg_module *module, const tg_region *old, const tg_rewrite_rules *rules) {
    return rewrite_region((tg_builder){.module = module}, &module->arena, old, rules);
}

tg_node *tg_rewrite_keep(tg_rewriter *r, const tg_node *proto) {
    if (proto->op == TG_OP_REQUIRE && tg_holds(&r->b, proto->sizes[0], (tg_relation)proto->ints[0], proto->sizes[1]))
        return NULL;
    if (proto->region_count == 0) return tg_node_add(&r->b, proto);
    tg_region **regions = TG_NEW(r->scratch, tg_region *, proto->region_count);
    for (int i = 0; i < proto->region_count; i++)
        regions[i] = rewrite_region(r->b, r->scratch, proto->regions[i], r->rules);
    tg_node owner = *proto;
    owner.regions = regions;
    return tg_node_add(&r->b, &owner);
}

tg_node *tg_rewrite_inline(tg_rewriter *r, const tg_region *old, tg_node *const *inputs) {
    r->inlined = rewrite_nodes(r, old, inputs);
    return NULL;
}
