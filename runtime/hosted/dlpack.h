/* DLPack's structs, as version 1.0 of its specification lays them out. */
#ifndef TG_RUNTIME_HOSTED_DLPACK_H
#define TG_RUNTIME_HOSTED_DLPACK_H

#include <tengra/dlpack.h>

enum { TG_DL_CPU = 1, TG_DL_CUDA = 2, TG_DL_CUDA_HOST = 3, TG_DL_CUDA_MANAGED = 13 };
enum { TG_DL_INT = 0, TG_DL_UINT = 1, TG_DL_FLOAT = 2, TG_DL_BFLOAT = 4, TG_DL_COMPLEX = 5, TG_DL_BOOL = 6 };
enum { TG_DL_MAJOR = 1, TG_DL_READ_ONLY = 1 };

typedef struct tg_dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *dims;
    int64_t *strides_elems; /* NULL for row-major */
    uint64_t offset_bytes;
} tg_dl_tensor;

struct DLManagedTensor {
    tg_dl_tensor tensor;
    void *manager;
    void (*deleter)(struct DLManagedTensor *self);
};

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    tg_dl_tensor tensor;
};

#endif
