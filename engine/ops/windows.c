/* Where windows go, from TensorFlow's strides, dilations, paddings and data formats. */
#include "engine/ops/windows.h"

#include <string.h>

#include "engine/arguments.h"
#include "engine/ops/formula.h"

tg_windows tg_unit_windows(tg_builder *b, int first_axis, int rank) {
    tg_windows windows = {.first_axis = first_axis, .rank = rank};
    tg_size zero = tg_fixed_size(b, 0);
    for (int i = 0; i < rank; i++) windows.along[i] = (tg_window){tg_fixed_size(b, 1), 1, 1, zero, zero, NULL};
    return windows;
}

static void fit_window(tg_builder *b, tg_window *w, tg_size length, bool same) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size zero = tg_fixed_size(b, 0), one = tg_fixed_size(b, 1), stride = tg_fixed_size(b, w->stride);
    if (w->stride < 1 || w->dilation < 1)
        tg_reject(b, "strides and dilations are at least 1, not %L", tg_min(w->stride, w->dilation));
    tg_require(b, one, TG_AT_MOST, w->width, "a window is at least 1 wide, not %S", w->width);
    tg_size last_tap = tg_size_mul(sizes, tg_size_sub(sizes, w->width, one), tg_fixed_size(b, w->dilation));
    tg_size span = tg_size_add(sizes, last_tap, one), excess = tg_size_sub(sizes, span, length);
    if (same) {
        w->count = tg_size_ceil_div(sizes, length, stride);
        tg_size last_start = tg_size_mul(sizes, tg_size_sub(sizes, w->count, one), stride);
        tg_size total = tg_size_max(sizes, tg_size_add(sizes, last_start, excess), zero);
        w->before = tg_size_div(sizes, total, tg_fixed_size(b, 2));
        w->after = tg_size_sub(sizes, total, w->before);
        return;
    }
    tg_require(b, zero, TG_AT_MOST, tg_size_min(sizes, w->before, w->after), "the padding %S, %S is negative",
               w->before, w->after);
    tg_size room = tg_size_sub(sizes, tg_size_add(sizes, w->before, w->after), excess);
    /* As in TensorFlow, a window that is only a little too wide gives an empty result. */
    tg_size slack = tg_size_add(sizes, stride, tg_size_sub(sizes, stride, one));
    tg_require(b, zero, TG_AT_MOST, tg_size_add(sizes, room, slack), "a window that spans %S does not fit a size of %S",
               span, length);
    w->count = tg_size_add(sizes, tg_size_div(sizes, room, stride), one);
    if (w->stride > 1) w->count = tg_size_max(sizes, w->count, zero);
}

void tg_fit_windows(tg_builder *b, tg_windows *windows, const tg_shape *shape, bool same) {
    for (int i = 0; i < windows->rank; i++)
        fit_window(b, &windows->along[i], shape->dims[windows->first_axis + i], same);
}

static tg_node *pad_for_windows(tg_builder *b, tg_node *x, const tg_windows *windows, tg_node *fill) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size zero = tg_fixed_size(b, 0), before[TG_MAX_RANK], after[TG_MAX_RANK];
    for (int axis = 0; axis < tg_rank_of(x); axis++) before[axis] = after[axis] = zero;
    for (int i = 0; i < windows->rank; i++) {
        before[windows->first_axis + i] = tg_size_max(sizes, windows->along[i].before, zero);
        after[windows->first_axis + i] = tg_size_max(sizes, windows->along[i].after, zero);
    }
    x = tg_compose_pad(b, x, before, after, fill);
    for (int i = 0, axis = windows->first_axis; i < windows->rank; i++, axis++) {
        tg_size cropped = tg_size_sub(sizes, before[axis], windows->along[i].before);
        x = tg_build_take(b, x, axis, cropped, tg_size_sub(sizes, x->type.shape.dims[axis], cropped), 1);
    }
    return x;
}

tg_node *tg_compose_patches(tg_builder *b, tg_node *x, const tg_windows *windows, tg_node *fill) {
    int first = windows->first_axis, rank = windows->rank;
    x = pad_for_windows(b, x, windows, fill);
    for (int i = 0; i < rank; i++) {
        const tg_window *w = &windows->along[i];
        x = tg_build_window(b, x, first + 2 * i, w->count, w->width, w->stride, w->dilation);
    }
    int64_t perm[TG_MAX_RANK];
    for (int axis = 0; axis < tg_rank_of(x); axis++) perm[axis] = axis;
    for (int i = 0; i < 2 * rank; i++) perm[first + i / 2 + i % 2 * rank] = first + i;
    return tg_build_transpose(b, x, perm);
}

tg_node *tg_compose_taps(tg_builder *b, tg_node *x, const tg_windows *windows, tg_node *fill) {
    int taps_axis = windows->first_axis + windows->rank;
    return tg_compose_merge_axes(b, tg_compose_patches(b, x, windows, fill), taps_axis, taps_axis + windows->rank);
}

/* ---- Arguments ---- */

static bool is_given(const tg_argument *argument) {
    return argument && argument->present && argument->term->kind != TG_TERM_NONE;
}

bool tg_has_channels_first(tg_builder *b, const tg_argument *data_format, int spatial_rank) {
    static const char *const formats[][2] = {{"NWC", "NCW"}, {"NHWC", "NCHW"}, {"NDHWC", "NCDHW"}};
    if (spatial_rank < 1 || spatial_rank > TG_COUNT(formats))
        tg_reject(b, "takes 1, 2 or 3 spatial axes, not %d", spatial_rank);
    const char *const *names = formats[spatial_rank - 1];
    if (!is_given(data_format) || !strcmp(data_format->string, names[0])) return false;
    if (!strcmp(data_format->string, names[1])) return true;
    tg_reject(b, "'data_format' takes %s or %s, not \"%s\"", names[0], names[1], data_format->string);
}

tg_node *tg_to_channels_last(tg_builder *b, tg_node *x, int spatial_rank, bool channels_first) {
    tg_expect_axes(b, x, "input", spatial_rank + 2);
    return channels_first ? tg_compose_move_axis(b, x, tg_rank_of(x) - 1 - spatial_rank, tg_rank_of(x) - 1) : x;
}

tg_node *tg_from_channels_last(tg_builder *b, tg_node *x, int spatial_rank, bool channels_first) {
    return channels_first ? tg_compose_move_axis(b, x, tg_rank_of(x) - 1, tg_rank_of(x) - 1 - spatial_rank) : x;
}

typedef struct layout {
    int spatial_rank;
    bool channels_first;
} layout;

/* Where a list for all axes has the entry of spatial axis `i`. The channels come next, and the batch is -1. */
static int entry_of(layout l, int i) {
    if (i < 0 || !l.channels_first) return i + 1;
    return i == l.spatial_rank ? 1 : i + 2;
}

/* From one number, one for each spatial axis, or one for each axis. */
static int64_t step_along(tg_builder *b, const tg_argument *steps, const char *name, layout l, int i) {
    if (!is_given(steps)) return 1;
    if (steps->count == l.spatial_rank + 2) {
        if (steps->integers[0] != 1) tg_reject(b, "'%s' must be 1 for the batch", name);
        return steps->integers[entry_of(l, i)];
    }
    if (steps->count != 1 && steps->count != l.spatial_rank)
        tg_reject(b, "'%s' takes 1, %d or %d numbers, not %d", name, l.spatial_rank, l.spatial_rank + 2, steps->count);
    return i == l.spatial_rank ? 1 : steps->integers[i % steps->count];
}

/* True for "SAME". */
static bool parse_padding(tg_builder *b, const tg_argument *padding, layout l, tg_windows *windows) {
    if (!is_given(padding)) return false;
    const tg_term *term = padding->term;
    if (term->kind == TG_TERM_STRING) {
        if (strcmp(term->string, "SAME") != 0 && strcmp(term->string, "VALID") != 0)
            tg_reject(b, "'padding' takes SAME, VALID or a list of pairs, not \"%s\"", term->string);
        return term->string[0] == 'S';
    }
    int count;
    tg_node *given = tg_term_to_tensor(b, "padding", term, &(tg_dtype){TG_I64});
    const tg_size *pairs = tg_known_elements(b, given, "'padding'", &count);
    if (count != 2 * (l.spatial_rank + 2)) tg_reject(b, "'padding' takes %d pairs", l.spatial_rank + 2);
    for (int i = -1; i <= l.spatial_rank; i++) {
        const tg_size *pair = pairs + (ptrdiff_t)2 * entry_of(l, i);
        if (i >= 0 && i < l.spatial_rank) {
            windows->along[i].before = pair[0];
            windows->along[i].after = pair[1];
        } else if (!tg_size_is(pair[0], 0) || !tg_size_is(pair[1], 0)) {
            tg_reject(b, "the batch and the channels cannot be padded");
        }
    }
    return false;
}

tg_windows tg_parse_windows(tg_builder *b, const tg_window_arguments *arguments, const tg_shape *shape,
                            int spatial_rank) {
    layout l = {spatial_rank, tg_has_channels_first(b, arguments->data_format, spatial_rank)};
    tg_windows windows = tg_unit_windows(b, shape->rank - 1 - spatial_rank, spatial_rank + 1);
    for (int i = 0; i <= spatial_rank; i++) {
        tg_window *w = &windows.along[i];
        w->width = arguments->filter_dims && i < spatial_rank
                       ? arguments->filter_dims[i]
                       : tg_fixed_size(b, step_along(b, arguments->widths, "ksize", l, i));
        w->stride = step_along(b, arguments->strides, "strides", l, i);
        w->dilation = step_along(b, arguments->dilations, "dilations", l, i);
    }
    const tg_window *channels = &windows.along[spatial_rank];
    if (tg_size_is(channels->width, 1)) {
        if (channels->stride != 1 || channels->dilation != 1)
            tg_reject(b, "the stride and the dilation must be 1 for the channels");
        windows.rank--;
    }
    tg_fit_windows(b, &windows, shape, parse_padding(b, arguments->padding, l, &windows));
    return windows;
}
