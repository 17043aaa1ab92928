/* The arithmetic of reductions, shared by all schedules. A schedule decides only the order of the steps. */
#ifndef TG_CODEGEN_EMIT_REDUCE_H
#define TG_CODEGEN_EMIT_REDUCE_H

#include "codegen/emit/point.h"

/* A reduction part way through, in each lane. Only arg-reductions have a position. */
typedef struct tg_partial {
    LLVMValueRef value, position;
} tg_partial;

/* Of no elements. */
tg_partial tg_partial_identity(tg_emitter *e, tg_expr reduction, int lanes);
/* Takes in the element at the point, which comes after all that `partial` holds. */
tg_partial tg_partial_step(tg_point *point, tg_expr reduction, tg_partial partial);
tg_partial tg_partial_combine(tg_emitter *e, tg_expr reduction, tg_partial x, tg_partial y);
tg_partial tg_partial_select(tg_emitter *e, LLVMValueRef condition, tg_partial x, tg_partial y);
/* Combines halves of the vector until `lanes` are left; with 0, down to a scalar. */
tg_partial tg_partial_fold(tg_emitter *e, tg_expr reduction, tg_partial partial, int lanes);
/* Positions of 64 bits are slow, so a block of steps from `start` keeps only their low halves. */
bool tg_partial_is_wide(tg_emitter *e, tg_partial partial);
tg_partial tg_partial_narrow(tg_emitter *e, tg_partial identity, LLVMValueRef start);
tg_partial tg_partial_widen(tg_emitter *e, tg_partial partial, LLVMValueRef start);
LLVMValueRef tg_partial_result(tg_emitter *e, tg_partial partial);

/* A partial in mutable variables. */
tg_partial tg_partial_variable(tg_emitter *e, tg_partial initial);
tg_partial tg_partial_get(tg_emitter *e, tg_partial variable);
void tg_partial_set(tg_emitter *e, tg_partial variable, tg_partial partial);

/* True if its rounding error grows with the length of a run of steps, so that long runs should be cut into blocks. */
bool tg_reduction_rounds(tg_expr reduction);

#endif
