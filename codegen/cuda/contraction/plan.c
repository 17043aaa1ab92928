/* A contraction's variants, and the plan of each. Fixed sizes give one variant, and symbolic ones a few: a large and a
 * small tile for aligned sizes, one that packs large operands first, and one that takes anything. */
#include "codegen/cuda/contraction/planner.h"

enum { COPYING_STAGES = 3, FETCHING_STAGES = 2, MOST_STAGES = 8 };
enum { PATCH_LINES = 64, CHEAP_TAIL_CYCLES = 24 };
/* Packing pays if a launch is short beside the product, and several tiles read each packed element. */
enum { FEWEST_TILES_FOR_PACKING = 16, FEWEST_READING_LINES = 256, SHALLOWEST_PACKED = 128 };
enum { SHALLOWEST_LONE_ROW = 1024, FEWEST_LONE_COLUMNS = 64 };

/* ---- Shared memory ---- */

/* For a warp that takes `distance` elements from each of `rows` rows at once. Short rows already differ in part. */
static void swizzle(tg_tile_layout *layout, int rows, int distance) {
    layout->phases = (int)tg_min(rows, layout->columns / distance);
    layout->period = rows / layout->phases;
    layout->distance = distance;
}

static void lay_out_operand(tg_contraction_plan *plan, int side) {
    tg_operand_plan *operand = &plan->operands[side];
    int lines = plan->shape.lines[side],
        columns = tg_lies_along_depth(operand) || plan->by == TG_BY_WARPGROUPS ? plan->depth : lines;
    operand->layout = (tg_tile_layout){.start_bytes = plan->stage_bytes,
                                       .element_bytes = plan->element_bytes,
                                       .rows = lines * plan->depth / columns,
                                       .columns = columns};
    if (operand->along_depth || plan->element_bytes == 2 || plan->by == TG_BY_WARPGROUPS)
        swizzle(&operand->layout, 8, tg_chunk_length(plan));
    else
        swizzle(&operand->layout, plan->by == TG_BY_WARPS ? 4 : 1, 8);
    operand->map.box_rows = operand->along_depth ? lines : plan->depth;
    plan->stage_bytes += tg_layout_bytes(&operand->layout);
}

/* The assembler keeps the operands of an fma in different banks of registers (see fma.c) only if each load brings
 * several lines, so it is worth copying 4 bytes at a time to turn a tile. Those with slices wait for memory anyway. */
static void turn_operand(tg_contraction_plan *plan, tg_operand_plan *operand) {
    if (plan->by != TG_BY_THREADS || plan->element_bytes != 4 || plan->shape.slices > 1 || !operand->along_depth ||
        operand->transport != TG_COPIED)
        return;
    operand->is_turned = true;
    operand->lanes = 1;
}

static void lay_out_sums(tg_contraction_plan *plan) {
    const tg_tile_shape *shape = &plan->shape;
    tg_tile_layout *sums = &plan->sums;
    *sums = (tg_tile_layout){.element_bytes = (int)tg_dtype_size(plan->finished->dtype),
                             .rows = shape->slices * shape->lines[TG_LEFT],
                             .columns = shape->lines[TG_RIGHT]};
    if (plan->by == TG_BY_WARPGROUPS) {
        sums->rows = plan->first_side == TG_LEFT ? TG_WARP_LINES : PATCH_LINES;
        sums->columns = TG_WARP_LINES * PATCH_LINES / sums->rows;
    }
    swizzle(sums, sums->element_bytes == 2 ? 8 : 4, 8);
}

static int count_stages(const tg_contraction_plan *plan) {
    if (plan->by != TG_BY_WARPGROUPS) return tg_count_transport(plan, TG_COPIED) ? COPYING_STAGES : FETCHING_STAGES;
    int patch_bytes = tg_multiplier_count(&plan->shape) * TG_WARPGROUP / TG_WARP * tg_layout_bytes(&plan->sums);
    return (int)tg_min((TG_HOPPER_SHARED_BYTES - patch_bytes) / (plan->stage_bytes + 2 * TG_MAILBOX_BYTES),
                       MOST_STAGES);
}

/* ---- The tail ---- */

/* The cast to 16 bits that is the product's only use, or else the product. */
static tg_expr narrowed_product(const tg_kernel *kernel) {
    tg_expr product = kernel->contraction.product, cast = NULL;
    for (int i = 0; i < kernel->stores.count; i++)
        if (kernel->stores.items[i].value == product) return product;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr user = kernel->exprs.items[i];
        for (int j = 0; j < user->needs.count; j++) {
            if (user->needs.items[j] != product) continue;
            if (cast || user->kind != TG_EXPR_OP || user->op != TG_OP_CAST || !tg_dtype_is_half(user->dtype))
                return product;
            cast = user;
        }
    }
    return cast ? cast : product;
}

/* A costly tail keeps a thread busy with one row, unless it waits for memory in each. */
static bool wants_several_rows(const tg_kernel *kernel) {
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (expr->kind == TG_EXPR_LOAD && expr->axes & tg_axis_bit(kernel->contraction.row_axis) &&
            !tg_varies_along(expr->axes, tg_sweep_axis(kernel)))
            return true;
    }
    return kernel->cycles <= CHEAP_TAIL_CYCLES;
}

static void plan_tail(tg_contraction_plan *plan, const tg_planner *p, tg_conditions *conditions) {
    const tg_kernel *kernel = p->kernel;
    bool narrows = plan->by == TG_BY_WARPGROUPS && plan->first_side == TG_LEFT && !tg_may_split(plan);
    plan->finished = narrows ? narrowed_product(kernel) : kernel->contraction.product;
    int lanes = TG_ACCESS_BYTES / (int)tg_dtype_size(plan->finished->dtype);
    tg_conditions needs = {0};
    tg_need_aligned_kernel(p->sizes, &needs, kernel, kernel->contraction.column_axis, lanes);
    plan->tail_lanes = tg_settle_lanes(p, conditions, &needs, lanes);
    plan->tail_rows = tg_estimates_tiles(p) && wants_several_rows(kernel) ? TG_MOST_TAIL_ROWS : 1;
}

/* ---- Variants ---- */

static const tg_contraction_plan *complete_plan(const tg_tile_choice *choice, tg_conditions *conditions) {
    static const int team_threads[] = {[TG_BY_THREADS] = 1, [TG_BY_WARPS] = TG_WARP};
    const tg_planner *p = choice->planner;
    const tg_kernel *kernel = p->kernel;
    tg_contraction_plan *plan = tg_arena_copy(p->sizes->arena, &p->plan, sizeof *plan);
    plan->shape = choice->shape;
    plan->threads =
        plan->by == TG_BY_WARPGROUPS ? TG_WARPGROUP : tg_multiplier_count(&plan->shape) * team_threads[plan->by];
    plan->depth = plan->shape.depth_bytes / plan->element_bytes;
    plan->split = (tg_depth_split){.parts = tg_size_constant(p->sizes, 1)};
    if (choice->may_split && tg_tries(p->target->experiments, TG_TRY_SPLIT_K))
        plan->split =
            tg_split_depth(p, &plan->shape, tg_count_tiles(p, &plan->shape), kernel->extents[tg_sweep_axis(kernel)]);
    plan->split.buffer = kernel->buffers.count + p->packed_count;
    plan_tail(plan, p, conditions);
    for (int side = 0; tg_estimates_tiles(p) && side < TG_SIDES; side++) turn_operand(plan, &plan->operands[side]);
    for (int side = 0; side < TG_SIDES; side++) lay_out_operand(plan, side);
    lay_out_sums(plan);
    plan->stages = count_stages(plan);
    return plan;
}

static tg_cuda_scratch partial_sums(const tg_planner *p, const tg_contraction_plan *plan) {
    tg_sizes *sizes = p->sizes;
    tg_size parts = plan->split.parts, area = tg_size_constant(sizes, tg_tile_area(&plan->shape));
    tg_size count = tg_size_mul(sizes, tg_size_mul(sizes, tg_count_tiles(p, &plan->shape), parts), area);
    tg_size further_parts = tg_size_sub(sizes, parts, tg_size_constant(sizes, 1));
    return (tg_cuda_scratch){plan->finished->dtype,
                             .elements = tg_size_select(sizes, further_parts, further_parts, count)};
}

/* Puts a launch before those of `*variant`. */
static void prepend(tg_arena *arena, tg_cuda_variant *variant, tg_cuda_variant launch, const char *name) {
    launch.next = variant->emit ? tg_arena_copy(arena, variant, sizeof *variant) : NULL;
    launch.name = name;
    *variant = launch;
}

static void offer(tg_cuda_variants *variants, const tg_tile_choice *choice) {
    static const char *const instructions[] = {
        [TG_BY_THREADS] = "fma", [TG_BY_WARPS] = "mma", [TG_BY_WARPGROUPS] = "wgmma"};
    static const char *const outlooks[] = {[TG_HOPEFUL] = "", [TG_PACKING] = "_packed", [TG_CERTAIN] = "_unaligned"};
    const tg_planner *p = choice->planner;
    tg_arena *arena = p->sizes->arena;
    tg_conditions conditions = {0};
    tg_need_all(p->sizes, &conditions, &choice->conditions);
    tg_need_all(p->sizes, &conditions, &p->conditions);
    const tg_contraction_plan *plan = complete_plan(choice, &conditions);
    const char *name = tg_arena_printf(arena, "%s_%dx%d%s", instructions[plan->by], plan->shape.lines[TG_LEFT],
                                       plan->shape.lines[TG_RIGHT], outlooks[p->outlook]);

    tg_cuda_variant variant = {0};
    if (tg_may_split(plan))
        prepend(arena, &variant, tg_finishing_launch(plan), tg_arena_printf(arena, "%s_finish", name));
    prepend(arena, &variant, plan->by == TG_BY_WARPGROUPS ? tg_warpgroup_launch(plan) : tg_block_launch(plan), name);
    for (int side = TG_RIGHT; side >= TG_LEFT; side--)
        if (plan->operands[side].unpacked)
            prepend(arena, &variant, tg_pack_launch(&plan->operands[side]),
                    tg_arena_printf(arena, "%s_%s", name, side == TG_LEFT ? "left" : "right"));
    for (int i = 0; i < p->packed_count; i++) TG_PUSH(arena, &variant.scratch, p->packed[i]);
    if (tg_may_split(plan)) TG_PUSH(arena, &variant.scratch, partial_sums(p, plan));
    variant.conditions = conditions;
    TG_PUSH(arena, variants, variant);
}

static bool wants_warpgroups(const tg_target *target) { return tg_tries(target->experiments, TG_TRY_HOPPER); }

static void offer_tiles(tg_cuda_variants *variants, const tg_planner *best, const tg_planner *plain) {
    tg_tile_choice choices[2];
    int count = tg_choose_tiles(choices, best, plain);
    for (int i = 0; i < (best->outlook == TG_PACKING ? 1 : count); i++) offer(variants, &choices[i]);
}

static void offer_packed(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel,
                         const tg_target *target) {
    if (!tg_tries(target->experiments, TG_TRY_PACK) || target->sm < 80) return;
    tg_planner p = tg_plan_operands(sizes, kernel, target, TG_PACKING, wants_warpgroups(target));
    if (p.plan.by == TG_BY_THREADS || !p.packed_count || !tg_is_direct(&p.plan)) return;
    tg_size tiles = tg_count_tiles(&p, &(tg_tile_shape){.lines = {128, 128}});
    tg_need_at_most(sizes, &p.conditions, tg_size_constant(sizes, FEWEST_TILES_FOR_PACKING), tiles);
    tg_need_at_most(sizes, &p.conditions, tg_size_constant(sizes, SHALLOWEST_PACKED),
                    kernel->extents[tg_sweep_axis(kernel)]);
    for (int side = 0; side < TG_SIDES; side++)
        if (p.plan.operands[side].unpacked)
            tg_need_at_most(sizes, &p.conditions, tg_size_constant(sizes, FEWEST_READING_LINES),
                            tg_line_count(sizes, kernel, p.plan.operands[!side].axis));
    offer_tiles(variants, &p, &p);
}

void tg_cuda_contraction(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel,
                         const tg_target *target) {
    tg_planner plain = tg_plan_operands(sizes, kernel, target, TG_HOPEFUL, false);
    tg_planner best = wants_warpgroups(target) ? tg_plan_operands(sizes, kernel, target, TG_HOPEFUL, true) : plain;
    bool is_direct = tg_is_direct(&best.plan);
    if (!is_direct) offer_packed(variants, sizes, kernel, target);
    offer_tiles(variants, best.plan.by == plain.plan.by ? &plain : &best, &plain);
    if (variants->items[variants->count - 1].conditions.count == 0) return;
    if (is_direct) offer_packed(variants, sizes, kernel, target);
    tg_planner certain = tg_plan_operands(sizes, kernel, target, TG_CERTAIN, false);
    offer_tiles(variants, &certain, &certain);
}

bool tg_cuda_takes_lone_row(const tg_kernel *kernel, const tg_target *target) {
    return tg_tries(target->experiments, TG_TRY_SPLIT_K) && kernel->contraction.product && !kernel->has_segments &&
           kernel->extents[tg_sweep_axis(kernel)]->highest >= SHALLOWEST_LONE_ROW &&
           kernel->extents[kernel->contraction.column_axis]->highest >= FEWEST_LONE_COLUMNS;
}
