/* Writing a graph out: as it was built, or as the compiler has it after a pass. */
#include <string.h>
#include <strings.h>
#include <tengra/inspect.h>

#include "engine/compile.h"
#include "engine/files/formats.h"
#include "engine/inspect/dot.h"
#include "engine/inspect/frame.h"
#include "engine/inspect/json.h"
#include "ir/passes/passes.h"

typedef struct side_file {
    tg_constant_store store;
    tg_arena *arena;
    TG_LIST(const char *) names;
    TG_LIST(tg_tensor *) tensors;
    tg_map names_by_tensor;
} side_file;

static const char *put_aside(tg_constant_store *store, tg_tensor *tensor) {
    side_file *file = (side_file *)store;
    if (!tg_safetensors_holds(tg_tensor_dtype(tensor))) return NULL;
    void **name = tg_map_at(file->arena, &file->names_by_tensor, (const void *)&tensor, sizeof(tg_tensor *));
    if (*name) return *name;
    *name = tg_arena_printf(file->arena, "c%d", file->names.count);
    TG_PUSH(file->arena, &file->names, *name);
    TG_PUSH(file->arena, &file->tensors, tg_arena_own_tensor(file->arena, tg_tensor_retain(tensor)));
    return *name;
}

typedef struct request {
    tg_graph *graph;
    const char *stage, *path;
    const tg_dump_options *options;
    const char *text;
} request;

static const char *default_format(const char *path) {
    const char *extension = path ? strrchr(path, '.') : NULL;
    if (extension && (!strcasecmp(extension, ".dot") || !strcasecmp(extension, ".gv"))) return "dot";
    return extension && !strcasecmp(extension, ".json") ? "json" : "text";
}

static void print_dump(tg_text *text, tg_arena *arena, const tg_module *module, const request *r,
                       tg_constant_store *aside) {
    tg_dump_options options;
    tg_read_options_or_throw(arena, &options, sizeof options, r->options);
    tg_compile_settings settings = tg_read_compile_options(arena->trap, options.compile);
    const char *format = options.format ? options.format : default_format(r->path);
    bool is_dot = !strcmp(format, "dot"), is_json = !strcmp(format, "json");
    if (!is_dot && !is_json && strcmp(format, "text") != 0)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "unknown format \"%s\": choose from text, dot, json", format);
    if (options.passes && r->stage) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "give a stage or passes, and not both");

    tg_snapshot snapshot = options.passes ? tg_snapshot_after(arena, module, &settings, options.passes)
                                          : tg_snapshot_at(arena, module, &settings, r->stage ? r->stage : "graph");
    if (is_dot && snapshot.llvm)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "\"%s\" is code, and dot draws only the stages up to \"kernels\"",
                 r->stage);
    if (is_dot)
        tg_print_dot(text, &snapshot);
    else if (is_json)
        tg_print_json(text, tg_describe_snapshot(arena, &snapshot, &(tg_run_facts){0}), true);
    else
        tg_snapshot_print(text, &snapshot, aside);
}

static void dump(void *argument) {
    request *r = argument;
    tg_arena_deinit(&r->graph->dump);
    tg_text text = {.arena = &r->graph->dump};
    tg_arena *scratch = tg_arena_child(text.arena);
    print_dump(&text, scratch, &r->graph->module, r, NULL);
    tg_arena_deinit(scratch);
    r->text = tg_text_string(&text);
}

const char *tg_dump(tg_graph *graph, const char *stage, const tg_dump_options *options) {
    request r = {graph, stage, .options = options};
    return tg_graph_run(graph, TG_NOWHERE, "dump", dump, &r) ? r.text : NULL;
}

static tg_output_file *open_output(tg_arena *arena, const char *path) {
    if (!path) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "the path is NULL");
    return tg_output_open(arena, path);
}

/* The text is whole before its constants replace an earlier dump's, so that only a rename can fail between the two. */
static void save_dump(tg_arena *arena, const tg_module *module, void *argument) {
    const request *r = argument;
    tg_output_file *file = open_output(arena, r->path);
    const char *side_path = tg_arena_printf(arena, "%s.safetensors", r->path), *last_slash = strrchr(side_path, '/');
    side_file side = {{last_slash ? last_slash + 1 : side_path, put_aside}, .arena = arena};
    tg_text text = {.arena = arena};
    print_dump(&text, arena, module, r, &side.store);
    tg_output_write(file, tg_text_string(&text), text.length);
    tg_named_tensors constants = {side.names.count, side.names.items, side.tensors.items};
    if (constants.count) tg_write_tensors(arena, side_path, &tg_safetensors_format, &constants, false);
    tg_output_commit(file);
}

tg_status tg_dump_save(const tg_graph *graph, const char *stage, const char *path, const tg_dump_options *options,
                       tg_error *error) {
    return tg_inspect(graph, save_dump, &(request){.stage = stage, .path = path, .options = options}, error);
}

static void save_whole(tg_arena *arena, const tg_module *module, void *argument) {
    tg_output_file *file = open_output(arena, ((const request *)argument)->path);
    tg_text text = {.arena = arena};
    tg_module_print(&text, tg_module_clone(arena, module, NULL), 0);
    tg_output_write(file, text.chars, text.length);
    tg_output_commit_durably(file);
}

tg_status tg_graph_save(const tg_graph *graph, const char *path, tg_error *error) {
    return tg_inspect(graph, save_whole, &(request){.path = path}, error);
}
