/* Every rule against finite differences in f64: the gradient, and the gradient of a sum of it. */
#include <math.h>
#include <tengra/tengra.h>

#include "runtime/support.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

/* x is [n, m], v is [m] and u is [k], which are 4, 3 and 1. Statements that end in ';' may come first. */
static const char *const cases[] = {
#include "tests/engine/gradient_cases.def"
};

enum { INPUT_COUNT = 3 };
static const char *const names[INPUT_COUNT] = {"x", "v", "u"};

static tg_tensor *make_input(int index) {
    static const int64_t dims[INPUT_COUNT][2] = {{4, 3}, {3}, {1}};
    tg_tensor *tensor = tg_tensor_create(TG_F64, index ? 1 : 2, dims[index], NULL, NULL, NULL);
    for (int i = 0; i < tg_tensor_element_count(tensor); i++)
        ((double *)tg_tensor_data(tensor))[i] = 0.9 * sin(1.7 * i + 2.3 * index + 0.4);
    return tensor;
}

/* The output "f0" is a sum of the expression, and "f1" a sum of its gradients. "d0_x" is the gradient of f0 for x. */
static void build_case(tg_graph *graph, const char *source, bool symbolic) {
    tg_error text;
    const char *last = strrchr(source, ';');
    tg_error_set(&text, TG_OK, "input x: f64[%s]\ninput v: f64[%s]\ninput u: f64[%s]\n%.*s\n",
                 symbolic ? "n, m" : "4, 3", symbolic ? "m" : "3", symbolic ? "k" : "1",
                 last ? (int)(last - source) : 0, source);
    for (char *end = text.message; (end = strchr(end, ';'));) *end = '\n';
    tg_error_append(
        &text,
        "def mix(t) {\n flat = reshape(t, [-1])\n return reduce_sum(sin(flat + cast(range(size(flat)), f64)))\n}\n");
    tg_error_append(&text, "output f0 = mix(%s)\n", last ? last + 1 : source);
    for (int order = 0; order < 2; order++) {
        if (order) tg_error_append(&text, "output f1 = mix(d0_x) + mix(d0_v) + mix(d0_u)\n");
        tg_error_append(&text, "d%d_x, d%d_v, d%d_u = gradients(f%d, [x, v, u], unconnected_gradients=\"zero\")\n",
                        order, order, order, order);
        for (int i = 0; i < INPUT_COUNT; i++) tg_error_append(&text, "output d%d_%s\n", order, names[i]);
    }
    tg_graph_parse(graph, "case.tg", text.message);
}

static double output_of(tg_context *context, const char *name, int64_t position) {
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    return tg_tensor_get(tg_context_output(context, name), position);
}

static void compare_with_differences(tg_context *context, const char *source, int order, int index, tg_tensor *input) {
    const double step = 1e-6;
    char function[] = {'f', (char)('0' + order), 0}, gradient[] = {'d', function[1], '_', *names[index], 0};
    for (int64_t i = 0; i < tg_tensor_element_count(input); i++) {
        double *element = (double *)tg_tensor_data(input) + i, centre = *element,
               found = output_of(context, gradient, i);
        *element = centre + step;
        double above = output_of(context, function, 0);
        *element = centre - step;
        double expected = (above - output_of(context, function, 0)) / (2 * step);
        *element = centre;
        ck_assert_msg(fabs(found - expected) <= 1e-6 * (1 + fabs(expected)), "%s: %s[%d] is %.9g, not %.9g", source,
                      gradient, (int)i, found, expected);
    }
}

static void check_case(const char *source, bool symbolic, bool compiled) {
    tg_graph *graph = tg_graph_create(NULL);
    build_case(graph, source, symbolic);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = !compiled, .verify = true));
    ck_assert_msg(program, "%s: %s", source, tg_graph_error(graph));
    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_tensor *inputs[INPUT_COUNT];
    for (int i = 0; i < INPUT_COUNT; i++) {
        inputs[i] = make_input(i);
        tg_context_set_input(context, names[i], inputs[i]);
    }
    for (int order = 0; order < 2; order++)
        for (int i = 0; i < INPUT_COUNT; i++) compare_with_differences(context, source, order, i, inputs[i]);
    for (int i = 0; i < INPUT_COUNT; i++) tg_tensor_release(inputs[i]);
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(graph);
}

START_TEST(evaluated_gradients_match_differences) { check_case(cases[_i / 2], _i % 2, false); }
END_TEST

/* A sample, since compiling adds no rule. */
enum { COMPILED_STRIDE = 5 };
START_TEST(compiled_gradients_match_differences) { check_case(cases[_i * COMPILED_STRIDE], _i % 2, true); }
END_TEST

START_TEST(an_eager_graph_differentiates_through_what_it_let_go) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_value x = tg_scalar(g, TG_F64, 0.5), gradient;
    tg_gradients(g, tg_gelu(g, x, false), 1, &x, &gradient);
    ck_assert_double_eq_tol(tg_tensor_get(tg_value_tensor(gradient), 0), 0.8674951246561629, 1e-14);
    tg_graph_destroy(g);
}
END_TEST

static tg_status square_on_a_tape(const tg_allocator *allocator, void *x) {
    tg_error error = {0};
    tg_executor *executor = tg_executor_create(TG_OPTIONS(tg_executor_options, .allocator = allocator), &error);
    tg_tape *tape = executor ? tg_tape_create(false, allocator, &error) : NULL;
    tg_watched source = {x, NULL};
    if (tape && tg_tape_watch(tape, source, &error) == TG_OK) {
        tg_executor_set_tapes(executor, 1, &tape);
        tg_arg argument = {.kind = TG_ARG_TENSOR, .as.tensor = x};
        tg_tensor *const *results, *gradient = NULL;
        if (tg_execute(executor, "multiply", 2, (tg_arg[]){argument, argument}, &results) > 0)
            tg_tape_gradients(tape, executor, 1, &(tg_watched){results[0], NULL}, NULL, 1, &source, &gradient);
        tg_error_set(&error, tg_executor_status(executor), "%s", tg_executor_error(executor));
        if (error.status == TG_OK) ck_assert_double_eq(tg_tensor_get(gradient, 1), 2 * tg_tensor_get(x, 1));
        tg_tensor_release(gradient);
    }
    tg_executor_destroy(executor);
    tg_tape_destroy(tape);
    return error.status;
}

START_TEST(a_tape_survives_failed_allocations) {
    tg_tensor *x = make_input(1);
    fail_each_allocation(square_on_a_tape, x);
    tg_tensor_release(x);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, evaluated_gradients_match_differences, 0, 2 * TG_COUNT(cases));
    tcase_add_loop_test(tests, compiled_gradients_match_differences, 0, (TG_COUNT(cases) - 1) / COMPILED_STRIDE + 1);
    tcase_add_test(tests, an_eager_graph_differentiates_through_what_it_let_go);
    tcase_add_test(tests, a_tape_survives_failed_allocations);
}
