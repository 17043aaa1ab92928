/* Profiles; what they show of how kernels are divided; and the names that gdb and perf are given. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>
#include <unistd.h>

#include "tests/support/allocators.h"
#include "tests/support/test.h"

static tg_program *compile(const char *text, tg_profile *profile) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "m.tg", text);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .profile = profile, .no_cache = true));
    ck_assert_str_eq(tg_graph_error(graph), "");
    tg_graph_destroy(graph);
    return program;
}

static void in_turn(void *user, int count, void (*task)(void *argument, int index), void *argument) {
    (void)user;
    for (int i = 0; i < count; i++) task(argument, i);
}

enum { MANY_THREADS = 64 };

/* On zeros, with the size `n` wherever one is open. */
static void run(tg_program *program, int64_t n) {
    tg_context *context = tg_context_create(
        program, TG_OPTIONS(tg_context_options, .threads = MANY_THREADS, .parallel_for = in_turn), NULL);
    for (int i = 0; i < tg_program_input_count(program); i++) {
        const tg_port *port = tg_program_input(program, i);
        int64_t dims[TG_MAX_RANK];
        for (int axis = 0; axis < port->rank; axis++) dims[axis] = port->dims[axis] < 0 ? n : port->dims[axis];
        tg_tensor *input = tg_tensor_create(port->dtype, port->rank, dims, NULL, NULL, NULL);
        tg_context_set_input(context, port->name, input);
        tg_tensor_release(input);
    }
    tg_context_run(context);
    ck_assert_str_eq(tg_context_error(context), "");
    tg_context_destroy(context);
}

static tg_profile *quick_profile(void) {
    return tg_profile_create(TG_OPTIONS(tg_profile_options, .skip_limits = true), NULL);
}

/* The totals are of two runs, with n = 10 and n = 30. */
static const struct {
    const char *text, *name, *ops, *shapes;
    double flops, bytes;
} amounts[] = {
    {"input x: f32[n, 8]\ninput w: f32[8, 16]\noutput y = x @ w", "contraction", "matmul",
     "f32[30, 8], f32[8, 16] -> f32[30, 16]", 2 * 40 * 8 * 16, 4 * (40 * 8 + 2 * 8 * 16 + 40 * 16)},
    {"input x: f64[n, 8]\n\noutput y = reduce_sum(exp(x), [1])", "row", "exp, reduce_sum", "f64[30, 8] -> f64[30]",
     2 * 40 * 8, 8 * (40 * 8 + 40)},
    {"input t: f32[1000, 4]\ninput i: i64[n]\noutput y = gather(t, i)", "map", "gather",
     "i64[30], f32[1000, 4] -> f32[30, 4]", 0, 8 * 40 + 2 * 4 * 40 * 4},
    {"input x: u32[n]\n\noutput y = argsort(x)", "argsort", "argsort", "u32[1, 30] -> i64[1, 30]", 0, (4 + 8) * 40},
};

START_TEST(a_site_counts_its_work_at_each_size) {
    tg_profile *profile = quick_profile();
    tg_program *program = compile(amounts[_i].text, profile);
    run(program, 7);
    tg_profile_reset(profile);
    run(program, 10);
    run(program, 30);
    const tg_profile_summary *summary = tg_profile_read(profile, NULL);
    const tg_profile_site *site = NULL;
    for (int i = 0; i < summary->site_count; i++)
        if (strstr(summary->sites[i]->name, amounts[_i].name) && !site) site = summary->sites[i];
    ck_assert_msg(site, "%s", summary->table);
    ck_assert(summary->runs == 2 && site->calls == 2 && site->seconds > 0 && site->seconds < summary->seconds);
    ck_assert_str_eq(site->ops, amounts[_i].ops);
    assert_contains(site->places, "m.tg:3:");
    ck_assert_str_eq(site->shapes, amounts[_i].shapes);
    ck_assert_double_eq(site->flops, amounts[_i].flops);
    ck_assert_double_eq(site->bytes, amounts[_i].bytes);
    assert_contains(summary->table, site->shapes);

    tg_profile_destroy(profile);
    run(program, 5);
    tg_program_release(program);
}
END_TEST

/* Each is run with n = 2048. */
static const char *const large[] = {
    "input x: f32[n, n]\noutput y = exp(x)",
    "input x: f32[n, n]\noutput y = transpose(x) + x",
    "input x: f32[n, n]\noutput y = softmax(x)",
    "input x: f32[n, n]\noutput y = reduce_sum(x)",
    "input x: f32[n, n]\noutput y = reduce_sum(x, [0])",
    "input x: f32[262144, 16]\noutput y = reduce_max(x, [0])",
    "input x: f32[8, 524288]\noutput y = reduce_sum(x, [1])",
    "input x: f32[4194304]\noutput y = softmax(x)",
    "input x: f32[4194304]\noutput y = argmax(x, 0)",
    "input x: f32[n, n]\noutput y = argmin(reshape(x, [-1]), 0)",
    "input x: f32[65536, 64]\noutput y = argmax(x, 0)",
    "input x: f32[4194304]\noutput y = cumsum(x, 0)",
    "input x: f32[65536, 64]\noutput y = cumsum(x, 0)",
    "input x: f32[n, 256]\ninput w: f32[256, 256]\noutput y = x @ w",
    "input x: f32[1, n]\ninput w: f32[n, n]\noutput y = x @ w",
    "input x: f32[1, 56, 56, 64]\ninput w: f32[3, 3, 64, 64]\noutput y = conv2d(x, w, 1, \"SAME\")",
    "input x: f32[n, n]\ninput i: i64[n]\noutput y = unsorted_segment_sum(x, i, 512)",
    "input x: f32[n, n]\ninput i: i64[n]\noutput y = gather(x, i)",
};

/* Amdahl's law, with bytes for time. */
START_TEST(a_large_program_has_work_for_many_threads) {
    tg_profile *profile = quick_profile();
    tg_program *program = compile(large[_i], profile);
    run(program, 2048);
    const tg_profile_summary *summary = tg_profile_read(profile, NULL);
    double alone = 0, together = 0;
    for (int i = 0; i < summary->site_count; i++) {
        const tg_profile_site *site = summary->sites[i];
        alone += site->bytes + site->flops;
        together += (site->bytes + site->flops) / site->threads;
    }
    ck_assert_msg(alone / together >= MANY_THREADS / 4.0, "%s\n%.1200s", large[_i], summary->table);
    tg_program_release(program);
    tg_profile_destroy(profile);
}
END_TEST

START_TEST(small_work_stays_on_one_thread) {
    tg_profile *profile = quick_profile();
    tg_program *program = compile("input x: f32[n, 32]\ninput w: f32[32, 64]\noutput y = softmax(x @ w)", profile);
    run(program, 8);
    const tg_profile_summary *summary = tg_profile_read(profile, NULL);
    ck_assert_int_eq(summary->site_count, 2);
    ck_assert(summary->sites[0]->threads == 1 && summary->sites[1]->threads == 1);
    tg_program_release(program);
    tg_profile_destroy(profile);
}
END_TEST

START_TEST(limits_are_measured_or_refused) {
    tg_error error;
    ck_assert(isnormal(tg_measure_flops(1, &error)) && isnormal(tg_measure_bandwidth(2, 1 << 16, &error)));
    ck_assert(!tg_measure_flops(-1, &error));
    assert_contains(error.message, "cannot use -1 threads");
    ck_assert(!tg_measure_bandwidth(1, SIZE_MAX, &error) && error.status == TG_OUT_OF_MEMORY);
}
END_TEST

static const char small[] = "input x: f32[n]\noutput y = x + x";

static tg_status profile_with(const tg_allocator *allocator, void *path) {
    tg_error error = {0};
    tg_profile *profile = tg_profile_create(
        TG_OPTIONS(tg_profile_options, .trace_events = 1, .skip_limits = true, .allocator = allocator), &error);
    if (!profile) return error.status;
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "m.tg", small);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .profile = profile));
    error.status = tg_graph_status(graph);
    if (program) run(program, 3);
    if (program && tg_profile_read(profile, &error)) tg_profile_save_trace(profile, path, &error);
    tg_graph_destroy(graph);
    tg_program_release(program);
    tg_profile_destroy(profile);
    return error.status;
}

START_TEST(a_profile_survives_failed_allocations) {
    char path[1024];
    snprintf(path, sizeof path, "%s/trace-%d.json", binary_folder(), getpid());
    fail_each_allocation(profile_with, path);
    ck_assert_int_eq(remove(path), 0);
}
END_TEST

extern struct {
    uint32_t version, action;
    struct gdb_entry {
        struct gdb_entry *next, *previous;
        const char *object;
        uint64_t size_bytes;
    } *relevant, *first;
} gdb_list __asm__("__jit_debug_descriptor");

static int count_known_to_gdb(const char *name) {
    int count = 0;
    for (const struct gdb_entry *entry = gdb_list.first; entry; entry = entry->next) {
        ck_assert(!entry->next || entry->next->previous == entry);
        count += memmem(entry->object, entry->size_bytes, name, strlen(name)) != NULL;
    }
    return count;
}

START_TEST(gdb_knows_kernels_while_they_live) {
    tg_program *programs[] = {compile(small, NULL), compile(small, NULL), compile(small, NULL)};
    static const int order[] = {1, 2, 0};
    for (int i = 0; i < TG_COUNT(order); i++) {
        ck_assert_int_eq(count_known_to_gdb("map_0"), TG_COUNT(order) - i);
        tg_program_release(programs[order[i]]);
    }
    ck_assert_ptr_null(gdb_list.first);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_site_counts_its_work_at_each_size, 0, TG_COUNT(amounts));
    add_compiling_loop_test(tests, a_large_program_has_work_for_many_threads, 0, TG_COUNT(large));
    tcase_add_test(tests, small_work_stays_on_one_thread);
    tcase_add_test(tests, limits_are_measured_or_refused);
    tcase_add_test(tests, a_profile_survives_failed_allocations);
    tcase_add_test(tests, gdb_knows_kernels_while_they_live);
}
