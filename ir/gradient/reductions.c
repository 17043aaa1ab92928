/* The gradients of reductions and scans, dense or in segments, and of contractions. */
#include "ir/gradient/rules.h"
#include "ir/shape/shape.h"

/* Reduces `x` as the node reduces its operand. */
static tg_node *reduce_alike(const tg_pullback *p, tg_primitive op, tg_node *x) {
    if (tg_node_is(p->node, TG_SEGMENTED)) return tg_build_segment_reduce(p->b, op, x, p->in[1]);
    uint32_t axes = 0;
    for (int i = 0; i < p->node->int_count; i++) axes |= 1U << p->node->ints[i];
    return tg_build_reduce(p->b, op, x, axes);
}

/* Lines up a value that is shaped as the node's result with the elements that were reduced. */
static tg_node *spread(const tg_pullback *p, tg_node *reduced) {
    tg_shape kept = p->in[0]->type.shape;
    if (tg_node_is(p->node, TG_SEGMENTED)) return tg_build_expand(p->b, reduced, p->in[1], kept.dims[0]);
    for (int i = 0; i < p->node->int_count; i++) kept.dims[p->node->ints[i]] = tg_fixed_size(p->b, 1);
    return tg_build_reshape(p->b, reduced, &kept);
}

tg_node *tg_pull_reduce(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *x = p->in[0], *gradient = spread(p, p->gradient);
    tg_primitive op = tg_node_is(p->node, TG_SEGMENTED) ? (tg_primitive)p->node->ints[0] : p->node->op;
    if (op == TG_OP_REDUCE_SUM) return tg_build_broadcast(b, gradient, &x->type.shape);
    if (op == TG_OP_REDUCE_PROD) {
        /* The product of the other factors is that of all which are not 0, unless another is. */
        tg_node *vanishes = equals_k(b, x, 0), *zeros = tg_build_cast(b, vanishes, TG_I64);
        tg_node *factors = tg_build_select(b, vanishes, like(b, x, 1), x);
        tg_node *others = over(b, spread(p, reduce_alike(p, TG_OP_REDUCE_PROD, factors)), factors);
        tg_node *is_alone = tg_build_binary(b, TG_OP_EQ, spread(p, reduce_alike(p, TG_OP_REDUCE_SUM, zeros)), zeros);
        return tg_only_where(b, is_alone, mul(b, gradient, others));
    }
    tg_node *wins = tg_build_binary(b, TG_OP_EQ, x, spread(p, p->result));
    tg_node *winners = spread(p, reduce_alike(p, TG_OP_REDUCE_SUM, tg_build_cast(b, wins, x->type.dtype)));
    return tg_only_where(b, wins, over(b, gradient, winners));
}

tg_node *tg_pull_expand(const tg_pullback *p) {
    return tg_build_segment_reduce(p->b, TG_OP_REDUCE_SUM, p->gradient, p->in[1]);
}

static int scanned_axis(const tg_pullback *p) { return tg_node_is(p->node, TG_SEGMENTED) ? 0 : (int)p->node->ints[1]; }

/* Scans `x` as the node scans its operand. */
static tg_node *scan_alike(const tg_pullback *p, tg_primitive op, tg_node *x) {
    if (tg_node_is(p->node, TG_SEGMENTED)) return tg_build_segment_scan(p->b, op, x, p->in[1]);
    return tg_build_scan(p->b, op, x, scanned_axis(p));
}

static tg_node *sums_from_the_end(const tg_pullback *p, tg_node *x) {
    tg_builder *b = p->b;
    int axis = scanned_axis(p);
    x = tg_build_flip(b, x, axis);
    if (!tg_node_is(p->node, TG_SEGMENTED)) return tg_build_flip(b, scan_alike(p, TG_OP_REDUCE_SUM, x), axis);
    tg_node *length = tg_build_size(b, x->type.shape.dims[0]);
    tg_node *splits = tg_build_binary(b, TG_OP_SUB, length, tg_build_flip(b, p->in[1], 0));
    return tg_build_flip(b, tg_build_segment_scan(b, TG_OP_REDUCE_SUM, x, splits), axis);
}

/* An element before a row's first 0 divides out of every later product. That 0 gets the products without it, and what
 * follows gets nothing. */
static tg_node *pull_running_product(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *x = p->in[0], *vanishes = equals_k(b, x, 0), *one = like(b, x, 1);
    tg_node *zeros = scan_alike(p, TG_OP_REDUCE_SUM, tg_build_cast(b, vanishes, TG_I64));
    tg_node *is_first_zero =
        tg_build_binary(b, TG_OP_AND, vanishes, tg_build_binary(b, TG_OP_EQ, zeros, like(b, zeros, 1)));
    tg_node *without = scan_alike(p, TG_OP_REDUCE_PROD, tg_build_select(b, is_first_zero, one, x));
    tg_node *at_zero = sums_from_the_end(p, mul(b, p->gradient, without));
    tg_node *elsewhere = sums_from_the_end(p, mul(b, p->gradient, p->result));
    return tg_build_select(b, is_first_zero, at_zero, over(b, elsewhere, tg_build_select(b, vanishes, one, x)));
}

/* Each running extreme is the latest element that equalled it. */
static tg_node *pull_running_extreme(const tg_pullback *p) {
    tg_builder *b = p->b;
    int axis = scanned_axis(p), last = p->in[0]->type.shape.rank - 1;
    int64_t swap[TG_MAX_RANK];
    for (int i = 0; i <= last; i++) swap[i] = i == axis ? last : i == last ? axis : i;
    tg_node *wins = tg_build_binary(b, TG_OP_EQ, p->in[0], p->result);
    tg_node *winner =
        scan_alike(p, TG_OP_REDUCE_MAX, tg_only_where(b, wins, tg_build_iota(b, &wins->type.shape, axis)));
    tg_node *gradient = tg_build_transpose(b, p->gradient, swap);
    return tg_build_transpose(
        b, tg_ungather(b, gradient, tg_build_transpose(b, winner, swap), &gradient->type.shape, last, last), swap);
}

tg_node *tg_pull_scan(const tg_pullback *p) {
    switch (p->node->ints[0]) {
    case TG_OP_REDUCE_SUM: return sums_from_the_end(p, p->gradient);
    case TG_OP_REDUCE_PROD: return pull_running_product(p);
    default: return pull_running_extreme(p);
    }
}

/* [B..., axes before `split`, the rest] as a batch of matrices, which may be transposed. */
static tg_node *as_matrices(tg_builder *b, tg_node *x, int batch_rank, int split, bool transposed) {
    tg_sizes *sizes = &b->module->sizes;
    const tg_shape *shape = &x->type.shape;
    tg_shape matrices = {0};
    tg_append_dims(b, &matrices, shape, 0, batch_rank);
    tg_shape_append(sizes, &matrices, tg_shape_product(sizes, shape, batch_rank, split));
    tg_shape_append(sizes, &matrices, tg_shape_product(sizes, shape, split, shape->rank));
    int64_t perm[TG_MAX_RANK];
    for (int axis = 0; axis < matrices.rank; axis++)
        perm[axis] = axis < batch_rank || !transposed ? axis : 2 * batch_rank + 1 - axis;
    return tg_build_transpose(b, tg_build_reshape(b, x, &matrices), perm);
}

tg_node *tg_pull_contract(const tg_pullback *p) {
    tg_builder *b = p->b;
    int batch_rank = (int)p->node->ints[0], depth_axis = p->in[0]->type.shape.rank - 1;
    tg_node *gradient = as_matrices(b, p->gradient, batch_rank, depth_axis, false);
    tg_node *left = p->operand == 0 ? gradient : as_matrices(b, p->in[0], batch_rank, depth_axis, true);
    tg_node *right = p->operand == 0 ? as_matrices(b, p->in[1], batch_rank, batch_rank + 1, true) : gradient;
    tg_node *product =
        (tg_contraction_is_exact(p->node) ? tg_build_exact_contract : tg_build_contract)(b, left, right, batch_rank);
    return tg_build_reshape(b, product, &p->in[p->operand]->type.shape);
}
