/* The routines that a graph can call: those built into the runtime, and a user's, which go by their C symbols. */
#ifndef TG_IR_ROUTINES_H
#define TG_IR_ROUTINES_H

#include "ir/graph.h"

bool tg_is_built_in_routine(const char *name);
/* What a linker calls a `call` node's routine. */
const char *tg_routine_symbol(tg_arena *arena, const tg_node *call);

typedef TG_LIST(const tg_node *) tg_calls;
/* One `call` node for each routine that the region uses. */
tg_calls tg_list_calls(tg_arena *arena, const tg_region *region);

/* For a tg_call_site: "PLACE: OP: ". */
const char *tg_call_origin(tg_arena *arena, const tg_node *call);
/* Likewise: the negative number that stands for a size which the routine decides, or else 0. */
int64_t tg_open_size(const tg_node *call, tg_size size);

#endif
