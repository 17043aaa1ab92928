/* The runtime on a GPU, with a kernel and host programs that are written by hand. Tests that choose the machine or
 * count the driver's calls need the stand-in, and are left out on a real driver. */
#include <pthread.h>
#include <stdlib.h>
#include <tengra/tengra.h>

#include "runtime/cuda/driver.h"
#include "tests/cuda/by_hand.h"
#include "tests/cuda/counters.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

/* y = x + 1, in two steps of a half. */
static bool add_one(tg_call *call) {
    void *between = call->services->workspace(call, 0, call->symbols[0] * (int64_t)sizeof(float));
    return add_step(call, between, call->inputs[0]) &&
           add_step(call, call->services->output(call, 0, call->symbols), between);
}

static bool add_one_unless_negative(tg_call *call) {
    float first = 0;
    if (!add_one(call) || !call->services->read_device(call, &first, call->inputs[0], sizeof first)) return false;
    if (first < 0) call->services->fail(call, "{} is negative", (int64_t[]){(int64_t)first});
    return first >= 0;
}

static bool launch_too_much(tg_call *call) { return call->services->launch_device(call, 0, NULL, INT64_C(1) << 31); }

static bool take_too_much(tg_call *call) { return call->services->workspace(call, 0, INT64_C(1) << 50); }

static tg_error error;
static tg_program *program;

/* Contexts that are open together share their program. */
static tg_context *open_context(tg_entry_fn *entry, const tg_context_options *options) {
    if (!program) program = try_program(&add_code, entry, NULL, &error);
    ck_assert_msg(program, "%s", error.message);
    tg_context *context = tg_context_create(program, options, &error);
    ck_assert_msg(context, "%s", error.message);
    return context;
}

static void check_for_leaks(void) {
    tg_program_release(program);
    program = NULL;
    assert_gpu_is_clean();
}

START_TEST(device_names_parse) {
    static const char *const wrong[] = {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda0", "cuda:99999999999", "CPU"};
    int ordinal;
    ck_assert(tg_device_parse(NULL, &ordinal, NULL) == TG_OK && ordinal == TG_HOST);
    ck_assert(tg_device_parse("cuda", &ordinal, NULL) == TG_OK && ordinal == 0);
    ck_assert(tg_device_parse("cuda:12", &ordinal, NULL) == TG_OK && ordinal == 12);
    for (int i = 0; i < TG_COUNT(wrong); i++) {
        ck_assert_int_eq(tg_device_parse(wrong[i], &ordinal, &error), TG_INVALID_ARGUMENT);
        assert_contains(error.message, "use cpu, cuda or cuda:N");
    }
}
END_TEST

START_TEST(inputs_and_outputs_go_anywhere) {
    static const int64_t counts[] = {COUNT, 0, 1, 5000, COUNT};
    bool input_there = _i & 1, output_there = _i & 2, given = _i & 4;
    tg_context *context = open_context(add_one, output_there && !given ? STAYING : NULL);
    tg_device *device = tg_program_device(program);
    for (int i = 0; i < TG_COUNT(counts); i++) {
        feed(context, ramp(counts[i], i, input_there ? device : NULL));
        tg_tensor *y = given ? ramp(counts[i], -7, output_there ? device : NULL) : NULL;
        tg_context_set_output(context, "y", y);
        tg_tensor *result = run(context);
        ck_assert(!y || result == y);
        ck_assert_str_eq(tg_device_name(tg_tensor_device(result)), output_there ? "cuda:0" : "cpu");
        assert_ramp(result, counts[i], i + 1);
        tg_tensor_release(y);
    }
    tg_context_destroy(context);
}
END_TEST

START_TEST(a_host_input_may_change_after_each_run) {
    tg_context *context = open_context(add_one, STAYING);
    tg_tensor *x = ramp(COUNT, 0, NULL);
    tg_context_set_input(context, "x", x);
    tg_tensor *y = run(context);
    *(float *)tg_tensor_data(x) = 41;
    assert_ramp(y, COUNT, 1);
    ck_assert_double_eq(tg_tensor_get(run(context), 0), 42);
    tg_tensor_release(x);
    tg_context_destroy(context);
}
END_TEST

static void count_call(void *calls) { ++*(int *)calls; }

START_TEST(wrapped_memory_need_not_be_aligned) {
    tg_context *context = open_context(add_one, NULL);
    tg_device *device = tg_program_device(program);
    tg_tensor *wholes[] = {ramp(COUNT + 1, 0, device), ramp(COUNT + 1, 50, device)}, *parts[2];
    int releases = 0;
    for (int i = 0; i < 2; i++)
        parts[i] = tg_tensor_wrap_device(TG_F32, 1, (int64_t[]){COUNT}, (float *)tg_tensor_data(wholes[i]) + 1,
                                         count_call, &releases, device, NULL);
    feed(context, parts[0]);
    tg_context_set_output(context, "y", parts[1]);
    tg_tensor_release(parts[1]);
    run(context);
    tg_context_set_output(context, "y", NULL);
    ck_assert_int_eq(releases, 1);
    ck_assert_double_eq(tg_tensor_get(wholes[1], 0), 50);
    ck_assert_double_eq(tg_tensor_get(wholes[1], COUNT), COUNT + 1);
    tg_context_destroy(context);
    ck_assert_int_eq(releases, 2);
    for (int i = 0; i < 2; i++) tg_tensor_release(wholes[i]);
}
END_TEST

START_TEST(tensors_pass_between_streams_and_outlive_them) {
    enum { ROUNDS = 10 };
    tg_context *contexts[] = {open_context(add_one, STAYING), open_context(add_one, STAYING)};
    feed(contexts[0], ramp(COUNT, 0, tg_program_device(program)));
    tg_tensor *y = NULL;
    for (int i = 0; i < ROUNDS; i++) {
        y = run(contexts[i % 2]);
        tg_context_set_input(contexts[1 - i % 2], "x", y);
    }
    tg_tensor_retain(y);
    for (int i = 0; i < 2; i++) tg_context_destroy(contexts[i]);
    tg_program_release(program);
    program = NULL;
    assert_ramp(y, COUNT, ROUNDS);
    tg_tensor_release(y);
}
END_TEST

START_TEST(memory_is_not_reused_under_a_run) {
    tg_context *context = open_context(add_one, STAYING);
    tg_device *device = tg_program_device(program);
    tg_tensor *x = ramp(COUNT, 0, device), *overwritten = ramp(COUNT, 900, NULL);
    const void *address = tg_tensor_data(x);
    feed(context, x);
    tg_tensor *first = tg_tensor_retain(run(context));
    feed(context, ramp(COUNT, 0, NULL));
    x = ramp(COUNT, 500, device);
    ck_assert_ptr_eq(tg_tensor_data(x), address);
    feed(context, x);
    tg_tensor *second = run(context);
    ck_assert_int_eq(tg_tensor_copy(x, overwritten, NULL), TG_OK);
    assert_ramp(first, COUNT, 1);
    assert_ramp(second, COUNT, 501);
    tg_tensor_release(first);
    tg_tensor_release(overwritten);
    tg_context_destroy(context);
}
END_TEST

static void *run_often(void *x) {
    tg_context *context = tg_context_create(program, STAYING, NULL);
    tg_context_set_input(context, "x", x);
    bool right = true;
    for (int i = 0; right && i < 50; i++) {
        right = tg_context_run(context) == TG_OK;
        tg_tensor *copy = tg_tensor_to_device(tg_context_output(context, "y"), tg_program_device(program), NULL);
        right = right && tg_tensor_get(copy, i) == i + 1;
        tg_tensor_release(copy);
    }
    tg_context_destroy(context);
    return right ? x : NULL;
}

START_TEST(threads_share_a_program_and_an_input) {
    program = try_program(&add_code, add_one, NULL, NULL);
    tg_tensor *x = ramp(COUNT, 0, tg_program_device(program));
    pthread_t threads[4];
    for (int i = 0; i < TG_COUNT(threads); i++) pthread_create(&threads[i], NULL, run_often, x);
    for (int i = 0; i < TG_COUNT(threads); i++) {
        void *right = NULL;
        pthread_join(threads[i], &right);
        ck_assert_ptr_nonnull(right);
    }
    tg_tensor_release(x);
}
END_TEST

/* The caller's own copy, queued behind a run with no other wait, sees its result. */
START_TEST(runs_go_on_the_callers_stream) {
    tg_driver cu;
    tg_cu_handle primary = NULL, stream = NULL, popped = NULL;
    ck_assert_int_eq(tg_driver_load(&cu, NULL), TG_OK);
    ck_assert(!cu.cuDevicePrimaryCtxRetain(&primary, 0) && !cu.cuCtxPushCurrent_v2(primary));
    ck_assert(_i || !cu.cuStreamCreate(&stream, 1));
    tg_context *context = open_context(
        add_one, TG_OPTIONS(tg_context_options, .stream = _i ? TG_DEFAULT_STREAM : stream, .device_outputs = true));
    feed(context, ramp(COUNT, 0, tg_program_device(program)));
    float y[COUNT] = {0};
    ck_assert(!cu.cuMemcpyDtoHAsync_v2(y, tg_cu_address_of(tg_tensor_data(run(context))), BYTES, stream));
    ck_assert(!cu.cuStreamSynchronize(stream) && y[COUNT - 1] == COUNT);
    tg_context_destroy(context);
    ck_assert(_i || !cu.cuStreamDestroy_v2(stream));
    ck_assert(!cu.cuCtxPopCurrent_v2(&popped) && popped == primary);
    ck_assert_msg(cu.cuCtxPopCurrent_v2(&popped) || !popped, "a context was left current");
    cu.cuDevicePrimaryCtxRelease_v2(0);
}
END_TEST

START_TEST(a_context_outlasts_a_failed_check) {
    tg_context *context = open_context(add_one_unless_negative, _i ? STAYING : NULL);
    feed(context, ramp(COUNT, -3, NULL));
    assert_fails(context, TG_INVALID_ARGUMENT, "-3 is negative");
    ck_assert_ptr_null(tg_context_output(context, "y"));
    feed(context, ramp(COUNT, 3, NULL));
    assert_ramp(run(context), COUNT, 4);
    tg_context_destroy(context);
}
END_TEST

static const struct {
    tg_entry_fn *entry;
    tg_status status;
    const char *message;
} excesses[] = {
    {launch_too_much, TG_UNSUPPORTED, "kernel add needs 2147483648 blocks, and a grid holds 2147483647"},
    {take_too_much, TG_OUT_OF_MEMORY, "out of GPU memory: cannot allocate 1125899906842624 bytes on cuda:0"},
};

START_TEST(too_much_is_refused) {
    tg_context *context = open_context(excesses[_i].entry, NULL);
    feed(context, ramp(1, 0, NULL));
    assert_fails(context, excesses[_i].status, excesses[_i].message);
    ck_assert_int_eq(tg_context_synchronize(context), TG_OK);
    tg_context_destroy(context);
}
END_TEST

START_TEST(loading_explains_itself) {
    const char *bad = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry add()\n{\nfrobnicate;\n}\n";
    ck_assert_ptr_null(try_program(&(tg_device_code){0, bad, &add_kernel, .kernel_count = 1}, add_one, NULL, &error));
    assert_contains(error.message, "cannot load the program onto the GPU");
    assert_contains(error.message, "frobnicate");
    tg_device_kernel greedy = {"add", 4, THREADS, .shared_bytes = 1 << 20};
    ck_assert_ptr_null(try_program(&(tg_device_code){0, add_ptx, &greedy, .kernel_count = 1}, add_one, NULL, &error));
    assert_contains(error.message, "add, with 1048576 bytes of shared memory");
    static const tg_device_code no_kernels = {.ptx = ""};
    program = try_program(&no_kernels, add_one, NULL, &error);
    ck_assert_ptr_nonnull(program);
}
END_TEST

START_TEST(the_host_reads_or_refuses_device_tensors) {
    tg_device *device = tg_device_open("cuda", NULL, NULL);
    tg_tensor *x = ramp(3, 1, device), *longer = ramp(4, 0, NULL);
    tg_device_release(device);
    char text[64];
    tg_tensor_format(x, 0, text, sizeof text);
    ck_assert_str_eq(text, "f32[3] [1.0, 2.0, 3.0]");
    ck_assert_int_eq(tg_tensor_copy(longer, x, &error), TG_INVALID_ARGUMENT);
    ck_assert_str_eq(error.message, "cannot copy f32[3] into f32[4]");
    ck_assert_int_eq(tg_tensor_save("never.npy", x, NULL, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, "is on cuda:0");
    for (int eager = 0; eager < 2; eager++) {
        tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = eager));
        eager ? tg_graph_feed(g, "x", x) : (void)tg_constant(g, x);
        assert_contains(tg_graph_error(g), "the tensor is on cuda:0");
        tg_graph_destroy(g);
    }
    program = try_program(NULL, add_one, NULL, NULL);
    ck_assert_ptr_null(tg_context_create(program, STAYING, &error));
    assert_contains(error.message, "device_outputs is for a program on a GPU");
    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_context_set_output(context, "y", x);
    assert_fails(context, TG_INVALID_ARGUMENT, "output \"y\" is on cuda:0, but the program runs on cpu");
    feed(context, x);
    assert_fails(context, TG_INVALID_ARGUMENT, "input \"x\" is on cuda:0, but the program runs on cpu");
    tg_context_destroy(context);
    tg_tensor_release(longer);
}
END_TEST

static tg_status run_once(const tg_allocator *allocator, void *x) {
    tg_program *fresh = try_program(&add_code, add_one, allocator, &error);
    const tg_context_options *options = TG_OPTIONS(tg_context_options, .allocator = allocator, .device_outputs = true);
    tg_context *context = fresh ? tg_context_create(fresh, options, &error) : NULL;
    tg_context_set_input(context, "x", x);
    tg_status status = context ? tg_context_run(context) : error.status;
    tg_context_destroy(context);
    tg_program_release(fresh);
    return status;
}

START_TEST(any_host_allocation_may_fail) {
    tg_device *keeps_the_card_open = tg_device_open("cuda", NULL, NULL);
    tg_tensor *x = ramp(COUNT, 0, NULL);
    fail_each_allocation(run_once, x);
    tg_tensor_release(x);
    tg_device_release(keeps_the_card_open);
}
END_TEST

static const struct {
    const char *variable, *value, *device;
    tg_status status;
    const char *message;
} machines[] = {
    {"TENGRA_STANDIN_DEVICES", "0", "cuda", TG_DEVICE_ERROR, "no CUDA device"},
    {"TENGRA_STANDIN_DEVICES", "2", "cuda:2", TG_INVALID_ARGUMENT, "there is no device cuda:2: the last is cuda:1"},
    {"TENGRA_STANDIN_SM", "70", "cuda", TG_UNSUPPORTED, "is too old: it is sm_70, and Tengra needs sm_75 or later"},
    {"TENGRA_STANDIN_SM", "80", "cpu", TG_INVALID_ARGUMENT, "only a GPU can be opened"},
};

START_TEST(an_unfit_machine_is_explained) {
    setenv(machines[_i].variable, machines[_i].value, true);
    ck_assert_ptr_null(tg_device_open(machines[_i].device, NULL, &error));
    ck_assert_int_eq(error.status, machines[_i].status);
    assert_contains(error.message, machines[_i].message);
}
END_TEST

START_TEST(two_cards_keep_apart) {
    setenv("TENGRA_STANDIN_DEVICES", "2", true);
    tg_device_info info = {.size = sizeof info};
    ck_assert(tg_device_count(NULL) == 2 && tg_device_describe(1, &info, NULL) == TG_OK && info.supported);
    tg_context *context = open_context(add_one, NULL);
    tg_device *other = tg_device_open(info.name, NULL, NULL), *same = tg_device_open("cuda:0", NULL, NULL);
    tg_tensor *far = ramp(COUNT, 0, other), *near = tg_tensor_to_device(far, same, NULL);
    feed(context, far);
    assert_fails(context, TG_INVALID_ARGUMENT, "input \"x\" is on cuda:1, but the program runs on cuda:0");
    feed(context, near);
    assert_ramp(run(context), COUNT, 1);
    tg_device_release(other);
    tg_device_release(same);
    tg_context_destroy(context);
}
END_TEST

START_TEST(the_pool_gives_way) {
    enum { FLOATS = 1 << 18 };
    setenv("TENGRA_STANDIN_MEMORY", "1048576", true);
    tg_device *device = tg_device_open("cuda", NULL, NULL);
    for (int i = 0; i < 3; i++) tg_tensor_release(ramp(FLOATS / 10 - i, 0, device));
    ck_assert(counters().allocations == 1 && counters().live_allocations == 1);
    tg_tensor *most = ramp(FLOATS - FLOATS / 20, 0, device);
    ck_assert_ptr_null(tg_tensor_to_device(most, device, &error));
    ck_assert_int_eq(error.status, TG_OUT_OF_MEMORY);
    assert_contains(error.message, "out of GPU memory");
    tg_tensor_release(most);
    ck_assert_int_eq(counters().live_allocations, 0); /* too large a share of the card to keep */
    tg_device_release(device);
}
END_TEST

START_TEST(a_warm_run_only_launches) {
    enum { RUNS = 4 };
    bool staying = _i;
    allocation_counts host = {0};
    tg_allocator allocator = counting_allocator(&host);
    program = try_program(&add_code, add_one, &allocator, NULL);
    tg_context *context =
        open_context(NULL, TG_OPTIONS(tg_context_options, .allocator = &allocator, .device_outputs = staying));
    tg_context_destroy(open_context(NULL, NULL));
    ck_assert_int_eq(counters().bytes_uploaded, sizeof(float)); /* the constant, for both contexts */
    feed(context, ramp(COUNT, 0, staying ? tg_program_device(program) : NULL));
    for (int i = 0; i < 3; i++) tg_context_set_input(context, "x", run(context));
    tg_standin_counters before = counters();
    long requests = host.requests;
    for (int i = 0; i < RUNS; i++) tg_context_set_input(context, "x", run(context));
    tg_standin_counters after = counters();
    ck_assert(after.allocations == before.allocations && host.requests == requests);
    ck_assert_int_eq(after.launches - before.launches, INT64_C(2) * RUNS);
    ck_assert_int_eq(after.synchronisations - before.synchronisations, staying ? 0 : RUNS);
    ck_assert_int_eq(after.bytes_uploaded - before.bytes_uploaded, staying ? 0 : RUNS * BYTES);
    ck_assert_int_eq(after.bytes_downloaded - before.bytes_downloaded, staying ? 0 : RUNS * BYTES);
    assert_ramp(tg_context_output(context, "y"), COUNT, 3 + RUNS);
    tg_context_destroy(context);
    check_for_leaks();
    ck_assert_int_eq(host.live_bytes, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, check_for_leaks);
    tcase_add_test(tests, device_names_parse);
    tcase_add_loop_test(tests, inputs_and_outputs_go_anywhere, 0, 8);
    tcase_add_test(tests, a_host_input_may_change_after_each_run);
    tcase_add_test(tests, wrapped_memory_need_not_be_aligned);
    tcase_add_test(tests, tensors_pass_between_streams_and_outlive_them);
    tcase_add_test(tests, memory_is_not_reused_under_a_run);
    tcase_add_test(tests, threads_share_a_program_and_an_input);
    tcase_add_loop_test(tests, runs_go_on_the_callers_stream, 0, 2);
    tcase_add_loop_test(tests, a_context_outlasts_a_failed_check, 0, 2);
    tcase_add_loop_test(tests, too_much_is_refused, 0, TG_COUNT(excesses));
    tcase_add_test(tests, loading_explains_itself);
    tcase_add_test(tests, the_host_reads_or_refuses_device_tensors);
    tcase_add_test(tests, any_host_allocation_may_fail);
    if (!has_standin()) return;
    tcase_add_loop_test(tests, an_unfit_machine_is_explained, 0, TG_COUNT(machines));
    tcase_add_test(tests, two_cards_keep_apart);
    tcase_add_test(tests, the_pool_gives_way);
    tcase_add_loop_test(tests, a_warm_run_only_launches, 0, 2);
}
