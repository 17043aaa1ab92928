/* GPUs, and tensors in their memory. Only the NVIDIA driver is needed, and only once one of these is called. */
#ifndef TENGRA_DEVICE_H
#define TENGRA_DEVICE_H

#include <tengra/tensor.h>

/* How many GPUs there are. If there are none, `error` says why. */
TG_API int tg_device_count(tg_error *error);

typedef struct tg_device_info {
    size_t size;     /* set by the caller, as in options */
    char name[24];   /* "cuda:0" */
    char model[256]; /* "NVIDIA H100 80GB HBM3" */
    int capability;  /* 90 for sm_90 */
    int multiprocessors;
    size_t memory_bytes;
    bool supported; /* sm_75 or later */
} tg_device_info;

/* Facts about a GPU, counting from 0. This takes none of its memory. */
TG_API tg_status tg_device_describe(int ordinal, tg_device_info *out_info, tg_error *error);

/* An open GPU, with a pool of its memory. It is reference-counted, threads may share it, and it lives on until its
 * tensors are gone; so must its allocator, which gives host memory only. Each program for a GPU has one: see
 * tg_program_device(). Tensors move freely between all that are open on the same card. */
typedef struct tg_device tg_device;

/* Opens "cuda" or "cuda:N". Returns NULL on failure. */
TG_API tg_device *tg_device_open(const char *name, const tg_allocator *allocator, tg_error *error);
/* Both accept NULL. */
TG_API tg_device *tg_device_retain(tg_device *device);
TG_API void tg_device_release(tg_device *device);
/* "cuda:N", or "cpu" for NULL. */
TG_API const char *tg_device_name(const tg_device *device);

/* Borrowed. NULL for a tensor on the host. Otherwise tg_tensor_data() is an address that only the GPU can read. */
TG_API tg_device *tg_tensor_device(const tg_tensor *tensor);

/* Each makes a new tensor with a copy of one that may be anywhere, or returns NULL. Copies wait for the runs that use
 * their tensors, and are complete when they return. */
TG_API tg_tensor *tg_tensor_to_device(const tg_tensor *tensor, tg_device *device, tg_error *error);
TG_API tg_tensor *tg_tensor_to_host(const tg_tensor *tensor, const tg_allocator *allocator, tg_error *error);
/* Copies between two tensors of one dtype and shape, wherever they are. They must not overlap. */
TG_API tg_status tg_tensor_copy(tg_tensor *to, const tg_tensor *from, tg_error *error);

/* As tg_tensor_wrap(), for the caller's memory on `device`. `release` is called once no run uses it any more. */
TG_API tg_tensor *tg_tensor_wrap_device(tg_dtype dtype, int rank, const int64_t *dims, void *address,
                                        void (*release)(void *owner), void *owner, tg_device *device, tg_error *error);

#endif
