/* What is asked of any graph that was read without an error. */
#include <string.h>

#include "engine/graph.h"
#include "ir/eval/eval.h"
#include "ir/passes/passes.h"
#include "ir/text/tg.h"
#include "tests/fuzz/sandbox.h"

/* A few words can rightly ask for any amount of work. Each node and each round of a loop allocates, so a budget for
 * memory that is never refunded bounds the time too, and alike on every machine. */
enum { LARGEST_BLOCK_BYTES = 128 << 10, BUDGET_BYTES = 2 << 20, HEAVIEST_GRAPH = 3000 };

static void *allocate(void *spent_bytes, size_t size_bytes, size_t alignment) {
    size_t *spent = spent_bytes;
    if (size_bytes > LARGEST_BLOCK_BYTES || size_bytes > BUDGET_BYTES - *spent) return NULL;
    *spent += size_bytes;
    return bounded_allocator.allocate(NULL, size_bytes, alignment);
}

tg_graph *create_graph(void) { return tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = &bounded_allocator)); }

bool graph_succeeded(const tg_graph *graph) { return succeeded(tg_graph_status(graph), tg_graph_error(graph)); }

typedef struct trial {
    tg_trap trap;
    tg_arena arena;
    const tg_module *module;
    tg_tensor *x;
    size_t spent_bytes;
} trial;

static void attempt(void (*body)(void *), tg_graph *graph, tg_tensor *x) {
    trial t = {.module = &graph->module, .x = x};
    tg_arena_init(&t.arena, &bounded_allocator, &t.trap);
    succeeded(tg_try(&t.trap, body, &t), t.trap.error.message);
    tg_arena_deinit(&t.arena);
}

/* Small numbers of both signs, which are often valid as indices. */
static tg_tensor *make_up(trial *t, const tg_evaluator *evaluator, const tg_type *type) {
    static const int64_t numbers[] = {1, 0, 1, 2, -1, 3, 0};
    static const tg_string words[] = {{"a b", 3}, {"", 0}, {"-1.5", 4}};
    int64_t dims[TG_MAX_RANK];
    for (int axis = 0; axis < type->shape.rank; axis++)
        if (!tg_size_evaluate(type->shape.dims[axis], evaluator->symbols, &dims[axis]))
            tg_throw(&t->trap, TG_INVALID_ARGUMENT, "an input's size overflows");
    tg_tensor *tensor = tg_arena_own_tensor(
        &t->arena, tg_tensor_create(type->dtype, type->shape.rank, dims, NULL, evaluator->allocator, &t->trap.error));
    void *data = tg_tensor_data(tensor);
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++) {
        tg_number number = {.i = numbers[i % TG_COUNT(numbers)]};
        if (type->dtype == TG_STRING)
            ((tg_string *)data)[i] = words[i % TG_COUNT(words)];
        else
            tg_number_store(type->dtype, data, i, tg_number_cast(number, TG_I64, type->dtype));
    }
    return tensor;
}

static void judge_output(const char *name, const tg_tensor *output) {
    touch_tensor(output);
    for (int64_t i = 0; name && !strcmp(name, "holds") && i < tg_tensor_element_count(output); i++)
        if (tg_tensor_get(output, i) == 0) fault("element %lld does not hold", (long long)i);
}

static void evaluate(void *argument) {
    trial *t = argument;
    const tg_module *module = tg_module_clone(&t->arena, t->module, NULL);
    const tg_region *region = module->main;
    tg_allocator budget = {allocate, bounded_allocator.release, &t->spent_bytes};
    tg_evaluator evaluator = {
        .trap = &t->trap, .allocator = &budget, .symbols = TG_NEW(&t->arena, int64_t, module->sizes.symbols.count)};
    for (int i = 0; i < module->sizes.symbols.count; i++)
        evaluator.symbols[i] = t->x ? tg_tensor_element_count(t->x) : 2 + i % 2;
    tg_tensor **inputs = TG_NEW(&t->arena, tg_tensor *, region->inputs.count);
    tg_tensor **outputs = TG_NEW(&t->arena, tg_tensor *, region->outputs.count);
    for (int i = 0; i < region->inputs.count; i++)
        inputs[i] = t->x ? t->x : make_up(t, &evaluator, &region->inputs.items[i]->type);
    tg_eval_region(&evaluator, region, inputs, outputs);
    for (int i = 0; i < region->outputs.count; i++) {
        judge_output(t->x ? region->outputs.items[i].name : NULL, outputs[i]);
        tg_tensor_release(outputs[i]);
    }
}

void evaluate_graph(tg_graph *graph, tg_tensor *x) { attempt(evaluate, graph, x); }

static void print_and_parse(void *argument) {
    trial *t = argument;
    tg_text text = {.arena = &t->arena};
    tg_module_print(&text, tg_module_clone(&t->arena, t->module, NULL), 0);
    tg_graph *again = create_graph();
    tg_status status = tg_graph_parse(again, scratch_path("printed.tg").text, tg_text_string(&text));
    if (status != TG_OK && status != TG_OUT_OF_MEMORY)
        fault("the printed graph does not parse: %s\n%s", tg_graph_error(again), tg_text_string(&text));
    tg_graph_destroy(again);
}

/* In nodes and elements of constants. */
static int64_t weigh(const tg_region *region) {
    int64_t weight = 0;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        weight += 1 + tg_tensor_element_count(node->tensor);
        for (int i = 0; i < node->region_count; i++) weight += weigh(node->regions[i]);
    }
    return weight;
}

static bool is_small(const tg_module *module) {
    int64_t weight = weigh(module->main);
    for (int i = 0; i < module->variables.count; i++)
        weight += tg_shape_static_elements(&module->variables.items[i].input->type.shape);
    return weight <= HEAVIEST_GRAPH;
}

void exercise_graph(tg_graph *graph) {
    if (!is_small(&graph->module)) return;
    attempt(print_and_parse, graph, NULL);
    evaluate_graph(graph, NULL);
    tg_dump(graph, "kernels", TG_OPTIONS(tg_dump_options, .compile = TG_OPTIONS(tg_compile_options, .verify = true)));
    graph_succeeded(graph);
}
