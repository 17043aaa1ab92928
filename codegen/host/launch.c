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

int tg_launch_argument_count(const tg_launch *launch) {
    int count = 0;
    for (; launch; launch = launch->next) count += tg_argument_count(launch->kernel);
    return count;
}

static LLVMValueRef launcher_of(tg_host *host, const tg_launch *launch) {
    tg_emitter *e = host->e;
    const char *name = tg_arena_printf(e->arena, "launch_%s", tg_launch_name(e->arena, launch));
    LLVMValueRef launcher = LLVMGetNamedFunction(e->module, name);
    if (launcher) return launcher;
    LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->builder);
    launcher = tg_emit_function(e, name, e->i8, (LLVMTypeRef[]){e->pointer, e->pointer}, 2);
    host->backend->emit_launcher(host, launch, LLVMGetParam(launcher, 0), LLVMGetParam(launcher, 1));
    LLVMPositionBuilderAtEnd(e->builder, caller);
    return launcher;
}

static LLVMValueRef address_of_buffer(tg_host *host, const tg_launch *launch, int buffer) {
    if (buffer == launch->taken || buffer == launch->handed) return LLVMConstNull(host->e->pointer);
    tg_tensor *repacked = host->backend->repack ? host->backend->repack(host, launch, buffer) : NULL;
    return repacked ? tg_host_constant(host, repacked) : tg_host_address(host, launch->buffers[buffer]);
}

void tg_host_launch(tg_host *host, const tg_launch *launch) {
    tg_emitter *e = host->e;
    LLVMValueRef launcher = launcher_of(host, launch);
    LLVMValueRef words = tg_host_words(host, tg_launch_argument_count(launch) + TG_SPARE_WORDS);
    for (int word = 0; launch; launch = launch->next) {
        const tg_kernel *kernel = launch->kernel;
        for (int i = 0; i < kernel->symbols.count; i++)
            tg_emit_write_word(e, tg_host_size(host, kernel->symbols.items[i]), words, word++);
        for (int i = 0; i < kernel->buffers.count; i++)
            tg_emit_write_word(e, address_of_buffer(host, launch, i), words, word++);
    }
    tg_host_proceed_if(host, tg_emit_call(e, launcher, (LLVMValueRef[]){host->call, words}, 2));
}
