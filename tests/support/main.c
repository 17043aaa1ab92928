#include <stdlib.h>

#include "tests/support/test.h"

enum { QUICK_TIMEOUT_SECONDS = 300, FULL_TIMEOUT_SECONDS = 3600 };

bool testing_in_full(void) { return getenv("TENGRA_TEST_FULL") != NULL; }

void add_compiling_loop_test(TCase *tests, const TTest *test, int begin, int end) {
    enum { SAMPLE_STEP = 5 }; /* shares no factor with the counts of variants that tests take of each case */
    int step = TG_SANITIZED && !testing_in_full() ? SAMPLE_STEP : 1;
    for (int i = begin; i < end; i += step) tcase_add_loop_test(tests, test, i, i + 1);
}

int main(int argc, char **argv) {
    setenv("TENGRA_CACHE", "off", true);
    Suite *suite = suite_create(argc ? argv[0] : "tests");
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, testing_in_full() ? FULL_TIMEOUT_SECONDS : QUICK_TIMEOUT_SECONDS);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
