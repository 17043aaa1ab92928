/* The services that a host program calls on a GPU. */
#include "runtime/cuda/queue.h"

enum { LAUNCH_CYCLES = TG_WATCHED_CYCLES / 16 };

static void *serve_output(tg_call *call, int64_t index, const int64_t *dims) {
    tg_context *context = tg_context_of(call);
    const tg_tensor *result = index < context->parts->output_count ? tg_context_choose_output(context, index, dims)
                                                                   : tg_context_written(context, index);
    return result ? tg_queue_locate(context, result, &context->queue->outputs[index]) : NULL;
}

static void *serve_workspace(tg_call *call, int64_t slot, int64_t size_bytes) {
    tg_context *context = tg_context_of(call);
    if (!tg_check_workspace_size(size_bytes, &context->error)) return NULL;
    return tg_queue_reserve(context, &context->queue->buffers[slot], (size_t)size_bytes);
}

static bool serve_launch(tg_call *call, int64_t kernel, const void *parameters, int64_t blocks) {
    tg_context *context = tg_context_of(call);
    return !blocks || (tg_watch_allows(tg_call_watch(call), LAUNCH_CYCLES, &context->error) &&
                       tg_queue_launch(context, kernel, parameters, blocks));
}

/* Where the host has what this run has uploaded to that address, or NULL. No kernel writes an input. */
static const void *uploaded_from(const tg_context *context, const void *address) {
    for (int i = 0; i < context->parts->input_count; i++) {
        const tg_tensor *input = context->inputs[i];
        uintptr_t offset = (uintptr_t)address - (uintptr_t)context->input_data[i];
        if (!input->device && offset < input->size_bytes) return (const char *)tg_tensor_data(input) + offset;
    }
    return NULL;
}

static bool serve_read(tg_call *call, void *to, const void *from, int64_t size_bytes) {
    tg_context *context = tg_context_of(call);
    const void *original = context->queue->logs_launches ? uploaded_from(context, from) : NULL;
    if (original) {
        memcpy(to, original, (size_t)size_bytes);
        return true;
    }
    return tg_queue_copy(context, TG_DOWNLOAD, to, from, (size_t)size_bytes) && tg_queue_finish(context);
}

static bool serve_copy(tg_call *call, void *to, const void *from, int64_t size_bytes) {
    return tg_queue_copy(tg_context_of(call), TG_ON_DEVICE, to, from, (size_t)size_bytes);
}

static bool serve_check(tg_call *call, const tg_device_check *check) {
    return tg_queue_check(tg_context_of(call), check);
}

static void serve_commit(tg_call *call) {
    tg_context *context = tg_context_of(call);
    const tg_checks *checks = context->queue->checks;
    if (checks && checks->count && !tg_queue_settle(context))
        tg_queue_doom(context);
    else
        tg_serve_commit(call);
}

/* ---- Routines ---- */

/* A constant, such as a vocabulary, is on the host already. NULL for any other. */
static void *original_of(const tg_context *context, const tg_view *view) {
    for (int i = 0; i < context->parts->constant_count; i++) {
        const tg_tensor *constant = context->parts->constants[i];
        if (context->constant_data[i] == view->data && (int64_t)constant->size_bytes == tg_view_bytes(view))
            return constant->data;
    }
    return NULL;
}

static int64_t downloaded_bytes(const tg_context *context, const tg_view *view) {
    enum { ALIGNMENT = TG_DEVICE_ALIGNMENT };
    return original_of(context, view) ? 0 : (tg_view_bytes(view) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static bool download_inputs(tg_context *context, const tg_call_site *site) {
    tg_view *end = site->views + site->input_count;
    int64_t total_bytes = 0;
    for (const tg_view *view = site->views; view < end; view++) total_bytes += downloaded_bytes(context, view);
    char *next =
        tg_reusable_reserve(&context->queue->routine_inputs, total_bytes, &context->allocator, &context->error);
    if (!next) return false;
    for (tg_view *view = site->views; view < end; view++) {
        void *original = original_of(context, view), *to = next;
        if (!original && !tg_queue_copy(context, TG_DOWNLOAD, to, view->data, (size_t)tg_view_bytes(view)))
            return false;
        next += downloaded_bytes(context, view);
        view->data = original ? original : to;
    }
    return tg_queue_finish(context);
}

static bool upload_outputs(tg_context *context, const tg_call_site *site) {
    tg_staging *staging = &context->queue->staging;
    staging->borrows_source = false;
    for (int i = 0; i < site->output_count; i++) {
        tg_view *view = &site->views[site->input_count + i];
        void *address = serve_workspace(&context->call, site->slots[i], tg_view_bytes(view));
        if (!address || !tg_queue_copy(context, TG_UPLOAD, address, view->data, (size_t)tg_view_bytes(view)))
            return false;
        view->data = address;
    }
    return !staging->borrows_source || tg_queue_finish(context);
}

static bool serve_call(tg_call *call, const tg_call_site *site) {
    tg_context *context = tg_context_of(call);
    return download_inputs(context, site) && tg_serve_call(call, site) && upload_outputs(context, site);
}

const tg_services tg_gpu_services = {.output = serve_output,
                                     .workspace = serve_workspace,
                                     .launch = tg_serve_launch,
                                     .fail = tg_serve_fail,
                                     .poll = tg_serve_poll,
                                     .call = serve_call,
                                     .commit = serve_commit,
                                     .launch_device = serve_launch,
                                     .read_device = serve_read,
                                     .copy_device = serve_copy,
                                     .check_device = serve_check};
