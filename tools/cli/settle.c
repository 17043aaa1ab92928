/* ONNX models whose graph depends on what they are given: an input's rank, a value that decides an axis, or one that
 * replaces a default. The inputs are read first, and the graph is built for them. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli.h"

bool names_onnx_model(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && !strcasecmp(extension, ".onnx");
}

static const char *flag_for(const session *s, flag_id flag, const char *name) {
    const char *value = NULL;
    for (int i = 0; i < s->flags[flag].count && !value; i++) value = value_for(s->flags[flag].values[i], name);
    return value;
}

bool feeds_other_names(const session *s, tg_graph *graph) {
    const flag_uses *given = &s->flags[FLAG_INPUT];
    for (int i = 0; i < given->count; i++) {
        size_t length = strcspn(given->values[i], "=");
        bool is_known = !given->values[i][length];
        const char *name;
        for (int j = 0; !is_known && tg_graph_input(graph, j, &name); j++)
            is_known = !strncmp(name, given->values[i], length) && (!name[length] || name[length] == '.');
        if (!is_known) return true;
    }
    return false;
}

static void close_model(session *s) {
    for (int i = 0; s->inputs && i < s->input_count; i++) tg_tensor_release(s->inputs[i]);
    tg_model_release(s->onnx);
    s->onnx = NULL;
    s->inputs = NULL;
    s->input_count = s->flags[FLAG_INPUT].count = s->flags[FLAG_BLANK].count = 0;
}

/* For now, the session's inputs are the model's own, without the defaults that -i leaves alone. */
static void read_inputs(session *s, const char *path) {
    tg_error error;
    s->onnx = tg_model_open(path, NULL, &error);
    if (!s->onnx) fail(s, "%s", error.message);
    s->onnx_inputs = allocate(s, (size_t)tg_model_input_count(s->onnx), sizeof(int));
    const tg_model_port *port;
    for (int i = 0; (port = tg_model_input(s->onnx, i)); i++)
        if (!port->has_default || flag_for(s, FLAG_INPUT, port->name)) s->onnx_inputs[s->input_count++] = i;
    s->inputs = allocate(s, (size_t)s->input_count, sizeof(tg_tensor *));
    s->model = path;
    load_inputs(s);
}

static void call_model(tg_graph *graph, void *user, int count, const tg_value *values) {
    session *s = user;
    tg_value *inputs = allocate(s, (size_t)tg_model_input_count(s->onnx), sizeof(tg_value));
    for (int i = 0; i < count; i++) inputs[s->onnx_inputs[i]] = values[i];
    const tg_loc nowhere = {0};
    const tg_value *outputs;
    int output_count = tg_call_model_at(nowhere, graph, s->onnx, tg_model_input_count(s->onnx), inputs, &outputs);
    for (int i = 0; i < output_count; i++)
        if (outputs[i]) tg_output_at(nowhere, graph, tg_model_output(s->onnx, i)->name, outputs[i]);
}

static void add_parts(tg_tensor *tensor, tg_tensor **parts, int *count) {
    if (tg_tensor_layout(tensor) == TG_DENSE) {
        parts[(*count)++] = tg_tensor_retain(tensor);
        return;
    }
    add_parts(tg_tensor_values(tensor), parts, count);
    add_parts(tg_tensor_row_splits(tensor), parts, count);
}

/* The program takes the inputs as usual, and serves those that are like them. */
static void build_for_inputs(session *s, tg_graph **out_graph) {
    const char **names = allocate(s, (size_t)s->input_count, sizeof(const char *));
    const char **types = allocate(s, (size_t)s->input_count, sizeof(const char *));
    for (int i = 0; i < s->input_count; i++) {
        names[i] = input_name(s, i);
        types[i] = onnx_input(s, i)->type;
    }
    tg_error error;
    tg_function *function = tg_function_create(call_model, s, s->input_count,
                                               TG_OPTIONS(tg_function_options, .names = names, .types = types), &error);
    if (function) *out_graph = tg_graph_retain(tg_function_graph(function, s->inputs, NULL, &error));
    tg_function_destroy(function);
    if (!*out_graph) fail(s, "%s", error.message);
    tg_tensor **parts = allocate(s, (size_t)tg_graph_input_count(*out_graph), sizeof(tg_tensor *));
    int count = 0;
    for (int i = 0; i < s->input_count; i++) add_parts(s->inputs[i], parts, &count);
    close_model(s);
    s->inputs = parts;
    s->input_count = count;
}

/* As --shape has it, or else as the model does. */
static const char *open_type(session *s, const tg_model_port *port) {
    const char *shape = flag_for(s, FLAG_SHAPE, port->name), *dtype = tg_dtype_name(port->dtype);
    for (int i = 0; !shape && s->input_count == 1 && i < s->flags[FLAG_SHAPE].count; i++)
        if (!strchr(s->flags[FLAG_SHAPE].values[i], '=')) shape = s->flags[FLAG_SHAPE].values[i];
    if (!shape && port->rank < 0)
        fail(s, "%s: input '%s' has no rank: give its shape, as --shape %s=1x128", s->model, port->name, port->name);
    if (!shape) return port->type;
    char *type = allocate(s, strlen(dtype) + strlen(shape) + sizeof "[]", 1), *end = stpcpy(stpcpy(type, dtype), "[");
    for (; *shape; shape++) *end++ = *shape == 'x' ? ',' : *shape;
    *end = ']';
    return type;
}

/* The inputs that were given become constants. */
static void build_around_inputs(session *s, tg_graph **out_graph) {
    const tg_loc nowhere = {0};
    tg_graph *graph = *out_graph = tg_graph_create(NULL);
    tg_value *values = allocate(s, (size_t)s->input_count, sizeof(tg_value));
    for (int i = 0; i < s->input_count; i++)
        values[i] = s->inputs[i] ? tg_constant_at(nowhere, graph, s->inputs[i])
                                 : tg_input_at(nowhere, graph, input_name(s, i), open_type(s, onnx_input(s, i)));
    call_model(graph, s, s->input_count, values);
    if (tg_graph_status(graph) == TG_UNSUPPORTED && tg_model_must_know(s->onnx))
        fail(s, "%s\nFix the inputs that decide it: a value with -i NAME=VALUE, or sizes with --shape NAME=1x128.",
             tg_graph_error(graph));
    if (tg_graph_status(graph) != TG_OK) fail(s, "%s", tg_graph_error(graph));
    close_model(s);
}

static void describe_declarations(session *s) {
    const tg_model_port *port;
    for (int i = 0; i < s->input_count; i++) print_port(s, "input", input_name(s, i), onnx_input(s, i)->type);
    for (int i = 0; (port = tg_model_output(s->onnx, i)); i++)
        print_port(s, "output", port->name, port->type ? port->type : "?");
    if (tg_model_must_know(s->onnx))
        printf("It is compiled for the inputs that it is given. %s\n", shown(s, tg_model_must_know(s->onnx)));
}

/* A run leaves out an optional input that it is not given. Returns whether it then has them all. */
static bool drop_absent_inputs(session *s) {
    int count = 0;
    bool has_all = true;
    for (int i = 0; i < s->input_count; i++) {
        tg_tensor *given = s->inputs[i];
        if (!given && s->command->run == run_command && !onnx_input(s, i)->is_optional) refuse_missing_input(s, i);
        if (!given && s->command->run == run_command) continue;
        has_all &= given != NULL;
        s->onnx_inputs[count] = s->onnx_inputs[i];
        s->inputs[count++] = given;
    }
    s->input_count = count;
    return has_all;
}

void settle_model(session *s, const char *path, tg_graph **out_graph) {
    read_inputs(s, path);
    if (s->command->run == info_command) {
        describe_declarations(s);
        finish(s, EXIT_SUCCESS);
    }
    if (drop_absent_inputs(s) && runs_model(s))
        build_for_inputs(s, out_graph);
    else
        build_around_inputs(s, out_graph);
}
