/* The walk over a model's graphs and functions, and what the ops that own a subgraph need of it. */
#ifndef TG_ENGINE_ONNX_WALK_H
#define TG_ENGINE_ONNX_WALK_H

#include "engine/onnx/importer.h"
#include "engine/onnx/onnx.h"

enum { TG_ONNX_MOST_NESTING = 100 };

/* The main graph or a function: what the nodes in it, and in its subgraphs, are read against. */
typedef struct tg_onnx_body {
    tg_wire proto;
    tg_map opsets; /* domain -> int */
    bool is_surveyed, is_open;
    int64_t cost;
} tg_onnx_body;

typedef struct tg_onnx_walk {
    tg_onnx_model model;
    tg_onnx_body main;
    tg_map ops;       /* name -> tg_onnx_op */
    tg_map functions; /* domain, name and overload -> tg_onnx_body */
    int64_t budget;   /* of cost, since a subgraph may be built several times */
    struct tg_onnx_scope *scope;
    const void *restarted; /* see tg_onnx_restart() */
} tg_onnx_walk;

/* ---- survey.c ---- */

/* Reads the model's opsets and functions. Refuses missing ops, and whatever nests or expands beyond the limits. */
void tg_onnx_survey(tg_onnx_walk *w, tg_wire model);
/* What a node calls. */
typedef struct tg_onnx_callee {
    const tg_onnx_op *op;
    int opset;
    tg_onnx_body *function;
} tg_onnx_callee;
tg_onnx_callee tg_onnx_find_callee(const tg_onnx_walk *w, const tg_onnx_body *within, tg_wire node);
/* A measure of the time and memory that importing it takes. */
static inline int64_t tg_onnx_cost(tg_wire node) { return 1 + (node.end - node.next) / 256; }

/* ---- import.c ---- */

/* Its name, or else that of its first output. */
const char *tg_onnx_node_name(tg_wire node);
/* Has later errors and nodes blame the file, or something of that kind and name in it. */
void tg_onnx_blame(tg_onnx_model *model, const char *kind, const char *name);
/* Builds the main graph from the values, by name, of its inputs. One that has a default may be missing. */
tg_onnx_value_list tg_onnx_main_graph(tg_onnx_walk *w, const tg_map *inputs);
/* Builds a GraphProto in model->b's region. */
tg_onnx_value_list tg_onnx_subgraph(tg_onnx_model *model, tg_wire graph, tg_onnx_value_list inputs);
tg_wire tg_onnx_graph_attribute(tg_onnx_call *c, const char *name);

/* Control flow is built on a guess about its values. A subgraph that proves it wrong restarts `build(guess)`. */
void tg_onnx_build_until_settled(tg_onnx_model *model, void (*build)(void *), void *guess);
_Noreturn void tg_onnx_restart(tg_onnx_model *model, const void *guess);

/* ---- loop.c ---- */

typedef struct tg_onnx_round {
    tg_node *goes_on; /* a bool scalar; NULL for true */
    tg_onnx_value_list carried;
    tg_nodes pieces; /* which are joined along axis 0 */
} tg_onnx_round;

typedef struct tg_onnx_loop {
    tg_size limit; /* on the count of rounds, or NULL */
    tg_onnx_round first;
    tg_onnx_round (*step)(void *user, tg_node *index, tg_onnx_value_list carried);
    void *user;
} tg_onnx_loop;

/* Gives the last values and the joined pieces. Its `goes_on` is NULL if nothing but the limit could end it. */
tg_onnx_round tg_onnx_run_loop(tg_onnx_model *model, const tg_onnx_loop *loop);

#endif
