/* A graph for Graphviz, with a cluster for each region and each kernel. */
#ifndef TG_ENGINE_INSPECT_DOT_H
#define TG_ENGINE_INSPECT_DOT_H

#include "codegen/snapshot.h"

void tg_print_dot(tg_text *text, const tg_snapshot *snapshot);

#endif
