/* What control flow and the loops over rows share. */
#ifndef TG_ENGINE_OPS_CONTROL_H
#define TG_ENGINE_OPS_CONTROL_H

#include "ir/flow.h"

/* `function` is one that the blocks call. In an eager graph this runs the rounds, so that their values can be seen. */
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
