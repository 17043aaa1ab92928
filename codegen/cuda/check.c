/* The kernel that notes a failed check, as tg_device_check describes it. One serves all of a program's checks. */
#include <string.h>

#include "codegen/cuda/device.h"
#include "codegen/cuda/launch.h"

static void copy_element(tg_emitter *e, const LLVMValueRef *words, LLVMValueRef position) {
    LLVMValueRef size_bytes = words[TG_CHECK_ELEMENT_BYTES];
    LLVMValueRef from = tg_emit_address(e, e->i8, words[TG_CHECK_ELEMENTS], tg_emit_mul(e, position, size_bytes));
    LLVMValueRef to = tg_emit_address(e, e->i8, words[TG_CHECK_NOTE], tg_i64(e, offsetof(tg_check_note, element)));
    tg_loop byte = tg_emit_for(e, "byte", tg_i64(e, 0), size_bytes, tg_i64(e, 1));
    LLVMValueRef value = tg_emit_load(e, e->i8, 0, tg_emit_address(e, e->i8, from, byte.index), NULL);
    tg_emit_store(e, value, tg_emit_address(e, e->i8, to, byte.index), NULL);
    tg_emit_end_for(e, &byte);
}

static void emit_kernel(tg_emitter *e, const tg_device_kernel *entry) {
    LLVMTypeRef types[TG_CHECK_WORDS];
    LLVMValueRef words[TG_CHECK_WORDS];
    for (int i = 0; i < TG_CHECK_WORDS; i++) types[i] = i < TG_CHECK_ELEMENT_COUNT ? e->pointer : e->i64;
    LLVMGetParams(tg_emit_device_entry(e, entry, types), words);
    LLVMValueRef position = tg_emit_load(e, e->i64, 0, words[TG_CHECK_POSITION], NULL);
    tg_branch fails = tg_emit_if(e, tg_emit_icmp(e, LLVMIntNE, position, tg_i64(e, INT64_MAX)));
    {
        tg_emit_write_word(e, position, words[TG_CHECK_NOTE], TG_WORD_OF(tg_check_note, position));
        tg_branch in_range = tg_emit_if(e, tg_emit_icmp(e, LLVMIntULT, position, words[TG_CHECK_ELEMENT_COUNT]));
        copy_element(e, words, position);
        tg_emit_end_if(e, &in_range);
    }
    tg_emit_end_if(e, &fails);
    LLVMBuildRetVoid(e->builder);
}

int tg_cuda_define_check_kernel(tg_host *host) {
    static const tg_device_kernel entry = {.name = "note_check", .word_count = TG_CHECK_WORDS, .threads = 1};
    tg_cuda_emitter *cuda = (tg_cuda_emitter *)host->backend;
    for (int i = 0; i < cuda->entries.count; i++)
        if (strcmp(cuda->entries.items[i].name, entry.name) == 0) return i;
    emit_kernel(cuda->device, &entry);
    TG_PUSH(cuda->device->arena, &cuda->entries, entry);
    return cuda->entries.count - 1;
}
