#include "runtime/cuda/launch.h"

static bool encode_map(tg_cu_tensor_map *out_map, const tg_driver *driver, const tg_tensor_map *map, tg_error *error) {
    if (!driver->cuTensorMapEncodeTiled) {
        tg_error_set(error, TG_DEVICE_ERROR, "the NVIDIA driver is too old: it has no cuTensorMapEncodeTiled");
        return false;
    }
    unsigned box[TG_MAP_AXES], steps[TG_MAP_AXES];
    for (int axis = 0; axis < TG_MAP_AXES; axis++) {
        box[axis] = (unsigned)map->box[axis];
        steps[axis] = 1;
    }
    int code = driver->cuTensorMapEncodeTiled(out_map, (int)map->element, (unsigned)map->rank, map->address, map->sizes,
                                              map->strides_bytes, box, steps, TG_CU_NOT_INTERLEAVED,
                                              TG_CU_SWIZZLE_128_BYTES, TG_CU_PROMOTE_128_BYTES, TG_CU_FILL_ZEROS);
    return tg_driver_check(driver, code, "describe a tensor to the copy engine", error);
}

unsigned tg_gpu_size_grid(const tg_gpu_launcher *launcher, int64_t kernel, int64_t blocks) {
    const tg_gpu *gpu = launcher->gpu;
    const tg_device_kernel *described = &launcher->kernels[kernel];
    if (blocks < 0 || blocks > gpu->most_blocks) {
        tg_error_set(launcher->error, TG_UNSUPPORTED,
                     "too large for %s: kernel %s needs %llu blocks, and a grid holds %d", gpu->device.name,
                     described->name, (unsigned long long)blocks, gpu->most_blocks);
        return 0;
    }
    int64_t resident = (int64_t)described->resident_blocks * gpu->multiprocessors;
    return (unsigned)(resident ? tg_min(blocks, resident) : blocks);
}

bool tg_gpu_prepare_launch(tg_gpu_launch *out_launch, const tg_gpu_launcher *launcher, int64_t kernel,
                           const void *words, unsigned blocks) {
    const tg_device_kernel *described = &launcher->kernels[kernel];
    void **parameters = launcher->parameters;
    out_launch->node = (tg_cu_kernel_node){.function = launcher->functions[kernel],
                                           .grid = {blocks, 1, 1},
                                           .block = {(unsigned)described->threads, 1, 1},
                                           .shared_bytes = (unsigned)described->shared_bytes,
                                           .parameters = parameters};
    int64_t *word = (int64_t *)words;
    const tg_tensor_map *maps = (const tg_tensor_map *)(word + described->word_count);
    for (int i = 0; i < described->map_count; i++) {
        if (!encode_map(&out_launch->maps[i], &launcher->gpu->driver, &maps[i], launcher->error)) return false;
        parameters[i] = &out_launch->maps[i];
    }
    for (int i = 0; i < described->word_count; i++) parameters[described->map_count + i] = word + i;
    return true;
}

bool tg_gpu_launch_kernel(const tg_gpu_launcher *launcher, int64_t kernel, const void *words, unsigned blocks) {
    const tg_driver *driver = &launcher->gpu->driver;
    tg_gpu_launch launch;
    if (!tg_gpu_prepare_launch(&launch, launcher, kernel, words, blocks)) return false;
    const tg_cu_kernel_node *node = &launch.node;
    int code = driver->cuLaunchKernel(node->function, blocks, 1, 1, node->block[0], 1, 1, node->shared_bytes,
                                      launcher->stream, node->parameters, NULL);
    if (!tg_driver_check(driver, code, "launch a kernel", launcher->error))
        tg_error_append(launcher->error, ": %s", launcher->kernels[kernel].name);
    return !code;
}
