/* Linear algebra. Transposes and broadcasts are views, which a contraction reads through. */
#include "engine/ops/linalg.h"

#include "engine/ops/formula.h"
#include "engine/typed.h"
#include "ir/flow.h"

tg_node *tg_compose_real_part(tg_builder *b, tg_node *x) { return tg_is_complex(x) ? tg_build_first(b, x) : x; }

tg_node *tg_compose_matrix_transpose(tg_builder *b, tg_node *x) {
    tg_expect_axes(b, x, "a", 2);
    return tg_compose_move_axis(b, x, tg_rank_of(x) - 1, tg_rank_of(x) - 2);
}

tg_node *tg_compose_adjoint(tg_builder *b, tg_node *x) {
    return tg_compose_matrix_transpose(b, tg_build_conjugate(b, x));
}

/* The size of batch axis `axis` of `rank`, with the last axes aligned. */
static tg_size batch_size(tg_builder *b, const tg_node *x, int axis, int rank) {
    int own = axis - rank + x->type.shape.rank - 2;
    return own < 0 ? tg_fixed_size(b, 1) : x->type.shape.dims[own];
}

tg_shape tg_matrix_batch(tg_builder *b, const tg_node *x, const tg_node *y) {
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

tg_node *tg_broadcast_matrices(tg_builder *b, tg_node *x, tg_shape batch) {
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
    tg_shape batch = tg_matrix_batch(b, x, y);
    if (transpose_x) x = tg_compose_matrix_transpose(b, x);
    if (transpose_y) y = tg_compose_matrix_transpose(b, y);
    if (y_rank == 2) return tg_build_contract(b, x, y, 0); /* one tall product reuses y better than many short ones */
    x = tg_broadcast_matrices(b, x, batch);
    return tg_build_contract(b, x, tg_broadcast_matrices(b, y, batch), batch.rank);
}

bool tg_orient(tg_builder *b, tg_node **x, bool transpose, bool adjoint) {
    if (transpose && adjoint) tg_reject(b, "an operand is transposed or made the adjoint, not both");
    if (adjoint) *x = tg_build_conjugate(b, *x);
    return transpose || adjoint;
}

static tg_node *matmul(tg_builder *b, tg_op_call *c) {
    enum { A, B, TRANSPOSE_A, TRANSPOSE_B, ADJOINT_A, ADJOINT_B, OUTPUT_TYPE };
    tg_node *x = c->in[A].node, *y = c->in[B].node;
    if (c->in[OUTPUT_TYPE].present) {
        x = tg_build_cast(b, x, c->in[OUTPUT_TYPE].dtype);
        y = tg_build_cast(b, y, c->in[OUTPUT_TYPE].dtype);
    }
    bool transpose_x = tg_orient(b, &x, c->in[TRANSPOSE_A].boolean, c->in[ADJOINT_A].boolean);
    bool transpose_y = tg_orient(b, &y, c->in[TRANSPOSE_B].boolean, c->in[ADJOINT_B].boolean);
    return tg_compose_matmul(b, x, y, transpose_x, transpose_y);
}

static tg_node *matvec(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *vector = c->in[1].node;
    tg_expect_axes(b, vector, "b", 1);
    bool transpose = tg_orient(b, &x, c->in[2].boolean, c->in[3].boolean);
    tg_node *product =
        tg_compose_matmul(b, x, tg_compose_expand_dims(b, vector, 1U << tg_rank_of(vector)), transpose, false);
    return tg_compose_squeeze(b, product, 1U << (tg_rank_of(product) - 1));
}

static tg_node *matrix_transpose(tg_builder *b, tg_op_call *c) {
    return (c->in[1].boolean ? tg_compose_adjoint : tg_compose_matrix_transpose)(b, c->in[0].node);
}

static tg_node *adjoint(tg_builder *b, tg_op_call *c) { return tg_compose_adjoint(b, c->in[0].node); }

/* Component i is the operand's (i + by) % 3. */
static tg_node *rotated(tg_builder *b, tg_node *x, int by) {
    tg_node *shifted = add_k(b, tg_column_numbers(b, x), by);
    return tg_build_gather(b, x, tg_compose_with_scalar(b, TG_OP_REM, shifted, 3), tg_rank_of(x) - 1, 0);
}

static tg_node *cross(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *y = c->in[1].node;
    tg_expect_axes(b, x, "a", 1);
    require_same_shape(b, x, y);
    tg_require(b, dim_from_end(x, 1), TG_EQUAL, tg_fixed_size(b, 3), "the last size of %T must be 3", &x->type);
    tg_node *forward = mul(b, x, rotated(b, y, 1)), *backward = mul(b, rotated(b, x, 1), y);
    return rotated(b, sub(b, forward, backward), 1);
}

static tg_node *normalize(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_term arguments[] = {{.kind = TG_TERM_VALUE, .node = x},
                           {.kind = TG_TERM_NONE},
                           {.kind = TG_TERM_NONE},
                           {.kind = TG_TERM_BOOL, .boolean = true}};
    for (int i = 1; i <= 2; i++) {
        if (c->in[i].present) arguments[i] = *c->in[i].term;
        arguments[i].name = NULL;
    }
    tg_node *norm = tg_build_cast(b, tg_op_apply(b, "norm", arguments, TG_COUNT(arguments)).items[0], x->type.dtype);
    tg_node *unit = over(b, x, norm);
    c->results = TG_NODES(b, unit, norm);
    return NULL;
}

#define A_AND_B TG_NEEDS("a", OPERAND), TG_NEEDS("b", OPERAND)
#define FLAG(name) TG_DEFAULTS(name, BOOL, false)

const tg_op tg_linalg_ops[] = {
    {"matmul", matmul,
     TG_PARAMETERS(A_AND_B, FLAG("transpose_a"), FLAG("transpose_b"), FLAG("adjoint_a"), FLAG("adjoint_b"),
                   TG_MAY_TAKE("output_type", DTYPE)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"matvec", matvec, TG_PARAMETERS(A_AND_B, FLAG("transpose_a"), FLAG("adjoint_a")), TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"matrix_transpose", matrix_transpose, TG_PARAMETERS(TG_NEEDS("a", OPERAND), FLAG("conjugate")), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"adjoint", adjoint, TG_PARAMETERS(TG_NEEDS("matrix", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"cross", cross, TG_PARAMETERS(A_AND_B), TG_NUMBER, TG_NO_PRIMITIVE},
    {"normalize", normalize,
     TG_PARAMETERS(TG_NEEDS("tensor", OPERAND), TG_MAY_TAKE("ord", TERM), TG_MAY_TAKE("axis", TERM)), TG_INEXACT,
     TG_NO_PRIMITIVE},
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

tg_value tg_matvec_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, bool transpose_a) {
    return TG_APPLY(where, graph, "matvec", tg_give(a), tg_give(b), tg_give_bool(transpose_a));
}

tg_value tg_matrix_transpose_at(tg_loc where, tg_graph *graph, tg_value a) {
    return TG_APPLY(where, graph, "matrix_transpose", tg_give(a));
}

tg_value tg_adjoint_at(tg_loc where, tg_graph *graph, tg_value matrix) {
    return TG_APPLY(where, graph, "adjoint", tg_give(matrix));
}

tg_value tg_cross_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b) {
    return TG_APPLY(where, graph, "cross", tg_give(a), tg_give(b));
}

void tg_normalize_at(tg_loc where, tg_graph *graph, tg_value tensor, double ord, tg_ints axis,
                     tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "normalize", TG_ARGS(tg_give(tensor), tg_give_float(ord), tg_give_ints(axis)),
                           2, out_results);
}
