/* The public face of the compiler. */
#include "engine/compile.h"

#include "engine/graph.h"
#include "engine/profile/profile.h"

typedef struct request {
    tg_graph *graph;
    const tg_compile_options *options;
    tg_program *program;
} request;

tg_compile_settings tg_read_compile_options(tg_trap *trap, const tg_compile_options *given) {
    tg_compile_options options;
    if (tg_options_read(&options, sizeof options, given, &trap->error) != TG_OK) tg_rethrow(trap);
    return (tg_compile_settings){.eager = options.eager,
                                 .verify = options.verify,
                                 .disable = options.disable,
                                 .cpu = options.cpu,
                                 .device = options.device,
                                 .arch = options.arch,
                                 .tf32 = options.tf32,
                                 .experimental = options.experimental,
                                 .matmul_dtype = options.matmul_dtype,
                                 .shapes = options.shapes,
                                 .shape_count = options.shape_count,
                                 .no_cache = options.no_cache,
                                 .check_numerics = options.check_numerics,
                                 .on_pass = options.on_pass,
                                 .user = options.user,
                                 .recorder = tg_recorder_of(options.profile)};
}

static void compile(void *argument) {
    request *r = argument;
    tg_compile_settings settings = tg_read_compile_options(r->graph->module.arena.trap, r->options);
    r->program = tg_module_compile(&r->graph->module, &settings);
}

tg_program *tg_compile(tg_graph *graph, const tg_compile_options *options) {
    request r = {graph, .options = options};
    if (tg_graph_run(graph, TG_NOWHERE, "compile", compile, &r)) return r.program;
    tg_program_release(r.program);
    return NULL;
}
