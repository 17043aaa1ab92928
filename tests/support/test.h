/* What every test program shares. A program defines add_tests(), and main.c runs them. */
#ifndef TG_TESTS_SUPPORT_TEST_H
#define TG_TESTS_SUPPORT_TEST_H

#include <check.h>
#include <string.h>

#include "runtime/support.h"

#undef fail /* Check's deprecated macro would capture tg_services.fail */

void add_tests(TCase *tests);

/* True under `tools/dev test --full`, where a test that samples should take many more cases. */
bool testing_in_full(void);

/* A loop test over cases that each compile a program. Sanitizers slow that down and cannot see into the generated
 * code, so a sanitized build takes a sample, unless it is testing in full. */
void add_compiling_loop_test(TCase *tests, const TTest *test, int begin, int end);

/* The source tree, and a folder to write in. Tests that have moved to another machine are told both through
 * TENGRA_SOURCE_DIR and TENGRA_BINARY_DIR. */
const char *source_folder(void);
const char *binary_folder(void);

#define assert_contains(text, part) ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

#endif
