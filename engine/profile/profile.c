/* The public face of profiling, and the comparison with the machine's limits. */
#include "engine/profile/profile.h"

#include <inttypes.h>
#include <math.h>

#include "codegen/profile/limits.h"
#include "ir/support/text.h"
#include "runtime/cores.h"
#include "runtime/hosted/gpu_bandwidth.h"
#include "runtime/program.h"

/* Bandwidth depends on which cache the data fits, so it is measured at these powers of two, as sites need them. */
enum { SMALLEST_COPY_BITS = 14, LARGEST_COPY_BITS = 28 };

typedef struct limits {
    int threads;
    double flops, bandwidths[LARGEST_COPY_BITS + 1]; /* 0 until measured */
} limits;

/* A card's arithmetic has a peak for each dtype and unit, and only a kernel's schedule knows which applies. */
typedef struct gpu_limits {
    int ordinal;
    double bandwidths[LARGEST_COPY_BITS + 1];
} gpu_limits;

struct tg_profile {
    tg_recorder *recorder;
    bool skip_limits;
    limits limits;
    gpu_limits gpu_limits;
    tg_trap trap;
    tg_arena arena; /* for the last summary */
    tg_profile_summary summary;
    const tg_profile_site **every_site;
};

tg_profile *tg_profile_create(const tg_profile_options *options, tg_error *error) {
    tg_profile_options chosen;
    if (tg_options_read(&chosen, sizeof chosen, options, error) != TG_OK) return NULL;
    if (chosen.trace_events < 0) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "a profile cannot keep %d trace events", chosen.trace_events);
        return NULL;
    }
    tg_profile *profile = tg_allocate_zeros(chosen.allocator, sizeof *profile, error);
    if (!profile) return NULL;
    tg_arena_init(&profile->arena, chosen.allocator, &profile->trap);
    profile->skip_limits = chosen.skip_limits;
    profile->recorder = tg_recorder_create(chosen.trace_events, chosen.allocator, error);
    if (profile->recorder) return profile;
    tg_profile_destroy(profile);
    return NULL;
}

void tg_profile_destroy(tg_profile *profile) {
    if (!profile) return;
    tg_allocator allocator = profile->arena.allocator;
    if (profile->recorder) tg_recorder_release(profile->recorder);
    tg_arena_deinit(&profile->arena);
    tg_deallocate(&allocator, profile, sizeof *profile);
}

tg_recorder *tg_recorder_of(const tg_profile *profile) { return profile ? profile->recorder : NULL; }

void tg_profile_reset(tg_profile *profile) {
    if (profile) tg_recorder_reset(profile->recorder);
}

/* ---- Limits ---- */

typedef struct measurement {
    tg_arena arena;
    int threads;
    size_t copied_bytes; /* 0 for arithmetic */
    double rate;
} measurement;

static void take_measurement(void *argument) {
    measurement *m = argument;
    if (m->threads < 0 || m->threads > TG_MAX_THREADS)
        tg_throw(m->arena.trap, TG_INVALID_ARGUMENT, "cannot use %d threads: ask for 1 to %d, or 0 for one per core",
                 m->threads, TG_MAX_THREADS);
    int threads = m->threads ? m->threads : tg_usable_cores();
    m->rate =
        m->copied_bytes ? tg_copy_bandwidth(&m->arena, threads, m->copied_bytes) : tg_peak_flops(&m->arena, threads);
}

static double measure(int threads, size_t copied_bytes, const tg_allocator *allocator, tg_error *error) {
    tg_trap trap = {0};
    measurement m = {.threads = threads, .copied_bytes = copied_bytes};
    tg_arena_init(&m.arena, allocator, &trap);
    if (tg_try(&trap, take_measurement, &m) != TG_OK && error) *error = trap.error;
    tg_arena_deinit(&m.arena);
    return m.rate;
}

double tg_measure_flops(int threads, tg_error *error) { return measure(threads, 0, NULL, error); }

double tg_measure_bandwidth(int threads, size_t size_bytes, tg_error *error) {
    return measure(threads, size_bytes ? size_bytes : 1, NULL, error);
}

static double known_rate(tg_profile *profile, double *rate, size_t copied_bytes) {
    if (!*rate) *rate = measure(profile->limits.threads, copied_bytes, &profile->arena.allocator, &profile->trap.error);
    if (!*rate) tg_rethrow(&profile->trap);
    return *rate;
}

/* Rounding the size down errs towards a higher limit. */
static int copy_bits(const tg_tally *tally) {
    return (int)fmin(fmax(log2(tally->bytes / (double)tally->calls + 1), SMALLEST_COPY_BITS), LARGEST_COPY_BITS);
}

static double gpu_limit_share(tg_profile *profile, const tg_tally *tally) {
    gpu_limits *known = &profile->gpu_limits;
    if (known->ordinal != tally->ordinal) *known = (gpu_limits){.ordinal = tally->ordinal};
    int bits = copy_bits(tally);
    double *rate = &known->bandwidths[bits];
    if (!*rate)
        *rate =
            tg_gpu_copy_bandwidth(tally->ordinal, (size_t)1 << bits, &profile->arena.allocator, &profile->trap.error);
    if (!*rate) tg_rethrow(&profile->trap);
    return tally->bytes / *rate / tally->seconds;
}

static double limit_share(tg_profile *profile, const tg_site *site) {
    const tg_tally *tally = &site->tally;
    limits *known = &profile->limits;
    if (profile->skip_limits || tally->seconds <= 0) return 0;
    if (tally->ordinal != TG_HOST) return site->is_launch ? gpu_limit_share(profile, tally) : 0;
    int threads = (int)tg_min(tally->available_threads, tg_usable_cores());
    if (known->threads != threads) *known = (limits){.threads = threads};
    int bits = copy_bits(tally);
    double computing_seconds = tally->flops * (site->is_double ? 2 : 1) / known_rate(profile, &known->flops, 0);
    double copying_seconds = tally->bytes / known_rate(profile, &known->bandwidths[bits], (size_t)1 << bits);
    return fmax(computing_seconds, copying_seconds) / tally->seconds;
}

/* ---- Reading ---- */

const char *tg_site_shapes(tg_arena *arena, const tg_site *site) {
    tg_text text = {.arena = arena};
    const int64_t *dim = site->dims;
    for (const char *c = site->shapes; *c; c++) {
        if (*c == '#')
            tg_text_printf(&text, "%" PRId64, *dim++);
        else
            tg_text_append(&text, c, 1);
    }
    return tg_text_string(&text);
}

static const tg_profile_site *describe(tg_profile *profile, const tg_site *site) {
    const tg_tally *tally = &site->tally;
    tg_profile_site described = {.name = site->name,
                                 .ops = site->ops,
                                 .places = site->places,
                                 .shapes = tg_site_shapes(&profile->arena, site),
                                 .calls = tally->calls,
                                 .seconds = tally->seconds,
                                 .flops = tally->flops,
                                 .bytes = tally->bytes,
                                 .limit_share = limit_share(profile, site),
                                 .items = tg_max(tally->division.items, 1),
                                 .threads = (int)tg_max(tally->division.threads, 1),
                                 .variant = tally->variant};
    return tg_arena_copy(&profile->arena, &described, sizeof described);
}

typedef struct request {
    tg_profile *profile;
    const char *path;
    tg_arena scratch;
} request;

static void summarize(void *argument) {
    tg_profile *profile = ((request *)argument)->profile;
    tg_arena_deinit(&profile->arena);
    tg_records records = tg_recorder_read(profile->recorder, &profile->arena);
    const tg_profile_site **sites = TG_NEW(&profile->arena, const tg_profile_site *, records.site_count);
    tg_profile_summary *summary = &profile->summary;
    *summary = (tg_profile_summary){.sites = sites};
    const tg_profile_site **next = profile->every_site =
        TG_NEW(&profile->arena, const tg_profile_site *, records.site_count + 1);
    for (const tg_site *site = records.sites; site < records.sites + records.site_count; site++) {
        if (site->is_run) {
            summary->runs += site->tally.calls;
            summary->seconds += site->tally.seconds;
            continue;
        }
        *next = describe(profile, site);
        if (site->tally.calls) sites[summary->site_count++] = *next;
        next++;
    }
    summary->table = tg_profile_table(&profile->arena, summary, profile->limits.flops);
}

static void save_trace(void *argument) {
    request *r = argument;
    if (!r->path) tg_throw(&r->profile->trap, TG_INVALID_ARGUMENT, "the path of a trace is NULL");
    tg_arena *scratch = &r->scratch;
    tg_records records = tg_recorder_read(r->profile->recorder, scratch);
    if (!records.event_count)
        tg_throw(scratch->trap, TG_INVALID_ARGUMENT, "%s: the profile has no events: set trace_events, and run",
                 r->path);
    tg_write_trace(scratch, &records, r->path);
}

static tg_status serve(request r, void (*body)(void *), tg_error *error) {
    if (!r.profile) return tg_error_set(error, TG_INVALID_ARGUMENT, "the profile is NULL");
    tg_arena_init(&r.scratch, &r.profile->arena.allocator, &r.profile->trap);
    tg_status status = tg_try(&r.profile->trap, body, &r);
    tg_arena_deinit(&r.scratch);
    if (status != TG_OK && error) *error = r.profile->trap.error;
    return status;
}

const tg_profile_summary *tg_profile_read(tg_profile *profile, tg_error *error) {
    return serve((request){.profile = profile}, summarize, error) == TG_OK ? &profile->summary : NULL;
}

const tg_profile_site *const *tg_profile_every_site(const tg_profile *profile) { return profile->every_site; }

tg_status tg_profile_save_trace(tg_profile *profile, const char *path, tg_error *error) {
    return serve((request){.profile = profile, .path = path}, save_trace, error);
}
