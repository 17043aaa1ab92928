/* Nothing recurses along a graph. Each test runs on a small stack, so that a short chain shows it. */
#include <pthread.h>
#include <tengra/tengra.h>

#include "engine/typed.h"
#include "tests/engine/scratch_files.h"

enum { STACK_BYTES = 256 << 10, SIDE = 4 };

static void on_small_stack(void *(*body)(void *), const void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, &attributes, body, (void *)argument), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

/* One link of a chain, where `x` is the input, which is all ones. */
typedef tg_value chain_link(tg_graph *g, tg_value last, tg_value x);

static tg_value add(tg_graph *g, tg_value last, tg_value x) { return tg_add(g, last, x); }

static tg_value reverse(tg_graph *g, tg_value last, tg_value x) {
    (void)x;
    return tg_reverse(g, last, TG_INTS(0));
}

static tg_value turn_and_add(tg_graph *g, tg_value last, tg_value x) {
    return tg_add(g, tg_transpose(g, last, TG_DEFAULT_INTS), x);
}

static tg_value average_and_add(tg_graph *g, tg_value last, tg_value x) {
    return tg_add(g, tg_reduce_mean(g, last, TG_INTS(1), true), x);
}

typedef struct chain {
    chain_link *link;
    int growth; /* of each element, in each link */
    int quick_links, full_links;
    bool differentiates;
} chain;

/* The first two have a million nodes in full. */
static const chain chains[] = {
    {add, 1, 20000, 1000000, false},      {add, 1, 10000, 500000, true},         {reverse, 0, 10000, 100000, true},
    {turn_and_add, 1, 3000, 20000, true}, {average_and_add, 1, 500, 5000, true},
};

static int links_of(const chain *c) { return testing_in_full() ? c->full_links : c->quick_links; }

/* The chain is linear in x, so the gradient of its product with x is twice its value. */
static tg_graph *build(const chain *c) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value x = tg_input(g, "x", "f32[4, 4]"), y = x;
    for (int i = links_of(c); i > 0; i--) y = c->link(g, y, x);
    if (c->differentiates) tg_gradients(g, tg_multiply(g, y, x), 1, &x, &y);
    tg_output(g, "y", y);
    return g;
}

static void expect_result(const chain *c, tg_graph *g, bool eager) {
    tg_program *program = tg_compile(g, TG_OPTIONS(tg_compile_options, .eager = eager));
    ck_assert_msg(program, "%s", tg_graph_error(g));
    tg_tensor *x = tg_tensor_create(TG_F32, 2, (int64_t[]){SIDE, SIDE}, NULL, NULL, NULL);
    for (int i = 0; i < SIDE * SIDE; i++) ((float *)tg_tensor_data(x))[i] = 1;
    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_context_set_input(context, "x", x);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    ck_assert_double_eq(tg_tensor_get(tg_context_output(context, "y"), SIDE + 1),
                        (1 + c->differentiates) * (1 + c->growth * links_of(c)));
    tg_context_destroy(context);
    tg_tensor_release(x);
    tg_program_release(program);
}

static void *print_parse_and_run(void *c) {
    tg_graph *built = build(c), *parsed = tg_graph_create(NULL);
    tg_error error;
    ck_assert_msg(tg_graph_save(built, "chain.tg", &error) == TG_OK, "%s", error.message);
    expect_result(c, built, true);
    tg_graph_destroy(built);
    tg_graph_load(parsed, "chain.tg");
    expect_result(c, parsed, false);
    tg_graph_destroy(parsed);
    return NULL;
}

START_TEST(a_long_chain_is_printed_parsed_evaluated_and_compiled) { on_small_stack(print_parse_and_run, &chains[_i]); }
END_TEST

static tg_tensor *execute(tg_executor *executor, const char *op, tg_tensor *x, tg_arg other) {
    tg_tensor *const *results;
    return tg_execute(executor, op, TG_ARGS({TG_ARG_TENSOR, .as.tensor = x}, other), &results) > 0 ? results[0] : NULL;
}

static void *take_views_of_views(void *unused) {
    enum { LENGTH = 100 }; /* a shorter tensor would be copied */
    tg_executor *executor = tg_executor_create(NULL, NULL);
    tg_tensor *x = tg_tensor_create(TG_F32, 1, (int64_t[]){LENGTH}, NULL, NULL, NULL), *view = x;
    for (int i = 0; i < 20000; i++)
        view = execute(executor, "reshape", view, tg_give_ints(i % 2 ? TG_INTS(LENGTH) : TG_INTS(2, -1)));
    ck_assert_ptr_eq(tg_tensor_data(view), tg_tensor_data(x));
    tg_tensor_release(x);
    tg_executor_destroy(executor);
    return unused;
}

START_TEST(a_long_chain_of_eager_views_is_freed) { on_small_stack(take_views_of_views, NULL); }
END_TEST

static void *fill_a_tape(void *unused) {
    int steps = testing_in_full() ? 1000000 : 10000;
    tg_executor *executor = tg_executor_create(NULL, NULL);
    tg_tape *tape = tg_tape_create(false, NULL, NULL);
    tg_tensor *x = tg_tensor_create(TG_F32, 0, NULL, NULL, NULL, NULL), *y = x, *gradient = NULL;
    tg_tape_watch(tape, (tg_watched){x, NULL}, NULL);
    tg_executor_set_tapes(executor, 1, &tape);
    for (int i = 0; i < steps; i++) y = execute(executor, "add", y, (tg_arg){TG_ARG_TENSOR, .as.tensor = x});
    tg_executor_set_tapes(executor, 0, NULL);
    tg_tape_gradients(tape, executor, 1, &(tg_watched){y, NULL}, NULL, 1, &(tg_watched){x, NULL}, &gradient);
    ck_assert_double_eq(tg_tensor_get(gradient, 0), steps + 1);
    tg_tensor_release(gradient);
    tg_tensor_release(x);
    tg_tape_destroy(tape);
    tg_executor_destroy(executor);
    return unused;
}

START_TEST(a_long_tape_gives_its_gradient) { on_small_stack(fill_a_tape, NULL); }
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_loop_test(tests, a_long_chain_is_printed_parsed_evaluated_and_compiled, 0, TG_COUNT(chains));
    tcase_add_test(tests, a_long_chain_of_eager_views_is_freed);
    tcase_add_test(tests, a_long_tape_gives_its_gradient);
}
