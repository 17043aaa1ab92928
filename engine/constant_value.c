/* Evaluating one value of a graph that is still being built, with only the nodes that it needs. */
#include "engine/graph.h"
#include "ir/eval/eval.h"
#include "ir/ports.h"
#include "ir/state.h"

typedef struct request {
    tg_arena arena;
    tg_module *module;
    const tg_node *wanted;
    tg_tensor *result;
} request;

static bool is_no_symbol(void *user, tg_size symbol) {
    (void)user;
    (void)symbol;
    return false;
}

/* By id, up to the wanted node. */
static const bool *find_needed(request *r) {
    const tg_region *region = r->wanted->region;
    bool *needed = TG_NEW(&r->arena, bool, r->wanted->id + 1);
    needed[r->wanted->id] = true;
    for (int id = r->wanted->id; id >= 0; id--) {
        const tg_node *node = region->nodes.items[id];
        if (!needed[id]) continue;
        if ((node->op == TG_OP_INPUT && !tg_variable_of_input(r->module, node)) ||
            !tg_node_all_symbols(node, is_no_symbol, NULL))
            tg_throw(r->arena.trap, TG_INVALID_ARGUMENT,
                     "the value depends on an input, or on a size that only a run decides");
        for (int i = 0; i < node->in_count; i++) needed[node->in[i]->id] = true;
    }
    return needed;
}

static void release_tensor(void *place) { tg_tensor_release(*(tg_tensor **)place); }

static tg_tensor **evaluate_node(request *r, const tg_evaluator *evaluator, const tg_node *node,
                                 tg_tensor **const *values) {
    tg_arena *arena = &r->arena;
    if (node->op == TG_OP_RESULT) return &values[node->in[0]->id][node->ints[0]];
    int count = tg_node_is(node, TG_SEVERAL_RESULTS) ? node->result_count : 1;
    tg_tensor **results = TG_NEW(arena, tg_tensor *, count), **operands = TG_NEW(arena, tg_tensor *, node->in_count);
    if (node->op == TG_OP_INPUT) {
        results[0] = tg_variable_on_host(arena, tg_variable_of_input(r->module, node));
        return results;
    }
    for (int i = 0; i < node->in_count; i++) operands[i] = *values[node->in[i]->id];
    for (int i = 0; i < count; i++) tg_arena_defer(arena, release_tensor, (void *)&results[i]);
    tg_eval_node(evaluator, node, operands, results);
    return results;
}

static void evaluate(void *argument) {
    request *r = argument;
    const bool *needed = find_needed(r);
    tg_evaluator evaluator = {.trap = r->arena.trap,
                              .allocator = &r->arena.allocator,
                              .symbols = TG_NEW(&r->arena, int64_t, r->module->sizes.symbols.count)};
    tg_tensor ***values = TG_NEW(&r->arena, tg_tensor **, r->wanted->id + 1);
    for (int id = 0; id <= r->wanted->id; id++)
        if (needed[id]) values[id] = evaluate_node(r, &evaluator, r->wanted->region->nodes.items[id], values);
    r->result = tg_tensor_retain(*values[r->wanted->id]);
}

tg_tensor *tg_value_evaluate(tg_value value, tg_error *error) {
    if (!value) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "the value is NULL");
        return NULL;
    }
    tg_trap trap = {0};
    request r = {.module = &value->graph->module, .wanted = value->node};
    tg_arena_init(&r.arena, &value->graph->allocator, &trap);
    if (tg_try(&trap, evaluate, &r) != TG_OK && error) *error = trap.error;
    tg_arena_deinit(&r.arena);
    return r.result;
}
