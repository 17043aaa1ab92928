/* The part of the CUDA Driver API that Tengra calls. It is declared by hand and loaded at run time, so one build works
 * with or without a GPU, and needs no CUDA headers. */
#ifndef TG_RUNTIME_CUDA_DRIVER_H
#define TG_RUNTIME_CUDA_DRIVER_H

#include <tengra/base.h>

typedef uint64_t tg_cu_address;
typedef void *tg_cu_handle; /* a context, module, function, stream, event, graph or node */
typedef struct tg_cu_tensor_map {
    _Alignas(128) uint64_t opaque[16];
} tg_cu_tensor_map;

/* The first version, which the graph functions with no suffix take. */
typedef struct tg_cu_kernel_node {
    tg_cu_handle function;
    unsigned grid[3], block[3], shared_bytes;
    void **parameters, **extra;
} tg_cu_kernel_node;

enum {
    TG_CU_OUT_OF_MEMORY = 2,
    TG_CU_STUB_LIBRARY = 34,
    TG_CU_NO_DEVICE = 100,
    TG_CU_UNSUPPORTED_PTX_VERSION = 222,
};
enum { TG_CU_MAX_GRID_X = 5, TG_CU_MULTIPROCESSORS = 16, TG_CU_CAPABILITY_MAJOR = 75, TG_CU_CAPABILITY_MINOR = 76 };
enum { TG_CU_MAX_DYNAMIC_SHARED_BYTES = 8 };
enum { TG_CU_JIT_ERROR_LOG = 5, TG_CU_JIT_ERROR_LOG_BYTES = 6 };
enum { TG_CU_EVENT_WITHOUT_TIMING = 2 };
enum { TG_CU_MAPPED_FOR_DEVICE = 2 };
enum { TG_CU_POINTER_MEMORY_TYPE = 2, TG_CU_HOST_MEMORY = 1 };
enum { TG_CU_NOT_INTERLEAVED = 0, TG_CU_SWIZZLE_128_BYTES = 3, TG_CU_PROMOTE_128_BYTES = 2, TG_CU_FILL_ZEROS = 0 };
/* Two handles that name no stream of their own: 1 is the default stream, and this is the calling thread's. */
enum { TG_CU_STREAM_PER_THREAD = 2 };

/* Name and parameters; each returns 0 or an error code. Where a name ends in _v2, the plain one is an older ABI. */
#define TG_CU_FUNCTIONS(X)                                                                                         \
    X(cuInit, unsigned)                                                                                            \
    X(cuGetErrorName, int, const char **)                                                                          \
    X(cuGetErrorString, int, const char **)                                                                        \
    X(cuDeviceGetCount, int *)                                                                                     \
    X(cuDeviceGet, int *, int)                                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                                           \
    X(cuDeviceGetAttribute, int *, int, int)                                                                       \
    X(cuDeviceTotalMem_v2, size_t *, int)                                                                          \
    X(cuDevicePrimaryCtxRetain, tg_cu_handle *, int)                                                               \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                                           \
    X(cuCtxPushCurrent_v2, tg_cu_handle)                                                                           \
    X(cuCtxPopCurrent_v2, tg_cu_handle *)                                                                          \
    X(cuMemAlloc_v2, tg_cu_address *, size_t)                                                                      \
    X(cuMemFree_v2, tg_cu_address)                                                                                 \
    X(cuMemHostAlloc, void **, size_t, unsigned)                                                                   \
    X(cuMemFreeHost, void *)                                                                                       \
    X(cuMemHostGetDevicePointer_v2, tg_cu_address *, void *, unsigned)                                             \
    X(cuPointerGetAttributes, unsigned, int *, void **, tg_cu_address)                                             \
    X(cuMemcpyHtoDAsync_v2, tg_cu_address, const void *, size_t, tg_cu_handle)                                     \
    X(cuMemcpyDtoHAsync_v2, void *, tg_cu_address, size_t, tg_cu_handle)                                           \
    X(cuMemcpyDtoDAsync_v2, tg_cu_address, tg_cu_address, size_t, tg_cu_handle)                                    \
    X(cuModuleLoadDataEx, tg_cu_handle *, const void *, unsigned, int *, void **)                                  \
    X(cuModuleUnload, tg_cu_handle)                                                                                \
    X(cuModuleGetFunction, tg_cu_handle *, tg_cu_handle, const char *)                                             \
    X(cuFuncSetAttribute, tg_cu_handle, int, int)                                                                  \
    X(cuLaunchKernel, tg_cu_handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      tg_cu_handle, void **, void **)                                                                              \
    X(cuStreamCreate, tg_cu_handle *, unsigned)                                                                    \
    X(cuStreamDestroy_v2, tg_cu_handle)                                                                            \
    X(cuStreamSynchronize, tg_cu_handle)                                                                           \
    X(cuStreamWaitEvent, tg_cu_handle, tg_cu_handle, unsigned)                                                     \
    X(cuStreamIsCapturing, tg_cu_handle, int *)                                                                    \
    X(cuGraphCreate, tg_cu_handle *, unsigned)                                                                     \
    X(cuGraphDestroy, tg_cu_handle)                                                                                \
    X(cuGraphAddKernelNode, tg_cu_handle *, tg_cu_handle, const tg_cu_handle *, size_t, const tg_cu_kernel_node *) \
    X(cuGraphInstantiateWithFlags, tg_cu_handle *, tg_cu_handle, unsigned long long)                               \
    X(cuGraphExecKernelNodeSetParams, tg_cu_handle, tg_cu_handle, const tg_cu_kernel_node *)                       \
    X(cuGraphExecDestroy, tg_cu_handle)                                                                            \
    X(cuGraphLaunch, tg_cu_handle, tg_cu_handle)                                                                   \
    X(cuEventCreate, tg_cu_handle *, unsigned)                                                                     \
    X(cuEventDestroy_v2, tg_cu_handle)                                                                             \
    X(cuEventRecord, tg_cu_handle, tg_cu_handle)                                                                   \
    X(cuEventSynchronize, tg_cu_handle)                                                                            \
    X(cuEventElapsedTime, float *, tg_cu_handle, tg_cu_handle)

/* Drivers before 525 lack these, which are then NULL. */
#define TG_CU_NEWER_FUNCTIONS(X)                                                                             \
    X(cuTensorMapEncodeTiled, tg_cu_tensor_map *, int, unsigned, void *, const uint64_t *, const uint64_t *, \
      const unsigned *, const unsigned *, int, int, int, int)

typedef struct tg_driver {
#define TG_CU_FIELD(name, ...) int (*name)(__VA_ARGS__);
    TG_CU_FUNCTIONS(TG_CU_FIELD)
    TG_CU_NEWER_FUNCTIONS(TG_CU_FIELD)
#undef TG_CU_FIELD
} tg_driver;

/* Finds the functions and starts the driver. Its library stays loaded for good, as it starts threads of its own. */
tg_status tg_driver_load(tg_driver *out_driver, tg_error *error);

/* Whether `code` is success. If not, the message says "cannot `action`", and why. */
bool tg_driver_check(const tg_driver *driver, int code, const char *action, tg_error *error);

static inline tg_cu_address tg_cu_address_of(const void *pointer) { return (uintptr_t)pointer; }

#endif
