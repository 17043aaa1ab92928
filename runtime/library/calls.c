/* Calling a library's function on plain pointers. Shapes are worked out only when the sizes change. */
#include "runtime/libc.h"
#include "runtime/library/contexts.h"

static bool blame(tg_context *context, const char *kind, const tg_port *port, const char *why) {
    tg_error_set(&context->error, TG_INVALID_ARGUMENT, "%s \"%s\" (%s): %s", kind, port->name, port->type, why);
    return false;
}

/* ---- Shapes ---- */

static bool measure(tg_context *context, const char *kind, const tg_port *port, tg_tensor *view) {
    return tg_tensor_measure(view->dtype, view->rank, view->dims, &view->size_bytes, &context->error) ||
           blame(context, kind, port, context->error.message);
}

static bool size_inputs(tg_library_function *function, const int64_t *sizes) {
    tg_context *context = function->context;
    const tg_program_parts *parts = context->parts;
    for (int symbol = 0; symbol < parts->symbol_count; symbol++) {
        function->inputs_sized &= context->symbols[symbol] == sizes[symbol];
        context->symbols[symbol] = sizes[symbol];
    }
    if (function->inputs_sized) return true;
    function->outputs_sized = context->bindings_checked = false;
    for (int i = 0; i < parts->input_count; i++) {
        const tg_port *port = &parts->inputs[i];
        for (int axis = 0; axis < port->rank; axis++) {
            tg_input_axis bound = parts->input_axes[i][axis];
            int64_t size = bound.symbol < 0 ? port->dims[axis] : sizes[bound.symbol];
            if (size < 0 && bound.excess) return blame(context, "input", port, "a size is negative");
            context->inputs[i]->dims[axis] = tg_min(size, INT64_MAX - bound.excess) + bound.excess;
        }
        if (!measure(context, "input", port, context->inputs[i])) return false;
    }
    return function->inputs_sized = true;
}

/* Stops the host program, with no error, once it has asked for its last output. */
static void *note_output(tg_call *call, int64_t index, const int64_t *dims) {
    tg_context *context = tg_context_of(call);
    tg_tensor *view = context->outputs[index].given;
    for (int axis = 0; axis < view->rank; axis++) view->dims[axis] = dims[axis];
    bool measured = measure(context, "output", &context->parts->outputs[index], view);
    return measured && index + 1 < context->parts->output_count ? view : NULL;
}

/* The host program checks its sizes and then asks for its outputs, in order, before it needs any other service. */
static bool size_outputs(tg_library_function *function) {
    static const tg_services noting = {.output = note_output, .fail = tg_serve_fail};
    tg_context *context = function->context;
    if (function->outputs_sized || !context->parts->output_count) return true;
    if (context->parts->sizes_follow_data) {
        tg_error_set(&context->error, TG_UNSUPPORTED,
                     "the size of an output depends on the values of the inputs: use this function's _alloc form");
        return false;
    }
    const tg_services *usual = context->call.services;
    context->call.services = &noting;
    context->parts->entry(&context->call);
    context->call.services = usual;
    return function->outputs_sized = context->error.status == TG_OK;
}

/* Returns the word after the last that it wrote. */
static tg_result_word *describe(tg_result_word *result, const tg_tensor *tensor, void *data) {
    result[TG_RESULT_DATA].pointer = data;
    result[TG_RESULT_COUNT].number = tg_tensor_element_count(tensor);
    for (int axis = 0; axis < tensor->rank; axis++) result[TG_RESULT_SHAPE + axis].number = tensor->dims[axis];
    return result + TG_RESULT_SHAPE + tensor->rank;
}

/* ---- Pointers ---- */

static bool point_at(tg_context *context, const char *kind, const tg_port *port, tg_tensor *view, void *data) {
    if (!view->size_bytes)
        data = tg_allocate(NULL, 0, NULL);
    else if (!data)
        return blame(context, kind, port, "the pointer is NULL");
    else if ((uintptr_t)data & (tg_dtype_alignment(view->dtype) - 1))
        return blame(context, kind, port, "the pointer is not aligned for one element");
    context->bindings_checked &= view->data == data;
    view->data = data;
    return true;
}

static bool point_at_inputs(tg_context *context, void *const *inputs) {
    for (int i = 0; i < context->parts->input_count; i++) {
        const tg_port *port = &context->parts->inputs[i];
        if (!point_at(context, "input", port, context->inputs[i], inputs[i])) return false;
        if (port->dtype == TG_STRING &&
            tg_strings_length(inputs[i], tg_tensor_element_count(context->inputs[i]), &context->error) < 0)
            return blame(context, "input", port, context->error.message);
    }
    return true;
}

static bool point_at_outputs(tg_context *context, void *const *outputs) {
    for (int i = 0; i < context->parts->output_count; i++)
        if (!point_at(context, "output", &context->parts->outputs[i], context->outputs[i].given, outputs[i]))
            return false;
    return true;
}

/* ---- Calls ---- */

/* NULL if the context is, or could not be set up. */
static tg_library_function *begin(tg_library_context *context, int64_t number) {
    if (!context || !context->functions) return NULL;
    tg_library_function *function = &context->functions[number];
    tg_error *error = &function->context->error;
    error->status = TG_OK;
    error->message[0] = '\0';
    context->last_error = error;
    return function;
}

static bool check_results(tg_context *context, const tg_result_word *results) {
    if (!results) tg_error_set(&context->error, TG_INVALID_ARGUMENT, "the pointer for the outputs is NULL");
    return results;
}

tg_status tg_library_run(tg_library_context *context, int64_t function, const int64_t *sizes, void *const *inputs,
                         void *const *outputs) {
    tg_library_function *f = begin(context, function);
    if (f && size_inputs(f, sizes) && size_outputs(f) && point_at_inputs(f->context, inputs) &&
        point_at_outputs(f->context, outputs))
        return tg_context_run(f->context);
    return tg_library_status(context);
}

tg_status tg_library_shapes(tg_library_context *context, int64_t function, const int64_t *sizes,
                            tg_result_word *results) {
    tg_library_function *f = begin(context, function);
    if (!f || !check_results(f->context, results) || !size_inputs(f, sizes) || !size_outputs(f))
        return tg_library_status(context);
    tg_result_word *next = results + 1;
    for (int i = 0; i < f->context->parts->output_count; i++) next = describe(next, f->context->outputs[i].given, NULL);
    return TG_OK;
}

/* The outputs of one call, which may outlive its context. */
typedef struct held_outputs {
    tg_allocator allocator;
    int count;
    tg_tensor *tensors[];
} held_outputs;

static size_t held_bytes(int count) { return sizeof(held_outputs) + (size_t)count * sizeof(tg_tensor *); }

static void release_held(held_outputs *held) {
    for (int i = 0; i < held->count; i++) tg_tensor_release(held->tensors[i]);
    tg_deallocate(&held->allocator, held, held_bytes(held->count));
}

/* With its views set aside in `held`, the context allocates outputs. They then change places. */
static tg_status run_into(tg_context *context, held_outputs *held) {
    for (int i = 0; i < held->count; i++) {
        held->tensors[i] = context->outputs[i].given;
        context->outputs[i].given = NULL;
    }
    tg_status status = tg_context_run(context);
    for (int i = 0; i < held->count; i++) {
        tg_tensor *view = held->tensors[i];
        held->tensors[i] = context->outputs[i].own[0];
        context->outputs[i] = (tg_output_state){.given = view};
    }
    context->bindings_checked = false; /* the views were not looked at */
    return status;
}

tg_status tg_library_alloc(tg_library_context *context, int64_t function, const int64_t *sizes, void *const *inputs,
                           tg_result_word *results) {
    tg_library_function *f = begin(context, function);
    if (!f || !check_results(f->context, results) || !size_inputs(f, sizes) || !point_at_inputs(f->context, inputs))
        return tg_library_status(context);
    int count = f->context->parts->output_count;
    held_outputs *held = tg_allocate(&context->allocator, held_bytes(count), &f->context->error);
    if (!held) return tg_library_status(context);
    held->allocator = context->allocator;
    held->count = count;
    tg_status status = run_into(f->context, held);
    if (status != TG_OK) {
        release_held(held);
        return status;
    }
    results->pointer = held;
    tg_result_word *next = results + 1;
    for (int i = 0; i < count; i++) next = describe(next, held->tensors[i], held->tensors[i]->data);
    return TG_OK;
}

void tg_library_free(tg_result_word *results) {
    if (results && results->pointer) release_held(results->pointer);
}

void tg_library_clear(tg_result_word *results, int64_t size_bytes) {
    if (results) memset(results, 0, (size_t)size_bytes);
}
