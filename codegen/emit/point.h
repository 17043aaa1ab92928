/* The one emitter of sizes and expressions, which all schedules and targets share. A schedule writes the loops, and
 * describes the place inside them as a point: the loop counters, and which axis lies across the vector lanes.
 * Whatever does not vary along that axis stays scalar. */
#ifndef TG_CODEGEN_EMIT_POINT_H
#define TG_CODEGEN_EMIT_POINT_H

#include "codegen/kernel/kernel.h"
#include "codegen/llvm/emit.h"

/* What one generated function has been given. */
typedef struct tg_frame {
    tg_emitter *e;
    tg_sizes *sizes;
    const tg_kernel *kernel; /* NULL in the host program */
    LLVMValueRef *symbols;   /* by number */
    LLVMValueRef *buffers;
    LLVMValueRef overflow; /* if not NULL, an i1 variable that is set when the arithmetic of a size overflows */
    LLVMValueRef round;    /* of a kernel that a GPU launches several times */
    LLVMValueRef *facts;   /* what the host has worked out for a GPU's kernel */
} tg_frame;

/* A kernel's arguments are its symbols, and then its buffers. */
static inline int tg_argument_count(const tg_kernel *kernel) { return kernel->symbols.count + kernel->buffers.count; }
LLVMTypeRef tg_argument_type(tg_emitter *e, const tg_kernel *kernel, int argument);
tg_frame tg_kernel_frame(tg_emitter *e, tg_sizes *sizes, const tg_kernel *kernel, LLVMValueRef *arguments);

typedef struct tg_point {
    const tg_frame *frame;
    const struct tg_point *outer;   /* its values are reused, so its code must dominate this point's */
    LLVMValueRef axes[TG_MAX_AXES]; /* for the lane axis, the first lane's counter */
    int lane_axis, lanes;           /* TG_NO_AXIS and 0 where all is scalar */
    LLVMValueRef mask;              /* the lanes that are in range, of which the first is one; NULL for all */
    bool aligned;                   /* the schedule has met the conditions of aligned.h for these lanes */
    tg_map values;
} tg_point;

/* Outside all loops. */
tg_point tg_point_root(const tg_frame *frame);
/* A point within `outer` that gives one more axis a counter. With TG_NO_AXIS it only opens a scope for values. */
tg_point tg_point_at(const tg_point *outer, int axis, LLVMValueRef counter);
/* Likewise, with lanes for counter, counter + 1, ... Those at or beyond `end` are masked, unless that is NULL. */
tg_point tg_point_across(const tg_point *outer, int axis, LLVMValueRef counter, int lanes, LLVMValueRef end);
/* Gives each of the first `axis_count` axes that is not in `skipped` its part of a row-major position. */
tg_point tg_point_unravel(tg_point *outer, LLVMValueRef position, int axis_count, tg_axis_set skipped);

/* Supplies a value that the schedule has computed itself, as it must for each reduction. */
void tg_point_bind(tg_point *point, tg_expr expr, LLVMValueRef value);

/* The value in the first lane, as an i64. */
LLVMValueRef tg_emit_size(tg_point *point, tg_size size);
/* Whether the sizes of a `require` node fail it, as an i1. */
LLVMValueRef tg_emit_is_broken(tg_point *point, const tg_node *require);
/* The product of the extents of the first `axis_count` axes that are not in `skipped`. */
LLVMValueRef tg_emit_volume(tg_point *point, int axis_count, tg_axis_set skipped);
/* A scalar if it is the same in every lane. */
LLVMValueRef tg_emit_expr(tg_point *point, tg_expr expr);
/* A vector of the point's lanes, even if they are all the same. */
LLVMValueRef tg_emit_expr_lanes(tg_point *point, tg_expr expr);
void tg_emit_kernel_store(tg_point *point, const tg_store *store);
/* Combines `value` into the memory of a scatter's update, whose row must be in range. Any lanes run along that row. */
void tg_emit_update(tg_point *point, tg_expr update, LLVMValueRef value);
/* The two halves of that, for a schedule that takes several updates of one element together. */
LLVMValueRef tg_emit_update_address(tg_point *point, tg_expr update);
LLVMValueRef tg_emit_combined(tg_emitter *e, tg_expr update, LLVMValueRef old, LLVMValueRef value);

/* For emit/ itself. */
LLVMValueRef tg_emit_size_lanes(tg_point *point, tg_size size);
LLVMValueRef tg_point_find(const tg_point *point, const void *what, bool per_lane);
LLVMValueRef tg_point_remember(tg_point *point, const void *what, bool per_lane, LLVMValueRef value);

#endif
