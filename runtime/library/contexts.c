/* A library's context is one of the runtime's for each function, all on the first one's threads. One that could not be
 * set up is still returned, to carry the reason. */
#include "runtime/library/contexts.h"
#include "runtime/library/image.h"
#include "runtime/library/shared.h"

static tg_tensor *create_view(const tg_port *port, const tg_allocator *allocator, tg_error *error) {
    static const int64_t no_sizes[TG_MAX_RANK];
    tg_tensor *view = tg_tensor_create_header(port->dtype, port->rank, no_sizes, allocator, error);
    if (view) view->wraps = true;
    return view;
}

static bool bind_views(tg_context *context, tg_error *error) {
    const tg_program_parts *parts = context->parts;
    for (int i = 0; i < parts->input_count; i++) {
        context->inputs[i] = create_view(&parts->inputs[i], &context->allocator, error);
        if (!context->inputs[i]) return false;
    }
    for (int i = 0; i < parts->output_count; i++) {
        context->outputs[i].given = create_view(&parts->outputs[i], &context->allocator, error);
        if (!context->outputs[i].given) return false;
    }
    return true;
}

static void destroy_functions(tg_library_context *context) {
    for (int i = 0; i < context->function_count; i++) {
        tg_context *inner = context->functions[i].context;
        if (inner && i) inner->pool = NULL;
        tg_context_destroy(inner);
    }
    tg_deallocate(&context->allocator, context->functions,
                  (size_t)context->function_count * sizeof *context->functions);
    context->functions = NULL;
    context->function_count = 0;
    tg_library_destroy_variables(context);
    tg_budget_close(context->budget);
    context->budget = NULL;
}

static bool create_functions(tg_library_context *context, const tg_library_options *options, tg_error *error) {
    const tg_library_programs *programs = tg_library_load(options, error);
    if (!programs) return false;
    tg_allocator limited = context->allocator;
    if (options->memory_limit_bytes) {
        context->budget = tg_budget_open(&limited, options->memory_limit_bytes, error);
        if (!context->budget) return false;
    }
    context->functions =
        tg_allocate_zeros(options->allocator, (size_t)programs->count * sizeof *context->functions, error);
    if (!context->functions) return false;
    context->function_count = programs->count;
    tg_context_options inner_options = {.size = sizeof inner_options,
                                        .threads = options->threads,
                                        .allocator = &limited,
                                        .parallel_for = options->parallel_for,
                                        .parallel_for_user = options->parallel_for_user,
                                        .should_stop = options->should_stop,
                                        .should_stop_user = options->should_stop_user};
    for (int i = 0; i < programs->count; i++) {
        tg_context *inner = context->functions[i].context =
            tg_context_create(programs->items[i], &inner_options, error);
        if (!inner) return false;
        inner_options.threads = tg_context_threads(inner);
        if (i) {
            tg_pool_destroy(inner->pool);
            inner->pool = context->functions[0].context->pool;
        }
        if (!bind_views(inner, error)) return false;
    }
    return tg_library_create_variables(context, error);
}

/* After a failure, `out_options` still has an allocator that can be used. */
static bool read_options(tg_library_options *out_options, const tg_library_options *given, tg_error *error) {
    tg_status status = tg_options_read(out_options, sizeof *out_options, given, error);
    if (status == TG_INVALID_ARGUMENT)
        tg_error_set(error, status, "the options' size is %zu: set it to the struct's size", given->size);
    if (status != TG_OK) return false;
    if (!tg_allocate(out_options->allocator, 0, error)) {
        out_options->allocator = NULL;
        return false;
    }
    if (out_options->gpu == 0 || (out_options->gpu > 0 && tg_image.backend)) return true;
    tg_error_set(error, TG_INVALID_ARGUMENT, "cannot use GPU %d: %s", out_options->gpu,
                 tg_image.backend ? "they are numbered from 0" : "the library was compiled for the CPU");
    return false;
}

tg_status tg_library_context_create(const tg_library_options *options, tg_library_context **out_context) {
    if (!out_context) return TG_INVALID_ARGUMENT;
    tg_library_options chosen;
    tg_error error;
    bool valid = read_options(&chosen, options, &error);
    tg_library_context *context = *out_context = tg_allocate_zeros(chosen.allocator, sizeof *context, NULL);
    if (!context) return TG_OUT_OF_MEMORY;
    context->allocator = tg_allocator_or_default(chosen.allocator);
    context->last_error = &context->own_error;
    tg_library_count_users(1);
    if (valid && create_functions(context, &chosen, &error)) return TG_OK;
    destroy_functions(context);
    context->own_error = error;
    return error.status;
}

void tg_library_context_destroy(tg_library_context *context) {
    if (!context) return;
    destroy_functions(context);
    tg_deallocate(&context->allocator, context, sizeof *context);
    tg_library_count_users(-1);
}

const char *tg_library_error(const tg_library_context *context) {
    return context ? context->last_error->message : "the context is NULL: it was not created, or memory ran out";
}
