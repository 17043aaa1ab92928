/* The routines that are in the engine, and so in no table of the layers below. */
#ifndef TG_ENGINE_OPS_IO_H
#define TG_ENGINE_OPS_IO_H

#include "ir/graph.h"

/* A vector of u8 as one string. */
tg_node *tg_compose_join_bytes(tg_builder *b, tg_node *bytes);

/* If a printed `call` names one of them, gives it the routine, and refuses whatever that could not trust. */
void tg_resolve_engine_call(tg_builder *b, tg_node *call);

#endif
