/* Running compiled programs. A program is immutable, so threads may share it. Everything that a call changes lives
 * in a context, which serves one thread at a time. */
#ifndef TENGRA_PROGRAM_H
#define TENGRA_PROGRAM_H

#include <tengra/device.h>
#include <tengra/variable.h>

typedef struct tg_program tg_program;
typedef struct tg_context tg_context;

/* Both accept NULL. Each context holds a reference of its own. */
TG_API tg_program *tg_program_retain(tg_program *program);
TG_API void tg_program_release(tg_program *program);

/* The GPU that the program runs on, or NULL for the CPU. Borrowed. */
TG_API tg_device *tg_program_device(const tg_program *program);

/* One input or output. Owned by the program. One that is ragged or sparse has a port for each of its dense parts, as in
 * "x.values" and "x.row_splits". A context also takes and gives it whole, as "x". */
typedef struct tg_port {
    const char *name;
    const char *type; /* as in "f32[batch, 784]" */
    tg_dtype dtype;
    int rank;
    const int64_t *dims;          /* -1 where the size is known only at run time */
    const char *const *dim_names; /* each size as text: "784", "batch" or "2*batch" */
    /* Of a part, as in "x" and "f32[batch, ragged]". NULL for any other port. */
    const char *whole_name, *whole_type;
} tg_port;

/* In the order in which the graph declared them. NULL if `index` is out of range. */
TG_API int tg_program_input_count(const tg_program *program);
TG_API int tg_program_output_count(const tg_program *program);
TG_API const tg_port *tg_program_input(const tg_program *program, int index);
TG_API const tg_port *tg_program_output(const tg_program *program, int index);

/* The variables that its runs read or assign. The port's name is the variable's own, with a number added if two have
 * the same. The variable is borrowed. Each is NULL if `index` is out of range. */
TG_API int tg_program_variable_count(const tg_program *program);
TG_API const tg_port *tg_program_variable_port(const tg_program *program, int index);
TG_API tg_variable *tg_program_variable(const tg_program *program, int index);

/* Calls task(argument, index) once for each index below `count`, on any threads and in any order, and returns when all
 * have. No task waits for another. */
typedef void tg_parallel_for(void *user, int count, void (*task)(void *argument, int index), void *argument);

typedef struct tg_context_options {
    size_t size;
    int threads; /* counting the caller, up to 4096; 0 is one per usable core. Results do not depend on it. */
    const tg_allocator *allocator;
    /* Takes the place of the context's own threads, and is given at most `threads` tasks at a time. */
    tg_parallel_for *parallel_for;
    void *parallel_for_user;
    /* The next two are for programs on a GPU, which use no threads. */
    /* A CUstream or cudaStream_t of the GPU's primary context, which must outlive this context; or TG_DEFAULT_STREAM.
     * With NULL, the context makes its own, which CUDA keeps in order with the default stream. */
    void *stream;
    /* Leave outputs on the GPU. A run then returns without waiting for its kernels, unless it needs one's result. */
    bool device_outputs;
    /* The rest are for any program. */
    /* A long run asks this on the calling thread, at most 20 times a second. If it is true, the run ends with
     * TG_CANCELLED and has assigned no variable. It must not use the variables that the run assigns. */
    bool (*should_stop)(void *user);
    void *should_stop_user;
    /* The most that the context and the outputs that it has made may hold at once, on the host and a GPU together.
     * A run that needs more fails with TG_OUT_OF_MEMORY. 0 is no limit. */
    size_t memory_limit_bytes;
} tg_context_options;

/* CUDA's default stream, under the name that is not NULL: CU_STREAM_LEGACY. */
#define TG_DEFAULT_STREAM ((void *)1)

/* Threads start with the first call that is large enough to need them. Returns NULL on failure. */
TG_API tg_context *tg_context_create(tg_program *program, const tg_context_options *options, tg_error *error);
TG_API void tg_context_destroy(tg_context *context);

/* How many threads a run may use, counting the caller. */
TG_API int tg_context_threads(const tg_context *context);

/* Binds an input until it is bound again. The context holds a reference, and reads the data on each run.
 * A failure is also returned by the next tg_context_run(), so it is enough to check that.
 * A program on a GPU takes tensors on the host, which each run uploads, and on that GPU. */
TG_API tg_status tg_context_set_input(tg_context *context, const char *name, tg_tensor *tensor);

/* Has an output written into `tensor`, which must have the shape that a run gives it and must overlap no other
 * input or output. NULL returns to letting the context allocate it. A program on a GPU takes tensors on the host and on
 * that GPU. */
TG_API tg_status tg_context_set_output(tg_context *context, const char *name, tg_tensor *tensor);

/* Has this context's runs use another variable, of the same type, in place of one of the program's. The context holds a
 * reference. NULL returns to the program's own. */
TG_API tg_status tg_context_set_variable(tg_context *context, const char *name, tg_variable *variable);

/* Runs the program. After a failure there are no outputs, and the context stays usable. */
TG_API tg_status tg_context_run(tg_context *context);

/* Waits until the GPU has done all that runs have queued, and reports any fault in it. Tengra's own calls wait for what
 * they need by themselves: this is for timing, and for code that uses a tensor's address. */
TG_API tg_status tg_context_synchronize(tg_context *context);

/* An output of the last run, or NULL. It is borrowed: the next run reuses its memory unless it has been retained. */
TG_API tg_tensor *tg_context_output(tg_context *context, const char *name);

/* Why the last failing call failed. "" after a successful run. */
TG_API const char *tg_context_error(const tg_context *context);

#endif
