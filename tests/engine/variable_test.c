/* Variables and seeds as a C caller meets them, and the plans that write in place. */
#include <unistd.h>

#include "tests/engine/scratch_files.h"
#include "tests/engine/variable_cases.h"
#include "tests/support/allocators.h"

static tg_graph *create_counter(tg_variable *total, bool eager) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = eager));
    tg_assign_add(g, total, tg_ones(g, TG_INTS(2), TG_F32));
    return g;
}

static void run_once(tg_program *program) {
    tg_context *context = tg_context_create(program, NULL, NULL);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    tg_context_destroy(context);
}

START_TEST(a_variable_keeps_its_type) {
    tg_variable *v = create_zeros(2, NULL);
    ck_assert(tg_variable_dtype(v) == TG_F32 && tg_variable_rank(v) == 1 && tg_variable_dims(v)[0] == 2);
    tg_tensor *longer = tg_tensor_create(TG_F32, 1, (int64_t[]){3}, NULL, NULL, NULL);
    tg_error error;
    ck_assert_int_eq(tg_variable_set(v, longer, &error), TG_INVALID_ARGUMENT);
    ck_assert_str_eq(error.message, "cannot assign f32[3] to variable \"variable\", which is f32[2]");
    ck_assert_ptr_null(tg_variable_create(NULL, "v", NULL));
    tg_tensor_release(longer);
    tg_variable_release(v);
}
END_TEST

START_TEST(variables_are_no_ports_and_a_context_can_have_its_own) {
    tg_variable *a = create_zeros(2, "v"), *b = create_zeros(2, "v"), *own = create_zeros(2, "own"),
                *wrong = create_zeros(3, NULL);
    tg_graph *g = create_counter(a, false);
    tg_output(g, "y", tg_read_variable(g, b));
    tg_input(g, "x", "f32[]");
    tg_program *program = tg_compile(g, NULL);
    ck_assert(tg_graph_input_count(g) == 1 && tg_program_input_count(program) == 1 &&
              tg_program_output_count(program) == 1);
    ck_assert(variable_named(program, "v") == a && variable_named(program, "v_1") == b);

    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_tensor *x = tg_tensor_create(TG_F32, 0, NULL, NULL, NULL, NULL);
    tg_context_set_input(context, "x", x);
    tg_context_set_variable(context, "v", own);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    ck_assert(element_of(own, 0) == 1 && element_of(a, 0) == 0);
    tg_context_set_variable(context, "v_1", wrong);
    ck_assert_int_ne(tg_context_run(context), TG_OK);
    ck_assert_str_eq(tg_context_error(context), "variable \"v_1\" must be f32[2], but is f32[3]");
    tg_context_set_variable(context, "v_1", own);
    ck_assert_int_ne(tg_context_run(context), TG_OK);
    assert_contains(tg_context_error(context), "cannot be the same variable");

    tg_tensor_release(x);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(g);
    tg_variable *all[] = {a, b, own, wrong};
    for (int i = 0; i < TG_COUNT(all); i++) tg_variable_release(all[i]);
}
END_TEST

START_TEST(an_eager_graph_assigns_at_once_and_sees_what_others_assign) {
    tg_variable *total = create_zeros(2, NULL);
    tg_graph *g = create_counter(total, true);
    tg_value before = tg_read_variable(g, total);
    ck_assert_double_eq(element_of(total, 0), 1);
    tg_graph_destroy(create_counter(total, true));
    tg_scatter_add(g, total, tg_scalar(g, TG_I32, 1), tg_scalar(g, TG_F32, 5));
    tg_assign_index(g, total, TG_SUBSCRIPTS(tg_at(0)), tg_scalar(g, TG_F32, 9));
    ck_assert(element_of(total, 0) == 9 && element_of(total, 1) == 7 && tg_tensor_get(tg_value_tensor(before), 1) == 1);
    tg_graph_destroy(g);
    tg_variable_release(total);
}
END_TEST

START_TEST(a_library_starts_from_the_present_values) {
    tg_variable *total = create_zeros(2, "total");
    tg_graph *g = create_counter(total, false);
    tg_program *program = tg_compile(g, TG_OPTIONS(tg_compile_options, .no_cache = true));
    for (int round = 0; round < 2; round++) run_once(program);
    tg_program_release(program);
    tg_error error = {0};
    ck_assert_int_eq(tg_export(g, "counter", TG_OPTIONS(tg_export_options, .freestanding = true), &error),
                     TG_UNSUPPORTED);
    assert_contains(error.message, "assigns to variable \"total\"");
    ck_assert_msg(tg_export(g, "counter", TG_OPTIONS(tg_export_options, .shared = true), &error) == TG_OK, "%s",
                  error.message);
    tg_program *loaded = tg_program_load("./libcounter.so", NULL, &error);
    run_once(loaded);
    ck_assert(element_of(variable_named(loaded, "total"), 1) == 3 && element_of(total, 1) == 2);
    tg_program_release(loaded);
    ck_assert(unlink("counter.h") == 0 && unlink("libcounter.so") == 0);
    tg_graph_destroy(g);
    tg_variable_release(total);
}
END_TEST

static const struct {
    const char *text, *plan;
} plans[] = {
    {"var w: f32[9] = 1\nassign(w, exp(w))", "stored in output 0, over %0"},
    {"input x: f32[n, n]\nm = x @ x\noutput y = exp(m - reduce_max(m)) @ x", ", over %"},
    {"input x: f32[99]\ndef more(i, y) {\nreturn i < 99\n}\ndef step(i, y) {\n"
     "return i + 1, tensor_scatter_nd_add(y, [[i]], [gather(y, 98 - i)])\n}\nn, z = while_loop(more, step, [0, "
     "x])\noutput z",
     "stored in output 2, over %"},
};

START_TEST(the_plan_shows_what_is_written_over) {
    tg_graph *g = parse_graph(plans[_i].text);
    const char *plan = tg_dump(g, "plan-memory", NULL);
    assert_contains(plan, plans[_i].plan);
    ck_assert_ptr_null(strstr(
        tg_dump(g, "plan-memory",
                TG_OPTIONS(tg_dump_options, .compile = TG_OPTIONS(tg_compile_options, .disable = "plan-memory"))),
        ", over"));
    tg_graph_destroy(g);
}
END_TEST

static void assert_state(tg_variable *state, double high, double key) {
    ck_assert(element_of(state, 0) == 0 && element_of(state, 1) == high && element_of(state, 2) == key);
    tg_variable_release(state);
}

START_TEST(seeds_follow_tensorflow) {
    tg_seeds *seeds = tg_seeds_create(NULL, NULL);
    assert_state(tg_seeds_for_call(seeds, "op", TG_F32, &(int64_t){-1}, NULL), INT32_MAX - 1, 87654321);
    tg_seeds_set(seeds, &(int64_t){0}, NULL);
    assert_state(tg_seeds_for_call(seeds, "op", TG_F32, NULL, NULL), 1654615998, 0); /* Python's Random(0) */
    int64_t position = 0;
    assert_state(tg_seeds_for_graph(seeds, &position, NULL, NULL), INT32_MAX, 0);
    assert_state(tg_seeds_for_graph(seeds, &position, &(int64_t){9}, NULL), 9, 0);
    assert_state(tg_seeds_for_graph(seeds, &position, NULL, NULL), 1, 0);
    tg_seeds_destroy(seeds);
}
END_TEST

static tg_status draw_in_a_program(const tg_allocator *allocator, void *user) {
    (void)user;
    tg_error error = {0};
    tg_seeds *seeds = tg_seeds_create(allocator, &error);
    tg_variable *state = seeds ? tg_seeds_for_graph(seeds, &(int64_t){0}, &(int64_t){1}, &error) : NULL;
    tg_graph *g = state ? tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator)) : NULL;
    tg_output(g, "y", tg_random_uniform(g, TG_INTS(3), state, NULL, NULL, TG_F32));
    tg_program *program = tg_compile(g, TG_OPTIONS(tg_compile_options, .eager = true));
    tg_context *context =
        program ? tg_context_create(program, TG_OPTIONS(tg_context_options, .allocator = allocator), &error) : NULL;
    tg_status status = context ? tg_context_run(context) : error.status ? error.status : tg_graph_status(g);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(g);
    tg_variable_release(state);
    tg_seeds_destroy(seeds);
    return status;
}

START_TEST(survives_each_failed_allocation) { fail_each_allocation(draw_in_a_program, NULL); }
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    add_variable_cases(tests, NULL);
    tcase_add_test(tests, a_variable_keeps_its_type);
    tcase_add_test(tests, variables_are_no_ports_and_a_context_can_have_its_own);
    tcase_add_test(tests, an_eager_graph_assigns_at_once_and_sees_what_others_assign);
    tcase_add_test(tests, a_library_starts_from_the_present_values);
    tcase_add_loop_test(tests, the_plan_shows_what_is_written_over, 0, TG_COUNT(plans));
    tcase_add_test(tests, seeds_follow_tensorflow);
    tcase_add_test(tests, survives_each_failed_allocation);
}
