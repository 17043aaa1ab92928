#include "engine/inspect/cut.h"

#include "ir/passes/passes.h"
#include "ir/passes/rewrite.h"
#include "ir/shape/shape.h"

enum { UNUSED = -1 };

static bool starts_op(const tg_region *region, int id) {
    const tg_origin *own = &region->nodes.items[id]->origin, *previous = &region->nodes.items[id - 1]->origin;
    return !tg_is_same_op(own, previous) || own->is_gradient != previous->is_gradient;
}

tg_cuts tg_find_cuts(tg_arena *arena, const tg_module *module, const bool *outputs) {
    const tg_region *region = module->main;
    int count = region->nodes.count;
    tg_cuts cuts = {module, .last_uses = TG_NEW(arena, int, count)};
    for (int id = 0; id < count; id++) {
        cuts.last_uses[id] = UNUSED;
        if (id + 1 == count || starts_op(region, id + 1)) TG_PUSH(arena, &cuts.ends, id + 1);
    }
    for (int i = 0; i < region->outputs.count; i++)
        if (outputs[i]) cuts.last_uses[region->outputs.items[i].value->id] = count;
    for (int id = count - 1; id >= 0; id--) {
        const tg_node *node = region->nodes.items[id];
        if (cuts.last_uses[id] == UNUSED && !tg_node_has_effect(node) && !node->binding_count) continue;
        for (int i = 0; i < node->in_count; i++)
            if (cuts.last_uses[node->in[i]->id] == UNUSED) cuts.last_uses[node->in[i]->id] = id;
    }
    return cuts;
}

static void add_values(tg_arena *arena, const tg_cuts *cuts, int begin, int end, tg_nodes *values) {
    for (int id = begin; id < end; id++) {
        tg_node *node = cuts->module->main->nodes.items[id];
        bool is_computed = node->op != TG_OP_INPUT && node->op != TG_OP_CONSTANT;
        if (is_computed && !tg_node_is(node, TG_SEVERAL_RESULTS) && cuts->last_uses[id] >= end)
            TG_PUSH(arena, values, node);
    }
}

tg_nodes tg_values_across(tg_arena *arena, const tg_cuts *cuts, int end) {
    tg_nodes values = {0};
    add_values(arena, cuts, 0, end, &values);
    return values;
}

tg_nodes tg_values_across_any(tg_arena *arena, const tg_cuts *cuts) {
    tg_nodes values = {0};
    for (int i = 0; i < cuts->ends.count; i++)
        add_values(arena, cuts, i ? cuts->ends.items[i - 1] : 0, cuts->ends.items[i], &values);
    return values;
}

/* Copying reads only a region's three lists, so a view of the first nodes serves. Later inputs move up behind them. */
tg_module *tg_cut_module(tg_arena *arena, const tg_module *module, int end, tg_nodes outputs) {
    const tg_region *whole = module->main;
    tg_region part = {0};
    tg_node **moved = TG_NEW(arena, tg_node *, whole->nodes.count);
    for (int id = 0; id < whole->nodes.count; id++) {
        tg_node *node = whole->nodes.items[id];
        if (id >= end && node->op != TG_OP_INPUT) continue;
        moved[id] = id < end ? node : tg_arena_copy(arena, node, sizeof *node);
        moved[id]->id = part.nodes.count;
        TG_PUSH(arena, &part.nodes, moved[id]);
    }
    for (int i = 0; i < whole->inputs.count; i++) TG_PUSH(arena, &part.inputs, moved[whole->inputs.items[i]->id]);
    for (int i = 0; i < outputs.count; i++)
        TG_PUSH(arena, &part.outputs, (tg_region_output){tg_arena_printf(arena, "%d", i), outputs.items[i]});
    tg_module view = *module;
    view.main = &part;
    view.variable_ports.assigned_count = 0;
    return tg_module_clone(arena, &view, NULL);
}

typedef struct opening {
    const tg_node *owner;
    int region;
} opening;

static tg_node *open_region(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    const opening *o = r->rules->user;
    if (old != o->owner) return tg_rewrite_keep(r, proto);
    const tg_region *region = old->regions[o->region];
    for (int i = 0; i < region->inputs.count; i++) {
        const tg_shape *shape = &region->inputs.items[i]->type.shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (!tg_is_bound_outside(region, shape->dims[axis]))
                tg_rewrite_symbol(r, shape->dims[axis], proto->in[i + 1]->type.shape.dims[axis]);
    }
    tg_rewrite_inline(r, region, proto->in + 1);
    for (int i = 0; i < region->outputs.count; i++)
        tg_region_add_output(&r->b, tg_arena_printf(r->scratch, "%d", i), r->inlined[i]);
    r->inlined = TG_NEW(r->scratch, tg_node *, old->result_count); /* nothing follows that could use a result */
    return NULL;
}

tg_module *tg_cut_into_region(tg_arena *arena, const tg_module *module, const tg_node *owner, int region) {
    tg_module *part = tg_cut_module(arena, module, owner->id + 1, (tg_nodes){0});
    int id = part->main->nodes.count - 1;
    while (!part->main->nodes.items[id]->region_count) id--;
    opening o = {part->main->nodes.items[id], region};
    part->main = tg_rewrite(part, part->main, &(tg_rewrite_rules){.rewrite = open_region, .user = &o});
    return part;
}
