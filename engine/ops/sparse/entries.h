/* A sparse value as its ops see it: a list of entries, and the steps that they all take with one. An entry's key is its
 * row-major position, so order, equality and grouping are questions about one vector of integers. */
#ifndef TG_ENGINE_OPS_SPARSE_ENTRIES_H
#define TG_ENGINE_OPS_SPARSE_ENTRIES_H

#include "engine/ops/formula.h"
#include "engine/ops/ragged.h"

typedef struct tg_entries {
    tg_node *values;
    tg_node *columns[TG_MAX_RANK]; /* each entry's index along an axis, as i64[count] */
    tg_shape shape;
} tg_entries;

/* Throw unless `x`, which the user knows as `what`, has that layout. The second lets NULL pass. */
tg_shape tg_sparse_shape(tg_builder *b, const tg_node *x, const char *what);
tg_node *tg_expect_dense(tg_builder *b, tg_node *x, const char *what);
/* Requires two shapes to be the same. */
void tg_require_same_dims(tg_builder *b, const tg_shape *x, const tg_shape *y);

/* An index out of range is an error that names it. The next two leave that to tg_check_entries(). */
tg_entries tg_entries_of(tg_builder *b, const tg_node *x, const char *what);
tg_entries tg_unchecked_entries(tg_builder *b, const tg_node *x, const char *what);
tg_entries tg_entries_from_parts(tg_builder *b, tg_node *indices, tg_node *values, const tg_shape *shape);
void tg_check_entries(tg_builder *b, const tg_entries *e);
/* Those of a sparse value, or every element of a dense or ragged one. */
tg_entries tg_stored_entries(tg_builder *b, tg_node *x, const char *what);
/* The flat values of `x`, which must have the layout and the shape of `like`, and its values in the same places. */
tg_node *tg_aligned_values(tg_builder *b, tg_node *x, tg_node *like, const char *what);
/* The sparse value. */
tg_node *tg_compose_sparse(tg_builder *b, const tg_entries *e);
/* A dense one, with the scalar `fill` elsewhere. Of repeated entries the last counts. */
tg_node *tg_compose_filled(tg_builder *b, const tg_entries *e, tg_node *fill);

tg_node *tg_entry_keys(tg_builder *b, const tg_entries *e);
/* Sets the indices to those that have the keys. */
void tg_place_entries(tg_builder *b, tg_entries *e, tg_node *keys);
/* Without the axes, or with size 1 along them. Entries may then repeat. */
tg_entries tg_drop_axes(tg_builder *b, const tg_entries *e, uint32_t axes, bool keepdims);
tg_entries tg_entries_at(tg_builder *b, const tg_entries *e, tg_node *positions);
tg_entries tg_entries_where(tg_builder *b, const tg_entries *e, tg_node *mask);
/* One list after the other, with the first one's shape. */
tg_entries tg_join_entries(tg_builder *b, int count, const tg_entries *lists);
/* In row-major order. */
tg_entries tg_ordered_entries(tg_builder *b, const tg_entries *e);

/* Whether each element of a bool vector is true. */
tg_node *tg_compose_all(tg_builder *b, tg_node *mask);
/* For each of a vector of keys that are not negative, the one before it, which for the first is -1. */
tg_node *tg_previous_keys(tg_builder *b, tg_node *keys);
/* The positions that put keys in stable order. It sorts only if they turn out not to be in order. */
tg_node *tg_compose_order(tg_builder *b, tg_node *keys);
/* `count` rows, from each element's row, which must be in range and never fall. */
tg_partition tg_partition_ordered_rows(tg_builder *b, tg_node *rows, tg_size count);

/* The runs of equal keys, once they are in order. */
typedef struct tg_runs {
    tg_node *order;         /* as tg_compose_order() gives it */
    tg_partition partition; /* of the ordered entries */
    tg_node *firsts;        /* where the first of each run was before */
} tg_runs;

tg_runs tg_find_runs(tg_builder *b, tg_node *keys);
/* One entry for each run, which is the reduction of its values. */
tg_entries tg_reduce_runs(tg_builder *b, tg_primitive reduction, const tg_entries *e, const tg_runs *runs);

#endif
