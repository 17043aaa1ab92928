/* An open GPU, and buffers of its memory.
 *
 * Work on a stream is still to be done when the call that queued it returns, so each buffer knows who used it last:
 * either a stream that holds it, or an event that marks where the last holder let go. The next user, be it a stream
 * or the host, waits for that alone. A buffer that stays with one stream, as in a warm run, costs no driver call.
 * Buffers that were last used by one run can share one event, so a run with many variables costs one call for all. */
#ifndef TG_RUNTIME_CUDA_GPU_H
#define TG_RUNTIME_CUDA_GPU_H

#include <stdatomic.h>

#include "runtime/backend.h"
#include "runtime/budget.h"
#include "runtime/cuda/staging.h"
#include "runtime/libc.h"
#include "runtime/tensor.h"

typedef struct tg_gpu_buffer tg_gpu_buffer;

/* An event at the end of a run, or later on the same stream. */
typedef struct tg_gpu_mark {
    tg_cu_handle event, stream;
    int64_t run;
    int users;
} tg_gpu_mark;

enum { TG_GPU_MARKS = 16 };

typedef struct tg_gpu {
    tg_device device;
    atomic_long references;
    tg_allocator allocator;
    tg_driver driver;
    int handle;
    tg_cu_handle context; /* the primary one, which other libraries share */
    tg_staging copies;    /* for those that belong to no run, on a stream of their own */
    libc_mutex copy_mutex;
    int most_blocks, multiprocessors;
    size_t memory_bytes;
    libc_mutex mutex;      /* for the pool, the marks, and each buffer's last use */
    tg_gpu_buffer *pooled; /* newest first */
    tg_gpu_mark marks[TG_GPU_MARKS];
} tg_gpu;

struct tg_gpu_buffer {
    tg_gpu *gpu;
    void *address;
    size_t size_bytes;
    tg_cu_handle holder, event;
    tg_gpu_mark *mark;            /* takes the place of the event, if it is not NULL */
    int64_t run;                  /* of the last claim */
    void (*release)(void *owner); /* for the caller's memory */
    void *owner;
    tg_budget *budget; /* that it is charged to, or NULL */
    size_t charged_bytes;
    tg_gpu_buffer *next;
};

static inline tg_gpu *tg_gpu_of(tg_device *device) { return (tg_gpu *)device; }
static inline tg_gpu_buffer *tg_gpu_buffer_of(const tg_tensor *tensor) { return tensor->owner; }

tg_gpu *tg_gpu_open(int ordinal, const tg_allocator *allocator, tg_error *error);

/* Makes the GPU current on this thread, and puts back whatever was. Pairs may nest. */
bool tg_gpu_enter(const tg_gpu *gpu, tg_error *error);
void tg_gpu_leave(const tg_gpu *gpu);

/* A buffer keeps its GPU open until it is given back, which accepts NULL, and needs it to have no holder. */
tg_gpu_buffer *tg_gpu_take(tg_gpu *gpu, size_t size_bytes, tg_budget *budget, tg_error *error);
void tg_gpu_give_back(tg_gpu_buffer *buffer);
void tg_gpu_empty_pool(tg_gpu *gpu);
/* The same for the caller's memory. Unwrapping waits for its last use, and then calls its `release`. */
tg_gpu_buffer *tg_gpu_wrap(tg_gpu *gpu, void *address, tg_error *error);
void tg_gpu_unwrap(tg_gpu_buffer *buffer);

/* These three need the GPU to be current. A stream that claims a buffer must let go of it, and be waited for, before it
 * is destroyed. A `run` is 0, or a number that no other run has and that is above those of earlier ones. To let go
 * under that number, all of the run's work must be on the stream. */
bool tg_gpu_claim(tg_gpu_buffer *buffer, tg_cu_handle stream, int64_t run, tg_error *error);
void tg_gpu_let_go(tg_gpu_buffer *buffer, tg_cu_handle stream, int64_t run);
bool tg_gpu_await(tg_gpu_buffer *buffer, tg_error *error);
bool tg_gpu_holds(tg_gpu_buffer *buffer, tg_cu_handle stream);
/* For a buffer that is about to go. */
void tg_gpu_forget_use(tg_gpu_buffer *buffer);

/* Uninitialised. */
tg_tensor *tg_gpu_tensor(tg_gpu *gpu, tg_dtype dtype, int rank, const int64_t *dims, tg_budget *budget,
                         tg_error *error);

#endif
