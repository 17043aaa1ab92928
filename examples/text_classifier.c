/* A classifier from raw strings to probabilities, as one program: lower, split, look up, average, score.
 *
 *     text_classifier                   compiles it in memory, and checks its answers
 *     text_classifier out/classifier    writes a library instead, which text_classifier/main.c calls
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>

enum { WORDS = 5, CLASSES = 2, TEXTS = 4 };

/* An embedding says how good and how bad a word is. The last is for all other words. */
static const char *const vocabulary[WORDS] = {"good", "great", "génial", "bad", "awful"};
static const float embeddings[WORDS + 1][2] = {{1, 0}, {2, 0}, {2, 0}, {0, 1}, {0, 2}, {0, 0}};
static const float weights[2][CLASSES] = {{-1, 1}, {1, -1}};

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "text_classifier: %s\n", message);
    exit(EXIT_FAILURE);
}

/* A tensor that could not be made is NULL, which fails the graph. */
static tg_value constant(tg_graph *g, tg_tensor *tensor) {
    tg_value value = tg_constant(g, tensor);
    tg_tensor_release(tensor);
    return value;
}

static tg_value matrix(tg_graph *g, int64_t rows, int64_t columns, const void *data) {
    return constant(g, tg_tensor_create(TG_F32, 2, (int64_t[]){rows, columns}, data, NULL, NULL));
}

static tg_graph *build(void) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value texts = tg_input(g, "texts", "string[batch]");
    tg_value words = tg_string_split(g, tg_string_lower(g, texts, "utf-8"), NULL, -1);
    tg_value known = constant(g, tg_tensor_create_strings(1, (int64_t[]){WORDS}, vocabulary, NULL, NULL));
    tg_value ids = tg_lookup_ids(g, words, tg_lookup_table(g, known), 1);

    /* The mean of each text's embeddings, which is 0 for a text with no words. */
    tg_value vectors = tg_embedding_lookup(g, matrix(g, WORDS + 1, 2, embeddings), ids, NULL);
    tg_value counts = tg_expand_dims(g, tg_cast(g, tg_row_lengths(g, ids, 1), TG_F32), 1);
    tg_value mean = tg_divide_no_nan(g, tg_reduce_sum(g, vectors, TG_INTS(1), false), counts);

    tg_output(g, "probabilities", tg_softmax(g, tg_matmul(g, mean, matrix(g, 2, CLASSES, weights)), -1));
    return g;
}

static void run(tg_graph *g) {
    static const char *const texts[TEXTS] = {"A GREAT film", "bad  and awful\tacting", "", "GÉNIAL"};
    static const double goodness[TEXTS] = {2.0 / 3, -3.0 / 4, 0, 2};
    tg_program *program = tg_compile(g, NULL);
    if (!program) fail(tg_graph_error(g));
    tg_error error;
    tg_context *context = tg_context_create(program, NULL, &error);
    tg_tensor *input = tg_tensor_create_strings(1, (int64_t[]){TEXTS}, texts, NULL, &error);
    if (!context || !input) fail(error.message);
    tg_context_set_input(context, "texts", input);
    if (tg_context_run(context) != TG_OK) fail(tg_context_error(context));
    for (int i = 0; i < TEXTS; i++) {
        double positive = tg_tensor_get(tg_context_output(context, "probabilities"), i * CLASSES + 1);
        printf("%.3f  \"%s\"\n", positive, texts[i]);
        if (!(fabs(positive - 1 / (1 + exp(-2 * goodness[i]))) < 1e-6)) fail("wrong answer");
    }
    tg_tensor_release(input);
    tg_context_destroy(context);
    tg_program_release(program);
}

int main(int argc, char **argv) {
    tg_graph *g = build();
    tg_error error;
    if (argc < 2)
        run(g);
    else if (tg_export(g, argv[1], NULL, &error) != TG_OK)
        fail(error.message);
    tg_graph_destroy(g);
    return EXIT_SUCCESS;
}
