/* What a tg_graph is made of, and how a public call runs in one. */
#ifndef TG_ENGINE_GRAPH_H
#define TG_ENGINE_GRAPH_H

#include <stdatomic.h>
#include <tengra/apply.h>

#include "engine/eager.h"
#include "ir/compound.h"

struct tg_value_impl {
    tg_graph *graph;
    tg_node *node;
    tg_tensor *assembled; /* from the parts that an eager graph holds */
    int number;           /* in order of creation */
    bool hides_rank;      /* it follows from an input of any rank */
    const char *type;     /* printed when it is first asked for */
};

typedef TG_LIST(tg_value) tg_values;

struct tg_graph {
    atomic_int references;
    tg_allocator allocator;
    tg_error error; /* the first */
    tg_trap trap;
    tg_module module;
    tg_builder builder;
    tg_nodes *yielded;                    /* by the body that is being built, if one is */
    struct tg_declared_results *declared; /* by the shape rule of a custom kernel, if one is running */
    struct tg_recording *recording;       /* where its public calls are noted, or NULL */
    int value_count;
    tg_values inputs, outputs; /* the ports, which are dense */
    tg_nodes whole_outputs;    /* as tg_output() was given them */
    int seen_input_count;      /* with those of variables */
    tg_map files;              /* file name -> map from line to place */
    tg_eager *eager;           /* or NULL */
    tg_arena dump;             /* holds the text of the last tg_dump() */
};

/* Runs `body(argument)` unless the graph is NULL or has failed, with graph->builder blaming `where` and `op`. An eager
 * graph then evaluates what it added. Records what is thrown, and returns whether all went well. */
bool tg_graph_run(tg_graph *graph, tg_loc where, const char *op, void (*body)(void *), void *argument);
/* tg_apply_at(), without the recording. */
int tg_graph_build_op(tg_loc where, tg_graph *graph, const char *op, const tg_arg *arguments, int count,
                      const tg_value **out_results);
#define TG_NOWHERE ((tg_loc){NULL, 0})

/* The rest is for a body, and throws. */

tg_value tg_graph_wrap(tg_graph *graph, tg_node *node);
/* The value's node, if the region that is being built may use it. `what` names the value in an error. */
tg_node *tg_graph_unwrap(tg_graph *graph, tg_value value, const char *what);
/* tg_graph_destroy(), for tg_arena_defer(). */
void tg_graph_drop(void *graph);
/* A tensor on a GPU is copied, and the arena owns the copy. */
tg_tensor *tg_tensor_on_host(tg_arena *arena, tg_tensor *tensor);
tg_node *tg_build_host_constant(tg_builder *b, tg_tensor *tensor);
void tg_graph_expect_argument(tg_graph *graph, const void *pointer, const char *what);
/* Inputs and outputs cannot be declared in a branch. */
void tg_graph_expect_top_level(tg_graph *graph);

#endif
