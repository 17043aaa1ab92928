/* The loops that know where a batch's segments end. They go from scratch memory to scratch memory, which is padded, so
 * they take a fixed number of lanes for most segments and may run over their ends. */
#ifndef TG_CODEGEN_CPU_SEGMENT_LOOPS_H
#define TG_CODEGEN_CPU_SEGMENT_LOOPS_H

#include "codegen/cpu/segments.h"

enum { TG_MOST_OVERRUN = 128 };

/* In scratch memory: one element for each row or each segment. It is indexed as they are in the whole tensor. */
typedef struct tg_array {
    LLVMValueRef origin;
    tg_dtype dtype;
} tg_array;

LLVMValueRef tg_array_load(tg_emitter *e, tg_array array, LLVMValueRef index, int lanes);
void tg_array_store(tg_emitter *e, tg_array array, LLVMValueRef index, LLVMValueRef value);

void tg_emit_segment_expand(const tg_frame *frame, const tg_batch *batch, tg_array segments, tg_array rows);
void tg_emit_segment_reduce(const tg_frame *frame, const tg_batch *batch, tg_expr reduction, tg_array rows,
                            tg_array segments);
void tg_emit_segment_scan(const tg_frame *frame, const tg_batch *batch, tg_array from, tg_array to);

#endif
