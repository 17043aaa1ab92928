/* Calling a routine: the same for compiled programs and for the evaluator. */
#ifndef TG_RUNTIME_INVOKE_H
#define TG_RUNTIME_INVOKE_H

#include "runtime/pool.h"
#include "runtime/text_heap.h"

enum { TG_MOST_SCRATCH_BLOCKS = 8 };

/* All zeros is empty. */
typedef struct tg_scratch {
    tg_reusable blocks[TG_MOST_SCRATCH_BLOCKS];
    tg_text_heap text;
} tg_scratch;

void tg_scratch_deinit(tg_scratch *scratch, const tg_allocator *allocator);

typedef struct tg_invocation tg_invocation;
struct tg_invocation {
    tg_routine_call call; /* first, so that its functions can find the rest; tg_invoke() fills it in */
    const tg_call_site *site;
    /* Host memory for an output whose view has its sizes, or NULL after recording why not. */
    void *(*obtain)(tg_invocation *self, int output, int64_t size_bytes);
    void *user;
    tg_pool *pool;
    tg_watch *watch; /* may be NULL */
    tg_scratch *scratch;
    const tg_allocator *allocator;
    tg_error *error;
    int scratch_count;
};

bool tg_invoke(tg_invocation *invocation);

static inline int64_t tg_view_bytes(const tg_view *view) { return view->count * (int64_t)tg_dtype_size(view->dtype); }

#endif
