/* tg_cond(). A region may use only its own nodes, so an outer value that a branch uses becomes an input of both regions
 * and an operand of the cond. The callbacks run between the steps, never inside one, so nothing unwinds through them.
 */
#include <tengra/ops.h>

#include "engine/graph.h"
#include "ir/build.h"

typedef struct choice {
    tg_region *outer, *regions[2]; /* in an eager graph all three are one */
    TG_LIST(tg_node *) operands;   /* the predicate, then what is captured */
    tg_map captured;               /* outer node -> its input in each region */
} choice;

struct tg_scope {
    tg_scope *parent;
    choice *choice;
    int branch;
};

static tg_node *capture(tg_graph *graph, const tg_scope *scope, tg_node *outer) {
    choice *c = scope->choice;
    tg_builder b = graph->builder;
    b.region = c->regions[scope->branch];
    /* An input would hide what is known of these. */
    if (outer->op == TG_OP_CONSTANT) return tg_build_constant(&b, outer->tensor);
    if (outer->known) {
        int count = (int)tg_shape_elements(&b.module->sizes, &outer->type.shape)->value;
        tg_node *sizes = tg_build_reshape(&b, tg_build_sizes(&b, count, outer->known), &outer->type.shape);
        return tg_build_cast(&b, sizes, outer->type.dtype);
    }
    tg_arena *arena = &b.module->arena;
    void **entry = tg_map_at(arena, &c->captured, &outer->id, sizeof outer->id);
    if (!*entry) {
        tg_node **inputs = TG_NEW(arena, tg_node *, 2);
        for (int branch = 0; branch < 2; branch++) {
            b.region = c->regions[branch];
            inputs[branch] = tg_build_input(&b, NULL, &outer->type);
        }
        TG_PUSH(arena, &c->operands, outer);
        *entry = (void *)inputs;
    }
    return ((tg_node **)*entry)[scope->branch];
}

/* Recurses no deeper than the caller's own callbacks do. */
static tg_node *node_in_scope(tg_graph *graph, const tg_scope *scope, tg_value value) {
    if (value->scope == scope) return value->node;
    tg_node *outer = scope ? node_in_scope(graph, scope->parent, value) : NULL;
    return outer && !graph->eager ? capture(graph, scope, outer) : outer;
}

tg_node *tg_scope_capture(tg_graph *graph, tg_value value) { return node_in_scope(graph, graph->scope, value); }

typedef struct cond_call {
    tg_graph *graph;
    tg_value predicate;
    tg_branch *callbacks[2];
    int count;
    tg_value *out_results;

    tg_scope *scopes;  /* of each branch */
    tg_value *results; /* of the branch that has just run */
    tg_node **nodes;   /* the same, unwrapped */
    int taken;         /* the only branch that an eager graph runs */
} cond_call;

/* The graph will hold one branch, so a program compiled from it must refuse to take the other. */
static int take_branch(tg_graph *graph, tg_node *predicate) {
    tg_builder *b = &graph->builder;
    bool holds = tg_tensor_get(tg_eager_tensor(graph->eager, predicate), 0) != 0;
    tg_build_check(b, holds ? predicate : tg_build_unary(b, TG_OP_NOT, predicate), NULL,
                   "the graph was built eagerly, and holds only the other branch", 0, NULL);
    return holds ? 0 : 1;
}

static void begin_cond(void *argument) {
    cond_call *call = argument;
    tg_graph *graph = call->graph;
    tg_builder *b = &graph->builder;
    tg_arena *arena = &graph->module.arena;
    tg_node *predicate = tg_graph_unwrap(graph, call->predicate, "predicate");
    if (predicate->type.dtype != TG_BOOL || predicate->type.shape.rank != 0)
        tg_fail(b, TG_INVALID_ARGUMENT, "the predicate must be bool[], not %s",
                tg_type_string(arena, &predicate->type));
    if (!call->callbacks[0] || !call->callbacks[1]) tg_fail(b, TG_INVALID_ARGUMENT, "a branch is NULL");
    if (call->count < 0) tg_fail(b, TG_INVALID_ARGUMENT, "cannot give %d results", call->count);
    if (call->count > 0) tg_graph_expect_argument(graph, (const void *)call->out_results, "out_results");

    choice *c = TG_NEW(arena, choice, 1);
    c->outer = b->region;
    TG_PUSH(arena, &c->operands, predicate);
    call->scopes = TG_NEW(arena, tg_scope, 2);
    for (int branch = 0; branch < 2; branch++) {
        c->regions[branch] = graph->eager ? c->outer : tg_region_create(&graph->module, c->outer);
        call->scopes[branch] = (tg_scope){graph->scope, c, branch};
    }
    call->results = TG_NEW(arena, tg_value, call->count);
    call->nodes = TG_NEW(arena, tg_node *, call->count);
    if (graph->eager) call->taken = take_branch(graph, predicate);
}

static void end_branch(void *argument) {
    cond_call *call = argument;
    tg_graph *graph = call->graph;
    for (int i = 0; i < call->count; i++) {
        const char *what = tg_arena_printf(&graph->module.arena, "out_results[%d]", i);
        call->nodes[i] = tg_graph_unwrap(graph, call->results[i], what);
        call->results[i] = NULL;
        if (!graph->eager) tg_region_add_output(&graph->builder, NULL, call->nodes[i]);
    }
}

static void run_branch(tg_loc where, cond_call *call, int branch, void *user) {
    tg_graph *graph = call->graph;
    tg_scope *scope = &call->scopes[branch];
    graph->scope = scope;
    graph->builder.region = scope->choice->regions[branch];
    call->callbacks[branch](graph, user, call->results);
    tg_graph_run(graph, where, "cond", end_branch, call);
    graph->scope = scope->parent;
    graph->builder.region = scope->choice->outer;
}

static void end_cond(void *argument) {
    cond_call *call = argument;
    tg_graph *graph = call->graph;
    if (!graph->eager) {
        const choice *c = call->scopes->choice;
        tg_node *cond =
            tg_build_cond(&graph->builder, c->operands.count, c->operands.items, c->regions[0], c->regions[1]);
        for (int i = 0; i < call->count; i++) call->nodes[i] = tg_build_result(&graph->builder, cond, i);
    }
    for (int i = 0; i < call->count; i++) call->results[i] = tg_graph_wrap(graph, call->nodes[i]);
}

void tg_cond_at(tg_loc where, tg_graph *graph, tg_value predicate, tg_branch *if_true, tg_branch *if_false, void *user,
                int count, tg_value *out_results) {
    cond_call call = {graph, predicate, {if_true, if_false}, count, .out_results = out_results};
    tg_graph_run(graph, where, "cond", begin_cond, &call);
    for (int branch = 0; branch < 2; branch++)
        if (tg_graph_status(graph) == TG_OK && (!graph->eager || branch == call.taken))
            run_branch(where, &call, branch, user);
    bool succeeded = tg_graph_run(graph, where, "cond", end_cond, &call);
    for (int i = 0; out_results && i < count; i++) out_results[i] = succeeded ? call.results[i] : NULL;
}
