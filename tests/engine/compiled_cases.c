#include "tests/engine/compiled_cases.h"

#include "tests/support/allocators.h"

static options_for_case *options_for;

tg_context *compile_case(tg_graph *graph, const char *label, int index) {
    tg_compile_options options = options_for(index);
    options.verify = true;
    tg_program *program = tg_compile(graph, &options);
    ck_assert_msg(program, "%s: %s", label, tg_graph_error(graph));
    tg_graph_destroy(graph);
    tg_context *context =
        tg_context_create(program, TG_OPTIONS(tg_context_options, .allocator = &guarded_allocator), NULL);
    tg_program_release(program);
    return context;
}

void set_input(tg_context *context, const char *name, const op_input *input) {
    tg_tensor *tensor = op_input_tensor(input);
    tg_context_set_input(context, name, tensor);
    tg_tensor_release(tensor);
}

static tg_context *run_case(tg_graph *graph, const char *source, int index) {
    tg_context *context = compile_case(graph, source, index);
    for (int i = 0; i < op_input_count; i++) set_input(context, op_inputs[i].name, &op_inputs[i]);
    tg_context_run(context);
    return context;
}

START_TEST(gives_the_expected_value) {
    const op_case *c = &op_cases[_i / 2];
    tg_context *context = run_case(create_case_graph(c->source, false, _i % 2), c->source, _i);
    ck_assert_msg(!*tg_context_error(context), "%s: %s", c->source, tg_context_error(context));
    assert_tensor(c->source, tg_context_output(context, "y"), c->type, c->values);
    tg_context_destroy(context);
}
END_TEST

START_TEST(explains_a_mistake_when_built_or_when_run) {
    const op_error *c = &op_errors[_i / 2];
    tg_graph *graph = create_case_graph(c->source, false, _i % 2);
    if (tg_graph_status(graph) != TG_OK) {
        ck_assert_ptr_null(tg_compile(graph, NULL));
        assert_contains(tg_graph_error(graph), _i % 2 ? "case.tg:" : c->message); /* symbols show by name */
        tg_graph_destroy(graph);
        return;
    }
    tg_context *context = run_case(graph, c->source, _i);
    assert_contains(tg_context_error(context), c->message);
    tg_context_destroy(context);
}
END_TEST

START_TEST(one_program_takes_every_branch) {
    tg_graph *graph = tg_graph_create(NULL);
    build_branching_model(graph);
    tg_context *context = compile_case(graph, "branches", 0);
    for (const branching_case *c = branching_cases; c < branching_cases + branching_case_count; c++) {
        set_input(context, "x", &c->input);
        ck_assert_int_eq(tg_context_run(context), c->message ? TG_INVALID_ARGUMENT : TG_OK);
        if (c->message)
            assert_contains(tg_context_error(context), c->message);
        else
            assert_tensor(c->input.values, tg_context_output(context, "y"), c->type, c->values);
    }
    tg_context_destroy(context);
}
END_TEST

static tg_status build_compile_and_run(const tg_allocator *allocator, void *user) {
    (void)user;
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_graph_parse(graph, "model.tg", "input x: f32[n, 3]\noutput y = softmax(x @ [[1, 0], [0, 1], [1, 1]])");
    tg_compile_options options = options_for(0);
    tg_program *program = tg_compile(graph, &options);
    tg_error error = {.status = tg_graph_status(graph)};
    tg_graph_destroy(graph);
    if (!program) return error.status;
    tg_context *context = tg_context_create(program, TG_OPTIONS(tg_context_options, .allocator = allocator), &error);
    tg_program_release(program);
    if (!context) return error.status;
    set_input(context, "x", &op_inputs[0]);
    tg_status status = tg_context_run(context);
    tg_context_destroy(context);
    return status;
}

START_TEST(compiling_and_running_survive_failed_allocations) { fail_each_allocation(build_compile_and_run, NULL); }
END_TEST

void add_compiled_cases(TCase *tests, options_for_case *options) {
    options_for = options;
    add_compiling_loop_test(tests, gives_the_expected_value, 0, 2 * op_case_count);
    add_compiling_loop_test(tests, explains_a_mistake_when_built_or_when_run, 0, 2 * op_error_count);
    tcase_add_test(tests, one_program_takes_every_branch);
    tcase_add_test(tests, compiling_and_running_survive_failed_allocations);
}
