/* The elementwise primitives as LLVM IR, exactly as primitives.def defines them.
 * In registers a bool is an i1, and an f16 or bf16 is the float of the same value. In memory they are i8 and i16. */
#ifndef TG_CODEGEN_MATH_ELEMENTWISE_H
#define TG_CODEGEN_MATH_ELEMENTWISE_H

#include "codegen/llvm/emit.h"
#include "ir/graph.h"

LLVMTypeRef tg_register_type(tg_emitter *e, tg_dtype dtype);
LLVMTypeRef tg_memory_type(tg_emitter *e, tg_dtype dtype);
LLVMValueRef tg_emit_from_memory(tg_emitter *e, tg_dtype dtype, LLVMValueRef stored);
/* Does not round: an f32 sum becomes an f16 or bf16 through TG_OP_CAST first. */
LLVMValueRef tg_emit_to_memory(tg_emitter *e, tg_dtype dtype, LLVMValueRef value);

/* A scalar constant, in its register type. */
LLVMValueRef tg_emit_number(tg_emitter *e, tg_dtype dtype, tg_number number);

/* `from` is the dtype of the last operand, and `to` the result's. Scalars and vectors may mix. Never traps and never
 * gives poison, whatever the operands hold. May add basic blocks. */
LLVMValueRef tg_emit_elementwise(tg_emitter *e, tg_primitive op, tg_dtype from, tg_dtype to,
                                 const LLVMValueRef *operands);

#endif
