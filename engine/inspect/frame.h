/* The frame around a public call that only reads a graph: it has a trap and an arena of its own, so other threads may
 * use the graph meanwhile, and a failure does not stick. */
#ifndef TG_ENGINE_INSPECT_FRAME_H
#define TG_ENGINE_INSPECT_FRAME_H

#include "engine/graph.h"

typedef void tg_inspection(tg_arena *arena, const tg_module *module, void *argument);
tg_status tg_inspect(const tg_graph *graph, tg_inspection *body, void *argument, tg_error *error);

/* As tg_options_read(), but it throws. */
void tg_read_options_or_throw(tg_arena *arena, void *out_options, size_t size_bytes, const void *given);

#endif
