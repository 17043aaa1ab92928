/* Running ops one at a time, on tensors, with no graph to keep. A small op on the CPU goes through the reference
 * evaluator. Any other is compiled for all sizes when it is first seen, and kept. */
#ifndef TENGRA_EAGER_H
#define TENGRA_EAGER_H

#include <tengra/apply.h>

/* It serves one thread at a time. A failure affects no later call. */
typedef struct tg_executor tg_executor;

typedef struct tg_executor_options {
    size_t size;
    const char *device; /* "cpu" (the default), "cuda" or "cuda:N": where ops run, and where their results are */
    bool reference;     /* compile nothing: use the reference evaluator at every size, on the CPU */
    int threads;        /* as a context's */
    const tg_allocator *allocator;
    /* Called with true before work that may take long, and with false after it, so that a binding can let go of a lock.
     */
    void (*on_wait)(void *user, bool begins);
    /* As a context's. It may run ops on another executor, so a call that holds variables locked to assign them asks
     * only in its loops. */
    bool (*should_stop)(void *user);
    void *user;
    tg_op_set *custom_ops;
    /* The most that the executor, its working memory and the results that it has made may hold at once. A call that
     * needs more fails with TG_OUT_OF_MEMORY. 0 is no limit. */
    size_t memory_limit_bytes;
    bool check_numerics; /* as the compile option, for ops, traced functions and gradients */
    /* Likewise as the compile options. On the CPU, `tf32` and `experimental` change nothing. */
    bool tf32;
    const char *experimental, *matmul_dtype;
} tg_executor_options;

TG_API tg_executor *tg_executor_create(const tg_executor_options *options, tg_error *error);
TG_API void tg_executor_destroy(tg_executor *executor);

/* As tg_apply(), but with tensors in place of values, and no bodies. The results are borrowed until the next call. */
TG_API int tg_execute_at(tg_loc where, tg_executor *executor, const char *op, int count, const tg_arg *arguments,
                         tg_tensor *const **out_results);
#define tg_execute(...) tg_execute_at(TG_HERE, __VA_ARGS__)

/* Lets go of the last results early. */
TG_API void tg_executor_drop_results(tg_executor *executor);

/* Why the last call failed. */
TG_API tg_status tg_executor_status(const tg_executor *executor);
TG_API const char *tg_executor_error(const tg_executor *executor);

#endif
