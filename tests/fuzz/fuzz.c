/* Running a target, taking its input apart, and judging what Tengra says. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/sandbox.h"

enum { MOST_LIVE_BYTES = 256 << 20 };

static size_t live_bytes;

static void *allocate(void *user, size_t size_bytes, size_t alignment) {
    (void)user;
    void *memory;
    if (size_bytes > MOST_LIVE_BYTES - live_bytes || posix_memalign(&memory, alignment, size_bytes) != 0) return NULL;
    live_bytes += size_bytes;
    return memory;
}

static void release(void *user, void *memory, size_t size_bytes) {
    (void)user;
    live_bytes -= size_bytes;
    free(memory);
}

const tg_allocator bounded_allocator = {allocate, release, NULL};

fuzz_target *fuzz_target_called(const char *name) {
#define RETURN_IF_CALLED(target) \
    if (!strcmp(name, #target)) return fuzz_##target;
    FUZZ_TARGETS(RETURN_IF_CALLED)
    return NULL;
}

void fuzz_run(fuzz_target *target, fuzz_input input) {
    set_sandboxed(true);
    target(input);
    set_sandboxed(false);
    if (live_bytes) fault("%zu bytes have leaked", live_bytes);
}

int take_choice(fuzz_input *input, int count) {
    if (!input->size_bytes) return 0;
    input->size_bytes--;
    return *input->bytes++ % count;
}

fuzz_input take_until(fuzz_input *input, uint8_t separator) {
    const uint8_t *found = memchr(input->bytes, separator, input->size_bytes);
    fuzz_input before = {input->bytes, found ? (size_t)(found - input->bytes) : input->size_bytes};
    size_t taken_bytes = before.size_bytes + (found != NULL);
    *input = (fuzz_input){input->bytes + taken_bytes, input->size_bytes - taken_bytes};
    return before;
}

uint8_t *exact_copy(fuzz_input input) { return memcpy(malloc(input.size_bytes), input.bytes, input.size_bytes); }

void fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("\nFAULT: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    abort();
}

bool succeeded(tg_status status, const char *message) {
    if (status == TG_INTERNAL) fault("%s", message);
    if (status != TG_OK && !*message) fault("status %d has no message", status);
    return status == TG_OK;
}

bool succeeded_within_memory(tg_status status, const char *message) {
    if (status == TG_OUT_OF_MEMORY) fault("%s", message);
    return succeeded(status, message);
}

static void touch(const void *bytes, size_t size_bytes) {
    for (const uint8_t *at = bytes; size_bytes;) {
        static volatile uint8_t sink[1 << 16];
        size_t piece_bytes = size_bytes < sizeof sink ? size_bytes : sizeof sink;
        memcpy((void *)sink, at, piece_bytes);
        (void)sink[0];
        at += piece_bytes;
        size_bytes -= piece_bytes;
    }
}

void touch_tensor(const tg_tensor *tensor) {
    if (!tensor) return;
    if (tg_tensor_layout(tensor) != TG_DENSE) {
        touch_tensor(tg_tensor_values(tensor));
        touch_tensor(tg_tensor_row_splits(tensor));
        touch_tensor(tg_tensor_indices(tensor));
        return;
    }
    touch(tg_tensor_data(tensor), tg_tensor_size_bytes(tensor));
    for (int64_t i = 0; tg_tensor_dtype(tensor) == TG_STRING && i < tg_tensor_element_count(tensor); i++) {
        tg_string element = tg_tensor_get_string(tensor, i);
        touch(element.data, (size_t)element.length);
    }
}
