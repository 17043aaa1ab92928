/* The graphs that an executor keeps, and the choice between evaluating and compiling. */
#include "engine/execute/executor.h"
#include "engine/graph.h"
#include "ir/passes/passes.h"

/* In elements. Up to SMALL_WORK, evaluating costs about what finding and calling a program does. */
enum { SMALL_WORK = 2048, MOST_ENTRIES = 1024 };

static void release_program(void *program) { tg_program_release(program); }
static void destroy_context(void *context) { tg_context_destroy(context); }

tg_kernel_entry *tg_executor_entry(tg_executor *executor, const tg_text *key) {
    tg_kernel_entry *entry = tg_map_get(&executor->kernels, key->chars, key->length);
    if (entry) return entry;
    if (executor->kernels.count >= MOST_ENTRIES) {
        tg_arena_deinit(&executor->kernel_arena);
        executor->kernels = (tg_map){0};
    }
    entry = TG_NEW(&executor->kernel_arena, tg_kernel_entry, 1);
    return *tg_map_at(&executor->kernel_arena, &executor->kernels, key->chars, key->length) = entry;
}

tg_graph *tg_executor_graph(tg_executor *executor, tg_arena *arena) {
    tg_graph *graph = tg_graph_create(
        TG_OPTIONS(tg_graph_options, .allocator = &executor->allocator, .custom_ops = executor->options.custom_ops));
    tg_arena_defer(arena, tg_graph_drop, graph);
    if (tg_graph_status(graph) != TG_OK) tg_throw(&executor->trap, tg_graph_status(graph), "%s", tg_graph_error(graph));
    graph->module.arena.trap = &executor->trap;
    return graph;
}

tg_graph *tg_executor_keep(tg_executor *executor, tg_graph *graph) {
    tg_arena_defer(&executor->kernel_arena, tg_graph_drop, tg_graph_retain(graph));
    return graph;
}

tg_context *tg_executor_context(tg_executor *executor, tg_kernel_entry *entry) {
    if (entry->context) return entry->context;
    tg_executor_wait(executor, true);
    tg_compile_settings settings = tg_executor_settings(executor);
    tg_program *program = tg_module_compile(&entry->graph->module, &settings);
    tg_arena_defer(&executor->kernel_arena, release_program, program);
    tg_context *context = tg_executor_create_context(executor, program);
    tg_arena_defer(&executor->kernel_arena, destroy_context, context);
    return entry->context = context;
}

/* A size that depends on data counts as 1. */
static double extent_of(tg_size size, const int64_t *symbols) {
    int64_t value = size->lowest;
    if (symbols && !tg_size_evaluate(size, symbols, &value)) value = INT64_MAX;
    return (double)tg_max(value, 1);
}

static double work_of(const tg_region *region, const int64_t *symbols) {
    double work = 0;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        double elements = node->op != TG_OP_RESULT;
        for (int axis = 0; axis < node->type.shape.rank; axis++)
            elements *= extent_of(node->type.shape.dims[axis], symbols);
        if (node->op == TG_OP_CONTRACT) {
            const tg_shape *left = &node->in[0]->type.shape;
            elements *= extent_of(left->dims[left->rank - 1], symbols);
        }
        work += elements;
        for (int i = 0; i < node->region_count; i++) work += work_of(node->regions[i], symbols);
    }
    return work;
}

bool tg_is_small_work(const tg_region *region, const int64_t *symbols) {
    return work_of(region, symbols) <= SMALL_WORK;
}

const tg_module *tg_executor_module(const tg_executor *executor, tg_arena *arena, const tg_module *module) {
    if (!executor->options.check_numerics && !tg_has_matmuls_to_narrow(module, executor->matmul_dtype)) return module;
    tg_module *copy = tg_module_clone(arena, module, NULL);
    if (executor->options.check_numerics) tg_add_numeric_checks(copy);
    tg_narrow_matmuls(copy, executor->matmul_dtype);
    return copy;
}

tg_evaluator tg_executor_evaluator(tg_executor *executor, tg_arena *arena, const tg_module *module) {
    return (tg_evaluator){.trap = &executor->trap,
                          .allocator = &executor->allocator,
                          .symbols = TG_NEW(arena, int64_t, module->sizes.symbols.count),
                          .watch = executor->watch};
}
