/* Copying a region's nodes into the one that is being built, which may be of another module. */
#ifndef TG_IR_RECOMPUTE_H
#define TG_IR_RECOMPUTE_H

#include "ir/term.h"

/* Gives what stands for the region's outputs, given what stands for its inputs. The copy is for computing again what
 * has been computed before, so it leaves out checks, and other nodes that only have an effect. Origins still point into
 * the region's module. */
tg_nodes tg_recompute(tg_builder *b, const tg_region *region, tg_node *const *inputs);

#endif
