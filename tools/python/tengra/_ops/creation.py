"""Ops that make tensors, and that describe them."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from tengra import dtypes
from tengra._core import Tensor, apply, apply_many
from tengra._hooks import at_user_line
from tengra._ragged_shape import DynamicRaggedShape
from tengra._ragged_tensor import RaggedTensor
from tengra._tensor_shape import TensorShape
from tengra._typing import DTypeLike, IntLike, ShapeLike, TensorLike


def identity(input: TensorLike, name: str | None = None) -> Tensor:
    """The input."""
    return apply("identity", input)


def zeros(shape: ShapeLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """A shape of zeros."""
    if isinstance(shape, DynamicRaggedShape):
        return shape._fill(apply("zeros", [], dtype))
    return apply("zeros", shape, dtype)


def ones(shape: ShapeLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """A shape of ones."""
    if isinstance(shape, DynamicRaggedShape):
        return shape._fill(apply("ones", [], dtype))
    return apply("ones", shape, dtype)


def zeros_like(input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Zeros of the input's shape."""
    return apply("zeros_like", input, dtype)


def ones_like(input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Ones of the input's shape."""
    return apply("ones_like", input, dtype)


def fill(dims: ShapeLike, value: TensorLike, name: str | None = None) -> Tensor:
    """A shape filled with a scalar."""
    return dims._fill(value) if isinstance(dims, DynamicRaggedShape) else apply("fill", dims, value)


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


def shape(input: TensorLike, out_type: DTypeLike | None = None, name: str | None = None) -> Any:
    """The sizes, as a tensor; or of a ragged tensor, as a DynamicRaggedShape."""
    if isinstance(input, RaggedTensor):
        return DynamicRaggedShape(input, out_type)
    return apply("shape", input, out_type)


def size(input: TensorLike, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """The number of elements, as a tensor."""
    return apply("size", input, out_type)


def eye(
    num_rows: IntLike,
    num_columns: IntLike | None = None,
    batch_shape: ShapeLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Identity matrices, by default square."""
    return apply("eye", num_rows, num_columns, batch_shape, dtype)


def sequence_mask(
    lengths: TensorLike, maxlen: TensorLike | None = None, dtype: DTypeLike = dtypes.bool, name: str | None = None
) -> Tensor:
    """Adds a last axis that is true below each length, and by default as long as the greatest."""
    return apply("sequence_mask", lengths, maxlen, dtype)


def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """The number of axes."""
    return apply("rank", input)


def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike, name: str | None = None) -> Tensor:
    """The shape that two shapes broadcast to."""
    return apply("broadcast_dynamic_shape", shape_x, shape_y)


def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    """Its input, through which no gradient passes."""
    return apply("stop_gradient", input)


def linspace(start: TensorLike, stop: TensorLike, num: IntLike, name: str | None = None, axis: IntLike = 0) -> Tensor:
    """num evenly spaced values that include both ends, along a new axis."""
    return apply("linspace", start, stop, num, axis)


def meshgrid(*args: TensorLike, indexing: str = "xy", name: str | None = "meshgrid") -> list[Tensor]:
    """Each vector, repeated along the axes of all the others."""
    return apply_many("meshgrid", args, indexing)


def identity_n(input: Sequence[TensorLike], name: str | None = None) -> list[Tensor]:
    """Each tensor of a list."""
    return apply_many("identity_n", input)


def shape_n(input: Sequence[TensorLike], out_type: DTypeLike = dtypes.int32, name: str | None = None) -> list[Tensor]:
    """The shape of each tensor of a list."""
    return [shape(tensor, out_type) for tensor in input]


def broadcast_static_shape(shape_x: ShapeLike, shape_y: ShapeLike) -> TensorShape:
    """The TensorShape that two broadcast to, as far as it is known."""
    x, y = TensorShape(shape_x), TensorShape(shape_y)
    if x.dims is None or y.dims is None:
        return TensorShape(None)
    dims = []
    for pair in zip_longest(reversed(x.dims), reversed(y.dims), fillvalue=1):
        known = set(pair) - {1, None}
        if len(known) > 1:
            raise ValueError(at_user_line(f"cannot broadcast {x} with {y}"))
        dims.append(known.pop() if known else None if None in pair else 1)
    return TensorShape(dims[::-1])
