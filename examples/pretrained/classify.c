/* Says what photos show, by a model that was trained on ImageNet:
 *
 *     classify model.onnx labels.txt PHOTO...
 *
 * Scaling, normalising and naming are in the graph with the model, and one compile serves photos of every size. */
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>

enum { SIDE = 224, GUESSES = 5 };
#define PHOTO_TYPE "u8[?, ?, 3]"

/* Of the red, green and blue of ImageNet's photos. */
static const float means[] = {123.675F, 116.28F, 103.53F}, deviations[] = {58.395F, 57.12F, 57.375F};

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "classify: %s\n", message);
    exit(EXIT_FAILURE);
}

static tg_value constant(tg_graph *g, tg_tensor *tensor) {
    tg_value value = tg_constant(g, tensor);
    tg_tensor_release(tensor);
    return value;
}

static tg_value colour(tg_graph *g, const float *channels) {
    return constant(g, tg_tensor_create(TG_F32, 1, (int64_t[]){3}, channels, NULL, NULL));
}

static void build(tg_graph *g, tg_model *model, tg_value labels) {
    tg_value pixels = tg_resize(g, tg_input(g, "photo", PHOTO_TYPE), TG_INTS(SIDE, SIDE), "bilinear", false, true);
    pixels = tg_divide(g, tg_subtract(g, pixels, colour(g, means)), colour(g, deviations));
    tg_value batch = tg_expand_dims(g, tg_transpose(g, pixels, TG_INTS(2, 0, 1)), 0);

    const tg_value *logits;
    if (tg_call_model(g, model, 1, &batch, &logits) < 1) return;

    tg_value best[2];
    tg_top_k(g, tg_softmax(g, tg_squeeze(g, logits[0], TG_INTS(0)), -1), TG_INTS(GUESSES), best);
    tg_output(g, "probabilities", best[0]);
    tg_output(g, "labels", tg_gather(g, labels, best[1], 0, 0));
}

/* The type asks for three channels, even of a photo that is grey or has transparency. */
static tg_tensor *read_photo(const char *path) {
    tg_error error;
    tg_tensor_file *file = tg_tensor_file_open(path, NULL, &error);
    if (!file) fail(error.message);
    tg_tensor *photo = tg_tensor_file_read(file, TG_OPTIONS(tg_read_options, .type = PHOTO_TYPE), &error);
    if (!photo) fail(error.message);
    tg_tensor_file_close(file);
    return photo;
}

static void classify(tg_context *context, const char *path) {
    tg_tensor *photo = read_photo(path);
    tg_context_set_input(context, "photo", photo);
    tg_tensor_release(photo);
    if (tg_context_run(context) != TG_OK) fail(tg_context_error(context));

    printf("%s\n", path);
    for (int i = 0; i < GUESSES; i++) {
        double probability = tg_tensor_get(tg_context_output(context, "probabilities"), i);
        tg_string label = tg_tensor_get_string(tg_context_output(context, "labels"), i);
        printf("%8.4f  %.*s\n", probability, (int)label.length, label.data);
    }
}

int main(int argc, char **argv) {
    if (argc < 4) fail("give MODEL.onnx, LABELS.txt, and photos as PNG or JPEG");
    tg_error error;
    tg_model *model = tg_model_open(argv[1], NULL, &error);
    tg_tensor *labels = model ? tg_tensor_load(argv[2], NULL, &error) : NULL;
    if (!labels) fail(error.message);

    tg_graph *g = tg_graph_create(NULL);
    build(g, model, constant(g, labels));
    tg_program *program = tg_compile(g, NULL);
    if (!program) fail(tg_graph_error(g));
    tg_graph_destroy(g);
    tg_model_release(model);

    tg_context *context = tg_context_create(program, NULL, &error);
    if (!context) fail(error.message);
    for (int i = 3; i < argc; i++) classify(context, argv[i]);
    tg_context_destroy(context);
    tg_program_release(program);
    return EXIT_SUCCESS;
}
