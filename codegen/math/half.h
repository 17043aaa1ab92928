/* Conversions between float and the 16 bits of an f16 or bf16. LLVM's own would call a library on many targets. */
#ifndef TG_CODEGEN_MATH_HALF_H
#define TG_CODEGEN_MATH_HALF_H

#include "codegen/llvm/emit.h"

LLVMValueRef tg_half_decode(tg_emitter *e, tg_dtype dtype, LLVMValueRef stored);
/* `x` must be a value of the dtype. */
LLVMValueRef tg_half_encode(tg_emitter *e, tg_dtype dtype, LLVMValueRef x);
/* The nearest value of the dtype, ties to even, still as a float. */
LLVMValueRef tg_half_round(tg_emitter *e, tg_dtype dtype, LLVMValueRef x);
/* On a GPU from sm_80: two scalars, rounded and encoded, as one i32. */
LLVMValueRef tg_half_pair(tg_emitter *e, tg_dtype dtype, LLVMValueRef low, LLVMValueRef high);

#endif
