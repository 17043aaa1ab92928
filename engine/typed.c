#include "engine/typed.h"

#include <string.h>

#include "engine/graph.h"

tg_arg tg_give_ints(tg_ints ints) {
    if (ints.count == TG_INTS_ARE_DEFAULT) return tg_give_nothing();
    if (ints.count == TG_INTS_ARE_VALUE) return tg_give(ints.value);
    return (tg_arg){.kind = TG_ARG_INTS, .count = ints.count, .as.integers = ints.items};
}

tg_arg tg_give_string(const char *string) {
    return string ? (tg_arg){.kind = TG_ARG_STRING, .count = (int)strlen(string), .as.chars = string}
                  : tg_give_nothing();
}

typedef struct reception {
    tg_graph *graph;
    int given_count, wanted_count;
    const tg_value *out_results;
} reception;

static void check_reception(void *argument) {
    const reception *r = argument;
    if (r->given_count != r->wanted_count)
        tg_fail(&r->graph->builder, TG_INVALID_ARGUMENT, "gives %d results, not %d", r->given_count, r->wanted_count);
    if (r->wanted_count) tg_graph_expect_argument(r->graph, (const void *)r->out_results, "out_results");
}

void tg_graph_apply_several(tg_loc where, tg_graph *graph, const char *name, int count, const tg_arg *arguments,
                            int result_count, tg_value *out_results) {
    const tg_value *results;
    reception r = {graph, tg_apply_at(where, graph, name, count, arguments, &results), result_count, out_results};
    bool succeeded = tg_graph_run(graph, where, name, check_reception, &r);
    for (int i = 0; out_results && i < result_count; i++) out_results[i] = succeeded ? results[i] : NULL;
}

tg_value tg_graph_apply(tg_loc where, tg_graph *graph, const char *name, int count, const tg_arg *arguments) {
    tg_value result;
    tg_graph_apply_several(where, graph, name, count, arguments, 1, &result);
    return result;
}
