/* Each way to call a function gives the bits of `tengra run`. The argument, if any, is the weights file. */
#include "mlp.h"
#include "support.h"

static void check_shapes(const mlp_run_outputs *outputs, int64_t batch) {
    CHECK(outputs->y.shape[0] == batch && outputs->y.shape[1] == Y_WIDTH && outputs->y.count == batch * Y_WIDTH);
    CHECK(outputs->best.shape[0] == batch && outputs->best.count == batch);
}

int main(int argc, char **argv) {
    mlp_options options = MLP_OPTIONS_INIT;
    options.weights_path = argc > 1 ? argv[1] : NULL;
    mlp_context *context;
    mlp_status status = mlp_context_create(&options, &context);
    if (status != MLP_OK) {
        printf("%d: %s\n", (int)status, mlp_error(context));
        CHECK(mlp_run(context, 0, NULL, NULL, NULL) == status);
        mlp_context_destroy(context);
        CHECK(mlp_shutdown() == MLP_OK);
        return 0;
    }
    read_case();
    float y[BATCH * Y_WIDTH];
    int64_t best[BATCH];
    mlp_run_outputs outputs;
    const int64_t batches[] = {3, 0, BATCH, 1, BATCH};
    for (int i = 0; i < 5; i++) {
        CHECK(mlp_run_shapes(context, batches[i], &outputs) == MLP_OK && !outputs.y.data);
        check_shapes(&outputs, batches[i]);
        CHECK(mlp_run(context, batches[i], x, y, best) == MLP_OK && !*mlp_error(context));
    }
    CHECK(is_expected(y));

    mlp_run_outputs few;
    CHECK(mlp_run_alloc(context, BATCH, x, &outputs) == MLP_OK);
    CHECK(mlp_run_alloc(context, 2, x, &few) == MLP_OK);
    mlp_context_destroy(context);
    check_shapes(&outputs, BATCH);
    check_shapes(&few, 2);
    CHECK(is_expected(outputs.y.data) && memcmp(outputs.best.data, best, sizeof best) == 0);
    mlp_run_free(&few);
    mlp_run_free(&outputs);
    CHECK(!outputs.y.data && !outputs.best.shape[0]);
    mlp_run_free(&outputs);
    mlp_run_free(NULL);
    CHECK(mlp_shutdown() == MLP_OK);
    printf("ok %s %s %s %s\n", mlp_version(), mlp_model_hash(), mlp_cpu(), mlp_target());
    return 0;
}
