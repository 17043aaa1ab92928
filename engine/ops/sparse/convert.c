/* Sparse values to and from dense and ragged ones. */
#include "engine/ops/gather.h"
#include "engine/ops/selection.h"
#include "engine/ops/sparse/entries.h"
#include "engine/typed.h"

/* The entries at row-major positions of a shape. */
static tg_entries entries_within(tg_builder *b, tg_node *values, tg_node *positions, const tg_shape *shape) {
    tg_entries e = {.values = values, .shape = *shape};
    tg_place_entries(b, &e, positions);
    return e;
}

static tg_node *from_dense(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *flat = tg_compose_flatten(b, x);
    tg_node *positions = tg_compose_true_positions(b, tg_build_binary(b, TG_OP_NE, flat, like(b, x, 0)));
    tg_entries e = entries_within(b, tg_build_gather(b, flat, positions, 0, 0), positions, &x->type.shape);
    return tg_compose_sparse(b, &e);
}

static tg_node *to_dense(tg_builder *b, tg_op_call *c) {
    tg_entries e = tg_entries_of(b, c->in[0].node, "'sp_input'");
    tg_node *fill = c->in[1].present ? tg_expect_dense(b, c->in[1].node, "'default_value'") : like(b, e.values, 0);
    tg_expect_scalar(b, fill, "default_value");
    if (c->in[2].boolean) {
        tg_node *keys = tg_entry_keys(b, &e);
        tg_build_check(b, is_less(b, tg_previous_keys(b, keys), keys), NULL,
                       "index {} is out of order or repeated: sparse_reorder puts indices in order", 0, NULL);
    }
    return tg_compose_filled(b, &e, fill);
}

static tg_node *to_indicator(tg_builder *b, tg_op_call *c) {
    tg_entries e = tg_entries_of(b, c->in[0].node, "'sp_input'");
    int last = e.shape.rank - 1;
    if (last < 0) tg_reject(b, "'sp_input' has no axes");
    e.shape.dims[last] = tg_checked_shape(b, 1, &c->in[1].size).dims[0];
    e.columns[last] = tg_checked_integers(b, e.values, "the values", tg_fixed_size(b, 0), e.shape.dims[last]);
    e.values = tg_compose_full(b, &e.values->type.shape, TG_BOOL, 1);
    return tg_compose_filled(b, &e, like(b, e.values, 0));
}

static tg_node *eye(tg_builder *b, tg_op_call *c) {
    tg_size dims[] = {c->in[0].size, c->in[1].present ? c->in[1].size : c->in[0].size};
    tg_shape shape = tg_checked_shape(b, 2, dims);
    tg_node *diagonal = tg_compose_counting(b, tg_size_min(&b->module->sizes, dims[0], dims[1]));
    tg_node *ones = tg_compose_full(b, &diagonal->type.shape, c->in[2].dtype, 1);
    return tg_compose_sparse(b, &(tg_entries){ones, {diagonal, diagonal}, shape});
}

/* Replaces the first axis of the entries, which runs along the values of the rows, by the rows and the place in each.
 */
static void add_outer_axis(tg_builder *b, tg_entries *e, tg_partition rows) {
    tg_node *places = e->columns[0], *row_ids = tg_partition_row_ids(b, rows);
    for (int axis = e->shape.rank++; axis > 1; axis--) {
        e->columns[axis] = e->columns[axis - 1];
        e->shape.dims[axis] = e->shape.dims[axis - 1];
    }
    e->columns[0] = tg_build_gather(b, row_ids, places, 0, 0);
    e->columns[1] = sub(b, places, tg_build_gather(b, rows.splits, e->columns[0], 0, 0));
    e->shape.dims[0] = tg_partition_rows(b, rows);
    e->shape.dims[1] = rows.length ? rows.length : tg_compose_extent(b, add_k(b, tg_partition_lengths(b, rows), -1));
}

static tg_entries every_element(tg_builder *b, tg_node *x) {
    if (!tg_is_ragged(x)) {
        tg_node *flat = tg_compose_flatten(b, x);
        return entries_within(b, flat, tg_compose_counting(b, tg_dim_of(flat, 0)), &x->type.shape);
    }
    tg_entries e = every_element(b, x->in[TG_VALUES]);
    add_outer_axis(b, &e, tg_partition_of(b, x));
    return e;
}

tg_entries tg_stored_entries(tg_builder *b, tg_node *x, const char *what) {
    return tg_is_sparse(x) ? tg_entries_of(b, x, what) : every_element(b, x);
}

static tg_node *ragged_to_sparse(tg_builder *b, tg_op_call *c) {
    if (!tg_is_ragged(c->in[0].node)) tg_reject(b, "'rt_input' must be ragged, not %T", &c->in[0].node->type);
    tg_entries e = every_element(b, c->in[0].node);
    return tg_compose_sparse(b, &e);
}

static tg_node *ragged_from_sparse(tg_builder *b, tg_op_call *c) {
    tg_entries e = tg_entries_of(b, c->in[0].node, "'st_input'");
    if (e.shape.rank != 2) tg_reject(b, "'st_input' must have rank 2, not %d", e.shape.rank);
    tg_node *rows = e.columns[0], *previous_rows = tg_previous_keys(b, rows);
    tg_node *next_places = add_k(b, tg_previous_keys(b, e.columns[1]), 1);
    tg_node *is_in_place = is_equal(b, e.columns[1], or_zero(b, is_equal(b, previous_rows, rows), next_places));
    tg_build_check(b, both(b, at_most(b, previous_rows, rows), is_in_place), NULL,
                   "index {} is out of order or follows a gap: each row must be filled from its start", 0, NULL);
    return tg_partition_values(b, tg_partition_ordered_rows(b, rows, e.shape.dims[0]), e.values);
}

const tg_op tg_sparse_convert_ops[] = {
    {"sparse_from_dense", from_dense, TG_PARAMETERS(TG_NEEDS("tensor", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"sparse_to_dense", to_dense,
     TG_PARAMETERS(TG_NEEDS("sp_input", OPERAND), TG_MAY_TAKE("default_value", OPERAND),
                   TG_DEFAULTS("validate_indices", BOOL, true)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"sparse_to_indicator", to_indicator, TG_PARAMETERS(TG_NEEDS("sp_input", OPERAND), TG_NEEDS("vocab_size", SIZE)),
     TG_INTEGER, TG_NO_PRIMITIVE},
    {"sparse_eye", eye,
     TG_PARAMETERS(TG_NEEDS("num_rows", SIZE), TG_MAY_TAKE("num_columns", SIZE), TG_DEFAULTS("dtype", DTYPE, TG_F32)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"ragged_to_sparse", ragged_to_sparse, TG_PARAMETERS(TG_NEEDS("rt_input", OPERAND)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"ragged_from_sparse", ragged_from_sparse, TG_PARAMETERS(TG_NEEDS("st_input", OPERAND)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_sparse_convert_overloads[] = {
    {"sparse_to_dense", TG_SPARSE, NULL},
    {"sparse_to_indicator", TG_SPARSE, NULL},
    {"ragged_to_sparse", TG_RAGGED, NULL},
    {"ragged_from_sparse", TG_SPARSE, NULL},
    {0},
};

tg_value tg_sparse_from_dense_at(tg_loc where, tg_graph *graph, tg_value tensor) {
    return TG_APPLY(where, graph, "sparse_from_dense", tg_give(tensor));
}

tg_value tg_sparse_to_dense_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_value default_value) {
    return TG_APPLY(where, graph, "sparse_to_dense", tg_give(sp_input), tg_give_optional(default_value));
}

tg_value tg_sparse_to_indicator_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints vocab_size) {
    return TG_APPLY(where, graph, "sparse_to_indicator", tg_give(sp_input), tg_give_ints(vocab_size));
}

tg_value tg_sparse_eye_at(tg_loc where, tg_graph *graph, tg_ints num_rows, tg_ints num_columns, tg_dtype dtype) {
    return TG_APPLY(where, graph, "sparse_eye", tg_give_ints(num_rows), tg_give_ints(num_columns),
                    tg_give_dtype(dtype));
}

tg_value tg_ragged_to_sparse_at(tg_loc where, tg_graph *graph, tg_value rt_input) {
    return TG_APPLY(where, graph, "ragged_to_sparse", tg_give(rt_input));
}

tg_value tg_ragged_from_sparse_at(tg_loc where, tg_graph *graph, tg_value st_input) {
    return TG_APPLY(where, graph, "ragged_from_sparse", tg_give(st_input));
}
