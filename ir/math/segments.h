/* Segments in terms of other primitives, where no kernel does the work. `splits` are as tg_build_segment_reduce()'s. */
#ifndef TG_IR_MATH_SEGMENTS_H
#define TG_IR_MATH_SEGMENTS_H

#include "ir/build.h"

/* As i64[count]: where each segment starts, where it ends, and how long it is. */
tg_node *tg_build_segment_starts(tg_builder *b, tg_node *splits);
tg_node *tg_build_segment_ends(tg_builder *b, tg_node *splits);
tg_node *tg_build_segment_lengths(tg_builder *b, tg_node *splits);
/* As i64[length]: the segment that each place belongs to, by a search. */
tg_node *tg_build_segment_ids(tg_builder *b, tg_node *splits, tg_size length);

/* `vector` with axes of size 1 behind it, so that it broadcasts along `axis` of `x`. */
tg_node *tg_build_along(tg_builder *b, tg_node *vector, const tg_node *x, int axis);
/* A scan by a loop that doubles the length of the runs that it has combined. `firsts`, a vector or a scalar, says where
 * along the axis each element's run begins. */
tg_node *tg_build_doubling_scan(tg_builder *b, tg_primitive combiner, tg_node *x, int axis, tg_node *firsts);

#endif
