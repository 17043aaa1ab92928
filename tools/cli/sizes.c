/* The sizes of the inputs that a command makes up: from the files that it is given, and from --shape and --size. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const char *copy_of(session *s, const char *text, size_t length) {
    return memcpy(allocate(s, length + 1, 1), text, length);
}

static symbol *find_symbol(session *s, const char *name) {
    symbol *found = s->symbols;
    while (found && strcmp(found->name, name) != 0) found = found->next;
    return found;
}

/* Reads "784", "batch" or "batch + 1". Anything else, such as "ragged", is a symbol that no other size has. */
static axis_size read_size(session *s, const char *text, size_t length) {
    size_t name_length = *text >= '0' && *text <= '9' ? 0 : strcspn(text, " ,]");
    const char *name = copy_of(s, text, name_length), *number = text + name_length;
    if (strncmp(number, " + ", strlen(" + ")) == 0) number += strlen(" + ");
    axis_size size = {.excess = name_length < length ? parse_number(&number) : 0};
    bool is_plain = number == text + length && size.excess >= 0 && strcmp(name, "ragged") != 0;
    if (is_plain && !name_length) return size;
    size.symbol = is_plain ? find_symbol(s, name) : NULL;
    if (size.symbol) return size;
    size.symbol = allocate(s, 1, sizeof *size.symbol);
    *size.symbol = (symbol){is_plain ? name : "", -1, s->symbols};
    s->symbols = size.symbol;
    return is_plain ? size : (axis_size){size.symbol, 0};
}

type_sizes sizes_of_type(session *s, const char *type) {
    type_sizes sizes = {0};
    const char *start = strchr(type, '[') + 1;
    int depth = 0;
    for (const char *c = start; *start && *start != ']' && sizes.rank < TG_MAX_RANK; c++) {
        depth += (*c == '(') - (*c == ')');
        if (depth || (*c != ',' && *c != ']')) continue;
        sizes.axes[sizes.rank++] = read_size(s, start, (size_t)(c - start));
        start = *c == ',' ? c + strlen(", ") : c;
    }
    return sizes;
}

int64_t value_of(axis_size size) {
    return !size.symbol ? size.excess : size.symbol->value < 0 ? -1 : size.symbol->value + size.excess;
}

static bool set_size(session *s, axis_size size, int64_t value) {
    value -= size.excess;
    if (!size.symbol || value < 0) return value == 0;
    if (size.symbol->value >= 0 && size.symbol->value != value)
        fail(s, "size '%s' cannot be both %lld and %lld", size.symbol->name, (long long)size.symbol->value,
             (long long)value);
    size.symbol->value = value;
    return true;
}

int64_t settle_size(session *s, axis_size size, int64_t otherwise) {
    if (value_of(size) < 0) set_size(s, size, otherwise + size.excess);
    return value_of(size);
}

static void set_shape(session *s, int index, int rank, const int64_t *dims) {
    const tg_port *port = tg_program_input(s->program, index);
    type_sizes sizes = sizes_of_type(s, port->type);
    bool fits = rank == port->rank;
    for (int axis = 0; fits && axis < rank; axis++) fits = set_size(s, sizes.axes[axis], dims[axis]);
    if (!fits) fail(s, "the shape given for input '%s' does not fit its type, %s", port->name, port->type);
}

static void take_shape(session *s, const char *argument) {
    const char *text;
    int index = find_input(s, argument, &text), rank = 0;
    int64_t dims[TG_MAX_RANK];
    do {
        dims[rank++] = parse_number(&text);
        if (dims[rank - 1] < 0 || (*text && (*text != 'x' || rank == TG_MAX_RANK)))
            fail_usage(s, "--shape needs sizes as in NAME=1x128, not '%s'", argument);
    } while (*text++);
    set_shape(s, index, rank, dims);
}

static void take_size(session *s, const char *argument) {
    const char *equals = strrchr(argument, '='), *end = equals ? equals + 1 : "";
    int64_t value = parse_number(&end);
    if (!equals || equals == argument || value < 0 || *end) fail_usage(s, "--size needs SYMBOL=N, not '%s'", argument);
    const char *name = copy_of(s, argument, (size_t)(equals - argument));
    symbol *named = find_symbol(s, name);
    if (!named) fail(s, "no input has a size called '%s'; 'tengra info' shows their types", name);
    set_size(s, (axis_size){named, 0}, value);
}

void collect_sizes(session *s) {
    for (int i = 0; i < s->input_count; i++) {
        const tg_port *port = tg_program_input(s->program, i);
        sizes_of_type(s, port->type);
        if (port->whole_type) sizes_of_type(s, port->whole_type);
        if (s->inputs[i]) set_shape(s, i, tg_tensor_rank(s->inputs[i]), tg_tensor_dims(s->inputs[i]));
    }
    for (int i = 0; i < s->flags[FLAG_SHAPE].count; i++) take_shape(s, s->flags[FLAG_SHAPE].values[i]);
    for (int i = 0; i < s->flags[FLAG_SIZE].count; i++) take_size(s, s->flags[FLAG_SIZE].values[i]);
}

/* As for -i, a model with one input needs no "NAME=". */
void take_shapes(session *s, tg_graph *graph) {
    s->fixed_shapes = s->flags[FLAG_SHAPE];
    const char *name;
    if (tg_graph_input_count(graph) != 1 || !tg_graph_input(graph, 0, &name)) return;
    for (int i = 0; i < s->fixed_shapes.count; i++) {
        const char **shape = &s->fixed_shapes.values[i];
        if (strchr(*shape, '=')) continue;
        char *named = allocate(s, strlen(name) + strlen(*shape) + sizeof "=", 1);
        stpcpy(stpcpy(stpcpy(named, name), "="), *shape);
        *shape = named;
    }
}

void fix_input_shapes(session *s) {
    if (!flag_value(s, FLAG_FIX_SHAPES)) return;
    s->fixed_shapes = (flag_uses){s->input_count, allocate(s, (size_t)s->input_count, sizeof(const char *))};
    for (int i = 0; i < s->input_count; i++) {
        size_t capacity = strlen(input_name(s, i)) + TG_MAX_RANK * sizeof "x9223372036854775807";
        char *shape = allocate(s, capacity, 1);
        size_t length = (size_t)snprintf(shape, capacity, "%s=", input_name(s, i));
        for (int axis = 0; axis < tg_tensor_rank(s->inputs[i]); axis++)
            length += (size_t)snprintf(shape + length, capacity - length, "%s%lld", axis ? "x" : "",
                                       (long long)tg_tensor_dims(s->inputs[i])[axis]);
        s->fixed_shapes.values[i] = shape;
    }
}
