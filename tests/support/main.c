#include <stdlib.h>
#include <tengra/device.h>

#include "tests/support/test.h"

enum { QUICK_TIMEOUT_SECONDS = 300, FULL_TIMEOUT_SECONDS = 3600 };

int main(int argc, char **argv) {
    setenv("TENGRA_CACHE", "off", true);
    /* Cases that share a process would otherwise each make the driver's context anew. */
    tg_device *held = getenv("TENGRA_TEST_HOLD_GPU") ? tg_device_open("cuda", NULL, NULL) : NULL;
    Suite *suite = suite_create(argc ? argv[0] : "tests");
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, testing_in_full() ? FULL_TIMEOUT_SECONDS : QUICK_TIMEOUT_SECONDS);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    tg_device_release(held);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
