/* Building control flow from C callbacks. A callback may use any node of the regions around it, and may read and assign
 * variables: what it uses becomes the operands of the cond or the loop, and what it assigns becomes further results. */
#ifndef TG_IR_FLOW_H
#define TG_IR_FLOW_H

#include "ir/term.h"

/* Each returns its results, in a list in the module's arena. */
typedef tg_nodes tg_block(tg_builder *b, void *user, tg_node *const *arguments);

tg_nodes tg_nodes_of(tg_builder *b, int count, tg_node *const *nodes);
#define TG_NODES(b, ...) tg_nodes_of(b, TG_COUNT(((tg_node *[]){__VA_ARGS__})), (tg_node *[]){__VA_ARGS__})

/* The blocks get no arguments. */
tg_nodes tg_flow_cond(tg_builder *b, tg_node *predicate, tg_block *if_true, tg_block *if_false, void *user);

typedef struct tg_flow_loop {
    tg_nodes initial;
    const uint32_t *varying_axes; /* for each loop value, the axes whose size may change; or NULL */
    tg_block *condition;          /* gives one bool scalar */
    tg_block *body;               /* gives the next loop values, and then any pieces: see tg_build_while() */
    void *user;
} tg_flow_loop;

/* Gives the last loop values, and then the joined pieces. */
tg_nodes tg_flow_while(tg_builder *b, const tg_flow_loop *loop);

#endif
