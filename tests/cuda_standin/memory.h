/* Device memory. Its addresses are not valid on the host, and each names its allocation, so that a stray one is
 * caught however far it strays. */
#ifndef TG_TESTS_CUDA_STANDIN_MEMORY_H
#define TG_TESTS_CUDA_STANDIN_MEMORY_H

#include "tests/cuda_standin/common.h"

/* Where the other state spaces lie among generic addresses. */
#define WINDOW_BYTES (UINT64_C(1) << 32)
#define SHARED_WINDOW (UINT64_C(1) << 52)
#define LOCAL_WINDOW (SHARED_WINDOW + WINDOW_BYTES)
#define PARAMETER_WINDOW (LOCAL_WINDOW + WINDOW_BYTES)

typedef enum { DEVICE_MEMORY, PINNED_MEMORY, GLOBAL_VARIABLE, CONSTANT_VARIABLE } memory_kind;

typedef struct {
    uint64_t address, bytes;
    uint8_t *host;
    memory_kind kind;
    int device;
} allocation;

/* Poisoned. NULL if the host cannot hold it. */
allocation *allocate(memory_kind kind, int device, uint64_t bytes);
void release(allocation *a);
/* Releases what cuMemAlloc() gave out. */
void release_device(int device);
/* The allocation that holds the whole range, or NULL. */
allocation *find_allocation(uint64_t address, uint64_t bytes);

#endif
