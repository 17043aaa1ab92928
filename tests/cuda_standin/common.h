/* What every part of the stand-in shares: the real driver's error codes, and memory that never fails to come. */
#ifndef TG_TESTS_CUDA_STANDIN_COMMON_H
#define TG_TESTS_CUDA_STANDIN_COMMON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RESULTS(X)                                                      \
    X(INVALID_VALUE, 1, "invalid argument")                             \
    X(OUT_OF_MEMORY, 2, "out of memory")                                \
    X(NOT_INITIALIZED, 3, "initialization error")                       \
    X(NO_DEVICE, 100, "no CUDA-capable device is detected")             \
    X(INVALID_DEVICE, 101, "invalid device ordinal")                    \
    X(INVALID_CONTEXT, 201, "invalid device context")                   \
    X(INVALID_PTX, 218, "a PTX JIT compilation failed")                 \
    X(INVALID_HANDLE, 400, "invalid resource handle")                   \
    X(NOT_FOUND, 500, "named symbol not found")                         \
    X(NOT_READY, 600, "device not ready")                               \
    X(ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered") \
    X(CONTEXT_IS_DESTROYED, 709, "context is destroyed")                \
    X(MISALIGNED_ADDRESS, 716, "misaligned address")                    \
    X(LAUNCH_FAILED, 719, "unspecified launch failure")                 \
    X(NOT_SUPPORTED, 801, "operation not supported")                    \
    X(STREAM_CAPTURE_UNSUPPORTED, 900, "operation not permitted when stream is capturing")

typedef enum {
    SUCCESS = 0,
#define X(name, code, text) name = (code),
    RESULTS(X)
#undef X
} result;

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define POISON 0xff

static inline void *required(void *memory) {
    if (!memory) abort();
    return memory;
}

static inline void *zeroed(size_t bytes) { return required(calloc(1, bytes + 1)); }
static inline void *duplicate(const void *data, size_t bytes) { return memcpy(zeroed(bytes), data, bytes); }
static inline bool same(const char *a, const char *b) { return !strcmp(a, b); }

/* Makes room for one more item in an array whose capacity is implied by its count. */
static inline void *grown(void *items, size_t count, size_t item_bytes) {
    return count & (count - 1) ? items : required(realloc(items, (count ? 2 * count : 1) * item_bytes));
}
#define APPEND(items, count) ((items) = grown(items, count, sizeof *(items)), &(items)[(count)++])

#endif
