/* A library's variables. Each context has its own, which all functions share, and which start as views of the weights.
 */
#include "runtime/libc.h"
#include "runtime/library/contexts.h"

static int count_variables(const tg_library_context *context) {
    int64_t count = 0;
    for (int function = 0; function < context->function_count; function++) {
        const tg_program_parts *parts = context->functions[function].context->parts;
        for (int i = 0; i < parts->variable_count; i++) count = tg_max(count, parts->variable_ports[i].number + 1);
    }
    return (int)count;
}

static bool bind_variables(tg_library_context *context, tg_context *inner, tg_error *error) {
    for (int i = 0; i < inner->parts->variable_count; i++) {
        const tg_variable_port *described = &inner->parts->variable_ports[i];
        tg_variable **own = &context->variables[described->number];
        if (!*own) {
            const tg_port *port = &described->port;
            tg_tensor *stored = tg_variable_get(inner->parts->variables[i]);
            tg_tensor *view = tg_tensor_wrap(port->dtype, port->rank, port->dims, stored->data, NULL, NULL,
                                             &context->allocator, error);
            if (view) *own = tg_variable_create(view, port->name, error);
            tg_tensor_release(view);
            tg_tensor_release(stored);
        }
        if (!*own) return false;
        tg_context_bind_variable(inner, i, *own);
    }
    return true;
}

bool tg_library_create_variables(tg_library_context *context, tg_error *error) {
    int count = count_variables(context);
    context->variables =
        (tg_variable **)tg_allocate_zeros(&context->allocator, (size_t)count * sizeof(tg_variable *), error);
    if (!context->variables) return false;
    context->variable_count = count;
    for (int i = 0; i < context->function_count; i++)
        if (!bind_variables(context, context->functions[i].context, error)) return false;
    return true;
}

void tg_library_destroy_variables(tg_library_context *context) {
    for (int i = 0; i < context->variable_count; i++) tg_variable_release(context->variables[i]);
    tg_deallocate(&context->allocator, (void *)context->variables,
                  (size_t)context->variable_count * sizeof(tg_variable *));
    context->variables = NULL;
    context->variable_count = 0;
}

const char *tg_library_variable_name(const tg_library_context *context, int64_t index) {
    return context && index >= 0 && index < context->variable_count ? tg_variable_name(context->variables[index])
                                                                    : NULL;
}

static tg_variable *find_variable(const tg_library_context *context, const char *name) {
    for (int i = 0; context && name && i < context->variable_count; i++)
        if (strcmp(tg_variable_name(context->variables[i]), name) == 0) return context->variables[i];
    return NULL;
}

static int64_t bytes_of(const tg_variable *variable) {
    size_t size_bytes = 0;
    tg_tensor_measure(tg_variable_dtype(variable), tg_variable_rank(variable), tg_variable_dims(variable), &size_bytes,
                      NULL);
    return (int64_t)size_bytes;
}

int64_t tg_library_variable_bytes(const tg_library_context *context, const char *name) {
    const tg_variable *variable = find_variable(context, name);
    return variable ? bytes_of(variable) : -1;
}

/* NULL on failure. */
static tg_variable *begin_copy(tg_library_context *context, const char *name, const void *data, int64_t size_bytes) {
    if (!context || !context->functions) return NULL;
    tg_error *error = &context->own_error;
    context->last_error = error;
    tg_error_set(error, TG_OK, "%s", "");
    tg_variable *variable = find_variable(context, name);
    if (!variable)
        tg_error_set(error, TG_INVALID_ARGUMENT, "there is no variable named \"%s\"", name ? name : "");
    else if (size_bytes != bytes_of(variable))
        tg_error_set(error, TG_INVALID_ARGUMENT, "variable \"%s\" has %lld bytes, not %lld", name,
                     (long long)bytes_of(variable), (long long)size_bytes);
    else if (size_bytes && !data)
        tg_error_set(error, TG_INVALID_ARGUMENT, "variable \"%s\": the pointer is NULL", name);
    return error->status == TG_OK ? variable : NULL;
}

tg_status tg_library_variable_get(tg_library_context *context, const char *name, void *out_data, int64_t size_bytes) {
    tg_tensor *held = tg_variable_get(begin_copy(context, name, out_data, size_bytes));
    tg_tensor *on_host = held && held->device
                             ? held->device->copy_to_host(held, &context->allocator, &context->own_error)
                             : tg_tensor_retain(held);
    if (on_host && size_bytes) memcpy(out_data, on_host->data, on_host->size_bytes);
    tg_tensor_release(on_host);
    tg_tensor_release(held);
    return tg_library_status(context);
}

tg_status tg_library_variable_set(tg_library_context *context, const char *name, const void *data, int64_t size_bytes) {
    tg_variable *variable = begin_copy(context, name, data, size_bytes);
    if (!variable) return tg_library_status(context);
    tg_tensor *tensor = tg_tensor_create(tg_variable_dtype(variable), tg_variable_rank(variable),
                                         tg_variable_dims(variable), data, &context->allocator, &context->own_error);
    if (tensor) tg_variable_set(variable, tensor, &context->own_error);
    tg_tensor_release(tensor);
    return tg_library_status(context);
}
