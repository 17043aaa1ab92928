/* Variables in ops that are not compiled. As in a run, they stay locked from the read to the assignment. */
#include <stdlib.h>

#include "engine/execute/executor.h"
#include "engine/graph.h"
#include "ir/ports.h"
#include "runtime/variable.h"

/* Whoever holds the lock may be waiting for the binding's own. */
static tg_tensor **lock(tg_executor *executor, tg_variable *variable) {
    tg_tensor **held = tg_variable_try_lock(variable);
    if (held) return held;
    tg_executor_wait(executor, true);
    return tg_variable_lock(variable);
}

tg_tensor *tg_execution_read(tg_execution *e, tg_variable *variable) {
    e->reads_variable = true;
    tg_tensor *tensor = tg_tensor_retain(*lock(e->executor, variable));
    tg_variable_unlock(variable);
    return tg_arena_own_tensor(&e->b.module->arena, tensor);
}

static void swap(tg_tensor **a, tg_tensor **b) {
    tg_tensor *first = *a;
    *a = *b;
    *b = first;
}

bool tg_execute_as_assignment(tg_execution *e, tg_nodes results) {
    const tg_module *module = e->b.module;
    if (results.count || e->b.region->has_effect || module->variables.count != 1) return false;
    const tg_variable_use *use = &module->variables.items[0];
    if (use->current == use->input || (use->current->op != TG_OP_INPUT && use->current->op != TG_OP_CONSTANT))
        return false;
    tg_tensor *tensor = tg_tensor_retain(tg_execution_tensor(e, use->current));
    swap(lock(e->executor, use->variable), &tensor);
    tg_variable_unlock(use->variable);
    tg_arena_own_tensor(&e->b.module->arena, tensor);
    return true;
}

typedef struct locked {
    tg_variable *variable;
    int port;
    tg_tensor **held;
} locked;

typedef struct evaluation {
    tg_execution *e;
    const tg_evaluator *evaluator;
    const tg_region *region;
    tg_variable_ports ports;
    locked *locks;
    tg_tensor **inputs, **outputs;
} evaluation;

static int by_address(const void *a, const void *b) {
    return (uintptr_t)((const locked *)a)->variable < (uintptr_t)((const locked *)b)->variable ? -1 : 1;
}

static void evaluate_locked(void *argument) {
    const evaluation *v = argument;
    tg_tensor **old = v->inputs + v->e->inputs.count;
    for (int i = 0; i < v->ports.count; i++)
        old[v->locks[i].port] = tg_tensor_on_host(&v->e->b.module->arena, *v->locks[i].held);
    tg_eval_region(v->evaluator, v->region, v->inputs, v->outputs);
    tg_tensor **next = v->outputs + v->region->outputs.count - v->ports.assigned_count;
    for (int i = 0; i < v->ports.count; i++)
        if (v->locks[i].port < v->ports.assigned_count) swap(v->locks[i].held, &next[v->locks[i].port]);
}

void tg_evaluate_with_variables(tg_execution *e, const tg_evaluator *evaluator, tg_tensor **out_results) {
    tg_arena *arena = &e->b.module->arena;
    evaluation v = {.e = e, .evaluator = evaluator};
    v.region = tg_main_with_variables(arena, tg_executor_module(e->executor, arena, e->b.module), &v.ports);
    v.inputs = TG_NEW(arena, tg_tensor *, v.region->inputs.count);
    v.outputs = TG_NEW(arena, tg_tensor *, v.region->outputs.count);
    v.locks = TG_NEW(arena, locked, v.ports.count);
    for (int i = 0; i < e->inputs.count; i++) v.inputs[i] = e->inputs.items[i];
    for (int i = 0; i < v.ports.count; i++) v.locks[i] = (locked){v.ports.variables[i], i, NULL};
    qsort(v.locks, (size_t)v.ports.count, sizeof *v.locks, by_address);

    for (int i = 0; i < v.ports.count; i++) v.locks[i].held = lock(e->executor, v.locks[i].variable);
    e->executor->own_watch.only_loops_ask = true;
    tg_status status = tg_try(arena->trap, evaluate_locked, &v);
    e->executor->own_watch.only_loops_ask = false;
    for (int i = 0; i < v.ports.count; i++) tg_variable_unlock(v.locks[i].variable);
    if (status != TG_OK) tg_rethrow(arena->trap);
    int result_count = v.region->outputs.count - v.ports.assigned_count;
    for (int i = 0; i < result_count; i++) out_results[i] = v.outputs[i];
    for (int i = result_count; i < v.region->outputs.count; i++) tg_tensor_release(v.outputs[i]);
}
