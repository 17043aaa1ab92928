#include "engine/inspect/frame.h"

typedef struct frame {
    tg_trap trap;
    tg_arena arena;
    tg_module module;
    tg_inspection *body;
    void *argument;
} frame;

static void run_body(void *argument) {
    frame *f = argument;
    f->body(&f->arena, &f->module, f->argument);
}

tg_status tg_inspect(const tg_graph *graph, tg_inspection *body, void *argument, tg_error *error) {
    if (tg_graph_status(graph) != TG_OK)
        return tg_error_set(error, tg_graph_status(graph), "%s", tg_graph_error(graph));
    frame f = {.module = graph->module, .body = body, .argument = argument};
    f.module.arena.trap = &f.trap;
    tg_arena_init(&f.arena, &graph->allocator, &f.trap);
    tg_status status = tg_try(&f.trap, run_body, &f);
    tg_arena_deinit(&f.arena);
    if (status != TG_OK && error) *error = f.trap.error;
    return status;
}

void tg_read_options_or_throw(tg_arena *arena, void *out_options, size_t size_bytes, const void *given) {
    if (tg_options_read(out_options, size_bytes, given, &arena->trap->error) != TG_OK) tg_rethrow(arena->trap);
}
