/* Each allocation fails in turn, and nothing leaks. A warm call allocates nothing. */
#include <malloc.h>

#include "mlp.h"
#include "support.h"

typedef struct ledger {
    int requests, doomed;
    size_t held_bytes;
} ledger;

static void *allocate(void *user, size_t size_bytes, size_t alignment) {
    ledger *books = user;
    CHECK(size_bytes);
    if (books->requests++ == books->doomed) return NULL;
    books->held_bytes += size_bytes;
    return memset(memalign(alignment, size_bytes), 0xa5, size_bytes);
}

static void release(void *user, void *memory, size_t size_bytes) {
    ((ledger *)user)->held_bytes -= size_bytes;
    free(memset(memory, 0x5a, size_bytes));
}

static int ran_out(mlp_context *context, mlp_status status) {
    CHECK(status == MLP_OK || (status == MLP_OUT_OF_MEMORY && strstr(mlp_error(context), "memory")));
    return status != MLP_OK;
}

/* A context survives running out, so the same call then works. */
static void use(mlp_context *context, const ledger *books) {
    float y[BATCH * Y_WIDTH];
    int64_t best[BATCH];
    if (ran_out(context, mlp_run(context, BATCH, x, y, best))) CHECK(mlp_run(context, BATCH, x, y, best) == MLP_OK);
    int requests = books->requests;
    CHECK(mlp_run(context, BATCH, x, y, best) == MLP_OK && is_expected(y) && books->requests == requests);
    mlp_run_outputs outputs;
    if (ran_out(context, mlp_run_alloc(context, BATCH, x, &outputs)))
        CHECK(mlp_run_alloc(context, BATCH, x, &outputs) == MLP_OK);
    CHECK(is_expected(outputs.y.data));
    mlp_run_free(&outputs);
}

int main(void) {
    read_case();
    for (int doomed = 0;; doomed++) {
        ledger books = {0, doomed, 0};
        mlp_options options = {sizeof options, 2, .allocator = &(mlp_allocator){allocate, release, &books}};
        mlp_context *context;
        mlp_status status = mlp_context_create(&options, &context);
        if (!ran_out(context, status)) use(context, &books);
        mlp_context_destroy(context);
        CHECK(mlp_shutdown() == MLP_OK && books.held_bytes == 0);
        if (books.requests <= doomed) return doomed > 10 ? 0 : 1;
    }
}
