/* One program serves every target: fuzzer --target=NAME [libFuzzer's options and folders]. */
#include <string.h>

#include "tests/fuzz/mutators.h"

/* NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter) */

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size_bytes, size_t most_bytes, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size_bytes, size_t most_bytes);

static fuzz_target *target;

/* libFuzzer ignores an option with two dashes. */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    static const char option[] = "--target=";
    for (int i = 1; i < *argc; i++)
        if (!strncmp((*argv)[i], option, strlen(option))) target = fuzz_target_called((*argv)[i] + strlen(option));
#define LIST(name) " " #name
    if (!target) fault("give --target=NAME, with one of:" FUZZ_TARGETS(LIST));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
    fuzz_run(target, (fuzz_input){bytes, size_bytes});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size_bytes, size_t most_bytes, unsigned seed) {
    enum { TRIES = 4 };
    mutant m = {bytes, size_bytes, most_bytes, seed};
    bool (*mutate)(mutant *) = target == fuzz_onnx ? mutate_fields : mutate_words;
    size_t share_in_eight = target == fuzz_onnx || target == fuzz_text ? 6 : 2;
    if (size_bytes && pick(&m, 8) < share_in_eight)
        for (int i = 0; i < TRIES; i++)
            if (mutate(&m)) return m.size_bytes;
    return LLVMFuzzerMutate(bytes, size_bytes, most_bytes);
}

/* NOLINTEND(readability-identifier-naming, readability-non-const-parameter) */
