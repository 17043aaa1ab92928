/* Custom ops, and through them the call primitive. tests/tools/custom_ops_test.py has the CLI and libraries. */
#include <stdio.h>

#include "engine/typed.h"
#include "tests/engine/op_cases.h"
#include "tests/support/allocators.h"

typedef enum conduct { WELL, FAILS, FAILS_SILENTLY, FORGETS, DISAGREES, ASKS_TWICE, HOARDS } conduct;

static void fill(const void *argument, int64_t begin, int64_t end, void *scratch) {
    const tg_routine_call *call = argument;
    double *scale = memcpy(scratch, call->inputs[1].data, sizeof(double));
    for (int64_t i = begin; i < end; i++)
        ((float *)call->outputs[0].data)[i] = (float)*scale * ((const float *)call->inputs[0].data)[i];
}

/* probe(x, scale, conduct, text) gives x * scale, and the text's bytes twice. */
static bool probe_kernel(tg_routine_call *call) {
    conduct how = (conduct)call->integers[0];
    if (how == FAILS) return call->fail(call, "%d%% wrong", 100);
    if (how == FAILS_SILENTLY || how == FORGETS) return how == FORGETS;
    for (int i = 0; i < (how == HOARDS ? 9 : 8); i++)
        if (!call->scratch(call, 100)) return false;
    tg_bytes text = call->strings[0];
    for (int output = 1; output <= 2; output++) {
        void *data =
            call->allocate(call, how == ASKS_TWICE ? 1 : output, &(int64_t){text.length + (how == DISAGREES) * output});
        if (!data) return false;
        memcpy(data, text.data, (size_t)text.length);
    }
    return call->parallel(call, fill, call, call->outputs[0].count, 1000000, sizeof(double));
}

static void describe_probe(tg_graph *g, void *user, const tg_arg *arguments) {
    (void)user;
    tg_declare_result(g, TG_F32, TG_INTS_OF(tg_shape_of(g, arguments[0].as.value, TG_I64)));
    tg_declare_result(g, TG_U8, TG_INTS(-1));
    tg_declare_result(g, TG_U8, TG_INTS(-1));
}

static void build_total(tg_graph *g, void *user, const tg_arg *arguments) {
    (void)user;
    tg_value all = tg_stack(g, arguments[0].count, arguments[0].as.values, 0);
    tg_ints axes = arguments[1].kind == TG_ARG_NONE ? TG_ALL_AXES
                                                    : TG_MAKE_INTS(arguments[1].count, arguments[1].as.integers, NULL);
    tg_yield(g, tg_reduce_sum(g, all, axes, false));
}

static const tg_custom_parameter of_probe[] = {{"x", TG_ARG_VALUE, false},
                                               {"scale", TG_ARG_FLOAT, false},
                                               {"conduct", TG_ARG_INT, false},
                                               {"text", TG_ARG_STRING, false},
                                               {0}};
static const tg_custom_parameter of_total[] = {{"parts", TG_ARG_VALUES, false}, {"axes", TG_ARG_INTS, true}, {0}};
static const tg_custom_op probe = {sizeof probe, "probe",      of_probe,       describe_probe,
                                   NULL,         probe_kernel, "probe_kernel", false};
static const tg_custom_op total = {sizeof total, "total", of_total, build_total, NULL, NULL, NULL, false};

static tg_op_set *create_ops(const tg_allocator *allocator, tg_error *error) {
    tg_op_set *ops = tg_op_set_create(allocator, error);
    if (ops && tg_op_set_add(ops, &probe, error) == TG_OK && tg_op_set_add(ops, &total, error) == TG_OK) return ops;
    tg_op_set_release(ops);
    return NULL;
}

typedef struct custom_case {
    const char *source, *type, *values; /* without a type, part of the message */
} custom_case;

static const custom_case cases[] = {
    {"a, b, c = probe(x, 2, 0, \"AB\")\noutput y = concat([a[1], cast(b + c, f32)], 0)", "f32[5]", "-8 10 -13 130 132"},
    {"a, b, c = probe(x, 2, 0, \"\")\noutput y = b", "u8[0]", ""},
    {"a, b, c = probe(x, 2, 1, \"\")\noutput y = total([x, x], axes=[0, 2])", "f32[2]", "4 -11"},
    {"output y = total([x, x])", "f32[]", "-7"},
    {"output y = total([x, x[0]])", NULL, "custom_test.c:"},
    {"a, b, c = probe(x, 2, 1, \"\")\noutput y = a", NULL, "case.tg:2:11: probe: 100% wrong"},
    {"a, b, c = probe(x, 2, 2, \"\")\noutput y = a", NULL, "probe: the kernel failed"},
    {"a, b, c = probe(x, 2, 3, \"\")\noutput y = a", NULL, "did not allocate output 1"},
    {"a, b, c = probe(x, 2, 4, \"\")\noutput y = a", NULL, "cannot give axis 0 of output 2 the size 2"},
    {"a, b, c = probe(x, 2, 5, \"\")\noutput y = a", NULL, "has no output 1 that is yet to be allocated"},
    {"a, b, c = probe(x, 2, 6, \"\")\noutput y = a", NULL, "more than 8 times"},
    {"output y = probe(x)", NULL, "missing argument 'scale' for probe(x, scale, conduct, text)"},
};

/* Returns the context, which has run, or NULL. */
static tg_context *run(const custom_case *c, bool eager, const tg_allocator *allocator, tg_error *error) {
    tg_op_set *ops = create_ops(allocator, error);
    if (!ops) return NULL;
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator, .custom_ops = ops));
    tg_op_set_release(ops);
    char text[256];
    snprintf(text, sizeof text, "input x: f32[n, m]\n%s", c->source);
    tg_graph_parse(graph, "case.tg", text);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = eager, .verify = true));
    tg_error_set(error, tg_graph_status(graph), "%s", tg_graph_error(graph));
    tg_graph_destroy(graph);
    if (!program) return NULL;
    tg_context *context =
        tg_context_create(program, TG_OPTIONS(tg_context_options, .threads = 3, .allocator = allocator), error);
    tg_program_release(program);
    if (!context) return NULL;
    tg_tensor *x = op_input_tensor(&op_inputs[0]);
    tg_context_set_input(context, "x", x);
    tg_tensor_release(x);
    tg_status status = tg_context_run(context);
    tg_error_set(error, status, "%s", tg_context_error(context));
    return context;
}

START_TEST(gives_the_expected_value_or_message) {
    const custom_case *c = &cases[_i / 2];
    bool eager = _i % 2 && c != &cases[2]; /* only compiling drops a kernel that nothing uses */
    tg_error error;
    tg_context *context = run(c, eager, NULL, &error);
    if (c->type) {
        ck_assert_str_eq(error.message, "");
        assert_tensor(c->source, tg_context_output(context, "y"), c->type, c->values);
    } else {
        assert_contains(error.message, c->values);
    }
    tg_context_destroy(context);
}
END_TEST

static tg_status attempt(const tg_allocator *allocator, void *eager) {
    tg_error error;
    tg_context_destroy(run(&cases[0], *(bool *)eager, allocator, &error));
    return error.status;
}

START_TEST(survives_failed_allocations) { fail_each_allocation(attempt, &(bool){_i}); }
END_TEST

START_TEST(an_executor_runs_them) {
    tg_op_set *ops = create_ops(NULL, NULL);
    tg_executor *executor = tg_executor_create(TG_OPTIONS(tg_executor_options, .custom_ops = ops), NULL);
    tg_op_set_release(ops);
    tg_tensor *x = op_input_tensor(&op_inputs[0]), *const * results;
    tg_arg arguments[] = {
        {TG_ARG_TENSOR, .as.tensor = x}, tg_give_float(-1), tg_give_int(WELL), {TG_ARG_STRING, 2, .as.chars = "\0A"}};
    ck_assert_int_eq(tg_execute(executor, "probe", TG_COUNT(arguments), arguments, &results), 3);
    assert_tensor("scaled", results[0], "f32[2, 3]", "-1 2 -3 4 -5 6.5");
    assert_tensor("text", results[2], "u8[2]", "0 65");
    tg_tensor_release(x);
    tg_executor_destroy(executor);
}
END_TEST

static const struct {
    tg_custom_op op;
    const char *message;
} refusals[] = {
    {{.name = "total", .build = build_total}, "already an op"},
    {{.name = "softmax", .build = build_total}, "already an op"},
    {{.name = "a b", .build = build_total}, "letters, digits"},
    {{.build = build_total}, "letters, digits"},
    {{.name = "new"}, "`build` is NULL"},
    {{.name = "new", .build = build_total, .kernel = probe_kernel}, "needs `symbol`"},
    {{.name = "new", .build = build_total, .kernel = probe_kernel, .symbol = "print"}, "keeps for itself"},
    {{.name = "new", .build = build_total, .kernel = probe_kernel, .symbol = "probe_kernel", .has_effect = true},
     "same symbol"},
    {{.name = "new", .parameters = of_total, .build = build_total, .kernel = probe_kernel}, "cannot be optional"},
};

START_TEST(a_set_refuses_a_bad_op) {
    tg_error error;
    tg_op_set *ops = create_ops(NULL, &error);
    tg_custom_op op = refusals[_i].op;
    op.size = sizeof op;
    ck_assert_int_eq(tg_op_set_add(ops, &op, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, refusals[_i].message);
    ck_assert_ptr_null(tg_op_set_name(ops, 2));
    tg_op_set_release(ops);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, gives_the_expected_value_or_message, 0, 2 * TG_COUNT(cases));
    tcase_add_loop_test(tests, survives_failed_allocations, 0, 2);
    tcase_add_test(tests, an_executor_runs_them);
    tcase_add_loop_test(tests, a_set_refuses_a_bad_op, 0, TG_COUNT(refusals));
}
