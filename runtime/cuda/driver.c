/* Loading the driver, and putting its error codes into words. */
#include "runtime/cuda/driver.h"
#include "runtime/libc.h"
#include "runtime/support.h"

static const struct {
    const char *name;
    size_t offset;
    bool is_needed;
} functions[] = {
#define TG_CU_NEEDED(name, ...) {#name, offsetof(tg_driver, name), true},
#define TG_CU_NEWER(name, ...) {#name, offsetof(tg_driver, name), false},
    TG_CU_FUNCTIONS(TG_CU_NEEDED) TG_CU_NEWER_FUNCTIONS(TG_CU_NEWER)
#undef TG_CU_NEEDED
#undef TG_CU_NEWER
};

static tg_status resolve(tg_driver *driver, void *library, tg_error *error) {
    for (int i = 0; i < TG_COUNT(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function && functions[i].is_needed)
            return tg_error_set(error, TG_DEVICE_ERROR, "the NVIDIA driver is too old: it has no %s",
                                functions[i].name);
        memcpy((char *)driver + functions[i].offset, (const void *)&function, sizeof function);
    }
    return TG_OK;
}

static tg_status start(const tg_driver *driver, tg_error *error) {
    int code = driver->cuInit(0), count = 0;
    if (code == TG_CU_STUB_LIBRARY)
        return tg_error_set(error, TG_DEVICE_ERROR, "no NVIDIA driver: libcuda.so.1 is only the CUDA toolkit's stub");
    if (!code) code = driver->cuDeviceGetCount(&count);
    if (code == TG_CU_NO_DEVICE || (!code && !count))
        return tg_error_set(error, TG_DEVICE_ERROR, "no CUDA device: the NVIDIA driver is installed, but sees no GPU");
    return tg_driver_check(driver, code, "start the NVIDIA driver", error) ? TG_OK : TG_DEVICE_ERROR;
}

tg_status tg_driver_load(tg_driver *out_driver, tg_error *error) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) return tg_error_set(error, TG_DEVICE_ERROR, "no NVIDIA driver: %s", dlerror());
    tg_status status = resolve(out_driver, library, error);
    dlclose(library);
    return status == TG_OK ? start(out_driver, error) : status;
}

bool tg_driver_check(const tg_driver *driver, int code, const char *action, tg_error *error) {
    if (!code) return true;
    if (code == TG_CU_OUT_OF_MEMORY) {
        tg_error_set(error, TG_OUT_OF_MEMORY, "out of GPU memory: cannot %s", action);
        return false;
    }
    const char *name = NULL, *text = NULL;
    if (driver->cuGetErrorName(code, &name) || driver->cuGetErrorString(code, &text))
        tg_error_set(error, TG_DEVICE_ERROR, "cannot %s: CUDA error %d", action, code);
    else
        tg_error_set(error, TG_DEVICE_ERROR, "cannot %s: %s (%s)", action, text, name);
    if (code == TG_CU_UNSUPPORTED_PTX_VERSION) tg_error_append(error, "; the NVIDIA driver is too old");
    return false;
}
