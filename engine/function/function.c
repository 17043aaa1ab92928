/* A traced function's life, and its calls. */
#include "engine/function/function.h"

#include <string.h>
#include <tengra/compile.h>

#include "engine/execute/executor.h"
#include "engine/tape/tape.h"
#include "ir/ports.h"
#include "runtime/context.h"

/* A variant, compiled for one device and one executor's options. */
typedef struct tg_build {
    int ordinal;
    bool reference, checks_numerics, tf32, names_experiments;
    tg_experiments experiments;
    tg_dtype matmul_dtype;
    tg_program *program;
    tg_context *_Atomic idle; /* a call that finds none makes its own */
    struct tg_build *next;
} build;

typedef struct creation {
    tg_function *function;
    const tg_function_options *options;
} creation;

static void declare(void *argument) {
    const creation *c = argument;
    tg_arena *arena = &c->function->arena;
    c->function->inputs = TG_NEW(arena, tg_declaration, c->function->input_count);
    for (int i = 0; i < c->function->input_count; i++) {
        tg_declaration *declared = &c->function->inputs[i];
        const char *name = c->options->names ? c->options->names[i] : NULL,
                   *type = c->options->types ? c->options->types[i] : NULL;
        declared->name = name ? tg_arena_printf(arena, "%s", name) : tg_arena_printf(arena, "input_%d", i);
        if (!type) continue;
        declared->type = tg_arena_printf(arena, "%s", type);
        int length = (int)strcspn(type, "[");
        declared->has_any_rank = !strcmp(type + length, "[...]") &&
                                 tg_dtype_from_name(tg_arena_printf(arena, "%.*s", length, type), &declared->dtype);
    }
}

tg_function *tg_function_create(tg_body *trace, void *user, int input_count, const tg_function_options *options,
                                tg_error *error) {
    tg_function_options read;
    if (tg_options_read(&read, sizeof read, options, error) != TG_OK) return NULL;
    if (!trace || input_count < 0) {
        tg_error_set(error, TG_INVALID_ARGUMENT, trace ? "the count of inputs is negative" : "'trace' is NULL");
        return NULL;
    }
    tg_function *function = tg_allocate_zeros(read.allocator, sizeof *function, error);
    if (!function) return NULL;
    tg_arena_init(&function->arena, read.allocator, &function->trap);
    function->trace = trace;
    function->user = user;
    function->custom_ops = tg_op_set_retain(read.custom_ops);
    function->input_count = input_count;
    if (tg_try(&function->trap, declare, &(creation){function, &read}) == TG_OK) return function;
    if (error) *error = function->trap.error;
    tg_function_destroy(function);
    return NULL;
}

void tg_function_destroy(tg_function *function) {
    if (!function) return;
    tg_allocator allocator = function->arena.allocator;
    for (tg_variant *variant = function->variants, *next_variant; variant; variant = next_variant) {
        for (build *b = variant->builds, *next; b; b = next) {
            next = b->next;
            tg_context_destroy(b->idle);
            tg_program_release(b->program);
            tg_deallocate(&allocator, b, sizeof *b);
        }
        next_variant = variant->next;
        tg_graph_destroy(variant->graph);
    }
    tg_op_set_release(function->custom_ops);
    tg_arena_deinit(&function->arena);
    tg_deallocate(&allocator, function, sizeof *function);
}

static tg_variant *find_variant(tg_function *function, tg_tensor *const *inputs, const tg_graph **out_traced,
                                tg_error *error) {
    if (!function) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "the function is NULL");
        return NULL;
    }
    for (int i = 0; inputs && i < function->input_count; i++)
        if (!inputs[i]) {
            tg_error_set(error, TG_INVALID_ARGUMENT, "input \"%s\" is NULL", function->inputs[i].name);
            return NULL;
        }
    tg_variant *variant = function->variants;
    while (variant && (inputs ? !tg_variant_serves(variant, inputs) : variant->pins.count > 0)) variant = variant->next;
    if (!variant) variant = tg_function_specialize(function, inputs, error);
    if (out_traced) *out_traced = variant ? variant->traced->graph : NULL;
    return variant;
}

tg_graph *tg_function_graph(tg_function *function, tg_tensor *const *inputs, const tg_graph **out_traced,
                            tg_error *error) {
    const tg_variant *variant = find_variant(function, inputs, out_traced, error);
    return variant ? variant->graph : NULL;
}

typedef struct call {
    tg_function *function;
    tg_executor *executor;
    tg_variant *variant;
    tg_tensor *const *inputs;
    tg_arena scratch;
} call;

static bool are_alike(const build *a, const build *b) {
    if (a->ordinal != b->ordinal || a->reference != b->reference || a->checks_numerics != b->checks_numerics ||
        a->matmul_dtype != b->matmul_dtype)
        return false;
    return a->ordinal == TG_HOST ||
           (a->tf32 == b->tf32 && a->names_experiments == b->names_experiments && a->experiments == b->experiments);
}

static build *find_build(call *c) {
    tg_executor *executor = c->executor;
    build wanted = {.ordinal = executor->device ? executor->device->ordinal : TG_HOST,
                    .reference = executor->options.reference,
                    .checks_numerics = executor->options.check_numerics,
                    .tf32 = executor->options.tf32,
                    .names_experiments = executor->options.experimental != NULL,
                    .experiments = executor->experiments,
                    .matmul_dtype = executor->matmul_dtype};
    for (build *b = c->variant->builds; b; b = b->next)
        if (are_alike(b, &wanted)) return b;

    /* Other threads may be reading the graph, so this one throws through a trap of its own. */
    tg_module module = c->variant->graph->module;
    module.arena.trap = &executor->trap;
    tg_compile_settings settings = tg_executor_settings(executor);
    tg_executor_wait(executor, true);
    wanted.program = tg_module_compile(&module, &settings);
    build *made = tg_allocate(&c->function->arena.allocator, sizeof *made, &executor->trap.error);
    if (!made) {
        tg_program_release(wanted.program);
        tg_rethrow(&executor->trap);
    }
    *made = wanted;
    while (!atomic_compare_exchange_weak(&c->variant->builds, &made->next, made)) {
    }
    return made;
}

static void append_parts(call *c, tg_tensors *ports, tg_tensor *tensor) {
    for (int i = 0; i < tg_part_count(tensor->layout); i++) append_parts(c, ports, tensor->parts[i]);
    if (tensor->layout == TG_DENSE) TG_PUSH(&c->scratch, ports, tensor);
}

static tg_tensor *const *port_inputs(call *c) {
    int count = c->function->input_count;
    bool are_plain = true;
    for (int i = 0; i < count; i++) are_plain &= !c->inputs[i]->device && c->inputs[i]->layout == TG_DENSE;
    if (are_plain) return c->inputs;
    tg_tensors ports = {0};
    for (int i = 0; i < count; i++) append_parts(c, &ports, c->inputs[i]);
    for (int i = 0; i < ports.count; i++) ports.items[i] = tg_executor_reach(c->executor, &c->scratch, ports.items[i]);
    return ports.items;
}

/* The run may assign to its variables, so a tape keeps what they hold beforehand. */
static tg_run describe_run(call *c) {
    tg_run run = {.graph = c->variant->graph};
    for (int i = 0; i < c->function->input_count; i++) append_parts(c, &run.inputs, c->inputs[i]);
    while (run.read_from.count < run.inputs.count) TG_PUSH(&c->scratch, &run.read_from, NULL);
    tg_variable_ports ports;
    tg_main_with_variables(&c->scratch, &run.graph->module, &ports);
    tg_executor_wait(c->executor, true);
    for (int i = 0; i < ports.count; i++) {
        TG_PUSH(&c->scratch, &run.inputs, tg_arena_own_tensor(&c->scratch, tg_variable_get(ports.variables[i])));
        TG_PUSH(&c->scratch, &run.read_from, ports.variables[i]);
    }
    return run;
}

/* A call's memory comes from its own executor's allocator, and so counts against that one's limit. */
static tg_context *take_context(tg_executor *executor, build *b) {
    tg_context *idle = atomic_exchange(&b->idle, NULL);
    const tg_allocator *wanted = &executor->allocator;
    if (idle && idle->allocator.allocate == wanted->allocate && idle->allocator.user == wanted->user) return idle;
    tg_context_destroy(idle);
    return tg_executor_create_context(executor, b->program);
}

static void run(void *argument) {
    call *c = argument;
    build *b = find_build(c);
    tg_tensor *const *inputs = port_inputs(c);
    tg_run taped = c->executor->tape_count ? describe_run(c) : (tg_run){0};
    tg_tensor **results = tg_executor_add_results(c->executor, tg_program_output_count(b->program));
    tg_context *context = take_context(c->executor, b);
    bool succeeded = tg_executor_run(c->executor, context, inputs, results);
    tg_context_destroy(atomic_exchange(&b->idle, context));
    if (!succeeded) tg_rethrow(&c->executor->trap);
    if (taped.graph) tg_tapes_record(c->executor, &taped);
    const tg_graph *graph = c->variant->graph;
    bool are_dense = true;
    for (int i = 0; i < graph->whole_outputs.count; i++)
        are_dense &= tg_layout_of(graph->whole_outputs.items[i]) == TG_DENSE;
    if (!are_dense)
        tg_executor_assemble(c->executor, &c->scratch, graph->whole_outputs,
                             TG_NEW(&c->scratch, tg_tensor *, graph->outputs.count), graph->outputs.count);
}

int tg_function_call(tg_function *function, tg_executor *executor, tg_tensor *const *inputs,
                     tg_tensor *const **out_results, const tg_graph **out_traced) {
    if (out_results) *out_results = NULL;
    if (!executor) return -1;
    if (function && function->input_count > 0 && !inputs) {
        tg_error_set(&executor->error, TG_INVALID_ARGUMENT, "'inputs' is NULL");
        return -1;
    }
    call c = {function, executor, find_variant(function, inputs, out_traced, &executor->error), inputs, {.trap = NULL}};
    if (!c.variant) return -1;
    tg_arena_init(&c.scratch, &executor->allocator, &executor->trap);
    int count = tg_executor_serve(executor, run, &c, out_results);
    tg_arena_deinit(&c.scratch);
    return count;
}
