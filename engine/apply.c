/* Building an op in a graph, and running the bodies that it is given. A body's own calls catch their errors, so nothing
 * unwinds through it. */
#include "engine/function/recording.h"
#include "engine/terms.h"

typedef struct body {
    tg_callable callable;
    tg_graph *graph;
    tg_body *build;
    void *user;
} body;

static tg_nodes build_body(const tg_callable *callable, tg_builder *b, int count, tg_node *const *arguments) {
    const body *self = (const body *)callable;
    tg_graph *graph = self->graph;
    tg_value *values = TG_NEW(&graph->module.arena, tg_value, count);
    for (int i = 0; i < count; i++) values[i] = tg_graph_wrap(graph, arguments[i]);
    if (graph->eager) tg_eager_keep_pending(graph->eager);
    tg_builder outer = graph->builder, own = *b;
    tg_nodes yielded = {0}, *outer_yielded = graph->yielded;
    graph->builder = own;
    graph->yielded = &yielded;
    self->build(graph, self->user, count, values);
    graph->yielded = outer_yielded;
    graph->builder = outer;
    *b = own;
    if (graph->error.status == TG_OK) return yielded;
    b->module->arena.trap->error = graph->error;
    tg_rethrow(b->module->arena.trap);
}

static const tg_tensor *evaluate(const tg_callable *callable, tg_node *node) {
    tg_eager *eager = ((const body *)callable)->graph->eager;
    if (!eager || node->region->parent) return NULL;
    tg_eager_keep_pending(eager);
    tg_eager_advance(eager);
    return tg_eager_tensor(eager, node);
}

typedef struct application {
    tg_term_maker maker;
    tg_graph *graph;
    const char *op;
    const tg_arg *arguments;
    int count;
    tg_values results;
} application;

static tg_node *node_of(tg_term_maker *maker, const tg_arg *arg, const char *name) {
    tg_graph *graph = ((application *)maker)->graph;
    return arg->kind == TG_ARG_VALUE ? tg_graph_unwrap(graph, arg->as.value, name)
                                     : tg_build_host_constant(maker->b, arg->as.tensor);
}

static const tg_callable *function_of(tg_term_maker *maker, const tg_arg *arg, const char *name) {
    (void)name;
    body made = {{build_body, evaluate}, ((application *)maker)->graph, arg->as.body.build, arg->as.body.user};
    return tg_arena_copy(&maker->b->module->arena, &made, sizeof made);
}

static void apply(void *argument) {
    application *a = argument;
    tg_builder *b = a->maker.b = &a->graph->builder;
    tg_graph_expect_argument(a->graph, a->op, "op");
    const tg_op *op = tg_op_find(b, a->op);
    b->origin.op = op->name;
    tg_nodes results = tg_op_build(b, op, tg_make_terms(&a->maker, op, a->arguments, a->count), a->count);
    for (int i = 0; i < results.count; i++)
        TG_PUSH(&b->module->arena, &a->results, tg_graph_wrap(a->graph, results.items[i]));
}

int tg_graph_build_op(tg_loc where, tg_graph *graph, const char *op, const tg_arg *arguments, int count,
                      const tg_value **out_results) {
    application a = {{NULL, node_of, function_of, NULL}, graph, op, arguments, count, {0}};
    bool succeeded = tg_graph_run(graph, where, "apply", apply, &a);
    if (out_results) *out_results = succeeded ? a.results.items : NULL;
    return succeeded ? a.results.count : -1;
}

int tg_apply_at(tg_loc where, tg_graph *graph, const char *op, int count, const tg_arg *arguments,
                const tg_value **out_results) {
    return (graph && graph->recording ? tg_record_op : tg_graph_build_op)(where, graph, op, arguments, count,
                                                                          out_results);
}

typedef struct yielding {
    tg_graph *graph;
    tg_value result;
} yielding;

static void yield(void *argument) {
    const yielding *y = argument;
    tg_graph *graph = y->graph;
    if (!graph->yielded) tg_fail(&graph->builder, TG_INVALID_ARGUMENT, "no body is being built");
    TG_PUSH(&graph->module.arena, graph->yielded, tg_graph_unwrap(graph, y->result, "result"));
    tg_record_output(graph, NULL, y->result);
}

void tg_yield_at(tg_loc where, tg_graph *graph, tg_value result) {
    tg_graph_run(graph, where, "yield", yield, &(yielding){graph, result});
}
