/* Importing ONNX models. docs/onnx.md says what is supported. */
#ifndef TG_ENGINE_ONNX_ONNX_H
#define TG_ENGINE_ONNX_ONNX_H

#include <tengra/model.h>

#include "ir/support/mapping.h"
#include "ir/term.h"

/* A model's bytes, and what errors call them. */
typedef struct tg_onnx_source {
    const char *path;
    tg_mapping *mapping;
    bool is_in_memory; /* so `path` has no folder */
} tg_onnx_source;

typedef TG_LIST(tg_model_port) tg_model_ports;

struct tg_model {
    atomic_int references;
    tg_arena arena;
    tg_trap trap; /* only for making it */
    tg_onnx_source source;
    tg_model_ports inputs, outputs;
    const char *must_know;
};

/* All of these throw. Weights may point into the mapping, which they keep alive. */

/* Adds the model's inputs, nodes and outputs to b->region. */
void tg_onnx_import(tg_builder *b, const char *path);
/* Adds its nodes, and gives its outputs. The inputs and the outputs are as tg_call_model() has them. Unless `names` is
 * NULL, it says which input each value is for. */
tg_nodes tg_onnx_inline(tg_builder *b, tg_onnx_source source, tg_nodes inputs, const char *const *names);
/* Fills in a model from its source, by importing it on trial. */
void tg_onnx_describe(tg_model *model);

#endif
