/* Compiling for the CPU. */
#include "tests/engine/compiled_cases.h"

START_TEST(an_eager_graph_compiles_only_the_path_that_it_took) {
    tg_graph *graph = create_fed_graph(TG_OPTIONS(tg_graph_options, .eager = true));
    build_branching_model(graph);
    tg_context *context = compile_case(graph, "branches", 0);
    set_input(context, "x", &branching_cases[1].input);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    set_input(context, "x", &branching_cases[0].input);
    ck_assert_int_eq(tg_context_run(context), TG_INVALID_ARGUMENT);
    assert_contains(tg_context_error(context), "holds only the other branch");
    tg_context_destroy(context);
}
END_TEST

START_TEST(a_failure_to_compile_sticks) {
    tg_graph *graph = create_case_graph("softmax(x)", false, true);
    assert_contains(tg_dump(graph, "graph", NULL), "reduce_max");
    ck_assert_ptr_null(tg_compile(graph, TG_OPTIONS(tg_compile_options, .disable = "nonsense")));
    assert_contains(tg_graph_error(graph), "nonsense");
    ck_assert_ptr_null(tg_dump(graph, "graph", NULL));
    ck_assert_ptr_null(tg_compile(NULL, NULL));
    tg_graph_destroy(graph);
}
END_TEST

static tg_compile_options defaults(int index) {
    (void)index;
    return (tg_compile_options){.size = sizeof(tg_compile_options)};
}

void add_tests(TCase *tests) {
    add_compiled_cases(tests, defaults);
    tcase_add_test(tests, an_eager_graph_compiles_only_the_path_that_it_took);
    tcase_add_test(tests, a_failure_to_compile_sticks);
}
