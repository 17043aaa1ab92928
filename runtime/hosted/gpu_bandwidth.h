/* What a GPU's memory can do, for a profile to compare kernels with. */
#ifndef TG_RUNTIME_HOSTED_GPU_BANDWIDTH_H
#define TG_RUNTIME_HOSTED_GPU_BANDWIDTH_H

#include <tengra/base.h>

/* Bytes read and written a second, by the driver's copy whose two sides total `size_bytes`. It is timed as a profile
 * times a kernel: alone between two events. Returns 0 on failure. */
double tg_gpu_copy_bandwidth(int ordinal, size_t size_bytes, const tg_allocator *allocator, tg_error *error);

#endif
