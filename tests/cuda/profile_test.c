/* Profiles of programs on a GPU. */
#include <stdio.h>

#include "runtime/cuda/driver.h"
#include "tests/cuda/by_hand.h"
#include "tests/cuda/counters.h"
#include "tests/engine/variable_cases.h"

static tg_profile *profile;
static tg_program *program;
static tg_context *context;

static void open_profiled(const char *text, const char *experimental) {
    profile = tg_profile_create(NULL, NULL);
    tg_graph *graph = parse_graph(text);
    program = tg_compile(
        graph, TG_OPTIONS(tg_compile_options, .device = "cuda", .experimental = experimental, .profile = profile));
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_graph_destroy(graph);
    context = tg_context_create(program, STAYING, NULL);
    feed(context, ramp(COUNT, 0, tg_program_device(program)));
}

/* The profile outlives the program. */
static const tg_profile_summary *close_and_read(void) {
    tg_context_destroy(context);
    tg_program_release(program);
    tg_error error;
    const tg_profile_summary *summary = tg_profile_read(profile, &error);
    ck_assert_msg(summary, "%s", error.message);
    return summary;
}

static void check_for_leaks(void) {
    tg_profile_destroy(profile);
    assert_gpu_is_clean();
}

/* The longer has more launches than a timeline has events. */
START_TEST(kernels_are_timed_with_no_wait_between_them) {
    enum { RUNS = 3 };
    int kernels = _i ? 520 : 6;
    static char text[32 << 10];
    char *end = stpcpy(text, "input x: f32[n]\nx0 = x\n");
    for (int i = 0; i < kernels; i++) end += sprintf(end, "x%d = cumsum(reverse(x%d[:8], [0]), 0)\n", i + 1, i);
    sprintf(end, "output y = x%d", kernels);
    open_profiled(text, _i ? "none" : "replay");
    start_counting();
    for (int i = 0; i < RUNS; i++) run(context);
    assert_counted(synchronisations, RUNS * (_i ? 3 : 2));
    assert_counted(graph_launches, 0);
    const tg_profile_summary *summary = close_and_read();
    ck_assert(summary->runs == RUNS && summary->site_count >= kernels);
    for (int i = 0; i < summary->site_count; i++) {
        const tg_profile_site *site = summary->sites[i];
        ck_assert(site->calls == RUNS && site->seconds > 0 && site->limit_share > 0 && site->threads >= 32);
        ck_assert(strncmp(site->variant, site->name, strlen(site->name)) == 0);
        assert_contains(summary->table, site->variant);
    }
}
END_TEST

START_TEST(routines_empty_launches_and_failures_are_counted_rightly) {
    open_profiled("input x: f32[n]\noutput y = string_to_number(as_string(gather([1.0, 2.0], cast(x, i32))))",
                  "replay");
    assert_fails(context, TG_INVALID_ARGUMENT, "element 2");
    feed(context, ramp(0, 0, NULL));
    run(context);
    feed(context, ramp(2, 0, NULL));
    assert_ramp(run(context), 2, 1);
    const tg_profile_summary *summary = close_and_read();
    ck_assert_int_eq(summary->runs, 2);
    int routines = 0;
    for (int i = 0; i < summary->site_count; i++) {
        const tg_profile_site *site = summary->sites[i];
        ck_assert_int_eq(site->calls, 2);
        routines += !*site->variant;
        ck_assert(!*site->variant == !site->limit_share);
    }
    ck_assert_int_eq(routines, 2);
}
END_TEST

/* A small launch clears the flags first. */
START_TEST(several_launches_are_named_after_the_main_one) {
    open_profiled("input x: f32[n]\noutput y = cumsum(x, 0)", "scan");
    feed(context, ramp(20000, 0, NULL));
    start_counting();
    run(context);
    assert_counted(launches, 2);
    const tg_profile_summary *summary = close_and_read();
    ck_assert_int_eq(summary->site_count, 1);
    ck_assert_msg(!strstr(summary->sites[0]->variant, "clearing"), "%s", summary->table);
    ck_assert_int_gt(summary->sites[0]->items, 1);
}
END_TEST

START_TEST(any_call_to_the_driver_may_fail) {
    tg_standin_inject_fn *inject;
    ck_assert(find_in_driver(TG_STANDIN_INJECT, (void *)&inject));
    open_profiled("input x: f32[n]\noutput y = cumsum(reverse(cumsum(x[:2], 0), [0]), 0)", "none");
    int64_t successes = 0;
    for (int call = 1, is_struck = true; is_struck; call++) {
        inject((tg_standin_fault){call, TG_CU_OUT_OF_MEMORY, .lasts = false});
        tg_status status = tg_context_run(context);
        is_struck = inject((tg_standin_fault){0}) != NULL;
        ck_assert_msg(status == (is_struck ? TG_OUT_OF_MEMORY : TG_OK), "call %d: %s", call, tg_context_error(context));
        ck_assert_double_eq(tg_tensor_get(run(context), 1), 1);
        successes += 1 + !is_struck;
    }
    ck_assert_int_eq(close_and_read()->runs, successes);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, check_for_leaks);
    tcase_add_loop_test(tests, kernels_are_timed_with_no_wait_between_them, 0, 2);
    tcase_add_test(tests, routines_empty_launches_and_failures_are_counted_rightly);
    tcase_add_test(tests, several_launches_are_named_after_the_main_one);
    if (has_standin()) tcase_add_test(tests, any_call_to_the_driver_may_fail);
}
