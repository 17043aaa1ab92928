/* The inside of a context, shared by context.c, which runs programs, bindings.c, which checks their arguments, and
 * the GPU back end. */
#ifndef TG_RUNTIME_CONTEXT_H
#define TG_RUNTIME_CONTEXT_H

#include "runtime/backend.h"
#include "runtime/budget.h"
#include "runtime/invoke.h"
#include "runtime/state.h"
#include "runtime/tensor.h"

typedef struct tg_output_state {
    tg_tensor *given;  /* by tg_context_set_output() */
    tg_tensor *own[2]; /* two, so that a loop that feeds an output back as an input allocates nothing */
    tg_tensor *result; /* one of the above once a run has produced it, and NULL otherwise */
    tg_tensor *whole;  /* the ragged or sparse output whose last part this is, once it has been asked for */
} tg_output_state;

typedef struct tg_queue tg_queue;

struct tg_context {
    tg_call call; /* first, so that a service can find its context */
    tg_program *program;
    const tg_program_parts *parts;
    tg_allocator allocator;
    tg_entry_fn *entry;      /* the program's, or its back end's */
    const tg_loaded *loaded; /* NULL for the CPU */
    tg_queue *queue;         /* the back end's own */
    bool device_outputs;
    bool is_committed; /* the present run has begun to write variables in place */
    tg_watch own_watch;
    tg_watch *watch;       /* that one or a lent one, or NULL if nobody may stop the run */
    tg_budget *own_budget; /* NULL if it has no limit, or its allocator came with one */
    tg_pool *pool;
    tg_tensor **inputs;
    void **input_data, **constant_data;
    int64_t *symbols;
    tg_output_state *outputs;
    tg_reusable *slots; /* on the host. For a GPU, routines write their outputs here first. */
    tg_scratch scratch;
    tg_variable_state *variables;
    int64_t *lock_order; /* their indices, by address */
    size_t size_bytes;   /* of this struct and the arrays above, which follow it */
    bool bindings_checked, variables_ordered;
    tg_error error;
    tg_error binding_error; /* the first since the last run, for the next run to report */
};

static inline tg_context *tg_context_of(tg_call *call) { return (tg_context *)call; }

/* What the present run reads as an input, and writes as an output. In both, its variables come last. */
static inline tg_tensor *tg_context_read(const tg_context *context, int64_t index) {
    int count = context->parts->input_count;
    return index < count ? context->inputs[index] : context->variables[index - count].current;
}

static inline tg_tensor *tg_context_written(const tg_context *context, int64_t index) {
    int count = context->parts->output_count;
    return index < count ? context->outputs[index].result : context->variables[index - count].next;
}

/* Releases a tensor that runs may have used. Accepts NULL. */
void tg_context_drop(tg_context *context, tg_tensor *tensor);

/* The tensor that receives an output with these sizes, or NULL on failure. */
tg_tensor *tg_context_choose_output(tg_context *context, int64_t index, const int64_t *dims);

/* The services that are the same on every device. */
bool tg_serve_launch(tg_call *call, tg_kernel_fn *kernel, const void *arguments, int64_t items, int64_t item_cycles,
                     int64_t scratch_bytes);
bool tg_serve_segments(tg_call *call, const tg_segment_job *job);
void tg_serve_fail(tg_call *call, const char *message, const int64_t *values);
/* For views whose data is on the host. */
bool tg_serve_call(tg_call *call, const tg_call_site *site);
int64_t tg_serve_poll(tg_call *call, int64_t rounds);
void tg_serve_commit(tg_call *call);
/* A compiled library has NULL for those that its code never calls. */
extern const tg_services tg_cpu_services;

/* Frees the memory that only spares later runs from allocating. */
void tg_context_drop_workspace(tg_context *context);

/* What a caller that has many contexts lends to each for one run. */
typedef struct tg_loan {
    tg_pool *pool;
    int threads;
    tg_watch *watch; /* may be NULL */
} tg_loan;

/* Binds the inputs in order, runs, and gives the caller each output. The context keeps none of them. */
tg_status tg_context_run_once(tg_context *context, const tg_loan *loan, tg_tensor *const *inputs,
                              tg_tensor **out_outputs);
/* As tg_context_set_input(). */
tg_status tg_context_bind_input(tg_context *context, int index, tg_tensor *tensor);

/* Checks the bindings against each other, and gives the symbols their values. */
tg_status tg_context_check_bindings(tg_context *context);

#endif
