/* When launches go onto the stream, and when the host learns how checks came out. Kernels are safe on any data, so they
 * may run on after a check has failed. The host judges the checks before it reads any result, and before a variable is
 * written in place, so nothing that those kernels computed is ever used. */
#include "runtime/cuda/queue.h"
#include "runtime/cuda/timeline.h"

static bool is_doomed(const tg_queue *queue) { return queue->doom.status != TG_OK; }

void tg_queue_doom(tg_context *context) {
    if (!is_doomed(context->queue)) context->queue->doom = context->error;
}

static bool submit(tg_context *context, tg_launches launches) {
    tg_queue *queue = context->queue;
    return !launches.count || tg_submit_launches(&queue->graphs, &queue->launcher, launches, &context->allocator);
}

/* Empties the log. Its launches stay where they are until the next one is logged. */
static tg_launches take_log(tg_queue *queue) {
    tg_launches all = queue->log.launches;
    queue->log.launches = queue->checked = (tg_launches){.bytes = all.bytes};
    return all;
}

/* The same, in two parts: up to the last check, and after it. */
static void split_log(tg_queue *queue, tg_launches *out_checked, tg_launches *out_rest) {
    tg_launches checked = queue->checked, all = take_log(queue);
    *out_checked = (tg_launches){all.bytes, checked.size_bytes, checked.count};
    *out_rest = all;
    if (checked.count)
        *out_rest = (tg_launches){all.bytes + checked.size_bytes, all.size_bytes - checked.size_bytes,
                                  all.count - checked.count};
}

bool tg_queue_flush(tg_context *context) {
    return !is_doomed(context->queue) && submit(context, take_log(context->queue));
}

/* What follows the last check is queued before the wait, so the GPU has work while the host wakes and goes on. */
bool tg_queue_settle(tg_context *context) {
    static const char action[] = "wait for the GPU's checks";
    tg_queue *queue = context->queue;
    tg_checks *checks = queue->checks;
    if (!checks || !checks->count || is_doomed(queue)) return tg_queue_flush(context);
    const tg_driver *driver = &queue->gpu->driver;
    tg_error *error = &context->error;
    tg_launches checked, rest;
    split_log(queue, &checked, &rest);
    return submit(context, checked) &&
           tg_driver_check(driver, driver->cuEventRecord(checks->event, queue->stream), action, error) &&
           submit(context, rest) && tg_driver_check(driver, driver->cuEventSynchronize(checks->event), action, error) &&
           tg_checks_judge(checks, error);
}

bool tg_queue_finish(tg_context *context) {
    tg_queue *queue = context->queue;
    return tg_queue_flush(context) && tg_staging_finish(&queue->staging, &context->error) &&
           tg_checks_judge(queue->checks, &context->error);
}

/* Any check that is pending came before whatever stopped the run. */
void tg_queue_abandon(tg_context *context) {
    tg_queue *queue = context->queue;
    tg_launches checked, unwanted;
    tg_queue_doom(context);
    split_log(queue, &checked, &unwanted);
    submit(context, checked);
    bool is_finished = tg_staging_finish(&queue->staging, NULL);
    context->error = queue->doom;
    queue->doom.status = TG_OK;
    tg_checks_judge(queue->checks, is_finished ? &context->error : NULL);
    tg_timeline_forget(queue->timeline);
}

bool tg_queue_launch(tg_context *context, int64_t kernel, const void *words, int64_t blocks) {
    tg_queue *queue = context->queue;
    const tg_gpu_launcher *launcher = &queue->launcher;
    unsigned grid = is_doomed(queue) ? 0 : tg_gpu_size_grid(launcher, kernel, blocks);
    if (!grid) return false;
    if (queue->logs_launches)
        return (queue->log.launches.count < TG_MOST_IN_GRAPH || tg_queue_flush(context)) &&
               tg_log_append(&queue->log, launcher, kernel, words, grid, &context->allocator);
    return (!queue->timeline || tg_timeline_open_span(context, &launcher->kernels[kernel], grid)) &&
           tg_gpu_launch_kernel(launcher, kernel, words, grid);
}

bool tg_queue_check(tg_context *context, const tg_device_check *check) {
    tg_queue *queue = context->queue;
    if (!queue->checks) queue->checks = tg_checks_create(queue->gpu, &context->allocator, &context->error);
    if (!queue->checks || (queue->checks->count == TG_MOST_PENDING_CHECKS && !tg_queue_settle(context))) return false;
    int64_t words[TG_CHECK_WORDS] = {
        [TG_CHECK_NOTE] = (int64_t)tg_checks_add(queue->checks, check),
        [TG_CHECK_POSITION] = (intptr_t)check->position,
        [TG_CHECK_ELEMENTS] = (intptr_t)check->elements,
        [TG_CHECK_ELEMENT_COUNT] = check->element_count,
        [TG_CHECK_ELEMENT_BYTES] = (int64_t)tg_dtype_size((tg_dtype)check->dtype),
    };
    if (!tg_queue_launch(context, check->kernel, words, 1)) return false;
    queue->checked = queue->log.launches;
    return true;
}

bool tg_queue_copy(tg_context *context, tg_direction direction, void *to, const void *from, size_t size_bytes) {
    return tg_queue_flush(context) &&
           tg_staging_copy(&context->queue->staging, direction, to, from, size_bytes, &context->error);
}
