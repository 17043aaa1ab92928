/* Ragged values from each way to describe their rows, and those descriptions from them. */
#include "engine/ops/formula.h"
#include "engine/ops/gather.h"
#include "engine/ops/grids.h"
#include "engine/ops/ragged.h"
#include "engine/ops/selection.h"
#include "engine/typed.h"

/* ---- Construction ---- */

static tg_size count_values(tg_builder *b, const tg_node *values) {
    tg_expect_rows(b, values, "the values", 1);
    return tg_row_count(b, values);
}

static tg_node *integer_vector(tg_builder *b, tg_node *x, const char *what) {
    x = tg_ragged_integers(b, x, what);
    tg_expect_rank(b, x, what, 1);
    return x;
}

static tg_node *from_row_lengths(tg_builder *b, tg_op_call *c) {
    tg_size total = count_values(b, c->in[0].node), one = tg_fixed_size(b, 1);
    tg_node *lengths = integer_vector(b, c->in[1].node, "the row lengths");
    tg_node *splits = tg_compose_splits_from_lengths(b, lengths);
    if (c->in[2].boolean) {
        tg_checked_integers(b, lengths, "the row lengths", tg_fixed_size(b, 0),
                            tg_size_add(&b->module->sizes, total, one));
        tg_node *rows = tg_build_size(b, tg_dim_of(lengths, 0));
        tg_node *is_early = is_less(b, tg_compose_counting(b, tg_dim_of(splits, 0)), rows);
        tg_build_check(b, either(b, is_early, is_equal(b, splits, tg_build_size(b, total))), splits,
                       "the {} row lengths add up to {}, but there are {} values", 1, &total);
    }
    return tg_build_ragged(b, c->in[0].node, splits, NULL);
}

/* The op's primitive is min for starts, and max for limits. */
static tg_node *from_row_bounds(tg_builder *b, tg_op_call *c) {
    bool are_starts = c->op->primitive == TG_OP_MIN;
    tg_size total = count_values(b, c->in[0].node), rest = are_starts ? total : tg_fixed_size(b, 0);
    tg_node *given = integer_vector(b, c->in[1].node, "the bounds of the rows"), *other = tg_build_sizes(b, 1, &rest);
    tg_node *splits = tg_build_concat(b, 2, (tg_node *[]){are_starts ? given : other, are_starts ? other : given}, 0);
    if (c->in[2].boolean) tg_check_row_splits(b, splits, total);
    return tg_build_ragged(b, c->in[0].node, splits, NULL);
}

static tg_node *splits_from_row_ids(tg_builder *b, tg_node *ids, const tg_argument *count, bool validates) {
    tg_size zero = tg_fixed_size(b, 0);
    tg_size rows = count->present ? tg_checked_shape(b, 1, &count->size).dims[0] : NULL;
    if (validates) {
        tg_checked_integers(b, ids, "the row ids", zero, rows);
        tg_build_check(b, at_most(b, tg_compose_delay(b, ids, 0, like(b, ids, 0)), ids), ids,
                       "element {} of the row ids is {}, which is below the one before it", 0, NULL);
    }
    if (!rows) rows = tg_compose_extent(b, ids);
    return tg_build_search(b, ids, tg_compose_counting(b, tg_size_add(&b->module->sizes, rows, tg_fixed_size(b, 1))),
                           false);
}

static tg_node *from_value_rowids(tg_builder *b, tg_op_call *c) {
    tg_node *ids = integer_vector(b, c->in[1].node, "the row ids");
    tg_require_shape(b, ids, "the row ids", &(tg_shape){1, {count_values(b, c->in[0].node)}});
    return tg_build_ragged(b, c->in[0].node, splits_from_row_ids(b, ids, &c->in[2], c->in[3].boolean), NULL);
}

static tg_node *from_uniform_row_length(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size total = count_values(b, c->in[0].node), length = tg_checked_shape(b, 1, &c->in[1].size).dims[0];
    tg_size rows = c->in[2].present ? tg_checked_shape(b, 1, &c->in[2].size).dims[0]
                                    : tg_size_div(sizes, total, tg_size_max(sizes, length, tg_fixed_size(b, 1)));
    return tg_build_uniform_rows(b, c->in[0].node, rows, length);
}

static tg_node *count_steps(tg_builder *b, tg_node *starts, tg_node *limits, tg_node *deltas) {
    tg_dtype wide = tg_dtype_is(starts->type.dtype, TG_INTEGER) ? TG_I64 : starts->type.dtype;
    starts = tg_build_cast(b, starts, wide);
    deltas = tg_build_cast(b, deltas, wide);
    limits = tg_build_cast(b, limits, wide);
    tg_node *spans = sub(b, limits, starts), *counts,
            *is_exact = is_equal(b, below_k(b, spans, 0), is_less(b, limits, starts));
    if (wide == TG_I64)
        counts = negated(b, tg_compose_quotient(b, negated(b, spans), deltas, TG_DOWN));
    else
        counts = tg_compose_widen(b, tg_build_unary(b, TG_OP_CEIL, over(b, spans, deltas)));
    tg_build_check(b, both(b, is_exact, below_k(b, counts, 0x1p47)), NULL, "the bounds of row {} are too far apart", 0,
                   NULL);
    return tg_build_cast(b, tg_compose_with_scalar(b, TG_OP_MAX, counts, 0), TG_I64);
}

static tg_node *range(tg_builder *b, tg_op_call *c) {
    enum { STARTS, LIMITS, DELTAS, BOUND_COUNT };
    tg_node *bounds[BOUND_COUNT];
    tg_range_bounds(b, c, bounds);
    tg_type rows = {TG_I64, {1, {tg_fixed_size(b, 1)}}};
    for (int i = 0; i < BOUND_COUNT; i++) {
        if (tg_rank_of(bounds[i]) > 1) tg_reject(b, "takes scalars and vectors, not %T", &bounds[i]->type);
        rows.shape = tg_broadcast_shapes(b, &rows, &bounds[i]->type);
    }
    tg_build_check(b, tg_compose_with_scalar(b, TG_OP_NE, bounds[DELTAS], 0), NULL, "element {} of the deltas is 0", 0,
                   NULL);
    tg_node *starts = tg_build_broadcast(b, bounds[STARTS], &rows.shape), *deltas = bounds[DELTAS];
    tg_partition p = tg_partition_from_lengths(b, count_steps(b, starts, bounds[LIMITS], deltas));
    if (tg_rank_of(deltas)) deltas = tg_partition_spread(b, p, tg_build_broadcast(b, deltas, &rows.shape));
    tg_node *offsets = mul(b, tg_build_cast(b, tg_partition_places(b, p), starts->type.dtype), deltas);
    return tg_partition_values(b, p, add(b, tg_partition_spread(b, p, starts), offsets));
}

static tg_node *with_values(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_expect_rows(b, x, "the input", 2);
    tg_partition p = tg_partition_of(b, x);
    tg_size count = count_values(b, c->in[1].node);
    tg_require(b, count, TG_EQUAL, p.total, "there are %S values, and the partition has %S", count, p.total);
    return tg_partition_values(b, p, c->in[1].node);
}

static tg_node *merge_dims(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    int outer = tg_resolve_axis(b, c->in[1].integer, tg_full_rank(x));
    int inner = tg_resolve_axis(b, c->in[2].integer, tg_full_rank(x));
    if (outer > inner) tg_reject(b, "the outer axis, %d, follows the inner one, %d", outer, inner);
    return tg_compose_merge_dims(b, x, outer, inner);
}

static tg_node *matching_flat_values(tg_builder *b, tg_op_call *c) {
    for (int i = 0; i < c->in[0].count; i++) {
        tg_node *first = c->in[0].nodes[0], *x = c->in[0].nodes[i];
        tg_expect_rows(b, x, "each input", 1);
        tg_require_same_partitions(b, first, x);
        TG_PUSH(&b->module->arena, &c->results, tg_flat_values(x));
    }
    return NULL;
}

/* ---- Descriptions ---- */

static tg_partition first_partition(tg_builder *b, const tg_op_call *c) {
    tg_expect_rows(b, c->in[0].node, "the input", 2);
    return tg_partition_of(b, c->in[0].node);
}

static tg_node *row_starts(tg_builder *b, tg_op_call *c) { return tg_partition_starts(b, first_partition(b, c)); }
static tg_node *row_limits(tg_builder *b, tg_op_call *c) { return tg_partition_limits(b, first_partition(b, c)); }
static tg_node *value_rowids(tg_builder *b, tg_op_call *c) { return tg_partition_row_ids(b, first_partition(b, c)); }

static tg_node *nrows(tg_builder *b, tg_op_call *c) {
    tg_size rows = count_values(b, c->in[0].node);
    return tg_narrow_positions(b, tg_build_size(b, rows), c->in[1].dtype, rows);
}

static tg_node *lengths_along(tg_builder *b, tg_node *x, int axis) {
    if (axis == 0) return tg_build_size(b, tg_row_count(b, x));
    if (!tg_is_ragged(x)) {
        tg_shape outer = x->type.shape;
        outer.rank = axis;
        return tg_build_broadcast(b, tg_build_size(b, tg_dim_of(x, axis)), &outer);
    }
    tg_partition p = tg_partition_of(b, x);
    return axis == 1 ? tg_partition_lengths(b, p)
                     : tg_partition_values(b, p, lengths_along(b, x->in[TG_VALUES], axis - 1));
}

static tg_node *row_lengths(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    return lengths_along(b, x, tg_resolve_axis(b, c->in[1].integer, tg_full_rank(x)));
}

static tg_node *bounding_shape(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    const tg_argument *axes = &c->in[1];
    int rank = tg_full_rank(x), count = axes->present ? axes->count : rank;
    tg_size *sizes = TG_NEW(&b->module->arena, tg_size, count), most = tg_fixed_size(b, 0);
    for (int i = 0; i < count; i++) {
        sizes[i] = tg_bounding_size(b, x, axes->present ? tg_resolve_axis(b, axes->integers[i], rank) : i);
        most = tg_size_max(&b->module->sizes, most, sizes[i]);
    }
    tg_node *shape = axes->present && !axes->is_list ? tg_build_size(b, sizes[0]) : tg_build_sizes(b, count, sizes);
    return tg_narrow_positions(b, shape, c->in[2].dtype, most);
}

static tg_node *splits_to_ids(tg_builder *b, tg_op_call *c) {
    tg_node *splits = integer_vector(b, c->in[0].node, "the splits");
    tg_require(b, tg_fixed_size(b, 1), TG_AT_MOST, tg_dim_of(splits, 0), "the row splits are empty");
    tg_partition p = {.splits = splits};
    tg_size rows = tg_partition_rows(b, p);
    p.total = tg_build_bind_count(b, tg_build_gather(b, splits, tg_build_size(b, rows), 0, 0));
    tg_check_row_splits(b, splits, p.total);
    return tg_narrow_positions(b, tg_partition_row_ids(b, p), c->in[1].dtype, rows);
}

static tg_node *ids_to_splits(tg_builder *b, tg_op_call *c) {
    tg_node *ids = integer_vector(b, c->in[0].node, "the segment ids");
    return tg_narrow_positions(b, splits_from_row_ids(b, ids, &c->in[1], true), c->in[2].dtype, tg_dim_of(ids, 0));
}

static tg_node *size_of(tg_builder *b, tg_op_call *c) {
    c->in[0].node = tg_flat_values(c->in[0].node);
    return c->op->build(b, c);
}

static tg_node *rank_of(tg_builder *b, tg_op_call *c) {
    return tg_build_scalar(b, TG_I32, tg_full_rank(c->in[0].node));
}

static tg_node *refuse_shape(tg_builder *b, tg_op_call *c) {
    tg_reject(b, "no vector is the shape of %s: see bounding_shape and row_lengths", tg_describe(b, c->in[0].node));
}

#define VALUES TG_NEEDS("values", TENSOR)
#define VALIDATE TG_DEFAULTS("validate", BOOL, true)
#define OUT_TYPE TG_DEFAULTS("out_type", DTYPE, TG_I64)
#define X TG_NEEDS("x", TENSOR)

const tg_op tg_ragged_rows_ops[] = {
    {"ragged_from_row_lengths", from_row_lengths, TG_PARAMETERS(VALUES, TG_NEEDS("row_lengths", TENSOR), VALIDATE),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"ragged_from_row_starts", from_row_bounds, TG_PARAMETERS(VALUES, TG_NEEDS("row_starts", TENSOR), VALIDATE),
     TG_ANY_DTYPE, TG_OP_MIN},
    {"ragged_from_row_limits", from_row_bounds, TG_PARAMETERS(VALUES, TG_NEEDS("row_limits", TENSOR), VALIDATE),
     TG_ANY_DTYPE, TG_OP_MAX},
    {"ragged_from_value_rowids", from_value_rowids,
     TG_PARAMETERS(VALUES, TG_NEEDS("value_rowids", TENSOR), TG_MAY_TAKE("nrows", SIZE), VALIDATE), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"ragged_from_uniform_row_length", from_uniform_row_length,
     TG_PARAMETERS(VALUES, TG_NEEDS("uniform_row_length", SIZE), TG_MAY_TAKE("nrows", SIZE)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"ragged_range", range,
     TG_PARAMETERS(TG_NEEDS("starts", TERM), TG_MAY_TAKE("limits", TERM), TG_MAY_TAKE("deltas", TERM),
                   TG_MAY_TAKE("dtype", DTYPE)),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"with_values", with_values, TG_PARAMETERS(X, TG_NEEDS("new_values", TENSOR)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"merge_dims", merge_dims, TG_PARAMETERS(X, TG_NEEDS("outer_axis", INT), TG_NEEDS("inner_axis", INT)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"matching_flat_values", matching_flat_values, TG_PARAMETERS(TG_NEEDS("inputs", TENSORS)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"row_starts", row_starts, TG_PARAMETERS(X), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"row_limits", row_limits, TG_PARAMETERS(X), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"value_rowids", value_rowids, TG_PARAMETERS(X), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"nrows", nrows, TG_PARAMETERS(X, OUT_TYPE), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"row_lengths", row_lengths, TG_PARAMETERS(X, TG_DEFAULTS("axis", INT, 1)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"bounding_shape", bounding_shape, TG_PARAMETERS(X, TG_MAY_TAKE("axis", INTS), OUT_TYPE), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"row_splits_to_segment_ids", splits_to_ids, TG_PARAMETERS(TG_NEEDS("splits", TENSOR), OUT_TYPE), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"segment_ids_to_row_splits", ids_to_splits,
     TG_PARAMETERS(TG_NEEDS("segment_ids", TENSOR), TG_MAY_TAKE("num_segments", SIZE), OUT_TYPE), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_ragged_rows_overloads[] = {
    {"ragged_from_row_lengths", TG_RAGGED, NULL},
    {"ragged_from_row_starts", TG_RAGGED, NULL},
    {"ragged_from_row_limits", TG_RAGGED, NULL},
    {"ragged_from_value_rowids", TG_RAGGED, NULL},
    {"ragged_from_uniform_row_length", TG_RAGGED, NULL},
    {"with_values", TG_RAGGED, NULL},
    {"merge_dims", TG_RAGGED, NULL},
    {"matching_flat_values", TG_RAGGED, NULL},
    {"row_starts", TG_RAGGED, NULL},
    {"row_limits", TG_RAGGED, NULL},
    {"value_rowids", TG_RAGGED, NULL},
    {"nrows", TG_RAGGED, NULL},
    {"row_lengths", TG_RAGGED, NULL},
    {"bounding_shape", TG_RAGGED, NULL},
    {"size", TG_RAGGED, size_of},
    {"rank", TG_RAGGED, rank_of},
    {"shape", TG_RAGGED, refuse_shape},
    {0},
};

tg_value tg_ragged_from_row_lengths_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_lengths) {
    return TG_APPLY(where, graph, "ragged_from_row_lengths", tg_give(values), tg_give(row_lengths));
}

tg_value tg_ragged_from_row_starts_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_starts) {
    return TG_APPLY(where, graph, "ragged_from_row_starts", tg_give(values), tg_give(row_starts));
}

tg_value tg_ragged_from_row_limits_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_limits) {
    return TG_APPLY(where, graph, "ragged_from_row_limits", tg_give(values), tg_give(row_limits));
}

tg_value tg_ragged_from_uniform_row_length_at(tg_loc where, tg_graph *graph, tg_value values,
                                              int64_t uniform_row_length) {
    return TG_APPLY(where, graph, "ragged_from_uniform_row_length", tg_give(values), tg_give_int(uniform_row_length));
}

tg_value tg_ragged_from_value_rowids_at(tg_loc where, tg_graph *graph, tg_value values, tg_value value_rowids,
                                        tg_value nrows) {
    return TG_APPLY(where, graph, "ragged_from_value_rowids", tg_give(values), tg_give(value_rowids),
                    tg_give_optional(nrows));
}

tg_value tg_ragged_range_at(tg_loc where, tg_graph *graph, tg_value starts, tg_value limits, tg_value deltas) {
    return TG_APPLY(where, graph, "ragged_range", tg_give(starts), tg_give_optional(limits), tg_give_optional(deltas));
}

tg_value tg_with_values_at(tg_loc where, tg_graph *graph, tg_value x, tg_value new_values) {
    return TG_APPLY(where, graph, "with_values", tg_give(x), tg_give(new_values));
}

tg_value tg_merge_dims_at(tg_loc where, tg_graph *graph, tg_value x, int outer_axis, int inner_axis) {
    return TG_APPLY(where, graph, "merge_dims", tg_give(x), tg_give_int(outer_axis), tg_give_int(inner_axis));
}

void tg_matching_flat_values_at(tg_loc where, tg_graph *graph, int count, const tg_value *inputs,
                                tg_value *out_results) {
    tg_graph_apply_several(where, graph, "matching_flat_values", TG_ARGS(tg_give_values(count, inputs)), count,
                           out_results);
}

tg_value tg_nrows_at(tg_loc where, tg_graph *graph, tg_value x) { return TG_APPLY(where, graph, "nrows", tg_give(x)); }

tg_value tg_row_starts_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "row_starts", tg_give(x));
}

tg_value tg_row_limits_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "row_limits", tg_give(x));
}

tg_value tg_value_rowids_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "value_rowids", tg_give(x));
}

tg_value tg_row_lengths_at(tg_loc where, tg_graph *graph, tg_value x, int axis) {
    return TG_APPLY(where, graph, "row_lengths", tg_give(x), tg_give_int(axis));
}

tg_value tg_bounding_shape_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bounding_shape", tg_give(x));
}

tg_value tg_row_splits_to_segment_ids_at(tg_loc where, tg_graph *graph, tg_value splits) {
    return TG_APPLY(where, graph, "row_splits_to_segment_ids", tg_give(splits));
}

tg_value tg_segment_ids_to_row_splits_at(tg_loc where, tg_graph *graph, tg_value segment_ids, tg_ints num_segments) {
    return TG_APPLY(where, graph, "segment_ids_to_row_splits", tg_give(segment_ids), tg_give_ints(num_segments));
}
