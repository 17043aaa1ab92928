"""Ops that rearrange elements."""

from collections.abc import Sequence

from tengra._core import Tensor, apply, apply_many
from tengra._ragged_shape import DynamicRaggedShape
from tengra._typing import Axes, IntLike, ShapeLike, TensorLike


def reshape(tensor: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """The same elements in a new shape, of which one size may be -1."""
    return shape._reshape(tensor) if isinstance(shape, DynamicRaggedShape) else apply("reshape", tensor, shape)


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
    return shape._broadcast(input) if isinstance(shape, DynamicRaggedShape) else apply("broadcast_to", input, shape)


def concat(values: TensorLike, axis: Axes, name: str | None = "concat") -> Tensor:
    """Joins tensors along an axis."""
    return apply("concat", values if isinstance(values, Sequence) else [values], axis)


def stack(values: TensorLike, axis: IntLike = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors along a new axis."""
    if isinstance(values, Sequence) and values:
        return apply("stack", values, axis)
    return apply("identity", values) if axis == 0 else apply("stack", apply_many("unstack", values), axis)


def tile(input: TensorLike, multiples: ShapeLike, name: str | None = None) -> Tensor:
    """Repeats each axis as a whole."""
    return apply("tile", input, multiples)


def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Adds [before, after] elements around each axis."""
    is_default = type(constant_values) is int and constant_values == 0  # which serves bool too
    return apply("pad", tensor, paddings, mode.upper(), None if is_default else constant_values)


def roll(input: TensorLike, shift: Axes, axis: Axes, name: str | None = None) -> Tensor:
    """Moves the elements on along some axes, and around their ends."""
    return apply("roll", input, shift, axis)


def repeat(input: TensorLike, repeats: TensorLike, axis: IntLike | None = None, name: str | None = None) -> Tensor:
    """Repeats each element along an axis, or of the flattened input."""
    return apply("repeat", input, repeats, axis)


def reverse_sequence(
    input: TensorLike, seq_lengths: TensorLike, seq_axis: int, batch_axis: int | None = None, name: str | None = None
) -> Tensor:
    """Reverses the first elements of each sequence in a batch."""
    return apply("reverse_sequence", input, seq_lengths, seq_axis, batch_axis)


def space_to_depth(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Moves square blocks of an image into its depth."""
    return apply("space_to_depth", input, block_size, data_format)


def depth_to_space(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Spreads the depth of an image over square blocks."""
    return apply("depth_to_space", input, block_size, data_format)


def space_to_batch(input: TensorLike, block_shape: ShapeLike, paddings: TensorLike, name: str | None = None) -> Tensor:
    """Pads the spatial axes, and moves their blocks into the batch."""
    return apply("space_to_batch", input, block_shape, paddings)


def batch_to_space(input: TensorLike, block_shape: ShapeLike, crops: TensorLike, name: str | None = None) -> Tensor:
    """Spreads the batch over blocks of the spatial axes, and crops them."""
    return apply("batch_to_space", input, block_shape, crops)


space_to_batch_nd = space_to_batch
