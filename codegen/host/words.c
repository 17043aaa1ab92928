#include "codegen/host/words.h"

LLVMValueRef tg_emit_read_word(tg_emitter *e, LLVMTypeRef type, LLVMValueRef words, int index) {
    return tg_emit_load(e, type, 0, tg_emit_address(e, e->i64, words, tg_i64(e, index)), NULL);
}

void tg_emit_write_word(tg_emitter *e, LLVMValueRef value, LLVMValueRef words, int index) {
    tg_emit_store(e, value, tg_emit_address(e, e->i64, words, tg_i64(e, index)), NULL);
}

LLVMValueRef tg_emit_service(tg_emitter *e, int word, LLVMTypeRef result, LLVMValueRef *arguments, int count) {
    LLVMTypeRef *types = TG_NEW(e->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    LLVMValueRef services = tg_emit_read_word(e, e->pointer, arguments[0], TG_WORD_OF(tg_call, services));
    LLVMValueRef service = tg_emit_read_word(e, e->pointer, services, word);
    LLVMTypeRef type = LLVMFunctionType(result, types, (unsigned)count, false);
    return LLVMBuildCall2(e->builder, type, service, arguments, (unsigned)count, "");
}
