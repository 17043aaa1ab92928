/* The short form of `tools/dev soak`. */
#include <glob.h>
#include <stdio.h>

#include "tests/soak/experiment.h"
#include "tests/soak/shrink.h"
#include "tests/soak/writer.h"
#include "tests/support/test.h"

enum { SEEDS_PER_OP = 16, QUICK_GRAPHS = 40, SEED_STEP = 37 /* spreads few seeds over the registry */ };

START_TEST(every_op_is_reached_or_left_out_for_a_reason) {
    ck_assert_msg(!find_unknown_op(), "recipes.def names %s, which is no op", find_unknown_op());
    tg_error missed = {0};
    for (int op = 0; op < op_count(); op++) {
        bool is_reached = reason_to_leave_out(op_at(op)) != NULL;
        for (int turn = 0; turn < SEEDS_PER_OP && (!is_reached || testing_in_full()); turn++) {
            writing w;
            outcome o;
            write_script((uint64_t)turn * (uint64_t)op_count() + (uint64_t)op, true, &w);
            run_experiment(&w.workbench.script, false, &o);
            ck_assert_msg(!is_fault(&o), "%s%s", w.workbench.script.text, o.message);
            is_reached |= o.value_trials && w.step_count && w.steps[0].op == op;
        }
        if (!is_reached) tg_error_append(&missed, " %s", op_at(op)->name);
    }
    ck_assert_msg(!*missed.message, "these need a recipe in tests/soak/recipes.def:%s", missed.message);
}
END_TEST

START_TEST(compiled_code_agrees_with_the_evaluator) {
    writing w;
    outcome o;
    write_script((uint64_t)_i * (testing_in_full() ? 1 : SEED_STEP), false, &w);
    run_experiment(&w.workbench.script, true, &o);
    if (o.verdict != AGREED) fputs(w.workbench.script.text, stderr);
    ck_assert_msg(o.verdict == AGREED, "trial %d: %s", o.trial, o.message);
}
END_TEST

START_TEST(what_was_found_stays_fixed) {
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/tests/soak/found/*.tg", source_folder());
    glob_t files;
    ck_assert_int_eq(glob(pattern, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        script s;
        outcome o;
        ck_assert(script_read(&s, files.gl_pathv[i]));
        run_experiment(&s, true, &o);
        ck_assert_msg(o.verdict == AGREED, "%s, trial %d: %s", files.gl_pathv[i], o.trial, o.message);
    }
    globfree(&files);
}
END_TEST

static bool builds_a_tanh(void *user, const script *candidate) {
    (void)user;
    outcome o;
    run_experiment(candidate, false, &o);
    return o.value_trials && strstr(candidate->text, "tanh");
}

START_TEST(the_shrinker_keeps_only_what_a_fault_needs) {
    script s = {0};
    script_printf(&s, "# seed 65 cpu native\ninput v0: f32[n65, 9]\ninput v1: f32[9, 33] # constant\n"
                      "v2 = v0 @ v1 # f32[n65, 33]\nv3 = tanh(v2) # f32[n65, 33]\nv4 = exp(v0) # f32[n65, 9]\n"
                      "output v3\noutput v4\n");
    shrink(&s, builds_a_tanh, NULL, 100);
    ck_assert_str_eq(s.text, "# seed 65 cpu native\ninput v2: f32[1, 1]\nv3 = tanh(v2) # f32[1, 1]\noutput v3\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_op_is_reached_or_left_out_for_a_reason);
    tcase_add_test(tests, what_was_found_stays_fixed);
    tcase_add_test(tests, the_shrinker_keeps_only_what_a_fault_needs);
    add_compiling_loop_test(tests, compiled_code_agrees_with_the_evaluator, 0,
                            testing_in_full() ? 2 * op_count() : QUICK_GRAPHS);
}
