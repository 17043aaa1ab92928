/* The gradient of one recorded run. It is a graph that takes the run's inputs and the seeds, computes again what it
 * needs of the run, and is kept by the executor for all runs like it. A tape can record it in its turn. */
#include "engine/graph.h"
#include "engine/tape/tape.h"
#include "ir/build.h"
#include "ir/gradient/gradient.h"
#include "ir/passes/rewrite.h"
#include "ir/ports.h"
#include "ir/recompute.h"

typedef struct derivation {
    tg_executor *executor;
    const tg_tape_step *step;
    tg_tensor *const *seeds;
    const bool *is_wanted;
    tg_arena scratch;
} derivation;

static tg_text key_of(derivation *d) {
    const tg_tape_step *step = d->step;
    tg_text key = {.arena = &d->scratch};
    tg_text_append(&key, (const char *)&step->run.graph, sizeof(tg_graph *));
    for (int i = 0; i < step->results.count; i++) tg_text_append(&key, d->seeds[i] ? "y" : "n", 1);
    tg_text_append(&key, (const char *)d->is_wanted, (size_t)step->sources.count * sizeof(bool));
    for (int i = 0; i < step->constants.count; i++)
        tg_text_append(&key, (const char *)&step->constants.items[i], sizeof(tg_tensor *));
    return key;
}

static tg_size symbol_of_same_name(void *sizes, tg_size symbol) { return tg_size_symbol(sizes, symbol->name); }

static tg_node *add_input(tg_builder *b, const tg_type *type) {
    return tg_build_input(b, tg_arena_printf(&b->module->arena, "%d", b->region->inputs.count), type);
}

static tg_node **add_inputs(tg_builder *b, const tg_region *forward) {
    tg_sizes *sizes = &b->module->sizes;
    tg_node **inputs = TG_NEW(&b->module->arena, tg_node *, forward->inputs.count);
    for (int i = 0; i < forward->inputs.count; i++) {
        tg_type type = forward->inputs.items[i]->type;
        for (int axis = 0; axis < type.shape.rank; axis++)
            type.shape.dims[axis] = tg_size_substitute(sizes, type.shape.dims[axis], symbol_of_same_name, sizes);
        inputs[i] = add_input(b, &type);
    }
    return inputs;
}

static tg_node *add_seed(tg_builder *b, const tg_type *type) {
    tg_type own = *type;
    for (int axis = 0; axis < own.shape.rank; axis++)
        if (!tg_size_is_constant(own.shape.dims[axis])) own.shape.dims[axis] = tg_size_symbol(&b->module->sizes, NULL);
    tg_node *seed = add_input(b, &own);
    for (int axis = 0; axis < own.shape.rank; axis++)
        tg_require(b, own.shape.dims[axis], TG_EQUAL, type->shape.dims[axis], "a gradient %T does not fit %T", &own,
                   type);
    return seed;
}

/* Its facts say for each source whether it has an output. */
static void make_entry(derivation *d, tg_kernel_entry *entry) {
    const tg_tape_step *step = d->step;
    tg_arena *scratch = &d->scratch;
    tg_graph *graph = tg_executor_graph(d->executor, scratch);
    tg_builder *b = &graph->builder;
    tg_variable_ports ports;
    const tg_region *forward = tg_main_with_variables(scratch, &step->run.graph->module, &ports);
    tg_node **inputs = add_inputs(b, forward);
    tg_differentiation request = {
        .targets = tg_recompute(b, forward, inputs), .spans = &(tg_id_span){0, INT32_MAX}, .span_count = 1};
    request.targets.count = step->results.count;
    tg_node **seeds = TG_NEW(scratch, tg_node *, request.targets.count);
    for (int i = 0; i < request.targets.count; i++)
        if (d->seeds[i]) seeds[i] = add_seed(b, &request.targets.items[i]->type);

    /* What a variable held reaches an op as an input, and a traced function through marks. */
    TG_LIST(tg_source) sources = {0};
    for (int i = 0; i < step->sources.count; i++) {
        if (!d->is_wanted[i]) continue;
        int constant = i - step->run.inputs.count;
        tg_source source = {.node = constant < 0 ? inputs[i] : tg_build_constant(b, step->constants.items[constant])};
        TG_PUSH(scratch, &sources, source);
        TG_PUSH(scratch, &sources,
                constant < 0 && step->run.read_from.items[i] ? (tg_source){.variable = step->run.read_from.items[i]}
                                                             : source);
    }
    request.seeds = seeds;
    request.sources = sources.items;
    request.source_count = sources.count;
    tg_node **gradients = tg_differentiate(b, &request);

    bool *is_given = TG_NEW(&d->executor->kernel_arena, bool, step->sources.count);
    for (int i = 0; i < step->sources.count; i++) {
        if (!d->is_wanted[i]) continue;
        tg_node *gradient = gradients[1] ? gradients[1] : gradients[0];
        gradients += 2;
        is_given[i] = gradient != NULL;
        if (gradient) tg_region_add_output(b, tg_arena_printf(scratch, "%d", i), gradient);
    }
    b->region = graph->module.main = tg_rewrite(&graph->module, b->region, &(tg_rewrite_rules){.drops_unused = true});
    tg_arena_defer(&graph->module.arena, tg_graph_drop, tg_graph_retain(step->run.graph));
    entry->facts = is_given;
    entry->graph = tg_executor_keep(d->executor, graph);
}

static void run_entry(derivation *d, tg_kernel_entry *entry, const tg_tensors *given) {
    tg_executor *executor = d->executor;
    const tg_module *module = &entry->graph->module;
    tg_evaluator evaluator = tg_executor_evaluator(executor, &d->scratch, module);
    tg_tensor **inputs = TG_NEW(&d->scratch, tg_tensor *, given->count);
    for (int i = 0; i < given->count; i++) {
        inputs[i] = tg_executor_reach(executor, &d->scratch, given->items[i]);
        const tg_shape *shape = &module->main->inputs.items[i]->type.shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (!tg_size_is_constant(shape->dims[axis]))
                evaluator.symbols[shape->dims[axis]->value] = inputs[i]->dims[axis];
    }
    tg_tensor **outputs = tg_executor_add_results(executor, module->main->outputs.count);
    if (!executor->device && (executor->options.reference || tg_is_small_work(module->main, evaluator.symbols)))
        tg_eval_region(&evaluator, tg_executor_module(executor, &d->scratch, module)->main, inputs, outputs);
    else if (!tg_executor_run(executor, tg_executor_context(executor, entry), inputs, outputs))
        tg_rethrow(&executor->trap);
}

static void derive(void *argument) {
    derivation *d = argument;
    tg_executor *executor = d->executor;
    const tg_tape_step *step = d->step;
    tg_text key = key_of(d);
    tg_kernel_entry *entry = tg_executor_entry(executor, &key);
    if (!entry->graph) make_entry(d, entry);
    tg_run run = {.graph = entry->graph};
    for (int i = 0; i < step->run.inputs.count + step->results.count; i++) {
        int seed = i - step->run.inputs.count;
        if (seed >= 0 && !d->seeds[seed]) continue;
        TG_PUSH(&d->scratch, &run.inputs, seed < 0 ? step->run.inputs.items[i] : d->seeds[seed]);
        TG_PUSH(&d->scratch, &run.read_from, seed < 0 ? step->run.read_from.items[i] : NULL);
    }
    if (entry->graph->module.main->outputs.count) run_entry(d, entry, &run.inputs);
    if (executor->tape_count) tg_tapes_record(executor, &run);

    int given = executor->results.count;
    tg_executor_add_results(executor, step->sources.count - given);
    tg_tensor **results = executor->results.items;
    for (int i = step->sources.count - 1; i >= 0; i--)
        results[i] = ((const bool *)entry->facts)[i] ? results[--given] : NULL;
}

int tg_execute_derivative(tg_executor *executor, const tg_tape_step *step, tg_tensor *const *seeds,
                          const bool *is_wanted, tg_tensor *const **out_results) {
    derivation d = {.executor = executor, .step = step, .seeds = seeds, .is_wanted = is_wanted};
    tg_arena_init(&d.scratch, &executor->allocator, &executor->trap);
    int count = tg_executor_serve(executor, derive, &d, out_results);
    tg_arena_deinit(&d.scratch);
    return count;
}
