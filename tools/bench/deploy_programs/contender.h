/* What main.c times: a text encoder behind each contender's own C interface. A failure ends the process. */
#ifndef TG_TOOLS_BENCH_CONTENDER_H
#define TG_TOOLS_BENCH_CONTENDER_H

#include <stddef.h>
#include <stdint.h>

enum { INPUT_COUNT = 3 };
extern const char *const input_names[INPUT_COUNT];
#define OUTPUT_NAME "last_hidden_state"

/* One sentence. */
typedef struct request {
    int64_t length;
    int64_t *inputs[INPUT_COUNT];
    size_t result_bytes;
} request;

/* What one thread needs to make calls. */
typedef struct caller caller;

/* A process has one model, which its callers share. Each call may use `threads` threads. */
void load_model(const char *path, int threads);
caller *create_caller(const request *sentence);
/* The result lasts until the next call. */
const float *call_model(caller *self);

_Noreturn void die(const char *message);
/* Zeroed. */
void *allocate(size_t size_bytes);

#endif
