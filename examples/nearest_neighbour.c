/* Classifies Fashion-MNIST's first 1,000 test images by their nearest training image in Euclidean distance.
 *
 *     nearest_neighbour [--device cuda[:N]] [--train COUNT] [--test COUNT] [FOLDER]
 *
 * FOLDER holds the data set's four .gz files. With other counts, the answer is checked against eager mode's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tengra/tengra.h>
#include <time.h>

#ifndef FASHION_MNIST
#define FASHION_MNIST "/usr/share/datasets/fashion-mnist"
#endif

enum { TRAIN_COUNT = 60000, TEST_COUNT = 1000, EXPECTED_CORRECT = 844 };
enum { INPUT_COUNT = 4 };

static const struct {
    const char *name, *file;
    bool for_training;
} files[INPUT_COUNT] = {
    {"train_images", "train-images-idx3-ubyte.gz", true},
    {"train_labels", "train-labels-idx1-ubyte.gz", true},
    {"test_images", "t10k-images-idx3-ubyte.gz", false},
    {"test_labels", "t10k-labels-idx1-ubyte.gz", false},
};

typedef struct settings {
    const char *device, *folder;
    long train_count, test_count;
} settings;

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

    tg_value labels = classify(g, test_images, train_images, train_labels);
    tg_output(g, "labels", labels);
    tg_output(g, "correct", tg_reduce_sum(g, tg_cast(g, tg_equal(g, labels, test_labels), TG_I32), TG_ALL_AXES, false));
}

static tg_program *compile(tg_graph *g, const char *device) {
    const tg_compile_options *options = TG_OPTIONS(tg_compile_options, .device = device);
    double start_ms = now_ms();
    tg_program *program = tg_compile(g, options);
    double compile_ms = now_ms() - start_ms;
    const char *kernels = tg_dump(g, "fused", TG_OPTIONS(tg_dump_options, .compile = options));
    if (!program || !kernels) fail(tg_graph_error(g)); /* the first error sticks, so one check is enough */
    printf("The graph after fusion:\n\n%s\nCompiled in %.0f ms, for any number of images.\n", kernels, compile_ms);
    return program;
}

static tg_tensor *load_first(long count, const char *folder, const char *file) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    tg_error error;
    tg_tensor *all = tg_tensor_load(path, NULL, &error);
    if (!all) fail(error.message);
    int rank = tg_tensor_rank(all);
    int64_t dims[TG_MAX_RANK] = {0};
    memcpy(dims, tg_tensor_dims(all), (size_t)rank * sizeof *dims);
    if (count > dims[0]) fail("the data set has fewer images than that");
    dims[0] = count;
    tg_tensor *first = tg_tensor_create(tg_tensor_dtype(all), rank, dims, tg_tensor_data(all), NULL, &error);
    if (!first) fail(error.message);
    tg_tensor_release(all);
    return first;
}

/* Takes over the program. Inputs for a GPU are uploaded here, and not again by each run. */
static tg_context *prepare(tg_program *program, tg_tensor *const *inputs) {
    tg_error error;
    tg_context *context = tg_context_create(program, NULL, &error);
    if (!context) fail(error.message);
    tg_device *device = tg_program_device(program);
    for (int i = 0; i < INPUT_COUNT; i++) {
        tg_tensor *input = device ? tg_tensor_to_device(inputs[i], device, &error) : tg_tensor_retain(inputs[i]);
        if (!input) fail(error.message);
        tg_context_set_input(context, files[i].name, input);
        tg_tensor_release(input);
    }
    tg_program_release(program);
    return context;
}

static double timed_run_ms(tg_context *context) {
    double start_ms = now_ms();
    if (tg_context_run(context) != TG_OK) fail(tg_context_error(context));
    return now_ms() - start_ms;
}

static int correct_count(tg_context *context) { return (int)tg_tensor_get(tg_context_output(context, "correct"), 0); }

static void check_against_eager(tg_graph *g, tg_tensor *const *inputs, tg_context *compiled) {
    tg_program *program = tg_compile(g, TG_OPTIONS(tg_compile_options, .eager = true));
    if (!program) fail(tg_graph_error(g));
    tg_context *eager = prepare(program, inputs);
    timed_run_ms(eager);
    const tg_tensor *got = tg_context_output(compiled, "labels"), *want = tg_context_output(eager, "labels");
    if (correct_count(compiled) != correct_count(eager) ||
        memcmp(tg_tensor_data(got), tg_tensor_data(want), tg_tensor_size_bytes(want)) != 0)
        fail("eager mode disagrees");
    puts("Eager mode agrees on every label.");
    tg_context_destroy(eager);
}

static long parse_count(const char *text) {
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1) fail("a count must be a positive whole number");
    return count;
}

static settings parse_arguments(int argc, char **argv) {
    settings s = {"cpu", FASHION_MNIST, TRAIN_COUNT, TEST_COUNT};
    for (int i = 1; i < argc; i++) {
        bool has_value = i + 1 < argc;
        if (has_value && strcmp(argv[i], "--device") == 0)
            s.device = argv[++i];
        else if (has_value && strcmp(argv[i], "--train") == 0)
            s.train_count = parse_count(argv[++i]);
        else if (has_value && strcmp(argv[i], "--test") == 0)
            s.test_count = parse_count(argv[++i]);
        else if (argv[i][0] != '-')
            s.folder = argv[i];
        else
            fail("the arguments are [--device cuda[:N]] [--train COUNT] [--test COUNT] [FOLDER]");
    }
    return s;
}

int main(int argc, char **argv) {
    settings s = parse_arguments(argc, argv);
    tg_graph *g = tg_graph_create(NULL);
    build(g);
    tg_program *program = compile(g, s.device);
    const tg_device *device = tg_program_device(program);

    double start_ms = now_ms();
    tg_tensor *inputs[INPUT_COUNT];
    for (int i = 0; i < INPUT_COUNT; i++)
        inputs[i] = load_first(files[i].for_training ? s.train_count : s.test_count, s.folder, files[i].file);
    tg_context *context = prepare(program, inputs);
    printf("Loaded Fashion-MNIST in %.0f ms.\n", now_ms() - start_ms);

    double first_ms = timed_run_ms(context);
    printf("Ran in %.0f ms, and again in %.0f ms ", first_ms, timed_run_ms(context));
    if (device)
        printf("(on %s).\n", tg_device_name(device));
    else
        printf("(threads: %d).\n", tg_context_threads(context));
    int correct = correct_count(context);
    printf("%d of %ld test images have the label of their nearest training image.\n", correct, s.test_count);
    if (s.train_count != TRAIN_COUNT || s.test_count != TEST_COUNT)
        check_against_eager(g, inputs, context);
    else if (correct != EXPECTED_CORRECT)
        fail("that is not the known answer");

    for (int i = 0; i < INPUT_COUNT; i++) tg_tensor_release(inputs[i]);
    tg_context_destroy(context);
    tg_graph_destroy(g);
    return EXIT_SUCCESS;
}
