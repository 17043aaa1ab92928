/* A stand-in for libcuda.so.1, for tests alone: it interprets PTX on the CPU, and is at least as strict as a real
 * driver under compute-sanitizer. One lock guards all of its state. */
#ifndef TG_TESTS_CUDA_STANDIN_DRIVER_H
#define TG_TESTS_CUDA_STANDIN_DRIVER_H

#include "runtime/cuda/driver.h"
#include "tests/cuda_standin/ptx.h"
#include "tests/cuda_standin/standin.h"

#define EXPORT(name, ...) __attribute__((visibility("default"))) int name(__VA_ARGS__);
TG_CU_FUNCTIONS(EXPORT)
TG_CU_NEWER_FUNCTIONS(EXPORT)
EXPORT(cuStreamBeginCapture_v2, tg_cu_handle, int) /* these two are for tests that play a caller who captures */
EXPORT(cuStreamEndCapture, tg_cu_handle, tg_cu_handle *)
#undef EXPORT
__attribute__((visibility("default"))) tg_standin_count_fn tg_standin_count;
__attribute__((visibility("default"))) tg_standin_inject_fn tg_standin_inject;

enum { MAX_DEVICES = 16, MAX_BLOCK_THREADS = 1024 };

typedef enum { MODULE, STREAM, EVENT, DESTROYED_STREAM, GRAPH, EXECUTABLE_GRAPH, PINNED_BLOCK } object_kind;

/* The start of whatever a handle points to. */
typedef struct object {
    struct object *next;
    struct context *context;
    object_kind kind;
    void (*destroy)(struct object *); /* its contents; may be NULL */
} object;

/* A device's primary context. */
typedef struct context {
    int device, references;
    unsigned resets;
    result sticky_error;
    uint64_t bytes_used;
    object *objects;
    struct stream *default_stream;
} context;

typedef struct {
    int device_count, sm, multiprocessors;
    uint64_t memory_bytes, order;
    bool initialised, prints_traffic;
    context contexts[MAX_DEVICES];
    tg_standin_counters counters;
} driver_state;

extern driver_state driver;

/* From the environment. */
uint64_t setting(const char *name, uint64_t fallback);

/* Holds the lock to the end of the scope. */
#define LOCKED __attribute__((cleanup(unlock_driver), unused)) int held_ = lock_driver()
int lock_driver(void);
void unlock_driver(const int *held);

#define TRY(call)                      \
    do {                               \
        result failure_ = (call);      \
        if (failure_) return failure_; \
    } while (0)

/* As LOCKED, for a call that a fault may strike. */
#define FALLIBLE \
    LOCKED;      \
    TRY(meet_fault(__func__))
result meet_fault(const char *function);

/* The thread's current context, if it has one that has not faulted. */
result current_context(context **out_context);

void *new_object(context *c, object_kind kind, size_t bytes, void (*destroy)(object *));
/* NULL unless the handle is a live object of this kind. */
void *find_object(const void *handle, object_kind kind);
void destroy_object(object *o);

/* Checks a launch in the current context. If it succeeds, the result owns a copy of the parameters. */
result describe_launch(const tg_cu_kernel_node *given, context **out_context, launch *out_launch);
/* Takes over the launch's parameters, if it succeeds. */
result queue_launch(context *c, tg_cu_handle handle, const launch *l);
/* Runs all of the queued work, and returns the sticky error. */
result finish_context(context *c);
/* As queueing work needs; and a stream that is being captured takes nothing but kernels. */
result check_stream(tg_cu_handle handle);

tg_cu_handle new_graph(context *c);
/* After all of its other nodes. Takes over the launch's parameters. */
void append_to_graph(tg_cu_handle handle, const launch *l);

/* The page-locked block that holds this byte of the host's memory, or NULL. */
const allocation *find_pinned(const void *host);

#endif
