/* Ops that pick parts of a tensor. Python's rules for bounds are worked out on symbolic sizes, so they cost a program
 * a few scalar operations and its kernels nothing. */
#include <inttypes.h>

#include "engine/ops/ops.h"
#include "engine/typed.h"

/* No axis is this long, so a bound or a step beyond it can be cut to it, and arithmetic on it does not overflow. */
#define BEYOND_ANY_AXIS (INT64_C(1) << 61)

/* The arguments of a slice primitive. */
typedef struct window {
    tg_size starts[TG_MAX_RANK];
    int64_t steps[TG_MAX_RANK];
    tg_shape shape;
} window;

static window whole(tg_builder *b, const tg_node *x) {
    window w = {.shape = x->type.shape};
    for (int axis = 0; axis < w.shape.rank; axis++) {
        w.starts[axis] = tg_fixed_size(b, 0);
        w.steps[axis] = 1;
    }
    return w;
}

static tg_node *look_through(tg_builder *b, tg_node *x, const window *w) {
    return tg_build_slice(b, x, w->starts, w->steps, &w->shape);
}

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

static void narrow(tg_builder *b, window *w, int axis, tg_slice_range range) {
    tg_sizes *sizes = &b->module->sizes;
    if (range.step == 0) tg_fail(b, TG_INVALID_ARGUMENT, "the step along axis %d is 0", axis);
    int64_t step = tg_max(-BEYOND_ANY_AXIS, tg_min(range.step, BEYOND_ANY_AXIS));
    bool forward = step > 0;
    tg_size dim = w->shape.dims[axis];
    tg_size lowest = tg_fixed_size(b, forward ? 0 : -1), highest = tg_size_add(sizes, dim, lowest);
    tg_size begin = forward ? lowest : highest, end = forward ? highest : lowest;
    if (range.begin) begin = clamp_bound(b, range.begin, dim, lowest, highest);
    if (range.end) end = clamp_bound(b, range.end, dim, lowest, highest);
    tg_size span = forward ? tg_size_sub(sizes, end, begin) : tg_size_sub(sizes, begin, end);
    span = tg_size_max(sizes, span, tg_fixed_size(b, 0));
    w->starts[axis] = begin;
    w->steps[axis] = step;
    w->shape.dims[axis] = tg_size_ceil_div(sizes, span, tg_fixed_size(b, forward ? step : -step));
}

tg_node *tg_compose_slice(tg_builder *b, tg_node *x, const tg_slice_range *ranges) {
    window w = whole(b, x);
    for (int axis = 0; axis < w.shape.rank; axis++) narrow(b, &w, axis, ranges[axis]);
    return look_through(b, x, &w);
}

static void pick(tg_builder *b, const tg_node *x, window *w, int axis, tg_size index) {
    const char *outside = "index %S is out of range for axis %d of %T";
    tg_size dim = w->shape.dims[axis], start = from_start(b, index, dim), one = tg_fixed_size(b, 1);
    tg_require(b, tg_fixed_size(b, 0), TG_AT_MOST, start, outside, index, axis, &x->type);
    tg_require(b, start, TG_AT_MOST, tg_size_sub(&b->module->sizes, dim, one), outside, index, axis, &x->type);
    w->starts[axis] = start;
    w->shape.dims[axis] = one;
}

static tg_node *strided_slice(tg_builder *b, tg_op_call *c) {
    enum { INPUT, BEGIN, END, STRIDES, BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_AXIS_MASK };
    const tg_argument *in = c->in;
    tg_node *x = in[INPUT].node;
    int count = in[BEGIN].count, rank = x->type.shape.rank;
    if (in[END].count != count || (in[STRIDES].present && in[STRIDES].count != count))
        tg_fail(b, TG_INVALID_ARGUMENT, "'begin', 'end' and 'strides' must be equally long");
    if (count > 2 * TG_MAX_RANK)
        tg_fail(b, TG_INVALID_ARGUMENT, "%d indices are too many for %s", count, tg_type_of(b, x));
    uint64_t entries = (UINT64_C(1) << count) - 1, ellipsis = (uint64_t)in[ELLIPSIS_MASK].integer & entries;
    uint64_t new_axes = (uint64_t)in[NEW_AXIS_MASK].integer & entries & ~ellipsis;
    if (ellipsis & (ellipsis - 1)) tg_fail(b, TG_INVALID_ARGUMENT, "only one index may be an ellipsis");
    int indexed = count - __builtin_popcountll(ellipsis | new_axes);
    if (indexed > rank) tg_fail(b, TG_INVALID_ARGUMENT, "%d indices are too many for %s", indexed, tg_type_of(b, x));
    if (!ellipsis) ellipsis = UINT64_C(1) << count++;

    tg_sizes *sizes = &b->module->sizes;
    window w = whole(b, x);
    tg_shape result = {0};
    for (int i = 0, axis = 0; i < count; i++) {
        if (ellipsis >> i & 1) {
            for (int skipped = indexed; skipped < rank; skipped++)
                tg_shape_append(sizes, &result, w.shape.dims[axis++]);
        } else if (new_axes >> i & 1) {
            tg_shape_append(sizes, &result, tg_fixed_size(b, 1));
        } else if (in[SHRINK_AXIS_MASK].integer >> i & 1) {
            pick(b, x, &w, axis++, in[BEGIN].sizes[i]);
        } else {
            narrow(b, &w, axis,
                   (tg_slice_range){in[BEGIN_MASK].integer >> i & 1 ? NULL : in[BEGIN].sizes[i],
                                    in[END_MASK].integer >> i & 1 ? NULL : in[END].sizes[i],
                                    in[STRIDES].present ? in[STRIDES].integers[i] : 1});
            tg_shape_append(sizes, &result, w.shape.dims[axis++]);
        }
    }
    return tg_build_reshape(b, look_through(b, x, &w), &result);
}

static tg_node *slice(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_node *x = c->in[0].node;
    tg_expect_one_per_axis(b, x, "begin", c->in[1].count);
    tg_expect_one_per_axis(b, x, "size", c->in[2].count);
    window w = whole(b, x);
    for (int axis = 0; axis < w.shape.rank; axis++) {
        const char *outside = "%S elements from %S do not lie within axis %d of %T";
        tg_size begin = c->in[1].sizes[axis], size = c->in[2].sizes[axis], zero = tg_fixed_size(b, 0);
        tg_size rest = tg_size_sub(sizes, w.shape.dims[axis], begin), count = tg_size_is(size, -1) ? rest : size;
        tg_require(b, zero, TG_AT_MOST, begin, outside, size, begin, axis, &x->type);
        tg_require(b, zero, TG_AT_MOST, count, outside, size, begin, axis, &x->type);
        tg_require(b, count, TG_AT_MOST, rest, outside, size, begin, axis, &x->type);
        w.starts[axis] = begin;
        w.shape.dims[axis] = count;
    }
    return look_through(b, x, &w);
}

static tg_node *reverse(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    uint32_t axes = tg_resolve_axes(b, c->in[1].count, c->in[1].integers, x->type.shape.rank);
    window w = whole(b, x);
    for (int axis = 0; axis < w.shape.rank; axis++)
        if (axes >> axis & 1) narrow(b, &w, axis, (tg_slice_range){.step = -1});
    return look_through(b, x, &w);
}

/* The size of each part that has none of its own: all of them, or the one marked -1. */
static tg_size open_size(tg_builder *b, const tg_node *x, int axis, int count, const tg_size *given) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size dim = x->type.shape.dims[axis], zero = tg_fixed_size(b, 0), total = zero;
    if (!given) {
        tg_size each = tg_size_div(sizes, dim, tg_fixed_size(b, count));
        tg_require(b, tg_size_mul(sizes, each, tg_fixed_size(b, count)), TG_EQUAL, dim,
                   "axis %d of %T does not divide into %d equal parts", axis, &x->type, count);
        return each;
    }
    int open_count = 0;
    for (int i = 0; i < count; i++) {
        if (tg_size_is(given[i], -1))
            open_count++;
        else
            total = tg_size_add(sizes, total, tg_checked_shape(b, 1, &given[i]).dims[0]);
    }
    if (open_count > 1) tg_fail(b, TG_INVALID_ARGUMENT, "only one size may be -1");
    tg_require(b, total, open_count ? TG_AT_MOST : TG_EQUAL, dim, "the sizes add up to %S, but axis %d of %T has %S",
               total, axis, &x->type, dim);
    return tg_size_sub(sizes, dim, total);
}

void tg_compose_split(tg_builder *b, tg_node *x, int64_t axis, int count, const tg_size *sizes, tg_node **out_parts) {
    if (count < 1) tg_fail(b, TG_INVALID_ARGUMENT, "cannot make %d parts", count);
    int cut = tg_resolve_axis(b, axis, x->type.shape.rank);
    tg_size open = open_size(b, x, cut, count, sizes);
    window w = whole(b, x);
    for (int i = 0; i < count; i++) {
        w.shape.dims[cut] = sizes && !tg_size_is(sizes[i], -1) ? sizes[i] : open;
        out_parts[i] = look_through(b, x, &w);
        w.starts[cut] = tg_size_add(&b->module->sizes, w.starts[cut], w.shape.dims[cut]);
    }
}

static tg_node *split(tg_builder *b, tg_op_call *c) {
    enum { MOST_PARTS = 1 << 20 };
    const tg_argument *parts = &c->in[1];
    if (!parts->is_list && !tg_size_is_constant(parts->sizes[0]))
        tg_fail(b, TG_UNSUPPORTED, "the number of parts must be constant");
    int64_t count = parts->is_list ? parts->count : parts->sizes[0]->value;
    if (count < 1 || count > MOST_PARTS) tg_fail(b, TG_INVALID_ARGUMENT, "cannot make %" PRId64 " parts", count);
    c->results = (tg_nodes){TG_NEW(&b->module->arena, tg_node *, count), (int)count, (int)count};
    tg_compose_split(b, c->in[0].node, c->in[2].integer, (int)count, parts->is_list ? parts->sizes : NULL,
                     c->results.items);
    return NULL;
}

tg_node *tg_compose_gather(tg_builder *b, tg_node *x, tg_node *indices, int64_t axis, int batch_dims, bool from_end) {
    tg_sizes *sizes = &b->module->sizes;
    if (!tg_dtype_is(indices->type.dtype, TG_INTEGER))
        tg_fail(b, TG_INVALID_ARGUMENT, "the indices must be integers, not %s", tg_type_of(b, indices));
    int along = tg_resolve_axis(b, axis, x->type.shape.rank);
    tg_size dim = x->type.shape.dims[along], zero = tg_fixed_size(b, 0);
    bool wraps = from_end && !tg_elements_within(b, indices, zero, NULL);
    tg_size bounds[] = {wraps ? tg_size_sub(sizes, zero, dim) : zero, dim};
    tg_node *given = tg_build_cast(b, indices, TG_I64), *positions = given;
    if (!tg_elements_within(b, indices, bounds[0], tg_size_sub(sizes, dim, tg_fixed_size(b, 1)))) {
        tg_node *not_below = tg_build_binary(b, TG_OP_LE, tg_build_size(b, bounds[0]), given);
        tg_node *not_above = tg_build_binary(b, TG_OP_LT, given, tg_build_size(b, dim));
        tg_build_check(b, tg_build_binary(b, TG_OP_AND, not_below, not_above), indices,
                       "element {} of the indices is {}, which is not in [{}, {})", 2, bounds);
    }
    if (wraps) {
        tg_node *wrapped = tg_build_binary(b, TG_OP_ADD, given, tg_build_size(b, dim));
        positions = tg_build_select(b, tg_compose_with_scalar(b, TG_OP_LT, given, 0), wrapped, given);
    }
    return tg_build_gather(b, x, positions, along, batch_dims);
}

static tg_node *gather(tg_builder *b, tg_op_call *c) {
    tg_node *indices = c->in[1].node;
    int rank = indices->type.shape.rank;
    int64_t batch_dims = c->in[3].integer;
    if (batch_dims < -rank || batch_dims > rank)
        tg_fail(b, TG_INVALID_ARGUMENT, "batch_dims %" PRId64 " is out of range for indices %s", batch_dims,
                tg_type_of(b, indices));
    if (batch_dims < 0) batch_dims += rank;
    return tg_compose_gather(b, c->in[0].node, indices, c->in[2].present ? c->in[2].integer : batch_dims,
                             (int)batch_dims, false);
}

const tg_op tg_indexing_ops[] = {
    {"slice", slice, TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("begin", SIZES), TG_NEEDS("size", SIZES)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"strided_slice", strided_slice,
     TG_PARAMETERS(TG_NEEDS("input", OPERAND), TG_NEEDS("begin", SIZES), TG_NEEDS("end", SIZES),
                   TG_MAY_TAKE("strides", INTS), TG_DEFAULTS("begin_mask", INT, 0), TG_DEFAULTS("end_mask", INT, 0),
                   TG_DEFAULTS("ellipsis_mask", INT, 0), TG_DEFAULTS("new_axis_mask", INT, 0),
                   TG_DEFAULTS("shrink_axis_mask", INT, 0)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"reverse", reverse, TG_PARAMETERS(TG_NEEDS("tensor", OPERAND), TG_NEEDS("axis", INTS)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"split", split,
     TG_PARAMETERS(TG_NEEDS("value", OPERAND), TG_NEEDS("num_or_size_splits", SIZES), TG_DEFAULTS("axis", INT, 0)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"gather", gather,
     TG_PARAMETERS(TG_NEEDS("params", OPERAND), TG_NEEDS("indices", TENSOR), TG_MAY_TAKE("axis", INT),
                   TG_DEFAULTS("batch_dims", INT, 0)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

void tg_split_at(tg_loc where, tg_graph *graph, tg_value x, int count, tg_ints sizes, int axis, tg_value *out_results) {
    tg_arg parts = sizes.count == TG_INTS_ARE_DEFAULT ? tg_give_int(count) : tg_give_ints(sizes);
    tg_graph_apply_several(where, graph, "split", (tg_arg[]){tg_give(x), parts, tg_give_int(axis)}, 3, count,
                           out_results);
}

tg_value tg_strided_slice_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints begin, tg_ints end, tg_ints strides,
                             const tg_slice_masks *masks) {
    tg_slice_masks m = masks ? *masks : (tg_slice_masks){0};
    return TG_APPLY(where, graph, "strided_slice", tg_give(x), tg_give_ints(begin), tg_give_ints(end),
                    tg_give_ints(strides), tg_give_int(m.begin), tg_give_int(m.end), tg_give_int(m.ellipsis),
                    tg_give_int(m.new_axis), tg_give_int(m.shrink_axis));
}

tg_value tg_slice_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints begin, tg_ints size) {
    return TG_APPLY(where, graph, "slice", tg_give(x), tg_give_ints(begin), tg_give_ints(size));
}

tg_value tg_reverse_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes) {
    return TG_APPLY(where, graph, "reverse", tg_give(x), tg_give_ints(axes));
}

tg_value tg_gather_at(tg_loc where, tg_graph *graph, tg_value params, tg_value indices, int axis, int batch_dims) {
    return TG_APPLY(where, graph, "gather", tg_give(params), tg_give(indices), tg_give_int(axis),
                    tg_give_int(batch_dims));
}
