"""The ops that TensorFlow has only for ragged tensors. The ordinary ops take these too."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from tengra import dtypes, nest
from tengra._columns import is_columnar, read_ragged_column
from tengra._core import Operand, Tensor, apply, apply_many
from tengra._ragged_tensor import RaggedTensor, expect_int64
from tengra._typing import DTypeLike, IntLike, TensorLike


def constant(
    pylist: Any,
    dtype: DTypeLike | None = None,
    ragged_rank: int | None = None,
    inner_shape: Sequence[int] | None = None,
    name: str | None = None,
    row_splits_dtype: DTypeLike = dtypes.int64,
) -> Any:
    """Nested lists as a tensor. Every axis after the first is ragged, unless ragged_rank or inner_shape says not."""
    expect_int64(row_splits_dtype)
    if is_columnar(pylist):
        pylist = read_ragged_column(pylist, dtype, ragged_rank is None and inner_shape is None)
        if isinstance(pylist, Operand):
            return pylist
    return apply("ragged_constant", pylist, dtype, ragged_rank, inner_shape)


def range(
    starts: TensorLike,
    limits: TensorLike | None = None,
    deltas: TensorLike = 1,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    row_splits_dtype: DTypeLike = dtypes.int64,
) -> Any:
    """One range in each row."""
    expect_int64(row_splits_dtype)
    return apply("ragged_range", starts, limits, deltas, dtype)


def boolean_mask(data: TensorLike, mask: TensorLike, name: str | None = None) -> Any:
    """The slices where the mask is true, which stay in their rows."""
    return apply("ragged_boolean_mask", data, mask)


def stack(values: TensorLike, axis: int = 0, name: str | None = None) -> Any:
    """Joins tensors of one rank along a new axis. Their sizes may differ."""
    return apply("ragged_stack", values if isinstance(values, list | tuple) else [values], axis)


def stack_dynamic_partitions(
    data: TensorLike, partitions: TensorLike, num_partitions: IntLike, name: str | None = None
) -> Any:
    """Row i holds the slices whose partition is i, in order."""
    return apply("stack_dynamic_partitions", data, partitions, num_partitions)


def group_by(values: TensorLike, keys: TensorLike, name: str | None = None) -> tuple[Tensor, Any]:
    """The distinct keys, ascending, and for each a row of the slices that have it, in order. TensorFlow lacks this."""
    distinct, groups = apply_many("group_by", values, keys)
    return distinct, groups


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls `op` with flat values in place of its ragged arguments, and gives the result their common partitions."""
    leaves = nest.flatten((args, kwargs))
    ragged = [leaf for leaf in leaves if isinstance(leaf, RaggedTensor)]
    if not ragged:
        return op(*args, **kwargs)
    flat = iter(apply_many("matching_flat_values", ragged))
    args, kwargs = nest.pack_sequence_as(
        (args, kwargs), [next(flat) if isinstance(leaf, RaggedTensor) else leaf for leaf in leaves]
    )
    return ragged[0].with_flat_values(op(*args, **kwargs))


def row_splits_to_segment_ids(splits: TensorLike, name: str | None = None, out_type: DTypeLike | None = None) -> Tensor:
    """The row of each value."""
    return apply("row_splits_to_segment_ids", splits, out_type)


def segment_ids_to_row_splits(
    segment_ids: TensorLike,
    num_segments: IntLike | None = None,
    out_type: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """The splits of ascending ids."""
    return apply("segment_ids_to_row_splits", segment_ids, num_segments, out_type)


def attention(
    q: RaggedTensor,
    k: RaggedTensor,
    v: RaggedTensor,
    scale: TensorLike | None = None,
    causal: bool = False,
    name: str | None = None,
) -> RaggedTensor:
    """softmax(q k' * scale) v within each row of [batch, (length), d] or [batch, (length), heads, d]."""
    return cast("RaggedTensor", apply("ragged_attention", q, k, v, scale, causal))
