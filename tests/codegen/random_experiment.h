/* Holds eager, unfused and fused code to the same answers on a random graph, with every buffer ending at a guard page.
 */
#ifndef TG_TESTS_CODEGEN_RANDOM_EXPERIMENT_H
#define TG_TESTS_CODEGEN_RANDOM_EXPERIMENT_H

#include "codegen/compile.h"
#include "tests/support/test.h"

void run_random_experiment(int seed, tg_compile_settings settings);

typedef struct seed_range {
    int begin, end;
} seed_range;

/* TENGRA_TEST_SEED=7 or TENGRA_TEST_SEED=100-199 chooses others. */
seed_range seeds_to_run(int quick_count, int full_count);

#endif
