/* The threads of one context. */
#ifndef TG_RUNTIME_POOL_H
#define TG_RUNTIME_POOL_H

#include <tengra/program.h>

#include "runtime/abi.h"
#include "runtime/watch.h"

typedef struct tg_pool tg_pool;

/* As the arguments of tg_services.launch. */
typedef struct tg_job {
    tg_kernel_fn *kernel;
    const void *arguments;
    int64_t items, item_cycles, scratch_bytes;
} tg_job;

/* `threads` counts the caller. A worker starts when a job first has work for it. */
tg_pool *tg_pool_create(int threads, const tg_allocator *allocator, tg_error *error);
/* Has the pool use the caller's threads, and start none. NULL returns to its own. */
void tg_pool_delegate(tg_pool *pool, tg_parallel_for *parallel_for, void *user);
/* Accepts NULL. */
void tg_pool_destroy(tg_pool *pool);

/* Does every item once, or fails before doing any, unless a watch stops it between two. `watch` may be NULL. */
bool tg_pool_run(tg_pool *pool, const tg_job *job, tg_watch *watch, tg_error *error);
/* Frees the memory that jobs have needed. */
void tg_pool_drop_scratch(tg_pool *pool);

/* How the costliest job was divided. */
typedef struct tg_division {
    int64_t cycles, items;
    int threads;
} tg_division;

/* Covers the jobs since the last call. All zeros if there were none. */
tg_division tg_pool_take_division(tg_pool *pool);

#endif
