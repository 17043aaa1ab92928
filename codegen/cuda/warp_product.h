/* A warp's products on the tensor cores. One mma.sync adds the product of 16 rows and 8 columns, over 32 bytes of
 * depth, to four sums in each lane. Counted in bytes, f16, bf16 and TF32 lay out their operands alike: a register holds
 * a quarter of a 16-byte chunk, and a warp's 32 registers, a "matrix", are one chunk of each of 8 lines. A lane's four
 * sums are two neighbours in a row, and the two that are eight rows below. */
#ifndef TG_CODEGEN_CUDA_WARP_PRODUCT_H
#define TG_CODEGEN_CUDA_WARP_PRODUCT_H

#include "codegen/llvm/emit.h"
#include "ir/graph.h"

/* Loads four matrices as i32s. Lanes 8i to 8i + 7 give the cells of the rows of matrix i. Only 16-bit elements can be
 * `transposed`. */
void tg_emit_load_matrices(tg_emitter *e, LLVMValueRef cell, bool transposed, LLVMValueRef out_registers[4]);
/* An i32 of an operand, as tg_emit_warp_product() takes it. An f32 is rounded to TF32. */
LLVMValueRef tg_as_warp_operand(tg_emitter *e, tg_dtype dtype, LLVMValueRef word);
/* Updates the four values in `sums`. Each chunk is two registers of `left` and one of `right`. There are two chunks,
 * except on sm_75, which has one, and only for f16. */
void tg_emit_warp_product(tg_emitter *e, tg_dtype dtype, int chunks, const LLVMValueRef *left,
                          const LLVMValueRef *right, LLVMValueRef sums[4]);

#endif
