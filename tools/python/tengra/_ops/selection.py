"""Ops whose results have sizes that depend on data."""

from typing import NamedTuple

from tengra import dtypes
from tengra._core import Tensor, apply, apply_many
from tengra._typing import DTypeLike, IntLike, ShapeLike, TensorLike


class Unique(NamedTuple):
    """What unique gives."""

    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    """What unique_with_counts gives."""

    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]  # TensorFlow's name, which hides tuple.count


def boolean_mask(
    tensor: TensorLike, mask: TensorLike, axis: IntLike | None = None, name: str | None = "boolean_mask"
) -> Tensor:
    """The slices where the mask is true."""
    return apply("boolean_mask", tensor, mask, axis)


def unique(x: TensorLike, out_idx: DTypeLike = dtypes.int32, name: str | None = None) -> Unique:
    """The distinct elements in order of first appearance, and where each element is among them."""
    return Unique(*apply_many("unique", x, out_idx))


def unique_with_counts(x: TensorLike, out_idx: DTypeLike = dtypes.int32, name: str | None = None) -> UniqueWithCounts:
    """As unique, and how often each distinct element occurs."""
    return UniqueWithCounts(*apply_many("unique_with_counts", x, out_idx))


def dynamic_partition(
    data: TensorLike, partitions: TensorLike, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    """The slices of each partition, in order."""
    return apply_many("dynamic_partition", data, partitions, num_partitions)


def unravel_index(indices: TensorLike, dims: ShapeLike, name: str | None = None) -> Tensor:
    """The coordinates of row-major positions."""
    return apply("unravel_index", indices, dims)
