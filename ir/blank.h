/* A blank stands for rows of zeros whose shape is not known yet, as in a tensor array before its first write. Only its
 * type marks it, so it passes through regions like any value: it has the most axes, and all but the first are empty.
 * Where control flow meets a blank on one path and rows on another, the blank takes their shape. */
#ifndef TG_IR_BLANK_H
#define TG_IR_BLANK_H

#include "ir/graph.h"

tg_node *tg_build_blank(tg_builder *b, tg_dtype dtype, tg_size row_count);
bool tg_is_blank(const tg_node *node);
/* Zeros, with as many rows as `rows` has, and otherwise of that shape. */
tg_node *tg_build_zero_rows(tg_builder *b, const tg_node *rows, tg_shape shape);

#endif
