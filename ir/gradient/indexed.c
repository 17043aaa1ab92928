/* The gradients of gather and scatter, which are each other's. */
#include "ir/gradient/rules.h"
#include "ir/shape/shape.h"

/* Row numbers among the rows of all batches. An index out of range stays so. */
static tg_node *rows_across_batches(tg_builder *b, tg_node *indices, tg_size batches, tg_size length) {
    tg_node *limit = tg_build_size(b, length),
            *first = mul(b, tg_build_iota(b, &(tg_shape){2, {batches, tg_fixed_size(b, 1)}}, 0), limit);
    tg_node *is_valid = tg_build_binary(b, TG_OP_LE, like(b, indices, 0), indices);
    is_valid = tg_build_binary(b, TG_OP_AND, is_valid, tg_build_binary(b, TG_OP_LT, indices, limit));
    tg_node *rows = tg_build_binary(b, TG_OP_ADD, indices, first);
    return tg_build_select(b, is_valid, rows, like(b, indices, -1));
}

tg_node *tg_ungather(tg_builder *b, tg_node *gradient, tg_node *indices, const tg_shape *shape, int axis,
                     int batch_dims) {
    tg_sizes *sizes = &b->module->sizes;
    tg_dtype dtype = gradient->type.dtype;
    tg_size batches = tg_shape_product(sizes, shape, 0, batch_dims), length = shape->dims[axis];
    tg_size count = tg_shape_product(sizes, &indices->type.shape, batch_dims, indices->type.shape.rank);
    tg_shape flat = {1, {tg_size_mul(sizes, batches, count)}}, rows = flat;
    if (axis == 0) {
        tg_append_dims(b, &rows, shape, 1, shape->rank);
        tg_node *zeros = tg_build_zeros(b, &(tg_type){dtype, *shape}), *listed = tg_build_reshape(b, indices, &flat);
        return tg_build_scatter(b, TG_OP_ADD, zeros, listed, tg_build_reshape(b, gradient, &rows));
    }
    static const int64_t swap_middle[] = {0, 2, 1, 3};
    tg_size before = tg_shape_product(sizes, shape, batch_dims, axis),
            after = tg_shape_product(sizes, shape, axis + 1, shape->rank);
    if (batch_dims)
        indices =
            rows_across_batches(b, tg_build_reshape(b, indices, &(tg_shape){2, {batches, count}}), batches, length);
    indices = tg_build_reshape(b, indices, &flat);
    gradient = tg_build_transpose(b, tg_build_reshape(b, gradient, &(tg_shape){4, {batches, before, count, after}}),
                                  swap_middle);
    gradient = tg_build_reshape(b, gradient, &(tg_shape){3, {flat.dims[0], before, after}});
    tg_node *zeros = tg_build_zeros(b, &(tg_type){dtype, {3, {tg_size_mul(sizes, batches, length), before, after}}});
    tg_node *sums = tg_build_reshape(b, tg_build_scatter(b, TG_OP_ADD, zeros, indices, gradient),
                                     &(tg_shape){4, {batches, length, before, after}});
    return tg_build_reshape(b, tg_build_transpose(b, sums, swap_middle), shape);
}

tg_node *tg_pull_gather(const tg_pullback *p) {
    return tg_ungather(p->b, p->gradient, p->in[1], &p->in[0]->type.shape, (int)p->node->ints[0],
                       (int)p->node->ints[1]);
}

enum { TARGET, INDICES, UPDATES };

/* What is true of each row of the result, at the rows of the operand in question. */
static tg_node *at_operand(const tg_pullback *p, tg_node *x) {
    return p->operand == TARGET ? x : tg_build_gather(p->b, x, p->in[INDICES], 0, 0);
}

/* Of the updates to one row, only the last has any effect. */
static tg_node *pull_replacement(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *indices = p->in[INDICES];
    if (p->operand == TARGET)
        return tg_build_scatter(b, TG_REPLACE, p->gradient, indices, tg_build_zeros(b, &p->in[UPDATES]->type));
    if (tg_size_is(indices->type.shape.dims[0], 1)) return at_operand(p, p->gradient);
    tg_node *order = tg_build_iota(b, &indices->type.shape, 0);
    tg_node *none = tg_build_zeros(b, &(tg_type){TG_I64, {1, {p->result->type.shape.dims[0]}}});
    tg_node *is_last =
        tg_build_binary(b, TG_OP_EQ, at_operand(p, tg_build_scatter(b, TG_REPLACE, none, indices, order)), order);
    return tg_build_gather(b, p->gradient, tg_build_select(b, is_last, indices, like(b, indices, -1)), 0, 0);
}

/* Equal extremes share the gradient. */
static tg_node *pull_extreme(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_dtype dtype = p->result->type.dtype;
    tg_node *wins[] = {[TARGET] = tg_build_binary(b, TG_OP_EQ, p->in[TARGET], p->result), [UPDATES] = NULL};
    wins[UPDATES] = tg_build_binary(b, TG_OP_EQ, p->in[UPDATES], tg_build_gather(b, p->result, p->in[INDICES], 0, 0));
    tg_node *winners = tg_build_cast(b, wins[TARGET], dtype);
    winners = tg_build_scatter(b, TG_OP_ADD, winners, p->in[INDICES], tg_build_cast(b, wins[UPDATES], dtype));
    return tg_only_where(b, wins[p->operand], at_operand(p, over(b, p->gradient, winners)));
}

/* The product of the other factors is that of all which are not 0, unless another is. */
static tg_node *pull_product(const tg_pullback *p) {
    tg_builder *b = p->b;
    tg_node *zeros[UPDATES + 1], *factors[UPDATES + 1];
    for (int i = TARGET; i <= UPDATES; i += UPDATES) {
        tg_node *is_zero = tg_build_binary(b, TG_OP_EQ, p->in[i], like(b, p->in[i], 0));
        zeros[i] = tg_build_cast(b, is_zero, TG_I64);
        factors[i] = tg_build_select(b, is_zero, like(b, p->in[i], 1), p->in[i]);
    }
    tg_node *zero_count = at_operand(p, tg_build_scatter(b, TG_OP_ADD, zeros[TARGET], p->in[INDICES], zeros[UPDATES]));
    tg_node *product = tg_build_scatter(b, TG_OP_MUL, factors[TARGET], p->in[INDICES], factors[UPDATES]);
    tg_node *others = over(b, at_operand(p, mul(b, p->gradient, product)), factors[p->operand]);
    return tg_only_where(b, tg_build_binary(b, TG_OP_EQ, zero_count, zeros[p->operand]), others);
}

tg_node *tg_pull_scatter(const tg_pullback *p) {
    switch (p->node->ints[0]) {
    case TG_OP_ADD: return at_operand(p, p->gradient);
    case TG_OP_MUL: return pull_product(p);
    case TG_REPLACE: return pull_replacement(p);
    default: return pull_extreme(p);
    }
}
