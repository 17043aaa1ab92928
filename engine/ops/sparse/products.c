/* Sums of chosen rows of a dense table: sparse matmul, embedding lookups and sparse segments. On ordered input each
 * finds its row splits in linear time, and is then one segment_reduce of a gather. */
#include "engine/ops/gather.h"
#include "engine/ops/linalg.h"
#include "engine/ops/segment.h"
#include "engine/ops/sparse/entries.h"
#include "engine/typed.h"
#include "ir/flow.h"

static tg_node *for_each_row(tg_builder *b, tg_node *vector, const tg_node *rows) {
    return tg_compose_align_first(b, vector, tg_rank_of(rows));
}

/* ---- Matmul ---- */

enum { TESTED_BLOCK = 4096 };

/* Each branch takes the indices apart for itself, so that it reads them in place. */
typedef struct product {
    tg_node *indices, *values;
    tg_shape shape;
    bool is_transposed;
    tg_node *dense;
} product;

static tg_node *scaled_rows(tg_builder *b, const product *p, const tg_entries *e) {
    tg_node *rows = tg_compose_widen(b, tg_build_gather(b, p->dense, e->columns[!p->is_transposed], 0, 0));
    return mul(b, for_each_row(b, tg_compose_widen(b, e->values), rows), rows);
}

static tg_nodes multiply_in_order(tg_builder *b, void *user, tg_node *const *arguments) {
    (void)arguments;
    const product *p = user;
    tg_entries e = tg_entries_from_parts(b, p->indices, p->values, &p->shape);
    tg_node *splits = tg_partition_ordered_rows(b, e.columns[0], e.shape.dims[0]).splits;
    tg_node *sums = tg_build_segment_reduce(b, TG_OP_REDUCE_SUM, scaled_rows(b, p, &e), splits);
    return tg_nodes_of(b, 1, &sums);
}

static tg_nodes multiply_in_any_order(tg_builder *b, void *user, tg_node *const *arguments) {
    (void)arguments;
    const product *p = user;
    tg_entries e = tg_entries_from_parts(b, p->indices, p->values, &p->shape);
    tg_check_entries(b, &e);
    tg_node *sums = tg_compose_segments(b, TG_OP_ADD, scaled_rows(b, p, &e), e.columns[p->is_transposed],
                                        e.shape.dims[p->is_transposed]);
    return tg_nodes_of(b, 1, &sums);
}

static tg_node *indices_from(tg_builder *b, const product *p, tg_size start, const tg_shape *blocks) {
    tg_size count = tg_shape_elements(&b->module->sizes, blocks);
    return tg_build_reshape(b, tg_build_take(b, tg_compose_flatten(b, p->indices), 0, start, count, 1), blocks);
}

/* For some blocks of the indices, in which rows and columns take turns: negative where one is out of range, or is a row
 * below the one that lies `lag` before it. The sign of a difference costs a vector unit less than a comparison. */
static tg_node *faults_in(tg_builder *b, const product *p, tg_size start, tg_size lag, tg_shape blocks) {
    tg_node *x = indices_from(b, p, start, &blocks);
    tg_node *rise = sub(b, x, indices_from(b, p, tg_size_sub(&b->module->sizes, start, lag), &blocks));
    tg_node *if_row = add_k(b, tg_compose_with_scalar(b, TG_OP_AND, tg_build_iota(b, &blocks, blocks.rank - 1), 1), -1);
    tg_node *height = tg_build_size(b, p->shape.dims[0]), *width = tg_build_size(b, p->shape.dims[1]);
    tg_node *highest = add(b, add_k(b, width, -1), both(b, if_row, sub(b, height, width)));
    return either(b, either(b, x, sub(b, highest, x)), both(b, if_row, rise));
}

/* One pass tells that the rows are in order and all is in range. Only if not is there an index to look for. The first
 * entry and the last few go apart, so that the others are whole blocks, which are read with no mask. */
static tg_node *is_tidy(tg_builder *b, const product *p) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size zero = tg_fixed_size(b, 0), block = tg_fixed_size(b, TESTED_BLOCK);
    tg_size total = tg_shape_elements(sizes, &p->indices->type.shape);
    tg_size head = tg_size_min(sizes, total, tg_fixed_size(b, 2)), rest = tg_size_sub(sizes, total, head);
    tg_size tail = tg_size_min(sizes, tg_size_mod(sizes, rest, block), block);
    tg_node *parts[3] = {faults_in(b, p, head, head, (tg_shape){2, {tg_size_div(sizes, rest, block), block}})};
    parts[1] = faults_in(b, p, tg_size_sub(sizes, total, tail), head, (tg_shape){2, {tg_fixed_size(b, 1), tail}});
    for (int i = 0; i < 2; i++) parts[i] = tg_build_reduce(b, TG_OP_REDUCE_MIN, parts[i], 1U << 1);
    parts[2] = faults_in(b, p, zero, zero, (tg_shape){1, {head}});
    return above_k(b, tg_build_reduce(b, TG_OP_REDUCE_MIN, tg_build_concat(b, TG_COUNT(parts), parts, 0), 1), -1);
}

/* A dense matrix by a sparse one is the transpose of their transposes' product. */
static tg_node *sparse_dense_matmul(tg_builder *b, tg_op_call *c) {
    bool swaps = !tg_is_sparse(c->in[0].node), is_adjoint = c->in[2 + swaps].boolean;
    tg_node *sparse = c->in[swaps].node;
    tg_type type = {sparse->type.dtype, tg_sparse_shape(b, sparse, "one operand")};
    product p = {sparse->in[TG_INDICES], sparse->in[TG_VALUES], type.shape, is_adjoint != swaps,
                 tg_expect_dense(b, c->in[!swaps].node, "one operand")};
    if (type.shape.rank != 2 || tg_rank_of(p.dense) != 2)
        tg_reject(b, "the sparse %T and the dense %T must be matrices", &type, &p.dense->type);
    tg_size inner = type.shape.dims[!p.is_transposed];
    bool turns_dense = c->in[2 + !swaps].boolean != swaps;
    tg_require(b, inner, TG_EQUAL, tg_dim_of(p.dense, turns_dense),
               "cannot multiply the sparse %T and the dense %T: inner sizes %S and %S differ", &type, &p.dense->type,
               inner, tg_dim_of(p.dense, turns_dense));
    if (is_adjoint) p.values = tg_build_conjugate(b, p.values);
    if (c->in[2 + !swaps].boolean) p.dense = tg_build_conjugate(b, p.dense);
    if (turns_dense) p.dense = tg_compose_matrix_transpose(b, p.dense);
    tg_nodes sums = p.is_transposed ? multiply_in_any_order(b, &p, NULL)
                                    : tg_flow_cond(b, is_tidy(b, &p), multiply_in_order, multiply_in_any_order, &p);
    tg_node *result = tg_build_cast(b, sums.items[0], type.dtype);
    return swaps ? tg_compose_matrix_transpose(b, result) : result;
}

/* ---- Bags ---- */

typedef enum pooling { MEAN, SUM, SQRTN } pooling;

/* A bag holds the rows of a table that one row of the ids names. The last three may be NULL. */
typedef struct bags {
    tg_node *table, *ids;
    tg_partition partition;
    pooling combiner;
    tg_node *weights, *max_norm;
    tg_node *is_kept; /* for each id */
} bags;

static tg_node *rows_at(tg_builder *b, const bags *g, tg_node *ids) {
    tg_node *rows = tg_compose_widen(b, tg_build_gather(b, g->table, ids, 0, 0));
    return g->max_norm ? tg_compose_limit_norms(b, rows, 1, g->max_norm) : rows;
}

static tg_node *sum_of_bags(tg_builder *b, const bags *g, tg_node *x) {
    if (g->is_kept) x = or_zero(b, for_each_row(b, g->is_kept, x), x);
    return tg_build_segment_reduce(b, TG_OP_REDUCE_SUM, x, g->partition.splits);
}

static tg_node *sizes_of_bags(tg_builder *b, const bags *g) {
    if (!g->is_kept) return tg_partition_lengths(b, g->partition);
    return tg_build_segment_reduce(b, TG_OP_REDUCE_SUM, tg_build_cast(b, g->is_kept, TG_I64), g->partition.splits);
}

/* f16 and bf16 stay widened. A bag whose divisor is 0 gives 0. */
static tg_node *combine(tg_builder *b, const bags *g) {
    tg_node *rows = rows_at(b, g, g->ids);
    tg_node *weights = g->weights ? tg_build_cast(b, g->weights, rows->type.dtype) : NULL;
    tg_node *sums = sum_of_bags(b, g, weights ? mul(b, for_each_row(b, weights, rows), rows) : rows);
    if (g->combiner == SUM) return sums;
    tg_expect_dtype(b, &g->table->type, TG_FLOAT);
    tg_node *totals = !weights ? tg_build_cast(b, sizes_of_bags(b, g), sums->type.dtype)
                               : sum_of_bags(b, g, g->combiner == SQRTN ? squared(b, weights) : weights);
    tg_node *is_zero = equals_k(b, totals, 0), *divisors = unless_k(b, totals, is_zero, 1);
    if (g->combiner == SQRTN) divisors = sqrt_of(b, divisors);
    return unless_k(b, over(b, sums, for_each_row(b, divisors, sums)), for_each_row(b, is_zero, sums), 0);
}

static tg_node *table_of(tg_builder *b, const tg_op_call *c) {
    tg_node *table = tg_expect_dense(b, c->in[0].node, "the table");
    tg_expect_axes(b, table, "the table", 1);
    return table;
}

static tg_node *rows_in_table(tg_builder *b, tg_node *ids, const char *what, const tg_node *table) {
    return tg_checked_integers(b, ids, what, tg_fixed_size(b, 0), tg_dim_of(table, 0));
}

/* Without a `count`, the last row that has an element is the last. */
static tg_partition partition_rows(tg_builder *b, tg_node *rows, const char *what, tg_size count) {
    tg_node *previous = tg_compose_delay(b, rows, 0, like(b, rows, 0));
    tg_build_check(
        b, at_most(b, previous, rows), rows,
        tg_arena_printf(&b->module->arena, "element {} of %s is {}, which is negative or out of order", what), 0, NULL);
    if (count) tg_checked_integers(b, rows, what, NULL, count);
    tg_node *last = tg_build_size(b, tg_size_sub(&b->module->sizes, tg_dim_of(rows, 0), tg_fixed_size(b, 1)));
    tg_node *extent = or_zero(b, above_k(b, last, -1), add_k(b, tg_build_gather(b, rows, last, 0, 0), 1));
    return tg_partition_ordered_rows(b, rows, count ? count : tg_build_bind_count(b, extent));
}

static tg_node *reduce_segments(tg_builder *b, const tg_op_call *c, pooling how) {
    tg_node *table = table_of(b, c), *ids = c->in[1].node, *segments = c->in[2].node;
    tg_expect_rank(b, ids, "the indices", 1);
    tg_require_shape(b, segments, "the segment ids", &ids->type.shape);
    tg_expect_integers(b, segments, "the segment ids");
    tg_size count = c->in[3].present ? tg_checked_shape(b, 1, &c->in[3].size).dims[0] : NULL;
    bags g = {.table = table, .ids = rows_in_table(b, ids, "the indices", table), .combiner = how};
    g.partition = partition_rows(b, tg_build_cast(b, segments, TG_I64), "the segment ids", count);
    return tg_build_cast(b, combine(b, &g), table->type.dtype);
}

static tg_node *segment_sum(tg_builder *b, tg_op_call *c) { return reduce_segments(b, c, SUM); }
static tg_node *segment_mean(tg_builder *b, tg_op_call *c) { return reduce_segments(b, c, MEAN); }
static tg_node *segment_sqrt_n(tg_builder *b, tg_op_call *c) { return reduce_segments(b, c, SQRTN); }

/* All but the partition, and with ids that are not yet checked. */
static bags start_lookup(tg_builder *b, const tg_op_call *c, const tg_argument *max_norm) {
    tg_node *ids = c->in[1].node, *weights = c->in[2].node;
    bags g = {.table = table_of(b, c), .ids = tg_flat_values(ids), .combiner = (pooling)c->in[3].integer};
    if (tg_layout_of(ids) == TG_DENSE) tg_reject(b, "the ids must be sparse or ragged, not %T", &ids->type);
    if (tg_is_ragged(ids) && tg_full_rank(ids) != 2) tg_reject(b, "ragged ids must have rank 2");
    tg_expect_integers(b, g.ids, "the ids");
    g.max_norm = tg_expect_dense(b, max_norm->node, "'max_norm'");
    if (!weights) return g;
    if (tg_layout_of(weights) != tg_layout_of(ids)) tg_reject(b, "the ids and weights must both be sparse or ragged");
    g.weights = tg_flat_values(weights);
    tg_require_shape(b, g.weights, "the weights", &g.ids->type.shape);
    return g;
}

/* As in TensorFlow, the result ends with the last row that has an id. */
static tg_node *lookup(tg_builder *b, tg_op_call *c) {
    bags g = start_lookup(b, c, &c->in[4]);
    tg_node *ids = c->in[1].node;
    g.ids = rows_in_table(b, g.ids, "the ids", g.table);
    if (tg_is_ragged(ids)) {
        tg_node *splits = ids->in[TG_ROW_SPLITS], *total = tg_build_size(b, tg_dim_of(g.ids, 0));
        tg_size count = tg_build_bind_count(b, add_k(b, tg_build_search(b, splits, total, false), 1));
        g.partition =
            (tg_partition){tg_build_take(b, splits, 0, tg_fixed_size(b, 0), count, 1), tg_dim_of(g.ids, 0), NULL};
    } else {
        tg_entries e = tg_unchecked_entries(b, ids, "the ids");
        if (e.shape.rank == 0) tg_reject(b, "the ids have no axes");
        g.partition = partition_rows(b, e.columns[0], "the indices along axis 0", NULL);
        tg_size used = tg_partition_rows(b, g.partition);
        tg_require(b, used, TG_AT_MOST, e.shape.dims[0], "the indices reach %S rows, and the ids have %S", used,
                   e.shape.dims[0]);
    }
    return tg_build_cast(b, combine(b, &g), g.table->type.dtype);
}

/* Makes a bag of each row of sparse ids, in whatever order they are, and gives the shape of the rows. */
static tg_shape group_by_rows(tg_builder *b, bags *g, const tg_node *ids) {
    tg_entries e = tg_entries_of(b, ids, "the ids");
    if (e.shape.rank == 0) tg_reject(b, "the ids have no axes");
    tg_entries rows = tg_drop_axes(b, &e, 1U << (e.shape.rank - 1), false);
    tg_node *keys = tg_entry_keys(b, &rows), *order = tg_compose_order(b, keys);
    g->partition = tg_partition_ordered_rows(b, tg_build_gather(b, keys, order, 0, 0),
                                             tg_shape_elements(&b->module->sizes, &rows.shape));
    g->ids = tg_build_gather(b, g->ids, order, 0, 0);
    if (g->weights) g->weights = tg_build_gather(b, g->weights, order, 0, 0);
    return rows.shape;
}

static tg_node *safe_lookup(tg_builder *b, tg_op_call *c) {
    bags g = start_lookup(b, c, &c->in[5]);
    tg_node *ids = c->in[1].node, *default_id = tg_expect_dense(b, c->in[4].node, "'default_id'");
    g.ids = tg_build_cast(b, g.ids, TG_I64);
    if (g.weights && g.combiner != SUM) g.ids = pick(b, above_k(b, g.weights, 0), g.ids, like(b, g.ids, -1));
    tg_checked_integers(b, g.ids, "the ids", NULL, tg_dim_of(g.table, 0));
    tg_shape shape = tg_is_ragged(ids) ? (tg_shape){1, {tg_row_count(b, ids)}} : group_by_rows(b, &g, ids);
    if (tg_is_ragged(ids)) g.partition = tg_partition_of(b, ids);
    g.is_kept = above_k(b, g.ids, -1);
    tg_node *result = combine(b, &g);
    if (default_id) {
        tg_expect_scalar(b, default_id, "default_id");
        tg_node *row = rows_at(b, &g, rows_in_table(b, tg_compose_flatten(b, default_id), "'default_id'", g.table));
        result = pick(b, for_each_row(b, equals_k(b, sizes_of_bags(b, &g), 0), result), row, result);
    }
    tg_append_dims(b, &shape, &g.table->type.shape, 1, tg_rank_of(g.table));
    return tg_build_reshape(b, tg_build_cast(b, result, g.table->type.dtype), &shape);
}

static const tg_parameter segmented[] = {TG_NEEDS("data", OPERAND),
                                         TG_NEEDS("indices", TENSOR),
                                         TG_NEEDS("segment_ids", TENSOR),
                                         TG_MAY_TAKE("num_segments", SIZE),
                                         {0}};

#define COMBINER TG_CHOOSES("combiner", "mean|sum|sqrtn")

const tg_op tg_sparse_products_ops[] = {
    {"sparse_dense_matmul", sparse_dense_matmul,
     TG_PARAMETERS(TG_NEEDS("sp_a", OPERAND), TG_NEEDS("b", OPERAND), TG_DEFAULTS("adjoint_a", BOOL, false),
                   TG_DEFAULTS("adjoint_b", BOOL, false)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"sparse_segment_sum", segment_sum, segmented, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"sparse_segment_mean", segment_mean, segmented, TG_FLOAT, TG_NO_PRIMITIVE},
    {"sparse_segment_sqrt_n", segment_sqrt_n, segmented, TG_FLOAT, TG_NO_PRIMITIVE},
    {"embedding_lookup_sparse", lookup,
     TG_PARAMETERS(TG_NEEDS("params", OPERAND), TG_NEEDS("sp_ids", TENSOR), TG_MAY_TAKE("sp_weights", TENSOR), COMBINER,
                   TG_MAY_TAKE("max_norm", OPERAND)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"safe_embedding_lookup_sparse", safe_lookup,
     TG_PARAMETERS(TG_NEEDS("embedding_weights", OPERAND), TG_NEEDS("sparse_ids", TENSOR),
                   TG_MAY_TAKE("sparse_weights", TENSOR), COMBINER, TG_MAY_TAKE("default_id", TENSOR),
                   TG_MAY_TAKE("max_norm", OPERAND)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_sparse_products_overloads[] = {
    {"sparse_dense_matmul", TG_SPARSE, NULL},          {"embedding_lookup_sparse", TG_SPARSE, NULL},
    {"embedding_lookup_sparse", TG_RAGGED, NULL},      {"safe_embedding_lookup_sparse", TG_SPARSE, NULL},
    {"safe_embedding_lookup_sparse", TG_RAGGED, NULL}, {0},
};

tg_value tg_sparse_dense_matmul_at(tg_loc where, tg_graph *graph, tg_value sp_a, tg_value b, bool adjoint_a,
                                   bool adjoint_b) {
    return TG_APPLY(where, graph, "sparse_dense_matmul", tg_give(sp_a), tg_give(b), tg_give_bool(adjoint_a),
                    tg_give_bool(adjoint_b));
}

tg_value tg_sparse_segment_sum_at(tg_loc where, tg_graph *graph, tg_value data, tg_value indices, tg_value segment_ids,
                                  tg_ints num_segments) {
    return TG_APPLY(where, graph, "sparse_segment_sum", tg_give(data), tg_give(indices), tg_give(segment_ids),
                    tg_give_ints(num_segments));
}

tg_value tg_sparse_segment_mean_at(tg_loc where, tg_graph *graph, tg_value data, tg_value indices, tg_value segment_ids,
                                   tg_ints num_segments) {
    return TG_APPLY(where, graph, "sparse_segment_mean", tg_give(data), tg_give(indices), tg_give(segment_ids),
                    tg_give_ints(num_segments));
}

tg_value tg_sparse_segment_sqrt_n_at(tg_loc where, tg_graph *graph, tg_value data, tg_value indices,
                                     tg_value segment_ids, tg_ints num_segments) {
    return TG_APPLY(where, graph, "sparse_segment_sqrt_n", tg_give(data), tg_give(indices), tg_give(segment_ids),
                    tg_give_ints(num_segments));
}

tg_value tg_embedding_lookup_sparse_at(tg_loc where, tg_graph *graph, tg_value params, tg_value sp_ids,
                                       tg_value sp_weights, const char *combiner, tg_value max_norm) {
    return TG_APPLY(where, graph, "embedding_lookup_sparse", tg_give(params), tg_give(sp_ids),
                    tg_give_optional(sp_weights), tg_give_string(combiner), tg_give_optional(max_norm));
}

tg_value tg_safe_embedding_lookup_sparse_at(tg_loc where, tg_graph *graph, tg_value embedding_weights,
                                            tg_value sparse_ids, tg_value sparse_weights, const char *combiner,
                                            tg_value default_id, tg_value max_norm) {
    return TG_APPLY(where, graph, "safe_embedding_lookup_sparse", tg_give(embedding_weights), tg_give(sparse_ids),
                    tg_give_optional(sparse_weights), tg_give_string(combiner), tg_give_optional(default_id),
                    tg_give_optional(max_norm));
}
