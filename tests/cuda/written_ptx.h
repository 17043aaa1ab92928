/* Runs PTX that is written by hand, to test the stand-in for the driver. */
#ifndef TG_TESTS_CUDA_WRITTEN_PTX_H
#define TG_TESTS_CUDA_WRITTEN_PTX_H

#include "runtime/cuda/driver.h"
#include "tests/cuda_standin/standin.h"
#include "tests/support/test.h"

enum { INVALID_VALUE = 1, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201, INVALID_PTX = 218, INVALID_HANDLE = 400 };
enum { NOT_READY = 600, ILLEGAL_ADDRESS = 700, MISALIGNED = 716, LAUNCH_FAILED = 719, NOT_SUPPORTED = 801 };
enum { BUFFER_BYTES = 4096, WORDS = BUFFER_BYTES / 4, SHARED_BYTES = 1024, LOG_BYTES = 256 };

#define ROWS(table) ((int)(sizeof(table) / sizeof *(table)))
#define expect_result(call, code) ck_assert_int_eq(call, code)
#define succeed(call) expect_result(call, 0)

extern tg_driver cu;
extern tg_cu_address buffer;
extern tg_cu_handle module;
extern char error_log[LOG_BYTES];

void *driver_symbol(const char *name);
void load_driver(void);
/* Makes a context on a card of this compute capability, and the buffer. */
void start(const char *sm);

int load_text(const char *ptx);
/* Loads a kernel named k. The body finds the buffer in %g, shared memory in %s, its thread's number in %t, and its word
 * of each in %gt and %st. */
int load(const char *target, const char *tuning, const char *body);
tg_cu_handle compile(const char *tuning, const char *body);
int launch(tg_cu_handle function, unsigned blocks, unsigned threads, unsigned shared_bytes, tg_cu_handle stream);

/* Starts, and runs on a buffer that goes up and comes back. */
int run_blocks(const char *body, unsigned blocks, unsigned threads, uint32_t *words);
static inline int run(const char *body, unsigned threads, uint32_t *words) {
    return run_blocks(body, 1, threads, words);
}

/* Takes over stderr, to see that a launch succeeds, or else fails with a message that holds `complaint`. */
void listen_for_complaints(void);
void expect_complaint(int outcome, const char *complaint);

#endif
