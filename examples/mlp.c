/* A two-layer network that computes exclusive or. One function builds it, to run both compiled and eagerly. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>

enum { BATCH = 4 };
static const float bits[BATCH][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "mlp: %s\n", message);
    exit(EXIT_FAILURE);
}

static tg_tensor *matrix(int64_t rows, int64_t columns, const void *data) {
    tg_error error;
    tg_tensor *tensor = tg_tensor_create(TG_F32, 2, (int64_t[]){rows, columns}, data, NULL, &error);
    if (!tensor) fail(error.message);
    return tensor;
}

static tg_value constant(tg_graph *g, int64_t rows, int64_t columns, const float *data) {
    tg_tensor *tensor = matrix(rows, columns, data);
    tg_value value = tg_constant(g, tensor);
    tg_tensor_release(tensor); /* the graph has its own reference */
    return value;
}

static tg_value dense(tg_graph *g, tg_value x, const float *weights, const float *bias) {
    return tg_add(g, tg_matmul(g, x, constant(g, 2, 2, weights)), constant(g, 1, 2, bias));
}

/* The probabilities of 0 and of 1. */
static tg_value network(tg_graph *g) {
    tg_value x = tg_input(g, "x", "f32[batch, 2]");
    tg_value hidden = tg_relu(g, dense(g, x, (float[]){1, 1, 1, 1}, (float[]){0, -1}));
    tg_value logits = dense(g, hidden, (float[]){-4, 4, 8, -8}, (float[]){2, -2});
    return tg_softmax(g, logits, -1);
}

/* The right answer's logit is 2, and the other's is -2. */
static void show_and_check(const char *title, const tg_tensor *y) {
    char text[256];
    tg_tensor_format(y, 0, text, sizeof text);
    printf("%s: %s\n", title, text);
    for (int row = 0; row < BATCH; row++) {
        int answer = bits[row][0] != bits[row][1];
        if (!(fabs(tg_tensor_get(y, 2 * row + answer) - 1 / (1 + exp(-4))) < 1e-6)) fail("wrong answer");
    }
}

static void run_compiled(tg_tensor *x) {
    tg_graph *g = tg_graph_create(NULL);
    tg_output(g, "y", network(g));
    tg_program *program = tg_compile(g, NULL);
    if (!program) fail(tg_graph_error(g));
    tg_graph_destroy(g);

    tg_error error;
    tg_context *context = tg_context_create(program, NULL, &error);
    if (!context) fail(error.message);
    tg_context_set_input(context, "x", x);
    if (tg_context_run(context) != TG_OK) fail(tg_context_error(context));
    show_and_check("compiled", tg_context_output(context, "y"));
    tg_context_destroy(context);
    tg_program_release(program);
}

/* Each op runs as it is built, so any value can be looked at on the way. */
static void run_eagerly(tg_tensor *x) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_graph_feed(g, "x", x);
    tg_value y = network(g);
    if (!y) fail(tg_graph_error(g));
    show_and_check("eager", tg_value_tensor(y));
    tg_graph_destroy(g);
}

int main(void) {
    tg_tensor *x = matrix(BATCH, 2, bits);
    run_compiled(x);
    run_eagerly(x);
    tg_tensor_release(x);
    return EXIT_SUCCESS;
}
