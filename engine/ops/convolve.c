/* A convolution and its two gradients are each one contraction of windows, which a kernel reads in place. Groups are
 * the contraction's batch. */
#include "engine/ops/formula.h"
#include "engine/ops/slopes.h"
#include "engine/ops/windows.h"

/* NULL if there is just one. */
static tg_size count_groups(tg_builder *b, const tg_type *x, const tg_type *filter) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size channels = x->shape.dims[x->shape.rank - 1], zero = tg_fixed_size(b, 0);
    tg_size per_group = filter->shape.dims[filter->shape.rank - 2],
            features = filter->shape.dims[filter->shape.rank - 1];
    if (tg_holds(b, channels, TG_EQUAL, per_group)) return NULL;
    const char *format = "the %S channels of %T are no multiple of the %S that the filter %T takes";
    tg_size groups = tg_size_div(sizes, channels, per_group);
    tg_require(b, tg_fixed_size(b, 1), TG_AT_MOST, groups, format, channels, x, per_group, filter);
    tg_require(b, tg_size_mod(sizes, channels, per_group), TG_EQUAL, zero, format, channels, x, per_group, filter);
    tg_require(b, tg_size_mod(sizes, features, groups), TG_EQUAL, zero, "the filter %T does not divide into %S groups",
               filter, groups);
    return groups;
}

/* [..., groups * n] gives [groups, ..., n]. */
static tg_node *split_groups(tg_builder *b, tg_node *x, tg_size groups, tg_size n) {
    int last = tg_rank_of(x) - 1;
    return groups ? tg_compose_move_axis(b, split_axis(b, x, last, groups, n), last, 0) : x;
}

static tg_node *split_features(tg_builder *b, tg_node *x, tg_size groups) {
    return groups ? split_groups(b, x, groups, tg_size_div(&b->module->sizes, dim_from_end(x, 1), groups)) : x;
}

static tg_node *join_groups(tg_builder *b, tg_node *x, tg_size groups) {
    int rank = tg_rank_of(x);
    return groups ? tg_compose_merge_axes(b, tg_compose_move_axis(b, x, 0, rank - 2), rank - 2, rank) : x;
}

/* [..., lengths..., channels] gives [..., counts..., widths * channels]. */
static tg_node *patch_rows(tg_builder *b, tg_node *x, tg_windows windows) {
    windows.first_axis = tg_rank_of(x) - 1 - windows.rank;
    tg_node *patches = tg_compose_patches(b, x, &windows, like(b, x, 0));
    return tg_compose_merge_axes(b, patches, tg_rank_of(x) - 1, tg_rank_of(patches));
}

/* The filter is [groups?, widths..., channels, features...]. */
static tg_node *contract_windows(tg_builder *b, tg_node *x, tg_node *filter, const tg_windows *windows,
                                 int batch_rank) {
    tg_node *rows = patch_rows(b, x, *windows);
    filter = tg_compose_merge_axes(b, filter, batch_rank, batch_rank + windows->rank + 1);
    tg_shape shape = filter->type.shape;
    if (!tg_size_is(tg_shape_product(&b->module->sizes, &shape, batch_rank + 1, shape.rank), 1))
        return tg_build_contract(b, rows, filter, batch_rank);
    /* A single feature would make this a reduction that gathers its windows, which is slower than a wasted column. */
    tg_node *wider =
        tg_build_contract(b, rows, tg_compose_lengthen(b, filter, shape.rank - 1, tg_fixed_size(b, 2)), batch_rank);
    return tg_build_take(b, wider, tg_rank_of(wider) - 1, tg_fixed_size(b, 0), tg_fixed_size(b, 1), 1);
}

tg_node *tg_compose_depthwise_convolution(tg_builder *b, tg_node *x, tg_node *filter, const tg_windows *windows) {
    tg_expect_same_dtype(b, &x->type, &filter->type);
    int rank = tg_rank_of(x);
    tg_require(b, dim_from_end(x, 1), TG_EQUAL, dim_from_end(filter, 2),
               "the channels of %T and of the filter %T differ", &x->type, &filter->type);
    /* With each channel repeated, vectors run along all the results. */
    tg_shape repeated = x->type.shape;
    tg_shape_append(&b->module->sizes, &repeated, dim_from_end(filter, 1));
    if (!tg_size_is(dim_from_end(filter, 1), 1))
        x = tg_compose_merge_axes(b, tg_build_broadcast(b, tg_compose_expand_dims(b, x, 1U << rank), &repeated),
                                  rank - 1, rank + 1);
    tg_node *taps = tg_compose_widen(b, tg_compose_taps(b, x, windows, like(b, x, 0)));
    tg_node *weights =
        tg_compose_widen(b, tg_compose_merge_axes(b, tg_compose_merge_axes(b, filter, 0, windows->rank), 1, 3));
    tg_node *sums = tg_build_reduce(b, TG_OP_REDUCE_SUM, mul(b, taps, weights), 1U << (rank - 1));
    return tg_build_cast(b, sums, x->type.dtype);
}

tg_node *tg_compose_convolution(tg_builder *b, tg_node *x, tg_node *filter, const tg_windows *windows) {
    tg_size groups = count_groups(b, &x->type, &filter->type), per_group = dim_from_end(filter, 2);
    if (groups && tg_size_is_constant(groups) && tg_size_is(per_group, 1)) {
        tg_shape shape = filter->type.shape;
        shape.dims[shape.rank - 2] = groups;
        shape.dims[shape.rank - 1] = tg_size_div(&b->module->sizes, dim_from_end(filter, 1), groups);
        return tg_compose_depthwise_convolution(b, x, tg_build_reshape(b, filter, &shape), windows);
    }
    tg_node *grouped = split_groups(b, x, groups, per_group);
    tg_node *y = join_groups(
        b, contract_windows(b, grouped, split_features(b, filter, groups), windows, groups != NULL), groups);
    return tg_dtype_is(y->type.dtype, TG_FLOAT) ? tg_with_window_slope(b, y, tg_pull_convolution, x, filter, windows)
                                                : y;
}

static void require_result_shape(tg_builder *b, const tg_node *given, const tg_type *x, const tg_type *filter,
                                 const tg_windows *windows) {
    tg_type result = *x;
    for (int i = 0; i < windows->rank; i++) result.shape.dims[windows->first_axis + i] = windows->along[i].count;
    result.shape.dims[result.shape.rank - 1] = filter->shape.dims[filter->shape.rank - 1];
    const char *format = "convolving %T with %T gives %T, not %T";
    if (tg_rank_of(given) != result.shape.rank) tg_reject(b, format, x, filter, &result, &given->type);
    for (int axis = 0; axis < result.shape.rank; axis++)
        tg_require(b, given->type.shape.dims[axis], TG_EQUAL, result.shape.dims[axis], format, x, filter, &result,
                   &given->type);
}

tg_node *tg_compose_convolution_filter_gradient(tg_builder *b, tg_node *x, const tg_shape *filter_shape,
                                                tg_node *gradient, const tg_windows *windows) {
    tg_type filter = {x->type.dtype, *filter_shape};
    require_result_shape(b, gradient, &x->type, &filter, windows);
    tg_size groups = count_groups(b, &x->type, &filter);
    int batch_rank = groups != NULL;
    tg_node *rows = patch_rows(b, split_groups(b, x, groups, filter_shape->dims[windows->rank]), *windows);
    rows = tg_compose_move_axis(b, tg_compose_merge_axes(b, rows, batch_rank, tg_rank_of(rows) - 1), batch_rank,
                                batch_rank + 1);
    gradient = split_features(b, gradient, groups);
    gradient = tg_compose_merge_axes(b, gradient, batch_rank, tg_rank_of(gradient) - 1);
    return tg_build_reshape(b, join_groups(b, tg_build_contract(b, rows, gradient, batch_rank), groups), filter_shape);
}

/* ---- The input's gradient ----
 * Under a stride s, position q * s + r of the padded input only meets the taps t * s + r of the filter. So each phase r
 * is a convolution of the gradient with a shorter filter and no stride, and the phases are its features. Spreading the
 * gradient out with zeros would take s times the work along each axis. */

/* Leaves the taps of one phase along `axis`, last first, and puts the phases before the last axis. */
static tg_node *split_phases(tg_builder *b, tg_node *filter, int axis, const tg_window *w) {
    tg_sizes *sizes = &b->module->sizes;
    if (w->stride > 1 && w->dilation > 1) {
        filter = tg_compose_lengthen(b, tg_compose_expand_dims(b, filter, 2U << axis), axis + 1,
                                     tg_fixed_size(b, w->dilation));
        filter = tg_compose_merge_axes(b, filter, axis, axis + 2);
    }
    tg_size width = filter->type.shape.dims[axis];
    tg_size phases = tg_fixed_size(b, tg_min(w->stride, width->highest)), taps = tg_size_ceil_div(sizes, width, phases);
    filter = split_axis(b, tg_compose_lengthen(b, filter, axis, tg_size_mul(sizes, taps, phases)), axis, taps, phases);
    filter = tg_build_flip(b, filter, axis);
    return tg_compose_move_axis(b, filter, axis + 1, tg_rank_of(filter) - 2);
}

/* The windows over the gradient that reach each q with a position among the input's `length`. */
static tg_window reversed_window(tg_builder *b, const tg_window *w, tg_size length, tg_size taps) {
    tg_sizes *sizes = &b->module->sizes;
    int64_t dilation = w->stride > 1 ? 1 : w->dilation;
    tg_size stride = tg_fixed_size(b, w->stride), first = tg_size_div(sizes, w->before, stride);
    tg_size end = tg_size_ceil_div(sizes, tg_size_add(sizes, w->before, length), stride);
    tg_size reach = tg_size_mul(sizes, tg_size_sub(sizes, taps, tg_fixed_size(b, 1)), tg_fixed_size(b, dilation));
    return (tg_window){.width = taps,
                       .stride = 1,
                       .dilation = dilation,
                       .before = tg_size_sub(sizes, reach, first),
                       .after = tg_size_sub(sizes, end, w->count),
                       .count = tg_size_sub(sizes, end, first)};
}

static tg_node *interleave_phases(tg_builder *b, tg_node *x, int axis, int phase_axis, const tg_window *w,
                                  tg_size length) {
    tg_size stride = tg_fixed_size(b, w->stride);
    x = tg_compose_merge_axes(
        b, tg_compose_lengthen(b, tg_compose_move_axis(b, x, phase_axis, axis + 1), axis + 1, stride), axis, axis + 2);
    return tg_build_take(b, x, axis, tg_size_mod(&b->module->sizes, w->before, stride), length, 1);
}

tg_node *tg_compose_convolution_input_gradient(tg_builder *b, const tg_shape *x_shape, tg_node *filter,
                                               tg_node *gradient, const tg_windows *windows) {
    tg_type x = {gradient->type.dtype, *x_shape};
    require_result_shape(b, gradient, &x, &filter->type, windows);
    tg_size groups = count_groups(b, &x, &filter->type);
    const tg_size *lengths = x_shape->dims + windows->first_axis;
    int batch_rank = groups != NULL, rank = windows->rank;

    filter = split_features(b, filter, groups);
    filter = tg_compose_move_axis(b, filter, tg_rank_of(filter) - 1, tg_rank_of(filter) - 2);
    tg_windows reversed = *windows;
    for (int i = 0; i < rank; i++) {
        filter = split_phases(b, filter, batch_rank + i, &windows->along[i]);
        reversed.along[i] = reversed_window(b, &windows->along[i], lengths[i], filter->type.shape.dims[batch_rank + i]);
    }
    /* One axis for the phases and the channels makes the filter a matrix, which is packed if it is constant. */
    int first_phase = batch_rank + rank + 1;
    tg_node *matrix = tg_compose_merge_axes(b, filter, first_phase, tg_rank_of(filter));
    tg_node *result = contract_windows(b, split_features(b, gradient, groups), matrix, &reversed, batch_rank);
    tg_shape shape = result->type.shape;
    shape.rank--;
    tg_append_dims(b, &shape, &filter->type.shape, first_phase, tg_rank_of(filter));
    result = tg_build_reshape(b, result, &shape);
    for (int i = 0, first = batch_rank + windows->first_axis; i < rank; i++)
        result = interleave_phases(b, result, first + i, first + rank, &windows->along[i], lengths[i]);
    return tg_build_reshape(b, join_groups(b, result, groups), x_shape);
}
