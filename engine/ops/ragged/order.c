/* What depends on the order within rows, or brings rows into an order: running reductions, sorts and grouping. */
#include "engine/ops/formula.h"
#include "engine/ops/ordered.h"
#include "engine/ops/ragged/groups.h"
#include "engine/ops/selection.h"
#include "engine/typed.h"

static tg_node *stable_order(tg_builder *b, tg_node *keys, bool descending) {
    return tg_build_argsort(b, keys, descending, dim_from_end(keys, 1));
}

/* For a vector of ids in [0, count), the order that makes each id's a run, and those runs. */
static tg_partition sort_into_runs(tg_builder *b, tg_node *ids, tg_size count, tg_node **out_order) {
    *out_order = stable_order(b, ids, false);
    tg_node *lengths = tg_groups_lengths(b, &(tg_groups){.ids = ids, .count = count});
    return (tg_partition){tg_compose_splits_from_lengths(b, lengths), tg_dim_of(ids, 0), NULL};
}

/* ---- Running reductions ---- */

static tg_node *run_forward(tg_builder *b, tg_primitive op, tg_node *x, tg_partition p, bool exclusive) {
    bool is_logsumexp = op == TG_NO_PRIMITIVE;
    if (exclusive) {
        tg_node *start = like(b, x, is_logsumexp ? -INFINITY : op == TG_OP_REDUCE_PROD ? 1.0 : 0.0);
        tg_node *is_first = tg_compose_align_first(b, equals_k(b, tg_partition_places(b, p), 0), tg_rank_of(x));
        x = pick(b, is_first, start, tg_compose_delay(b, x, 0, start));
    }
    if (!is_logsumexp) return tg_build_segment_scan(b, op, x, p.splits);
    tg_node *wide = tg_compose_running_logsumexp(b, tg_compose_widen(b, x), 0, tg_partition_places(b, p));
    return tg_build_cast(b, wide, x->type.dtype);
}

static tg_node *run_along_rows(tg_builder *b, const tg_op_call *c, tg_node *x, tg_partition p) {
    if (!c->in[3].boolean) return run_forward(b, c->op->primitive, x, p, c->in[2].boolean);
    p.splits = sub(b, tg_build_size(b, p.total), tg_build_flip(b, p.splits, 0));
    return tg_build_flip(b, run_forward(b, c->op->primitive, tg_build_flip(b, x, 0), p, c->in[2].boolean), 0);
}

static tg_node *cumulative(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *values = tg_flat_values(x), *order;
    tg_groups g = tg_groups_along(b, x, 1U << tg_resolve_axis(b, c->in[1].integer, tg_full_rank(x)));
    if (tg_groups_are_dense(&g)) return tg_ragged_on_inner_axis(b, c, 1);
    if (!g.ids) return tg_replace_flat_values(b, x, run_along_rows(b, c, values, g.runs));
    tg_partition runs = sort_into_runs(b, g.ids, g.count, &order);
    tg_node *results = run_along_rows(b, c, tg_build_gather(b, values, order, 0, 0), runs);
    tg_node *counter = tg_compose_counting(b, runs.total);
    tg_node *inverse = tg_build_scatter(b, TG_REPLACE, counter, order, counter);
    return tg_replace_flat_values(b, x, tg_build_gather(b, results, inverse, 0, 0));
}

/* ---- Sorts ---- */

/* Sorts all values, and then sorts them back into their rows, so the work does not depend on the rows' lengths. */
static tg_sorted sort_rows(tg_builder *b, tg_node *values, tg_partition p, bool descending) {
    int last = tg_rank_of(values) - 1;
    tg_node *lines = tg_compose_move_axis(b, values, 0, last), *by_value = stable_order(b, lines, descending);
    tg_node *rows = tg_build_gather(b, tg_partition_row_ids(b, p), by_value, 0, 0);
    tg_node *order = tg_build_gather(b, by_value, stable_order(b, rows, false), last, last);
    tg_node *places = sub(b, order, tg_partition_spread(b, p, tg_partition_starts(b, p)));
    tg_node *sorted = tg_compose_move_axis(b, tg_build_gather(b, lines, order, last, last), last, 0);
    return (tg_sorted){sorted, tg_compose_move_axis(b, places, last, 0)};
}

static tg_node *sort(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    int axis = tg_resolve_axis(b, c->in[1].integer, tg_full_rank(x));
    if (axis > tg_ragged_rank(x)) return tg_ragged_on_inner_axis(b, c, 1);
    if (axis < tg_ragged_rank(x))
        tg_reject(b, "cannot sort along axis %d of %s, whose slices differ in shape", axis, tg_describe(b, x));
    tg_partition p = tg_groups_along(b, x, 1U << axis).runs;
    tg_sorted sorted = sort_rows(b, tg_flat_values(x), p, c->in[2].integer);
    if (c->op->primitive != TG_OP_ARGSORT) return tg_replace_flat_values(b, x, sorted.values);
    return tg_replace_flat_values(b, x, tg_narrow_positions(b, sorted.positions, TG_I32, p.total));
}

/* A row that is shorter than k gives all that it has. */
static tg_node *top_k(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    if (tg_rank_of(x) > 1) return tg_ragged_on_flat_values(b, c);
    tg_groups g = tg_groups_along(b, x, 1U << tg_ragged_rank(x));
    tg_sorted sorted = sort_rows(b, tg_flat_values(x), g.runs, true);
    tg_node *k = tg_build_size(b, tg_checked_shape(b, 1, &c->in[1].size).dims[0]);
    tg_partition kept = tg_partition_from_lengths(b, tg_build_binary(b, TG_OP_MIN, tg_groups_lengths(b, &g), k));
    tg_node *positions = tg_partition_runs(b, kept, tg_partition_starts(b, g.runs), NULL);
    tg_node *wanted[] = {sorted.values, tg_narrow_positions(b, sorted.positions, c->in[3].dtype, g.runs.total)};
    for (int i = 0; i < TG_COUNT(wanted); i++) {
        tg_node *rows = tg_partition_values(b, kept, tg_build_gather(b, wanted[i], positions, 0, 0));
        tg_node *result = tg_groups_partition(b, &g, rows);
        TG_PUSH(&b->module->arena, &c->results, result);
    }
    return NULL;
}

/* ---- Grouping ---- */

static tg_node *stack_dynamic_partitions(tg_builder *b, tg_op_call *c) {
    tg_node *data = c->in[0].node, *ids = c->in[1].node, *order;
    tg_compose_flat_keys(b, &data, &ids, "the partitions");
    tg_size count = tg_checked_shape(b, 1, &c->in[2].size).dims[0];
    ids = tg_checked_integers(b, ids, "the partitions", tg_fixed_size(b, 0), count);
    tg_partition runs = sort_into_runs(b, ids, count, &order);
    return tg_partition_values(b, runs, tg_compose_gather_rows(b, data, order));
}

static tg_node *dynamic_partition(tg_builder *b, tg_op_call *c) {
    c->results = tg_room_for_parts(b, c->in[2].integer);
    tg_node *stacked = stack_dynamic_partitions(b, c);
    for (int i = 0; i < c->results.count; i++)
        c->results.items[i] = tg_compose_gather_rows(b, stacked, tg_build_scalar(b, TG_I64, i));
    return NULL;
}

static tg_node *group_by(tg_builder *b, tg_op_call *c) {
    tg_node *values = c->in[0].node, *keys = c->in[1].node;
    if (tg_dtype_is(keys->type.dtype, TG_INEXACT))
        tg_reject(b, "the keys must be integers, bools or strings, not %s", tg_describe(b, keys));
    tg_compose_flat_keys(b, &values, &keys, "the keys");
    tg_size total = tg_row_count(b, keys);
    tg_node *order = stable_order(b, keys, false), *sorted = tg_build_gather(b, keys, order, 0, 0);
    tg_node *counter = tg_compose_counting(b, total),
            *previous = tg_build_gather(b, sorted, add_k(b, counter, -1), 0, 0);
    tg_node *differs = tg_build_binary(b, TG_OP_NE, sorted, previous);
    tg_node *starts = tg_compose_true_positions(b, either(b, differs, equals_k(b, counter, 0)));
    tg_node *splits = tg_build_concat(b, 2, (tg_node *[]){starts, tg_build_sizes(b, 1, &total)}, 0);
    tg_node *distinct = tg_build_gather(b, sorted, starts, 0, 0);
    tg_node *groups = tg_build_ragged(b, tg_compose_gather_rows(b, values, order), splits, NULL);
    TG_PUSH(&b->module->arena, &c->results, distinct);
    TG_PUSH(&b->module->arena, &c->results, groups);
    return NULL;
}

const tg_op tg_ragged_order_ops[] = {
    {"stack_dynamic_partitions", stack_dynamic_partitions,
     TG_PARAMETERS(TG_NEEDS("data", OPERAND), TG_NEEDS("partitions", TENSOR), TG_NEEDS("num_partitions", SIZE)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"group_by", group_by, TG_PARAMETERS(TG_NEEDS("values", OPERAND), TG_NEEDS("keys", TENSOR)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_ragged_order_overloads[] = {
    {"cumsum", TG_RAGGED, cumulative},
    {"cumprod", TG_RAGGED, cumulative},
    {"cumulative_logsumexp", TG_RAGGED, cumulative},
    {"sort", TG_RAGGED, sort},
    {"argsort", TG_RAGGED, sort},
    {"top_k", TG_RAGGED, top_k},
    {"dynamic_partition", TG_RAGGED, dynamic_partition},
    {"stack_dynamic_partitions", TG_RAGGED, NULL},
    {"group_by", TG_RAGGED, NULL},
    {0},
};

tg_value tg_stack_dynamic_partitions_at(tg_loc where, tg_graph *graph, tg_value data, tg_value partitions,
                                        int64_t num_partitions) {
    return TG_APPLY(where, graph, "stack_dynamic_partitions", tg_give(data), tg_give(partitions),
                    tg_give_int(num_partitions));
}

void tg_group_by_at(tg_loc where, tg_graph *graph, tg_value values, tg_value keys, tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "group_by", TG_ARGS(tg_give(values), tg_give(keys)), 2, out_results);
}
