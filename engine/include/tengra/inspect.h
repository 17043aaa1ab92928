/* Looking into the compiler: its dumps, a report on one page, and a check of its code against the reference evaluator.
 * None changes the graph or its variables. docs/inspecting.md is the guide. */
#ifndef TENGRA_INSPECT_H
#define TENGRA_INSPECT_H

#include <tengra/compile.h>

/* ---- Dumps ---- */

typedef struct tg_dump_options {
    size_t size;
    /* "text", "dot" or "json". The default is text, unless a file's name ends in .dot, .gv or .json. */
    const char *format;
    /* In place of a stage, which is then NULL: graph passes to run, in this order, with commas between. */
    const char *passes;
    /* The machines that these name need not be present. */
    const tg_compile_options *compile;
} tg_dump_options;

/* A stage is "graph" (also for NULL), "optimized", "fused", "kernels", "llvm", "asm" or "ptx"; or the name of a pass,
 * for the state just after it. The text leaves out large constants, and belongs to the graph until the next call.
 * Fails as tg_compile() does. */
TG_API const char *tg_dump(tg_graph *graph, const char *stage, const tg_dump_options *options);
/* Writes it to a file. A graph's text then loads again: its large constants go to `path` plus ".safetensors". A failure
 * does not stick to the graph. */
TG_API tg_status tg_dump_save(const tg_graph *graph, const char *stage, const char *path,
                              const tg_dump_options *options, tg_error *error);

/* ---- The report ---- */

typedef struct tg_explain_options {
    size_t size;
    const char *title;
    bool no_profile; /* do not run the model: the inputs only give its sizes */
    const tg_compile_options *compile;
    /* As a context's. */
    int threads;
    bool (*should_stop)(void *user);
    void *should_stop_user;
} tg_explain_options;

/* Writes one HTML page that needs no network: the fusion groups, why each other value is stored, the memory plan, and
 * each kernel's code. Given all its inputs by name, a model for this machine's CPU is also run and profiled. `count`
 * may be 0. */
TG_API tg_status tg_explain(const tg_graph *graph, int count, const char *const *names, tg_tensor *const *inputs,
                            const char *path, const tg_explain_options *options, tg_error *error);

/* ---- The check ---- */

typedef struct tg_check_options {
    size_t size;
    /* Floats agree within atol + rtol * scale. The scale is the reference's magnitude, or if that is larger the median
     * one in its tensor. The default rtol suits the graph's narrowest arithmetic: 1e-4 for f32. */
    double rtol, atol;
    bool exact; /* rtol is 0, and not the default */
    const tg_compile_options *compile;
    /* As a context's. */
    int threads;
    bool (*should_stop)(void *user);
    void *should_stop_user;
} tg_check_options;

/* Its strings are "" where there is nothing to say. */
typedef struct tg_check_report {
    bool agrees;
    const char *text;           /* for people */
    double rtol, largest_error; /* the second is among the outputs, and compares with the first */
    const char *output;         /* one that differs, or a variable */
    const char *op, *place;     /* the first op whose result differs, and where it was written */
    const char *pass;           /* that is responsible; "generate-code" if it is a kernel's own code */
    const char *kernels;        /* that do work for the op, as in the "kernels" dump, with commas between */
} tg_check_report;

/* Runs the graph on these inputs with the reference evaluator and compiled, and compares the outputs and what is
 * assigned to variables. On a difference it runs parts of the graph, to find the op and the pass. Returns NULL on
 * failure, which includes inputs that both refuse. */
TG_API tg_check_report *tg_check(const tg_graph *graph, int count, const char *const *names, tg_tensor *const *inputs,
                                 const tg_check_options *options, tg_error *error);
/* Accepts NULL. */
TG_API void tg_check_report_destroy(tg_check_report *report);

#endif
