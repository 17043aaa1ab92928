/* Generated code sees the structs of runtime/abi.h, and the arrays that it passes to them, as 8-byte words. */
#ifndef TG_CODEGEN_HOST_WORDS_H
#define TG_CODEGEN_HOST_WORDS_H

#include "codegen/llvm/emit.h"
#include "runtime/abi.h"

#define TG_WORD_OF(type, field) ((int)(offsetof(type, field) / sizeof(int64_t)))

LLVMValueRef tg_emit_read_word(tg_emitter *e, LLVMTypeRef type, LLVMValueRef words, int index);
void tg_emit_write_word(tg_emitter *e, LLVMValueRef value, LLVMValueRef words, int index);

/* Calls the member of tg_services at that word. The first argument is the tg_call, and a C bool is an i8. */
LLVMValueRef tg_emit_service(tg_emitter *e, int word, LLVMTypeRef result, LLVMValueRef *arguments, int count);
/* For a freestanding target that is a call to a declared function: this one, or NULL if there is no such call. */
LLVMValueRef tg_declared_service(tg_emitter *e, int word);

#endif
