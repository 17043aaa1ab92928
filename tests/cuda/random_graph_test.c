#include "tests/codegen/random_experiment.h"
#include "tests/cuda/archs.h"

START_TEST(every_way_to_run_a_graph_agrees) {
    tg_compile_options options = gpu_options(_i);
    run_random_experiment(_i, (tg_compile_settings){.device = options.device, .arch = options.arch});
}
END_TEST

void add_tests(TCase *tests) {
    seed_range seeds = seeds_to_run(60, 1500);
    add_compiling_loop_test(tests, every_way_to_run_a_graph_agrees, seeds.begin, seeds.end);
}
