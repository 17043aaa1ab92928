/* The input is a manifest, as a compiled library holds one. */
#include "runtime/manifest.h"

#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

enum { MOST_WEIGHT_BYTES = 1 << 16 };

static void load_function(const tg_manifest_function *function, const void *weights, bool lends_weights) {
    tg_manifest_binding binding = {.entry = refuse_to_run, .weights = weights, .lends_weights = lends_weights};
    tg_error error;
    tg_program *program = tg_manifest_program(function, &binding, &bounded_allocator, &error);
    if (!program) succeeded_within_memory(error.status, error.message);
    exercise_program(program);
}

void fuzz_manifest(fuzz_input input) {
    uint8_t *bytes = exact_copy(input);
    tg_error error;
    tg_manifest *manifest = tg_manifest_read(bytes, input.size_bytes, &bounded_allocator, &error);
    if (!manifest) succeeded_within_memory(error.status, error.message);
    if (manifest && manifest->weights_bytes <= MOST_WEIGHT_BYTES) {
        void *weights = calloc((size_t)manifest->weights_bytes, 1);
        for (int i = 0; i < manifest->function_count; i++)
            if (!manifest->functions[i].parts.device) load_function(&manifest->functions[i], weights, i % 2);
        free(weights);
    }
    tg_manifest_destroy(manifest);
    free(bytes);
}
