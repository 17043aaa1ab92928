/* A context on a GPU: its stream, the services that the host program calls, and the copies around a run. */
#include "runtime/context.h"
#include "runtime/cuda/launch.h"
#include "runtime/cuda/module.h"

enum { ALIGNMENT = 16, LAUNCH_CYCLES = TG_WATCHED_CYCLES / 16 };

struct tg_queue {
    tg_gpu *gpu;
    const tg_gpu_module *module;
    tg_cu_handle stream, uploaded;
    bool owns_stream;
    /* The slots; then copies of the inputs and outputs that kernels cannot use where they are. */
    tg_gpu_buffer **buffers, **inputs, **outputs;
    int buffer_count;
    tg_reusable staged; /* the inputs of a routine, on the host */
    void **parameters;
    size_t size_bytes; /* of this struct and the arrays above, which follow it */
};

static void drop_buffer(tg_queue *queue, tg_gpu_buffer **buffer) {
    if (*buffer) tg_gpu_let_go(*buffer, queue->stream);
    tg_gpu_give_back(*buffer);
    *buffer = NULL;
}

/* As tg_reusable_reserve(). */
static void *reserve(tg_context *context, tg_gpu_buffer **buffer, size_t size_bytes) {
    tg_queue *queue = context->queue;
    if (*buffer && size_bytes <= (*buffer)->size_bytes) return (*buffer)->address;
    drop_buffer(queue, buffer);
    *buffer = tg_gpu_take(queue->gpu, size_bytes, tg_budget_of(&context->allocator), &context->error);
    if (*buffer && tg_gpu_claim(*buffer, queue->stream, &context->error)) return (*buffer)->address;
    drop_buffer(queue, buffer);
    return NULL;
}

static bool is_usable_in_place(const tg_tensor *tensor) {
    return tensor->device && tensor->size_bytes && (uintptr_t)tensor->data % ALIGNMENT == 0;
}

static bool claim(const tg_queue *queue, const tg_tensor *tensor, tg_error *error) {
    return !tensor || !tensor->device || tg_gpu_claim(tg_gpu_buffer_of(tensor), queue->stream, error);
}

/* Where kernels find an input or output. */
static void *locate(tg_context *context, const tg_tensor *tensor, tg_gpu_buffer **copy) {
    if (!claim(context->queue, tensor, &context->error)) return NULL;
    return is_usable_in_place(tensor) ? tensor->data : reserve(context, copy, tensor->size_bytes);
}

static void *serve_output(tg_call *call, int64_t index, const int64_t *dims) {
    tg_context *context = tg_context_of(call);
    const tg_tensor *result = index < context->parts->output_count ? tg_context_choose_output(context, index, dims)
                                                                   : tg_context_written(context, index);
    return result ? locate(context, result, &context->queue->outputs[index]) : NULL;
}

static void *serve_workspace(tg_call *call, int64_t slot, int64_t size_bytes) {
    tg_context *context = tg_context_of(call);
    if (!tg_check_workspace_size(size_bytes, &context->error)) return NULL;
    return reserve(context, &context->queue->buffers[slot], (size_t)size_bytes);
}

static bool serve_launch(tg_call *call, int64_t index, const void *parameters, int64_t blocks) {
    tg_context *context = tg_context_of(call);
    tg_queue *queue = context->queue;
    const tg_gpu *gpu = queue->gpu;
    const tg_device_kernel *kernel = &context->parts->device->kernels[index];
    if (!blocks) return true;
    if (!tg_watch_allows(tg_call_watch(call), LAUNCH_CYCLES, &context->error)) return false;
    tg_gpu_launch launch;
    launch.parameters = queue->parameters;
    if (!tg_gpu_prepare_launch(&launch, gpu, kernel, parameters, blocks, &context->error)) return false;
    int code =
        gpu->driver.cuLaunchKernel(queue->module->functions[index], launch.blocks, 1, 1, (unsigned)kernel->threads, 1,
                                   1, (unsigned)kernel->shared_bytes, queue->stream, launch.parameters, NULL);
    if (!tg_driver_check(&gpu->driver, code, "launch a kernel", &context->error))
        tg_error_append(&context->error, ": %s", kernel->name);
    return !code;
}

static bool copy(tg_context *context, tg_direction direction, void *to, const void *from, size_t size_bytes) {
    return tg_gpu_copy(context->queue->gpu, direction, to, from, size_bytes, context->queue->stream, &context->error);
}

static bool serve_read(tg_call *call, void *to, const void *from, int64_t size_bytes) {
    tg_context *context = tg_context_of(call);
    return copy(context, TG_DOWNLOAD, to, from, (size_t)size_bytes) &&
           tg_gpu_finish(context->queue->gpu, context->queue->stream, &context->error);
}

static bool serve_copy(tg_call *call, void *to, const void *from, int64_t size_bytes) {
    return copy(tg_context_of(call), TG_ON_DEVICE, to, from, (size_t)size_bytes);
}

/* A constant, such as a vocabulary, is on the host already. NULL for any other. */
static void *original_of(const tg_context *context, const tg_view *view) {
    for (int i = 0; i < context->parts->constant_count; i++) {
        const tg_tensor *constant = context->parts->constants[i];
        if (context->constant_data[i] == view->data && (int64_t)constant->size_bytes == tg_view_bytes(view))
            return constant->data;
    }
    return NULL;
}

static int64_t staged_bytes(const tg_context *context, const tg_view *view) {
    return original_of(context, view) ? 0 : (tg_view_bytes(view) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static bool download_inputs(tg_context *context, const tg_call_site *site) {
    tg_queue *queue = context->queue;
    tg_view *end = site->views + site->input_count;
    int64_t total_bytes = 0;
    for (const tg_view *view = site->views; view < end; view++) total_bytes += staged_bytes(context, view);
    char *next = tg_reusable_reserve(&queue->staged, total_bytes, &context->allocator, &context->error);
    if (!next) return false;
    for (tg_view *view = site->views; view < end; view++) {
        void *original = original_of(context, view), *to = next;
        if (!original && !copy(context, TG_DOWNLOAD, to, view->data, (size_t)tg_view_bytes(view))) return false;
        next += staged_bytes(context, view);
        view->data = original ? original : to;
    }
    return tg_gpu_finish(queue->gpu, queue->stream, &context->error);
}

static bool upload_outputs(tg_context *context, const tg_call_site *site) {
    for (int i = 0; i < site->output_count; i++) {
        tg_view *view = &site->views[site->input_count + i];
        void *address = serve_workspace(&context->call, site->slots[i], tg_view_bytes(view));
        if (!address || !copy(context, TG_UPLOAD, address, view->data, (size_t)tg_view_bytes(view))) return false;
        view->data = address;
    }
    return tg_gpu_finish(context->queue->gpu, context->queue->stream, &context->error);
}

static bool serve_call(tg_call *call, const tg_call_site *site) {
    tg_context *context = tg_context_of(call);
    return download_inputs(context, site) && tg_serve_call(call, site) && upload_outputs(context, site);
}

static const tg_services services = {.output = serve_output,
                                     .workspace = serve_workspace,
                                     .launch = tg_serve_launch,
                                     .fail = tg_serve_fail,
                                     .poll = tg_serve_poll,
                                     .call = serve_call,
                                     .commit = tg_serve_commit,
                                     .launch_device = serve_launch,
                                     .read_device = serve_read,
                                     .copy_device = serve_copy};

static tg_tensor *bring(tg_context *context, tg_tensor *tensor) {
    tg_device *device = context->loaded->device;
    bool is_here = tensor->device && tensor->device->ordinal == device->ordinal;
    if (tensor->dtype == TG_STRING || (is_here && (uintptr_t)tensor->data % ALIGNMENT == 0)) return tensor;
    return tg_tensor_to_device(tensor, device, &context->error);
}

static bool claim_variables(tg_context *context) {
    for (int i = 0; i < context->parts->variable_count; i++) {
        const tg_variable_state *state = &context->variables[i];
        if (!claim(context->queue, state->current, &context->error) ||
            !claim(context->queue, state->next, &context->error))
            return false;
    }
    return true;
}

static bool bring_inputs(tg_context *context, bool *out_uploads) {
    tg_queue *queue = context->queue;
    for (int i = 0; i < context->parts->input_count + context->parts->variable_count; i++) {
        const tg_tensor *input = tg_context_read(context, i);
        void *address = context->input_data[i] = locate(context, input, &queue->inputs[i]);
        if (!address) return false;
        if (is_usable_in_place(input)) continue;
        if (!copy(context, input->device ? TG_ON_DEVICE : TG_UPLOAD, address, tg_tensor_data(input), input->size_bytes))
            return false;
        *out_uploads |= !input->device;
    }
    const tg_driver *driver = &queue->gpu->driver;
    int code = *out_uploads ? driver->cuEventRecord(queue->uploaded, queue->stream) : 0;
    return tg_driver_check(driver, code, "upload the inputs", &context->error);
}

static bool deliver_outputs(tg_context *context, bool *out_downloads) {
    for (int i = 0; i < context->parts->output_count + context->parts->assigned_count; i++) {
        const tg_tensor *output = tg_context_written(context, i);
        if (!output || !output->size_bytes || is_usable_in_place(output)) continue;
        if (!copy(context, output->device ? TG_ON_DEVICE : TG_DOWNLOAD, output->data,
                  context->queue->outputs[i]->address, output->size_bytes))
            return false;
        *out_downloads |= !output->device;
    }
    return true;
}

/* Another thread may have claimed a shared input while this run was being queued, and has then waited for only the
 * first part of it. Claiming it back makes the next user wait for both runs. */
static bool reclaim_inputs(tg_context *context) {
    for (int i = 0; i < context->parts->input_count; i++)
        if (!claim(context->queue, context->inputs[i], &context->error)) return false;
    return claim_variables(context);
}

/* The caller may change its host memory once a run returns, so the run waits until the GPU is done with that. */
static bool release_host_memory(tg_context *context, bool uploads, bool downloads) {
    const tg_queue *queue = context->queue;
    const tg_driver *driver = &queue->gpu->driver;
    if (downloads) return tg_gpu_finish(queue->gpu, queue->stream, &context->error);
    int code = uploads ? driver->cuEventSynchronize(queue->uploaded) : 0;
    return tg_driver_check(driver, code, "upload the inputs", &context->error);
}

static bool run(tg_call *call) {
    tg_context *context = tg_context_of(call);
    const tg_queue *queue = context->queue;
    if (!tg_gpu_enter(queue->gpu, &context->error)) return false;
    bool uploads = false, downloads = false;
    bool done = claim_variables(context) && bring_inputs(context, &uploads) && context->parts->entry(call) &&
                deliver_outputs(context, &downloads) && reclaim_inputs(context) &&
                release_host_memory(context, uploads, downloads);
    if (!done) tg_gpu_finish(queue->gpu, queue->stream, NULL);
    tg_gpu_leave(queue->gpu);
    return done;
}

static bool synchronize(tg_context *context) {
    const tg_queue *queue = context->queue;
    if (!tg_gpu_enter(queue->gpu, &context->error)) return false;
    bool done = tg_gpu_finish(queue->gpu, queue->stream, &context->error);
    tg_gpu_leave(queue->gpu);
    return done;
}

static tg_tensor *allocate_output(tg_context *context, const tg_port *port, const int64_t *dims) {
    if (port->dtype == TG_STRING)
        return tg_tensor_allocate(TG_STRING, port->rank, dims, &context->allocator, &context->error);
    return tg_gpu_tensor(context->queue->gpu, port->dtype, port->rank, dims, tg_budget_of(&context->allocator),
                         &context->error);
}

static void let_go(tg_context *context, const tg_tensor *tensor) {
    const tg_queue *queue = context->queue;
    bool entered = tg_gpu_enter(queue->gpu, NULL);
    tg_gpu_let_go(tg_gpu_buffer_of(tensor), queue->stream);
    if (entered) tg_gpu_leave(queue->gpu);
}

static tg_queue *create_queue(const tg_context *context, tg_error *error) {
    const tg_program_parts *parts = context->parts;
    int64_t parameter_count = 0;
    for (int i = 0; i < parts->device->kernel_count; i++)
        parameter_count = tg_max(parameter_count, tg_parameter_count(&parts->device->kernels[i]));
    int read_count = parts->input_count + parts->variable_count;
    int buffer_count = parts->slot_count + read_count + parts->output_count + parts->assigned_count;
    size_t size_bytes = sizeof(tg_queue) + (size_t)(buffer_count + parameter_count) * sizeof(void *);
    tg_queue *queue = tg_allocate_zeros(&context->allocator, size_bytes, error);
    if (!queue) return NULL;
    queue->gpu = tg_gpu_of(context->loaded->device);
    queue->module = (const tg_gpu_module *)context->loaded;
    queue->buffers = (tg_gpu_buffer **)(queue + 1);
    queue->inputs = queue->buffers + parts->slot_count;
    queue->outputs = queue->inputs + read_count;
    queue->buffer_count = buffer_count;
    queue->parameters = (void **)(queue->buffers + buffer_count);
    queue->size_bytes = size_bytes;
    return queue;
}

/* A stream of the context's own keeps in order with the default stream, which is what most callers' code runs on. */
static int open_stream(tg_queue *queue, tg_cu_handle stream) {
    const tg_driver *driver = &queue->gpu->driver;
    bool own = !stream;
    int code = own ? driver->cuStreamCreate(&stream, 0) : 0;
    if (code) return code;
    queue->stream = stream;
    queue->owns_stream = own;
    tg_cu_handle event = NULL;
    code = driver->cuEventCreate(&event, TG_CU_EVENT_WITHOUT_TIMING);
    if (!code) queue->uploaded = event;
    return code;
}

static bool attach(tg_context *context, const tg_context_options *options, tg_error *error) {
    if ((uintptr_t)options->stream == TG_CU_STREAM_PER_THREAD) {
        tg_error_set(error, TG_UNSUPPORTED, "cannot use the per-thread stream: other threads could not wait for it");
        return false;
    }
    tg_queue *queue = context->queue = create_queue(context, error);
    if (!queue || !tg_gpu_enter(queue->gpu, error)) return false;
    int code = open_stream(queue, options->stream);
    tg_gpu_leave(queue->gpu);
    context->call.services = &services;
    for (int i = 0; i < queue->module->constant_count; i++)
        context->constant_data[i] = queue->module->constants[i]->address;
    return tg_driver_check(&queue->gpu->driver, code, "create a stream", error);
}

static void drop_workspace(tg_context *context) {
    tg_queue *queue = context->queue;
    bool entered = tg_gpu_enter(queue->gpu, NULL);
    for (int i = 0; i < queue->buffer_count; i++) drop_buffer(queue, &queue->buffers[i]);
    if (entered) tg_gpu_leave(queue->gpu);
    tg_reusable_deinit(&queue->staged, &context->allocator);
}

static void detach(tg_context *context) {
    tg_queue *queue = context->queue;
    if (!queue) return;
    const tg_driver *driver = &queue->gpu->driver;
    drop_workspace(context);
    bool entered = tg_gpu_enter(queue->gpu, NULL);
    if (queue->stream) tg_gpu_finish(queue->gpu, queue->stream, NULL);
    if (queue->uploaded) driver->cuEventDestroy_v2(queue->uploaded);
    if (queue->owns_stream) driver->cuStreamDestroy_v2(queue->stream);
    if (entered) tg_gpu_leave(queue->gpu);
    tg_deallocate(&context->allocator, queue, queue->size_bytes);
}

const tg_backend tg_cuda_backend = {.load = tg_gpu_load,
                                    .unload = tg_gpu_unload,
                                    .attach = attach,
                                    .detach = detach,
                                    .drop_workspace = drop_workspace,
                                    .run = run,
                                    .synchronize = synchronize,
                                    .allocate_output = allocate_output,
                                    .bring = bring,
                                    .let_go = let_go};
