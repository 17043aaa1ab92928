/* Allocators that catch what sanitizers cannot. */
#ifndef TG_TESTS_SUPPORT_ALLOCATORS_H
#define TG_TESTS_SUPPORT_ALLOCATORS_H

#include <stdatomic.h>
#include <tengra/base.h>

/* Each block ends where an inaccessible page begins, and starts out filled with 0xff (NaN, or -1), so generated code
 * that runs over the end crashes and code that reads what it never wrote is wrong. In return a block is only aligned
 * to the largest power of two that divides its size. */
extern const tg_allocator guarded_allocator;

typedef struct allocation_counts {
    atomic_long requests;
    atomic_size_t live_bytes, most_bytes;
    long failing_request; /* counting from 1; 0 is none */
    bool stays_out;       /* all later ones fail too */
} allocation_counts;

tg_allocator counting_allocator(allocation_counts *counts);

typedef tg_status allocating_attempt(const tg_allocator *allocator, void *user);

/* Calls `attempt` with an allocator whose first allocation fails, then its second, and so on, until the attempt needs
 * no more. Asserts that each attempt that met a failure returned TG_OUT_OF_MEMORY, that the last returned TG_OK, and
 * that none leaked. It starts with a sample of the next kind. */
void fail_each_allocation(allocating_attempt *attempt, void *user);
/* Arenas ask for a few large blocks, so few of the places that use them ever meet a failure. This gives each request a
 * block of its own, and has memory run out for good at evenly spaced ones. */
void fail_sampled_requests(allocating_attempt *attempt, void *user, int samples);

#endif
