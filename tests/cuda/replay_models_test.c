/* The experiment `replay` on compiled programs: the same results and errors as without it, and fewer waits. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/cuda/counters.h"
#include "tests/engine/variable_cases.h"

enum { IDS = 4 };

typedef struct model {
    tg_graph *graph;
    tg_program *program;
    tg_context *context;
} model;

static model open_model(const char *text, const char *device, const char *experimental) {
    model m = {.graph = parse_graph(text)};
    m.program = tg_compile(
        m.graph, TG_OPTIONS(tg_compile_options, .device = device, .experimental = experimental, .eager = !device));
    ck_assert_msg(m.program, "%s", tg_graph_error(m.graph));
    m.context = tg_context_create(m.program, TG_OPTIONS(tg_context_options, .device_outputs = device != NULL), NULL);
    return m;
}

static void close_model(model m) {
    tg_context_destroy(m.context);
    tg_program_release(m.program);
    tg_graph_destroy(m.graph);
}

/* Each model's one input is `ids`, of any integer dtype. */
static void set_ids(model m, const int64_t ids[IDS]) {
    tg_dtype dtype = tg_program_input(m.program, 0)->dtype;
    tg_tensor *host = tg_tensor_create(dtype, 1, (int64_t[]){IDS}, NULL, NULL, NULL);
    for (int i = 0; i < IDS; i++) tg_number_store(dtype, tg_tensor_data(host), i, (tg_number){.i = ids[i]});
    tg_device *device = tg_program_device(m.program);
    tg_tensor *placed = device ? tg_tensor_to_device(host, device, NULL) : tg_tensor_retain(host);
    tg_context_set_input(m.context, "ids", placed);
    tg_tensor_release(placed);
    tg_tensor_release(host);
}

static void assert_same_tensor(const tg_tensor *got, const tg_tensor *wanted) {
    ck_assert_int_eq(tg_tensor_element_count(got), tg_tensor_element_count(wanted));
    for (int64_t i = 0; i < tg_tensor_element_count(got); i++)
        ck_assert_double_eq(tg_tensor_get(got, i), tg_tensor_get(wanted, i));
}

/* The reference evaluator is the judge, so all arithmetic is exact. Returns the status. */
static tg_status run_both(model gpu, model reference, const int64_t ids[IDS]) {
    set_ids(gpu, ids);
    set_ids(reference, ids);
    tg_status status = tg_context_run(reference.context);
    ck_assert_msg(tg_context_run(gpu.context) == status, "%s", tg_context_error(gpu.context));
    ck_assert_str_eq(tg_context_error(gpu.context), tg_context_error(reference.context));
    if (status == TG_OK)
        assert_same_tensor(tg_context_output(gpu.context, "y"), tg_context_output(reference.context, "y"));
    for (int i = 0; i < tg_program_variable_count(gpu.program); i++) {
        tg_tensor *got = tg_variable_get(tg_program_variable(gpu.program, i));
        tg_tensor *wanted = tg_variable_get(tg_program_variable(reference.program, i));
        assert_same_tensor(got, wanted);
        tg_tensor_release(got);
        tg_tensor_release(wanted);
    }
    return status;
}

/* `mix` is four kernels. */
#define MIX                                                                                                      \
    "def mix(x) {\nreturn cumsum(reverse(cumsum(reverse(cumsum(reverse(cumsum(x, 0), [0]), 0), [0]), 0), [0]), " \
    "0)\n}\n"
#define TABLE "table = [5, 3, 2, 7, 1, 4]\n"

static const int64_t good[][IDS] = {{1, 2, 3, 4}, {5, 1, 1, 2}, {2, 2, 4, 5}};

/* Each fails on both of its `bad` inputs. */
static const struct {
    const char *text;
    int waits, graphs; /* of a warm run */
    int64_t bad[2][IDS];
} cases[] = {
    /* The first failure in program order wins, and its element is read before its slot is used again. */
    {MIX TABLE "input ids: i32[n]\na = gather(table, ids * ids % 7 - 1 + ids // 6 * 9)\n"
               "output y = mix(100 // ids + gather(table, a % 6) + gather(table, ids))",
     1,
     2,
     {{1, 0, 9, 2}, {1, 2, -3, 4}}},
    {TABLE "input ids: i8[n]\noutput y = gather(table, ids)", 1, 0, {{1, -128, 2, 3}, {1, 2, 3, 127}}},
    {TABLE "input ids: u16[n]\noutput y = gather(table, ids)", 1, 0, {{1, 65535, 2, 3}, {6, 7, 3, 1}}},
    /* No variable is written after a failure, whether in place or to its spare. */
    {MIX TABLE "input ids: i64[n]\nvar w: i32[4] = 1\nvar v: i32[4] = [1, 2, 3, 4]\n"
               "a = mix(ensure_shape(gather(table, ids), [4]))\n"
               "assign_add(w, a + a[3])\nassign(v, reverse(v, [0]) + 1)\noutput y = mix(a)",
     1,
     1,
     {{1, 2, 3, INT64_MIN}, {6, 2, 3, 4}}},
    /* A check comes before a failure of sizes, and before a size that is read. */
    {MIX TABLE
     "input ids: i32[n]\na = gather(table, ids)\nb = range(reduce_max(mix(a)) // 100000 + minimum(ids[0], 9))\n"
     "output y = mix(b) + reduce_sum(reshape(range(maximum(ids[1], 4) // 4 * 4 + ids[1] // 5 % 2 * ids[0] // 5), [4, "
     "-1]))",
     2,
     2,
     {{7, 2, 3, 4}, {5, 5, 3, 4}}},
    /* In a branch, and in some round of a loop. */
    {MIX TABLE "input ids: i32[n]\n"
               "y = if ids[0] > 1 {\nyield mix(gather(table, ids))\n} else {\nyield mix(100 // ids)\n}\noutput y = y",
     2,
     1,
     {{2, 9, 3, 4}, {1, 0, 3, 4}}},
    {MIX TABLE "input ids: i32[n]\ni = 0\nx = ids\n"
               "i, x = while i < 4 {\nyield i + 1, mix(x) % 100 + gather(table, gather(ids, i))\n}\noutput y = x",
     5,
     4,
     {{1, 2, 3, 9}, {-1, 2, 8, 4}}},
    /* A routine never sees what follows a failure. */
    {MIX TABLE "input ids: i32[n]\noutput y = mix(string_to_number(as_string(mix(gather(table, ids))), i32))",
     -1,
     2,
     {{1, 2, 3, 9}, {-1, 2, 8, 4}}},
};

START_TEST(results_and_errors_stay_the_same) {
    model gpu = open_model(cases[_i].text, "cuda", "replay,pinned"), reference = open_model(cases[_i].text, NULL, NULL);
    for (int round = 0; round < 4; round++) {
        ck_assert_int_eq(run_both(gpu, reference, cases[_i].bad[round % 2]), TG_INVALID_ARGUMENT);
        ck_assert_msg(run_both(gpu, reference, good[round % 3]) == TG_OK, "%s", tg_context_error(gpu.context));
    }
    for (int i = 0; i < 6; i++) {
        start_counting();
        ck_assert_int_eq(tg_context_run(gpu.context), TG_OK);
    }
    if (cases[_i].waits >= 0) assert_counted(synchronisations, cases[_i].waits);
    ck_assert_msg(!has_standin() || COUNTED(graph_launches) >= cases[_i].graphs, "%d", (int)COUNTED(graph_launches));
    ck_assert(!COUNTED(instantiations) && !COUNTED(node_updates) && !COUNTED(allocations) && !COUNTED(pageable_bytes));
    close_model(gpu);
    close_model(reference);
}
END_TEST

static char *append(char *end, const char *format, int a, int b) { return end + sprintf(end, format, a, b, b); }

START_TEST(more_checks_than_notes_are_read_in_batches) {
    enum { CHECKS = 140 };
    static char text[CHECKS * 64];
    char *end = stpcpy(text, TABLE "input ids: i32[n]\nx0 = ids\n");
    for (int i = 0; i < CHECKS; i++) end = append(end, "x%d = gather(table, x%d) %% 6\n", i + 1, i);
    append(end, "output y = gather(table, x%d + ids // 5 * ids[0] // 5 * 6)", CHECKS, 0);
    model gpu = open_model(text, "cuda", "replay"), reference = open_model(text, NULL, NULL);
    ck_assert_int_eq(run_both(gpu, reference, (int64_t[]){1, 2, 6, 3}), TG_INVALID_ARGUMENT);
    ck_assert_int_eq(run_both(gpu, reference, (int64_t[]){5, 2, 1, 3}), TG_INVALID_ARGUMENT);
    ck_assert_int_eq(run_both(gpu, reference, good[0]), TG_OK);
    start_counting();
    ck_assert_int_eq(tg_context_run(gpu.context), TG_OK);
    assert_counted(synchronisations, 2);
    close_model(gpu);
    close_model(reference);
}
END_TEST

/* The inputs of a sparse [2, 3] times a dense [3, 1]. Only the dense shape may stay on the host. */
static void set_product(model m, const int64_t shape[2], int64_t last_column, bool is_shape_on_host) {
    const char *names[] = {"a.dense_shape", "a.indices", "a.values", "d"};
    tg_tensor *tensors[] = {
        tg_tensor_create(TG_I64, 1, (int64_t[]){2}, shape, NULL, NULL),
        tg_tensor_create(TG_I64, 2, (int64_t[]){3, 2}, (int64_t[]){0, 0, 0, 2, 1, last_column}, NULL, NULL),
        tg_tensor_create(TG_F32, 1, (int64_t[]){3}, (float[]){1, 2, 3}, NULL, NULL),
        tg_tensor_create(TG_F32, 2, (int64_t[]){3, 1}, (float[]){1, 10, 100}, NULL, NULL)};
    tg_device *device = tg_program_device(m.program);
    for (int i = 0; i < TG_COUNT(names); i++) {
        bool stays = !device || (i == 0 && is_shape_on_host);
        tg_tensor *placed = stays ? tg_tensor_retain(tensors[i]) : tg_tensor_to_device(tensors[i], device, NULL);
        ck_assert_int_eq(tg_context_set_input(m.context, names[i], placed), TG_OK);
        tg_tensor_release(placed);
        tg_tensor_release(tensors[i]);
    }
}

/* One wait is for the order of the entries. */
START_TEST(a_dense_shape_takes_one_wait_or_none) {
    static const char text[] = "input a: sparse f32[m, k]\ninput d: f32[3, 1]\noutput y = sparse_dense_matmul(a, d)";
    static const struct {
        int64_t shape[2], last_column;
        bool is_good;
    } runs[] = {{{2, 3}, 1, true},  {{-2, 3}, 1, false}, {{2, -3}, 1, false}, {{2, 4}, 1, false},
                {{1, 3}, 1, false}, {{2, 3}, 3, false},  {{5, 3}, 2, true}};
    bool is_on_host = _i;
    model gpu = open_model(text, "cuda", "segments,replay,pinned"), reference = open_model(text, NULL, NULL);
    for (int i = 0; i < TG_COUNT(runs); i++) {
        set_product(gpu, runs[i].shape, runs[i].last_column, is_on_host);
        set_product(reference, runs[i].shape, runs[i].last_column, true);
        ck_assert_int_eq(tg_context_run(reference.context) == TG_OK, runs[i].is_good);
        ck_assert_int_eq(tg_context_run(gpu.context) == TG_OK, runs[i].is_good);
        ck_assert_str_eq(tg_context_error(gpu.context), tg_context_error(reference.context));
        if (runs[i].is_good)
            assert_same_tensor(tg_context_output(gpu.context, "y"), tg_context_output(reference.context, "y"));
    }
    start_counting();
    ck_assert_int_eq(tg_context_run(gpu.context), TG_OK);
    assert_counted(synchronisations, is_on_host ? 1 : 2);
    close_model(gpu);
    close_model(reference);
}
END_TEST

/* Some are written in place, and the rest trade places with their spares. */
START_TEST(a_step_with_many_variables_is_one_graph_and_one_event) {
    enum { VARIABLES = 12, RUNS = 4 };
    static char text[VARIABLES * 128];
    char *end = stpcpy(text, "input ids: i32[4]\nx0 = ids\n");
    for (int i = 0; i < VARIABLES; i++) {
        end = append(end, "var w%d: i32[4] = %d\n", i, i);
        end = append(end, "x%d = cumsum(x%d + w%d, 0) %% 10\n", i + 1, i);
        end = append(end, i % 2 ? "assign_add(w%d, x%d)\n" : "assign(w%d, x%d - reverse(w%d, [0]))\n", i, i);
    }
    append(end, "output y = x%d", VARIABLES, 0);
    model gpu = open_model(text, "cuda", "replay"), reference = open_model(text, NULL, NULL);
    for (int i = 0; i < 3 * RUNS; i++) {
        if (i == 2 * RUNS) start_counting();
        for (int j = 0; j < 2; j++) {
            model m = j ? gpu : reference;
            if (i == 0) set_ids(m, good[0]);
            ck_assert_int_eq(tg_context_run(m.context), TG_OK);
        }
    }
    assert_counted(graph_launches, RUNS);
    assert_counted(event_calls, RUNS);
    ck_assert(COUNTED(launches) == COUNTED(launches_in_graphs) && !COUNTED(synchronisations));
    ck_assert(!COUNTED(instantiations) && !COUNTED(node_updates) && !COUNTED(allocations));

    /* Another stream takes the variables over, with the last runs still queued. */
    tg_context *first = gpu.context;
    gpu.context = tg_context_create(gpu.program, NULL, NULL);
    ck_assert_int_eq(run_both(gpu, reference, good[1]), TG_OK);
    tg_context_destroy(first);
    close_model(gpu);
    close_model(reference);
}
END_TEST

/* Its ones are `shift` places to the right of the diagonal, wrapping round. */
static tg_tensor *rotation(int64_t size, int shift, tg_device *device) {
    tg_tensor *host = tg_tensor_create(TG_BF16, 2, (int64_t[]){size, size}, NULL, NULL, NULL);
    for (int64_t row = 0; row < size; row++)
        tg_number_store(TG_BF16, tg_tensor_data(host), row * size + (row + shift) % size, (tg_number){.f = 1});
    tg_tensor *there = tg_tensor_to_device(host, device, NULL);
    tg_tensor_release(host);
    return there;
}

/* Each product reads the input through a tensor map, on a grid that is smaller than its work. */
START_TEST(tensor_maps_follow_their_tensors) {
    enum { SIZE = 192, RUNS = 3, POWER = 5 };
    setenv("TENGRA_STANDIN_SM", "90", true);
    setenv("TENGRA_STANDIN_MULTIPROCESSORS", "1", true);
    model m = open_model("input x: bf16[192, 192]\noutput y = x @ x @ x @ x @ x", "cuda", "hopper,replay");
    tg_tensor *inputs[RUNS];
    for (int i = 0; i < RUNS; i++) inputs[i] = rotation(SIZE, i + 1, tg_program_device(m.program));
    start_counting();
    for (int i = 0; i < RUNS; i++) {
        tg_context_set_input(m.context, "x", inputs[i]);
        ck_assert_msg(tg_context_run(m.context) == TG_OK, "%s", tg_context_error(m.context));
        tg_tensor *y = tg_tensor_to_host(tg_context_output(m.context, "y"), NULL, NULL);
        int wrong = 0;
        for (int at = 0; at < SIZE * SIZE; at++)
            wrong += tg_tensor_get(y, at) != (at % SIZE == (at / SIZE + POWER * (i + 1)) % SIZE);
        ck_assert_int_eq(wrong, 0);
        tg_tensor_release(y);
    }
    assert_counted(graph_launches, RUNS - 1);
    assert_counted(node_updates, POWER - 1);
    ck_assert(!has_standin() || COUNTED(traffic.bulk_bytes));
    for (int i = 0; i < RUNS; i++) tg_tensor_release(inputs[i]);
    close_model(m);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, assert_gpu_is_clean);
    add_compiling_loop_test(tests, results_and_errors_stay_the_same, 0, TG_COUNT(cases));
    tcase_add_test(tests, tensor_maps_follow_their_tensors);
    tcase_add_test(tests, more_checks_than_notes_are_read_in_batches);
    add_compiling_loop_test(tests, a_dense_shape_takes_one_wait_or_none, 0, 2);
    tcase_add_test(tests, a_step_with_many_variables_is_one_graph_and_one_event);
}
