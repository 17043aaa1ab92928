/* What the elementwise primitives do to one element. */
#ifndef TG_IR_EVAL_SCALAR_H
#define TG_IR_EVAL_SCALAR_H

#include "ir/graph.h"

/* Any elementwise primitive but philox, select, cast and bitcast, on operands of `dtype`. A unary one ignores `b`. The
 * result is wide: storing it wraps or rounds it. */
tg_number tg_eval_scalar(tg_primitive op, tg_dtype dtype, tg_number a, tg_number b);

#endif
