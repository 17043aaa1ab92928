/* A library whose output's size depends on data, and which calls a kernel that this program links. */
#include "runs.h"
#include "support.h"

int main(void) {
    const float input[] = {2, 2, 2, 4, 4};
    float y[5];
    runs_context *context;
    runs_run_outputs outputs;
    CHECK(runs_context_create(NULL, &context) == RUNS_OK);
    CHECK(runs_run(context, 5, input, y) == RUNS_UNSUPPORTED && strstr(runs_error(context), "_alloc"));
    CHECK(runs_run_shapes(context, 5, &outputs) == RUNS_UNSUPPORTED);
    for (int count = 3; count <= 5; count += 2) {
        CHECK(runs_run_alloc(context, count, input, &outputs) == RUNS_OK);
        CHECK(outputs.y.shape[0] == count / 2 && outputs.y.data[0] == 18 && (count == 3 || outputs.y.data[1] == 14));
        runs_run_free(&outputs);
    }
    runs_context_destroy(context);
    return runs_shutdown() != RUNS_OK;
}
