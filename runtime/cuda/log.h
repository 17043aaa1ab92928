/* Launches that have been asked for and are not yet on the stream, as flat bytes: equal bytes are equal work. */
#ifndef TG_RUNTIME_CUDA_LOG_H
#define TG_RUNTIME_CUDA_LOG_H

#include "runtime/cuda/launch.h"

typedef struct tg_logged_launch {
    uint32_t size_bytes; /* with its words, so the next one starts there */
    uint32_t blocks;
    int64_t kernel;
    int64_t words[];
} tg_logged_launch;

/* Some that follow each other. */
typedef struct tg_launches {
    char *bytes;
    size_t size_bytes;
    int count;
} tg_launches;

/* All zeros is empty. */
typedef struct tg_launch_log {
    tg_launches launches;
    size_t capacity_bytes;
} tg_launch_log;

static inline tg_logged_launch *tg_first_launch(tg_launches launches) { return (tg_logged_launch *)launches.bytes; }

static inline tg_logged_launch *tg_next_launch(const tg_logged_launch *launch) {
    return (tg_logged_launch *)((const char *)launch + launch->size_bytes);
}

bool tg_log_append(tg_launch_log *log, const tg_gpu_launcher *launcher, int64_t kernel, const void *words,
                   unsigned blocks, const tg_allocator *allocator);
void tg_log_deinit(tg_launch_log *log, const tg_allocator *allocator);

#endif
