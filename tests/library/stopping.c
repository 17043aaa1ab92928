/* A call can be cancelled and capped in memory, and a forked child can make one. */
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "mlp.h"
#include "support.h"

enum { MANY = 4096 };

static float many_x[MANY * X_WIDTH], y[MANY * Y_WIDTH];
static int64_t best[MANY];

static int works(mlp_context *context) { return mlp_run(context, BATCH, x, y, best) == MLP_OK && is_expected(y); }

static bool stop_once(void *asked) { return ++*(int *)asked == 1; }

static void cancel(void) {
    int asked = 0;
    mlp_options options = {sizeof options, 2, .should_stop = stop_once, .should_stop_user = &asked};
    mlp_context *context;
    CHECK(mlp_context_create(&options, &context) == MLP_OK);
    CHECK(mlp_run(context, MANY, many_x, y, best) == MLP_CANCELLED && strstr(mlp_error(context), "cancelled"));
    CHECK(works(context));
    mlp_context_destroy(context);
}

static void cap(void) {
    mlp_options options = {sizeof options, 1, .memory_limit_bytes = 4 << 20};
    mlp_context *context;
    CHECK(mlp_context_create(&options, &context) == MLP_OK);
    enum { TOO_MANY = 1 << 18 };
    float *too_much = calloc(TOO_MANY, X_WIDTH * sizeof(float));
    mlp_run_outputs outputs;
    CHECK(mlp_run_alloc(context, TOO_MANY, too_much, &outputs) == MLP_OUT_OF_MEMORY);
    CHECK(strstr(mlp_error(context), "over the memory limit of 4194304 bytes"));
    free(too_much);
    CHECK(mlp_run_alloc(context, BATCH, x, &outputs) == MLP_OK);
    mlp_context_destroy(context);
    CHECK(is_expected(outputs.y.data));
    mlp_run_free(&outputs);
}

static void run_in_child(void) {
    mlp_options options = {sizeof options, .threads = 3};
    mlp_context *context;
    CHECK(mlp_context_create(&options, &context) == MLP_OK && works(context));
    pid_t child = fork();
    if (child == 0) CHECK(count_threads() == 1 && works(context) && count_threads() == 3);
    mlp_context_destroy(context);
    if (child == 0) _exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void) {
    read_case();
    cancel();
    cap();
    run_in_child();
    return mlp_shutdown();
}
