#include "ir/fuse/plan.h"

#include "ir/fuse/in_place.h"

/* Slots are matched by their size with every symbol at this value. Only the newest free ones are considered, which
 * keeps the pass linear and favours memory that is still in cache. */
enum { TYPICAL_SIZE = 64, CANDIDATE_SLOTS = 16 };

typedef struct planner {
    tg_module *module;
    tg_arena *scratch;
    const tg_stage *stage;
    tg_plan *plan;
    const int64_t *typical_symbols;
    TG_LIST(int64_t) typical_bytes; /* by slot */
    TG_LIST(int) free_slots;
    int *last_steps; /* by the id of the node that owns the memory; -1 once it is freed */
    bool *is_taken;  /* by node id: another value is written over it */
    tg_map tenants;
    bool share;
} planner;

/* The smallest free slot that is large enough, or else the largest. */
static int take_free_slot(planner *p, int64_t wanted) {
    int *slots = p->free_slots.items, best = p->free_slots.count - 1;
    for (int i = best - 1; i >= 0 && i >= p->free_slots.count - CANDIDATE_SLOTS; i--) {
        int64_t offered = p->typical_bytes.items[slots[i]], so_far = p->typical_bytes.items[slots[best]];
        if (so_far < wanted ? offered > so_far : offered >= wanted && offered < so_far) best = i;
    }
    int slot = slots[best];
    for (p->free_slots.count--; best < p->free_slots.count; best++) slots[best] = slots[best + 1];
    return slot;
}

bool tg_is_sized_early(const tg_stage *stage, const tg_type *type) {
    if (stage->owner) return tg_shape_static_elements(&type->shape) >= 0;
    return tg_follows_from_inputs(stage->region, type->shape.dims, type->shape.rank);
}

tg_size tg_type_bytes(tg_sizes *sizes, const tg_type *type) {
    return tg_size_mul(sizes, tg_shape_elements(sizes, &type->shape),
                       tg_size_constant(sizes, (int64_t)tg_dtype_size(type->dtype)));
}

static int assign_slot(planner *p, const tg_type *type, bool shares) {
    tg_size bytes = tg_type_bytes(&p->module->sizes, type);
    int64_t typical;
    if (!tg_size_evaluate(bytes, p->typical_symbols, &typical)) typical = INT64_MAX;

    int slot = p->plan->slots.count;
    if (shares && p->free_slots.count) {
        slot = take_free_slot(p, typical);
    } else {
        TG_PUSH(&p->module->arena, &p->plan->slots, (tg_slot){0});
        TG_PUSH(p->scratch, &p->typical_bytes, 0);
    }
    p->typical_bytes.items[slot] = tg_max(p->typical_bytes.items[slot], typical);
    if (!tg_is_sized_early(p->stage, type)) return slot;
    void **known = tg_map_at(p->scratch, &p->tenants, (int[]){slot, bytes->id}, sizeof(int[2]));
    if (!*known) TG_PUSH(&p->module->arena, &p->plan->slots.items[slot].tenant_bytes, bytes);
    *known = p;
    return slot;
}

/* -1 for a loop value that no round changes, and for a result that goes straight to an output. */
static int assign_result_slot(planner *p, const tg_step *step, int result) {
    const tg_node *node = step->node;
    if (tg_output_of_result(p->stage, node, result) >= 0) return -1;
    if (node->op != TG_OP_WHILE) return assign_slot(p, &node->results[result], p->share);
    if (result < node->ints[0] && !tg_stage_delivers(step->branches[0], result + 1)) return -1;
    assign_slot(p, &node->results[result], false);
    return assign_slot(p, &node->results[result], false) - 1;
}

/* The results of one node live and die together. */
static const tg_node *owner_of(const tg_node *node) { return node->op == TG_OP_RESULT ? node->in[0] : node; }

typedef void value_visitor(planner *p, const tg_node *node, int step);

static void visit_reads(planner *p, const tg_step *step, int number, value_visitor *visit) {
    int count = step->group ? step->group->reads.count : step->node->in_count;
    for (int i = 0; i < count; i++)
        visit(p, owner_of(step->group ? step->group->reads.items[i] : step->node->in[i]), number);
}

static void visit_writes(planner *p, const tg_step *step, int number, value_visitor *visit) {
    if (step->node) visit(p, step->node, number);
    for (int i = 0; step->group && i < step->group->stores.count; i++)
        visit(p, step->group->stores.items[i].target, number);
}

static void note_use(planner *p, const tg_node *node, int step) { p->last_steps[node->id] = step; }

static void allocate(planner *p, const tg_node *node, int step) {
    if (tg_node_is(node, TG_SEVERAL_RESULTS)) {
        int *slots = p->plan->result_slots[node->id] = TG_NEW(&p->module->arena, int, node->result_count);
        for (int i = 0; i < node->result_count; i++) slots[i] = assign_result_slot(p, &p->stage->steps.items[step], i);
    } else if (!tg_node_is(node, TG_EFFECT) && p->plan->places[node->id].kind == TG_NOWHERE) {
        p->plan->places[node->id] = (tg_place){TG_IN_SLOT, assign_slot(p, &node->type, p->share)};
    }
}

static void overwrite(planner *p, const tg_node *target, const tg_node *source, tg_place place) {
    p->plan->places[target->id] = place;
    p->plan->overwritten[target->id] = source;
    p->is_taken[source->id] = true;
}

static void take_dying_slots(planner *p, const tg_group *group, int step) {
    const tg_place *places = p->plan->places;
    for (int i = 0; i < group->stores.count; i++) {
        const tg_group_store *store = &group->stores.items[i];
        for (int j = 0; j < group->reads.count && places[store->target->id].kind == TG_NOWHERE; j++) {
            const tg_node *source = group->reads.items[j];
            if (places[source->id].kind == TG_IN_SLOT && p->last_steps[source->id] == step &&
                !p->is_taken[source->id] && tg_may_overwrite(&p->module->sizes, group, store, source))
                overwrite(p, store->target, source, places[source->id]);
        }
    }
}

/* What the last reader of `value` could write over it: `goal`, or else a value of that shape that has no place yet. */
static const tg_node *find_successor(planner *p, const tg_node *value, const tg_node *goal) {
    int last = p->last_steps[value->id];
    const tg_group *group = last < p->stage->steps.count ? p->stage->steps.items[last].group : NULL;
    bool is_read = false;
    for (int i = 0; group && i < group->reads.count; i++) is_read |= group->reads.items[i] == value;
    const tg_node *found = NULL;
    for (int i = 0; is_read && i < group->stores.count && found != goal; i++) {
        const tg_group_store *store = &group->stores.items[i];
        const tg_node *target = store->target;
        bool is_free =
            p->plan->places[target->id].kind == TG_NOWHERE && tg_shape_equal(&target->type.shape, &goal->type.shape);
        if ((target == goal || is_free) && tg_may_overwrite(&p->module->sizes, group, store, value)) found = target;
    }
    return found;
}

/* If each value on the way from an input to an output can be written over the one before, they all get the output's
 * memory. The code is then right whether or not that is also the input's. */
static void update_in_place(planner *p, int input, int output, int first_step) {
    const tg_region *region = p->stage->region;
    const tg_node *start = region->inputs.items[input], *goal = region->outputs.items[output].value, *value = start;
    if (p->last_steps[start->id] < first_step || !tg_shape_equal(&start->type.shape, &goal->type.shape)) return;
    while (value && value != goal) value = find_successor(p, value, goal);
    if (!value) return;
    p->plan->in_place[output] = true;
    for (const tg_node *source = start; source != goal; source = value) {
        value = find_successor(p, source, goal);
        overwrite(p, value, source, (tg_place){TG_IN_OUTPUT, output});
    }
}

static void update_ports_in_place(planner *p) {
    const tg_stage *stage = p->stage;
    const tg_region *region = stage->region;
    const tg_variable_ports *ports = &p->module->variable_ports;
    int first_input = region->inputs.count - ports->count, first_output = region->outputs.count - ports->assigned_count;
    for (int i = 0; !stage->owner && i < ports->assigned_count; i++)
        update_in_place(p, first_input + i, first_output + i, stage->settled_step);
    for (int i = 0; stage->owner && stage->owner->op == TG_OP_WHILE && i < stage->owner->ints[0]; i++)
        if (tg_stage_delivers(stage, i + 1)) update_in_place(p, i, i + 1, 0);
}

static void free_if_dead(planner *p, const tg_node *node, int step) {
    if (p->last_steps[node->id] != step) return;
    p->last_steps[node->id] = -1;
    tg_place place = p->plan->places[node->id];
    if (place.kind == TG_IN_SLOT && !p->is_taken[node->id]) TG_PUSH(p->scratch, &p->free_slots, place.index);
    for (int i = 0; node->op != TG_OP_WHILE && i < node->result_count; i++)
        if (p->plan->result_slots[node->id][i] >= 0)
            TG_PUSH(p->scratch, &p->free_slots, p->plan->result_slots[node->id][i]);
}

/* Last loop first, since one may start from another's results. */
static void keep_first_loop_values(planner *p, const tg_stage *stage) {
    for (int i = stage->steps.count - 1; i >= 0; i--) {
        const tg_node *loop = stage->steps.items[i].node;
        for (int value = 1; loop && loop->op == TG_OP_WHILE && value <= loop->ints[0]; value++) {
            int *last_step = &p->last_steps[owner_of(loop->in[value])->id];
            *last_step = (int)tg_max(*last_step, p->last_steps[loop->id]);
        }
    }
}

static void assign_slots(planner *p, const tg_stage *stage) {
    for (int i = 0; i < stage->steps.count; i++) {
        visit_writes(p, &stage->steps.items[i], i, note_use);
        visit_reads(p, &stage->steps.items[i], i, note_use);
    }
    for (int i = 0; i < stage->region->outputs.count; i++)
        note_use(p, owner_of(stage->region->outputs.items[i].value), stage->steps.count);
    keep_first_loop_values(p, stage);
    if (p->share) update_ports_in_place(p);
    for (int i = 0; i < stage->steps.count; i++) {
        if (p->share && stage->steps.items[i].group) take_dying_slots(p, stage->steps.items[i].group, i);
        visit_writes(p, &stage->steps.items[i], i, allocate);
        visit_writes(p, &stage->steps.items[i], i, free_if_dead);
        visit_reads(p, &stage->steps.items[i], i, free_if_dead);
    }
}

static void place_ports(tg_plan *plan, const tg_stage *stage) {
    const tg_region *region = stage->region;
    for (int i = 0; i < region->inputs.count; i++)
        plan->places[region->inputs.items[i]->id] = (tg_place){TG_IN_INPUT, i};
    for (int i = 0; i < region->outputs.count; i++)
        if (tg_stage_delivers(stage, i)) plan->places[region->outputs.items[i].value->id] = (tg_place){TG_IN_OUTPUT, i};
}

static void place_constants_and_results(tg_plan *plan, const tg_stage *stage) {
    const tg_region *region = stage->region;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        if (node->op == TG_OP_CONSTANT) plan->places[id].kind = TG_IN_CONSTANT;
        if (node->op != TG_OP_RESULT) continue;
        tg_place_kind kind = node->in[0]->op == TG_OP_WHILE ? TG_IN_LOOP : TG_IN_SLOT;
        int output = tg_output_of_result(stage, node->in[0], node->ints[0]);
        plan->places[id] = output >= 0 ? (tg_place){TG_IN_OUTPUT, output}
                                       : (tg_place){kind, plan->result_slots[node->in[0]->id][node->ints[0]]};
    }
}

static int plan_stage(tg_module *module, tg_stage *stage, bool share, int first_slot) {
    tg_arena *arena = &module->arena, *scratch = tg_arena_child(arena);
    int node_count = stage->region->nodes.count;
    tg_plan *plan = stage->plan = TG_NEW(arena, tg_plan, 1);
    *plan = (tg_plan){.places = TG_NEW(arena, tg_place, node_count),
                      .result_slots = TG_NEW(arena, int *, node_count),
                      .overwritten = TG_NEW(arena, const tg_node *, node_count),
                      .in_place = TG_NEW(arena, bool, stage->region->outputs.count),
                      .first_slot = first_slot};
    int64_t *typical_symbols = TG_NEW(scratch, int64_t, module->sizes.symbols.count);
    for (int i = 0; i < module->sizes.symbols.count; i++) typical_symbols[i] = TYPICAL_SIZE;
    planner p = {.module = module,
                 .scratch = scratch,
                 .stage = stage,
                 .plan = plan,
                 .typical_symbols = typical_symbols,
                 .last_steps = TG_NEW(scratch, int, node_count),
                 .is_taken = TG_NEW(scratch, bool, node_count),
                 .share = share};

    place_ports(plan, stage);
    assign_slots(&p, stage);
    place_constants_and_results(plan, stage);
    tg_arena_deinit(scratch);

    int next_slot = first_slot + plan->slots.count;
    for (int i = 0; i < stage->steps.count; i++) {
        const tg_step *step = &stage->steps.items[i];
        for (int branch = 0; step->node && branch < step->node->region_count; branch++)
            next_slot = plan_stage(module, step->branches[branch], share, next_slot);
    }
    return next_slot;
}

int tg_plan_memory(tg_module *module, tg_stage *stage, bool share) {
    tg_variable_ports *ports = &module->variable_ports;
    if (share && ports->assigned_count) {
        tg_arena *scratch = tg_arena_child(&module->arena);
        tg_defer_assignments(scratch, stage, ports->assigned_count);
        tg_arena_deinit(scratch);
    }
    int slot_count = plan_stage(module, stage, share, 0);
    ports->in_place = stage->plan->in_place + stage->region->outputs.count - ports->assigned_count;
    return slot_count;
}
