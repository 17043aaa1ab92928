"""Descriptions of tensors, for the signatures of traced functions."""

from __future__ import annotations

from typing import Any

from tengra import dtypes
from tengra._conversion import convert_to_tensor
from tengra._core import Operand, Tensor
from tengra._ragged_tensor import RaggedTensor, expect_int64
from tengra._sparse_tensor import SparseTensor
from tengra._tensor_shape import TensorShape
from tengra._typing import DTypeLike


class TensorSpec:
    """A dtype, and what is known of a shape."""

    def __init__(self, shape: Any, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> None:
        self.shape = TensorShape(shape)
        self.dtype = dtypes.as_dtype(dtype)
        self.name = name

    @staticmethod
    def from_tensor(tensor: Operand, name: str | None = None) -> TensorSpec:
        return TensorSpec(tensor.shape, tensor.dtype, name)

    @staticmethod
    def from_spec(spec: TensorSpec, name: str | None = None) -> TensorSpec:
        return TensorSpec(spec.shape, spec.dtype, name or spec.name)

    def is_compatible_with(self, spec_or_tensor: TensorSpec | Operand) -> bool:
        """Whether one tensor could fit both."""
        return self.dtype == spec_or_tensor.dtype and self.shape.is_compatible_with(spec_or_tensor.shape)

    def _sizes(self) -> list[str]:
        return ["?" if size is None else str(size) for size in self.shape]

    def _type(self) -> str:
        """As the C API spells it."""
        return f"{self.dtype._short_name}[{'...' if self.shape.rank is None else ', '.join(self._sizes())}]"

    def _convert(self, value: Any) -> Any:
        return (
            value if isinstance(value, (Tensor, RaggedTensor, SparseTensor)) else convert_to_tensor(value, self.dtype)
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self._type())

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"


class RaggedTensorSpec(TensorSpec):
    """The same for a ragged tensor, whose axes from 1 to ragged_rank are partitioned."""

    def __init__(
        self,
        shape: Any = None,
        dtype: DTypeLike = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: DTypeLike = dtypes.int64,
    ) -> None:
        super().__init__(shape, dtype)
        if ragged_rank is None and self.shape.rank is None:
            raise ValueError("a RaggedTensorSpec needs a ragged_rank, or a shape whose rank is known")
        self.ragged_rank = len(self.shape) - 1 if ragged_rank is None else ragged_rank
        if self.shape.rank is not None and not 0 <= self.ragged_rank < self.shape.rank:
            raise ValueError(f"a tensor of shape {self.shape} cannot have a ragged_rank of {self.ragged_rank}")
        expect_int64(row_splits_dtype)
        self.row_splits_dtype = dtypes.int64

    def _sizes(self) -> list[str]:
        sizes = super()._sizes()
        for axis in range(1, self.ragged_rank + 1):
            if sizes[axis] == "?" or axis == self.ragged_rank:
                sizes[axis] = "ragged"
        return sizes

    def __repr__(self) -> str:
        return f"RaggedTensorSpec({self.shape!r}, {self.dtype!r}, {self.ragged_rank}, {self.row_splits_dtype!r})"


class SparseTensorSpec(TensorSpec):
    """The same for a sparse tensor."""

    def __init__(self, shape: Any = None, dtype: DTypeLike = dtypes.float32) -> None:
        super().__init__(shape, dtype)

    def _type(self) -> str:
        return ("" if self.shape.rank is None else "sparse ") + super()._type()

    def __repr__(self) -> str:
        return f"SparseTensorSpec({self.shape!r}, {self.dtype!r})"


def type_spec_from_value(value: Any) -> TensorSpec:
    """The spec that describes a tensor of any kind."""
    if isinstance(value, RaggedTensor):
        return RaggedTensorSpec(value.shape, value.dtype, value.ragged_rank)
    if isinstance(value, SparseTensor):
        return SparseTensorSpec(value.shape, value.dtype)
    return TensorSpec.from_tensor(value if isinstance(value, Operand) else convert_to_tensor(value))
