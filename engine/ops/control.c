/* cond, case, switch_case and while_loop. */
#include "engine/ops/control.h"

#include "engine/arguments.h"
#include "engine/graph.h"
#include "engine/ops/ops.h"
#include "engine/registry.h"
#include "engine/typed.h"

typedef enum outcome { UNDECIDED = -1, FAILS, HOLDS } outcome;

static outcome known_outcome(const tg_node *predicate) {
    if (!predicate->known || !predicate->known_is_exact || !tg_size_is_constant(predicate->known[0])) return UNDECIDED;
    return predicate->known[0]->value ? HOLDS : FAILS;
}

static outcome evaluate(tg_builder *b, const tg_callable *function, tg_node *predicate) {
    const tg_tensor *tensor = function->evaluate && !b->region->parent ? function->evaluate(function, predicate) : NULL;
    return !tensor ? UNDECIDED : tg_tensor_get(tensor, 0) != 0 ? HOLDS : FAILS;
}

/* The graph will hold one path, so a program compiled from it must refuse to take another. */
static void commit(tg_builder *b, tg_node *predicate, outcome taken) {
    if (known_outcome(predicate) != UNDECIDED) return;
    tg_build_check(b, taken == HOLDS ? predicate : tg_build_unary(b, TG_OP_NOT, predicate), NULL,
                   "the graph was built eagerly, and holds only the other branch", 0, NULL);
}

static tg_nodes branch(tg_builder *b, const tg_callable *function, tg_node *predicate, tg_block *if_true,
                       tg_block *if_false, void *user) {
    tg_expect_predicate(b, predicate);
    outcome taken = evaluate(b, function, predicate);
    if (taken == UNDECIDED) return tg_flow_cond(b, predicate, if_true, if_false, user);
    commit(b, predicate, taken);
    return (taken == HOLDS ? if_true : if_false)(b, user, NULL);
}

/* A loop of no rounds is built whole, since only its body can tell the types of the pieces. */
tg_nodes tg_compose_while(tg_builder *b, const tg_callable *function, const tg_flow_loop *loop) {
    tg_arena *arena = &b->module->arena;
    tg_nodes values = loop->initial;
    tg_node *test = tg_flow_test(b, loop, values.items);
    if (evaluate(b, function, test) != HOLDS) return tg_flow_while_from(b, loop, test);
    TG_LIST(tg_nodes) rounds = {0};
    do {
        commit(b, test, HOLDS);
        values = tg_flow_round(b, loop, values.items);
        TG_PUSH(arena, &rounds, values);
        if (values.count != rounds.items->count)
            tg_fail(b, TG_INVALID_ARGUMENT, "the body gives a different number of values in each round");
        test = tg_flow_test(b, loop, values.items);
    } while (evaluate(b, function, test) == HOLDS);
    commit(b, test, FAILS);
    tg_nodes results = tg_nodes_of(b, loop->initial.count, values.items);
    tg_node **pieces = TG_NEW(arena, tg_node *, rounds.count);
    while (results.count < values.count) {
        for (int i = 0; i < rounds.count; i++) pieces[i] = rounds.items[i].items[results.count];
        tg_node *joined = tg_build_concat(b, rounds.count, pieces, 0);
        TG_PUSH(arena, &results, joined);
    }
    return results;
}

tg_node *tg_compose_truth(tg_builder *b, tg_node *x) {
    if (tg_shape_static_elements(&x->type.shape) != 1) tg_expect_predicate(b, x);
    return tg_build_cast(b, tg_build_reshape(b, x, &(tg_shape){0}), TG_BOOL);
}

tg_node *tg_compose_position(tg_builder *b, tg_node *x, const char *what) {
    if (!tg_dtype_is(x->type.dtype, TG_INTEGER) || x->type.shape.rank != 0)
        tg_fail(b, TG_INVALID_ARGUMENT, "'%s' takes an integer scalar, not %s", what, tg_type_of(b, x));
    return tg_build_cast(b, x, TG_I64);
}

/* ---- Branches ---- */

static tg_nodes call_true_fn(tg_builder *b, void *call, tg_node *const *none) {
    return tg_call_function(b, ((const tg_op_call *)call)->in[1].function, 0, none);
}

static tg_nodes call_false_fn(tg_builder *b, void *call, tg_node *const *none) {
    return tg_call_function(b, ((const tg_op_call *)call)->in[2].function, 0, none);
}

static tg_node *build_cond(tg_builder *b, tg_op_call *call) {
    tg_node *predicate = tg_compose_truth(b, call->in[0].node);
    call->results = branch(b, call->in[1].function, predicate, call_true_fn, call_false_fn, call);
    return NULL;
}

typedef TG_LIST(const tg_callable *) functions;

/* Functions [begin, end), of which the index names one. They are halved, so that regions nest only a little. */
typedef struct choice {
    const tg_callable *const *functions;
    tg_node *index;
    int begin, end;
} choice;

static tg_nodes choose(tg_builder *b, choice c);
static int middle_of(const choice *c) { return c->begin + (c->end - c->begin) / 2; }

static tg_nodes choose_below(tg_builder *b, void *user, tg_node *const *none) {
    (void)none;
    const choice *c = user;
    return choose(b, (choice){c->functions, c->index, c->begin, middle_of(c)});
}

static tg_nodes choose_above(tg_builder *b, void *user, tg_node *const *none) {
    (void)none;
    const choice *c = user;
    return choose(b, (choice){c->functions, c->index, middle_of(c), c->end});
}

static tg_nodes choose(tg_builder *b, choice c) {
    if (c.end - c.begin == 1) return tg_call_function(b, c.functions[c.begin], 0, NULL);
    tg_node *is_below = tg_compose_with_scalar(b, TG_OP_LT, c.index, middle_of(&c));
    return branch(b, c.functions[0], is_below, choose_below, choose_above, &c);
}

static tg_node *build_switch_case(tg_builder *b, tg_op_call *call) {
    const tg_term *list = call->in[1].term;
    functions branches = {0};
    for (int i = 0; list->kind == TG_TERM_LIST && i < list->count && list->items[i].kind == TG_TERM_FUNCTION; i++)
        TG_PUSH(&b->module->arena, &branches, list->items[i].function);
    if (!branches.count || branches.count != list->count)
        tg_fail(b, TG_INVALID_ARGUMENT, "'branch_fns' takes a list of one or more functions");
    if (call->in[2].present) TG_PUSH(&b->module->arena, &branches, call->in[2].function);
    tg_node *index = tg_compose_position(b, call->in[0].node, "branch_index");
    tg_node *is_negative = tg_compose_with_scalar(b, TG_OP_LT, index, 0);
    index = tg_build_select(b, is_negative, tg_build_scalar(b, TG_I64, branches.count), index);
    call->results = choose(b, (choice){branches.items, index, 0, branches.count});
    return NULL;
}

static tg_nodes read_predicates(tg_builder *b, const tg_term *pairs) {
    tg_nodes predicates = {0};
    for (int i = 0; pairs->kind == TG_TERM_LIST && i < pairs->count; i++) {
        const tg_term *pair = &pairs->items[i];
        if (pair->kind != TG_TERM_LIST || pair->count != 2 || pair->items[1].kind != TG_TERM_FUNCTION) break;
        tg_node *predicate = tg_term_to_tensor(b, "pred_fn_pairs", &pair->items[0], NULL);
        tg_expect_predicate(b, predicate);
        TG_PUSH(&b->module->arena, &predicates, predicate);
    }
    if (pairs->kind != TG_TERM_LIST || predicates.count != pairs->count)
        tg_fail(b, TG_INVALID_ARGUMENT, "'pred_fn_pairs' takes a list of pairs of a predicate and a function");
    return predicates;
}

static void check_true_count(tg_builder *b, tg_nodes predicates, bool needs_one, bool exclusive) {
    if (!needs_one && !exclusive) return;
    tg_node *count = tg_build_scalar(b, TG_I64, 0);
    for (int i = 0; i < predicates.count; i++)
        count = tg_build_binary(b, TG_OP_ADD, count, tg_build_cast(b, predicates.items[i], TG_I64));
    if (needs_one)
        tg_build_check(b, tg_compose_with_scalar(b, TG_OP_NE, count, 0), NULL,
                       "no predicate is true, and there is no default", 0, NULL);
    if (exclusive)
        tg_build_check(b, tg_compose_with_scalar(b, TG_OP_LE, count, 1), NULL,
                       "more than one of the exclusive predicates is true", 0, NULL);
}

static tg_node *build_case(tg_builder *b, tg_op_call *call) {
    const tg_term *pairs = call->in[0].term;
    tg_nodes predicates = read_predicates(b, pairs), open = {0};
    const tg_callable *last = call->in[1].function;
    if (!last && !predicates.count) tg_fail(b, TG_INVALID_ARGUMENT, "there are no pairs, and no default");
    check_true_count(b, predicates, !last, call->in[2].boolean);
    functions branches = {0};
    for (int i = 0; i < predicates.count; i++) {
        const tg_callable *function = pairs->items[i].items[1].function;
        outcome known = known_outcome(predicates.items[i]);
        if (known == HOLDS || (!last && i == predicates.count - 1)) {
            last = function;
            break;
        }
        if (known == FAILS) continue;
        TG_PUSH(&b->module->arena, &open, predicates.items[i]);
        TG_PUSH(&b->module->arena, &branches, function);
    }
    TG_PUSH(&b->module->arena, &branches, last);
    tg_node *first_true = tg_build_scalar(b, TG_I64, open.count);
    for (int i = open.count - 1; i >= 0; i--)
        first_true = tg_build_select(b, open.items[i], tg_build_scalar(b, TG_I64, i), first_true);
    call->results = choose(b, (choice){branches.items, first_true, 0, branches.count});
    return NULL;
}

/* ---- while_loop ---- */

/* With a limit, one more loop value counts the rounds. */
typedef struct user_loop {
    const tg_callable *condition, *body;
    int count;
    tg_node *limit;
} user_loop;

static tg_nodes test_loop(tg_builder *b, void *user, tg_node *const *values) {
    const user_loop *loop = user;
    tg_nodes given = tg_call_function(b, loop->condition, loop->count, values);
    if (given.count != 1) return given;
    tg_node *holds = tg_compose_truth(b, given.items[0]);
    if (loop->limit)
        holds = tg_build_binary(b, TG_OP_AND, holds, tg_build_binary(b, TG_OP_LT, values[loop->count], loop->limit));
    return tg_nodes_of(b, 1, &holds);
}

static tg_nodes step_loop(tg_builder *b, void *user, tg_node *const *values) {
    const user_loop *loop = user;
    tg_nodes next = tg_call_function(b, loop->body, loop->count, values);
    if (next.count != loop->count)
        tg_fail(b, TG_INVALID_ARGUMENT, "the body gives %d values for %d loop values", next.count, loop->count);
    if (loop->limit) TG_PUSH(&b->module->arena, &next, tg_compose_with_scalar(b, TG_OP_ADD, values[loop->count], 1));
    return next;
}

static uint32_t read_invariant(tg_builder *b, int index, const tg_node *value, const tg_term *invariant) {
    if (invariant->kind == TG_TERM_NONE) return 0;
    int rank = value->type.shape.rank, count = invariant->kind == TG_TERM_LIST ? invariant->count : -1;
    bool leaves_rest = count > 0 && invariant->items[count - 1].kind == TG_TERM_ELLIPSIS;
    if (leaves_rest ? --count > rank : count != rank)
        tg_fail(b, TG_INVALID_ARGUMENT, "shape_invariants must list %d sizes for loop value %d, which is %s", rank,
                index, tg_type_of(b, value));
    uint32_t varying = 0;
    for (int axis = 0; axis < count; axis++) {
        const tg_term *size = &invariant->items[axis];
        if (size->kind == TG_TERM_NONE || (size->kind == TG_TERM_SIZE && tg_size_is(size->size, -1)))
            varying |= 1u << axis;
        else if (size->kind == TG_TERM_SIZE)
            tg_require(b, size->size, TG_EQUAL, value->type.shape.dims[axis],
                       "loop value %d is %T, but shape_invariants gives axis %d the size %S", index, &value->type, axis,
                       size->size);
        else
            tg_fail(b, TG_INVALID_ARGUMENT, "a size in shape_invariants is an integer or none");
    }
    return varying;
}

static tg_node *build_while_loop(tg_builder *b, tg_op_call *call) {
    const tg_argument *values = &call->in[2], *limit = &call->in[4];
    const tg_term *invariants = call->in[3].term;
    user_loop user = {call->in[0].function, call->in[1].function, values->count, NULL};
    if (invariants && (invariants->kind != TG_TERM_LIST || invariants->count != values->count))
        tg_fail(b, TG_INVALID_ARGUMENT, "shape_invariants must list %d shapes, one for each loop value", values->count);
    uint32_t *varying = TG_NEW(&b->module->arena, uint32_t, values->count + 1);
    for (int i = 0; invariants && i < values->count; i++)
        varying[i] = read_invariant(b, i, values->nodes[i], &invariants->items[i]);
    tg_flow_loop loop = {tg_nodes_of(b, values->count, values->nodes), varying, test_loop, step_loop, &user};
    if (limit->present) {
        user.limit = tg_compose_position(b, limit->node, "maximum_iterations");
        TG_PUSH(&b->module->arena, &loop.initial, tg_build_scalar(b, TG_I64, 0));
    }
    call->results = tg_compose_while(b, user.body, &loop);
    call->results.count = values->count;
    return NULL;
}

const tg_op tg_control_ops[] = {
    {"cond", build_cond,
     TG_PARAMETERS(TG_NEEDS("pred", TENSOR), TG_NEEDS("true_fn", FUNCTION), TG_NEEDS("false_fn", FUNCTION)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"case", build_case,
     TG_PARAMETERS(TG_NEEDS("pred_fn_pairs", TERM), TG_MAY_TAKE("default", FUNCTION),
                   TG_DEFAULTS("exclusive", BOOL, false)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"switch_case", build_switch_case,
     TG_PARAMETERS(TG_NEEDS("branch_index", TENSOR), TG_NEEDS("branch_fns", TERM), TG_MAY_TAKE("default", FUNCTION)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"while_loop", build_while_loop,
     TG_PARAMETERS(TG_NEEDS("cond", FUNCTION), TG_NEEDS("body", FUNCTION), TG_NEEDS("loop_vars", TENSORS),
                   TG_MAY_TAKE("shape_invariants", TERM), TG_MAY_TAKE("maximum_iterations", TENSOR)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0}};

void tg_cond_at(tg_loc where, tg_graph *graph, tg_value pred, tg_body *true_fn, tg_body *false_fn, void *user,
                int count, tg_value *out_results) {
    tg_graph_apply_several(where, graph, "cond",
                           TG_ARGS(tg_give(pred), tg_give_body(true_fn, user), tg_give_body(false_fn, user)), count,
                           out_results);
}

/* The bodies as a list, each paired with its predicate if there are any. */
typedef struct listing {
    tg_graph *graph;
    int count;
    const tg_value *predicates;
    tg_body *const *bodies;
    void *user;
    bool pairs;
    tg_arg list;
} listing;

static void list_bodies(void *argument) {
    listing *l = argument;
    tg_arena *arena = &l->graph->module.arena;
    if (l->count < 0) tg_fail(&l->graph->builder, TG_INVALID_ARGUMENT, "cannot have %d branches", l->count);
    if (l->count) tg_graph_expect_argument(l->graph, (const void *)l->bodies, "fns");
    if (l->count && l->pairs) tg_graph_expect_argument(l->graph, (const void *)l->predicates, "preds");
    tg_arg *items = TG_NEW(arena, tg_arg, l->count);
    for (int i = 0; i < l->count; i++) {
        items[i] = tg_give_body(l->bodies[i], l->user);
        if (!l->pairs) continue;
        tg_arg pair[] = {tg_give(l->predicates[i]), items[i]};
        items[i] = (tg_arg){.kind = TG_ARG_LIST, .count = 2, .as.items = tg_arena_copy(arena, pair, sizeof pair)};
    }
    l->list = (tg_arg){.kind = TG_ARG_LIST, .count = l->count, .as.items = items};
}

static tg_arg give_optional_body(tg_body *body, void *user) {
    return body ? tg_give_body(body, user) : tg_give_nothing();
}

void tg_case_at(tg_loc where, tg_graph *graph, int branch_count, const tg_value *preds, tg_body *const *fns,
                tg_body *default_fn, void *user, int count, tg_value *out_results) {
    listing l = {graph, branch_count, preds, fns, user, .pairs = true};
    tg_graph_run(graph, where, "case", list_bodies, &l);
    tg_graph_apply_several(where, graph, "case", TG_ARGS(l.list, give_optional_body(default_fn, user)), count,
                           out_results);
}

void tg_switch_case_at(tg_loc where, tg_graph *graph, tg_value branch_index, int branch_count, tg_body *const *fns,
                       tg_body *default_fn, void *user, int count, tg_value *out_results) {
    listing l = {graph, branch_count, NULL, fns, user, .pairs = false};
    tg_graph_run(graph, where, "switch_case", list_bodies, &l);
    tg_graph_apply_several(where, graph, "switch_case",
                           TG_ARGS(tg_give(branch_index), l.list, give_optional_body(default_fn, user)), count,
                           out_results);
}

typedef struct invariant_listing {
    tg_graph *graph;
    int count;
    const tg_ints *shapes;
    tg_arg list;
} invariant_listing;

static void list_invariants(void *argument) {
    invariant_listing *l = argument;
    tg_arg *items = TG_NEW(&l->graph->module.arena, tg_arg, l->count);
    for (int i = 0; i < l->count; i++) items[i] = tg_give_ints(l->shapes[i]);
    l->list = (tg_arg){.kind = TG_ARG_LIST, .count = l->count, .as.items = items};
}

void tg_while_loop_at(tg_loc where, tg_graph *graph, tg_body *cond, tg_body *body, void *user, int count,
                      const tg_value *loop_vars, const tg_ints *shape_invariants, tg_value maximum_iterations,
                      tg_value *out_results) {
    invariant_listing l = {graph, count, shape_invariants, tg_give_nothing()};
    if (shape_invariants && count > 0) tg_graph_run(graph, where, "while_loop", list_invariants, &l);
    tg_graph_apply_several(where, graph, "while_loop",
                           TG_ARGS(tg_give_body(cond, user), tg_give_body(body, user), tg_give_values(count, loop_vars),
                                   l.list, tg_give_optional(maximum_iterations)),
                           count, out_results);
}
