/* Ragged and sparse values in tensors, ports, control flow and the executor. */
#include <tengra/tengra.h>

#include "engine/typed.h"
#include "tests/support/test.h"

static tg_tensor *longs(int rank, const int64_t *dims, const int64_t *data) {
    return tg_tensor_create(TG_I64, rank, dims, data, NULL, NULL);
}

/* [[0, 1], [], [2, ..., count - 1]] */
static tg_tensor *three_rows(int64_t count) {
    tg_tensor *values = tg_tensor_create(TG_F32, 1, &count, NULL, NULL, NULL);
    for (int64_t i = 0; i < count; i++) ((float *)tg_tensor_data(values))[i] = (float)i;
    tg_tensor *splits = longs(1, (int64_t[]){4}, (int64_t[]){0, 2, 2, count});
    tg_tensor *ragged = tg_tensor_create_ragged(values, splits, NULL);
    tg_tensor_release(values);
    tg_tensor_release(splits);
    return ragged;
}

static void assert_text(const tg_tensor *tensor, const char *expected) {
    char text[256];
    tg_tensor_format(tensor, 0, text, sizeof text);
    ck_assert_str_eq(text, expected);
}

START_TEST(a_tensor_checks_its_parts) {
    tg_tensor *ragged = three_rows(3), *splits = longs(1, (int64_t[]){3}, (int64_t[]){0, 2, 1});
    ck_assert_int_eq(tg_tensor_dims(ragged)[0], 3);
    ck_assert_int_eq(tg_tensor_dims(ragged)[1], -1);
    tg_error error;
    ck_assert_ptr_null(tg_tensor_create_ragged(ragged, splits, &error));
    assert_contains(error.message, "element 2 of the row splits is 1");
    ck_assert_ptr_null(tg_tensor_create_sparse(splits, splits, splits, &error));
    ck_assert_ptr_null(tg_variable_create(ragged, NULL, &error));
    assert_contains(error.message, "not a ragged one");
    tg_tensor_release(ragged);
    tg_tensor_release(splits);
}
END_TEST

START_TEST(ports_and_branches_carry_a_ragged_value) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = _i));
    tg_tensor *x = three_rows(3);
    tg_graph_feed(g, "x", x);
    tg_graph_parse(g, "m.tg",
                   "input x: f32[batch, ragged]\n"
                   "y = if reduce_sum(values(x)) > 0 {\n yield with_flat_values(x, -values(x))\n} else {\n yield x\n}\n"
                   "output y\noutput rows = convert_to_tensor(batch)");
    tg_program *program = tg_compile(g, TG_OPTIONS(tg_compile_options, .verify = true));
    ck_assert_msg(program, "%s", tg_graph_error(g));
    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_context_set_input(context, "x", x);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    assert_text(tg_context_output(context, "y"), "f32[3, ragged]\n[[-0.0, -1.0],\n [],\n [-2.0]]");
    ck_assert_double_eq(tg_tensor_get(tg_context_output(context, "rows"), 0), 3);

    tg_tensor *splits = longs(1, (int64_t[]){2}, (int64_t[]){0, 9});
    tg_context_set_input(context, "x.row_splits", splits);
    ck_assert_int_eq(tg_context_run(context), TG_INVALID_ARGUMENT);
    assert_contains(tg_context_error(context), "element 1 of the row splits is 9");
    tg_tensor_release(splits);
    tg_tensor_release(x);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(g);
}
END_TEST

START_TEST(a_later_input_shares_the_count_of_rows) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_tensor *x = three_rows(3), *each = longs(1, (int64_t[]){3 + _i}, NULL);
    tg_graph_feed(g, "x", x);
    tg_graph_feed(g, "each", each);
    ck_assert_str_eq(tg_value_type(tg_row_splits_of(g, tg_input(g, "x", "f32[batch, ragged]"))), "i64[batch + 1]");
    ck_assert_int_eq(!tg_input(g, "each", "i64[batch]"), _i);
    if (_i) assert_contains(tg_graph_error(g), "not i64[4]: batch is 3");
    tg_tensor_release(x);
    tg_tensor_release(each);
    tg_graph_destroy(g);
}
END_TEST

/* Two rows of the four in [[0], [1], [2], [3]], and then a dense input. */
static const struct {
    int64_t first_row_length, later_length;
    const char *error;
} named_lengths[] = {{2, 2, NULL}, {1, 2, "each row must have 2 values"}, {2, 3, "must have size 2, not 3"}};

START_TEST(a_named_axis_before_a_ragged_one_is_uniform) {
    tg_graph *g = tg_graph_create(NULL);
    tg_input(g, "x", "f32[batch, n, ragged]");
    tg_output(g, "y", tg_input(g, "later", "i64[n]"));
    tg_program *program = tg_compile(g, TG_OPTIONS(tg_compile_options, .eager = _i % 2));
    ck_assert_msg(program, "%s", tg_graph_error(g));
    tg_tensor *inputs[] = {tg_tensor_create(TG_F32, 1, (int64_t[]){4}, NULL, NULL, NULL),
                           longs(1, (int64_t[]){5}, (int64_t[]){0, 1, 2, 3, 4}),
                           longs(1, (int64_t[]){3}, (int64_t[]){0, named_lengths[_i / 2].first_row_length, 4}),
                           longs(1, &named_lengths[_i / 2].later_length, NULL)};
    tg_context *context = tg_context_create(program, NULL, NULL);
    for (int i = 0; i < TG_COUNT(inputs); i++)
        ck_assert_int_eq(tg_context_set_input(context, tg_program_input(program, i)->name, inputs[i]), TG_OK);
    const char *error = named_lengths[_i / 2].error;
    ck_assert_int_eq(tg_context_run(context), error ? TG_INVALID_ARGUMENT : TG_OK);
    if (error) assert_contains(tg_context_error(context), error);
    tg_context_destroy(context);
    for (int i = 0; i < TG_COUNT(inputs); i++) tg_tensor_release(inputs[i]);
    tg_program_release(program);
    tg_graph_destroy(g);
}
END_TEST

START_TEST(parts_bind_no_symbol_within_arithmetic) {
    static const char *const types[] = {"f32[2*n, ragged]", "f32[batch, n + 1, ragged]", "sparse f32[3, n + 1]"};
    tg_graph *g = tg_graph_create(NULL);
    ck_assert(!tg_input(g, "x", types[_i]));
    assert_contains(tg_graph_error(g), "whose symbols must come from an earlier input");
    tg_graph_destroy(g);
}
END_TEST

START_TEST(an_op_for_dense_values_refuses_others) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value s = tg_input(g, "s", "sparse f32[rows, 3]");
    ck_assert_str_eq(tg_value_type(s), "sparse f32[rows, 3]");
    tg_bitcast(g, s, TG_I32);
    assert_contains(tg_graph_error(g), "bitcast: takes dense tensors, not sparse f32[rows, 3]");
    tg_graph_destroy(g);
}
END_TEST

START_TEST(an_eager_result_shares_its_partition) {
    tg_executor *executor = tg_executor_create(NULL, NULL);
    tg_tensor *x = three_rows(_i ? 10000 : 3), *const * results;
    tg_arg whole = {.kind = TG_ARG_TENSOR, .as.tensor = x},
           values = {.kind = TG_ARG_TENSOR, .as.tensor = tg_tensor_values(x)};
    ck_assert_int_eq(tg_execute(executor, "with_flat_values", TG_ARGS(whole, values), &results), 1);
    ck_assert_ptr_eq(tg_tensor_data(tg_tensor_row_splits(results[0])), tg_tensor_data(tg_tensor_row_splits(x)));
    tg_tensor_release(x);
    tg_executor_destroy(executor);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_tensor_checks_its_parts);
    tcase_add_loop_test(tests, ports_and_branches_carry_a_ragged_value, 0, 2);
    tcase_add_loop_test(tests, a_later_input_shares_the_count_of_rows, 0, 2);
    tcase_add_loop_test(tests, a_named_axis_before_a_ragged_one_is_uniform, 0, 2 * TG_COUNT(named_lengths));
    tcase_add_loop_test(tests, parts_bind_no_symbol_within_arithmetic, 0, 3);
    tcase_add_test(tests, an_op_for_dense_values_refuses_others);
    tcase_add_loop_test(tests, an_eager_result_shares_its_partition, 0, 2);
}
