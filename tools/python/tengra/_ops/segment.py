"""Reductions of the rows that share an id, and counts."""

from tengra import dtypes
from tengra._core import Tensor, apply
from tengra._typing import DTypeLike, IntLike, TensorLike


def segment_sum(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The sum of the rows that share an id. The ids must ascend."""
    return apply("segment_sum", data, segment_ids)


def segment_prod(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The product of the rows that share an id. The ids must ascend."""
    return apply("segment_prod", data, segment_ids)


def segment_max(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The largest of the rows that share an id. The ids must ascend."""
    return apply("segment_max", data, segment_ids)


def segment_min(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The smallest of the rows that share an id. The ids must ascend."""
    return apply("segment_min", data, segment_ids)


def segment_mean(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The mean of the rows that share an id. The ids must ascend."""
    return apply("segment_mean", data, segment_ids)


def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: IntLike, name: str | None = None
) -> Tensor:
    """The sum of the rows that share an id. A negative id is skipped."""
    return apply("unsorted_segment_sum", data, segment_ids, num_segments)


def unsorted_segment_prod(
    data: TensorLike, segment_ids: TensorLike, num_segments: IntLike, name: str | None = None
) -> Tensor:
    """The product of the rows that share an id. A negative id is skipped."""
    return apply("unsorted_segment_prod", data, segment_ids, num_segments)


def unsorted_segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: IntLike, name: str | None = None
) -> Tensor:
    """The largest of the rows that share an id. A negative id is skipped."""
    return apply("unsorted_segment_max", data, segment_ids, num_segments)


def unsorted_segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: IntLike, name: str | None = None
) -> Tensor:
    """The smallest of the rows that share an id. A negative id is skipped."""
    return apply("unsorted_segment_min", data, segment_ids, num_segments)


def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: IntLike, name: str | None = None
) -> Tensor:
    """The mean of the rows that share an id. A negative id is skipped."""
    return apply("unsorted_segment_mean", data, segment_ids, num_segments)


def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: IntLike, name: str | None = None
) -> Tensor:
    """The sum, over the root of their number, of the rows that share an id. A negative id is skipped."""
    return apply("unsorted_segment_sqrt_n", data, segment_ids, num_segments)


def bincount(
    arr: TensorLike,
    weights: TensorLike | None = None,
    minlength: IntLike | None = None,
    maxlength: IntLike | None = None,
    dtype: DTypeLike = dtypes.int32,
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> Tensor:
    """How often each integer occurs, or the sum of its weights."""
    return apply("bincount", arr, weights, minlength, maxlength, dtype, axis, binary_output)


def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: IntLike | None = None,
    weights: TensorLike | None = None,
    dtype: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """How often each label, a row, meets each prediction, a column."""
    return apply("confusion_matrix", labels, predictions, num_classes, weights, dtype)


def histogram_fixed_width(
    values: TensorLike,
    value_range: TensorLike,
    nbins: IntLike = 100,
    dtype: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """How many values lie in each of the equal bins."""
    return apply("histogram_fixed_width", values, value_range, nbins, dtype)
