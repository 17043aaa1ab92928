/* Fuzz targets, and what they share. libFuzzer calls them, and so does the test that replays what it has found. A
 * target returns if its input is read or is refused in good order, and aborts otherwise. */
#ifndef TG_TESTS_FUZZ_FUZZ_H
#define TG_TESTS_FUZZ_FUZZ_H

#include <tengra/tengra.h>

#include "runtime/abi.h"
#include "runtime/support.h"

typedef struct fuzz_input {
    const uint8_t *bytes;
    size_t size_bytes;
} fuzz_input;

typedef void fuzz_target(fuzz_input input);

/* Each is in the file of its name in targets/. */
#define FUZZ_TARGETS(X) X(text) X(onnx) X(files) X(manifest) X(cache) X(tokenizer) X(strings)
#define FUZZ_DECLARE(name) fuzz_target fuzz_##name;
FUZZ_TARGETS(FUZZ_DECLARE)

/* NULL if there is none. */
fuzz_target *fuzz_target_called(const char *name);
/* Runs the target within the sandbox, and checks that it gives back all its memory. */
void fuzz_run(fuzz_target *target, fuzz_input input);

/* ---- Inputs ---- */

enum { RECORD_SEPARATOR = 0x1e };

/* The next byte modulo `count`, or 0 at the end. */
int take_choice(fuzz_input *input, int count);
#define TAKE_ONE_OF(input, array) ((array)[take_choice(input, TG_COUNT(array))])
/* What comes before the next `separator`, which is dropped, or else all that is left. */
fuzz_input take_until(fuzz_input *input, uint8_t separator);
/* Aligned, and with nothing after it that a sanitizer would let be read. The caller frees it. */
uint8_t *exact_copy(fuzz_input input);

/* ---- Verdicts ---- */

_Noreturn void fault(const char *format, ...) TG_PRINTF(1);
/* A failure must have a message, and not be Tengra's own. Returns whether the status is TG_OK. */
bool succeeded(tg_status status, const char *message);
/* The same where an input only holds data, and so cannot rightly need all of `bounded_allocator`. */
bool succeeded_within_memory(tg_status status, const char *message);
/* Reads each byte of each part. Accepts NULL. */
void touch_tensor(const tg_tensor *tensor);

/* Fails beyond 256 MB, which is 16,000 times the longest input. */
extern const tg_allocator bounded_allocator;

/* ---- Graphs ---- */

tg_graph *create_graph(void);
bool graph_succeeded(const tg_graph *graph);
/* Runs it in the reference evaluator, unless it proves large, with `x` or else something made up for each input. An
 * output called "holds" must be true throughout. */
void evaluate_graph(tg_graph *graph, tg_tensor *x);
/* It must also print as text that parses back, and stay well formed as far as its kernels. */
void exercise_graph(tg_graph *graph);

/* ---- Stored programs ---- */

/* Stands for all machine code, which is never loaded. */
bool refuse_to_run(tg_call *call);
/* Does all that a caller may with a program whose code is that, and releases it. Accepts NULL. */
void exercise_program(tg_program *program);
/* The graph whose entry the cache is asked for. */
extern const char cached_model[];

#endif
