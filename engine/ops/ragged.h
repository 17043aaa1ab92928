/* What ops on ragged values are made of. A ragged value is a partition of its values, which may be ragged in turn, so
 * most ops deal with one partition and recurse. Unless a comment says otherwise, `x` may be dense or ragged, of any
 * dtype. Positions, lengths and splits are i64, and all work is linear in the rows and the values. */
#ifndef TG_ENGINE_OPS_RAGGED_H
#define TG_ENGINE_OPS_RAGGED_H

#include "engine/ops/axes.h"
#include "engine/overloads.h"

/* ---- Partitions ---- */

typedef struct tg_partition {
    tg_node *splits; /* [rows + 1] */
    tg_size total;   /* of the values */
    tg_size length;  /* of every row; or NULL */
} tg_partition;

/* The lengths are not negative. Their total is bound. */
tg_partition tg_partition_from_lengths(tg_builder *b, tg_node *lengths);
tg_partition tg_partition_uniform(tg_builder *b, tg_size rows, tg_size length);
/* Of axis 1 of `x`, whose rank is 2 or more. */
tg_partition tg_partition_of(tg_builder *b, tg_node *x);
/* The ragged value that has those rows. */
tg_node *tg_partition_values(tg_builder *b, tg_partition p, tg_node *values);

tg_size tg_partition_rows(tg_builder *b, tg_partition p);
/* One for each row. */
tg_node *tg_partition_starts(tg_builder *b, tg_partition p);
tg_node *tg_partition_limits(tg_builder *b, tg_partition p);
tg_node *tg_partition_lengths(tg_builder *b, tg_partition p);
/* One for each value: its row, its position within that, and its row's slice of `x`. */
tg_node *tg_partition_row_ids(tg_builder *b, tg_partition p);
tg_node *tg_partition_places(tg_builder *b, tg_partition p);
tg_node *tg_partition_spread(tg_builder *b, tg_partition p, tg_node *x);
/* For each value, its row's start plus `step` times its place: the flat values of a ragged range. `step` is an i64
 * scalar, or NULL for 1. */
tg_node *tg_partition_runs(tg_builder *b, tg_partition p, tg_node *starts, tg_node *step);

/* Fails unless they are the same, at no cost if they are one node. They are those of `axis`, for the message. Returns
 * the one of which more is known. */
tg_partition tg_partition_match(tg_builder *b, tg_partition p, tg_partition q, int axis);

/* Rows of `outer` that hold the values of `inner`, which partitions its own. */
tg_partition tg_partition_join(tg_builder *b, tg_partition outer, tg_partition inner);

/* ---- Values ---- */

/* How many partitions it has, and its rank as users see it. */
int tg_ragged_rank(const tg_node *x);
static inline int tg_full_rank(const tg_node *x) { return tg_ragged_rank(x) + tg_rank_of(x); }
/* Its type as users see it. */
const char *tg_describe(tg_builder *b, const tg_node *x);
/* Throws if it is sparse, or has a lower rank. */
void tg_expect_rows(tg_builder *b, const tg_node *x, const char *what, int least_rank);

/* Axes 0 and 1 as one. */
tg_node *tg_compose_joined_rows(tg_builder *b, tg_node *x);
/* With uniform inner axes made partitions, until it has at least `ragged_rank`. */
tg_node *tg_compose_as_ragged(tg_builder *b, tg_node *x, int ragged_rank);
/* The rows that `rows` names, which is dense of any rank or ragged. One out of range is empty, or zero. */
tg_node *tg_compose_gather_rows(tg_builder *b, tg_node *x, tg_node *rows);
/* A new uniform axis of size 1. */
tg_node *tg_compose_new_axis(tg_builder *b, tg_node *x, int axis);
/* Fails unless they have as many rows, and the same first `depth` partitions. */
void tg_require_same_rows(tg_builder *b, tg_node *x, tg_node *y, int depth);
/* The same for all of their partitions, which must be as many. */
void tg_require_same_partitions(tg_builder *b, tg_node *x, tg_node *y);
/* The axes from `outer` to `inner`, both included, as one. */
tg_node *tg_compose_merge_dims(tg_builder *b, tg_node *x, int outer, int inner);
/* For keys with whose shape that of `x` must start: makes them a vector, and `x` one slice for each. */
void tg_compose_flat_keys(tg_builder *b, tg_node **x, tg_node **keys, const char *what);
/* Those slices, where the keys are a mask that is true. */
tg_node *tg_compose_masked_slices(tg_builder *b, tg_node *x, tg_node *mask);
/* The size of an axis, or the length of its longest row. */
tg_size tg_bounding_size(tg_builder *b, tg_node *x, int axis);
/* Dense integers that describe rows, as i64. An empty list will do too. */
tg_node *tg_ragged_integers(tg_builder *b, tg_node *x, const char *what);

/* ---- Builders for tables of overloads, which run the op's own on flat values and partition its results ---- */

/* All tensor arguments broadcast against each other, as those of add and where do. */
tg_node *tg_ragged_elementwise(tg_builder *b, tg_op_call *call);
/* Ragged arguments must have the same partitions, and dense ones are passed as they are. */
tg_node *tg_ragged_on_flat_values(tg_builder *b, tg_op_call *call);
/* The same, for a call whose parameter number `axis_parameter` is an axis beyond the ragged ones of argument 0. */
tg_node *tg_ragged_on_inner_axis(tg_builder *b, tg_op_call *call, int axis_parameter);

#endif
