/* Where a segment's rows are, whatever the splits hold. A search halves the segments, and keeps each split on its way
 * between those before it. The bounds that it finds are those of good splits, and for any others they give each row to
 * exactly one segment. So every result is written once, and bad splits make no more work than good ones. */
#ifndef TG_CODEGEN_CUDA_SEGMENTS_BOUNDS_H
#define TG_CODEGEN_CUDA_SEGMENTS_BOUNDS_H

#include "codegen/emit/cut.h"

typedef struct tg_splits {
    const tg_point *root;
    LLVMValueRef segment_count, row_count, first_half;
} tg_splits;

typedef struct tg_found_segment {
    LLVMValueRef number;
    tg_interval rows;
} tg_found_segment;

/* Of the point's kernel. */
tg_splits tg_splits_of(tg_point *point);
tg_found_segment tg_find_segment_of_row(const tg_splits *splits, LLVMValueRef row);
/* Needs no search if the splits are good. Every lane must reach it, and a lane's segment is its left neighbour's, the
 * next, or the first. Where nothing is stored for each row, segments may overlap if they have at most `spare_rows`. A
 * search never finds one of those longer, so whoever searches for long segments leaves it alone. */
tg_interval tg_find_rows_of_segment(const tg_splits *splits, LLVMValueRef segment, LLVMValueRef spare_rows);
/* As tg_swept_rows(), but no two segments store the same row. */
tg_interval tg_own_rows(tg_point *point);

#endif
