/* One route for every use of generated code: a position-independent object in memory. LLVM takes locks of its own,
 * which a forked child would find held, so a fork waits for the calls that do. */
#include "codegen/llvm/object.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#include "codegen/llvm/announce.h"
#include "codegen/llvm/hidden_masks.h"
#include "runtime/fork.h"

/* The IR arrives vectorised, unrolled and with its loops rotated, so LLVM's standard pipelines only cost time. */
static const char cpu_pipeline[] = "function(sroa,early-cse,simplifycfg,loop-mssa(licm),early-cse)";
/* A GPU thread has vectors only in its loads and stores. What is left after splitting the rest needs tidying. */
static const char gpu_pipeline[] = "function(sroa,early-cse,simplifycfg,scalarizer,instcombine<no-verify-fixpoint>,"
                                   "simplifycfg,loop-mssa(licm),early-cse)";

static void throw_on_error(tg_arena *arena, LLVMErrorRef error, const char *action) {
    if (!error) return;
    char *why = LLVMGetErrorMessage(error);
    tg_error_set(&arena->trap->error, TG_INTERNAL, "LLVM cannot %s: %s", action, why);
    LLVMDisposeErrorMessage(why);
    tg_rethrow(arena->trap);
}

void tg_emitter_run_passes(tg_emitter *e, const char *pipeline) {
    char *why;
    bool invalid = LLVMVerifyModule(e->module, LLVMReturnStatusAction, &why);
    tg_arena_own_message(e->arena, why);
    if (invalid) tg_throw(e->arena->trap, TG_INTERNAL, "generated invalid LLVM IR: %s", why);

    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    tg_delay_forks();
    LLVMErrorRef error = LLVMRunPasses(e->module, pipeline, e->target->machine, options);
    tg_allow_forks();
    LLVMDisposePassBuilderOptions(options);
    throw_on_error(e->arena, error, "optimize");
}

void tg_emitter_optimize(tg_emitter *e) {
    tg_emitter_run_passes(e, e->target->sm ? gpu_pipeline : cpu_pipeline);
    tg_hide_load_masks(e);
}

const char *tg_emitter_print(tg_emitter *e) {
    return tg_arena_own_message(e->arena, LLVMPrintModuleToString(e->module));
}

static void dispose_buffer(void *buffer) { LLVMDisposeMemoryBuffer(buffer); }

tg_object tg_emitter_generate(tg_emitter *e, LLVMCodeGenFileType type) {
    LLVMMemoryBufferRef buffer = NULL;
    char *why = NULL;
    tg_delay_forks();
    bool failed = LLVMTargetMachineEmitToMemoryBuffer(e->target->machine, e->module, type, &why, &buffer);
    tg_allow_forks();
    if (failed)
        tg_throw(e->arena->trap, TG_INTERNAL, "LLVM cannot generate code: %s", tg_arena_own_message(e->arena, why));
    tg_arena_defer(e->arena, dispose_buffer, buffer);
    /* After an error that went to the handler, LLVM still reports success. */
    if (e->diagnostic[0]) tg_throw(e->arena->trap, TG_INTERNAL, "LLVM cannot generate code: %s", e->diagnostic);
    return (tg_object){LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}

typedef struct loader {
    LLVMOrcLLJITRef jit;
    LLVMErrorRef link_error;
} loader;

/* A failed lookup says only that it failed. The reason comes here, and by default would go to stderr. */
static void keep_first_error(void *context, LLVMErrorRef error) {
    loader *self = context;
    if (self->link_error)
        LLVMConsumeError(error);
    else
        self->link_error = error;
}

static void dispose_loader(void *context) {
    loader *self = context;
    tg_delay_forks();
    LLVMConsumeError(LLVMOrcDisposeLLJIT(self->jit));
    tg_allow_forks();
    LLVMConsumeError(self->link_error);
}

static void define_import(tg_arena *arena, LLVMOrcLLJITRef jit, const tg_import *import) {
    LLVMJITSymbolFlags flags = {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
    LLVMOrcCSymbolMapPair pair = {LLVMOrcLLJITMangleAndIntern(jit, import->symbol),
                                  {(uintptr_t)import->function, flags}};
    LLVMOrcMaterializationUnitRef unit = LLVMOrcAbsoluteSymbols(&pair, 1);
    LLVMErrorRef error = LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit), unit);
    if (error) LLVMOrcDisposeMaterializationUnit(unit);
    throw_on_error(arena, error, "define a routine");
}

tg_any_fn *tg_jit_load(tg_arena *owner, tg_object object, const char *symbol, const tg_import *imports,
                       int import_count) {
    tg_llvm_initialize();
    loader *self = TG_NEW(owner, loader, 1);
    tg_delay_forks();
    LLVMErrorRef error = LLVMOrcCreateLLJIT(&self->jit, NULL);
    tg_allow_forks();
    throw_on_error(owner, error, "start its JIT");
    tg_arena_defer(owner, dispose_loader, self);
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(self->jit), keep_first_error, self);
    for (int i = 0; i < import_count; i++) define_import(owner, self->jit, &imports[i]);

    LLVMMemoryBufferRef copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(object.bytes, object.size_bytes, symbol);
    error = LLVMOrcLLJITAddObjectFile(self->jit, LLVMOrcLLJITGetMainJITDylib(self->jit), copy);
    throw_on_error(owner, error, "load an object");

    LLVMOrcExecutorAddress address = 0;
    tg_delay_forks();
    error = LLVMOrcLLJITLookup(self->jit, &address, symbol);
    tg_allow_forks();
    if (error) keep_first_error(self, error);
    error = self->link_error;
    self->link_error = NULL;
    throw_on_error(owner, error, "link an object");
    tg_announce_code(owner, object, symbol, address);

    tg_any_fn *function;
    memcpy(&function, &address, sizeof function);
    return function;
}
