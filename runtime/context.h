/* The inside of a context, shared by context.c, which runs programs, and bindings.c, which checks their arguments. */
#ifndef TG_RUNTIME_CONTEXT_H
#define TG_RUNTIME_CONTEXT_H

#include "runtime/pool.h"
#include "runtime/program.h"
#include "runtime/tensor.h"

typedef struct tg_output_state {
    tg_tensor *given;  /* by tg_context_set_output() */
    tg_tensor *own[2]; /* two, so that a loop that feeds an output back as an input allocates nothing */
    tg_tensor *result; /* one of the above once a run has produced it, and NULL otherwise */
} tg_output_state;

struct tg_context {
    tg_call call; /* first, so that a service can find its context */
    tg_program *program;
    const tg_program_parts *parts;
    tg_allocator allocator;
    tg_pool *pool;
    tg_tensor **inputs;
    void **input_data, **constant_data;
    int64_t *symbols;
    tg_output_state *outputs;
    tg_reusable *slots;
    size_t size_bytes; /* of this struct and the arrays above, which follow it */
    bool bindings_checked;
    tg_error error;
    tg_error binding_error; /* the first since the last run, for the next run to report */
};

/* Checks the bindings against each other, and gives the symbols their values. */
tg_status tg_context_check_bindings(tg_context *context);

#endif
