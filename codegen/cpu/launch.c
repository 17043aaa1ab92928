/* Each kernel becomes two functions: its body, which the pool's threads call, and a launcher, which the host program
 * calls to measure the work and hand it over. Both read one array of 8-byte arguments:
 * the thread count, the kernel's symbols, its buffers, and its packed constant. */
#include "codegen/cpu/launch.h"

#include "codegen/cpu/panels.h"
#include "codegen/cpu/schedule.h"

enum { FIRST_SYMBOL = 1 };

static int first_buffer(const tg_kernel *kernel) { return FIRST_SYMBOL + kernel->symbols.count; }
static int packed_constant(const tg_kernel *kernel) { return first_buffer(kernel) + kernel->buffers.count; }

static const tg_cpu_schedule *schedule_of(const tg_kernel *kernel) {
    switch (kernel->kind) {
    case TG_MAP:
    case TG_COLUMN: return &tg_cpu_columns;
    case TG_TRANSPOSE: return &tg_cpu_tiles;
    case TG_ROW: return &tg_cpu_rows;
    case TG_CONTRACTION: return &tg_cpu_contraction;
    }
    __builtin_unreachable();
}

static tg_frame read_arguments(tg_host *host, const tg_kernel *kernel, LLVMValueRef arguments) {
    tg_emitter *e = host->e;
    tg_frame frame = {.e = e,
                      .sizes = host->sizes,
                      .kernel = kernel,
                      .symbols = TG_NEW(e->arena, LLVMValueRef, host->sizes->symbols.count),
                      .buffers = TG_NEW(e->arena, LLVMValueRef, kernel->buffers.count)};
    for (int i = 0; i < kernel->symbols.count; i++)
        frame.symbols[kernel->symbols.items[i]->value] = tg_emit_read_word(e, e->i64, arguments, FIRST_SYMBOL + i);
    for (int i = 0; i < kernel->buffers.count; i++)
        frame.buffers[i] = tg_emit_read_word(e, e->pointer, arguments, first_buffer(kernel) + i);
    return frame;
}

static LLVMValueRef define_body(tg_host *host, const tg_kernel *kernel) {
    tg_emitter *e = host->e;
    LLVMTypeRef parameters[] = {e->pointer, e->i64, e->i64, e->pointer};
    LLVMValueRef body = tg_emit_function(e, kernel->name, e->none, parameters, TG_COUNT(parameters));
    LLVMValueRef arguments = LLVMGetParam(body, 0);
    tg_frame frame = read_arguments(host, kernel, arguments);
    tg_point root = tg_point_root(&frame);
    tg_cpu_range range = {
        .begin = LLVMGetParam(body, 1), .end = LLVMGetParam(body, 2), .scratch = LLVMGetParam(body, 3)};
    range.threads = tg_emit_read_word(e, e->i64, arguments, 0);
    range.panels = tg_emit_read_word(e, e->pointer, arguments, packed_constant(kernel));
    schedule_of(kernel)->emit(&root, &range);
    LLVMBuildRetVoid(e->builder);
    return body;
}

static LLVMValueRef define_launcher(tg_host *host, const tg_kernel *kernel, const char *name) {
    tg_emitter *e = host->e;
    LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->builder);
    LLVMValueRef body = define_body(host, kernel);
    LLVMValueRef launcher = tg_emit_function(e, name, e->i8, (LLVMTypeRef[]){e->pointer, e->pointer}, 2);
    LLVMValueRef call = LLVMGetParam(launcher, 0), arguments = LLVMGetParam(launcher, 1);
    LLVMValueRef threads = tg_emit_read_word(e, e->i64, call, TG_WORD_OF(tg_call, threads));
    tg_emit_write_word(e, threads, arguments, 0);
    tg_frame frame = read_arguments(host, kernel, arguments);
    tg_point root = tg_point_root(&frame);
    tg_cpu_work work = schedule_of(kernel)->measure(&root, threads);
    LLVMValueRef values[] = {call, body, arguments, work.items, work.item_cycles, work.scratch_bytes};
    LLVMBuildRet(e->builder, tg_emit_service(e, TG_WORD_OF(tg_services, launch), e->i8, values, TG_COUNT(values)));
    LLVMPositionBuilderAtEnd(e->builder, caller);
    return launcher;
}

/* One copy serves every kernel that reads the same elements of the same constant. */
static LLVMValueRef emit_packed_constant(tg_host *host, const tg_launch *launch) {
    const tg_kernel *kernel = launch->kernel;
    tg_expr right = kernel->contraction.right;
    const tg_tensor *constant = launch->buffers[right->buffer]->tensor;
    const void *key[] = {constant, right->index, kernel->extents[tg_sweep_axis(kernel)]};
    void **packed = tg_map_at(host->e->arena, &host->derived_constants, key, sizeof key);
    if (!*packed) *packed = tg_pack_constant(host->e->arena, host->sizes, kernel, constant);
    return tg_host_constant(host, *packed);
}

/* True if only the packed copy of the buffer is read, so that the program need not keep the original. */
static bool is_replaced(const tg_kernel *kernel, int buffer) {
    tg_expr right = kernel->contraction.right;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (expr->kind == TG_EXPR_LOAD && expr->buffer == buffer && expr != right) return false;
    }
    return buffer == right->buffer;
}

static void emit_launch(tg_host *host, const tg_launch *launch) {
    tg_emitter *e = host->e;
    const tg_kernel *kernel = launch->kernel;
    const char *name = tg_arena_printf(e->arena, "launch_%s", kernel->name);
    LLVMValueRef launcher = LLVMGetNamedFunction(e->module, name);
    if (!launcher) launcher = define_launcher(host, kernel, name);

    bool packs = tg_takes_packed_constant(host->sizes, kernel);
    LLVMValueRef arguments = tg_host_words(host, packed_constant(kernel) + 1);
    for (int i = 0; i < kernel->symbols.count; i++)
        tg_emit_write_word(e, tg_host_size(host, kernel->symbols.items[i]), arguments, FIRST_SYMBOL + i);
    for (int i = 0; i < kernel->buffers.count; i++)
        if (!packs || !is_replaced(kernel, i))
            tg_emit_write_word(e, tg_host_address(host, launch->buffers[i]), arguments, first_buffer(kernel) + i);
    if (packs) tg_emit_write_word(e, emit_packed_constant(host, launch), arguments, packed_constant(kernel));
    tg_host_proceed_if(host, tg_emit_call(e, launcher, (LLVMValueRef[]){host->call, arguments}, 2));
}

static LLVMValueRef emit_read(tg_host *host, LLVMTypeRef element, LLVMValueRef address) {
    return tg_emit_load(host->e, element, 0, address, NULL);
}

const tg_backend tg_cpu_backend = {.launch = emit_launch, .read = emit_read};
