#include "ir/ports.h"

#include <string.h>

#include "ir/passes/rewrite.h"
#include "ir/state.h"

static void add_ports(tg_arena *arena, const tg_module *module, bool assigned, tg_region *region,
                      tg_variable_ports *ports) {
    for (int i = 0; i < module->variables.count; i++) {
        const tg_variable_use *use = &module->variables.items[i];
        if ((use->current != use->input) != assigned) continue;
        ports->variables[ports->count++] = use->variable;
        TG_PUSH(arena, &region->inputs, use->input);
        if (assigned) TG_PUSH(arena, &region->outputs, (tg_region_output){use->input->text, use->current});
    }
}

const tg_region *tg_main_with_variables(tg_arena *arena, const tg_module *module, tg_variable_ports *out_ports) {
    const tg_region *main = module->main;
    *out_ports = module->variable_ports;
    if (!module->variables.count) return main;
    tg_region *region = TG_NEW(arena, tg_region, 1);
    region->nodes = main->nodes;
    for (int i = 0; i < main->inputs.count; i++)
        if (!tg_variable_of_input(module, main->inputs.items[i]))
            TG_PUSH(arena, &region->inputs, main->inputs.items[i]);
    for (int i = 0; i < main->outputs.count; i++) TG_PUSH(arena, &region->outputs, main->outputs.items[i]);
    *out_ports = (tg_variable_ports){.variables = TG_NEW(arena, tg_variable *, module->variables.count)};
    add_ports(arena, module, true, region, out_ports);
    out_ports->assigned_count = out_ports->count;
    add_ports(arena, module, false, region, out_ports);
    return region;
}

tg_variable *tg_variable_at_input(const tg_module *module, int input) {
    int first = module->main->inputs.count - module->variable_ports.count;
    return input < first ? NULL : module->variable_ports.variables[input - first];
}

tg_variable *tg_variable_at_output(const tg_module *module, int output) {
    int first = module->main->outputs.count - module->variable_ports.assigned_count;
    return output < first ? NULL : module->variable_ports.variables[output - first];
}

static tg_node *freeze(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    tg_variable *const *by_id = r->rules->user;
    if (r->b.region->parent || !by_id[old->id]) return tg_rewrite_keep(r, proto);
    return tg_build_constant(&r->b, tg_variable_on_host(r->scratch, by_id[old->id]));
}

void tg_freeze_variables(tg_module *module) {
    const tg_variable_ports *ports = &module->variable_ports;
    if (!ports->count) return;
    tg_region *main = module->main;
    tg_variable **by_id = TG_NEW(&module->arena, tg_variable *, main->nodes.count);
    for (int i = ports->count - 1; i >= 0; i--)
        by_id[main->inputs.items[--main->inputs.count]->id] = ports->variables[i];
    module->main = tg_rewrite(module, main, &(tg_rewrite_rules){.rewrite = freeze, .user = (void *)by_id});
    module->variable_ports = (tg_variable_ports){0};
}

tg_tensor *tg_variable_on_host(tg_arena *arena, tg_variable *variable) {
    tg_tensor *tensor = tg_arena_own_tensor(arena, tg_variable_get(variable));
    if (!tg_tensor_device(tensor)) return tensor;
    return tg_arena_own_tensor(arena, tg_tensor_to_host(tensor, &arena->allocator, &arena->trap->error));
}

const char *tg_unique_variable_name(tg_arena *arena, tg_map *taken, const tg_variable *variable) {
    const char *own = tg_variable_name(variable), *name = tg_arena_printf(arena, "%s", own);
    int *repeats = tg_map_get(taken, own, strlen(own));
    while (tg_map_get(taken, name, strlen(name))) name = tg_arena_printf(arena, "%s_%d", own, ++*repeats);
    *tg_map_at(arena, taken, name, strlen(name)) = TG_NEW(arena, int, 1);
    return name;
}
