/* Finding where a program's time goes. Only code that is compiled for a profile records anything.
 *
 *     tg_profile *profile = tg_profile_create(NULL, &error);
 *     tg_program *program = tg_compile(g, TG_OPTIONS(tg_compile_options, .profile = profile));
 *     ... run it ...
 *     fputs(tg_profile_read(profile, &error)->table, stdout);
 */
#ifndef TENGRA_PROFILE_H
#define TENGRA_PROFILE_H

#include <tengra/base.h>

/* Any number of programs and threads may record into one. The calls below serve one thread at a time. */
typedef struct tg_profile tg_profile;

typedef struct tg_profile_options {
    size_t size;
    /* How many of the first launches and runs to keep for tg_profile_save_trace(). Each takes 32 bytes. */
    int trace_events;
    /* Do not measure the machine, which takes some tenths of a second. Every `limit_share` is then 0. */
    bool skip_limits;
    const tg_allocator *allocator;
} tg_profile_options;

TG_API tg_profile *tg_profile_create(const tg_profile_options *options, tg_error *error);
/* Its programs stay usable. Accepts NULL. */
TG_API void tg_profile_destroy(tg_profile *profile);
/* Forgets what has been recorded, such as the runs that warmed up. */
TG_API void tg_profile_reset(tg_profile *profile);

/* A place in a program that launches a kernel, or calls a routine such as a sort. */
typedef struct tg_profile_site {
    const char *name;   /* as in the "kernels" dump, perf and gdb. Sites that do the same share a kernel. */
    const char *ops;    /* the ops that it does work for, as "matmul, add, relu" */
    const char *places; /* where those were written, one on each line */
    const char *shapes; /* in its last call, as "f32[8, 784], f32[784, 10] -> f32[8, 10]" */
    int64_t calls;
    /* Totals over the calls. A math function is one flop, and a byte counts once however often a call reads it. */
    double seconds, flops, bytes;
    /* Of the FMA peak, or of the speed of copying as many bytes, whichever is nearer. On a GPU it is of the copy
     * alone, and 0 for a routine. */
    double limit_share;
    /* In its last call: the pieces that the work was cut into, and how many threads they were worth. For a kernel on a
     * GPU: its blocks, and the threads of each. */
    int64_t items;
    int threads;
    /* The entry point in the PTX that its last call chose, or the main one if it took several. "" on the CPU. */
    const char *variant;
} tg_profile_site;

typedef struct tg_profile_summary {
    int64_t runs; /* that succeeded */
    double seconds;
    int site_count;
    const tg_profile_site *const *sites; /* those that have been called, in program order */
    const char *table;                   /* for people: the slowest first, with one row for sites that are alike */
} tg_profile_summary;

/* The profile owns the result, until the next call. Returns NULL on failure. */
TG_API const tg_profile_summary *tg_profile_read(tg_profile *profile, tg_error *error);
/* Writes Chrome's JSON trace format, which Perfetto opens. */
TG_API tg_status tg_profile_save_trace(tg_profile *profile, const char *path, tg_error *error);

/* What this machine can do on so many threads, where 0 is one per usable core. Each takes a few hundredths of a second,
 * and returns 0 on failure. The first is f32 operations a second, in fused multiply-adds that touch no memory. The
 * second is bytes read and written a second, by a copy whose two sides total `size_bytes`. */
TG_API double tg_measure_flops(int threads, tg_error *error);
TG_API double tg_measure_bandwidth(int threads, size_t size_bytes, tg_error *error);

#endif
