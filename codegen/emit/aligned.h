/* When vector accesses are aligned. A schedule collects what that needs of the sizes, makes sure of it before the
 * kernel runs, and sets tg_point.aligned. Buffers themselves are then aligned to 16 bytes. */
#ifndef TG_CODEGEN_EMIT_ALIGNED_H
#define TG_CODEGEN_EMIT_ALIGNED_H

#include "codegen/kernel/kernel.h"

/* Sizes over symbols, each of which must be 0. */
typedef TG_LIST(tg_size) tg_conditions;

/* False if one of them never does. */
bool tg_could_hold(const tg_conditions *conditions);
void tg_need_at_most(tg_sizes *sizes, tg_conditions *conditions, tg_size size, tg_size limit);
void tg_need_all(tg_sizes *sizes, tg_conditions *conditions, const tg_conditions *more);

/* True if vectors of `lanes` along `axis` read consecutive elements at `offset`, and could start at a multiple of
 * `lanes` whenever the counter does. If so, adds what that needs, unless `conditions` is NULL. */
bool tg_need_aligned(tg_sizes *sizes, tg_conditions *conditions, tg_size offset, int axis, int lanes);
/* Likewise, and with the axis holding whole vectors, for an offset that may jump between vectors, as that of a window
 * does from one row of its pixels to the next. The emitter does not use this: it is for a schedule's own copies. */
bool tg_need_runs(tg_sizes *sizes, tg_conditions *conditions, const tg_kernel *kernel, tg_size offset, int axis,
                  int lanes);
/* As tg_need_aligned(), for each load in `expr`, or each load and store of the kernel; and the axis holds whole
 * vectors. */
void tg_need_aligned_loads(tg_sizes *sizes, tg_conditions *conditions, const tg_kernel *kernel, tg_expr expr, int axis,
                           int lanes);
void tg_need_aligned_kernel(tg_sizes *sizes, tg_conditions *conditions, const tg_kernel *kernel, int axis, int lanes);

#endif
