/* Finding, describing and opening GPUs. */
#include "runtime/cuda/gpu.h"

enum { OLDEST_CAPABILITY = 75 };

int tg_device_count(tg_error *error) {
    tg_driver driver;
    int count = 0;
    if (tg_driver_load(&driver, error) != TG_OK) return 0;
    return tg_driver_check(&driver, driver.cuDeviceGetCount(&count), "count the GPUs", error) ? count : 0;
}

typedef struct card {
    tg_driver driver;
    int handle, most_blocks;
    tg_device_info info;
} card;

static int ask_about(card *c, int ordinal) {
    const tg_driver *driver = &c->driver;
    int major = 0, minor = 0, code = driver->cuDeviceGet(&c->handle, ordinal);
    if (!code) code = driver->cuDeviceGetName(c->info.model, sizeof c->info.model - 1, c->handle);
    if (!code) code = driver->cuDeviceTotalMem_v2(&c->info.memory_bytes, c->handle);
    if (!code) code = driver->cuDeviceGetAttribute(&major, TG_CU_CAPABILITY_MAJOR, c->handle);
    if (!code) code = driver->cuDeviceGetAttribute(&minor, TG_CU_CAPABILITY_MINOR, c->handle);
    if (!code) code = driver->cuDeviceGetAttribute(&c->info.multiprocessors, TG_CU_MULTIPROCESSORS, c->handle);
    if (!code) code = driver->cuDeviceGetAttribute(&c->most_blocks, TG_CU_MAX_GRID_X, c->handle);
    snprintf(c->info.name, sizeof c->info.name, "cuda:%d", ordinal);
    c->info.capability = 10 * major + minor;
    c->info.supported = c->info.capability >= OLDEST_CAPABILITY;
    return code;
}

static tg_status find_card(card *out_card, int ordinal, tg_error *error) {
    *out_card = (card){0};
    tg_status status = tg_driver_load(&out_card->driver, error);
    if (status != TG_OK) return status;
    int count = 0, code = out_card->driver.cuDeviceGetCount(&count);
    if (!code && (ordinal < 0 || ordinal >= count))
        return tg_error_set(error, TG_INVALID_ARGUMENT, "there is no device cuda:%d: the last is cuda:%d", ordinal,
                            count - 1);
    if (!code) code = ask_about(out_card, ordinal);
    return tg_driver_check(&out_card->driver, code, "query the GPU", error) ? TG_OK : TG_DEVICE_ERROR;
}

static tg_status find_supported_card(card *out_card, int ordinal, tg_error *error) {
    tg_status status = find_card(out_card, ordinal, error);
    const tg_device_info *info = &out_card->info;
    if (status != TG_OK || info->supported) return status;
    return tg_error_set(error, TG_UNSUPPORTED, "%s (%s) is too old: it is sm_%d, and Tengra needs sm_%d or later",
                        info->name, info->model, info->capability, OLDEST_CAPABILITY);
}

tg_status tg_device_describe(int ordinal, tg_device_info *out_info, tg_error *error) {
    if (!out_info || out_info->size < sizeof out_info->size)
        return tg_error_set(error, TG_INVALID_ARGUMENT,
                            "cannot describe a device: give a tg_device_info with its size");
    card c;
    tg_status status = find_card(&c, ordinal, error);
    c.info.size = out_info->size < sizeof c.info ? out_info->size : sizeof c.info;
    if (status == TG_OK) memcpy(out_info, &c.info, c.info.size);
    return status;
}

tg_status tg_device_capability(int ordinal, int *out_sm, tg_error *error) {
    card c;
    tg_status status = find_supported_card(&c, ordinal, error);
    *out_sm = c.info.capability;
    return status;
}

bool tg_gpu_enter(const tg_gpu *gpu, tg_error *error) {
    return tg_driver_check(&gpu->driver, gpu->driver.cuCtxPushCurrent_v2(gpu->context), "use the GPU", error);
}

void tg_gpu_leave(const tg_gpu *gpu) {
    tg_cu_handle context;
    gpu->driver.cuCtxPopCurrent_v2(&context);
}

static bool start(tg_gpu *gpu, tg_error *error) {
    const tg_driver *driver = &gpu->driver;
    tg_cu_handle context = NULL, stream = NULL;
    if (!tg_driver_check(driver, driver->cuDevicePrimaryCtxRetain(&context, gpu->handle), "open the GPU", error))
        return false;
    gpu->context = context;
    if (!tg_gpu_enter(gpu, error)) return false;
    if (tg_driver_check(driver, driver->cuStreamCreate(&stream, 0), "create a stream", error))
        gpu->copies = (tg_staging){.driver = driver, .stream = stream};
    tg_gpu_leave(gpu);
    return gpu->copies.stream;
}

tg_gpu *tg_gpu_open(int ordinal, const tg_allocator *allocator, tg_error *error) {
    card c;
    if (find_supported_card(&c, ordinal, error) != TG_OK) return NULL;
    tg_gpu *gpu = tg_allocate(allocator, sizeof *gpu, error);
    if (!gpu) return NULL;
    *gpu = (tg_gpu){.device = {.ordinal = ordinal, .copy_to_host = tg_tensor_to_host},
                    .allocator = tg_allocator_or_default(allocator),
                    .driver = c.driver,
                    .handle = c.handle,
                    .most_blocks = c.most_blocks,
                    .multiprocessors = c.info.multiprocessors,
                    .memory_bytes = c.info.memory_bytes};
    memcpy(gpu->device.name, c.info.name, sizeof gpu->device.name);
    atomic_init(&gpu->references, 1);
    pthread_mutex_init(&gpu->mutex, NULL);
    pthread_mutex_init(&gpu->copy_mutex, NULL);
    if (start(gpu, error)) return gpu;
    tg_device_release(&gpu->device);
    return NULL;
}

tg_device *tg_device_open(const char *name, const tg_allocator *allocator, tg_error *error) {
    int ordinal;
    if (tg_device_parse(name, &ordinal, error) != TG_OK) return NULL;
    if (ordinal != TG_HOST) return (tg_device *)tg_gpu_open(ordinal, allocator, error);
    tg_error_set(error, TG_INVALID_ARGUMENT, "only a GPU can be opened: use cuda or cuda:N");
    return NULL;
}

tg_device *tg_device_retain(tg_device *device) {
    if (device) atomic_fetch_add_explicit(&tg_gpu_of(device)->references, 1, memory_order_relaxed);
    return device;
}

void tg_device_release(tg_device *device) {
    tg_gpu *gpu = tg_gpu_of(device);
    if (!gpu || atomic_fetch_sub_explicit(&gpu->references, 1, memory_order_acq_rel) > 1) return;
    tg_gpu_empty_pool(gpu);
    if (gpu->copies.stream && tg_gpu_enter(gpu, NULL)) {
        for (int i = 0; i < TG_GPU_MARKS; i++)
            if (gpu->marks[i].event) gpu->driver.cuEventDestroy_v2(gpu->marks[i].event);
        tg_staging_release(&gpu->copies);
        gpu->driver.cuStreamDestroy_v2(gpu->copies.stream);
        tg_gpu_leave(gpu);
    }
    if (gpu->context) gpu->driver.cuDevicePrimaryCtxRelease_v2(gpu->handle);
    pthread_mutex_destroy(&gpu->mutex);
    pthread_mutex_destroy(&gpu->copy_mutex);
    tg_deallocate(&gpu->allocator, gpu, sizeof *gpu);
}
