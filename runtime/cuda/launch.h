/* Turning what the host program passes to launch_device() into what the driver takes. */
#ifndef TG_RUNTIME_CUDA_LAUNCH_H
#define TG_RUNTIME_CUDA_LAUNCH_H

#include "runtime/cuda/gpu.h"
#include "runtime/program.h"

/* It points into itself and into the words, so neither may move until the driver has read it. */
typedef struct tg_gpu_launch {
    unsigned blocks;
    void **parameters; /* the caller's, with room for tg_parameter_count() */
    tg_cu_tensor_map maps[TG_MOST_TENSOR_MAPS];
} tg_gpu_launch;

static inline int tg_parameter_count(const tg_device_kernel *kernel) { return kernel->map_count + kernel->word_count; }

/* The size of all that a launch is given. */
static inline size_t tg_launch_bytes(const tg_device_kernel *kernel) {
    return (size_t)kernel->word_count * sizeof(int64_t) + (size_t)kernel->map_count * sizeof(tg_tensor_map);
}

/* The GPU must be current, and `blocks` must not be 0. */
bool tg_gpu_prepare_launch(tg_gpu_launch *launch, const tg_gpu *gpu, const tg_device_kernel *kernel, const void *words,
                           int64_t blocks, tg_error *error);

#endif
