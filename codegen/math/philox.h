/* The philox primitive as LLVM IR. `dtype` is the result's. */
#ifndef TG_CODEGEN_MATH_PHILOX_H
#define TG_CODEGEN_MATH_PHILOX_H

#include "codegen/llvm/emit.h"

typedef struct tg_philox_stream {
    LLVMValueRef key, low, high;
} tg_philox_stream;

/* Encrypts a block for each lane. Scalars and vectors may mix. */
LLVMValueRef tg_emit_philox(tg_emitter *e, tg_dtype dtype, tg_philox_stream stream, LLVMValueRef position);
/* For the positions first, first + step, ... of a stream of scalars, and encrypts each block once. `lanes * step` is a
 * multiple of 4. `first` may be negative, where the first lanes lie before a piece of a concat or a pad. */
LLVMValueRef tg_emit_philox_run(tg_emitter *e, tg_dtype dtype, tg_philox_stream stream, LLVMValueRef first, int step,
                                int lanes);

#endif
