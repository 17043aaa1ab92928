#include "tests/engine/variable_cases.h"

#include <pthread.h>
#include <stdio.h>

#include "tests/support/allocators.h"

static const char *device;

tg_variable *create_zeros(int64_t count, const char *name) {
    tg_tensor *zeros = tg_tensor_create(TG_F32, 1, &count, NULL, NULL, NULL);
    tg_variable *variable = tg_variable_create(zeros, name, NULL);
    tg_tensor_release(zeros);
    return variable;
}

double element_of(tg_variable *variable, int64_t position) {
    tg_tensor *tensor = tg_variable_get(variable);
    double element = tg_tensor_get(tensor, position);
    tg_tensor_release(tensor);
    return element;
}

const void *address_of(tg_variable *variable) {
    tg_tensor *tensor = tg_variable_get(variable);
    const void *address = tg_tensor_data(tensor);
    tg_tensor_release(tensor);
    return address;
}

tg_graph *parse_graph(const char *text) {
    tg_graph *graph = tg_graph_create(NULL);
    ck_assert_msg(tg_graph_parse(graph, "case.tg", text) == TG_OK, "%s", tg_graph_error(graph));
    return graph;
}

tg_variable *variable_named(const tg_program *program, const char *name) {
    for (int i = 0; i < tg_program_variable_count(program); i++)
        if (!strcmp(tg_program_variable_port(program, i)->name, name)) return tg_program_variable(program, i);
    ck_abort_msg("there is no variable %s", name);
}

static tg_program *compile(const char *text, bool interpreted) {
    tg_graph *graph = parse_graph(text);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .verify = true, .eager = interpreted,
                                                       .device = interpreted ? NULL : device));
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_graph_destroy(graph);
    return program;
}

static void run(tg_context *context) {
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
}

static void assert_equal_elements(const tg_tensor *got, const tg_tensor *wanted) {
    ck_assert_int_eq(tg_tensor_element_count(got), tg_tensor_element_count(wanted));
    for (int64_t i = 0; i < tg_tensor_element_count(got); i++)
        ck_assert_double_eq(tg_tensor_get(got, i), tg_tensor_get(wanted, i));
}

static const char start[] =
    "var w: f32[7, 7] = 1\nvar m: f32[7, 7] = 2\nvar t: i32[] = 0\ng = reshape(range(49.0), [7, 7])\n";

static const struct {
    const char *text;
    bool in_place; /* for w */
} updates[] = {
    {"assign_add(w, g)", true},
    {"assign(w, g)", false},
    {"assign_add(t, 1)\nassign(m, m * 0.5 + g)\nassign_sub(w, m / sqrt(cast(t, f32) + g))", true},
    {"old = w * 3\nassign_add(w, g)\noutput y = old + w", true},
    {"old = read_variable(w)\nassign_add(w, g)\noutput y = reduce_sum(old * g)", true},
    {"assign_add(w, g)\noutput y = gather(g, t)\nassign_add(t, 1)", true},
    {"assign_add(w, g)\noutput y = reduce_sum(w @ w)\nassign(w, w * 2)", true},
    {"scatter_add(w, [t], gather(w, [t + 1]) + gather(g, [2]))\nassign_add(t, 1)", true},
    {"assign_index(w, [t], gather(g, 3))\nscatter_mul(w, [0, 0], 3)\nassign_add(t, 1)", true},
    {"assign(w, transpose(w) * 2 + g)", false},
    {"assign(w, w + reverse(w, [1]) * g)", false},
    {"assign(w, w + slice(w, [0, 0], [1, 7]) + g)", false},
    {"assign(w, w @ g)", false},
    {"old = read_variable(w)\nassign_add(w, g)\noutput y = old @ w", false},
    {"assign_add(w, g)\noutput y = gather(g, cast(reduce_min(w), i32))", false},
};

/* The interpreter never writes in place. */
START_TEST(an_update_is_in_place_only_where_that_cannot_be_seen) {
    char text[512];
    snprintf(text, sizeof text, "%s%s", start, updates[_i].text);
    tg_program *programs[] = {compile(text, false), compile(text, true)};
    tg_context *contexts[] = {tg_context_create(programs[0], NULL, NULL), tg_context_create(programs[1], NULL, NULL)};
    tg_variable *w = variable_named(programs[0], "w");
    for (int round = 0; round < 3; round++) {
        const void *before = address_of(w);
        for (int i = 0; i < 2; i++) run(contexts[i]);
        if (round > 0) ck_assert_int_eq(address_of(w) == before, updates[_i].in_place);
        assert_equal_elements(tg_context_output(contexts[0], "y"), tg_context_output(contexts[1], "y"));
        for (int i = 0; i < tg_program_variable_count(programs[0]); i++) {
            tg_tensor *got = tg_variable_get(tg_program_variable(programs[0], i));
            tg_tensor *wanted = tg_variable_get(tg_program_variable(programs[1], i));
            assert_equal_elements(got, wanted);
            tg_tensor_release(got);
            tg_tensor_release(wanted);
        }
    }
    ck_assert_int_eq(tg_variable_gpu(w), device ? 0 : -1);
    for (int i = 0; i < 2; i++) {
        tg_context_destroy(contexts[i]);
        tg_program_release(programs[i]);
    }
}
END_TEST

START_TEST(what_was_read_and_what_was_lent_never_change) {
    tg_program *program = compile("var w: f32[3] = 1\nassign(w, w * 2)", false);
    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_variable *w = variable_named(program, "w");
    float lent[] = {3, 3, 3};
    tg_tensor *wrapped = tg_tensor_wrap(TG_F32, 1, (int64_t[]){3}, lent, NULL, NULL, NULL, NULL);
    tg_variable_set(w, wrapped, NULL);
    tg_tensor_release(wrapped);
    run(context);
    tg_tensor *read = tg_variable_get(w);
    run(context);
    run(context);
    tg_context_destroy(context);
    ck_assert(lent[2] == 3 && tg_tensor_get(read, 2) == 6 && element_of(w, 2) == 24);
    tg_tensor_release(read);
    tg_program_release(program);
}
END_TEST

static const char *const failures[] = {"output y = gather(w, t)", "output y = reshape(range(t), [2])",
                                       "output y = gather(w, cast(reduce_sum(w), i32))"};

START_TEST(a_failed_run_assigns_nothing) {
    char text[256];
    snprintf(text, sizeof text, "var w: f32[3] = 1\nvar t: i32[] = 4\nassign(w, w * 2)\nassign_add(t, 1)\n%s",
             failures[_i / 2]);
    tg_program *program = compile(text, _i % 2);
    tg_context *context = tg_context_create(program, NULL, NULL);
    for (int round = 0; round < 2; round++) ck_assert_int_eq(tg_context_run(context), TG_INVALID_ARGUMENT);
    ck_assert(element_of(variable_named(program, "w"), 0) == 1 && element_of(variable_named(program, "t"), 0) == 4);
    tg_context_destroy(context);
    tg_program_release(program);
}
END_TEST

START_TEST(a_warm_run_allocates_nothing) {
    allocation_counts counts = {0};
    tg_allocator allocator = counting_allocator(&counts);
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = &allocator));
    tg_graph_parse(
        graph, "case.tg",
        "var w: f32[9] = 1\nvar r: f32[9] = 1\nvar g: i64[3] = 0\nassign_add(w, r * random_uniform([9], g))");
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .device = device));
    tg_context *context = tg_context_create(program, TG_OPTIONS(tg_context_options, .allocator = &allocator), NULL);
    for (int round = 0; round < 2; round++) run(context);
    long warm = counts.requests;
    for (int round = 0; round < 3; round++) run(context);
    ck_assert_int_eq(counts.requests, warm);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(graph);
    ck_assert_uint_eq(counts.live_bytes, 0);
}
END_TEST

enum { THREADS = 3, ROUNDS = 200 };

static void *run_many(void *program) {
    tg_context *context = tg_context_create(program, NULL, NULL);
    for (int round = 0; round < ROUNDS; round++) tg_context_run(context);
    tg_context_destroy(context);
    return NULL;
}

START_TEST(threads_lose_no_update) {
    tg_program *program =
        compile("var a: i32[2] = 0\nvar b: i32[2] = 0\nassign_add(a, [1, 1])\nassign(b, reverse(b, [0]) + 2)", false);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, run_many, program);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    ck_assert_double_eq(element_of(variable_named(program, "a"), 1), THREADS * ROUNDS);
    ck_assert_double_eq(element_of(variable_named(program, "b"), 1), 2 * THREADS * ROUNDS);
    tg_program_release(program);
}
END_TEST

START_TEST(one_eager_kernel_updates_a_row_of_any_variable_in_place) {
    tg_executor *executor = tg_executor_create(TG_OPTIONS(tg_executor_options, .device = device), NULL);
    tg_variable *variables[] = {create_zeros(9000, NULL), create_zeros(9000, NULL)};
    for (int round = 0; round < 6; round++) {
        tg_variable *variable = variables[round % 2];
        const void *before = address_of(variable);
        tg_arg arguments[] = {{.kind = TG_ARG_VARIABLE, .as.variable = variable},
                              {.kind = TG_ARG_INT, .as.integer = 77},
                              {.kind = TG_ARG_FLOAT, .as.real = round}};
        ck_assert_msg(tg_execute(executor, "scatter_add", 3, arguments, NULL) == 0, "%s", tg_executor_error(executor));
        if (round >= 2) ck_assert_ptr_eq(address_of(variable), before);
    }
    ck_assert(element_of(variables[0], 77) == 6 && element_of(variables[1], 77) == 9);
    for (int i = 0; i < 2; i++) tg_variable_release(variables[i]);
    tg_executor_destroy(executor);
}
END_TEST

/* Rows of these lengths start at each place within a block, and the counter carries. */
static const char *const draws[] = {
    "random_uniform([1003], g)",
    "random_uniform([9, 37], g) * range(37.0)",
    "random_uniform([9, 37], g, dtype=f64) * range(37, dtype=f64)",
    "transpose(random_uniform([9, 37], g, 0, 1000, i32))",
    "reduce_max(random_uniform([9, 70], g, dtype=f16), 1)",
    "random_shuffle(range(300), g)",
};

START_TEST(vectors_draw_the_words_that_the_evaluator_does) {
    char text[256];
    snprintf(text, sizeof text, "var g: i64[3] = [-20, 5, -7]\noutput y = %s", draws[_i]);
    tg_context *contexts[2];
    for (int i = 0; i < 2; i++) {
        tg_program *program = compile(text, i);
        run(contexts[i] = tg_context_create(program, NULL, NULL));
        tg_program_release(program);
    }
    assert_equal_elements(tg_context_output(contexts[0], "y"), tg_context_output(contexts[1], "y"));
    for (int i = 0; i < 2; i++) tg_context_destroy(contexts[i]);
}
END_TEST

void add_variable_cases(TCase *tests, const char *on_device) {
    device = on_device;
    tcase_add_loop_test(tests, an_update_is_in_place_only_where_that_cannot_be_seen, 0, TG_COUNT(updates));
    tcase_add_test(tests, what_was_read_and_what_was_lent_never_change);
    tcase_add_loop_test(tests, a_failed_run_assigns_nothing, 0, 2 * TG_COUNT(failures));
    tcase_add_test(tests, a_warm_run_allocates_nothing);
    tcase_add_test(tests, threads_lose_no_update);
    tcase_add_test(tests, one_eager_kernel_updates_a_row_of_any_variable_in_place);
    tcase_add_loop_test(tests, vectors_draw_the_words_that_the_evaluator_does, 0, TG_COUNT(draws));
}
