/* Building control flow from C callbacks. A callback may use any node of the regions around it, and may read and assign
 * variables: what it uses becomes the operands of the cond or the loop, and what it assigns becomes further results. */
#ifndef TG_IR_FLOW_H
#define TG_IR_FLOW_H

#include "ir/term.h"

/* Each returns its results, in a list in the module's arena. A cond's blocks get the very builder that it was given. */
typedef tg_nodes tg_block(tg_builder *b, void *user, tg_node *const *arguments);

tg_nodes tg_nodes_of(tg_builder *b, int count, tg_node *const *nodes);
#define TG_NODES(b, ...) tg_nodes_of(b, TG_COUNT(((tg_node *[]){__VA_ARGS__})), (tg_node *[]){__VA_ARGS__})
void tg_nodes_append(tg_builder *b, tg_nodes *list, tg_nodes more);

/* Throws unless it is a bool scalar. */
void tg_expect_predicate(tg_builder *b, const tg_node *predicate);

/* The blocks get no arguments. If the predicate is known, only its block is built, in b->region. */
tg_nodes tg_flow_cond(tg_builder *b, tg_node *predicate, tg_block *if_true, tg_block *if_false, void *user);
/* The same, but both are always built. */
tg_nodes tg_flow_branch(tg_builder *b, tg_node *predicate, tg_block *if_true, tg_block *if_false, void *user);

/* The condition is built twice. A size that is not constant may change without being declared, and if one does, the
 * body is built again. */
typedef struct tg_flow_loop {
    tg_nodes initial;
    const uint32_t *varying_axes; /* for each loop value, the axes whose size may change; or NULL */
    tg_block *condition;          /* gives one bool scalar */
    tg_block *body;               /* gives the next loop values, and then any pieces: see tg_build_while() */
    void *user;
} tg_flow_loop;

/* Gives the last loop values, and then the joined pieces. */
tg_nodes tg_flow_while(tg_builder *b, const tg_flow_loop *loop);

/* Its steps, for a caller that runs rounds itself. */

/* Builds the condition. */
tg_node *tg_flow_test(tg_builder *b, const tg_flow_loop *loop, tg_node *const *values);
/* Builds the body in b->region. */
tg_nodes tg_flow_round(tg_builder *b, const tg_flow_loop *loop, tg_node *const *values);
/* The rest of the loop, after the test of its first values. */
tg_nodes tg_flow_while_from(tg_builder *b, const tg_flow_loop *loop, tg_node *first_test);

#endif
