/* Carries the arguments of a typed C function to its op's descriptor, as the terms that .tg text would have given. */
#include "engine/typed.h"

#include "engine/graph.h"

tg_given tg_give_ints(tg_ints ints) {
    if (ints.count == TG_INTS_ARE_DEFAULT) return tg_give_nothing();
    if (ints.count == TG_INTS_ARE_VALUE) return tg_give(ints.value);
    return (tg_given){.kind = TG_GIVEN_INTEGERS, .count = ints.count, .integers = ints.items};
}

static tg_term to_term(tg_graph *graph, const tg_given *given, const char *name);

static tg_term to_list(tg_graph *graph, const tg_given *given, const char *name) {
    bool of_values = given->kind == TG_GIVEN_VALUES;
    if (given->count < 0) tg_fail(&graph->builder, TG_INVALID_ARGUMENT, "'%s' has a count of %d", name, given->count);
    if (given->count > 0)
        tg_graph_expect_argument(graph, of_values ? (const void *)given->values : given->integers, name);
    tg_term *items = TG_NEW(&graph->module.arena, tg_term, given->count);
    for (int i = 0; i < given->count; i++) {
        tg_given item = of_values ? tg_give(given->values[i]) : tg_give_int(given->integers[i]);
        items[i] = to_term(graph, &item, name);
    }
    return (tg_term){.kind = TG_TERM_LIST, .count = given->count, .items = items};
}

static tg_term to_term(tg_graph *graph, const tg_given *given, const char *name) {
    switch (given->kind) {
    case TG_GIVEN_VALUE: return (tg_term){.kind = TG_TERM_VALUE, .node = tg_graph_unwrap(graph, given->value, name)};
    case TG_GIVEN_INTEGER:
        return (tg_term){.kind = TG_TERM_SIZE, .size = tg_size_constant(&graph->module.sizes, given->integer)};
    case TG_GIVEN_REAL: return (tg_term){.kind = TG_TERM_FLOAT, .real = given->real};
    case TG_GIVEN_BOOLEAN: return (tg_term){.kind = TG_TERM_BOOL, .boolean = given->integer != 0};
    case TG_GIVEN_ELEMENT_TYPE: return (tg_term){.kind = TG_TERM_DTYPE, .dtype = (tg_dtype)given->integer};
    default: return to_list(graph, given, name);
    }
}

typedef struct application {
    tg_graph *graph;
    const char *name;
    const tg_given *arguments;
    int count, result_count;
    tg_value *out_results;
} application;

static void apply(void *argument) {
    const application *a = argument;
    tg_builder *b = &a->graph->builder;
    const tg_op *op = tg_op_find(b, a->name);
    tg_term terms[TG_MAX_PARAMETERS];
    int count = 0;
    for (int i = 0; i < a->count; i++) {
        if (a->arguments[i].kind == TG_GIVEN_NOTHING) continue;
        terms[count] = to_term(a->graph, &a->arguments[i], op->parameters[i].name);
        terms[count++].name = op->parameters[i].name;
    }
    tg_nodes results = tg_op_build(b, op, terms, count);
    if (results.count != a->result_count)
        tg_fail(b, TG_INVALID_ARGUMENT, "gives %d results, not %d", results.count, a->result_count);
    tg_graph_expect_argument(a->graph, (const void *)a->out_results, "out_parts");
    for (int i = 0; i < results.count; i++) a->out_results[i] = tg_graph_wrap(a->graph, results.items[i]);
}

void tg_graph_apply_several(tg_loc where, tg_graph *graph, const char *name, const tg_given *arguments, int count,
                            int result_count, tg_value *out_results) {
    if (tg_graph_run(graph, where, name, apply,
                     &(application){graph, name, arguments, count, result_count, out_results}))
        return;
    for (int i = 0; out_results && i < result_count; i++) out_results[i] = NULL;
}

tg_value tg_graph_apply(tg_loc where, tg_graph *graph, const char *name, const tg_given *arguments, int count) {
    tg_value result;
    tg_graph_apply_several(where, graph, name, arguments, count, 1, &result);
    return result;
}
