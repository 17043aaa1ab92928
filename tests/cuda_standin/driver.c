/* Start-up, devices, contexts, handles and allocation. */
#include <pthread.h>

#include "tests/cuda_standin/driver.h"

enum { MAX_CONTEXT_DEPTH = 64 };

driver_state driver;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local context *context_stack[MAX_CONTEXT_DEPTH];
static _Thread_local int context_depth;

int lock_driver(void) { return pthread_mutex_lock(&lock); }

void unlock_driver(const int *held) {
    (void)held;
    pthread_mutex_unlock(&lock);
}

tg_standin_counters tg_standin_count(void) {
    LOCKED;
    return driver.counters;
}

uint64_t setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    return text && *text ? strtoull(text, NULL, 0) : fallback;
}

int cuInit(unsigned flags) {
    FALLIBLE;
    if (flags) return INVALID_VALUE;
    if (driver.initialised) return SUCCESS;
    uint64_t devices = setting("TENGRA_STANDIN_DEVICES", 1);
    if (!devices) return NO_DEVICE;
    if (devices > MAX_DEVICES) return INVALID_VALUE;
    driver.device_count = (int)devices;
    driver.sm = (int)setting("TENGRA_STANDIN_SM", 80);
    driver.memory_bytes = setting("TENGRA_STANDIN_MEMORY", UINT64_C(4) << 30);
    driver.order = setting("TENGRA_STANDIN_ORDER", 0);
    driver.prints_traffic = setting("TENGRA_STANDIN_TRAFFIC", 0);
    driver.multiprocessors = (int)setting("TENGRA_STANDIN_MULTIPROCESSORS", 4);
    for (int device = 0; device < driver.device_count; device++) driver.contexts[device].device = device;
    driver.initialised = true;
    return SUCCESS;
}

static result describe(int code, bool by_name, const char **out_text) {
    static const struct {
        int code;
        const char *name, *text;
    } results[] = {{SUCCESS, "CUDA_SUCCESS", "no error"},
#define X(name, code, text) {code, "CUDA_ERROR_" #name, text},
                   RESULTS(X)
#undef X
    };
    *out_text = NULL;
    for (int r = 0; r < COUNT(results); r++)
        if (results[r].code == code) *out_text = by_name ? results[r].name : results[r].text;
    return *out_text ? SUCCESS : INVALID_VALUE;
}

int cuGetErrorName(int code, const char **out_name) { return describe(code, true, out_name); }
int cuGetErrorString(int code, const char **out_text) { return describe(code, false, out_text); }

/* ---- Devices ---- */

static result check_device(int device) {
    return !driver.initialised                           ? NOT_INITIALIZED
           : device < 0 || device >= driver.device_count ? INVALID_DEVICE
                                                         : SUCCESS;
}

int cuDeviceGetCount(int *out_count) {
    FALLIBLE;
    TRY(check_device(0));
    *out_count = driver.device_count;
    return SUCCESS;
}

int cuDeviceGet(int *out_device, int ordinal) {
    FALLIBLE;
    TRY(check_device(ordinal));
    *out_device = ordinal;
    return SUCCESS;
}

int cuDeviceGetName(char *out_name, int bytes, int device) {
    FALLIBLE;
    TRY(check_device(device));
    if (bytes <= 0) return INVALID_VALUE;
    snprintf(out_name, bytes, "Stand-in for sm_%d", driver.sm);
    return SUCCESS;
}

int cuDeviceGetAttribute(int *out_value, int attribute, int device) {
    FALLIBLE;
    TRY(check_device(device));
    switch (attribute) {
    case TG_CU_MAX_GRID_X: *out_value = INT32_MAX; break;
    case TG_CU_MULTIPROCESSORS: *out_value = driver.multiprocessors; break;
    case TG_CU_CAPABILITY_MAJOR: *out_value = driver.sm / 10; break;
    case TG_CU_CAPABILITY_MINOR: *out_value = driver.sm % 10; break;
    default: return INVALID_VALUE;
    }
    return SUCCESS;
}

int cuDeviceTotalMem_v2(size_t *out_bytes, int device) {
    FALLIBLE;
    TRY(check_device(device));
    *out_bytes = driver.memory_bytes;
    return SUCCESS;
}

/* ---- Handles ---- */

void *new_object(context *c, object_kind kind, size_t bytes, void (*destroy)(object *)) {
    object *o = zeroed(bytes);
    *o = (object){c->objects, c, kind, destroy};
    return c->objects = o;
}

void *find_object(const void *handle, object_kind kind) {
    for (int device = 0; device < driver.device_count; device++)
        for (object *o = driver.contexts[device].objects; o; o = o->next)
            if (o == handle) return o->kind == kind ? o : NULL;
    return NULL;
}

void destroy_object(object *o) {
    object **link = &o->context->objects;
    while (*link != o) link = &(*link)->next;
    *link = o->next;
    if (o->destroy) o->destroy(o);
    free(o);
}

/* ---- Contexts ---- */

result current_context(context **out_context) {
    TRY(check_device(0));
    if (!context_depth) return INVALID_CONTEXT;
    context *c = *out_context = context_stack[context_depth - 1];
    return c->references ? c->sticky_error : CONTEXT_IS_DESTROYED;
}

int cuDevicePrimaryCtxRetain(tg_cu_handle *out_context, int device) {
    FALLIBLE;
    TRY(check_device(device));
    driver.contexts[device].references++;
    *out_context = &driver.contexts[device];
    return SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    LOCKED;
    TRY(check_device(device));
    context *c = &driver.contexts[device];
    if (!c->references) return INVALID_CONTEXT;
    if (--c->references) return SUCCESS;
    finish_context(c);
    while (c->objects) destroy_object(c->objects);
    release_device(device);
    *c = (context){.device = device, .resets = c->resets + 1};
    return SUCCESS;
}

int cuCtxPushCurrent_v2(tg_cu_handle handle) {
    FALLIBLE;
    TRY(check_device(0));
    if (!handle || context_depth == MAX_CONTEXT_DEPTH) return INVALID_VALUE;
    for (int device = 0; device < driver.device_count; device++) {
        if (handle != &driver.contexts[device]) continue;
        context_stack[context_depth++] = handle;
        return SUCCESS;
    }
    return INVALID_CONTEXT;
}

int cuCtxPopCurrent_v2(tg_cu_handle *out_context) {
    LOCKED;
    TRY(check_device(0));
    if (!context_depth) return INVALID_CONTEXT;
    context_depth--;
    if (out_context) *out_context = context_stack[context_depth];
    return SUCCESS;
}

/* ---- Memory ---- */

int cuMemAlloc_v2(tg_cu_address *out_address, size_t bytes) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    if (!bytes) return INVALID_VALUE;
    const allocation *a =
        bytes <= driver.memory_bytes - c->bytes_used ? allocate(DEVICE_MEMORY, c->device, bytes) : NULL;
    if (!a) return OUT_OF_MEMORY;
    c->bytes_used += bytes;
    driver.counters.allocations++;
    driver.counters.live_allocations++;
    *out_address = a->address;
    return SUCCESS;
}

/* As on hardware, it waits for the device. */
int cuMemFree_v2(tg_cu_address address) {
    LOCKED;
    context *c;
    TRY(current_context(&c));
    if (!address) return SUCCESS;
    allocation *a = find_allocation(address, 1);
    if (!a || a->address != address || a->kind != DEVICE_MEMORY) return INVALID_VALUE;
    context *owner = &driver.contexts[a->device];
    for (int device = 0; device < driver.device_count; device++) finish_context(&driver.contexts[device]);
    TRY(owner->sticky_error);
    owner->bytes_used -= a->bytes;
    driver.counters.live_allocations--;
    release(a);
    return SUCCESS;
}
