/* What programs and contexts ask of a GPU. They reach it only through this table, and only a program for a GPU
 * refers to one, so that code for the CPU can be linked without cuda/ and without dlopen. */
#ifndef TG_RUNTIME_BACKEND_H
#define TG_RUNTIME_BACKEND_H

#include "runtime/program.h"

typedef struct tg_backend tg_backend;

/* How every kind of device starts. */
struct tg_device {
    int ordinal;
    char name[24];
    /* tg_tensor_to_host(), for code that does not link it. */
    tg_tensor *(*copy_to_host)(const tg_tensor *tensor, const tg_allocator *allocator, tg_error *error);
};

/* How a program's state on a device starts. */
typedef struct tg_loaded {
    const tg_backend *backend;
    tg_device *device;
} tg_loaded;

struct tg_backend {
    tg_loaded *(*load)(const tg_program_parts *parts, const tg_allocator *allocator, tg_error *error);
    void (*unload)(tg_loaded *loaded);
    /* Gives a context its queue and its services. `detach` accepts one for which this has failed. */
    bool (*attach)(tg_context *context, const tg_context_options *options, tg_error *error);
    void (*detach)(tg_context *context);
    void (*drop_workspace)(tg_context *context);
    /* Stands in for the program's entry, and calls it. */
    tg_entry_fn *run;
    bool (*synchronize)(tg_context *context);
    tg_tensor *(*allocate_output)(tg_context *context, const tg_port *port, const int64_t *dims);
    /* The tensor, if kernels can use it where it is, and else a copy that they can. NULL on failure. */
    tg_tensor *(*bring)(tg_context *context, tg_tensor *tensor);
    /* The context is about to drop a device tensor that its queue may still be using. */
    void (*let_go)(tg_context *context, const tg_tensor *tensor);
};

extern const tg_backend tg_cuda_backend;

/* tg_program_create(), with NULL as the CPU's back end. */
tg_program *tg_program_create_on(const tg_backend *backend, const tg_program_parts *parts,
                                 const tg_allocator *allocator, tg_error *error);
/* NULL for the CPU. */
const tg_loaded *tg_program_get_loaded(const tg_program *program);

#endif
