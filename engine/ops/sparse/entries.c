#include "engine/ops/sparse/entries.h"

#include "engine/ops/selection.h"
#include "ir/flow.h"

static _Noreturn void refuse_layout(tg_builder *b, const tg_node *x, const char *what, const char *layout) {
    tg_reject(b, "%s must be %s, not %s", what, layout, tg_describe(b, x));
}

tg_shape tg_sparse_shape(tg_builder *b, const tg_node *x, const char *what) {
    if (!tg_is_sparse(x)) refuse_layout(b, x, what, "sparse");
    int rank;
    const tg_size *dims = tg_known_elements(b, x->in[TG_DENSE_SHAPE], "the dense shape", &rank);
    tg_shape shape = tg_checked_shape(b, rank, dims);
    return tg_merged_shape(b, &shape);
}

tg_node *tg_expect_dense(tg_builder *b, tg_node *x, const char *what) {
    if (x && tg_layout_of(x) != TG_DENSE) refuse_layout(b, x, what, "dense");
    return x;
}

void tg_require_same_dims(tg_builder *b, const tg_shape *x, const tg_shape *y) {
    if (x->rank != y->rank) tg_reject(b, "the ranks %d and %d differ", x->rank, y->rank);
    for (int axis = 0; axis < x->rank; axis++)
        tg_require(b, x->dims[axis], TG_EQUAL, y->dims[axis], "the sizes %S and %S of axis %d differ", x->dims[axis],
                   y->dims[axis], axis);
}

tg_entries tg_entries_from_parts(tg_builder *b, tg_node *indices, tg_node *values, const tg_shape *shape) {
    tg_entries e = {.values = values, .shape = *shape};
    for (int axis = 0; axis < shape->rank; axis++) e.columns[axis] = tg_compose_at(b, indices, 1, axis);
    return e;
}

tg_entries tg_unchecked_entries(tg_builder *b, const tg_node *x, const char *what) {
    tg_shape shape = tg_sparse_shape(b, x, what);
    return tg_entries_from_parts(b, x->in[TG_INDICES], x->in[TG_VALUES], &shape);
}

void tg_check_entries(tg_builder *b, const tg_entries *e) {
    for (int axis = 0; axis < e->shape.rank; axis++)
        tg_checked_integers(b, e->columns[axis], tg_arena_printf(&b->module->arena, "the indices along axis %d", axis),
                            tg_fixed_size(b, 0), e->shape.dims[axis]);
}

tg_entries tg_entries_of(tg_builder *b, const tg_node *x, const char *what) {
    tg_entries e = tg_unchecked_entries(b, x, what);
    tg_check_entries(b, &e);
    return e;
}

tg_node *tg_aligned_values(tg_builder *b, tg_node *x, tg_node *like, const char *what) {
    if (tg_layout_of(x) != tg_layout_of(like) || tg_ragged_rank(x) != tg_ragged_rank(like))
        tg_reject(b, "%s must be laid out as %s is, and is %s", what, tg_describe(b, like), tg_describe(b, x));
    if (tg_is_ragged(x)) tg_require_same_rows(b, x, like, tg_ragged_rank(x));
    tg_require_shape(b, tg_flat_values(x), what, &like->type.shape);
    if (tg_is_sparse(x)) {
        tg_shape shape = tg_sparse_shape(b, x, what), wanted = tg_sparse_shape(b, like, "the other");
        tg_require_same_dims(b, &shape, &wanted);
        if (x->in[TG_INDICES] != like->in[TG_INDICES])
            tg_build_check(
                b, tg_build_reduce(b, TG_OP_REDUCE_MIN, is_equal(b, x->in[TG_INDICES], like->in[TG_INDICES]), 1U << 1),
                NULL, "the sparse tensors differ in index {}", 0, NULL);
    }
    return tg_flat_values(x);
}

tg_node *tg_compose_sparse(tg_builder *b, const tg_entries *e) {
    int rank = e->shape.rank;
    tg_node *indices =
        rank ? tg_compose_stack(b, rank, e->columns, 1)
             : tg_compose_full(b, &(tg_shape){2, {tg_dim_of(e->values, 0), tg_fixed_size(b, 0)}}, TG_I64, 0);
    return tg_build_sparse(b, indices, e->values, tg_build_sizes(b, rank, e->shape.dims));
}

tg_node *tg_compose_filled(tg_builder *b, const tg_entries *e, tg_node *fill) {
    tg_node *flat = tg_build_broadcast(b, fill, &(tg_shape){1, {tg_shape_elements(&b->module->sizes, &e->shape)}});
    return tg_build_reshape(b, tg_build_scatter(b, TG_REPLACE, flat, tg_entry_keys(b, e), e->values), &e->shape);
}

tg_node *tg_entry_keys(tg_builder *b, const tg_entries *e) {
    if (e->shape.rank == 0) return tg_compose_full(b, &e->values->type.shape, TG_I64, 0);
    tg_node *keys = e->columns[0];
    for (int axis = 1; axis < e->shape.rank; axis++)
        keys = add(b, mul(b, keys, tg_build_size(b, e->shape.dims[axis])), e->columns[axis]);
    tg_size limit = tg_shape_elements(&b->module->sizes, &e->shape);
    if (e->shape.rank > 1)
        tg_require(b, limit, TG_AT_MOST, tg_fixed_size(b, INT64_MAX - 1), "the dense shape has too many elements");
    return keys;
}

void tg_place_entries(tg_builder *b, tg_entries *e, tg_node *keys) {
    for (int axis = e->shape.rank - 1; axis > 0; axis--) {
        tg_node *dim = tg_build_size(b, e->shape.dims[axis]), *outer = over(b, keys, dim);
        e->columns[axis] = sub(b, keys, mul(b, outer, dim));
        keys = outer;
    }
    e->columns[0] = keys;
}

tg_entries tg_drop_axes(tg_builder *b, const tg_entries *e, uint32_t axes, bool keepdims) {
    tg_entries rest = {.values = e->values};
    for (int axis = 0; axis < e->shape.rank; axis++) {
        bool is_dropped = axes >> axis & 1;
        if (is_dropped && !keepdims) continue;
        rest.columns[rest.shape.rank] =
            is_dropped ? tg_compose_full(b, &e->values->type.shape, TG_I64, 0) : e->columns[axis];
        rest.shape.dims[rest.shape.rank++] = is_dropped ? tg_fixed_size(b, 1) : e->shape.dims[axis];
    }
    return rest;
}

tg_entries tg_entries_at(tg_builder *b, const tg_entries *e, tg_node *positions) {
    tg_entries chosen = {.values = tg_build_gather(b, e->values, positions, 0, 0), .shape = e->shape};
    for (int axis = 0; axis < e->shape.rank; axis++)
        chosen.columns[axis] = tg_build_gather(b, e->columns[axis], positions, 0, 0);
    return chosen;
}

tg_entries tg_entries_where(tg_builder *b, const tg_entries *e, tg_node *mask) {
    return tg_entries_at(b, e, tg_compose_true_positions(b, mask));
}

tg_entries tg_join_entries(tg_builder *b, int count, const tg_entries *lists) {
    tg_entries joined = {.shape = lists[0].shape};
    tg_node **parts = TG_NEW(&b->module->arena, tg_node *, count);
    for (int i = 0; i < count; i++) parts[i] = lists[i].values;
    joined.values = tg_build_concat(b, count, parts, 0);
    for (int axis = 0; axis < joined.shape.rank; axis++) {
        for (int i = 0; i < count; i++) parts[i] = lists[i].columns[axis];
        joined.columns[axis] = tg_build_concat(b, count, parts, 0);
    }
    return joined;
}

tg_entries tg_ordered_entries(tg_builder *b, const tg_entries *e) {
    return tg_entries_at(b, e, tg_compose_order(b, tg_entry_keys(b, e)));
}

tg_node *tg_compose_all(tg_builder *b, tg_node *mask) { return tg_build_reduce(b, TG_OP_REDUCE_MIN, mask, 1); }

tg_node *tg_previous_keys(tg_builder *b, tg_node *keys) { return tg_compose_delay(b, keys, 0, like(b, keys, -1)); }

static tg_nodes keep_order(tg_builder *b, void *keys, tg_node *const *arguments) {
    (void)arguments;
    tg_node *order = tg_compose_counting(b, tg_dim_of(keys, 0));
    return tg_nodes_of(b, 1, &order);
}

static tg_nodes sort_keys(tg_builder *b, void *keys, tg_node *const *arguments) {
    (void)arguments;
    tg_node *order = tg_build_argsort(b, keys, false, tg_dim_of(keys, 0));
    return tg_nodes_of(b, 1, &order);
}

tg_node *tg_compose_order(tg_builder *b, tg_node *keys) {
    tg_node *is_ordered = tg_compose_all(b, at_most(b, tg_previous_keys(b, keys), keys));
    return tg_flow_cond(b, is_ordered, keep_order, sort_keys, keys).items[0];
}

tg_partition tg_partition_ordered_rows(tg_builder *b, tg_node *rows, tg_size count) {
    return (tg_partition){tg_build_segment_splits(b, rows, count), tg_dim_of(rows, 0), NULL};
}

tg_runs tg_find_runs(tg_builder *b, tg_node *keys) {
    tg_node *order = tg_compose_order(b, keys), *ordered = tg_build_gather(b, keys, order, 0, 0);
    tg_node *starts = tg_compose_true_positions(b, is_less(b, tg_previous_keys(b, ordered), ordered));
    tg_size none = tg_fixed_size(b, 0), one = tg_fixed_size(b, 1);
    tg_node *splits = tg_compose_pad(b, starts, &none, &one, tg_build_size(b, tg_dim_of(keys, 0)));
    return (tg_runs){order, {splits, tg_dim_of(keys, 0), NULL}, tg_build_gather(b, order, starts, 0, 0)};
}

tg_entries tg_reduce_runs(tg_builder *b, tg_primitive reduction, const tg_entries *e, const tg_runs *runs) {
    tg_entries reduced = tg_entries_at(b, e, runs->firsts);
    reduced.values =
        tg_build_segment_reduce(b, reduction, tg_build_gather(b, e->values, runs->order, 0, 0), runs->partition.splits);
    return reduced;
}
