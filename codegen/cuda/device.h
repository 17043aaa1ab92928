/* What code on a GPU can do beyond computing: know where it is, share memory, and talk to its warp. */
#ifndef TG_CODEGEN_CUDA_DEVICE_H
#define TG_CODEGEN_CUDA_DEVICE_H

#include "codegen/llvm/emit.h"

enum { TG_WARP = 32, TG_ACCESS_BYTES = 16 };

/* Adds an entry point, and moves the builder to its start. It is always launched with exactly `threads`. */
LLVMValueRef tg_emit_device_entry(tg_emitter *e, const char *name, LLVMTypeRef *parameters, int count, int threads);

/* Grids and blocks have one dimension. Both are i64. */
LLVMValueRef tg_emit_block_number(tg_emitter *e);
LLVMValueRef tg_emit_thread_number(tg_emitter *e);

/* The start of the block's shared memory, aligned to 16 bytes, in its own address space. */
LLVMValueRef tg_emit_shared_memory(tg_emitter *e);
/* Every thread of the block must reach it. */
void tg_emit_barrier(tg_emitter *e);
/* The scalar of the lane whose number differs by the bits of `distance`. Every lane of the warp must reach it. */
LLVMValueRef tg_emit_exchange(tg_emitter *e, LLVMValueRef value, int distance);

#endif
