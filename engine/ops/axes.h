/* Small steps that the ops on arrays are made of. Axes are not negative. */
#ifndef TG_ENGINE_OPS_AXES_H
#define TG_ENGINE_OPS_AXES_H

#include "engine/ops/ops.h"
#include "engine/registry.h"

static inline int tg_rank_of(const tg_node *x) { return x->type.shape.rank; }
static inline tg_size tg_dim_of(const tg_node *x, int axis) { return x->type.shape.dims[axis]; }

/* ---- Arguments ---- */

/* Throw unless `x`, which the user knows as `what`, has that rank, has at least that rank, or holds integers. */
void tg_expect_rank(tg_builder *b, const tg_node *x, const char *what, int rank);
void tg_expect_axes(tg_builder *b, const tg_node *x, const char *what, int least_rank);
void tg_expect_integers(tg_builder *b, const tg_node *x, const char *what);
/* Requires the shape of `x`, or the part of it that starts at `axis`, to be `shape`. */
void tg_require_shape(tg_builder *b, const tg_node *x, const char *what, const tg_shape *shape);
void tg_require_axes(tg_builder *b, const tg_node *x, const char *what, int axis, const tg_shape *shape);
/* The axes of `x` that an argument lists, or all if it was left out. */
uint32_t tg_reduced_axes(tg_builder *b, const tg_node *x, const tg_argument *axes);
/* Integers as i64. One outside [lowest, limit) is an error that names it. One of the bounds may be NULL. */
tg_node *tg_checked_integers(tg_builder *b, tg_node *x, const char *what, tg_size lowest, tg_size limit);
/* Positions or counts of at most `most`, as an integer dtype that must hold them. */
tg_node *tg_narrow_positions(tg_builder *b, tg_node *positions, tg_dtype dtype, tg_size most);

/* Whether a size could be the -1 that stands for "the rest"; and `rest` if it is, or else the size. */
bool tg_may_be_rest(tg_builder *b, tg_size size);
tg_size tg_size_or_rest(tg_builder *b, tg_size size, tg_size rest);
/* How many of the sizes are -1, which it requires to be 0 or 1. */
tg_size tg_count_rests(tg_builder *b, int count, const tg_size *sizes);
/* For the results of an op whose user chooses how many it has. */
tg_nodes tg_room_for_parts(tg_builder *b, int64_t count);

/* ---- Views ---- */

tg_node *tg_compose_full(tg_builder *b, const tg_shape *shape, tg_dtype dtype, double value);
/* 0, 1, ... as i64[count]. */
tg_node *tg_compose_counting(tg_builder *b, tg_size count);
/* Makes one axis of the axes [begin, end), even if there are none. */
tg_node *tg_compose_merge_axes(tg_builder *b, tg_node *x, int begin, int end);
static inline tg_node *tg_compose_flatten(tg_builder *b, tg_node *x) {
    return tg_compose_merge_axes(b, x, 0, tg_rank_of(x));
}
/* Appends axes of size 1 up to `rank`, so that `x` broadcasts along the first axes of another. */
tg_node *tg_compose_align_first(tg_builder *b, tg_node *x, int rank);
tg_node *tg_compose_move_axis(tg_builder *b, tg_node *x, int from, int to);
/* One position along an axis, which must be in range. The result lacks that axis. */
tg_node *tg_compose_at(tg_builder *b, tg_node *x, int axis, int64_t position);
/* Appends zeros along an axis, up to a length that is no less than its own. The second also cuts. */
tg_node *tg_compose_lengthen(tg_builder *b, tg_node *x, int axis, tg_size length);
tg_node *tg_compose_with_length(tg_builder *b, tg_node *x, int axis, tg_size length);
/* Moves each element one place on along an axis. The last is lost, and the scalar `first` comes in. */
tg_node *tg_compose_delay(tg_builder *b, tg_node *x, int axis, tg_node *first);

#endif
