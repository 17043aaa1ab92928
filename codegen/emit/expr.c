/* Expressions, loads and stores at a point. The stride of an offset along the lane axis picks the kind of access. */
#include "codegen/emit/aligned.h"
#include "codegen/emit/point.h"
#include "codegen/llvm/spaced.h"
#include "codegen/math/elementwise.h"
#include "codegen/math/math.h"
#include "codegen/math/philox.h"
#include "ir/eval/philox.h"

enum { BUFFER_ALIGNMENT = 16 };

static tg_size lane_stride(const tg_point *point, tg_size offset) {
    tg_sizes *sizes = point->frame->sizes;
    return point->lanes ? tg_size_stride(sizes, offset, point->lane_axis) : tg_size_constant(sizes, 0);
}

/* The first lane's address if the lanes are consecutive or the same, and else each lane's. */
static LLVMValueRef emit_address(tg_point *point, int buffer, tg_size offset, bool first_lane_only) {
    const tg_frame *frame = point->frame;
    tg_emitter *e = frame->e;
    LLVMTypeRef element = tg_memory_type(e, frame->kernel->buffers.items[buffer].dtype);
    tg_size stride = lane_stride(point, offset);
    if (!stride) return tg_emit_address(e, element, frame->buffers[buffer], tg_emit_size_lanes(point, offset));
    LLVMValueRef first = tg_emit_address(e, element, frame->buffers[buffer], tg_emit_size(point, offset));
    if (first_lane_only) return first;
    LLVMValueRef steps = tg_emit_mul(e, tg_lane_numbers(e->i64, 0, point->lanes), tg_emit_size(point, stride));
    return tg_emit_address(e, element, first, steps);
}

/* The lanes that are in range and pass `guard`, which may be NULL. */
static LLVMValueRef active_lanes(const tg_point *point, LLVMValueRef guard) {
    tg_emitter *e = point->frame->e;
    if (!guard) return point->mask;
    return point->mask ? tg_emit_binary(e, LLVMAnd, point->mask, guard) : tg_emit_splat(e, guard, point->lanes);
}

/* Promises LLVM what the schedule has made sure of, if the access is a plain one. */
static void mark_aligned(const tg_point *point, LLVMValueRef access, tg_size offset, tg_dtype dtype) {
    if (point->aligned && (LLVMIsALoadInst(access) || LLVMIsAStoreInst(access)) &&
        tg_need_aligned(point->frame->sizes, NULL, offset, point->lane_axis, point->lanes))
        LLVMSetAlignment(access, (unsigned)tg_min(point->lanes * (int)tg_dtype_size(dtype), BUFFER_ALIGNMENT));
}

typedef struct reading {
    tg_emitter *e;
    const tg_point *point;
    tg_expr load;
    LLVMTypeRef element;
    LLVMValueRef address;
    int spacing; /* of elements that are a few places apart, and otherwise 0 */
} reading;

static bool is_overwritten(const tg_point *point, tg_expr load) {
    return point->frame->kernel->buffers.items[load->buffer].overwritten;
}

/* Other loads may leave loops and pass the kernel's stores. */
static LLVMValueRef mark_invariant(const reading *r, LLVMValueRef load) {
    tg_emitter *e = r->e;
    static const char name[] = "invariant.load";
    if (LLVMIsALoadInst(load) && !is_overwritten(r->point, r->load))
        LLVMSetMetadata(load, LLVMGetMDKindIDInContext(e->context, name, sizeof name - 1),
                        LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, NULL, 0)));
    return load;
}

static LLVMValueRef load_once(const reading *r, LLVMValueRef guard) {
    tg_emitter *e = r->e;
    if (!guard || !tg_lanes_of(guard)) return mark_invariant(r, tg_emit_load(e, r->element, 0, r->address, guard));
    LLVMValueRef value = tg_emit_load(e, r->element, 0, r->address, tg_emit_any(e, active_lanes(r->point, guard)));
    return tg_emit_select(e, guard, value, LLVMConstNull(r->element));
}

static LLVMValueRef load_lanes(const reading *r, LLVMValueRef guard) {
    tg_emitter *e = r->e;
    if (!guard || tg_lanes_of(guard)) {
        LLVMValueRef active = active_lanes(r->point, guard);
        if (r->spacing) return tg_emit_spaced_load(e, r->element, r->point->lanes, r->spacing, r->address, active);
        LLVMValueRef value = tg_emit_load(e, r->element, r->point->lanes, r->address, active);
        mark_aligned(r->point, value, r->load->index, r->load->dtype);
        return mark_invariant(r, value);
    }
    /* A guard that all lanes share is a branch, which is cheaper than a mask. */
    LLVMValueRef value = tg_emit_variable(e, LLVMConstNull(tg_with_lanes(r->element, r->point->lanes)));
    tg_branch branch = tg_emit_if(e, guard);
    tg_emit_set(e, value, load_lanes(r, NULL));
    tg_emit_end_if(e, &branch);
    return tg_emit_get(e, value);
}

/* For an operand that is broadcast, or not, depending on its size at run time. */
static LLVMValueRef load_or_splat(const reading *r, LLVMValueRef guard, LLVMValueRef stride) {
    tg_emitter *e = r->e;
    LLVMValueRef value = tg_emit_variable(e, LLVMGetPoison(tg_with_lanes(r->element, r->point->lanes)));
    tg_branch branch = tg_emit_if(e, tg_emit_icmp(e, LLVMIntNE, stride, tg_i64(e, 0)));
    tg_emit_set(e, value, load_lanes(r, guard));
    tg_emit_else(e, &branch);
    tg_emit_set(e, value, load_once(r, guard));
    tg_emit_end_if(e, &branch);
    return tg_emit_get(e, value);
}

static LLVMValueRef reversed(tg_emitter *e, LLVMValueRef vector) {
    LLVMValueRef numbers = tg_lane_numbers(e->i32, 0, tg_lanes_of(vector));
    LLVMValueRef sources = LLVMConstSub(tg_int_like(e, numbers, tg_lanes_of(vector) - 1), numbers);
    return LLVMBuildShuffleVector(e->builder, vector, vector, sources, "");
}

/* The lanes run backwards from the address. */
static LLVMValueRef load_reversed(const reading *r, LLVMValueRef guard) {
    tg_emitter *e = r->e;
    LLVMValueRef active = active_lanes(r->point, guard), mask = active ? reversed(e, active) : NULL;
    LLVMValueRef lowest = tg_emit_address(e, r->element, r->address, tg_i64(e, 1 - r->point->lanes));
    return reversed(e, mark_invariant(r, tg_emit_load(e, r->element, r->point->lanes, lowest, mask)));
}

static LLVMValueRef emit_load(tg_point *point, tg_expr load) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef guard = load->in[0] ? tg_emit_expr(point, load->in[0]) : NULL;
    tg_size stride = lane_stride(point, load->index);
    bool adjacent = stride && stride->lowest >= 0 && stride->highest <= 1;
    bool backwards = stride && tg_size_is(stride, -1);
    bool spaced = stride && tg_size_is_constant(stride) &&
                  tg_loads_spaced(e->target, point->lanes, stride->value, point->mask || (guard && tg_lanes_of(guard)));
    LLVMValueRef address = emit_address(point, load->buffer, load->index, adjacent || backwards || spaced);
    reading r = {e, point, load, tg_memory_type(e, load->dtype), address, spaced ? (int)stride->value : 0};
    if (backwards) return load_reversed(&r, guard);
    if (adjacent && stride->highest == 0) return load_once(&r, guard);
    if (adjacent && stride->lowest == 0) return load_or_splat(&r, guard, tg_emit_size(point, stride));
    return load_lanes(&r, guard);
}

/* The expression as an index, if it only adds and multiplies such, to that depth; or NULL. */
static tg_size as_index(tg_sizes *sizes, tg_expr expr, int depth) {
    if (expr->kind == TG_EXPR_INDEX) return expr->index;
    if (expr->kind == TG_EXPR_NUMBER)
        return expr->number.u <= UINT16_MAX ? tg_size_constant(sizes, expr->number.i) : NULL;
    if (!depth || expr->kind != TG_EXPR_OP || (expr->op != TG_OP_ADD && expr->op != TG_OP_MUL)) return NULL;
    tg_size x = as_index(sizes, expr->in[0], depth - 1), y = x ? as_index(sizes, expr->in[1], depth - 1) : NULL;
    return y ? (expr->op == TG_OP_ADD ? tg_size_add : tg_size_mul)(sizes, x, y) : NULL;
}

/* Neighbouring lanes that draw on one stream share its blocks. NULL if these do not. */
static LLVMValueRef emit_philox_run(tg_point *point, tg_expr op) {
    tg_size position = as_index(point->frame->sizes, op->in[3], 2),
            step = position ? lane_stride(point, position) : NULL;
    if (!step || !(tg_size_is(step, 1) || tg_size_is(step, 2)) || point->lanes * step->value % TG_PHILOX_WORDS ||
        tg_varies_along(op->in[0]->axes | op->in[1]->axes | op->in[2]->axes, point->lane_axis))
        return NULL;
    tg_philox_stream stream = {.key = tg_emit_expr(point, op->in[0])};
    stream.low = tg_emit_expr(point, op->in[1]);
    stream.high = tg_emit_expr(point, op->in[2]);
    return tg_emit_philox_run(point->frame->e, op->dtype, stream, tg_emit_size(point, position), (int)step->value,
                              point->lanes);
}

/* An element less the greatest of those that it is swept with. */
static bool is_never_positive(tg_expr x) {
    if (x->kind != TG_EXPR_OP || x->op != TG_OP_SUB) return false;
    tg_expr greatest = x->in[1]->kind == TG_EXPR_EXPAND ? x->in[1]->in[0] : x->in[1];
    return greatest->kind == TG_EXPR_REDUCE && greatest->op == TG_OP_REDUCE_MAX && greatest->in[0] == x->in[0];
}

static LLVMValueRef emit_op(tg_point *point, tg_expr op) {
    if (op->op == TG_OP_EXP && !tg_dtype_is_half(op->dtype) && is_never_positive(op->in[0]))
        return tg_math_exp_of_negative(point->frame->e, tg_emit_expr(point, op->in[0]));
    LLVMValueRef shared = op->op == TG_OP_PHILOX ? emit_philox_run(point, op) : NULL;
    if (shared) return shared;
    LLVMValueRef operands[TG_COUNT(op->in)];
    int count = tg_primitives[op->op].operand_count;
    for (int i = 0; i < count; i++) operands[i] = tg_emit_expr(point, op->in[i]);
    return tg_emit_elementwise(point->frame->e, op->op, op->in[count - 1]->dtype, op->dtype, operands);
}

/* How far a search moves on: `half` if the element at `address` is before the value, and otherwise 0. */
static LLVMValueRef emit_probe(tg_point *point, tg_expr search, LLVMValueRef address, LLVMValueRef active,
                               LLVMValueRef half) {
    tg_emitter *e = point->frame->e;
    tg_dtype dtype = search->in[0]->dtype;
    LLVMValueRef probe = tg_emit_from_memory(e, dtype, tg_emit_load(e, tg_memory_type(e, dtype), 0, address, active));
    LLVMValueRef value = tg_emit_expr(point, search->in[0]), none = tg_i64(e, 0);
    if (search->op == TG_OP_LT)
        return tg_emit_select(e, tg_emit_elementwise(e, TG_OP_LT, dtype, TG_BOOL, (LLVMValueRef[]){probe, value}), half,
                              none);
    return tg_emit_select(e, tg_emit_elementwise(e, TG_OP_LT, dtype, TG_BOOL, (LLVMValueRef[]){value, probe}), none,
                          half);
}

/* There is a step for each bit of the length. No lane branches, so the probes of all are in flight together. */
static LLVMValueRef emit_search(tg_point *point, tg_expr search) {
    tg_emitter *e = point->frame->e;
    LLVMTypeRef element = tg_memory_type(e, search->in[0]->dtype);
    int lanes = tg_varies_along(search->axes, point->lane_axis) ? point->lanes : 0;
    tg_emit_expr(point, search->in[0]);
    LLVMValueRef guard = search->in[2] ? tg_emit_expr(point, search->in[2]) : NULL;
    LLVMValueRef active = lanes ? active_lanes(point, guard) : guard;
    LLVMValueRef start = tg_emit_size_lanes(point, search->index), one = tg_i64(e, 1);
    LLVMValueRef length = tg_emit_expr(point, search->in[1]);
    LLVMValueRef position = tg_emit_variable(e, tg_emit_splat(e, start, lanes));
    LLVMValueRef choices = tg_emit_variable(e, tg_emit_add(e, length, one));
    LLVMValueRef zeros =
        tg_emit_intrinsic(e, "llvm.ctlz", &e->i64, 1, (LLVMValueRef[]){length, LLVMConstNull(e->i1)}, 2);
    tg_loop step = tg_emit_for(e, "halving", zeros, tg_i64(e, 64), one);
    {
        LLVMValueRef left = tg_emit_get(e, choices), half = tg_emit_binary(e, LLVMLShr, left, one);
        LLVMValueRef base =
            tg_emit_address(e, element, point->frame->buffers[search->buffer], tg_emit_sub(e, half, one));
        LLVMValueRef at = tg_emit_get(e, position);
        tg_emit_set(e, position,
                    tg_emit_add(e, at, emit_probe(point, search, tg_emit_address(e, element, base, at), active, half)));
        tg_emit_set(e, choices, tg_emit_sub(e, left, half));
    }
    tg_emit_end_for(e, &step);
    return tg_emit_sub(e, tg_emit_get(e, position), start);
}

static LLVMValueRef emit_afresh(tg_point *point, tg_expr expr) {
    tg_emitter *e = point->frame->e;
    switch (expr->kind) {
    case TG_EXPR_NUMBER: return tg_emit_number(e, expr->dtype, expr->number);
    case TG_EXPR_INDEX: return tg_emit_size_lanes(point, expr->index);
    case TG_EXPR_LOAD: return tg_emit_from_memory(e, expr->dtype, emit_load(point, expr));
    case TG_EXPR_OP: return emit_op(point, expr);
    case TG_EXPR_SEARCH: return emit_search(point, expr);
    case TG_EXPR_EXPAND: return tg_emit_expr(point, expr->in[0]);
    case TG_EXPR_REDUCE:
    case TG_EXPR_SCAN:
    case TG_EXPR_UPDATE: break;
    }
    tg_throw(e->arena->trap, TG_INTERNAL, "%s uses a value before its sweep", point->frame->kernel->name);
}

LLVMValueRef tg_emit_expr(tg_point *point, tg_expr expr) {
    LLVMValueRef known = tg_point_find(point, expr, true);
    return known ? known : tg_point_remember(point, expr, true, emit_afresh(point, expr));
}

LLVMValueRef tg_emit_expr_lanes(tg_point *point, tg_expr expr) {
    return tg_emit_splat(point->frame->e, tg_emit_expr(point, expr), point->lanes);
}

/* The point remembers them, for the stores that follow. */
static void load_what_is_overwritten(tg_point *point) {
    const tg_expr_list *exprs = &point->frame->kernel->exprs;
    for (int i = 0; i < exprs->count; i++)
        if (exprs->items[i]->kind == TG_EXPR_LOAD && is_overwritten(point, exprs->items[i]))
            tg_emit_expr(point, exprs->items[i]);
}

void tg_emit_kernel_store(tg_point *point, const tg_store *store) {
    tg_emitter *e = point->frame->e;
    load_what_is_overwritten(point);
    LLVMValueRef value = tg_emit_to_memory(e, store->value->dtype, tg_emit_expr_lanes(point, store->value));
    tg_size stride = lane_stride(point, store->offset);
    bool adjacent = !point->lanes || (stride && tg_size_is(stride, 1));
    tg_emit_store(e, value, emit_address(point, (int)store->buffer, store->offset, adjacent), point->mask);
    mark_aligned(point, LLVMGetLastInstruction(LLVMGetInsertBlock(e->builder)), store->offset, store->value->dtype);
}

LLVMValueRef tg_emit_update_address(tg_point *point, tg_expr update) {
    return emit_address(point, update->buffer, update->index, true);
}

LLVMValueRef tg_emit_combined(tg_emitter *e, tg_expr update, LLVMValueRef old, LLVMValueRef value) {
    if (update->op == TG_REPLACE) return value;
    return tg_emit_elementwise(e, update->op, update->dtype, update->dtype, (LLVMValueRef[]){old, value});
}

void tg_emit_update(tg_point *point, tg_expr update, LLVMValueRef value) {
    tg_emitter *e = point->frame->e;
    LLVMValueRef address = emit_address(point, update->buffer, update->index, true);
    if (update->op != TG_REPLACE) {
        LLVMValueRef old = tg_emit_load(e, tg_memory_type(e, update->dtype), point->lanes, address, point->mask);
        value = tg_emit_combined(e, update, tg_emit_from_memory(e, update->dtype, old), value);
    }
    tg_emit_store(e, tg_emit_to_memory(e, update->dtype, tg_emit_splat(e, value, point->lanes)), address, point->mask);
}
