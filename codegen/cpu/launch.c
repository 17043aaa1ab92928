/* On the CPU a kernel's launcher measures the work, and hands the kernel's body to the thread pool. */
#include "codegen/cpu/launch.h"

#include "codegen/cpu/chain.h"
#include "codegen/cpu/panels.h"
#include "codegen/cpu/schedule.h"
#include "codegen/cpu/segments.h"
#include "codegen/host/weights.h"

/* A vector is then better filled with one element from each of several rows. */
static bool has_many_tiny_rows(const tg_kernel *kernel) {
    enum { TINY = 4 };
    int sweep = tg_sweep_axis(kernel);
    return sweep > 0 && kernel->extents[sweep]->highest <= TINY && kernel->extents[sweep - 1]->highest > TINY;
}

static const tg_cpu_schedule *schedule_of(const tg_kernel *kernel) {
    switch (kernel->kind) {
    case TG_MAP:
    case TG_COLUMN: return &tg_cpu_columns;
    case TG_TRANSPOSE: return &tg_cpu_tiles;
    case TG_ROW: return has_many_tiny_rows(kernel) ? &tg_cpu_columns : &tg_cpu_rows;
    case TG_CONTRACTION: return &tg_cpu_contraction;
    case TG_SCAN: return kernel->scans_rows && !has_many_tiny_rows(kernel) ? &tg_cpu_row_scan : &tg_cpu_column_scan;
    case TG_SCATTER: return &tg_cpu_scatter;
    case TG_ATTENTION:
    case TG_SORT: break;
    }
    __builtin_unreachable();
}

/* The thread count follows the kernel's own arguments. */
static int threads_word(const tg_launch *launch) { return tg_launch_argument_count(launch); }

/* A constant count makes the whole plan of a static kernel constant, and so its scratch memory. */
static LLVMValueRef read_threads(tg_emitter *e, LLVMValueRef words, int word) {
    return e->target->freestanding ? tg_i64(e, 1) : tg_emit_read_word(e, e->i64, words, word);
}

static tg_cpu_work measure_kernel(tg_host *host, const tg_launch *launch, LLVMValueRef words, LLVMValueRef threads) {
    tg_frame frame = tg_read_kernel_frame(host, launch->kernel, words);
    tg_point root = tg_point_root(&frame);
    return schedule_of(launch->kernel)->measure(&root, threads);
}

static void emit_kernel(tg_host *host, const tg_launch *launch, LLVMValueRef words, const tg_cpu_range *range) {
    tg_frame frame = tg_read_kernel_frame(host, launch->kernel, words);
    tg_point root = tg_point_root(&frame);
    schedule_of(launch->kernel)->emit(&root, range);
}

static LLVMValueRef define_body(tg_host *host, const tg_launch *launch) {
    tg_emitter *e = host->e;
    LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->builder);
    LLVMTypeRef parameters[] = {e->pointer, e->i64, e->i64, e->pointer};
    LLVMValueRef body =
        tg_emit_function(e, tg_launch_name(e->arena, launch), e->none, parameters, TG_COUNT(parameters));
    LLVMValueRef words = LLVMGetParam(body, 0);
    tg_cpu_range range = {LLVMGetParam(body, 1), LLVMGetParam(body, 2), LLVMGetParam(body, 3),
                          read_threads(e, words, threads_word(launch))};
    (launch->next ? tg_emit_chain : emit_kernel)(host, launch, words, &range);
    LLVMBuildRetVoid(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, caller);
    return body;
}

static bool is_constant_in(LLVMValueRef value, int64_t lowest, int64_t highest) {
    return LLVMIsAConstantInt(value) && LLVMConstIntGetSExtValue(value) >= lowest &&
           LLVMConstIntGetSExtValue(value) <= highest;
}

/* The pool would keep such work on the caller's thread, and take longer to decide that than the work takes. */
static bool is_tiny(const tg_cpu_work *work) {
    enum { FEW_ITEMS = 16, FEW_CYCLES = 256 };
    return is_constant_in(work->items, 1, FEW_ITEMS) && is_constant_in(work->item_cycles, 0, FEW_CYCLES) &&
           is_constant_in(work->scratch_bytes, 0, 0);
}

static void emit_launcher(tg_host *host, const tg_launch *launch, LLVMValueRef call, LLVMValueRef words) {
    tg_emitter *e = host->e;
    if (launch->kernel->has_segments) {
        tg_emit_segment_launcher(host, launch->kernel, call, words);
        return;
    }
    LLVMValueRef body = define_body(host, launch);
    LLVMValueRef threads = read_threads(e, call, TG_WORD_OF(tg_call, threads));
    tg_emit_write_word(e, threads, words, threads_word(launch));
    tg_cpu_work work = (launch->next ? tg_measure_chain : measure_kernel)(host, launch, words, threads);
    if (is_tiny(&work) && !e->target->freestanding) {
        tg_emit_call(e, body, (LLVMValueRef[]){words, tg_i64(e, 0), work.items, LLVMConstNull(e->pointer)}, 4);
        LLVMBuildRet(e->builder, LLVMConstInt(e->i8, true, false));
        return;
    }
    LLVMValueRef arguments[] = {call, body, words, work.items, work.item_cycles, work.scratch_bytes};
    LLVMBuildRet(e->builder,
                 tg_emit_service(e, TG_WORD_OF(tg_services, launch), e->i8, arguments, TG_COUNT(arguments)));
}

static tg_tensor *repack(tg_host *host, const tg_launch *launch, int buffer) {
    const tg_kernel *kernel = launch->kernel;
    if (!tg_takes_packed_constant(kernel) || buffer != tg_right_load(kernel)->buffer) return NULL;
    const tg_target *target = host->e->target;
    tg_dtype dtype = kernel->contraction.product->dtype;
    int64_t columns = kernel->extents[kernel->contraction.column_axis]->value;
    tg_weight_layout layout = {tg_panel_columns(target, dtype), tg_group_columns(target, dtype),
                               tg_panel_cell(target, kernel).steps};
    while (layout.group > layout.width && layout.group / 2 >= columns)
        layout.group /= 2; /* as the tile narrows, in strip.c */
    return tg_host_pack_weights(host, launch, layout);
}

static LLVMValueRef emit_read(tg_host *host, LLVMTypeRef type, LLVMValueRef address) {
    return tg_emit_load(host->e, type, 0, address, NULL);
}

static void emit_copy(tg_host *host, LLVMValueRef to, LLVMValueRef from, LLVMValueRef size_bytes) {
    LLVMBuildMemCpy(host->e->builder, to, 1, from, 1, size_bytes);
}

const tg_kernel_backend tg_cpu_backend = {
    .emit_launcher = emit_launcher, .emit_read = emit_read, .emit_copy = emit_copy, .repack = repack};
