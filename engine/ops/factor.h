/* Factoring batches of matrices. Each is a loop whose round updates all the matrices at once with a few fused kernels,
 * so the work is cubic, and the same graph serves every size and device. Operands are f32 or wider. */
#ifndef TG_ENGINE_OPS_FACTOR_H
#define TG_ENGINE_OPS_FACTOR_H

#include "engine/ops/formula.h"
#include "engine/ops/linalg.h"
#include "ir/flow.h"

/* Reads the lower triangle. That of the result is all NaN for a matrix that is not positive definite. */
tg_node *tg_compose_cholesky(tg_builder *b, tg_node *x);
/* Reads one triangle. The batches broadcast. */
tg_node *tg_compose_triangular_solve(tg_builder *b, tg_node *matrix, tg_node *rhs, bool lower);

typedef struct tg_lu {
    tg_node *factors; /* L below the diagonal, where it has ones, and U */
    tg_node *order;   /* i64[..., n]: the row of the operand that each row of L * U is */
    tg_node *sign;    /* [...]: of that permutation */
} tg_lu;

/* With partial pivoting. A singular matrix leaves a 0 on the diagonal. */
tg_lu tg_compose_lu(tg_builder *b, tg_node *x);

typedef struct tg_qr {
    tg_node *q, *r;
} tg_qr;

tg_qr tg_compose_qr(tg_builder *b, tg_node *x, bool full_matrices);

/* ---- For the ops ---- */

/* Checks that `x` holds square matrices, and widens it. */
tg_node *tg_square_matrices(tg_builder *b, tg_node *x, const char *name);
/* Makes these the call's results, in the precision of its first operand. Returns NULL. */
tg_node *tg_give_factors(tg_builder *b, tg_op_call *call, tg_nodes results);

/* [..., n] as a row or a column of matrices. */
static inline tg_node *as_row(tg_builder *b, tg_node *x) {
    return tg_compose_expand_dims(b, x, 1U << (tg_rank_of(x) - 1));
}
static inline tg_node *as_column(tg_builder *b, tg_node *x) {
    return tg_compose_expand_dims(b, x, 1U << tg_rank_of(x));
}
static inline tg_node *cast_like(tg_builder *b, tg_node *x, const tg_node *model) {
    return tg_build_cast(b, x, model->type.dtype);
}

/* x / |x|, or `at_zero`. */
static inline tg_node *phase_of(tg_builder *b, tg_node *x, double at_zero) {
    tg_node *size = abs_of(b, x), *is_zero = equals_k(b, size, 0);
    size = cast_like(b, pick(b, is_zero, like(b, size, 1), size), x);
    return pick(b, is_zero, like(b, x, at_zero), over(b, x, size));
}

#endif
