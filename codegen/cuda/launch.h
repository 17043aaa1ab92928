/* The GPU back end: kernels go into a module of their own, and the host program launches them through the runtime. */
#ifndef TG_CODEGEN_CUDA_LAUNCH_H
#define TG_CODEGEN_CUDA_LAUNCH_H

#include "codegen/cuda/schedule.h"
#include "codegen/host/host.h"
#include "runtime/program.h"

typedef struct tg_cuda_emitter {
    tg_kernel_backend backend;
    tg_emitter *device;
    TG_LIST(tg_device_kernel) entries; /* in the order that the host program numbers them */
    int first_scratch_slot, slot_count;
} tg_cuda_emitter;

/* Scratch memory takes the slots after the `slot_count` of the memory plan. */
tg_cuda_emitter *tg_cuda_emitter_create(tg_arena *arena, const tg_target *target, int slot_count);
/* Returns its number. Variants share the launches that have the same name. */
int tg_cuda_define_entry(tg_cuda_emitter *cuda, tg_sizes *sizes, const tg_kernel *kernel,
                         const tg_cuda_variant *variant);
/* As in tg_kernel_backend. */
int tg_cuda_define_check_kernel(tg_host *host);
int tg_cuda_define_loop_kernels(tg_host *host, const tg_counted_loop *loop);

#endif
