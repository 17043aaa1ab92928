/* How alike two sentences are, by all-MiniLM-L6-v2. The model is compiled into this program, which needs no other file.
 * `embed FILE` also writes the model's output there, as raw floats. */
#include <math.h>
#include <minilm.h>
#include <stdio.h>
#include <stdlib.h>

enum { SENTENCES = 2, LENGTH = 11, WIDTH = 384, PADDING = 0 };

static const char *const sentences[SENTENCES] = {"The cat sat on the mat.", "A kitten is resting on a small rug."};
/* As BERT's uncased tokeniser gives them. */
static const int64_t tokens[SENTENCES][LENGTH] = {
    {101, 1996, 4937, 2938, 2006, 1996, 13523, 1012, 102, 0, 0},
    {101, 1037, 18401, 2003, 8345, 2006, 1037, 2235, 20452, 1012, 102},
};

static float states[SENTENCES][LENGTH][WIDTH];

static int run_model(void) {
    int64_t mask[SENTENCES][LENGTH], types[SENTENCES][LENGTH] = {{0}};
    for (int s = 0; s < SENTENCES; s++)
        for (int t = 0; t < LENGTH; t++) mask[s][t] = tokens[s][t] != PADDING;

    minilm_context *context;
    minilm_status status = minilm_context_create(NULL, &context);
    if (status == MINILM_OK) status = minilm_run(context, SENTENCES, LENGTH, *tokens, *mask, *types, **states);
    if (status != MINILM_OK) fprintf(stderr, "embed: %s\n", minilm_error(context));
    minilm_context_destroy(context);
    return status == MINILM_OK;
}

/* A sentence's embedding is the mean of its tokens' states. A cosine ignores scale, so their sum serves. */
static double embedding(int sentence, int i) {
    double sum = 0;
    for (int t = 0; t < LENGTH && tokens[sentence][t] != PADDING; t++) sum += states[sentence][t][i];
    return sum;
}

static double cosine(void) {
    double ab = 0, aa = 0, bb = 0;
    for (int i = 0; i < WIDTH; i++) {
        double a = embedding(0, i), b = embedding(1, i);
        ab += a * b;
        aa += a * a;
        bb += b * b;
    }
    return ab / sqrt(aa * bb);
}

static int save_states(const char *path) {
    FILE *file = fopen(path, "wb");
    int saved = file && fwrite(states, sizeof states, 1, file) == 1;
    if (file && fclose(file) != 0) saved = 0;
    if (!saved) perror(path);
    return saved;
}

int main(int argc, char **argv) {
    if (!run_model() || (argc > 1 && !save_states(argv[1]))) return EXIT_FAILURE;
    printf("%s\n%s\nsimilarity %.4f\n", sentences[0], sentences[1], cosine());
    return EXIT_SUCCESS;
}
