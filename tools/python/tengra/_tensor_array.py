"""tf.TensorArray: a list of tensors when ops run at once, and one tensor with a row for each when they are traced."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator
from typing import Any

from tengra import dtypes, errors
from tengra._conversion import convert_to_tensor
from tengra._core import Tensor, apply, apply_many
from tengra._hooks import at_user_line
from tengra._scopes import inside_function
from tengra._tensor_shape import TensorShape
from tengra._typing import DTypeLike, ShapeLike, TensorLike


@dataclasses.dataclass(frozen=True)
class _Rows:
    buffer: Tensor
    used: Tensor | None  # how many rows are elements, in an array that grows

    def _with_room(self, size: Tensor) -> _Rows:
        assert self.used is not None
        used = apply("maximum", self.used, apply("cast", size, dtypes.int32))
        return _Rows(apply("tensor_array_reserve", self.buffer, used), used)

    def size(self) -> Tensor:
        return apply("gather", apply("shape", self.buffer), 0) if self.used is None else self.used

    def write(self, index: Tensor, value: Tensor) -> _Rows:
        rows = self if self.used is None else self._with_room(index + 1)
        return _Rows(apply("tensor_array_write", rows.buffer, index, value), rows.used)

    def scatter(self, indices: Tensor, value: Tensor) -> _Rows:
        rows = self if self.used is None else self._with_room(apply("reduce_max", indices) + 1)
        return _Rows(apply("tensor_array_scatter", rows.buffer, indices, value), rows.used)

    def unstack(self, value: Tensor) -> _Rows:
        rows = self if self.used is None else self._with_room(_Rows(value, None).size())
        return _Rows(apply("tensor_array_unstack", rows.buffer, value), rows.used)

    def read(self, index: Tensor) -> Tensor:
        return apply("tensor_array_read", self.buffer, index, self.used)

    def gather(self, indices: Tensor) -> Tensor:
        return apply("tensor_array_gather", self.buffer, indices, self.used)

    def stack(self) -> Tensor:
        return apply("tensor_array_stack", self.buffer, self.used)

    def concat(self) -> Tensor:
        return apply("tensor_array_concat", self.buffer, self.used)


def _new_rows(dtype: dtypes.DType, size: TensorLike, grows: bool, shape: TensorShape) -> _Rows:
    buffer = apply("tensor_array", dtype, size, shape.as_list() if shape.is_fully_defined() else None)
    return _Rows(buffer, apply("cast", size, dtypes.int32) if grows else None)


@dataclasses.dataclass
class _List:
    """Changes in place, as TensorFlow's does, so that a write copies nothing."""

    elements: list[Tensor | None]
    dtype: dtypes.DType
    shape: TensorShape
    grows: bool
    infers_shape: bool

    def as_rows(self) -> _Rows:
        if all(element is None for element in self.elements):
            return _new_rows(self.dtype, len(self.elements), self.grows, self.shape)
        return _Rows(self.stack(), self.size() if self.grows else None)

    def _checked(self, index: Any, may_grow: bool) -> int:
        position = int(index.__index__())
        if position < 0 or (position >= len(self.elements) and not may_grow):
            problem = f"TensorArray: index {position} is out of range for {len(self.elements)} elements"
            raise errors.OutOfRangeError(None, None, at_user_line(problem))
        return position

    def _filled(self, elements: list[Tensor | None]) -> list[Tensor]:
        if any(element is None for element in elements):
            zeros = apply("tensor_array_read", _new_rows(self.dtype, 1, False, self.shape).buffer, 0)
            return [zeros if element is None else element for element in elements]
        return [element for element in elements if element is not None]

    def _stacked(self, elements: list[Tensor | None]) -> Tensor:
        return (
            apply("stack", self._filled(elements)) if elements else _new_rows(self.dtype, 0, False, self.shape).stack()
        )

    def size(self) -> Tensor:
        return convert_to_tensor(len(self.elements))

    def write(self, index: Any, value: Tensor) -> _List:
        position = self._checked(index, self.grows)
        if not self.shape.is_compatible_with(value.shape):
            raise ValueError(at_user_line(f"TensorArray: the elements have shape {self.shape}, not {value.shape}"))
        if self.infers_shape:
            self.shape = value.shape
        self.elements += [None] * (position + 1 - len(self.elements))
        self.elements[position] = value
        return self

    def scatter(self, indices: Tensor, value: Tensor) -> _List:
        for index, row in zip(indices.numpy(), value, strict=True):
            self.write(index, row)
        return self

    def unstack(self, value: Tensor) -> _List:
        return self.scatter(apply("range", len(value)), value)

    def read(self, index: Tensor) -> Tensor:
        return self._filled([self.elements[self._checked(index, False)]])[0]

    def gather(self, indices: Tensor) -> Tensor:
        return self._stacked([self.elements[self._checked(index, False)] for index in indices.numpy()])

    def stack(self) -> Tensor:
        return self._stacked(self.elements)

    def concat(self) -> Tensor:
        if not self.elements:
            return self.as_rows().concat()
        return apply("concat", self._filled(self.elements), 0)


class TensorArray:
    """Tensors of one dtype and shape, by index, as a loop gathers them. Elements that were not written are zeros.
    Use the array that each write returns."""

    def __init__(
        self,
        dtype: DTypeLike,
        size: TensorLike | None = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: None = None,
        flow: None = None,
        infer_shape: bool = True,
        element_shape: ShapeLike | None = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if handle is not None or flow is not None:
            raise ValueError("TensorArray: handle and flow are not supported")
        if size is None:
            raise ValueError("TensorArray needs a size")
        self.dtype = dtypes.as_dtype(dtype)
        self.dynamic_size = bool(dynamic_size)
        self._declared_shape = TensorShape(element_shape)
        rows = _new_rows(
            self.dtype, size, self.dynamic_size, self._declared_shape if inside_function() else TensorShape(None)
        )
        self._kept: _Rows | _List = rows
        if not inside_function():
            self._kept = _List(
                [None] * int(rows.size()), self.dtype, self._declared_shape, self.dynamic_size, infer_shape
            )

    @property
    def _store(self) -> _Rows | _List:
        return self._kept.as_rows() if isinstance(self._kept, _List) and inside_function() else self._kept

    def _holding(self, store: _Rows | _List) -> TensorArray:
        array = copy.copy(self)
        array._kept = store
        return array

    def _parts(self) -> list[Tensor]:
        """The tensors that stand for it in traced control flow."""
        rows = self._store
        assert isinstance(rows, _Rows)
        return [rows.buffer] if rows.used is None else [rows.buffer, rows.used]

    def _part_invariants(self) -> list[Any]:
        return [[None, ...], None] if self.dynamic_size else [None]

    def _with_parts(self, parts: Iterator[Tensor]) -> TensorArray:
        return self._holding(_Rows(next(parts), next(parts) if self.dynamic_size else None))

    @property
    def element_shape(self) -> TensorShape:
        """As far as it is known: from the writes, or while tracing from the constructor."""
        return self._kept.shape if isinstance(self._kept, _List) else self._declared_shape

    def identity(self) -> TensorArray:
        """The same array."""
        return self

    def close(self, name: str | None = None) -> None:
        """Has no effect, since an array is freed when nothing refers to it."""

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements."""
        return self._store.size()

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        """The array with one element replaced."""
        return self._holding(self._store.write(convert_to_tensor(index), convert_to_tensor(value, self.dtype)))

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        """The array with the rows of `value` at the indices."""
        return self._holding(self._store.scatter(_as_indices(indices), convert_to_tensor(value, self.dtype)))

    def unstack(self, value: TensorLike, name: str | None = None) -> TensorArray:
        """The array with the rows of `value` as its first elements."""
        return self._holding(self._store.unstack(convert_to_tensor(value, self.dtype)))

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> TensorArray:
        """The array with the parts of `value`, cut along axis 0, as its first elements."""
        store = self._store
        if isinstance(store, _List):
            store.infers_shape = False
        for index, part in enumerate(apply_many("split", convert_to_tensor(value, self.dtype), lengths)):
            store = store.write(convert_to_tensor(index), part)
        return self._holding(store)

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        """One element."""
        return self._store.read(convert_to_tensor(index))

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The elements at the indices, stacked."""
        return self._store.gather(_as_indices(indices))

    def stack(self, name: str | None = None) -> Tensor:
        """All the elements, along a new first axis."""
        return self._store.stack()

    def concat(self, name: str | None = None) -> Tensor:
        """All the elements, joined along their first axis."""
        return self._store.concat()


def _as_indices(indices: TensorLike) -> Tensor:
    return convert_to_tensor(indices, dtypes.int32 if isinstance(indices, list | tuple) else None)
