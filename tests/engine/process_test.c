/* A long-lived process: one that forks, and one that compiles without end. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/engine/variable_cases.h"
#include "tests/support/process.h"

static bool compiles_and_runs(int factor) {
    tg_graph *g = tg_graph_create(NULL);
    tg_output(g, "y", tg_multiply(g, tg_input(g, "x", "i32[]"), tg_scalar(g, TG_I32, factor)));
    tg_program *program = tg_compile(g, NULL);
    tg_context *context = tg_context_create(program, TG_OPTIONS(tg_context_options, .threads = 1), NULL);
    tg_tensor *x = tg_tensor_create(TG_I32, 0, NULL, &(int32_t){3}, NULL, NULL);
    tg_context_set_input(context, "x", x);
    bool is_right = tg_context_run(context) == TG_OK && tg_tensor_get(tg_context_output(context, "y"), 0) == 3 * factor;
    tg_tensor_release(x);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(g);
    return is_right;
}

START_TEST(compiling_and_freeing_holds_memory_and_mappings_flat) {
    enum { WARMING = 20, SLACK_BYTES = 16 << 10 /* what malloc keeps at hand */ };
    int cycles = testing_in_full() ? 10000 : 150, wrong = 0;
    for (int i = 0; i < WARMING; i++) wrong += !compiles_and_runs(i);
    size_t bytes = heap_bytes();
    int mappings = count_mappings(), descriptors = count_descriptors();
    for (int i = 0; i < cycles; i++) wrong += !compiles_and_runs(WARMING + i);
    ck_assert_int_eq(wrong, 0);
    ck_assert_uint_le(heap_bytes(), bytes + SLACK_BYTES);
    ck_assert_int_le(count_mappings(), mappings);
    ck_assert_int_eq(count_descriptors(), descriptors);
}
END_TEST

enum { LENGTH = 1 << 18 };

static atomic_bool is_over;

static void *keep_compiling(void *unused) {
    while (!is_over) compiles_and_runs(2);
    return unused;
}

static void *keep_stepping(void *program) {
    tg_context *context = tg_context_create(program, TG_OPTIONS(tg_context_options, .threads = 1), NULL);
    while (!is_over) tg_context_run(context);
    tg_context_destroy(context);
    return NULL;
}

static bool steps_a_whole_variable(tg_context *context, tg_variable *steps) {
    double before = element_of(steps, 0);
    return element_of(steps, LENGTH - 1) == before && tg_context_run(context) == TG_OK &&
           element_of(steps, 0) == before + 1 && element_of(steps, LENGTH - 1) == before + 1;
}

START_TEST(a_child_runs_and_compiles_whatever_other_threads_were_doing) {
    enum { PATIENCE_SECONDS = 100 };
    tg_graph *graph = parse_graph("var steps: f32[262144] = 0\nassign(steps, steps + 1)");
    tg_program *program = tg_compile(graph, NULL);
    tg_context *context = tg_context_create(program, TG_OPTIONS(tg_context_options, .threads = 3), NULL);
    ck_assert(steps_a_whole_variable(context, tg_program_variable(program, 0)));
    pthread_t compiler, stepper;
    pthread_create(&compiler, NULL, keep_compiling, NULL);
    pthread_create(&stepper, NULL, keep_stepping, program);
    int status = 0;
    for (int forks = testing_in_full() ? 300 : 20; forks > 0 && !status; forks--) {
        pid_t child = fork();
        if (child == 0) {
            signal(SIGALRM, SIG_DFL);
            alarm(PATIENCE_SECONDS);
            bool works = steps_a_whole_variable(context, tg_program_variable(program, 0)) && compiles_and_runs(5);
            tg_context_destroy(context);
            _exit(!works);
        }
        if (waitpid(child, &status, 0) != child) status = -1;
    }
    is_over = true;
    pthread_join(compiler, NULL);
    pthread_join(stepper, NULL);
    ck_assert_int_eq(status, 0);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(graph);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, compiling_and_freeing_holds_memory_and_mappings_flat);
    tcase_add_test(tests, a_child_runs_and_compiles_whatever_other_threads_were_doing);
}
