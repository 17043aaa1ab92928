/* Each wrong argument gets an error that says what is wrong, and does no harm. */
#include "mlp.h"
#include "support.h"

static mlp_context *context;

static int says(mlp_status status, mlp_status expected, const char *message) {
    if (status == expected && strstr(mlp_error(context), message)) return 1;
    fprintf(stderr, "%d: %s\n", (int)status, mlp_error(context));
    return 0;
}
#define REFUSED(call, message) CHECK(says(call, MLP_INVALID_ARGUMENT, message))

static void refuse_options(const mlp_options *options, mlp_status status, const char *message) {
    CHECK(says(mlp_context_create(options, &context), status, message));
    CHECK(says(mlp_run(context, 0, NULL, NULL, NULL), status, message));
    mlp_context_destroy(context);
}

static void check_options(void) {
    size_t size = sizeof(mlp_options);
    refuse_options(&(mlp_options){.size = 0}, MLP_INVALID_ARGUMENT, "size is 0");
    refuse_options(&(mlp_options){.size = size, .threads = -1}, MLP_INVALID_ARGUMENT, "-1 threads");
    refuse_options(&(mlp_options){.size = size, .gpu = 1}, MLP_INVALID_ARGUMENT, "compiled for the CPU");
    refuse_options(&(mlp_options){.size = size, .allocator = &(mlp_allocator){0}}, MLP_INVALID_ARGUMENT, "allocator");
    CHECK(mlp_shutdown() == MLP_OK);
    refuse_options(&(mlp_options){.size = size, .weights_path = "w"}, MLP_INVALID_ARGUMENT, "holds its weights");
    mlp_options later[2] = {{.size = 2 * size}, {.size = 1}};
    refuse_options(later, MLP_UNSUPPORTED, "newer");
    CHECK(mlp_context_create(NULL, NULL) == MLP_INVALID_ARGUMENT);
}

int main(void) {
    read_case();
    static float y[BATCH * Y_WIDTH];
    static int64_t best[BATCH];
    mlp_run_outputs outputs;
    REFUSED(mlp_run(NULL, 1, x, y, best), "the context is NULL");
    REFUSED(mlp_run_shapes(NULL, 1, &outputs), "the context is NULL");
    mlp_context_destroy(NULL);
    check_options();

    CHECK(mlp_context_create(NULL, &context) == MLP_OK);
    for (int repeat = 0; repeat < 2; repeat++) {
        REFUSED(mlp_run(context, -1, x, y, best), "input \"x\" (f32[batch, 64]): ");
        REFUSED(mlp_run(context, -1, x, y, best), "a size is negative");
        REFUSED(mlp_run(context, INT64_MAX, x, y, best), "overflows");
        REFUSED(mlp_run(context, 1, NULL, y, best), "input \"x\" (f32[batch, 64]): the pointer is NULL");
        REFUSED(mlp_run(context, 1, x, y, NULL), "output \"best\" (i64[batch]): the pointer is NULL");
        REFUSED(mlp_run(context, 1, (const float *)((uintptr_t)x + 1), y, best), "not aligned");
        REFUSED(mlp_run(context, 1, x, x + X_WIDTH - 1, best), "output \"y\" overlaps input \"x\"");
        CHECK(mlp_run(context, 1, x, x + X_WIDTH, best) == MLP_OK);
        REFUSED(mlp_run(context, 2, x, x + X_WIDTH, best), "overlaps");
        CHECK(mlp_run_alloc(context, 2, x, &outputs) == MLP_OK);
        mlp_run_free(&outputs);
        REFUSED(mlp_run(context, 2, x, x + X_WIDTH, best), "overlaps");
        read_case();
        REFUSED(mlp_run(context, 1, x, (float *)best, best + 4), "output \"best\" overlaps output \"y\"");
        REFUSED(mlp_run_shapes(context, 1, NULL), "NULL");
        REFUSED(mlp_run_alloc(context, 1, x, NULL), "NULL");
        memset(&outputs, 1, sizeof outputs);
        REFUSED(mlp_run_alloc(context, 1, NULL, &outputs), "NULL");
        CHECK(!outputs.y.data && !outputs.best.shape[0]);
        mlp_run_free(&outputs);
        CHECK(mlp_run(context, 0, NULL, NULL, NULL) == MLP_OK);
        CHECK(mlp_shutdown() == MLP_INVALID_ARGUMENT);
        CHECK(mlp_run(context, BATCH, x, y, best) == MLP_OK && is_expected(y) && !*mlp_error(context));
    }
    mlp_context_destroy(context);
    return mlp_shutdown();
}
