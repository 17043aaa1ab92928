"""Ops that pick elements."""

from tengra._core import Tensor, apply, apply_many
from tengra.typing import Axes, IntLike, ShapeLike, TensorLike


def slice(input_: TensorLike, begin: ShapeLike, size: ShapeLike, name: str | None = None) -> Tensor:
    """A block, where a size of -1 reaches the end."""
    return apply("slice", input_, begin, size)


def strided_slice(
    input_: TensorLike,
    begin: ShapeLike,
    end: ShapeLike,
    strides: ShapeLike | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    name: str | None = None,
) -> Tensor:
    """Python's input_[begin:end:stride, ...], spelled with lists and masks."""
    return apply(
        "strided_slice",
        input_,
        begin,
        end,
        strides,
        begin_mask,
        end_mask,
        ellipsis_mask,
        new_axis_mask,
        shrink_axis_mask,
    )


def reverse(tensor: TensorLike, axis: Axes, name: str | None = None) -> Tensor:
    """Reverses some axes."""
    return apply("reverse", tensor, axis)


def split(
    value: TensorLike,
    num_or_size_splits: ShapeLike,
    axis: IntLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """That many equal parts, or parts of the listed sizes."""
    parts = apply_many("split", value, num_or_size_splits, axis)
    if num not in (None, len(parts)):
        raise ValueError(f"split: num is {num}, but there are {len(parts)} parts")
    return parts


def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    axis: IntLike | None = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """Picks along an axis. The indices are always validated."""
    return apply("gather", params, indices, axis, batch_dims)
