/* What loops promise beyond their answers, which the random graphs hold: memory, cancellation and errors. */
#include <stdio.h>

#include "tests/engine/op_cases.h"
#include "tests/support/allocators.h"

/* Counts to n. The blanks are how many elements `x` gains in each round, and the shape of a piece. */
static const char model[] = "input n: i64[]\n"
                            "input x: f32[m]\n"
                            "%%0 = constant 0 : i64[]\n"
                            "%%1 = lt %%0, n\n"
                            "%%2 = while %%1, %%0, x, n carried=2 {\n"
                            "    %%0 = input : i64[]\n"
                            "    %%1 = input : f32[v]\n"
                            "    %%2 = input : i64[]\n"
                            "    i = %%0 + 1\n"
                            "    output i < %%2\n"
                            "    output i\n"
                            "    output concat([%%1, ones([%s])], 0)\n"
                            "    output fill([%s], i)\n"
                            "}\n"
                            "%%3 = result %%2 index=1\n"
                            "%%4 = result %%2 index=2\n"
                            "output y = %%3\n"
                            "output pieces = %%4\n";

static void set_rounds(tg_context *context, int64_t rounds) {
    tg_tensor *n = tg_tensor_create(TG_I64, 0, NULL, &rounds, NULL, NULL);
    tg_context_set_input(context, "n", n);
    tg_tensor_release(n);
}

static tg_context *start(const char *growth, const char *piece, bool eager, const tg_context_options *options) {
    char text[sizeof model + 64];
    snprintf(text, sizeof text, model, growth, piece);
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "loop.tg", text);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = eager, .verify = true));
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_graph_destroy(graph);
    tg_context *context = tg_context_create(program, options, NULL);
    tg_program_release(program);
    if (!context) return NULL;
    tg_tensor *x = op_input_tensor(&op_inputs[2]);
    tg_context_set_input(context, "x", x);
    tg_tensor_release(x);
    return context;
}

START_TEST(values_grow_and_pieces_join) {
    tg_context *context =
        start("i", "i - 1, minimum(i, 1) + 1", _i, TG_OPTIONS(tg_context_options, .allocator = &guarded_allocator));
    set_rounds(context, 3);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    assert_tensor("y", tg_context_output(context, "y"), "f32[9]", "0.5 2 -3 1 1 1 1 1 1");
    assert_tensor("pieces", tg_context_output(context, "pieces"), "i64[3, 2]", "2 2 3 3 3 3");
    set_rounds(context, 0);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    assert_tensor("y", tg_context_output(context, "y"), "f32[3]", "0.5 2 -3");
    assert_tensor("pieces", tg_context_output(context, "pieces"), "i64[0, 0]", "");
    tg_context_destroy(context);
}
END_TEST

static const struct {
    const char *growth, *piece, *message;
} mistakes[] = {
    {"0", "1, i",
     "loop.tg:5:6: while: cannot join the pieces of result 2: axis 1 has size 1 in one round and 2 in another"},
    {"2 - i", "1", "size -1 is negative"},
};

START_TEST(a_round_can_fail) {
    tg_context *context = start(mistakes[_i / 2].growth, mistakes[_i / 2].piece, _i % 2, NULL);
    set_rounds(context, 3);
    ck_assert_int_eq(tg_context_run(context), TG_INVALID_ARGUMENT);
    assert_contains(tg_context_error(context), mistakes[_i / 2].message);
    tg_context_destroy(context);
}
END_TEST

START_TEST(pieces_double_and_a_warm_run_allocates_nothing) {
    allocation_counts counts = {0};
    tg_allocator allocator = counting_allocator(&counts);
    tg_context *context = start("0", "1", false, TG_OPTIONS(tg_context_options, .allocator = &allocator));
    set_rounds(context, 100000);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    long cold_requests = counts.requests;
    ck_assert_int_lt(cold_requests, 50);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    ck_assert_int_eq(counts.requests, cold_requests);
    ck_assert_double_eq(tg_tensor_get(tg_context_output(context, "pieces"), 99999), 100000);
    tg_context_destroy(context);
}
END_TEST

typedef struct watcher {
    allocation_counts counts;
    size_t first_bytes;
    int polls;
} watcher;

static bool stop_at_third_poll(void *user) {
    watcher *w = user;
    if (++w->polls == 1) w->first_bytes = w->counts.live_bytes;
    ck_assert_uint_le(w->counts.live_bytes, w->first_bytes + 1024);
    return w->polls == 3;
}

START_TEST(an_endless_loop_takes_constant_memory_and_can_be_cancelled) {
    watcher w = {0};
    tg_allocator allocator = counting_allocator(&w.counts);
    tg_context *context = start("0", "0", _i,
                                TG_OPTIONS(tg_context_options, .allocator = &allocator,
                                           .should_stop = stop_at_third_poll, .should_stop_user = &w));
    set_rounds(context, INT64_MAX);
    ck_assert_int_eq(tg_context_run(context), TG_CANCELLED);
    tg_context_destroy(context);
    ck_assert_uint_eq(w.counts.live_bytes, 0);
}
END_TEST

static tg_status attempt(const tg_allocator *allocator, void *eager) {
    tg_context *context = start("i", "i", *(bool *)eager, TG_OPTIONS(tg_context_options, .allocator = allocator));
    if (!context) return TG_OUT_OF_MEMORY;
    set_rounds(context, 2);
    tg_status status = tg_context_run(context);
    tg_context_destroy(context);
    return status;
}

START_TEST(survives_failed_allocations) { fail_each_allocation(attempt, &(bool){_i}); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, values_grow_and_pieces_join, 0, 2);
    tcase_add_loop_test(tests, a_round_can_fail, 0, 2 * TG_COUNT(mistakes));
    tcase_add_test(tests, pieces_double_and_a_warm_run_allocates_nothing);
    tcase_add_loop_test(tests, an_endless_loop_takes_constant_memory_and_can_be_cancelled, 0, 2);
    tcase_add_loop_test(tests, survives_failed_allocations, 0, 2);
}
