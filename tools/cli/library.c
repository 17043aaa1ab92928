/* A compiled shared library as MODEL. It has no graph, and is a program from the start. */
#include <string.h>

#include "cli.h"

/* Archives and objects count, so that the loader can say what is wrong with them. */
bool names_library(const char *path) {
    const char *extension = strrchr(path, '.'), *versioned = strstr(path, ".so.");
    if (versioned) versioned += strlen(".so");
    if (versioned && !versioned[strspn(versioned, ".0123456789")]) return true;
    return extension && (strcmp(extension, ".so") == 0 || strcmp(extension, ".a") == 0 || strcmp(extension, ".o") == 0);
}

static void refuse_compiler_flags(session *s) {
    static const flag_id compiling[] = {FLAG_EAGER,          FLAG_CPU,         FLAG_TF32,         FLAG_DISABLE,
                                        FLAG_VERIFY,         FLAG_TIME_PASSES, FLAG_NO_CACHE,     FLAG_CUSTOM_OPS,
                                        FLAG_CHECK_NUMERICS, FLAG_FIX_SHAPES,  FLAG_EXPERIMENTAL, FLAG_MATMUL_DTYPE};
    for (int i = 0; i < COUNT(compiling); i++)
        if (flag_value(s, compiling[i]))
            fail_usage(s, "--%s is for the compiler, and %s is already compiled", flag_name(compiling[i]), s->model);
}

void refuse_library_flags(session *s) {
    static const flag_id loading[] = {FLAG_FUNCTION, FLAG_WEIGHTS};
    for (int i = 0; i < COUNT(loading); i++)
        if (flag_value(s, loading[i]))
            fail_usage(s, "--%s is for a compiled library, and %s is not one", flag_name(loading[i]), s->model);
}

void load_library(session *s) {
    if (!takes_flag(s->command, FLAG_FUNCTION))
        fail_usage(s, "'%s' needs a .tg or .onnx file, and %s is already compiled", s->command->name, s->model);
    refuse_compiler_flags(s);
    tg_error error;
    s->library = tg_library_info_load(s->model, NULL, &error);
    if (!s->library) fail(s, "%s", error.message);
    if (!takes_flag(s->command, FLAG_INPUT)) return;
    s->program =
        tg_program_load(s->model,
                        TG_OPTIONS(tg_load_options, .function = flag_value(s, FLAG_FUNCTION),
                                   .weights = flag_value(s, FLAG_WEIGHTS), .device = flag_value(s, FLAG_DEVICE)),
                        &error);
    if (!s->program) fail(s, "%s", error.message);
    s->input_count = tg_program_input_count(s->program);
}

static void print_function(session *s, int function) {
    const tg_library_info *library = s->library;
    const tg_port *port;
    printf("\nfunction %s\n", tg_library_info_function(library, function));
    for (int i = 0; (port = tg_library_info_input(library, function, i)); i++)
        print_port(s, "input", port->name, port->type);
    for (int i = 0; (port = tg_library_info_output(library, function, i)); i++)
        print_port(s, "output", port->name, port->type);
}

void describe_library(session *s) {
    const char *wanted = flag_value(s, FLAG_FUNCTION), *weights = tg_library_info_weights(s->library);
    int first = 0, end = tg_library_info_function_count(s->library);
    if (wanted) {
        while (first < end && strcmp(wanted, tg_library_info_function(s->library, first)) != 0) first++;
        if (first == end) fail(s, "%s: there is no function '%s'", s->model, wanted);
        end = first + 1;
    }
    printf("version  %s\n", tg_library_info_version(s->library));
    printf("model    %s\n", tg_library_info_model_hash(s->library));
    printf("target   %s\n", tg_library_info_target(s->library));
    printf("weights  %s\n", weights ? shown(s, weights) : "embedded");
    for (int function = first; function < end; function++) print_function(s, function);
}
