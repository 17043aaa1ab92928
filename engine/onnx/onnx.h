/* Importing ONNX models. docs/onnx.md says what is supported. */
#ifndef TG_ENGINE_ONNX_ONNX_H
#define TG_ENGINE_ONNX_ONNX_H

#include "ir/graph.h"

/* Adds the model's inputs, nodes and outputs to b->region. Weights may point into the mapped file, which they keep
 * alive. Throws on failure, and changes b->origin. */
void tg_onnx_import(tg_builder *b, const char *path);

#endif
