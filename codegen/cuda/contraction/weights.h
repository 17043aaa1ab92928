/* Constant weights that a GPU would read badly as they lie are packed when compiling: each column becomes a row of
 * whole 16-byte chunks, which ends in zeros. */
#ifndef TG_CODEGEN_CUDA_CONTRACTION_WEIGHTS_H
#define TG_CODEGEN_CUDA_CONTRACTION_WEIGHTS_H

#include "codegen/host/host.h"

bool tg_cuda_packs_weights(tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target);
/* What then stands for the right operand. */
tg_expr tg_cuda_packed_weights(tg_sizes *sizes, const tg_kernel *kernel);
/* The `repack` of tg_kernel_backend. */
tg_tensor *tg_cuda_repack(tg_host *host, const tg_launch *launch, int buffer);

#endif
