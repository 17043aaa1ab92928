/* Reductions of the rows that share an id, and the counts that are such reductions. Sorted ids become splits, and
 * the others are scattered. */
#include "engine/ops/segment.h"

#include "engine/ops/axes.h"
#include "engine/ops/gather.h"
#include "engine/ops/math.h"
#include "engine/ops/ragged.h"
#include "engine/typed.h"
#include "ir/math/segments.h"

tg_node *tg_compose_segments(tg_builder *b, tg_primitive combiner, tg_node *data, tg_node *ids, tg_size count) {
    tg_require_axes(b, data, "the data", 0, &ids->type.shape);
    tg_shape shape = {1, {count}};
    tg_append_dims(b, &shape, &data->type.shape, tg_rank_of(ids), tg_rank_of(data));
    tg_number identity = tg_reduction_identity(tg_combiner_reduction(combiner), data->type.dtype);
    tg_node *start = tg_build_broadcast(b, tg_build_number(b, data->type.dtype, identity), &shape);
    return tg_compose_scatter_rows(b, combiner, start, ids, data);
}

typedef struct segments {
    tg_node *data, *ids;
    tg_size count;
    tg_node *splits; /* NULL unless the ids are sorted */
} segments;

static segments sorted_segments(tg_builder *b, const tg_op_call *c) {
    tg_expect_rank(b, c->in[1].node, "the segment ids", 1);
    tg_node *ids = tg_checked_integers(b, c->in[1].node, "the segment ids", tg_fixed_size(b, 0), NULL);
    tg_node *previous = tg_compose_delay(b, ids, 0, tg_build_scalar(b, TG_I64, 0));
    tg_build_check(b, tg_build_binary(b, TG_OP_LE, previous, ids), ids,
                   "element {} of the segment ids is {}, which is below the one before it", 0, NULL);
    tg_require_axes(b, c->in[0].node, "the data", 0, &ids->type.shape);
    tg_size count = tg_compose_extent(b, ids);
    tg_shape numbers = {1, {tg_size_add(&b->module->sizes, count, tg_fixed_size(b, 1))}};
    return (segments){c->in[0].node, ids, count, tg_build_search(b, ids, tg_build_iota(b, &numbers, 0), false)};
}

static segments unsorted_segments(tg_builder *b, const tg_op_call *c) {
    tg_size count = tg_checked_shape(b, 1, &c->in[2].size).dims[0];
    return (segments){c->in[0].node, tg_checked_integers(b, c->in[1].node, "the segment ids", NULL, count), count,
                      NULL};
}

static tg_node *combine_members(tg_builder *b, segments s, tg_primitive combiner, tg_node *data) {
    if (s.splits) return tg_build_segment_reduce(b, tg_combiner_reduction(combiner), data, s.splits);
    return tg_compose_segments(b, combiner, data, s.ids, s.count);
}

/* As i64, shaped to broadcast against the result. */
static tg_node *member_counts(tg_builder *b, segments s) {
    tg_node *counts = s.splits ? tg_build_segment_lengths(b, s.splits)
                               : combine_members(b, s, TG_OP_ADD, tg_compose_full(b, &s.ids->type.shape, TG_I64, 1));
    return tg_compose_align_first(b, counts, tg_rank_of(s.data) - tg_rank_of(s.ids) + 1);
}

/* Each sum over its count of members, or with `by_root` over the root of that, computed in `working`. */
static tg_node *scaled_sums(tg_builder *b, segments s, tg_dtype working, bool by_root) {
    tg_node *sums = combine_members(b, s, TG_OP_ADD, tg_build_cast(b, s.data, working));
    tg_node *divisors = tg_compose_with_scalar(b, TG_OP_MAX, member_counts(b, s), 1);
    if (by_root) divisors = tg_build_unary(b, TG_OP_SQRT, tg_build_cast(b, divisors, TG_F64));
    return tg_build_binary(b, TG_OP_DIV, sums, tg_build_cast(b, divisors, working));
}

static tg_dtype accumulator_of(tg_dtype dtype) {
    if (tg_dtype_is(dtype, TG_INTEGER)) return tg_dtype_is(dtype, TG_SIGNED) ? TG_I64 : TG_U64;
    return tg_dtype_is_half(dtype) ? TG_F32 : dtype;
}

static bool is_extreme(tg_primitive combiner) { return combiner == TG_OP_MIN || combiner == TG_OP_MAX; }

static tg_node *sorted_reduce(tg_builder *b, tg_op_call *c) {
    segments s = sorted_segments(b, c);
    tg_node *result = combine_members(b, s, c->op->primitive, s.data);
    if (!is_extreme(c->op->primitive)) return result;
    tg_node *is_empty = tg_compose_with_scalar(b, TG_OP_EQ, member_counts(b, s), 0);
    return tg_build_select(b, is_empty, tg_build_scalar(b, result->type.dtype, 0), result);
}

static tg_node *sorted_mean(tg_builder *b, tg_op_call *c) {
    tg_dtype dtype = c->in[0].node->type.dtype;
    return tg_build_cast(b, scaled_sums(b, sorted_segments(b, c), accumulator_of(dtype), false), dtype);
}

tg_node *tg_compose_finite_start(tg_builder *b, tg_primitive combiner, tg_node *result) {
    tg_dtype dtype = result->type.dtype;
    if (!is_extreme(combiner) || !tg_dtype_is(dtype, TG_FLOAT)) return result;
    return tg_compose_with_scalar(b, combiner, result, (combiner == TG_OP_MAX ? -1 : 1) * tg_largest_finite(dtype));
}

static tg_node *unsorted_reduce(tg_builder *b, tg_op_call *c) {
    segments s = unsorted_segments(b, c);
    tg_primitive combiner = c->op->primitive;
    return tg_compose_finite_start(b, combiner, tg_compose_segments(b, combiner, s.data, s.ids, s.count));
}

/* Integers divide as the divide op's do. */
static tg_node *unsorted_mean(tg_builder *b, tg_op_call *c) {
    tg_dtype dtype = tg_true_quotient_dtype(c->in[0].node->type.dtype);
    bool by_root = c->op->primitive == TG_OP_SQRT;
    return tg_build_cast(b, scaled_sums(b, unsorted_segments(b, c), accumulator_of(dtype), by_root), dtype);
}

/* The sum of the weights in each bin, or without weights the count. */
static tg_node *tally(tg_builder *b, tg_node *bins, tg_node *weights, tg_size count) {
    if (weights) tg_require_shape(b, weights, "the weights", &bins->type.shape);
    return tg_compose_segments(b, TG_OP_ADD, weights ? weights : tg_compose_full(b, &bins->type.shape, TG_I64, 1), bins,
                               count);
}

/* Likewise, in a table. A column beyond its width is skipped. */
static tg_node *tally_table(tg_builder *b, tg_node *rows, tg_node *columns, tg_node *weights, const tg_shape *table) {
    tg_node *width = tg_build_size(b, table->dims[1]), *fits = tg_build_binary(b, TG_OP_LT, columns, width);
    tg_node *cells = tg_build_binary(b, TG_OP_ADD, tg_build_binary(b, TG_OP_MUL, rows, width), columns);
    cells = tg_build_select(b, fits, cells, tg_build_scalar(b, TG_I64, -1));
    return tg_build_reshape(b, tally(b, cells, weights, tg_shape_elements(&b->module->sizes, table)), table);
}

static tg_size count_bins(tg_builder *b, tg_node *values, const tg_argument *least, const tg_argument *most) {
    tg_sizes *sizes = &b->module->sizes;
    if (most->present) tg_checked_shape(b, 1, &most->size);
    if (least->present && most->present && tg_size_at_most(sizes, most->size, least->size)) return most->size;
    tg_size count = tg_compose_extent(b, values);
    if (least->present) count = tg_size_max(sizes, count, least->size);
    return most->present ? tg_size_min(sizes, count, most->size) : count;
}

static tg_node *bincount(tg_builder *b, tg_op_call *c) {
    enum { ARR, WEIGHTS, MINLENGTH, MAXLENGTH, DTYPE, AXIS, BINARY_OUTPUT };
    const tg_argument *in = c->in;
    tg_node *whole = in[ARR].node, *values = tg_flat_values(whole), *weights = in[WEIGHTS].node;
    if (weights && (tg_is_ragged(whole) || tg_is_ragged(weights))) {
        tg_require_same_partitions(b, whole, weights);
        weights = tg_flat_values(weights);
    }
    if (weights && in[BINARY_OUTPUT].boolean) tg_reject(b, "takes 'weights' or 'binary_output', not both");
    if (in[AXIS].integer != 0 && in[AXIS].integer != -1) tg_reject(b, "'axis' is 0 or -1, not %L", in[AXIS].integer);
    values = tg_checked_integers(b, tg_build_cast(b, values, TG_I64), "the values", tg_fixed_size(b, 0), NULL);
    tg_size count = count_bins(b, values, &in[MINLENGTH], &in[MAXLENGTH]);
    tg_node *result;
    if (in[AXIS].integer == -1 && tg_full_rank(whole) > 1) {
        if (tg_full_rank(whole) != 2)
            tg_reject(b, "values that are counted by rows must have rank 2, not be %s", tg_describe(b, whole));
        tg_node *rows = tg_is_ragged(whole) ? tg_partition_row_ids(b, tg_partition_of(b, whole))
                                            : tg_build_iota(b, &values->type.shape, 0);
        result = tally_table(b, rows, values, weights, &(tg_shape){2, {tg_row_count(b, whole), count}});
    } else {
        result = tally(b, values, weights, count);
    }
    if (in[BINARY_OUTPUT].boolean) result = tg_compose_with_scalar(b, TG_OP_MIN, result, 1);
    return weights ? result : tg_build_cast(b, result, in[DTYPE].dtype);
}

static tg_node *to_classes(tg_builder *b, tg_node *x, const char *what, tg_size count) {
    if (tg_rank_of(x) == 2) x = tg_compose_squeeze(b, x, 1U << 1);
    tg_expect_rank(b, x, what, 1);
    return tg_checked_integers(b, tg_build_cast(b, x, TG_I64), what, tg_fixed_size(b, 0), count);
}

static tg_node *confusion_matrix(tg_builder *b, tg_op_call *c) {
    tg_size count = c->in[2].present ? tg_checked_shape(b, 1, &c->in[2].size).dims[0] : NULL;
    tg_node *labels = to_classes(b, c->in[0].node, "the labels", count);
    tg_node *predictions = to_classes(b, c->in[1].node, "the predictions", count);
    tg_require_shape(b, predictions, "the predictions", &labels->type.shape);
    if (!count) count = tg_compose_extent(b, tg_build_binary(b, TG_OP_MAX, labels, predictions));
    tg_node *weights = c->in[3].present ? tg_build_cast(b, c->in[3].node, c->in[4].dtype) : NULL;
    return tg_build_cast(b, tally_table(b, labels, predictions, weights, &(tg_shape){2, {count, count}}),
                         c->in[4].dtype);
}

static tg_node *range_end(tg_builder *b, tg_node *range, int which) {
    return tg_build_cast(b, tg_compose_at(b, range, 0, which), TG_F64);
}

/* The bin of each value, as i64. The first and the last bin also take what lies beyond them. */
static tg_node *find_bins(tg_builder *b, const tg_op_call *c) {
    tg_node *values = tg_build_cast(b, c->in[0].node, TG_F64), *range = c->in[1].node;
    tg_require_shape(b, range, "'value_range'", &(tg_shape){1, {tg_fixed_size(b, 2)}});
    tg_require(b, tg_fixed_size(b, 1), TG_AT_MOST, c->in[2].size, "'nbins' is %S", c->in[2].size);
    tg_node *low = range_end(b, range, 0), *high = range_end(b, range, 1);
    tg_build_check(b, tg_compose_flatten(b, tg_build_binary(b, TG_OP_LT, low, high)), NULL,
                   "element {} of 'value_range' is not below the other", 0, NULL);
    if (tg_dtype_is(range->type.dtype, TG_FLOAT))
        tg_build_check(b, tg_build_binary(b, TG_OP_EQ, values, values), NULL, "element {} of the values is NaN", 0,
                       NULL);
    tg_node *count = tg_build_cast(b, tg_build_size(b, c->in[2].size), TG_F64);
    tg_node *width = tg_build_binary(b, TG_OP_DIV, tg_build_binary(b, TG_OP_SUB, high, low), count);
    tg_node *bins = tg_build_binary(b, TG_OP_DIV, tg_build_binary(b, TG_OP_SUB, values, low), width);
    bins = tg_compose_with_scalar(b, TG_OP_MAX, bins, 0);
    return tg_build_cast(b, tg_build_binary(b, TG_OP_MIN, bins, tg_compose_with_scalar(b, TG_OP_SUB, count, 1)),
                         TG_I64);
}

static tg_node *histogram(tg_builder *b, tg_op_call *c) {
    return tg_build_cast(b, tally(b, find_bins(b, c), NULL, c->in[2].size), c->in[3].dtype);
}

static const tg_parameter sorted[] = {TG_NEEDS("data", OPERAND), TG_NEEDS("segment_ids", TENSOR), {0}};
static const tg_parameter unsorted[] = {
    TG_NEEDS("data", OPERAND), TG_NEEDS("segment_ids", TENSOR), TG_NEEDS("num_segments", SIZE), {0}};

const tg_op tg_segment_ops[] = {
    {"segment_sum", sorted_reduce, sorted, TG_ARITHMETIC, TG_OP_ADD},
    {"segment_prod", sorted_reduce, sorted, TG_NUMBER, TG_OP_MUL},
    {"segment_max", sorted_reduce, sorted, TG_NUMBER, TG_OP_MAX},
    {"segment_min", sorted_reduce, sorted, TG_NUMBER, TG_OP_MIN},
    {"segment_mean", sorted_mean, sorted, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"unsorted_segment_sum", unsorted_reduce, unsorted, TG_ARITHMETIC, TG_OP_ADD},
    {"unsorted_segment_prod", unsorted_reduce, unsorted, TG_NUMBER, TG_OP_MUL},
    {"unsorted_segment_max", unsorted_reduce, unsorted, TG_NUMBER, TG_OP_MAX},
    {"unsorted_segment_min", unsorted_reduce, unsorted, TG_NUMBER, TG_OP_MIN},
    {"unsorted_segment_mean", unsorted_mean, unsorted, TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"unsorted_segment_sqrt_n", unsorted_mean, unsorted, TG_INEXACT, TG_OP_SQRT},
    {"bincount", bincount,
     TG_PARAMETERS(TG_NEEDS("arr", TENSOR), TG_MAY_TAKE("weights", OPERAND), TG_MAY_TAKE("minlength", SIZE),
                   TG_MAY_TAKE("maxlength", SIZE), TG_DEFAULTS("dtype", DTYPE, TG_I32), TG_DEFAULTS("axis", INT, 0),
                   TG_DEFAULTS("binary_output", BOOL, false)),
     TG_ARITHMETIC, TG_NO_PRIMITIVE},
    {"confusion_matrix", confusion_matrix,
     TG_PARAMETERS(TG_NEEDS("labels", TENSOR), TG_NEEDS("predictions", TENSOR), TG_MAY_TAKE("num_classes", SIZE),
                   TG_MAY_TAKE("weights", OPERAND), TG_DEFAULTS("dtype", DTYPE, TG_I32)),
     TG_PLAIN, TG_NO_PRIMITIVE},
    {"histogram_fixed_width", histogram,
     TG_PARAMETERS(TG_NEEDS("values", OPERAND), TG_NEEDS("value_range", OPERAND), TG_DEFAULTS("nbins", SIZE, 100),
                   TG_DEFAULTS("dtype", DTYPE, TG_I32)),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_segment_sum_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids) {
    return TG_APPLY(where, graph, "segment_sum", tg_give(data), tg_give(segment_ids));
}

tg_value tg_segment_prod_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids) {
    return TG_APPLY(where, graph, "segment_prod", tg_give(data), tg_give(segment_ids));
}

tg_value tg_segment_max_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids) {
    return TG_APPLY(where, graph, "segment_max", tg_give(data), tg_give(segment_ids));
}

tg_value tg_segment_min_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids) {
    return TG_APPLY(where, graph, "segment_min", tg_give(data), tg_give(segment_ids));
}

tg_value tg_segment_mean_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids) {
    return TG_APPLY(where, graph, "segment_mean", tg_give(data), tg_give(segment_ids));
}

tg_value tg_unsorted_segment_sum_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                    tg_ints num_segments) {
    return TG_APPLY(where, graph, "unsorted_segment_sum", tg_give(data), tg_give(segment_ids),
                    tg_give_ints(num_segments));
}

tg_value tg_unsorted_segment_prod_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                     tg_ints num_segments) {
    return TG_APPLY(where, graph, "unsorted_segment_prod", tg_give(data), tg_give(segment_ids),
                    tg_give_ints(num_segments));
}

tg_value tg_unsorted_segment_max_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                    tg_ints num_segments) {
    return TG_APPLY(where, graph, "unsorted_segment_max", tg_give(data), tg_give(segment_ids),
                    tg_give_ints(num_segments));
}

tg_value tg_unsorted_segment_min_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                    tg_ints num_segments) {
    return TG_APPLY(where, graph, "unsorted_segment_min", tg_give(data), tg_give(segment_ids),
                    tg_give_ints(num_segments));
}

tg_value tg_unsorted_segment_mean_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                     tg_ints num_segments) {
    return TG_APPLY(where, graph, "unsorted_segment_mean", tg_give(data), tg_give(segment_ids),
                    tg_give_ints(num_segments));
}

tg_value tg_unsorted_segment_sqrt_n_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                       tg_ints num_segments) {
    return TG_APPLY(where, graph, "unsorted_segment_sqrt_n", tg_give(data), tg_give(segment_ids),
                    tg_give_ints(num_segments));
}

tg_value tg_bincount_at(tg_loc where, tg_graph *graph, tg_value arr, tg_value weights, tg_ints minlength,
                        tg_ints maxlength) {
    return TG_APPLY(where, graph, "bincount", tg_give(arr), tg_give_optional(weights), tg_give_ints(minlength),
                    tg_give_ints(maxlength));
}

tg_value tg_confusion_matrix_at(tg_loc where, tg_graph *graph, tg_value labels, tg_value predictions,
                                tg_ints num_classes) {
    return TG_APPLY(where, graph, "confusion_matrix", tg_give(labels), tg_give(predictions), tg_give_ints(num_classes));
}

tg_value tg_histogram_fixed_width_at(tg_loc where, tg_graph *graph, tg_value values, tg_value value_range,
                                     int64_t nbins) {
    return TG_APPLY(where, graph, "histogram_fixed_width", tg_give(values), tg_give(value_range), tg_give_int(nbins));
}
