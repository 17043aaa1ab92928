/* A whole warp at work on one piece of a segment. */
#ifndef TG_CODEGEN_CUDA_SEGMENTS_PIECES_H
#define TG_CODEGEN_CUDA_SEGMENTS_PIECES_H

#include "codegen/cuda/segments/crew.h"

/* At least one. Each piece of a segment that scouts find is longer than the distance between probes, so it holds one.
 */
LLVMValueRef tg_count_pieces(const tg_segment_warp *warp, tg_interval rows);
/* Does what the current phase has to do for that piece, which is all if it is the only one. Every lane has the same
 * task. */
void tg_emit_piece(const tg_segment_warp *warp, const tg_segment_task *task, LLVMValueRef number);

#endif
