/* The order in which streams and the host use a buffer: see gpu.h. The static functions need the GPU's mutex. */
#include "runtime/cuda/gpu.h"

static int record(const tg_gpu *gpu, tg_cu_handle *event, tg_cu_handle stream) {
    tg_cu_handle made = *event;
    int code = made ? 0 : gpu->driver.cuEventCreate(&made, TG_CU_EVENT_WITHOUT_TIMING);
    if (code) return code;
    *event = made;
    return gpu->driver.cuEventRecord(made, stream);
}

/* Turns the holder's claim into the buffer's own event. */
static int record_last_use(tg_gpu_buffer *buffer) {
    int code = buffer->holder ? record(buffer->gpu, &buffer->event, buffer->holder) : 0;
    if (!code) buffer->holder = NULL;
    return code;
}

/* The run's own; or else a free one; or else the stream's oldest, whose users will then wait longer than they need.
 * NULL if other streams have them all. */
static tg_gpu_mark *choose_mark(tg_gpu *gpu, tg_cu_handle stream, int64_t run) {
    tg_gpu_mark *unused = NULL, *oldest = NULL;
    for (tg_gpu_mark *mark = gpu->marks; mark < gpu->marks + TG_GPU_MARKS; mark++) {
        if (mark->run == run) return mark;
        if (!mark->users && !unused) unused = mark;
        if (mark->stream == stream && (!oldest || mark->run < oldest->run)) oldest = mark;
    }
    return unused ? unused : oldest;
}

static int share_last_use(tg_gpu_buffer *buffer) {
    tg_gpu_mark *mark = choose_mark(buffer->gpu, buffer->holder, buffer->run);
    if (!mark) return record_last_use(buffer);
    int code = mark->run == buffer->run ? 0 : record(buffer->gpu, &mark->event, buffer->holder);
    if (code) return code;
    mark->stream = buffer->holder;
    mark->run = buffer->run;
    mark->users++;
    buffer->mark = mark;
    buffer->holder = NULL;
    return 0;
}

static void leave_mark(tg_gpu_buffer *buffer) {
    if (buffer->mark) buffer->mark->users--;
    buffer->mark = NULL;
}

static int hand_over(tg_gpu_buffer *buffer, tg_cu_handle stream) {
    int code = record_last_use(buffer);
    const tg_gpu_mark *mark = buffer->mark;
    tg_cu_handle event = !mark ? buffer->event : mark->stream == stream ? NULL : mark->event;
    if (!code && event) code = buffer->gpu->driver.cuStreamWaitEvent(stream, event, 0);
    if (code) return code;
    leave_mark(buffer);
    buffer->holder = stream;
    return 0;
}

bool tg_gpu_claim(tg_gpu_buffer *buffer, tg_cu_handle stream, int64_t run, tg_error *error) {
    tg_gpu *gpu = buffer->gpu;
    pthread_mutex_lock(&gpu->mutex);
    int code = buffer->holder == stream ? 0 : hand_over(buffer, stream);
    if (!code) buffer->run = run;
    pthread_mutex_unlock(&gpu->mutex);
    return tg_driver_check(&gpu->driver, code, "wait for another stream", error);
}

bool tg_gpu_holds(tg_gpu_buffer *buffer, tg_cu_handle stream) {
    pthread_mutex_lock(&buffer->gpu->mutex);
    bool holds = buffer->holder == stream;
    pthread_mutex_unlock(&buffer->gpu->mutex);
    return holds;
}

/* If another context on the same stream has claimed it since, the run's mark would come too early. */
void tg_gpu_let_go(tg_gpu_buffer *buffer, tg_cu_handle stream, int64_t run) {
    tg_gpu *gpu = buffer->gpu;
    pthread_mutex_lock(&gpu->mutex);
    if (buffer->holder == stream && (run && buffer->run == run ? share_last_use(buffer) : record_last_use(buffer))) {
        gpu->driver.cuStreamSynchronize(stream); /* with no event to leave behind, wait now */
        buffer->holder = NULL;
    }
    pthread_mutex_unlock(&gpu->mutex);
}

bool tg_gpu_await(tg_gpu_buffer *buffer, tg_error *error) {
    tg_gpu *gpu = buffer->gpu;
    pthread_mutex_lock(&gpu->mutex);
    int code = record_last_use(buffer);
    tg_gpu_mark *mark = buffer->mark;
    tg_cu_handle event = mark ? mark->event : buffer->event;
    if (mark) mark->users++; /* so that no other stream takes it meanwhile */
    pthread_mutex_unlock(&gpu->mutex);
    if (!code && event) code = gpu->driver.cuEventSynchronize(event);
    if (mark) {
        pthread_mutex_lock(&gpu->mutex);
        mark->users--;
        pthread_mutex_unlock(&gpu->mutex);
    }
    return tg_driver_check(&gpu->driver, code, "finish the GPU's work", error);
}

void tg_gpu_forget_use(tg_gpu_buffer *buffer) {
    pthread_mutex_lock(&buffer->gpu->mutex);
    leave_mark(buffer);
    pthread_mutex_unlock(&buffer->gpu->mutex);
}
