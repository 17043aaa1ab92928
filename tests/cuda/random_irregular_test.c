#include "tests/codegen/random_experiment.h"
#include "tests/codegen/random_irregular.h"
#include "tests/cuda/archs.h"

START_TEST(a_gpu_agrees_with_a_padded_grid) { run_irregular_experiment(_i, gpu_options(_i)); }
END_TEST

START_TEST(balanced_segments_agree_with_a_padded_grid) {
    tg_compile_options options = gpu_options(testing_in_full() ? _i : ARCH_COUNT - 1);
    options.experimental = "segments";
    run_irregular_experiment(_i, options);
}
END_TEST

void add_tests(TCase *tests) {
    seed_range seeds = seeds_to_run(3, 60);
    add_compiling_loop_test(tests, a_gpu_agrees_with_a_padded_grid, seeds.begin, seeds.end);
    add_compiling_loop_test(tests, balanced_segments_agree_with_a_padded_grid, seeds.begin, seeds.end);
}
