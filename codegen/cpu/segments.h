/* Kernels over segments. The runtime divides them into batches (runtime/segments.c), and a schedule writes the code for
 * one batch. The result for a segment never depends on which others are in its batch. */
#ifndef TG_CODEGEN_CPU_SEGMENTS_H
#define TG_CODEGEN_CPU_SEGMENTS_H

#include "codegen/emit/cut.h"
#include "codegen/host/host.h"

/* As the fields of a tg_segment_job. A cell has `cell_width` values for each reduction. */
typedef struct tg_segment_work {
    LLVMValueRef lines, cell_width, scratch_bytes, item_cycles;
    int64_t piece_length;
} tg_segment_work;

/* The fields of a tg_segment_batch, and more. */
typedef struct tg_batch {
    LLVMValueRef line, first, count, bounds, sweep, own, before, last;
    LLVMValueRef scratch, cell_width;
} tg_batch;

typedef struct tg_segment_schedule {
    tg_segment_work (*measure)(tg_point *root);
    void (*emit)(tg_point *root, const tg_batch *batch);
} tg_segment_schedule;

extern const tg_segment_schedule tg_cpu_segment_rows, tg_cpu_segment_columns;

void tg_emit_segment_launcher(tg_host *host, const tg_kernel *kernel, LLVMValueRef call, LLVMValueRef words);

/* ---- For the schedules ---- */

/* Where the batch's segment number `i` starts. */
LLVMValueRef tg_batch_bound(tg_emitter *e, const tg_batch *batch, LLVMValueRef i);
tg_interval tg_batch_segment(tg_emitter *e, const tg_batch *batch, LLVMValueRef i);
/* Whether the batch is for that very sweep, as only a piece can be; for it or a later one; and for it or for all. */
LLVMValueRef tg_batch_is_at(tg_emitter *e, const tg_batch *batch, int sweep);
LLVMValueRef tg_batch_reaches(tg_emitter *e, const tg_batch *batch, int sweep);
LLVMValueRef tg_batch_makes(tg_emitter *e, const tg_batch *batch, int sweep);

/* Takes a reduction of the batch's rows, which counts only if it has made that sweep, and gives that of the whole
 * segment, which counts only in later sweeps. Its lanes lie in the cells from `column`. */
LLVMValueRef tg_batch_total(const tg_frame *frame, const tg_batch *batch, int sweep, tg_expr reduction,
                            LLVMValueRef value, LLVMValueRef column);
/* What the kernel's scan starts from in each of the batch's segments. */
LLVMValueRef tg_batch_scan_start(const tg_frame *frame, const tg_batch *batch, int lanes, LLVMValueRef column);

#endif
