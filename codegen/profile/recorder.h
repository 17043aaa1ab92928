/* What a profiled program records into. Its code holds the addresses of its sites, so it is never stored. */
#ifndef TG_CODEGEN_PROFILE_RECORDER_H
#define TG_CODEGEN_PROFILE_RECORDER_H

#include "ir/support/arena.h"
#include "runtime/pool.h"

typedef struct tg_recorder tg_recorder;

typedef struct tg_tally {
    int64_t calls;
    double seconds, flops, bytes;
    /* The rest are of the last call. On a GPU, the items are blocks and the threads are those of each. */
    tg_division division;
    int available_threads;
    int ordinal;      /* of the program's GPU, or TG_HOST */
    char variant[96]; /* its entry point on a GPU, which the profile may outlive */
} tg_tally;

typedef struct tg_site {
    const char *name, *ops, *places;
    const char *shapes; /* with a '#' for each of `dims` */
    bool is_run;        /* it is a whole program */
    bool is_launch;     /* it is a kernel, and not a routine or a run */
    bool is_double;     /* its arithmetic is, which halves the peak */
    int dim_count;

    /* Set by the recorder. */
    int number;
    int64_t *dims;
    tg_tally tally;
    tg_recorder *recorder;
} tg_site;

typedef struct tg_event {
    int site, thread;
    double start_seconds, seconds, flops;
} tg_event;

/* Holds the first `most_events` events. Returns NULL on failure. */
tg_recorder *tg_recorder_create(int most_events, const tg_allocator *allocator, tg_error *error);
/* Takes a tg_recorder. */
void tg_recorder_release(void *recorder);
void tg_arena_hold_recorder(tg_arena *arena, tg_recorder *recorder);
void tg_recorder_reset(tg_recorder *recorder);

/* The recorder owns the copy. Throws through the arena's trap. */
tg_site *tg_recorder_add(tg_recorder *recorder, tg_arena *arena, const tg_site *proto);

/* Generated code calls these around a step. */
double tg_site_start(tg_call *call, int64_t is_launch);
void tg_site_finish(tg_call *call, tg_site *site, double start_seconds, double flops, double bytes,
                    const int64_t *dims);

typedef struct tg_records {
    tg_site *sites; /* by number */
    tg_event *events;
    int site_count, event_count;
} tg_records;

/* A copy in the arena, but for the sites' text. */
tg_records tg_recorder_read(tg_recorder *recorder, tg_arena *arena);

#endif
