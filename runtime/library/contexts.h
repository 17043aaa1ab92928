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
    tg_library_function *functions; /* NULL if creating the context failed */
    int function_count;
    const tg_error *last_error;
    tg_error creation_error;
};

#endif
