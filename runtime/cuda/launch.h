/* Turning what the host program passes to launch_device() into what the driver takes. */
#ifndef TG_RUNTIME_CUDA_LAUNCH_H
#define TG_RUNTIME_CUDA_LAUNCH_H

#include "runtime/cuda/gpu.h"
#include "runtime/program.h"

/* A program's kernels, and where to launch them. Its GPU must be current for all of the calls below. */
typedef struct tg_gpu_launcher {
    const tg_gpu *gpu;
    const tg_device_kernel *kernels;
    const tg_cu_handle *functions;
    tg_cu_handle stream;
    void **parameters; /* with room for tg_parameter_count() of any kernel */
    tg_error *error;
} tg_gpu_launcher;

/* It points into itself, the words and the launcher's parameters, so none may change until the driver has read it. */
typedef struct tg_gpu_launch {
    tg_cu_kernel_node node;
    tg_cu_tensor_map maps[TG_MOST_TENSOR_MAPS];
} tg_gpu_launch;

static inline int tg_parameter_count(const tg_device_kernel *kernel) { return kernel->map_count + kernel->word_count; }

/* The size of all that a launch is given. */
static inline size_t tg_launch_bytes(const tg_device_kernel *kernel) {
    return (size_t)kernel->word_count * sizeof(int64_t) + (size_t)kernel->map_count * sizeof(tg_tensor_map);
}

/* How many blocks to launch for work that has so many, which is not 0. Returns 0 on failure. */
unsigned tg_gpu_size_grid(const tg_gpu_launcher *launcher, int64_t kernel, int64_t blocks);
/* These take what that gives. */
bool tg_gpu_prepare_launch(tg_gpu_launch *out_launch, const tg_gpu_launcher *launcher, int64_t kernel,
                           const void *words, unsigned blocks);
bool tg_gpu_launch_kernel(const tg_gpu_launcher *launcher, int64_t kernel, const void *words, unsigned blocks);

#endif
