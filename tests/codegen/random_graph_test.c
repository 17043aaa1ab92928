#include "tests/codegen/random_experiment.h"

static const char *cpu_for(int seed) {
#ifdef __x86_64__
    if (seed % 4 == 3) return "x86-64";
#endif
    (void)seed;
    return "native";
}

START_TEST(every_way_to_run_a_graph_agrees) { run_random_experiment(_i, (tg_compile_settings){.cpu = cpu_for(_i)}); }
END_TEST

void add_tests(TCase *tests) {
    seed_range seeds = seeds_to_run(150, 5000);
    add_compiling_loop_test(tests, every_way_to_run_a_graph_agrees, seeds.begin, seeds.end);
}
