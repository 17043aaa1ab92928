/* Vector loops. The main part is several registers wide, as one LLVM vector that the code generator splits, and the
 * rest goes one register at a time under a mask. The body is emitted once for each part that can run:
 *
 *     for (tg_lane_loop j = tg_lane_loop_over(&row, axis, begin, end, unroll); tg_lane_loop_next(&j);)
 *         tg_emit_kernel_store(&j.point, store);
 */
#ifndef TG_CODEGEN_CPU_LANES_H
#define TG_CODEGEN_CPU_LANES_H

#include "codegen/emit/cut.h"
#include "codegen/emit/point.h"

enum { TG_MOST_UNROLL = 4 };

/* One part of a vector loop. It is empty if `lanes` is 0. */
typedef struct tg_lane_span {
    LLVMValueRef begin, end;
    int lanes;
    bool masked;
} tg_lane_span;

typedef struct tg_lane_loop {
    tg_point point;
    const tg_point *outer;
    int axis, next_span;
    tg_lane_span spans[2];
    tg_loop loop;
} tg_lane_loop;

/* Lanes are counted for 32-bit elements, whatever the dtypes. */
static inline int tg_register_lanes(const tg_target *target) { return target->vector_bytes / 4; }
/* Enough registers at once to hide latency, and few enough that a long body neither spills nor compiles slowly. */
int tg_unroll_for(const tg_target *target, const tg_kernel *kernel);

/* `begin` is a multiple of the main part's lanes, and so is `end` unless it is the axis's extent. */
tg_lane_loop tg_lane_loop_over(const tg_point *outer, int axis, LLVMValueRef begin, LLVMValueRef end, int unroll);
/* For any range. With an `unroll` of 0, all of it is masked. */
tg_lane_loop tg_lane_loop_between(const tg_point *outer, int axis, tg_interval range, int unroll);
bool tg_lane_loop_next(tg_lane_loop *loop);

/* Prefetches as many neighbouring elements of a buffer as the point has lanes. */
void tg_emit_prefetch_lanes(tg_point *point, int buffer, tg_size offset);
/* Prefetches what the contiguous loads among `exprs` will read, `distance` steps further along `axis`. */
void tg_emit_prefetches(tg_point *point, const tg_expr_list *exprs, int axis, int distance);
/* The lines that a store of whole rows will write at this point; and those of all sweeps after this one. */
void tg_emit_store_prefetch(tg_point *point, const tg_store *store);
void tg_emit_later_store_prefetches(tg_point *point, const tg_sweep *current);

/* The kernel's scan along the lanes of one register. It starts from the variable `carry`, and leaves its end there. */
LLVMValueRef tg_scan_register(const tg_frame *frame, LLVMValueRef vector, LLVMValueRef carry);

/* Trades the odd blocks of lanes in `x` for the even ones in `y`. */
void tg_emit_swap_blocks(tg_emitter *e, LLVMValueRef *x, LLVMValueRef *y, int block);
/* Transposes a square of `count` vectors with `count` lanes each, in place. */
void tg_emit_transpose(tg_emitter *e, LLVMValueRef *rows, int count);

#endif
