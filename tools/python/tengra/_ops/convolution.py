"""Convolution and pooling."""

from collections.abc import Sequence
from typing import TypeAlias

from tengra._core import Tensor, apply
from tengra._typing import Axes, ShapeLike, TensorLike

Padding: TypeAlias = str | Sequence[Axes]


def conv1d(
    input: TensorLike,
    filters: TensorLike,
    stride: Axes,
    padding: Padding,
    data_format: str = "NWC",
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """Correlates with filters of [widths..., channels / groups, features]."""
    return apply("conv1d", input, filters, stride, padding, data_format, dilations)


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    strides: Axes,
    padding: Padding,
    data_format: str = "NHWC",
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """Correlates with filters of [widths..., channels / groups, features]."""
    return apply("conv2d", input, filters, strides, padding, data_format, dilations)


def conv3d(
    input: TensorLike,
    filters: TensorLike,
    strides: Axes,
    padding: Padding,
    data_format: str = "NDHWC",
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """Correlates with filters of [widths..., channels / groups, features]."""
    return apply("conv3d", input, filters, strides, padding, data_format, dilations)


def convolution(
    input: TensorLike,
    filters: TensorLike,
    strides: Axes | None = None,
    padding: Padding = "VALID",
    data_format: str | None = None,
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """Correlates with filters of [widths..., channels / groups, features]."""
    return apply("convolution", input, filters, strides, padding, data_format, dilations)


def atrous_conv2d(
    value: TensorLike, filters: TensorLike, rate: Axes, padding: Padding, name: str | None = None
) -> Tensor:
    """conv2d with a dilation of `rate`."""
    return apply("atrous_conv2d", value, filters, rate, padding)


def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Axes,
    padding: Padding,
    data_format: str | None = None,
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """Filters each channel by itself, with a filter of [height, width, channels, multiplier]."""
    return apply("depthwise_conv2d", input, filter, strides, padding, data_format, dilations)


def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Axes,
    padding: Padding,
    data_format: str | None = None,
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """depthwise_conv2d, and then a 1x1 convolution."""
    return apply(
        "separable_conv2d", input, depthwise_filter, pointwise_filter, strides, padding, data_format, dilations
    )


def conv1d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: ShapeLike,
    strides: Axes,
    padding: Padding = "SAME",
    data_format: str = "NWC",
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of a convolution for its input, which has `output_shape`. The padding is SAME by default."""
    return apply("conv1d_transpose", input, filters, output_shape, strides, padding, data_format, dilations)


def conv2d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: ShapeLike,
    strides: Axes,
    padding: Padding = "SAME",
    data_format: str = "NHWC",
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of a convolution for its input, which has `output_shape`. The padding is SAME by default."""
    return apply("conv2d_transpose", input, filters, output_shape, strides, padding, data_format, dilations)


def conv3d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: ShapeLike,
    strides: Axes,
    padding: Padding = "SAME",
    data_format: str = "NDHWC",
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of a convolution for its input, which has `output_shape`. The padding is SAME by default."""
    return apply("conv3d_transpose", input, filters, output_shape, strides, padding, data_format, dilations)


def conv_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: ShapeLike,
    strides: Axes,
    padding: Padding = "SAME",
    data_format: str | None = None,
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of a convolution for its input, which has `output_shape`. The padding is SAME by default."""
    return apply("conv_transpose", input, filters, output_shape, strides, padding, data_format, dilations)


def conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: ShapeLike,
    out_backprop: TensorLike,
    strides: Axes,
    padding: Padding,
    data_format: str = "NHWC",
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of conv2d for its filters."""
    return apply("conv2d_backprop_filter", input, filter_sizes, out_backprop, strides, padding, data_format, dilations)


def max_pool(
    input: TensorLike,
    ksize: Axes,
    strides: Axes | None,
    padding: Padding,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The largest element of each window."""
    return apply("max_pool", input, ksize, 1 if strides is None else strides, padding, data_format)


def max_pool1d(
    input: TensorLike,
    ksize: Axes,
    strides: Axes | None,
    padding: Padding,
    data_format: str = "NWC",
    name: str | None = None,
) -> Tensor:
    """The largest element of each window."""
    return apply("max_pool1d", input, ksize, 1 if strides is None else strides, padding, data_format)


def max_pool2d(
    input: TensorLike,
    ksize: Axes,
    strides: Axes | None,
    padding: Padding,
    data_format: str = "NHWC",
    name: str | None = None,
) -> Tensor:
    """The largest element of each window."""
    return apply("max_pool2d", input, ksize, 1 if strides is None else strides, padding, data_format)


def max_pool3d(
    input: TensorLike,
    ksize: Axes,
    strides: Axes | None,
    padding: Padding,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """The largest element of each window."""
    return apply("max_pool3d", input, ksize, 1 if strides is None else strides, padding, data_format)


def avg_pool(
    input: TensorLike,
    ksize: Axes,
    strides: Axes | None,
    padding: Padding,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The mean of each window, without its padding."""
    return apply("avg_pool", input, ksize, 1 if strides is None else strides, padding, data_format)


def avg_pool1d(
    input: TensorLike,
    ksize: Axes,
    strides: Axes | None,
    padding: Padding,
    data_format: str = "NWC",
    name: str | None = None,
) -> Tensor:
    """The mean of each window, without its padding."""
    return apply("avg_pool1d", input, ksize, 1 if strides is None else strides, padding, data_format)


def avg_pool2d(
    input: TensorLike,
    ksize: Axes,
    strides: Axes | None,
    padding: Padding,
    data_format: str = "NHWC",
    name: str | None = None,
) -> Tensor:
    """The mean of each window, without its padding."""
    return apply("avg_pool2d", input, ksize, 1 if strides is None else strides, padding, data_format)


def avg_pool3d(
    input: TensorLike,
    ksize: Axes,
    strides: Axes | None,
    padding: Padding,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """The mean of each window, without its padding."""
    return apply("avg_pool3d", input, ksize, 1 if strides is None else strides, padding, data_format)


def pool(
    input: TensorLike,
    window_shape: Axes,
    pooling_type: str,
    strides: Axes | None = None,
    padding: Padding = "VALID",
    data_format: str | None = None,
    dilations: Axes | None = None,
    name: str | None = None,
) -> Tensor:
    """MAX or AVG pooling, with dilations."""
    return apply("pool", input, window_shape, pooling_type, strides, padding, data_format, dilations)


def extract_patches(
    images: TensorLike, sizes: Axes, strides: Axes, rates: Axes, padding: Padding, name: str | None = None
) -> Tensor:
    """Each window of NHWC images, flattened into the last axis."""
    return apply("extract_patches", images, sizes, strides, rates, padding)
