"""Ops that depend on the order along an axis."""

from typing import NamedTuple

from tengra import dtypes
from tengra._core import Tensor, apply, apply_many
from tengra._typing import DTypeLike, IntLike, TensorLike


class TopKV2(NamedTuple):
    """What top_k gives."""

    values: Tensor
    indices: Tensor


def cumsum(
    x: TensorLike, axis: IntLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """The running sum."""
    return apply("cumsum", x, axis, exclusive, reverse)


def cumprod(
    x: TensorLike, axis: IntLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """The running product."""
    return apply("cumprod", x, axis, exclusive, reverse)


def cumulative_logsumexp(
    x: TensorLike, axis: IntLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """The running log(sum(exp(x))), without overflow."""
    return apply("cumulative_logsumexp", x, axis, exclusive, reverse)


def sort(values: TensorLike, axis: IntLike = -1, direction: str = "ASCENDING", name: str | None = None) -> Tensor:
    """The elements in order."""
    return apply("sort", values, axis, direction)


def argsort(
    values: TensorLike, axis: IntLike = -1, direction: str = "ASCENDING", stable: bool = False, name: str | None = None
) -> Tensor:
    """The positions of the elements in order. It is always stable."""
    return apply("argsort", values, axis, direction, stable)


def top_k(
    input: TensorLike,
    k: IntLike = 1,
    sorted: bool = True,
    index_type: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> TopKV2:
    """The k largest along the last axis, and their positions. They are always sorted."""
    return TopKV2(*apply_many("top_k", input, k, sorted, index_type))


def in_top_k(targets: TensorLike, predictions: TensorLike, k: IntLike, name: str | None = None) -> Tensor:
    """Whether each row's target is among its k best predictions."""
    return apply("in_top_k", targets, predictions, k)


def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    side: str = "left",
    out_type: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Where each value would go in its ascending row."""
    return apply("searchsorted", sorted_sequence, values, side, out_type)


def is_non_decreasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element is at most the next."""
    return apply("is_non_decreasing", x)


def is_strictly_increasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element is below the next."""
    return apply("is_strictly_increasing", x)
