/* Checks a request, has the code compiled, and writes the files. */
#include "codegen/aot/export.h"

#include <string.h>

#include "codegen/aot/c_text.h"
#include "codegen/aot/files.h"
#include "codegen/aot/freestanding.h"
#include "codegen/aot/interface.h"
#include "codegen/aot/library.h"
#include "codegen/aot/linker.h"
#include "ir/passes/passes.h"
#include "ir/ports.h"
#include "ir/routines.h"
#include "ir/shape/shape.h"
#include "runtime/library/image.h"

typedef struct exporter {
    tg_arena *arena;
    const tg_export_request *request;
    const char *name, *prefix;
    tg_file_set files;
} exporter;

static bool is_identifier(const char *name) {
    const char *end = name;
    while (tg_is_word_char(*end)) end++;
    return end != name && !*end && !tg_is_digit(*name);
}

static void check_functions(tg_trap *trap, const tg_export_request *request) {
    for (int i = 0; i < request->function_count; i++) {
        const char *name = request->functions[i].name;
        if (!is_identifier(name))
            tg_throw(trap, TG_INVALID_ARGUMENT, "a function's name must be a C identifier, and \"%s\" is not", name);
        for (int j = 0; j < i; j++)
            if (strcmp(name, request->functions[j].name) == 0)
                tg_throw(trap, TG_INVALID_ARGUMENT, "two functions are called \"%s\"", name);
    }
}

static void check_outputs(tg_trap *trap, const tg_export_request *request) {
    static const char *const endings[] = {".a", ".so", ".o", ".h"};
    const char *name = tg_file_name(request->path), *ending = strrchr(name, '.');
    bool is_name = *name != '\0';
    for (int i = 0; ending && i < TG_COUNT(endings); i++) is_name &= strcmp(ending, endings[i]) != 0;
    if (!is_name)
        tg_throw(trap, TG_INVALID_ARGUMENT,
                 "\"%s\" does not end in a library's name: out/mlp, for example, gives out/mlp.h and out/libmlp.a",
                 request->path);
    if (request->weights && !*tg_file_name(request->weights))
        tg_throw(trap, TG_INVALID_ARGUMENT, "the weights need a file, and \"%s\" names none", request->weights);
    if (request->freestanding && request->shared)
        tg_throw(trap, TG_INVALID_ARGUMENT, "a freestanding object cannot be a shared library");
    if (request->freestanding && request->weights)
        tg_throw(trap, TG_INVALID_ARGUMENT, "a freestanding object cannot read its weights from a file");
}

static bool has_input_for(const tg_module *module, const char *shape) {
    const char *equals = strrchr(shape, '=');
    for (int i = 0; equals && i < module->main->inputs.count; i++) {
        const char *name = module->main->inputs.items[i]->text;
        if (strlen(name) == (size_t)(equals - shape) && strncmp(name, shape, strlen(name)) == 0) return true;
    }
    return false;
}

tg_compile_settings tg_settings_for_function(tg_arena *arena, const tg_compile_settings *settings,
                                             const tg_named_module *functions, int count, int index) {
    tg_compile_settings own = *settings;
    if (!settings->shapes || settings->shape_count <= 0) return own;
    const char **shapes = TG_NEW(arena, const char *, settings->shape_count);
    own.shapes = shapes;
    own.shape_count = 0;
    for (int i = 0; i < settings->shape_count; i++) {
        const char *shape = settings->shapes[i];
        bool is_used = false;
        for (int j = 0; shape && j < count; j++) is_used |= has_input_for(functions[j].module, shape);
        /* One that no function can use stays, for the compiler to refuse. */
        if (!is_used || has_input_for(functions[index].module, shape)) shapes[own.shape_count++] = shape;
    }
    return own;
}

/* A place starts with a file's path. What follows ": ", such as a node's name, may have slashes of its own. */
static size_t folder_length(const char *place) {
    size_t length = 0;
    for (size_t i = 0; place[i] && strncmp(place + i, ": ", 2) != 0; i++)
        if (place[i] == '/') length = i + 1;
    return length;
}

/* Run-time errors start with their place. Its folder would show a library's users where the library was built, and
 * make its bytes depend on that. */
static void drop_folders(tg_arena *arena, tg_region *region) {
    for (int id = 0; id < region->nodes.count; id++) {
        tg_node *node = region->nodes.items[id];
        for (int i = 0; i < node->region_count; i++) drop_folders(arena, node->regions[i]);
        if (!node->origin.place) continue;
        if (node->op == TG_OP_REQUIRE || node->op == TG_OP_CHECK) {
            tg_text start = {.arena = arena};
            tg_print_escaped_origin(&start, node->origin);
            if (strncmp(node->text, tg_text_string(&start), start.length) == 0) node->text += folder_length(node->text);
        }
        node->origin.place += folder_length(node->origin.place);
    }
}

static void freeze_variables(tg_module *module, const char *function) {
    if (module->variable_ports.assigned_count)
        tg_throw(module->arena.trap, TG_UNSUPPORTED,
                 "a freestanding object keeps nothing between calls, but \"%s\" assigns to variable \"%s\": make that "
                 "an input and an output",
                 function, tg_variable_name(module->variable_ports.variables[0]));
    tg_freeze_variables(module);
}

static const tg_export_request *with_copies(tg_arena *arena, const tg_export_request *request) {
    tg_named_module *functions = TG_NEW(arena, tg_named_module, request->function_count);
    for (int i = 0; i < request->function_count; i++) {
        tg_module *copy = tg_module_clone(arena, request->functions[i].module, NULL);
        if (request->freestanding) freeze_variables(copy, request->functions[i].name);
        drop_folders(arena, copy->main);
        functions[i] = (tg_named_module){request->functions[i].name, copy};
    }
    tg_export_request *result = tg_arena_copy(arena, request, sizeof *request);
    result->functions = functions;
    return result;
}

static const char *output_path(const exporter *x, const char *before, const char *after) {
    const char *path = x->request->path;
    return tg_arena_printf(x->arena, "%.*s%s%s%s", (int)(x->name - path), path, before, x->name, after);
}

static void write_header(exporter *x, const char *text) {
    tg_output_write(tg_file_set_add(&x->files, output_path(x, "", ".h")), text, strlen(text));
}

static void write_weights(tg_output_file *file, const tg_library *library) {
    tg_weights_header header = {.format = TG_WEIGHTS_FORMAT, .weights_bytes = library->manifest.weights_bytes};
    memcpy(header.magic, TG_WEIGHTS_MAGIC, sizeof header.magic);
    memcpy(header.hash, library->manifest.weights_hash, sizeof header.hash);
    tg_output_write(file, &header, sizeof header);
    tg_output_align(file, TG_WEIGHTS_OFFSET);
    tg_bundle_write_weights(library->archive.bundle, file);
}

static bool calls_custom_kernels(const exporter *x) {
    for (int i = 0; i < x->request->function_count; i++) {
        tg_calls calls = tg_list_calls(x->arena, x->request->functions[i].module->main);
        for (int j = 0; j < calls.count; j++)
            if (!tg_is_built_in_routine(calls.items[j]->text)) return true;
    }
    return false;
}

static void refuse_engine_routines(const exporter *x) {
    for (int i = 0; i < x->request->function_count; i++) {
        tg_calls calls = tg_list_calls(x->arena, x->request->functions[i].module->main);
        for (int j = 0; j < calls.count; j++)
            if (strncmp(calls.items[j]->text, "tg_", strlen("tg_")) == 0)
                tg_throw(
                    x->arena->trap, TG_UNSUPPORTED,
                    "%sonly libtengra has this op, so it cannot be compiled ahead of time: make its result an input",
                    tg_call_origin(x->arena, calls.items[j]));
    }
}

static void write_shared(exporter *x, const tg_library *library) {
    tg_output_file *shared = tg_file_set_add(&x->files, output_path(x, "lib", ".so"));
    tg_output_file *archive = tg_output_open(x->arena, shared->path); /* never committed */
    tg_archive_write(&library->archive, archive);
    tg_link_shared(shared, archive, library->triple, calls_custom_kernels(x));
}

static void export_library(exporter *x) {
    const tg_export_request *request = x->request;
    refuse_engine_routines(x);
    tg_library library = tg_library_compile(x->arena, request, x->prefix);
    tg_text header = tg_interface_header(x->arena, x->name, &library.manifest, request->weights);
    write_header(x, tg_text_string(&header));
    if (request->shared)
        write_shared(x, &library);
    else
        tg_archive_write(&library.archive, tg_file_set_add(&x->files, output_path(x, "lib", ".a")));
    if (request->weights) write_weights(tg_file_set_add(&x->files, request->weights), &library);
}

static void export_freestanding(exporter *x) {
    const tg_export_request *request = x->request;
    tg_freestanding result = tg_compile_freestanding(x->arena, x->prefix, request->functions, request->function_count,
                                                     request->target, &request->settings);
    write_header(x, result.header);
    tg_output_write(tg_file_set_add(&x->files, output_path(x, "", ".o")), result.object.bytes,
                    result.object.size_bytes);
}

void tg_modules_export(tg_arena *arena, const tg_export_request *request) {
    check_functions(arena->trap, request);
    check_outputs(arena->trap, request);
    const char *name = tg_file_name(request->path);
    exporter x = {arena, with_copies(arena, request), name, tg_c_prefix(arena, name), {.arena = arena}};
    if (request->freestanding)
        export_freestanding(&x);
    else
        export_library(&x);
    tg_file_set_commit(&x.files);
}
