/* A context's stream and its buffers, and the table through which it reaches the GPU. */
#include "runtime/cuda/queue.h"

#include "runtime/cuda/module.h"
#include "runtime/cuda/timeline.h"

/* ---- Buffers ---- */

/* Launches in the log may use the buffer, and the event that it leaves must come after them. */
static void leave_buffer(tg_context *context, tg_gpu_buffer *buffer, int64_t run) {
    const tg_queue *queue = context->queue;
    if (queue->log.launches.count && !tg_queue_flush(context)) tg_queue_doom(context);
    tg_gpu_let_go(buffer, queue->stream, run);
}

static void drop_buffer(tg_context *context, tg_gpu_buffer **buffer) {
    if (*buffer) leave_buffer(context, *buffer, 0);
    tg_gpu_give_back(*buffer);
    *buffer = NULL;
}

void *tg_queue_reserve(tg_context *context, tg_gpu_buffer **buffer, size_t size_bytes) {
    tg_queue *queue = context->queue;
    if (*buffer && size_bytes <= (*buffer)->size_bytes) return (*buffer)->address;
    drop_buffer(context, buffer);
    *buffer = tg_gpu_take(queue->gpu, size_bytes, tg_budget_of(&context->allocator), &context->error);
    if (!*buffer) return NULL;
    if (tg_gpu_claim(*buffer, queue->stream, 0, &context->error)) return (*buffer)->address;
    tg_gpu_give_back(*buffer);
    *buffer = NULL;
    return NULL;
}

bool tg_queue_claim(tg_context *context, const tg_tensor *tensor) {
    const tg_queue *queue = context->queue;
    return !tensor || !tensor->device ||
           tg_gpu_claim(tg_gpu_buffer_of(tensor), queue->stream, queue->run, &context->error);
}

void *tg_queue_locate(tg_context *context, const tg_tensor *tensor, tg_gpu_buffer **copy) {
    if (!tg_queue_claim(context, tensor)) return NULL;
    return tg_is_usable_in_place(tensor) ? tensor->data : tg_queue_reserve(context, copy, tensor->size_bytes);
}

static tg_tensor *bring(tg_context *context, tg_tensor *tensor) {
    tg_device *device = context->loaded->device;
    bool is_here = tensor->device && tensor->device->ordinal == device->ordinal;
    if (tensor->dtype == TG_STRING || (is_here && (uintptr_t)tensor->data % TG_DEVICE_ALIGNMENT == 0)) return tensor;
    return tg_tensor_to_device(tensor, device, &context->error);
}

static tg_tensor *allocate_output(tg_context *context, const tg_port *port, const int64_t *dims) {
    if (port->dtype == TG_STRING)
        return tg_tensor_allocate(TG_STRING, port->rank, dims, &context->allocator, &context->error);
    return tg_gpu_tensor(context->queue->gpu, port->dtype, port->rank, dims, tg_budget_of(&context->allocator),
                         &context->error);
}

/* On the caller's stream, its own kernels may have used the tensor since the run, so that gets an event of its own. */
static void let_go(tg_context *context, const tg_tensor *tensor) {
    const tg_queue *queue = context->queue;
    tg_gpu_buffer *buffer = tg_gpu_buffer_of(tensor);
    if (!tg_gpu_holds(buffer, queue->stream)) return;
    bool entered = tg_gpu_enter(queue->gpu, NULL);
    leave_buffer(context, buffer, queue->owns_stream && !queue->is_running ? queue->run : 0);
    if (entered) tg_gpu_leave(queue->gpu);
}

static void drop_workspace(tg_context *context) {
    tg_queue *queue = context->queue;
    bool entered = tg_gpu_enter(queue->gpu, NULL);
    for (int i = 0; i < queue->buffer_count; i++) drop_buffer(context, &queue->buffers[i]);
    tg_graph_cache_destroy(queue->graphs);
    queue->graphs = NULL;
    if (entered) tg_gpu_leave(queue->gpu);
    tg_log_deinit(&queue->log, &context->allocator);
    tg_reusable_deinit(&queue->routine_inputs, &context->allocator);
}

/* ---- The stream ---- */

static tg_queue *create_queue(tg_context *context, tg_error *error) {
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
    queue->buffers = (tg_gpu_buffer **)(queue + 1);
    queue->inputs = queue->buffers + parts->slot_count;
    queue->outputs = queue->inputs + read_count;
    queue->buffer_count = buffer_count;
    queue->launcher = (tg_gpu_launcher){.gpu = queue->gpu,
                                        .kernels = parts->device->kernels,
                                        .functions = ((const tg_gpu_module *)context->loaded)->functions,
                                        .parameters = (void **)(queue->buffers + buffer_count),
                                        .error = &context->error};
    queue->staging.driver = &queue->gpu->driver;
    queue->size_bytes = size_bytes;
    return queue;
}

/* A stream of the context's own keeps in order with the default stream, which is what most callers' code runs on. */
static int open_stream(tg_queue *queue, tg_cu_handle stream) {
    const tg_driver *driver = &queue->gpu->driver;
    bool own = !stream;
    int code = own ? driver->cuStreamCreate(&stream, 0) : 0;
    if (code) return code;
    queue->stream = queue->launcher.stream = queue->staging.stream = stream;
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
    context->call.services = &tg_gpu_services;
    const tg_gpu_module *module = (const tg_gpu_module *)context->loaded;
    for (int i = 0; i < module->constant_count; i++) context->constant_data[i] = module->constants[i]->address;
    return tg_driver_check(&queue->gpu->driver, code, "create a stream", error);
}

static bool synchronize(tg_context *context) {
    const tg_queue *queue = context->queue;
    if (!tg_gpu_enter(queue->gpu, &context->error)) return false;
    bool done = tg_queue_finish(context);
    tg_gpu_leave(queue->gpu);
    return done;
}

static void detach(tg_context *context) {
    tg_queue *queue = context->queue;
    if (!queue) return;
    const tg_driver *driver = &queue->gpu->driver;
    drop_workspace(context);
    bool entered = tg_gpu_enter(queue->gpu, NULL);
    if (queue->stream) tg_staging_finish(&queue->staging, NULL);
    tg_staging_release(&queue->staging);
    tg_checks_destroy(queue->checks, queue->gpu, &context->allocator);
    tg_timeline_destroy(queue->timeline, context);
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
                                    .run = tg_queue_run,
                                    .synchronize = synchronize,
                                    .allocate_output = allocate_output,
                                    .bring = bring,
                                    .let_go = let_go};
