"""tf.sparse.SparseTensor: the elements that are not zero, and their indices."""

from __future__ import annotations

from typing import Any

from tengra._core import Operand, Tensor, apply
from tengra.typing import TensorLike


class SparseTensor(Operand):
    """A tensor of which only some elements are stored."""

    __slots__ = ()

    def __new__(cls, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> Any:
        return apply("sparse_tensor", indices, values, dense_shape)

    @property
    def indices(self) -> Tensor:
        return apply("indices", self)

    @property
    def values(self) -> Tensor:
        return apply("values", self)

    @property
    def dense_shape(self) -> Tensor:
        return apply("dense_shape", self)
