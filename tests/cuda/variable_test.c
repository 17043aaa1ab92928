/* Variables on a GPU. */
#include "tests/engine/variable_cases.h"

START_TEST(a_variable_moves_to_the_device_that_uses_it) {
    tg_graph *graph = parse_graph("var w: f32[3] = 1\nassign(w, w * 2)");
    for (int round = 0; round < 4; round++) {
        tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .device = round % 2 ? "cpu" : "cuda"));
        tg_context *context = tg_context_create(program, NULL, NULL);
        ck_assert_int_eq(tg_context_run(context), TG_OK);
        tg_context_destroy(context);
        tg_variable *w = variable_named(program, "w");
        tg_program_release(program);
        ck_assert_int_eq(tg_variable_gpu(w), round % 2 ? -1 : 0);
        ck_assert_double_eq(element_of(w, 2), 2 << round);
    }
    tg_graph_destroy(graph);
}
END_TEST

void add_tests(TCase *tests) {
    add_variable_cases(tests, "cuda");
    tcase_add_test(tests, a_variable_moves_to_the_device_that_uses_it);
}
