/* Linear systems, inverses and determinants, from the factors of factor.c. */
#include "engine/ops/factor.h"
#include "engine/typed.h"

static tg_node *first_operand(tg_builder *b, const tg_op_call *c) {
    return tg_square_matrices(b, c->in[0].node, c->op->parameters[0].name);
}

static tg_node *narrowed(tg_builder *b, const tg_op_call *c, tg_node *x) { return cast_like(b, x, c->in[0].node); }

static tg_node *along_last(tg_builder *b, tg_primitive reduction, tg_node *x) {
    return tg_build_reduce(b, reduction, x, 1U << (tg_rank_of(x) - 1));
}

static tg_node *cholesky(tg_builder *b, tg_op_call *c) {
    return narrowed(b, c, tg_compose_cholesky(b, first_operand(b, c)));
}

static tg_node *cholesky_solve(tg_builder *b, tg_op_call *c) {
    tg_node *factor = first_operand(b, c);
    tg_node *halfway = tg_compose_triangular_solve(b, factor, tg_compose_widen(b, c->in[1].node), true);
    return narrowed(b, c, tg_compose_triangular_solve(b, tg_compose_adjoint(b, factor), halfway, false));
}

static tg_node *triangular_solve(tg_builder *b, tg_op_call *c) {
    tg_node *matrix = first_operand(b, c);
    bool lower = c->in[2].boolean, adjoint = c->in[3].boolean;
    if (adjoint) matrix = tg_compose_adjoint(b, matrix);
    return narrowed(b, c, tg_compose_triangular_solve(b, matrix, tg_compose_widen(b, c->in[1].node), lower != adjoint));
}

static tg_lu invertible_lu(tg_builder *b, tg_node *x) {
    tg_lu lu = tg_compose_lu(b, x);
    tg_node *pivots_hold = above_k(b, abs_of(b, tg_compose_diagonal(b, lu.factors)), 0);
    tg_build_check(b, along_last(b, TG_OP_REDUCE_MIN, pivots_hold), NULL, "matrix {} of the input is not invertible", 0,
                   NULL);
    return lu;
}

static tg_node *solve_by_lu(tg_builder *b, tg_node *matrix, tg_node *rhs, bool adjoint) {
    int axis = tg_rank_of(matrix) - 2;
    tg_lu lu = invertible_lu(b, adjoint ? tg_compose_adjoint(b, matrix) : matrix);
    tg_node *rows = tg_row_numbers(b, matrix), *is_diagonal = is_equal(b, rows, tg_column_numbers(b, matrix));
    tg_node *lower = pick(b, is_diagonal, like(b, matrix, 1), lu.factors);
    tg_node *halfway = tg_compose_triangular_solve(b, lower, tg_build_gather(b, rhs, lu.order, axis, axis), true);
    return tg_compose_triangular_solve(b, lu.factors, halfway, false);
}

static tg_node *solve(tg_builder *b, tg_op_call *c) {
    tg_node *matrix = first_operand(b, c), *rhs = tg_compose_widen(b, c->in[1].node);
    tg_expect_rank(b, rhs, "rhs", tg_rank_of(matrix));
    require_same_leading(b, matrix, rhs, tg_rank_of(matrix) - 1);
    return narrowed(b, c, solve_by_lu(b, matrix, rhs, c->in[2].boolean));
}

static tg_node *inv(tg_builder *b, tg_op_call *c) {
    tg_node *matrix = first_operand(b, c);
    return narrowed(
        b, c, solve_by_lu(b, matrix, tg_compose_identities(b, matrix, dim_from_end(matrix, 1)), c->in[1].boolean));
}

static tg_node *lu(tg_builder *b, tg_op_call *c) {
    tg_dtype dtype = c->in[1].dtype;
    if (dtype != TG_I32 && dtype != TG_I64) tg_reject(b, "gives i32 or i64, not %s", tg_dtype_name(dtype));
    tg_lu result = invertible_lu(b, first_operand(b, c));
    tg_node *order = tg_build_cast(b, result.order, dtype);
    return tg_give_factors(b, c, TG_NODES(b, result.factors, order));
}

static tg_node *det(tg_builder *b, tg_op_call *c) {
    tg_lu result = tg_compose_lu(b, first_operand(b, c));
    return narrowed(b, c,
                    mul(b, result.sign, along_last(b, TG_OP_REDUCE_PROD, tg_compose_diagonal(b, result.factors))));
}

static tg_node *log_of_product(tg_builder *b, tg_node *x) {
    return along_last(b, TG_OP_REDUCE_SUM, log_of(b, abs_of(b, x)));
}

static tg_node *slogdet(tg_builder *b, tg_op_call *c) {
    tg_lu result = tg_compose_lu(b, first_operand(b, c));
    tg_node *pivots = tg_compose_diagonal(b, result.factors),
            *logarithm = cast_like(b, log_of_product(b, pivots), pivots);
    tg_node *sign = mul(b, result.sign, along_last(b, TG_OP_REDUCE_PROD, phase_of(b, pivots, 0)));
    return tg_give_factors(b, c, TG_NODES(b, sign, logarithm));
}

static tg_node *logdet(tg_builder *b, tg_op_call *c) {
    tg_node *half = log_of_product(b, tg_compose_diagonal(b, tg_compose_cholesky(b, first_operand(b, c))));
    tg_node *whole = add(b, half, half);
    return tg_give_factors(b, c, TG_NODES(b, whole));
}

static tg_node *qr(tg_builder *b, tg_op_call *c) {
    tg_expect_axes(b, c->in[0].node, "input", 2);
    tg_qr result = tg_compose_qr(b, tg_compose_widen(b, c->in[0].node), c->in[1].boolean);
    return tg_give_factors(b, c, TG_NODES(b, result.q, result.r));
}

#define INPUT TG_NEEDS("input", OPERAND)
#define MATRIX TG_NEEDS("matrix", OPERAND)
#define RHS TG_NEEDS("rhs", OPERAND)
#define ADJOINT TG_DEFAULTS("adjoint", BOOL, false)

const tg_op tg_solvers_ops[] = {
    {"cholesky", cholesky, TG_PARAMETERS(INPUT), TG_INEXACT, TG_NO_PRIMITIVE},
    {"cholesky_solve", cholesky_solve, TG_PARAMETERS(TG_NEEDS("chol", OPERAND), RHS), TG_INEXACT, TG_NO_PRIMITIVE},
    {"triangular_solve", triangular_solve, TG_PARAMETERS(MATRIX, RHS, TG_DEFAULTS("lower", BOOL, true), ADJOINT),
     TG_INEXACT, TG_NO_PRIMITIVE},
    {"solve", solve, TG_PARAMETERS(MATRIX, RHS, ADJOINT), TG_INEXACT, TG_NO_PRIMITIVE},
    {"inv", inv, TG_PARAMETERS(INPUT, ADJOINT), TG_INEXACT, TG_NO_PRIMITIVE},
    {"lu", lu, TG_PARAMETERS(INPUT, TG_DEFAULTS("output_idx_type", DTYPE, TG_I32)), TG_INEXACT, TG_NO_PRIMITIVE},
    {"det", det, TG_PARAMETERS(INPUT), TG_INEXACT, TG_NO_PRIMITIVE},
    {"slogdet", slogdet, TG_PARAMETERS(INPUT), TG_INEXACT, TG_NO_PRIMITIVE},
    {"logdet", logdet, TG_PARAMETERS(MATRIX), TG_INEXACT, TG_NO_PRIMITIVE},
    {"qr", qr, TG_PARAMETERS(INPUT, TG_DEFAULTS("full_matrices", BOOL, false)), TG_INEXACT, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_cholesky_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "cholesky", tg_give(input));
}

tg_value tg_cholesky_solve_at(tg_loc where, tg_graph *graph, tg_value chol, tg_value rhs) {
    return TG_APPLY(where, graph, "cholesky_solve", tg_give(chol), tg_give(rhs));
}

tg_value tg_triangular_solve_at(tg_loc where, tg_graph *graph, tg_value matrix, tg_value rhs, bool lower,
                                bool adjoint) {
    return TG_APPLY(where, graph, "triangular_solve", tg_give(matrix), tg_give(rhs), tg_give_bool(lower),
                    tg_give_bool(adjoint));
}

tg_value tg_solve_at(tg_loc where, tg_graph *graph, tg_value matrix, tg_value rhs, bool adjoint) {
    return TG_APPLY(where, graph, "solve", tg_give(matrix), tg_give(rhs), tg_give_bool(adjoint));
}

tg_value tg_inv_at(tg_loc where, tg_graph *graph, tg_value input, bool adjoint) {
    return TG_APPLY(where, graph, "inv", tg_give(input), tg_give_bool(adjoint));
}

void tg_lu_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype output_idx_type, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "lu", TG_ARGS(tg_give(input), tg_give_dtype(output_idx_type)), 2, out_results);
}

tg_value tg_det_at(tg_loc where, tg_graph *graph, tg_value input) {
    return TG_APPLY(where, graph, "det", tg_give(input));
}

void tg_slogdet_at(tg_loc where, tg_graph *graph, tg_value input, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "slogdet", TG_ARGS(tg_give(input)), 2, out_results);
}

tg_value tg_logdet_at(tg_loc where, tg_graph *graph, tg_value matrix) {
    return TG_APPLY(where, graph, "logdet", tg_give(matrix));
}

void tg_qr_at(tg_loc where, tg_graph *graph, tg_value input, bool full_matrices, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "qr", TG_ARGS(tg_give(input), tg_give_bool(full_matrices)), 2, out_results);
}
