/* A model's inputs: read from files, or made up for a benchmark. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

const char *input_name(const session *s, int index) {
    if (s->library) return tg_program_input(s->program, index)->name;
    const char *name = NULL;
    tg_graph_input(s->graph, index, &name);
    return name;
}

const char *input_type(const session *s, int index) {
    if (s->library) return tg_program_input(s->program, index)->type;
    const char *name;
    return tg_value_type(tg_graph_input(s->graph, index, &name));
}

static const char *input_names(session *s) {
    size_t size_bytes = 1;
    for (int i = 0; i < s->input_count; i++) size_bytes += strlen(input_name(s, i)) + strlen(", ");
    char *names = allocate(s, size_bytes, 1), *end = names;
    for (int i = 0; i < s->input_count; i++) end = stpcpy(stpcpy(end, i ? ", " : ""), input_name(s, i));
    return s->input_count ? names : "none";
}

int find_input(session *s, const char *argument, const char **out_value) {
    for (int i = 0; i < s->input_count; i++) {
        *out_value = value_for(argument, input_name(s, i));
        if (*out_value) return i;
    }
    const char *equals = strchr(argument, '=');
    if (equals && access(argument, F_OK) != 0)
        fail(s, "%s has no input '%.*s'; its inputs are: %s", s->model, (int)(equals - argument), argument,
             input_names(s));
    if (s->input_count != 1)
        fail(s, "say which input '%s' is for, as NAME=%s; the inputs are: %s", argument, argument, input_names(s));
    *out_value = argument;
    return 0;
}

void load_inputs(session *s) {
    const flag_uses *given = &s->flags[FLAG_INPUT];
    for (int i = 0; i < given->count; i++) {
        const char *path;
        int index = find_input(s, given->values[i], &path);
        const char *name = input_name(s, index);
        if (s->inputs[index]) fail(s, "input '%s' is given twice", name);
        tg_error error;
        const char *type = input_type(s, index);
        bool has_strings = !strncmp(type, "string[", strlen("string["));
        s->inputs[index] = has_strings ? load_strings(s, name, path, strcmp(type, "string[]") != 0, &error)
                                       : tg_tensor_load_named(path, name, NULL, &error);
        if (!s->inputs[index]) fail(s, "input '%s': %s", name, error.message);
    }
}

/* An input's sizes, with -1 for each that is still open. */
typedef struct shape {
    const tg_port *port;
    int64_t dims[TG_MAX_RANK];
} shape;

/* Gives a symbol its value in every input, and returns false if none has it. */
static bool set_symbol(session *s, shape *shapes, const char *symbol, int64_t value) {
    bool found = false;
    for (shape *input = shapes; input < shapes + s->input_count; input++)
        for (int axis = 0; axis < input->port->rank; axis++) {
            if (input->port->dims[axis] >= 0 || strcmp(input->port->dim_names[axis], symbol) != 0) continue;
            if (input->dims[axis] >= 0 && input->dims[axis] != value)
                fail(s, "size '%s' cannot be both %lld and %lld", symbol, (long long)input->dims[axis],
                     (long long)value);
            input->dims[axis] = value;
            found = true;
        }
    return found;
}

static void set_shape(session *s, shape *shapes, int index, int rank, const int64_t *dims) {
    const tg_port *port = shapes[index].port;
    bool fits = rank == port->rank;
    for (int axis = 0; fits && axis < rank; axis++)
        fits = port->dims[axis] < 0 ? set_symbol(s, shapes, port->dim_names[axis], dims[axis])
                                    : port->dims[axis] == dims[axis];
    if (!fits) fail(s, "the shape given for input '%s' does not fit its type, %s", port->name, port->type);
}

static void take_shape(session *s, shape *shapes, const char *argument) {
    const char *text;
    int index = find_input(s, argument, &text), rank = 0;
    int64_t dims[TG_MAX_RANK];
    do {
        dims[rank++] = parse_number(&text);
        if (dims[rank - 1] < 0 || (*text && (*text != 'x' || rank == TG_MAX_RANK)))
            fail_usage(s, "--shape needs sizes as in NAME=1x128, not '%s'", argument);
    } while (*text++);
    set_shape(s, shapes, index, rank, dims);
}

static void take_size(session *s, shape *shapes, const char *argument) {
    const char *equals = strrchr(argument, '='), *end = equals ? equals + 1 : "";
    int64_t value = parse_number(&end);
    if (!equals || value < 0 || *end) fail_usage(s, "--size needs SYMBOL=N, not '%s'", argument);
    size_t length = (size_t)(equals - argument);
    const char *symbol = memcpy(allocate(s, length + 1, 1), argument, length);
    if (!set_symbol(s, shapes, symbol, value))
        fail(s, "no input has a size called '%s'; 'tengra info' shows their types", symbol);
}

/* A multiple of 1/128 in [-1, 1), which both 16-bit formats hold exactly. */
static uint16_t random_half(tg_dtype dtype, unsigned short state[3]) {
    enum { STEPS = 128, EXPONENT_BIAS_DIFFERENCE = 127 - 15 };
    float value = (float)(nrand48(state) % (2L * STEPS) - STEPS) / STEPS;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (dtype == TG_BF16 || !bits) return (uint16_t)(bits >> 16);
    return (uint16_t)((bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - (EXPONENT_BIAS_DIFFERENCE << 10)));
}

/* Integers and strings are 0 or 1, which serves as a mask and as an index into the smallest table. The tensor starts as
 * zeros. */
static void randomise(tg_tensor *tensor, unsigned short state[3]) {
    tg_dtype dtype = tg_tensor_dtype(tensor);
    void *data = tg_tensor_data(tensor);
    int parts = dtype == TG_C64 || dtype == TG_C128 ? 2 : 1;
    for (int64_t i = 0, count = parts * tg_tensor_element_count(tensor); i < count; i++) {
        if (dtype == TG_F64 || dtype == TG_C128)
            ((double *)data)[i] = 2 * erand48(state) - 1;
        else if (dtype == TG_F32 || dtype == TG_C64)
            ((float *)data)[i] = (float)(2 * erand48(state) - 1);
        else if (dtype == TG_F16 || dtype == TG_BF16)
            ((uint16_t *)data)[i] = random_half(dtype, state);
        else if (dtype == TG_STRING)
            ((tg_string *)data)[i] = (tg_string){erand48(state) < 0.5 ? "1" : "0", 1};
        else
            ((uint8_t *)data)[(size_t)i * tg_dtype_size(dtype)] = erand48(state) < 0.5;
    }
}

void invent_inputs(session *s) {
    shape *shapes = allocate(s, (size_t)s->input_count, sizeof *shapes);
    for (int i = 0; i < s->input_count; i++) {
        const tg_port *port = shapes[i].port = tg_program_input(s->program, i);
        for (int axis = 0; axis < port->rank; axis++) shapes[i].dims[axis] = port->dims[axis];
    }
    for (int i = 0; i < s->input_count; i++)
        if (s->inputs[i]) set_shape(s, shapes, i, tg_tensor_rank(s->inputs[i]), tg_tensor_dims(s->inputs[i]));
    for (int i = 0; i < s->flags[FLAG_SHAPE].count; i++) take_shape(s, shapes, s->flags[FLAG_SHAPE].values[i]);
    for (int i = 0; i < s->flags[FLAG_SIZE].count; i++) take_size(s, shapes, s->flags[FLAG_SIZE].values[i]);

    unsigned short state[3] = {1, 2, 3};
    for (int i = 0; i < s->input_count; i++) {
        if (s->inputs[i]) continue;
        const tg_port *port = shapes[i].port;
        for (int axis = 0; axis < port->rank; axis++)
            if (shapes[i].dims[axis] < 0) shapes[i].dims[axis] = 1;
        tg_error error;
        s->inputs[i] = tg_tensor_create(port->dtype, port->rank, shapes[i].dims, NULL, NULL, &error);
        if (!s->inputs[i]) fail(s, "input '%s': %s", port->name, error.message);
        randomise(s->inputs[i], state);
    }
}
