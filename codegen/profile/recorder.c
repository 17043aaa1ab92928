/* One lock guards a recorder, and nothing throws past it. */
#include "codegen/profile/recorder.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/context.h"
#include "runtime/cuda/timeline.h"
#include "runtime/fork.h"
#include "runtime/watch.h"

struct tg_recorder {
    atomic_int holders;
    tg_lock lock;
    tg_trap trap;
    tg_arena arena;
    TG_LIST(tg_site *) sites;
    int event_count, most_events;
    tg_event events[];
};

static size_t recorder_bytes(int most_events) { return sizeof(tg_recorder) + (size_t)most_events * sizeof(tg_event); }

tg_recorder *tg_recorder_create(int most_events, const tg_allocator *allocator, tg_error *error) {
    tg_recorder *recorder = tg_allocate_zeros(allocator, recorder_bytes(most_events), error);
    if (!recorder) return NULL;
    recorder->holders = 1;
    recorder->most_events = most_events;
    tg_arena_init(&recorder->arena, allocator, &recorder->trap);
    return recorder;
}

void tg_recorder_release(void *recorder) {
    tg_recorder *self = recorder;
    if (--self->holders) return;
    tg_allocator allocator = self->arena.allocator;
    tg_arena_deinit(&self->arena);
    tg_deallocate(&allocator, self, recorder_bytes(self->most_events));
}

void tg_arena_hold_recorder(tg_arena *arena, tg_recorder *recorder) {
    recorder->holders++;
    tg_arena_defer(arena, tg_recorder_release, recorder);
}

void tg_recorder_reset(tg_recorder *recorder) {
    tg_lock_take(&recorder->lock);
    recorder->event_count = 0;
    for (int i = 0; i < recorder->sites.count; i++) recorder->sites.items[i]->tally = (tg_tally){0};
    tg_lock_give(&recorder->lock);
}

typedef struct request {
    tg_recorder *recorder;
    tg_arena *arena; /* the caller's */
    const tg_site *proto;
    tg_site *site;
    tg_records records;
} request;

/* `trap` is the one that the body may throw through. */
static void under_lock(request *r, tg_trap *trap, void (*body)(void *)) {
    tg_lock_take(&r->recorder->lock);
    tg_status status = tg_try(trap, body, r);
    if (status != TG_OK) r->arena->trap->error = trap->error;
    tg_lock_give(&r->recorder->lock);
    if (status != TG_OK) tg_rethrow(r->arena->trap);
}

static void add_site(void *argument) {
    request *r = argument;
    tg_arena *arena = &r->recorder->arena;
    tg_site *site = r->site = tg_arena_copy(arena, r->proto, sizeof *site);
    const char **texts[] = {&site->name, &site->ops, &site->places, &site->shapes};
    for (int i = 0; i < TG_COUNT(texts); i++) *texts[i] = tg_arena_printf(arena, "%s", *texts[i] ? *texts[i] : "");
    site->number = r->recorder->sites.count;
    site->dims = TG_NEW(arena, int64_t, site->dim_count);
    site->recorder = r->recorder;
    TG_PUSH(arena, &r->recorder->sites, site);
}

tg_site *tg_recorder_add(tg_recorder *recorder, tg_arena *arena, const tg_site *proto) {
    request r = {recorder, arena, .proto = proto};
    under_lock(&r, &recorder->trap, add_site);
    return r.site;
}

static void copy_records(void *argument) {
    request *r = argument;
    const tg_recorder *recorder = r->recorder;
    tg_site *sites = TG_NEW(r->arena, tg_site, recorder->sites.count);
    for (int i = 0; i < recorder->sites.count; i++) {
        sites[i] = *recorder->sites.items[i];
        sites[i].dims = tg_arena_copy(r->arena, sites[i].dims, (size_t)sites[i].dim_count * sizeof(int64_t));
    }
    tg_event *events = tg_arena_copy(r->arena, recorder->events, (size_t)recorder->event_count * sizeof *events);
    r->records = (tg_records){sites, events, recorder->sites.count, recorder->event_count};
}

tg_records tg_recorder_read(tg_recorder *recorder, tg_arena *arena) {
    request r = {recorder, .arena = arena};
    under_lock(&r, arena->trap, copy_records);
    return r.records;
}

/* ---- Recording ---- */

/* Needs the lock. */
static void count_call(const tg_span *span) {
    tg_site *site = span->owner;
    tg_recorder *recorder = site->recorder;
    tg_tally *tally = &site->tally;
    tally->calls++;
    tally->seconds += span->seconds;
    tally->flops += span->flops;
    tally->bytes += span->bytes;
    if (recorder->event_count < recorder->most_events)
        recorder->events[recorder->event_count++] =
            (tg_event){site->number, gettid(), span->start_seconds, span->seconds, span->flops};
}

static void record_on_gpu(const tg_span *span) {
    tg_site *site = span->owner;
    tg_tally *tally = &site->tally;
    tg_lock_take(&site->recorder->lock);
    count_call(span);
    if (span->kernel) {
        tally->division = (tg_division){.items = span->blocks, .threads = span->kernel->threads};
        snprintf(tally->variant, sizeof tally->variant, "%s", span->kernel->name);
    }
    tg_lock_give(&site->recorder->lock);
}

static int ordinal_of(tg_call *call) {
    const tg_device_code *device = tg_context_of(call)->parts->device;
    return device ? device->ordinal : TG_HOST;
}

/* The host's clock times runs and routines, so on a GPU they start once that has nothing else to do. */
double tg_site_start(tg_call *call, int64_t is_launch) {
    if (!is_launch && ordinal_of(call) != TG_HOST) tg_timeline_catch_up(call, record_on_gpu);
    tg_pool_take_division(tg_call_pool(call));
    return tg_now_seconds();
}

void tg_site_finish(tg_call *call, tg_site *site, double start_seconds, double flops, double bytes,
                    const int64_t *dims) {
    int ordinal = ordinal_of(call);
    bool is_timed_on_gpu = site->is_launch && ordinal != TG_HOST;
    if (is_timed_on_gpu) tg_timeline_close_span(call, site, flops, bytes);
    double end_seconds =
        site->is_run && ordinal != TG_HOST ? tg_timeline_catch_up(call, record_on_gpu) : tg_now_seconds();
    if (!end_seconds) return;
    tg_tally *tally = &site->tally;
    tg_lock_take(&site->recorder->lock);
    memcpy(site->dims, dims, (size_t)site->dim_count * sizeof *dims);
    tally->ordinal = ordinal;
    if (!is_timed_on_gpu) {
        count_call(
            &(tg_span){site, flops, bytes, .start_seconds = start_seconds, .seconds = end_seconds - start_seconds});
        tally->division = tg_pool_take_division(tg_call_pool(call));
        tally->available_threads = (int)call->threads;
    }
    tg_lock_give(&site->recorder->lock);
}
