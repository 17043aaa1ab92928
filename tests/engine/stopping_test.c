/* Calls that are cancelled, and calls that meet their memory limit. */
#include <pthread.h>

#include "engine/typed.h"
#include "tests/engine/variable_cases.h"
#include "tests/support/allocators.h"

static tg_context *start(const char *text, bool eager, const tg_context_options *options) {
    tg_graph *graph = parse_graph(text);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = eager));
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_context *context = tg_context_create(program, options, NULL);
    ck_assert_ptr_nonnull(context);
    tg_program_release(program);
    tg_graph_destroy(graph);
    return context;
}

static tg_status run_with(tg_context *context, int64_t n) {
    tg_tensor *count = tg_tensor_create(TG_I64, 0, NULL, &n, NULL, NULL);
    tg_context_set_input(context, "n", count);
    tg_tensor_release(count);
    return tg_context_run(context);
}

static tg_variable *give_variable(tg_context *context, const char *name, int64_t count) {
    tg_variable *variable = create_zeros(count, name);
    ck_assert_int_eq(tg_context_set_variable(context, name, variable), TG_OK);
    return variable;
}

/* ---- Cancelling ---- */

typedef struct stopper {
    pthread_t caller;
    int asked, stops_at; /* 0 is never */
} stopper;

static bool should_stop(void *user) {
    stopper *s = user;
    ck_assert(pthread_equal(pthread_self(), s->caller));
    return ++s->asked == s->stops_at;
}

static void in_turn(void *user, int count, void (*task)(void *, int), void *argument) {
    (void)user;
    for (int i = 0; i < count; i++) task(argument, i);
}

/* With the larger n, one kernel that needs little memory would take hours. */
static const char endless_kernel[] = "input n: i64[]\n"
                                     "var runs: f32[1] = 0\n"
                                     "assign_add(runs, [1])\n"
                                     "x = cast(range(n), f32)\n"
                                     "output y = reduce_sum(tanh(expand_dims(x, 1) * x), 1)";

START_TEST(one_long_kernel_is_cancelled_and_assigns_nothing) {
    stopper s = {pthread_self(), .stops_at = 3};
    tg_context *context =
        start(endless_kernel, false,
              TG_OPTIONS(tg_context_options, .threads = _i ? 3 : 1, .parallel_for = _i == 2 ? in_turn : NULL,
                         .should_stop = should_stop, .should_stop_user = &s));
    tg_variable *runs = give_variable(context, "runs", 1);
    ck_assert_int_eq(run_with(context, 3000000), TG_CANCELLED);
    ck_assert_str_eq(tg_context_error(context), "the run was cancelled");
    ck_assert_ptr_null(tg_context_output(context, "y"));
    ck_assert_double_eq(element_of(runs, 0), 0);
    ck_assert_int_eq(run_with(context, 2), TG_OK);
    ck_assert_double_eq_tol(tg_tensor_get(tg_context_output(context, "y"), 1), 0.761594, 1e-6);
    ck_assert_double_eq(element_of(runs, 0), 1);
    tg_context_destroy(context);
    tg_variable_release(runs);
}
END_TEST

START_TEST(being_watched_changes_no_result) {
    stopper s = {pthread_self(), .stops_at = 0};
    tg_context *plain = start(endless_kernel, false, TG_OPTIONS(tg_context_options, .threads = 1));
    tg_context *watched =
        start(endless_kernel, false,
              TG_OPTIONS(tg_context_options, .threads = _i ? 3 : 1, .parallel_for = _i == 2 ? in_turn : NULL,
                         .should_stop = should_stop, .should_stop_user = &s));
    ck_assert(run_with(plain, 4000) == TG_OK && run_with(watched, 4000) == TG_OK && s.asked > 0);
    const tg_tensor *want = tg_context_output(plain, "y"), *got = tg_context_output(watched, "y");
    ck_assert(memcmp(tg_tensor_data(got), tg_tensor_data(want), tg_tensor_size_bytes(want)) == 0);
    tg_context_destroy(plain);
    tg_context_destroy(watched);
}
END_TEST

static bool always(void *user) { return !user; }

/* The first update is too small to be asked about, and the second is not. */
START_TEST(updates_in_place_are_all_or_none) {
    enum { LARGE = 1 << 23 };
    tg_context *context = start("var a: f32[1] = 0\nvar b: f32[8388608] = 0\n"
                                "assign_add(a, [1])\nassign(b, exp(sin(b)))",
                                false, TG_OPTIONS(tg_context_options, .should_stop = always));
    tg_variable *a = give_variable(context, "a", 1), *b = give_variable(context, "b", LARGE);
    const void *address = address_of(b);
    double runs = tg_context_run(context) == TG_OK;
    ck_assert(element_of(a, 0) == runs && element_of(b, 0) == runs && element_of(b, LARGE - 1) == runs);
    ck_assert_ptr_eq(address_of(b), address);
    tg_context_destroy(context);
    tg_variable_release(a);
    tg_variable_release(b);
}
END_TEST

static tg_arg tensor_arg(tg_tensor *tensor) { return (tg_arg){.kind = TG_ARG_TENSOR, .as.tensor = tensor}; }

START_TEST(an_eager_op_is_cancelled) {
    stopper s = {pthread_self(), .stops_at = 1};
    tg_executor *executor = tg_executor_create(
        TG_OPTIONS(tg_executor_options, .reference = _i, .should_stop = should_stop, .user = &s), NULL);
    tg_tensor *x = tg_tensor_create(TG_F32, 2, (int64_t[]){2000, 2000}, NULL, NULL, NULL);
    ck_assert_int_eq(tg_execute(executor, "matmul", TG_ARGS(tensor_arg(x), tensor_arg(x)), NULL), -1);
    ck_assert_int_eq(tg_executor_status(executor), TG_CANCELLED);
    ck_assert_int_eq(tg_execute(executor, "add", TG_ARGS(tg_give_int(1), tg_give_int(2)), NULL), 1);
    tg_tensor_release(x);
    tg_executor_destroy(executor);
}
END_TEST

/* ---- Memory limits ---- */

enum { LIMIT_BYTES = 1 << 20, WORDS = LIMIT_BYTES / sizeof(int64_t) };

START_TEST(a_run_stays_within_its_limit) {
    allocation_counts counts = {0};
    tg_allocator allocator = counting_allocator(&counts);
    tg_context *context =
        start("input n: i64[]\nvar runs: f32[1] = 0\nassign_add(runs, [1])\noutput y = sort(-range(n))[0]", _i,
              TG_OPTIONS(tg_context_options, .allocator = &allocator, .memory_limit_bytes = LIMIT_BYTES));
    tg_variable *runs = give_variable(context, "runs", 1);
    int successes = 0;
    for (int64_t n = INT64_C(1) << 31; n > 1000; n /= 2) {
        tg_status status = run_with(context, n);
        successes += status == TG_OK;
        ck_assert(status == TG_OK ? n < WORDS : status == TG_OUT_OF_MEMORY && n > WORDS / 16);
        assert_contains(tg_context_error(context), status == TG_OK ? "" : "over the memory limit of 1048576 bytes");
        if (status == TG_OK) ck_assert_double_eq(tg_tensor_get(tg_context_output(context, "y"), 0), (double)(1 - n));
        ck_assert_double_eq(element_of(runs, 0), successes);
    }
    ck_assert_uint_le(counts.most_bytes, LIMIT_BYTES + 64); /* the count itself is outside */
    tg_context_destroy(context);
    tg_variable_release(runs);
    ck_assert_uint_eq(counts.live_bytes, 0);
}
END_TEST

START_TEST(an_output_counts_while_it_is_held_and_outlives_the_limit) {
    tg_context *context = start("input n: i64[]\noutput y = range(n)", false,
                                TG_OPTIONS(tg_context_options, .threads = 1, .memory_limit_bytes = LIMIT_BYTES));
    ck_assert_int_eq(run_with(context, WORDS * 2 / 3), TG_OK);
    tg_tensor *held = tg_tensor_retain(tg_context_output(context, "y"));
    ck_assert_int_eq(run_with(context, WORDS * 2 / 3), TG_OUT_OF_MEMORY);
    tg_tensor_release(held);
    ck_assert_int_eq(run_with(context, WORDS * 2 / 3), TG_OK);
    held = tg_tensor_retain(tg_context_output(context, "y"));
    tg_context_destroy(context);

    tg_variable *variable = tg_variable_create(held, "v", NULL);
    tg_graph *g = tg_graph_create(NULL);
    tg_assign(g, variable, tg_reverse(g, tg_read_variable(g, variable), TG_INTS(0)));
    tg_program *program = tg_compile(g, NULL);
    context = tg_context_create(program, NULL, NULL);
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(g);
    tg_variable_release(variable);
    tg_tensor_release(held);
}
END_TEST

START_TEST(an_executor_stays_within_its_limit) {
    tg_executor *executor =
        tg_executor_create(TG_OPTIONS(tg_executor_options, .reference = _i, .memory_limit_bytes = LIMIT_BYTES), NULL);
    ck_assert_int_eq(tg_execute(executor, "range", TG_ARGS(tg_give_int(LIMIT_BYTES)), NULL), -1);
    assert_contains(tg_executor_error(executor), "over the memory limit");
    for (int round = 0; round < 20; round++) {
        int count = tg_execute(executor, "range", TG_ARGS(tg_give_int(WORDS / 8)), NULL);
        ck_assert_msg(count == 1, "%s", tg_executor_error(executor));
    }
    tg_executor_destroy(executor);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, one_long_kernel_is_cancelled_and_assigns_nothing, 0, 3);
    tcase_add_loop_test(tests, being_watched_changes_no_result, 0, 3);
    tcase_add_test(tests, updates_in_place_are_all_or_none);
    tcase_add_loop_test(tests, an_eager_op_is_cancelled, 0, 2);
    tcase_add_loop_test(tests, a_run_stays_within_its_limit, 0, 2);
    tcase_add_test(tests, an_output_counts_while_it_is_held_and_outlives_the_limit);
    tcase_add_loop_test(tests, an_executor_stays_within_its_limit, 0, 2);
}
