/* Compiling a graph, which does not change it. */
#ifndef TENGRA_COMPILE_H
#define TENGRA_COMPILE_H

#include <tengra/graph.h>
#include <tengra/profile.h>
#include <tengra/program.h>

typedef struct tg_compile_options {
    size_t size;
    /* Generate no code: run the graph as it was built, op by op, with eager mode's reference evaluator. */
    bool eager;
    /* Verify the graph after each pass. */
    bool verify;
    /* Passes to skip, separated by commas: any of "sink-transposes,broadcast,simplify,fuse,chain,plan-memory". */
    const char *disable;
    /* "native" (the default); "x86-64", "x86-64-v2", "x86-64-v3" or "x86-64-v4"; or "aarch64". tg_compile() refuses
     * one that this machine cannot run, and tg_dump() takes any. */
    const char *cpu;
    /* Where the program runs: "cpu" (the default), "cuda" or "cuda:N". */
    const char *device;
    /* The oldest GPU that the code must run on, from "sm_75" up. By default it is the device's own; tg_dump() needs no
     * GPU, and defaults to "sm_80". */
    const char *arch;
    /* Let f32 contractions on a GPU of sm_80 or later round their operands to TF32, for its tensor cores. */
    bool tf32;
    /* Fixes the shapes of some inputs, each as "NAME=1x128". The program then takes no others, and may be faster. */
    const char *const *shapes;
    int shape_count;
    /* Neither read nor write the compile cache. */
    bool no_cache;
    /* Called after each pass and stage of code generation, with the time that it took. */
    void (*on_pass)(void *user, const char *name, double seconds);
    void *user;
    /* Has each run record the time of its kernels here. Only for the CPU, and the compile cache is not used. */
    tg_profile *profile;
    /* For debugging: a run fails at the first op whose result holds a NaN, or an infinity that it was not given, and
     * the message names that op's line. It is slower, and the compile cache is not used. */
    bool check_numerics;
    /* For a GPU: "all", "none", or some of the experiments in docs/gpu.md, separated by commas. Each is used where it
     * applies. NULL takes them from $TENGRA_EXPERIMENTAL. */
    const char *experimental;
    /* "bf16" or "f16" rounds the operands of f32 matrix products and convolutions to that dtype, on any device. Sums
     * and results stay f32. NULL and "f32" round nothing. docs/numerics.md gives the error. */
    const char *matmul_dtype;
} tg_compile_options;

/* One program serves every size of the graph's symbols, and does not need the graph to live on.
 * Returns NULL if the graph has failed or fails now: see tg_graph_error(). */
TG_API tg_program *tg_compile(tg_graph *graph, const tg_compile_options *options);

#endif
