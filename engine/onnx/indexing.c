/* Ops that pick elements by their position. */
#include "engine/onnx/importer.h"

/* The distinct axes that an op's lists speak of. Where `given` is absent, they are the first `count`. */
static void list_axes(tg_onnx_call *c, tg_onnx_ints given, int count, int rank, int out_axes[TG_MAX_RANK]) {
    if (count > rank || (given.items && given.count != count))
        tg_fail(c->b, TG_INVALID_ARGUMENT, "there are values for %d axes, and %d axes", count,
                given.items && count <= rank ? given.count : rank);
    if (given.items) tg_resolve_axes(c->b, count, given.items, rank);
    for (int i = 0; i < count; i++) out_axes[i] = given.items ? tg_resolve_axis(c->b, given.items[i], rank) : i;
}

static tg_node *slice(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0);
    tg_onnx_sizes starts = tg_onnx_required_sizes(c, "starts", 10, 1), ends = tg_onnx_required_sizes(c, "ends", 10, 2);
    tg_onnx_ints steps = tg_onnx_optional_ints(c, "steps", TG_ONNX_ALWAYS_INPUT, 4);
    if (ends.count != starts.count || (steps.items && steps.count != starts.count))
        tg_fail(c->b, TG_INVALID_ARGUMENT, "starts, ends and steps differ in length");
    int axes[TG_MAX_RANK];
    list_axes(c, tg_onnx_optional_ints(c, "axes", 10, 3), starts.count, x->type.shape.rank, axes);
    tg_slice_range ranges[TG_MAX_RANK];
    for (int axis = 0; axis < TG_MAX_RANK; axis++) ranges[axis] = (tg_slice_range){.step = 1};
    for (int i = 0; i < starts.count; i++) {
        tg_slice_range range = {starts.items[i], ends.items[i], steps.items ? steps.items[i] : 1};
        /* Going down from before the first element, Python gives nothing and ONNX gives that element. */
        if (range.step < 0 && range.begin->lowest < -1) {
            tg_size first = tg_size_sub(c->sizes, tg_size_constant(c->sizes, 0), x->type.shape.dims[axes[i]]);
            range.begin = tg_size_max(c->sizes, range.begin, first);
        }
        ranges[axes[i]] = range;
    }
    return tg_compose_slice(c->b, x, ranges);
}

/* A negative amount crops. */
static tg_node *pad(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0);
    tg_onnx_choice(c, "mode", (const char *[]){"constant", NULL});
    tg_onnx_sizes pads = tg_onnx_required_sizes(c, "pads", 11, 1);
    tg_onnx_ints given_axes = tg_onnx_optional_ints(c, "axes", TG_ONNX_ALWAYS_INPUT, 3);
    int rank = x->type.shape.rank, count = given_axes.items ? given_axes.count : rank, axes[TG_MAX_RANK];
    list_axes(c, given_axes, count, rank, axes);
    if (pads.count != 2 * count)
        tg_fail(b, TG_INVALID_ARGUMENT, "%d axes need %d pads, not %d", count, 2 * count, pads.count);
    tg_node *fill = c->opset >= 11 ? tg_onnx_optional_scalar(c, 2)
                                   : tg_build_scalar(b, x->type.dtype, tg_onnx_float(c, "value", 0));
    if (!fill) fill = tg_build_scalar(b, x->type.dtype, 0);

    tg_size zero = tg_size_constant(c->sizes, 0), before[TG_MAX_RANK], after[TG_MAX_RANK], starts[TG_MAX_RANK];
    int64_t steps[TG_MAX_RANK];
    for (int axis = 0; axis < TG_MAX_RANK; axis++) {
        before[axis] = after[axis] = starts[axis] = zero;
        steps[axis] = 1;
    }
    tg_shape shape = x->type.shape;
    for (int i = 0; i < count; i++) {
        int axis = axes[i];
        tg_size low = pads.items[i], high = pads.items[count + i];
        before[axis] = tg_size_max(c->sizes, low, zero);
        after[axis] = tg_size_max(c->sizes, high, zero);
        starts[axis] = tg_size_sub(c->sizes, before[axis], low);
        shape.dims[axis] = tg_size_add(c->sizes, shape.dims[axis], tg_size_add(c->sizes, low, high));
    }
    shape = tg_checked_shape(b, rank, shape.dims);
    return tg_build_slice(b, tg_compose_pad(b, x, before, after, fill), starts, steps, &shape);
}

static tg_node *gather(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *indices = tg_onnx_input(c, 1);
    return tg_compose_gather(c->b, x, indices, tg_onnx_int(c, "axis", 0), 0, true);
}

/* With the axis moved last, all the others are batch axes. */
static tg_node *gather_elements(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *indices = tg_onnx_input(c, 1);
    int rank = x->type.shape.rank, along = tg_resolve_axis(b, tg_onnx_int(c, "axis", 0), rank);
    if (indices->type.shape.rank != rank) tg_fail(b, TG_INVALID_ARGUMENT, "the data and the indices differ in rank");
    tg_shape used = indices->type.shape;
    used.dims[along] = x->type.shape.dims[along];
    tg_size starts[TG_MAX_RANK];
    int64_t steps[TG_MAX_RANK], swap[TG_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        tg_require(b, used.dims[axis], TG_AT_MOST, x->type.shape.dims[axis],
                   "the indices %T are larger than the data %T on axis %d", &indices->type, &x->type, axis);
        starts[axis] = tg_size_constant(c->sizes, 0);
        steps[axis] = 1;
        swap[axis] = axis == along ? rank - 1 : axis == rank - 1 ? along : axis;
    }
    x = tg_build_transpose(b, tg_build_slice(b, x, starts, steps, &used), swap);
    indices = tg_build_transpose(b, indices, swap);
    return tg_build_transpose(b, tg_compose_gather(b, x, indices, -1, rank - 1, true), swap);
}

/* Merges the indexed axes into one. Gathering each coordinate from an iota checks it and counts it from the start. */
static tg_node *gather_nd(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *indices = tg_onnx_input(c, 1);
    const tg_shape *shape = &x->type.shape;
    int last = tg_resolve_axis(b, -1, indices->type.shape.rank);
    int64_t batch = tg_onnx_int(c, "batch_dims", 0);
    tg_size depth = indices->type.shape.dims[last];
    if (!tg_size_is_constant(depth)) tg_fail(b, TG_UNSUPPORTED, "the last size of the indices must be constant");
    if (batch < 0 || batch > last || depth->value < 1 || depth->value > shape->rank - batch)
        tg_fail(b, TG_INVALID_ARGUMENT, "batch_dims and the last size of the indices do not fit the data's rank of %d",
                shape->rank);
    int begin = (int)batch, end = begin + (int)depth->value;

    tg_node *coordinates[TG_MAX_RANK], *position = tg_build_scalar(b, TG_I64, 0);
    tg_compose_split(b, indices, last, end - begin, NULL, coordinates);
    tg_shape merged = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axis == begin) merged.dims[merged.rank++] = tg_shape_product(c->sizes, shape, begin, end);
        if (axis < begin || axis >= end) {
            merged.dims[merged.rank++] = shape->dims[axis];
            continue;
        }
        tg_node *given = tg_compose_squeeze(b, coordinates[axis - begin], 1U << last);
        tg_node *checked =
            tg_compose_gather(b, tg_build_iota(b, &(tg_shape){1, {shape->dims[axis]}}, 0), given, 0, 0, true);
        position = tg_build_binary(b, TG_OP_MUL, position, tg_build_size(b, shape->dims[axis]));
        position = tg_build_binary(b, TG_OP_ADD, position, checked);
    }
    return tg_build_gather(b, tg_build_reshape(b, x, &merged), position, begin, begin);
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
    {"Gather", 1, TG_ANY_DTYPE, gather, 0},
    {"GatherElements", 11, TG_ANY_DTYPE, gather_elements, 0},
    {"GatherND", 11, TG_ANY_DTYPE, gather_nd, 0},
    {"Pad", 1, TG_ANY_DTYPE, pad, 0},
    {"Slice", 1, TG_ANY_DTYPE, slice, 0},
    {"Trilu", 14, TG_ANY_DTYPE, trilu, 0},
    {0},
};
