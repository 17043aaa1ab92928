/* Matching the caller's tensors to a program's signature. Generated code trusts whatever passes here. */
#include "runtime/context.h"
#include "runtime/irregular.h"
#include "runtime/libc.h"

typedef struct port_list {
    const char *kind;
    const tg_port *ports;
    int count;
} port_list;

static port_list inputs_of(const tg_context *context) {
    return (port_list){"input", context->parts->inputs, context->parts->input_count};
}

static port_list outputs_of(const tg_context *context) {
    return (port_list){"output", context->parts->outputs, context->parts->output_count};
}

/* -1 on failure. */
static int find_port(port_list list, const char *name, tg_error *error) {
    for (int i = 0; name && i < list.count; i++)
        if (strcmp(list.ports[i].name, name) == 0) return i;
    tg_error_set(error, TG_INVALID_ARGUMENT, "there is no %s named \"%s\": the program has ", list.kind,
                 name ? name : "");
    for (int i = 0; i < list.count; i++) tg_error_append(error, "%s\"%s\"", i ? ", " : "", list.ports[i].name);
    if (!list.count) tg_error_append(error, "none");
    return -1;
}

static bool has_type(const tg_tensor *tensor, const tg_port *port) {
    if (!tensor || tensor->dtype != port->dtype || tensor->rank != port->rank) return false;
    for (int axis = 0; axis < port->rank; axis++)
        if (port->dims[axis] >= 0 && port->dims[axis] != tensor->dims[axis]) return false;
    return true;
}

static bool check_type(port_list list, int index, const tg_tensor *tensor, tg_error *error) {
    const tg_port *port = &list.ports[index];
    if (!tg_tensor_expect_dense(tensor, port->name, error)) return false;
    if (has_type(tensor, port)) return true;
    tg_error_set(error, TG_INVALID_ARGUMENT, "%s \"%s\" must be %s, but is ", list.kind, port->name, port->type);
    if (tensor)
        tg_error_append_type(error, tensor->dtype, tensor->rank, tensor->dims);
    else
        tg_error_append(error, "NULL");
    return false;
}

static bool check_tensor(tg_context *context, port_list list, int index, const tg_tensor *tensor) {
    if (!check_type(list, index, tensor, &context->error) || !tensor) return false;
    const tg_device *device = tg_program_device(context->program);
    if (!tensor->device || (device && device->ordinal == tensor->device->ordinal)) return true;
    tg_error_set(&context->error, TG_INVALID_ARGUMENT, "%s \"%s\" is on %s, but the program runs on %s", list.kind,
                 list.ports[index].name, tensor->device->name, tg_device_name(device));
    return false;
}

static void bind(tg_context *context, tg_tensor **binding, tg_tensor *tensor) {
    if (*binding == tensor) return;
    tg_tensor_retain(tensor);
    tg_context_drop(context, *binding);
    *binding = tensor;
    context->bindings_checked = false;
}

static tg_status defer_error(tg_context *context) {
    if (context->binding_error.status == TG_OK) context->binding_error = context->error;
    return context->error.status;
}

/* A name too long for the text is no port's. */
static const char *part_name(tg_error *text, const char *name, tg_layout layout, int part) {
    tg_error_set(text, TG_OK, "%s%s", name ? name : "", tg_part_name(layout, part));
    return text->message;
}

static tg_status set_parts(tg_context *context, const char *name, const tg_tensor *tensor) {
    tg_error text;
    tg_status status = TG_OK;
    for (int i = 0; i < tg_part_count(tensor->layout) && status == TG_OK; i++)
        status = tg_context_set_input(context, part_name(&text, name, tensor->layout, i), tensor->parts[i]);
    return status;
}

tg_status tg_context_set_input(tg_context *context, const char *name, tg_tensor *tensor) {
    if (!context) return TG_INVALID_ARGUMENT;
    if (tensor && tensor->layout != TG_DENSE) return set_parts(context, name, tensor);
    int index = find_port(inputs_of(context), name, &context->error);
    return index < 0 ? defer_error(context) : tg_context_bind_input(context, index, tensor);
}

tg_status tg_context_bind_input(tg_context *context, int index, tg_tensor *tensor) {
    bool fits = check_tensor(context, inputs_of(context), index, tensor);
    bind(context, &context->inputs[index], fits ? tensor : NULL); /* no later run may pass on the stale one */
    return fits ? TG_OK : defer_error(context);
}

tg_status tg_context_set_output(tg_context *context, const char *name, tg_tensor *tensor) {
    if (!context) return TG_INVALID_ARGUMENT;
    int index = find_port(outputs_of(context), name, &context->error);
    if (index < 0) return defer_error(context);
    bool fits = !tensor || check_tensor(context, outputs_of(context), index, tensor);
    tg_output_state *output = &context->outputs[index];
    if (output->result == output->given && output->given != tensor) output->result = NULL;
    bind(context, &output->given, fits ? tensor : NULL);
    return fits ? TG_OK : defer_error(context);
}

static bool check_variable(const tg_port *port, const tg_variable *variable, tg_error *error) {
    tg_dtype dtype = tg_variable_dtype(variable);
    bool fits = dtype == port->dtype && tg_variable_rank(variable) == port->rank;
    for (int axis = 0; fits && axis < port->rank; axis++) fits = tg_variable_dims(variable)[axis] == port->dims[axis];
    if (fits) return true;
    tg_error_set(error, TG_INVALID_ARGUMENT, "variable \"%s\" must be %s, but is ", port->name, port->type);
    tg_error_append_type(error, dtype, tg_variable_rank(variable), tg_variable_dims(variable));
    return false;
}

tg_status tg_context_set_variable(tg_context *context, const char *name, tg_variable *variable) {
    if (!context) return TG_INVALID_ARGUMENT;
    const tg_program_parts *parts = context->parts;
    for (int i = 0; name && i < parts->variable_count; i++) {
        const tg_port *port = &parts->variable_ports[i].port;
        if (strcmp(port->name, name) != 0) continue;
        if (variable && !check_variable(port, variable, &context->error)) return defer_error(context);
        tg_context_bind_variable(context, i, variable ? variable : parts->variables[i]);
        return TG_OK;
    }
    tg_error_set(&context->error, TG_INVALID_ARGUMENT, "there is no variable named \"%s\"", name ? name : "");
    return defer_error(context);
}

/* The port of the last part holds it. */
static tg_tensor *assemble_output(tg_context *context, const char *name, tg_layout layout, tg_output_state *holder) {
    tg_tensor *parts[TG_MOST_PARTS] = {0};
    tg_error text;
    for (int i = 0; i < tg_part_count(layout); i++) {
        parts[i] = tg_context_output(context, part_name(&text, name, layout, i));
        if (!parts[i]) return NULL;
    }
    return holder->whole = layout == TG_RAGGED
                               ? tg_tensor_create_ragged(parts[TG_VALUES], parts[TG_ROW_SPLITS], &context->error)
                               : tg_tensor_create_sparse(parts[TG_INDICES], parts[TG_VALUES], parts[TG_DENSE_SHAPE],
                                                         &context->error);
}

tg_tensor *tg_context_output(tg_context *context, const char *name) {
    if (!context) return NULL;
    int index = find_port(outputs_of(context), name, NULL);
    if (index >= 0) return context->outputs[index].result;
    for (tg_layout layout = TG_RAGGED; layout <= TG_SPARSE; layout++) {
        tg_error text;
        index = find_port(outputs_of(context), part_name(&text, name, layout, tg_part_count(layout) - 1), NULL);
        if (index < 0) continue;
        tg_output_state *holder = &context->outputs[index];
        return holder->whole ? holder->whole : assemble_output(context, name, layout, holder);
    }
    find_port(outputs_of(context), name, &context->error);
    return NULL;
}

static tg_status report_missing_inputs(tg_context *context) {
    port_list list = inputs_of(context);
    int missing = 0;
    for (int i = 0; i < list.count; i++) missing += !context->inputs[i];
    tg_error_set(&context->error, TG_INVALID_ARGUMENT, "missing input%s ", missing > 1 ? "s" : "");
    for (int i = 0; i < list.count; i++)
        if (!context->inputs[i])
            tg_error_append(&context->error, "\"%s\" (%s)%s", list.ports[i].name, list.ports[i].type,
                            --missing ? ", " : "");
    return TG_INVALID_ARGUMENT;
}

static void describe_input(tg_context *context, int index) {
    const tg_port *port = &context->parts->inputs[index];
    const tg_tensor *tensor = context->inputs[index];
    tg_error_append(&context->error, "input \"%s\" (%s) is ", port->name, port->type);
    tg_error_append_type(&context->error, tensor->dtype, tensor->rank, tensor->dims);
}

static int first_input_with(const tg_program_parts *parts, int symbol) {
    for (int i = 0;; i++)
        for (int axis = 0; axis < parts->inputs[i].rank; axis++)
            if (parts->input_axes[i][axis].symbol == symbol) return i;
}

static tg_status report_conflict(tg_context *context, int index, int axis) {
    tg_input_axis bound = context->parts->input_axes[index][axis];
    int first = first_input_with(context->parts, bound.symbol);
    tg_error_set(&context->error, TG_INVALID_ARGUMENT,
                 "size %s cannot be both %lld and %lld: ", context->parts->inputs[index].dim_names[axis],
                 (long long)context->symbols[bound.symbol] + bound.excess,
                 (long long)context->inputs[index]->dims[axis]);
    if (first != index) {
        describe_input(context, first);
        tg_error_append(&context->error, ", and ");
    }
    describe_input(context, index);
    return TG_INVALID_ARGUMENT;
}

static tg_status report_too_short(tg_context *context, int index) {
    tg_error_set(&context->error, TG_INVALID_ARGUMENT, "a size would be negative: ");
    describe_input(context, index);
    return TG_INVALID_ARGUMENT;
}

static tg_status bind_inputs(tg_context *context) {
    const tg_program_parts *parts = context->parts;
    for (int symbol = 0; symbol < parts->symbol_count; symbol++) context->symbols[symbol] = -1;
    for (int i = 0; i < parts->input_count; i++) {
        const tg_tensor *tensor = context->inputs[i];
        if (!tensor) return report_missing_inputs(context);
        context->input_data[i] = tg_tensor_data(tensor);
        for (int axis = 0; axis < tensor->rank; axis++) {
            tg_input_axis bound = parts->input_axes[i][axis];
            if (bound.symbol < 0) continue;
            int64_t *symbol = &context->symbols[bound.symbol], value = tensor->dims[axis] - bound.excess;
            if (value < 0) return report_too_short(context, i);
            if (*symbol < 0) *symbol = value;
            if (*symbol != value) return report_conflict(context, i, axis);
        }
    }
    return TG_OK;
}

static bool overlap(const tg_tensor *a, const tg_tensor *b) {
    if (!b || !a->device != !b->device || !a->size_bytes || !b->size_bytes) return false;
    uintptr_t a_start = (uintptr_t)tg_tensor_data(a), b_start = (uintptr_t)tg_tensor_data(b);
    return a_start < b_start + b->size_bytes && b_start < a_start + a->size_bytes;
}

static tg_status report_overlap(tg_context *context, int output, port_list others, int other) {
    return tg_error_set(&context->error, TG_INVALID_ARGUMENT, "the tensor given for output \"%s\" overlaps %s \"%s\"",
                        context->parts->outputs[output].name, others.kind, others.ports[other].name);
}

static tg_status check_given_outputs(tg_context *context) {
    for (int i = 0; i < context->parts->output_count; i++) {
        const tg_tensor *given = context->outputs[i].given;
        if (!given) continue;
        for (int other = 0; other < context->parts->input_count; other++)
            if (overlap(given, context->inputs[other])) return report_overlap(context, i, inputs_of(context), other);
        for (int other = 0; other < i; other++)
            if (overlap(given, context->outputs[other].given))
                return report_overlap(context, i, outputs_of(context), other);
    }
    return TG_OK;
}

tg_status tg_context_check_bindings(tg_context *context) {
    if (context->binding_error.status != TG_OK) {
        context->error = context->binding_error;
        context->binding_error.status = TG_OK;
        return context->error.status;
    }
    if (context->bindings_checked) return TG_OK;
    tg_status status = bind_inputs(context);
    if (status == TG_OK) status = check_given_outputs(context);
    context->bindings_checked = status == TG_OK;
    return status;
}
