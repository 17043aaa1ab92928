/* Algebraic identities. Each holds to the bit, for NaN, infinities, signed zeros and integers that wrap. */
#include <math.h>

#include "ir/passes/simplify.h"

static bool is_float(const tg_node *node) { return tg_dtype_is(node->type.dtype, TG_FLOAT); }

/* Compares bits, so it tells 0.0 from -0.0. */
static bool is_always(const tg_node *node, double value) {
    tg_number number;
    return tg_is_uniform(node, &number) &&
           number.u == tg_number_cast((tg_number){.f = value}, TG_F64, node->type.dtype).u;
}

/* `x` can stand for `node` only if nothing broadcasts it. */
static tg_node *if_same_shape(const tg_node *node, tg_node *x) {
    return tg_shape_equal(&node->type.shape, &x->type.shape) ? x : NULL;
}

static tg_node *product(tg_rewriter *r, tg_node *x, tg_node *y) {
    return tg_simplified(r, &(tg_node){.op = TG_OP_MUL, .in = (tg_node *[]){x, y}, .in_count = 2});
}

static tg_node *filled(tg_rewriter *r, const tg_type *type, tg_number value) {
    tg_node *scalar = tg_simplified_constant(r, tg_build_number(&r->b, type->dtype, value)->tensor);
    return tg_simplified_view(r, TG_OP_BROADCAST, scalar, &type->shape);
}

/* x + 0, x * 1 and the like. Adding 0.0 would turn -0.0 into 0.0, so for floats the neutral addend is -0.0. */
static tg_node *drop_neutral_operand(tg_rewriter *r, tg_node *node) {
    static const struct {
        tg_primitive op;
        double neutral;
    } neutrals[] = {{TG_OP_ADD, -0.0}, {TG_OP_SUB, 0}, {TG_OP_MUL, 1}, {TG_OP_DIV, 1}, {TG_OP_POW, 1},
                    {TG_OP_OR, 0},     {TG_OP_XOR, 0}, {TG_OP_SHL, 0}, {TG_OP_SHR, 0}};
    (void)r;
    for (int i = 0; i < TG_COUNT(neutrals); i++) {
        if (neutrals[i].op != node->op) continue;
        if (is_always(node->in[1], neutrals[i].neutral)) return if_same_shape(node, node->in[0]);
        if (tg_node_is(node, TG_COMMUTES) && is_always(node->in[0], neutrals[i].neutral))
            return if_same_shape(node, node->in[1]);
    }
    return NULL;
}

/* x and true */
static tg_node *drop_and_true(tg_rewriter *r, tg_node *node) {
    (void)r;
    for (int i = 0; node->op == TG_OP_AND && node->type.dtype == TG_BOOL && i < 2; i++)
        if (is_always(node->in[i], 1)) return if_same_shape(node, node->in[1 - i]);
    return NULL;
}

/* min(x, x), max(x, x), x and x, x or x */
static tg_node *drop_repeated_operand(tg_rewriter *r, tg_node *node) {
    (void)r;
    bool is_idempotent =
        node->op == TG_OP_MIN || node->op == TG_OP_MAX || node->op == TG_OP_AND || node->op == TG_OP_OR;
    return is_idempotent && node->in[0] == node->in[1] ? if_same_shape(node, node->in[0]) : NULL;
}

/* -(-x), not not x */
static tg_node *cancel_negations(tg_rewriter *r, tg_node *node) {
    (void)r;
    bool negates = node->op == TG_OP_NEG || node->op == TG_OP_NOT;
    return negates && node->in[0]->op == node->op ? if_same_shape(node, node->in[0]->in[0]) : NULL;
}

static tg_node *square_by_multiplying(tg_rewriter *r, tg_node *node) {
    if (node->op != TG_OP_POW || !is_always(node->in[1], 2) || !if_same_shape(node, node->in[0])) return NULL;
    return product(r, node->in[0], node->in[0]);
}

/* Only a power of two has an exact reciprocal, and the dtype must hold that. */
static tg_node *multiply_by_reciprocal(tg_rewriter *r, tg_node *node) {
    tg_number divisor;
    int exponent;
    if (node->op != TG_OP_DIV || !is_float(node) || !tg_is_uniform(node->in[1], &divisor)) return NULL;
    if (fabs(frexp(divisor.f, &exponent)) != 0.5) return NULL;
    tg_number reciprocal = {.f = 1 / divisor.f};
    if (isinf(reciprocal.f) || tg_number_cast(reciprocal, TG_F64, node->type.dtype).f != reciprocal.f) return NULL;
    return product(r, node->in[0], filled(r, &node->in[1]->type, reciprocal));
}

static tg_node *decide_select(tg_rewriter *r, tg_node *node) {
    tg_number condition = {0};
    if (node->op != TG_OP_SELECT || (node->in[1] != node->in[2] && !tg_is_uniform(node->in[0], &condition)))
        return NULL;
    return tg_simplified_view(r, TG_OP_BROADCAST, node->in[condition.i ? 1 : 2], &node->type.shape);
}

static bool holds_every_value(tg_dtype wide, tg_dtype narrow) {
    if (narrow == TG_BOOL) return true;
    if (!tg_dtype_is(wide, TG_INTEGER) || !tg_dtype_is(narrow, TG_INTEGER)) return false;
    return tg_number_lowest(wide).i <= tg_number_lowest(narrow).i &&
           tg_number_highest(wide).u >= tg_number_highest(narrow).u;
}

/* A cast to the same dtype, or of a cast that lost nothing. */
static tg_node *shorten_cast(tg_rewriter *r, tg_node *node) {
    if (node->op != TG_OP_CAST && node->op != TG_OP_BITCAST) return NULL;
    tg_node *x = node->in[0];
    if (x->type.dtype == node->type.dtype) return if_same_shape(node, x);
    if (node->op != TG_OP_CAST || x->op != TG_OP_CAST || !holds_every_value(x->type.dtype, x->in[0]->type.dtype))
        return NULL;
    return tg_simplified_cast(r, x->in[0], node->type.dtype);
}

/* The node's shape, with 1 wherever every operand is a broadcast of 1. False if that is no smaller. */
static bool varying_shape(const tg_node *node, tg_size one, tg_shape *out_shape) {
    const tg_shape *whole = &node->type.shape;
    *out_shape = (tg_shape){0};
    for (int i = 0; i < node->in_count; i++) {
        if (node->in[i]->op != TG_OP_BROADCAST) return false;
        out_shape->rank = (int)tg_max(out_shape->rank, node->in[i]->in[0]->type.shape.rank);
    }
    bool shrinks = false;
    for (int back = 1; back <= whole->rank; back++) {
        bool varies = false;
        for (int i = 0; i < node->in_count; i++) {
            const tg_shape *source = &node->in[i]->in[0]->type.shape;
            varies |= back <= source->rank && source->dims[source->rank - back] != one;
        }
        if (back <= out_shape->rank)
            out_shape->dims[out_shape->rank - back] = varies ? whole->dims[whole->rank - back] : one;
        shrinks |= !varies && whole->dims[whole->rank - back] != one;
    }
    return shrinks;
}

static tg_node *compute_before_broadcast(tg_rewriter *r, tg_node *node) {
    tg_shape small;
    if (!tg_node_is(node, TG_IS_ELEMENTWISE) || !varying_shape(node, tg_size_constant(&r->b.module->sizes, 1), &small))
        return NULL;
    tg_node *operands[TG_MOST_ELEMENTWISE_OPERANDS], proto = *node;
    for (int i = 0; i < node->in_count; i++)
        operands[i] = tg_simplified_view(r, TG_OP_BROADCAST, node->in[i]->in[0], &small);
    proto.in = operands;
    return tg_simplified_view(r, TG_OP_BROADCAST, tg_simplified(r, &proto), &node->type.shape);
}

static tg_node *drop_identity_view(tg_rewriter *r, tg_node *node) {
    (void)r;
    if (!tg_node_is(node, TG_VIEW) || (node->op == TG_OP_CONCAT && node->in_count > 1)) return NULL;
    for (int i = 0; i < node->size_count; i++)
        if (!tg_size_is(node->sizes[i], 0)) return NULL;
    for (int i = 0; node->op != TG_OP_CONCAT && i < node->int_count; i++)
        if (node->ints[i] != (node->op == TG_OP_TRANSPOSE ? i : 1)) return NULL;
    return if_same_shape(node, node->in[0]);
}

/* A reshape of a reshape, or a broadcast of a broadcast. */
static tg_node *skip_inner_view(tg_rewriter *r, tg_node *node) {
    if ((node->op != TG_OP_RESHAPE && node->op != TG_OP_BROADCAST) || node->in[0]->op != node->op) return NULL;
    return tg_simplified_view(r, node->op, node->in[0]->in[0], &node->type.shape);
}

static tg_node *compose_transposes(tg_rewriter *r, tg_node *node) {
    if (node->op != TG_OP_TRANSPOSE || node->in[0]->op != TG_OP_TRANSPOSE) return NULL;
    int64_t perm[TG_MAX_RANK];
    for (int i = 0; i < node->int_count; i++) perm[i] = node->in[0]->ints[node->ints[i]];
    tg_node proto = *node->in[0];
    proto.ints = perm;
    return tg_simplified(r, &proto);
}

/* Rearranging a broadcast scalar only changes its shape. */
static tg_node *rebroadcast_scalar(tg_rewriter *r, tg_node *node) {
    if (node->op != TG_OP_RESHAPE && node->op != TG_OP_TRANSPOSE && node->op != TG_OP_SLICE) return NULL;
    const tg_node *x = node->in[0];
    if (x->op != TG_OP_BROADCAST || x->in[0]->type.shape.rank != 0) return NULL;
    return tg_simplified_view(r, TG_OP_BROADCAST, x->in[0], &node->type.shape);
}

/* The min of nothing but the highest value, as a check that cannot fail leaves behind; and likewise the others. */
static tg_node *reduce_identities(tg_rewriter *r, tg_node *node) {
    tg_number value;
    if (!tg_node_is(node, TG_REDUCTION) || node->op == TG_OP_ARGMAX || node->op == TG_OP_ARGMIN) return NULL;
    if (!tg_is_uniform(node->in[0], &value) || value.u != tg_reduction_identity(node->op, node->type.dtype).u)
        return NULL;
    return filled(r, &node->type, value);
}

tg_node *tg_apply_identities(tg_rewriter *r, tg_node *node) {
    static tg_simplify_rule *const rules[] = {
        drop_neutral_operand,   drop_and_true,      drop_repeated_operand,    cancel_negations,
        decide_select,          shorten_cast,       compute_before_broadcast, square_by_multiplying,
        multiply_by_reciprocal, drop_identity_view, skip_inner_view,          compose_transposes,
        rebroadcast_scalar,     reduce_identities,
    };
    tg_node *simpler = NULL;
    for (int i = 0; !simpler && i < TG_COUNT(rules); i++) simpler = rules[i](r, node);
    return simpler;
}
