/* Traced functions: a body that is built from the first call's tensors, compiled, and used for later calls like it.
 *
 * The body sees real sizes. If a later call changes sizes that it never asked about, with tg_value_dim() or the like,
 * those become symbols, and the body is not called again. Neither is it when a call changes a rank or an axis that the
 * signature leaves open: the ops that it built are expanded anew, and compiled once for each such value. */
#ifndef TENGRA_FUNCTION_H
#define TENGRA_FUNCTION_H

#include <tengra/eager.h>

/* Threads may share it, each with its own executor. */
typedef struct tg_function tg_function;

typedef struct tg_function_options {
    size_t size;
    /* One for each input. By default "input_0", "input_1" and so on. */
    const char *const *names;
    /* One for each input: a type such as "f32[?, 3]"; "f32[...]" for any rank; or NULL for the type of each call. */
    const char *const *types;
    const tg_allocator *allocator;
    tg_op_set *custom_ops;
} tg_function_options;

/* `trace` gets a value for each input, and declares its results with tg_output(). It runs on the calling thread. */
TG_API tg_function *tg_function_create(tg_body *trace, void *user, int input_count, const tg_function_options *options,
                                       tg_error *error);
TG_API void tg_function_destroy(tg_function *function);

/* Runs it on the executor's device, and gives its outputs as tg_execute() gives results. `out_traced` may be NULL, or
 * receives the graph that `trace` was building when it described this call. */
TG_API int tg_function_call(tg_function *function, tg_executor *executor, tg_tensor *const *inputs,
                            tg_tensor *const **out_results, const tg_graph **out_traced);

/* The graph that such a call would compile, to dump or export. The function owns it. `inputs` may be NULL if the types
 * settle every rank. Returns NULL on failure. */
TG_API tg_graph *tg_function_graph(tg_function *function, tg_tensor *const *inputs, const tg_graph **out_traced,
                                   tg_error *error);

#endif
