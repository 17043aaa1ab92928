/* One lock guards a recorder, and nothing throws past it. */
#include "codegen/profile/recorder.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "runtime/fork.h"
#include "runtime/program.h"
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

double tg_site_start(tg_call *call) {
    tg_pool_take_division(tg_call_pool(call));
    return tg_now_seconds();
}

void tg_site_finish(tg_call *call, tg_site *site, double start_seconds, double flops, double bytes,
                    const int64_t *dims) {
    double seconds = tg_now_seconds() - start_seconds;
    tg_recorder *recorder = site->recorder;
    tg_lock_take(&recorder->lock);
    tg_tally *tally = &site->tally;
    tally->calls++;
    tally->seconds += seconds;
    tally->flops += flops;
    tally->bytes += bytes;
    tally->division = tg_pool_take_division(tg_call_pool(call));
    tally->available_threads = (int)call->threads;
    memcpy(site->dims, dims, (size_t)site->dim_count * sizeof *dims);
    if (recorder->event_count < recorder->most_events)
        recorder->events[recorder->event_count++] = (tg_event){site->number, gettid(), start_seconds, seconds, flops};
    tg_lock_give(&recorder->lock);
}
