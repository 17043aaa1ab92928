/* Sensors that each report a different number of readings. One program scores every reading and sums up each sensor,
 * with no padding, and plain loops check what it gives. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>

enum { SENSORS = 4, READINGS = 7, FEATURES = 2, HIDDEN = 3 };

/* The log is in order of sensor, and sensor 2 is silent. */
static const int64_t sensor_of[READINGS] = {0, 0, 0, 1, 3, 3, 3};
static const float readings[READINGS][FEATURES] = {{1, 2}, {2, 1}, {3, 0}, {-1, 4}, {0, 0}, {5, -2}, {1, 1}};
static const float weights[FEATURES][HIDDEN] = {{0.5F, -0.25F, 0.1F}, {0.2F, 0.3F, -0.4F}};
static const float metric[HIDDEN][HIDDEN] = {{2, 0.5F, 0}, {0.5F, 1, 0}, {0, 0, 3}};

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "time_series: %s\n", message);
    exit(EXIT_FAILURE);
}

static tg_tensor *create(tg_dtype dtype, int rank, const int64_t *dims, const void *data) {
    tg_error error;
    tg_tensor *tensor = tg_tensor_create(dtype, rank, dims, data, NULL, &error);
    if (!tensor) fail(error.message);
    return tensor;
}

static tg_value matrix(tg_graph *g, int64_t rows, int64_t columns, const void *data) {
    tg_tensor *tensor = create(TG_F32, 2, (int64_t[]){rows, columns}, data);
    tg_value value = tg_constant(g, tensor);
    tg_tensor_release(tensor);
    return value;
}

static tg_program *compile(void) {
    tg_graph *g = tg_graph_create(NULL);
    tg_value rows = tg_input(g, "readings", "f32[n, 2]"), ids = tg_input(g, "sensor_of", "i64[n]");
    tg_value series = tg_ragged_from_value_rowids(g, rows, ids, tg_input(g, "sensors", "i64[]"));

    /* Dense ops take the flat values, and the result gets the same rows back. */
    tg_value hidden = tg_tanh(g, tg_matmul(g, tg_flat_values_of(g, series), matrix(g, FEATURES, HIDDEN, weights)));
    tg_value operands[] = {hidden, matrix(g, HIDDEN, HIDDEN, metric), hidden};
    tg_value scores = tg_with_flat_values(g, series, tg_einsum(g, "ni,ij,nj->n", 3, operands));

    tg_output(g, "scores", scores);
    tg_output(g, "mean", tg_reduce_mean(g, scores, TG_INTS(1), false));
    tg_output(g, "variance", tg_reduce_variance(g, scores, TG_INTS(1), false));
    tg_output(g, "peak", tg_reduce_max(g, scores, TG_INTS(1), false));
    tg_program *program = tg_compile(g, NULL);
    if (!program) fail(tg_graph_error(g));
    tg_graph_destroy(g);
    return program;
}

static void give(tg_context *context, const char *name, tg_tensor *tensor) {
    tg_context_set_input(context, name, tensor);
    tg_tensor_release(tensor);
}

static double score_of(const float *reading) {
    double hidden[HIDDEN], score = 0;
    for (int i = 0; i < HIDDEN; i++) hidden[i] = tanhf(reading[0] * weights[0][i] + reading[1] * weights[1][i]);
    for (int i = 0; i < HIDDEN; i++)
        for (int j = 0; j < HIDDEN; j++) score += hidden[i] * metric[i][j] * hidden[j];
    return score;
}

/* The statistics of no readings are NaN, and their maximum is the lowest float. */
static void check(tg_context *context, int sensor) {
    double count = 0, sum = 0, squares = 0, peak = 0;
    for (int i = 0; i < READINGS; i++) {
        if (sensor_of[i] != sensor) continue;
        double score = score_of(readings[i]);
        count++;
        sum += score;
        squares += score * score;
        peak = fmax(peak, score);
    }
    double mean = tg_tensor_get(tg_context_output(context, "mean"), sensor);
    double variance = tg_tensor_get(tg_context_output(context, "variance"), sensor);
    double error = fabs(mean - sum / count) + fabs(variance + mean * mean - squares / count) +
                   fabs(tg_tensor_get(tg_context_output(context, "peak"), sensor) - peak);
    if (count > 0 ? !(error < 1e-4) : !isnan(mean)) fail("wrong answer");
}

int main(void) {
    tg_program *program = compile();
    tg_error error;
    tg_context *context = tg_context_create(program, NULL, &error);
    if (!context) fail(error.message);
    give(context, "readings", create(TG_F32, 2, (int64_t[]){READINGS, FEATURES}, readings));
    give(context, "sensor_of", create(TG_I64, 1, (int64_t[]){READINGS}, sensor_of));
    give(context, "sensors", create(TG_I64, 0, NULL, &(int64_t){SENSORS}));
    if (tg_context_run(context) != TG_OK) fail(tg_context_error(context));

    for (const char *const *name = (const char *[]){"scores", "mean", "variance", "peak", NULL}; *name; name++) {
        char text[256];
        tg_tensor_format(tg_context_output(context, *name), 0, text, sizeof text);
        printf("%s: %s\n", *name, text);
    }
    for (int sensor = 0; sensor < SENSORS; sensor++) check(context, sensor);
    tg_context_destroy(context);
    tg_program_release(program);
    return EXIT_SUCCESS;
}
