/* What code on a GPU can do beyond computing: know where it is, share memory, and talk to its warp. */
#ifndef TG_CODEGEN_CUDA_DEVICE_H
#define TG_CODEGEN_CUDA_DEVICE_H

#include "codegen/llvm/emit.h"
#include "runtime/program.h"

enum { TG_WARP = 32, TG_ACCESS_BYTES = 16 };

/* Adds an entry point, and moves the builder to its start. `parameters` are the types of its words. */
LLVMValueRef tg_emit_device_entry(tg_emitter *e, const tg_device_kernel *kernel, const LLVMTypeRef *parameters);
/* Has the current entry take all the registers that leave room for that many blocks on a multiprocessor. */
void tg_budget_registers(tg_emitter *e, int blocks);
/* Inline PTX that may touch any memory, and stays in order with other such statements. Its operands are $0 and up, the
 * results first, and `constraints` has LLVM's letter for each. */
LLVMValueRef tg_emit_ptx(tg_emitter *e, LLVMTypeRef result, const char *text, const char *constraints,
                         LLVMValueRef *arguments, int count);

/* Grids and blocks have one dimension. All are i64. */
LLVMValueRef tg_emit_block_number(tg_emitter *e);
LLVMValueRef tg_emit_block_count(tg_emitter *e);
LLVMValueRef tg_emit_thread_number(tg_emitter *e);

/* The start of the block's shared memory, aligned to 16 bytes, in its own address space. */
LLVMValueRef tg_emit_shared_memory(tg_emitter *e);
/* Every thread of the block must reach it. */
void tg_emit_barrier(tg_emitter *e);
/* The same for the lanes of a warp. */
void tg_emit_warp_barrier(tg_emitter *e);
/* The scalar of the lane whose number differs by the bits of `distance`. Every lane of the warp must reach it. */
LLVMValueRef tg_emit_exchange(tg_emitter *e, LLVMValueRef value, int distance);
/* Likewise, that of the lane that the low five bits of `lane` name; and an i32 with a bit for each lane's condition. */
LLVMValueRef tg_emit_from_lane(tg_emitter *e, LLVMValueRef value, LLVMValueRef lane);
LLVMValueRef tg_emit_ballot(tg_emitter *e, LLVMValueRef condition);

/* For an i32 or i64 that other threads use at the same time. Each access is whole, and orders no other. The first two
 * take global memory only, and the last gives the old value. */
LLVMValueRef tg_emit_relaxed_load(tg_emitter *e, LLVMTypeRef word, LLVMValueRef address);
void tg_emit_relaxed_store(tg_emitter *e, LLVMValueRef value, LLVMValueRef address);
LLVMValueRef tg_emit_atomic(tg_emitter *e, LLVMAtomicRMWBinOp op, LLVMValueRef address, LLVMValueRef value);

#endif
