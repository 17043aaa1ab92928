/* The typed functions of control flow, which put arrays of bodies and shapes into lists. */
#include "engine/graph.h"
#include "engine/typed.h"

void tg_cond_at(tg_loc where, tg_graph *graph, tg_value pred, tg_body *true_fn, tg_body *false_fn, void *user,
                int count, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "cond",
                           TG_ARGS(tg_give(pred), tg_give_body(true_fn, user), tg_give_body(false_fn, user)), count,
                           out_results);
}

/* The bodies as a list, each paired with its predicate if there are any. */
typedef struct listing {
    tg_graph *graph;
    int count;
    const tg_value *predicates;
    tg_body *const *bodies;
    void *user;
    bool pairs;
    tg_arg list;
} listing;

static void list_bodies(void *argument) {
    listing *l = argument;
    tg_arena *arena = &l->graph->module.arena;
    if (l->count < 0) tg_fail(&l->graph->builder, TG_INVALID_ARGUMENT, "cannot have %d branches", l->count);
    if (l->count) tg_graph_expect_argument(l->graph, (const void *)l->bodies, "fns");
    if (l->count && l->pairs) tg_graph_expect_argument(l->graph, (const void *)l->predicates, "preds");
    tg_arg *items = TG_NEW(arena, tg_arg, l->count);
    for (int i = 0; i < l->count; i++) {
        items[i] = tg_give_body(l->bodies[i], l->user);
        if (!l->pairs) continue;
        tg_arg pair[] = {tg_give(l->predicates[i]), items[i]};
        items[i] = (tg_arg){.kind = TG_ARG_LIST, .count = 2, .as.items = tg_arena_copy(arena, pair, sizeof pair)};
    }
    l->list = (tg_arg){.kind = TG_ARG_LIST, .count = l->count, .as.items = items};
}

static tg_arg give_optional_body(tg_body *body, void *user) {
    return body ? tg_give_body(body, user) : tg_give_nothing();
}

void tg_case_at(tg_loc where, tg_graph *graph, int branch_count, const tg_value *preds, tg_body *const *fns,
                tg_body *default_fn, void *user, int count, tg_value *out_results) {
    listing l = {graph, branch_count, preds, fns, user, .pairs = true};
    tg_graph_run(graph, where, "case", list_bodies, &l);
    tg_graph_apply_several(where, graph, "case", TG_ARGS(l.list, give_optional_body(default_fn, user)), count,
                           out_results);
}

void tg_switch_case_at(tg_loc where, tg_graph *graph, tg_value branch_index, int branch_count, tg_body *const *fns,
                       tg_body *default_fn, void *user, int count, tg_value *out_results) {
    listing l = {graph, branch_count, NULL, fns, user, .pairs = false};
    tg_graph_run(graph, where, "switch_case", list_bodies, &l);
    tg_graph_apply_several(where, graph, "switch_case",
                           TG_ARGS(tg_give(branch_index), l.list, give_optional_body(default_fn, user)), count,
                           out_results);
}

typedef struct invariant_listing {
    tg_graph *graph;
    int count;
    const tg_ints *shapes;
    tg_arg list;
} invariant_listing;

static void list_invariants(void *argument) {
    invariant_listing *l = argument;
    tg_arg *items = TG_NEW(&l->graph->module.arena, tg_arg, l->count);
    for (int i = 0; i < l->count; i++) items[i] = tg_give_ints(l->shapes[i]);
    l->list = (tg_arg){.kind = TG_ARG_LIST, .count = l->count, .as.items = items};
}

void tg_while_loop_at(tg_loc where, tg_graph *graph, tg_body *cond, tg_body *body, void *user, int count,
                      const tg_value *loop_vars, const tg_ints *shape_invariants, tg_value maximum_iterations,
                      tg_value *out_results) {
    invariant_listing l = {graph, count, shape_invariants, tg_give_nothing()};
    if (shape_invariants && count > 0) tg_graph_run(graph, where, "while_loop", list_invariants, &l);
    tg_graph_apply_several(where, graph, "while_loop",
                           TG_ARGS(tg_give_body(cond, user), tg_give_body(body, user), tg_give_values(count, loop_vars),
                                   l.list, tg_give_optional(maximum_iterations)),
                           count, out_results);
}

void tg_map_fn_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                  int count, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "map_fn", TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems)),
                           count, out_results);
}

void tg_vectorized_map_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                          int count, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "vectorized_map",
                           TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems)), count, out_results);
}

static tg_arg give_initializer(int count, const tg_value *initializer) {
    return initializer ? tg_give_values(count, initializer) : tg_give_nothing();
}

void tg_scan_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                int count, const tg_value *initializer, bool reverse, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "scan",
                           TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems),
                                   give_initializer(count, initializer), tg_give_bool(reverse)),
                           count, out_results);
}

void tg_foldl_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                 int count, const tg_value *initializer, tg_value *out_results) {
    tg_graph_apply_several(
        where, graph, "foldl",
        TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems), give_initializer(count, initializer)), count,
        out_results);
}

void tg_foldr_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                 int count, const tg_value *initializer, tg_value *out_results) {
    tg_graph_apply_several(
        where, graph, "foldr",
        TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems), give_initializer(count, initializer)), count,
        out_results);
}
