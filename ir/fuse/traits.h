/* Fusion sweeps from consumers to producers. Traits tell it what lies upstream of a node, which it has yet to see. */
#ifndef TG_IR_FUSE_TRAITS_H
#define TG_IR_FUSE_TRAITS_H

#include "ir/graph.h"

typedef struct tg_node_traits {
    int use_count;
    int cycles;               /* to compute it afresh from memory; saturates */
    bool flat;                /* an element follows from its row-major position, with no need for its index */
    bool windows;             /* it is a window, or a view of one */
    bool rearranges_constant; /* it is a constant, or a reshape, transpose or slice of one */
    bool after_reduction;     /* only elementwise ops, reshapes and broadcasts lie between a reduction and it */
    bool after_contraction;   /* it could be the tail of a contraction */
} tg_node_traits;

/* Up to here, computing a value twice costs less than storing it: about one load and two cheap ops. */
enum { TG_RECOMPUTE_CYCLES = 5 };

/* By node id. */
tg_node_traits *tg_find_traits(tg_arena *arena, const tg_region *region);

#endif
