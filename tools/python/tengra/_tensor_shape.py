"""Shapes as Python sees them, in which sizes and even the rank may be unknown."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

Dims = Sequence[int | None]


def _as_size(size: Any) -> int | None:
    if size is None:
        return None
    try:
        number = operator.index(size)
    except TypeError:
        raise TypeError(f"a size must be an integer or None, not {size!r}") from None
    if number < 0:
        raise ValueError(f"Dimension {number} must be >= 0")
    return number


class TensorShape:
    """The sizes of a tensor's axes. A size that is not known is None, and TensorShape(None) has no known rank."""

    __slots__ = ("_dims",)
    _dims: Dims | None

    def __init__(self, dims: Any) -> None:
        if dims is None or isinstance(dims, TensorShape):
            self._dims = None if dims is None else dims._dims
        elif isinstance(dims, Iterable) and getattr(dims, "ndim", 1) != 0:
            self._dims = tuple(map(_as_size, dims))
        else:
            self._dims = (_as_size(dims),)

    @classmethod
    def _of(cls, dims: Dims | None) -> TensorShape:
        """Takes the sizes on trust, and reads each only when it is asked for."""
        shape = cls.__new__(cls)
        shape._dims = dims
        return shape

    def _known(self, action: str) -> Dims:
        if self._dims is None:
            raise ValueError(f"cannot {action} a shape of unknown rank")
        return self._dims

    @property
    def rank(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    ndims = rank

    @property
    def dims(self) -> list[int | None] | None:
        return None if self._dims is None else list(self._dims)

    def as_list(self) -> list[int | None]:
        return list(self._known("make a list of"))

    def is_fully_defined(self) -> bool:
        return self._dims is not None and None not in self._dims

    def num_elements(self) -> int | None:
        """The product of the sizes, if they are all known."""
        return math.prod(size or 0 for size in self) if self.is_fully_defined() else None

    def concatenate(self, other: Any) -> TensorShape:
        tail = TensorShape(other)._dims
        return TensorShape._of(None if self._dims is None or tail is None else (*self._dims, *tail))

    def is_compatible_with(self, other: Any) -> bool:
        """Whether one tensor could have both shapes."""
        theirs = TensorShape(other)._dims
        if self._dims is None or theirs is None:
            return True
        pairs = zip(self._dims, theirs, strict=False)
        return len(self._dims) == len(theirs) and all(a is None or b is None or a == b for a, b in pairs)

    def is_subtype_of(self, other: Any) -> bool:
        """Whether every tensor of this shape has the other too."""
        return self.is_compatible_with(other) and self.merge_with(other) == self

    def merge_with(self, other: Any) -> TensorShape:
        """All that the two shapes know, which must agree."""
        other = TensorShape(other)
        self.assert_is_compatible_with(other)
        if self._dims is None or other._dims is None:
            return other if self._dims is None else self
        return TensorShape._of(tuple(b if a is None else a for a, b in zip(self, other, strict=True)))

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        """What the two shapes have in common."""
        other = TensorShape(other)
        if self._dims is None or self.rank != other.rank:
            return TensorShape(None)
        return TensorShape._of(tuple(a if a == b else None for a, b in zip(self, other, strict=True)))

    def with_rank(self, rank: int) -> TensorShape:
        self.assert_has_rank(rank)
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        if self._dims is not None and len(self) < rank:
            raise ValueError(f"Shape {self} must have rank at least {rank}")
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        if self._dims is not None and len(self) > rank:
            raise ValueError(f"Shape {self} must have rank at most {rank}")
        return self

    def assert_has_rank(self, rank: int) -> None:
        if self.rank not in (None, rank):
            raise ValueError(f"Shape {self} must have rank {rank}")

    def assert_same_rank(self, other: Any) -> None:
        if (rank := TensorShape(other).rank) is not None:
            self.assert_has_rank(rank)

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {TensorShape(other)} are incompatible")

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined")

    def __len__(self) -> int:
        return len(self._known("take the length of"))

    def __bool__(self) -> bool:
        return self._dims is not None

    def __iter__(self) -> Iterator[int | None]:
        return iter(self._known("iterate over"))

    @overload
    def __getitem__(self, key: int) -> Any: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: int | slice) -> Any:
        if self._dims is not None:
            return TensorShape._of(self._dims[key]) if isinstance(key, slice) else self._dims[key]
        if not isinstance(key, slice):
            return None
        bounded = key.stop is not None and min(key.start or 0, key.stop) >= 0
        return TensorShape._of(((None,) * key.stop)[key] if bounded else None)

    def __add__(self, other: Any) -> TensorShape:
        return self.concatenate(other)

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def __eq__(self, other: object) -> bool:
        try:
            return self.dims == TensorShape(other).dims
        except (TypeError, ValueError):
            return NotImplemented

    def __hash__(self) -> int:
        return hash(None if self._dims is None else tuple(self._dims))

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self.dims,)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        return "<unknown>" if self._dims is None else str(tuple(self._dims))
