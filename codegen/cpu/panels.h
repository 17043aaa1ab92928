/* The right operand of a contraction is read from panels: [panel][depth][one cache line of columns]. The layout is the
 * same for every vector width. A constant is packed once, when compiling, and any other operand block by block. */
#ifndef TG_CODEGEN_CPU_PANELS_H
#define TG_CODEGEN_CPU_PANELS_H

#include "codegen/emit/cut.h"
#include "codegen/emit/point.h"

/* Panels come in whole groups, which is as wide as a register tile can be. What the padding holds does not matter. */
enum { TG_PANEL_BYTES = 64, TG_GROUP_BYTES = 256 };

static inline int tg_panel_columns(tg_dtype dtype) { return TG_PANEL_BYTES / (int)tg_dtype_size(dtype); }
static inline int tg_group_columns(tg_dtype dtype) { return TG_GROUP_BYTES / (int)tg_dtype_size(dtype); }

/* True if the kernel is a contraction that expects its right operand's buffer packed: a constant that it reads in
 * no other way. */
bool tg_takes_packed_constant(tg_sizes *sizes, const tg_kernel *kernel);
/* The arena owns the result. */
tg_tensor *tg_pack_constant(tg_arena *arena, tg_sizes *sizes, const tg_kernel *kernel, const tg_tensor *constant);

typedef struct tg_panels {
    LLVMValueRef data, stride; /* in elements, from one panel to the next */
} tg_panels;

/* A block of an expression's values, along two axes. */
typedef struct tg_block {
    tg_expr value;
    int depth_axis, column_axis;
    tg_interval depth, columns;
} tg_block;

/* Computes a block into panels of `width` columns, whose depth is padded to a multiple of 16. */
void tg_emit_pack_block(const tg_point *outer, const tg_block *block, tg_panels panels, int width);

#endif
