/* Dumps and numeric checks over all the op cases, with the reference evaluator, and the calls' own mistakes. */
#include <math.h>
#include <stdio.h>

#include "tests/engine/compiled_cases.h"
#include "tests/engine/scratch_files.h"
#include "tests/support/allocators.h"

/* Destroys the graph. */
static tg_context *evaluate(tg_graph *graph, const char *label, bool checks_numerics) {
    tg_program *program =
        tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = true, .check_numerics = checks_numerics));
    ck_assert_msg(program, "%s: %s", label, tg_graph_error(graph));
    tg_graph_destroy(graph);
    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_program_release(program);
    for (int i = 0; i < op_input_count; i++) set_input(context, op_inputs[i].name, &op_inputs[i]);
    tg_context_run(context);
    return context;
}

static const char *const stages[] = {"graph", "split-pairs", "optimized", "split-reductions"};

static void run_dump_again(const op_case *c, const char *stage, bool is_symbolic) {
    tg_graph *graph = create_case_graph(c->source, false, is_symbolic), *again = tg_graph_create(NULL);
    const char *text = tg_dump(graph, stage, NULL);
    ck_assert_msg(text, "%s: %s", c->source, tg_graph_error(graph));
    bool says_it_cannot = strstr(text, "# This text does not run again");
    ck_assert(!says_it_cannot || strcmp(stage, "graph") != 0);
    if (says_it_cannot || strstr(text, "constant ...")) {
        tg_graph_destroy(again);
    } else {
        tg_graph_parse(again, "dump.tg", text);
        ck_assert_msg(tg_dump(again, "split-reductions", NULL), "%s, %s: %s", c->source, stage, tg_graph_error(again));
        tg_context *context = evaluate(again, c->source, false);
        assert_tensor(c->source, tg_context_output(context, "y"), c->type, c->values);
        tg_context_destroy(context);
    }
    tg_graph_destroy(graph);
}

START_TEST(a_graph_dump_runs_again) {
    for (int i = 0; i < op_case_count; i++)
        if (testing_in_full() || i % TG_COUNT(stages) == _i)
            run_dump_again(&op_cases[i], stages[_i], i / TG_COUNT(stages) % 2);
}
END_TEST

/* Whether the case names a NaN or an infinity, or the input `s` that holds them. */
static bool has_special_values(const op_case *c) {
    for (const char *s = c->source; (s = strchr(s, 's')); s++)
        if ((s == c->source || !strchr("abcdefghijklmnopqrstuvwxyz_", s[-1])) && !(s[1] >= '_' && s[1] <= 'z'))
            return true;
    return strstr(c->source, "nan") || strstr(c->source, "inf") || strstr(c->values, "nan") || strstr(c->values, "inf");
}

START_TEST(numeric_checks_are_silent_about_what_happens_within_an_op) {
    int alarms = 0;
    for (const op_case *c = op_cases; c < op_cases + op_case_count; c++) {
        tg_context *context = evaluate(create_case_graph(c->source, false, true), c->source, true);
        if (!*tg_context_error(context))
            assert_tensor(c->source, tg_context_output(context, "y"), c->type, c->values);
        else if (!has_special_values(c))
            alarms += fprintf(stderr, "%s: %s\n", c->source, tg_context_error(context)) > 0;
        tg_context_destroy(context);
    }
    ck_assert_int_eq(alarms, 0);
}
END_TEST

/* The inputs end on line 11. */
static const op_error numeric_faults[] = {
    {"a = log(x); a * 0 + 1", "case.tg:12:5: log: element 1 of its result is NaN"},
    {"tanh(1 / (x - 3))", "divide: element 2 of its result is infinite"},
    {"cast(x * 2e4, f16)", "cast: element 3 of its result is infinite"},
    {"s + 1", "add: element 0 of its result is NaN"},
    {"sqrt(complex(x, x) / 0)", "divide: element 0 of its result is "},
    {"m = where(p, x, -inf); m - m", "subtract: element 1 of its result is NaN"},
    {"m = where(p, x, -inf); 1 / softmax(m * 2)", "divide: element 1 of its result is infinite"},
    {"c = 0; c, x = while c < 9 {; yield c + 1, exp(x); }; x",
     "case.tg:14:15: exp: element 4 of its result is infinite"},
    {"gradients(sqrt(abs(x - 1)), x)", "sqrt: element 0 of its gradient is infinite"},
    {"softmax(where(p, x, -inf) / 8 + x)", ""},
    {"exp(s[2:3] * 2)", ""},
};

START_TEST(numeric_checks_name_the_first_op) {
    const op_error *c = &numeric_faults[_i / 2];
    tg_graph *graph = create_case_graph(c->source, false, true);
    tg_program *program =
        tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = _i % 2, .check_numerics = true, .verify = true));
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_context *context = tg_context_create(program, NULL, NULL);
    for (int i = 0; i < op_input_count; i++) set_input(context, op_inputs[i].name, &op_inputs[i]);
    ck_assert_msg(tg_context_run(context) == (*c->message ? TG_INVALID_ARGUMENT : TG_OK), "%s",
                  tg_context_error(context));
    assert_contains(tg_context_error(context), c->message);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(graph);
}
END_TEST

START_TEST(text_is_escaped_whole_characters_at_a_time) {
    char text[32];
    ck_assert_uint_eq(tg_escape("a\n\xc3\xa9\xff\xc2\x9b\\", text, sizeof text), 20);
    ck_assert_str_eq(text, "a\\x0a\xc3\xa9\\xff\\xc2\\x9b\\");
    ck_assert_uint_eq(tg_escape("a\xc3\xa9z", text, 3), 4);
    ck_assert_str_eq(text, "a");
    ck_assert_uint_eq(tg_escape(NULL, NULL, 0), 0);
}
END_TEST

START_TEST(a_mistake_does_not_stick_to_the_graph) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "m.tg", "input x: f32[n]\noutput y = exp(x)");
    tg_error error;
    ck_assert_ptr_null(tg_check(graph, 0, NULL, NULL, NULL, &error));
    assert_contains(error.message, "\"x\"");
    ck_assert_ptr_null(tg_check(graph, 1, NULL, NULL, NULL, &error));
    ck_assert_ptr_null(tg_check(graph, 0, NULL, NULL, TG_OPTIONS(tg_check_options, .rtol = NAN), &error));
    assert_contains(error.message, "rtol");
    ck_assert_ptr_null(tg_check(NULL, 0, NULL, NULL, NULL, NULL));
    ck_assert_int_eq(tg_explain(graph, 0, NULL, NULL, NULL, NULL, &error), TG_INVALID_ARGUMENT);
    ck_assert_int_eq(tg_dump_save(graph, "fused", "a.tg", TG_OPTIONS(tg_dump_options, .passes = "simplify"), &error),
                     TG_INVALID_ARGUMENT);
    ck_assert_uint_eq(tg_op_describe(NULL, NULL, NULL, 0, &error), 0);
    ck_assert_int_eq(tg_graph_status(graph), TG_OK);
    tg_graph_destroy(graph);
}
END_TEST

static tg_status write_each_form(const tg_allocator *allocator, void *user) {
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_graph_parse(graph, "m.tg", "input x: f32[2000]\nconst w: f32[2000] = 2\noutput y = x * w");
    tg_status status = tg_dump_save(graph, "optimized", "a.tg", NULL, NULL);
    if (status == TG_OK) status = tg_dump_save(graph, "kernels", "a.dot", NULL, NULL);
    if (status == TG_OK) status = tg_dump_save(graph, "kernels", "a.json", NULL, NULL);
    if (status == TG_OK && *(bool *)user) status = tg_explain(graph, 0, NULL, NULL, "a.html", NULL, NULL);
    tg_graph_destroy(graph);
    return status;
}

START_TEST(writing_survives_failed_allocations) { fail_each_allocation(write_each_form, &(bool){testing_in_full()}); }
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_loop_test(tests, a_graph_dump_runs_again, 0, TG_COUNT(stages));
    tcase_add_test(tests, numeric_checks_are_silent_about_what_happens_within_an_op);
    tcase_add_loop_test(tests, numeric_checks_name_the_first_op, 0, 2 * TG_COUNT(numeric_faults));
    tcase_add_test(tests, text_is_escaped_whole_characters_at_a_time);
    tcase_add_test(tests, a_mistake_does_not_stick_to_the_graph);
    tcase_add_test(tests, writing_survives_failed_allocations);
}
