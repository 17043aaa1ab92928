/* The right operand of a contraction is read from panels: [panel][depth][one cache line of columns]. The layout is the
 * same for every vector width, and narrower on a scalar core. A constant is packed once, when compiling, and any other
 * operand block by block. */
#ifndef TG_CODEGEN_CPU_PANELS_H
#define TG_CODEGEN_CPU_PANELS_H

#include "codegen/emit/cut.h"
#include "codegen/emit/point.h"

/* Panels come in whole groups, which is as wide as a register tile can be. What the padding holds does not matter. */
static inline int tg_panel_bytes(const tg_target *target) { return target->is_scalar ? 16 : 64; }
static inline int tg_group_bytes(const tg_target *target) { return target->is_scalar ? 16 : 256; }

static inline int tg_panel_columns(const tg_target *target, tg_dtype dtype) {
    return tg_panel_bytes(target) / (int)tg_dtype_size(dtype);
}
static inline int tg_group_columns(const tg_target *target, tg_dtype dtype) {
    return tg_group_bytes(target) / (int)tg_dtype_size(dtype);
}

/* What a line of a panel holds for each column. Constant weights stay in their own dtype, and are widened in registers.
 * If both operands are narrow integers, a cell has two or four steps of the depth, which one instruction takes. */
typedef struct tg_cell {
    tg_dtype dtype;
    int steps;
} tg_cell;

tg_cell tg_panel_cell(const tg_target *target, const tg_kernel *kernel);
LLVMTypeRef tg_cell_type(tg_emitter *e, tg_cell cell);
static inline int64_t tg_cell_bytes(tg_cell cell) { return cell.steps * (int64_t)tg_dtype_size(cell.dtype); }
/* What is multiplied for a sum of `dtype`. The factors of one cell fill one element of that. */
static inline tg_dtype tg_factor_dtype(tg_cell cell, tg_dtype dtype) {
    return cell.steps == 4 ? TG_I8 : cell.steps == 2 ? TG_I16 : dtype;
}

typedef struct tg_panels {
    LLVMValueRef data, stride; /* in cells, from one panel to the next */
} tg_panels;

/* A block of an expression's values, along two axes. */
typedef struct tg_expr_block {
    tg_expr value;
    int depth_axis, column_axis;
    tg_interval depth, columns;
} tg_expr_block;

/* Computes a block into panels of `width` columns, whose depth is padded to a multiple of 16. */
void tg_emit_pack_block(const tg_point *outer, const tg_expr_block *block, tg_panels panels, int width);

#endif
