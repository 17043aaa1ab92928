/* Groups stay runs, which kernels loop over, until an axis that is kept lies inside one that is reduced. Then rows of
 * different lengths are laid over each other, the longest decides the result's, and the reduction is a scatter. */
#include "engine/ops/ragged/groups.h"

#include "engine/ops/formula.h"
#include "engine/ops/segment.h"

static void reduce_level(tg_builder *b, tg_groups *g, tg_partition p) {
    if (g->ids)
        g->ids = tg_partition_spread(b, p, g->ids);
    else
        g->runs = g->runs.splits ? tg_partition_join(b, g->runs, p) : p;
}

static void keep_level(tg_builder *b, tg_groups *g, tg_partition p) {
    if (!tg_groups_are_dense(g)) {
        tg_node *longest = tg_groups_reduce(b, g, TG_OP_REDUCE_MAX, tg_partition_lengths(b, p));
        tg_partition merged = tg_partition_from_lengths(b, tg_compose_with_scalar(b, TG_OP_MAX, longest, 0));
        tg_node *starts = tg_groups_spread(b, g, tg_partition_starts(b, merged));
        if (g->ids) starts = unless_k(b, starts, below_k(b, g->ids, 0), -0x1p62);
        g->ids = tg_partition_runs(b, p, starts, NULL);
        g->runs = (tg_partition){0};
        p = merged;
    }
    g->partitions[g->depth++] = p;
    g->count = p.total;
}

static void descend(tg_builder *b, tg_groups *g, tg_node *x, uint32_t axes) {
    for (axes >>= 1; tg_is_ragged(x); x = x->in[TG_VALUES], axes >>= 1)
        (axes & 1 ? reduce_level : keep_level)(b, g, tg_partition_of(b, x));
    g->inner_axes = axes << 1;
}

/* To reduce axis 0 is to reduce the one row that holds all. */
tg_groups tg_groups_along(tg_builder *b, tg_node *x, uint32_t axes) {
    tg_groups g = {.count = tg_row_count(b, x)};
    uint32_t outer_axes = tg_all_axes(tg_ragged_rank(x) + 1);
    if ((axes & outer_axes) == outer_axes) return (tg_groups){.inner_axes = axes >> tg_ragged_rank(x)};
    if (axes & 1) {
        g.runs = tg_partition_uniform(b, tg_fixed_size(b, 1), g.count);
        g.count = tg_fixed_size(b, 1);
    }
    descend(b, &g, x, axes);
    return g;
}

tg_groups tg_groups_of_rows(tg_builder *b, tg_node *x, tg_node *ids, tg_size count) {
    tg_groups g = {.ids = ids, .count = count};
    descend(b, &g, x, 0);
    return g;
}

tg_node *tg_groups_reduce(tg_builder *b, const tg_groups *g, tg_primitive reduction, tg_node *values) {
    values = tg_compose_reduce(b, reduction, values, g->inner_axes, true);
    if (g->ids) return tg_compose_segments(b, tg_reduction_combiner(reduction), values, g->ids, g->count);
    return g->runs.splits ? tg_build_segment_reduce(b, reduction, values, g->runs.splits) : values;
}

tg_node *tg_groups_spread(tg_builder *b, const tg_groups *g, tg_node *reduced) {
    if (g->ids) return tg_build_gather(b, reduced, g->ids, 0, 0);
    return g->runs.splits ? tg_partition_spread(b, g->runs, reduced) : reduced;
}

tg_node *tg_groups_lengths(tg_builder *b, const tg_groups *g) {
    if (!g->ids) return tg_partition_lengths(b, g->runs);
    return tg_compose_segments(b, TG_OP_ADD, tg_compose_full(b, &g->ids->type.shape, TG_I64, 1), g->ids, g->count);
}

tg_node *tg_groups_partition(tg_builder *b, const tg_groups *g, tg_node *reduced) {
    tg_node *x = tg_compose_squeeze(b, reduced, g->inner_axes);
    for (int i = g->depth - 1; i >= 0; i--) x = tg_partition_values(b, g->partitions[i], x);
    return x;
}

tg_node *tg_groups_result(tg_builder *b, const tg_groups *g, tg_node *reduced, uint32_t axes, bool keepdims) {
    tg_node *x = tg_groups_partition(b, g, reduced);
    if (axes & 1 && g->depth) x = x->in[TG_VALUES];
    for (int axis = 0; keepdims && axis < TG_MAX_RANK; axis++)
        if (axes >> axis & 1) x = tg_compose_new_axis(b, x, axis);
    return x;
}
