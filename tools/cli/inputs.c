/* Finding a model's inputs by name. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

const char *input_name(const session *s, int index) {
    if (s->library) return tg_program_input(s->program, index)->name;
    if (s->onnx) return onnx_input(s, index)->name;
    const char *name = NULL;
    tg_graph_input(s->graph, index, &name);
    return name;
}

const char *input_type(const session *s, int index) {
    if (s->library) return tg_program_input(s->program, index)->type;
    const tg_model_port *port = s->onnx ? onnx_input(s, index) : NULL;
    if (port) return port->rank < 0 ? tg_dtype_name(port->dtype) : port->type;
    const char *name;
    return tg_value_type(tg_graph_input(s->graph, index, &name));
}

const char *input_names(session *s) {
    size_t size_bytes = 1;
    for (int i = 0; i < s->input_count; i++) size_bytes += strlen(input_name(s, i)) + strlen(", ");
    char *names = allocate(s, size_bytes, 1), *end = names;
    for (int i = 0; i < s->input_count; i++) end = stpcpy(stpcpy(end, i ? ", " : ""), input_name(s, i));
    return s->input_count ? names : "none";
}

void refuse_missing_input(session *s, int index) {
    const char *name = input_name(s, index);
    fail(s, "missing input '%s', of type %s: give it as -i %s=FILE.npy", name, input_type(s, index), name);
}

void refuse_unnamed_input(session *s, const char *argument) {
    const char *equals = strchr(argument, '=');
    if (equals && access(argument, F_OK) != 0)
        fail(s, "%s has no input '%.*s'; its inputs are: %s", s->model, (int)(equals - argument), argument,
             input_names(s));
    fail(s, "say which input '%s' is for, as NAME=%s; the inputs are: %s", argument, argument, input_names(s));
}

int find_input(session *s, const char *argument, const char **out_value) {
    for (int i = 0; i < s->input_count; i++) {
        *out_value = value_for(argument, input_name(s, i));
        if (*out_value) return i;
    }
    if (s->input_count != 1 || strchr(argument, '=')) refuse_unnamed_input(s, argument);
    *out_value = argument;
    return 0;
}

bool is_same_whole(const tg_port *a, const tg_port *b) {
    return a && b && a->whole_name && b->whole_name && strcmp(a->whole_name, b->whole_name) == 0;
}
