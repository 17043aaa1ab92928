#include "ir/fuse/in_place.h"

#include "ir/fuse/plan.h"

/* A sweep may read an element again after storing it, but a contraction stores only when its sweep is over. */
bool tg_may_overwrite(tg_sizes *sizes, const tg_group *group, const tg_group_store *store, const tg_node *source) {
    const tg_type *type = &store->target->type;
    if ((group->sweep != TG_NO_AXIS && !group->contraction) || group->scan || group->scatter || group->links.count ||
        tg_dtype_size(type->dtype) != tg_dtype_size(source->type.dtype) ||
        tg_type_bytes(sizes, type) != tg_type_bytes(sizes, &source->type))
        return false;
    int other_reads = 0;
    for (int i = 0; i < group->reads.count; i++) other_reads += group->reads.items[i] == source;
    for (int i = 0; i < group->plain_loads.count; i++) {
        const tg_group_load *load = &group->plain_loads.items[i];
        other_reads -=
            load->node == source && tg_index_offset(sizes, &load->index, &source->type.shape) == store->offset;
    }
    return other_reads == 0;
}

bool tg_group_only_copies(const tg_group *group) {
    for (int i = 0; i < group->members.count; i++)
        if (group->members.items[i]->op != TG_OP_RESHAPE) return false;
    return group->stores.count == 1 && group->reads.count == 1;
}

/* Marks are by node id. */
static bool writes_marked(const tg_group *group, const bool *marks) {
    for (int i = 0; i < group->stores.count; i++)
        if (marks[group->stores.items[i].target->id]) return true;
    return false;
}

static bool reads_marked(const tg_group *group, const bool *marks) {
    for (int i = 0; i < group->reads.count; i++)
        if (marks[group->reads.items[i]->id]) return true;
    return false;
}

static void mark_writes(const tg_group *group, bool *marks) {
    for (int i = 0; i < group->stores.count; i++) marks[group->stores.items[i].target->id] = true;
}

/* The values that the host's own steps need, which are all that can fail on data. */
static const bool *find_urgent(tg_arena *scratch, const tg_stage *stage) {
    bool *urgent = TG_NEW(scratch, bool, stage->region->nodes.count);
    for (int at = stage->steps.count - 1; at >= 0; at--) {
        const tg_step *step = &stage->steps.items[at];
        for (int i = 0; step->node && i < step->node->in_count; i++) urgent[step->node->in[i]->id] = true;
        if (!step->group || !writes_marked(step->group, urgent)) continue;
        for (int i = 0; i < step->group->reads.count; i++) urgent[step->group->reads.items[i]->id] = true;
    }
    return urgent;
}

void tg_defer_assignments(tg_arena *scratch, tg_stage *stage, int assigned_count) {
    const tg_region *region = stage->region;
    const bool *urgent = find_urgent(scratch, stage);
    bool *late = TG_NEW(scratch, bool, region->nodes.count);
    for (int i = region->outputs.count - assigned_count; i < region->outputs.count; i++)
        late[region->outputs.items[i].value->id] = true;
    TG_LIST(tg_step) deferred = {0};
    int kept = 0;
    stage->settled_step = 0;
    for (int at = 0; at < stage->steps.count; at++) {
        tg_step step = stage->steps.items[at];
        const tg_group *group = step.group;
        if (group && !writes_marked(group, urgent) && (writes_marked(group, late) || reads_marked(group, late))) {
            mark_writes(group, late);
            TG_PUSH(scratch, &deferred, step);
            continue;
        }
        stage->steps.items[kept++] = step;
        if (step.node) stage->settled_step = kept;
    }
    for (int i = 0; i < deferred.count; i++) stage->steps.items[kept++] = deferred.items[i];
}
