#include "codegen/host/words.h"

LLVMValueRef tg_emit_read_word(tg_emitter *e, LLVMTypeRef type, LLVMValueRef words, int index) {
    return tg_emit_load(e, type, 0, tg_emit_address(e, e->i64, words, tg_i64(e, index)), NULL);
}

void tg_emit_write_word(tg_emitter *e, LLVMValueRef value, LLVMValueRef words, int index) {
    tg_emit_store(e, value, tg_emit_address(e, e->i64, words, tg_i64(e, index)), NULL);
}

static const char *service_name(tg_emitter *e, int word) { return tg_arena_printf(e->arena, "service.%d", word); }

LLVMValueRef tg_declared_service(tg_emitter *e, int word) {
    return LLVMGetNamedFunction(e->module, service_name(e, word));
}

static LLVMValueRef find_service(tg_emitter *e, int word, LLVMTypeRef type, LLVMValueRef call) {
    if (e->target->freestanding) {
        LLVMValueRef declared = tg_declared_service(e, word);
        return declared ? declared : LLVMAddFunction(e->module, service_name(e, word), type);
    }
    e->used_services |= 1u << word;
    LLVMValueRef services = tg_emit_read_word(e, e->pointer, call, TG_WORD_OF(tg_call, services));
    return tg_emit_read_word(e, e->pointer, services, word);
}

LLVMValueRef tg_emit_service(tg_emitter *e, int word, LLVMTypeRef result, LLVMValueRef *arguments, int count) {
    LLVMTypeRef *types = TG_NEW(e->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, types, (unsigned)count, false);
    return LLVMBuildCall2(e->builder, type, find_service(e, word, type, arguments[0]), arguments, (unsigned)count, "");
}
