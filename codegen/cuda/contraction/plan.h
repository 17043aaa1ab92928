/* How one variant of a contraction is computed. A block of threads owns one tile of the result. It walks the depth in
 * steps, each of which passes a tile of either operand through one stage of a ring in shared memory. */
#ifndef TG_CODEGEN_CUDA_CONTRACTION_PLAN_H
#define TG_CODEGEN_CUDA_CONTRACTION_PLAN_H

#include "codegen/cuda/hopper.h"
#include "codegen/cuda/schedule.h"
#include "codegen/cuda/shared_tile.h"
#include "codegen/cuda/tensor_map.h"

enum { TG_LEFT, TG_RIGHT, TG_SIDES };
enum { TG_WARP_LINES = 16 }; /* of a warpgroup's first operand */
enum { TG_MOST_TAIL_ROWS = 4 };

/* Who multiplies together: with fma, mma.sync or wgmma. */
typedef enum tg_multipliers { TG_BY_THREADS, TG_BY_WARPS, TG_BY_WARPGROUPS } tg_multipliers;

/* How an operand gets to shared memory: through registers, by cp.async, or by Hopper's copy engine. */
typedef enum tg_transport { TG_FETCHED, TG_COPIED, TG_MAPPED } tg_transport;

/* A "line" is a row of the left operand or a column of the right one. */
typedef struct tg_tile_shape {
    int lines[TG_SIDES];
    int parts[TG_SIDES]; /* how many multipliers share those lines */
    int slices;          /* how many such teams share a step's depth; their sums are added at the end */
    int depth_bytes;
} tg_tile_shape;

typedef struct tg_operand_plan {
    tg_expr value;
    tg_expr unpacked; /* if not NULL, what a launch beforehand stores where `value` loads */
    int axis;         /* of its lines; it may be TG_NO_AXIS */
    bool along_depth; /* memory is contiguous along the depth, and not across the lines */
    bool is_turned;   /* its tiles lie across the lines all the same */
    int lanes;        /* of one access: 1, or 16 aligned bytes */
    tg_transport transport;
    tg_map_plan map;
    /* Within a stage. If it has too few columns for the lines, those make panels, one below the other. */
    tg_tile_layout layout;
} tg_operand_plan;

/* With several parts, blocks store their sums as [tile][part][row][column], and a second launch adds them in order. */
typedef struct tg_depth_split {
    tg_size parts, share; /* the depth of each but the last: whole steps */
    int buffer;
} tg_depth_split;

typedef struct tg_contraction_plan {
    tg_multipliers by;
    tg_tile_shape shape;
    tg_operand_plan operands[TG_SIDES];
    int first_side; /* whose lines warpgroups share out */
    int threads;    /* that bring in the operands */
    int element_bytes, depth, stages, stage_bytes;
    tg_depth_split split;

    /* Finished sums pass through shared memory, so that the tail has neighbouring columns in neighbouring lanes. A
     * block's take the place of its stages, with each slice's rows after those of the one before. With warpgroups, each
     * warp has room for one patch of its sums, after the stages. */
    tg_tile_layout sums;
    tg_expr finished; /* what they hold: the product, or all that the tail uses of it */
    int tail_lanes;   /* as an operand's */
    int tail_rows;    /* that a thread has in flight */
} tg_contraction_plan;

static inline int tg_chunk_length(const tg_contraction_plan *plan) { return TG_ACCESS_BYTES / plan->element_bytes; }
static inline int tg_layout_bytes(const tg_tile_layout *layout) {
    return layout->rows * layout->columns * layout->element_bytes;
}
static inline bool tg_may_split(const tg_contraction_plan *plan) { return !tg_size_is(plan->split.parts, 1); }
static inline int tg_tile_area(const tg_tile_shape *shape) { return shape->lines[TG_LEFT] * shape->lines[TG_RIGHT]; }

static inline int tg_multiplier_count(const tg_tile_shape *shape) {
    return shape->parts[TG_LEFT] * shape->parts[TG_RIGHT] * shape->slices;
}

/* How many operands come that way. */
static inline int tg_count_transport(const tg_contraction_plan *plan, tg_transport transport) {
    return (plan->operands[TG_LEFT].transport == transport) + (plan->operands[TG_RIGHT].transport == transport);
}

static inline tg_size tg_line_count(tg_sizes *sizes, const tg_kernel *kernel, int axis) {
    return axis == TG_NO_AXIS ? tg_size_constant(sizes, 1) : kernel->extents[axis];
}

static inline bool tg_lies_along_depth(const tg_operand_plan *operand) {
    return operand->along_depth && !operand->is_turned;
}

/* The axes of an operand's rows in memory: along one, and from one to the next. */
static inline int tg_inner_axis(const tg_kernel *kernel, const tg_operand_plan *operand) {
    return operand->along_depth ? tg_sweep_axis(kernel) : operand->axis;
}
static inline int tg_outer_axis(const tg_kernel *kernel, const tg_operand_plan *operand) {
    return operand->along_depth ? operand->axis : tg_sweep_axis(kernel);
}

/* The launches of a plan, without names or conditions. */
tg_cuda_variant tg_pack_launch(const tg_operand_plan *operand);
tg_cuda_variant tg_block_launch(const tg_contraction_plan *plan);
tg_cuda_variant tg_warpgroup_launch(const tg_contraction_plan *plan);
tg_cuda_variant tg_finishing_launch(const tg_contraction_plan *plan);

#endif
