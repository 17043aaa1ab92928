/* How a GPU divides a kernel over segments among warps, so that no warp's work depends on how long a segment is.
 *
 * - Each segment has a team within a warp, sized for the mean length, which takes the segment if it is short.
 * - The whole warp then takes, one by one, those that are longer, up to the distance between two probes.
 * - Other warps, the scouts, look up the segment at evenly spaced rows, the probes, and so find all that are longer
 *   still. They cut those into pieces, counted from the segment's start.
 *
 * The pieces of a segment hand on their totals through scratch memory, so they make one sweep in each launch: a phase.
 * All else is done in the first. The later ones have only scouts, which end at once if they have found no pieces. */
#ifndef TG_CODEGEN_CUDA_SEGMENTS_DIVISION_H
#define TG_CODEGEN_CUDA_SEGMENTS_DIVISION_H

#include "codegen/cuda/schedule.h"

enum { TG_WARP_BITS = 5, TG_MOST_STEP_BITS = 3 };

/* The kernel's parallel axes, apart from that of the segments, as vectors or single elements. Neighbouring threads take
 * the `1 << bits` of them that make a slice, and a team takes one slice of one segment. */
typedef struct tg_slices {
    LLVMValueRef vectors, bits, count;
} tg_slices;

/* The variant's facts. */
typedef struct tg_division {
    LLVMValueRef member_bits;            /* a team has `1 << member_bits` members along the rows */
    LLVMValueRef team_rows;              /* the most that it takes */
    LLVMValueRef probe_bits, scout_bits; /* likewise the rows between two probes, and those that one scout covers */
    LLVMValueRef piece_bits;             /* a last piece may be longer, by the rows between two probes */
    LLVMValueRef scouts;                 /* these are the first warps */
    LLVMValueRef first_half;             /* of a search. As a constant, it would have the assembler unroll the loop. */
    LLVMValueRef by_slices;              /* if not 0, teams go through all segments for one slice before the next */
    LLVMValueRef mark_words, cell_words; /* of scratch memory; 0 if no segment can have several pieces */
} tg_division;

static inline LLVMValueRef tg_power(tg_emitter *e, LLVMValueRef bits) {
    return tg_emit_binary(e, LLVMShl, tg_i64(e, 1), bits);
}

/* Whether memory is contiguous along the rows, and not along the other axes. A slice is then one element. */
static inline bool tg_sweeps_rows(const tg_kernel *kernel) { return kernel->kind == TG_ROW || kernel->scans_rows; }
tg_slices tg_slices_of(tg_point *root, int lanes);
/* A thread takes `1 << this` steps in one round, so that their loads are in flight together. */
int tg_step_bits(const tg_kernel *kernel, int lanes);
/* Whether teams take only what they cover in one round, which then stays in registers from sweep to sweep. */
static inline bool tg_teams_are_resident(const tg_kernel *kernel) { return kernel->scan || kernel->sweeps.count > 1; }
/* The number of the last phase, in which every reduction is known. */
int tg_last_phase(const tg_kernel *kernel);

/* Each reduction has a plane of cells, with two for each slice and each piece's length of rows. A cell has a word for
 * each element of the slice. */
LLVMValueRef tg_cells_for_slice(tg_point *root, const tg_division *division);
LLVMValueRef tg_plane_words(tg_point *root, const tg_division *division, int lanes);

/* Gives the variant its facts, its scratch memory, and a round for each phase. */
void tg_divide_variant(tg_arena *arena, tg_cuda_variant *variant);
tg_division tg_division_of(const tg_frame *frame);
/* The scratch memory: a word for each scout, and the planes of cells. */
static inline LLVMValueRef tg_marks_of(const tg_frame *frame) {
    return frame->buffers[frame->kernel->buffers.count - 2];
}
static inline LLVMValueRef tg_cells_of(const tg_frame *frame) {
    return frame->buffers[frame->kernel->buffers.count - 1];
}

#endif
