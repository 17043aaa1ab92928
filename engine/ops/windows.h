/* Windows that slide over adjacent axes, and the convolutions and poolings made of them. */
#ifndef TG_ENGINE_OPS_WINDOWS_H
#define TG_ENGINE_OPS_WINDOWS_H

#include "engine/registry.h"

typedef struct tg_window {
    tg_size width;
    int64_t stride, dilation;
    tg_size before, after; /* the padding */
    tg_size count;         /* set by tg_fit_windows() */
} tg_window;

typedef struct tg_windows {
    int first_axis, rank;
    tg_window along[TG_MAX_RANK];
} tg_windows;

/* Windows of width 1 that visit each element. */
tg_windows tg_unit_windows(tg_builder *b, int first_axis, int rank);
/* Validates the windows, and counts how many fit a shape. With `same` it first sets the padding as "SAME" does. */
void tg_fit_windows(tg_builder *b, tg_windows *windows, const tg_shape *shape, bool same);
/* [outer..., lengths..., inner...] gives [outer..., counts..., widths..., inner...]. A negative `before` crops. */
tg_node *tg_compose_patches(tg_builder *b, tg_node *x, const tg_windows *windows, tg_node *fill);
/* The same, with one axis for all the widths. */
tg_node *tg_compose_taps(tg_builder *b, tg_node *x, const tg_windows *windows, tg_node *fill);

/* ---- Arguments as TensorFlow spells them ---- */

typedef struct tg_window_arguments {
    const tg_argument *widths, *strides, *padding, *data_format, *dilations; /* any may be NULL or absent */
    const tg_size *filter_dims;                                              /* the widths of a convolution */
} tg_window_arguments;

/* Whether the format, which must have `spatial_rank` axes beside N and C, starts with NC. */
bool tg_has_channels_first(tg_builder *b, const tg_argument *data_format, int spatial_rank);
/* Windows that are fitted to the spatial axes of `shape`, whose channels are last whatever the format says. Only
 * `widths` can make them cover the channels too. */
tg_windows tg_parse_windows(tg_builder *b, const tg_window_arguments *arguments, const tg_shape *shape,
                            int spatial_rank);
/* Move the channels from before the spatial axes to the end and back, if `channels_first`. */
tg_node *tg_to_channels_last(tg_builder *b, tg_node *x, int spatial_rank, bool channels_first);
tg_node *tg_from_channels_last(tg_builder *b, tg_node *x, int spatial_rank, bool channels_first);

/* ---- Convolution and pooling, through fitted windows ---- */

/* [batch..., lengths..., channels] and [widths..., channels / groups, features] give [batch..., counts..., features].
 */
tg_node *tg_compose_convolution(tg_builder *b, tg_node *x, tg_node *filter, const tg_windows *windows);
/* Its gradients, given that of its result. */
tg_node *tg_compose_convolution_input_gradient(tg_builder *b, const tg_shape *x_shape, tg_node *filter,
                                               tg_node *gradient, const tg_windows *windows);
tg_node *tg_compose_convolution_filter_gradient(tg_builder *b, tg_node *x, const tg_shape *filter_shape,
                                                tg_node *gradient, const tg_windows *windows);
/* The filter is [widths..., channels, multiplier]. */
tg_node *tg_compose_depthwise_convolution(tg_builder *b, tg_node *x, tg_node *filter, const tg_windows *windows);

/* By reduce_max or reduce_sum. */
tg_node *tg_compose_pool(tg_builder *b, tg_primitive reduction, tg_node *x, const tg_windows *windows);
/* The padding does not count. */
tg_node *tg_compose_average_pool(tg_builder *b, tg_node *x, const tg_windows *windows);

#endif
