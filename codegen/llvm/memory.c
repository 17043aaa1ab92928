/* Loads and stores (plain, masked, gathered and scattered), and variables. */
#include <llvm/Config/llvm-config.h>
#include <string.h>

#include "codegen/llvm/emit.h"

LLVMValueRef tg_emit_address(tg_emitter *e, LLVMTypeRef element, LLVMValueRef base, LLVMValueRef index) {
    return LLVMBuildGEP2(e->builder, element, base, &index, 1, "");
}

static unsigned alignment_of(tg_emitter *e, LLVMTypeRef element) {
    return LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(e->module), element);
}

static bool switches_nothing_off(LLVMValueRef mask) { return !mask || mask == LLVMConstAllOnes(LLVMTypeOf(mask)); }

static LLVMValueRef emit_lane_mask(tg_emitter *e, LLVMValueRef mask, int lanes) {
    return tg_emit_splat(e, mask ? mask : LLVMConstAllOnes(e->i1), lanes);
}

/* Calls one of the four masked intrinsics. The alignment is the operand after the address until LLVM 22, and an
 * attribute of the address from then on. */
static LLVMValueRef emit_masked(tg_emitter *e, const char *name, LLVMTypeRef vector, LLVMValueRef operands[3],
                                int address_at) {
    LLVMTypeRef overloads[] = {vector, LLVMTypeOf(operands[address_at])};
    unsigned alignment = alignment_of(e, LLVMGetElementType(vector));
    if (LLVM_VERSION_MAJOR >= 22) {
        LLVMValueRef call = tg_emit_intrinsic(e, name, overloads, 2, operands, 3);
        unsigned kind = LLVMGetEnumAttributeKindForName("align", strlen("align"));
        LLVMAddCallSiteAttribute(call, address_at + 1, LLVMCreateEnumAttribute(e->context, kind, alignment));
        return call;
    }
    LLVMValueRef arguments[4];
    for (int i = 0; i < 3; i++) arguments[i > address_at ? i + 1 : i] = operands[i];
    arguments[address_at + 1] = LLVMConstInt(e->i32, alignment, false);
    return tg_emit_intrinsic(e, name, overloads, 2, arguments, 4);
}

LLVMValueRef tg_emit_load(tg_emitter *e, LLVMTypeRef element, int lanes, LLVMValueRef address, LLVMValueRef mask) {
    bool gathers = tg_lanes_of(address);
    if (gathers) lanes = tg_lanes_of(address);
    if (!gathers && switches_nothing_off(mask)) {
        LLVMValueRef value = LLVMBuildLoad2(e->builder, tg_with_lanes(element, lanes), address, "");
        LLVMSetAlignment(value, alignment_of(e, element));
        return value;
    }
    /* As a vector of one lane, a masked scalar adds no basic block. */
    if (!lanes) return tg_emit_lanes(e, tg_emit_load(e, element, 1, address, tg_emit_any(e, mask)), 0, 0);
    LLVMTypeRef vector = LLVMVectorType(element, lanes);
    LLVMValueRef operands[] = {address, emit_lane_mask(e, mask, lanes), LLVMConstNull(vector)};
    return emit_masked(e, gathers ? "llvm.masked.gather" : "llvm.masked.load", vector, operands, 0);
}

void tg_emit_store(tg_emitter *e, LLVMValueRef value, LLVMValueRef address, LLVMValueRef mask) {
    bool scatters = tg_lanes_of(address);
    value = tg_emit_splat(e, value, scatters || !mask ? tg_lanes_of(address) : tg_lanes_of(mask));
    if (!scatters && switches_nothing_off(mask)) {
        LLVMSetAlignment(LLVMBuildStore(e->builder, value, address), alignment_of(e, tg_element_type_of(value)));
        return;
    }
    value = tg_emit_splat(e, value, 1);
    LLVMValueRef operands[] = {value, address, emit_lane_mask(e, mask, tg_lanes_of(value))};
    emit_masked(e, scatters ? "llvm.masked.scatter" : "llvm.masked.store", LLVMTypeOf(value), operands, 1);
}

static void emit_prefetch(tg_emitter *e, LLVMValueRef address, int locality) {
    enum { FOR_READING = 0, AS_DATA = 1 };
    LLVMValueRef arguments[] = {address, LLVMConstInt(e->i32, FOR_READING, false),
                                LLVMConstInt(e->i32, (unsigned)locality, false), LLVMConstInt(e->i32, AS_DATA, false)};
    tg_emit_intrinsic(e, "llvm.prefetch", &e->pointer, 1, arguments, TG_COUNT(arguments));
}

enum { INTO_SECOND_CACHE = 2, INTO_EVERY_CACHE = 3 };

void tg_emit_prefetch(tg_emitter *e, LLVMValueRef address) { emit_prefetch(e, address, INTO_EVERY_CACHE); }
void tg_emit_prefetch_for_later(tg_emitter *e, LLVMValueRef address) { emit_prefetch(e, address, INTO_SECOND_CACHE); }

LLVMValueRef tg_emit_alloca(tg_emitter *e, LLVMTypeRef type) {
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(tg_current_function(e));
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(e->context);
    LLVMPositionBuilder(builder, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef memory = LLVMBuildAlloca(builder, type, "");
    LLVMDisposeBuilder(builder);
    return memory;
}

LLVMValueRef tg_emit_variable(tg_emitter *e, LLVMValueRef initial) {
    LLVMValueRef variable = tg_emit_alloca(e, LLVMTypeOf(initial));
    tg_emit_set(e, variable, initial);
    return variable;
}

LLVMValueRef tg_emit_get(tg_emitter *e, LLVMValueRef variable) {
    return LLVMBuildLoad2(e->builder, LLVMGetAllocatedType(variable), variable, "");
}

void tg_emit_set(tg_emitter *e, LLVMValueRef variable, LLVMValueRef value) {
    int lanes = tg_lanes_of(LLVMGetPoison(LLVMGetAllocatedType(variable)));
    LLVMBuildStore(e->builder, tg_emit_splat(e, value, lanes), variable);
}
