"""Ops that combine the elements along some axes."""

from tengra import dtypes
from tengra._core import Tensor, apply
from tengra.typing import Axes, DTypeLike, IntLike, TensorLike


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
