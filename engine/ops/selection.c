/* Ops whose result has a size that depends on data. Each finds the positions to keep, binds their count as a size,
 * and gathers, so nothing is padded and nothing is compiled again. */
#include "engine/ops/selection.h"

#include "engine/ops/axes.h"
#include "engine/typed.h"
#include "ir/strings.h"

static tg_node *running_sums(tg_builder *b, tg_node *x) {
    return tg_build_scan(b, TG_OP_REDUCE_SUM, tg_build_cast(b, x, TG_I64), 0);
}

tg_node *tg_compose_prefix_sums(tg_builder *b, tg_node *x) {
    x = tg_build_cast(b, x, TG_I64);
    return tg_build_binary(b, TG_OP_SUB, running_sums(b, x), x);
}

tg_node *tg_compose_splits_from_lengths(tg_builder *b, tg_node *lengths) {
    tg_size before = tg_fixed_size(b, 1), after = tg_fixed_size(b, 0);
    tg_node *ends = running_sums(b, lengths);
    return tg_compose_pad(b, ends, &before, &after, tg_build_scalar(b, TG_I64, 0));
}

tg_size tg_compose_total(tg_builder *b, tg_node *x) {
    if (x->op != TG_OP_CONSTANT) {
        tg_node *terms = tg_build_cast(b, x, TG_I64);
        return tg_build_bind_count(b, tg_compose_reduce(b, TG_OP_REDUCE_SUM, terms, tg_all_axes(tg_rank_of(x)), false));
    }
    int64_t total = 0;
    for (int64_t i = 0; i < tg_tensor_element_count(x->tensor); i++)
        if (__builtin_add_overflow(total, tg_number_load(x->type.dtype, tg_tensor_data(x->tensor), i).i, &total))
            tg_reject(b, "the sum of %T is too large for a size", &x->type);
    return tg_fixed_size(b, tg_max(total, 0));
}

/* An element's row is the number of rows that end at or before it. */
tg_node *tg_compose_row_ids(tg_builder *b, tg_node *lengths, tg_size total) {
    tg_node *ends = running_sums(b, lengths), *ones = tg_compose_full(b, &ends->type.shape, TG_I64, 1);
    tg_node *zeros = tg_compose_full(b, &(tg_shape){1, {total}}, TG_I64, 0);
    return running_sums(b, tg_build_scatter(b, TG_OP_ADD, zeros, ends, ones));
}

tg_node *tg_compose_true_positions(tg_builder *b, tg_node *mask) {
    tg_size count = tg_compose_total(b, mask);
    mask = tg_compose_flatten(b, mask);
    tg_node *skipped = tg_build_scalar(b, TG_I64, -1);
    tg_node *slots = tg_build_select(b, mask, tg_compose_prefix_sums(b, mask), skipped);
    tg_node *zeros = tg_compose_full(b, &(tg_shape){1, {count}}, TG_I64, 0);
    return tg_build_scatter(b, TG_REPLACE, zeros, slots, tg_compose_counting(b, tg_dim_of(mask, 0)));
}

tg_node *tg_compose_coordinates(tg_builder *b, tg_node *positions, const tg_shape *shape) {
    if (shape->rank == 0)
        return tg_compose_full(b, &(tg_shape){2, {tg_dim_of(positions, 0), tg_fixed_size(b, 0)}}, TG_I64, 0);
    tg_node *columns[TG_MAX_RANK];
    for (int axis = shape->rank - 1; axis > 0; axis--) {
        tg_node *dim = tg_build_size(b, shape->dims[axis]);
        columns[axis] = tg_build_binary(b, TG_OP_REM, positions, dim);
        positions = tg_build_binary(b, TG_OP_DIV, positions, dim);
    }
    columns[0] = positions;
    return tg_compose_stack(b, shape->rank, columns, 1);
}

static void expect_bool(tg_builder *b, const tg_node *x, const char *what) {
    if (x->type.dtype != TG_BOOL) tg_reject(b, "%s must be bool, not %T", what, &x->type);
}

tg_node *tg_compose_boolean_mask(tg_builder *b, tg_node *x, tg_node *mask, int64_t axis) {
    expect_bool(b, mask, "the mask");
    tg_expect_axes(b, mask, "the mask", 1);
    int first = tg_resolve_axis(b, axis, tg_rank_of(x));
    tg_require_axes(b, x, "what is masked", first, &mask->type.shape);
    tg_node *positions = tg_compose_true_positions(b, mask);
    return tg_build_gather(b, tg_compose_merge_axes(b, x, first, first + tg_rank_of(mask)), positions, first, 0);
}

static tg_node *is_nonzero(tg_builder *b, tg_node *x) {
    return x->type.dtype == TG_BOOL ? x : tg_compose_with_scalar(b, TG_OP_NE, x, 0);
}

static tg_node *boolean_mask(tg_builder *b, tg_op_call *c) {
    return tg_compose_boolean_mask(b, c->in[0].node, is_nonzero(b, c->in[1].node), c->in[2].integer);
}

static tg_node *choose_or_find(tg_builder *b, tg_op_call *c) {
    tg_node *condition = c->in[0].node;
    if (c->in[1].present != c->in[2].present) tg_reject(b, "takes both 'x' and 'y', or neither");
    if (c->in[1].present) {
        expect_bool(b, condition, "the condition");
        return tg_build_select(b, condition, c->in[1].node, c->in[2].node);
    }
    return tg_compose_coordinates(b, tg_compose_true_positions(b, is_nonzero(b, condition)), &condition->type.shape);
}

static tg_node *unravel_index(tg_builder *b, tg_op_call *c) {
    tg_node *indices = c->in[0].node;
    if (tg_rank_of(indices) > 0) tg_expect_rank(b, indices, "the indices", 1);
    tg_shape shape = tg_checked_shape(b, c->in[1].count, c->in[1].sizes);
    tg_size limit = tg_shape_elements(&b->module->sizes, &shape);
    tg_node *positions = tg_checked_integers(b, indices, "the indices", tg_fixed_size(b, 0), limit);
    tg_node *rows = tg_compose_move_axis(b, tg_compose_coordinates(b, tg_compose_flatten(b, positions), &shape), 1, 0);
    return tg_build_cast(b, tg_rank_of(indices) ? rows : tg_compose_flatten(b, rows), indices->type.dtype);
}

/* For each element of a vector, the position of the first that equals it. A stable sort puts that at the head of their
 * run. */
static tg_node *first_appearances(tg_builder *b, tg_node *x) {
    if (tg_is_string(x))
        return tg_build_call(b, &(tg_call_arguments){.routine = "first_strings",
                                                     .inputs = &x,
                                                     .input_count = 1,
                                                     .results = &(tg_type){TG_I64, x->type.shape},
                                                     .result_count = 1})[0];
    tg_size count = tg_dim_of(x, 0);
    tg_node *order = tg_build_argsort(b, x, false, count), *sorted = tg_build_gather(b, x, order, 0, 0);
    tg_node *counter = tg_compose_counting(b, count), *zero = tg_build_scalar(b, TG_I64, 0);
    tg_node *previous = tg_compose_delay(b, sorted, 0, tg_build_scalar(b, x->type.dtype, 0));
    tg_node *starts = tg_build_select(b, tg_build_binary(b, TG_OP_NE, sorted, previous), counter, zero);
    tg_node *firsts = tg_build_gather(b, order, tg_build_scan(b, TG_OP_REDUCE_MAX, starts, 0), 0, 0);
    return tg_build_scatter(b, TG_REPLACE, tg_build_broadcast(b, zero, &x->type.shape), order, firsts);
}

static void find_unique(tg_builder *b, tg_op_call *c, bool with_counts) {
    tg_node *x = c->in[0].node;
    tg_expect_rank(b, x, "'x'", 1);
    tg_size count = tg_dim_of(x, 0);
    tg_node *firsts = first_appearances(b, x);
    tg_node *is_new = tg_build_binary(b, TG_OP_EQ, firsts, tg_compose_counting(b, count));
    tg_node *values = tg_compose_boolean_mask(b, x, is_new, 0);
    tg_node *ids = tg_build_gather(b, tg_compose_prefix_sums(b, is_new), firsts, 0, 0);
    TG_PUSH(&b->module->arena, &c->results, values);
    TG_PUSH(&b->module->arena, &c->results, tg_narrow_positions(b, ids, c->in[1].dtype, count));
    if (!with_counts) return;
    tg_node *zeros = tg_compose_full(b, &values->type.shape, c->in[1].dtype, 0);
    tg_node *ones = tg_compose_full(b, &x->type.shape, c->in[1].dtype, 1);
    TG_PUSH(&b->module->arena, &c->results, tg_build_scatter(b, TG_OP_ADD, zeros, ids, ones));
}

static tg_node *unique(tg_builder *b, tg_op_call *c) {
    find_unique(b, c, false);
    return NULL;
}

static tg_node *unique_with_counts(tg_builder *b, tg_op_call *c) {
    find_unique(b, c, true);
    return NULL;
}

/* One stable sort serves all the parts. */
static tg_node *dynamic_partition(tg_builder *b, tg_op_call *c) {
    tg_node *data = c->in[0].node, *partitions = c->in[1].node;
    int64_t count = c->in[2].integer;
    if (count == 0) tg_reject(b, "cannot make 0 parts");
    c->results = tg_room_for_parts(b, count);
    tg_require_axes(b, data, "the data", 0, &partitions->type.shape);
    tg_size start = tg_fixed_size(b, 0), limit = tg_fixed_size(b, count);
    tg_node *ids = tg_compose_flatten(b, tg_checked_integers(b, partitions, "the partitions", start, limit));
    tg_node *order = tg_build_argsort(b, ids, false, tg_dim_of(ids, 0));
    tg_node *sorted = tg_build_gather(b, ids, order, 0, 0);
    tg_node *rows = tg_compose_merge_axes(b, data, 0, tg_rank_of(partitions));
    for (int i = 0; i < count; i++) {
        tg_size end = tg_build_bind_count(b, tg_build_search(b, sorted, tg_build_scalar(b, TG_I64, i), true));
        tg_node *positions = tg_build_take(b, order, 0, start, tg_size_sub(&b->module->sizes, end, start), 1);
        c->results.items[i] = tg_build_gather(b, rows, positions, 0, 0);
        start = end;
    }
    return NULL;
}

static const tg_parameter of_vector[] = {TG_NEEDS("x", OPERAND), TG_DEFAULTS("out_idx", DTYPE, TG_I32), {0}};

const tg_op tg_selection_ops[] = {
    {"where", choose_or_find,
     TG_PARAMETERS(TG_NEEDS("condition", TENSOR), TG_MAY_TAKE("x", OPERAND), TG_MAY_TAKE("y", OPERAND)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"boolean_mask", boolean_mask,
     TG_PARAMETERS(TG_NEEDS("tensor", OPERAND), TG_NEEDS("mask", TENSOR), TG_DEFAULTS("axis", INT, 0)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"unravel_index", unravel_index, TG_PARAMETERS(TG_NEEDS("indices", OPERAND), TG_NEEDS("dims", SIZES)), TG_INTEGER,
     TG_NO_PRIMITIVE},
    {"unique", unique, of_vector, TG_PLAIN | TG_TEXT, TG_NO_PRIMITIVE},
    {"unique_with_counts", unique_with_counts, of_vector, TG_PLAIN | TG_TEXT, TG_NO_PRIMITIVE},
    {"dynamic_partition", dynamic_partition,
     TG_PARAMETERS(TG_NEEDS("data", OPERAND), TG_NEEDS("partitions", TENSOR), TG_NEEDS("num_partitions", INT)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_where_true_at(tg_loc where, tg_graph *graph, tg_value condition) {
    return TG_APPLY(where, graph, "where", tg_give(condition));
}

tg_value tg_boolean_mask_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value mask, int axis) {
    return TG_APPLY(where, graph, "boolean_mask", tg_give(tensor), tg_give(mask), tg_give_int(axis));
}

tg_value tg_unravel_index_at(tg_loc where, tg_graph *graph, tg_value indices, tg_ints dims) {
    return TG_APPLY(where, graph, "unravel_index", tg_give(indices), tg_give_ints(dims));
}

void tg_unique_at(tg_loc where, tg_graph *graph, tg_value x, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "unique", TG_ARGS(tg_give(x)), 2, out_results);
}

void tg_unique_with_counts_at(tg_loc where, tg_graph *graph, tg_value x, tg_value out_results[3]) {
    tg_graph_apply_several(where, graph, "unique_with_counts", TG_ARGS(tg_give(x)), 3, out_results);
}

void tg_dynamic_partition_at(tg_loc where, tg_graph *graph, tg_value data, tg_value partitions, int num_partitions,
                             tg_value *out_results) {
    tg_graph_apply_several(where, graph, "dynamic_partition",
                           TG_ARGS(tg_give(data), tg_give(partitions), tg_give_int(num_partitions)), num_partitions,
                           out_results);
}

tg_value tg_where_at(tg_loc where, tg_graph *graph, tg_value condition, tg_value x, tg_value y) {
    return TG_APPLY(where, graph, "where", tg_give(condition), tg_give(x), tg_give(y));
}
