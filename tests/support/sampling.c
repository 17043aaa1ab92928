#include <stdlib.h>

#include "tests/support/test.h"

bool testing_in_full(void) { return getenv("TENGRA_TEST_FULL") != NULL; }

void add_compiling_loop_test(TCase *tests, const TTest *test, int begin, int end) {
    enum { SAMPLE_STEP = 5 }; /* shares no factor with the counts of variants that tests take of each case */
    int step = TG_SANITIZED && !testing_in_full() ? SAMPLE_STEP : 1;
    for (int i = begin; i < end; i += step) tcase_add_loop_test(tests, test, i, i + 1);
}
