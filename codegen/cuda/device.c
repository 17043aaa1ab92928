#include "codegen/cuda/device.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

enum { SHARED_SPACE = 3, ALL_LANES = -1 };

/* Knowing the block's size lets the assembler budget registers. LLVM 21 moved this from metadata to an attribute. */
static void limit_threads(tg_emitter *e, LLVMValueRef entry, int threads) {
    if (LLVM_VERSION_MAJOR >= 21) {
        LLVMAddTargetDependentFunctionAttr(entry, "nvvm.maxntid", tg_arena_printf(e->arena, "%d", threads));
        return;
    }
    LLVMMetadataRef parts[] = {LLVMValueAsMetadata(entry),
                               LLVMMDStringInContext2(e->context, "maxntidx", strlen("maxntidx")),
                               LLVMValueAsMetadata(tg_i32(e, threads))};
    LLVMMetadataRef annotation = LLVMMDNodeInContext2(e->context, parts, TG_COUNT(parts));
    LLVMAddNamedMetadataOperand(e->module, "nvvm.annotations", LLVMMetadataAsValue(e->context, annotation));
}

LLVMValueRef tg_emit_device_entry(tg_emitter *e, const char *name, LLVMTypeRef *parameters, int count, int threads) {
    LLVMValueRef entry = tg_emit_function(e, name, e->none, parameters, count);
    LLVMSetLinkage(entry, LLVMExternalLinkage);
    LLVMSetFunctionCallConv(entry, LLVMPTXKernelCallConv);
    tg_add_attribute(e, entry, LLVMAttributeFunctionIndex, "convergent");
    limit_threads(e, entry, threads);
    return entry;
}

static LLVMValueRef read_register(tg_emitter *e, const char *name) {
    return tg_emit_convert(e, LLVMZExt, tg_emit_intrinsic(e, name, NULL, 0, NULL, 0), e->i64);
}

LLVMValueRef tg_emit_block_number(tg_emitter *e) { return read_register(e, "llvm.nvvm.read.ptx.sreg.ctaid.x"); }

LLVMValueRef tg_emit_thread_number(tg_emitter *e) { return read_register(e, "llvm.nvvm.read.ptx.sreg.tid.x"); }

LLVMValueRef tg_emit_shared_memory(tg_emitter *e) {
    static const char name[] = "shared_memory";
    LLVMValueRef memory = LLVMGetNamedGlobal(e->module, name);
    if (memory) return memory;
    memory = LLVMAddGlobalInAddressSpace(e->module, LLVMArrayType2(e->i8, 0), name, SHARED_SPACE);
    LLVMSetAlignment(memory, TG_ACCESS_BYTES);
    return memory;
}

void tg_emit_barrier(tg_emitter *e) {
    if (LLVM_VERSION_MAJOR >= 21)
        tg_emit_intrinsic(e, "llvm.nvvm.barrier.cta.sync.aligned.all", NULL, 0, (LLVMValueRef[]){tg_i32(e, 0)}, 1);
    else
        tg_emit_intrinsic(e, "llvm.nvvm.barrier0", NULL, 0, NULL, 0);
}

static LLVMValueRef exchange_word(tg_emitter *e, LLVMValueRef word, int distance) {
    LLVMValueRef arguments[] = {tg_i32(e, ALL_LANES), word, tg_i32(e, distance), tg_i32(e, TG_WARP - 1)};
    return tg_emit_intrinsic(e, "llvm.nvvm.shfl.sync.bfly.i32", NULL, 0, arguments, TG_COUNT(arguments));
}

LLVMValueRef tg_emit_exchange(tg_emitter *e, LLVMValueRef value, int distance) {
    LLVMTypeRef type = LLVMTypeOf(value);
    if (type == e->i64 || type == e->f64) {
        LLVMValueRef bits = LLVMBuildBitCast(e->builder, value, e->i64, ""), half = tg_i64(e, 32);
        LLVMValueRef low = exchange_word(e, tg_emit_convert(e, LLVMTrunc, bits, e->i32), distance);
        LLVMValueRef high = tg_emit_convert(e, LLVMTrunc, tg_emit_binary(e, LLVMLShr, bits, half), e->i32);
        high = tg_emit_binary(e, LLVMShl, tg_emit_convert(e, LLVMZExt, exchange_word(e, high, distance), e->i64), half);
        bits = tg_emit_binary(e, LLVMOr, high, tg_emit_convert(e, LLVMZExt, low, e->i64));
        return LLVMBuildBitCast(e->builder, bits, type, "");
    }
    LLVMValueRef word = LLVMBuildZExtOrBitCast(e->builder, value, e->i32, "");
    return LLVMBuildTruncOrBitCast(e->builder, exchange_word(e, word, distance), type, "");
}
