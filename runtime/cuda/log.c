#include "runtime/cuda/log.h"

enum { LEAST_BYTES = 512 };

static bool grow(tg_launch_log *log, size_t needed_bytes, const tg_allocator *allocator, tg_error *error) {
    size_t capacity_bytes = 2 * needed_bytes + LEAST_BYTES;
    char *bytes = tg_allocate(allocator, capacity_bytes, error);
    if (!bytes) return false;
    if (log->launches.size_bytes) memcpy(bytes, log->launches.bytes, log->launches.size_bytes);
    tg_deallocate(allocator, log->launches.bytes, log->capacity_bytes);
    log->launches.bytes = bytes;
    log->capacity_bytes = capacity_bytes;
    return true;
}

bool tg_log_append(tg_launch_log *log, const tg_gpu_launcher *launcher, int64_t kernel, const void *words,
                   unsigned blocks, const tg_allocator *allocator) {
    tg_launches *all = &log->launches;
    size_t given_bytes = tg_launch_bytes(&launcher->kernels[kernel]);
    size_t size_bytes = sizeof(tg_logged_launch) + given_bytes, needed_bytes = all->size_bytes + size_bytes;
    if (needed_bytes > log->capacity_bytes && !grow(log, needed_bytes, allocator, launcher->error)) return false;
    tg_logged_launch *launch = (tg_logged_launch *)(all->bytes + all->size_bytes);
    *launch = (tg_logged_launch){(uint32_t)size_bytes, blocks, kernel};
    memcpy(launch->words, words, given_bytes);
    all->size_bytes = needed_bytes;
    all->count++;
    return true;
}

void tg_log_deinit(tg_launch_log *log, const tg_allocator *allocator) {
    tg_deallocate(allocator, log->launches.bytes, log->capacity_bytes);
    *log = (tg_launch_log){0};
}
