/* Each call to the driver fails in turn, which needs the stand-in. And a memory limit counts a GPU's memory. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/cuda/driver.h"
#include "tests/cuda/counters.h"
#include "tests/engine/scratch_files.h"
#include "tests/engine/variable_cases.h"
#include "tests/support/allocators.h"

enum { LAUNCH_FAILED = 719 };

static tg_standin_inject_fn *inject;

typedef tg_error job(const tg_allocator *allocator);

/* A constant, a variable, a routine on the host, and a size that is read back. */
static const char model[] = "input x: f32[n]\n"
                            "var total: f32[1] = 0\n"
                            "assign_add(total, x[:1])\n"
                            "output y = string_to_number(as_string(range(cast(x[1], i32)))) * [4, 5]\n";

static tg_error run_and_read(tg_context *context, tg_tensor *x, const tg_allocator *allocator) {
    tg_error error = {0};
    tg_context_set_input(context, "x", x);
    tg_status status = tg_context_run(context);
    if (status == TG_OK) status = tg_context_synchronize(context);
    if (status != TG_OK) tg_error_set(&error, status, "%s", tg_context_error(context));
    tg_tensor *y = status == TG_OK ? tg_tensor_to_host(tg_context_output(context, "y"), allocator, &error) : NULL;
    if (y) ck_assert_double_eq(tg_tensor_get(y, 1), 5);
    tg_tensor_release(y);
    return error;
}

static tg_error compile_and_run(const tg_allocator *allocator) {
    tg_error error = {0};
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_graph_parse(graph, "model.tg", model);
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .device = "cuda"));
    tg_error_set(&error, tg_graph_status(graph), "%s", tg_graph_error(graph));
    tg_tensor *x = tg_tensor_create(TG_F32, 1, (int64_t[]){2}, (float[]){1, 2}, allocator, NULL);
    for (int stays = 0; stays < 2 && error.status == TG_OK; stays++) {
        tg_context *context = tg_context_create(
            program, TG_OPTIONS(tg_context_options, .allocator = allocator, .device_outputs = stays), &error);
        if (context) error = run_and_read(context, x, allocator);
        tg_context_destroy(context);
    }
    tg_tensor_release(x);
    tg_program_release(program);
    tg_graph_destroy(graph);
    return error;
}

static tg_error upload_and_execute(const tg_allocator *allocator) {
    tg_error error = {0};
    tg_tensor *x = tg_tensor_create(TG_F32, 1, (int64_t[]){2}, (float[]){1, 2}, allocator, NULL), *const *results =
                                                                                                      NULL;
    tg_device *device = tg_device_open("cuda", allocator, &error);
    tg_tensor *there = device ? tg_tensor_to_device(x, device, &error) : NULL;
    const tg_executor_options *options = TG_OPTIONS(tg_executor_options, .device = "cuda", .allocator = allocator);
    tg_executor *executor = there ? tg_executor_create(options, &error) : NULL;
    if (executor && tg_execute(executor, "negative", 1, &(tg_arg){TG_ARG_TENSOR, .as.tensor = there}, &results) < 0)
        tg_error_set(&error, tg_executor_status(executor), "%s", tg_executor_error(executor));
    if (results && tg_tensor_copy(x, results[0], &error) == TG_OK) ck_assert_double_eq(tg_tensor_get(x, 1), -2);
    tg_executor_destroy(executor);
    tg_tensor_release(there);
    tg_device_release(device);
    tg_tensor_release(x);
    return error;
}

/* A check before a variable is written, and enough kernels for a graph. */
static const char checked_model[] = "input x: f32[n]\n"
                                    "var total: f32[2] = 0\n"
                                    "a = gather(x, cast(cumsum(x[:2], 0), i32) - 1)\n"
                                    "b = cumsum(reverse(cumsum(reverse(cumsum(a, 0), [0]), 0), [0]), 0)\n"
                                    "assign_add(total, b)\n"
                                    "output y = cumsum(reverse(b, [0]), 0) - 3\n";

/* Each output is kept, so the graph must be updated for the next. */
static tg_error replay(const tg_allocator *allocator) {
    enum { RUNS = 3, COUNT = 3000 };
    start_counting();
    tg_error error = {0};
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_graph_parse(graph, "model.tg", checked_model);
    tg_program *program =
        tg_compile(graph, TG_OPTIONS(tg_compile_options, .device = "cuda", .experimental = "replay,pinned"));
    tg_error_set(&error, tg_graph_status(graph), "%s", tg_graph_error(graph));
    tg_tensor *x = tg_tensor_create(TG_F32, 1, (int64_t[]){COUNT}, NULL, allocator, NULL), *kept[RUNS] = {0};
    memcpy(tg_tensor_data(x), (float[]){1, 1}, 2 * sizeof(float));
    const tg_context_options *options = TG_OPTIONS(tg_context_options, .allocator = allocator, .device_outputs = true);
    tg_context *context = program ? tg_context_create(program, options, &error) : NULL;
    for (int i = 0; i < RUNS && error.status == TG_OK; i++) {
        error = run_and_read(context, x, allocator);
        kept[i] = tg_tensor_retain(tg_context_output(context, "y"));
    }
    for (int i = 0; i < RUNS; i++) tg_tensor_release(kept[i]);
    tg_context_destroy(context);
    tg_tensor_release(x);
    tg_program_release(program);
    tg_graph_destroy(graph);
    ck_assert(error.status != TG_OK || (COUNTED(graph_launches) && COUNTED(node_updates)));
    return error;
}

static job *const jobs[] = {compile_and_run, upload_and_execute, replay};
static const tg_standin_fault faults[] = {{.code = LAUNCH_FAILED}, {.code = TG_CU_OUT_OF_MEMORY, .lasts = true}};

/* False if the job made fewer calls. It may succeed after a failure in cleaning up, and has then checked its result. */
static bool attempt(job *run, tg_standin_fault fault) {
    allocation_counts counts = {0};
    tg_allocator allocator = counting_allocator(&counts);
    tg_standin_counters before = counters();
    inject(fault);
    tg_error error = run(&allocator);
    const char *struck = inject((tg_standin_fault){0});
    bool names_memory = strstr(error.message, "GPU memory") || strstr(error.message, "out of memory: cannot lock");
    bool names_fault = strstr(error.message, "CUDA_ERROR_LAUNCH_FAILED");
    bool blames_gpu = (error.status == TG_DEVICE_ERROR || error.status == TG_OUT_OF_MEMORY) &&
                      (fault.code == LAUNCH_FAILED ? names_fault : names_memory);
    ck_assert_msg(error.status == TG_OK || (struck && blames_gpu), "call %d: %s", (int)fault.call, error.message);
    ck_assert_msg(!counts.live_bytes, "call %d: %zu bytes leaked", (int)fault.call, (size_t)counts.live_bytes);
    bool could_clean_up = !struck || (!fault.lasts && strcmp(struck, "cuCtxPushCurrent_v2") != 0);
    bool is_clean =
        counters().live_allocations == before.live_allocations && counters().live_objects == before.live_objects;
    ck_assert_msg(is_clean || !could_clean_up, "call %d, to %s: the GPU holds more", (int)fault.call, struck);
    return struck;
}

/* It spares each attempt from generating code. */
static void use_cache_here(void) {
    char *here = getcwd(NULL, 0);
    setenv("XDG_CACHE_HOME", here, true);
    free(here);
    unsetenv("TENGRA_CACHE");
}

static void remove_cache(void) {
    glob_t entries = {0};
    glob("tengra/programs/*", 0, NULL, &entries);
    for (size_t i = 0; i < entries.gl_pathc; i++) remove(entries.gl_pathv[i]);
    globfree(&entries);
    remove("tengra/programs");
}

START_TEST(any_call_to_the_driver_may_fail) {
    use_cache_here();
    tg_standin_fault fault = faults[_i % 2];
    for (fault.call = 1; attempt(jobs[_i / 2], fault);) fault.call++;
    ck_assert_int_gt(fault.call, 50);
    remove_cache();
}
END_TEST

START_TEST(a_memory_limit_counts_the_gpu) {
    enum { LIMIT_BYTES = 100000 };
    tg_graph *graph = parse_graph("input n: i32[]\noutput y = range(n)");
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .device = "cuda"));
    tg_context *context = tg_context_create(
        program, TG_OPTIONS(tg_context_options, .device_outputs = true, .memory_limit_bytes = LIMIT_BYTES), NULL);
    for (int32_t n = LIMIT_BYTES; n > 100; n /= 10) {
        tg_tensor *count = tg_tensor_create(TG_I32, 0, NULL, &n, NULL, NULL);
        tg_context_set_input(context, "n", count);
        tg_tensor_release(count);
        ck_assert_int_eq(tg_context_run(context), n == LIMIT_BYTES ? TG_OUT_OF_MEMORY : TG_OK);
        assert_contains(tg_context_error(context), n == LIMIT_BYTES ? "over the memory limit" : "");
    }
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(graph);
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_test(tests, a_memory_limit_counts_the_gpu);
    if (find_in_driver(TG_STANDIN_INJECT, (void *)&inject))
        tcase_add_loop_test(tests, any_call_to_the_driver_may_fail, 0, TG_COUNT(jobs) * TG_COUNT(faults));
}
