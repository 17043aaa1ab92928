/* Running a module on the user's inputs, and on copies of its variables, so that nothing of the user's changes. */
#ifndef TG_ENGINE_INSPECT_TRIAL_H
#define TG_ENGINE_INSPECT_TRIAL_H

#include "codegen/compile.h"

typedef struct tg_feed {
    int count;
    const char *const *names;
    tg_tensor *const *tensors;
    tg_context_options running;
} tg_feed;

/* Compiles the module and binds the inputs, which it throws on if they do not fit. The arena owns the context. */
tg_context *tg_trial_open(tg_arena *arena, const tg_module *module, const tg_compile_settings *settings,
                          const tg_feed *feed);

/* Either a failure on the data, or a tensor on the host for each output and then for each variable that is assigned. */
typedef struct tg_outcome {
    const char *failure;
    tg_tensor **tensors;
} tg_outcome;

/* Opens a trial and runs it once. Only the outcome stays in the arena. */
tg_outcome tg_trial_run(tg_arena *arena, const tg_module *module, const tg_compile_settings *settings,
                        const tg_feed *feed);

#endif
