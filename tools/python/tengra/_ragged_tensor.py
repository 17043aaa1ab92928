"""tf.RaggedTensor: values, and the row splits that partition them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tengra import _core, dtypes, errors
from tengra._core import Operand, Tensor, apply
from tengra._hooks import at_user_line
from tengra._scopes import init_scope
from tengra._tensor_shape import TensorShape
from tengra._typing import Axes, DTypeLike, IntLike, TensorLike


def expect_int64(row_splits_dtype: DTypeLike) -> None:
    if dtypes.as_dtype(row_splits_dtype) != dtypes.int64:
        raise ValueError(at_user_line("row splits are always int64"))


def _text(item: Any) -> str:
    """Nested arrays as nested lists, which NumPy wraps and shortens."""
    if not isinstance(item, np.ndarray):
        return str(item)
    return np.array2string(item, separator=", ", formatter={"all": _text}) if item.size else str(item.tolist())


def _innermost_first(partitions: Sequence[Any], what: str) -> Iterator[Any]:
    if isinstance(partitions, Operand):
        raise TypeError(at_user_line(f"{what} must be a list of tensors"))
    return reversed(partitions)


class RaggedTensor(Operand):
    """A tensor whose rows differ in length. The from_ methods make one, as does tf.ragged.constant."""

    __slots__ = ()

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: TensorLike, name: str | None = None, validate: bool = True
    ) -> Any:
        """Row i holds values[row_splits[i]:row_splits[i + 1]]."""
        return apply("ragged_from_row_splits", values, row_splits, validate)

    @classmethod
    def from_row_lengths(
        cls, values: Any, row_lengths: TensorLike, name: str | None = None, validate: bool = True
    ) -> Any:
        """Row i holds the next row_lengths[i] values."""
        return apply("ragged_from_row_lengths", values, row_lengths, validate)

    @classmethod
    def from_row_starts(
        cls, values: Any, row_starts: TensorLike, name: str | None = None, validate: bool = True
    ) -> Any:
        """From the row splits without the last."""
        return apply("ragged_from_row_starts", values, row_starts, validate)

    @classmethod
    def from_row_limits(
        cls, values: Any, row_limits: TensorLike, name: str | None = None, validate: bool = True
    ) -> Any:
        """From the row splits without the first."""
        return apply("ragged_from_row_limits", values, row_limits, validate)

    @classmethod
    def from_value_rowids(
        cls,
        values: Any,
        value_rowids: TensorLike,
        nrows: IntLike | None = None,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """From each value's row, in ascending order. tf.ragged.group_by takes any order."""
        return apply("ragged_from_value_rowids", values, value_rowids, nrows, validate)

    @classmethod
    def from_uniform_row_length(
        cls,
        values: Any,
        uniform_row_length: IntLike,
        nrows: IntLike | None = None,
        validate: bool = True,
        name: str | None = None,
    ) -> Any:
        """Rows of one length. The sizes are always validated."""
        return apply("ragged_from_uniform_row_length", values, uniform_row_length, nrows)

    @classmethod
    def from_nested_row_splits(
        cls, flat_values: Any, nested_row_splits: Sequence[TensorLike], name: str | None = None, validate: bool = True
    ) -> Any:
        """With splits for each ragged axis, the outermost first."""
        for row_splits in _innermost_first(nested_row_splits, "nested_row_splits"):
            flat_values = cls.from_row_splits(flat_values, row_splits, validate=validate)
        return flat_values

    @classmethod
    def from_nested_row_lengths(
        cls, flat_values: Any, nested_row_lengths: Sequence[TensorLike], name: str | None = None, validate: bool = True
    ) -> Any:
        """With lengths for each ragged axis, the outermost first."""
        for row_lengths in _innermost_first(nested_row_lengths, "nested_row_lengths"):
            flat_values = cls.from_row_lengths(flat_values, row_lengths, validate=validate)
        return flat_values

    @classmethod
    def from_nested_value_rowids(
        cls,
        flat_values: Any,
        nested_value_rowids: Sequence[TensorLike],
        nested_nrows: Sequence[IntLike] | None = None,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """With row ids for each ragged axis, the outermost first."""
        all_ids = list(_innermost_first(nested_value_rowids, "nested_value_rowids"))
        counts = [None] * len(all_ids) if nested_nrows is None else _innermost_first(nested_nrows, "nested_nrows")
        for value_rowids, nrows in zip(all_ids, counts, strict=True):
            flat_values = cls.from_value_rowids(flat_values, value_rowids, nrows, validate=validate)
        return flat_values

    @classmethod
    def from_tensor(
        cls,
        tensor: TensorLike,
        lengths: Any = None,
        padding: TensorLike | None = None,
        ragged_rank: int = 1,
        name: str | None = None,
        row_splits_dtype: DTypeLike = dtypes.int64,
    ) -> Any:
        """A dense tensor's rows, cut to `lengths` or without the `padding` at their ends."""
        expect_int64(row_splits_dtype)
        return apply("ragged_from_tensor", tensor, lengths, padding, ragged_rank)

    @classmethod
    def from_sparse(cls, st_input: Operand, name: str | None = None, row_splits_dtype: DTypeLike = dtypes.int64) -> Any:
        """The rows of a sparse matrix, each of which must be filled from its start."""
        expect_int64(row_splits_dtype)
        return apply("ragged_from_sparse", st_input)

    @property
    def values(self) -> Any:
        """The rows, joined."""
        return apply("values", self)

    @property
    def flat_values(self) -> Tensor:
        """The innermost values, which are dense."""
        return apply("flat_values", self)

    @property
    def row_splits(self) -> Tensor:
        return apply("row_splits", self)

    def _levels(self) -> Iterator[RaggedTensor]:
        level = self
        while isinstance(level, RaggedTensor):
            yield level
            level = level.values

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        return tuple(level.row_splits for level in self._levels())

    @property
    def ragged_rank(self) -> int:
        return sum(1 for _ in self._levels())

    @property
    def uniform_row_length(self) -> Tensor | None:
        """The length of every row, if they are known to have one."""
        length = self.shape[1]
        return None if length is None else apply("convert_to_tensor", length, dtypes.int64)

    def nrows(self, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
        return apply("nrows", self, out_type)

    def row_starts(self, name: str | None = None) -> Tensor:
        return apply("row_starts", self)

    def row_limits(self, name: str | None = None) -> Tensor:
        return apply("row_limits", self)

    def row_lengths(self, axis: int = 1, name: str | None = None) -> Any:
        """The lengths along an axis, shaped as the axes before it."""
        return apply("row_lengths", self, axis)

    def nested_row_lengths(self, name: str | None = None) -> tuple[Tensor, ...]:
        return tuple(level.row_lengths() for level in self._levels())

    def value_rowids(self, name: str | None = None) -> Tensor:
        """The row of each value."""
        return apply("value_rowids", self)

    def nested_value_rowids(self, name: str | None = None) -> tuple[Tensor, ...]:
        return tuple(level.value_rowids() for level in self._levels())

    def bounding_shape(
        self, axis: Axes | None = None, name: str | None = None, out_type: DTypeLike | None = None
    ) -> Tensor:
        """The shape that to_tensor() gives, or some of its sizes."""
        return apply("bounding_shape", self, axis, out_type)

    def with_values(self, new_values: Any) -> Any:
        """The same rows, of as many other values."""
        return apply("with_values", self, new_values)

    def with_flat_values(self, new_values: Any) -> Any:
        """The same partitions, of as many other flat values."""
        return apply("with_flat_values", self, new_values)

    def with_row_splits_dtype(self, dtype: DTypeLike) -> RaggedTensor:
        expect_int64(dtype)
        return self

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """With the axes from one to the other, both included, as one."""
        return apply("merge_dims", self, outer_axis, inner_axis)

    def to_tensor(self, default_value: TensorLike | None = None, name: str | None = None, shape: Any = None) -> Tensor:
        """Padded to the longest rows, or padded and cut to the sizes of `shape` that are not None."""
        if isinstance(shape, TensorShape):
            shape = None if shape.rank is None else shape.as_list()
        return apply("ragged_to_tensor", self, default_value, shape)

    def _arrays(self) -> tuple[np.ndarray[Any, Any], list[list[int]]]:
        """The flat values, and the splits from the innermost on."""
        if self._graph is not None:
            raise ValueError(at_user_line(f"{self!r} is being traced, and has no value yet"))
        with init_scope():
            return self.flat_values.numpy(), [splits.numpy().tolist() for splits in reversed(self.nested_row_splits)]

    def to_sparse(self, name: str | None = None) -> Any:
        """A SparseTensor that stores every element."""
        return apply("ragged_to_sparse", self)

    def to_list(self) -> list[Any]:
        """As nested lists."""
        values, partitions = self._arrays()
        rows: list[Any] = values.tolist()
        for splits in partitions:
            rows = [rows[start:limit] for start, limit in pairwise(splits)]
        return rows

    def numpy(self) -> Any:
        """As NumPy's array, which along an axis whose rows differ in length is one of arrays."""
        values, partitions = self._arrays()
        for splits in partitions:
            lengths = set(np.diff(splits).tolist())
            if len(lengths) <= 1:
                values = values.reshape(len(splits) - 1, max(lengths, default=0), *values.shape[1:])
                continue
            rows = np.empty(len(splits) - 1, object)
            for index, (start, limit) in enumerate(pairwise(splits)):
                rows[index] = values[start:limit]
            values = rows
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a RaggedTensor becomes an array only by a copy")
        return np.asarray(self.numpy(), dtype)

    def _equals(self, other: Any, wanted: bool) -> Any:
        """== and !=, for which None and rows that do not broadcast are merely unequal."""
        if other is None:
            return not wanted
        try:
            return apply("equal" if wanted else "not_equal", self, other)
        except errors.InvalidArgumentError as error:
            differs = isinstance(other, Operand) and other.dtype != self.dtype
            if differs or isinstance(error, errors.ConversionError) or _core.current_graph():
                raise
        return not wanted

    def __bool__(self) -> bool:
        raise TypeError(at_user_line("a RaggedTensor is neither true nor false: use tf.reduce_any or tf.reduce_all"))

    def __reduce__(self) -> tuple[Any, ...]:
        if (length := self.shape[1]) is not None:
            return RaggedTensor.from_uniform_row_length, (self.values, length, self.shape[0])
        return RaggedTensor.from_row_splits, (self.values, self.row_splits)

    def __repr__(self) -> str:
        if self._graph is not None:
            return f"<tf.RaggedTensor shape={self.shape} dtype={self.dtype.name}>"
        return f"<tf.RaggedTensor {_text(self.numpy())}>"

    __str__ = __repr__

    def __format__(self, format_spec: str) -> str:
        return format(str(self), format_spec)
