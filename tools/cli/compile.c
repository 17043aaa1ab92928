/* `tengra compile`: from models to a header and a library. */
#include <string.h>

#include "cli.h"

/* Splits "FUNCTION=MODEL". A path with '=' in its first name can be written as "./a=b.onnx". */
static const char *function_name(session *s, const char *argument, const char **out_model) {
    size_t length = strcspn(argument, "=/");
    if (argument[length] == '=') {
        *out_model = argument + length + 1;
        return memcpy(allocate(s, length + 1, 1), argument, length);
    }
    if (s->function_count > 1)
        fail_usage(s, "each of several models needs its function's name, as in 'encode=%s'", argument);
    *out_model = argument;
    return "run";
}

static void protect_model(session *s, const char *model) {
    const char *weights = flag_value(s, FLAG_WEIGHTS);
    if (weights && is_same_file(weights, model))
        fail_usage(s, "--weights names a file to write, and '%s' is the model", weights);
}

static void load_functions(session *s) {
    s->functions = allocate(s, (size_t)s->operands.count, sizeof *s->functions);
    s->function_count = s->operands.count;
    for (int i = 0; i < s->function_count; i++) {
        const char *model;
        s->functions[i].name = function_name(s, s->operands.values[i], &model);
        protect_model(s, model);
        load_graph(s, model, &s->functions[i].graph);
    }
}

void compile_command(session *s) {
    const char *path = flag_value(s, FLAG_OUTPUT);
    load_functions(s);
    take_shapes(s, s->function_count == 1 ? s->functions[0].graph : NULL);
    tg_export_options options = {
        .size = sizeof options,
        .shared = flag_value(s, FLAG_SHARED) != NULL,
        .freestanding = flag_value(s, FLAG_FREESTANDING) != NULL,
        .weights = flag_value(s, FLAG_WEIGHTS),
        .target = flag_value(s, FLAG_TARGET),
        .cpu = flag_value(s, FLAG_CPU),
        .device = flag_value(s, FLAG_DEVICE),
        .arch = flag_value(s, FLAG_ARCH),
        .tf32 = flag_value(s, FLAG_TF32) != NULL,
        .matmul_dtype = flag_value(s, FLAG_MATMUL_DTYPE),
        .experimental = flag_value(s, FLAG_EXPERIMENTAL),
        .shapes = s->fixed_shapes.values,
        .shape_count = s->fixed_shapes.count,
    };
    tg_error error;
    if (tg_export_functions(s->function_count, s->functions, path, &options, &error) != TG_OK)
        fail(s, "%s", error.message);
}
