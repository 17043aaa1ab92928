/* Lending and borrowing tensors through DLPack. */
#include "runtime/hosted/dlpack.h"
#include "runtime/irregular.h"

#include "runtime/cuda/gpu.h"

static const struct {
    tg_dtype dtype;
    uint8_t code;
} codes[] = {
    {TG_BOOL, TG_DL_BOOL},   {TG_I8, TG_DL_INT},      {TG_I16, TG_DL_INT},      {TG_I32, TG_DL_INT},
    {TG_I64, TG_DL_INT},     {TG_U8, TG_DL_UINT},     {TG_U16, TG_DL_UINT},     {TG_U32, TG_DL_UINT},
    {TG_U64, TG_DL_UINT},    {TG_F16, TG_DL_FLOAT},   {TG_F32, TG_DL_FLOAT},    {TG_F64, TG_DL_FLOAT},
    {TG_BF16, TG_DL_BFLOAT}, {TG_C64, TG_DL_COMPLEX}, {TG_C128, TG_DL_COMPLEX},
};

enum { CODE_COUNT = sizeof codes / sizeof *codes };

static void *refuse(tg_error *error, tg_status status, const char *reason) {
    tg_error_set(error, status, "cannot share a tensor through DLPack: %s", reason);
    return NULL;
}

typedef struct loan {
    struct DLManagedTensorVersioned versioned;
    struct DLManagedTensor legacy;
    tg_tensor *tensor;
    int64_t strides_elems[TG_MAX_RANK];
} loan;

static void end_loan(loan *lent) {
    tg_tensor *tensor = lent->tensor;
    tg_deallocate(&tensor->allocator, lent, sizeof *lent);
    tg_tensor_release(tensor);
}

static void delete_versioned(struct DLManagedTensorVersioned *self) { end_loan(self->manager); }
static void delete_legacy(struct DLManagedTensor *self) { end_loan(self->manager); }

static bool settle(const tg_tensor *tensor, tg_error *error) {
    if (!tensor->device) return true;
    const tg_gpu *gpu = tg_gpu_of(tensor->device);
    if (!tg_gpu_enter(gpu, error)) return false;
    bool settled = tg_gpu_await(tg_gpu_buffer_of(tensor), error);
    tg_gpu_leave(gpu);
    return settled;
}

static loan *lend(tg_tensor *tensor, tg_error *error) {
    if (!tensor) return refuse(error, TG_INVALID_ARGUMENT, "it is NULL");
    if (!tg_tensor_expect_dense(tensor, "DLPack", error)) return NULL;
    int row = 0;
    while (row < CODE_COUNT && codes[row].dtype != tensor->dtype) row++;
    if (row == CODE_COUNT) return refuse(error, TG_UNSUPPORTED, "DLPack has no such dtype");
    if (!settle(tensor, error)) return NULL;
    loan *lent = tg_allocate(&tensor->allocator, sizeof *lent, error);
    if (!lent) return NULL;
    lent->tensor = tg_tensor_retain(tensor);
    uint64_t stride = 1; /* unsigned, since the sizes of an empty tensor may overflow it */
    for (int axis = tensor->rank - 1; axis >= 0; stride *= (uint64_t)tensor->dims[axis--])
        lent->strides_elems[axis] = (int64_t)stride;
    tg_dl_tensor described = {.data = tg_tensor_data(tensor),
                              .device_type = tensor->device ? TG_DL_CUDA : TG_DL_CPU,
                              .device_id = tensor->device ? tensor->device->ordinal : 0,
                              .rank = tensor->rank,
                              .code = codes[row].code,
                              .bits = (uint8_t)(8 * tg_dtype_size(tensor->dtype)),
                              .lanes = 1,
                              .dims = tensor->dims,
                              .strides_elems = lent->strides_elems};
    lent->versioned =
        (struct DLManagedTensorVersioned){TG_DL_MAJOR, 0, lent, delete_versioned, TG_DL_READ_ONLY, described};
    lent->legacy = (struct DLManagedTensor){described, lent, delete_legacy};
    return lent;
}

struct DLManagedTensorVersioned *tg_tensor_to_dlpack(tg_tensor *tensor, tg_error *error) {
    loan *lent = lend(tensor, error);
    return lent ? &lent->versioned : NULL;
}

struct DLManagedTensor *tg_tensor_to_legacy_dlpack(tg_tensor *tensor, tg_error *error) {
    loan *lent = lend(tensor, error);
    return lent ? &lent->legacy : NULL;
}

static bool is_row_major(const tg_dl_tensor *t) {
    bool dense = true;
    uint64_t stride = 1;
    for (int axis = t->rank - 1; t->strides_elems && axis >= 0; stride *= (uint64_t)t->dims[axis--]) {
        if (t->dims[axis] == 0) return true;
        dense &= t->dims[axis] == 1 || (uint64_t)t->strides_elems[axis] == stride;
    }
    return dense;
}

static tg_tensor *borrow(const tg_dl_tensor *t, void (*give_back)(void *), void *managed, const tg_allocator *allocator,
                         tg_error *error) {
    int row = 0;
    while (row < CODE_COUNT && (codes[row].code != t->code || 8 * tg_dtype_size(codes[row].dtype) != t->bits)) row++;
    if (row == CODE_COUNT || t->lanes != 1) return refuse(error, TG_INVALID_ARGUMENT, "Tengra has no such dtype");
    tg_dtype dtype = codes[row].dtype;
    size_t size_bytes;
    if (!tg_tensor_measure(dtype, t->rank, t->dims, &size_bytes, error)) return NULL;
    if (!is_row_major(t)) return refuse(error, TG_UNSUPPORTED, "it is not dense and row-major");
    char *data = t->data ? (char *)t->data + t->offset_bytes : NULL;
    if ((uintptr_t)data % (tg_dtype_size(dtype) / (t->code == TG_DL_COMPLEX ? 2 : 1)))
        return refuse(error, TG_UNSUPPORTED, "it is not aligned");
    if (t->device_type == TG_DL_CPU || t->device_type == TG_DL_CUDA_HOST)
        return tg_tensor_wrap(dtype, t->rank, t->dims, data, give_back, managed, allocator, error);
    if (t->device_type != TG_DL_CUDA && t->device_type != TG_DL_CUDA_MANAGED)
        return refuse(error, TG_INVALID_ARGUMENT, "it is on neither the CPU nor a CUDA device");
    tg_gpu *gpu = tg_gpu_open(t->device_id, allocator, error);
    if (!gpu) return NULL;
    tg_device *device = &gpu->device;
    tg_tensor *tensor = tg_tensor_wrap_device(dtype, t->rank, t->dims, data, give_back, managed, device, error);
    tg_device_release(device);
    return tensor;
}

static void give_back_versioned(void *owner) {
    struct DLManagedTensorVersioned *managed = owner;
    if (managed->deleter) managed->deleter(managed);
}

static void give_back_legacy(void *owner) {
    struct DLManagedTensor *managed = owner;
    if (managed->deleter) managed->deleter(managed);
}

tg_tensor *tg_tensor_from_dlpack(struct DLManagedTensorVersioned *managed, const tg_allocator *allocator,
                                 tg_error *error) {
    if (!managed) return refuse(error, TG_INVALID_ARGUMENT, "it is NULL");
    if (managed->major != TG_DL_MAJOR) return refuse(error, TG_INVALID_ARGUMENT, "its version is not 1.x");
    return borrow(&managed->tensor, give_back_versioned, managed, allocator, error);
}

tg_tensor *tg_tensor_from_legacy_dlpack(struct DLManagedTensor *managed, const tg_allocator *allocator,
                                        tg_error *error) {
    if (!managed) return refuse(error, TG_INVALID_ARGUMENT, "it is NULL");
    return borrow(&managed->tensor, give_back_legacy, managed, allocator, error);
}
