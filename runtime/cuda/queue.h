/* A context on a GPU. queue.c keeps its stream and its buffers, submit.c decides when launches go onto that stream,
 * services.c serves the host program, and run.c makes the copies around it.
 *
 * With the experiment `replay`, launches wait in a log. All else that is put on the stream, or that marks a point in
 * it, flushes the log first, so the stream has the same order either way. */
#ifndef TG_RUNTIME_CUDA_QUEUE_H
#define TG_RUNTIME_CUDA_QUEUE_H

#include "runtime/context.h"
#include "runtime/cuda/checks.h"
#include "runtime/cuda/graphs.h"

enum { TG_DEVICE_ALIGNMENT = 16 };

struct tg_queue {
    tg_gpu *gpu;
    tg_cu_handle stream, uploaded;
    bool owns_stream;
    tg_gpu_launcher launcher;
    tg_staging staging;
    /* The slots; then copies of the inputs and outputs that kernels cannot use where they are. */
    tg_gpu_buffer **buffers, **inputs, **outputs;
    int buffer_count;
    tg_reusable routine_inputs; /* on the host */

    bool is_running, logs_launches;
    int64_t run; /* the present or last one, as tg_gpu_claim() takes it */
    tg_launch_log log;
    tg_launches checked; /* the start of the log, up to its last check. Only its two sizes are kept. */
    /* These are NULL until they are needed. */
    tg_graph_cache *graphs;
    tg_checks *checks;
    struct tg_timeline *timeline;
    /* Why the run must fail, if that was found where the host program could not be told. It launches nothing more. */
    tg_error doom;
    size_t size_bytes; /* of this struct and its arrays, which follow it */
};

/* All of these need the GPU to be current, and record a failure in the context. */

/* ---- queue.c ---- */

/* As tg_reusable_reserve(). */
void *tg_queue_reserve(tg_context *context, tg_gpu_buffer **buffer, size_t size_bytes);
/* Accepts NULL, and a tensor on the host. */
bool tg_queue_claim(tg_context *context, const tg_tensor *tensor);
/* Where kernels find an input or output: in place, or else in `copy`. */
void *tg_queue_locate(tg_context *context, const tg_tensor *tensor, tg_gpu_buffer **copy);

static inline bool tg_is_usable_in_place(const tg_tensor *tensor) {
    return tensor->device && tensor->size_bytes && (uintptr_t)tensor->data % TG_DEVICE_ALIGNMENT == 0;
}

/* ---- submit.c ---- */

bool tg_queue_launch(tg_context *context, int64_t kernel, const void *words, int64_t blocks);
bool tg_queue_check(tg_context *context, const tg_device_check *check);
/* A download is complete after tg_queue_finish(). */
bool tg_queue_copy(tg_context *context, tg_direction direction, void *to, const void *from, size_t size_bytes);
/* Each puts all launches on the stream. The first waits for none, the second until the checks have passed, and the
 * third for everything. */
bool tg_queue_flush(tg_context *context);
bool tg_queue_settle(tg_context *context);
bool tg_queue_finish(tg_context *context);
/* Has the run fail with the context's error as it is now, unless it is doomed already. */
void tg_queue_doom(tg_context *context);
/* Ends a run that has failed, and leaves it the error that came first in program order. */
void tg_queue_abandon(tg_context *context);

/* ---- services.c and run.c ---- */

extern const tg_services tg_gpu_services;
tg_entry_fn tg_queue_run;

#endif
