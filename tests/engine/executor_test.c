#include <tengra/tengra.h>

#include "engine/execute/executor.h"
#include "engine/typed.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

static tg_tensor *counting(int64_t rows, int64_t columns) {
    tg_tensor *tensor = tg_tensor_create(TG_F32, 2, (int64_t[]){rows, columns}, NULL, NULL, NULL);
    for (int64_t i = 0; i < rows * columns; i++) ((float *)tg_tensor_data(tensor))[i] = (float)i;
    return tensor;
}

static tg_arg tensor_arg(tg_tensor *tensor) { return (tg_arg){.kind = TG_ARG_TENSOR, .as.tensor = tensor}; }

static tg_tensor *run(tg_executor *executor, const char *op, int count, const tg_arg *arguments) {
    tg_tensor *const *results;
    ck_assert_msg(tg_execute(executor, op, count, arguments, &results) >= 1, "%s", tg_executor_error(executor));
    return results[0];
}

START_TEST(one_kernel_serves_every_large_size_and_scalar) {
    tg_executor *executor = tg_executor_create(TG_OPTIONS(tg_executor_options, .reference = _i), NULL);
    for (int rows = 1; rows < 400; rows += 100) {
        tg_tensor *x = counting(rows, 50);
        tg_tensor *y = run(executor, "multiply", TG_ARGS(tensor_arg(x), tg_give_int(rows + 10)));
        y = run(executor, "reduce_max", TG_ARGS(tensor_arg(y), tg_give_int(-1)));
        ck_assert_double_eq(tg_tensor_get(y, rows - 1), (rows * 50 - 1) * (rows + 10));
        tg_tensor_release(x);
    }
    ck_assert_uint_eq(executor->kernels.count, _i ? 0 : 2);
    tg_executor_destroy(executor);
}
END_TEST

START_TEST(size_arguments_are_symbols) {
    tg_executor *executor = tg_executor_create(NULL, NULL);
    tg_tensor *x = counting(100, 200);
    for (int first = 2; first < 9; first++) {
        tg_tensor *y = run(executor, "slice",
                           TG_ARGS(tensor_arg(x), tg_give_ints(TG_INTS(0, first)), tg_give_ints(TG_INTS(-1, 90))));
        ck_assert_double_eq(tg_tensor_get(y, 90), 200 + first);
    }
    ck_assert_uint_eq(executor->kernels.count, 1);
    tg_tensor *part = run(executor, "split", TG_ARGS(tensor_arg(x), tg_give_int(4), tg_give_int(1)));
    ck_assert_double_eq(tg_tensor_get(part, 50), 200);
    tg_tensor_release(x);
    tg_executor_destroy(executor);
}
END_TEST

START_TEST(whole_rows_share_memory) {
    tg_executor *executor = tg_executor_create(NULL, NULL);
    tg_tensor *x = counting(100, 200);
    const float *data = tg_tensor_data(x);
    tg_tensor *y =
        run(executor, "slice", TG_ARGS(tensor_arg(x), tg_give_ints(TG_INTS(3, 0)), tg_give_ints(TG_INTS(2, -1))));
    tg_tensor_release(x);
    y = run(executor, "reshape", TG_ARGS(tensor_arg(y), tg_give_ints(TG_INTS(-1))));
    ck_assert_ptr_eq(tg_tensor_data(y), data + 600);
    ck_assert_double_eq(tg_tensor_get(y, 399), 999);
    tg_executor_destroy(executor);
}
END_TEST

START_TEST(a_failure_names_the_line_and_does_not_stick) {
    tg_executor *executor = tg_executor_create(NULL, NULL);
    tg_tensor *x = counting(_i ? 5000 : 5, 2);
    ck_assert_int_eq(tg_execute(executor, "gather", TG_ARGS(tensor_arg(x), tg_give_ints(TG_INTS(0, 7000))), NULL), -1);
    assert_contains(tg_executor_error(executor), "executor_test.c:");
    assert_contains(tg_executor_error(executor), "gather: element 1 of the indices is 7000");
    ck_assert_double_eq(tg_tensor_get(run(executor, "gather", TG_ARGS(tensor_arg(x), tg_give_ints(TG_INTS(0, 4)))), 3),
                        9);
    tg_tensor_release(x);
    tg_executor_destroy(executor);
}
END_TEST

static tg_status add_small_and_large(const tg_allocator *allocator, void *user) {
    tg_error error = {0};
    tg_executor *executor = tg_executor_create(TG_OPTIONS(tg_executor_options, .allocator = allocator), &error);
    if (executor && tg_execute(executor, "add", TG_ARGS(tg_give_int(1), tg_give_int(2)), NULL) > 0)
        tg_execute(executor, "negative", TG_ARGS(tensor_arg(user)), NULL);
    tg_status status = executor ? tg_executor_status(executor) : error.status;
    tg_executor_destroy(executor);
    return status;
}

START_TEST(survives_failed_allocations) {
    tg_tensor *x = counting(100, 100);
    fail_each_allocation(add_small_and_large, x);
    tg_tensor_release(x);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, one_kernel_serves_every_large_size_and_scalar, 0, 2);
    tcase_add_test(tests, size_arguments_are_symbols);
    tcase_add_test(tests, whole_rows_share_memory);
    tcase_add_loop_test(tests, a_failure_names_the_line_and_does_not_stick, 0, 2);
    tcase_add_test(tests, survives_failed_allocations);
}
