/* Where a segment's rows are, whatever the splits hold. A search halves the segments, and keeps each split on its way
 * between those before it. The bounds that it finds are those of good splits, and for any others they give each row to
 * exactly one segment. So every result is written once, and bad splits make no more work than good ones. */
#ifndef TG_CODEGEN_CUDA_SEGMENTS_BOUNDS_H
#define TG_CODEGEN_CUDA_SEGMENTS_BOUNDS_H

#include "codegen/cuda/segments/crew.h"

/* Gives no slice. */
tg_segment_task tg_find_segment_of_row(const tg_segment_warp *w, LLVMValueRef row);
/* With no search, as long as the splits are good. Every lane must reach it, and a lane's segment is its left
 * neighbour's, the next, or the first. */
tg_interval tg_find_rows_of_segment(const tg_segment_warp *w, LLVMValueRef segment);

#endif
