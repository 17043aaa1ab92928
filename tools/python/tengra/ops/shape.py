"""Ops that rearrange elements."""

from collections.abc import Sequence

from tengra._core import Tensor, apply
from tengra.typing import Axes, IntLike, ShapeLike, TensorLike


def reshape(tensor: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """The same elements in a new shape, of which one size may be -1."""
    return apply("reshape", tensor, shape)


def transpose(
    a: TensorLike, perm: Axes | None = None, conjugate: bool = False, name: str | None = "transpose"
) -> Tensor:
    """The axes in the order of perm, or reversed."""
    return apply("transpose", apply("conj", a) if conjugate else a, perm)


def expand_dims(input: TensorLike, axis: Axes, name: str | None = None) -> Tensor:
    """A new axis of size 1."""
    return apply("expand_dims", input, axis)


def squeeze(input: TensorLike, axis: Axes | None = None, name: str | None = None) -> Tensor:
    """Drops axes of size 1: by default, all of them."""
    return apply("squeeze", input, axis)


def broadcast_to(input: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """The input repeated to fill a shape."""
    return apply("broadcast_to", input, shape)


def concat(values: Sequence[TensorLike], axis: Axes, name: str | None = "concat") -> Tensor:
    """Joins tensors along an axis."""
    return apply("concat", values, axis)


def stack(values: Sequence[TensorLike], axis: IntLike = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors along a new axis."""
    return apply("stack", values, axis)


def tile(input: TensorLike, multiples: ShapeLike, name: str | None = None) -> Tensor:
    """Repeats each axis as a whole."""
    return apply("tile", input, multiples)


def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Adds [before, after] elements around each axis."""
    modes = {} if mode.upper() == "CONSTANT" else {"mode": mode}
    return apply("pad", tensor, paddings, constant_values=constant_values, **modes)
