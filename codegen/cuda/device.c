#include "codegen/cuda/device.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3, ALL_LANES = -1 };

static void annotate(tg_emitter *e, LLVMValueRef entry, const char *key, LLVMMetadataRef value) {
    LLVMMetadataRef parts[] = {LLVMValueAsMetadata(entry), LLVMMDStringInContext2(e->context, key, strlen(key)), value};
    LLVMMetadataRef annotation = LLVMMDNodeInContext2(e->context, parts, TG_COUNT(parts));
    LLVMAddNamedMetadataOperand(e->module, "nvvm.annotations", LLVMMetadataAsValue(e->context, annotation));
}

/* Bounds let the assembler budget registers. LLVM 21 moved them from metadata to attributes. */
static void set_bound(tg_emitter *e, LLVMValueRef entry, const char *key, const char *attribute, int value) {
    if (LLVM_VERSION_MAJOR >= 21)
        LLVMAddTargetDependentFunctionAttr(entry, attribute, tg_arena_printf(e->arena, "%d", value));
    else
        annotate(e, entry, key, LLVMValueAsMetadata(tg_i32(e, value)));
}

static unsigned attribute_kind(const char *name) { return LLVMGetEnumAttributeKindForName(name, strlen(name)); }

/* The copy engine must read a map where the launch put it, and never from a copy. LLVM 22 moved that request too. */
static void take_maps_in_place(tg_emitter *e, LLVMValueRef entry, int count) {
    enum { MAP_BYTES = 128, MAP_ALIGNMENT = 64 };
    static const char in_place[] = "nvvm.grid_constant";
    LLVMMetadataRef numbers[TG_MOST_TENSOR_MAPS];
    for (int i = 1; i <= count; i++) {
        LLVMTypeRef map = LLVMArrayType2(e->i8, MAP_BYTES);
        LLVMAddAttributeAtIndex(entry, i, LLVMCreateTypeAttribute(e->context, attribute_kind("byval"), map));
        LLVMAddAttributeAtIndex(entry, i, LLVMCreateEnumAttribute(e->context, attribute_kind("align"), MAP_ALIGNMENT));
        if (LLVM_VERSION_MAJOR >= 22)
            LLVMAddAttributeAtIndex(entry, i,
                                    LLVMCreateStringAttribute(e->context, in_place, sizeof in_place - 1, "", 0));
        numbers[i - 1] = LLVMValueAsMetadata(tg_i32(e, i));
    }
    if (LLVM_VERSION_MAJOR < 22) annotate(e, entry, "grid_constant", LLVMMDNodeInContext2(e->context, numbers, count));
}

LLVMValueRef tg_emit_device_entry(tg_emitter *e, const tg_device_kernel *kernel, const LLVMTypeRef *parameters) {
    int count = kernel->map_count + kernel->word_count;
    LLVMTypeRef *types = TG_NEW(e->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = i < kernel->map_count ? e->pointer : parameters[i - kernel->map_count];
    LLVMValueRef entry = tg_emit_function(e, kernel->name, e->none, types, count);
    LLVMSetLinkage(entry, LLVMExternalLinkage);
    LLVMSetFunctionCallConv(entry, LLVMPTXKernelCallConv);
    tg_add_attribute(e, entry, LLVMAttributeFunctionIndex, "convergent");
    set_bound(e, entry, "maxntidx", "nvvm.maxntid", kernel->threads);
    if (kernel->resident_blocks) set_bound(e, entry, "minctasm", "nvvm.minctasm", kernel->resident_blocks);
    if (kernel->map_count) take_maps_in_place(e, entry, kernel->map_count);
    return entry;
}

void tg_budget_registers(tg_emitter *e, int blocks) {
    set_bound(e, tg_current_function(e), "minctasm", "nvvm.minctasm", blocks);
}

LLVMValueRef tg_emit_ptx(tg_emitter *e, LLVMTypeRef result, const char *text, const char *constraints,
                         LLVMValueRef *arguments, int count) {
    LLVMTypeRef *types = TG_NEW(e->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, types, (unsigned)count, false);
    constraints = tg_arena_printf(e->arena, "%s%s~{memory}", constraints, *constraints ? "," : "");
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), true, false,
                                         LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(e->builder, type, code, arguments, (unsigned)count, "");
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(e->context, attribute_kind("convergent"), 0));
    return call;
}

static LLVMValueRef read_register(tg_emitter *e, const char *name) {
    return tg_emit_convert(e, LLVMZExt, tg_emit_intrinsic(e, name, NULL, 0, NULL, 0), e->i64);
}

LLVMValueRef tg_emit_block_number(tg_emitter *e) {
    return e->block_number ? e->block_number : read_register(e, "llvm.nvvm.read.ptx.sreg.ctaid.x");
}

LLVMValueRef tg_emit_block_count(tg_emitter *e) { return read_register(e, "llvm.nvvm.read.ptx.sreg.nctaid.x"); }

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

void tg_emit_warp_barrier(tg_emitter *e) { tg_emit_ptx(e, e->none, "bar.warp.sync 0xffffffff;", "", NULL, 0); }

static LLVMValueRef shuffle_word(tg_emitter *e, const char *mode, LLVMValueRef word, LLVMValueRef source) {
    LLVMValueRef arguments[] = {tg_i32(e, ALL_LANES), word, source, tg_i32(e, TG_WARP - 1)};
    return tg_emit_intrinsic(e, mode, NULL, 0, arguments, TG_COUNT(arguments));
}

static LLVMValueRef shuffle(tg_emitter *e, const char *mode, LLVMValueRef value, LLVMValueRef source) {
    LLVMTypeRef type = LLVMTypeOf(value);
    if (type == e->i64 || type == e->f64) {
        LLVMValueRef bits = LLVMBuildBitCast(e->builder, value, e->i64, ""), half = tg_i64(e, 32);
        LLVMValueRef low = shuffle_word(e, mode, tg_emit_convert(e, LLVMTrunc, bits, e->i32), source);
        LLVMValueRef high = tg_emit_convert(e, LLVMTrunc, tg_emit_binary(e, LLVMLShr, bits, half), e->i32);
        high =
            tg_emit_binary(e, LLVMShl, tg_emit_convert(e, LLVMZExt, shuffle_word(e, mode, high, source), e->i64), half);
        bits = tg_emit_binary(e, LLVMOr, high, tg_emit_convert(e, LLVMZExt, low, e->i64));
        return LLVMBuildBitCast(e->builder, bits, type, "");
    }
    LLVMValueRef word = LLVMBuildZExtOrBitCast(e->builder, value, e->i32, "");
    return LLVMBuildTruncOrBitCast(e->builder, shuffle_word(e, mode, word, source), type, "");
}

LLVMValueRef tg_emit_exchange(tg_emitter *e, LLVMValueRef value, int distance) {
    return shuffle(e, "llvm.nvvm.shfl.sync.bfly.i32", value, tg_i32(e, distance));
}

LLVMValueRef tg_emit_from_lane(tg_emitter *e, LLVMValueRef value, LLVMValueRef lane) {
    return shuffle(e, "llvm.nvvm.shfl.sync.idx.i32", value, LLVMBuildTruncOrBitCast(e->builder, lane, e->i32, ""));
}

LLVMValueRef tg_emit_ballot(tg_emitter *e, LLVMValueRef condition) {
    LLVMValueRef arguments[] = {tg_i32(e, ALL_LANES), condition};
    return tg_emit_intrinsic(e, "llvm.nvvm.vote.ballot.sync", NULL, 0, arguments, TG_COUNT(arguments));
}

static LLVMValueRef as_global(tg_emitter *e, LLVMValueRef address) {
    return LLVMBuildAddrSpaceCast(e->builder, address, LLVMPointerTypeInContext(e->context, GLOBAL_SPACE), "");
}

LLVMValueRef tg_emit_relaxed_load(tg_emitter *e, LLVMTypeRef word, LLVMValueRef address) {
    address = as_global(e, address);
    if (word == e->i32) return tg_emit_ptx(e, word, "ld.relaxed.gpu.global.u32 $0, [$1];", "=r,l", &address, 1);
    return tg_emit_ptx(e, word, "ld.relaxed.gpu.global.u64 $0, [$1];", "=l,l", &address, 1);
}

void tg_emit_relaxed_store(tg_emitter *e, LLVMValueRef value, LLVMValueRef address) {
    LLVMValueRef operands[] = {as_global(e, address), value};
    if (LLVMTypeOf(value) == e->i32)
        tg_emit_ptx(e, e->none, "st.relaxed.gpu.global.u32 [$0], $1;", "l,r", operands, TG_COUNT(operands));
    else
        tg_emit_ptx(e, e->none, "st.relaxed.gpu.global.u64 [$0], $1;", "l,l", operands, TG_COUNT(operands));
}

LLVMValueRef tg_emit_atomic(tg_emitter *e, LLVMAtomicRMWBinOp op, LLVMValueRef address, LLVMValueRef value) {
    return LLVMBuildAtomicRMW(e->builder, op, address, value, LLVMAtomicOrderingMonotonic, false);
}
