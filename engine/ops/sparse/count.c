/* Counting integers with no memory for the bins that stay empty. */
#include "engine/ops/gather.h"
#include "engine/ops/segment.h"
#include "engine/ops/sparse/entries.h"
#include "engine/typed.h"

/* An entry for each value: its row if they are counted by rows, and then its bin. The count of bins is left unset. */
static tg_entries votes_of(tg_builder *b, const tg_op_call *c, int64_t axis, bool is_binary, tg_dtype dtype) {
    tg_node *x = c->in[0].node, *weights = c->in[1].node;
    if (weights && is_binary) tg_reject(b, "takes 'weights' or 'binary_output', not both");
    if (axis != 0 && axis != -1) tg_reject(b, "'axis' is 0 or -1, not %L", axis);
    tg_entries given = tg_stored_entries(b, x, "the values"), votes = {0};
    if (axis == -1 && given.shape.rank > 2) tg_reject(b, "values that are counted by rows must have rank 1 or 2");
    if (axis == -1 && given.shape.rank == 2) {
        votes.columns[0] = given.columns[0];
        votes.shape = (tg_shape){1, {given.shape.dims[0]}};
    }
    votes.columns[votes.shape.rank++] = tg_checked_integers(b, given.values, "the values", tg_fixed_size(b, 0), NULL);
    votes.values = weights ? tg_compose_flatten(b, tg_aligned_values(b, weights, x, "'weights'"))
                           : tg_compose_full(b, &given.values->type.shape, dtype, 1);
    return votes;
}

/* Sets the count of bins, and drops the votes for any beyond the last. */
static void bound_bins(tg_builder *b, tg_entries *votes, tg_size count, bool may_overflow) {
    int last = votes->shape.rank - 1;
    votes->shape.dims[last] = count;
    if (may_overflow) *votes = tg_entries_where(b, votes, is_less(b, votes->columns[last], tg_build_size(b, count)));
}

static tg_size needed_bins(tg_builder *b, const tg_entries *votes, const tg_argument *least) {
    tg_size count = tg_compose_extent(b, votes->columns[votes->shape.rank - 1]);
    return least->present ? tg_size_max(&b->module->sizes, count, least->size) : count;
}

static tg_node *count_sparsely(tg_builder *b, tg_op_call *c) {
    enum { VALUES, WEIGHTS, AXIS, MINLENGTH, MAXLENGTH, BINARY_OUTPUT };
    const tg_argument *in = c->in;
    tg_entries votes = votes_of(b, c, in[AXIS].integer, in[BINARY_OUTPUT].boolean, in[VALUES].node->type.dtype);
    tg_size count = in[MAXLENGTH].present
                        ? tg_checked_shape(b, 1, &in[MAXLENGTH].size).dims[0]
                        : tg_size_max(&b->module->sizes, needed_bins(b, &votes, &in[MINLENGTH]), tg_fixed_size(b, 1));
    bound_bins(b, &votes, count, in[MAXLENGTH].present);
    tg_runs runs = tg_find_runs(b, tg_entry_keys(b, &votes));
    tg_entries counts =
        tg_reduce_runs(b, in[BINARY_OUTPUT].boolean ? TG_OP_REDUCE_MAX : TG_OP_REDUCE_SUM, &votes, &runs);
    return tg_compose_sparse(b, &counts);
}

/* The bincount op. */
static tg_node *count_densely(tg_builder *b, tg_op_call *c) {
    enum { ARR, WEIGHTS, MINLENGTH, MAXLENGTH, DTYPE, AXIS, BINARY_OUTPUT };
    const tg_argument *in = c->in;
    tg_sizes *sizes = &b->module->sizes;
    tg_entries votes = votes_of(b, c, in[AXIS].integer, in[BINARY_OUTPUT].boolean, in[DTYPE].dtype);
    tg_size count = needed_bins(b, &votes, &in[MINLENGTH]);
    if (in[MAXLENGTH].present) count = tg_size_min(sizes, count, tg_checked_shape(b, 1, &in[MAXLENGTH].size).dims[0]);
    bound_bins(b, &votes, count, in[MAXLENGTH].present);
    tg_node *counts = tg_compose_segments(b, TG_OP_ADD, votes.values, tg_entry_keys(b, &votes),
                                          tg_shape_elements(sizes, &votes.shape));
    if (in[BINARY_OUTPUT].boolean) counts = tg_compose_with_scalar(b, TG_OP_MIN, counts, 1);
    return tg_build_reshape(b, counts, &votes.shape);
}

const tg_op tg_sparse_count_ops[] = {
    {"sparse_bincount", count_sparsely,
     TG_PARAMETERS(TG_NEEDS("values", TENSOR), TG_MAY_TAKE("weights", OPERAND), TG_DEFAULTS("axis", INT, 0),
                   TG_MAY_TAKE("minlength", SIZE), TG_MAY_TAKE("maxlength", SIZE),
                   TG_DEFAULTS("binary_output", BOOL, false)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_sparse_count_overloads[] = {
    {"sparse_bincount", TG_SPARSE, NULL},
    {"sparse_bincount", TG_RAGGED, NULL},
    {"bincount", TG_SPARSE, count_densely},
    {0},
};

tg_value tg_sparse_bincount_at(tg_loc where, tg_graph *graph, tg_value values, tg_value weights, int axis,
                               tg_ints minlength, tg_ints maxlength) {
    return TG_APPLY(where, graph, "sparse_bincount", tg_give(values), tg_give_optional(weights), tg_give_int(axis),
                    tg_give_ints(minlength), tg_give_ints(maxlength));
}
