/* Chooses how each operand gets to shared memory: by the copy engine, by cp.async, or at worst through registers, which
 * is the only way for one that is computed. */
#include "codegen/cuda/contraction/planner.h"
#include "codegen/cuda/contraction/weights.h"

enum { SMALLEST_COPY_BYTES = 4, PACKED_PITCH_BYTES = 128 };

static bool may_count_on(const tg_planner *p, const tg_conditions *needs) {
    return needs->count == 0 || (p->outlook == TG_HOPEFUL && tg_could_hold(needs));
}

int tg_settle_lanes(const tg_planner *p, tg_conditions *conditions, const tg_conditions *needs, int lanes) {
    if (!may_count_on(p, needs)) return 1;
    tg_need_all(p->sizes, conditions, needs);
    return lanes;
}

static bool is_plain_load(tg_expr value) { return value->kind == TG_EXPR_LOAD && value->needs.count == 0; }

/* ---- Operands as they lie ---- */

static bool try_map(tg_planner *p, tg_operand_plan *operand) {
    tg_conditions needs = {0};
    if (p->plan.by != TG_BY_WARPGROUPS ||
        !tg_plan_map(&operand->map, p->sizes, &needs, p->kernel, operand->value, tg_inner_axis(p->kernel, operand),
                     tg_outer_axis(p->kernel, operand)))
        return false;
    /* Only what is not surely aligned is packed, though a map has other limits too. */
    tg_conditions alignment = {0};
    tg_need_aligned(p->sizes, &alignment, operand->value->index, operand->map.inner_axis, operand->lanes);
    if (!may_count_on(p, p->outlook == TG_PACKING ? &alignment : &needs)) return false;
    tg_need_all(p->sizes, &p->conditions, &needs);
    operand->transport = TG_MAPPED;
    return true;
}

static bool try_copy(tg_planner *p, tg_operand_plan *operand) {
    int axis = tg_inner_axis(p->kernel, operand);
    tg_conditions needs = {0};
    if (p->target->sm < 80 || !is_plain_load(operand->value) || axis == TG_NO_AXIS ||
        !tg_need_runs(p->sizes, &needs, p->kernel, operand->value->index, axis, operand->lanes) ||
        !may_count_on(p, &needs))
        return false;
    tg_need_all(p->sizes, &p->conditions, &needs);
    operand->transport = TG_COPIED;
    return true;
}

static bool try_either_way_round(tg_planner *p, tg_operand_plan *operand) {
    for (int turn = 0; turn < 2; turn++, operand->along_depth = !operand->along_depth)
        if (try_map(p, operand) || try_copy(p, operand)) return true;
    return false;
}

static void fetch(tg_planner *p, tg_operand_plan *operand) {
    tg_conditions needs = {0};
    tg_need_aligned_loads(p->sizes, &needs, p->kernel, operand->value, tg_inner_axis(p->kernel, operand),
                          operand->lanes);
    operand->lanes = tg_settle_lanes(p, &p->conditions, &needs, operand->lanes);
    bool is_copied = p->target->sm >= 80 && is_plain_load(operand->value) && operand->lanes == 1 &&
                     p->plan.element_bytes >= SMALLEST_COPY_BYTES;
    operand->transport = is_copied ? TG_COPIED : TG_FETCHED;
}

/* ---- Packed operands, whose rows are aligned and end in zeros ---- */

static void read_packed(tg_planner *p, tg_operand_plan *operand) {
    if (!try_map(p, operand)) operand->transport = TG_COPIED;
}

static bool lies_within(tg_sizes *sizes, tg_size stride, tg_size count, tg_size outer_stride) {
    return tg_size_is(outer_stride, 0) || tg_size_at_most(sizes, tg_size_mul(sizes, stride, count), outer_stride);
}

/* A copy of windows would be many times the size of what they view. */
static bool may_overlap(const tg_planner *p, const tg_operand_plan *operand) {
    tg_sizes *sizes = p->sizes;
    int depth_axis = tg_sweep_axis(p->kernel);
    tg_expr_list parts = tg_exprs_within(sizes->arena, operand->value);
    for (int i = 0; i < parts.count; i++) {
        if (parts.items[i]->kind != TG_EXPR_LOAD) continue;
        tg_size across = tg_size_stride(sizes, parts.items[i]->index, operand->axis);
        tg_size deeper = tg_size_stride(sizes, parts.items[i]->index, depth_axis);
        if (!across || !deeper) return true;
        if (!lies_within(sizes, deeper, p->kernel->extents[depth_axis], across) &&
            !lies_within(sizes, across, p->kernel->extents[operand->axis], deeper))
            return true;
    }
    return false;
}

static bool try_packing(tg_planner *p, tg_operand_plan *operand) {
    tg_sizes *sizes = p->sizes;
    const tg_kernel *kernel = p->kernel;
    if (p->outlook != TG_PACKING || operand->axis == TG_NO_AXIS || may_overlap(p, operand)) return false;
    int inner = tg_inner_axis(kernel, operand), outer = tg_outer_axis(kernel, operand);
    tg_size count = tg_size_round_up(sizes, kernel->extents[inner], PACKED_PITCH_BYTES / p->plan.element_bytes);
    tg_size index = tg_size_axis(sizes, inner, kernel->extents[inner]);
    for (int i = kernel->parallel_count; i >= 0; i--) {
        int axis = i == kernel->parallel_count ? outer : i;
        if (i < kernel->parallel_count && (i == operand->axis || !tg_varies_along(operand->value->axes, i))) continue;
        index = tg_size_add(sizes, index, tg_size_mul(sizes, count, tg_size_axis(sizes, axis, kernel->extents[axis])));
        count = tg_size_mul(sizes, count, kernel->extents[axis]);
    }
    struct tg_expr_node load = {TG_EXPR_LOAD, .dtype = operand->value->dtype,
                                .buffer = kernel->buffers.count + p->packed_count, .index = index};
    p->packed[p->packed_count++] = (tg_cuda_scratch){load.dtype, .elements = count};
    operand->unpacked = operand->value;
    operand->value = tg_expr_intern(&(tg_exprs){.sizes = sizes}, &load);
    read_packed(p, operand);
    return true;
}

/* ---- Both ---- */

static void plan_operand(tg_planner *p, int side, tg_expr value, int axis, bool is_padded) {
    tg_operand_plan *operand = &p->plan.operands[side];
    *operand = (tg_operand_plan){.value = value, .axis = axis, .lanes = tg_chunk_length(&p->plan)};
    operand->along_depth = axis == TG_NO_AXIS || tg_count_gathers(p->sizes, value, tg_sweep_axis(p->kernel)) <=
                                                     tg_count_gathers(p->sizes, value, axis);
    if (is_padded && p->target->sm >= 80 && is_plain_load(value))
        read_packed(p, operand);
    else if (!try_either_way_round(p, operand) && !try_packing(p, operand))
        fetch(p, operand);
}

bool tg_is_direct(const tg_contraction_plan *plan) {
    for (int side = 0; side < TG_SIDES; side++)
        if (plan->operands[side].transport == TG_FETCHED || plan->operands[side].lanes == 1) return false;
    return true;
}

/* Only the first operand of wgmma can come from registers, where it can be turned and rounded to TF32. So the second
 * must lie along the depth, and be rounded by the copy engine; if the right one cannot, the sides change places. */
static bool suit_warpgroups(tg_contraction_plan *plan) {
    if (!tg_is_direct(plan)) return false;
    for (plan->first_side = TG_LEFT; plan->first_side < TG_SIDES; plan->first_side++) {
        const tg_operand_plan *second = &plan->operands[!plan->first_side];
        if (second->value->dtype != TG_F32 || (second->transport == TG_MAPPED && second->along_depth)) return true;
    }
    return false;
}

static bool is_widened(tg_expr expr, tg_dtype from) {
    return expr->kind == TG_EXPR_OP && expr->op == TG_OP_CAST && expr->dtype == TG_F32 && expr->in[0]->dtype == from;
}

static bool multiplies_halves(const tg_contraction *c, const tg_target *target) {
    if (is_widened(c->left, TG_F16) && is_widened(c->right, TG_F16)) return true;
    return target->sm >= 80 && is_widened(c->left, TG_BF16) && is_widened(c->right, TG_BF16);
}

tg_planner tg_plan_operands(tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target, tg_outlook outlook,
                            bool wants_warpgroups) {
    const tg_contraction *c = &kernel->contraction;
    tg_planner p = {.sizes = sizes, .kernel = kernel, .target = target, .outlook = outlook};
    bool halves = multiplies_halves(c, target), has_weights = tg_cuda_packs_weights(sizes, kernel, target);
    tg_expr left = c->left, right = has_weights ? tg_cuda_packed_weights(sizes, kernel) : c->right;
    if (halves) left = left->in[0], right = right->in[0];
    bool may_round = target->allows_tf32 && target->sm >= 80 && !c->product->number.i;
    if (halves || (may_round && left->dtype == TG_F32)) p.plan.by = wants_warpgroups ? TG_BY_WARPGROUPS : TG_BY_WARPS;
    p.plan.element_bytes = (int)tg_dtype_size(left->dtype);
    plan_operand(&p, TG_LEFT, left, c->row_axis, false);
    plan_operand(&p, TG_RIGHT, right, c->column_axis, has_weights);
    if (p.plan.by != TG_BY_WARPGROUPS) return p;
    if (!suit_warpgroups(&p.plan)) return tg_plan_operands(sizes, kernel, target, outlook, false);
    /* Warpgroups never clear their sums: the first step replaces them. */
    tg_need_at_most(sizes, &p.conditions, tg_size_constant(sizes, 1), kernel->extents[tg_sweep_axis(kernel)]);
    return p;
}
