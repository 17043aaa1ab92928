"""Ops that combine the elements along some axes."""

from tengra import dtypes
from tengra._core import Tensor, apply
from tengra._typing import Axes, DTypeLike, IntLike, TensorLike


def reduce_sum(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The sum along the axes, or of everything."""
    return apply("reduce_sum", input_tensor, axis, keepdims)


def reduce_prod(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The product along the axes, or of everything."""
    return apply("reduce_prod", input_tensor, axis, keepdims)


def reduce_mean(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean along the axes, or of everything."""
    return apply("reduce_mean", input_tensor, axis, keepdims)


def reduce_max(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The largest along the axes, or of everything."""
    return apply("reduce_max", input_tensor, axis, keepdims)


def reduce_min(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The smallest along the axes, or of everything."""
    return apply("reduce_min", input_tensor, axis, keepdims)


def reduce_all(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Whether all are true along the axes, or of everything."""
    return apply("reduce_all", input_tensor, axis, keepdims)


def reduce_any(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Whether any is true along the axes, or of everything."""
    return apply("reduce_any", input_tensor, axis, keepdims)


def argmax(
    input: TensorLike, axis: IntLike | None = None, output_type: DTypeLike = dtypes.int64, name: str | None = None
) -> Tensor:
    """The position of the first largest along an axis, by default 0."""
    return apply("argmax", input, axis, output_type)


def argmin(
    input: TensorLike, axis: IntLike | None = None, output_type: DTypeLike = dtypes.int64, name: str | None = None
) -> Tensor:
    """The position of the first smallest along an axis, by default 0."""
    return apply("argmin", input, axis, output_type)


def reduce_logsumexp(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """log(sum(exp(x))) along the axes, without overflow."""
    return apply("reduce_logsumexp", input_tensor, axis, keepdims)


def reduce_variance(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean, along the axes."""
    return apply("reduce_variance", input_tensor, axis, keepdims)


def reduce_std(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The standard deviation along the axes."""
    return apply("reduce_std", input_tensor, axis, keepdims)


def reduce_euclidean_norm(
    input_tensor: TensorLike, axis: Axes | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The root of the sum of squared magnitudes along the axes."""
    return apply("reduce_euclidean_norm", input_tensor, axis, keepdims)


def count_nonzero(
    input: TensorLike,
    axis: Axes | None = None,
    keepdims: bool | None = None,
    dtype: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """How many elements along the axes are not 0."""
    return apply("count_nonzero", input, axis, keepdims, dtype)


def zero_fraction(value: TensorLike, name: str | None = None) -> Tensor:
    """The share of the elements that are 0."""
    return apply("zero_fraction", value)


def norm(
    tensor: TensorLike,
    ord: str | float = "euclidean",
    axis: Axes | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """A vector norm along one axis or all, or a matrix norm along two."""
    return apply("norm", tensor, ord, axis, keepdims)
