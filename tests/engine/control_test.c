/* Control flow through the typed functions, in eager graphs, where bodies run as they go, and compiled. */
#include <tengra/tengra.h>

#include "tests/engine/compiled_cases.h"

/* What the bodies share: the inputs i = [7, -7, 0, -9] and j = [2, 2, -3, -4], and a count of the calls of one. */
typedef struct shared {
    tg_value i, j, leaked;
    int calls;
} shared;

static tg_value number(tg_graph *g, int value) { return tg_scalar(g, TG_I32, value); }
static tg_value element(tg_graph *g, tg_value x, int index) {
    return tg_tensor_array_read(g, x, number(g, index), NULL);
}
static tg_value is_positive(tg_graph *g, tg_value x) { return tg_greater(g, x, number(g, 0)); }

static void give_i(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    tg_yield(g, ((shared *)user)->i);
}

static void give_sum(tg_graph *g, void *user, int count, const tg_value *none) {
    (void)count, (void)none;
    shared *s = user;
    tg_yield(g, s->leaked = tg_add(g, s->i, s->j));
}

static void add_all(tg_graph *g, void *user, int count, const tg_value *values) {
    (void)user;
    tg_value total = values[0];
    for (int i = 0; i < count; i++) total = tg_add(g, total, values[i]);
    tg_yield(g, total);
}

static void below_j0(tg_graph *g, void *user, int count, const tg_value *values) {
    (void)count;
    tg_yield(g, tg_less(g, values[0], element(g, ((shared *)user)->j, 0)));
}

static void append(tg_graph *g, void *user, int count, const tg_value *values) {
    (void)count;
    shared *s = user;
    s->calls++;
    tg_value next = tg_add(g, values[0], number(g, 1)), array = tg_tensor_array_reserve(g, values[1], next);
    tg_yield(g, next);
    tg_yield(g, tg_tensor_array_write(g, array, values[0], tg_tensor_array_read(g, s->i, values[0], NULL)));
}

static void add_i(tg_graph *g, void *user, int count, const tg_value *values) {
    (void)count;
    shared *s = user;
    s->calls++;
    s->leaked = tg_add(g, values[1], s->i);
    tg_yield(g, tg_add(g, values[0], number(g, 1)));
    tg_yield(g, s->leaked);
}

static const struct {
    const char *type, *values;
} expected[] = {{"i32[4]", "9 -5 -3 -13"},
                {"i32[4]", "9 -5 -3 -13"},
                {"i32[4]", "7 -7 0 -9"},
                {"i32[4]", "14 -14 0 -18"},
                {"i32[2]", "7 -7"},
                {"i32[4]", "16 -12 -3 -22"},
                {"i32[4]", "14 -14 0 -18"},
                {"i32[4]", "-38 -20 -11 -4"},
                {"i32[]", "14"},
                {"i32[]", "-22"}};

static tg_value build(tg_graph *g, shared *s, int which) {
    tg_value y[2], one = number(g, 1),
                   predicates[] = {is_positive(g, element(g, s->i, 1)), is_positive(g, element(g, s->i, 0))};
    tg_body *bodies[] = {give_i, give_sum};
    switch (which) {
    case 0: tg_cond(g, predicates[0], give_i, give_sum, s, 1, y); break;
    case 1: tg_case(g, 2, predicates, bodies, NULL, s, 1, y); break;
    case 2: tg_switch_case(g, element(g, s->j, 0), 2, bodies, give_i, s, 1, y); break;
    case 3: tg_while_loop(g, below_j0, add_i, s, 2, (tg_value[]){number(g, 0), s->i}, NULL, one, y); return y[1];
    case 4:
        tg_while_loop(g, below_j0, append, s, 2,
                      (tg_value[]){number(g, 0), tg_tensor_array(g, TG_I32, TG_INTS(0), TG_NO_INTS)},
                      (tg_ints[]){TG_DEFAULT_INTS, TG_INTS(-1)}, NULL, y);
        return tg_tensor_array_stack(g, y[1], y[0]);
    case 5: tg_map_fn(g, add_all, s, 2, (tg_value[]){s->i, s->j}, 1, y); break;
    case 6: tg_vectorized_map(g, add_all, s, 1, &s->i, 1, y); break;
    case 7: tg_scan(g, add_all, s, 1, &s->j, 1, NULL, true, y); break;
    case 8: tg_foldl(g, add_all, s, 1, &s->j, 1, NULL, y); break;
    default: tg_foldr(g, add_all, s, 1, &s->j, 1, &one, y); break;
    }
    return y[0];
}

static tg_graph *create_graph(bool eager, shared *out_shared) {
    tg_graph *g = create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = eager));
    *out_shared = (shared){0};
    out_shared->i = tg_input(g, "i", "i32[n]");
    out_shared->j = tg_input(g, "j", "i32[n]");
    return g;
}

START_TEST(gives_the_same_eagerly_and_compiled) {
    shared s;
    bool eager = _i % 2;
    tg_graph *g = create_graph(eager, &s);
    tg_value y = build(g, &s, _i / 2);
    tg_output(g, "y", y);
    if (eager) assert_tensor(tg_graph_error(g), tg_value_tensor(y), expected[_i / 2].type, expected[_i / 2].values);
    tg_program *program = tg_compile(g, NULL);
    ck_assert_msg(program, "%s", tg_graph_error(g));
    tg_context *context = tg_context_create(program, NULL, NULL);
    for (const op_input *input = op_inputs; input < op_inputs + op_input_count; input++)
        if (!strcmp(input->name, "i") || !strcmp(input->name, "j")) set_input(context, input->name, input);
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    assert_tensor("compiled", tg_context_output(context, "y"), expected[_i / 2].type, expected[_i / 2].values);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(g);
}
END_TEST

START_TEST(its_text_parses_back) {
    shared s;
    tg_graph *g = create_graph(false, &s), *again = create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_output(g, "y", build(g, &s, _i));
    tg_graph_parse(again, "printed.tg", tg_dump(g, "graph", NULL));
    assert_tensor(tg_graph_error(again), tg_value_tensor(tg_graph_output(again, 0, NULL)), expected[_i].type,
                  expected[_i].values);
    tg_graph_destroy(again);
    tg_graph_destroy(g);
}
END_TEST

START_TEST(an_eager_loop_shows_each_round_and_a_built_one_is_traced_once) {
    shared s;
    tg_graph *g = create_graph(_i, &s);
    tg_value y[2];
    tg_while_loop(g, below_j0, add_i, &s, 2, (tg_value[]){number(g, 0), s.j}, NULL, NULL, y);
    ck_assert_str_eq(tg_value_type(y[1]), "i32[n]");
    ck_assert_int_eq(s.calls, _i ? 2 : 1);
    if (_i) assert_tensor("inside", tg_value_tensor(s.leaked), "i32[4]", "16 -12 -3 -22");
    tg_graph_destroy(g);
}
END_TEST

START_TEST(a_value_cannot_leave_its_branch) {
    shared s;
    tg_graph *g = create_graph(false, &s);
    build(g, &s, 0);
    ck_assert_ptr_null(tg_negative(g, s.leaked));
    assert_contains(tg_graph_error(g), "negative: 'x' was made in a branch or a loop that has ended");
    tg_graph_destroy(g);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, gives_the_same_eagerly_and_compiled, 0, 2 * TG_COUNT(expected));
    tcase_add_loop_test(tests, an_eager_loop_shows_each_round_and_a_built_one_is_traced_once, 0, 2);
    tcase_add_loop_test(tests, its_text_parses_back, 0, TG_COUNT(expected));
    tcase_add_test(tests, a_value_cannot_leave_its_branch);
}
