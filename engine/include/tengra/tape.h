/* Gradients for an executor. A tape records the ops and traced functions that run on what it watches, and keeps their
 * operands until it is destroyed. It knows a tensor by its address, and serves one thread at a time. */
#ifndef TENGRA_TAPE_H
#define TENGRA_TAPE_H

#include <tengra/eager.h>

typedef struct tg_tape tg_tape;

/* A dense tensor, or else a variable. */
typedef struct tg_watched {
    tg_tensor *tensor;
    tg_variable *variable;
} tg_watched;

/* With `watches_variables`, it watches each variable of floats that is read. Returns NULL on failure. */
TG_API tg_tape *tg_tape_create(bool watches_variables, const tg_allocator *allocator, tg_error *error);
TG_API void tg_tape_destroy(tg_tape *tape);

TG_API tg_status tg_tape_watch(tg_tape *tape, tg_watched watched, tg_error *error);
/* The variables that it watches, in order, and then NULL. Borrowed. */
TG_API tg_variable *tg_tape_variable(const tg_tape *tape, int index);

/* Has these tapes, and no others, record from now on. The array must last until the next such call. */
TG_API void tg_executor_set_tapes(tg_executor *executor, int count, tg_tape *const *tapes);

/* Gives the caller the gradient of the sum of the targets for each source, or NULL for one that they do not follow
 * from. `seeds` weight the targets, and may be NULL. Tapes that are recording record this too, which gives higher
 * orders. On failure there are no gradients: see tg_executor_error(). */
TG_API tg_status tg_tape_gradients(tg_tape *tape, tg_executor *executor, int target_count, const tg_watched *targets,
                                   tg_tensor *const *seeds, int source_count, const tg_watched *sources,
                                   tg_tensor **out_gradients);

/* A step whose gradient is the caller's. `pull` gets a gradient for each output, gives a reference or NULL for each
 * input, and returns whether it could. `release`, if given, is called once, when the tape is done with `user`. */
typedef struct tg_custom_step {
    const tg_watched *inputs;
    tg_tensor *const *outputs;
    int input_count, output_count;
    bool (*pull)(void *user, tg_tensor *const *seeds, tg_tensor **out_gradients);
    void (*release)(void *user);
    void *user;
} tg_custom_step;

TG_API tg_status tg_tape_record(tg_tape *tape, const tg_custom_step *step, tg_error *error);

#endif
