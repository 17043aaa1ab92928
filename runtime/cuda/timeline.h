/* Timing launches on the GPU's own clock, for a profile. Each lies between two events, and the host reads many of those
 * after one wait. A context that has a timeline launches its kernels one by one. */
#ifndef TG_RUNTIME_CUDA_TIMELINE_H
#define TG_RUNTIME_CUDA_TIMELINE_H

#include "runtime/program.h"

typedef struct tg_timeline tg_timeline;

/* The launches of one step of the host program. */
typedef struct tg_span {
    void *owner; /* these three are the caller's */
    double flops, bytes;
    const tg_device_kernel *kernel; /* of its main launch, or NULL if it had no work */
    int64_t blocks;
    double start_seconds, seconds; /* as tg_now_seconds() counts */
} tg_span;

typedef void tg_span_fn(const tg_span *span);

/* ---- For a host program. A failure here makes its run fail. ---- */

/* Waits for the GPU, and reports the spans that have been closed. Returns the time when the wait ended, or 0 on
 * failure. The first call of a run must come before any launch. */
double tg_timeline_catch_up(tg_call *call, tg_span_fn *report);
/* Ends a span, which has what was launched since the last one. */
void tg_timeline_close_span(tg_call *call, void *owner, double flops, double bytes);

/* ---- For the queue. The last two accept NULL. ---- */

/* Just before a launch. */
bool tg_timeline_open_span(tg_context *context, const tg_device_kernel *kernel, int64_t blocks);
void tg_timeline_forget(tg_timeline *timeline);
void tg_timeline_destroy(tg_timeline *timeline, tg_context *context);

#endif
