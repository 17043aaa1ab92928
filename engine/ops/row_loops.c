/* map_fn, scan, foldl and foldr: one loop over the rows of some tensors, which may carry accumulators from round to
 * round, and may stack what each round gives. */
#include "engine/ops/control.h"
#include "engine/ops/ragged.h"
#include "engine/ops/selection.h"
#include "engine/typed.h"

/* Its loop values are the round's number and the accumulators. */
typedef struct row_loop {
    const tg_callable *function;
    tg_nodes elems, accumulators;
    bool accumulates, stacks, reverses;
    int first_round;
    tg_size row_count;
    const tg_argument *ragged_results; /* or NULL */
    TG_LIST(int) depths;               /* of each stack, how many partitions it has */
} row_loop;

static tg_size count_rows(tg_builder *b, tg_nodes elems) {
    if (!elems.count) tg_fail(b, TG_INVALID_ARGUMENT, "'elems' is empty");
    for (int i = 0; i < elems.count; i++) {
        tg_expect_rows(b, elems.items[i], "'elems'", 1);
        tg_size first = tg_row_count(b, elems.items[0]), rows = tg_row_count(b, elems.items[i]);
        tg_require(b, first, TG_EQUAL, rows, "the tensors of 'elems' differ in their number of rows: %S and %S", first,
                   rows);
    }
    return tg_row_count(b, elems.items[0]);
}

static tg_nodes rows_of_round(tg_builder *b, const row_loop *loop, tg_node *round) {
    if (loop->reverses) {
        tg_size last = tg_size_sub(&b->module->sizes, loop->row_count, tg_fixed_size(b, 1));
        round = tg_build_binary(b, TG_OP_SUB, tg_build_size(b, last), round);
    }
    tg_nodes rows = {0};
    for (int i = 0; i < loop->elems.count; i++)
        TG_PUSH(&b->module->arena, &rows, tg_compose_gather_rows(b, loop->elems.items[i], round));
    return rows;
}

static tg_nodes has_rows_left(tg_builder *b, void *user, tg_node *const *values) {
    tg_node *holds = tg_build_binary(b, TG_OP_LT, values[0], tg_build_size(b, ((const row_loop *)user)->row_count));
    return tg_nodes_of(b, 1, &holds);
}

static bool stacks_raggedly(const row_loop *loop, int index, const tg_node *result) {
    for (int i = 0; loop->ragged_results && i < loop->ragged_results->count; i++)
        if (loop->ragged_results->integers[i] == index) return true;
    return tg_is_ragged(result);
}

/* A ragged stack has one piece for the lengths of each partition, and then one for its flat values. */
static void append_pieces(tg_builder *b, row_loop *loop, tg_nodes *pieces, tg_nodes results) {
    tg_arena *arena = &b->module->arena;
    loop->depths.count = 0;
    for (int i = 0; i < results.count; i++) {
        tg_node *x = results.items[i];
        bool is_ragged = stacks_raggedly(loop, i, x);
        tg_expect_rows(b, x, "what the function gives", is_ragged);
        if (is_ragged && loop->accumulates) tg_reject(b, "cannot stack ragged accumulators");
        x = tg_compose_new_axis(b, x, 0);
        if (is_ragged) x = tg_compose_as_ragged(b, x, 1);
        TG_PUSH(arena, &loop->depths, tg_ragged_rank(x));
        for (; tg_is_ragged(x); x = x->in[TG_VALUES])
            TG_PUSH(arena, pieces, tg_partition_lengths(b, tg_partition_of(b, x)));
        TG_PUSH(arena, pieces, x);
    }
}

static tg_node *stack_of_pieces(tg_builder *b, const row_loop *loop, tg_node *const *pieces, int depth) {
    tg_node *x = pieces[depth];
    for (int i = depth - 1; i > 0; i--) x = tg_build_ragged(b, x, tg_compose_splits_from_lengths(b, pieces[i]), NULL);
    tg_shape shape = pieces[0]->type.shape;
    shape.dims[0] = tg_size_sub(&b->module->sizes, loop->row_count, tg_fixed_size(b, loop->first_round));
    tg_node *first = tg_build_reshape(b, pieces[0], &shape);
    return depth ? tg_build_ragged(b, x, tg_compose_splits_from_lengths(b, first), NULL) : first;
}

static tg_nodes run_round(tg_builder *b, void *user, tg_node *const *values) {
    row_loop *loop = user;
    tg_nodes arguments = tg_nodes_of(b, loop->accumulators.count, values + 1), next = {0};
    tg_nodes_append(b, &arguments, rows_of_round(b, loop, values[0]));
    tg_nodes given = tg_call_function(b, loop->function, arguments.count, arguments.items);
    if (loop->accumulates && given.count != loop->accumulators.count)
        tg_fail(b, TG_INVALID_ARGUMENT, "the function gives %d values for %d accumulators", given.count,
                loop->accumulators.count);
    for (int i = 0; i < loop->accumulators.count; i++) {
        const tg_type *first = &loop->accumulators.items[i]->type, *then = &given.items[i]->type;
        if (first->dtype != then->dtype || first->shape.rank != then->shape.rank)
            tg_reject(b, "accumulator %d starts as %T, but the function gives %T", i, first, then);
    }
    TG_PUSH(&b->module->arena, &next, tg_compose_with_scalar(b, TG_OP_ADD, values[0], 1));
    if (loop->accumulates) tg_nodes_append(b, &next, given);
    if (loop->stacks) append_pieces(b, loop, &next, given);
    return next;
}

static row_loop start_loop(tg_builder *b, const tg_op_call *call) {
    row_loop loop = {.function = call->in[0].function, .elems = tg_nodes_of(b, call->in[1].count, call->in[1].nodes)};
    loop.row_count = count_rows(b, loop.elems);
    return loop;
}

/* Gives the stacks, or else the last accumulators. */
static tg_nodes run_loop(tg_builder *b, row_loop *loop) {
    tg_flow_loop flow = {{0}, NULL, has_rows_left, run_round, loop};
    TG_PUSH(&b->module->arena, &flow.initial, tg_build_scalar(b, TG_I64, loop->first_round));
    tg_nodes_append(b, &flow.initial, loop->accumulators);
    tg_nodes results = tg_compose_while(b, loop->function, &flow), stacks = {0};
    if (!loop->stacks) return tg_nodes_of(b, loop->accumulators.count, results.items + 1);
    for (int i = 0, next = flow.initial.count; i < loop->depths.count; next += loop->depths.items[i++] + 1)
        TG_PUSH(&b->module->arena, &stacks, stack_of_pieces(b, loop, results.items + next, loop->depths.items[i]));
    return stacks;
}

static void check_signature(tg_builder *b, const tg_term *signature, tg_nodes results) {
    bool is_list = signature->kind == TG_TERM_LIST;
    int count = is_list ? signature->count : 1;
    if (count != results.count)
        tg_fail(b, TG_INVALID_ARGUMENT, "the function gives %d values, but fn_output_signature has %d", results.count,
                count);
    for (int i = 0; i < count; i++) {
        const tg_term *wanted = is_list ? &signature->items[i] : signature;
        if (wanted->kind != TG_TERM_DTYPE || !tg_dtype_name(wanted->dtype))
            tg_fail(b, TG_INVALID_ARGUMENT, "'fn_output_signature' takes dtypes");
        if (wanted->dtype != results.items[i]->type.dtype)
            tg_fail(b, TG_INVALID_ARGUMENT, "the function gives %s, but fn_output_signature has %s",
                    tg_dtype_name(results.items[i]->type.dtype), tg_dtype_name(wanted->dtype));
    }
}

static tg_node *build_map_fn(tg_builder *b, tg_op_call *call) {
    row_loop loop = start_loop(b, call);
    loop.stacks = true;
    loop.ragged_results = &call->in[3];
    call->results = run_loop(b, &loop);
    if (call->in[2].present) check_signature(b, call->in[2].term, call->results);
    return NULL;
}

/* Without an initializer, the rows of the first round are the accumulators. */
static row_loop start_accumulating(tg_builder *b, const tg_op_call *call, bool reverses) {
    row_loop loop = start_loop(b, call);
    loop.accumulates = true;
    loop.reverses = reverses;
    loop.accumulators = tg_nodes_of(b, call->in[2].count, call->in[2].nodes);
    if (call->in[2].present) return loop;
    tg_require(b, tg_fixed_size(b, 1), TG_AT_MOST, loop.row_count, "%T has no rows, and there is no initializer",
               &loop.elems.items[0]->type);
    loop.accumulators = rows_of_round(b, &loop, tg_build_scalar(b, TG_I64, 0));
    loop.first_round = 1;
    return loop;
}

static tg_node *reverse_rows(tg_builder *b, tg_node *x) {
    tg_slice_range ranges[TG_MAX_RANK];
    for (int axis = 0; axis < x->type.shape.rank; axis++) ranges[axis] = (tg_slice_range){.step = axis ? 1 : -1};
    return tg_compose_slice(b, x, ranges);
}

static tg_node *build_scan(tg_builder *b, tg_op_call *call) {
    row_loop loop = start_accumulating(b, call, call->in[3].boolean);
    loop.stacks = true;
    call->results = run_loop(b, &loop);
    for (int i = 0; i < call->results.count; i++) {
        tg_node **stack = &call->results.items[i];
        if (loop.first_round)
            *stack = tg_build_concat(
                b, 2, (tg_node *[]){tg_compose_expand_dims(b, loop.accumulators.items[i], 1), *stack}, 0);
        if (loop.reverses) *stack = reverse_rows(b, *stack);
    }
    return NULL;
}

static tg_node *fold(tg_builder *b, tg_op_call *call, bool reverses) {
    row_loop loop = start_accumulating(b, call, reverses);
    call->results = run_loop(b, &loop);
    return NULL;
}

static tg_node *build_foldl(tg_builder *b, tg_op_call *call) { return fold(b, call, false); }
static tg_node *build_foldr(tg_builder *b, tg_op_call *call) { return fold(b, call, true); }

#define OVER_ROWS TG_NEEDS("fn", FUNCTION), TG_NEEDS("elems", TENSORS)

const tg_op tg_row_loops_ops[] = {
    {"map_fn", build_map_fn,
     TG_PARAMETERS(OVER_ROWS, TG_MAY_TAKE("fn_output_signature", TERM), TG_MAY_TAKE("ragged_results", INTS)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"vectorized_map", build_map_fn, TG_PARAMETERS(OVER_ROWS), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"scan", build_scan,
     TG_PARAMETERS(OVER_ROWS, TG_MAY_TAKE("initializer", TENSORS), TG_DEFAULTS("reverse", BOOL, false)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"foldl", build_foldl, TG_PARAMETERS(OVER_ROWS, TG_MAY_TAKE("initializer", TENSORS)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"foldr", build_foldr, TG_PARAMETERS(OVER_ROWS, TG_MAY_TAKE("initializer", TENSORS)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {0}};

const tg_overload tg_row_loops_overloads[] = {
    {"map_fn", TG_RAGGED, NULL}, {"vectorized_map", TG_RAGGED, NULL}, {"scan", TG_RAGGED, NULL},
    {"foldl", TG_RAGGED, NULL},  {"foldr", TG_RAGGED, NULL},          {0},
};

void tg_map_fn_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                  int count, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "map_fn", TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems)),
                           count, out_results);
}

void tg_vectorized_map_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                          int count, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "vectorized_map",
                           TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems)), count, out_results);
}

static tg_arg give_initializer(int count, const tg_value *initializer) {
    return initializer ? tg_give_values(count, initializer) : tg_give_nothing();
}

void tg_scan_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                int count, const tg_value *initializer, bool reverse, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "scan",
                           TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems),
                                   give_initializer(count, initializer), tg_give_bool(reverse)),
                           count, out_results);
}

void tg_foldl_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                 int count, const tg_value *initializer, tg_value *out_results) {
    tg_graph_apply_several(
        where, graph, "foldl",
        TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems), give_initializer(count, initializer)), count,
        out_results);
}

void tg_foldr_at(tg_loc where, tg_graph *graph, tg_body *fn, void *user, int elem_count, const tg_value *elems,
                 int count, const tg_value *initializer, tg_value *out_results) {
    tg_graph_apply_several(
        where, graph, "foldr",
        TG_ARGS(tg_give_body(fn, user), tg_give_values(elem_count, elems), give_initializer(count, initializer)), count,
        out_results);
}
