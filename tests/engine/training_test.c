/* Whole training steps from C: the optimizer's handle, the plan, determinism, memory and compiling ahead of time. */
#include <math.h>
#include <tengra/tengra.h>

#include "tests/engine/scratch_files.h"
#include "tests/support/allocators.h"

static tg_variable *create_weight(const char *name, int64_t rows, int64_t columns) {
    tg_tensor *tensor = tg_tensor_create(TG_F32, 2, (int64_t[]){rows, columns}, NULL, NULL, NULL);
    for (int i = 0; i < rows * columns; i++)
        ((float *)tg_tensor_data(tensor))[i] = (float)(cos(i * i) / sqrt((double)rows));
    tg_variable *weight = tg_variable_create(tensor, name, NULL);
    tg_tensor_release(tensor);
    return weight;
}

/* A network that learns to give its random inputs' sines. */
typedef struct model {
    tg_variable *weights[2], *random;
    tg_optimizer *optimizer;
    tg_graph *graph;
} model;

static model create_model(int width, int batch, tg_optimizer_kind kind) {
    model m = {{create_weight("w1", width, width), create_weight("w2", width, width)},
               tg_random_state_create(&(int64_t){1}, NULL, NULL),
               .graph = tg_graph_create(NULL)};
    m.optimizer = tg_optimizer_create(kind, 2, m.weights, NULL, NULL);
    tg_graph *g = m.graph;
    tg_value x = tg_random_normal(g, TG_INTS(batch, width), m.random, NULL, NULL, TG_F32);
    tg_value hidden = tg_tanh(g, tg_matmul(g, x, tg_read_variable(g, m.weights[0])));
    tg_value y = tg_matmul(g, hidden, tg_read_variable(g, m.weights[1]));
    tg_value loss = tg_reduce_mean(g, tg_square(g, tg_subtract(g, y, tg_sin(g, x))), TG_ALL_AXES, false);
    tg_minimize(g, m.optimizer, loss);
    tg_output(g, "loss", loss);
    ck_assert_str_eq(tg_graph_error(g), "");
    return m;
}

static void destroy_model(model *m) {
    tg_graph_destroy(m->graph);
    tg_optimizer_destroy(m->optimizer);
    tg_variable_release(m->weights[0]);
    tg_variable_release(m->weights[1]);
    tg_variable_release(m->random);
}

/* Takes over the program. */
static tg_context *start(tg_program *program, int threads, const tg_allocator *allocator) {
    tg_context *context =
        tg_context_create(program, TG_OPTIONS(tg_context_options, .threads = threads, .allocator = allocator), NULL);
    ck_assert_ptr_nonnull(context);
    tg_program_release(program);
    return context;
}

static double loss_after(tg_context *context, int steps) {
    int failures = 0;
    for (int i = 0; i < steps; i++) failures += tg_context_run(context) != TG_OK;
    ck_assert_int_eq(failures, 0);
    return tg_tensor_get(tg_context_output(context, "loss"), 0);
}

static bool have_same_bits(tg_variable *a, tg_variable *b) {
    tg_tensor *x = tg_variable_get(a), *y = tg_variable_get(b);
    bool are_same = memcmp(tg_tensor_data(x), tg_tensor_data(y), tg_tensor_size_bytes(x)) == 0;
    tg_tensor_release(x);
    tg_tensor_release(y);
    return are_same;
}

static double element(tg_variable *variable, int64_t position) {
    tg_tensor *tensor = tg_variable_get(variable);
    double value = tg_tensor_get(tensor, position);
    tg_tensor_release(tensor);
    return value;
}

/* A weight of 1 after two steps on w * w, from Keras's formulas in f64. */
static const struct {
    tg_optimizer_kind kind;
    tg_optimizer_options options;
    double want;
} steps[] = {
    {TG_SGD, {0}, 0.9604000},
    {TG_SGD, {.momentum = 0.5, .nesterov = true, .average_across_ranks = true}, 0.9359000},
    {TG_SGD, {.global_clipnorm = 0.5, .weight_decay = 0.1}, 0.9880060},
    {TG_ADAM, {0}, 0.9980000},
    {TG_ADAM, {.learning_rate = 0.1, .beta_1 = TG_EXACTLY_ZERO, .beta_2 = 0.5}, 0.8036942},
    {TG_ADAMW, {.learning_rate = 0.01, .amsgrad = true}, 0.9799232},
    {TG_RMSPROP, {.momentum = 0.5, .centered = true}, 0.9924550},
};

START_TEST(each_kind_steps_as_keras_does) {
    tg_variable *w = create_weight("w", 1, 1);
    tg_optimizer_options options = steps[_i / 2].options;
    options.size = sizeof options;
    tg_optimizer *optimizer = tg_optimizer_create(steps[_i / 2].kind, 1, &w, &options, NULL);
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = _i % 2));
    for (int step = 0; step < 2; step++) tg_minimize(g, optimizer, tg_square(g, tg_read_variable(g, w)));
    ck_assert_str_eq(tg_graph_error(g), "");
    tg_context *context = _i % 2 ? NULL : start(tg_compile(g, NULL), 1, NULL);
    if (context) ck_assert_int_eq(tg_context_run(context), TG_OK);
    ck_assert_double_eq_tol(element(w, 0), steps[_i / 2].want, 2e-6);
    ck_assert(element(tg_optimizer_iterations(optimizer), 0) == 2);
    tg_context_destroy(context);
    tg_graph_destroy(g);
    tg_optimizer_destroy(optimizer);
    tg_variable_release(w);
}
END_TEST

static int count_of(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}

START_TEST(a_gradient_and_its_update_are_one_kernel_in_place) {
    model m = create_model(32, 8, TG_ADAM);
    const char *plan = tg_dump(m.graph, "plan-memory", NULL);
    for (int weight = 0; weight < 2; weight++) {
        const char *gradient = strstr(plan, "batch=0 : f32[32, 32]");
        ck_assert_ptr_nonnull(gradient);
        plan = strstr(gradient, "}");
        ck_assert_int_eq(count_of(gradient, ", over %") - count_of(plan, ", over %"), 3);
    }
    destroy_model(&m);
}
END_TEST

START_TEST(no_optimizer_makes_an_embeddings_gradient_dense) {
    tg_variable *table = create_weight("table", 1000, 4);
    tg_optimizer *optimizer = tg_optimizer_create(_i, 1, &table, TG_OPTIONS(tg_optimizer_options, .clipnorm = 1), NULL);
    tg_graph *g = tg_graph_create(NULL);
    tg_minimize(g, optimizer,
                tg_square(g, tg_gather(g, tg_read_variable(g, table), tg_input(g, "ids", "i32[n]"), 0, 0)));
    const char *plan = tg_dump(g, "plan-memory", NULL);
    ck_assert_msg(count_of(plan, "f32[1000, 4]  # stored in slot") == 0, "%s", plan);
    if (_i == TG_SGD) ck_assert_int_eq(count_of(plan, ": f32[1000, 4]"), 2); /* the input and a scatter */
    tg_graph_destroy(g);
    tg_optimizer_destroy(optimizer);
    tg_variable_release(table);
}
END_TEST

START_TEST(weights_have_the_same_bits_on_any_number_of_threads) {
    static const int threads[] = {1, 2, 7};
    model models[TG_COUNT(threads)];
    for (int i = 0; i < TG_COUNT(threads); i++) {
        models[i] = create_model(128, 96, TG_ADAM);
        tg_context *context = start(tg_compile(models[i].graph, NULL), threads[i], NULL);
        ck_assert_double_lt(loss_after(context, 1000), 0.2);
        tg_context_destroy(context);
        for (int w = 0; w < 2; w++) ck_assert(have_same_bits(models[i].weights[w], models[0].weights[w]));
    }
    for (int i = 0; i < TG_COUNT(threads); i++) destroy_model(&models[i]);
}
END_TEST

START_TEST(a_warm_step_allocates_nothing_and_heeds_a_new_learning_rate) {
    allocation_counts counts = {0};
    tg_allocator allocator = counting_allocator(&counts);
    model m = create_model(4, 4, TG_RMSPROP);
    tg_context *context = start(tg_compile(m.graph, NULL), 1, &allocator);
    loss_after(context, 3);
    long requests = counts.requests;
    loss_after(context, 100000);
    ck_assert_int_eq(counts.requests, requests);
    double before = element(m.weights[0], 0);
    ck_assert_int_eq(tg_optimizer_set_learning_rate(m.optimizer, 0, NULL), TG_OK);
    loss_after(context, 1);
    ck_assert(element(m.weights[0], 0) == before);
    tg_context_destroy(context);
    destroy_model(&m);
}
END_TEST

START_TEST(a_step_that_was_compiled_ahead_of_time_trains) {
    model m = create_model(16, 32, TG_ADAM);
    tg_error error = {0};
    ck_assert_msg(tg_export(m.graph, "step", TG_OPTIONS(tg_export_options, .shared = true), &error) == TG_OK, "%s",
                  error.message);
    tg_context *loaded = start(tg_program_load("./libstep.so", NULL, NULL), 1, NULL),
               *jit = start(tg_compile(m.graph, NULL), 1, NULL);
    double first = loss_after(loaded, 1), last = loss_after(loaded, 999);
    ck_assert_double_lt(last, first / 2);
    ck_assert_double_eq_tol(last, loss_after(jit, 1000), 1e-4);
    tg_context_destroy(loaded);
    tg_context_destroy(jit);
    destroy_model(&m);
}
END_TEST

static tg_status transfer(const model *m, bool saves) {
    int count;
    tg_variable *const *own = tg_optimizer_variables(m->optimizer, &count), *state[16] = {m->random};
    for (int i = 0; i < count; i++) state[1 + i] = own[i];
    return (saves ? tg_checkpoint_save : tg_checkpoint_restore)("state", 1 + count, NULL, state, NULL, NULL);
}

START_TEST(a_restored_run_goes_on_to_the_same_bits) {
    model first = create_model(8, 8, TG_ADAM), second = create_model(8, 8, TG_ADAM),
          wider = create_model(9, 8, TG_ADAM);
    tg_context *whole = start(tg_compile(first.graph, NULL), 1, NULL),
               *resumed = start(tg_compile(second.graph, NULL), 1, NULL);
    loss_after(whole, 10);
    ck_assert(transfer(&first, true) == TG_OK && transfer(&second, false) == TG_OK);
    ck_assert(loss_after(whole, 10) == loss_after(resumed, 10) && have_same_bits(first.weights[0], second.weights[0]));
    ck_assert_int_eq(transfer(&wider, false), TG_INVALID_ARGUMENT);
    ck_assert(element(tg_optimizer_iterations(wider.optimizer), 0) == 0);
    tg_context_destroy(whole);
    tg_context_destroy(resumed);
    destroy_model(&first);
    destroy_model(&second);
    destroy_model(&wider);
}
END_TEST

START_TEST(mistakes_are_explained) {
    tg_variable *w = create_weight("w", 1, 1);
    tg_error error;
    ck_assert_ptr_null(tg_optimizer_create(TG_SGD, 1, &w, TG_OPTIONS(tg_optimizer_options, .rho = 0.5), &error));
    assert_contains(error.message, "no use for 'rho'");
    ck_assert_ptr_null(tg_optimizer_create(TG_SGD, 2, (tg_variable *[]){w, w}, NULL, &error));
    assert_contains(error.message, "listed twice");
    tg_optimizer *sgd = tg_optimizer_create(TG_SGD, 1, &w, NULL, NULL);
    tg_graph *g = tg_graph_create(NULL);
    tg_apply_gradients(g, sgd, (tg_value[]){NULL});
    assert_contains(tg_graph_error(g), "no weight has a gradient");
    tg_graph_destroy(g);
    tg_optimizer_destroy(sgd);
    tg_variable_release(w);
}
END_TEST

static tg_status create_save_and_restore(const tg_allocator *allocator, void *user) {
    tg_variable *w = user;
    tg_error error = {0};
    tg_optimizer *adam =
        tg_optimizer_create(TG_ADAM, 1, &w, TG_OPTIONS(tg_optimizer_options, .allocator = allocator), &error);
    int count;
    tg_variable *const *state = tg_optimizer_variables(adam, &count);
    if (adam && tg_checkpoint_save("state", count, NULL, state, allocator, &error) == TG_OK)
        tg_checkpoint_restore("state", count - 1, NULL, state + 1, allocator, &error);
    tg_optimizer_destroy(adam);
    return error.status;
}

START_TEST(running_out_of_memory_leaks_nothing) {
    tg_variable *w = create_weight("w", 2, 2);
    fail_each_allocation(create_save_and_restore, w);
    tg_variable_release(w);
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_loop_test(tests, each_kind_steps_as_keras_does, 0, 2 * TG_COUNT(steps));
    tcase_add_test(tests, a_gradient_and_its_update_are_one_kernel_in_place);
    tcase_add_loop_test(tests, no_optimizer_makes_an_embeddings_gradient_dense, TG_SGD, TG_RMSPROP + 1);
    tcase_add_test(tests, weights_have_the_same_bits_on_any_number_of_threads);
    tcase_add_test(tests, a_warm_step_allocates_nothing_and_heeds_a_new_learning_rate);
    tcase_add_test(tests, a_step_that_was_compiled_ahead_of_time_trains);
    tcase_add_test(tests, a_restored_run_goes_on_to_the_same_bits);
    tcase_add_test(tests, mistakes_are_explained);
    tcase_add_test(tests, running_out_of_memory_leaks_nothing);
}
