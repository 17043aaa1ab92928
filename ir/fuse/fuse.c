/* One sweep from the last node to the first. When it reaches a node, all of its consumers have been placed, so it is
 * known which groups need which of its elements. The node is then computed at each of those accesses, or stored by
 * the earliest of those groups, or made the root of a new one.
 * A group runs where its root stood, and only ever takes in earlier nodes, so no cycle can form. */
#include <limits.h>
#include <string.h>

#include "ir/fuse/access.h"

static void add_access(tg_fuser *f, const tg_node *node, const tg_access *access) {
    struct {
        const tg_node *node;
        tg_access access;
    } key = {node, *access};
    void **seen = tg_map_at(f->scratch, &f->seen_accesses, &key, sizeof key);
    if (*seen) return;
    *seen = f;
    TG_PUSH(f->scratch, &f->demands[node->id].accesses, *access);
}

static void demand_memory(tg_fuser *f, const tg_node *node, int position, const char *reason) {
    tg_demand *demand = &f->demands[node->id];
    if (demand->in_memory && demand->needed_at < position) return;
    demand->in_memory = reason;
    demand->needed_at = position;
}

static void add_member(tg_fuser *f, tg_group *group, const tg_node *node) {
    if (!group->members.count || group->members.items[group->members.count - 1] != node)
        TG_PUSH(f->arena, &group->members, node);
}

/* A reduction that is broadcast back runs along the very axis that it is broadcast over. Its operand is then indexed
 * as the group's other values are, which is what makes softmax one kernel. */
static tg_size sweep_counter(tg_fuser *f, const tg_node *node, const tg_access *access) {
    tg_group *group = &access->by->group;
    if (group->sweep == TG_NO_AXIS) {
        tg_axis_set repeated = access->by->domain & ~tg_index_axes(&access->index);
        group->sweep = repeated ? __builtin_ctzll(repeated) : group->axis_count++;
        group->extents[group->sweep] = tg_inner_extent(node);
    }
    return tg_size_axis(f->sizes, group->sweep, group->extents[group->sweep]);
}

/* Stands for the index that a gather will load. */
static tg_size gathered_index(tg_fuser *f, const tg_node *node, const tg_access *access) {
    tg_index source = tg_operand_index(f->sizes, node, 1, &access->index, NULL);
    return tg_size_loaded(f->sizes, TG_NEW(f->arena, char, 1), tg_index_axes(&source), tg_inner_extent(node));
}

/* For what a group reads in no fixed order: an earlier step stores it. */
static void demand_whole(tg_fuser *f, const tg_node *node, tg_group *group, const char *reason) {
    node = tg_node_unshaped(node);
    demand_memory(f, node, group->position - 1, reason);
    TG_PUSH(f->arena, &group->reads, node);
}

/* The group has a loop over the segments or one over their rows, and gets the other. */
static void sweep_segments(tg_fuser *f, const tg_node *node, const tg_access *access) {
    tg_group *group = &access->by->group;
    int known = (int)access->index.at[0]->value, added = group->axis_count++;
    bool reduces = node->op == TG_OP_SEGMENT_REDUCE;
    group->splits = tg_node_unshaped(node->in[1]);
    group->segment = reduces ? known : added;
    group->sweep = reduces ? added : known;
    tg_size count = tg_size_sub(f->sizes, node->in[1]->type.shape.dims[0], tg_size_constant(f->sizes, 1));
    group->extents[added] = node->op == TG_OP_SEGMENT_SCAN ? count : tg_inner_extent(node);
    demand_whole(f, node->in[1], group, "it bounds a kernel's loops");
}

static tg_size segment_counter(tg_fuser *f, const tg_node *node, const tg_access *access) {
    tg_group *group = &access->by->group;
    if (!group->splits) sweep_segments(f, node, access);
    if (node->op == TG_OP_SEGMENT_SCAN) group->scan = node;
    access->by->has_segment_results |= node->op == TG_OP_SEGMENT_REDUCE;
    int axis = tg_operand_axis(group, node);
    return tg_size_axis(f->sizes, axis, group->extents[axis]);
}

static void sweep_with_scan(const tg_node *scan, const tg_access *access) {
    tg_size counter = access->index.at[scan->ints[1]];
    access->by->group.scan = scan;
    if (counter->kind == TG_SIZE_AXIS) access->by->group.sweep = (int)counter->value;
}

static bool may_overlap(const tg_node *window) {
    return window->sizes[0]->highest > 1 && window->sizes[1]->highest - 1 > (window->ints[1] - 1) / window->ints[2];
}

/* Computes the node at this access, which passes the need on to its operands. */
static void compute_at(tg_fuser *f, const tg_node *node, const tg_access *access) {
    tg_open_group *open = access->by;
    add_member(f, &open->group, node);
    if (tg_node_is(node, TG_VIEW))
        open->view_count += node->in_count;
    else
        open->op_count++;

    bool contracts = node->op == TG_OP_CONTRACT, gathers = node->op == TG_OP_GATHER, sorts = node->op == TG_OP_ARGSORT;
    tg_size inner = NULL;
    if (contracts || sorts || tg_node_is(node, TG_REDUCTION)) inner = sweep_counter(f, node, access);
    if (contracts) open->group.contraction = node;
    if (sorts) open->group.sort = node;
    if (gathers) inner = gathered_index(f, node, access);
    if (node->op == TG_OP_SCAN) sweep_with_scan(node, access);
    if (tg_leaves_division(f, node, access)) f->demands[node->in[0]->id].is_read_flat = true;
    if (node->op == TG_OP_SEARCH) demand_whole(f, node->in[0], &open->group, "a search probes it");
    if (tg_node_is(node, TG_SEGMENTED)) inner = segment_counter(f, node, access);

    bool first_is_placed = node->op == TG_OP_SEARCH || node->op == TG_OP_SCATTER;
    for (int i = first_is_placed; i < node->in_count - tg_node_is(node, TG_SEGMENTED); i++) {
        tg_access operand = *access;
        operand.index = tg_operand_index(f->sizes, node, i, &access->index, inner);
        operand.conditional |= node->op == TG_OP_CONCAT || ((node->op == TG_OP_PAD || gathers) && i == 0);
        operand.conditional |= sorts || node->op == TG_OP_SCATTER || (node->op == TG_OP_SCAN && i == 1);
        operand.parted |= tg_parts_fast_axis(node, access);
        operand.multiplied |= contracts;
        operand.windowed |= node->op == TG_OP_WINDOW && (access->multiplied || may_overlap(node));
        add_access(f, node->in[i], &operand);
    }
}

static void add_store(tg_fuser *f, const tg_node *node, const tg_access *access) {
    tg_group_store store = {node, node, access->index, tg_index_offset(f->sizes, &access->index, &node->type.shape)};
    TG_PUSH(f->arena, &access->by->group.stores, store);
    f->stage->writers[node->id] = &access->by->group;
    access->by->has_segment_results |= store.offset->axes & tg_axis_bit(access->by->group.segment);
}

static bool can_store_through(const tg_fuser *f, const tg_node *view) {
    const tg_node *operand = view->in[0];
    return f->enabled && f->traits[operand->id].use_count == 1 && !tg_node_is_resident(operand);
}

static const tg_node *skip_reshapes(const tg_fuser *f, const tg_node *node) {
    while (node->op == TG_OP_RESHAPE && can_store_through(f, node)) node = node->in[0];
    return node;
}

/* A reshape, and below it a transpose that keeps rows whole, only change where elements go. Folding them into the
 * store lets the group loop as the value underneath would, which a contraction needs. */
static tg_group_store store_through_views(tg_fuser *f, const tg_node *target) {
    const tg_node *laid_out = skip_reshapes(f, target);
    int last = laid_out->type.shape.rank - 1;
    bool permuted =
        laid_out->op == TG_OP_TRANSPOSE && last >= 0 && laid_out->ints[last] == last && can_store_through(f, laid_out);

    tg_group_store store = {.target = target, .source = permuted ? laid_out->in[0] : laid_out};
    store.index = tg_index_identity(f->sizes, &store.source->type.shape);
    tg_index placed = store.index;
    for (int axis = 0; permuted && axis <= last; axis++) placed.at[axis] = store.index.at[laid_out->ints[axis]];
    store.offset = tg_index_offset(f->sizes, &placed, &laid_out->type.shape);
    return store;
}

/* Adds a group that loops over `shape`, before all that there are. Returns the access of its store. */
static tg_access open_group(tg_fuser *f, const tg_group_store *store, const tg_shape *shape) {
    tg_open_group *open = f->newest = TG_NEW(f->arena, tg_open_group, 1);
    tg_group *group = &open->group;
    *group = (tg_group){
        .position = store->target->id, .axis_count = shape->rank, .sweep = TG_NO_AXIS, .segment = TG_NO_AXIS};
    for (int axis = 0; axis < shape->rank; axis++) group->extents[axis] = shape->dims[axis];
    open->domain = tg_index_axes(&store->index);
    TG_PUSH(f->arena, &group->stores, *store);
    TG_PUSH(f->arena, &f->stage->steps, (tg_step){.group = group});
    if (!f->stage->writers[store->target->id]) f->stage->writers[store->target->id] = group;
    return (tg_access){.by = open, .index = store->index};
}

static void add_views(tg_fuser *f, const tg_access *access, const tg_node *top, const tg_node *source) {
    for (const tg_node *view = top; view != source; view = view->in[0]) add_member(f, &access->by->group, view);
}

/* Fills the memory of `root` with the elements of `value`. */
static void start_filling(tg_fuser *f, const tg_node *root, const tg_node *value) {
    tg_group_store store = store_through_views(f, value);
    store.target = root;
    tg_access access = open_group(f, &store, &store.source->type.shape);
    add_views(f, &access, value, store.source);
    if (store.source == root)
        compute_at(f, root, &access);
    else
        add_access(f, store.source, &access);
}

/* The scatter that `value` is, or is a reshape of, if it can be made in that value's memory. */
static const tg_node *scatter_within(const tg_fuser *f, const tg_node *value) {
    value = skip_reshapes(f, value);
    return value->op == TG_OP_SCATTER ? value : NULL;
}

static const tg_node *previous_scatter(const tg_fuser *f, const tg_node *scatter) {
    return can_store_through(f, scatter) ? scatter_within(f, scatter->in[0]) : NULL;
}

/* A chain of scatters all work in the memory of `root`. Returns the target of the first. */
static const tg_node *start_scatters(tg_fuser *f, const tg_node *root, const tg_node *last) {
    const tg_node *first = last, *value = root;
    while (previous_scatter(f, first)) first = previous_scatter(f, first);
    for (const tg_node *scatter = last; scatter; scatter = previous_scatter(f, scatter)) {
        const tg_shape *updates = &scatter->in[2]->type.shape;
        tg_group_store store = {.target = root, .source = scatter, .index = tg_index_identity(f->sizes, updates)};
        tg_access access = open_group(f, &store, updates);
        access.by->group.scatter = scatter;
        access.by->group.sweep = 0;
        access.by->updated = tg_node_unshaped(first->in[0]);
        add_views(f, &access, value, scatter);
        compute_at(f, scatter, &access);
        value = scatter->in[0];
    }
    return value;
}

static void start_group(tg_fuser *f, const tg_node *root) {
    const tg_node *scatter = scatter_within(f, root);
    start_filling(f, root, scatter ? start_scatters(f, root, scatter) : root);
}

static bool is_plain_map(const tg_fuser *f, const tg_node *node) {
    const tg_node_traits *traits = &f->traits[node->id];
    return tg_node_is(node, TG_IS_ELEMENTWISE) && !traits->after_reduction && !traits->after_contraction;
}

/* The tail of a contraction starts a group of its own, which the contraction is sure to join. But outputs that follow
 * from one another, as an optimizer's slots and weight do, are one tail, and so are a value and its narrow copy. */
static bool may_share_tail(const tg_node *node, const tg_demand *demand, const tg_group *host) {
    const tg_node *stored = host->stores.items[0].source;
    if (host->sweep != TG_NO_AXIS || host->scan) return false;
    return (demand->in_memory && demand->needed_at == INT_MAX) ||
           (tg_node_rounds_to_halves(stored) && stored->in[0] == node);
}

/* Finds an existing group that can store the node before anything else needs it: its earliest consumer, or, for a
 * node that has none, a map of the same shape, with which it may share producers. */
static bool find_host(tg_fuser *f, const tg_node *node, tg_access *out_access) {
    const tg_demand *demand = &f->demands[node->id];
    if (!f->enabled) return false;
    if (demand->accesses.count == 0) {
        const tg_node *sibling = f->newest ? f->newest->group.stores.items[0].source : NULL;
        if (!sibling || !is_plain_map(f, node) || !is_plain_map(f, sibling) ||
            !tg_shape_equal(&sibling->type.shape, &node->type.shape))
            return false;
        *out_access = (tg_access){.by = f->newest, .index = f->newest->group.stores.items[0].index};
    } else {
        const tg_access *accesses = demand->accesses.items;
        int earliest = 0, ties = 0;
        for (int i = 1; i < demand->accesses.count; i++) {
            int order = accesses[i].by->group.position - accesses[earliest].by->group.position;
            ties = order < 0 ? 0 : ties + (order == 0);
            if (order < 0) earliest = i;
        }
        if (ties) return false;
        *out_access = accesses[earliest];
    }
    if (demand->in_memory && demand->needed_at < out_access->by->group.position) return false;
    if (f->traits[node->id].after_contraction && !may_share_tail(node, demand, &out_access->by->group)) return false;
    return tg_access_covers(out_access, node) && !tg_fusion_objection(f, node, out_access);
}

static const char *reason_to_store(const tg_fuser *f, const tg_node *node) {
    const tg_demand *demand = &f->demands[node->id];
    const char *reason = demand->in_memory ? demand->in_memory : tg_duplication_objection(f, node);
    if (!reason && demand->is_read_flat) reason = "its reshape would leave a division on the vector axis";
    for (int i = 0; i < demand->accesses.count && !reason; i++)
        reason = tg_fusion_objection(f, node, &demand->accesses.items[i]);
    return reason;
}

static void place_value(tg_fuser *f, const tg_node *node) {
    const tg_demand *demand = &f->demands[node->id];
    if (!tg_node_is_resident(node)) {
        const char *reason = f->stage->reasons[node->id] = reason_to_store(f, node);
        tg_access host;
        if (!reason) {
            for (int i = 0; i < demand->accesses.count; i++) compute_at(f, node, &demand->accesses.items[i]);
            return;
        }
        if (find_host(f, node, &host)) {
            add_store(f, node, &host);
            compute_at(f, node, &host);
        } else {
            start_group(f, node);
        }
    }
    for (int i = 0; i < demand->accesses.count; i++) {
        const tg_access *access = &demand->accesses.items[i];
        tg_group *reader = &access->by->group;
        if (reader == f->stage->writers[node->id]) continue;
        TG_PUSH(f->arena, &reader->reads, node);
        if (!access->conditional) TG_PUSH(f->arena, &reader->plain_loads, (tg_group_load){node, access->index});
    }
}

bool tg_stage_delivers(const tg_stage *stage, int output) {
    if (!stage->owner || stage->owner->op != TG_OP_WHILE) return true;
    const tg_region *body = stage->region;
    return output > 0 && output <= stage->owner->ints[0] &&
           body->outputs.items[output].value != body->inputs.items[output - 1];
}

/* The branches of a cond can fill an output whose sizes are known before they run. */
static bool leave_to_branches(tg_arena *arena, tg_stage *stage, const tg_node *value, int output) {
    if (value->op != TG_OP_RESULT || value->in[0]->op != TG_OP_COND) return false;
    const tg_node *cond = value->in[0];
    for (int axis = 0; axis < value->type.shape.rank; axis++)
        if (!tg_is_bound_before(cond, value->type.shape.dims[axis])) return false;
    if (tg_output_of_result(stage, cond, value->ints[0]) >= 0) return false;
    int **outputs = &stage->result_outputs[cond->id];
    if (!*outputs) *outputs = memset(TG_NEW(arena, int, cond->result_count), -1, cond->result_count * sizeof(int));
    (*outputs)[value->ints[0]] = output;
    return true;
}

/* A delivered output needs memory of its own that a step fills. Where it would have none, it becomes a copy. */
static void separate_outputs(tg_module *module, tg_stage *stage, tg_region *region, tg_arena *scratch) {
    bool *taken = TG_NEW(scratch, bool, region->nodes.count);
    stage->result_outputs = TG_NEW(&module->arena, int *, region->nodes.count);
    for (int i = 0; i < region->outputs.count; i++) {
        tg_node *value = region->outputs.items[i].value;
        if (!tg_stage_delivers(stage, i) || leave_to_branches(&module->arena, stage, value, i)) continue;
        if (taken[value->id] || tg_node_is_resident(value)) {
            tg_builder b = {module, region, value->origin};
            tg_node copy = {.op = TG_OP_RESHAPE, .type = value->type, .in = &value, .in_count = 1};
            region->outputs.items[i].value = tg_node_add(&b, &copy);
        }
        taken[value->id] = true;
    }
}

static tg_stage *fuse_region(tg_module *module, const tg_node *owner, tg_region *region, bool enabled);

static void place_host_step(tg_fuser *f, tg_module *module, const tg_node *node) {
    tg_step step = {.node = node, .branches = TG_NEW(f->arena, tg_stage *, node->region_count)};
    for (int i = 0; i < node->region_count; i++)
        step.branches[i] = fuse_region(module, node, node->regions[i], f->enabled);
    const char *reason = tg_arena_printf(f->arena, "a %s reads it", tg_primitives[node->op].name);
    for (int i = 0; i < node->in_count; i++) demand_memory(f, node->in[i], node->id, reason);
    TG_PUSH(f->arena, &f->stage->steps, step);
}

static void reverse_steps(tg_stage *stage) {
    for (int first = 0, last = stage->steps.count - 1; first < last; first++, last--) {
        tg_step step = stage->steps.items[first];
        stage->steps.items[first] = stage->steps.items[last];
        stage->steps.items[last] = step;
    }
}

static tg_stage *fuse_region(tg_module *module, const tg_node *owner, tg_region *region, bool enabled) {
    tg_arena *arena = &module->arena, *scratch = tg_arena_child(arena);
    tg_stage *stage = TG_NEW(arena, tg_stage, 1);
    *stage = (tg_stage){.region = region, .owner = owner, .settled_step = INT_MAX};
    separate_outputs(module, stage, region, scratch);
    int node_count = region->nodes.count;
    stage->writers = TG_NEW(arena, const tg_group *, node_count);
    stage->reasons = TG_NEW(arena, const char *, node_count);
    tg_fuser f = {.sizes = &module->sizes,
                  .arena = arena,
                  .scratch = scratch,
                  .stage = stage,
                  .traits = tg_find_traits(scratch, region),
                  .demands = TG_NEW(scratch, tg_demand, node_count),
                  .enabled = enabled};

    for (int i = 0; i < region->outputs.count; i++)
        demand_memory(&f, region->outputs.items[i].value, INT_MAX, "it is an output");
    for (int id = node_count - 1; id >= 0; id--) {
        const tg_node *node = region->nodes.items[id];
        if (node->op == TG_OP_CHECK || tg_node_is(node, TG_SEVERAL_RESULTS))
            place_host_step(&f, module, node);
        else if (node->op != TG_OP_REQUIRE)
            place_value(&f, node);
    }
    reverse_steps(stage);
    tg_arena_deinit(scratch);
    return stage;
}

tg_stage *tg_fuse(tg_module *module, bool enabled) { return fuse_region(module, NULL, module->main, enabled); }
