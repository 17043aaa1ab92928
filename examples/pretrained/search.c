/* Finds the lines of a file that mean most nearly what a query does, whatever words they use:
 *
 *     cc -Iout search.c out/libencoder.a -lm -pthread -o search
 *     ./search FILE [QUERY...]        with no QUERY, it reads one from each line of its input
 *
 * The tokeniser and the model are in the library that write_encoder.c writes, so this needs nothing of Tengra's. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "encoder.h"

enum { BATCH = 32, SHOWN = 3 };

typedef struct collection {
    encoder_context *encoder;
    int64_t count, width;
    encoder_string *lines;
    float *vectors; /* [count, width] */
} collection;

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "search: %s\n", message);
    exit(EXIT_FAILURE);
}

static void *resize(void *memory, int64_t count, size_t element_bytes) {
    memory = realloc(memory, (size_t)count * element_bytes);
    if (!memory) fail("out of memory");
    return memory;
}

/* The next that is not empty, for the caller to free; or NULL. */
static char *read_line(FILE *file) {
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) >= 0;) {
        line[strcspn(line, "\r\n")] = 0;
        if (*line) return line;
    }
    free(line);
    return NULL;
}

static float *embed(const collection *c, const encoder_string *texts, int64_t count) {
    float *vectors = resize(NULL, count * c->width, sizeof *vectors);
    for (int64_t i = 0; i < count; i += BATCH)
        if (encoder_run(c->encoder, count - i < BATCH ? count - i : BATCH, texts + i, vectors + i * c->width))
            fail(encoder_error(c->encoder));
    return vectors;
}

static collection read_collection(FILE *file) {
    collection c = {0};
    for (char *line; (line = read_line(file));) {
        c.lines = resize(c.lines, c.count + 1, sizeof *c.lines);
        c.lines[c.count++] = encoder_string_of(line);
    }
    if (ferror(file) || !c.count) fail("no line could be read from the file");

    encoder_run_outputs of_one;
    if (encoder_context_create(NULL, &c.encoder) || encoder_run_shapes(c.encoder, 1, &of_one))
        fail(encoder_error(c.encoder));
    c.width = of_one.vectors.count;
    c.vectors = embed(&c, c.lines, c.count);
    return c;
}

/* Every vector has a length of 1, so a dot product is the cosine of the angle between two. */
static void answer(const collection *c, const char *query) {
    encoder_string text = encoder_string_of(query);
    float *wanted = embed(c, &text, 1), *cosines = resize(NULL, c->count, sizeof *cosines);
    for (int64_t line = 0; line < c->count; line++) {
        cosines[line] = 0;
        for (int64_t i = 0; i < c->width; i++) cosines[line] += wanted[i] * c->vectors[line * c->width + i];
    }
    printf("%s\n", query);
    for (int shown = 0; shown < SHOWN && shown < c->count; shown++) {
        int64_t best = 0;
        for (int64_t line = 1; line < c->count; line++)
            if (cosines[line] > cosines[best]) best = line;
        printf("%8.4f  %s\n", cosines[best], c->lines[best].data);
        cosines[best] = -INFINITY;
    }
    free(cosines);
    free(wanted);
}

int main(int argc, char **argv) {
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!file) fail("give a FILE that can be read, and any queries");
    collection c = read_collection(file);
    fclose(file);

    for (int i = 2; i < argc; i++) answer(&c, argv[i]);
    for (char *query; argc == 2 && (query = read_line(stdin)); free(query)) answer(&c, query);

    for (int64_t i = 0; i < c.count; i++) free((char *)c.lines[i].data);
    free(c.lines);
    free(c.vectors);
    encoder_context_destroy(c.encoder);
    encoder_shutdown();
    return EXIT_SUCCESS;
}
