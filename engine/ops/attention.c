/* Products within each row of ragged values: matmul, and attention. A loop over the rows binds each one's bounds as
 * sizes, so its body is ordinary dense kernels and nothing is padded. */
#include "engine/ops/linalg.h"
#include "engine/ops/sparse/entries.h"
#include "engine/typed.h"
#include "ir/flow.h"

/* ---- The loop ---- */

typedef tg_node *row_step(tg_builder *b, const void *user, tg_node *row);

typedef struct row_loop {
    tg_size count;
    row_step *step;
    const void *user;
} row_loop;

static tg_nodes has_rows_left(tg_builder *b, void *user, tg_node *const *row) {
    tg_node *holds = is_less(b, *row, tg_build_size(b, ((const row_loop *)user)->count));
    return tg_nodes_of(b, 1, &holds);
}

static tg_nodes run_row(tg_builder *b, void *user, tg_node *const *row) {
    const row_loop *loop = user;
    tg_node *piece = loop->step(b, loop->user, *row);
    return tg_nodes_of(b, 2, (tg_node *[]){add_k(b, *row, 1), piece});
}

/* What the step gives for each row, joined along axis 0, which must then have size `total`. */
static tg_node *join_rows(tg_builder *b, row_loop loop, tg_size total) {
    tg_node *first = tg_build_scalar(b, TG_I64, 0);
    tg_node *joined =
        tg_flow_while(b, &(tg_flow_loop){tg_nodes_of(b, 1, &first), NULL, has_rows_left, run_row, &loop}).items[1];
    tg_shape shape = joined->type.shape;
    shape.dims[0] = total;
    return tg_build_reshape(b, joined, &shape);
}

static tg_size size_at(tg_builder *b, tg_node *sizes, tg_node *row) {
    return tg_build_bind_count(b, tg_build_gather(b, sizes, row, 0, 0));
}

/* ---- Matmul ---- */

/* One size of each matrix of a batch. */
typedef struct extent {
    tg_node *each;  /* i64[batch] */
    tg_size shared; /* or NULL */
} extent;

typedef struct matrices {
    tg_node *values; /* all their rows; or all their elements, if they differ in width */
    tg_node *starts; /* in the values; or NULL if one matrix serves the whole batch */
    extent extents[2];
    bool is_transposed;
} matrices;

static extent shared_extent(tg_builder *b, tg_size size, tg_size batch) {
    return (extent){tg_build_broadcast(b, tg_build_size(b, size), &(tg_shape){1, {batch}}), size};
}

static tg_size extent_at(tg_builder *b, extent e, tg_node *row) {
    return e.shared ? e.shared : size_at(b, e.each, row);
}

/* The rows of a matrix, which must be equally long. One that has none is 0 wide. */
static tg_node *widths_of(tg_builder *b, tg_partition rows, tg_partition columns) {
    tg_node *lengths = tg_partition_lengths(b, columns), *has_rows = above_k(b, tg_partition_lengths(b, rows), 0);
    tg_node *widths = or_zero(b, has_rows, tg_build_gather(b, lengths, tg_partition_starts(b, rows), 0, 0));
    tg_build_check(b, is_equal(b, lengths, tg_partition_spread(b, rows, widths)), lengths,
                   "innermost row {} has {} elements, unlike the first of its matrix", 0, NULL);
    return widths;
}

/* A value of rank 2, whose rows must be equally long. */
static tg_node *as_matrix(tg_builder *b, tg_node *x) {
    if (!tg_is_ragged(x)) return x;
    tg_partition columns = tg_partition_of(b, x);
    tg_size height = tg_row_count(b, x), width = columns.length;
    if (!width) {
        tg_node *widths = widths_of(b, tg_partition_uniform(b, tg_fixed_size(b, 1), height), columns);
        width = size_at(b, widths, like(b, widths, 0));
    }
    tg_require(b, tg_size_mul(&b->module->sizes, height, width), TG_EQUAL, columns.total,
               "%S values do not make a matrix of %S rows of %S", columns.total, height, width);
    return tg_build_reshape(b, tg_flat_values(x), &(tg_shape){2, {height, width}});
}

static matrices matrices_of(tg_builder *b, tg_node *x, bool is_transposed, tg_size batch) {
    matrices m = {.values = x, .is_transposed = is_transposed};
    if (tg_full_rank(x) == 2) {
        for (int axis = 0; axis < 2; axis++) m.extents[axis] = shared_extent(b, tg_dim_of(x, axis), batch);
        return m;
    }
    tg_partition rows = tg_partition_of(b, x);
    tg_node *inner = tg_compose_joined_rows(b, x);
    m.starts = tg_partition_starts(b, rows);
    m.extents[0] = (extent){tg_partition_lengths(b, rows), rows.length};
    if (tg_is_ragged(inner) && !tg_row_length(inner)) {
        tg_partition columns = tg_partition_of(b, inner);
        m.values = tg_flat_values(inner);
        m.starts = tg_build_gather(b, columns.splits, m.starts, 0, 0);
        m.extents[1] = (extent){widths_of(b, rows, columns), NULL};
    } else {
        m.values = as_matrix(b, inner);
        m.extents[1] = shared_extent(b, tg_dim_of(m.values, 1), batch);
    }
    return m;
}

/* The sizes are those that it has after any transposing. */
static tg_node *matrix_at(tg_builder *b, const matrices *m, tg_node *row, tg_size height, tg_size width) {
    tg_shape stored = {2, {m->is_transposed ? width : height, m->is_transposed ? height : width}};
    tg_size count = tg_rank_of(m->values) == 2 ? stored.dims[0] : tg_shape_elements(&b->module->sizes, &stored);
    tg_node *part = m->starts ? tg_build_take(b, m->values, 0, size_at(b, m->starts, row), count, 1) : m->values;
    part = tg_build_reshape(b, part, &stored);
    return m->is_transposed ? tg_compose_matrix_transpose(b, part) : part;
}

typedef struct products {
    matrices x, y;
    extent height, depth, width;
} products;

static tg_node *multiply_row(tg_builder *b, const void *user, tg_node *row) {
    const products *p = user;
    tg_size height = extent_at(b, p->height, row), depth = extent_at(b, p->depth, row);
    tg_size width = extent_at(b, p->width, row);
    tg_node *x = matrix_at(b, &p->x, row, height, depth), *y = matrix_at(b, &p->y, row, depth, width);
    tg_node *product = tg_build_contract(b, x, y, 0);
    return p->width.shared ? product : tg_compose_flatten(b, product);
}

/* A ragged matrix with no rows has whatever width is wanted of it. */
static extent common_depth(tg_builder *b, const products *p) {
    const matrices *sides[] = {&p->x, &p->y};
    int axes[] = {!p->x.is_transposed, p->y.is_transposed};
    extent x = p->x.extents[axes[0]], y = p->y.extents[axes[1]];
    if (x.shared && y.shared) {
        tg_require(b, x.shared, TG_EQUAL, y.shared, "the inner sizes %S and %S differ", x.shared, y.shared);
        return x;
    }
    tg_node *ok = is_equal(b, x.each, y.each);
    for (int i = 0; i < 2; i++)
        if (axes[i] == 1 && !sides[i]->extents[1].shared) ok = either(b, ok, equals_k(b, sides[i]->extents[0].each, 0));
    tg_build_check(b, ok, x.each, "matrix {} of 'a' has inner size {}, and that of 'b' has another", 0, NULL);
    return (extent){tg_build_binary(b, TG_OP_MAX, x.each, y.each), x.shared ? x.shared : y.shared};
}

static tg_partition partition_by(tg_builder *b, extent e) {
    return e.shared ? tg_partition_uniform(b, tg_dim_of(e.each, 0), e.shared) : tg_partition_from_lengths(b, e.each);
}

/* Of rank 3, or one of them a dense matrix. */
static tg_node *multiply_rows(tg_builder *b, tg_node *x, tg_node *y, bool transpose_x, bool transpose_y) {
    tg_size batch = tg_row_count(b, tg_full_rank(x) == 3 ? x : y);
    products p = {.x = matrices_of(b, x, transpose_x, batch), .y = matrices_of(b, y, transpose_y, batch)};
    p.height = p.x.extents[transpose_x];
    p.width = p.y.extents[!transpose_y];
    p.depth = common_depth(b, &p);
    tg_partition rows = tg_is_ragged(x) && !transpose_x ? tg_partition_of(b, x) : partition_by(b, p.height);
    row_loop loop = {batch, multiply_row, &p};
    if (p.width.shared) return tg_partition_values(b, rows, join_rows(b, loop, rows.total));
    tg_partition columns = tg_partition_from_lengths(b, tg_partition_spread(b, rows, p.width.each));
    return tg_partition_values(b, rows, tg_partition_values(b, columns, join_rows(b, loop, columns.total)));
}

static tg_node *multiply(tg_builder *b, tg_node *x, tg_node *y, bool transpose_x, bool transpose_y) {
    int x_rank = tg_full_rank(x), y_rank = tg_full_rank(y);
    if (x_rank == 2) x = as_matrix(b, x);
    if (y_rank == 2) y = as_matrix(b, y);
    if (!tg_is_ragged(x) && !tg_is_ragged(y)) return tg_compose_matmul(b, x, y, transpose_x, transpose_y);
    if (y_rank == 2 && tg_rank_of(x) >= 2 + transpose_x)
        return tg_replace_flat_values(b, x, tg_compose_matmul(b, tg_flat_values(x), y, transpose_x, transpose_y));
    if (x_rank > 2 && y_rank > 2) tg_require_same_rows(b, x, y, 0);
    if (x_rank <= 3 && y_rank <= 3) return multiply_rows(b, x, y, transpose_x, transpose_y);
    tg_partition batch = tg_partition_of(b, x_rank > 2 ? x : y);
    if (x_rank == y_rank) batch = tg_partition_match(b, batch, tg_partition_of(b, y), 1);
    if (x_rank > 2) x = tg_compose_joined_rows(b, x);
    if (y_rank > 2) y = tg_compose_joined_rows(b, y);
    return tg_partition_values(b, batch, multiply(b, x, y, transpose_x, transpose_y));
}

static tg_node *matmul(tg_builder *b, tg_op_call *c) {
    enum { A, B, TRANSPOSE_A, TRANSPOSE_B, ADJOINT_A, ADJOINT_B, OUTPUT_TYPE };
    tg_node *in[2];
    bool transposes[2];
    for (int i = 0; i < 2; i++) {
        tg_expect_rows(b, c->in[A + i].node, i ? "'b'" : "'a'", 2);
        tg_node *values = tg_flat_values(c->in[A + i].node);
        if (c->in[OUTPUT_TYPE].present) values = tg_build_cast(b, values, c->in[OUTPUT_TYPE].dtype);
        transposes[i] = tg_orient(b, &values, c->in[TRANSPOSE_A + i].boolean, c->in[ADJOINT_A + i].boolean);
        in[i] = tg_replace_flat_values(b, c->in[A + i].node, values);
    }
    tg_expect_same_dtype(b, &in[0]->type, &in[1]->type);
    int x_rank = tg_full_rank(in[0]), y_rank = tg_full_rank(in[1]);
    if (x_rank != y_rank && x_rank != 2 && y_rank != 2)
        tg_reject(b, "cannot multiply %s by %s: they must have one rank, unless one is a matrix", tg_describe(b, in[0]),
                  tg_describe(b, in[1]));
    return multiply(b, in[0], in[1], transposes[0], transposes[1]);
}

/* ---- Attention ---- */

typedef struct attention {
    tg_node *q, *k, *v, *scale;
    tg_partition queries, keys;
    bool is_causal;
} attention;

/* [length, d], or [heads, length, d]. */
static tg_node *row_of(tg_builder *b, tg_node *values, tg_size start, tg_size end) {
    tg_node *row = tg_build_take(b, values, 0, start, tg_size_sub(&b->module->sizes, end, start), 1);
    return tg_compose_move_axis(b, tg_compose_widen(b, row), 0, tg_rank_of(row) - 2);
}

static tg_node *attend_in_row(tg_builder *b, const void *user, tg_node *row) {
    const attention *a = user;
    tg_node *next = add_k(b, row, 1);
    tg_size start = size_at(b, a->queries.splits, row), end = size_at(b, a->queries.splits, next);
    tg_node *q = row_of(b, a->q, start, end);
    if (a->keys.splits != a->queries.splits) {
        start = size_at(b, a->keys.splits, row);
        end = size_at(b, a->keys.splits, next);
    }
    tg_node *scores = mul(b, tg_compose_matmul(b, q, row_of(b, a->k, start, end), false, true), a->scale);
    int last = tg_rank_of(scores) - 1;
    if (a->is_causal) {
        tg_node *query_numbers = tg_row_numbers(b, scores);
        scores = unless_k(b, scores, is_less(b, query_numbers, tg_column_numbers(b, scores)), -INFINITY);
    }
    tg_node *weights = tg_compose_softmax(b, scores, 1U << last);
    tg_node *mixed = tg_compose_matmul(b, weights, row_of(b, a->v, start, end), false, false);
    return tg_compose_move_axis(b, tg_build_cast(b, mixed, a->v->type.dtype), last - 1, 0);
}

static tg_node *attend(tg_builder *b, tg_op_call *c) {
    tg_node *q = c->in[0].node, *k = c->in[1].node, *v = c->in[2].node;
    int rank = tg_full_rank(q);
    for (int i = 0; i < 3; i++)
        if (tg_ragged_rank(c->in[i].node) != 1 || tg_full_rank(c->in[i].node) != rank || rank < 3 || rank > 4)
            tg_reject(b, "q, k and v must all be [batch, ragged, d] or [batch, ragged, heads, d], and %s is %s",
                      c->op->parameters[i].name, tg_describe(b, c->in[i].node));
    tg_require_same_rows(b, q, k, 0);
    tg_require_same_rows(b, k, v, 1);
    attention a = {
        tg_flat_values(q),     tg_flat_values(k),     tg_flat_values(v), tg_expect_dense(b, c->in[3].node, "'scale'"),
        tg_partition_of(b, q), tg_partition_of(b, k), c->in[4].boolean};
    for (int i = 1; rank == 4 && i < 3; i++)
        tg_require(b, tg_dim_of(q, 1), TG_EQUAL, tg_dim_of(c->in[i].node, 1), "q has %S heads, and %s has %S",
                   tg_dim_of(q, 1), c->op->parameters[i].name, tg_dim_of(c->in[i].node, 1));
    tg_size depth = dim_from_end(q, 1);
    tg_require(b, depth, TG_EQUAL, dim_from_end(k, 1), "q has depth %S, and k has %S", depth, dim_from_end(k, 1));
    if (a.scale) tg_expect_scalar(b, a.scale, "scale");
    if (!a.scale) a.scale = one_over(b, sqrt_of(b, tg_build_cast(b, tg_build_size(b, depth), TG_F64)));
    a.scale = tg_build_cast(b, a.scale, q->type.dtype == TG_F64 ? TG_F64 : TG_F32);
    tg_node *mixed = join_rows(b, (row_loop){tg_row_count(b, q), attend_in_row, &a}, a.queries.total);
    return tg_partition_values(b, a.queries, mixed);
}

const tg_op tg_attention_ops[] = {
    {"ragged_attention", attend,
     TG_PARAMETERS(TG_NEEDS("q", OPERAND), TG_NEEDS("k", OPERAND), TG_NEEDS("v", OPERAND),
                   TG_MAY_TAKE("scale", OPERAND), TG_DEFAULTS("causal", BOOL, false)),
     TG_FLOAT, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_attention_overloads[] = {
    {"matmul", TG_RAGGED, matmul},
    {"ragged_attention", TG_RAGGED, NULL},
    {0},
};

tg_value tg_ragged_attention_at(tg_loc where, tg_graph *graph, tg_value q, tg_value k, tg_value v, tg_value scale,
                                bool causal) {
    return TG_APPLY(where, graph, "ragged_attention", tg_give(q), tg_give(k), tg_give(v), tg_give_optional(scale),
                    tg_give_bool(causal));
}
