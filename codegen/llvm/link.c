#include "codegen/llvm/link.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>

LLVMModuleRef tg_emitter_parse(tg_emitter *e, const void *bitcode, size_t size_bytes) {
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode, size_bytes, "", false);
    LLVMModuleRef module;
    bool failed = LLVMParseBitcodeInContext2(e->context, buffer, &module);
    LLVMDisposeMemoryBuffer(buffer);
    if (failed) tg_throw(e->arena->trap, TG_INTERNAL, "LLVM cannot read bitcode: %s", e->diagnostic);
    return module;
}

void tg_emitter_link_module(tg_emitter *e, LLVMModuleRef module) {
    if (LLVMLinkModules2(e->module, module))
        tg_throw(e->arena->trap, TG_INTERNAL, "LLVM cannot link: %s", e->diagnostic);
}

static void dispose_buffer(void *buffer) { LLVMDisposeMemoryBuffer(buffer); }

/* Bitcode is the one way from a context to another. */
void tg_emitter_link(tg_emitter *to, const tg_emitter *from) {
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(from->module);
    tg_arena_defer(from->arena, dispose_buffer, bitcode);
    tg_emitter_link_module(to, tg_emitter_parse(to, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode)));
}
