/* A crew is the threads of a warp that sweep one run of rows for one slice: a team, or the whole warp. The low bits of
 * a lane's number give its place in the slice, and those above them its place along the rows, as a member. Crews use no
 * shared memory and no barrier, but every lane of the warp must reach a function that combines members. */
#ifndef TG_CODEGEN_CUDA_SEGMENTS_CREW_H
#define TG_CODEGEN_CUDA_SEGMENTS_CREW_H

#include "codegen/cuda/segments/bounds.h"
#include "codegen/cuda/segments/division.h"
#include "codegen/emit/reduce.h"

/* What all of a kernel's code knows. */
typedef struct tg_segment_warp {
    tg_emitter *e;
    const tg_kernel *kernel;
    tg_point *root;
    int lanes;
    tg_division division;
    tg_slices slices;
    tg_splits splits;
    LLVMValueRef phase, lane; /* the second is an i32 */
} tg_segment_warp;

/* One slice of one segment, and all its rows. */
typedef struct tg_segment_task {
    LLVMValueRef segment, slice;
    tg_interval rows;
} tg_segment_task;

typedef struct tg_crew_step {
    tg_point point;
    LLVMValueRef counts; /* false past the end, where a step repeats the last row, to keep branches from the loads */
} tg_crew_step;

typedef struct tg_crew {
    const tg_segment_warp *warp;
    LLVMValueRef members, member, column, slice_bits; /* i32 */
    tg_point line, point;                             /* the parallel axes: without lanes, and with any that it has */
    LLVMValueRef stores;                              /* false for a thread that only repeats another's work */
    LLVMValueRef first_row, row_count;                /* for the caller to set; the second is an i32 */
    int step_count;
    tg_crew_step steps[1 << TG_MOST_STEP_BITS];
} tg_crew;

tg_crew *tg_crew_create(const tg_segment_warp *warp, const tg_segment_task *task, LLVMValueRef member_bits);
/* For one round, which starts at an i32 `offset` from the first row. */
void tg_crew_place_steps(tg_crew *crew, LLVMValueRef offset);

/* Before a sweep, and outside its branches. */
void tg_crew_expand(tg_crew *crew, const tg_sweep *sweep);
/* Make the sweep's stores, and give this member's partial for each of its reductions: for the steps as they are placed,
 * or for all rounds. */
tg_partial *tg_crew_sweep_round(tg_crew *crew, const tg_sweep *sweep);
tg_partial *tg_crew_sweep(tg_crew *crew, const tg_sweep *sweep);
/* Combines the members' partials in a fixed order, and gives each the same bits. */
void tg_crew_reduce(const tg_crew *crew, const tg_expr_list *reductions, tg_partial *partials);
/* Makes all the stores of a kernel that scans, for the steps as they are placed. Returns the total after them. */
LLVMValueRef tg_crew_scan_round(tg_crew *crew, LLVMValueRef total_before);
/* Makes the final stores, if `condition` holds. */
void tg_crew_finish(tg_crew *crew, LLVMValueRef condition);

#endif
