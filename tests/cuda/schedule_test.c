#include <stdlib.h>

#include "tests/codegen/schedule_cases.h"
#include "tests/cuda/archs.h"
#include "tests/support/test.h"

/* Without experiments sm_90 runs the schedules of sm_80, so only a full run takes it too. */
START_TEST(schedule_agrees_with_eager) {
    tg_compile_options options = gpu_options(_i / schedule_case_count());
    check_schedule_case(_i % schedule_case_count(), &options);
}
END_TEST

void add_tests(TCase *tests) {
    int arch_count = testing_in_full() || getenv("TENGRA_EXPERIMENTAL") ? ARCH_COUNT : ARCH_COUNT - 1;
    add_compiling_loop_test(tests, schedule_agrees_with_eager, 0, arch_count * schedule_case_count());
}
