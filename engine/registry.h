/* Public ops. Each has one descriptor, and the typed C functions, .tg text and the ONNX importer all build through
 * it. A builder composes primitives, so an op gets shapes, eager mode and every target for nothing. */
#ifndef TG_ENGINE_REGISTRY_H
#define TG_ENGINE_REGISTRY_H

#include "ir/build.h"
#include "ir/text/tg.h"

/* Builds the public op `name` from positional arguments followed by keyword ones. Throws on any mistake. */
tg_nodes tg_op_apply(tg_builder *b, const char *name, const tg_term *arguments, int count);

#endif
