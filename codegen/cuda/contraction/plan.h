/* How one variant of a contraction is computed. A block of threads owns one tile of the result. It walks the depth in
 * steps, each of which passes a tile of either operand through one stage of a ring in shared memory. */
#ifndef TG_CODEGEN_CUDA_CONTRACTION_PLAN_H
#define TG_CODEGEN_CUDA_CONTRACTION_PLAN_H

#include "codegen/cuda/schedule.h"
#include "codegen/cuda/shared_tile.h"

enum { TG_LEFT, TG_RIGHT, TG_SIDES };

/* A "line" is a row of the left operand or a column of the right one. */
typedef struct tg_tile_shape {
    int lines[TG_SIDES];
    int parts[TG_SIDES]; /* how many threads share those lines; on tensor cores, how many warps */
    int slices;          /* how many such teams share a step's depth; their sums are added at the end */
    int depth_bytes;     /* a power of two, as all of these are */
} tg_tile_shape;

/* Its tiles lie in shared memory the same way round as it does in global memory. */
typedef struct tg_operand_plan {
    tg_expr value;
    int axis;              /* of its lines; it may be TG_NO_AXIS */
    bool along_depth;      /* memory is contiguous along the depth, and not across the lines */
    int lanes;             /* of one access: 1, or 16 aligned bytes */
    bool copied;           /* by cp.async, and not through registers */
    tg_tile_layout layout; /* within a stage */
} tg_operand_plan;

typedef struct tg_contraction_plan {
    tg_tile_shape shape;
    tg_operand_plan operands[TG_SIDES];
    tg_tile_layout sums; /* when finished, in place of the stages; each slice's rows follow those of the one before */
    bool on_tensor_cores;
    int threads, element_bytes, depth, stages, stage_bytes;
    int tail_lanes; /* as an operand's */
} tg_contraction_plan;

static inline int tg_chunk_length(const tg_contraction_plan *plan) { return TG_ACCESS_BYTES / plan->element_bytes; }

static inline tg_size tg_line_count(tg_sizes *sizes, const tg_kernel *kernel, int axis) {
    return axis == TG_NO_AXIS ? tg_size_constant(sizes, 1) : kernel->extents[axis];
}

/* The two functions of a variant whose details are a plan. */
LLVMValueRef tg_count_contraction_blocks(tg_point *root, const tg_cuda_variant *variant);
void tg_emit_contraction_block(tg_point *root, const tg_cuda_variant *variant);

#endif
