/* Contexts, on a program written in C:  scaled = 2 * (x + y), and copy = y,  for x: f32[n, 2] and y: f32[n]. */
#include <pthread.h>

#include "runtime/program.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

enum { REFUSED_SIZE = 13, COSTLY_ITEM_CYCLES = 100000 };

typedef struct operands {
    const float *x, *y, *scale;
    float *sums, *scaled;
} operands;

static void scale_rows(const void *arguments, int64_t begin, int64_t end, void *scratch) {
    const operands *op = arguments;
    float *scale = memcpy(scratch, op->scale, sizeof *scale);
    for (int64_t i = 2 * begin; i < 2 * end; i++) {
        op->sums[i] = op->x[i] + op->y[i / 2];
        op->scaled[i] = *scale * op->sums[i];
    }
}

static bool entry(tg_call *call) {
    const tg_services *services = call->services;
    int64_t n = call->symbols[0];
    operands op = {call->inputs[0], call->inputs[1], call->constants[0], NULL, NULL};
    op.scaled = services->output(call, 0, (int64_t[]){n, 2});
    float *copy = op.scaled ? services->output(call, 1, &n) : NULL;
    op.sums = copy ? services->workspace(call, 0, 2 * n * (int64_t)sizeof(float)) : NULL;
    if (!op.sums) return false;
    if (n == REFUSED_SIZE) {
        services->fail(call, "{} is unlucky", &n);
        return false;
    }
    memcpy(copy, op.y, (size_t)n * sizeof(float));
    return services->launch(call, scale_rows, &op, n, COSTLY_ITEM_CYCLES, sizeof(float));
}

static const int64_t dims[] = {-1, 2};
static const char *const dim_names[] = {"n", "2"};
static const tg_input_axis axes[] = {{0, 0}, {-1, 0}}, *const input_axes[] = {axes, axes};
static const tg_port inputs[] = {{"x", "f32[n, 2]", TG_F32, 2, dims, .dim_names = dim_names},
                                 {"y", "f32[n]", TG_F32, 1, dims, .dim_names = dim_names}};
static const tg_port outputs[] = {{"scaled", "f32[n, 2]", TG_F32, 2, dims, .dim_names = dim_names},
                                  {"copy", "f32[n]", TG_F32, 1, dims, .dim_names = dim_names}};

static tg_tensor *scale;
static tg_context *context;
static allocation_counts counts;

static void release_scale(void *code) { tg_tensor_release(code); }

static tg_program *create_program(tg_entry_fn *body, const tg_allocator *allocator, tg_error *error) {
    tg_program_parts parts = {.inputs = inputs,
                              .outputs = outputs,
                              .input_count = 2,
                              .output_count = 2,
                              .input_axes = input_axes,
                              .symbol_count = 1,
                              .constants = &scale,
                              .constant_count = 1,
                              .slot_count = 1,
                              .entry = body,
                              .code = tg_tensor_retain(scale),
                              .release_code = release_scale};
    return tg_program_create(&parts, allocator, error);
}

/* Leaves the context with the only reference to its program. */
static tg_context *create_context(tg_entry_fn *body, const tg_allocator *allocator, tg_error *error) {
    tg_program *program = create_program(body, allocator, error);
    if (!program) return NULL;
    tg_context *made =
        tg_context_create(program, TG_OPTIONS(tg_context_options, .threads = 3, .allocator = allocator), error);
    tg_program_release(program);
    return made;
}

static void set_up(void) {
    counts = (allocation_counts){0};
    tg_allocator allocator = counting_allocator(&counts);
    scale = tg_tensor_create(TG_F32, 0, NULL, &(float){2}, &allocator, NULL);
    context = create_context(entry, &allocator, NULL);
}

static void tear_down(void) {
    tg_context_destroy(context);
    tg_tensor_release(scale);
    ck_assert_uint_eq(counts.live_bytes, 0);
}

/* 0, 1, 2, ... as f32[n, 2] or f32[n]. */
static tg_tensor *ramp(int rank, int64_t n) {
    tg_tensor *tensor = tg_tensor_create(TG_F32, rank, (int64_t[]){n, 2}, NULL, &guarded_allocator, NULL);
    for (int i = 0; i < tg_tensor_element_count(tensor); i++) ((float *)tg_tensor_data(tensor))[i] = (float)i;
    return tensor;
}

static tg_status give_input(tg_context *to, const char *name, tg_tensor *tensor) {
    tg_status status = tg_context_set_input(to, name, tensor);
    tg_tensor_release(tensor);
    return status;
}

static tg_status run_ramps(tg_context *on, int64_t n) {
    give_input(on, "x", ramp(2, n));
    give_input(on, "y", ramp(1, n));
    return tg_context_run(on);
}

static bool is_scaled_ramp(const tg_tensor *scaled, int64_t n) {
    for (int i = 0; i < 2 * n; i++)
        if ((int)tg_tensor_get(scaled, i) != 2 * (i + i / 2)) return false;
    return tg_tensor_element_count(scaled) == 2 * n;
}

static void expect_success(tg_context *on, int64_t n) {
    ck_assert_int_eq(run_ramps(on, n), TG_OK);
    ck_assert_str_eq(tg_context_error(on), "");
    ck_assert(is_scaled_ramp(tg_context_output(on, "scaled"), n));
}

static void expect_failure(tg_status status, const char *message) {
    ck_assert_int_eq(status, TG_INVALID_ARGUMENT);
    ck_assert_str_eq(tg_context_error(context), message);
}

START_TEST(one_context_serves_every_size) {
    tg_context *guarded = create_context(entry, &guarded_allocator, NULL);
    const int64_t sizes[] = {0, 1, 100, 3, 0, 101};
    for (int i = 0; i < TG_COUNT(sizes); i++) expect_success(guarded, sizes[i]);
    tg_context_destroy(guarded);
}
END_TEST

static void run_backwards(void *most_tasks, int count, void (*task)(void *, int), void *argument) {
    *(int64_t *)most_tasks = tg_max(*(int64_t *)most_tasks, count);
    while (count--) task(argument, count);
}

START_TEST(the_callers_parallel_for_runs_the_tasks) {
    int64_t most_tasks = 0;
    tg_program *program = create_program(entry, NULL, NULL);
    tg_context *delegating = tg_context_create(
        program,
        TG_OPTIONS(tg_context_options, .threads = 5, .parallel_for = run_backwards, .parallel_for_user = &most_tasks),
        NULL);
    expect_success(delegating, 101);
    ck_assert_int_eq(most_tasks, 5);
    tg_context_destroy(delegating);
    tg_program_release(program);
}
END_TEST

START_TEST(a_program_shows_its_signature) {
    tg_program *program = create_program(entry, NULL, NULL);
    ck_assert(tg_program_input_count(program) == 2 && tg_program_output_count(program) == 2);
    ck_assert_str_eq(tg_program_input(program, 1)->name, "y");
    ck_assert_str_eq(tg_program_output(program, 0)->type, "f32[n, 2]");
    ck_assert(!tg_program_input(program, 2) && !tg_program_output(program, -1) && !tg_program_input(NULL, 0));
    tg_program_release(program);
}
END_TEST

static const struct {
    const char *name;
    tg_dtype dtype;
    int rank;
    int64_t dims[2];
    const char *want;
} bad_inputs[] = {
    {"z", TG_F32, 1, {4}, "there is no input named \"z\": the program has \"x\", \"y\""},
    {NULL, TG_F32, 1, {4}, "there is no input named \"\": the program has \"x\", \"y\""},
    {"x", TG_F64, 2, {4, 2}, "input \"x\" must be f32[n, 2], but is f64[4, 2]"},
    {"x", TG_F32, 1, {4}, "input \"x\" must be f32[n, 2], but is f32[4]"},
    {"x", TG_F32, 2, {4, 3}, "input \"x\" must be f32[n, 2], but is f32[4, 3]"},
    {"x", TG_F32, -1, {0}, "input \"x\" must be f32[n, 2], but is NULL"},
};

START_TEST(a_bad_input_fails_its_call_and_the_next_run) {
    expect_success(context, 4);
    tg_tensor *bad = tg_tensor_create(bad_inputs[_i].dtype, bad_inputs[_i].rank, bad_inputs[_i].dims, NULL, NULL, NULL);
    expect_failure(give_input(context, bad_inputs[_i].name, bad), bad_inputs[_i].want);
    expect_failure(tg_context_run(context), bad_inputs[_i].want);
    ck_assert_ptr_null(tg_context_output(context, "scaled"));
    expect_success(context, 4);
}
END_TEST

START_TEST(inputs_are_checked_together) {
    expect_failure(tg_context_run(context), "missing inputs \"x\" (f32[n, 2]), \"y\" (f32[n])");
    give_input(context, "x", ramp(2, 4));
    expect_failure(tg_context_run(context), "missing input \"y\" (f32[n])");
    give_input(context, "y", ramp(1, 5));
    expect_failure(
        tg_context_run(context),
        "size n cannot be both 4 and 5: input \"x\" (f32[n, 2]) is f32[4, 2], and input \"y\" (f32[n]) is f32[5]");
}
END_TEST

START_TEST(a_refused_input_does_not_leave_the_old_one) {
    expect_success(context, 4);
    give_input(context, "y", ramp(2, 4));
    ck_assert_int_eq(tg_context_run(context), TG_INVALID_ARGUMENT);
    expect_failure(tg_context_run(context), "missing input \"y\" (f32[n])");
}
END_TEST

START_TEST(a_failed_check_leaves_no_outputs) {
    expect_failure(run_ramps(context, REFUSED_SIZE), "13 is unlucky");
    ck_assert_ptr_null(tg_context_output(context, "scaled"));
    expect_success(context, 2);
    ck_assert_ptr_null(tg_context_output(context, "x"));
    ck_assert_str_eq(tg_context_error(context), "there is no output named \"x\": the program has \"scaled\", \"copy\"");
}
END_TEST

START_TEST(a_warm_run_allocates_nothing) {
    expect_success(context, 50);
    long requests = counts.requests;
    expect_success(context, 50);
    ck_assert_int_eq(counts.requests, requests);
}
END_TEST

START_TEST(retained_outputs_keep_their_values) {
    tg_tensor *kept[4];
    for (int i = 0; i < TG_COUNT(kept); i++) {
        *(float *)tg_tensor_data(scale) = (float)i;
        run_ramps(context, 2);
        kept[i] = tg_tensor_retain(tg_context_output(context, "scaled"));
    }
    for (int i = 0; i < TG_COUNT(kept); i++) {
        ck_assert_double_eq(tg_tensor_get(kept[i], 1), i);
        tg_tensor_release(kept[i]);
    }
}
END_TEST

START_TEST(an_output_can_be_the_next_input) {
    expect_success(context, 1);
    long requests = 0;
    for (int step = 2; step <= 10; step++) {
        tg_tensor *state = tg_context_output(context, "scaled");
        tg_context_set_input(context, "x", state);
        ck_assert_int_eq(tg_context_run(context), TG_OK);
        ck_assert_ptr_ne(tg_context_output(context, "scaled"), state);
        ck_assert_double_eq(tg_tensor_get(tg_context_output(context, "scaled"), 1), 1 << step);
        if (step == 2) requests = counts.requests;
    }
    ck_assert_int_eq(counts.requests, requests);
}
END_TEST

START_TEST(an_output_can_go_to_the_callers_tensor) {
    tg_tensor *mine = ramp(2, 3);
    tg_context_set_output(context, "scaled", mine);
    expect_success(context, 3);
    ck_assert_ptr_eq(tg_context_output(context, "scaled"), mine);
    expect_failure(run_ramps(context, 4), "output \"scaled\" must be f32[4, 2] for these inputs, but is f32[3, 2]");
    tg_context_set_output(context, "scaled", NULL);
    expect_success(context, 4);
    expect_failure(tg_context_set_output(context, "copy", mine), "output \"copy\" must be f32[n], but is f32[3, 2]");
    tg_tensor_release(mine);
}
END_TEST

START_TEST(overlapping_outputs_are_refused) {
    tg_tensor *whole = ramp(2, 3);
    tg_tensor *half =
        tg_tensor_wrap(TG_F32, 1, (int64_t[]){3}, (float *)tg_tensor_data(whole) + 3, NULL, NULL, NULL, NULL);
    expect_success(context, 3);
    tg_context_set_output(context, "scaled", whole);
    tg_context_set_output(context, "copy", half);
    expect_failure(tg_context_run(context), "the tensor given for output \"copy\" overlaps output \"scaled\"");
    tg_context_set_output(context, "copy", NULL);
    give_input(context, "y", half);
    expect_failure(tg_context_run(context), "the tensor given for output \"scaled\" overlaps input \"y\"");
    tg_tensor_release(whole);
}
END_TEST

static bool forget_outputs(tg_call *call) { return call != NULL; }
static bool fail_silently(tg_call *call) { return call == NULL; }
static bool overflow_slot(tg_call *call) { return call->services->workspace(call, 0, INT64_MIN); }
static bool overflow_output(tg_call *call) { return call->services->output(call, 0, (int64_t[]){INT64_MAX, 2}); }

static const struct {
    tg_entry_fn *body;
    tg_status status;
    const char *want;
} bad_entries[] = {
    {forget_outputs, TG_INTERNAL, "did not produce output \"scaled\""},
    {fail_silently, TG_INTERNAL, "without a reason"},
    {overflow_slot, TG_OUT_OF_MEMORY, "overflows"},
    {overflow_output, TG_INVALID_ARGUMENT,
     "output \"scaled\": cannot make a tensor of type f32[9223372036854775807, 2]"},
};

START_TEST(every_failure_has_a_reason) {
    tg_context *bad = create_context(bad_entries[_i].body, NULL, NULL);
    ck_assert_int_eq(run_ramps(bad, 1), bad_entries[_i].status);
    assert_contains(tg_context_error(bad), bad_entries[_i].want);
    tg_context_destroy(bad);
}
END_TEST

START_TEST(bad_options_are_explained) {
    tg_error error;
    ck_assert_ptr_null(tg_context_create(NULL, NULL, &error));
    assert_contains(error.message, "the program is NULL");
    tg_program *program = create_program(entry, NULL, NULL);
    ck_assert_ptr_null(tg_context_create(program, TG_OPTIONS(tg_context_options, .threads = -1), &error));
    assert_contains(error.message, "cannot use -1 threads");
    ck_assert_int_eq(run_ramps(NULL, 1), TG_INVALID_ARGUMENT);
    tg_program_release(program);
}
END_TEST

/* A context that has run out of memory must still work afterwards. */
static tg_status create_and_run(const tg_allocator *allocator, void *user) {
    (void)user;
    tg_error error;
    tg_context *made = create_context(entry, allocator, &error);
    if (!made) return error.status;
    tg_status status = run_ramps(made, 20);
    expect_success(made, 20);
    tg_context_destroy(made);
    return status;
}

START_TEST(failed_allocations_leak_nothing) { fail_each_allocation(create_and_run, NULL); }
END_TEST

static void *run_many(void *program) {
    tg_context *own = tg_context_create(program, NULL, NULL);
    bool right = tg_context_threads(own) >= 1;
    for (int n = 20; n < 100; n++)
        right &= run_ramps(own, n) == TG_OK && is_scaled_ramp(tg_context_output(own, "scaled"), n);
    tg_context_destroy(own);
    return right ? program : NULL;
}

START_TEST(threads_share_a_program) {
    tg_program *program = create_program(entry, NULL, NULL);
    pthread_t threads[8];
    for (int i = 0; i < TG_COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_many, program), 0);
    for (int i = 0; i < TG_COUNT(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        ck_assert_ptr_nonnull(result);
    }
    tg_program_release(program);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, one_context_serves_every_size);
    tcase_add_test(tests, the_callers_parallel_for_runs_the_tasks);
    tcase_add_test(tests, a_program_shows_its_signature);
    tcase_add_loop_test(tests, a_bad_input_fails_its_call_and_the_next_run, 0, TG_COUNT(bad_inputs));
    tcase_add_test(tests, inputs_are_checked_together);
    tcase_add_test(tests, a_refused_input_does_not_leave_the_old_one);
    tcase_add_test(tests, a_failed_check_leaves_no_outputs);
    tcase_add_test(tests, a_warm_run_allocates_nothing);
    tcase_add_test(tests, retained_outputs_keep_their_values);
    tcase_add_test(tests, an_output_can_be_the_next_input);
    tcase_add_test(tests, an_output_can_go_to_the_callers_tensor);
    tcase_add_test(tests, overlapping_outputs_are_refused);
    tcase_add_loop_test(tests, every_failure_has_a_reason, 0, TG_COUNT(bad_entries));
    tcase_add_test(tests, bad_options_are_explained);
    tcase_add_test(tests, failed_allocations_leak_nothing);
    tcase_add_test(tests, threads_share_a_program);
}
