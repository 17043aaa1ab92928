#include <pthread.h>
#include <tengra/tengra.h>

#include "engine/function/function.h"
#include "engine/typed.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

static tg_tensor *counting(int rank, const int64_t *dims) {
    tg_tensor *tensor = tg_tensor_create(TG_F32, rank, dims, NULL, NULL, NULL);
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++) ((float *)tg_tensor_data(tensor))[i] = (float)i;
    return tensor;
}
#define COUNTING(...) counting(TG_COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

/* Releases the inputs. */
static tg_tensor *call(tg_function *function, tg_executor *executor, tg_tensor *x, tg_tensor *y) {
    tg_tensor *const *results;
    int count = tg_function_call(function, executor, (tg_tensor *[]){x, y}, &results, NULL);
    tg_tensor_release(x);
    tg_tensor_release(y);
    return count > 0 ? results[0] : NULL;
}

static int count_variants(const tg_function *function) {
    int count = 0;
    for (const tg_variant *variant = function->variants; variant; variant = variant->next) count++;
    return count;
}

static void sum_times_width(tg_graph *g, void *traces, int count, const tg_value *arguments) {
    ck_assert_int_eq(count, 1);
    ++*(_Atomic int *)traces;
    tg_value width = tg_scalar(g, TG_F32, (double)tg_value_dim(arguments[0], -1));
    tg_output(g, "y", tg_multiply(g, tg_reduce_sum(g, arguments[0], TG_ALL_AXES, false), width));
}

START_TEST(only_a_size_that_was_read_causes_a_trace) {
    _Atomic int traces = 0;
    tg_executor *executor = tg_executor_create(NULL, NULL);
    tg_function *function = tg_function_create(sum_times_width, (void *)&traces, 1, NULL, NULL);
    for (int width = 2; width <= 3; width++)
        for (int rows = 0; rows < 6; rows++) {
            int n = rows * width;
            ck_assert_double_eq(tg_tensor_get(call(function, executor, COUNTING(rows, width), NULL), 0),
                                n * (n - 1) * width / 2.0);
            ck_assert_int_eq(traces, width - 1);
        }
    ck_assert_int_eq(count_variants(function), 4);
    tg_function_destroy(function);
    tg_executor_destroy(executor);
}
END_TEST

static void sum_along(tg_graph *g, void *traces, int count, const tg_value *arguments) {
    ck_assert_int_eq(count, 2);
    ++*(int *)traces;
    ck_assert_int_eq(tg_value_rank(arguments[0]), -1);
    tg_value sum = tg_reduce_sum(g, arguments[0], TG_INTS_OF(tg_negative(g, arguments[1])), false);
    ck_assert_str_eq(tg_value_type(sum), "f32[...]");
    tg_output(g, "y", tg_squeeze(g, sum, TG_DEFAULT_INTS));
}

static tg_tensor *integer(int32_t value) { return tg_tensor_create(TG_I32, 0, NULL, &value, NULL, NULL); }

START_TEST(ranks_and_axes_of_the_call_need_no_second_trace) {
    int traces = 0;
    tg_executor *executor = tg_executor_create(NULL, NULL);
    const char *types[] = {"f32[...]", "i32[]"};
    tg_function *function =
        tg_function_create(sum_along, &traces, 2, TG_OPTIONS(tg_function_options, .types = types), NULL);
    ck_assert_double_eq(tg_tensor_get(call(function, executor, COUNTING(2, 3), integer(1)), 1), 12);
    ck_assert_double_eq(tg_tensor_get(call(function, executor, COUNTING(4, 2), integer(1)), 3), 13);
    ck_assert_int_eq(count_variants(function), 1);
    ck_assert_double_eq(tg_tensor_get(call(function, executor, COUNTING(2, 3), integer(2)), 2), 7);
    ck_assert_int_eq(tg_tensor_rank(call(function, executor, COUNTING(1, 3), integer(1))), 0);
    ck_assert_int_eq(tg_tensor_rank(call(function, executor, COUNTING(2, 3, 4), integer(1))), 2);
    ck_assert_int_eq(count_variants(function), 4);
    ck_assert_int_eq(traces, 1);
    ck_assert_ptr_null(call(function, executor, integer(1), integer(1)));
    assert_contains(tg_executor_error(executor), "\"input_0\" must be f32[...], and is i32[]");
    tg_function_destroy(function);
    tg_executor_destroy(executor);
}
END_TEST

static void *call_at_many_sizes(void *function) {
    tg_executor *executor = tg_executor_create(NULL, NULL);
    bool right = true;
    for (int i = 0; i < 200; i++) {
        int n = 2 * (i % 5);
        right &= tg_tensor_get(call(function, executor, COUNTING(n / 2, 2), NULL), 0) == n * (n - 1);
    }
    tg_executor_destroy(executor);
    return right ? function : NULL;
}

START_TEST(threads_share_a_function) {
    _Atomic int traces = 0;
    tg_function *function = tg_function_create(sum_times_width, (void *)&traces, 1, NULL, NULL);
    pthread_t threads[4];
    for (int i = 0; i < TG_COUNT(threads); i++) pthread_create(&threads[i], NULL, call_at_many_sizes, function);
    for (int i = 0; i < TG_COUNT(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        ck_assert_ptr_nonnull(result);
    }
    tg_function_destroy(function);
}
END_TEST

static tg_status trace_and_replay(const tg_allocator *allocator, void *executor) {
    _Atomic int traces = 0;
    tg_error error = {0};
    tg_function *function = tg_function_create(sum_times_width, (void *)&traces, 1,
                                               TG_OPTIONS(tg_function_options, .allocator = allocator), &error);
    if (function && !(call(function, executor, COUNTING(2, 2), NULL) && call(function, executor, COUNTING(3, 2), NULL)))
        tg_error_set(&error, tg_executor_status(executor), "%s", tg_executor_error(executor));
    tg_function_destroy(function);
    return error.status;
}

START_TEST(survives_failed_allocations) {
    tg_executor *executor = tg_executor_create(TG_OPTIONS(tg_executor_options, .reference = true), NULL);
    fail_each_allocation(trace_and_replay, executor);
    tg_executor_destroy(executor);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, only_a_size_that_was_read_causes_a_trace);
    tcase_add_test(tests, ranks_and_axes_of_the_call_need_no_second_trace);
    tcase_add_test(tests, threads_share_a_function);
    tcase_add_test(tests, survives_failed_allocations);
}
