"""The ops that TensorFlow has only for ragged tensors. The ordinary ops take these too."""

from collections.abc import Sequence
from typing import Any

from tengra import dtypes
from tengra._core import apply
from tengra.typing import DTypeLike


def expect_int64(row_splits_dtype: DTypeLike | None) -> None:
    if row_splits_dtype is not None and dtypes.as_dtype(row_splits_dtype) != dtypes.int64:
        raise ValueError("row splits are always int64")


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
    return apply("ragged_constant", pylist, dtype, ragged_rank, inner_shape)
