/* Trains a 784-256-10 network on Fashion-MNIST with Adam. Each step is one run of one compiled program.
 *
 *     [mpirun -n N] train_mlp [--checkpoint FILE] [FOLDER]
 *
 * FOLDER holds the data set's four .gz files. The ranks share each batch. A run resumes from FILE if that exists. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tengra/tengra.h>
#include <time.h>
#include <unistd.h>

#ifndef FASHION_MNIST
#define FASHION_MNIST "/usr/share/datasets/fashion-mnist"
#endif

enum { PIXELS = 28 * 28, HIDDEN = 256, CLASSES = 10 };
enum { EXAMPLES = 60000, BATCH = 128, STEPS = EXAMPLES / BATCH, EPOCHS = 5 };
enum { W1, B1, W2, B2, WEIGHT_COUNT };

static tg_error error;
static int rank, ranks;

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "train_mlp: %s\n", message);
    exit(EXIT_FAILURE);
}

static void *checked(void *made) {
    if (!made) fail(error.message);
    return made;
}

static double now_seconds(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static tg_variable *variable(tg_graph *g, const char *name, tg_value initial) {
    if (!initial) fail(tg_graph_error(g));
    return checked(tg_variable_create(tg_value_tensor(initial), name, &error));
}

static tg_value glorot_uniform(tg_graph *g, tg_variable *random, int rows, int columns) {
    tg_value limit = tg_scalar(g, TG_F32, sqrt(6.0 / (rows + columns)));
    return tg_random_uniform(g, TG_INTS(rows, columns), random, tg_negative(g, limit), limit, TG_F32);
}

/* In an eager graph, each value has its tensor at once. */
static void create_weights(tg_variable *random, tg_variable **out_weights) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true));
    out_weights[W1] = variable(g, "w1", glorot_uniform(g, random, PIXELS, HIDDEN));
    out_weights[B1] = variable(g, "b1", tg_zeros(g, TG_INTS(HIDDEN), TG_F32));
    out_weights[W2] = variable(g, "w2", glorot_uniform(g, random, HIDDEN, CLASSES));
    out_weights[B2] = variable(g, "b2", tg_zeros(g, TG_INTS(CLASSES), TG_F32));
    tg_graph_destroy(g);
}

static tg_value dense(tg_graph *g, tg_value x, tg_variable *weights, tg_variable *bias) {
    return tg_add(g, tg_matmul(g, x, tg_read_variable(g, weights)), tg_read_variable(g, bias));
}

static tg_value logits_of(tg_graph *g, tg_value images, tg_variable *const *weights) {
    tg_value pixels = tg_cast(g, tg_reshape(g, images, TG_INTS(-1, PIXELS)), TG_F32);
    tg_value x = tg_multiply(g, pixels, tg_scalar(g, TG_F32, 1.0 / 255));
    return dense(g, tg_relu(g, dense(g, x, weights[W1], weights[B1])), weights[W2], weights[B2]);
}

static tg_context *compile(tg_graph *g) {
    tg_program *program = tg_compile(g, NULL);
    if (!program) fail(tg_graph_error(g));
    tg_graph_destroy(g);
    int threads = (int)sysconf(_SC_NPROCESSORS_ONLN) / ranks; /* ranks on one host share its cores */
    tg_context *context = tg_context_create(
        program, TG_OPTIONS(tg_context_options, .threads = ranks == 1 ? 0 : threads + !threads), &error);
    tg_program_release(program);
    return checked(context);
}

/* Gives this rank's share of each batch of an epoch. All ranks draw the same order. */
static tg_context *compile_shuffle(tg_variable *random) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value all = tg_range(g, tg_scalar(g, TG_I32, 0), tg_scalar(g, TG_I32, EXAMPLES), tg_scalar(g, TG_I32, 1));
    tg_value used = tg_slice(g, tg_random_shuffle(g, all, random), TG_INTS(0), TG_INTS((int64_t)STEPS * BATCH));
    tg_value shares = tg_reshape(g, used, TG_INTS(STEPS, ranks, -1));
    tg_output(g, "batches", tg_gather(g, shares, tg_scalar(g, TG_I32, rank), 1, 0));
    return compile(g);
}

static tg_context *compile_step(tg_variable *const *weights, const tg_optimizer *adam) {
    tg_graph *g = tg_graph_create(NULL);
    char type[32];
    snprintf(type, sizeof type, "i32[%d, %d]", STEPS, BATCH / ranks);
    tg_value step = tg_floormod(g, tg_read_variable(g, tg_optimizer_iterations(adam)), tg_scalar(g, TG_I64, STEPS));
    tg_value batch = tg_gather(g, tg_input(g, "batches", type), step, 0, 0);
    tg_value images = tg_gather(g, tg_input(g, "images", "u8[n, 28, 28]"), batch, 0, 0);
    tg_value labels = tg_cast(g, tg_gather(g, tg_input(g, "labels", "u8[n]"), batch, 0, 0), TG_I32);
    tg_value losses = tg_sparse_softmax_cross_entropy_with_logits(g, labels, logits_of(g, images, weights));
    tg_value loss = tg_reduce_mean(g, losses, TG_ALL_AXES, false);
    tg_minimize(g, adam, loss);
    tg_output(g, "loss", tg_all_reduce(g, loss, "mean"));
    return compile(g);
}

static tg_context *compile_test(tg_variable *const *weights) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value guesses = tg_argmax(g, logits_of(g, tg_input(g, "images", "u8[n, 28, 28]"), weights), 1);
    tg_value is_right = tg_equal(g, guesses, tg_cast(g, tg_input(g, "labels", "u8[n]"), TG_I64));
    tg_output(g, "accuracy", tg_reduce_mean(g, tg_cast(g, is_right, TG_F32), TG_ALL_AXES, false));
    return compile(g);
}

static void load(tg_context *context, const char *input, const char *folder, const char *file) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    tg_tensor *tensor = checked(tg_tensor_load(path, NULL, &error));
    tg_context_set_input(context, input, tensor);
    tg_tensor_release(tensor);
}

static tg_tensor *run(tg_context *context, const char *output) {
    if (tg_context_run(context) != TG_OK) fail(tg_context_error(context));
    return tg_context_output(context, output);
}

typedef tg_status checkpoint_call(const char *, int, const char *const *, tg_variable *const *, const tg_allocator *,
                                  tg_error *);

static void transfer(checkpoint_call *call, const char *path, const tg_optimizer *adam, tg_variable *random) {
    int count;
    tg_variable *const *own = tg_optimizer_variables(adam, &count), *state[32] = {random};
    for (int i = 0; i < count; i++) state[1 + i] = own[i];
    if (call(path, 1 + count, NULL, state, NULL, &error) != TG_OK) fail(error.message);
}

static int epochs_done(const tg_optimizer *adam) {
    tg_tensor *iterations = tg_variable_get(tg_optimizer_iterations(adam));
    int count = (int)tg_tensor_get(iterations, 0) / STEPS;
    tg_tensor_release(iterations);
    return count;
}

static double train(const char *folder, const char *checkpoint, tg_variable *const *weights, const tg_optimizer *adam,
                    tg_variable *random) {
    tg_context *shuffle = compile_shuffle(random), *step = compile_step(weights, adam), *test = compile_test(weights);
    load(step, "images", folder, "train-images-idx3-ubyte.gz");
    load(step, "labels", folder, "train-labels-idx1-ubyte.gz");
    load(test, "images", folder, "t10k-images-idx3-ubyte.gz");
    load(test, "labels", folder, "t10k-labels-idx1-ubyte.gz");
    for (int epoch = epochs_done(adam); epoch < EPOCHS; epoch++) {
        double start = now_seconds(), loss = 0;
        tg_context_set_input(step, "batches", run(shuffle, "batches"));
        for (int i = 0; i < STEPS; i++) loss += tg_tensor_get(run(step, "loss"), 0) / STEPS;
        if (rank != 0) continue;
        printf("epoch %d: loss %.4f, in %.2f s\n", epoch + 1, loss, now_seconds() - start);
        if (checkpoint) transfer(tg_checkpoint_save, checkpoint, adam, random);
    }
    double accuracy = tg_tensor_get(run(test, "accuracy"), 0);
    tg_context_destroy(shuffle);
    tg_context_destroy(step);
    tg_context_destroy(test);
    return accuracy;
}

int main(int argc, char **argv) {
    const char *checkpoint = argc > 2 && strcmp(argv[1], "--checkpoint") == 0 ? argv[2] : NULL;
    int next = checkpoint ? 3 : 1;
    if (argc > next + 1 || (argc > next && argv[next][0] == '-')) fail("usage: train_mlp [--checkpoint FILE] [FOLDER]");
    if (tg_ranks_join(&rank, &ranks, &error) != TG_OK) fail(error.message);
    if (BATCH % ranks) fail("the count of ranks must divide 128");

    tg_variable *random = checked(tg_random_state_create(&(int64_t){1}, NULL, &error)), *weights[WEIGHT_COUNT];
    create_weights(random, weights); /* from one seed, so the ranks start alike with no broadcast */
    tg_optimizer *adam = checked(tg_optimizer_create(
        TG_ADAM, WEIGHT_COUNT, weights, TG_OPTIONS(tg_optimizer_options, .average_across_ranks = ranks > 1), &error));
    if (checkpoint && access(checkpoint, F_OK) == 0) transfer(tg_checkpoint_restore, checkpoint, adam, random);

    double accuracy = train(argc > next ? argv[next] : FASHION_MNIST, checkpoint, weights, adam, random);
    if (rank == 0) printf("test accuracy: %.2f%%\n", 100 * accuracy);
    tg_optimizer_destroy(adam);
    for (int i = 0; i < WEIGHT_COUNT; i++) tg_variable_release(weights[i]);
    tg_variable_release(random);
    if (accuracy < 0.86) fail("that is below 86%");
    return EXIT_SUCCESS;
}
