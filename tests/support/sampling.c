#include <stdlib.h>

#include "tests/support/test.h"

bool testing_in_full(void) { return getenv("TENGRA_TEST_FULL") != NULL; }

/* With TENGRA_TEST_SHARD=I/N, N processes share the cases, and this is the Ith. */
static bool is_in_shard(int index) {
    char *slash = getenv("TENGRA_TEST_SHARD");
    long shard = slash ? strtol(slash, &slash, 10) : 0, count = slash && *slash ? strtol(slash + 1, NULL, 10) : 0;
    return count < 1 || index % count == shard - 1;
}

void add_compiling_loop_test(TCase *tests, const TTest *test, int begin, int end) {
    enum { SAMPLE_STEP = 5 }; /* shares no factor with the counts of variants that tests take of each case */
    int step = TG_SANITIZED && !testing_in_full() ? SAMPLE_STEP : 1;
    for (int i = begin; i < end; i += step)
        if (is_in_shard(i)) tcase_add_loop_test(tests, test, i, i + 1);
}
