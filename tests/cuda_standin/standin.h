/* What the stand-in for the CUDA driver offers beyond the driver's own functions. A real driver lacks these symbols,
 * which is how a test tells the two apart.
 *
 * cuInit() reads the environment:
 *     TENGRA_STANDIN_DEVICES          how many cards there are; 1
 *     TENGRA_STANDIN_SM               their compute capability; 80
 *     TENGRA_STANDIN_MEMORY           the bytes of memory on each; 4 GiB
 *     TENGRA_STANDIN_MULTIPROCESSORS  how many each has; 4
 *     TENGRA_STANDIN_RACES            0 stops the search for races, which costs time. Each launch reads it anew.
 *     TENGRA_STANDIN_ORDER            of blocks: 0 starts the last first, 1 the first, and more is the seed of a
 *                                     shuffle. With an odd number, a block's last warp runs first.
 *     TENGRA_STANDIN_TRAFFIC          1 prints the traffic of each launch on stderr */
#ifndef TG_TESTS_CUDA_STANDIN_STANDIN_H
#define TG_TESTS_CUDA_STANDIN_STANDIN_H

#include <stdbool.h>
#include <stdint.h>

/* Of global memory. A request is one instruction of one warp. It touches so many sectors of 32 bytes, for the sake of
 * so many distinct bytes. Perfectly coalesced accesses use 32 bytes of each sector. No cache is modelled. */
typedef struct {
    int64_t requests, sectors, bytes;
} tg_standin_transfers;

/* What kernels did. It counts when they run, so wait for them first. */
typedef struct {
    int64_t instructions;               /* of PTX, once for each warp */
    tg_standin_transfers loads, stores; /* with cp.async among the loads, and atomics among the stores */
    int64_t bulk_bytes;                 /* of cp.async.bulk, which counts nowhere else */
    /* Passes over the 32 banks of shared memory, and how many there would be without conflicts. */
    int64_t wavefronts, ideal_wavefronts;
    int64_t local_accesses; /* once for each warp. What ptxas spills is not seen. */
    int64_t busiest_warp;   /* the most instructions that one warp ran, summed over the launches */
} tg_standin_traffic;

/* Totals over all devices. Work counts when it is queued. What the release of a context
 * sweeps away still counts as live, so that leaks show. */
typedef struct {
    int64_t launches; /* of kernels, whether by themselves or in a graph */
    int64_t graph_launches, launches_in_graphs;
    int64_t instantiations, node_updates;
    int64_t event_calls;      /* that record an event, or have a stream wait for one */
    int64_t synchronisations; /* calls that make the host wait for a stream or an event */
    int64_t bytes_uploaded, bytes_downloaded;
    int64_t pageable_bytes; /* of those, the ones whose place on the host is not page-locked */
    int64_t pinned_allocations, live_pinned_bytes;
    int64_t allocations, live_allocations; /* of device memory */
    int64_t live_objects;                  /* modules, streams, events, graphs and page-locked blocks */
    tg_standin_traffic traffic;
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
