/* Math functions as LLVM IR, on scalars or vectors of float or double. They call no library, so the same code serves
 * every target. docs/numerics.md gives their error bounds. */
#ifndef TG_CODEGEN_MATH_MATH_H
#define TG_CODEGEN_MATH_MATH_H

#include "codegen/llvm/emit.h"

LLVMValueRef tg_math_floor(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_ceil(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_round(tg_emitter *e, LLVMValueRef x); /* ties to even */
LLVMValueRef tg_math_sqrt(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_exp(tg_emitter *e, LLVMValueRef x);
/* The same bits for less work, if x is not above 0. */
LLVMValueRef tg_math_exp_of_negative(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_log(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_expm1(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_log1p(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_tanh(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_erf(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_erfc(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_lgamma(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_sin(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_cos(tg_emitter *e, LLVMValueRef x);
/* sin(pi x), for |x| <= 1/2. */
LLVMValueRef tg_math_sin_pi(tg_emitter *e, LLVMValueRef x);
LLVMValueRef tg_math_atan2(tg_emitter *e, LLVMValueRef y, LLVMValueRef x);
LLVMValueRef tg_math_pow(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef tg_math_fmod(tg_emitter *e, LLVMValueRef x, LLVMValueRef y);

#endif
