#include "codegen/kernel/counted_loop.h"

enum { PREDICATE, COUNT, PIECE, OUTPUTS }; /* of the body */

typedef struct finder {
    tg_sizes *sizes;
    const tg_kernels *kernels;
    tg_counted_loop loop;
} finder;

/* NULL unless the node is an i64 scalar that follows from sizes. */
static tg_size size_in(tg_sizes *sizes, const tg_node *node) {
    if (node->type.dtype != TG_I64 || node->type.shape.rank) return NULL;
    if (node->op == TG_OP_SIZE) return node->sizes[0];
    return node->op == TG_OP_CONSTANT ? tg_size_constant(sizes, *(const int64_t *)tg_tensor_data(node->tensor)) : NULL;
}

static bool is_number(tg_sizes *sizes, const tg_node *node, int64_t value) {
    return size_in(sizes, node) == tg_size_constant(sizes, value);
}

/* The limit in `count + 1 < limit`, or NULL. */
static tg_size find_limit(tg_sizes *sizes, const tg_node *loop) {
    const tg_region *body = loop->regions[0];
    if (loop->ints[0] != 1 || body->outputs.count != OUTPUTS || !is_number(sizes, loop->in[1], 0)) return NULL;
    const tg_node *count = body->inputs.items[0], *next = body->outputs.items[COUNT].value;
    const tg_node *predicate = body->outputs.items[PREDICATE].value;
    if (next->op != TG_OP_ADD || predicate->op != TG_OP_LT || predicate->in[0] != next) return NULL;
    int other = next->in[0] == count;
    return next->in[!other] == count && is_number(sizes, next->in[other], 1) ? size_in(sizes, predicate->in[1]) : NULL;
}

static bool is_outer(void *user, tg_size symbol) {
    const finder *f = user;
    for (int i = 0; i < f->loop.own_symbols.count; i++)
        if (f->loop.own_symbols.items[i] == symbol) return false;
    return true;
}

static bool note_symbol(void *user, tg_size symbol) {
    finder *f = user;
    for (int i = 0; i < f->loop.symbols.count; i++)
        if (f->loop.symbols.items[i] == symbol) return true;
    if (is_outer(f, symbol)) TG_PUSH(f->sizes->arena, &f->loop.symbols, symbol);
    return true;
}

static void note_arguments(finder *f, const tg_launch *launch) {
    const tg_kernel *kernel = launch->kernel;
    for (int i = 0; i < kernel->symbols.count; i++) note_symbol(f, kernel->symbols.items[i]);
    for (int i = 0; i < kernel->buffers.count; i++) {
        const tg_node *node = launch->buffers[i];
        bool is_new = tg_node_is_resident(node) && node != f->loop.body->region->inputs.items[0];
        for (int j = 0; j < f->loop.reads.count; j++) is_new &= f->loop.reads.items[j] != node;
        if (is_new) TG_PUSH(f->sizes->arena, &f->loop.reads, node);
    }
}

/* Scalar work that is safe whatever the body's requirements say. */
static bool only_looks_up(const tg_group *group) {
    for (int i = 0; i < group->members.count; i++) {
        const tg_node *node = group->members.items[i];
        bool is_total = tg_node_is(node, TG_IS_ELEMENTWISE) || node->op == TG_OP_GATHER || node->op == TG_OP_SIZE;
        if (!is_total || node->type.shape.rank) return false;
    }
    return true;
}

static bool makes_piece(const finder *f, const tg_group *group, const tg_launch *launch) {
    for (int i = 0; i < group->reads.count; i++) {
        const tg_node *node = group->reads.items[i];
        if (!tg_node_is_resident(node) || node == f->loop.body->region->inputs.items[0]) return false;
    }
    return group->stores.count == 1 && group->stores.items[0].target == f->loop.piece &&
           (launch->kernel->kind == TG_CONTRACTION || launch->kernel->kind == TG_ATTENTION);
}

static bool take_steps(finder *f) {
    const tg_stage *body = f->loop.body;
    for (int at = 0; at < body->steps.count; at++) {
        const tg_node *bind = body->steps.items[at].node;
        if (!bind) continue;
        if (bind->op != TG_OP_BIND || bind->in[0]->type.dtype != TG_I64 || !body->writers[bind->in[0]->id])
            return false;
        TG_PUSH(f->sizes->arena, &f->loop.own_symbols, bind->sizes[0]);
    }
    for (int at = 0; at < body->steps.count; at++) {
        const tg_group *group = body->steps.items[at].group;
        if (!group) continue;
        const tg_launch *launch = tg_launch_of(f->kernels, group);
        if (!launch) return false;
        if (makes_piece(f, group, launch)) {
            f->loop.work = group;
            f->loop.launch = launch;
        } else if (!only_looks_up(group)) {
            return false;
        }
        note_arguments(f, launch);
    }
    return f->loop.work;
}

/* Only the number of its rows may differ from round to round. */
static bool take_piece(finder *f) {
    const tg_shape *shape = &f->loop.piece->type.shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axis && !tg_size_all_symbols(shape->dims[axis], is_outer, f)) return false;
        tg_size_all_symbols(shape->dims[axis], note_symbol, f);
    }
    for (int i = 0; i < f->loop.node->binding_count; i++)
        if (f->loop.node->bindings[i].axis) return false;
    return true;
}

const tg_counted_loop *tg_find_counted_loop(const tg_kernels *kernels, const tg_step *step) {
    tg_sizes *sizes = kernels->exprs.sizes;
    const tg_region *body = step->node->regions[0];
    tg_size limit = find_limit(sizes, step->node);
    if (!limit) return NULL;
    finder f = {
        sizes, kernels, {.node = step->node, .body = step->branches[0], .piece = body->outputs.items[PIECE].value}};
    if (!take_steps(&f) || !take_piece(&f) || !tg_size_all_symbols(limit, is_outer, &f)) return NULL;
    f.loop.rounds = tg_size_max(sizes, limit, tg_size_constant(sizes, 1));
    tg_size_all_symbols(limit, note_symbol, &f);
    for (int i = 0; i < body->requirements.count; i++)
        for (int side = 0; side < 2; side++)
            tg_size_all_symbols(body->requirements.items[i]->sizes[side], note_symbol, &f);
    return tg_arena_copy(sizes->arena, &f.loop, sizeof f.loop);
}
