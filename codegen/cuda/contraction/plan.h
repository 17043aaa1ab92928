/* How one variant of a contraction is computed. A block of threads owns one tile of the result. It walks the depth in
 * steps, each of which passes a tile of either operand through one stage of a ring in shared memory. */
#ifndef TG_CODEGEN_CUDA_CONTRACTION_PLAN_H
#define TG_CODEGEN_CUDA_CONTRACTION_PLAN_H

#include "codegen/cuda/device.h"
#include "codegen/cuda/schedule.h"

enum { TG_LEFT, TG_RIGHT, TG_SIDES };

/* Rows of sums in shared memory are this many elements longer than the tile, so that they start in different banks. */
enum { TG_SUMS_PADDING = 8 };

/* A "line" is a row of the left operand or a column of the right one. */
typedef struct tg_tile_shape {
    int lines[TG_SIDES];
    int parts[TG_SIDES]; /* how many threads share those lines; on tensor cores, how many warps */
    int slices;          /* how many such teams share a step's depth; their sums are added at the end */
    int depth_bytes;
} tg_tile_shape;

/* In row r of a tile, the 16-byte chunks trade places with those whose number differs by the bits of
 * r / period % phases * distance. Rows that a warp reads together then lie in different banks. */
typedef struct tg_swizzle {
    int period, phases, distance;
} tg_swizzle;

/* Its tiles lie in shared memory the same way round as it does in global memory. */
typedef struct tg_operand_plan {
    tg_expr value;
    int axis;         /* of its lines; it may be TG_NO_AXIS */
    bool along_depth; /* memory is contiguous along the depth, and not across the lines */
    int lanes;        /* of one access: 1, or 16 aligned bytes */
    bool copied;      /* by cp.async, and not through registers */
    int rows, row_length, start_bytes;
    tg_swizzle swizzle;
} tg_operand_plan;

typedef struct tg_contraction_plan {
    tg_tile_shape shape;
    tg_operand_plan operands[TG_SIDES];
    bool on_tensor_cores;
    int threads, element_bytes, depth, stages, stage_bytes;
    int tail_lanes; /* as an operand's */
} tg_contraction_plan;

static inline int tg_chunk_length(const tg_contraction_plan *plan) { return TG_ACCESS_BYTES / plan->element_bytes; }
static inline int tg_sums_pitch(const tg_contraction_plan *plan) {
    return plan->shape.lines[TG_RIGHT] + TG_SUMS_PADDING;
}

static inline tg_size tg_line_count(tg_sizes *sizes, const tg_kernel *kernel, int axis) {
    return axis == TG_NO_AXIS ? tg_size_constant(sizes, 1) : kernel->extents[axis];
}

/* The two functions of a variant whose details are a plan. */
LLVMValueRef tg_count_contraction_blocks(tg_point *root, const tg_cuda_variant *variant);
void tg_emit_contraction_block(tg_point *root, const tg_cuda_variant *variant);

#endif
