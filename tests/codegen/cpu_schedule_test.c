#include "tests/codegen/schedule_cases.h"
#include "tests/support/test.h"

START_TEST(native_code_agrees_with_eager) { check_schedule_case(_i, NULL); }
END_TEST

START_TEST(narrow_vectors_agree_with_eager) {
    check_schedule_case(_i, TG_OPTIONS(tg_compile_options, .cpu = "x86-64"));
}
END_TEST

void add_tests(TCase *tests) {
    add_compiling_loop_test(tests, native_code_agrees_with_eager, 0, schedule_case_count());
#ifdef __x86_64__
    add_compiling_loop_test(tests, narrow_vectors_agree_with_eager, 0, schedule_case_count());
#endif
}
