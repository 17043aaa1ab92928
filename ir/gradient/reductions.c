/* The gradients of reductions, scans and contractions. */
#include "ir/gradient/rules.h"
#include "ir/shape/shape.h"

static tg_node *is_zero(tg_builder *b, tg_node *x) { return tg_build_binary(b, TG_OP_EQ, x, tg_like(b, x, 0)); }

static tg_node *reduce_keeping_axes(tg_builder *b, tg_primitive op, tg_node *x, uint32_t axes, const tg_shape *kept) {
    return tg_build_reshape(b, tg_build_reduce(b, op, x, axes), kept);
}

tg_node *tg_pull_reduce(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *x = p->in[0];
    tg_shape kept = x->type.shape;
    uint32_t axes = 0;
    for (int i = 0; i < p->node->int_count; i++) {
        kept.dims[p->node->ints[i]] = tg_int_size(b, 1);
        axes |= 1U << p->node->ints[i];
    }
    tg_node *gradient = tg_build_reshape(b, p->gradient, &kept);
    if (p->node->op == TG_OP_REDUCE_SUM) return tg_build_broadcast(b, gradient, &x->type.shape);
    if (p->node->op == TG_OP_REDUCE_PROD) {
        /* The product of the other factors is that of all which are not 0, unless another is. */
        tg_node *vanishes = is_zero(b, x), *zeros = tg_build_cast(b, vanishes, TG_I64);
        tg_node *factors = tg_build_select(b, vanishes, tg_like(b, x, 1), x);
        tg_node *others = tg_over(b, reduce_keeping_axes(b, TG_OP_REDUCE_PROD, factors, axes, &kept), factors);
        tg_node *is_alone =
            tg_build_binary(b, TG_OP_EQ, reduce_keeping_axes(b, TG_OP_REDUCE_SUM, zeros, axes, &kept), zeros);
        return tg_only_where(b, is_alone, tg_times(b, gradient, others));
    }
    tg_node *wins = tg_build_binary(b, TG_OP_EQ, x, tg_build_reshape(b, p->result, &kept));
    tg_node *winners = reduce_keeping_axes(b, TG_OP_REDUCE_SUM, tg_build_cast(b, wins, x->type.dtype), axes, &kept);
    return tg_only_where(b, wins, tg_over(b, gradient, winners));
}

static tg_node *sums_from_the_end(tg_builder *b, tg_node *x, int axis) {
    return tg_reverse_axis(b, tg_build_scan(b, TG_OP_REDUCE_SUM, tg_reverse_axis(b, x, axis), axis), axis);
}

/* An element before a row's first 0 divides out of every later product. That 0 gets the products without it, and what
 * follows gets nothing. */
static tg_node *pull_running_product(const tg_pullback *p, int axis) {
    tg_builder *b = p->b;
    tg_node *x = p->in[0], *vanishes = is_zero(b, x), *one = tg_like(b, x, 1);
    tg_node *zeros = tg_build_scan(b, TG_OP_REDUCE_SUM, tg_build_cast(b, vanishes, TG_I64), axis);
    tg_node *is_first_zero =
        tg_build_binary(b, TG_OP_AND, vanishes, tg_build_binary(b, TG_OP_EQ, zeros, tg_like(b, zeros, 1)));
    tg_node *without = tg_build_scan(b, TG_OP_REDUCE_PROD, tg_build_select(b, is_first_zero, one, x), axis);
    tg_node *at_zero = sums_from_the_end(b, tg_times(b, p->gradient, without), axis);
    tg_node *elsewhere = sums_from_the_end(b, tg_times(b, p->gradient, p->result), axis);
    return tg_build_select(b, is_first_zero, at_zero, tg_over(b, elsewhere, tg_build_select(b, vanishes, one, x)));
}

/* Each running extreme is the latest element that equalled it. */
static tg_node *pull_running_extreme(const tg_pullback *p, int axis) {
    tg_builder *b = p->b;
    int last = p->in[0]->type.shape.rank - 1;
    int64_t swap[TG_MAX_RANK];
    for (int i = 0; i <= last; i++) swap[i] = i == axis ? last : i == last ? axis : i;
    tg_node *wins = tg_build_binary(b, TG_OP_EQ, p->in[0], p->result);
    tg_node *winner =
        tg_build_scan(b, TG_OP_REDUCE_MAX, tg_only_where(b, wins, tg_build_iota(b, &wins->type.shape, axis)), axis);
    tg_node *gradient = tg_build_transpose(b, p->gradient, swap);
    return tg_build_transpose(
        b, tg_ungather(b, gradient, tg_build_transpose(b, winner, swap), &gradient->type.shape, last, last), swap);
}

tg_node *tg_pull_scan(const tg_pullback *p) {
    int axis = (int)p->node->ints[1];
    switch (p->node->ints[0]) {
    case TG_OP_REDUCE_SUM: return sums_from_the_end(p->b, p->gradient, axis);
    case TG_OP_REDUCE_PROD: return pull_running_product(p, axis);
    default: return pull_running_extreme(p, axis);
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
    tg_node *product =
        p->operand == 0
            ? tg_build_contract(b, gradient, as_matrices(b, p->in[1], batch_rank, batch_rank + 1, true), batch_rank)
            : tg_build_contract(b, as_matrices(b, p->in[0], batch_rank, depth_axis, true), gradient, batch_rank);
    return tg_build_reshape(b, product, &p->in[p->operand]->type.shape);
}
