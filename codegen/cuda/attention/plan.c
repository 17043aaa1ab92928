/* Chooses attention's variants: Hopper's if it is tried, then the larger tile if that still fills the card, and 16-byte
 * accesses where the sizes allow. */
#include "codegen/cuda/attention/plan.h"

enum {
    WIDEST_BYTES = 512, /* of a line; wider outputs would not fit in registers */
    FEWEST_ROWS = 16,   /* fewer are better spread over the card by the plain kernels */
    COSTLIEST_SCORE_CYCLES = 128,
    LIGHT_SCORE_CYCLES = 20,
    OWN_LOAD_CYCLES = 20,
    SHARED_LOAD_CYCLES = 4, /* of a load that serves all of a thread's rows */
    WARPS = 4,
    STEP_KEYS = 64,
    FILLING_BLOCKS = 256, /* about two for each multiprocessor */
    TAIL_LANES = TG_ACCESS_BYTES / sizeof(float),
};

/* ---- What is served ---- */

static bool is_widened(tg_expr expr, tg_dtype from) { return tg_before_widening(expr)->dtype == from; }

/* The tensor cores take the weights as halves too. That must be no coarser than the graph's own rounding, of them or of
 * its results. */
static tg_dtype multiplied_dtype(const tg_kernel *kernel) {
    const tg_attention *a = &kernel->attention;
    tg_dtype half = tg_before_widening(a->value)->dtype;
    if (!tg_dtype_is_half(half) || !is_widened(a->query, half) || !is_widened(a->key, half)) return TG_F32;
    for (int i = 0; a->weight_dtype != half && i < kernel->stores.count; i++)
        if (kernel->stores.items[i].value->dtype != half) return TG_F32;
    return half;
}

/* The expressions within `root` that are not only within `hidden`. */
static void collect_outside(tg_arena *arena, tg_expr_list *list, tg_expr root, tg_expr hidden) {
    for (int i = 0; i < list->count; i++)
        if (list->items[i] == root) return;
    if (root == hidden) return;
    TG_PUSH(arena, list, root);
    for (int i = 0; i < root->needs.count; i++) collect_outside(arena, list, root->needs.items[i], hidden);
}

/* A rough cost of one score, whose code is repeated for each that a thread holds. */
static int score_cycles(tg_arena *arena, const tg_kernel *kernel) {
    tg_expr_list all = {0};
    collect_outside(arena, &all, kernel->attention.score, kernel->attention.product);
    int cycles = 0;
    for (int i = 0; i < all.count; i++) {
        tg_expr expr = all.items[i];
        if (!tg_varies_along(expr->axes, tg_sweep_axis(kernel))) continue;
        if (expr->kind == TG_EXPR_OP) cycles += tg_primitives[expr->op].cycles;
        if (expr->kind == TG_EXPR_SEARCH) cycles += COSTLIEST_SCORE_CYCLES;
        if (expr->kind == TG_EXPR_LOAD)
            cycles += tg_varies_along(expr->axes, kernel->attention.row_axis) ? OWN_LOAD_CYCLES : SHARED_LOAD_CYCLES;
    }
    return cycles;
}

static bool tail_reads_statistics(tg_arena *arena, const tg_kernel *kernel) {
    tg_expr_list all = {0};
    for (int i = 0; i < kernel->stores.count; i++)
        collect_outside(arena, &all, kernel->stores.items[i].value, kernel->attention.mixed);
    for (int i = 0; i < all.count; i++)
        if (all.items[i]->kind == TG_EXPR_REDUCE) return true;
    return false;
}

bool tg_cuda_serves_attention(tg_arena *scratch, const tg_kernel *kernel) {
    int64_t widest = WIDEST_BYTES / (int64_t)tg_dtype_size(multiplied_dtype(kernel));
    tg_size widths[] = {kernel->extents[tg_depth_axis(kernel)], kernel->extents[kernel->parallel_count - 1]};
    for (int i = 0; i < TG_COUNT(widths); i++)
        if (!tg_size_is_constant(widths[i]) || widths[i]->value > widest) return false;
    return kernel->extents[kernel->attention.row_axis]->highest >= FEWEST_ROWS &&
           score_cycles(scratch, kernel) <= COSTLIEST_SCORE_CYCLES;
}

/* ---- Accesses ---- */

typedef struct planner {
    tg_sizes *sizes;
    const tg_kernel *kernel;
    bool hopeful; /* it may ask for alignment that depends on the symbols */
    tg_conditions conditions;
    tg_attention_plan plan;
} planner;

/* `lanes` if the variant can count on what they need, and else 1. */
static int settle_lanes(planner *p, const tg_conditions *needs, int lanes) {
    if (needs->count && (!p->hopeful || !tg_could_hold(needs))) return 1;
    tg_need_all(p->sizes, &p->conditions, needs);
    return lanes;
}

static bool can_copy(tg_sizes *sizes, tg_expr value, int lane_axis, int lanes) {
    if (value->kind != TG_EXPR_LOAD || value->needs.count) return false;
    if (lanes == 1) return value->dtype == TG_F32;
    return tg_need_aligned(sizes, NULL, value->index, lane_axis, lanes) &&
           tg_size_is(tg_size_stride(sizes, value->index, lane_axis), 1);
}

/* Only 16-bit tiles can be turned as they are read, so others are turned on their way in, an element at a time. */
static tg_attention_operand plan_operand(planner *p, tg_expr value, int line_axis, int width_axis) {
    bool is_half = tg_dtype_is_half(p->plan.dtype);
    tg_attention_operand operand = {.value = is_half ? tg_before_widening(value) : value,
                                    .line_axis = line_axis,
                                    .width_axis = width_axis,
                                    .width = (int)p->kernel->extents[width_axis]->value,
                                    .lanes = 1};
    operand.along_lines = tg_count_gathers(p->sizes, value, line_axis) < tg_count_gathers(p->sizes, value, width_axis);
    operand.turned = operand.along_lines && is_half;
    int lane_axis = operand.along_lines ? line_axis : width_axis;
    if (operand.turned == operand.along_lines) {
        int lanes = TG_ACCESS_BYTES / (int)tg_dtype_size(p->plan.dtype);
        tg_conditions needs = {0};
        tg_need_aligned_loads(p->sizes, &needs, p->kernel, value, lane_axis, lanes);
        operand.lanes = settle_lanes(p, &needs, lanes);
    }
    operand.copied = can_copy(p->sizes, operand.value, lane_axis, operand.lanes);
    return operand;
}

/* All of the plan that does not depend on the tile. */
static planner plan_accesses(tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target, bool hopeful) {
    const tg_attention *a = &kernel->attention;
    int keys = tg_sweep_axis(kernel), columns = kernel->parallel_count - 1;
    planner p = {.sizes = sizes, .kernel = kernel, .hopeful = hopeful};
    p.plan.dtype = multiplied_dtype(kernel);
    p.plan.on_tensor_cores = p.plan.dtype != TG_F32 || target->allows_tf32;
    p.plan.operands[TG_QUERIES] = plan_operand(&p, a->query, a->row_axis, tg_depth_axis(kernel));
    p.plan.operands[TG_KEYS] = plan_operand(&p, a->key, keys, tg_depth_axis(kernel));
    p.plan.operands[TG_VALUES] = plan_operand(&p, a->value, keys, columns);
    p.plan.has_light_score = score_cycles(sizes->arena, kernel) <= LIGHT_SCORE_CYCLES;
    p.plan.tail_reads_statistics = tail_reads_statistics(sizes->arena, kernel);
    p.plan.mask = tg_find_mask(sizes->arena, kernel);
    p.plan.is_surveyed = tg_may_survey(kernel, &p.plan);

    tg_conditions tail_needs = {0}, score_needs = {0};
    tg_need_aligned_kernel(sizes, &tail_needs, kernel, columns, TAIL_LANES);
    p.plan.tail_lanes = settle_lanes(&p, &tail_needs, TAIL_LANES);
    tg_need_aligned_loads(sizes, &score_needs, kernel, a->score, keys, 2);
    p.plan.pairs_keys = p.plan.on_tensor_cores && score_needs.count == 0;
    return p;
}

/* ---- Tiles ---- */

static int round_up(int x, int multiple) { return (x + multiple - 1) / multiple * multiple; }

tg_size tg_row_tile_count(tg_sizes *sizes, const tg_kernel *kernel, int rows) {
    int row_axis = kernel->attention.row_axis;
    tg_size count = tg_size_ceil_div(sizes, kernel->extents[row_axis], tg_size_constant(sizes, rows));
    for (int axis = 0; axis < kernel->parallel_count - 1; axis++)
        if (axis != row_axis) count = tg_size_mul(sizes, count, kernel->extents[axis]);
    return count;
}

void tg_size_attention_tiles(tg_attention_plan *plan, int warps, int warp_rows, int step_keys, int column_unit) {
    plan->warps = warps;
    plan->warp_rows = warp_rows;
    plan->step_keys = step_keys;
    int depth_unit = 2 * TG_ACCESS_BYTES / (int)tg_dtype_size(plan->dtype);
    for (int i = 0; i < TG_ATTENTION_OPERANDS; i++) {
        tg_attention_operand *operand = &plan->operands[i];
        operand->lines = i == TG_QUERIES ? tg_tile_rows(plan) : step_keys;
        operand->padded_width = round_up(operand->width, i == TG_VALUES ? column_unit : depth_unit);
    }
}

/* Half a warp writes eight columns of each of four rows. */
int tg_place_attention_outputs(tg_attention_plan *plan, int start_bytes) {
    enum { PHASES = 4, DISTANCE = 8 };
    int rows = tg_tile_rows(plan), columns = round_up(plan->operands[TG_VALUES].padded_width, PHASES * DISTANCE);
    plan->outputs = (tg_tile_layout){start_bytes, sizeof(float), rows, columns, 1, PHASES, DISTANCE};
    plan->statistics = (tg_tile_layout){tg_layout_end(&plan->outputs), sizeof(float), rows, 2, 1, 1, 1};
    return tg_layout_end(&plan->statistics);
}

static int widest_line_bytes(const tg_attention_plan *plan) {
    int width = (int)tg_max(plan->operands[TG_KEYS].width, plan->operands[TG_VALUES].width);
    return width * (int)tg_dtype_size(plan->dtype);
}

/* Two strips in a warp halve its reads of shared memory, and take nearly all of its registers. */
static bool has_room_for_two_strips(const planner *p) {
    const tg_attention_plan *plan = &p->plan;
    for (int i = TG_KEYS; i <= TG_VALUES; i++)
        if (!plan->operands[i].copied || plan->operands[i].lanes == 1) return false;
    return plan->on_tensor_cores && widest_line_bytes(plan) <= WIDEST_BYTES / 2 && plan->has_light_score;
}

/* A tile suits queries that fill more than half of it, if there are enough such tiles. */
static tg_conditions needs_of_tile(const planner *p, int rows, int fewest_blocks) {
    tg_sizes *sizes = p->sizes;
    tg_size row_count = p->kernel->extents[p->kernel->attention.row_axis],
            blocks = tg_row_tile_count(sizes, p->kernel, rows);
    tg_conditions needs = {0};
    tg_need_at_most(sizes, &needs, tg_size_constant(sizes, rows / 2 + 1), row_count);
    if (fewest_blocks) tg_need_at_most(sizes, &needs, tg_size_constant(sizes, fewest_blocks), blocks);
    return needs;
}

/* ---- Variants ---- */

static void offer(tg_cuda_variants *variants, const planner *p, tg_cuda_variant variant, tg_conditions conditions) {
    const tg_attention_plan *plan = variant.details;
    if (!p->hopeful) variant.name = tg_arena_printf(p->sizes->arena, "%s_unaligned", variant.name);
    if (plan->parts) variant = tg_before_merge(p->sizes, p->kernel, variant);
    if (plan->is_surveyed) variant = tg_after_survey(p->sizes, variant);
    tg_need_all(p->sizes, &conditions, &p->conditions);
    variant.conditions = conditions;
    TG_PUSH(p->sizes->arena, variants, variant);
}

static void offer_warps(tg_cuda_variants *variants, const planner *p, int strips, tg_conditions conditions) {
    tg_attention_plan plan = p->plan;
    bool is_wide = widest_line_bytes(&plan) > WIDEST_BYTES / 2;
    tg_size_attention_tiles(&plan, WARPS, strips * TG_STRIP_LINES, is_wide ? STEP_KEYS / 2 : STEP_KEYS,
                            plan.on_tensor_cores ? TG_STRIP_LINES : 2 * TG_STRIP_LINES);
    if (strips == 1) plan.parts = tg_plan_parts(p->sizes, p->kernel, &plan);
    offer(variants, p, tg_attention_by_warps(p->sizes->arena, plan), conditions);
}

/* A few tiles against many keys are better left to warps, which can share the keys out. */
static bool offer_warpgroups(tg_cuda_variants *variants, const planner *p) {
    enum { ROWS = 2 * WARPS * TG_STRIP_LINES, FEWEST_TILES = 32, MOST_KEYS_FOR_FEWER = 1024 };
    tg_sizes *sizes = p->sizes;
    tg_conditions needs = needs_of_tile(p, ROWS, 0);
    tg_size lacking =
        tg_size_sub(sizes, tg_size_constant(sizes, FEWEST_TILES), tg_row_tile_count(sizes, p->kernel, ROWS));
    tg_size keys = p->kernel->extents[tg_sweep_axis(p->kernel)];
    tg_size excess = tg_size_sub(sizes, keys, tg_size_constant(sizes, MOST_KEYS_FOR_FEWER));
    tg_need_at_most(sizes, &needs, tg_size_min(sizes, lacking, excess), tg_size_constant(sizes, 0));
    tg_cuda_variant variant;
    if (!tg_could_hold(&needs) || !tg_attention_by_warpgroups(&variant, p->sizes, &needs, p->kernel, p->plan))
        return false;
    offer(variants, p, variant, needs);
    return true;
}

void tg_cuda_attention(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    planner hopeful = plan_accesses(sizes, kernel, target, true), certain = plan_accesses(sizes, kernel, target, false);
    bool has_large_tile = tg_tries(target->experiments, TG_TRY_HOPPER) && offer_warpgroups(variants, &hopeful);
    if (!has_large_tile && has_room_for_two_strips(&hopeful))
        offer_warps(variants, &hopeful, 2, needs_of_tile(&hopeful, 2 * WARPS * TG_STRIP_LINES, FILLING_BLOCKS));
    offer_warps(variants, &hopeful, 1, (tg_conditions){0});
    if (hopeful.conditions.count) offer_warps(variants, &certain, 1, (tg_conditions){0});
}
