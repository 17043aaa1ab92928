/* The public face of the ahead-of-time compiler. It only reads the graphs, so it has a trap and an arena of its own. */
#include <tengra/export.h>

#include "codegen/aot/export.h"
#include "engine/graph.h"

typedef struct call {
    tg_arena arena;
    const tg_export_function *functions;
    int count;
    const char *path;
    tg_export_options options;
} call;

static void export_modules(void *argument) {
    call *c = argument;
    tg_named_module *modules = TG_NEW(&c->arena, tg_named_module, c->count);
    for (int i = 0; i < c->count; i++)
        modules[i] = (tg_named_module){c->functions[i].name, &c->functions[i].graph->module};
    const tg_export_options *options = &c->options;
    tg_modules_export(&c->arena, &(tg_export_request){.functions = modules,
                                                      .function_count = c->count,
                                                      .path = c->path,
                                                      .weights = options->weights,
                                                      .target = options->target,
                                                      .shared = options->shared,
                                                      .freestanding = options->freestanding,
                                                      .settings = {.cpu = options->cpu,
                                                                   .device = options->device,
                                                                   .arch = options->arch,
                                                                   .tf32 = options->tf32,
                                                                   .experimental = options->experimental,
                                                                   .matmul_dtype = options->matmul_dtype,
                                                                   .shapes = options->shapes,
                                                                   .shape_count = options->shape_count}});
}

static tg_status check_arguments(const call *c, tg_error *error) {
    if (!c->functions || c->count < 1) return tg_error_set(error, TG_INVALID_ARGUMENT, "a library needs a function");
    if (!c->path) return tg_error_set(error, TG_INVALID_ARGUMENT, "the path is NULL");
    for (const tg_export_function *f = c->functions; f < c->functions + c->count; f++) {
        if (!f->name) return tg_error_set(error, TG_INVALID_ARGUMENT, "a function's name is NULL");
        if (tg_graph_status(f->graph) != TG_OK)
            return tg_error_set(error, tg_graph_status(f->graph), "%s", tg_graph_error(f->graph));
        if (!tg_graph_output_count(f->graph) && !f->graph->module.variables.count)
            return tg_error_set(error, TG_INVALID_ARGUMENT, "the graph of \"%s\" has no outputs", f->name);
    }
    return TG_OK;
}

tg_status tg_export_functions(int count, const tg_export_function *functions, const char *path,
                              const tg_export_options *options, tg_error *error) {
    call c = {.functions = functions, .count = count, .path = path};
    tg_status status = check_arguments(&c, error);
    if (status == TG_OK) status = tg_options_read(&c.options, sizeof c.options, options, error);
    if (status != TG_OK) return status;

    tg_trap trap = {0};
    tg_arena_init(&c.arena, &functions[0].graph->allocator, &trap);
    status = tg_try(&trap, export_modules, &c);
    tg_arena_deinit(&c.arena);
    if (status != TG_OK && error) *error = trap.error;
    return status;
}

tg_status tg_export(tg_graph *graph, const char *path, const tg_export_options *options, tg_error *error) {
    return tg_export_functions(1, &(tg_export_function){"run", graph}, path, options, error);
}
