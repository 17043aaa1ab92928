/* A kernel that is written by hand, for tests of the runtime whose host programs are written in C. */
#ifndef TG_TESTS_CUDA_BY_HAND_H
#define TG_TESTS_CUDA_BY_HAND_H

#include <tengra/tengra.h>

#include "runtime/program.h"

enum { THREADS = 32, COUNT = 100, BYTES = COUNT * sizeof(float), SHARED_BYTES = 60 << 10 };

#define STAYING TG_OPTIONS(tg_context_options, .device_outputs = true)

extern const char add_ptx[];
extern const tg_device_kernel add_kernel;
extern const tg_device_code add_code;

/* Launches out = in + 0.5. Fails if `out` is NULL. */
bool add_step(tg_call *call, void *out, const void *in);

/* Each has the input x: f32[n], the output y: f32[n], and two slots. */
tg_program *try_program(const tg_device_code *code, tg_entry_fn *entry, const tg_allocator *allocator, tg_error *error);
tg_program *program_by_hand(tg_entry_fn *entry, tg_experiments experiments, const tg_allocator *allocator,
                            tg_error *error);
/* The context alone holds the program, and so the device. */
tg_context *context_by_hand(tg_entry_fn *entry, tg_experiments experiments, const tg_context_options *options,
                            tg_device **out_device);

/* first, first + 1, ... */
tg_tensor *ramp(int64_t count, int first, tg_device *device);
void assert_ramp(const tg_tensor *tensor, int64_t count, int first);
/* Takes over the reference. */
void feed(tg_context *context, tg_tensor *x);
/* Gives y. */
tg_tensor *run(tg_context *context);
void assert_fails(tg_context *context, tg_status status, const char *message);

#endif
