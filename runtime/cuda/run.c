/* A run on a GPU: the claims and the copies around the host program. */
#include "runtime/cuda/queue.h"

/* A stream that the caller is capturing can take no graph, and what it takes is replayed long after the staging ring
 * has moved on. */
static bool choose_ways(tg_context *context) {
    static atomic_llong runs; /* of all contexts, since they share buffers and may share a stream */
    tg_queue *queue = context->queue;
    const tg_driver *driver = &queue->gpu->driver;
    tg_experiments experiments = context->parts->device->experiments;
    bool replays = tg_tries(experiments, TG_TRY_REPLAY), pins = tg_tries(experiments, TG_TRY_PINNED);
    bool may_capture = (replays || pins) && !queue->owns_stream && queue->stream != TG_DEFAULT_STREAM;
    int capture = 0, code = may_capture ? driver->cuStreamIsCapturing(queue->stream, &capture) : 0;
    queue->logs_launches = replays && !capture;
    queue->staging.uses_ring = pins && !capture;
    queue->run = queue->logs_launches ? atomic_fetch_add_explicit(&runs, 1, memory_order_relaxed) + 1 : 0;
    return tg_driver_check(driver, code, "use the stream", &context->error);
}

static bool claim_variables(tg_context *context) {
    for (int i = 0; i < context->parts->variable_count; i++) {
        const tg_variable_state *state = &context->variables[i];
        if (!tg_queue_claim(context, state->current) ||
            (state->next != state->current && !tg_queue_claim(context, state->next)))
            return false;
    }
    return true;
}

static size_t bytes_to_upload(const tg_context *context) {
    size_t total_bytes = 0;
    for (int i = 0; i < context->parts->input_count; i++)
        if (!context->inputs[i]->device) total_bytes += context->inputs[i]->size_bytes;
    return total_bytes;
}

static bool bring_inputs(tg_context *context, bool *out_borrows) {
    tg_queue *queue = context->queue;
    tg_staging *staging = &queue->staging;
    staging->borrows_source = false;
    if (staging->uses_ring && !tg_staging_expect(staging, bytes_to_upload(context), &context->error)) return false;
    for (int i = 0; i < context->parts->input_count + context->parts->variable_count; i++) {
        const tg_tensor *input = tg_context_read(context, i);
        void *address = context->input_data[i] = tg_queue_locate(context, input, &queue->inputs[i]);
        if (!address) return false;
        if (!tg_is_usable_in_place(input) && !tg_queue_copy(context, input->device ? TG_ON_DEVICE : TG_UPLOAD, address,
                                                            tg_tensor_data(input), input->size_bytes))
            return false;
    }
    const tg_driver *driver = &queue->gpu->driver;
    *out_borrows = staging->borrows_source;
    int code = *out_borrows ? driver->cuEventRecord(queue->uploaded, queue->stream) : 0;
    return tg_driver_check(driver, code, "upload the inputs", &context->error);
}

static int written_count(const tg_context *context) {
    return context->parts->output_count + context->parts->assigned_count;
}

static bool has_downloads(const tg_context *context) {
    for (int i = 0; i < written_count(context); i++) {
        const tg_tensor *output = tg_context_written(context, i);
        if (output && output->size_bytes && !output->device) return true;
    }
    return false;
}

static bool deliver_outputs(tg_context *context) {
    for (int i = 0; i < written_count(context); i++) {
        const tg_tensor *output = tg_context_written(context, i);
        if (!output || !output->size_bytes || tg_is_usable_in_place(output)) continue;
        if (!tg_queue_copy(context, output->device ? TG_ON_DEVICE : TG_DOWNLOAD, output->data,
                           context->queue->outputs[i]->address, output->size_bytes))
            return false;
    }
    return true;
}

/* Another thread may have claimed a shared input while this run was being queued, and has then waited for only the
 * first part of it. Claiming it back makes the next user wait for both runs. */
static bool reclaim_inputs(tg_context *context) {
    for (int i = 0; i < context->parts->input_count; i++)
        if (!tg_queue_claim(context, context->inputs[i])) return false;
    return claim_variables(context);
}

/* The caller may change its host memory once a run returns, so the run waits until the GPU is done with that. */
static bool conclude(tg_context *context, bool borrows_inputs) {
    const tg_queue *queue = context->queue;
    const tg_driver *driver = &queue->gpu->driver;
    bool downloads = has_downloads(context);
    bool queued = (downloads ? tg_queue_flush(context) : tg_queue_settle(context)) && deliver_outputs(context) &&
                  reclaim_inputs(context);
    if (!queued || downloads) return queued && tg_queue_finish(context);
    int code = borrows_inputs ? driver->cuEventSynchronize(queue->uploaded) : 0;
    return tg_driver_check(driver, code, "upload the inputs", &context->error);
}

/* The context would do this next, with an event for each. */
static void let_variables_go(const tg_context *context) {
    const tg_queue *queue = context->queue;
    for (int i = 0; i < context->parts->variable_count; i++) {
        const tg_tensor *tensors[] = {context->variables[i].current, context->variables[i].next};
        for (int j = 0; j < (tensors[1] == tensors[0] ? 1 : 2); j++)
            if (tensors[j] && tensors[j]->device)
                tg_gpu_let_go(tg_gpu_buffer_of(tensors[j]), queue->stream, queue->run);
    }
}

bool tg_queue_run(tg_call *call) {
    tg_context *context = tg_context_of(call);
    tg_queue *queue = context->queue;
    if (!tg_gpu_enter(queue->gpu, &context->error)) return false;
    queue->is_running = true;
    bool borrows_inputs = false;
    bool done = choose_ways(context) && claim_variables(context) && bring_inputs(context, &borrows_inputs) &&
                context->parts->entry(call) && conclude(context, borrows_inputs);
    if (!done) tg_queue_abandon(context);
    queue->is_running = false;
    if (queue->run) let_variables_go(context);
    tg_gpu_leave(queue->gpu);
    return done;
}
