/* The public face of the compiler. */
#include <tengra/compile.h>

#include "codegen/compile.h"
#include "engine/graph.h"
#include "engine/profile/profile.h"

typedef struct request {
    tg_graph *graph;
    const tg_compile_options *options;
    const char *stage, *text;
    tg_program *program;
} request;

static tg_compile_settings read_settings(const request *r) {
    tg_compile_options options;
    if (tg_options_read(&options, sizeof options, r->options, &r->graph->module.arena.trap->error) != TG_OK)
        tg_rethrow(r->graph->module.arena.trap);
    return (tg_compile_settings){.eager = options.eager,
                                 .verify = options.verify,
                                 .disable = options.disable,
                                 .cpu = options.cpu,
                                 .device = options.device,
                                 .arch = options.arch,
                                 .tf32 = options.tf32,
                                 .shapes = options.shapes,
                                 .shape_count = options.shape_count,
                                 .no_cache = options.no_cache,
                                 .on_pass = options.on_pass,
                                 .user = options.user,
                                 .recorder = tg_recorder_of(options.profile)};
}

static void compile(void *argument) {
    request *r = argument;
    tg_compile_settings settings = read_settings(r);
    r->program = tg_module_compile(&r->graph->module, &settings);
}

tg_program *tg_compile(tg_graph *graph, const tg_compile_options *options) {
    request r = {graph, .options = options};
    if (tg_graph_run(graph, TG_NOWHERE, "compile", compile, &r)) return r.program;
    tg_program_release(r.program);
    return NULL;
}

static void dump(void *argument) {
    request *r = argument;
    tg_graph_expect_argument(r->graph, r->stage, "stage");
    tg_compile_settings settings = read_settings(r);
    tg_arena_deinit(&r->graph->dump);
    tg_text text = {.arena = &r->graph->dump};
    tg_module_dump(&text, &r->graph->module, r->stage, &settings);
    r->text = tg_text_string(&text);
}

const char *tg_dump(tg_graph *graph, const char *stage, const tg_compile_options *options) {
    request r = {graph, .options = options, .stage = stage};
    return tg_graph_run(graph, TG_NOWHERE, "dump", dump, &r) ? r.text : NULL;
}
