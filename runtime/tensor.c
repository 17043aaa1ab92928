/* Tensors. The data is a block of its own, of exactly its size, so that a guard page can follow it. */
#include "runtime/tensor.h"
#include "runtime/libc.h"

static size_t header_bytes(int rank) { return sizeof(tg_tensor) + (size_t)rank * sizeof(int64_t); }

static bool refuse_type(tg_dtype dtype, int rank, const int64_t *dims, const char *why, tg_error *error) {
    tg_error_set(error, TG_INVALID_ARGUMENT, "cannot make a tensor of type ");
    tg_error_append_type(error, dtype, rank, dims);
    tg_error_append(error, ": %s", why);
    return false;
}

static bool check_arguments(tg_dtype dtype, int rank, const int64_t *dims, tg_error *error) {
    if (!tg_dtype_size(dtype))
        tg_error_set(error, TG_INVALID_ARGUMENT, "cannot make a tensor: %d is not a dtype", (int)dtype);
    else if (rank < 0 || rank > TG_MAX_RANK)
        tg_error_set(error, TG_INVALID_ARGUMENT, "cannot make a tensor of rank %d: ranks go from 0 to %d", rank,
                     TG_MAX_RANK);
    else if (rank && !dims)
        tg_error_set(error, TG_INVALID_ARGUMENT, "cannot make a tensor of rank %d: its sizes are NULL", rank);
    else
        return true;
    return false;
}

/* An empty tensor's other sizes must multiply too, because strides are made from them. */
bool tg_tensor_measure(tg_dtype dtype, int rank, const int64_t *dims, size_t *out_size_bytes, tg_error *error) {
    ptrdiff_t size_bytes = (ptrdiff_t)tg_dtype_size(dtype);
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0) return refuse_type(dtype, rank, dims, "a size is negative", error);
        if (dims[axis] == 0)
            empty = true;
        else if (__builtin_mul_overflow(size_bytes, dims[axis], &size_bytes))
            return refuse_type(dtype, rank, dims, "its size overflows", error);
    }
    *out_size_bytes = empty ? 0 : (size_t)size_bytes;
    return true;
}

tg_tensor *tg_tensor_create_header(tg_dtype dtype, int rank, const int64_t *dims, const tg_allocator *allocator,
                                   tg_error *error) {
    size_t size_bytes;
    if (!check_arguments(dtype, rank, dims, error) || !tg_tensor_measure(dtype, rank, dims, &size_bytes, error))
        return NULL;
    tg_tensor *tensor = tg_allocate_zeros(allocator, header_bytes(rank), error);
    if (!tensor) return NULL;
    atomic_init(&tensor->references, 1);
    tensor->size_bytes = size_bytes;
    tensor->dtype = dtype;
    tensor->rank = rank;
    tensor->allocator = tg_allocator_or_default(allocator);
    for (int axis = 0; axis < rank; axis++) tensor->dims[axis] = dims[axis];
    return tensor;
}

tg_tensor *tg_tensor_allocate(tg_dtype dtype, int rank, const int64_t *dims, const tg_allocator *allocator,
                              tg_error *error) {
    tg_tensor *tensor = tg_tensor_create_header(dtype, rank, dims, allocator, error);
    if (!tensor) return NULL;
    tensor->data = tg_allocate(allocator, tensor->size_bytes, error);
    if (tensor->data) return tensor;
    tg_error_append(error, " for ");
    tg_error_append_type(error, dtype, rank, dims);
    tg_tensor_release(tensor);
    return NULL;
}

tg_tensor *tg_tensor_create(tg_dtype dtype, int rank, const int64_t *dims, const void *data,
                            const tg_allocator *allocator, tg_error *error) {
    tg_tensor *tensor = tg_tensor_allocate(dtype, rank, dims, allocator, error);
    if (!tensor) return NULL;
    if (data)
        memcpy(tensor->data, data, tensor->size_bytes);
    else
        memset(tensor->data, 0, tensor->size_bytes);
    if (!data || tg_tensor_keep_text(tensor, error)) return tensor;
    tg_tensor_release(tensor);
    return NULL;
}

tg_tensor *tg_tensor_wrap(tg_dtype dtype, int rank, const int64_t *dims, void *data, void (*release)(void *owner),
                          void *owner, const tg_allocator *allocator, tg_error *error) {
    tg_tensor *tensor = tg_tensor_create_header(dtype, rank, dims, allocator, error);
    if (!tensor) return NULL;
    if (tensor->size_bytes && (!data || (uintptr_t)data & (tg_dtype_alignment(dtype) - 1))) {
        refuse_type(dtype, rank, dims, data ? "its data is not aligned for one element" : "its data is NULL", error);
        tg_tensor_release(tensor);
        return NULL;
    }
    tensor->data = tensor->size_bytes ? data : tg_allocate(allocator, 0, error);
    tensor->wraps = tensor->is_foreign = true;
    tensor->release = release;
    tensor->owner = owner;
    return tensor;
}

tg_tensor *tg_tensor_retain(tg_tensor *tensor) {
    if (tensor) atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
    return tensor;
}

void tg_tensor_release(tg_tensor *tensor) {
    if (!tensor || atomic_fetch_sub_explicit(&tensor->references, 1, memory_order_acq_rel) > 1) return;
    if (!tensor->wraps) tg_deallocate(&tensor->allocator, tensor->data, tensor->size_bytes);
    for (int i = 0; i < TG_MOST_PARTS && tensor->parts[i]; i++) tg_tensor_release(tensor->parts[i]);
    tg_reusable_deinit(&tensor->text, &tensor->allocator);
    tg_reusable_deinit(&tensor->former_text, &tensor->allocator);
    if (tensor->release) tensor->release(tensor->owner);
    tg_deallocate(&tensor->allocator, tensor, header_bytes(tensor->rank));
}

tg_dtype tg_tensor_dtype(const tg_tensor *tensor) { return tensor ? tensor->dtype : TG_BOOL; }

int tg_tensor_rank(const tg_tensor *tensor) { return tensor ? tensor->rank : -1; }

const int64_t *tg_tensor_dims(const tg_tensor *tensor) { return tensor ? tensor->dims : NULL; }

int64_t tg_tensor_element_count(const tg_tensor *tensor) {
    return tensor ? (int64_t)(tensor->size_bytes / tg_dtype_size(tensor->dtype)) : 0;
}

size_t tg_tensor_size_bytes(const tg_tensor *tensor) { return tensor ? tensor->size_bytes : 0; }

tg_device *tg_tensor_device(const tg_tensor *tensor) { return tensor ? tensor->device : NULL; }

void *tg_tensor_data(const tg_tensor *tensor) {
    if (!tensor) return NULL;
    return tensor->fetch ? tensor->fetch(tensor->owner) : tensor->data;
}
