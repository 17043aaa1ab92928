/* The composites that have a gradient of their own, since that of their primitives would overflow, differ from
 * TensorFlow's at a tie, or be slow. */
#ifndef TG_ENGINE_OPS_SLOPES_H
#define TG_ENGINE_OPS_SLOPES_H

#include "engine/ops/windows.h"
#include "ir/gradient/gradient.h"

/* `y`, a function of `x` along a set of axes, with the rule for its gradient. */
tg_node *tg_with_slope(tg_builder *b, tg_node *y, tg_gradient_rule *rule, tg_node *x, uint32_t axes);
tg_gradient_rule tg_pull_relu, tg_pull_sigmoid, tg_pull_gated, tg_pull_softplus, tg_pull_softmax, tg_pull_log_softmax;

/* Likewise for a function of `x` through windows. `filter` may be NULL. */
tg_node *tg_with_window_slope(tg_builder *b, tg_node *y, tg_gradient_rule *rule, tg_node *x, tg_node *filter,
                              const tg_windows *windows);
tg_gradient_rule tg_pull_convolution, tg_pull_max_pool;

#endif
