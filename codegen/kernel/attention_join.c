/* Finds the groups that make up attention: two contractions, and all that lies between them. It tries lowering them as
 * one kernel, whose expressions then tell whether they are attention (attention_match.c). */
#include "codegen/kernel/kernel.h"

enum { MOST_NEARBY = 16 };

typedef struct finder {
    tg_arena *arena, *scratch;
    tg_kernels trials;
    tg_stage *stage;
    tg_kernel_test *serves;
    int *read_counts; /* by node id */
    bool *is_joined;  /* by the id of a group's first store */
} finder;

typedef struct groups {
    const tg_group *items[MOST_NEARBY]; /* in the order that they run */
    int count;
} groups;

static void count_reads(finder *f) {
    const tg_stage *stage = f->stage;
    for (int at = 0; at < stage->steps.count; at++) {
        const tg_step *step = &stage->steps.items[at];
        for (int i = 0; step->node && i < step->node->in_count; i++) f->read_counts[step->node->in[i]->id]++;
        for (int i = 0; step->group && i < step->group->reads.count; i++)
            f->read_counts[step->group->reads.items[i]->id]++;
    }
    for (int i = 0; i < stage->region->outputs.count; i++) f->read_counts[stage->region->outputs.items[i].value->id]++;
}

static bool contains(const groups *set, const tg_group *group) {
    for (int i = 0; i < set->count; i++)
        if (set->items[i] == group) return true;
    return false;
}

static void insert(groups *set, const tg_group *group) {
    int at = set->count++;
    for (; at > 0 && set->items[at - 1]->position > group->position; at--) set->items[at] = set->items[at - 1];
    set->items[at] = group;
}

static bool *joined_mark(const finder *f, const tg_group *group) {
    return &f->is_joined[group->stores.items[0].target->id];
}

static bool may_be_link(const finder *f, const tg_group *group) {
    return group && !group->scan && !group->scatter && !group->splits && !*joined_mark(f, group);
}

/* `last` and the latest of the groups that lead to it, as far back as other contractions. */
static groups find_nearby(const finder *f, const tg_group *last) {
    groups nearby = {{last}, 1};
    for (int from_end = 1; from_end <= nearby.count; from_end++) {
        const tg_group *reader = nearby.items[nearby.count - from_end];
        if (reader != last && reader->contraction) continue;
        for (int i = 0; i < reader->reads.count && nearby.count < MOST_NEARBY; i++) {
            const tg_group *writer = f->stage->writers[reader->reads.items[i]->id];
            if (may_be_link(f, writer) && !contains(&nearby, writer)) insert(&nearby, writer);
        }
    }
    return nearby;
}

/* Those that follow from the one at `first`. */
static groups find_links(const finder *f, const groups *nearby, int first) {
    groups links = {{nearby->items[first]}, 1};
    for (int at = first + 1; at < nearby->count; at++) {
        const tg_group *group = nearby->items[at];
        bool follows = false;
        for (int i = 0; i < group->reads.count; i++)
            follows |= contains(&links, f->stage->writers[group->reads.items[i]->id]);
        if (follows && (!group->contraction || at == nearby->count - 1)) insert(&links, group);
    }
    return links;
}

/* Whether nothing but the links needs what they hand on. */
static bool is_closed(const finder *f, const groups *links) {
    int other_reads = 0;
    for (int at = 0; at < links->count; at++) {
        const tg_group *link = links->items[at];
        for (int i = 0; at < links->count - 1 && i < link->stores.count; i++)
            other_reads += f->read_counts[link->stores.items[i].target->id];
        for (int i = 0; i < link->reads.count; i++)
            other_reads -= contains(links, f->stage->writers[link->reads.items[i]->id]);
    }
    return other_reads == 0;
}

static bool takes_maximum(const groups *links) {
    for (int at = 0; at < links->count; at++)
        for (int i = 0; i < links->items[at]->members.count; i++)
            if (links->items[at]->members.items[i]->op == TG_OP_REDUCE_MAX) return true;
    return false;
}

static const tg_group *join(const finder *f, const groups *links) {
    const tg_group *last = links->items[links->count - 1];
    tg_group *joined = TG_NEW(f->arena, tg_group, 1);
    *joined = (tg_group){.position = last->position,
                         .axis_count = last->axis_count,
                         .sweep = last->sweep,
                         .contraction = last->contraction,
                         .segment = TG_NO_AXIS,
                         .is_attention = true,
                         .stores = last->stores};
    for (int axis = 0; axis < last->axis_count; axis++) joined->extents[axis] = last->extents[axis];
    for (int at = 0; at < links->count; at++) {
        const tg_group *link = links->items[at], *mirror = links->items[links->count - 1 - at];
        TG_PUSH(f->arena, &joined->links, link);
        for (int i = 0; i < mirror->members.count; i++) TG_PUSH(f->arena, &joined->members, mirror->members.items[i]);
        for (int i = 0; i < link->reads.count; i++)
            if (!contains(links, f->stage->writers[link->reads.items[i]->id]))
                TG_PUSH(f->arena, &joined->reads, link->reads.items[i]);
    }
    return joined;
}

/* NULL if no attention ends there. */
static const tg_group *attention_ending_at(finder *f, const tg_group *last) {
    if (!may_be_link(f, last) || !last->contraction || last->axis_count == TG_MAX_AXES) return NULL;
    groups nearby = find_nearby(f, last);
    for (int first = nearby.count - 2; first >= 0; first--) {
        if (!nearby.items[first]->contraction) continue;
        groups links = find_links(f, &nearby, first);
        if (links.items[links.count - 1] != last || !takes_maximum(&links) || !is_closed(f, &links)) continue;
        const tg_group *joined = join(f, &links);
        const tg_launch *launch = tg_lower_group(&f->trials, f->stage, joined, f->scratch);
        if (launch && launch->kernel->attention.mixed && f->serves(f->scratch, launch->kernel)) return joined;
    }
    return NULL;
}

/* Attention runs where its last link stood. */
static void join_steps(finder *f) {
    tg_stage *stage = f->stage;
    for (int at = 0; at < stage->steps.count; at++) {
        const tg_group *joined = attention_ending_at(f, stage->steps.items[at].group);
        if (!joined) continue;
        stage->steps.items[at].group = joined;
        for (int i = 0; i < joined->links.count; i++) *joined_mark(f, joined->links.items[i]) = true;
    }
    int kept = 0;
    for (int at = 0; at < stage->steps.count; at++) {
        const tg_group *group = stage->steps.items[at].group;
        if (!group || group->is_attention || !*joined_mark(f, group))
            stage->steps.items[kept++] = stage->steps.items[at];
    }
    stage->steps.count = kept;
}

void tg_join_attention(tg_module *module, tg_stage *stage, tg_kernel_test *serves) {
    tg_arena *scratch = tg_arena_child(&module->arena);
    int node_count = stage->region->nodes.count;
    finder f = {.arena = &module->arena,
                .scratch = scratch,
                .trials.exprs.sizes = &module->sizes,
                .stage = stage,
                .serves = serves,
                .read_counts = TG_NEW(scratch, int, node_count),
                .is_joined = TG_NEW(scratch, bool, node_count)};
    count_reads(&f);
    join_steps(&f);
    tg_arena_deinit(scratch);
    for (int at = 0; at < stage->steps.count; at++) {
        const tg_step *step = &stage->steps.items[at];
        for (int i = 0; step->node && i < step->node->region_count; i++)
            tg_join_attention(module, step->branches[i], serves);
    }
}
