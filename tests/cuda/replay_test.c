/* The experiment `replay`, with host programs that are written by hand: when there is a graph, and what it costs. */
#include "runtime/cuda/driver.h"
#include "tests/cuda/by_hand.h"
#include "tests/cuda/counters.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

/* As in runtime/cuda/graphs.h, which cannot be included beside the C library's headers. */
enum { FEWEST_IN_GRAPH = 4, MOST_IN_GRAPH = 1024, MOST_GRAPHS = 64, MOST_OF_A_SHAPE = 4, STALE_SUBMISSIONS = 1024 };
enum { REPLAY = 1 << TG_TRY_REPLAY, PINNED = 1 << TG_TRY_PINNED };

static int steps = 100; /* even */
static tg_device *device;

static void *take_slot(tg_call *call, int slot, int64_t times) {
    return call->services->workspace(call, slot, times * call->symbols[0] * (int64_t)sizeof(float));
}

/* y = x + steps / 2, where each step needs the last. */
static bool add_often(tg_call *call) {
    void *from = call->inputs[0], *y = call->services->output(call, 0, call->symbols);
    for (int i = 0; y && i < steps; i++) {
        void *to = i == steps - 1 ? y : take_slot(call, i % 2, 1);
        if (!add_step(call, to, from)) return false;
        from = to;
    }
    return y;
}

static tg_context *open_on_ramp(tg_entry_fn *entry, const tg_context_options *options) {
    tg_context *context = context_by_hand(entry, REPLAY, options, &device);
    feed(context, ramp(COUNT, 0, device));
    return context;
}

static tg_driver cu;

/* Leaves the card's context current. */
static tg_cu_handle open_callers_stream(void) {
    tg_cu_handle primary = NULL, stream = NULL;
    ck_assert_int_eq(tg_driver_load(&cu, NULL), TG_OK);
    ck_assert(!cu.cuDevicePrimaryCtxRetain(&primary, 0) && !cu.cuCtxPushCurrent_v2(primary));
    ck_assert(!cu.cuStreamCreate(&stream, 1));
    return stream;
}

static void close_callers_stream(tg_cu_handle stream) {
    ck_assert(!cu.cuStreamDestroy_v2(stream) && !cu.cuCtxPopCurrent_v2(&stream));
    cu.cuDevicePrimaryCtxRelease_v2(0);
}

START_TEST(a_warm_run_is_one_graph_launch) {
    enum { RUNS = 3 };
    tg_cu_handle stream = open_callers_stream(), streams[] = {NULL, TG_DEFAULT_STREAM, stream};
    allocation_counts host = {0};
    tg_allocator allocator = counting_allocator(&host);
    tg_context *context = open_on_ramp(add_often, TG_OPTIONS(tg_context_options, .stream = streams[_i],
                                                             .allocator = &allocator, .device_outputs = true));
    start_counting();
    run(context);
    assert_counted(instantiations, 0);
    run(context);
    assert_counted(instantiations, 1);
    start_counting();
    long requests = host.requests;
    for (int i = 0; i < RUNS; i++) run(context);
    assert_counted(graph_launches, RUNS);
    assert_counted(launches_in_graphs, RUNS * steps);
    assert_counted(launches, RUNS * steps);
    ck_assert(!COUNTED(instantiations) && !COUNTED(node_updates) && !COUNTED(event_calls));
    ck_assert(!COUNTED(synchronisations) && !COUNTED(allocations) && host.requests == requests);
    assert_ramp(tg_context_output(context, "y"), COUNT, steps / 2);
    tg_context_destroy(context);
    ck_assert_int_eq(host.live_bytes, 0);
    close_callers_stream(stream);
}
END_TEST

/* Nothing is read until the end, so each update meets launches that are still queued. */
START_TEST(new_addresses_update_only_their_nodes) {
    enum { RUNS = 40 };
    steps = 10;
    tg_context *context = open_on_ramp(add_often, STAYING);
    tg_tensor *inputs[RUNS], *outputs[RUNS];
    for (int i = 0; i < RUNS; i++) inputs[i] = ramp(COUNT, i, device);
    start_counting();
    for (int i = 0; i < RUNS; i++) {
        tg_context_set_input(context, "x", inputs[i]);
        outputs[i] = tg_tensor_retain(run(context));
    }
    assert_counted(instantiations, 1);
    assert_counted(graph_launches, RUNS - 1);
    assert_counted(node_updates, 2 * (RUNS - 2));
    assert_counted(synchronisations, 0);
    for (int i = 0; i < RUNS; i++) assert_ramp(outputs[i], COUNT, i + steps / 2);

    start_counting();
    for (int i = 0; i < 3 * RUNS; i++) {
        tg_context_set_input(context, "x", inputs[i % RUNS]);
        assert_ramp(run(context), COUNT, i % RUNS + steps / 2);
    }
    assert_counted(instantiations, MOST_OF_A_SHAPE - 1);
    assert_counted(graph_launches, 3 * RUNS);
    for (int i = 0; i < RUNS; i++) {
        tg_tensor_release(inputs[i]);
        tg_tensor_release(outputs[i]);
    }
    tg_context_destroy(context);
}
END_TEST

START_TEST(buffers_that_take_turns_get_a_graph_each) {
    enum { RUNS = 6 };
    steps = 10;
    tg_context *context = open_on_ramp(add_often, STAYING);
    for (int i = 0; i < 2 * RUNS; i++) {
        if (i == RUNS) start_counting();
        tg_context_set_input(context, "x", run(context));
    }
    assert_counted(graph_launches, RUNS);
    ck_assert(!COUNTED(instantiations) && !COUNTED(node_updates));
    assert_ramp(tg_context_output(context, "y"), COUNT, RUNS * steps);
    tg_context_destroy(context);
}
END_TEST

static void run_size(tg_context *context, int64_t count) {
    feed(context, ramp(count, 0, NULL));
    assert_ramp(run(context), count, steps / 2);
}

/* The sizes differ in their grids, or only in a parameter. The largest comes first, so that no slot moves. */
START_TEST(each_size_keeps_its_graph) {
    static const int64_t counts[][3] = {{300, 200, 100}, {30, 20, 10}};
    steps = 10;
    tg_context *context = context_by_hand(add_often, REPLAY, NULL, &device);
    for (int round = 0; round < 4; round++) {
        start_counting();
        for (int i = 0; i < 3; i++) run_size(context, counts[_i][i]);
    }
    assert_counted(graph_launches, 3);
    ck_assert(!COUNTED(instantiations) && !COUNTED(node_updates));
    tg_context_destroy(context);
}
END_TEST

START_TEST(a_full_cache_keeps_what_is_in_use) {
    enum { SHAPES = MOST_GRAPHS + 6 };
    tg_context *context = context_by_hand(add_often, REPLAY, NULL, &device);
    start_counting();
    for (int round = 0; round < 3; round++)
        for (steps = FEWEST_IN_GRAPH; steps < FEWEST_IN_GRAPH + 2 * SHAPES; steps += 2) run_size(context, 1);
    assert_counted(instantiations, MOST_GRAPHS);
    assert_counted(graph_launches, 2 * MOST_GRAPHS);

    steps = FEWEST_IN_GRAPH;
    run_size(context, THREADS + 1);
    start_counting();
    for (int i = 0; i < STALE_SUBMISSIONS; i++) run_size(context, THREADS + 1);
    assert_counted(instantiations, 1);
    assert_counted(live_objects, 0);
    tg_context_destroy(context);
}
END_TEST

START_TEST(a_log_is_neither_short_nor_long) {
    static const struct {
        int steps, graphs, alone;
    } cases[] = {{FEWEST_IN_GRAPH - 2, 0, FEWEST_IN_GRAPH - 2}, {FEWEST_IN_GRAPH, 1, 0}, {3 * MOST_IN_GRAPH + 2, 3, 2}};
    steps = cases[_i].steps;
    tg_context *context = context_by_hand(add_often, REPLAY, NULL, &device);
    for (int i = 0; i < 3; i++) {
        start_counting();
        run_size(context, 1);
    }
    assert_counted(graph_launches, cases[_i].graphs);
    assert_counted(launches_in_graphs, steps - cases[_i].alone);
    tg_context_destroy(context);
}
END_TEST

static tg_tensor *intruder;

/* The slot's old memory finds a new owner while launches that write to it have only been logged. */
static bool outgrow_a_slot(tg_call *call) {
    void *old = take_slot(call, 0, 1);
    if (!add_step(call, old, call->inputs[0]) || !add_step(call, call->services->output(call, 0, call->symbols), old) ||
        !take_slot(call, 0, 2))
        return false;
    intruder = ramp(COUNT, 500, device);
    ck_assert_ptr_eq(tg_tensor_data(intruder), old);
    return true;
}

START_TEST(memory_is_not_given_up_under_the_log) {
    tg_context *context = open_on_ramp(outgrow_a_slot, STAYING);
    assert_ramp(run(context), COUNT, 1);
    assert_ramp(intruder, COUNT, 500);
    tg_tensor_release(intruder);
    tg_context_destroy(context);
}
END_TEST

static bool is_set(void *flag) { return *(bool *)flag; }

START_TEST(a_cancelled_run_leaves_nothing_in_the_log) {
    bool stops = true;
    tg_context *context = open_on_ramp(add_often, TG_OPTIONS(tg_context_options, .should_stop = is_set,
                                                             .should_stop_user = &stops, .device_outputs = true));
    start_counting();
    assert_fails(context, TG_CANCELLED, "cancelled");
    stops = false;
    assert_ramp(run(context), COUNT, steps / 2);
    assert_counted(launches, steps);
    tg_context_destroy(context);
}
END_TEST

START_TEST(a_caller_can_capture_a_run) {
    int (*begin_capture)(tg_cu_handle, int), (*end_capture)(tg_cu_handle, tg_cu_handle *);
    ck_assert(find_in_driver("cuStreamBeginCapture_v2", (void *)&begin_capture));
    ck_assert(find_in_driver("cuStreamEndCapture", (void *)&end_capture));
    tg_cu_handle stream = open_callers_stream(), graph = NULL, executable = NULL;
    tg_context *context =
        open_on_ramp(add_often, TG_OPTIONS(tg_context_options, .stream = stream, .device_outputs = true));
    for (int i = 0; i < 2; i++) run(context);
    ck_assert(!begin_capture(stream, 0));
    tg_tensor *y = run(context), *other = ramp(COUNT, -7, NULL);
    ck_assert(!end_capture(stream, &graph) && !cu.cuGraphInstantiateWithFlags(&executable, graph, 0));
    ck_assert_int_eq(tg_tensor_copy(y, other, NULL), TG_OK);
    ck_assert(!cu.cuGraphLaunch(executable, stream) && !cu.cuStreamSynchronize(stream));
    assert_ramp(y, COUNT, steps / 2);
    start_counting();
    run(context);
    assert_counted(graph_launches, 1);
    ck_assert(!cu.cuGraphExecDestroy(executable) && !cu.cuGraphDestroy(graph));
    tg_tensor_release(other);
    tg_context_destroy(context);
    close_callers_stream(stream);
}
END_TEST

/* Each tensor that a context drops waits, in its next stream, for the event that it shares with others. */
START_TEST(tensors_pass_between_streams) {
    enum { CONTEXTS = 20, ROUNDS = 2 * CONTEXTS };
    steps = FEWEST_IN_GRAPH;
    tg_program *program = program_by_hand(add_often, REPLAY, NULL, NULL);
    tg_context *contexts[CONTEXTS];
    tg_tensor *values[ROUNDS + 1] = {ramp(COUNT, 0, tg_program_device(program))};
    for (int i = 0; i < CONTEXTS; i++) contexts[i] = tg_context_create(program, NULL, NULL);
    for (int i = 1; i <= ROUNDS; i++) values[i] = ramp(COUNT, -7, tg_program_device(program));
    for (int i = 0; i < ROUNDS; i++) {
        tg_context *context = contexts[i % CONTEXTS];
        tg_context_set_input(context, "x", values[i]);
        tg_context_set_output(context, "y", values[i + 1]);
        run(context);
        tg_context_set_output(context, "y", NULL);
        feed(context, ramp(COUNT, 0, NULL));
    }
    for (int i = ROUNDS; i >= 0; i--) {
        assert_ramp(values[i], COUNT, i * steps / 2);
        tg_tensor_release(values[i]);
    }
    for (int i = 0; i < CONTEXTS; i++) tg_context_destroy(contexts[i]);
    tg_program_release(program);
}
END_TEST

static tg_status run_thrice(const tg_allocator *allocator, void *x) {
    tg_error error;
    tg_program *program = program_by_hand(add_often, REPLAY | PINNED, allocator, &error);
    const tg_context_options *options = TG_OPTIONS(tg_context_options, .allocator = allocator);
    tg_context *context = program ? tg_context_create(program, options, &error) : NULL;
    tg_context_set_input(context, "x", x);
    tg_status status = context ? TG_OK : error.status;
    for (int i = 0; i < 3 && status == TG_OK; i++) status = tg_context_run(context);
    tg_context_destroy(context);
    tg_program_release(program);
    return status;
}

START_TEST(any_host_allocation_may_fail) {
    tg_device *keeps_the_card_open = tg_device_open("cuda", NULL, NULL);
    tg_tensor *x = ramp(1, 0, NULL);
    steps = 20;
    fail_each_allocation(run_thrice, x);
    tg_tensor_release(x);
    tg_device_release(keeps_the_card_open);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, assert_gpu_is_clean);
    tcase_add_loop_test(tests, a_warm_run_is_one_graph_launch, 0, 3);
    tcase_add_test(tests, new_addresses_update_only_their_nodes);
    tcase_add_test(tests, buffers_that_take_turns_get_a_graph_each);
    tcase_add_loop_test(tests, each_size_keeps_its_graph, 0, 2);
    tcase_add_test(tests, a_full_cache_keeps_what_is_in_use);
    tcase_add_loop_test(tests, a_log_is_neither_short_nor_long, 0, 3);
    tcase_add_test(tests, memory_is_not_given_up_under_the_log);
    tcase_add_test(tests, a_cancelled_run_leaves_nothing_in_the_log);
    tcase_add_test(tests, a_caller_can_capture_a_run);
    tcase_add_test(tests, tensors_pass_between_streams);
    tcase_add_test(tests, any_host_allocation_may_fail);
}
