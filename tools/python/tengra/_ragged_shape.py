"""What tf.shape gives for a ragged tensor."""

from __future__ import annotations

from typing import Any

from tengra import dtypes
from tengra._core import Tensor, apply, apply_many
from tengra._hooks import at_user_line
from tengra._ragged_tensor import RaggedTensor
from tengra._typing import DTypeLike, TensorLike


class DynamicRaggedShape:
    """The partitions and inner sizes of a tensor. zeros, ones, fill, reshape and broadcast_to take one."""

    def __init__(self, like: Any, dtype: DTypeLike | None = None) -> None:
        self._like = like
        self.dtype = dtypes.as_dtype(dtypes.int32 if dtype is None else dtype)

    @classmethod
    def from_tensor(cls, t: Any, dtype: DTypeLike | None = None) -> DynamicRaggedShape:
        return cls(apply("convert_to_tensor", t), dtypes.int64 if dtype is None else dtype)

    @property
    def rank(self) -> int:
        return len(self._like.shape)

    @property
    def num_row_partitions(self) -> int:
        return self._like.ragged_rank if isinstance(self._like, RaggedTensor) else 0

    @property
    def inner_rank(self) -> int:
        return self.rank - self.num_row_partitions

    @property
    def inner_shape(self) -> Tensor:
        """The shape of the flat values."""
        return apply("shape", apply("flat_values", self._like), self.dtype)

    def is_uniform(self, axis: int) -> bool:
        return not 0 < axis <= self.num_row_partitions or self._like.shape[axis] is not None

    def static_lengths(self, ragged_lengths: bool = True) -> list[Any]:
        """The size of each axis, or its rows' lengths. What is not known is None."""
        sizes: list[Any] = self._like.shape.as_list()
        if ragged_lengths and self.num_row_partitions and self._like._graph is None:
            for axis, lengths in enumerate(self._like.nested_row_lengths(), 1):
                if sizes[axis] is None:
                    sizes[axis] = tuple(lengths.numpy().tolist())
        return sizes

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._slice(range(self.rank)[index])
        axis = range(self.rank)[index]
        if not self.is_uniform(axis):
            raise ValueError(at_user_line(f"axis {axis} is ragged, and has no one size"))
        return apply("bounding_shape", self._like, axis, self.dtype)

    def _slice(self, axes: range) -> DynamicRaggedShape:
        if axes.step != 1:
            raise IndexError(at_user_line("a slice of a ragged shape takes no step"))
        if axes.start > 0 or not axes:
            return DynamicRaggedShape(apply("zeros", [self[axis] for axis in axes], dtypes.bool), self.dtype)
        return self if axes.stop == self.rank else DynamicRaggedShape(apply("row_lengths", self._like, axes.stop))

    def _fill(self, value: TensorLike) -> Tensor:
        return apply("with_flat_values", self._like, apply("fill", self.inner_shape, value))

    def _reshape(self, tensor: TensorLike) -> Tensor:
        return apply("with_flat_values", self._like, apply("reshape", apply("flat_values", tensor), self.inner_shape))

    def _broadcast(self, tensor: TensorLike) -> Tensor:
        result = apply("where", self._fill(True), tensor, tensor)
        return self._reshape(apply_many("matching_flat_values", [result, self._like])[0])

    def __repr__(self) -> str:
        return f"<DynamicRaggedShape lengths={self.static_lengths()} num_row_partitions={self.num_row_partitions}>"
