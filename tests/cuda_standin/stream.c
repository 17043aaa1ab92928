/* Streams, events and copies. Work runs as late as the rules allow: when the host waits for it, or for work that
 * depends on it. So a missing synchronisation gives wrong data every time. */
#include <time.h>

#include "tests/cuda_standin/driver.h"

enum { LEGACY_STREAM = 1, NON_BLOCKING = 1, EVENT_FLAGS = 7 };

/* The moment when a stream has done so many pieces of work. */
typedef struct {
    struct stream *stream;
    uint64_t count;
} milestone;

typedef struct {
    object object;
    milestone recorded;
    double milliseconds;
    bool timed;
} event;

typedef struct work {
    struct work *next;
    enum { LAUNCH, COPY, WAIT, RECORD } kind;
    launch launch;
    void *to, *staged;
    const void *from;
    size_t bytes;
    milestone awaited;
    event *event;
} work;

/* A destroyed stream lasts as long as its context, since it may have work left and others may wait for it. */
typedef struct stream {
    object object;
    work *first, *last;
    uint64_t queued, done;
    bool blocking;         /* takes turns with the default stream */
    tg_cu_handle captured; /* the graph that takes its kernels, or NULL */
} stream;

static void reach(milestone m);

static void perform(stream *s, const work *w) {
    context *c = s->object.context;
    if (c->sticky_error) return;
    switch (w->kind) {
    case LAUNCH: c->sticky_error = run_launch(&w->launch); break;
    case COPY: memmove(w->to, w->from, w->bytes); break;
    case WAIT:
        if (find_object(w->awaited.stream, STREAM) || find_object(w->awaited.stream, DESTROYED_STREAM))
            reach(w->awaited);
        break;
    case RECORD:
        if (find_object(w->event, EVENT) && w->event->recorded.stream == s) {
            struct timespec now;
            clock_gettime(CLOCK_MONOTONIC, &now);
            w->event->milliseconds = 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
        }
        break;
    }
}

/* Work only ever waits for older work, so this does not come back to a piece that is in progress. */
static void reach(milestone m) {
    for (stream *s = m.stream; s && s->first && s->done < m.count; s->done++) {
        work *w = s->first;
        perform(s, w);
        s->first = w->next;
        free(w->launch.parameters);
        free(w->staged);
        free(w);
    }
}

static milestone end_of(stream *s) { return (milestone){s, s->queued}; }
static stream *as_stream(object *o) { return o->kind == STREAM || o->kind == DESTROYED_STREAM ? (stream *)o : NULL; }

result finish_context(context *c) {
    for (object *o = c->objects; o; o = o->next)
        if (as_stream(o)) reach(end_of(as_stream(o)));
    return c->sticky_error;
}

static void append(stream *s, work w) {
    work *added = duplicate(&w, sizeof w);
    *(s->first ? &s->last->next : &s->first) = added;
    s->last = added;
    s->queued++;
}

static void wait_for(stream *s, milestone m) {
    if (m.stream && m.stream->done < m.count) append(s, (work){.kind = WAIT, .awaited = m});
}

/* The default stream waits for the blocking streams, and they wait for it. */
static void take_turn(stream *s) {
    const context *c = s->object.context;
    if (s->blocking && c->default_stream) wait_for(s, end_of(c->default_stream));
    if (s != c->default_stream) return;
    for (object *o = c->objects; o; o = o->next)
        if (as_stream(o) && as_stream(o)->blocking) wait_for(s, end_of(as_stream(o)));
}

static void enqueue(stream *s, work w) {
    take_turn(s);
    append(s, w);
}

static stream *new_stream(context *c, bool blocking) {
    stream *s = new_object(c, STREAM, sizeof *s, NULL);
    s->blocking = blocking;
    return s;
}

static stream *stream_of_thread(context *c) {
    static _Thread_local stream *streams[MAX_DEVICES];
    static _Thread_local unsigned resets[MAX_DEVICES];
    if (!streams[c->device] || resets[c->device] != c->resets) streams[c->device] = new_stream(c, true);
    resets[c->device] = c->resets;
    return streams[c->device];
}

static result find_any_stream(tg_cu_handle handle, stream **out_stream) {
    context *c;
    TRY(current_context(&c));
    if (!c->default_stream) c->default_stream = new_stream(c, false);
    *out_stream = (uintptr_t)handle <= LEGACY_STREAM             ? c->default_stream
                  : (uintptr_t)handle == TG_CU_STREAM_PER_THREAD ? stream_of_thread(c)
                                                                 : find_object(handle, STREAM);
    return *out_stream ? SUCCESS : INVALID_HANDLE;
}

/* A real driver can capture copies and events too. */
static result find_stream(tg_cu_handle handle, stream **out_stream) {
    TRY(find_any_stream(handle, out_stream));
    return (*out_stream)->captured ? STREAM_CAPTURE_UNSUPPORTED : SUCCESS;
}

result check_stream(tg_cu_handle handle) {
    stream *s;
    return find_stream(handle, &s);
}

result queue_launch(context *c, tg_cu_handle handle, const launch *l) {
    stream *s;
    TRY(find_any_stream(handle, &s));
    if (s->object.context != c) return INVALID_HANDLE;
    if (s->captured) {
        append_to_graph(s->captured, l);
        return SUCCESS;
    }
    enqueue(s, (work){.kind = LAUNCH, .launch = *l});
    driver.counters.launches++;
    return SUCCESS;
}

int cuStreamCreate(tg_cu_handle *out_stream, unsigned flags) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    if (flags & ~NON_BLOCKING) return INVALID_VALUE;
    *out_stream = new_stream(c, !flags);
    driver.counters.live_objects++;
    return SUCCESS;
}

int cuStreamDestroy_v2(tg_cu_handle handle) {
    LOCKED;
    stream *s = find_object(handle, STREAM);
    if (!s) return INVALID_HANDLE;
    s->object.kind = DESTROYED_STREAM;
    driver.counters.live_objects--;
    return s->object.context->sticky_error;
}

int cuStreamSynchronize(tg_cu_handle handle) {
    FALLIBLE;
    stream *s;
    TRY(find_stream(handle, &s));
    driver.counters.synchronisations++;
    if (s == s->object.context->default_stream) take_turn(s);
    reach(end_of(s));
    return s->object.context->sticky_error;
}

/* ---- Capture ---- */

int cuStreamBeginCapture_v2(tg_cu_handle handle, int mode) {
    FALLIBLE;
    (void)mode;
    stream *s;
    TRY(find_stream(handle, &s));
    if (s == s->object.context->default_stream) return STREAM_CAPTURE_UNSUPPORTED;
    s->captured = new_graph(s->object.context);
    return SUCCESS;
}

int cuStreamEndCapture(tg_cu_handle handle, tg_cu_handle *out_graph) {
    FALLIBLE;
    stream *s;
    TRY(find_any_stream(handle, &s));
    if (!s->captured) return INVALID_VALUE;
    *out_graph = s->captured;
    s->captured = NULL;
    return SUCCESS;
}

int cuStreamIsCapturing(tg_cu_handle handle, int *out_status) {
    FALLIBLE;
    stream *s;
    TRY(find_any_stream(handle, &s));
    *out_status = s->captured != NULL;
    return SUCCESS;
}

/* ---- Events ---- */

int cuEventCreate(tg_cu_handle *out_event, unsigned flags) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    if (flags & ~EVENT_FLAGS) return INVALID_VALUE;
    event *e = *out_event = new_object(c, EVENT, sizeof *e, NULL);
    e->timed = !(flags & TG_CU_EVENT_WITHOUT_TIMING);
    driver.counters.live_objects++;
    return SUCCESS;
}

int cuEventDestroy_v2(tg_cu_handle handle) {
    LOCKED;
    object *o = find_object(handle, EVENT);
    if (!o) return INVALID_HANDLE;
    result sticky_error = o->context->sticky_error;
    destroy_object(o);
    driver.counters.live_objects--;
    return sticky_error;
}

int cuEventRecord(tg_cu_handle handle, tg_cu_handle stream_handle) {
    FALLIBLE;
    stream *s;
    TRY(find_stream(stream_handle, &s));
    event *e = find_object(handle, EVENT);
    if (!e || e->object.context != s->object.context) return INVALID_HANDLE;
    enqueue(s, (work){.kind = RECORD, .event = e});
    e->recorded = end_of(s);
    driver.counters.event_calls++;
    return SUCCESS;
}

int cuStreamWaitEvent(tg_cu_handle stream_handle, tg_cu_handle handle, unsigned flags) {
    FALLIBLE;
    stream *s;
    TRY(find_stream(stream_handle, &s));
    const event *e = find_object(handle, EVENT);
    if (!e) return INVALID_HANDLE;
    if (flags) return INVALID_VALUE;
    wait_for(s, e->recorded);
    driver.counters.event_calls++;
    return SUCCESS;
}

int cuEventSynchronize(tg_cu_handle handle) {
    FALLIBLE;
    const event *e = find_object(handle, EVENT);
    if (!e) return INVALID_HANDLE;
    driver.counters.synchronisations++;
    reach(e->recorded);
    return e->object.context->sticky_error;
}

static result check_timed(const event *e) {
    if (!e || !e->timed || !e->recorded.stream) return INVALID_HANDLE;
    return e->recorded.stream->done < e->recorded.count ? NOT_READY : e->object.context->sticky_error;
}

int cuEventElapsedTime(float *out_milliseconds, tg_cu_handle start_handle, tg_cu_handle end_handle) {
    FALLIBLE;
    const event *start = find_object(start_handle, EVENT), *end = find_object(end_handle, EVENT);
    TRY(check_timed(start));
    TRY(check_timed(end));
    *out_milliseconds = (float)(end->milliseconds - start->milliseconds);
    return SUCCESS;
}

/* ---- Copies. Freeing memory finishes all work first, so their host addresses stay good. ---- */

static void *on_host(tg_cu_address address, size_t bytes) {
    const allocation *a = find_allocation(address, bytes);
    return a ? a->host + (address - a->address) : NULL;
}

static result queue_copy(tg_cu_handle handle, void *to, const void *from, size_t bytes, bool stages) {
    stream *s;
    TRY(find_stream(handle, &s));
    if (!bytes) return SUCCESS;
    if (!to || !from) return INVALID_VALUE;
    void *staged = stages ? duplicate(from, bytes) : NULL;
    enqueue(s, (work){.kind = COPY, .to = to, .staged = staged, .from = stages ? staged : from, .bytes = bytes});
    return SUCCESS;
}

static bool overruns(const allocation *pinned, const void *host, size_t bytes) {
    return pinned && bytes > pinned->bytes - (size_t)((const uint8_t *)host - pinned->host);
}

/* Pageable memory is read by the call, and page-locked memory when the stream comes to it. */
int cuMemcpyHtoDAsync_v2(tg_cu_address to, const void *from, size_t bytes, tg_cu_handle handle) {
    FALLIBLE;
    const allocation *pinned = find_pinned(from);
    if (overruns(pinned, from, bytes)) return INVALID_VALUE;
    TRY(queue_copy(handle, on_host(to, bytes), from, bytes, !pinned));
    if (!pinned) driver.counters.pageable_bytes += (int64_t)bytes;
    driver.counters.bytes_uploaded += (int64_t)bytes;
    return SUCCESS;
}

/* A real driver may wait for a copy to pageable memory, but does not promise to. */
int cuMemcpyDtoHAsync_v2(void *to, tg_cu_address from, size_t bytes, tg_cu_handle handle) {
    FALLIBLE;
    const allocation *pinned = find_pinned(to);
    if (overruns(pinned, to, bytes)) return INVALID_VALUE;
    TRY(queue_copy(handle, to, on_host(from, bytes), bytes, false));
    if (!pinned) driver.counters.pageable_bytes += (int64_t)bytes;
    driver.counters.bytes_downloaded += (int64_t)bytes;
    return SUCCESS;
}

int cuMemcpyDtoDAsync_v2(tg_cu_address to, tg_cu_address from, size_t bytes, tg_cu_handle handle) {
    FALLIBLE;
    return queue_copy(handle, on_host(to, bytes), on_host(from, bytes), bytes, false);
}
