#include "ir/passes/rewrite.h"

/* What became of an old node. */
typedef struct slot {
    bool is_used;
    bool *used_results; /* of a node that has several */
    tg_node *value;
    tg_node **results; /* of a node that was inlined */
} slot;

/* What became of the old sizes. */
typedef struct tg_renaming {
    tg_size *symbols; /* by number; NULL for one that stays */
    tg_size *sizes;   /* by id, as far as they have been needed; NULL while no symbol has changed */
    int size_count;
    tg_arena *arena;
} renaming;

typedef struct marker {
    const tg_region *region;
    slot *slots;
    const tg_node *node;
} marker;

static bool mark_binder(void *user, tg_size symbol) {
    const marker *m = user;
    const tg_node *binder = tg_binder_of(m->region, symbol);
    if (!binder || binder->region != m->region) return true;
    slot *s = &m->slots[binder->id];
    s->is_used = true;
    for (int i = 0; binder->result_count && i < binder->binding_count; i++)
        s->used_results[binder->bindings[i].result] |= binder->bindings[i].symbol == symbol;
    return true;
}

static void mark_binders_within(marker *m, const tg_node *owner) {
    for (int i = 0; i < owner->region_count; i++)
        for (int id = 0; id < owner->regions[i]->nodes.count; id++) {
            tg_node_all_symbols(owner->regions[i]->nodes.items[id], mark_binder, m);
            mark_binders_within(m, owner->regions[i]->nodes.items[id]);
        }
}

/* A node does not need itself. */
static bool mark_earlier_binder(void *user, tg_size symbol) {
    const marker *m = user;
    return tg_binder_of(m->region, symbol) == m->node || mark_binder(user, symbol);
}

/* Finds what the effects need, and the chosen outputs. Without a choice, all outputs and inputs are used. */
static slot *make_slots(tg_arena *arena, const tg_region *region, const bool *outputs) {
    slot *slots = TG_NEW(arena, slot, region->nodes.count);
    bool computes_sizes = false;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        computes_sizes |= node->binding_count && (node->op != TG_OP_INPUT || outputs);
        if (node->result_count) slots[id].used_results = TG_NEW(arena, bool, node->result_count);
    }
    for (int i = 0; i < region->outputs.count; i++)
        slots[region->outputs.items[i].value->id].is_used |= !outputs || outputs[i];
    for (int id = region->nodes.count - 1; id >= 0; id--) {
        const tg_node *node = region->nodes.items[id];
        slots[id].is_used |= (node->op == TG_OP_INPUT && !outputs) || tg_node_has_effect(node);
        if (!slots[id].is_used) continue;
        for (int i = 0; i < node->in_count; i++) slots[node->in[i]->id].is_used = true;
        if (node->op == TG_OP_RESULT) slots[node->in[0]->id].used_results[node->ints[0]] = true;
        if (!computes_sizes) continue;
        marker m = {region, slots, node};
        tg_node_all_symbols(node, mark_earlier_binder, &m);
        mark_binders_within(&m, node);
    }
    return slots;
}

void tg_mark_used_inputs(tg_arena *scratch, const tg_region *region, const bool *outputs, bool *inputs) {
    tg_arena *arena = tg_arena_child(scratch);
    const slot *slots = make_slots(arena, region, outputs);
    for (int i = 0; i < region->inputs.count; i++) inputs[i] |= slots[region->inputs.items[i]->id].is_used;
    tg_arena_deinit(arena);
}

static tg_size renamed_symbol(void *user, tg_size symbol) {
    tg_size size = ((renaming *)user)->symbols[symbol->value];
    return size ? size : symbol;
}

static tg_size renamed(tg_rewriter *r, tg_size size) {
    renaming *names = r->renaming;
    if (size->kind == TG_SIZE_SYMBOL) return renamed_symbol(names, size);
    if (!names->sizes[size->id])
        names->sizes[size->id] = tg_size_substitute(&r->b.module->sizes, size, renamed_symbol, names);
    return names->sizes[size->id];
}

static void rename_shape(tg_rewriter *r, tg_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++) shape->dims[axis] = renamed(r, shape->dims[axis]);
}

static void rename_sizes(tg_rewriter *r, tg_node *proto) {
    tg_size *sizes = TG_NEW(r->scratch, tg_size, proto->size_count);
    tg_type *results = TG_NEW(r->scratch, tg_type, proto->result_count);
    for (int i = 0; i < proto->size_count; i++) sizes[i] = renamed(r, proto->sizes[i]);
    for (int i = 0; i < proto->result_count; i++) {
        results[i] = proto->results[i];
        rename_shape(r, &results[i].shape);
    }
    rename_shape(r, &proto->type.shape);
    proto->sizes = sizes;
    proto->results = results;
}

void tg_rewrite_symbol(tg_rewriter *r, tg_size old_symbol, tg_size size) {
    renaming *names = r->renaming;
    if (renamed_symbol(names, old_symbol) == size) return;
    if (!names->sizes) names->sizes = TG_NEW(names->arena, tg_size, names->size_count);
    names->symbols[old_symbol->value] = size;
}

/* More may be known now of the sizes that a node with several results used to bind. */
static void follow_bindings(tg_rewriter *r, const tg_node *old, const slot *own) {
    for (int i = 0; old->result_count && i < old->binding_count; i++) {
        tg_binding binding = old->bindings[i];
        const tg_type *type = !own->results                  ? &own->value->results[binding.result]
                              : own->results[binding.result] ? &own->results[binding.result]->type
                                                             : NULL;
        if (type) tg_rewrite_symbol(r, binding.symbol, type->shape.dims[binding.axis]);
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
    if (r->renaming->sizes) rename_sizes(r, &proto);
    r->b.origin = old->origin;
    r->used_results = own->used_results;
    own->value = r->rules->rewrite ? r->rules->rewrite(r, old, &proto) : tg_rewrite_keep(r, &proto);
    own->results = r->inlined;
    r->inlined = NULL;
    follow_bindings(r, old, own);
}

/* Rewrites the nodes that have no value yet, and returns the new values of the outputs. */
static tg_node **rewrite_nodes(tg_rewriter *r, const tg_region *old, slot *slots) {
    for (int id = 0; id < old->nodes.count; id++)
        if (!slots[id].value && (slots[id].is_used || !r->rules->drops_unused))
            rewrite_node(r, old->nodes.items[id], slots);
    tg_node **outputs = TG_NEW(r->scratch, tg_node *, old->outputs.count);
    for (int i = 0; i < old->outputs.count; i++) outputs[i] = slots[old->outputs.items[i].value->id].value;
    return outputs;
}

static void rewrite_inputs(tg_rewriter *r, const tg_region *old, const tg_region_part *part, slot *slots) {
    for (int i = 0; i < part->input_count; i++) rewrite_node(r, old->inputs.items[part->inputs[i]], slots);
    for (int i = 0; i < old->inputs.count; i++) {
        slot *own = &slots[old->inputs.items[i]->id];
        if (!own->is_used || own->value) continue;
        tg_node constant = *part->operands[i];
        own->value = r->rules->rewrite(r, part->operands[i], &constant);
    }
}

/* Variables stay last, wherever their nodes are. A pass adds one input for each, but may give it another value. */
static void keep_input_order(tg_rewriter *r, const tg_region *old) {
    tg_node **inputs = r->b.region->inputs.items, **by_old_id = TG_NEW(r->scratch, tg_node *, old->nodes.count);
    for (int i = 0; i < old->inputs.count; i++) by_old_id[old->inputs.items[i]->id] = old->inputs.items[i];
    for (int id = 0, next = 0; id < old->nodes.count; id++)
        if (by_old_id[id]) by_old_id[id] = inputs[next++];
    for (int i = 0; i < old->inputs.count; i++) inputs[i] = by_old_id[old->inputs.items[i]->id];
}

tg_region *tg_rewrite_part(const tg_rewriter *outer, const tg_region *old, const tg_region_part *part) {
    tg_module *module = outer->b.module;
    tg_rewriter r = {.b = {module, tg_region_create(module, outer->b.region), {0}},
                     .rules = outer->rules,
                     .scratch = tg_arena_child(outer->scratch),
                     .renaming = outer->renaming};
    if (r.rules->prepare) r.state = r.rules->prepare(&r, old);
    slot *slots = make_slots(r.scratch, old, part ? part->outputs : NULL);
    if (part) rewrite_inputs(&r, old, part, slots);
    tg_node **outputs = rewrite_nodes(&r, old, slots);
    if (!old->parent) keep_input_order(&r, old);
    for (int i = 0; i < old->outputs.count; i++) {
        if (part && !part->outputs[i]) continue;
        tg_node *value = r.rules->output ? r.rules->output(&r, outputs[i]) : outputs[i];
        tg_region_add_output(&r.b, old->outputs.items[i].name, value);
    }
    tg_arena_deinit(r.scratch);
    return r.b.region;
}

tg_region *tg_rewrite(tg_module *module, const tg_region *old, const tg_rewrite_rules *rules) {
    tg_arena *scratch = tg_arena_child(&module->arena);
    renaming names = {TG_NEW(scratch, tg_size, module->sizes.symbols.count), NULL,
                      rules->symbols ? rules->size_count : module->sizes.count, scratch};
    if (rules->symbols) {
        for (int i = 0; i < rules->symbol_count; i++) names.symbols[i] = rules->symbols[i];
        names.sizes = TG_NEW(scratch, tg_size, names.size_count);
    }
    tg_region *region = tg_rewrite_part(
        &(tg_rewriter){.b.module = module, .rules = rules, .scratch = scratch, .renaming = &names}, old, NULL);
    tg_arena_deinit(scratch);
    return region;
}

tg_node *tg_rewrite_keep(tg_rewriter *r, const tg_node *proto) {
    if (proto->op == TG_OP_REQUIRE && tg_holds(&r->b, proto->sizes[0], (tg_relation)proto->ints[0], proto->sizes[1]))
        return NULL;
    if (proto->region_count == 0) return tg_node_add(&r->b, proto);
    tg_region **regions = TG_NEW(r->scratch, tg_region *, proto->region_count);
    for (int i = 0; i < proto->region_count; i++) regions[i] = tg_rewrite_part(r, proto->regions[i], NULL);
    tg_node owner = *proto;
    owner.regions = regions;
    return tg_node_add(&r->b, &owner);
}

tg_node *tg_rewrite_inline(tg_rewriter *r, const tg_region *old, tg_node *const *inputs) {
    slot *slots = make_slots(r->scratch, old, NULL);
    for (int i = 0; i < old->inputs.count; i++) slots[old->inputs.items[i]->id].value = inputs[i];
    r->inlined = rewrite_nodes(r, old, slots);
    return NULL;
}

bool tg_region_has(const tg_region *region, bool (*test)(const tg_node *node)) {
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        if (test(node)) return true;
        for (int i = 0; i < node->region_count; i++)
            if (tg_region_has(node->regions[i], test)) return true;
    }
    return false;
}
