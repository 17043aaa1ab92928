/* What the stand-in for the CUDA driver offers beyond the driver's own functions. A real driver lacks these symbols,
 * which is how a test tells the two apart.
 *
 * cuInit() reads the environment:
 *     TENGRA_STANDIN_DEVICES  how many cards there are; 1
 *     TENGRA_STANDIN_SM       their compute capability; 80
 *     TENGRA_STANDIN_MEMORY   the bytes of memory on each; 4 GiB
 *     TENGRA_STANDIN_RACES    0 stops the search for races in shared memory, which costs time */
#ifndef TG_TESTS_CUDA_STANDIN_STANDIN_H
#define TG_TESTS_CUDA_STANDIN_STANDIN_H

#include <stdbool.h>
#include <stdint.h>

/* Totals over all devices. Work counts when it is queued. What the release of a context
 * sweeps away still counts as live, so that leaks show. */
typedef struct {
    int64_t launches;
    int64_t synchronisations; /* calls that make the host wait for a stream or an event */
    int64_t bytes_uploaded, bytes_downloaded;
    int64_t allocations, live_allocations; /* of device memory */
    int64_t live_objects;                  /* modules, streams and events */
} tg_standin_counters;

/* For dlsym(dlopen("libcuda.so.1", RTLD_NOW), TG_STANDIN_COUNT). */
#define TG_STANDIN_COUNT "tg_standin_count"
typedef tg_standin_counters tg_standin_count_fn(void);

/* Has a later call fail. Those that only let go of something never do, and are not counted. */
typedef struct {
    int64_t call; /* counting from 1; 0 is none */
    int code;
    bool lasts; /* all later calls fail too */
} tg_standin_fault;

/* Replaces the last fault. Returns the name of the first function that that one struck, or NULL. */
#define TG_STANDIN_INJECT "tg_standin_inject"
typedef const char *tg_standin_inject_fn(tg_standin_fault fault);

#endif
