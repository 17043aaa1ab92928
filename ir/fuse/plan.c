#include "ir/fuse/plan.h"

/* Slots are matched by their size with every symbol at this value. Only the newest free ones are considered, which
 * keeps the pass linear and favours memory that is still in cache. */
enum { TYPICAL_SIZE = 64, CANDIDATE_SLOTS = 16 };

typedef struct planner {
    tg_module *module;
    tg_arena *scratch;
    tg_plan *plan;
    const int64_t *typical_symbols;
    TG_LIST(int64_t) typical_bytes; /* by slot */
    TG_LIST(int) free_slots;
    int *last_steps; /* by the id of the node that owns the memory; -1 once it is freed */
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

static int assign_slot(planner *p, const tg_type *type) {
    tg_sizes *sizes = &p->module->sizes;
    tg_size bytes = tg_size_mul(sizes, tg_shape_elements(sizes, &type->shape),
                                tg_size_constant(sizes, (int64_t)tg_dtype_size(type->dtype)));
    int64_t typical;
    if (!tg_size_evaluate(bytes, p->typical_symbols, &typical)) typical = INT64_MAX;

    int slot = p->plan->slots.count;
    if (p->share && p->free_slots.count) {
        slot = take_free_slot(p, typical);
    } else {
        TG_PUSH(&p->module->arena, &p->plan->slots, (tg_slot){0});
        TG_PUSH(p->scratch, &p->typical_bytes, 0);
    }
    p->typical_bytes.items[slot] = tg_max(p->typical_bytes.items[slot], typical);
    void **known = tg_map_at(p->scratch, &p->tenants, (int[]){slot, bytes->id}, sizeof(int[2]));
    if (!*known) TG_PUSH(&p->module->arena, &p->plan->slots.items[slot].tenant_bytes, bytes);
    *known = p;
    return slot;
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
    (void)step;
    if (tg_node_is(node, TG_SEVERAL_RESULTS)) {
        int *slots = p->plan->result_slots[node->id] = TG_NEW(&p->module->arena, int, tg_node_result_count(node));
        for (int i = 0; i < tg_node_result_count(node); i++)
            slots[i] = assign_slot(p, &node->regions[0]->outputs.items[i].value->type);
    } else if (!tg_node_is(node, TG_EFFECT) && p->plan->places[node->id].kind == TG_NOWHERE) {
        p->plan->places[node->id] = (tg_place){TG_IN_SLOT, assign_slot(p, &node->type)};
    }
}

static void free_if_dead(planner *p, const tg_node *node, int step) {
    if (p->last_steps[node->id] != step) return;
    p->last_steps[node->id] = -1;
    tg_place place = p->plan->places[node->id];
    if (place.kind == TG_IN_SLOT) TG_PUSH(p->scratch, &p->free_slots, place.index);
    for (int i = 0; p->plan->result_slots[node->id] && i < tg_node_result_count(node); i++)
        TG_PUSH(p->scratch, &p->free_slots, p->plan->result_slots[node->id][i]);
}

static void assign_slots(planner *p, const tg_stage *stage) {
    for (int i = 0; i < stage->steps.count; i++) {
        visit_writes(p, &stage->steps.items[i], i, note_use);
        visit_reads(p, &stage->steps.items[i], i, note_use);
    }
    for (int i = 0; i < stage->steps.count; i++) {
        visit_writes(p, &stage->steps.items[i], i, allocate);
        visit_writes(p, &stage->steps.items[i], i, free_if_dead);
        visit_reads(p, &stage->steps.items[i], i, free_if_dead);
    }
}

static void place_ports(tg_plan *plan, const tg_region *region) {
    for (int i = 0; i < region->inputs.count; i++)
        plan->places[region->inputs.items[i]->id] = (tg_place){TG_IN_INPUT, i};
    for (int i = 0; i < region->outputs.count; i++)
        plan->places[region->outputs.items[i].value->id] = (tg_place){TG_IN_OUTPUT, i};
}

static void place_constants_and_results(tg_plan *plan, const tg_region *region) {
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        if (node->op == TG_OP_CONSTANT) plan->places[id].kind = TG_IN_CONSTANT;
        if (node->op == TG_OP_RESULT)
            plan->places[id] = (tg_place){TG_IN_SLOT, plan->result_slots[node->in[0]->id][node->ints[0]]};
    }
}

static int plan_stage(tg_module *module, tg_stage *stage, bool share, int first_slot) {
    tg_arena *arena = &module->arena, *scratch = tg_arena_child(arena);
    int node_count = stage->region->nodes.count;
    tg_plan *plan = stage->plan = TG_NEW(arena, tg_plan, 1);
    *plan = (tg_plan){.places = TG_NEW(arena, tg_place, node_count),
                      .result_slots = TG_NEW(arena, int *, node_count),
                      .first_slot = first_slot};
    int64_t *typical_symbols = TG_NEW(scratch, int64_t, module->sizes.symbols.count);
    for (int i = 0; i < module->sizes.symbols.count; i++) typical_symbols[i] = TYPICAL_SIZE;
    planner p = {.module = module,
                 .scratch = scratch,
                 .plan = plan,
                 .typical_symbols = typical_symbols,
                 .last_steps = TG_NEW(scratch, int, node_count),
                 .share = share};

    place_ports(plan, stage->region);
    assign_slots(&p, stage);
    place_constants_and_results(plan, stage->region);
    tg_arena_deinit(scratch);

    int next_slot = first_slot + plan->slots.count;
    for (int i = 0; i < stage->steps.count; i++) {
        const tg_step *step = &stage->steps.items[i];
        for (int branch = 0; step->node && branch < step->node->region_count; branch++)
            next_slot = plan_stage(module, step->branches[branch], share, next_slot);
    }
    return next_slot;
}

int tg_plan_memory(tg_module *module, tg_stage *stage, bool share) { return plan_stage(module, stage, share, 0); }
