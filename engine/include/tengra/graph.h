/* Building graphs. Calls nest like the formula, and the first error sticks: every later call does nothing and returns
 * NULL, so it is enough to check once. A graph serves one thread at a time.
 *
 * A call that can blame the caller is a macro over a function NAME_at(), whose first argument says where. */
#ifndef TENGRA_GRAPH_H
#define TENGRA_GRAPH_H

#include <tengra/irregular.h>

typedef struct tg_graph tg_graph;
typedef struct tg_op_set tg_op_set; /* see custom.h */

/* The result of an op. It belongs to its graph, and is NULL after a failure. */
typedef struct tg_value_impl *tg_value;

typedef struct tg_loc {
    const char *file; /* copied; may be NULL */
    int line;
} tg_loc;

#ifdef __cplusplus
#define TG_HERE (tg_loc{__FILE__, __LINE__})
#else
#define TG_HERE ((tg_loc){__FILE__, __LINE__})
#endif

typedef struct tg_graph_options {
    size_t size;
    bool eager; /* evaluate each op at once, so that tg_value_tensor() can show it and errors arise at their call */
    const tg_allocator *allocator;
    tg_op_set *custom_ops;
} tg_graph_options;

/* Returns NULL only if there is no memory for the graph itself. Every call takes that NULL as a failed graph. */
TG_API tg_graph *tg_graph_create(const tg_graph_options *options);
TG_API void tg_graph_destroy(tg_graph *graph);
/* Keeps it alive until one more tg_graph_destroy(). */
TG_API tg_graph *tg_graph_retain(tg_graph *graph);

/* The first failure, as in "mlp.c:12: matmul: cannot multiply f32[batch, 784] by f32[128, 10]: ...", or "". */
TG_API tg_status tg_graph_status(const tg_graph *graph);
TG_API const char *tg_graph_error(const tg_graph *graph);

/* Fails the graph with the caller's own message, unless it has failed already: how a callback gives up. */
TG_API void tg_graph_fail(tg_graph *graph, tg_status status, const char *message);

/* Declares an input of a type such as "f32[batch, 784]". A size is a number, a name, or "?". Sizes of one name are
 * equal on each run. "f32[batch, ragged, 64]" is ragged, and "sparse f32[rows, 64]" is sparse. */
TG_API tg_value tg_input_at(tg_loc where, tg_graph *graph, const char *name, const char *type);
#define tg_input(...) tg_input_at(TG_HERE, __VA_ARGS__)

TG_API void tg_output_at(tg_loc where, tg_graph *graph, const char *name, tg_value value);
#define tg_output(...) tg_output_at(TG_HERE, __VA_ARGS__)

/* The graph and its programs hold a reference to the tensor, whose data must not change while they live. */
TG_API tg_value tg_constant_at(tg_loc where, tg_graph *graph, tg_tensor *tensor);
#define tg_constant(...) tg_constant_at(TG_HERE, __VA_ARGS__)

/* Gives an eager graph the data for an input that is yet to be declared. Any other graph has no use for it, so the
 * same code builds both. */
TG_API void tg_graph_feed(tg_graph *graph, const char *name, tg_tensor *tensor);

/* The signature so far. NULL if `index` is out of range. */
TG_API int tg_graph_input_count(const tg_graph *graph);
TG_API int tg_graph_output_count(const tg_graph *graph);
TG_API tg_value tg_graph_input(tg_graph *graph, int index, const char **out_name);
TG_API tg_value tg_graph_output(tg_graph *graph, int index, const char **out_name);

/* For NULL the type is "" and the rank is -1, as is a rank that a traced function leaves open. A size that is known
 * only at run time is -1. */
TG_API tg_layout tg_value_layout(tg_value value);
TG_API tg_dtype tg_value_dtype(tg_value value);
TG_API int tg_value_rank(tg_value value);
TG_API int64_t tg_value_dim(tg_value value, int axis);
TG_API const char *tg_value_type(tg_value value);
/* What a value of an eager graph holds, or else NULL. Borrowed from the graph. */
TG_API tg_tensor *tg_value_tensor(tg_value value);
/* Computes a value that depends on no input, with what variables hold now, and assigns nothing. Gives a reference for
 * the caller to release, or NULL. A failure does not stick to the graph. */
TG_API tg_tensor *tg_value_evaluate(tg_value value, tg_error *error);

/* Adds a model's inputs, ops and outputs to the graph. The file's extension is .tg or .onnx. */
TG_API tg_status tg_graph_load(tg_graph *graph, const char *path);
/* The same for .tg text. Errors cite `name`, and constants' files are found beside it. */
TG_API tg_status tg_graph_parse(tg_graph *graph, const char *name, const char *text);
/* Writes the graph as .tg text, constants included. A failure does not stick to the graph. */
TG_API tg_status tg_graph_save(const tg_graph *graph, const char *path, tg_error *error);

#endif
