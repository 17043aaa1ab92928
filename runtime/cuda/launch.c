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

bool tg_gpu_prepare_launch(tg_gpu_launch *launch, const tg_gpu *gpu, const tg_device_kernel *kernel, const void *words,
                           int64_t blocks, tg_error *error) {
    if (blocks < 0 || blocks > gpu->most_blocks) {
        tg_error_set(error, TG_UNSUPPORTED, "too large for %s: kernel %s needs %llu blocks, and a grid holds %d",
                     gpu->device.name, kernel->name, (unsigned long long)blocks, gpu->most_blocks);
        return false;
    }
    if (kernel->resident_blocks) blocks = tg_min(blocks, (int64_t)kernel->resident_blocks * gpu->multiprocessors);
    launch->blocks = (unsigned)blocks;

    int64_t *word = (int64_t *)words;
    const tg_tensor_map *maps = (const tg_tensor_map *)(word + kernel->word_count);
    for (int i = 0; i < kernel->map_count; i++) {
        if (!encode_map(&launch->maps[i], &gpu->driver, &maps[i], error)) return false;
        launch->parameters[i] = &launch->maps[i];
    }
    for (int i = 0; i < kernel->word_count; i++) launch->parameters[kernel->map_count + i] = word + i;
    return true;
}
