#include "tests/codegen/random_experiment.h"
#include "tests/codegen/random_irregular.h"

START_TEST(the_evaluator_agrees_with_a_padded_grid) {
    run_irregular_experiment(_i, *TG_OPTIONS(tg_compile_options, .eager = true));
}
END_TEST

START_TEST(fused_code_agrees) { run_irregular_experiment(_i, *TG_OPTIONS(tg_compile_options, .disable = NULL)); }
END_TEST

START_TEST(unfused_code_agrees) { run_irregular_experiment(_i, *TG_OPTIONS(tg_compile_options, .disable = "fuse")); }
END_TEST

void add_tests(TCase *tests) {
    seed_range eager = seeds_to_run(45, 1000), fused = seeds_to_run(6, 300), unfused = seeds_to_run(3, 100);
    tcase_add_loop_test(tests, the_evaluator_agrees_with_a_padded_grid, eager.begin, eager.end);
    tcase_add_loop_test(tests, fused_code_agrees, fused.begin, fused.end);
    tcase_add_loop_test(tests, unfused_code_agrees, unfused.begin, unfused.end);
}
