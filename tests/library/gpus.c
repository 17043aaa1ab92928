/* On a machine with two GPUs, a context runs on the one that it asks for, and shares what is loaded there. */
#include <malloc.h>

#include "mlp.h"
#include "support.h"

static void *allocate(void *requests, size_t size_bytes, size_t alignment) {
    ++*(int *)requests;
    return memalign(alignment, size_bytes);
}

static void release(void *requests, void *memory, size_t size_bytes) {
    (void)requests, (void)size_bytes;
    free(memory);
}

int main(void) {
    read_case();
    const int gpus[] = {1, 1, 0, 2, -1};
    int requests[5] = {0};
    mlp_context *contexts[5];
    mlp_status statuses[5];
    for (int i = 0; i < 5; i++) {
        mlp_options options = {sizeof options, .gpu = gpus[i],
                               .allocator = &(mlp_allocator){allocate, release, &requests[i]}};
        statuses[i] = mlp_context_create(&options, &contexts[i]);
    }
    CHECK(requests[1] < requests[0] && requests[1] < requests[2]);
    CHECK(statuses[3] != MLP_OK && strstr(mlp_error(contexts[3]), "cuda:2"));
    CHECK(statuses[4] == MLP_INVALID_ARGUMENT);
    for (int i = 0; i < 3; i++) {
        float y[BATCH * Y_WIDTH] = {0};
        int64_t best[BATCH];
        CHECK(mlp_run(contexts[i], BATCH, x, y, best) == MLP_OK && is_expected(y));
    }
    for (int i = 0; i < 5; i++) mlp_context_destroy(contexts[i]);
    return mlp_shutdown();
}
