/* Running a program, and the services that it calls. A run with the sizes of the last one allocates nothing. */
#include "runtime/context.h"
#include "runtime/cores.h"
#include "runtime/fork.h"
#include "runtime/libc.h"

tg_error *tg_call_error(tg_call *call) { return &tg_context_of(call)->error; }

const tg_allocator *tg_call_allocator(tg_call *call) { return &tg_context_of(call)->allocator; }

tg_pool *tg_call_pool(tg_call *call) { return tg_context_of(call)->pool; }

tg_watch *tg_call_watch(tg_call *call) {
    const tg_context *context = tg_context_of(call);
    return context->is_committed ? NULL : context->watch;
}

bool tg_call_hold_text(tg_call *call, tg_string *strings, int64_t count) {
    tg_context *context = tg_context_of(call);
    int64_t length = tg_strings_length(strings, count, &context->error);
    char *bytes =
        length < 0 ? NULL : tg_text_heap_take(&context->scratch.text, length, &context->allocator, &context->error);
    if (bytes) tg_strings_move(strings, count, bytes);
    return bytes;
}

void tg_context_drop(tg_context *context, tg_tensor *tensor) {
    if (tensor && tensor->device) context->loaded->backend->let_go(context, tensor);
    tg_tensor_release(tensor);
}

static tg_tensor *given_output(tg_context *context, const tg_port *port, tg_tensor *given, const int64_t *dims) {
    if (tg_tensor_has_dims(given, dims)) return given;
    tg_error_set(&context->error, TG_INVALID_ARGUMENT, "output \"%s\" must be ", port->name);
    tg_error_append_type(&context->error, port->dtype, port->rank, dims);
    tg_error_append(&context->error, " for these inputs, but is ");
    tg_error_append_type(&context->error, given->dtype, given->rank, given->dims);
    return NULL;
}

static tg_tensor *own_output(tg_context *context, const tg_port *port, tg_tensor *own[2], const int64_t *dims) {
    if (own[0] && tg_tensor_is_shared(own[0])) {
        tg_tensor *shared = own[0];
        own[0] = own[1];
        own[1] = shared;
    }
    if (own[0] && !tg_tensor_is_shared(own[0]) && tg_tensor_has_dims(own[0], dims)) return own[0];
    tg_context_drop(context, own[0]);
    own[0] = context->device_outputs
                 ? context->loaded->backend->allocate_output(context, port, dims)
                 : tg_tensor_allocate(port->dtype, port->rank, dims, &context->allocator, &context->error);
    if (!own[0])
        tg_error_set(&context->error, context->error.status, "output \"%s\": %s", port->name, context->error.message);
    return own[0];
}

tg_tensor *tg_context_choose_output(tg_context *context, int64_t index, const int64_t *dims) {
    const tg_port *port = &context->parts->outputs[index];
    tg_output_state *output = &context->outputs[index];
    output->result =
        output->given ? given_output(context, port, output->given, dims) : own_output(context, port, output->own, dims);
    return output->result;
}

static void *serve_output(tg_call *call, int64_t index, const int64_t *dims) {
    tg_context *context = tg_context_of(call);
    if (index >= context->parts->output_count) return tg_context_written(context, index)->data;
    const tg_tensor *result = tg_context_choose_output(context, index, dims);
    return result ? result->data : NULL;
}

static void *serve_workspace(tg_call *call, int64_t slot, int64_t size_bytes) {
    tg_context *context = tg_context_of(call);
    return tg_reusable_reserve(&context->slots[slot], size_bytes, &context->allocator, &context->error);
}

bool tg_serve_launch(tg_call *call, tg_kernel_fn *kernel, const void *arguments, int64_t items, int64_t item_cycles,
                     int64_t scratch_bytes) {
    tg_context *context = tg_context_of(call);
    return tg_pool_run(context->pool, &(tg_job){kernel, arguments, items, item_cycles, scratch_bytes},
                       tg_call_watch(call), &context->error);
}

void tg_serve_fail(tg_call *call, const char *message, const int64_t *values) {
    tg_error_set_values(tg_call_error(call), TG_INVALID_ARGUMENT, message, values);
}

static void *obtain_slot(tg_invocation *invocation, int output, int64_t size_bytes) {
    return serve_workspace(invocation->user, invocation->site->slots[output], size_bytes);
}

bool tg_serve_call(tg_call *call, const tg_call_site *site) {
    tg_context *context = tg_context_of(call);
    return tg_invoke(&(tg_invocation){.site = site,
                                      .obtain = obtain_slot,
                                      .user = call,
                                      .pool = context->pool,
                                      .watch = tg_call_watch(call),
                                      .scratch = &context->scratch,
                                      .allocator = &context->allocator,
                                      .error = &context->error});
}

int64_t tg_serve_poll(tg_call *call, int64_t rounds) {
    return tg_watch_loop(tg_call_watch(call), rounds, tg_call_error(call));
}

/* Neither the watch, nor the limit, nor a fork may now leave a variable half written. */
void tg_serve_commit(tg_call *call) {
    tg_context *context = tg_context_of(call);
    context->is_committed = true;
    tg_budget_waive(tg_budget_of(&context->allocator), true);
    tg_delay_forks();
}

static void end_commitment(tg_context *context) {
    tg_allow_forks();
    tg_budget_waive(tg_budget_of(&context->allocator), false);
    context->is_committed = false;
}

const tg_services tg_cpu_services = {.output = serve_output,
                                     .workspace = serve_workspace,
                                     .launch = tg_serve_launch,
                                     .launch_segments = tg_serve_segments,
                                     .fail = tg_serve_fail,
                                     .poll = tg_serve_poll,
                                     .call = tg_serve_call,
                                     .commit = tg_serve_commit};

/* The next array in the context's block. With a NULL context, this only measures. */
static void *carve(tg_context *context, size_t *used_bytes, int count, size_t element_bytes) {
    void *array = context ? (char *)context + *used_bytes : NULL;
    *used_bytes += (size_t)count * element_bytes;
    return array;
}

static void lay_out(tg_context *layout, tg_context *block) {
    const tg_program_parts *parts = layout->parts;
    size_t used_bytes = sizeof *layout;
    layout->symbols = carve(block, &used_bytes, parts->symbol_count, sizeof(int64_t));
    layout->inputs = (tg_tensor **)carve(block, &used_bytes, parts->input_count, sizeof(tg_tensor *));
    layout->input_data = (void **)carve(block, &used_bytes, parts->input_count + parts->variable_count, sizeof(void *));
    layout->constant_data = (void **)carve(block, &used_bytes, parts->constant_count, sizeof(void *));
    layout->outputs = carve(block, &used_bytes, parts->output_count, sizeof(tg_output_state));
    layout->slots = carve(block, &used_bytes, parts->slot_count, sizeof(tg_reusable));
    layout->variables = carve(block, &used_bytes, parts->variable_count, sizeof(tg_variable_state));
    layout->lock_order = carve(block, &used_bytes, parts->variable_count, sizeof(int64_t));
    layout->size_bytes = used_bytes;
}

static tg_context *create(tg_program *program, const tg_context_options *options, tg_error *error) {
    const tg_program_parts *parts = tg_program_get_parts(program);
    const tg_loaded *loaded = tg_program_get_loaded(program);
    int threads = loaded ? 1 : options->threads ? options->threads : tg_usable_cores();
    tg_context layout = {.parts = parts,
                         .allocator = tg_allocator_or_default(options->allocator),
                         .entry = loaded ? loaded->backend->run : parts->entry,
                         .loaded = loaded,
                         .device_outputs = options->device_outputs,
                         .own_watch = {.should_stop = options->should_stop, .user = options->should_stop_user}};
    if (options->memory_limit_bytes) {
        layout.own_budget = tg_budget_open(&layout.allocator, options->memory_limit_bytes, error);
        if (!layout.own_budget) return NULL;
    }
    lay_out(&layout, NULL);
    tg_context *context = tg_allocate_zeros(&layout.allocator, layout.size_bytes, error);
    if (!context) {
        tg_budget_close(layout.own_budget);
        return NULL;
    }
    *context = layout;
    if (options->should_stop) context->watch = &context->own_watch;
    lay_out(context, context);
    for (int i = 0; i < parts->constant_count; i++) context->constant_data[i] = tg_tensor_data(parts->constants[i]);
    context->call = (tg_call){&tg_cpu_services,       context->symbols, context->input_data,
                              context->constant_data, parts->code,      threads};
    context->program = tg_program_retain(program);
    tg_context_reset_variables(context);
    context->pool = tg_pool_create(threads, &context->allocator, error);
    if (context->pool) tg_pool_delegate(context->pool, options->parallel_for, options->parallel_for_user);
    if (context->pool && (!loaded || loaded->backend->attach(context, options, error))) return context;
    tg_context_destroy(context);
    return NULL;
}

tg_context *tg_context_create(tg_program *program, const tg_context_options *options, tg_error *error) {
    tg_context_options chosen;
    if (tg_options_read(&chosen, sizeof chosen, options, error) != TG_OK) return NULL;
    if (!program) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "cannot create a context: the program is NULL");
        return NULL;
    }
    if (chosen.threads < 0 || chosen.threads > TG_MAX_THREADS) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "cannot use %d threads: ask for 1 to %d, or 0 for one per core",
                     chosen.threads, TG_MAX_THREADS);
        return NULL;
    }
    if (!tg_program_device(program) && (chosen.stream || chosen.device_outputs)) {
        tg_error_set(error, TG_INVALID_ARGUMENT,
                     "the option %s is for a program on a GPU, but this one runs on the CPU",
                     chosen.stream ? "stream" : "device_outputs");
        return NULL;
    }
    return create(program, &chosen, error);
}

static void drop_host_workspace(tg_context *context) {
    for (int i = 0; i < context->parts->slot_count; i++) tg_reusable_deinit(&context->slots[i], &context->allocator);
    tg_scratch_deinit(&context->scratch, &context->allocator);
    context->scratch = (tg_scratch){0};
}

void tg_context_drop_workspace(tg_context *context) {
    if (context->loaded) context->loaded->backend->drop_workspace(context);
    drop_host_workspace(context);
    tg_pool_drop_scratch(context->pool);
}

static void drop_own_outputs(tg_context *context) {
    for (int i = 0; i < context->parts->output_count; i++) {
        tg_tensor **own = context->outputs[i].own;
        tg_context_drop(context, own[0]);
        tg_context_drop(context, own[1]);
        own[0] = own[1] = NULL;
    }
}

void tg_context_destroy(tg_context *context) {
    if (!context) return;
    const tg_program_parts *parts = context->parts;
    tg_pool_destroy(context->pool);
    for (int i = 0; i < parts->input_count; i++) tg_context_drop(context, context->inputs[i]);
    for (int i = 0; i < parts->output_count; i++) {
        tg_tensor_release(context->outputs[i].whole);
        tg_context_drop(context, context->outputs[i].given);
    }
    drop_own_outputs(context);
    tg_context_drop_variables(context);
    if (context->loaded) context->loaded->backend->detach(context);
    drop_host_workspace(context);
    tg_program_release(context->program);
    tg_budget_close(context->own_budget);
    tg_deallocate(&context->allocator, context, context->size_bytes);
}

int tg_context_threads(const tg_context *context) { return context ? (int)context->call.threads : 0; }

static void forget_results(tg_context *context) {
    for (tg_output_state *output = context->outputs; output < context->outputs + context->parts->output_count;
         output++) {
        if (output->whole) tg_tensor_release(output->whole);
        output->result = output->whole = NULL;
    }
}

/* The strings that a run has written point into its inputs, its variables and its heap, none of which will stay. */
static bool settle_text(tg_context *context, bool succeeded) {
    const tg_program_parts *parts = context->parts;
    for (int i = 0; i < parts->output_count + parts->assigned_count; i++) {
        tg_tensor *written = tg_context_written(context, i);
        if (!written || written->dtype != TG_STRING) continue;
        if (succeeded)
            succeeded = tg_tensor_keep_text(written, &context->error);
        else
            memset(written->data, 0, written->size_bytes);
    }
    tg_text_heap_reset(&context->scratch.text, &context->allocator);
    return succeeded;
}

static tg_status call_entry(tg_context *context) {
    tg_error *error = &context->error;
    error->status = TG_OK;
    bool succeeded = context->entry(&context->call);
    if (context->is_committed) end_commitment(context);
    if (!settle_text(context, succeeded))
        return error->status != TG_OK
                   ? error->status
                   : tg_error_set(error, TG_INTERNAL, "internal error: the program failed without a reason");
    for (int i = 0; i < context->parts->output_count; i++)
        if (!context->outputs[i].result)
            return tg_error_set(error, TG_INTERNAL, "internal error: the program did not produce output \"%s\"",
                                context->parts->outputs[i].name);
    error->message[0] = '\0';
    return TG_OK;
}

static tg_status call_with_variables(tg_context *context) {
    tg_status status = tg_context_read_variables(context) ? call_entry(context) : context->error.status;
    tg_context_finish_variables(context, status == TG_OK);
    return status;
}

tg_status tg_context_run(tg_context *context) {
    if (!context) return TG_INVALID_ARGUMENT;
    forget_results(context);
    tg_status status = tg_context_check_bindings(context);
    if (status == TG_OK) status = context->parts->variable_count ? call_with_variables(context) : call_entry(context);
    if (status == TG_OK) return TG_OK;
    forget_results(context);
    if (status != TG_OUT_OF_MEMORY) return status;
    drop_own_outputs(context); /* so that the next run has all of the room */
    tg_context_drop_workspace(context);
    return status;
}

tg_status tg_context_synchronize(tg_context *context) {
    if (!context) return TG_INVALID_ARGUMENT;
    return !context->loaded || context->loaded->backend->synchronize(context) ? TG_OK : context->error.status;
}

const char *tg_context_error(const tg_context *context) {
    return context ? context->error.message : "the context is NULL";
}
