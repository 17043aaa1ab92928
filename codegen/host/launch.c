/* Launching a kernel. Each distinct kernel has one launcher, a function of the call and of an array of words, so that
 * a launch in the host program is only a few stores and a call. */
#include "codegen/host/host.h"

tg_frame tg_read_kernel_frame(const tg_host *host, const tg_kernel *kernel, LLVMValueRef words) {
    tg_emitter *e = host->e;
    LLVMValueRef *arguments = TG_NEW(e->arena, LLVMValueRef, tg_argument_count(kernel));
    for (int i = 0; i < tg_argument_count(kernel); i++)
        arguments[i] = tg_emit_read_word(e, tg_argument_type(e, kernel, i), words, i);
    return tg_kernel_frame(e, host->sizes, kernel, arguments);
}

static LLVMValueRef launcher_of(tg_host *host, const tg_kernel *kernel) {
    tg_emitter *e = host->e;
    const char *name = tg_arena_printf(e->arena, "launch_%s", kernel->name);
    LLVMValueRef launcher = LLVMGetNamedFunction(e->module, name);
    if (launcher) return launcher;
    LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->builder);
    launcher = tg_emit_function(e, name, e->i8, (LLVMTypeRef[]){e->pointer, e->pointer}, 2);
    host->backend->emit_launcher(host, kernel, LLVMGetParam(launcher, 0), LLVMGetParam(launcher, 1));
    LLVMPositionBuilderAtEnd(e->builder, caller);
    return launcher;
}

void tg_host_launch(tg_host *host, const tg_launch *launch) {
    tg_emitter *e = host->e;
    const tg_kernel *kernel = launch->kernel;
    const tg_kernel_backend *backend = host->backend;
    LLVMValueRef launcher = launcher_of(host, kernel);
    LLVMValueRef words = tg_host_words(host, tg_argument_count(kernel) + TG_SPARE_WORDS);
    for (int i = 0; i < kernel->symbols.count; i++)
        tg_emit_write_word(e, tg_host_size(host, kernel->symbols.items[i]), words, i);
    for (int i = 0; i < kernel->buffers.count; i++) {
        tg_tensor *repacked = backend->repack ? backend->repack(host, launch, i) : NULL;
        LLVMValueRef address = repacked ? tg_host_constant(host, repacked) : tg_host_address(host, launch->buffers[i]);
        tg_emit_write_word(e, address, words, kernel->symbols.count + i);
    }
    tg_host_proceed_if(host, tg_emit_call(e, launcher, (LLVMValueRef[]){host->call, words}, 2));
}
