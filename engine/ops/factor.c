#include "engine/ops/factor.h"

/* Replaces `values` by those of the next round. */
typedef void round_builder(tg_builder *b, const void *user, tg_node *k, tg_node **values);

typedef struct counted_loop {
    tg_size rounds;
    round_builder *build;
    const void *user;
    int value_count;
} counted_loop;

static tg_nodes test_counter(tg_builder *b, void *user, tg_node *const *arguments) {
    const counted_loop *loop = user;
    tg_node *goes_on = is_less(b, arguments[0], tg_build_size(b, loop->rounds));
    return TG_NODES(b, goes_on);
}

static tg_nodes build_round(tg_builder *b, void *user, tg_node *const *arguments) {
    const counted_loop *loop = user;
    tg_nodes next = tg_nodes_of(b, 1 + loop->value_count, arguments);
    loop->build(b, loop->user, arguments[0], next.items + 1);
    for (int i = 1; i < next.count; i++) next.items[i] = tg_build_reshape(b, next.items[i], &arguments[i]->type.shape);
    next.items[0] = add_k(b, arguments[0], 1);
    return next;
}

/* for (k = 0; k < rounds; k++) build(k, values) */
static void repeat(tg_builder *b, tg_size rounds, round_builder *build, const void *user, int count, tg_node **values) {
    counted_loop counted = {rounds, build, user, count};
    tg_flow_loop loop = {.condition = test_counter, .body = build_round, .user = &counted};
    TG_PUSH(&b->module->arena, &loop.initial, tg_build_scalar(b, TG_I64, 0));
    for (int i = 0; i < count; i++) TG_PUSH(&b->module->arena, &loop.initial, values[i]);
    tg_nodes last = tg_flow_while(b, &loop);
    for (int i = 0; i < count; i++) values[i] = last.items[1 + i];
}

/* [..., 1, columns] and [..., rows, 1]. */
static tg_node *row_at(tg_builder *b, tg_node *x, tg_node *k) {
    return as_row(b, tg_build_gather(b, x, k, tg_rank_of(x) - 2, 0));
}
static tg_node *column_at(tg_builder *b, tg_node *x, tg_node *k) {
    return as_column(b, tg_build_gather(b, x, k, tg_rank_of(x) - 1, 0));
}

/* Chooses by where `positions` stand to k. */
static tg_node *around(tg_builder *b, tg_node *positions, tg_node *k, tg_node *before, tg_node *at, tg_node *after) {
    tg_node *from_k = pick(b, is_equal(b, positions, k), at, after);
    return pick(b, is_less(b, positions, k), before, from_k);
}

/* ---- Cholesky ---- */

static void cholesky_round(tg_builder *b, const void *user, tg_node *k, tg_node **values) {
    (void)user;
    tg_node *x = values[0], *column = column_at(b, x, k), *zero = like(b, x, 0);
    tg_node *pivot = cast_like(b, sqrt_of(b, tg_compose_real_part(b, row_at(b, column, k))), x);
    tg_node *scaled = over(b, column, pivot);
    column = around(b, tg_row_numbers(b, x), k, zero, pivot, scaled);
    tg_node *rest = sub(b, x, mul(b, column, tg_compose_adjoint(b, column)));
    values[0] = around(b, tg_column_numbers(b, x), k, x, column, rest);
}

tg_node *tg_compose_cholesky(tg_builder *b, tg_node *x) {
    repeat(b, dim_from_end(x, 1), cholesky_round, NULL, 1, &x);
    tg_node *positive = above_k(b, tg_compose_real_part(b, tg_compose_diagonal(b, x)), 0);
    tg_node *is_definite =
        as_column(b, tg_compose_reduce(b, TG_OP_REDUCE_MIN, positive, 1U << (tg_rank_of(x) - 2), true));
    tg_node *columns = tg_column_numbers(b, x), *is_lower = at_most(b, columns, tg_row_numbers(b, x));
    return or_zero(b, is_lower, pick(b, is_definite, x, like(b, x, NAN)));
}

/* ---- Substitution ---- */

typedef struct triangle {
    tg_node *matrix;
    bool lower;
} triangle;

static void substitution_round(tg_builder *b, const void *user, tg_node *k, tg_node **values) {
    const triangle *t = user;
    tg_node *x = values[0];
    if (!t->lower) k = sub(b, tg_compose_with_scalar(b, TG_OP_SUB, tg_build_size(b, dim_from_end(x, 2)), 1), k);
    tg_node *column = column_at(b, t->matrix, k), *pivot = row_at(b, column, k);
    tg_node *solved = over(b, row_at(b, x, k), pivot), *rest = sub(b, x, mul(b, column, solved));
    values[0] = around(b, tg_row_numbers(b, x), k, t->lower ? x : rest, solved, t->lower ? rest : x);
}

tg_node *tg_compose_triangular_solve(tg_builder *b, tg_node *matrix, tg_node *rhs, bool lower) {
    tg_expect_axes(b, rhs, "rhs", 2);
    tg_require(b, dim_from_end(matrix, 2), TG_EQUAL, dim_from_end(rhs, 2), "the rows of %T and of %T differ",
               &matrix->type, &rhs->type);
    tg_shape batch = tg_matrix_batch(b, matrix, rhs);
    triangle t = {tg_broadcast_matrices(b, matrix, batch), lower};
    rhs = tg_broadcast_matrices(b, rhs, batch);
    repeat(b, dim_from_end(matrix, 1), substitution_round, &t, 1, &rhs);
    return rhs;
}

/* ---- LU ---- */

enum { FACTORS, ORDER, SIGN };

/* Brings the largest of column k, from the diagonal down, onto the diagonal. */
static void swap_in_pivot(tg_builder *b, tg_node *k, tg_node **values) {
    int axis = tg_rank_of(values[FACTORS]) - 2;
    tg_node *sizes = abs_of(b, tg_build_gather(b, values[FACTORS], k, axis + 1, 0)),
            *rows = tg_column_numbers(b, sizes);
    tg_node *is_done = is_less(b, rows, k);
    tg_node *never = like(b, sizes, -1), *candidates = pick(b, is_done, never, sizes);
    /* One more keeps the axis from being empty, which argmax refuses even in a loop that has no rounds. */
    candidates = tg_build_concat(
        b, 2, (tg_node *[]){candidates, tg_build_broadcast(b, never, &as_column(b, values[SIGN])->type.shape)}, axis);
    tg_node *best = tg_build_reduce(b, TG_OP_ARGMAX, candidates, 1U << axis);
    tg_node *stays = is_equal(b, best, k);
    values[SIGN] = pick(b, stays, values[SIGN], negated(b, values[SIGN]));
    best = as_column(b, best);
    tg_node *sources = pick(b, is_equal(b, rows, best), k, rows);
    sources = pick(b, is_equal(b, rows, k), best, sources);
    for (int i = FACTORS; i <= ORDER; i++) values[i] = tg_build_gather(b, values[i], sources, axis, axis);
}

static void lu_round(tg_builder *b, const void *user, tg_node *k, tg_node **values) {
    (void)user;
    swap_in_pivot(b, k, values);
    tg_node *x = values[FACTORS], *row = row_at(b, x, k), *pivot = column_at(b, row, k);
    tg_node *is_zero = equals_k(b, pivot, 0), *column = column_at(b, x, k);
    column = over(b, column, pick(b, is_zero, like(b, x, 1), pivot));
    tg_node *rest = sub(b, x, mul(b, column, row));
    rest = around(b, tg_column_numbers(b, x), k, x, column, rest);
    values[FACTORS] = pick(b, is_less(b, k, tg_row_numbers(b, x)), rest, x);
}

tg_lu tg_compose_lu(tg_builder *b, tg_node *x) {
    tg_shape rows = x->type.shape, batch = rows;
    rows.rank -= 1;
    batch.rank -= 2;
    tg_node *order = tg_build_iota(b, &rows, batch.rank);
    tg_node *values[] = {x, order, tg_build_broadcast(b, like(b, x, 1), &batch)};
    repeat(b, dim_from_end(x, 1), lu_round, NULL, TG_COUNT(values), values);
    return (tg_lu){values[FACTORS], values[ORDER], values[SIGN]};
}

/* ---- QR, by Householder reflections I - scale * v * adjoint(v), with LAPACK's signs ---- */

enum { TRIANGLE, VECTORS, SCALED_VECTORS };

static tg_node *column_sums(tg_builder *b, tg_node *x) {
    return tg_compose_reduce(b, TG_OP_REDUCE_SUM, x, 1U << (tg_rank_of(x) - 2), true);
}

/* x - left * adjoint(right) * x, for two columns. */
static tg_node *reflected(tg_builder *b, tg_node *x, tg_node *left, tg_node *right) {
    return sub(b, x, mul(b, left, column_sums(b, mul(b, tg_build_conjugate(b, right), x))));
}

/* The norm of a column, whose squares may overflow or vanish. */
static tg_node *column_norm(tg_builder *b, tg_node *x) {
    tg_node *sizes = abs_of(b, x),
            *largest = tg_compose_reduce(b, TG_OP_REDUCE_MAX, sizes, 1U << (tg_rank_of(x) - 2), true);
    tg_node *has_size = above_k(b, largest, 0);
    sizes = over(b, sizes, pick(b, has_size, largest, like(b, sizes, 1)));
    return mul(b, largest, sqrt_of(b, column_sums(b, mul(b, sizes, sizes))));
}

static void reflection_round(tg_builder *b, const void *user, tg_node *k, tg_node **values) {
    (void)user;
    tg_node *x = values[TRIANGLE], *rows = tg_row_numbers(b, x), *columns = tg_column_numbers(b, x);
    tg_node *zero = like(b, x, 0), *one = like(b, x, 1);
    tg_node *column = column_at(b, x, k), *head = row_at(b, column, k), *real = tg_compose_real_part(b, head);
    tg_node *norm = column_norm(b, or_zero(b, at_most(b, k, rows), column));
    tg_node *is_negative = below_k(b, real, 0);
    tg_node *target = cast_like(b, pick(b, is_negative, norm, negated(b, norm)), x);

    tg_node *differs = tg_build_binary(b, TG_OP_NE, column, around(b, rows, k, column, cast_like(b, real, x), zero));
    tg_node *reflects = tg_compose_reduce(b, TG_OP_REDUCE_MAX, differs, 1U << (tg_rank_of(x) - 2), true);
    tg_node *gap = pick(b, reflects, sub(b, head, target), one);
    tg_node *vector = around(b, rows, k, zero, one, over(b, column, gap));
    tg_node *scale = or_zero(b, reflects, negated(b, over(b, gap, pick(b, reflects, target, one))));
    tg_node *scaled = mul(b, vector, scale), *is_current = is_equal(b, columns, k);

    tg_node *finished = around(b, rows, k, column, pick(b, reflects, target, head), zero);
    values[TRIANGLE] = around(b, columns, k, x, finished, reflected(b, x, vector, scaled));
    values[VECTORS] = pick(b, is_current, vector, values[VECTORS]);
    values[SCALED_VECTORS] = pick(b, is_current, scaled, values[SCALED_VECTORS]);
}

typedef struct reflections {
    tg_node *const *values;
    tg_node *last;
} reflections;

/* Applying the last first builds only as many columns of Q as are wanted. */
static void accumulation_round(tg_builder *b, const void *user, tg_node *k, tg_node **values) {
    const reflections *r = user;
    k = sub(b, r->last, k);
    tg_node *scaled = column_at(b, r->values[SCALED_VECTORS], k);
    values[0] = reflected(b, values[0], scaled, column_at(b, r->values[VECTORS], k));
}

tg_qr tg_compose_qr(tg_builder *b, tg_node *x, bool full_matrices) {
    tg_size rows = dim_from_end(x, 2), count = tg_size_min(&b->module->sizes, rows, dim_from_end(x, 1));
    tg_size kept = full_matrices ? rows : count;
    tg_node *values[] = {x, x, x}, *q = tg_compose_identities(b, x, kept);
    repeat(b, count, reflection_round, NULL, TG_COUNT(values), values);
    reflections all = {values, tg_compose_with_scalar(b, TG_OP_SUB, tg_build_size(b, count), 1)};
    repeat(b, count, accumulation_round, &all, 1, &q);
    return (tg_qr){q, tg_build_take(b, values[TRIANGLE], tg_rank_of(x) - 2, tg_fixed_size(b, 0), kept, 1)};
}

/* ---- For the ops ---- */

tg_node *tg_square_matrices(tg_builder *b, tg_node *x, const char *name) {
    tg_expect_axes(b, x, name, 2);
    tg_require(b, dim_from_end(x, 2), TG_EQUAL, dim_from_end(x, 1), "'%s' must be square, and is %T", name, &x->type);
    return tg_compose_widen(b, x);
}

tg_node *tg_give_factors(tg_builder *b, tg_op_call *call, tg_nodes results) {
    tg_dtype dtype = call->in[0].node->type.dtype;
    for (int i = 0; i < results.count; i++)
        if (tg_dtype_is_half(dtype) && results.items[i]->type.dtype == TG_F32)
            results.items[i] = tg_build_cast(b, results.items[i], dtype);
    call->results = results;
    return NULL;
}
