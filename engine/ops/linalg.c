/* Linear algebra. Transposes and broadcasts are views, which a contraction reads through. */
#include "engine/ops/ops.h"
#include "engine/typed.h"

static tg_node *transpose_matrices(tg_builder *b, tg_node *x) {
    int rank = x->type.shape.rank;
    int64_t perm[TG_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) perm[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return tg_build_transpose(b, x, perm);
}

/* The size of batch axis `axis` of `rank`, with the last axes aligned. */
static tg_size batch_size(tg_builder *b, const tg_node *x, int axis, int rank) {
    int own = axis - rank + x->type.shape.rank - 2;
    return own < 0 ? tg_fixed_size(b, 1) : x->type.shape.dims[own];
}

static tg_shape batch_shape(tg_builder *b, const tg_node *x, const tg_node *y) {
    tg_shape batch = {.rank = (int)tg_max(x->type.shape.rank, y->type.shape.rank) - 2};
    for (int axis = 0; axis < batch.rank; axis++) {
        tg_size sizes[] = {batch_size(b, x, axis, batch.rank), batch_size(b, y, axis, batch.rank)};
        batch.dims[axis] = tg_size_broadcast(&b->module->sizes, sizes[0], sizes[1]);
        for (int i = 0; i < 2; i++)
            tg_require(b, sizes[i], TG_BROADCASTS_TO, batch.dims[axis],
                       "cannot multiply %T by %T: batch sizes %S and %S differ, and neither is 1", &x->type, &y->type,
                       sizes[0], sizes[1]);
    }
    return batch;
}

static tg_node *broadcast_matrices(tg_builder *b, tg_node *x, tg_shape batch) {
    for (int axis = x->type.shape.rank - 2; axis < x->type.shape.rank; axis++)
        tg_shape_append(&b->module->sizes, &batch, x->type.shape.dims[axis]);
    return tg_build_broadcast(b, x, &batch);
}

tg_node *tg_compose_matmul(tg_builder *b, tg_node *x, tg_node *y, bool transpose_x, bool transpose_y) {
    tg_expect_same_dtype(b, &x->type, &y->type);
    int x_rank = x->type.shape.rank, y_rank = y->type.shape.rank;
    if (x_rank < 2 || y_rank < 2)
        tg_fail(b, TG_INVALID_ARGUMENT, "cannot multiply %s by %s: each needs at least 2 axes", tg_type_of(b, x),
                tg_type_of(b, y));
    tg_size x_inner = x->type.shape.dims[x_rank - 1 - transpose_x],
            y_inner = y->type.shape.dims[y_rank - 2 + transpose_y];
    tg_require(b, x_inner, TG_EQUAL, y_inner, "cannot multiply %T%s by %T%s: inner sizes %S and %S differ", &x->type,
               transpose_x ? " transposed" : "", &y->type, transpose_y ? " transposed" : "", x_inner, y_inner);
    tg_shape batch = batch_shape(b, x, y);
    if (transpose_x) x = transpose_matrices(b, x);
    if (transpose_y) y = transpose_matrices(b, y);
    if (y_rank == 2) return tg_build_contract(b, x, y, 0); /* one tall product reuses y better than many short ones */
    x = broadcast_matrices(b, x, batch);
    return tg_build_contract(b, x, broadcast_matrices(b, y, batch), batch.rank);
}

static tg_node *matmul(tg_builder *b, tg_op_call *c) {
    return tg_compose_matmul(b, c->in[0].node, c->in[1].node, c->in[2].boolean, c->in[3].boolean);
}

const tg_op tg_linalg_ops[] = {
    {"matmul", matmul,
     TG_PARAMETERS(TG_NEEDS("a", OPERAND), TG_NEEDS("b", OPERAND), TG_DEFAULTS("transpose_a", BOOL, false),
                   TG_DEFAULTS("transpose_b", BOOL, false)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_matmul_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b) {
    return TG_APPLY(where, graph, "matmul", tg_give(a), tg_give(b));
}

tg_value tg_matmul_transposed_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, bool transpose_a,
                                 bool transpose_b) {
    return TG_APPLY(where, graph, "matmul", tg_give(a), tg_give(b), tg_give_bool(transpose_a),
                    tg_give_bool(transpose_b));
}
