/* Finds chains. There is no pattern for softmax, or for masks: it is enough that each row of a link's result follows
 * from the same row of the one before. The links stay the kernels that they were, so no bit changes. */
#include "codegen/kernel/kernel.h"

/* A thread packs both right operands whole, so one side of each must be short. Layers of weights, and a few rows of a
 * lone matrix, are better shared out by columns. */
enum { MOST_LINKS = 4, WIDEST = 256, FEWEST_LONE_ROWS = 96 };

typedef struct finder {
    tg_arena *arena, *scratch;
    tg_kernels trials;
    tg_stage *stage;
    const tg_group **sole_readers; /* by node id; `several` if more than one step needs it */
    bool *is_chained;              /* by the id of a group's first store */
} finder;

static const tg_group several;

static void note_reader(finder *f, const tg_node *node, const tg_group *reader) {
    const tg_group **known = &f->sole_readers[node->id];
    *known = !*known || *known == reader ? reader : &several;
}

static void find_readers(finder *f) {
    const tg_stage *stage = f->stage;
    for (int at = 0; at < stage->steps.count; at++) {
        const tg_step *step = &stage->steps.items[at];
        for (int i = 0; step->node && i < step->node->in_count; i++) note_reader(f, step->node->in[i], &several);
        for (int i = 0; step->group && i < step->group->reads.count; i++)
            note_reader(f, step->group->reads.items[i], step->group);
    }
    for (int i = 0; i < stage->region->outputs.count; i++)
        note_reader(f, stage->region->outputs.items[i].value, &several);
}

/* ---- What the kernels must be like ---- */

static tg_size row_count(tg_sizes *sizes, const tg_kernel *kernel) {
    tg_size count = tg_size_constant(sizes, 1);
    for (int axis = 0; axis < kernel->parallel_count - (kernel->kind == TG_CONTRACTION); axis++)
        count = tg_size_mul(sizes, count, kernel->extents[axis]);
    return count;
}

/* The row-major position of a step along `inner`, within the kernel's row. */
static tg_size offset_in_rows(tg_sizes *sizes, const tg_kernel *kernel, int inner) {
    tg_size offset = tg_size_constant(sizes, 0);
    for (int axis = 0; axis <= inner; axis++)
        if (axis == inner || axis < kernel->parallel_count - (kernel->kind == TG_CONTRACTION))
            offset = tg_size_add(sizes, tg_size_mul(sizes, offset, kernel->extents[axis]),
                                 tg_size_axis(sizes, axis, kernel->extents[axis]));
    return offset;
}

static bool hands_on_rows(tg_sizes *sizes, const tg_launch *from) {
    const tg_kernel *writer = from->kernel, *reader = from->next->kernel;
    int written = tg_handed_axis(writer), read = tg_sweep_axis(reader);
    if (!reader->has_sweep || reader->extents[read] != writer->extents[written] ||
        row_count(sizes, reader) != row_count(sizes, writer) ||
        writer->stores.items[0].offset != offset_in_rows(sizes, writer, written))
        return false;
    for (int i = 0; i < reader->exprs.count; i++) {
        tg_expr expr = reader->exprs.items[i];
        if (!tg_reads_buffer(expr, from->next->taken)) continue;
        if (expr->kind != TG_EXPR_LOAD || expr->index != offset_in_rows(sizes, reader, read)) return false;
    }
    return from->next->taken != TG_NO_BUFFER;
}

static bool is_narrow_product(const tg_kernel *kernel, int short_axis) {
    const tg_contraction *c = &kernel->contraction;
    return kernel->kind == TG_CONTRACTION && c->row_axis != TG_NO_AXIS && c->row_axis == c->column_axis - 1 &&
           kernel->extents[short_axis]->highest <= WIDEST &&
           !tg_is_constant_matrix(kernel, c->right, tg_sweep_axis(kernel), c->column_axis);
}

static bool is_chain(tg_sizes *sizes, const tg_launch *launch) {
    const tg_kernel *first = launch->kernel;
    if (!is_narrow_product(first, tg_sweep_axis(first))) return false;
    tg_size rows = first->extents[first->contraction.row_axis], length = first->extents[tg_handed_axis(first)];
    if (first->contraction.row_axis == 0 && (rows->highest < FEWEST_LONE_ROWS || !launch->next->next)) return false;
    for (; launch->next; launch = launch->next) {
        bool is_link = launch->kernel == first || (launch->kernel->kind == TG_ROW && !launch->kernel->has_segments);
        if (!is_link || !hands_on_rows(sizes, launch)) return false;
    }
    const tg_kernel *last = launch->kernel;
    return is_narrow_product(last, last->contraction.column_axis) &&
           last->extents[last->contraction.row_axis] == rows &&
           length->highest >= last->extents[last->contraction.column_axis]->highest;
}

/* ---- Groups ---- */

static const tg_node *stored_by(const tg_group *group) { return group->stores.items[0].target; }

static tg_group *join(finder *f, const tg_group *const *links, int count) {
    const tg_group *last = links[count - 1];
    tg_group *chain = TG_NEW(f->arena, tg_group, 1);
    *chain = (tg_group){.position = last->position, .sweep = TG_NO_AXIS, .segment = TG_NO_AXIS, .stores = last->stores};
    for (int at = 0; at < count; at++) {
        const tg_group *link = links[at], *mirror = links[count - 1 - at];
        TG_PUSH(f->arena, &chain->links, link);
        for (int i = 0; i < mirror->members.count; i++) TG_PUSH(f->arena, &chain->members, mirror->members.items[i]);
        for (int i = 0; i < link->reads.count; i++)
            if (at == 0 || link->reads.items[i] != stored_by(links[at - 1]))
                TG_PUSH(f->arena, &chain->reads, link->reads.items[i]);
    }
    return chain;
}

/* `links` has room before `first` for those that are still to be found. */
static const tg_group *extend(finder *f, const tg_group **links, int first) {
    const tg_group *reader = links[first];
    for (int i = 0; first > 0 && i < reader->reads.count; i++) {
        const tg_node *value = reader->reads.items[i];
        const tg_group *writer = links[first - 1] = f->stage->writers[value->id], *chain = NULL;
        if (!writer || f->sole_readers[value->id] != reader || writer->stores.count != 1 || writer->scatter ||
            writer->sweep == TG_NO_AXIS || f->is_chained[value->id])
            continue;
        if (writer->contraction) {
            chain = join(f, links + first - 1, MOST_LINKS - first + 1);
            const tg_launch *launch = tg_lower_group(&f->trials, f->stage, chain, f->scratch);
            if (launch && is_chain(f->trials.exprs.sizes, launch)) return chain;
        } else {
            chain = extend(f, links, first - 1);
            if (chain) return chain;
        }
    }
    return NULL;
}

static bool may_end_chain(const tg_group *group) {
    if (!group || !group->contraction) return false;
    const tg_shape *shape = &group->contraction->type.shape;
    return shape->rank > 1 && shape->dims[shape->rank - 1]->highest <= WIDEST;
}

/* A chain runs where its last link stood. Nothing between needs the others' values. */
static void chain_steps(finder *f) {
    tg_stage *stage = f->stage;
    for (int at = 0; at < stage->steps.count; at++) {
        const tg_group **group = &stage->steps.items[at].group, *links[MOST_LINKS] = {[MOST_LINKS - 1] = *group};
        const tg_group *chain = may_end_chain(*group) ? extend(f, links, MOST_LINKS - 1) : NULL;
        if (!chain) continue;
        *group = chain;
        for (int i = 0; i < chain->links.count; i++) f->is_chained[stored_by(chain->links.items[i])->id] = true;
    }
    int kept = 0;
    for (int at = 0; at < stage->steps.count; at++) {
        const tg_group *group = stage->steps.items[at].group;
        if (!group || group->links.count || group->scatter || !f->is_chained[stored_by(group)->id])
            stage->steps.items[kept++] = stage->steps.items[at];
    }
    stage->steps.count = kept;
}

void tg_chain_groups(tg_module *module, tg_stage *stage) {
    tg_arena *scratch = tg_arena_child(&module->arena);
    int node_count = stage->region->nodes.count;
    finder f = {.arena = &module->arena,
                .scratch = scratch,
                .trials.exprs.sizes = &module->sizes,
                .stage = stage,
                .sole_readers = TG_NEW(scratch, const tg_group *, node_count),
                .is_chained = TG_NEW(scratch, bool, node_count)};
    find_readers(&f);
    chain_steps(&f);
    tg_arena_deinit(scratch);
    for (int at = 0; at < stage->steps.count; at++) {
        const tg_step *step = &stage->steps.items[at];
        for (int i = 0; step->node && i < step->node->region_count; i++) tg_chain_groups(module, step->branches[i]);
    }
}
