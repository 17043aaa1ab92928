/* A failure's message is formatted by generated code, since there may be no snprintf. */
#include <string.h>

#include "codegen/aot/freestanding_function.h"
#include "codegen/math/real.h"

enum { MOST_DIGITS = 19 };

int64_t tg_message_bytes(const char *message) {
    int64_t bytes = (int64_t)strlen(message) + 1;
    for (const char *hole = strstr(message, "{}"); hole; hole = strstr(hole + 1, "{}")) bytes += MOST_DIGITS - 1;
    return bytes;
}

/* Moves a pointer variable on by one element, and returns what it was. */
static LLVMValueRef advance(tg_emitter *e, LLVMValueRef cursor, LLVMTypeRef element) {
    LLVMValueRef address = tg_emit_get(e, cursor);
    tg_emit_set(e, cursor, tg_emit_address(e, element, address, tg_i64(e, 1)));
    return address;
}

static void put(tg_emitter *e, LLVMValueRef cursor, LLVMValueRef character) {
    tg_emit_store(e, character, advance(e, cursor, e->i8), NULL);
}

/* do { ... } while (condition) */
static LLVMBasicBlockRef begin_repeat(tg_emitter *e) {
    LLVMBasicBlockRef start = tg_add_block(e, "repeat");
    LLVMBuildBr(e->builder, start);
    LLVMPositionBuilderAtEnd(e->builder, start);
    return start;
}

static void repeat_while(tg_emitter *e, LLVMBasicBlockRef start, LLVMValueRef condition) {
    LLVMBasicBlockRef after = tg_add_block(e, "end_repeat");
    LLVMBuildCondBr(e->builder, condition, start, after);
    LLVMPositionBuilderAtEnd(e->builder, after);
}

static void put_number(tg_emitter *e, LLVMValueRef cursor, LLVMValueRef number) {
    LLVMValueRef negative = tg_icmp_k(e, LLVMIntSLT, number, 0);
    tg_branch sign = tg_emit_if(e, negative);
    put(e, cursor, LLVMConstInt(e->i8, '-', false));
    tg_emit_end_if(e, &sign);

    LLVMValueRef rest = tg_emit_variable(e, tg_emit_select(e, negative, LLVMBuildNeg(e->builder, number, ""), number));
    LLVMValueRef digits = tg_emit_alloca(e, LLVMArrayType2(e->i8, MOST_DIGITS));
    LLVMValueRef end = tg_emit_variable(e, digits);
    LLVMBasicBlockRef divide = begin_repeat(e);
    LLVMValueRef value = tg_emit_get(e, rest), tens = tg_int_k(e, LLVMUDiv, value, 10);
    put(e, end, tg_int_k(e, LLVMAdd, tg_emit_convert(e, LLVMTrunc, tg_int_k(e, LLVMURem, value, 10), e->i8), '0'));
    tg_emit_set(e, rest, tens);
    repeat_while(e, divide, tg_icmp_k(e, LLVMIntNE, tens, 0));

    LLVMBasicBlockRef reverse = begin_repeat(e);
    LLVMValueRef last = tg_emit_address(e, e->i8, tg_emit_get(e, end), tg_i64(e, -1));
    tg_emit_set(e, end, last);
    put(e, cursor, tg_emit_load(e, e->i8, 0, last, NULL));
    repeat_while(e, reverse, tg_emit_icmp(e, LLVMIntNE, last, digits));
}

static void put_all(tg_emitter *e, LLVMValueRef to, LLVMValueRef from, LLVMValueRef values) {
    LLVMBasicBlockRef start = begin_repeat(e);
    LLVMValueRef character = tg_emit_load(e, e->i8, 0, advance(e, from, e->i8), NULL);
    tg_branch brace = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, character, '{'));
    {
        LLVMValueRef next = tg_emit_load(e, e->i8, 0, tg_emit_get(e, from), NULL);
        tg_branch hole = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, next, '}'));
        advance(e, from, e->i8);
        put_number(e, to, tg_emit_load(e, e->i64, 0, advance(e, values, e->i64), NULL));
        LLVMBuildBr(e->builder, start);
        tg_emit_end_if(e, &hole);

        tg_branch doubled = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, next, '{'));
        advance(e, from, e->i8);
        tg_emit_end_if(e, &doubled);
    }
    tg_emit_end_if(e, &brace);
    put(e, to, character);
    repeat_while(e, start, tg_icmp_k(e, LLVMIntNE, character, 0));
}

static LLVMValueRef define_writer(tg_emitter *e, const char *name) {
    LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->builder);
    LLVMValueRef writer = tg_emit_function(e, name, e->none, (LLVMTypeRef[]){e->pointer, e->pointer, e->pointer}, 3);
    LLVMValueRef cursors[3];
    for (int i = 0; i < TG_COUNT(cursors); i++) cursors[i] = tg_emit_variable(e, LLVMGetParam(writer, i));
    tg_branch wanted = tg_emit_if(e, LLVMBuildIsNotNull(e->builder, LLVMGetParam(writer, 0), ""));
    put_all(e, cursors[0], cursors[1], cursors[2]);
    tg_emit_end_if(e, &wanted);
    LLVMBuildRetVoid(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, caller);
    return writer;
}

void tg_emit_message(tg_emitter *e, LLVMValueRef to, LLVMValueRef message, LLVMValueRef values) {
    static const char name[] = "write.message";
    LLVMValueRef writer = LLVMGetNamedFunction(e->module, name);
    tg_emit_call(e, writer ? writer : define_writer(e, name), (LLVMValueRef[]){to, message, values}, 3);
}
