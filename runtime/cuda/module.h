/* A program on a GPU: its kernels and its constants, which all its contexts share. */
#ifndef TG_RUNTIME_CUDA_MODULE_H
#define TG_RUNTIME_CUDA_MODULE_H

#include "runtime/cuda/gpu.h"

typedef struct tg_gpu_module {
    tg_loaded loaded;
    tg_cu_handle handle;
    tg_cu_handle *functions;
    tg_gpu_buffer **constants;
    int constant_count;
    size_t size_bytes; /* of this struct and the arrays above, which follow it */
} tg_gpu_module;

tg_loaded *tg_gpu_load(const tg_program_parts *parts, const tg_allocator *allocator, tg_error *error);
void tg_gpu_unload(tg_loaded *loaded);

#endif
