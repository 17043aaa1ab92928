/* The experiment `pinned`. The stand-in reads page-locked memory as late as it may, so a chunk that is filled again too
 * soon gives wrong data. */
#include <stdio.h>

#include "runtime/cuda/driver.h"
#include "runtime/cuda/staging.h"
#include "tests/cuda/by_hand.h"
#include "tests/cuda/counters.h"
#include "tests/engine/variable_cases.h"

enum { PINNED = 1 << TG_TRY_PINNED, RING_FLOATS = TG_MOST_STAGING_BYTES / sizeof(float) };

static tg_device *device;

static bool copy_input(tg_call *call) {
    void *y = call->services->output(call, 0, call->symbols);
    return y && call->services->copy_device(call, y, call->inputs[0], call->symbols[0] * (int64_t)sizeof(float));
}

/* As assert_ramp(), for many elements. */
static void assert_same_bytes(const tg_tensor *got, const tg_tensor *wanted) {
    tg_tensor *host = tg_tensor_to_host(got, NULL, NULL);
    size_t size_bytes = (size_t)tg_tensor_element_count(wanted) * sizeof(float);
    ck_assert(memcmp(tg_tensor_data(host), tg_tensor_data(wanted), size_bytes) == 0);
    tg_tensor_release(host);
}

START_TEST(copies_of_any_size_take_bounded_memory) {
    static const int64_t counts[] = {1, 0, 2047, 2049, 70001, 3, RING_FLOATS + RING_FLOATS / 3, COUNT};
    tg_context *context = context_by_hand(copy_input, PINNED, NULL, &device);
    start_counting();
    int64_t total = 0;
    for (int i = 0; i < TG_COUNT(counts); i++) {
        tg_tensor *x = ramp(counts[i], i, NULL);
        tg_context_set_input(context, "x", x);
        assert_same_bytes(run(context), x);
        tg_tensor *there = tg_tensor_to_device(x, device, NULL);
        assert_same_bytes(there, x);
        tg_tensor_release(there);
        tg_tensor_release(x);
        total += counts[i];
    }
    assert_counted(bytes_uploaded, 2 * total * sizeof(float));
    assert_counted(bytes_downloaded, 2 * total * sizeof(float));
    assert_counted(pageable_bytes, 0);
    assert_counted(live_pinned_bytes, 2 * TG_MOST_STAGING_BYTES); /* the context's, and the device's */
    tg_context_destroy(context);
}
END_TEST

/* The input changes after each run, and nothing is read until the ring has gone round many times. */
START_TEST(a_run_returns_before_its_upload) {
    enum { RUNS = 60 };
    static const int64_t counts[] = {COUNT * 3, 2048, 70001};
    int64_t count = counts[_i];
    tg_context *context = context_by_hand(copy_input, PINNED, STAYING, &device);
    tg_tensor *x = ramp(count, 0, NULL), *outputs[RUNS];
    tg_context_set_input(context, "x", x);
    start_counting();
    for (int i = 0; i < RUNS; i++) {
        float *elements = tg_tensor_data(x);
        for (int64_t at = 0; at < count; at++) elements[at] = (float)(at + i);
        outputs[i] = tg_tensor_retain(run(context));
        if (i == 1) assert_counted(synchronisations, 0);
    }
    assert_counted(pinned_allocations, 1);
    for (int i = 0; i < RUNS; i++) {
        tg_tensor *wanted = ramp(count, i, NULL);
        assert_same_bytes(outputs[i], wanted);
        tg_tensor_release(wanted);
        tg_tensor_release(outputs[i]);
    }
    tg_tensor_release(x);
    tg_context_destroy(context);
}
END_TEST

START_TEST(a_small_run_waits_once) {
    tg_context *context = context_by_hand(copy_input, PINNED, NULL, &device);
    feed(context, ramp(COUNT, 0, NULL));
    run(context);
    start_counting();
    assert_ramp(run(context), COUNT, 0);
    assert_counted(synchronisations, 1);
    ck_assert(!COUNTED(event_calls) && !COUNTED(pinned_allocations) && !COUNTED(pageable_bytes));
    tg_context_destroy(context);
}
END_TEST

START_TEST(memory_that_is_locked_already_goes_past_the_ring) {
    enum { FLOATS = 1 << 18 };
    tg_context *context = context_by_hand(copy_input, PINNED, STAYING, &device);
    tg_driver cu;
    tg_cu_handle primary = NULL;
    void *locked = NULL;
    ck_assert_int_eq(tg_driver_load(&cu, NULL), TG_OK);
    ck_assert(!cu.cuDevicePrimaryCtxRetain(&primary, 0) && !cu.cuCtxPushCurrent_v2(primary));
    ck_assert(!cu.cuMemHostAlloc(&locked, FLOATS * sizeof(float), 0));
    tg_tensor *wanted = ramp(FLOATS, 0, NULL);
    memcpy(locked, tg_tensor_data(wanted), FLOATS * sizeof(float));
    feed(context, tg_tensor_wrap(TG_F32, 1, (int64_t[]){FLOATS}, locked, NULL, NULL, NULL, NULL));
    start_counting();
    tg_tensor *y = run(context);
    assert_counted(synchronisations, 1);
    memset(locked, 0, FLOATS * sizeof(float));
    assert_same_bytes(y, wanted);
    tg_tensor_release(wanted);
    tg_context_destroy(context);
    ck_assert(!cu.cuMemFreeHost(locked) && !cu.cuCtxPopCurrent_v2(&primary));
    cu.cuDevicePrimaryCtxRelease_v2(0);
}
END_TEST

static tg_program *compile(tg_graph *graph) {
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .device = "cuda", .experimental = "pinned"));
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_graph_destroy(graph);
    return program;
}

START_TEST(constants_go_through_a_ring_that_is_not_kept) {
    enum { FLOATS = RING_FLOATS + 1000 };
    tg_graph *graph = tg_graph_create(NULL);
    tg_tensor *table = ramp(FLOATS, 0, NULL);
    tg_output(graph, "y", tg_gather(graph, tg_constant(graph, table), tg_input(graph, "x", "i32[n]"), 0, 0));
    tg_tensor_release(table);
    start_counting();
    tg_program *program = compile(graph);
    ck_assert(!has_standin() || COUNTED(bytes_uploaded) >= (int64_t)sizeof(float) * FLOATS);
    assert_counted(pinned_allocations, 1);
    assert_counted(live_pinned_bytes, 0);

    tg_context *context = tg_context_create(program, NULL, NULL);
    int32_t places[] = {0, 999, 1000, RING_FLOATS / 2, RING_FLOATS, FLOATS - 1};
    feed(context, tg_tensor_create(TG_I32, 1, (int64_t[]){TG_COUNT(places)}, places, NULL, NULL));
    tg_tensor *y = run(context);
    for (int i = 0; i < TG_COUNT(places); i++) ck_assert_double_eq(tg_tensor_get(y, i), places[i]);
    assert_counted(pageable_bytes, 0);
    tg_context_destroy(context);
    tg_program_release(program);
}
END_TEST

START_TEST(there_may_be_more_outputs_than_deliveries) {
    enum { OUTPUTS = TG_MOST_DELIVERIES + 3 };
    char text[OUTPUTS * 32], *end = stpcpy(text, "input x: f32[n]\noutput y = x\n");
    for (int i = 1; i < OUTPUTS; i++) end += sprintf(end, "output y%d = x + %d\n", i, i);
    tg_program *program = compile(parse_graph(text));
    tg_context *context = tg_context_create(program, NULL, NULL);
    for (int count = 3; count < 1000; count *= 15) {
        feed(context, ramp(count, 0, NULL));
        run(context);
        for (int i = 0; i < OUTPUTS; i++)
            assert_ramp(tg_context_output(context, tg_program_output(program, i)->name), count, i);
    }
    tg_context_destroy(context);
    tg_program_release(program);
}
END_TEST

/* The pieces that were queued before the failure must not reach memory that has since found another owner. The last
 * call of a copy is its wait, whose failure has no remedy. */
START_TEST(a_failed_copy_leaves_nothing_queued) {
    enum { FLOATS = 1 << 17 };
    tg_standin_inject_fn *inject;
    ck_assert(find_in_driver(TG_STANDIN_INJECT, (void *)&inject));
    tg_program *program = program_by_hand(copy_input, PINNED, NULL, NULL);
    tg_tensor *stray = ramp(FLOATS, -7, NULL), *x = ramp(FLOATS, 0, tg_program_device(program));
    tg_tensor *wanted = ramp(FLOATS, 0, NULL);
    for (int call = 1;; call++) {
        inject((tg_standin_fault){call, TG_CU_OUT_OF_MEMORY, .lasts = false});
        tg_tensor_release(tg_tensor_to_device(stray, tg_program_device(program), NULL));
        const char *struck = inject((tg_standin_fault){0});
        ck_assert_ptr_nonnull(struck);
        tg_context *context = tg_context_create(program, STAYING, NULL);
        tg_context_set_input(context, "x", x);
        bool is_the_wait = strcmp(struck, "cuStreamSynchronize") == 0;
        if (!is_the_wait) assert_same_bytes(run(context), wanted);
        tg_context_destroy(context);
        if (is_the_wait) break;
    }
    tg_tensor_release(stray);
    tg_tensor_release(x);
    tg_tensor_release(wanted);
    tg_program_release(program);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, assert_gpu_is_clean);
    tcase_add_test(tests, copies_of_any_size_take_bounded_memory);
    tcase_add_loop_test(tests, a_run_returns_before_its_upload, 0, 3);
    tcase_add_test(tests, a_small_run_waits_once);
    tcase_add_test(tests, memory_that_is_locked_already_goes_past_the_ring);
    tcase_add_test(tests, constants_go_through_a_ring_that_is_not_kept);
    tcase_add_test(tests, there_may_be_more_outputs_than_deliveries);
    if (has_standin()) tcase_add_test(tests, a_failed_copy_leaves_nothing_queued);
}
