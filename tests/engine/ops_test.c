/* Every op in an eager graph, with fixed sizes and with symbolic ones. */
#include "engine/registry.h"
#include "ir/support/mapping.h"
#include "tests/engine/op_cases.h"

START_TEST(gives_the_expected_value) {
    const op_case *c = &op_cases[_i / 2];
    tg_graph *graph = create_case_graph(c->source, true, _i % 2);
    ck_assert_msg(tg_graph_status(graph) == TG_OK, "%s: %s", c->source, tg_graph_error(graph));
    assert_tensor(c->source, tg_value_tensor(tg_graph_output(graph, 0, NULL)), c->type, c->values);
    tg_graph_destroy(graph);
}
END_TEST

START_TEST(explains_a_mistake) {
    const op_error *c = &op_errors[_i / 2];
    tg_graph *graph = create_case_graph(c->source, true, _i % 2);
    ck_assert_msg(tg_graph_status(graph) != TG_OK, "%s passed", c->source);
    assert_contains(tg_graph_error(graph), "case.tg:");
    assert_contains(tg_graph_error(graph), c->message);
    tg_graph_destroy(graph);
}
END_TEST

static int python_bound(int bound, int length, int step) {
    int lowest = step > 0 ? 0 : -1;
    return (int)tg_min(tg_max(bound < 0 ? bound + length : bound, lowest), length + lowest);
}

/* Of range(length). With symbolic sizes, the sign of a bound is known only at run time. */
static void assert_slice(int length, int begin, int end, int step, bool symbolic) {
    tg_error source = {0}, type, values = {0};
    tg_error_append(&source, "strided_slice(range(z + %d), [n - m + %d], [m - n + %d], [%d])", length, begin + 1,
                    end - 1, step);
    int count = 0, stop = python_bound(end, length, step);
    for (int i = python_bound(begin, length, step); step > 0 ? i < stop : i > stop; i += step, count++)
        tg_error_append(&values, " %d", i);
    tg_error_set(&type, TG_OK, "i32[%d]", count);
    tg_graph *graph = create_case_graph(source.message, true, symbolic);
    ck_assert_msg(tg_graph_status(graph) == TG_OK, "%s: %s", source.message, tg_graph_error(graph));
    assert_tensor(source.message, tg_value_tensor(tg_graph_output(graph, 0, NULL)), type.message, values.message);
    tg_graph_destroy(graph);
}

START_TEST(slices_follow_python) {
    int length = _i / 2;
    for (int begin = -length - 2; begin <= length + 1; begin++)
        for (int end = -length - 2; end <= length + 1; end++)
            for (int step = -2; step <= 2; step++)
                if (step != 0) assert_slice(length, begin, end, step, _i % 2);
}
END_TEST

static void compare_with_manual(void *argument) {
    tg_arena *arena = argument;
    const tg_mapping *file = tg_mapping_open(arena, tg_arena_printf(arena, "%s/docs/ops.md", source_folder()));
    const char *manual = tg_arena_printf(arena, "%.*s", (int)file->size_bytes, (const char *)file->bytes);
    int op_count = 0, row_count = 0;
    for (const tg_op *const *family = tg_op_families; *family; family++)
        for (const tg_op *op = *family; op->name; op++, op_count++) {
            tg_text signature = {.arena = arena};
            tg_op_print_signature(&signature, op);
            const char *row = tg_arena_printf(arena, "\n| `%s` |", signature.chars);
            ck_assert_msg(strstr(manual, row), "docs/ops.md lacks %s", signature.chars);
        }
    for (const char *row = manual; (row = strstr(row, "\n| `")); row++) row_count++;
    ck_assert_int_eq(row_count, op_count);
}

START_TEST(the_manual_lists_exactly_the_registry) {
    tg_trap trap = {0};
    tg_arena arena;
    tg_arena_init(&arena, NULL, &trap);
    ck_assert_msg(tg_try(&trap, compare_with_manual, &arena) == TG_OK, "%s", trap.error.message);
    tg_arena_deinit(&arena);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, gives_the_expected_value, 0, 2 * op_case_count);
    tcase_add_loop_test(tests, explains_a_mistake, 0, 2 * op_error_count);
    tcase_add_loop_test(tests, slices_follow_python, 0, 2 * 4);
    tcase_add_test(tests, the_manual_lists_exactly_the_registry);
}
