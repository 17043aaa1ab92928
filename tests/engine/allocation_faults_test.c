/* Running out of memory in whole jobs that cross the layers. The tests of each part fail its own allocations too. */
#include <stdio.h>

#include "engine/typed.h"
#include "tests/engine/op_cases.h"
#include "tests/engine/scratch_files.h"
#include "tests/engine/variable_cases.h"
#include "tests/support/allocators.h"

static tg_status destroy_graph(tg_graph *graph) {
    tg_status status = tg_graph_status(graph);
    tg_graph_destroy(graph);
    return status;
}

static tg_status evaluate_case(const tg_allocator *allocator, void *source) {
    return destroy_graph(
        create_case_graph_with(source, TG_OPTIONS(tg_graph_options, .eager = true, .allocator = allocator), true));
}

START_TEST(any_op_may_run_out) {
    enum { QUICK_SAMPLES = 3, FULL_SAMPLES = 40, QUICK_STEP = 4 };
    bool is_full = testing_in_full();
    for (int i = 0; i < op_case_count; i += is_full ? 1 : QUICK_STEP)
        fail_sampled_requests(evaluate_case, (void *)op_cases[i].source, is_full ? FULL_SAMPLES : QUICK_SAMPLES);
}
END_TEST

static const char mixed_model[] = "input x: f32[n, m]\n"
                                  "var total: f32[1] = 0\n"
                                  "i = 0\n"
                                  "h = x\n"
                                  "i, h = while i < 2 {\n"
                                  "    yield i + 1, h * 2\n"
                                  "}\n"
                                  "slope = gradients(h, x)\n"
                                  "large = sort(boolean_mask(h, h > 0))\n"
                                  "assign_add(total, reshape(reduce_sum(large) + reduce_max(slope), [1]))\n"
                                  "output y = as_string(reduce_sum(ragged_range(cast(large, i32)), 1))\n";

static tg_graph *parse(const char *text, const tg_allocator *allocator) {
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_graph_parse(graph, "model.tg", text);
    return graph;
}

static tg_status save_load_and_lower(const tg_allocator *allocator, void *device) {
    tg_graph *graph = parse(mixed_model, allocator);
    tg_status status = tg_graph_save(graph, "model.tg", NULL);
    tg_graph_destroy(graph);
    ck_assert_int_eq(count_files(), status == TG_OK);
    if (status != TG_OK) return status;
    graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_graph_load(graph, "model.tg");
    remove("model.tg");
    tg_dump(graph, "kernels", TG_OPTIONS(tg_dump_options, .compile = TG_OPTIONS(tg_compile_options, .device = device)));
    return destroy_graph(graph);
}

START_TEST(saving_loading_and_every_pass_may_run_out) {
    fail_each_allocation(save_load_and_lower, _i ? "cuda" : "cpu");
}
END_TEST

static tg_status run_and_retry(const tg_allocator *allocator, void *program) {
    tg_error error;
    tg_context *context = tg_context_create(
        program, TG_OPTIONS(tg_context_options, .allocator = allocator, .memory_limit_bytes = 1 << 24), &error);
    if (!context) return error.status;
    tg_variable *total = create_zeros(1, "total");
    tg_tensor *x = op_input_tensor(&op_inputs[0]);
    tg_context_set_variable(context, "total", total);
    tg_context_set_input(context, "x", x);
    tg_status status = tg_context_run(context);
    bool is_done = status == TG_OK || tg_context_run(context) == TG_OK;
    if (is_done) ck_assert_mem_eq(tg_tensor_get_string(tg_context_output(context, "y"), 2).data, "190", 3);
    if (status == TG_OK) ck_assert_double_eq(element_of(total, 0), 40);
    tg_context_destroy(context);
    tg_tensor_release(x);
    tg_variable_release(total);
    return status;
}

START_TEST(a_context_that_ran_out_runs_again) {
    tg_graph *graph = parse(mixed_model, NULL);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = _i));
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    fail_each_allocation(run_and_retry, program);
    tg_program_release(program);
    tg_graph_destroy(graph);
}
END_TEST

static tg_status build_and_train(const tg_allocator *allocator, void *unused) {
    (void)unused;
    tg_error error = {0};
    tg_variable *w = create_zeros(3, "w"), *random = NULL;
    tg_seeds *seeds = tg_seeds_create(allocator, &error);
    if (seeds) random = tg_seeds_for_graph(seeds, &(int64_t){0}, &(int64_t){7}, &error);
    const tg_optimizer_options *options = TG_OPTIONS(tg_optimizer_options, .clipnorm = 1, .allocator = allocator);
    tg_optimizer *adam = random ? tg_optimizer_create(TG_ADAM, 1, &w, options, &error) : NULL;
    if (adam) {
        tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true, .allocator = allocator));
        tg_value x = tg_random_normal(g, TG_INTS(3), random, NULL, NULL, TG_F32);
        tg_minimize(g, adam, tg_square(g, tg_subtract(g, tg_read_variable(g, w), x)));
        error.status = destroy_graph(g);
    }
    tg_tensor *snapshot = error.status == TG_OK ? tg_seeds_snapshot(seeds, &error) : NULL;
    if (snapshot) {
        tg_seeds_restore(seeds, snapshot, &error);
        ck_assert_double_ne(element_of(w, 0), 0);
    }
    tg_tensor_release(snapshot);
    tg_optimizer_destroy(adam);
    tg_variable_release(random);
    tg_seeds_destroy(seeds);
    tg_variable_release(w);
    return error.status;
}

START_TEST(an_optimizer_and_seeds_may_run_out) { fail_each_allocation(build_and_train, NULL); }
END_TEST

static void cube(tg_graph *g, void *unused, int count, const tg_value *x) {
    (void)unused, (void)count;
    tg_output(g, "y", tg_multiply(g, tg_square(g, x[0]), x[0]));
}

static tg_tensor *derivative(tg_tape *tape, tg_executor *executor, tg_tensor *y, tg_tensor *x) {
    tg_tensor *gradient = NULL;
    if (y) tg_tape_gradients(tape, executor, 1, &(tg_watched){y, NULL}, NULL, 1, &(tg_watched){x, NULL}, &gradient);
    return gradient;
}

static tg_error differentiate_twice(tg_function *function, tg_executor *executor, tg_tape **tapes, tg_tensor *x) {
    tg_tensor *const *results;
    tg_executor_set_tapes(executor, 2, tapes);
    tg_tensor *y = tg_function_call(function, executor, &x, &results, NULL) > 0 ? tg_tensor_retain(results[0]) : NULL;
    tg_executor_set_tapes(executor, 1, tapes);
    tg_tensor *slope = derivative(tapes[1], executor, y, x);
    tg_executor_set_tapes(executor, 0, NULL);
    tg_tensor *curvature = derivative(tapes[0], executor, slope, x);
    if (curvature) ck_assert_double_eq(tg_tensor_get(curvature, 1), 6 * tg_tensor_get(x, 1));
    tg_tensor_release(curvature);
    tg_tensor_release(slope);
    tg_tensor_release(y);
    tg_error error;
    tg_error_set(&error, tg_executor_status(executor), "%s", tg_executor_error(executor));
    return error;
}

static tg_status tape_a_function(const tg_allocator *allocator, void *x) {
    tg_error error = {0};
    tg_tape *tapes[2] = {0};
    tg_executor *executor = tg_executor_create(
        TG_OPTIONS(tg_executor_options, .reference = true, .allocator = allocator, .memory_limit_bytes = 1 << 24),
        &error);
    const tg_function_options *options = TG_OPTIONS(tg_function_options, .allocator = allocator);
    tg_function *function = executor ? tg_function_create(cube, NULL, 1, options, &error) : NULL;
    for (int i = 0; i < TG_COUNT(tapes) && error.status == TG_OK; i++) {
        tapes[i] = tg_tape_create(false, allocator, &error);
        if (tapes[i]) tg_tape_watch(tapes[i], (tg_watched){x, NULL}, &error);
    }
    if (error.status == TG_OK) error = differentiate_twice(function, executor, tapes, x);
    for (int i = 0; i < TG_COUNT(tapes); i++) tg_tape_destroy(tapes[i]);
    tg_function_destroy(function);
    tg_executor_destroy(executor);
    return error.status;
}

START_TEST(tapes_over_a_traced_function_may_run_out) {
    tg_tensor *x = op_input_tensor(&op_inputs[0]);
    fail_each_allocation(tape_a_function, x);
    tg_tensor_release(x);
}
END_TEST

static tg_status execute_irregular_ops(const tg_allocator *allocator, void *text) {
    static const char *const ops[] = {"string_split", "string_to_number", "reduce_sum"};
    tg_error error = {0};
    tg_executor *executor = tg_executor_create(TG_OPTIONS(tg_executor_options, .allocator = allocator), &error);
    if (!executor) return error.status;
    tg_tensor *const *results = (tg_tensor *[]){text};
    for (int i = 0; i < TG_COUNT(ops) && results; i++)
        tg_execute(executor, ops[i], 1, &(tg_arg){.kind = TG_ARG_TENSOR, .as.tensor = results[0]}, &results);
    if (results) ck_assert_double_eq(tg_tensor_get(results[0], 0), 10);
    tg_error_set(&error, tg_executor_status(executor), "%s", tg_executor_error(executor));
    tg_executor_destroy(executor);
    return error.status;
}

START_TEST(ragged_and_string_results_may_run_out) {
    tg_tensor *text = tg_tensor_create_strings(1, (int64_t[]){2}, (const char *[]){"1 2 3", "4"}, NULL, NULL);
    fail_each_allocation(execute_irregular_ops, text);
    tg_tensor_release(text);
}
END_TEST

static tg_status export_freestanding(const tg_allocator *allocator, void *unused) {
    (void)unused;
    tg_graph *graph = parse("input x: f32[2]\noutput y = x * [2, 3]", allocator);
    tg_status status = tg_export(graph, "twice", TG_OPTIONS(tg_export_options, .freestanding = true), NULL);
    tg_graph_destroy(graph);
    ck_assert_int_eq(count_files(), status == TG_OK ? 2 : 0);
    remove("twice.h");
    remove("twice.o");
    return status;
}

START_TEST(a_freestanding_export_may_run_out) { fail_each_allocation(export_freestanding, NULL); }
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_test(tests, any_op_may_run_out);
    tcase_add_loop_test(tests, saving_loading_and_every_pass_may_run_out, 0, 2);
    tcase_add_loop_test(tests, a_context_that_ran_out_runs_again, 0, 2);
    tcase_add_test(tests, an_optimizer_and_seeds_may_run_out);
    tcase_add_test(tests, tapes_over_a_traced_function_may_run_out);
    tcase_add_test(tests, ragged_and_string_results_may_run_out);
    tcase_add_test(tests, a_freestanding_export_may_run_out);
}
