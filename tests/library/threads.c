/* Callers on eight threads share one model, and a caller decides which threads a context uses. */
#include <pthread.h>

#include "mlp.h"
#include "support.h"

enum { CALLERS = 8 };

static void run_once(mlp_context *context) {
    float y[BATCH * Y_WIDTH];
    int64_t best[BATCH];
    CHECK(mlp_run(context, BATCH, x, y, best) == MLP_OK && is_expected(y));
}

static void *call(void *argument) {
    int number = *(int *)argument;
    mlp_options options = MLP_OPTIONS_INIT;
    options.threads = 1 + number % 3;
    char own_mistake[32];
    snprintf(own_mistake, sizeof own_mistake, "[%d, 64]", -1 - number);
    for (int round = 0; round < 5; round++) {
        mlp_context *context;
        CHECK(mlp_context_create(&options, &context) == MLP_OK);
        for (int i = 0; i < 10; i++) {
            run_once(context);
            CHECK(mlp_run(context, -1 - number, x, NULL, NULL) == MLP_INVALID_ARGUMENT);
            CHECK(strstr(mlp_error(context), own_mistake));
        }
        mlp_context_destroy(context);
        mlp_shutdown(); /* refused or not, it must not disturb the others */
    }
    return NULL;
}

static void backwards(void *user, int count, void (*task)(void *, int), void *argument) {
    CHECK(count > 1 && count <= 4);
    ++*(int *)user;
    while (count--) task(argument, count);
}

typedef struct errand {
    void (*task)(void *, int);
    void *argument;
    int index;
    pthread_t thread;
} errand;

static void *do_errand(void *argument) {
    const errand *e = argument;
    e->task(e->argument, e->index);
    return NULL;
}

static void on_new_threads(void *user, int count, void (*task)(void *, int), void *argument) {
    errand errands[4];
    ++*(int *)user;
    for (int i = 0; i < count; i++) {
        errands[i] = (errand){.task = task, .argument = argument, .index = i};
        CHECK(pthread_create(&errands[i].thread, NULL, do_errand, &errands[i]) == 0);
    }
    for (int i = 0; i < count; i++) pthread_join(errands[i].thread, NULL);
}

/* Returns how many threads the process had after the run. */
static int run_with(int threads, mlp_parallel_for *parallel_for) {
    int jobs = 0;
    mlp_options options = {sizeof options, threads, .parallel_for = parallel_for, .parallel_for_user = &jobs};
    mlp_context *context;
    CHECK(mlp_context_create(&options, &context) == MLP_OK);
    run_once(context);
    CHECK(!jobs == !parallel_for);
    int count = count_threads();
    mlp_context_destroy(context);
    return count;
}

int main(void) {
    read_case();
    CHECK(run_with(1, NULL) == 1);
    CHECK(run_with(4, backwards) == 1);
    CHECK(run_with(3, NULL) == 3);
    run_with(4, on_new_threads);
    CHECK(mlp_shutdown() == MLP_OK);

    pthread_t callers[CALLERS];
    int numbers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        numbers[i] = i;
        CHECK(pthread_create(&callers[i], NULL, call, &numbers[i]) == 0);
    }
    for (int i = 0; i < CALLERS; i++) pthread_join(callers[i], NULL);
    return mlp_shutdown();
}
