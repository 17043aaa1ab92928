"""Ops that make tensors, and that describe them."""

from tengra import dtypes
from tengra._core import Tensor, apply
from tengra.typing import DTypeLike, IntLike, ShapeLike, TensorLike


def identity(input: TensorLike, name: str | None = None) -> Tensor:
    """The input."""
    return apply("identity", input)


def zeros(shape: ShapeLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """A shape of zeros."""
    return apply("zeros", shape, dtype)


def ones(shape: ShapeLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """A shape of ones."""
    return apply("ones", shape, dtype)


def zeros_like(input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Zeros of the input's shape."""
    return apply("zeros_like", input, dtype)


def ones_like(input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Ones of the input's shape."""
    return apply("ones_like", input, dtype)


def fill(dims: ShapeLike, value: TensorLike, name: str | None = None) -> Tensor:
    """A shape filled with a scalar."""
    return apply("fill", dims, value)


def range(
    start: TensorLike,
    limit: TensorLike | None = None,
    delta: TensorLike | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = "range",
) -> Tensor:
    """From start up to but not including limit, or from 0 to start."""
    return apply("range", start, limit, delta, dtype)


def one_hot(
    indices: TensorLike,
    depth: IntLike,
    on_value: TensorLike | None = None,
    off_value: TensorLike | None = None,
    axis: IntLike | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """on_value at each index, and off_value elsewhere."""
    return apply("one_hot", indices, depth, on_value, off_value, axis, dtype)


def shape(input: TensorLike, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """The sizes, as a tensor."""
    return apply("shape", input, out_type)


def size(input: TensorLike, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """The number of elements, as a tensor."""
    return apply("size", input, out_type)
