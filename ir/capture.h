/* A node may use only the nodes of its own region. While flow.c builds a region it has a frame, through which a node
 * from outside is captured: it becomes an input of each region in between, and later an operand of their owners. */
#ifndef TG_IR_CAPTURE_H
#define TG_IR_CAPTURE_H

#include "ir/term.h"

/* A variable that a region has assigned, or that a loop's body has read. */
typedef struct tg_frame_variable {
    int index;      /* in the module's list */
    tg_node *input; /* in a loop: what it holds when a round starts */
    tg_node *current;
} tg_frame_variable;

struct tg_region_frame {
    tg_region *outer;
    tg_region *twin; /* a cond's other branch, which takes the same inputs; NULL in a loop */
    tg_nodes captured, inputs;
    tg_map stand_ins; /* node of the outer region -> node of this one */
    TG_LIST(tg_frame_variable *) variables;
    tg_map variables_by_index;
};

/* A region within b->region, with a frame. Closing it gives the nodes that its last inputs stand for. */
tg_region *tg_open_region(tg_builder *b);
tg_nodes tg_close_region(tg_region *region);

/* Whether the node is of b->region, or of a region around it. */
bool tg_is_in_scope(const tg_builder *b, const tg_node *node);
/* The node of b->region that stands for `node`. Throws if there can be none. */
tg_node *tg_capture(tg_builder *b, tg_node *node);

#endif
