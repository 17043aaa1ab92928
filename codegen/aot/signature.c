#include "codegen/aot/signature.h"

#include <string.h>

#include "codegen/aot/c_text.h"

/* What header.c declares in every header, after the prefix. */
static const char *const own_names[] = {"status",       "allocator",      "parallel_for",    "options",
                                        "context",      "context_create", "context_destroy", "error",
                                        "shutdown",     "version",        "target",          "model_hash",
                                        "cpu",          "variable_name",  "variable_bytes",  "variable_get",
                                        "variable_set", "string",         "string_of"};
static const char *const own_constants[] = {"TENGRA_H", "OPTIONS_INIT", "OK",       "INVALID_ARGUMENT", "UNSUPPORTED",
                                            "BAD_FILE", "IO_ERROR",     "INTERNAL", "OUT_OF_MEMORY",    "DEVICE_ERROR"};
static const char *const variants[] = {"_shapes", "_alloc", "_free", "_outputs", NULL};

static const char **name_ports(tg_c_scope *scope, const tg_port *ports, int count, const char *kind) {
    const char **identifiers = TG_NEW(scope->arena, const char *, count);
    for (int i = 0; i < count; i++) identifiers[i] = tg_c_local(scope, ports[i].name, kind);
    return identifiers;
}

/* "batch", of "batch + 1". */
static const char *symbol_name(tg_arena *arena, const char *dim_name) {
    return tg_arena_printf(arena, "%.*s", (int)strcspn(dim_name, " "), dim_name);
}

/* `part` is the name of the port whose first axis has the size. */
static tg_size_parameter name_count(tg_c_scope *scope, tg_input_axis bound, const char *name, const char *part) {
    const char *owner = tg_arena_printf(scope->arena, "%.*s", (int)(strrchr(part, '.') - part), part);
    return (tg_size_parameter){
        bound.symbol, name,
        tg_c_local(scope, tg_arena_printf(scope->arena, "%s_%s", owner, bound.excess ? "rows" : "count"), "size"),
        tg_arena_printf(scope->arena, "the number of %s in %s", bound.excess ? "rows" : "values", owner)};
}

/* With `of_parts`, the sizes of parts that the model gave no name. */
static void name_sizes(tg_c_scope *scope, tg_signature *signature, bool *named, bool of_parts) {
    const tg_program_parts *parts = &signature->function->parts;
    for (int i = 0; i < parts->input_count; i++)
        for (int axis = 0; axis < parts->inputs[i].rank; axis++) {
            const tg_port *port = &parts->inputs[i];
            tg_input_axis bound = parts->input_axes[i][axis];
            if (bound.symbol < 0 || named[bound.symbol]) continue;
            const char *name = symbol_name(scope->arena, port->dim_names[axis]);
            if (of_parts != (port->whole_name && axis == 0 && name[0] == '_')) continue;
            named[bound.symbol] = true;
            TG_PUSH(scope->arena, &signature->sizes,
                    of_parts ? name_count(scope, bound, name, port->name)
                             : (tg_size_parameter){bound.symbol, name, tg_c_local(scope, name, "size"), NULL});
        }
}

static void name_parameters(const tg_c_scope *file, tg_signature *signature) {
    const tg_program_parts *parts = &signature->function->parts;
    tg_c_scope scope = {.arena = file->arena, .outer = file};
    tg_c_reserve(&scope, "context");
    tg_c_reserve(&scope, "out_outputs");
    tg_c_reserve(&scope, "private_memory");
    signature->inputs = name_ports(&scope, parts->inputs, parts->input_count, "input");
    signature->outputs = name_ports(&scope, parts->outputs, parts->output_count, "output");
    bool *named = TG_NEW(file->arena, bool, parts->symbol_count);
    name_sizes(&scope, signature, named, false);
    name_sizes(&scope, signature, named, true);
}

bool tg_has_string_ports(const tg_manifest *manifest) {
    for (int function = 0; function < manifest->function_count; function++) {
        const tg_program_parts *parts = &manifest->functions[function].parts;
        for (int i = 0; i < parts->input_count; i++)
            if (parts->inputs[i].dtype == TG_STRING) return true;
        for (int i = 0; i < parts->output_count; i++)
            if (parts->outputs[i].dtype == TG_STRING) return true;
    }
    return false;
}

const tg_signature *tg_name_functions(tg_arena *arena, const char *prefix, const tg_manifest *manifest) {
    tg_c_scope file = {.arena = arena};
    for (int i = 0; i < TG_COUNT(own_names); i++)
        tg_c_reserve(&file, tg_arena_printf(arena, "%s_%s", prefix, own_names[i]));
    for (int i = 0; i < TG_COUNT(own_constants); i++)
        tg_c_reserve(&file, tg_arena_printf(arena, "%s_%s", tg_c_upper_case(arena, prefix), own_constants[i]));
    tg_signature *signatures = TG_NEW(arena, tg_signature, manifest->function_count);
    for (int i = 0; i < manifest->function_count; i++) {
        signatures[i].function = &manifest->functions[i];
        signatures[i].identifier = tg_c_global(&file, prefix, manifest->functions[i].name, variants);
    }
    for (int i = 0; i < manifest->function_count; i++) name_parameters(&file, &signatures[i]);
    return signatures;
}

tg_port_list tg_list_variables(tg_arena *arena, const tg_manifest *manifest) {
    tg_port_list list = {0};
    for (int function = 0; function < manifest->function_count; function++) {
        const tg_program_parts *parts = &manifest->functions[function].parts;
        for (int i = 0; i < parts->variable_count; i++)
            if (parts->variable_ports[i].number == list.count) TG_PUSH(arena, &list, &parts->variable_ports[i].port);
    }
    return list;
}
