/* Parts of a module that can run alone, for finding where two ways of running it first differ. Each takes the whole's
 * inputs and assigns no variable. The module is a copy, in the form of ports.h. */
#ifndef TG_ENGINE_INSPECT_CUT_H
#define TG_ENGINE_INSPECT_CUT_H

#include "ir/term.h"

/* The main region, cut between its ops. */
typedef struct tg_cuts {
    const tg_module *module;
    TG_LIST(int) ends; /* for each op in turn, the id after its last node */
    int *last_uses;    /* by id; -1 for a node that no output or effect needs */
} tg_cuts;

/* Only the outputs whose flag is set count. */
tg_cuts tg_find_cuts(tg_arena *arena, const tg_module *module, const bool *outputs);
/* The computed values before `end` that something from there on uses, in order. */
tg_nodes tg_values_across(tg_arena *arena, const tg_cuts *cuts, int end);
/* Those of all cuts. */
tg_nodes tg_values_across_any(tg_arena *arena, const tg_cuts *cuts);

/* The nodes before `end`, with these outputs. */
tg_module *tg_cut_module(tg_arena *arena, const tg_module *module, int end, tg_nodes outputs);
/* The nodes before `owner`, and then one run of one of its regions, whose outputs are the module's. */
tg_module *tg_cut_into_region(tg_arena *arena, const tg_module *module, const tg_node *owner, int region);

#endif
