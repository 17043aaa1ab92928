/* Ops whose result has a size that depends on data. */
#include "engine/ops/selection.h"

#include "engine/onnx/importer.h"
#include "engine/ops/formula.h"
#include "ir/flow.h"

static tg_node *non_zero(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_node *positions = tg_compose_true_positions(c->b, tg_compose_with_scalar(c->b, TG_OP_NE, x, 0));
    return tg_compose_move_axis(c->b, tg_compose_coordinates(c->b, positions, &x->type.shape), 1, 0);
}

/* The condition may be shorter than the axis. */
static tg_node *compress(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *condition = tg_onnx_input(c, 1);
    tg_expect_rank(b, condition, "the condition", 1);
    tg_expect_dtype(b, &condition->type, TG_BOOLEAN);
    if (!tg_onnx_has(c, "axis")) x = tg_compose_flatten(b, x);
    return tg_compose_gather(b, x, tg_compose_true_positions(b, condition), tg_onnx_int(c, "axis", 0), 0, false);
}

/* ---- Rows in lexicographic order: a stable sort by each column, from the last. The loop's values are these. ---- */

enum { COLUMNS_LEFT, ORDER };

static tg_nodes has_columns_left(tg_builder *b, void *rows, tg_node *const *values) {
    (void)rows;
    return TG_NODES(b, above_k(b, values[COLUMNS_LEFT], 0));
}

static tg_nodes sort_by_column(tg_builder *b, void *rows, tg_node *const *values) {
    tg_node *column = add_k(b, values[COLUMNS_LEFT], -1), *order = values[ORDER];
    tg_node *keys = tg_build_gather(b, tg_build_gather(b, rows, column, 1, 0), order, 0, 0);
    order = tg_build_gather(b, order, tg_build_argsort(b, keys, false, tg_dim_of(keys, 0)), 0, 0);
    return tg_nodes_of(b, 2, (tg_node *[]){column, order});
}

static tg_node *order_of_rows(tg_builder *b, tg_node *rows) {
    tg_size count = tg_dim_of(rows, 0), width = tg_dim_of(rows, 1);
    if (tg_size_is(width, 1)) return tg_build_argsort(b, tg_compose_flatten(b, rows), false, count);
    tg_node *initial[] = {tg_build_size(b, width), tg_compose_counting(b, count)};
    tg_flow_loop loop = {tg_nodes_of(b, 2, initial), .condition = has_columns_left, .body = sort_by_column,
                         .user = rows};
    return tg_flow_while(b, &loop).items[ORDER];
}

/* Which of the sorted rows are unlike the one before. All NaNs are alike. */
static tg_node *starts_of_runs(tg_builder *b, tg_node *sorted) {
    tg_node *previous = tg_compose_delay(b, sorted, 0, like(b, sorted, 0)), *same = is_equal(b, sorted, previous);
    if (tg_dtype_is(sorted->type.dtype, TG_FLOAT))
        same = either(b, same, both(b, is_nan(b, sorted), is_nan(b, previous)));
    tg_node *differs = tg_build_unary(b, TG_OP_NOT, tg_build_reduce(b, TG_OP_REDUCE_MIN, same, 1U << 1));
    return either(b, differs, equals_k(b, tg_compose_counting(b, tg_dim_of(sorted, 0)), 0));
}

static tg_node *scattered(tg_builder *b, tg_primitive combiner, const tg_node *model, tg_node *at, tg_node *values) {
    tg_node *zeros = tg_compose_full(b, &model->type.shape, TG_I64, 0);
    return tg_build_scatter(b, combiner, zeros, at, tg_build_broadcast(b, values, &at->type.shape));
}

static tg_node *unique(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_has(c, "axis") ? tg_onnx_input(c, 0) : tg_compose_flatten(b, tg_onnx_input(c, 0));
    int axis = tg_resolve_axis(b, tg_onnx_int(c, "axis", 0), tg_rank_of(x));
    tg_node *rows = tg_compose_merge_axes(b, tg_compose_move_axis(b, x, axis, 0), 1, tg_rank_of(x));
    if (rows->type.dtype == TG_BOOL) rows = tg_build_cast(b, rows, TG_U8);
    tg_node *order = order_of_rows(b, rows), *starts = starts_of_runs(b, tg_build_gather(b, rows, order, 0, 0));
    tg_node *firsts = tg_compose_boolean_mask(b, order, starts, 0);
    tg_node *runs = add_k(b, tg_build_scan(b, TG_OP_REDUCE_SUM, tg_build_cast(b, starts, TG_I64), 0), -1);
    if (!tg_onnx_flag(c, "sorted", true)) {
        tg_size count = tg_dim_of(firsts, 0);
        tg_node *as_met = tg_build_argsort(b, firsts, false, count);
        runs = tg_build_gather(b, scattered(b, TG_REPLACE, firsts, as_met, tg_compose_counting(b, count)), runs, 0, 0);
        firsts = tg_build_gather(b, firsts, as_met, 0, 0);
    }
    if (c->output_count > 1) c->outputs[1] = firsts;
    if (c->output_count > 2) c->outputs[2] = scattered(b, TG_REPLACE, order, order, runs);
    if (c->output_count > 3) c->outputs[3] = scattered(b, TG_OP_ADD, firsts, runs, like(b, runs, 1));
    return tg_build_gather(b, x, firsts, axis, 0);
}

const tg_onnx_op tg_onnx_selection_ops[] = {
    {"Compress", 9, TG_ANY_DTYPE, compress, 0},
    {"NonZero", 9, TG_ANY_DTYPE, non_zero, 0},
    {"Unique", 11, TG_PLAIN | TG_TEXT, unique, 0},
    {0},
};
