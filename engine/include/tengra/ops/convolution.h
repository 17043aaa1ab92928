/* Convolution and pooling. Strides, dilations and window sizes are one number, one for each spatial axis, or one for
 * each axis. `padding` is "SAME" or "VALID"; tg_apply() also takes a pair for each axis. `data_format` is "NHWC" or
 * "NCHW", with W or DHW for other ranks. NULL and TG_DEFAULT_INTS give the defaults: channels last, and steps of 1. */
#ifndef TENGRA_OPS_CONVOLUTION_H
#define TENGRA_OPS_CONVOLUTION_H

#include <tengra/apply.h>

/* Correlates with filters of [widths..., channels / groups, features]. */
TG_API tg_value tg_conv1d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints stride,
                             const char *padding, const char *data_format, tg_ints dilations);
TG_API tg_value tg_conv2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints strides,
                             const char *padding, const char *data_format, tg_ints dilations);
TG_API tg_value tg_conv3d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints strides,
                             const char *padding, const char *data_format, tg_ints dilations);
TG_API tg_value tg_convolution_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints strides,
                                  const char *padding, const char *data_format, tg_ints dilations);
#define tg_conv1d(...) tg_conv1d_at(TG_HERE, __VA_ARGS__)
#define tg_conv2d(...) tg_conv2d_at(TG_HERE, __VA_ARGS__)
#define tg_conv3d(...) tg_conv3d_at(TG_HERE, __VA_ARGS__)
#define tg_convolution(...) tg_convolution_at(TG_HERE, __VA_ARGS__)

/* conv2d with a dilation of `rate`. */
TG_API tg_value tg_atrous_conv2d_at(tg_loc where, tg_graph *graph, tg_value value, tg_value filters, tg_ints rate,
                                    const char *padding);
#define tg_atrous_conv2d(...) tg_atrous_conv2d_at(TG_HERE, __VA_ARGS__)

/* Filters each channel by itself, with a filter of [height, width, channels, multiplier]. */
TG_API tg_value tg_depthwise_conv2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filter, tg_ints strides,
                                       const char *padding, const char *data_format, tg_ints dilations);
#define tg_depthwise_conv2d(...) tg_depthwise_conv2d_at(TG_HERE, __VA_ARGS__)

/* depthwise_conv2d, and then a 1x1 convolution. */
TG_API tg_value tg_separable_conv2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value depthwise_filter,
                                       tg_value pointwise_filter, tg_ints strides, const char *padding,
                                       const char *data_format, tg_ints dilations);
#define tg_separable_conv2d(...) tg_separable_conv2d_at(TG_HERE, __VA_ARGS__)

/* The gradient of a convolution for its input, which has `output_shape`. The padding is SAME by default. */
TG_API tg_value tg_conv1d_transpose_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters,
                                       tg_ints output_shape, tg_ints strides, const char *padding,
                                       const char *data_format, tg_ints dilations);
TG_API tg_value tg_conv2d_transpose_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters,
                                       tg_ints output_shape, tg_ints strides, const char *padding,
                                       const char *data_format, tg_ints dilations);
TG_API tg_value tg_conv3d_transpose_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters,
                                       tg_ints output_shape, tg_ints strides, const char *padding,
                                       const char *data_format, tg_ints dilations);
TG_API tg_value tg_conv_transpose_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters,
                                     tg_ints output_shape, tg_ints strides, const char *padding,
                                     const char *data_format, tg_ints dilations);
#define tg_conv1d_transpose(...) tg_conv1d_transpose_at(TG_HERE, __VA_ARGS__)
#define tg_conv2d_transpose(...) tg_conv2d_transpose_at(TG_HERE, __VA_ARGS__)
#define tg_conv3d_transpose(...) tg_conv3d_transpose_at(TG_HERE, __VA_ARGS__)
#define tg_conv_transpose(...) tg_conv_transpose_at(TG_HERE, __VA_ARGS__)

/* The gradient of conv2d for its filters. */
TG_API tg_value tg_conv2d_backprop_filter_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints filter_sizes,
                                             tg_value out_backprop, tg_ints strides, const char *padding,
                                             const char *data_format, tg_ints dilations);
#define tg_conv2d_backprop_filter(...) tg_conv2d_backprop_filter_at(TG_HERE, __VA_ARGS__)

/* The largest element of each window. */
TG_API tg_value tg_max_pool_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                               const char *padding, const char *data_format);
TG_API tg_value tg_max_pool1d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                                 const char *padding, const char *data_format);
TG_API tg_value tg_max_pool2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                                 const char *padding, const char *data_format);
TG_API tg_value tg_max_pool3d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                                 const char *padding, const char *data_format);
#define tg_max_pool(...) tg_max_pool_at(TG_HERE, __VA_ARGS__)
#define tg_max_pool1d(...) tg_max_pool1d_at(TG_HERE, __VA_ARGS__)
#define tg_max_pool2d(...) tg_max_pool2d_at(TG_HERE, __VA_ARGS__)
#define tg_max_pool3d(...) tg_max_pool3d_at(TG_HERE, __VA_ARGS__)

/* The mean of each window, without its padding. */
TG_API tg_value tg_avg_pool_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                               const char *padding, const char *data_format);
TG_API tg_value tg_avg_pool1d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                                 const char *padding, const char *data_format);
TG_API tg_value tg_avg_pool2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                                 const char *padding, const char *data_format);
TG_API tg_value tg_avg_pool3d_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints ksize, tg_ints strides,
                                 const char *padding, const char *data_format);
#define tg_avg_pool(...) tg_avg_pool_at(TG_HERE, __VA_ARGS__)
#define tg_avg_pool1d(...) tg_avg_pool1d_at(TG_HERE, __VA_ARGS__)
#define tg_avg_pool2d(...) tg_avg_pool2d_at(TG_HERE, __VA_ARGS__)
#define tg_avg_pool3d(...) tg_avg_pool3d_at(TG_HERE, __VA_ARGS__)

/* MAX or AVG pooling, with dilations. */
TG_API tg_value tg_pool_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints window_shape,
                           const char *pooling_type, tg_ints strides, const char *padding, const char *data_format,
                           tg_ints dilations);
#define tg_pool(...) tg_pool_at(TG_HERE, __VA_ARGS__)

/* Each window of NHWC images, flattened into the last axis. */
TG_API tg_value tg_extract_patches_at(tg_loc where, tg_graph *graph, tg_value images, tg_ints sizes, tg_ints strides,
                                      tg_ints rates, const char *padding);
#define tg_extract_patches(...) tg_extract_patches_at(TG_HERE, __VA_ARGS__)

/* Scales NHWC or HWC images to `size`, a height and a width, or to fit within it. `method` is "bilinear" (or NULL) or
 * "bicubic", which give f32, or "nearest". With `antialias`, shrinking takes in every pixel. */
TG_API tg_value tg_resize_at(tg_loc where, tg_graph *graph, tg_value images, tg_ints size, const char *method,
                             bool preserve_aspect_ratio, bool antialias);
#define tg_resize(...) tg_resize_at(TG_HERE, __VA_ARGS__)

#endif
