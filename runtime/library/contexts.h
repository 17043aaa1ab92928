/* The inside of a library's context, shared by contexts.c, which makes one, and calls.c, which uses it. */
#ifndef TG_RUNTIME_LIBRARY_CONTEXTS_H
#define TG_RUNTIME_LIBRARY_CONTEXTS_H

#include "runtime/context.h"
#include "runtime/library/library.h"

/* A tensor is bound to each input and output of `context` for good. A call points these at the caller's memory. */
typedef struct tg_library_function {
    tg_context *context;
    bool inputs_sized, outputs_sized; /* those tensors have the shapes that follow from the context's symbols */
} tg_library_function;

struct tg_library_context {
    tg_allocator allocator;
    tg_budget *budget;              /* of all functions together, or NULL */
    tg_library_function *functions; /* NULL if creating the context failed */
    int function_count;
    const tg_error *last_error;
    tg_error own_error; /* of a call that belongs to no function */
    tg_variable **variables;
    int variable_count;
};

static inline tg_status tg_library_status(const tg_library_context *context) {
    return context ? context->last_error->status : TG_INVALID_ARGUMENT;
}

/* The second accepts a context for which the first has failed, or was not called. */
bool tg_library_create_variables(tg_library_context *context, tg_error *error);
void tg_library_destroy_variables(tg_library_context *context);

#endif
