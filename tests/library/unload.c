/* After shutdown and dlclose, the process has no thread, mapping or memory of the library that is the argument. */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <malloc.h>
#include <sched.h>

#include "mlp.h"
#include "support.h"

#define FIND(library, name) (__extension__(__typeof__(name) *) dlsym(library, #name))

static int is_mapped(const char *name) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    int found = 0;
    while (fgets(line, sizeof line, maps)) found |= strstr(line, name) != NULL;
    fclose(maps);
    return found;
}

static void load_and_unload(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    mlp_options options = {sizeof options, .threads = 3};
    mlp_context *first, *second;
    CHECK(FIND(library, mlp_context_create)(&options, &first) == MLP_OK);
    CHECK(FIND(library, mlp_context_create)(NULL, &second) == MLP_OK);
    float y[BATCH * Y_WIDTH];
    int64_t best[BATCH];
    CHECK(FIND(library, mlp_run)(first, BATCH, x, y, best) == MLP_OK && is_expected(y));
    CHECK(count_threads() > 1 && is_mapped("/mlp.weights"));
    FIND(library, mlp_context_destroy)(first);
    CHECK(FIND(library, mlp_shutdown)() == MLP_INVALID_ARGUMENT);
    FIND(library, mlp_context_destroy)(second);
    CHECK(FIND(library, mlp_shutdown)() == MLP_OK && dlclose(library) == 0);
    CHECK(!is_mapped("/mlp.weights") && !is_mapped("/libmlp.so"));
    /* A thread that has been joined is listed until the kernel has finished with it. */
    for (int turn = 0; turn < 1000000 && count_threads() > 1; turn++) sched_yield();
    CHECK(count_threads() == 1);
}

int main(int argc, char **argv) {
    enum { ROUNDS = 20 };
    CHECK(argc == 2);
    read_case();
    for (int i = 0; i < ROUNDS; i++) load_and_unload(argv[1]); /* fills the C library's own caches */
    size_t held_bytes = mallinfo2().uordblks;
    for (int i = 0; i < ROUNDS; i++) load_and_unload(argv[1]);
    CHECK(mallinfo2().uordblks <= held_bytes);
    return 0;
}
