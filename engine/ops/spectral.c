/* Eigenvalues and singular values by Jacobi rotations, in double precision. Round r pairs column i with column
 * (r - i) mod n, so one round rotates all columns at once, and n rounds meet every pair. It ends when n rounds in a row
 * have found nothing to do. For eigenvalues the rows rotate too; singular values make the columns orthogonal. */
#include <float.h>

#include "engine/ops/factor.h"
#include "engine/ops/math.h"
#include "engine/typed.h"

enum { MOST_SWEEPS = 60 };
enum { ROUND, QUIET_ROUNDS, MATRIX, VECTORS };

typedef struct jacobi {
    bool is_hermitian;
    double tolerance;
    tg_size n;
} jacobi;

/* For each column, the entries [own, shared; conj(shared), other] of the 2 by 2 problem that it has with its partner.
 */
typedef struct pairs {
    tg_node *own, *other, *shared;
} pairs;

static tg_node *of_partners(tg_builder *b, tg_node *x, tg_node *partners) {
    return tg_build_gather(b, x, partners, tg_rank_of(x) - 1, 0);
}

static tg_node *down_columns(tg_builder *b, tg_node *x) {
    return tg_build_reduce(b, TG_OP_REDUCE_SUM, x, 1U << (tg_rank_of(x) - 2));
}

static pairs find_pairs(tg_builder *b, const jacobi *j, tg_node *x, tg_node *partners) {
    tg_node *swapped = of_partners(b, x, partners);
    tg_node *own = j->is_hermitian ? tg_compose_real_part(b, tg_compose_diagonal(b, x))
                                   : down_columns(b, tg_compose_squared_magnitude(b, x));
    tg_node *shared =
        j->is_hermitian ? tg_compose_diagonal(b, swapped) : down_columns(b, mul(b, tg_build_conjugate(b, x), swapped));
    /* Both partners must see the very same numbers. */
    tg_node *mirrored = tg_build_conjugate(b, of_partners(b, shared, partners));
    shared = pick(b, is_less(b, tg_column_numbers(b, x), partners), shared, mirrored);
    return (pairs){own, of_partners(b, own, partners), shared};
}

/* Column i becomes cosine * itself - sine * its partner. */
typedef struct rotation {
    tg_node *is_needed, *cosine, *sine;
} rotation;

static rotation find_rotation(tg_builder *b, const jacobi *j, pairs p, tg_node *partners) {
    const double noise =
        j->is_hermitian ? DBL_EPSILON / 1024 : DBL_EPSILON * DBL_EPSILON; /* the entries start below 1 */
    tg_node *columns = tg_column_numbers(b, p.own), *size = abs_of(b, p.shared), *one = like(b, size, 1);
    tg_node *threshold = mul_k(b, sqrt_of(b, abs_of(b, mul(b, p.own, p.other))), j->tolerance);
    tg_node *is_large = is_less(b, tg_compose_with_scalar(b, TG_OP_MAX, threshold, noise), size);
    tg_node *is_needed = both(b, is_large, tg_build_binary(b, TG_OP_NE, columns, partners));

    tg_node *gap = sub(b, p.other, p.own);
    tg_node *ratio = over(b, abs_of(b, gap), pick(b, is_needed, add(b, size, size), one));
    tg_node *tangent = one_over(b, add(b, ratio, sqrt_of(b, add(b, one, mul(b, ratio, ratio)))));
    tg_node *is_tie = equals_k(b, gap, 0), *is_first = is_less(b, columns, partners);
    tg_node *leads = pick(b, is_tie, is_first, above_k(b, gap, 0));
    tangent = or_zero(b, is_needed, pick(b, leads, tangent, negated(b, tangent)));
    tg_node *cosine = one_over(b, sqrt_of(b, add(b, one, mul(b, tangent, tangent))));
    tg_node *sine = cast_like(b, mul(b, cosine, tangent), p.shared);
    sine = mul(b, sine, tg_build_conjugate(b, phase_of(b, p.shared, 1)));
    return (rotation){is_needed, cast_like(b, cosine, sine), sine};
}

static tg_node *rotated(tg_builder *b, tg_node *x, rotation r, tg_node *partners) {
    tg_node *kept = mul(b, x, as_row(b, r.cosine)), *swapped = of_partners(b, x, partners);
    return sub(b, kept, mul(b, swapped, as_row(b, r.sine)));
}

static tg_nodes goes_on(tg_builder *b, void *user, tg_node *const *values) {
    tg_node *n = tg_build_size(b, ((const jacobi *)user)->n), *is_busy = is_less(b, values[QUIET_ROUNDS], n);
    tg_node *result = both(b, is_busy, is_less(b, values[ROUND], mul_k(b, n, MOST_SWEEPS)));
    return TG_NODES(b, result);
}

static tg_nodes rotate_all(tg_builder *b, void *user, tg_node *const *values) {
    const jacobi *j = user;
    tg_node *x = values[MATRIX], *n = tg_build_size(b, j->n), *columns = tg_column_numbers(b, x);
    tg_node *partners = tg_build_binary(b, TG_OP_REM, sub(b, add(b, values[ROUND], n), columns), n);
    rotation r = find_rotation(b, j, find_pairs(b, j, x, partners), partners);
    x = rotated(b, x, r, partners);
    if (j->is_hermitian) {
        x = rotated(b, tg_compose_adjoint(b, x), r, partners);
        tg_node *was_cleared = both(b, is_equal(b, tg_row_numbers(b, x), partners), as_row(b, r.is_needed));
        x = pick(b, was_cleared, like(b, x, 0), x);
    }
    tg_node *was_busy = tg_build_reduce(b, TG_OP_REDUCE_MAX, r.is_needed, tg_all_axes(tg_rank_of(r.is_needed)));
    tg_node *round = add_k(b, values[ROUND], 1);
    tg_node *quiet = or_zero(b, tg_build_unary(b, TG_OP_NOT, was_busy), add_k(b, values[QUIET_ROUNDS], 1));
    tg_nodes next = TG_NODES(b, round, quiet, x, values[VECTORS]);
    next.items[VECTORS] = rotated(b, values[VECTORS], r, partners);
    for (int i = MATRIX; i <= VECTORS; i++) next.items[i] = tg_build_reshape(b, next.items[i], &values[i]->type.shape);
    return next;
}

/* x = left * diag(values) * adjoint(right), where `left` has yet to be normalised or is not needed. */
typedef struct spectrum {
    tg_node *values, *left, *right;
} spectrum;

/* Eigenvalues ascend, and singular values descend. */
static spectrum decompose(tg_builder *b, tg_node *x, bool is_hermitian) {
    bool is_double = x->type.dtype == TG_F64 || x->type.dtype == TG_C128;
    jacobi j = {is_hermitian, is_double ? 8 * DBL_EPSILON : FLT_EPSILON / 128, dim_from_end(x, 1)};
    int last = tg_rank_of(x) - 1;
    x = tg_build_cast(b, x, tg_dtype_is(x->type.dtype, TG_COMPLEX) ? TG_C128 : TG_F64);
    tg_node *scale = tg_compose_reduce(b, TG_OP_REDUCE_MAX, abs_of(b, x), 3U << (last - 1), false);
    scale = as_column(b, tg_compose_with_scalar(b, TG_OP_MAX, scale, DBL_MIN));
    x = over(b, x, cast_like(b, as_column(b, scale), x));

    tg_node *zero = tg_build_scalar(b, TG_I64, 0),
            *identities = tg_compose_identities(b, tg_compose_matrix_transpose(b, x), j.n);
    tg_flow_loop loop = {
        .initial = TG_NODES(b, zero, zero, x, identities), .condition = goes_on, .body = rotate_all, .user = &j};
    tg_nodes last_values = tg_flow_while(b, &loop);
    x = last_values.items[MATRIX];
    tg_node *values = is_hermitian ? tg_compose_real_part(b, tg_compose_diagonal(b, x))
                                   : sqrt_of(b, down_columns(b, tg_compose_squared_magnitude(b, x)));
    tg_node *order = tg_build_argsort(b, values, !is_hermitian, j.n);
    spectrum s = {.values = mul(b, tg_build_gather(b, values, order, last - 1, last - 1), scale)};
    s.left = tg_build_gather(b, x, order, last, last - 1);
    s.right = tg_build_gather(b, last_values.items[VECTORS], order, last, last - 1);
    return s;
}

static spectrum eigenvectors(tg_builder *b, tg_node *given) {
    tg_node *x = tg_square_matrices(b, given, "tensor"), *columns = tg_column_numbers(b, x);
    tg_node *is_lower = at_most(b, columns, tg_row_numbers(b, x));
    return decompose(b, pick(b, is_lower, x, tg_compose_adjoint(b, x)), true);
}

static tg_node *eigvalsh(tg_builder *b, tg_op_call *c) {
    return cast_like(b, eigenvectors(b, c->in[0].node).values, c->in[0].node);
}

static tg_node *eigh(tg_builder *b, tg_op_call *c) {
    spectrum s = eigenvectors(b, c->in[0].node);
    tg_node *values = cast_like(b, s.values, c->in[0].node), *vectors = cast_like(b, s.right, values);
    c->results = TG_NODES(b, values, vectors);
    return NULL;
}

static tg_node *first_columns(tg_builder *b, tg_node *x, tg_size count) {
    return tg_build_take(b, x, tg_rank_of(x) - 1, tg_fixed_size(b, 0), count, 1);
}

/* A wide matrix has fewer columns to rotate as its adjoint. */
static bool is_wide(const tg_node *x) { return dim_from_end(x, 2)->highest < dim_from_end(x, 1)->lowest; }

/* QR normalises the orthogonal columns, and completes them where singular values are 0. */
static spectrum singular_vectors(tg_builder *b, tg_node *x, bool full_matrices) {
    tg_expect_axes(b, x, "tensor", 2);
    tg_size rows = dim_from_end(x, 2), columns = dim_from_end(x, 1),
            count = tg_size_min(&b->module->sizes, rows, columns);
    spectrum s = decompose(b, is_wide(x) ? tg_compose_adjoint(b, x) : x, false);
    tg_qr qr = tg_compose_qr(b, first_columns(b, s.left, count), full_matrices);
    tg_node *diagonal = tg_compose_diagonal(b, qr.r);
    tg_node *signs = phase_of(b, of_partners(b, diagonal, tg_column_numbers(b, qr.q)), 1);
    tg_node *left = mul(b, qr.q, as_row(b, signs)), *right = full_matrices ? s.right : first_columns(b, s.right, count);
    return (spectrum){first_columns(b, s.values, count), is_wide(x) ? right : left, is_wide(x) ? left : right};
}

tg_node *tg_compose_singular_values(tg_builder *b, tg_node *x) {
    tg_expect_axes(b, x, "tensor", 2);
    tg_size count = tg_size_min(&b->module->sizes, dim_from_end(x, 2), dim_from_end(x, 1));
    return first_columns(b, decompose(b, is_wide(x) ? tg_compose_adjoint(b, x) : x, false).values, count);
}

static tg_node *svd(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    const tg_node *real = tg_compose_real_part(b, x);
    if (!c->in[2].boolean) return cast_like(b, tg_compose_singular_values(b, x), real);
    spectrum s = singular_vectors(b, x, c->in[1].boolean);
    tg_node *values = cast_like(b, s.values, real);
    tg_node *left = cast_like(b, s.left, x), *right = cast_like(b, s.right, x);
    c->results = TG_NODES(b, values, left, right);
    return NULL;
}

/* The largest singular value times `ratio`, which by default is that many `roundings` for each row or column. */
static tg_node *cutoff(tg_builder *b, const tg_node *x, spectrum s, tg_node *ratio, double roundings) {
    tg_node *largest = tg_compose_reduce(b, TG_OP_REDUCE_MAX, s.values, 1U << (tg_rank_of(s.values) - 1), true);
    if (ratio) return mul(b, largest, as_column(b, cast_like(b, ratio, largest)));
    double epsilon = x->type.dtype == TG_F64 || x->type.dtype == TG_C128 ? DBL_EPSILON : FLT_EPSILON;
    tg_node *length = tg_build_size(b, tg_size_max(&b->module->sizes, dim_from_end(x, 1), dim_from_end(x, 2)));
    return mul(b, largest, mul_k(b, cast_like(b, length, largest), roundings * epsilon));
}

/* right * diag(1 / (values + regularizer / values)), without the values up to `least`. */
static tg_node *inverted_right(tg_builder *b, spectrum s, tg_node *least, double regularizer) {
    tg_node *counts = is_less(b, least, s.values), *values = pick(b, counts, s.values, like(b, s.values, 1));
    tg_node *inverses = one_over(b, add(b, values, over(b, like(b, values, regularizer), values)));
    return mul(b, s.right, as_row(b, cast_like(b, or_zero(b, counts, inverses), s.right)));
}

static tg_node *pinv(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    spectrum s = singular_vectors(b, x, false);
    tg_node *right = inverted_right(b, s, cutoff(b, x, s, c->in[1].node, 10), 0);
    return cast_like(b, tg_compose_matmul(b, right, tg_compose_adjoint(b, s.left), false, false), x);
}

static tg_node *lstsq(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *rhs = c->in[1].node;
    spectrum s = singular_vectors(b, x, false);
    tg_expect_axes(b, rhs, "rhs", 2);
    tg_node *right = inverted_right(b, s, cutoff(b, x, s, NULL, c->in[2].real > 0 ? 0 : 0.5), c->in[2].real);
    tg_node *projected = tg_compose_matmul(b, tg_build_conjugate(b, s.left), cast_like(b, rhs, s.left), true, false);
    return cast_like(b, tg_compose_matmul(b, right, projected, false, false), x);
}

static tg_node *matrix_rank(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *tolerance = c->in[1].node;
    spectrum s = {.values = tg_compose_singular_values(b, x)};
    tg_node *least = tolerance ? cast_like(b, tolerance, s.values) : cutoff(b, x, s, NULL, 1);
    tg_node *counts = tg_build_cast(b, is_less(b, least, s.values), TG_I32);
    return tg_build_reduce(b, TG_OP_REDUCE_SUM, counts, 1U << (tg_rank_of(counts) - 1));
}

#define TENSOR TG_NEEDS("tensor", OPERAND)

const tg_op tg_spectral_ops[] = {
    {"eigh", eigh, TG_PARAMETERS(TENSOR), TG_INEXACT, TG_NO_PRIMITIVE},
    {"eigvalsh", eigvalsh, TG_PARAMETERS(TENSOR), TG_INEXACT, TG_NO_PRIMITIVE},
    {"svd", svd,
     TG_PARAMETERS(TENSOR, TG_DEFAULTS("full_matrices", BOOL, false), TG_DEFAULTS("compute_uv", BOOL, true)),
     TG_INEXACT, TG_NO_PRIMITIVE},
    {"pinv", pinv, TG_PARAMETERS(TG_NEEDS("a", OPERAND), TG_MAY_TAKE("rcond", OPERAND)), TG_INEXACT, TG_NO_PRIMITIVE},
    {"lstsq", lstsq,
     TG_PARAMETERS(TG_NEEDS("matrix", OPERAND), TG_NEEDS("rhs", OPERAND), TG_DEFAULTS("l2_regularizer", FLOAT, 0)),
     TG_INEXACT, TG_NO_PRIMITIVE},
    {"matrix_rank", matrix_rank, TG_PARAMETERS(TG_NEEDS("a", OPERAND), TG_MAY_TAKE("tol", OPERAND)), TG_FLOAT,
     TG_NO_PRIMITIVE},
    {0},
};

void tg_eigh_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "eigh", TG_ARGS(tg_give(tensor)), 2, out_results);
}

tg_value tg_eigvalsh_at(tg_loc where, tg_graph *graph, tg_value tensor) {
    return TG_APPLY(where, graph, "eigvalsh", tg_give(tensor));
}

void tg_svd_at(tg_loc where, tg_graph *graph, tg_value tensor, bool full_matrices, tg_value out_results[3]) {
    tg_graph_apply_several(where, graph, "svd", TG_ARGS(tg_give(tensor), tg_give_bool(full_matrices)), 3, out_results);
}

tg_value tg_pinv_at(tg_loc where, tg_graph *graph, tg_value a, tg_value rcond) {
    return TG_APPLY(where, graph, "pinv", tg_give(a), tg_give_optional(rcond));
}

tg_value tg_lstsq_at(tg_loc where, tg_graph *graph, tg_value matrix, tg_value rhs, double l2_regularizer) {
    return TG_APPLY(where, graph, "lstsq", tg_give(matrix), tg_give(rhs), tg_give_float(l2_regularizer));
}

tg_value tg_matrix_rank_at(tg_loc where, tg_graph *graph, tg_value a, tg_value tol) {
    return TG_APPLY(where, graph, "matrix_rank", tg_give(a), tg_give_optional(tol));
}
