/* Compiling ahead of time: graphs become a C header and a library that needs neither Tengra nor LLVM.
 *
 *     tg_error error;
 *     if (tg_export(graph, "out/mlp", NULL, &error) != TG_OK) fprintf(stderr, "%s\n", error.message);
 *
 * writes out/mlp.h and out/libmlp.a. The same graphs and options give the same bytes. */
#ifndef TENGRA_EXPORT_H
#define TENGRA_EXPORT_H

#include <tengra/graph.h>

typedef struct tg_export_options {
    size_t size;
    /* Write libNAME.so in place of libNAME.a. It is linked by the program that $CC names, or by cc. */
    bool shared;
    /* Write NAME.o, which needs no operating system, no heap and no threads. Every shape must be static. */
    bool freestanding;
    /* Write the weights to this file, which the library maps, and not into the library. Required above 1 GB. */
    const char *weights;
    /* A triple such as "aarch64-linux-gnu". By default, this machine's. */
    const char *target;
    /* The one CPU to hold code for, as tg_compile_options.cpu. By default the library runs on any CPU of its
     * architecture, and chooses the widest vectors when it is loaded. */
    const char *cpu;
    /* "cpu" (the default) or "cuda". Compiling for a GPU needs none. */
    const char *device;
    /* The oldest GPU that the library must run on. By default "sm_75", or "sm_80" with `tf32`. */
    const char *arch;
    /* As in tg_compile_options. */
    bool tf32;
    /* Fixes the shapes of some inputs, each as "NAME=1x128", in every function that has an input of that name. */
    const char *const *shapes;
    int shape_count;
    /* As in tg_compile_options. With "hopper" and the arch "sm_90", the library runs on no later GPU. */
    const char *experimental;
    /* As in tg_compile_options. */
    const char *matmul_dtype;
} tg_export_options;

/* `path` is "FOLDER/NAME", and the folder is created. NAME starts every C name, with '_' for each '-' or '.'.
 * The library has one function, "run". The graph does not change, even on failure, and no file is left half-written. */
TG_API tg_status tg_export(tg_graph *graph, const char *path, const tg_export_options *options, tg_error *error);

typedef struct tg_export_function {
    const char *name; /* a C identifier */
    tg_graph *graph;
} tg_export_function;

/* One library with several functions. Weights that they have in common are stored once. */
TG_API tg_status tg_export_functions(int count, const tg_export_function *functions, const char *path,
                                     const tg_export_options *options, tg_error *error);

#endif
