/* Chooses a contraction's variants: the largest tile that still fills the card, with 16-byte accesses where the sizes
 * allow. Fixed sizes give one variant, and symbolic ones at most three. */
#include "codegen/cuda/contraction/plan.h"

enum {
    FILLING_BLOCKS = 96, /* about one for each multiprocessor */
    COPYING_STAGES = 3,
    FETCHING_STAGES = 2,
    SMALLEST_COPY_BYTES = 4,
};

typedef struct tile_family {
    int count;
    tg_tile_shape shapes[3]; /* largest first */
} tile_family;

/* The smallest tiles are for products that cannot fill the card, so they put more threads on each sum. */
static const tile_family narrow_tiles = {
    3, {{{128, 64}, {16, 8}, 1, 64}, {{64, 64}, {16, 8}, 1, 64}, {{32, 32}, {8, 8}, 4, 256}}};
static const tile_family wide_tiles = {2, {{{64, 64}, {16, 8}, 1, 64}, {{32, 32}, {8, 8}, 4, 256}}};
static const tile_family copied_tensor_tiles = {
    3, {{{128, 128}, {2, 2}, 1, 128}, {{64, 64}, {2, 2}, 1, 128}, {{32, 32}, {2, 2}, 1, 256}}};
/* These leave registers for the operands that are on their way. */
static const tile_family fetched_tensor_tiles = {2, {{{128, 128}, {2, 4}, 1, 64}, {{64, 64}, {2, 2}, 1, 64}}};

typedef struct planner {
    tg_sizes *sizes;
    const tg_kernel *kernel;
    const tg_target *target;
    bool hopeful; /* it may ask for alignment that depends on the symbols */
    tg_conditions conditions;
    tg_contraction_plan plan;
} planner;

/* ---- Accesses ---- */

/* `lanes` if the variant can count on what they need, and else 1. */
static int settle_lanes(planner *p, const tg_conditions *needs, int lanes) {
    if (needs->count == 0) return lanes;
    if (!p->hopeful || !tg_could_hold(needs)) return 1;
    for (int i = 0; i < needs->count; i++) TG_PUSH(p->sizes->arena, &p->conditions, needs->items[i]);
    return lanes;
}

static bool is_widened(tg_expr expr, tg_dtype from) {
    return expr->kind == TG_EXPR_OP && expr->op == TG_OP_CAST && expr->dtype == TG_F32 && expr->in[0]->dtype == from;
}

static bool multiplies_halves(const tg_contraction *c, const tg_target *target) {
    if (is_widened(c->left, TG_F16) && is_widened(c->right, TG_F16)) return true;
    return target->sm >= 80 && is_widened(c->left, TG_BF16) && is_widened(c->right, TG_BF16);
}

static bool can_copy(const planner *p, tg_expr value, int lane_axis, int lanes) {
    if (p->target->sm < 80 || value->kind != TG_EXPR_LOAD || value->needs.count) return false;
    if (lanes == 1) return p->plan.element_bytes >= SMALLEST_COPY_BYTES;
    return tg_need_aligned(p->sizes, NULL, value->index, lane_axis, lanes) &&
           tg_size_is(tg_size_stride(p->sizes, value->index, lane_axis), 1);
}

static void plan_operand(planner *p, int side, tg_expr value, int axis) {
    int depth_axis = tg_sweep_axis(p->kernel), lanes = tg_chunk_length(&p->plan);
    tg_operand_plan *operand = &p->plan.operands[side];
    *operand = (tg_operand_plan){.value = value, .axis = axis};
    operand->along_depth =
        axis == TG_NO_AXIS || tg_count_gathers(p->sizes, value, depth_axis) <= tg_count_gathers(p->sizes, value, axis);
    int lane_axis = operand->along_depth ? depth_axis : axis;
    tg_conditions needs = {0};
    tg_need_aligned_loads(p->sizes, &needs, p->kernel, value, lane_axis, lanes);
    operand->lanes = settle_lanes(p, &needs, lanes);
    operand->copied = can_copy(p, value, lane_axis, operand->lanes);
}

/* All of the plan that does not depend on the tile. */
static planner plan_accesses(tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target, bool hopeful) {
    const tg_contraction *c = &kernel->contraction;
    planner p = {.sizes = sizes, .kernel = kernel, .target = target, .hopeful = hopeful};
    bool halves = multiplies_halves(c, target);
    tg_expr left = halves ? c->left->in[0] : c->left, right = halves ? c->right->in[0] : c->right;
    p.plan.on_tensor_cores = halves || (target->allows_tf32 && target->sm >= 80 && left->dtype == TG_F32);
    p.plan.element_bytes = (int)tg_dtype_size(left->dtype);
    plan_operand(&p, TG_LEFT, left, c->row_axis);
    plan_operand(&p, TG_RIGHT, right, c->column_axis);

    int lanes = TG_ACCESS_BYTES / (int)tg_dtype_size(c->product->dtype);
    tg_conditions needs = {0};
    tg_need_aligned_kernel(sizes, &needs, kernel, c->column_axis, lanes);
    p.plan.tail_lanes = settle_lanes(&p, &needs, lanes);
    return p;
}

/* ---- Tiles ---- */

static const tile_family *family_for(const tg_contraction_plan *plan) {
    if (!plan->on_tensor_cores) return plan->element_bytes == 4 ? &narrow_tiles : &wide_tiles;
    for (int side = 0; side < TG_SIDES; side++)
        if (!plan->operands[side].copied || plan->operands[side].lanes == 1) return &fetched_tensor_tiles;
    return &copied_tensor_tiles;
}

/* For a warp that takes `distance` elements from each of `rows` rows at once. Short rows already differ in part. */
static void swizzle(tg_tile_layout *layout, int rows, int distance) {
    layout->phases = (int)tg_min(rows, layout->columns / distance);
    layout->period = rows / layout->phases;
    layout->distance = distance;
}

static int size_in_bytes(const tg_tile_layout *layout) {
    return layout->rows * layout->columns * layout->element_bytes;
}

static tg_tile_layout lay_out_operand(const tg_contraction_plan *plan, int side, int start_bytes) {
    bool along_depth = plan->operands[side].along_depth;
    tg_tile_layout layout = {.start_bytes = start_bytes,
                             .element_bytes = plan->element_bytes,
                             .rows = along_depth ? plan->shape.lines[side] : plan->depth,
                             .columns = along_depth ? plan->depth : plan->shape.lines[side]};
    if (along_depth || plan->element_bytes == 2)
        swizzle(&layout, 8, tg_chunk_length(plan));
    else
        swizzle(&layout, plan->on_tensor_cores ? 4 : 1, 8);
    return layout;
}

static void lay_out(tg_contraction_plan *plan, const tg_tile_shape *shape, tg_dtype sum_dtype) {
    plan->shape = *shape;
    plan->threads = shape->parts[TG_LEFT] * shape->parts[TG_RIGHT] * shape->slices;
    if (plan->on_tensor_cores) plan->threads *= TG_WARP;
    plan->depth = shape->depth_bytes / plan->element_bytes;
    plan->stages = FETCHING_STAGES;
    for (int side = 0; side < TG_SIDES; side++) {
        tg_operand_plan *operand = &plan->operands[side];
        operand->layout = lay_out_operand(plan, side, plan->stage_bytes);
        plan->stage_bytes += size_in_bytes(&operand->layout);
        if (operand->copied) plan->stages = COPYING_STAGES;
    }
    plan->sums = (tg_tile_layout){.element_bytes = (int)tg_dtype_size(sum_dtype),
                                  .rows = shape->slices * shape->lines[TG_LEFT],
                                  .columns = shape->lines[TG_RIGHT]};
    swizzle(&plan->sums, 4, 8);
}

/* A tile suits a product that fills more than half of it each way, and has enough of them. */
static tg_conditions needs_of_tile(const planner *p, const tg_tile_shape *shape) {
    tg_sizes *sizes = p->sizes;
    const tg_operand_plan *operands = p->plan.operands;
    tg_conditions needs = {0};
    tg_size blocks = tg_size_constant(sizes, 1);
    for (int axis = 0; axis < p->kernel->parallel_count; axis++)
        if (axis != operands[TG_LEFT].axis && axis != operands[TG_RIGHT].axis)
            blocks = tg_size_mul(sizes, blocks, p->kernel->extents[axis]);
    for (int side = 0; side < TG_SIDES; side++) {
        tg_size lines = tg_line_count(sizes, p->kernel, operands[side].axis);
        tg_need_at_most(sizes, &needs, tg_size_constant(sizes, shape->lines[side] / 2 + 1), lines);
        blocks =
            tg_size_mul(sizes, blocks, tg_size_ceil_div(sizes, lines, tg_size_constant(sizes, shape->lines[side])));
    }
    tg_need_at_most(sizes, &needs, tg_size_constant(sizes, FILLING_BLOCKS), blocks);
    return needs;
}

/* ---- Variants ---- */

static void offer(tg_cuda_variants *variants, const planner *p, const tg_tile_shape *shape, tg_conditions conditions) {
    tg_arena *arena = p->sizes->arena;
    tg_contraction_plan *plan = TG_NEW(arena, tg_contraction_plan, 1);
    *plan = p->plan;
    lay_out(plan, shape, p->kernel->contraction.product->dtype);
    for (int i = 0; i < p->conditions.count; i++) TG_PUSH(arena, &conditions, p->conditions.items[i]);
    tg_cuda_variant variant = {
        .name = tg_arena_printf(arena, "%s_%dx%d%s", plan->on_tensor_cores ? "mma" : "fma", shape->lines[TG_LEFT],
                                shape->lines[TG_RIGHT], p->hopeful ? "" : "_unaligned"),
        .conditions = conditions,
        .threads = plan->threads,
        .shared_bytes = (int)tg_max(plan->stages * plan->stage_bytes, size_in_bytes(&plan->sums)),
        .details = plan,
        .count_blocks = tg_count_contraction_blocks,
        .emit = tg_emit_contraction_block,
    };
    TG_PUSH(arena, variants, variant);
}

/* Offers the largest tile that is sure to suit. Before it, if the planner is hopeful, comes the largest that may. */
static void offer_tiles(tg_cuda_variants *variants, const planner *p) {
    const tile_family *family = family_for(&p->plan);
    bool may_guess = p->hopeful;
    int i = 0;
    for (; i < family->count - 1; i++) {
        tg_conditions needs = needs_of_tile(p, &family->shapes[i]);
        if (needs.count == 0) break;
        if (!may_guess || !tg_could_hold(&needs)) continue;
        offer(variants, p, &family->shapes[i], needs);
        may_guess = false;
    }
    offer(variants, p, &family->shapes[i], (tg_conditions){0});
}

void tg_cuda_contraction(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel,
                         const tg_target *target) {
    planner hopeful = plan_accesses(sizes, kernel, target, true);
    offer_tiles(variants, &hopeful);
    if (hopeful.conditions.count == 0) return;
    planner certain = plan_accesses(sizes, kernel, target, false);
    offer_tiles(variants, &certain);
}
