/* All that threads may share, used at once. `tools/dev races` runs this under ThreadSanitizer. */
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/typed.h"
#include "tests/engine/scratch_files.h"
#include "tests/engine/variable_cases.h"

enum { THREADS = 4, SIDE = 96 };

static atomic_int mistakes;
#define EXPECT(condition) (mistakes += !(condition) && fprintf(stderr, "line %d: %s\n", __LINE__, #condition))

static void on_all_threads(void *(*body)(void *), void *shared) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) ck_assert_int_eq(pthread_create(&threads[i], NULL, body, shared), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    ck_assert_int_eq(mistakes, 0);
}

static tg_tensor *ones(int64_t rows) {
    tg_tensor *tensor = tg_tensor_create(TG_F32, 2, (int64_t[]){rows, SIDE}, NULL, NULL, NULL);
    for (int i = 0; i < rows * SIDE; i++) ((float *)tg_tensor_data(tensor))[i] = 1;
    return tensor;
}

static bool never(void *user) { return user; }

static tg_context *create_context(tg_program *program, tg_tensor *x) {
    tg_context *context = tg_context_create(
        program, TG_OPTIONS(tg_context_options, .threads = 3, .should_stop = never, .memory_limit_bytes = 1 << 26),
        NULL);
    tg_context_set_input(context, "x", x);
    return context;
}

static void *compile_and_run(void *weights) {
    tg_tensor *x = ones(SIDE);
    for (int round = 1; round <= 2; round++) {
        tg_graph *g = tg_graph_create(NULL);
        tg_value product = tg_matmul(g, tg_input(g, "x", "f32[n, 96]"), tg_constant(g, weights));
        tg_output(g, "y", tg_multiply(g, product, tg_scalar(g, TG_F32, round)));
        tg_program *program = tg_compile(g, NULL);
        tg_graph_destroy(g);
        tg_context *context = create_context(program, x);
        tg_program_release(program);
        EXPECT(tg_context_run(context) == TG_OK && tg_tensor_get(tg_context_output(context, "y"), 5) == SIDE * round);
        tg_context_destroy(context);
    }
    tg_tensor_release(x);
    return NULL;
}

START_TEST(threads_compile_with_one_constant_and_one_cache) {
    char *here = getcwd(NULL, 0);
    setenv("XDG_CACHE_HOME", here, true);
    free(here);
    unsetenv("TENGRA_CACHE");
    tg_tensor *weights = ones(SIDE);
    on_all_threads(compile_and_run, weights);
    on_all_threads(compile_and_run, weights);
    tg_tensor_release(weights);
    glob_t entries = {0};
    glob("tengra/programs/*", 0, NULL, &entries);
    ck_assert_uint_eq(entries.gl_pathc, 2);
    for (size_t i = 0; i < entries.gl_pathc; i++) remove(entries.gl_pathv[i]);
    globfree(&entries);
    remove("tengra/programs");
}
END_TEST

enum { RUNS = 25 };

static tg_tensor *_Atomic passed_on;

static void *run_and_read(void *program) {
    tg_tensor *x = ones(INT64_C(8) * SIDE);
    tg_context *context = create_context(program, x);
    for (int run = 0; run < RUNS; run++) {
        EXPECT(tg_context_run(context) == TG_OK && tg_tensor_get(tg_context_output(context, "y"), 0) == SIDE);
        tg_tensor_release(atomic_exchange(&passed_on, tg_tensor_retain(tg_context_output(context, "y"))));
        tg_tensor *total = tg_variable_get(tg_program_variable(program, 0));
        EXPECT(tg_tensor_get(total, 0) == tg_tensor_get(total, SIDE - 1));
        tg_tensor_release(total);
    }
    tg_context_destroy(context);
    tg_tensor_release(x);
    return NULL;
}

/* Its routines are C, so the sanitizer sees what the pool's workers write. */
START_TEST(threads_share_a_program_a_variable_and_a_profile) {
    tg_graph *graph = parse_graph("input x: f32[n, 96]\nvar total: f32[96] = 0\nassign_add(total, x[0])\n"
                                  "output y = string_to_number(as_string(sort(reduce_sum(x, 1))))");
    tg_profile *profile = _i ? tg_profile_create(TG_OPTIONS(tg_profile_options, .skip_limits = true), NULL) : NULL;
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .profile = profile));
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    on_all_threads(run_and_read, program);
    ck_assert_double_eq(element_of(tg_program_variable(program, 0), 0), THREADS * RUNS);
    if (profile) ck_assert_int_eq(tg_profile_read(profile, NULL)->runs, (int64_t)THREADS * RUNS);
    tg_tensor_release(passed_on);
    tg_program_release(program);
    tg_profile_destroy(profile);
    tg_graph_destroy(graph);
}
END_TEST

typedef struct eager_state {
    tg_function *function;
    tg_variable *count;
    tg_seeds *seeds;
} eager_state;

static void sum_of_squares(tg_graph *g, void *unused, int count, const tg_value *x) {
    (void)unused, (void)count;
    tg_output(g, "y", tg_reduce_sum(g, tg_square(g, x[0]), TG_ALL_AXES, false));
}

static void differentiate(tg_function *function, tg_executor *executor, tg_tensor *x) {
    tg_tape *tape = tg_tape_create(false, NULL, NULL);
    tg_watched source = {x, NULL};
    tg_tape_watch(tape, source, NULL);
    tg_executor_set_tapes(executor, 1, &tape);
    tg_tensor *const *results, *gradient = NULL;
    int count = tg_function_call(function, executor, &x, &results, NULL);
    tg_executor_set_tapes(executor, 0, NULL);
    if (count == 1) tg_tape_gradients(tape, executor, 1, &(tg_watched){results[0], NULL}, NULL, 1, &source, &gradient);
    EXPECT(tg_tensor_get(gradient, 0) == 2);
    tg_tensor_release(gradient);
    tg_tape_destroy(tape);
}

static void *trace_draw_and_count(void *argument) {
    const eager_state *shared = argument;
    tg_executor *executor = tg_executor_create(TG_OPTIONS(tg_executor_options, .threads = 2), NULL);
    for (int run = 0; run < RUNS; run++) {
        tg_tensor *x = ones(2 + run % 3);
        differentiate(shared->function, executor, x);
        tg_tensor_release(x);
        tg_variable *state = tg_seeds_for_call(shared->seeds, "random_normal", TG_F32, &(int64_t){1}, NULL);
        EXPECT(tg_execute(executor, "random_normal", TG_ARGS(tg_give_ints(TG_INTS(3)), tg_give_variable(state)),
                          NULL) == 1);
        tg_variable_release(state);
        tg_arg one = tg_give_ints(TG_INTS(1));
        EXPECT(tg_execute(executor, "assign_add", TG_ARGS(tg_give_variable(shared->count), one), NULL) >= 0);
    }
    tg_executor_destroy(executor);
    return NULL;
}

START_TEST(executors_share_a_function_a_variable_and_seeds) {
    eager_state shared = {tg_function_create(sum_of_squares, NULL, 1, NULL, NULL), create_zeros(1, "count"),
                          tg_seeds_create(NULL, NULL)};
    on_all_threads(trace_draw_and_count, &shared);
    ck_assert_double_eq(element_of(shared.count, 0), THREADS * RUNS);
    tg_function_destroy(shared.function);
    tg_variable_release(shared.count);
    tg_seeds_destroy(shared.seeds);
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_test(tests, threads_compile_with_one_constant_and_one_cache);
    tcase_add_loop_test(tests, threads_share_a_program_a_variable_and_a_profile, 0, 2);
    tcase_add_test(tests, executors_share_a_function_a_variable_and_seeds);
}
