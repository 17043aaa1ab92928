/* GPU memory: a pool, because the driver takes about 100 us to allocate and waits for the whole GPU to free. */
#include "runtime/cuda/gpu.h"

enum {
    EMPTY_BYTES = 16, /* an empty buffer has an address too */
    MOST_POOLED = 256,
    POOLED_SHARE = 8, /* the pool keeps at most an eighth of the card from others */
    SLACK_SHARE = 4,  /* a buffer serves a request that is up to a quarter smaller */
};

static void destroy(tg_gpu_buffer *buffer, bool owns_memory) {
    tg_gpu *gpu = buffer->gpu;
    if (tg_gpu_enter(gpu, NULL)) {
        tg_gpu_await(buffer, NULL);
        if (buffer->event) gpu->driver.cuEventDestroy_v2(buffer->event);
        if (owns_memory) gpu->driver.cuMemFree_v2(tg_cu_address_of(buffer->address));
        tg_gpu_leave(gpu);
    }
    tg_gpu_forget_use(buffer);
    if (buffer->release) buffer->release(buffer->owner);
    tg_deallocate(&gpu->allocator, buffer, sizeof *buffer);
}

/* Frees the oldest buffers, until those that are left are within the limits. */
static void trim_pool(tg_gpu *gpu, int most_buffers, size_t most_bytes) {
    pthread_mutex_lock(&gpu->mutex);
    tg_gpu_buffer **link = &gpu->pooled, *surplus = NULL;
    while (*link) {
        tg_gpu_buffer *buffer = *link;
        if (most_buffers && buffer->size_bytes <= most_bytes) {
            most_buffers--;
            most_bytes -= buffer->size_bytes;
            link = &buffer->next;
        } else {
            *link = buffer->next;
            buffer->next = surplus;
            surplus = buffer;
        }
    }
    pthread_mutex_unlock(&gpu->mutex);
    while (surplus) {
        tg_gpu_buffer *next = surplus->next;
        destroy(surplus, true);
        surplus = next;
    }
}

void tg_gpu_empty_pool(tg_gpu *gpu) { trim_pool(gpu, 0, 0); }

static tg_gpu_buffer *take_pooled(tg_gpu *gpu, size_t size_bytes) {
    pthread_mutex_lock(&gpu->mutex);
    tg_gpu_buffer **best = NULL;
    for (tg_gpu_buffer **link = &gpu->pooled; *link; link = &(*link)->next) {
        size_t has = (*link)->size_bytes;
        bool fits = has >= size_bytes && has - size_bytes <= has / SLACK_SHARE;
        if (fits && (!best || has < (*best)->size_bytes)) best = link;
    }
    tg_gpu_buffer *buffer = best ? *best : NULL;
    if (buffer) *best = buffer->next;
    pthread_mutex_unlock(&gpu->mutex);
    return buffer;
}

/* Exactly the size, so that a sanitizer sees any overrun. */
static void *allocate_memory(tg_gpu *gpu, size_t size_bytes, tg_error *error) {
    if (!tg_gpu_enter(gpu, error)) return NULL;
    tg_cu_address address = 0;
    int code =
        size_bytes > TG_LARGEST_BLOCK_BYTES ? TG_CU_OUT_OF_MEMORY : gpu->driver.cuMemAlloc_v2(&address, size_bytes);
    if (code == TG_CU_OUT_OF_MEMORY && size_bytes <= TG_LARGEST_BLOCK_BYTES) {
        tg_gpu_empty_pool(gpu);
        code = gpu->driver.cuMemAlloc_v2(&address, size_bytes);
    }
    tg_gpu_leave(gpu);
    if (tg_driver_check(&gpu->driver, code, "allocate", error))
        return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): the driver's addresses are integers */
    if (code == TG_CU_OUT_OF_MEMORY) tg_error_append(error, " %zu bytes on %s", size_bytes, gpu->device.name);
    return NULL;
}

tg_gpu_buffer *tg_gpu_wrap(tg_gpu *gpu, void *address, tg_error *error) {
    tg_gpu_buffer *buffer = tg_allocate(&gpu->allocator, sizeof *buffer, error);
    if (!buffer) return NULL;
    *buffer = (tg_gpu_buffer){.gpu = gpu, .address = address};
    tg_device_retain(&gpu->device);
    return buffer;
}

void tg_gpu_unwrap(tg_gpu_buffer *buffer) {
    tg_gpu *gpu = buffer->gpu;
    destroy(buffer, false);
    tg_device_release(&gpu->device);
}

static tg_gpu_buffer *take(tg_gpu *gpu, size_t size_bytes, tg_error *error) {
    tg_gpu_buffer *buffer = take_pooled(gpu, size_bytes);
    if (buffer) {
        tg_device_retain(&gpu->device);
        return buffer;
    }
    buffer = tg_gpu_wrap(gpu, NULL, error);
    if (!buffer) return NULL;
    buffer->size_bytes = size_bytes;
    buffer->address = allocate_memory(gpu, size_bytes, error);
    if (buffer->address) return buffer;
    tg_gpu_unwrap(buffer);
    return NULL;
}

tg_gpu_buffer *tg_gpu_take(tg_gpu *gpu, size_t size_bytes, tg_budget *budget, tg_error *error) {
    if (!size_bytes) size_bytes = EMPTY_BYTES;
    if (!tg_budget_charge(budget, size_bytes, error)) return NULL;
    tg_gpu_buffer *buffer = take(gpu, size_bytes, error);
    if (!buffer) {
        tg_budget_refund(budget, size_bytes);
        return NULL;
    }
    buffer->budget = budget;
    buffer->charged_bytes = size_bytes;
    return buffer;
}

void tg_gpu_give_back(tg_gpu_buffer *buffer) {
    if (!buffer) return;
    tg_budget_refund(buffer->budget, buffer->charged_bytes);
    tg_gpu *gpu = buffer->gpu;
    pthread_mutex_lock(&gpu->mutex);
    buffer->next = gpu->pooled;
    gpu->pooled = buffer;
    pthread_mutex_unlock(&gpu->mutex);
    trim_pool(gpu, MOST_POOLED, gpu->memory_bytes / POOLED_SHARE);
    tg_device_release(&gpu->device);
}
