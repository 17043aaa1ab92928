/* Strings in programs for a GPU. */
#include "tests/engine/string_cases.h"

START_TEST(strings_stay_on_the_host) {
    tg_device *device = tg_device_open("cuda", NULL, NULL);
    tg_tensor *x = tg_tensor_create_strings(0, NULL, (const char *[]){"fig"}, NULL, NULL);
    tg_tensor *copy = tg_tensor_to_device(x, device, NULL);
    tg_tensor_release(x);
    ck_assert_ptr_null(tg_tensor_device(copy));
    assert_shown(copy, "string[] \"fig\"");
    tg_error error;
    ck_assert_ptr_null(tg_tensor_wrap_device(TG_STRING, 0, NULL, tg_tensor_data(copy), NULL, NULL, device, &error));
    assert_contains(error.message, "stay on the host");
    tg_tensor_release(copy);
    tg_device_release(device);
}
END_TEST

void add_tests(TCase *tests) {
    add_string_cases(tests, "cuda");
    tcase_add_test(tests, strings_stay_on_the_host);
}
