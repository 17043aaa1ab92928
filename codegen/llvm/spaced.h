/* Elements that lie a few places apart, such as the channels of pixels. Whole vectors and shuffles move them several
 * times faster than a gather or a scatter does. */
#ifndef TG_CODEGEN_LLVM_SPACED_H
#define TG_CODEGEN_LLVM_SPACED_H

#include "codegen/llvm/emit.h"

enum { TG_MOST_SPACING = 4 };

bool tg_loads_spaced(const tg_target *target, int lanes, int64_t spacing, bool masked);
/* As tg_emit_load(). It may also read what lies between the first element and the last. */
LLVMValueRef tg_emit_spaced_load(tg_emitter *e, LLVMTypeRef element, int lanes, int spacing, LLVMValueRef address,
                                 LLVMValueRef mask);
/* Stores the first lane of each vector, then the second of each, and so on. */
void tg_emit_interleaved_store(tg_emitter *e, const LLVMValueRef *vectors, int count, LLVMValueRef address,
                               LLVMValueRef mask);

#endif
