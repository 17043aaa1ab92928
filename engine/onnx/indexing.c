/* Ops that cut, pad and mask by position. */
#include "engine/onnx/arguments.h"
#include "engine/ops/axes.h"
#include "engine/ops/rearrange.h"
#include "engine/ops/subscript.h"

/* The distinct axes that an op's lists speak of. Where `given` is absent, they are the first `count`. */
static void list_axes(tg_onnx_call *c, tg_onnx_ints given, int count, int rank, int out_axes[TG_MAX_RANK]) {
    if (count > rank || (given.items && given.count != count))
        tg_fail(c->b, TG_INVALID_ARGUMENT, "there are values for %d axes, and %d axes", count,
                given.items && count <= rank ? given.count : rank);
    if (given.items) tg_resolve_axes(c->b, count, given.items, rank);
    for (int i = 0; i < count; i++) out_axes[i] = given.items ? tg_resolve_axis(c->b, given.items[i], rank) : i;
}

/* Going down from before the first element, Python gives nothing and ONNX gives that element. Going up they agree. */
static tg_term slice_term(tg_onnx_call *c, tg_size dim, tg_size begin, tg_size end, tg_size step) {
    if (step->lowest < 0 && begin->lowest < -1)
        begin = tg_size_max(c->sizes, begin, tg_size_sub(c->sizes, tg_size_constant(c->sizes, 0), dim));
    const tg_size sizes[] = {begin, end, step};
    tg_term *parts = TG_NEW(c->model->scratch, tg_term, TG_COUNT(sizes));
    for (int i = 0; i < TG_COUNT(sizes); i++) parts[i] = (tg_term){.kind = TG_TERM_SIZE, .size = sizes[i]};
    return (tg_term){.kind = TG_TERM_SLICE, .count = TG_COUNT(sizes), .items = parts};
}

static tg_node *slice(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_onnx_sizes starts = tg_onnx_required_sizes(c, "starts", 10, 1), ends = tg_onnx_required_sizes(c, "ends", 10, 2);
    tg_onnx_sizes steps = tg_onnx_optional_sizes(c, "steps", TG_ONNX_ALWAYS_INPUT, 4);
    if (ends.count != starts.count || (steps.items && steps.count != starts.count))
        tg_fail(c->b, TG_INVALID_ARGUMENT, "starts, ends and steps differ in length");
    int axes[TG_MAX_RANK];
    list_axes(c, tg_onnx_optional_ints(c, "axes", 10, 3), starts.count, x->type.shape.rank, axes);
    tg_size zero = tg_size_constant(c->sizes, 0), one = tg_size_constant(c->sizes, 1);
    tg_term slices[TG_MAX_RANK];
    for (int axis = 0; axis < tg_rank_of(x); axis++)
        slices[axis] = slice_term(c, tg_dim_of(x, axis), zero, tg_size_constant(c->sizes, INT64_MAX), one);
    for (int i = 0; i < starts.count; i++)
        slices[axes[i]] =
            slice_term(c, tg_dim_of(x, axes[i]), starts.items[i], ends.items[i], steps.items ? steps.items[i] : one);
    return tg_compose_index(c->b, x, &(tg_term){.kind = TG_TERM_LIST, .count = tg_rank_of(x), .items = slices});
}

typedef enum pad_mode { CONSTANT, REFLECT, EDGE, WRAP } pad_mode;

/* Pads an axis with its own elements, however far. */
static tg_node *extend(tg_builder *b, tg_node *x, int axis, tg_size before, tg_size after, pad_mode mode) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size dim = tg_dim_of(x, axis), added = tg_size_add(sizes, before, after), one = tg_fixed_size(b, 1);
    if (tg_size_is(added, 0)) return x;
    tg_require(b, tg_size_min(sizes, added, one), TG_AT_MOST, dim, "axis %d of %T is empty", axis, &x->type);
    tg_size last = tg_size_sub(sizes, dim, one);
    if (mode == REFLECT && tg_size_at_most(sizes, tg_size_max(sizes, before, after), last))
        return tg_compose_mirror_pad(b, x, axis, before, after, false);
    tg_node *counter = tg_compose_counting(b, tg_size_add(sizes, dim, added));
    tg_node *at = tg_build_binary(b, TG_OP_SUB, counter, tg_build_size(b, before));
    if (mode == EDGE) {
        at = tg_compose_clip(b, at, tg_build_scalar(b, TG_I64, 0), tg_build_size(b, last));
    } else {
        tg_size length = mode == WRAP ? dim : tg_size_add(sizes, last, last);
        tg_node *period = tg_build_size(b, tg_size_max(sizes, length, one));
        at = tg_compose_remainder(b, at, period, TG_DOWN);
        if (mode == REFLECT) at = tg_build_binary(b, TG_OP_MIN, at, tg_build_binary(b, TG_OP_SUB, period, at));
    }
    return tg_build_gather(b, x, at, axis, 0);
}

/* A negative amount crops. */
static tg_node *pad(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    pad_mode mode = (pad_mode)tg_onnx_choice(c, "mode", (const char *[]){"constant", "reflect", "edge", "wrap", NULL});
    tg_onnx_sizes pads = tg_onnx_required_sizes(c, "pads", 11, 1);
    tg_onnx_ints given_axes = tg_onnx_optional_ints(c, "axes", TG_ONNX_ALWAYS_INPUT, 3);
    int rank = x->type.shape.rank, count = given_axes.items ? given_axes.count : rank, axes[TG_MAX_RANK];
    list_axes(c, given_axes, count, rank, axes);
    if (pads.count != 2 * count)
        tg_fail(b, TG_INVALID_ARGUMENT, "%d axes need %d pads, not %d", count, 2 * count, pads.count);
    tg_node *fill = c->opset >= 11 ? tg_onnx_optional_scalar(c, 2)
                                   : tg_build_scalar(b, x->type.dtype, tg_onnx_float(c, "value", 0));
    if (!fill) fill = tg_build_scalar(b, x->type.dtype, 0);

    tg_size zero = tg_size_constant(c->sizes, 0), before[TG_MAX_RANK], after[TG_MAX_RANK];
    for (int axis = 0; axis < TG_MAX_RANK; axis++) before[axis] = after[axis] = zero;
    for (int i = 0; i < count; i++) {
        int axis = axes[i];
        tg_size low = pads.items[i], high = pads.items[count + i], dim = tg_dim_of(x, axis);
        before[axis] = tg_size_max(c->sizes, low, zero);
        after[axis] = tg_size_max(c->sizes, high, zero);
        tg_size start = tg_size_sub(c->sizes, before[axis], low), end = tg_size_sub(c->sizes, after[axis], high);
        tg_size kept = tg_size_sub(c->sizes, dim, tg_size_add(c->sizes, start, end));
        if (mode == CONSTANT) {
            tg_size length = tg_size_add(c->sizes, kept, tg_size_add(c->sizes, before[axis], after[axis]));
            x = tg_build_take(b, tg_compose_pad(b, x, before, after, fill), axis, start,
                              tg_checked_shape(b, 1, &length).dims[0], 1);
        } else {
            x = tg_build_take(b, x, axis, start, tg_checked_shape(b, 1, &kept).dims[0], 1);
            x = extend(b, x, axis, before[axis], after[axis], mode);
        }
        before[axis] = after[axis] = zero;
    }
    return x;
}

/* The odd element is cropped, or added, at the end. */
static tg_node *center_crop_pad(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    tg_onnx_sizes given = tg_onnx_required_sizes(c, "shape", TG_ONNX_ALWAYS_INPUT, 1);
    int axes[TG_MAX_RANK];
    list_axes(c, tg_onnx_optional_ints(c, "axes", TG_ONNX_NEVER_INPUT, 0), given.count, tg_rank_of(x), axes);
    tg_shape wanted = tg_checked_shape(b, given.count, given.items);
    tg_size two = tg_fixed_size(b, 2), before[TG_MAX_RANK], after[TG_MAX_RANK];
    for (int axis = 0; axis < TG_MAX_RANK; axis++) before[axis] = after[axis] = tg_fixed_size(b, 0);
    for (int i = 0; i < wanted.rank; i++) {
        tg_size dim = tg_dim_of(x, axes[i]), kept = tg_size_min(c->sizes, dim, wanted.dims[i]);
        x = tg_build_take(b, x, axes[i], tg_size_div(c->sizes, tg_size_sub(c->sizes, dim, kept), two), kept, 1);
        tg_size added = tg_size_sub(c->sizes, wanted.dims[i], kept);
        before[axes[i]] = tg_size_div(c->sizes, added, two);
        after[axes[i]] = tg_size_sub(c->sizes, added, before[axes[i]]);
    }
    return tg_compose_pad(b, x, before, after, tg_build_scalar(b, x->type.dtype, 0));
}

static tg_node *reverse_sequence(tg_onnx_call *c) {
    return TG_ONNX_APPLY(c, "reverse_sequence", node_term(tg_onnx_input(c, 0)), node_term(tg_onnx_input(c, 1)),
                         integer_term(c, tg_onnx_int(c, "time_axis", 0)),
                         integer_term(c, tg_onnx_int(c, "batch_axis", 1)));
}

static tg_node *trilu(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *k = tg_onnx_optional_scalar(c, 1);
    if (!k) k = tg_build_scalar(b, TG_I64, 0);
    const tg_size *dims = x->type.shape.dims + tg_resolve_axis(b, -2, x->type.shape.rank);
    const tg_shape matrix = {2, {dims[0], dims[1]}};
    tg_node *row = tg_build_iota(b, &matrix, 0), *column = tg_build_iota(b, &matrix, 1);
    tg_node *diagonal = tg_build_binary(b, TG_OP_SUB, column, row);
    tg_node *kept = tg_onnx_flag(c, "upper", true) ? tg_build_binary(b, TG_OP_LE, k, diagonal)
                                                   : tg_build_binary(b, TG_OP_LE, diagonal, k);
    return tg_build_select(b, kept, x, tg_build_scalar(b, x->type.dtype, 0));
}

const tg_onnx_op tg_onnx_indexing_ops[] = {
    {"CenterCropPad", 18, TG_ANY_DTYPE, center_crop_pad, 0},
    {"Pad", 1, TG_ANY_DTYPE, pad, 0},
    {"ReverseSequence", 10, TG_ANY_DTYPE, reverse_sequence, 0},
    {"Slice", 1, TG_ANY_DTYPE, slice, 0},
    {"Trilu", 14, TG_ANY_DTYPE, trilu, 0},
    {0},
};
