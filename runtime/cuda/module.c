/* Loading a program onto a GPU: the driver compiles its PTX, and its constants are uploaded, once. */
#include "runtime/cuda/module.h"

static bool compile(tg_gpu_module *module, const tg_driver *driver, const char *ptx, tg_error *error) {
    char log[sizeof error->message] = "";
    int options[] = {TG_CU_JIT_ERROR_LOG, TG_CU_JIT_ERROR_LOG_BYTES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers in place of pointers */
    void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
    tg_cu_handle handle = NULL;
    int code = driver->cuModuleLoadDataEx(&handle, ptx, TG_COUNT(options), options, values);
    if (tg_driver_check(driver, code, "load the program onto the GPU", error))
        module->handle = handle;
    else if (log[0])
        tg_error_append(error, "\n%s", log);
    return !code;
}

static bool find_kernel(tg_gpu_module *module, const tg_driver *driver, const tg_device_kernel *kernel,
                        tg_cu_handle *out_function, tg_error *error) {
    int code = driver->cuModuleGetFunction(out_function, module->handle, kernel->name);
    if (!code && kernel->shared_bytes)
        code = driver->cuFuncSetAttribute(*out_function, TG_CU_MAX_DYNAMIC_SHARED_BYTES, kernel->shared_bytes);
    if (!tg_driver_check(driver, code, "prepare a kernel", error))
        tg_error_append(error, ": %s, with %d bytes of shared memory", kernel->name, kernel->shared_bytes);
    return !code;
}

static bool load_kernels(tg_gpu_module *module, const tg_driver *driver, const tg_device_code *code, tg_error *error) {
    bool loaded = !code->kernel_count || compile(module, driver, code->ptx, error);
    for (int i = 0; loaded && i < code->kernel_count; i++)
        loaded = find_kernel(module, driver, &code->kernels[i], &module->functions[i], error);
    return loaded;
}

/* The ring is not kept, so for a few constants it would cost more than it saves. */
static bool upload_constants(tg_gpu_module *module, tg_gpu *gpu, tg_tensor *const *constants, bool pins,
                             tg_error *error) {
    enum { WORTH_A_RING_BYTES = 1 << 20 };
    tg_staging *copies = &gpu->copies;
    size_t total_bytes = 0;
    for (int i = 0; i < module->constant_count; i++) total_bytes += constants[i]->size_bytes;
    copies->uses_ring = pins && total_bytes >= WORTH_A_RING_BYTES;
    bool queued = tg_staging_expect(copies, total_bytes, error);
    for (int i = 0; queued && i < module->constant_count; i++) {
        const tg_tensor *constant = constants[i];
        tg_gpu_buffer *buffer = module->constants[i] = tg_gpu_take(gpu, constant->size_bytes, NULL, error);
        queued = buffer && tg_staging_copy(copies, TG_UPLOAD, buffer->address, tg_tensor_data(constant),
                                           constant->size_bytes, error);
    }
    bool done = tg_staging_finish(copies, queued ? error : NULL) && queued;
    tg_staging_release(copies);
    copies->uses_ring = pins; /* for the program's tensors */
    return done;
}

static bool load(tg_gpu_module *module, tg_gpu *gpu, const tg_program_parts *parts, tg_error *error) {
    if (!tg_gpu_enter(gpu, error)) return false;
    bool loaded =
        load_kernels(module, &gpu->driver, parts->device, error) &&
        upload_constants(module, gpu, parts->constants, tg_tries(parts->device->experiments, TG_TRY_PINNED), error);
    tg_gpu_leave(gpu);
    return loaded;
}

tg_loaded *tg_gpu_load(const tg_program_parts *parts, const tg_allocator *allocator, tg_error *error) {
    tg_gpu *gpu = tg_gpu_open(parts->device->ordinal, allocator, error);
    if (!gpu) return NULL;
    int kernel_count = parts->device->kernel_count;
    size_t size_bytes = sizeof(tg_gpu_module) + (size_t)(kernel_count + parts->constant_count) * sizeof(void *);
    tg_gpu_module *module = tg_allocate_zeros(allocator, size_bytes, error);
    if (!module) {
        tg_device_release(&gpu->device);
        return NULL;
    }
    module->loaded = (tg_loaded){&tg_cuda_backend, &gpu->device};
    module->functions = (tg_cu_handle *)(module + 1);
    module->constants = (tg_gpu_buffer **)(module->functions + kernel_count);
    module->constant_count = parts->constant_count;
    module->size_bytes = size_bytes;
    if (load(module, gpu, parts, error)) return &module->loaded;
    tg_gpu_unload(&module->loaded);
    return NULL;
}

/* Every context has waited for its stream by now. */
void tg_gpu_unload(tg_loaded *loaded) {
    tg_gpu_module *module = (tg_gpu_module *)loaded;
    tg_gpu *gpu = tg_gpu_of(loaded->device);
    if (module->handle && tg_gpu_enter(gpu, NULL)) {
        gpu->driver.cuModuleUnload(module->handle);
        tg_gpu_leave(gpu);
    }
    for (int i = 0; i < module->constant_count; i++) tg_gpu_give_back(module->constants[i]);
    tg_deallocate(&gpu->allocator, module, module->size_bytes);
    tg_device_release(&gpu->device);
}
