/* tg_check() on a compiler that is wrong. This program defines two passes itself, so the linker leaves out the real
 * ones: each does nothing but mistake one primitive for another. */
#include <tengra/tengra.h>

#include "codegen/kernel/kernel.h"
#include "ir/passes/passes.h"
#include "ir/passes/rewrite.h"
#include "tests/engine/op_cases.h"
#include "tests/support/allocators.h"

static tg_node *confuse_sine(tg_rewriter *r, const tg_node *old, tg_node *proto) {
    if (old->op == TG_OP_SIN) proto->op = TG_OP_COS;
    return tg_rewrite_keep(r, proto);
}

void tg_sink_transposes(tg_module *module) {
    module->main = tg_rewrite(module, module->main, &(tg_rewrite_rules){.rewrite = confuse_sine});
}

void tg_chain_groups(tg_module *module, tg_stage *stage) {
    (void)module;
    for (int id = 0; id < stage->region->nodes.count; id++)
        if (stage->region->nodes.items[id]->op == TG_OP_FLOOR) stage->region->nodes.items[id]->op = TG_OP_CEIL;
}

static const struct {
    const char *source; /* from line 2 on */
    const char *output, *op, *place, *pass, *text;
} cases[] = {
    {"a = exp(x) + 1\nb = tanh(a)\nc = sin(b)\nd = c @ transpose(c)\noutput z = a\noutput y = softmax(d) + d", "y",
     "sin", "m.tg:4:5", "sink-transposes", "6 of 6 in f32[2, 3]"},
    {"a = x * 3\nb = floor(a)\noutput y = reduce_sum(b + a, 1)", "y", "floor", "m.tg:3:5", "chain", "kernels   row_0"},
    {"noise = irfft(rfft(x, [48]), [48])\noutput a = noise[:, :3]\noutput y = sin(x)", "y", "sin", "m.tg:4:12",
     "sink-transposes", ""},
    {"output y = sin(x)", "y", "sin", "m.tg:2:12", "sink-transposes", "evaluates alike before it"},
    {"output y = floor(sin(x) * 100)", "y", "sin", "m.tg:2:18", "sink-transposes", ""},
    {"a = sin(x)\nvar v: f32[3] = 0\nassign_add(v, reduce_sum(a, 0))\noutput y = x + 1", "v", "sin", "m.tg:2:5",
     "sink-transposes", "variable  v"},
    {"output y = if reduce_sum(x) > 100 {\nyield sin(x)\n} else {\na = -x\nyield exp(sin(a))\n}", "y", "sin",
     "m.tg:6:11", "sink-transposes", ""},
    {"i = 0\ni, x = while i < 3 {\nyield i + 1, concat([x, sin(x * 2)], 0)\n}\noutput y = x", "y", "sin", "m.tg:4:25",
     "sink-transposes", ""},
    {"c = complex(x, x)\noutput y = c * complex(sin(x), x)", "y", "sin", "m.tg:3:24", "sink-transposes",
     "evaluates alike before it"},
    {"t = as_string(x)\noutput y = t + as_string(sin(string_to_number(t)))", "y", "sin", "m.tg:3:26", "sink-transposes",
     "when it is switched off"},
    {"output y = where(floor(x) == 0)", "y", "floor", "m.tg:2:18", "chain",
     "it is i64[2, 2] eager and i64[1, 2] compiled"},
    {"assert_less(floor(x), 3)\noutput y = x", "", "floor", "m.tg:2:13", "chain",
     "only the compiled run fails: m.tg:2:1"},
    {"assert_greater(floor(x), -2)\noutput y = x", "", "", "", "chain", "only the eager run fails: m.tg:2:1"},
};

static tg_check_report *check_source(const char *source, const tg_allocator *allocator, const char *disable,
                                     tg_error *error) {
    tg_error text = {0};
    tg_error_append(&text, "input x: f32[n, 3]\n%s\n", source);
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_graph_parse(graph, "m.tg", text.message);
    tg_tensor *x =
        tg_tensor_create(TG_F32, 2, (int64_t[]){2, 3}, (float[]){0.1f, -1.3f, 2.5f, 0.4f, -0.6f, 1.2f}, NULL, NULL);
    tg_check_report *report = tg_check(
        graph, 1, (const char *[]){"x"}, &x,
        TG_OPTIONS(tg_check_options, .compile = TG_OPTIONS(tg_compile_options, .verify = true, .disable = disable)),
        error);
    tg_tensor_release(x);
    tg_graph_destroy(graph);
    return report;
}

START_TEST(it_names_the_op_and_the_pass) {
    tg_error error;
    tg_check_report *report = check_source(cases[_i].source, NULL, NULL, &error);
    ck_assert_msg(report, "%s", error.message);
    ck_assert(!report->agrees);
    ck_assert_str_eq(report->output, cases[_i].output);
    ck_assert_str_eq(report->op, cases[_i].op);
    ck_assert_str_eq(report->place, cases[_i].place);
    ck_assert_str_eq(report->pass, cases[_i].pass);
    assert_contains(report->text, cases[_i].text);
    tg_check_report_destroy(report);
}
END_TEST

START_TEST(without_the_faulty_passes_they_agree) {
    tg_error error;
    tg_check_report *report = check_source("output y = floor(sin(x) * 100)", NULL, "sink-transposes,chain", &error);
    ck_assert_msg(report && report->agrees, "%s", report ? report->text : error.message);
    ck_assert_str_eq(report->pass, "");
    tg_check_report_destroy(report);
}
END_TEST

/* Whatever ops come before the fault, the graph can be cut between them, and their rounding raises no alarm. */
START_TEST(it_looks_past_any_op) {
    const char *source = op_cases[_i].source, *names[op_input_count];
    if (strstr(source, "print")) return;
    tg_graph *graph = create_case_graph(source, false, _i % 2);
    const char *primitives = tg_dump(graph, NULL, NULL);
    bool meets_a_fault = strstr(primitives, "= sin ") || strstr(primitives, "= floor ");
    tg_output(graph, "z", tg_sin(graph, tg_graph_input(graph, 0, NULL)));
    tg_tensor *inputs[op_input_count];
    for (int i = 0; i < op_input_count; i++) {
        names[i] = op_inputs[i].name;
        inputs[i] = op_input_tensor(&op_inputs[i]);
    }
    tg_error error;
    tg_check_report *report = tg_check(graph, op_input_count, names, inputs, NULL, &error);
    ck_assert_msg(report, "%s: %s", source, error.message);
    ck_assert_msg(meets_a_fault || !strcmp(report->op, "sin"), "%s: %s", source, report->text);
    tg_check_report_destroy(report);
    for (int i = 0; i < op_input_count; i++) tg_tensor_release(inputs[i]);
    tg_graph_destroy(graph);
}
END_TEST

static tg_status check_a_fault(const tg_allocator *allocator, void *user) {
    (void)user;
    tg_error error = {0};
    tg_check_report_destroy(check_source("output y = -sin(x)", allocator, NULL, &error));
    return error.status;
}

START_TEST(it_survives_failed_allocations) { fail_each_allocation(check_a_fault, NULL); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, it_names_the_op_and_the_pass, 0, TG_COUNT(cases));
    tcase_add_test(tests, without_the_faulty_passes_they_agree);
    if (!testing_in_full()) return;
    tcase_add_loop_test(tests, it_looks_past_any_op, 0, op_case_count);
    tcase_add_test(tests, it_survives_failed_allocations);
}
