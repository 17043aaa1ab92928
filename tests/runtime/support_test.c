#include <tengra/program.h>

#include "tests/support/test.h"

START_TEST(a_long_message_ends_in_dots) {
    tg_error error;
    ck_assert_int_eq(tg_error_set(&error, TG_BAD_FILE, "%5000d", 1), TG_BAD_FILE);
    tg_error_append(&error, "more");
    ck_assert_uint_eq(strlen(error.message), sizeof error.message - 1);
    ck_assert_str_eq(error.message + sizeof error.message - sizeof " ...", " ...");
}
END_TEST

START_TEST(a_message_may_quote_the_one_it_replaces) {
    tg_error error = {TG_IO_ERROR, "no such file"};
    tg_error_set(&error, TG_BAD_FILE, "a.npy: %s", error.message);
    ck_assert_str_eq(error.message, "a.npy: no such file");
    ck_assert_int_eq(tg_error_set(NULL, TG_BAD_FILE, "unheard"), TG_BAD_FILE);
}
END_TEST

START_TEST(values_fill_the_braces) {
    tg_error error;
    tg_error_set_values(&error, TG_INVALID_ARGUMENT, "{} is not in [0, {}) {{} 100%s {", (int64_t[]){INT64_MIN, 7});
    ck_assert_str_eq(error.message, "-9223372036854775808 is not in [0, 7) {} 100%s {");
}
END_TEST

START_TEST(options_can_grow) {
    struct {
        tg_context_options known;
        int64_t newer;
    } given = {{.size = offsetof(tg_context_options, allocator), .threads = 3, .allocator = &(tg_allocator){0}}, 0};
    tg_context_options read;
    tg_error error;
    ck_assert_int_eq(tg_options_read(&read, sizeof read, &given, &error), TG_OK);
    ck_assert(read.threads == 3 && !read.allocator);

    given.known.size = sizeof given;
    ck_assert_int_eq(tg_options_read(&read, sizeof read, &given, &error), TG_OK);
    ck_assert_ptr_eq(read.allocator, given.known.allocator);
    given.newer = 1;
    ck_assert_int_eq(tg_options_read(&read, sizeof read, &given, &error), TG_UNSUPPORTED);

    given.known.size = 0;
    ck_assert_int_eq(tg_options_read(&read, sizeof read, &given, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, "TG_OPTIONS");
    ck_assert_int_eq(tg_options_read(&read, sizeof read, NULL, &error), TG_OK);
    ck_assert(read.threads == 0 && !read.allocator);
}
END_TEST

static const size_t block_sizes[] = {0, 1, 100, 5 << 20};

START_TEST(blocks_start_on_a_cache_line) {
    void *memory = tg_allocate_zeros(NULL, block_sizes[_i], NULL);
    ck_assert(memory && (uintptr_t)memory % TG_CACHE_LINE_BYTES == 0);
    tg_deallocate(NULL, memory, block_sizes[_i]);
}
END_TEST

START_TEST(impossible_allocations_are_explained) {
    tg_error error;
    ck_assert_ptr_null(tg_allocate(NULL, SIZE_MAX, &error));
    ck_assert_str_eq(error.message, "out of memory: cannot allocate 18446744073709551615 bytes");
    ck_assert_ptr_null(tg_allocate(&(tg_allocator){0}, 8, &error));
    ck_assert_int_eq(error.status, TG_INVALID_ARGUMENT);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_long_message_ends_in_dots);
    tcase_add_test(tests, a_message_may_quote_the_one_it_replaces);
    tcase_add_test(tests, values_fill_the_braces);
    tcase_add_test(tests, options_can_grow);
    tcase_add_loop_test(tests, blocks_start_on_a_cache_line, 0, TG_COUNT(block_sizes));
    tcase_add_test(tests, impossible_allocations_are_explained);
}
