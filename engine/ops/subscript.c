/* Python's indexing. Its rules for bounds are worked out on symbolic sizes, so they cost a program a few scalar
 * operations and its kernels nothing. */
#include "engine/ops/subscript.h"

#include "engine/arguments.h"
#include "engine/ops/ragged.h"
#include "engine/ops/selection.h"
#include "engine/typed.h"

/* No axis is this long, so a bound or a step beyond it can be cut to it, and arithmetic on it does not overflow. */
#define BEYOND_ANY_AXIS (INT64_C(1) << 61)

/* One for each axis of the input, one for each of the result, and an ellipsis. */

typedef struct entry {
    enum { RANGE, POSITION, ELLIPSIS, NEW_AXIS } kind;
    tg_size begin, end, step; /* NULL where left out. A position has only the first. */
} entry;

typedef struct entries {
    int count;
    entry items[TG_MOST_SUBSCRIPTS];
} entries;

/* The part of a tensor that entries pick: along each axis, `counts` elements. */
typedef struct part {
    tg_size starts[TG_MAX_RANK], steps[TG_MAX_RANK];
    tg_shape counts;
    tg_shape shape; /* as the user sees it: with the new axes, and without those of positions */
} part;

/* A negative index counts from the end. */
static tg_size from_start(tg_builder *b, tg_size index, tg_size dim) {
    tg_sizes *sizes = &b->module->sizes;
    if (index->lowest >= 0) return index;
    tg_size wrapped = tg_size_add(sizes, index, dim);
    return index->highest < 0 ? wrapped
                              : tg_size_select(sizes, tg_size_min(sizes, index, tg_fixed_size(b, 0)), index, wrapped);
}

static tg_size clamp_bound(tg_builder *b, tg_size bound, tg_size dim, tg_size lowest, tg_size highest) {
    if (bound->lowest >= BEYOND_ANY_AXIS) return highest;
    if (bound->highest <= -BEYOND_ANY_AXIS) return lowest;
    tg_sizes *sizes = &b->module->sizes;
    return tg_size_min(sizes, tg_size_max(sizes, from_start(b, bound, dim), lowest), highest);
}

static tg_size by_direction(tg_builder *b, tg_size step, tg_size if_forward, tg_size if_backward) {
    tg_sizes *sizes = &b->module->sizes;
    return tg_size_select(sizes, tg_size_max(sizes, step, tg_fixed_size(b, 0)), if_backward, if_forward);
}

static void pick_range(tg_builder *b, part *p, int axis, entry range) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size zero = tg_fixed_size(b, 0), one = tg_fixed_size(b, 1), step = range.step ? range.step : one;
    if (tg_size_is_constant(step))
        step = tg_fixed_size(b, tg_max(-BEYOND_ANY_AXIS, tg_min(step->value, BEYOND_ANY_AXIS)));
    tg_size stride = tg_size_max(sizes, step, tg_size_sub(sizes, zero, step));
    tg_require(b, one, TG_AT_MOST, stride, "the step along axis %d is 0", axis);

    tg_size dim = p->counts.dims[axis];
    tg_size lowest = by_direction(b, step, zero, tg_fixed_size(b, -1)), highest = tg_size_add(sizes, dim, lowest);
    tg_size begin =
        range.begin ? clamp_bound(b, range.begin, dim, lowest, highest) : by_direction(b, step, lowest, highest);
    tg_size end = range.end ? clamp_bound(b, range.end, dim, lowest, highest) : by_direction(b, step, highest, lowest);
    tg_size span = by_direction(b, step, tg_size_sub(sizes, end, begin), tg_size_sub(sizes, begin, end));
    p->starts[axis] = begin;
    p->steps[axis] = step;
    p->counts.dims[axis] = tg_size_ceil_div(sizes, tg_size_max(sizes, span, zero), tg_size_max(sizes, stride, one));
}

static void pick_position(tg_builder *b, const tg_node *x, part *p, int axis, tg_size index) {
    const char *outside = "index %S is out of range for axis %d of %T";
    tg_size dim = tg_dim_of(x, axis), start = from_start(b, index, dim), one = tg_fixed_size(b, 1);
    tg_require(b, tg_fixed_size(b, 0), TG_AT_MOST, start, outside, index, axis, &x->type);
    tg_require(b, start, TG_AT_MOST, tg_size_sub(&b->module->sizes, dim, one), outside, index, axis, &x->type);
    p->starts[axis] = start;
    p->steps[axis] = p->counts.dims[axis] = one;
}

static _Noreturn void fail_too_many(tg_builder *b, const tg_node *x, int count) {
    tg_reject(b, "%d indices are too many for %T", count, &x->type);
}

/* How many axes an ellipsis stands for. */
static int count_unnamed_axes(tg_builder *b, const tg_node *x, const entries *list) {
    int named = 0, ellipses = 0;
    for (const entry *e = list->items; e < list->items + list->count; e++) {
        named += e->kind == RANGE || e->kind == POSITION;
        ellipses += e->kind == ELLIPSIS;
    }
    if (ellipses > 1) tg_reject(b, "only one index may be an ellipsis");
    if (named > tg_rank_of(x)) fail_too_many(b, x, named);
    return tg_rank_of(x) - named;
}

/* Each of these takes the next axes of the input, and returns the one that follows. */
static int append_range(tg_builder *b, part *p, int axis, entry range) {
    pick_range(b, p, axis, range);
    tg_shape_append(&b->module->sizes, &p->shape, p->counts.dims[axis]);
    return axis + 1;
}

static int append_whole(tg_builder *b, part *p, int axis, int count) {
    while (count-- > 0) axis = append_range(b, p, axis, (entry){.kind = RANGE});
    return axis;
}

static part find_part(tg_builder *b, const tg_node *x, const entries *list) {
    part p = {.counts = x->type.shape};
    int axis = 0, unnamed = count_unnamed_axes(b, x, list);
    for (const entry *e = list->items; e < list->items + list->count; e++) {
        switch (e->kind) {
        case RANGE: axis = append_range(b, &p, axis, *e); break;
        case POSITION: pick_position(b, x, &p, axis++, e->begin); break;
        case ELLIPSIS: axis = append_whole(b, &p, axis, unnamed); break;
        case NEW_AXIS: tg_shape_append(&b->module->sizes, &p.shape, tg_fixed_size(b, 1)); break;
        }
    }
    append_whole(b, &p, axis, tg_rank_of(x) - axis);
    return p;
}

static tg_node *positions_along(tg_builder *b, const part *p, int axis) {
    tg_node *counter = tg_compose_counting(b, p->counts.dims[axis]);
    tg_node *offsets = tg_build_binary(b, TG_OP_MUL, counter, tg_build_size(b, p->steps[axis]));
    return tg_build_binary(b, TG_OP_ADD, offsets, tg_build_size(b, p->starts[axis]));
}

/* A slice has constant steps, so an axis with any other is gathered. */
static tg_node *read_part(tg_builder *b, tg_node *x, const entries *list) {
    part p = find_part(b, x, list);
    int64_t steps[TG_MAX_RANK] = {0};
    for (int axis = 0; axis < p.counts.rank; axis++) {
        bool is_view = tg_size_is_constant(p.steps[axis]);
        steps[axis] = is_view ? p.steps[axis]->value : 1;
        if (is_view) continue;
        x = tg_build_gather(b, x, positions_along(b, &p, axis), axis, 0);
        p.starts[axis] = tg_fixed_size(b, 0);
    }
    return tg_build_reshape(b, tg_build_slice(b, x, p.starts, steps, &p.counts), &p.shape);
}

tg_node *tg_compose_slice(tg_builder *b, tg_node *x, const tg_slice_range *ranges) {
    entries list = {.count = tg_rank_of(x)};
    for (int axis = 0; axis < list.count; axis++)
        list.items[axis] = (entry){RANGE, ranges[axis].begin, ranges[axis].end, tg_fixed_size(b, ranges[axis].step)};
    return read_part(b, x, &list);
}

tg_size tg_index_size(tg_builder *b, const tg_term *term) {
    if (term->kind == TG_TERM_NONE) return NULL;
    if (term->kind == TG_TERM_SIZE) return term->size;
    if (term->kind == TG_TERM_NATURAL) return tg_fixed_size(b, INT64_MAX);
    tg_node *scalar = tg_term_to_tensor(b, "indices", term, NULL);
    if (tg_rank_of(scalar) > 0 || !tg_dtype_is(scalar->type.dtype, TG_INTEGER))
        tg_fail(b, TG_BAD_CONVERSION, "an index is an integer scalar, a slice, an ellipsis or a new axis, not %s%s",
                tg_describe(b, scalar), tg_rank_of(scalar) > 0 ? ": see gather and boolean_mask" : "");
    int count;
    return tg_known_elements(b, scalar, "an index", &count)[0];
}

static entry to_entry(tg_builder *b, const tg_term *term) {
    if (term->kind == TG_TERM_NONE) return (entry){.kind = NEW_AXIS};
    if (term->kind == TG_TERM_ELLIPSIS) return (entry){.kind = ELLIPSIS};
    if (term->kind != TG_TERM_SLICE) return (entry){.kind = POSITION, .begin = tg_index_size(b, term)};
    entry range = {.kind = RANGE};
    range.begin = tg_index_size(b, &term->items[0]);
    range.end = tg_index_size(b, &term->items[1]);
    range.step = tg_index_size(b, &term->items[2]);
    return range;
}

static entries to_entries(tg_builder *b, const tg_node *x, const tg_term *indices) {
    bool is_list = indices->kind == TG_TERM_LIST;
    entries list = {.count = is_list ? indices->count : 1};
    if (list.count > TG_MOST_SUBSCRIPTS) fail_too_many(b, x, list.count);
    for (int i = 0; i < list.count; i++) list.items[i] = to_entry(b, is_list ? &indices->items[i] : indices);
    return list;
}

tg_node *tg_sole_mask(tg_builder *b, const tg_term *indices) {
    if (indices->kind == TG_TERM_LIST && indices->count == 1) indices = indices->items;
    if (indices->kind != TG_TERM_VALUE && indices->kind != TG_TERM_VARIABLE) return NULL;
    tg_node *index = tg_term_to_tensor(b, "indices", indices, NULL);
    return index->type.dtype == TG_BOOL ? index : NULL;
}

tg_node *tg_compose_index(tg_builder *b, tg_node *x, const tg_term *indices) {
    tg_node *mask = tg_sole_mask(b, indices);
    if (mask) return tg_compose_boolean_mask(b, x, mask, 0);
    entries list = to_entries(b, x, indices);
    return read_part(b, x, &list);
}

static bool takes_whole_axis(const tg_node *x, const part *p, int axis) {
    return p->counts.dims[axis] == tg_dim_of(x, axis) && tg_size_is(p->starts[axis], 0) &&
           tg_size_is(p->steps[axis], 1);
}

/* Where the part's rows lie in `x`, if its first `rank` axes are taken as one. */
static tg_node *row_positions(tg_builder *b, const tg_node *x, const part *p, int rank) {
    tg_node *rows = positions_along(b, p, 0);
    for (int axis = 1; axis < rank; axis++) {
        rows = tg_build_binary(b, TG_OP_MUL, rows, tg_build_size(b, tg_dim_of(x, axis)));
        rows = tg_build_binary(b, TG_OP_ADD, tg_compose_align_first(b, rows, axis + 1), positions_along(b, p, axis));
    }
    return tg_compose_flatten(b, rows);
}

tg_node *tg_compose_index_update(tg_builder *b, tg_node *x, const tg_term *indices, tg_node *value) {
    tg_expect_same_dtype(b, &x->type, &value->type);
    entries list = to_entries(b, x, indices);
    part p = find_part(b, x, &list);
    if (tg_rank_of(value) > p.shape.rank)
        value = tg_compose_squeeze(b, value, tg_all_axes(tg_rank_of(value) - p.shape.rank));
    value = tg_build_reshape(b, tg_build_broadcast(b, value, &p.shape), &p.counts);

    int rank = p.counts.rank;
    while (rank > 0 && takes_whole_axis(x, &p, rank - 1)) rank--;
    if (rank == 0) return value;
    tg_node *rows = row_positions(b, x, &p, rank), *target = tg_compose_merge_axes(b, x, 0, rank);
    tg_node *updated = tg_build_scatter(b, TG_REPLACE, target, rows, tg_compose_merge_axes(b, value, 0, rank));
    return tg_build_reshape(b, updated, &x->type.shape);
}

static tg_node *read_index(tg_builder *b, tg_op_call *c) { return tg_compose_index(b, c->in[0].node, c->in[1].term); }
static tg_node *update_index(tg_builder *b, tg_op_call *c) {
    return tg_compose_index_update(b, c->in[0].node, c->in[1].term, c->in[2].node);
}

static tg_node *strided_slice(tg_builder *b, tg_op_call *c) {
    enum { INPUT, BEGIN, END, STRIDES, BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_AXIS_MASK };
    const tg_argument *in = c->in;
    entries list = {.count = in[BEGIN].count};
    if (in[END].count != list.count || (in[STRIDES].present && in[STRIDES].count != list.count))
        tg_reject(b, "'begin', 'end' and 'strides' must be equally long");
    if (list.count > TG_MOST_SUBSCRIPTS) fail_too_many(b, in[INPUT].node, list.count);
    for (int i = 0; i < list.count; i++) {
        if (in[ELLIPSIS_MASK].integer >> i & 1)
            list.items[i] = (entry){.kind = ELLIPSIS};
        else if (in[NEW_AXIS_MASK].integer >> i & 1)
            list.items[i] = (entry){.kind = NEW_AXIS};
        else if (in[SHRINK_AXIS_MASK].integer >> i & 1)
            list.items[i] = (entry){.kind = POSITION, .begin = in[BEGIN].sizes[i]};
        else
            list.items[i] = (entry){RANGE, in[BEGIN_MASK].integer >> i & 1 ? NULL : in[BEGIN].sizes[i],
                                    in[END_MASK].integer >> i & 1 ? NULL : in[END].sizes[i],
                                    in[STRIDES].present ? in[STRIDES].sizes[i] : NULL};
    }
    return read_part(b, in[INPUT].node, &list);
}

const tg_op tg_subscript_ops[] = {
    {"index", read_index, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("indices", TERM)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"index_update", update_index,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("indices", TERM), TG_NEEDS("value", OPERAND)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"strided_slice", strided_slice,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("begin", SIZES), TG_NEEDS("end", SIZES),
                   TG_MAY_TAKE("strides", SIZES), TG_DEFAULTS("begin_mask", INT, 0), TG_DEFAULTS("end_mask", INT, 0),
                   TG_DEFAULTS("ellipsis_mask", INT, 0), TG_DEFAULTS("new_axis_mask", INT, 0),
                   TG_DEFAULTS("shrink_axis_mask", INT, 0)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

static tg_arg give_bound(const tg_subscript *subscript, int i) {
    if (subscript->values[i]) return tg_give(subscript->values[i]);
    return subscript->numbers[i] == TG_OPEN ? tg_give_nothing() : tg_give_int(subscript->numbers[i]);
}

/* A list that cannot be read goes on without its items, to be refused. */
tg_arg tg_give_subscripts(tg_subscript_arguments *room, int count, const tg_subscript *subscripts) {
    if (!subscripts || count > TG_MOST_SUBSCRIPTS) return (tg_arg){.kind = TG_ARG_LIST, .count = count};
    for (int i = 0; i < count; i++) {
        for (int bound = 0; bound < 3; bound++) room->bounds[i][bound] = give_bound(&subscripts[i], bound);
        tg_arg_kind kind = subscripts[i].kind;
        room->items[i] = kind == TG_ARG_INT || kind == TG_ARG_VALUE
                             ? room->bounds[i][0]
                             : (tg_arg){.kind = kind, .as.items = room->bounds[i]};
    }
    return (tg_arg){.kind = TG_ARG_LIST, .count = count, .as.items = room->items};
}

tg_value tg_index_at(tg_loc where, tg_graph *graph, tg_value x, int count, const tg_subscript *subscripts) {
    tg_subscript_arguments room;
    return TG_APPLY(where, graph, "index", tg_give(x), tg_give_subscripts(&room, count, subscripts));
}

tg_value tg_index_update_at(tg_loc where, tg_graph *graph, tg_value x, int count, const tg_subscript *subscripts,
                            tg_value value) {
    tg_subscript_arguments room;
    return TG_APPLY(where, graph, "index_update", tg_give(x), tg_give_subscripts(&room, count, subscripts),
                    tg_give(value));
}

tg_value tg_strided_slice_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints begin, tg_ints end, tg_ints strides,
                             const tg_slice_masks *masks) {
    tg_slice_masks m = masks ? *masks : (tg_slice_masks){0};
    return TG_APPLY(where, graph, "strided_slice", tg_give(x), tg_give_ints(begin), tg_give_ints(end),
                    tg_give_ints(strides), tg_give_int(m.begin), tg_give_int(m.end), tg_give_int(m.ellipsis),
                    tg_give_int(m.new_axis), tg_give_int(m.shrink_axis));
}
