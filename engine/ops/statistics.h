/* Reductions that are composed of others. In a set of `axes`, bit i stands for axis i. */
#ifndef TG_ENGINE_OPS_STATISTICS_H
#define TG_ENGINE_OPS_STATISTICS_H

#include "engine/ops/ops.h"

tg_node *tg_compose_logsumexp(tg_builder *b, tg_node *x, uint32_t axes, bool keepdims);

#endif
