#include <math.h>

#include "tests/support/allocators.h"
#include "tests/support/test.h"

START_TEST(a_tensor_copies_its_data_or_holds_zeros) {
    int16_t data[] = {1, 2, 3, 4, 5, -6};
    tg_tensor *copy = tg_tensor_create(TG_I16, 2, (int64_t[]){2, 3}, data, &guarded_allocator, NULL);
    tg_tensor *zeros = tg_tensor_create(TG_F64, 0, NULL, NULL, &guarded_allocator, NULL);
    data[5] = 0;
    ck_assert(tg_tensor_dtype(copy) == TG_I16 && tg_tensor_rank(copy) == 2 && tg_tensor_dims(copy)[1] == 3);
    ck_assert(tg_tensor_element_count(copy) == 6 && tg_tensor_size_bytes(copy) == sizeof data);
    ck_assert(tg_tensor_get(copy, 5) == -6 && tg_tensor_get(zeros, 0) == 0);
    ck_assert(isnan(tg_tensor_get(copy, 6)) && isnan(tg_tensor_get(copy, -1)) && isnan(tg_tensor_get(NULL, 0)));
    tg_tensor_release(copy);
    tg_tensor_release(zeros);
}
END_TEST

START_TEST(empty_tensors_have_an_address) {
    tg_tensor *made = tg_tensor_create(TG_F32, 2, (int64_t[]){3, 0}, NULL, NULL, NULL);
    tg_tensor *wrapped = tg_tensor_wrap(TG_F32, 1, (int64_t[]){0}, NULL, NULL, NULL, NULL, NULL);
    ck_assert(tg_tensor_data(made) && tg_tensor_data(wrapped) && tg_tensor_element_count(made) == 0);
    tg_tensor_release(made);
    tg_tensor_release(wrapped);
}
END_TEST

static void count_release(void *count) { ++*(int *)count; }

START_TEST(wrapped_memory_goes_back_with_the_last_reference) {
    float data[3] = {0};
    int releases = 0;
    tg_error error;
    const int64_t *dims = (int64_t[]){2};
    ck_assert_ptr_null(tg_tensor_wrap(TG_F32, 1, dims, (char *)data + 1, count_release, &releases, NULL, &error));
    assert_contains(error.message, "not aligned");
    ck_assert_ptr_null(tg_tensor_wrap(TG_F32, 1, dims, NULL, count_release, &releases, NULL, &error));
    assert_contains(error.message, "its data is NULL");

    tg_tensor *tensor = tg_tensor_wrap(TG_F32, 1, dims, data, count_release, &releases, NULL, &error);
    ck_assert_ptr_eq(tg_tensor_data(tensor), data);
    tg_tensor_release(tg_tensor_retain(tensor));
    ck_assert_int_eq(releases, 0);
    tg_tensor_release(tensor);
    ck_assert_int_eq(releases, 1);
}
END_TEST

static const struct {
    int dtype, rank;
    int64_t dims[3];
    const char *want;
} refusals[] = {
    {99, 0, {0}, "99 is not a dtype"},
    {TG_F32, -1, {0}, "rank -1"},
    {TG_F32, TG_MAX_RANK + 1, {0}, "rank 17"},
    {TG_F32, 2, {2, -3}, "f32[2, -3]: a size is negative"},
    {TG_F32, 1, {1LL << 61}, "overflows"},
    {TG_U8, 3, {0, 1LL << 32, 1LL << 32}, "overflows"},
    {TG_U8, 1, {INT64_MAX}, "out of memory: cannot allocate 9223372036854775807 bytes for u8["},
};

START_TEST(impossible_types_are_explained) {
    tg_error error;
    ck_assert_ptr_null(
        tg_tensor_create((tg_dtype)refusals[_i].dtype, refusals[_i].rank, refusals[_i].dims, NULL, NULL, &error));
    assert_contains(error.message, refusals[_i].want);
}
END_TEST

static tg_status create_and_release(const tg_allocator *allocator, void *user) {
    (void)user;
    tg_error error = {0};
    tg_tensor_release(tg_tensor_create(TG_F32, 1, (int64_t[]){4}, NULL, allocator, &error));
    return error.status;
}

START_TEST(failed_allocations_leak_nothing) { fail_each_allocation(create_and_release, NULL); }
END_TEST

static const struct {
    int rank;
    int64_t dims[3], max_elements;
    const char *want;
} texts[] = {
    {0, {0}, 0, "u8[] 0"},
    {1, {7}, 7, "u8[7] [0, 1, 2, 3, 4, 5, 6]"},
    {1, {7}, 6, "u8[7] [0, 1, 2, ..., 4, 5, 6]"},
    {1, {6}, 1, "u8[6] [0, 1, 2, 3, 4, 5]"},
    {2, {1LL << 40, 0}, 0, "u8[1099511627776, 0] []"},
    {2, {8, 1}, 2, "u8[8, 1]\n[[0],\n [1],\n [2],\n ...,\n [5],\n [6],\n [7]]"},
    {3, {2, 2, 2}, 0, "u8[2, 2, 2]\n[[[0, 1],\n  [2, 3]],\n [[4, 5],\n  [6, 7]]]"},
};

START_TEST(tensors_print_as_snprintf_would) {
    tg_tensor *tensor = tg_tensor_create(TG_U8, texts[_i].rank, texts[_i].dims, "\0\1\2\3\4\5\6\7", NULL, NULL);
    char text[128], cut[4];
    size_t length = tg_tensor_format(tensor, texts[_i].max_elements, text, sizeof text);
    ck_assert_str_eq(text, texts[_i].want);
    ck_assert_uint_eq(length, strlen(text));
    ck_assert_uint_eq(tg_tensor_format(tensor, texts[_i].max_elements, NULL, 0), length);
    ck_assert_uint_eq(tg_tensor_format(tensor, texts[_i].max_elements, cut, sizeof cut), length);
    ck_assert_str_eq(cut, "u8[");
    tg_tensor_release(tensor);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_tensor_copies_its_data_or_holds_zeros);
    tcase_add_test(tests, empty_tensors_have_an_address);
    tcase_add_test(tests, wrapped_memory_goes_back_with_the_last_reference);
    tcase_add_loop_test(tests, impossible_types_are_explained, 0, TG_COUNT(refusals));
    tcase_add_test(tests, failed_allocations_leak_nothing);
    tcase_add_loop_test(tests, tensors_print_as_snprintf_would, 0, TG_COUNT(texts));
}
