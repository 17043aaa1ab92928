/* Joining modules. Failures are thrown. */
#ifndef TG_CODEGEN_LLVM_LINK_H
#define TG_CODEGEN_LLVM_LINK_H

#include "codegen/llvm/emit.h"

/* The emitter's context owns the result. */
LLVMModuleRef tg_emitter_parse(tg_emitter *e, const void *bitcode, size_t size_bytes);
/* Uses up a module of the same context. */
void tg_emitter_link_module(tg_emitter *e, LLVMModuleRef module);
void tg_emitter_link(tg_emitter *to, const tg_emitter *from);

#endif
