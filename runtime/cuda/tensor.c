/* Tensors on a GPU, and copies between any two places. Such a tensor's owner is its buffer. */
#include "runtime/cuda/gpu.h"
#include "runtime/irregular.h"

static void give_back(void *buffer) { tg_gpu_give_back(buffer); }

static void unwrap(void *buffer) { tg_gpu_unwrap(buffer); }

static tg_tensor *place(tg_tensor *tensor, tg_gpu_buffer *buffer, void (*release)(void *)) {
    if (!buffer) {
        tg_tensor_release(tensor);
        return NULL;
    }
    tensor->device = &buffer->gpu->device;
    tensor->data = buffer->address;
    tensor->wraps = true;
    tensor->release = release;
    tensor->owner = buffer;
    return tensor;
}

tg_tensor *tg_gpu_tensor(tg_gpu *gpu, tg_dtype dtype, int rank, const int64_t *dims, tg_budget *budget,
                         tg_error *error) {
    tg_tensor *tensor = tg_tensor_create_header(dtype, rank, dims, &gpu->allocator, error);
    return tensor ? place(tensor, tg_gpu_take(gpu, tensor->size_bytes, budget, error), give_back) : NULL;
}

static bool is_given(const void *argument, const char *action, const char *name, tg_error *error) {
    if (!argument) tg_error_set(error, TG_INVALID_ARGUMENT, "cannot %s a tensor: the %s is NULL", action, name);
    return argument;
}

tg_tensor *tg_tensor_wrap_device(tg_dtype dtype, int rank, const int64_t *dims, void *address,
                                 void (*release)(void *owner), void *owner, tg_device *device, tg_error *error) {
    if (!is_given(device, "wrap", "device", error)) return NULL;
    if (dtype == TG_STRING) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "cannot wrap strings on a GPU: they stay on the host");
        return NULL;
    }
    tg_gpu *gpu = tg_gpu_of(device);
    tg_tensor *tensor = tg_tensor_wrap(dtype, rank, dims, address, NULL, NULL, &gpu->allocator, error);
    if (!tensor) return NULL;
    tg_gpu_buffer *buffer = tg_gpu_wrap(gpu, tensor->data, error);
    if (buffer) {
        buffer->release = release;
        buffer->owner = owner;
    }
    return place(tensor, buffer, unwrap);
}

static bool await(const tg_tensor *tensor, tg_error *error) {
    return !tensor->device || tg_gpu_await(tg_gpu_buffer_of(tensor), error);
}

/* Each of the two is on the host or on `device`'s card. */
static bool transfer(tg_device *device, tg_tensor *to, const tg_tensor *from, size_t offset_bytes, tg_error *error) {
    tg_gpu *gpu = tg_gpu_of(device);
    tg_direction direction = !from->device ? TG_UPLOAD : !to->device ? TG_DOWNLOAD : TG_ON_DEVICE;
    if (!tg_gpu_enter(gpu, error)) return false;
    const char *source = (const char *)tg_tensor_data(from) + offset_bytes;
    bool done = await(to, error) && await(from, error);
    if (done) {
        pthread_mutex_lock(&gpu->copy_mutex);
        bool queued = tg_staging_copy(&gpu->copies, direction, to->data, source, to->size_bytes, error);
        done = tg_staging_finish(&gpu->copies, queued ? error : NULL) && queued;
        pthread_mutex_unlock(&gpu->copy_mutex);
    }
    tg_gpu_leave(gpu);
    return done;
}

bool tg_tensor_download(const tg_tensor *tensor, size_t offset_bytes, void *to, size_t size_bytes) {
    return transfer(tensor->device, &(tg_tensor){.data = to, .size_bytes = size_bytes}, tensor, offset_bytes, NULL);
}

/* Not every pair of cards can reach each other. */
static bool copy_through_host(tg_tensor *to, const tg_tensor *from, tg_error *error) {
    tg_device *source = from->device, *target = to->device;
    tg_tensor *between = tg_tensor_allocate(from->dtype, from->rank, from->dims, &to->allocator, error);
    bool done = between && transfer(source, between, from, 0, error) && transfer(target, to, between, 0, error);
    tg_tensor_release(between);
    return done;
}

static bool copy(tg_tensor *to, const tg_tensor *from, tg_error *error) {
    if (to == from) return true;
    if (to->device && from->device && to->device->ordinal != from->device->ordinal)
        return copy_through_host(to, from, error);
    tg_device *device = to->device ? to->device : from->device;
    if (device) return transfer(device, to, from, 0, error);
    memcpy(to->data, tg_tensor_data(from), to->size_bytes);
    return tg_tensor_keep_text(to, error);
}

static bool have_one_type(const tg_tensor *to, const tg_tensor *from, tg_error *error) {
    if (to->dtype == from->dtype && to->rank == from->rank && tg_tensor_has_dims(to, from->dims)) return true;
    tg_error_set(error, TG_INVALID_ARGUMENT, "cannot copy ");
    tg_error_append_type(error, from->dtype, from->rank, from->dims);
    tg_error_append(error, " into ");
    tg_error_append_type(error, to->dtype, to->rank, to->dims);
    return false;
}

tg_status tg_tensor_copy(tg_tensor *to, const tg_tensor *from, tg_error *error) {
    tg_error unread;
    if (!error) error = &unread;
    bool done = is_given(to, "copy", "target", error) && is_given(from, "copy", "source", error) &&
                tg_tensor_expect_dense(to, "a copy", error) && tg_tensor_expect_dense(from, "a copy", error) &&
                have_one_type(to, from, error) && copy(to, from, error);
    return done ? TG_OK : error->status;
}

static tg_tensor *fill(tg_tensor *fresh, const tg_tensor *from, tg_error *error) {
    if (fresh && copy(fresh, from, error)) return fresh;
    tg_tensor_release(fresh);
    return NULL;
}

static tg_tensor *download(const tg_tensor *part, const void *allocator, tg_error *error) {
    return fill(tg_tensor_allocate(part->dtype, part->rank, part->dims, allocator, error), part, error);
}

static tg_tensor *upload(const tg_tensor *part, const void *device, tg_error *error) {
    if (part->dtype == TG_STRING) return download(part, &tg_gpu_of((tg_device *)device)->allocator, error);
    return fill(tg_gpu_tensor(tg_gpu_of((tg_device *)device), part->dtype, part->rank, part->dims, NULL, error), part,
                error);
}

tg_tensor *tg_tensor_to_device(const tg_tensor *tensor, tg_device *device, tg_error *error) {
    if (!is_given(tensor, "copy", "source", error) || !is_given(device, "copy", "device", error)) return NULL;
    return tg_tensor_convert_parts(tensor, upload, device, error);
}

tg_tensor *tg_tensor_to_host(const tg_tensor *tensor, const tg_allocator *allocator, tg_error *error) {
    return is_given(tensor, "copy", "source", error) ? tg_tensor_convert_parts(tensor, download, allocator, error)
                                                     : NULL;
}
