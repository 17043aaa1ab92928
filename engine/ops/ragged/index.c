/* Python's indexing on ragged values, and the other ops that pick along axes or change their number. */
#include "engine/ops/formula.h"
#include "engine/ops/ragged.h"
#include "engine/ops/subscript.h"

/* Indices without an ellipsis, and the axis that the first stands for, as the user counts. */
typedef struct keys {
    const tg_term *items;
    int count, axis;
} keys;

static const tg_term open_bounds[] = {{.kind = TG_TERM_NONE}, {.kind = TG_TERM_NONE}, {.kind = TG_TERM_NONE}};
static const tg_term whole_axis = {.kind = TG_TERM_SLICE, .count = 3, .items = open_bounds};

static keys after_first(keys k) { return (keys){k.items + 1, k.count - 1, k.axis + (k.items->kind != TG_TERM_NONE)}; }

static bool is_whole(const tg_term *slice) {
    for (int i = 0; i < slice->count; i++)
        if (slice->items[i].kind != TG_TERM_NONE) return false;
    return true;
}

static tg_node *index_dense(tg_builder *b, tg_node *x, keys k, bool skips_rows) {
    tg_term *items = TG_NEW(&b->module->arena, tg_term, k.count + 1);
    items[0] = whole_axis;
    for (int i = 0; i < k.count; i++) items[i + skips_rows] = k.items[i];
    return tg_compose_index(b, x, &(tg_term){.kind = TG_TERM_LIST, .count = k.count + skips_rows, .items = items});
}

static tg_node *checked_position(tg_builder *b, keys k, tg_size dim) {
    const char *outside = "index %S is out of range for axis %d, of size %S";
    tg_sizes *sizes = &b->module->sizes;
    tg_size index = tg_index_size(b, k.items), last = tg_size_sub(sizes, dim, tg_fixed_size(b, 1));
    tg_require(b, tg_size_sub(sizes, tg_fixed_size(b, 0), dim), TG_AT_MOST, index, outside, index, k.axis, dim);
    tg_require(b, index, TG_AT_MOST, last, outside, index, k.axis, dim);
    tg_node *position = tg_build_size(b, index);
    return pick(b, below_k(b, position, 0), add(b, position, tg_build_size(b, dim)), position);
}

static tg_node *clamp(tg_builder *b, tg_node *x, tg_node *lowest, tg_node *highest) {
    return tg_build_binary(b, TG_OP_MIN, tg_build_binary(b, TG_OP_MAX, x, lowest), highest);
}

/* Cut to what no axis reaches, so that arithmetic on it does not overflow. NULL if it was left out. */
static tg_node *slice_part(tg_builder *b, const tg_term *slice, int part) {
    tg_size size = tg_index_size(b, &slice->items[part]);
    if (!size) return NULL;
    tg_node *x = tg_build_size(b, size), *least = like(b, x, -0x1p61);
    return clamp(b, x, least, like(b, x, 0x1p61));
}

/* Python's rules for a slice, on every row's length at once. */
static tg_node *slice_rows(tg_builder *b, tg_node *x, keys k) {
    tg_partition from = tg_partition_of(b, x);
    tg_node *lengths = tg_partition_lengths(b, from), *step = slice_part(b, k.items, 2), *bounds[2];
    if (step)
        tg_build_check(b, tg_compose_with_scalar(b, TG_OP_NE, step, 0), NULL, "the step of a slice is 0", 0, NULL);
    tg_node *signed_step = step ? step : like(b, lengths, 1), *is_backward = below_k(b, signed_step, 0);
    tg_node *lowest = negated(b, tg_build_cast(b, is_backward, TG_I64)), *highest = add(b, lengths, lowest);
    for (int i = 0; i < TG_COUNT(bounds); i++) {
        tg_node *given = slice_part(b, k.items, i);
        bounds[i] = given ? clamp(b, pick(b, below_k(b, given, 0), add(b, given, lengths), given), lowest, highest)
                          : pick(b, is_backward, i ? lowest : highest, i ? highest : lowest);
    }
    tg_node *span = sub(b, bounds[1], bounds[0]), *stride = abs_of(b, signed_step);
    span = tg_compose_with_scalar(b, TG_OP_MAX, pick(b, is_backward, negated(b, span), span), 0);
    tg_partition to;
    if (from.length) {
        tg_node *kept = tg_compose_index(b, tg_compose_counting(b, from.length), k.items);
        to = tg_partition_uniform(b, tg_partition_rows(b, from), tg_dim_of(kept, 0));
    } else {
        to = tg_partition_from_lengths(b, step ? over(b, add(b, span, add_k(b, stride, -1)), stride) : span);
    }
    tg_node *positions = tg_partition_runs(b, to, add(b, tg_partition_starts(b, from), bounds[0]), step);
    return tg_partition_values(b, to, tg_compose_gather_rows(b, x->in[TG_VALUES], positions));
}

/* The keys start at axis 1. */
static tg_node *index_within_rows(tg_builder *b, tg_node *x, keys k) {
    if (k.count == 0) return x;
    if (!tg_is_ragged(x)) return index_dense(b, x, k, true);
    if (k.items->kind == TG_TERM_NONE) return tg_compose_new_axis(b, index_within_rows(b, x, after_first(k)), 1);
    if (k.items->kind == TG_TERM_SLICE) {
        if (!is_whole(k.items)) x = slice_rows(b, x, k);
        tg_node *values = index_within_rows(b, x->in[TG_VALUES], after_first(k));
        return tg_partition_values(b, tg_partition_of(b, x), values);
    }
    tg_partition p = tg_partition_of(b, x);
    if (!p.length) tg_reject(b, "cannot take one position of axis %d, which is ragged: slice it, or gather", k.axis);
    tg_node *position = checked_position(b, k, p.length);
    tg_node *values = tg_compose_gather_rows(b, x->in[TG_VALUES], add(b, tg_partition_starts(b, p), position));
    return index_within_rows(b, values, after_first(k));
}

static tg_node *index_rows(tg_builder *b, tg_node *x, keys k) {
    if (k.count == 0) return x;
    if (!tg_is_ragged(x)) return index_dense(b, x, k, false);
    tg_size rows = tg_row_count(b, x);
    if (k.items->kind == TG_TERM_NONE) {
        tg_node *inner = tg_compose_new_axis(b, index_rows(b, x, after_first(k)), 0);
        return tg_full_rank(inner) > 1 ? tg_compose_as_ragged(b, inner, 1) : inner;
    }
    if (k.items->kind != TG_TERM_SLICE)
        return index_rows(b, tg_compose_gather_rows(b, x, checked_position(b, k, rows)), after_first(k));
    if (!is_whole(k.items))
        x = tg_compose_gather_rows(b, x, tg_compose_index(b, tg_compose_counting(b, rows), k.items));
    return index_within_rows(b, x, after_first(k));
}

static keys without_ellipsis(tg_builder *b, const tg_node *x, const tg_term *indices) {
    bool is_list = indices->kind == TG_TERM_LIST;
    const tg_term *given = is_list ? indices->items : indices;
    int count = is_list ? indices->count : 1, named = 0, ellipses = 0;
    for (int i = 0; i < count; i++) {
        ellipses += given[i].kind == TG_TERM_ELLIPSIS;
        named += given[i].kind != TG_TERM_ELLIPSIS && given[i].kind != TG_TERM_NONE;
    }
    if (ellipses > 1) tg_reject(b, "only one index may be an ellipsis");
    if (named > tg_full_rank(x) || count > TG_MOST_SUBSCRIPTS)
        tg_reject(b, "%d indices are too many for %s", count, tg_describe(b, x));
    TG_LIST(tg_term) items = {0};
    for (int i = 0; i < count; i++) {
        bool is_ellipsis = given[i].kind == TG_TERM_ELLIPSIS;
        for (int n = is_ellipsis ? tg_full_rank(x) - named : 1; n > 0; n--)
            TG_PUSH(&b->module->arena, &items, is_ellipsis ? whole_axis : given[i]);
    }
    return (keys){items.items, items.count, 0};
}

static tg_node *read_index(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *mask = tg_sole_mask(b, c->in[1].term);
    if (mask) return tg_compose_masked_slices(b, x, mask);
    return index_rows(b, x, without_ellipsis(b, x, c->in[1].term));
}

static tg_term size_term(tg_size size) { return (tg_term){.kind = size ? TG_TERM_SIZE : TG_TERM_NONE, .size = size}; }

static tg_node *slice_axis(tg_builder *b, tg_node *x, int axis, tg_slice_range range) {
    tg_term bounds[] = {size_term(range.begin), size_term(range.end), size_term(tg_fixed_size(b, range.step))};
    tg_term items[TG_MAX_RANK];
    for (int i = 0; i <= axis; i++) items[i] = whole_axis;
    items[axis].items = bounds;
    return index_rows(b, x, (keys){items, axis + 1, 0});
}

static tg_node *reverse(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    uint32_t axes = tg_resolve_axes(b, c->in[1].count, c->in[1].integers, tg_full_rank(x));
    for (int axis = 0; axis < tg_full_rank(x); axis++)
        if (axes >> axis & 1) x = slice_axis(b, x, axis, (tg_slice_range){.step = -1});
    return x;
}

/* The dense op settles the sizes of the parts, on a stand-in for the axis. */
static tg_node *split(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    int axis = tg_resolve_axis(b, c->in[2].integer, tg_full_rank(x));
    tg_size dim = tg_form_of(&b->module->sizes, x).type.shape.dims[axis], begin = tg_fixed_size(b, 0);
    if (!dim) tg_reject(b, "cannot split axis %d of %s, which is ragged", axis, tg_describe(b, x));
    c->in[0].node = tg_compose_counting(b, dim);
    c->in[2].integer = 0;
    c->op->build(b, c);
    for (int i = 0; i < c->results.count; i++) {
        tg_size end = tg_size_add(&b->module->sizes, begin, tg_dim_of(c->results.items[i], 0));
        c->results.items[i] = slice_axis(b, x, axis, (tg_slice_range){begin, end, 1});
        begin = end;
    }
    return NULL;
}

static tg_node *expand_dims(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    return tg_compose_new_axis(b, x, tg_resolve_axis(b, c->in[1].integer, tg_full_rank(x) + 1));
}

static tg_node *squeeze_axis(tg_builder *b, tg_node *x, int axis, int user_axis) {
    if (!tg_is_ragged(x)) return tg_compose_squeeze(b, x, 1U << axis);
    tg_partition p = tg_partition_of(b, x);
    if (axis > 1) return tg_partition_values(b, p, squeeze_axis(b, x->in[TG_VALUES], axis - 1, user_axis));
    tg_size rows = tg_row_count(b, x);
    if (axis == 0) {
        tg_require(b, rows, TG_EQUAL, tg_fixed_size(b, 1), "axis 0 has size %S, not 1", rows);
    } else {
        tg_node *lengths = tg_partition_lengths(b, p);
        tg_build_check(b, equals_k(b, lengths, 1), lengths,
                       tg_arena_printf(&b->module->arena, "along axis %d, row {} has {} values, not 1", user_axis), 0,
                       NULL);
        tg_require(b, p.total, TG_EQUAL, rows, "along axis %d, %S rows have %S values, not 1 each", user_axis, rows,
                   p.total);
    }
    return x->in[TG_VALUES];
}

static tg_node *squeeze(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    if (!c->in[1].present) tg_reject(b, "needs an axis for %s", tg_describe(b, x));
    uint32_t axes = tg_resolve_axes(b, c->in[1].count, c->in[1].integers, tg_full_rank(x));
    for (int axis = tg_full_rank(x) - 1; axis >= 0; axis--)
        if (axes >> axis & 1) x = squeeze_axis(b, x, axis, axis);
    return x;
}

const tg_overload tg_ragged_index_overloads[] = {
    {"index", TG_RAGGED, read_index},        {"reverse", TG_RAGGED, reverse}, {"split", TG_RAGGED, split},
    {"expand_dims", TG_RAGGED, expand_dims}, {"squeeze", TG_RAGGED, squeeze}, {0},
};
