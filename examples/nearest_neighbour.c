/* Classifies Fashion-MNIST's first 1,000 test images by their nearest training image in Euclidean distance.
 *
 *     nearest_neighbour [FOLDER]    where FOLDER holds the data set's four .gz files */
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>
#include <time.h>

#ifndef FASHION_MNIST
#define FASHION_MNIST "/usr/share/datasets/fashion-mnist"
#endif

enum { QUERIES = 1000, EXPECTED_CORRECT = 844 };

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "nearest_neighbour: %s\n", message);
    exit(EXIT_FAILURE);
}

static double now_ms(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* Images as rows of floats. Centring them changes no distance, and keeps the sums small, so f32 rounds them less. */
static tg_value as_rows(tg_graph *g, tg_value images) {
    tg_value pixels = tg_cast(g, tg_reshape(g, images, TG_INTS(-1, 28 * 28)), TG_F32);
    return tg_subtract(g, pixels, tg_scalar(g, TG_F32, 128));
}

/* |q - t|^2 = |q|^2 - 2 q.t + |t|^2, and |q|^2 does not change which t is nearest. */
static tg_value classify(tg_graph *g, tg_value queries, tg_value known_images, tg_value known_labels) {
    tg_value q = as_rows(g, queries);
    tg_value t = as_rows(g, known_images);
    tg_value norms = tg_reduce_sum(g, tg_square(g, t), TG_INTS(1), false);
    tg_value dots = tg_matmul_transposed(g, q, t, false, true);
    tg_value distances = tg_subtract(g, norms, tg_multiply(g, tg_scalar(g, TG_F32, 2), dots));
    return tg_gather(g, known_labels, tg_argmin(g, distances, 1), 0, 0);
}

static void build(tg_graph *g) {
    tg_value train_images = tg_input(g, "train_images", "u8[train, 28, 28]");
    tg_value train_labels = tg_input(g, "train_labels", "u8[train]");
    tg_value test_images = tg_input(g, "test_images", "u8[test, 28, 28]");
    tg_value test_labels = tg_input(g, "test_labels", "u8[test]");

    tg_value queries = tg_slice(g, test_images, TG_INTS(0, 0, 0), TG_INTS(QUERIES, -1, -1));
    tg_value answers = tg_slice(g, test_labels, TG_INTS(0), TG_INTS(QUERIES));
    tg_value right = tg_equal(g, classify(g, queries, train_images, train_labels), answers);
    tg_output(g, "correct", tg_reduce_sum(g, tg_cast(g, right, TG_I32), TG_ALL_AXES, false));
}

static tg_program *compile(void) {
    tg_graph *g = tg_graph_create(NULL);
    build(g);
    double start_ms = now_ms();
    tg_program *program = tg_compile(g, NULL);
    double compile_ms = now_ms() - start_ms;
    const char *kernels = tg_dump(g, "fused", NULL);
    if (!program || !kernels) fail(tg_graph_error(g)); /* the first error sticks, so one check is enough */
    printf("The graph after fusion:\n\n%s\nCompiled in %.0f ms, for any number of images.\n", kernels, compile_ms);
    tg_graph_destroy(g);
    return program;
}

static void load_input(tg_context *context, const char *name, const char *folder, const char *file) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    tg_error error;
    tg_tensor *tensor = tg_tensor_load(path, NULL, &error);
    if (!tensor) fail(error.message);
    tg_context_set_input(context, name, tensor);
    tg_tensor_release(tensor);
}

static double timed_run_ms(tg_context *context) {
    double start_ms = now_ms();
    if (tg_context_run(context) != TG_OK) fail(tg_context_error(context));
    return now_ms() - start_ms;
}

int main(int argc, char **argv) {
    const char *folder = argc > 1 ? argv[1] : FASHION_MNIST;
    tg_program *program = compile();
    tg_error error;
    tg_context *context = tg_context_create(program, NULL, &error);
    if (!context) fail(error.message);

    double start_ms = now_ms();
    load_input(context, "train_images", folder, "train-images-idx3-ubyte.gz");
    load_input(context, "train_labels", folder, "train-labels-idx1-ubyte.gz");
    load_input(context, "test_images", folder, "t10k-images-idx3-ubyte.gz");
    load_input(context, "test_labels", folder, "t10k-labels-idx1-ubyte.gz");
    printf("Loaded Fashion-MNIST in %.0f ms.\n", now_ms() - start_ms);

    double first_ms = timed_run_ms(context);
    double warm_ms = timed_run_ms(context);
    printf("Ran in %.0f ms, and again in %.0f ms (threads: %d).\n", first_ms, warm_ms, tg_context_threads(context));
    int correct = (int)tg_tensor_get(tg_context_output(context, "correct"), 0);
    printf("%d of %d test images have the label of their nearest training image.\n", correct, QUERIES);

    tg_context_destroy(context);
    tg_program_release(program);
    if (correct != EXPECTED_CORRECT) fail("that is not the known answer");
    return EXIT_SUCCESS;
}
