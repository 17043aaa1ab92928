#include "runtime/cuda/timeline.h"

#include "runtime/cuda/queue.h"

enum { MOST_SPANS = 512 };

typedef struct timed_span {
    tg_span span;
    tg_cu_handle start, end;
} timed_span;

struct tg_timeline {
    tg_span_fn *report;
    tg_cu_handle anchor; /* ties the GPU's clock to the host's */
    int closed_count;
    timed_span spans[MOST_SPANS];
};

static int create_event(const tg_queue *queue, tg_cu_handle *event) {
    tg_cu_handle made = *event;
    int code = made ? 0 : queue->gpu->driver.cuEventCreate(&made, 0);
    if (!code) *event = made;
    return code;
}

static bool check(tg_context *context, int code) {
    if (!tg_driver_check(&context->queue->gpu->driver, code, "time the GPU's work", &context->error))
        tg_queue_doom(context);
    return !code;
}

static int measure(const tg_driver *driver, timed_span *timed, tg_cu_handle anchor, double anchor_seconds) {
    float lasted_ms = 0, ago_ms = 0;
    int code = driver->cuEventElapsedTime(&lasted_ms, timed->start, timed->end);
    if (!code) code = driver->cuEventElapsedTime(&ago_ms, timed->start, anchor);
    timed->span.seconds = 1e-3 * lasted_ms;
    timed->span.start_seconds = anchor_seconds - 1e-3 * ago_ms;
    return code;
}

static double report_spans(tg_context *context) {
    const tg_queue *queue = context->queue;
    const tg_driver *driver = &queue->gpu->driver;
    tg_timeline *timeline = queue->timeline;
    int code = create_event(queue, &timeline->anchor);
    if (!code) code = driver->cuEventRecord(timeline->anchor, queue->stream);
    if (!code) code = driver->cuEventSynchronize(timeline->anchor);
    double anchor_seconds = tg_now_seconds();
    for (timed_span *timed = timeline->spans; !code && timed < timeline->spans + timeline->closed_count; timed++) {
        code = measure(driver, timed, timeline->anchor, anchor_seconds);
        if (!code) timeline->report(&timed->span);
    }
    tg_timeline_forget(timeline);
    return check(context, code) ? anchor_seconds : 0;
}

double tg_timeline_catch_up(tg_call *call, tg_span_fn *report) {
    tg_context *context = tg_context_of(call);
    tg_queue *queue = context->queue;
    queue->logs_launches = false;
    if (!queue->timeline)
        queue->timeline = tg_allocate_zeros(&context->allocator, sizeof *queue->timeline, &context->error);
    if (!queue->timeline) tg_queue_doom(context);
    if (!queue->timeline || queue->doom.status != TG_OK) return 0;
    queue->timeline->report = report;
    return report_spans(context);
}

/* Launches that only clear, pack or add up for another have little use for shared memory. */
static bool outweighs(const tg_device_kernel *kernel, int64_t blocks, const tg_span *span) {
    if (kernel->shared_bytes != span->kernel->shared_bytes) return kernel->shared_bytes > span->kernel->shared_bytes;
    return blocks * kernel->threads > span->blocks * span->kernel->threads;
}

bool tg_timeline_open_span(tg_context *context, const tg_device_kernel *kernel, int64_t blocks) {
    const tg_queue *queue = context->queue;
    timed_span *timed = &queue->timeline->spans[queue->timeline->closed_count];
    if (timed->span.kernel) {
        if (outweighs(kernel, blocks, &timed->span)) timed->span = (tg_span){.kernel = kernel, .blocks = blocks};
        return true;
    }
    int code = create_event(queue, &timed->start);
    if (!code) code = create_event(queue, &timed->end);
    if (!code) code = queue->gpu->driver.cuEventRecord(timed->start, queue->stream);
    timed->span = (tg_span){.kernel = kernel, .blocks = blocks};
    return check(context, code);
}

void tg_timeline_close_span(tg_call *call, void *owner, double flops, double bytes) {
    tg_context *context = tg_context_of(call);
    const tg_queue *queue = context->queue;
    tg_timeline *timeline = queue->timeline;
    if (queue->doom.status != TG_OK) return;
    timed_span *timed = &timeline->spans[timeline->closed_count];
    if (!timed->span.kernel) {
        timeline->report(&(tg_span){owner, flops, bytes, .start_seconds = tg_now_seconds()});
        return;
    }
    if (!check(context, queue->gpu->driver.cuEventRecord(timed->end, queue->stream))) return;
    timed->span.owner = owner;
    timed->span.flops = flops;
    timed->span.bytes = bytes;
    if (++timeline->closed_count == MOST_SPANS) report_spans(context);
}

void tg_timeline_forget(tg_timeline *timeline) {
    if (!timeline) return;
    for (int i = 0; i <= timeline->closed_count && i < MOST_SPANS; i++) timeline->spans[i].span.kernel = NULL;
    timeline->closed_count = 0;
}

void tg_timeline_destroy(tg_timeline *timeline, tg_context *context) {
    if (!timeline) return;
    const tg_driver *driver = &context->queue->gpu->driver;
    if (timeline->anchor) driver->cuEventDestroy_v2(timeline->anchor);
    for (const timed_span *timed = timeline->spans; timed < timeline->spans + MOST_SPANS; timed++) {
        if (timed->start) driver->cuEventDestroy_v2(timed->start);
        if (timed->end) driver->cuEventDestroy_v2(timed->end);
    }
    tg_deallocate(&context->allocator, timeline, sizeof *timeline);
}
