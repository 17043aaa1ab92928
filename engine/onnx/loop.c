/* Loop and Scan. A loop is first built as if its values kept their kinds and sizes, and again if a round changes one.
 */
#include "engine/onnx/walk.h"
#include "engine/ops/axes.h"
#include "engine/ops/control.h"

enum { INDEX, GOES_ON, FIRST_CARRIED };

typedef struct loop_guess {
    tg_onnx_model *model;
    const tg_onnx_loop *loop;
    tg_onnx_kind *kinds;
    bool may_stop_early;
    tg_nodes results;
} loop_guess;

static bool may_be_false(const tg_node *flag) {
    return flag && !(flag->known_is_exact && tg_size_is(flag->known[0], 1));
}

static tg_onnx_change widen(loop_guess *g, tg_onnx_value_list values) {
    tg_onnx_change most = TG_ONNX_SAME;
    for (int i = 0; i < values.count; i++) {
        most = (tg_onnx_change)tg_max(most, tg_onnx_widen(g->model->b, &g->kinds[i], values.items[i]));
        if (most == TG_ONNX_OTHER_RANK) tg_fail(g->model->b, TG_UNSUPPORTED, "loop value %d has more than one rank", i);
    }
    return most;
}

static tg_nodes head_parts(tg_builder *b, tg_node *index, tg_node *goes_on) {
    return TG_NODES(b, index, goes_on ? goes_on : tg_build_scalar(b, TG_BOOL, 1));
}

static tg_onnx_value_list take_carried(const loop_guess *g, tg_node *const **parts) {
    tg_onnx_value_list values = {0};
    for (int i = 0; i < g->loop->first.carried.count; i++)
        TG_PUSH(g->model->scratch, &values, tg_onnx_take_parts(g->model->b, &g->kinds[i], parts));
    return values;
}

static tg_nodes test_round(tg_builder *b, void *guess, tg_node *const *parts) {
    tg_size limit = ((const loop_guess *)guess)->loop->limit;
    if (!limit) return TG_NODES(b, parts[GOES_ON]);
    tg_node *is_below = tg_build_binary(b, TG_OP_LT, parts[INDEX], tg_build_size(b, limit));
    return TG_NODES(b, tg_build_binary(b, TG_OP_AND, parts[GOES_ON], is_below));
}

static tg_nodes build_round(tg_builder *b, void *guess, tg_node *const *parts) {
    loop_guess *g = guess;
    tg_node *const *carried = parts + FIRST_CARRIED;
    tg_onnx_round round = g->loop->step(g->loop->user, parts[INDEX], take_carried(g, &carried));
    if (widen(g, round.carried) != TG_ONNX_SAME) tg_onnx_restart(g->model, g);
    g->may_stop_early |= may_be_false(round.goes_on);
    tg_nodes next = head_parts(b, tg_compose_with_scalar(b, TG_OP_ADD, parts[INDEX], 1), round.goes_on);
    for (int i = 0; i < round.carried.count; i++) tg_onnx_append_parts(b, &next, &g->kinds[i], round.carried.items[i]);
    tg_nodes_append(b, &next, round.pieces);
    return next;
}

/* Of the part that is `position`th among a value's. A packed sequence's grow along their first axis. */
static uint32_t varying_axes(const tg_onnx_kind *kind, int position) {
    if (!kind->has_tensors) return kind->has_rank && position < 2;
    uint32_t axes = 0;
    for (int axis = 0; position == 0 && axis < kind->rank; axis++) axes |= (uint32_t)(kind->dims[axis] < 0) << axis;
    return axes;
}

static void build_loop(void *guess) {
    enum { MOST_PARTS = 3 };
    loop_guess *g = guess;
    tg_builder *b = g->model->b;
    const tg_onnx_round *first = &g->loop->first;
    tg_nodes parts = head_parts(b, tg_build_scalar(b, TG_I64, 0), first->goes_on);
    uint32_t *varying = TG_NEW(g->model->scratch, uint32_t, FIRST_CARRIED + MOST_PARTS * (size_t)first->carried.count);
    for (int i = 0; i < first->carried.count; i++) {
        int begin = parts.count;
        tg_onnx_append_parts(b, &parts, &g->kinds[i], first->carried.items[i]);
        for (int part = begin; part < parts.count; part++) varying[part] = varying_axes(&g->kinds[i], part - begin);
    }
    g->results = tg_flow_while(b, &(tg_flow_loop){parts, varying, test_round, build_round, g});
}

tg_onnx_round tg_onnx_run_loop(tg_onnx_model *model, const tg_onnx_loop *loop) {
    loop_guess g = {.model = model,
                    .loop = loop,
                    .kinds = TG_NEW(model->scratch, tg_onnx_kind, loop->first.carried.count),
                    .may_stop_early = may_be_false(loop->first.goes_on)};
    widen(&g, loop->first.carried);
    tg_onnx_build_until_settled(model, build_loop, &g);
    tg_node *const *parts = g.results.items + FIRST_CARRIED;
    tg_onnx_round last = {.goes_on = g.may_stop_early ? g.results.items[GOES_ON] : NULL,
                          .carried = take_carried(&g, &parts)};
    last.pieces = tg_nodes_of(model->b, (int)(g.results.items + g.results.count - parts), parts);
    return last;
}

/* Says what the count of rounds is known to be. */
static tg_node *with_rows(tg_builder *b, tg_node *stacked, tg_size count) {
    return tg_build_take(b, stacked, 0, tg_fixed_size(b, 0), count, 1);
}

/* A body's outputs from `first` on: the carried values, and then what each round adds to the stacked outputs. */
static tg_onnx_round split_outputs(tg_onnx_call *c, tg_onnx_value_list outputs, int first, int carried_count) {
    if (outputs.count - first != c->output_count || c->output_count < carried_count)
        tg_fail(c->b, TG_BAD_FILE, "the body gives %d values, the node has %d outputs, and %d are carried",
                outputs.count - first, c->output_count, carried_count);
    tg_onnx_round round = {.carried = {outputs.items + first, carried_count, carried_count}};
    for (int i = first + carried_count; i < outputs.count; i++) {
        tg_node *piece = tg_onnx_expect_tensor(c->b, outputs.items[i], "the body's output", i);
        TG_PUSH(&c->b->module->arena, &round.pieces, tg_compose_expand_dims(c->b, piece, 1));
    }
    return round;
}

typedef struct loop_op {
    tg_onnx_call *call;
    tg_wire body;
    bool has_condition;
} loop_op;

/* Some exporters declare the count of rounds, or the condition, as a vector of one element. */
static tg_onnx_value as_declared(tg_builder *b, tg_wire *inputs, tg_node *scalar) {
    tg_wire input, dim;
    if (!tg_wire_next(inputs, ONNX_GRAPH_INPUT, &input)) return (tg_onnx_value){.tensor = scalar};
    tg_wire type = tg_wire_message(tg_wire_message(input, ONNX_VALUE_TYPE), ONNX_TYPE_TENSOR);
    tg_wire shape = tg_wire_message(type, ONNX_TENSOR_TYPE_SHAPE);
    return (tg_onnx_value){.tensor = tg_compose_expand_dims(b, scalar, tg_wire_next(&shape, ONNX_SHAPE_DIM, &dim))};
}

static tg_onnx_round loop_step(void *user, tg_node *index, tg_onnx_value_list carried) {
    const loop_op *op = user;
    tg_onnx_call *c = op->call;
    tg_onnx_value_list inputs = {0};
    tg_wire declared = op->body;
    TG_PUSH(c->model->scratch, &inputs, as_declared(c->b, &declared, index));
    TG_PUSH(c->model->scratch, &inputs, as_declared(c->b, &declared, tg_build_scalar(c->b, TG_BOOL, 1)));
    for (int i = 0; i < carried.count; i++) TG_PUSH(c->model->scratch, &inputs, carried.items[i]);
    tg_onnx_value_list outputs = tg_onnx_subgraph(c->model, op->body, inputs);
    tg_onnx_round round = split_outputs(c, outputs, 1, carried.count);
    if (op->has_condition)
        round.goes_on = tg_compose_truth(c->b, tg_onnx_expect_tensor(c->b, outputs.items[0], "the body's output", 0));
    return round;
}

static tg_node *loop(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *condition = tg_onnx_optional_input(c, 1);
    loop_op op = {c, tg_onnx_graph_attribute(c, "body"), condition != NULL};
    tg_onnx_loop rounds = {.limit = tg_onnx_optional_size(c, "M", 0), .step = loop_step, .user = &op};
    if (!rounds.limit && !condition) tg_fail(b, TG_UNSUPPORTED, "with no trip count and no condition, it never ends");
    if (condition) rounds.first.goes_on = tg_compose_truth(b, condition);
    for (int i = FIRST_CARRIED; i < c->inputs.count; i++)
        TG_PUSH(c->model->scratch, &rounds.first.carried, tg_onnx_whole_input(c, i));
    tg_onnx_round last = tg_onnx_run_loop(c->model, &rounds);
    if (!rounds.limit && !last.goes_on) tg_fail(b, TG_UNSUPPORTED, "its condition is always true, so it never ends");
    c->whole_outputs = last.carried;
    for (int i = 0; i < last.pieces.count; i++) {
        tg_node *stacked = last.pieces.items[i];
        if (!last.goes_on) stacked = with_rows(b, stacked, tg_size_max(c->sizes, rounds.limit, tg_fixed_size(b, 0)));
        tg_onnx_give(c, (tg_onnx_value){.tensor = stacked});
    }
    return NULL;
}

/* A scan along axis 0 of its inputs. */
typedef struct scan_op {
    tg_onnx_call *call;
    tg_wire body;
    tg_nodes states, inputs;
    const int64_t *directions; /* of the inputs */
    tg_node *lengths;          /* of each batch, in opset 8; or NULL */
} scan_op;

static tg_onnx_round scan_step(void *user, tg_node *index, tg_onnx_value_list carried) {
    const scan_op *op = user;
    tg_onnx_call *c = op->call;
    int state_count = carried.count;
    for (int i = 0; i < op->inputs.count; i++)
        TG_PUSH(c->model->scratch, &carried,
                (tg_onnx_value){.tensor = tg_build_gather(c->b, op->inputs.items[i], index, 0, 0)});
    return split_outputs(c, tg_onnx_subgraph(c->model, op->body, carried), 0, state_count);
}

static tg_size common_rows(tg_builder *b, tg_nodes tensors, tg_size count) {
    for (int i = 0; i < tensors.count; i++) {
        tg_expect_axes(b, tensors.items[i], "an input", 1);
        tg_size own = tg_dim_of(tensors.items[i], 0);
        if (!count) count = own;
        tg_require(b, own, TG_EQUAL, count, "the inputs are scanned along sizes %S and %S, which differ", count, own);
    }
    return count;
}

/* Gives the last states, and then the stacked outputs. */
static tg_nodes run_scan(scan_op op, tg_size length) {
    tg_builder *b = op.call->b;
    tg_onnx_loop rounds = {.limit = length, .step = scan_step, .user = &op};
    op.inputs = tg_nodes_of(b, op.inputs.count, op.inputs.items);
    for (int i = 0; i < op.inputs.count; i++)
        if (op.directions[i]) op.inputs.items[i] = tg_build_flip(b, with_rows(b, op.inputs.items[i], length), 0);
    for (int i = 0; i < op.states.count; i++)
        TG_PUSH(op.call->model->scratch, &rounds.first.carried, (tg_onnx_value){.tensor = op.states.items[i]});
    tg_onnx_round last = tg_onnx_run_loop(op.call->model, &rounds);
    tg_nodes results = {0};
    for (int i = 0; i < last.carried.count; i++)
        TG_PUSH(&b->module->arena, &results, tg_onnx_expect_tensor(b, last.carried.items[i], "state", i));
    for (int i = 0; i < last.pieces.count; i++)
        TG_PUSH(&b->module->arena, &results, with_rows(b, last.pieces.items[i], length));
    return results;
}

static tg_nodes rows_at(tg_builder *b, tg_nodes tensors, tg_node *index) {
    tg_nodes rows = {0};
    for (int i = 0; i < tensors.count; i++)
        TG_PUSH(&b->module->arena, &rows, tg_build_gather(b, tensors.items[i], index, 0, 0));
    return rows;
}

static tg_onnx_round scan_one_batch(void *user, tg_node *index, tg_onnx_value_list none) {
    scan_op op = *(const scan_op *)user;
    tg_builder *b = op.call->b;
    op.states = rows_at(b, op.states, index);
    op.inputs = rows_at(b, op.inputs, index);
    tg_size most = common_rows(b, op.inputs, NULL);
    tg_size length = op.lengths ? tg_build_bind(b, tg_build_gather(b, op.lengths, index, 0, 0)) : most;
    tg_require(b, tg_fixed_size(b, 0), TG_AT_MOST, length, "a sequence's length is %S", length);
    tg_require(b, length, TG_AT_MOST, most, "a sequence's length is %S, and at most %S fit", length, most);
    tg_nodes results = run_scan(op, length);
    for (int i = 0; i < results.count; i++) {
        tg_node *result = i < op.states.count ? results.items[i] : tg_compose_lengthen(b, results.items[i], 0, most);
        results.items[i] = tg_compose_expand_dims(b, result, 1);
    }
    return (tg_onnx_round){.carried = none, .pieces = results};
}

static const int64_t *one_for_each(tg_onnx_call *c, const char *attribute, int count) {
    tg_onnx_ints given = tg_onnx_optional_ints(c, attribute, TG_ONNX_NEVER_INPUT, 0);
    if (given.items && given.count != count)
        tg_fail(c->b, TG_BAD_FILE, "attribute '%s' has %d entries, not %d", attribute, given.count, count);
    return given.items ? given.items : TG_NEW(c->model->scratch, int64_t, count);
}

/* Opset 8 scans each element of a batch apart, along axis 1. */
static void scan_batches(tg_onnx_call *c, scan_op *op) {
    op->directions = one_for_each(c, "directions", op->inputs.count);
    op->lengths = tg_onnx_optional_input(c, 0);
    tg_size batch = common_rows(c->b, op->states, common_rows(c->b, op->inputs, NULL));
    if (op->lengths) tg_require_shape(c->b, op->lengths, "sequence_lens", &(tg_shape){1, {batch}});
    tg_nodes results =
        tg_onnx_run_loop(c->model, &(tg_onnx_loop){.limit = batch, .step = scan_one_batch, .user = op}).pieces;
    for (int i = 0; i < results.count; i++) c->outputs[i] = with_rows(c->b, results.items[i], batch);
}

static void scan_axes(tg_onnx_call *c, scan_op *op) {
    tg_builder *b = c->b;
    op->directions = one_for_each(c, "scan_input_directions", op->inputs.count);
    const int64_t *axes = one_for_each(c, "scan_input_axes", op->inputs.count);
    for (int i = 0; i < op->inputs.count; i++) {
        tg_node **x = &op->inputs.items[i];
        *x = tg_compose_move_axis(b, *x, tg_resolve_axis(b, axes[i], tg_rank_of(*x)), 0);
    }
    tg_nodes results = run_scan(*op, common_rows(b, op->inputs, NULL));
    int first = op->states.count;
    const int64_t *directions = one_for_each(c, "scan_output_directions", results.count - first);
    axes = one_for_each(c, "scan_output_axes", results.count - first);
    for (int i = 0; i < results.count; i++) {
        tg_node *y = results.items[i];
        if (i >= first && directions[i - first]) y = tg_build_flip(b, y, 0);
        c->outputs[i] =
            i < first ? y : tg_compose_move_axis(b, y, 0, tg_resolve_axis(b, axes[i - first], tg_rank_of(y)));
    }
}

static tg_node *scan(tg_onnx_call *c) {
    scan_op op = {.call = c, .body = tg_onnx_graph_attribute(c, "body")};
    int first = c->opset < 9;
    int64_t scanned = tg_onnx_int(c, tg_onnx_required(c, "num_scan_inputs"), 0);
    if (scanned < 1 || scanned > c->inputs.count - first)
        tg_fail(c->b, TG_BAD_FILE, "num_scan_inputs must be from 1 to the count of inputs");
    for (int i = first; i < c->inputs.count; i++) {
        tg_nodes *list = i < c->inputs.count - scanned ? &op.states : &op.inputs;
        TG_PUSH(&c->b->module->arena, list, tg_onnx_input(c, i));
    }
    (first ? scan_batches : scan_axes)(c, &op);
    return c->outputs[0];
}

const tg_onnx_op tg_onnx_loop_ops[] = {{"Loop", 1, TG_ANY_DTYPE, loop, 0}, {"Scan", 8, TG_ANY_DTYPE, scan, 0}, {0}};
