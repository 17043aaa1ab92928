/* Writing a graph as .tg text. It only reads the graph, so it has a trap and an arena of its own. */
#include "engine/graph.h"
#include "ir/passes/passes.h"
#include "ir/support/output.h"
#include "ir/text/tg.h"

typedef struct saving {
    tg_arena arena;
    const tg_graph *graph;
    const char *path;
} saving;

static void save(void *argument) {
    saving *s = argument;
    tg_text text = {.arena = &s->arena};
    tg_module_print(&text, tg_module_clone(&s->arena, &s->graph->module, NULL), 0);
    tg_output_file *file = tg_output_open(&s->arena, s->path);
    tg_output_write(file, text.chars, text.length);
    tg_output_commit(file);
}

tg_status tg_graph_save(const tg_graph *graph, const char *path, tg_error *error) {
    if (tg_graph_status(graph) != TG_OK)
        return tg_error_set(error, tg_graph_status(graph), "%s", tg_graph_error(graph));
    if (!path) return tg_error_set(error, TG_INVALID_ARGUMENT, "the path is NULL");
    tg_trap trap = {0};
    saving s = {.graph = graph, .path = path};
    tg_arena_init(&s.arena, &graph->allocator, &trap);
    tg_status status = tg_try(&trap, save, &s);
    tg_arena_deinit(&s.arena);
    if (status != TG_OK && error) *error = trap.error;
    return status;
}
