#include "codegen/cpu/segments.h"

#include "codegen/emit/reduce.h"
#include "codegen/math/elementwise.h"

static const tg_segment_schedule *schedule_of(const tg_kernel *kernel) {
    return kernel->kind == TG_ROW || kernel->scans_rows ? &tg_cpu_segment_rows : &tg_cpu_segment_columns;
}

/* ---- Cells ---- */

typedef struct cell_place {
    tg_expr reduction;
    LLVMValueRef width, column;
} cell_place;

static LLVMValueRef cell_address(const tg_frame *frame, const cell_place *place, LLVMValueRef cell) {
    tg_emitter *e = frame->e;
    LLVMValueRef words = tg_emit_mul(e, place->width, tg_i64(e, tg_reduction_number(frame->kernel, place->reduction)));
    LLVMValueRef start = tg_emit_address(e, e->i64, cell, words);
    return tg_emit_address(e, tg_memory_type(e, place->reduction->dtype), start, place->column);
}

static LLVMValueRef read_cell(const tg_frame *frame, const cell_place *place, LLVMValueRef cell, int lanes) {
    tg_emitter *e = frame->e;
    tg_dtype dtype = place->reduction->dtype;
    LLVMValueRef address = cell_address(frame, place, cell);
    return tg_emit_from_memory(e, dtype, tg_emit_load(e, tg_memory_type(e, dtype), lanes, address, NULL));
}

static void write_cell(const tg_frame *frame, const cell_place *place, LLVMValueRef cell, LLVMValueRef value) {
    LLVMValueRef address = cell_address(frame, place, cell);
    tg_emit_store(frame->e, tg_emit_to_memory(frame->e, place->reduction->dtype, value), address, NULL);
}

static LLVMValueRef read_cell_if_any(const tg_frame *frame, const cell_place *place, LLVMValueRef cell,
                                     LLVMValueRef otherwise) {
    tg_emitter *e = frame->e;
    LLVMValueRef value = tg_emit_variable(e, otherwise);
    tg_branch exists = tg_emit_if(e, LLVMBuildIsNotNull(e->builder, cell, ""));
    tg_emit_set(e, value, read_cell(frame, place, cell, tg_lanes_of(otherwise)));
    tg_emit_end_if(e, &exists);
    return tg_emit_get(e, value);
}

LLVMValueRef tg_batch_total(const tg_frame *frame, const tg_batch *batch, int sweep, tg_expr reduction,
                            LLVMValueRef value, LLVMValueRef column) {
    tg_emitter *e = frame->e;
    cell_place place = {reduction, batch->cell_width, column};
    tg_branch is_partial = tg_emit_if(e, tg_batch_is_at(e, batch, sweep));
    write_cell(frame, &place, batch->own, value);
    tg_emit_end_if(e, &is_partial);
    LLVMValueRef known =
        tg_emit_select(e, tg_batch_reaches(e, batch, sweep + 1), batch->last, LLVMConstNull(e->pointer));
    return read_cell_if_any(frame, &place, known, value);
}

LLVMValueRef tg_batch_scan_start(const tg_frame *frame, const tg_batch *batch, int lanes, LLVMValueRef column) {
    tg_expr scan = frame->kernel->scan;
    cell_place place = {scan, batch->cell_width, column};
    return read_cell_if_any(frame, &place, batch->before, tg_partial_identity(frame->e, scan, lanes).value);
}

/* ---- Batches ---- */

LLVMValueRef tg_batch_bound(tg_emitter *e, const tg_batch *batch, LLVMValueRef i) {
    return tg_emit_load(e, e->i64, 0, tg_emit_address(e, e->i64, batch->bounds, i), NULL);
}

tg_interval tg_batch_segment(tg_emitter *e, const tg_batch *batch, LLVMValueRef i) {
    LLVMValueRef begin = tg_batch_bound(e, batch, i);
    return (tg_interval){begin, tg_batch_bound(e, batch, tg_emit_add(e, i, tg_i64(e, 1)))};
}

LLVMValueRef tg_batch_is_at(tg_emitter *e, const tg_batch *batch, int sweep) {
    return tg_emit_icmp(e, LLVMIntEQ, batch->sweep, tg_i64(e, sweep));
}

LLVMValueRef tg_batch_reaches(tg_emitter *e, const tg_batch *batch, int sweep) {
    return tg_emit_icmp(e, LLVMIntSGE, batch->sweep, tg_i64(e, sweep));
}

LLVMValueRef tg_batch_makes(tg_emitter *e, const tg_batch *batch, int sweep) {
    LLVMValueRef is_whole = LLVMBuildIsNull(e->builder, batch->own, "");
    return tg_emit_binary(e, LLVMOr, is_whole, tg_batch_is_at(e, batch, sweep));
}

static tg_batch read_batch(tg_emitter *e, LLVMValueRef words) {
    tg_batch batch = {.line = tg_emit_read_word(e, e->i64, words, TG_WORD_OF(tg_segment_batch, line))};
    batch.first = tg_emit_read_word(e, e->i64, words, TG_WORD_OF(tg_segment_batch, first));
    batch.count = tg_emit_read_word(e, e->i64, words, TG_WORD_OF(tg_segment_batch, count));
    batch.bounds = tg_emit_read_word(e, e->pointer, words, TG_WORD_OF(tg_segment_batch, bounds));
    batch.sweep = tg_emit_read_word(e, e->i64, words, TG_WORD_OF(tg_segment_batch, sweep));
    batch.own = tg_emit_read_word(e, e->pointer, words, TG_WORD_OF(tg_segment_batch, own));
    batch.before = tg_emit_read_word(e, e->pointer, words, TG_WORD_OF(tg_segment_batch, before));
    batch.last = tg_emit_read_word(e, e->pointer, words, TG_WORD_OF(tg_segment_batch, last));
    return batch;
}

/* ---- The functions of a job ---- */

static LLVMValueRef define_kernel(tg_host *host, const tg_kernel *kernel) {
    tg_emitter *e = host->e;
    LLVMTypeRef parameters[] = {e->pointer, e->pointer, e->pointer};
    LLVMValueRef function = tg_emit_function(e, kernel->name, e->none, parameters, TG_COUNT(parameters));
    tg_frame frame = tg_read_kernel_frame(host, kernel, LLVMGetParam(function, 0));
    tg_point root = tg_point_root(&frame);
    tg_batch batch = read_batch(e, LLVMGetParam(function, 1));
    batch.scratch = LLVMGetParam(function, 2);
    batch.cell_width = schedule_of(kernel)->measure(&root).cell_width;
    schedule_of(kernel)->emit(&root, &batch);
    LLVMBuildRetVoid(e->builder);
    return function;
}

static void emit_combination(const tg_frame *frame, const cell_place *place, LLVMValueRef before, LLVMValueRef own) {
    tg_partial earlier = {read_cell(frame, place, before, 0), NULL}, later = {read_cell(frame, place, own, 0), NULL};
    write_cell(frame, place, own, tg_partial_combine(frame->e, place->reduction, earlier, later).value);
}

static LLVMValueRef define_combine(tg_host *host, const tg_kernel *kernel) {
    tg_emitter *e = host->e;
    LLVMTypeRef parameters[] = {e->pointer, e->i64, e->pointer, e->pointer};
    const char *name = tg_arena_printf(e->arena, "combine_%s", kernel->name);
    LLVMValueRef function = tg_emit_function(e, name, e->none, parameters, TG_COUNT(parameters));
    tg_frame frame = tg_read_kernel_frame(host, kernel, LLVMGetParam(function, 0));
    tg_point root = tg_point_root(&frame);
    LLVMValueRef width = schedule_of(kernel)->measure(&root).cell_width;
    for (int i = 0; i < kernel->sweeps.count; i++) {
        const tg_expr_list *reductions = &kernel->sweeps.items[i].reductions;
        if (!reductions->count) continue;
        tg_branch chosen = tg_emit_if(e, tg_emit_icmp(e, LLVMIntEQ, LLVMGetParam(function, 1), tg_i64(e, i)));
        tg_loop column = tg_emit_for(e, "column", tg_i64(e, 0), width, tg_i64(e, 1));
        for (int j = 0; j < reductions->count; j++)
            emit_combination(&frame, &(cell_place){reductions->items[j], width, column.index},
                             LLVMGetParam(function, 2), LLVMGetParam(function, 3));
        tg_emit_end_for(e, &column);
        tg_emit_end_if(e, &chosen);
    }
    LLVMBuildRetVoid(e->builder);
    return function;
}

void tg_emit_segment_launcher(tg_host *host, const tg_kernel *kernel, LLVMValueRef call, LLVMValueRef words) {
    tg_emitter *e = host->e;
    LLVMBasicBlockRef launcher = LLVMGetInsertBlock(e->builder);
    LLVMValueRef job[sizeof(tg_segment_job) / sizeof(int64_t)];
    job[TG_WORD_OF(tg_segment_job, kernel)] = define_kernel(host, kernel);
    job[TG_WORD_OF(tg_segment_job, combine)] = define_combine(host, kernel);
    LLVMPositionBuilderAtEnd(e->builder, launcher);

    tg_frame frame = tg_read_kernel_frame(host, kernel, words);
    tg_point root = tg_point_root(&frame);
    tg_segment_work work = schedule_of(kernel)->measure(&root);
    LLVMValueRef column_bytes = tg_i64(e, tg_reduction_number(kernel, NULL) * (int64_t)sizeof(int64_t));
    job[TG_WORD_OF(tg_segment_job, arguments)] = words;
    job[TG_WORD_OF(tg_segment_job, splits)] = frame.buffers[TG_SPLITS];
    job[TG_WORD_OF(tg_segment_job, count)] = tg_emit_size(&root, kernel->extents[TG_SEGMENT_AXIS]);
    job[TG_WORD_OF(tg_segment_job, length)] = tg_emit_size(&root, kernel->extents[tg_sweep_axis(kernel)]);
    job[TG_WORD_OF(tg_segment_job, lines)] = work.lines;
    job[TG_WORD_OF(tg_segment_job, sweeps)] = tg_i64(e, kernel->sweeps.count);
    job[TG_WORD_OF(tg_segment_job, piece_length)] = tg_i64(e, work.piece_length);
    job[TG_WORD_OF(tg_segment_job, cell_bytes)] = tg_emit_mul(e, work.cell_width, column_bytes);
    job[TG_WORD_OF(tg_segment_job, scratch_bytes)] = work.scratch_bytes;
    job[TG_WORD_OF(tg_segment_job, item_cycles)] = work.item_cycles;

    LLVMValueRef arguments[] = {call, tg_emit_alloca(e, LLVMArrayType2(e->i64, TG_COUNT(job)))};
    for (int i = 0; i < TG_COUNT(job); i++) tg_emit_write_word(e, job[i], arguments[1], i);
    LLVMBuildRet(e->builder,
                 tg_emit_service(e, TG_WORD_OF(tg_services, launch_segments), e->i8, arguments, TG_COUNT(arguments)));
}
