/* The steps of making a plan: first how the operands come (operands.c), and then the tile (tiles.c). */
#ifndef TG_CODEGEN_CUDA_CONTRACTION_PLANNER_H
#define TG_CODEGEN_CUDA_CONTRACTION_PLANNER_H

#include "codegen/cuda/contraction/plan.h"

typedef enum tg_outlook {
    TG_HOPEFUL, /* it may ask for alignment that depends on the symbols */
    TG_PACKING, /* it may have operands copied to aligned scratch memory first */
    TG_CERTAIN, /* it takes any sizes as they are */
} tg_outlook;

typedef struct tg_planner {
    tg_sizes *sizes;
    const tg_kernel *kernel;
    const tg_target *target;
    tg_outlook outlook;
    tg_conditions conditions;
    tg_cuda_scratch packed[TG_SIDES];
    int packed_count;
    tg_contraction_plan plan; /* all of it that does not depend on the tile */
} tg_planner;

/* If `wants_warpgroups` and the operands allow it, the plan is for those. */
tg_planner tg_plan_operands(tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target, tg_outlook outlook,
                            bool wants_warpgroups);
/* Whether both operands come 16 bytes at a time, without passing through registers. */
bool tg_is_direct(const tg_contraction_plan *plan);
/* `lanes`, with what they need added to `conditions`, if the planner may count on that; and else 1. */
int tg_settle_lanes(const tg_planner *p, tg_conditions *conditions, const tg_conditions *needs, int lanes);

typedef struct tg_tile_choice {
    const tg_planner *planner;
    tg_tile_shape shape;
    bool may_split;
    tg_conditions conditions;
} tg_tile_choice;

/* One tile, or a large one that needs enough work and then a small one. Returns how many. The small one is for `plain`,
 * if `best` has conditions. */
int tg_choose_tiles(tg_tile_choice out_choices[2], const tg_planner *best, const tg_planner *plain);
tg_size tg_count_tiles(const tg_planner *p, const tg_tile_shape *shape);
/* The parts to cut the depth into, for a product of that many tiles. */
tg_depth_split tg_split_depth(const tg_planner *p, const tg_tile_shape *shape, tg_size tiles, tg_size depth);
bool tg_estimates_tiles(const tg_planner *p);

#endif
