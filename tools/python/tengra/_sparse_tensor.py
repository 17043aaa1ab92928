"""tf.sparse.SparseTensor: the elements that are not zero, and their indices."""

from __future__ import annotations

from typing import Any

from tengra._core import Operand, Tensor, apply
from tengra._typing import TensorLike


def apply_sparse(op: str, *arguments: Any) -> SparseTensor:
    """apply(), for an op whose result is sparse."""
    return apply(op, *arguments)  # type: ignore[return-value]


class SparseTensor(Operand):
    """A tensor of which only some elements are stored."""

    __slots__ = ()

    def __new__(cls, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> Any:
        return apply("sparse_tensor", indices, values, dense_shape)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        """From anything that has the three parts as attributes."""
        return cls(sparse_tensor_value.indices, sparse_tensor_value.values, sparse_tensor_value.dense_shape)

    @property
    def indices(self) -> Tensor:
        return apply("indices", self)

    @property
    def values(self) -> Tensor:
        return apply("values", self)

    @property
    def dense_shape(self) -> Tensor:
        return apply("dense_shape", self)

    def with_values(self, new_values: TensorLike) -> SparseTensor:
        """Other values at the same indices."""
        return apply_sparse("with_flat_values", self, new_values)

    def __eq__(self, other: object) -> bool:  # type: ignore[override]
        return self is other

    def __ne__(self, other: object) -> bool:  # type: ignore[override]
        return self is not other

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseTensor, (self.indices, self.values, self.dense_shape)

    def __str__(self) -> str:
        return f"SparseTensor(indices={self.indices!s}, values={self.values!s}, dense_shape={self.dense_shape!s})"

    __repr__ = __str__

    def __format__(self, format_spec: str) -> str:
        return format(str(self), format_spec)
