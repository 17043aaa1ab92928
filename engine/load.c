/* Reading models into a graph. */
#include <string.h>
#include <strings.h>
#include <tengra/files.h>

#include "engine/graph.h"
#include "engine/onnx/onnx.h"
#include "engine/ops/io.h"
#include "engine/registry.h"
#include "ir/support/mapping.h"
#include "ir/text/tg.h"
#include "runtime/irregular.h"

typedef struct source {
    tg_graph *graph;
    const char *path, *text;
    /* The last file of constants, which stays open since a dump loads all of its own from one. */
    tg_arena *reading;
    const char *open_path;
    tg_tensor_file *open_file;
} source;

/* The files that a text names are found beside it. */
static const char *beside(const source *s, tg_arena *arena, const char *path) {
    const char *last_slash = strrchr(s->path, '/');
    if (!last_slash || path[0] == '/') return path;
    return tg_arena_printf(arena, "%.*s/%s", (int)(last_slash - s->path), s->path, path);
}

static tg_nodes apply_op(void *user, tg_builder *b, const char *op, const tg_term *arguments, int count) {
    tg_op_call call;
    tg_op_prepare(b, tg_op_find(b, op), arguments, count, &call);
    if (!strcmp(op, "call_model") || !strcmp(op, "load_tokenizer"))
        call.in[0].string = beside(user, &b->module->arena, call.in[0].string);
    return tg_op_expand(b, &call);
}

static void close_file(void *file) { tg_tensor_file_close(file); }

static tg_tensor_file *open_constants(source *s, tg_builder *b, const char *path) {
    if (s->open_path && !strcmp(s->open_path, path)) return s->open_file;
    tg_arena_deinit(s->reading);
    s->open_path = tg_arena_printf(s->reading, "%s", path);
    tg_error error;
    s->open_file = tg_tensor_file_open(beside(s, s->reading, path),
                                       TG_OPTIONS(tg_file_options, .allocator = &s->reading->allocator), &error);
    if (!s->open_file) tg_fail(b, error.status, "%s", error.message);
    tg_arena_defer(s->reading, close_file, s->open_file);
    return s->open_file;
}

static tg_tensor *load_constant(void *user, tg_builder *b, const char *path, const char *name) {
    tg_arena *arena = &b->module->arena;
    tg_error error;
    tg_tensor *tensor =
        tg_tensor_file_read(open_constants(user, b, path), TG_OPTIONS(tg_read_options, .name = name), &error);
    if (!tensor) tg_fail(b, error.status, "%s", error.message);
    tg_arena_own_tensor(arena, tensor);
    if (!tg_tensor_expect_dense(tensor, path, &error)) tg_fail(b, error.status, "%s", error.message);
    return tensor;
}

/* A file's errors and nodes blame the file, and not the call that loads it. */
static tg_builder file_builder(tg_graph *graph) {
    tg_graph_expect_top_level(graph);
    return (tg_builder){.module = &graph->module, .region = graph->module.main};
}

static void parse(source *s, const char *text, size_t length) {
    tg_builder b = file_builder(s->graph);
    s->reading = tg_arena_child(&b.module->arena);
    tg_parse(&b, s->path, text, length, &(tg_parse_hooks){apply_op, load_constant, s, tg_resolve_engine_call});
    tg_arena_deinit(s->reading);
}

static void parse_text(void *argument) {
    source *s = argument;
    tg_graph_expect_argument(s->graph, s->path, "name");
    tg_graph_expect_argument(s->graph, s->text, "text");
    parse(s, s->text, strlen(s->text));
}

tg_status tg_graph_parse(tg_graph *graph, const char *name, const char *text) {
    tg_graph_run(graph, TG_NOWHERE, "parse", parse_text, &(source){graph, name, .text = text});
    return tg_graph_status(graph);
}

static void load_file(void *argument) {
    source *s = argument;
    tg_graph_expect_argument(s->graph, s->path, "path");
    tg_builder b = file_builder(s->graph);
    const char *extension = strrchr(s->path, '.');
    if (extension && !strcasecmp(extension, ".onnx")) {
        tg_onnx_import(&b, s->path);
    } else if (extension && !strcasecmp(extension, ".tg")) {
        tg_arena *scratch = tg_arena_child(&b.module->arena);
        const tg_mapping *file = tg_mapping_open(scratch, s->path);
        parse(s, (const char *)file->bytes, file->size_bytes);
        tg_arena_deinit(scratch);
    } else {
        tg_fail(&b, TG_INVALID_ARGUMENT, "%s: a model's name must end in .tg or .onnx", s->path);
    }
}

tg_status tg_graph_load(tg_graph *graph, const char *path) {
    tg_graph_run(graph, TG_NOWHERE, "load", load_file, &(source){graph, .path = path});
    return tg_graph_status(graph);
}
