/* Partitions, and the steps from one to the next. A uniform partition has splits like any other, but what can be had
 * from its length is, so it mostly costs what a dense axis does. */
#include "engine/ops/formula.h"
#include "engine/ops/ragged.h"
#include "engine/ops/selection.h"

tg_partition tg_partition_from_lengths(tg_builder *b, tg_node *lengths) {
    return (tg_partition){tg_compose_splits_from_lengths(b, lengths), tg_compose_total(b, lengths), NULL};
}

tg_partition tg_partition_uniform(tg_builder *b, tg_size rows, tg_size length) {
    tg_sizes *sizes = &b->module->sizes;
    tg_node *counter = tg_compose_counting(b, tg_size_add(sizes, rows, tg_fixed_size(b, 1)));
    return (tg_partition){mul(b, counter, tg_build_size(b, length)), tg_size_mul(sizes, rows, length), length};
}

tg_partition tg_partition_of(tg_builder *b, tg_node *x) {
    if (!tg_is_ragged(x)) return tg_partition_uniform(b, tg_row_count(b, x), tg_merged_size(b, tg_dim_of(x, 1)));
    tg_size length = tg_row_length(x);
    return (tg_partition){x->in[TG_ROW_SPLITS], tg_row_count(b, x->in[TG_VALUES]),
                          length ? tg_merged_size(b, length) : NULL};
}

tg_node *tg_partition_values(tg_builder *b, tg_partition p, tg_node *values) {
    return tg_build_ragged(b, values, p.splits, p.length);
}

tg_size tg_partition_rows(tg_builder *b, tg_partition p) {
    return tg_merged_size(b, tg_size_sub(&b->module->sizes, tg_dim_of(p.splits, 0), tg_fixed_size(b, 1)));
}

tg_node *tg_partition_starts(tg_builder *b, tg_partition p) {
    return tg_build_take(b, p.splits, 0, tg_fixed_size(b, 0), tg_partition_rows(b, p), 1);
}

tg_node *tg_partition_limits(tg_builder *b, tg_partition p) {
    return tg_build_take(b, p.splits, 0, tg_fixed_size(b, 1), tg_partition_rows(b, p), 1);
}

tg_node *tg_partition_lengths(tg_builder *b, tg_partition p) {
    tg_node *starts = tg_partition_starts(b, p);
    return sub(b, tg_partition_limits(b, p), starts);
}

tg_node *tg_partition_row_ids(tg_builder *b, tg_partition p) {
    return tg_partition_spread(b, p, tg_compose_counting(b, tg_partition_rows(b, p)));
}

tg_node *tg_partition_places(tg_builder *b, tg_partition p) {
    tg_node *starts = tg_partition_spread(b, p, tg_partition_starts(b, p));
    return sub(b, tg_compose_counting(b, p.total), starts);
}

tg_node *tg_partition_spread(tg_builder *b, tg_partition p, tg_node *x) {
    if (p.length && tg_size_is(p.length, 1)) return x;
    if (tg_is_ragged(x)) return tg_compose_gather_rows(b, x, tg_partition_row_ids(b, p));
    return tg_build_expand(b, x, p.splits, p.total);
}

/* What does not depend on the place is worked out once for each row. */
tg_node *tg_partition_runs(tg_builder *b, tg_partition p, tg_node *starts, tg_node *step) {
    tg_node *own = tg_partition_starts(b, p), *counter = tg_compose_counting(b, p.total);
    if (step) {
        own = mul(b, own, step);
        counter = mul(b, counter, step);
    }
    return add(b, tg_partition_spread(b, p, sub(b, starts, own)), counter);
}

static bool is_same_value(const tg_node *x, const tg_node *y) {
    return x == y || (x->op == TG_OP_CONSTANT && y->op == TG_OP_CONSTANT && x->tensor == y->tensor);
}

static void require_row_count(tg_builder *b, tg_size rows, tg_size other) {
    tg_require(b, rows, TG_EQUAL, other, "one operand has %S rows, and another %S", rows, other);
}

tg_partition tg_partition_match(tg_builder *b, tg_partition p, tg_partition q, int axis) {
    require_row_count(b, tg_partition_rows(b, p), tg_partition_rows(b, q));
    if (p.length && q.length) {
        tg_require(b, p.length, TG_EQUAL, q.length, "along axis %d, one operand has size %S and another %S", axis,
                   p.length, q.length);
    } else if (!is_same_value(p.splits, q.splits)) {
        tg_node *lengths = tg_partition_lengths(b, p);
        const char *message = "along axis %d, row {} has {} values in one operand, and not in another";
        tg_build_check(b, is_equal(b, lengths, tg_partition_lengths(b, q)), lengths,
                       tg_arena_printf(&b->module->arena, message, axis), 0, NULL);
    }
    tg_require(b, p.total, TG_EQUAL, q.total,
               "the rows along axis %d differ: they hold %S values in one operand, and %S in another", axis, p.total,
               q.total);
    if (q.length && !p.length) p = q;
    p.total = tg_merged_size(b, p.total);
    return p;
}

tg_partition tg_partition_join(tg_builder *b, tg_partition outer, tg_partition inner) {
    tg_size length = outer.length && inner.length ? tg_size_mul(&b->module->sizes, outer.length, inner.length) : NULL;
    return (tg_partition){tg_build_gather(b, inner.splits, outer.splits, 0, 0), inner.total, length};
}

int tg_ragged_rank(const tg_node *x) {
    int count = 0;
    for (; tg_is_ragged(x); x = x->in[TG_VALUES]) count++;
    return count;
}

const char *tg_describe(tg_builder *b, const tg_node *x) {
    tg_form form = tg_form_of(&b->module->sizes, x);
    return tg_form_string(&b->module->arena, &form);
}

void tg_expect_rows(tg_builder *b, const tg_node *x, const char *what, int least_rank) {
    if (tg_is_sparse(x)) tg_reject(b, "%s must be dense or ragged, not %s", what, tg_describe(b, x));
    if (tg_full_rank(x) < least_rank)
        tg_reject(b, "%s must have rank %d or more, not be %s", what, least_rank, tg_describe(b, x));
}

tg_node *tg_compose_joined_rows(tg_builder *b, tg_node *x) {
    return tg_is_ragged(x) ? x->in[TG_VALUES] : tg_compose_merge_axes(b, x, 0, 2);
}

tg_node *tg_compose_as_ragged(tg_builder *b, tg_node *x, int ragged_rank) {
    if (tg_ragged_rank(x) >= ragged_rank) return x;
    tg_partition p = tg_partition_of(b, x);
    return tg_partition_values(b, p, tg_compose_as_ragged(b, tg_compose_joined_rows(b, x), ragged_rank - 1));
}

/* For a vector of rows. */
static tg_node *gather_listed_rows(tg_builder *b, tg_node *x, tg_node *rows) {
    tg_partition from = tg_partition_of(b, x);
    tg_node *starts = tg_build_gather(b, from.splits, rows, 0, 0);
    tg_partition to;
    if (from.length) {
        to = tg_partition_uniform(b, tg_row_count(b, rows), from.length);
    } else {
        tg_node *lengths = sub(b, tg_build_gather(b, from.splits, add_k(b, rows, 1), 0, 0), starts);
        to = tg_partition_from_lengths(b, tg_compose_with_scalar(b, TG_OP_MAX, lengths, 0));
    }
    tg_node *positions = tg_partition_runs(b, to, starts, NULL);
    return tg_partition_values(b, to, tg_compose_gather_rows(b, x->in[TG_VALUES], positions));
}

tg_node *tg_compose_gather_rows(tg_builder *b, tg_node *x, tg_node *rows) {
    if (!tg_is_ragged(x) && !tg_is_ragged(rows)) return tg_build_gather(b, x, rows, 0, 0);
    if (tg_full_rank(rows) == 0) return gather_listed_rows(b, x, tg_compose_flatten(b, rows))->in[TG_VALUES];
    if (tg_full_rank(rows) == 1) return gather_listed_rows(b, x, rows);
    tg_partition p = tg_partition_of(b, rows);
    return tg_partition_values(b, p, tg_compose_gather_rows(b, x, tg_compose_joined_rows(b, rows)));
}

tg_node *tg_compose_new_axis(tg_builder *b, tg_node *x, int axis) {
    if (!tg_is_ragged(x)) return tg_compose_expand_dims(b, x, 1U << axis);
    if (axis > 1)
        return tg_build_ragged(b, tg_compose_new_axis(b, x->in[TG_VALUES], axis - 1), x->in[TG_ROW_SPLITS],
                               tg_row_length(x));
    tg_size rows = tg_row_count(b, x), one = tg_fixed_size(b, 1);
    return tg_build_uniform_rows(b, x, axis ? rows : one, axis ? one : rows);
}

void tg_require_same_rows(tg_builder *b, tg_node *x, tg_node *y, int depth) {
    require_row_count(b, tg_row_count(b, x), tg_row_count(b, y));
    for (int axis = 1; axis <= depth; axis++) {
        tg_partition p = tg_partition_of(b, x);
        tg_partition_match(b, p, tg_partition_of(b, y), axis);
        x = tg_compose_joined_rows(b, x);
        y = tg_compose_joined_rows(b, y);
    }
}

void tg_require_same_partitions(tg_builder *b, tg_node *x, tg_node *y) {
    if (tg_ragged_rank(x) != tg_ragged_rank(y))
        tg_reject(b, "%s and %s differ in their ragged axes", tg_describe(b, x), tg_describe(b, y));
    tg_require_same_rows(b, x, y, tg_ragged_rank(x));
}

tg_node *tg_compose_merge_dims(tg_builder *b, tg_node *x, int outer, int inner) {
    if (outer == inner) return x;
    if (!tg_is_ragged(x)) return tg_compose_merge_axes(b, x, outer, inner + 1);
    tg_node *values = x->in[TG_VALUES];
    if (outer == 0) return tg_compose_merge_dims(b, values, 0, inner - 1);
    tg_partition p = tg_partition_of(b, x);
    if (outer > 1) return tg_partition_values(b, p, tg_compose_merge_dims(b, values, outer - 1, inner - 1));
    for (; inner > 1; inner--, values = tg_compose_joined_rows(b, values))
        p = tg_partition_join(b, p, tg_partition_of(b, values));
    return tg_partition_values(b, p, values);
}

void tg_compose_flat_keys(tg_builder *b, tg_node **x, tg_node **keys, const char *what) {
    tg_expect_rows(b, *keys, what, 0);
    int rank = tg_full_rank(*keys);
    tg_expect_rows(b, *x, "the data", rank);
    if (rank > 0) tg_require_same_rows(b, *x, *keys, rank - 1);
    *x = rank ? tg_compose_merge_dims(b, *x, 0, rank - 1) : tg_compose_new_axis(b, *x, 0);
    *keys = tg_compose_flatten(b, tg_flat_values(*keys));
}

tg_size tg_bounding_size(tg_builder *b, tg_node *x, int axis) {
    tg_size known = tg_form_of(&b->module->sizes, x).type.shape.dims[axis];
    if (known) return known;
    for (; axis > 1; axis--) x = x->in[TG_VALUES];
    tg_node *longest = tg_build_reduce(b, TG_OP_REDUCE_MAX, tg_partition_lengths(b, tg_partition_of(b, x)), 1);
    return tg_build_bind_count(b, tg_compose_with_scalar(b, TG_OP_MAX, longest, 0));
}

tg_node *tg_ragged_integers(tg_builder *b, tg_node *x, const char *what) {
    if (tg_layout_of(x) != TG_DENSE) tg_reject(b, "%s must be dense, not %s", what, tg_describe(b, x));
    if (tg_shape_static_elements(&x->type.shape) != 0) tg_expect_integers(b, x, what);
    return tg_build_cast(b, x, TG_I64);
}
