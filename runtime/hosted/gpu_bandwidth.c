#include "runtime/hosted/gpu_bandwidth.h"

#include "runtime/cuda/gpu.h"

enum { ROUNDS = 8 };

/* All rounds are queued before the wait, so that the later ones follow each other as a run's kernels do. */
static int time_copies(const tg_gpu *gpu, tg_cu_address sides, size_t side_bytes, float *out_best_ms) {
    const tg_driver *driver = &gpu->driver;
    tg_cu_handle events[2 * ROUNDS], stream = gpu->copies.stream;
    int code = 0, count = 0;
    while (count < TG_COUNT(events) && !(code = driver->cuEventCreate(&events[count], 0))) count++;
    for (int i = 0; !code && i < count; i += 2) {
        code = driver->cuEventRecord(events[i], stream);
        if (!code) code = driver->cuMemcpyDtoDAsync_v2(sides, sides + side_bytes, side_bytes, stream);
        if (!code) code = driver->cuEventRecord(events[i + 1], stream);
    }
    if (!code) code = driver->cuStreamSynchronize(stream);
    for (int i = 0; !code && i < count; i += 2) {
        float ms = 0;
        code = driver->cuEventElapsedTime(&ms, events[i], events[i + 1]);
        if (i == 0 || ms < *out_best_ms) *out_best_ms = ms;
    }
    while (count) driver->cuEventDestroy_v2(events[--count]);
    return code;
}

double tg_gpu_copy_bandwidth(int ordinal, size_t size_bytes, const tg_allocator *allocator, tg_error *error) {
    const float finest_ms = 5e-4f; /* that events can tell */
    size_t side_bytes = size_bytes / 2;
    tg_gpu *gpu = tg_gpu_open(ordinal, allocator, error);
    tg_gpu_buffer *sides = gpu ? tg_gpu_take(gpu, size_bytes, NULL, error) : NULL;
    double rate = 0;
    if (sides && tg_gpu_enter(gpu, error)) {
        float ms = 0;
        int code = time_copies(gpu, tg_cu_address_of(sides->address), side_bytes, &ms);
        if (tg_driver_check(&gpu->driver, code, "measure the GPU's memory", error))
            rate = 2e3 * (double)side_bytes / (ms > finest_ms ? ms : finest_ms);
        tg_gpu_leave(gpu);
    }
    tg_gpu_give_back(sides);
    tg_device_release((tg_device *)gpu);
    return rate;
}
