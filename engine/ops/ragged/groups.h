/* Which flat values of a ragged tensor a reduction brings together. Whatever works along axes is written once against
 * this, and so works along any. */
#ifndef TG_ENGINE_OPS_RAGGED_GROUPS_H
#define TG_ENGINE_OPS_RAGGED_GROUPS_H

#include "engine/ops/ragged.h"

/* Along axis 0 of the flat values, a group is a row of `runs`, or those with one of `ids`. With neither, `inner_axes`
 * says it all. */
typedef struct tg_groups {
    tg_partition runs;
    tg_node *ids; /* a negative one is in no group */
    tg_size count;
    uint32_t inner_axes;                  /* of the flat values, which are reduced as well */
    tg_partition partitions[TG_MAX_RANK]; /* of the groups, outermost first */
    int depth;
} tg_groups;

static inline bool tg_groups_are_dense(const tg_groups *g) { return !g->runs.splits && !g->ids; }

tg_groups tg_groups_along(tg_builder *b, tg_node *x, uint32_t axes);
/* Of the values at one position in rows that have one id. */
tg_groups tg_groups_of_rows(tg_builder *b, tg_node *x, tg_node *ids, tg_size count);

/* One slice for each group, with the inner axes kept. */
tg_node *tg_groups_reduce(tg_builder *b, const tg_groups *g, tg_primitive reduction, tg_node *values);
/* The reverse: what broadcasts against the flat values. */
tg_node *tg_groups_spread(tg_builder *b, const tg_groups *g, tg_node *reduced);
/* How many flat values each has along axis 0, for groups that are not dense. */
tg_node *tg_groups_lengths(tg_builder *b, const tg_groups *g);
/* Slices for each group, with the groups' partitions and without the inner axes. */
tg_node *tg_groups_partition(tg_builder *b, const tg_groups *g, tg_node *reduced);
/* The same, as the result of a reduction over the `axes` that made the groups. */
tg_node *tg_groups_result(tg_builder *b, const tg_groups *g, tg_node *reduced, uint32_t axes, bool keepdims);

#endif
