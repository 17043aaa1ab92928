/* The emitter itself, and its functions and control flow. Values are in values.c, and memory is in memory.c. */
#include "codegen/llvm/emit.h"

#include <stdio.h>
#include <string.h>

/* Without a handler LLVM prints diagnostics, and exits on an error. */
static void record_diagnostic(LLVMDiagnosticInfoRef info, void *emitter) {
    tg_emitter *e = emitter;
    if (LLVMGetDiagInfoSeverity(info) != LLVMDSError || e->diagnostic[0]) return;
    char *description = LLVMGetDiagInfoDescription(info);
    snprintf(e->diagnostic, sizeof e->diagnostic, "%s", description);
    LLVMDisposeMessage(description);
}

static void dispose_emitter(void *emitter) {
    tg_emitter *e = emitter;
    LLVMDisposeBuilder(e->builder);
    LLVMDisposeModule(e->module);
    LLVMContextDispose(e->context);
}

static void set_module_target(LLVMModuleRef module, LLVMTargetMachineRef machine) {
    char *triple = LLVMGetTargetMachineTriple(machine);
    LLVMSetTarget(module, triple);
    LLVMDisposeMessage(triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
}

tg_emitter *tg_emitter_create(tg_arena *arena, const tg_target *target) {
    tg_emitter *e = TG_NEW(arena, tg_emitter, 1);
    LLVMContextRef context = LLVMContextCreate();
    *e = (tg_emitter){
        .arena = arena,
        .target = target,
        .context = context,
        .module = LLVMModuleCreateWithNameInContext("tengra", context),
        .builder = LLVMCreateBuilderInContext(context),
        .i1 = LLVMInt1TypeInContext(context),
        .i8 = LLVMInt8TypeInContext(context),
        .i16 = LLVMInt16TypeInContext(context),
        .i32 = LLVMInt32TypeInContext(context),
        .i64 = LLVMInt64TypeInContext(context),
        .f32 = LLVMFloatTypeInContext(context),
        .f64 = LLVMDoubleTypeInContext(context),
        .pointer = LLVMPointerTypeInContext(context, 0),
        .none = LLVMVoidTypeInContext(context),
    };
    tg_arena_defer(arena, dispose_emitter, e);
    LLVMContextSetDiagnosticHandler(context, record_diagnostic, e);
    set_module_target(e->module, target->machine);
    return e;
}

/* ---- Functions ---- */

LLVMValueRef tg_emit_function(tg_emitter *e, const char *name, LLVMTypeRef result, LLVMTypeRef *parameters, int count) {
    LLVMValueRef function = LLVMAddFunction(e->module, name, LLVMFunctionType(result, parameters, count, false));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    tg_add_attribute(e, function, LLVMAttributeFunctionIndex, "nounwind");
    /* Most AVX-512 CPUs are tuned to prefer half their vector width. */
    if (e->target->vector_bytes == 64) LLVMAddTargetDependentFunctionAttr(function, "prefer-vector-width", "512");
    LLVMPositionBuilderAtEnd(e->builder, LLVMAppendBasicBlockInContext(e->context, function, "entry"));
    return function;
}

LLVMValueRef tg_current_function(tg_emitter *e) { return LLVMGetBasicBlockParent(LLVMGetInsertBlock(e->builder)); }

void tg_add_attribute(tg_emitter *e, LLVMValueRef function, LLVMAttributeIndex index, const char *name) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    if (!kind) tg_throw(e->arena->trap, TG_INTERNAL, "LLVM has no attribute \"%s\"", name);
    LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(e->context, kind, 0));
}

LLVMValueRef tg_emit_call(tg_emitter *e, LLVMValueRef function, LLVMValueRef *arguments, int count) {
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, arguments, count, "");
}

static LLVMValueRef declare_intrinsic(tg_emitter *e, const char *name, LLVMTypeRef *overloads, int overload_count) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    if (!id) tg_throw(e->arena->trap, TG_INTERNAL, "LLVM has no intrinsic \"%s\"", name);
    return LLVMGetIntrinsicDeclaration(e->module, id, overloads, overload_count);
}

LLVMValueRef tg_emit_intrinsic(tg_emitter *e, const char *name, LLVMTypeRef *overloads, int overload_count,
                               LLVMValueRef *arguments, int count) {
    return tg_emit_call(e, declare_intrinsic(e, name, overloads, overload_count), arguments, count);
}

LLVMValueRef tg_emit_intrinsic_on_bits(tg_emitter *e, const char *name, LLVMValueRef *arguments, int count) {
    LLVMValueRef function = declare_intrinsic(e, name, NULL, 0);
    for (int i = 0; i < count; i++)
        arguments[i] = LLVMBuildBitCast(e->builder, arguments[i], LLVMTypeOf(LLVMGetParam(function, (unsigned)i)), "");
    return tg_emit_call(e, function, arguments, count);
}

LLVMValueRef tg_emit_intrinsic1(tg_emitter *e, const char *name, LLVMValueRef x) {
    return tg_emit_intrinsic(e, name, (LLVMTypeRef[]){LLVMTypeOf(x)}, 1, &x, 1);
}

LLVMValueRef tg_emit_intrinsic2(tg_emitter *e, const char *name, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef operands[] = {x, y};
    tg_emit_same_lanes(e, operands, 2);
    return tg_emit_intrinsic(e, name, (LLVMTypeRef[]){LLVMTypeOf(operands[0])}, 1, operands, 2);
}

LLVMValueRef tg_emit_pure_assembly(tg_emitter *e, LLVMTypeRef result, const char *text, const char *constraints,
                                   LLVMValueRef *arguments, int count) {
    LLVMTypeRef *types = TG_NEW(e->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, types, (unsigned)count, false);
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), false, false,
                                         LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(e->builder, type, code, arguments, (unsigned)count, "");
    static const char *const promises[] = {"memory", "nounwind", "willreturn"}; /* a memory of 0 is none */
    for (int i = 0; i < TG_COUNT(promises); i++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(promises[i], strlen(promises[i]));
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, LLVMCreateEnumAttribute(e->context, kind, 0));
    }
    return call;
}

/* ---- Control ---- */

LLVMBasicBlockRef tg_add_block(tg_emitter *e, const char *name) {
    return LLVMAppendBasicBlockInContext(e->context, tg_current_function(e), name);
}

/* Keeps blocks in the order that they are written, so that a dump reads from top to bottom. */
static void continue_in(tg_emitter *e, LLVMBasicBlockRef block) {
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(e->builder));
    LLVMPositionBuilderAtEnd(e->builder, block);
}

/* An arm of a branch may have returned already. */
static void jump_if_open(tg_emitter *e, LLVMBasicBlockRef block) {
    LLVMValueRef last = LLVMGetLastInstruction(LLVMGetInsertBlock(e->builder));
    if (!last || !LLVMIsATerminatorInst(last)) LLVMBuildBr(e->builder, block);
}

tg_loop tg_emit_for(tg_emitter *e, const char *name, LLVMValueRef begin, LLVMValueRef end, LLVMValueRef step) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder);
    tg_loop loop = {.end = end, .step = step};
    loop.body = tg_add_block(e, "for");
    loop.exit = tg_add_block(e, "end_for");
    LLVMBuildCondBr(e->builder, tg_emit_icmp(e, LLVMIntSLT, begin, end), loop.body, loop.exit);
    continue_in(e, loop.body);
    loop.index = LLVMBuildPhi(e->builder, LLVMTypeOf(begin), name);
    LLVMAddIncoming(loop.index, &begin, &before, 1);
    return loop;
}

void tg_emit_end_for(tg_emitter *e, const tg_loop *loop) {
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(e->builder);
    LLVMValueRef next = LLVMBuildNSWAdd(e->builder, loop->index, loop->step, "");
    LLVMAddIncoming(loop->index, &next, &latch, 1);
    LLVMBuildCondBr(e->builder, tg_emit_icmp(e, LLVMIntSLT, next, loop->end), loop->body, loop->exit);
    continue_in(e, loop->exit);
}

LLVMBasicBlockRef tg_emit_do(tg_emitter *e, const char *name) {
    LLVMBasicBlockRef body = tg_add_block(e, name);
    LLVMBuildBr(e->builder, body);
    continue_in(e, body);
    return body;
}

void tg_emit_while(tg_emitter *e, LLVMBasicBlockRef body, LLVMValueRef condition) {
    LLVMBasicBlockRef done = tg_add_block(e, "done");
    LLVMBuildCondBr(e->builder, condition, body, done);
    continue_in(e, done);
}

tg_branch tg_emit_if(tg_emitter *e, LLVMValueRef condition) {
    LLVMBasicBlockRef then = tg_add_block(e, "then");
    LLVMBasicBlockRef otherwise = tg_add_block(e, "otherwise");
    LLVMBuildCondBr(e->builder, condition, then, otherwise);
    continue_in(e, then);
    return (tg_branch){.otherwise = otherwise, .join = otherwise};
}

void tg_emit_else(tg_emitter *e, tg_branch *branch) {
    branch->join = tg_add_block(e, "end_if");
    jump_if_open(e, branch->join);
    continue_in(e, branch->otherwise);
}

void tg_emit_end_if(tg_emitter *e, const tg_branch *branch) {
    jump_if_open(e, branch->join);
    continue_in(e, branch->join);
}
