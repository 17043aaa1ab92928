/* Control flow over a user's functions. In an eager graph it builds just the path that is taken, so that the values
 * inside can be seen. `function` is any of those that the blocks call. */
#ifndef TG_ENGINE_OPS_CONTROL_H
#define TG_ENGINE_OPS_CONTROL_H

#include "ir/flow.h"

tg_nodes tg_compose_cond(tg_builder *b, const tg_callable *function, tg_node *predicate, tg_block *if_true,
                         tg_block *if_false, void *user);
tg_nodes tg_compose_while(tg_builder *b, const tg_callable *function, const tg_flow_loop *loop);

/* A tensor of one element as a bool scalar: whether it is not 0. */
tg_node *tg_compose_truth(tg_builder *b, tg_node *x);
/* An integer scalar as i64. */
tg_node *tg_compose_position(tg_builder *b, tg_node *x, const char *what);

/* The builder and its origin are as before, whatever the function does. */
static inline tg_nodes tg_call_function(tg_builder *b, const tg_callable *function, int count,
                                        tg_node *const *arguments) {
    tg_builder before = *b;
    tg_nodes results = function->build(function, b, count, arguments);
    *b = before;
    return results;
}

#endif
