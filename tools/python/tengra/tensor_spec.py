"""Descriptions of tensors, for the signatures of traced functions."""

from __future__ import annotations

from typing import Any

from tengra import dtypes
from tengra._core import Operand, Tensor
from tengra.conversion import convert_to_tensor
from tengra.tensor_shape import TensorShape
from tengra.typing import DTypeLike


class TensorSpec:
    """A dtype, and what is known of a shape."""

    def __init__(self, shape: Any, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> None:
        self.shape = TensorShape(shape)
        self.dtype = dtypes.as_dtype(dtype)
        self.name = name

    @classmethod
    def from_tensor(cls, tensor: Operand, name: str | None = None) -> TensorSpec:
        return cls(tensor.shape, tensor.dtype, name)

    @classmethod
    def from_spec(cls, spec: TensorSpec, name: str | None = None) -> TensorSpec:
        return cls(spec.shape, spec.dtype, name or spec.name)

    def is_compatible_with(self, spec_or_tensor: TensorSpec | Operand) -> bool:
        """Whether one tensor could fit both."""
        return self.dtype == spec_or_tensor.dtype and self.shape.is_compatible_with(spec_or_tensor.shape)

    def _type(self) -> str:
        """As the C API spells it."""
        sizes = "..." if self.shape.rank is None else ", ".join("?" if n is None else str(n) for n in self.shape)
        return f"{self.dtype._short_name}[{sizes}]"

    def _convert(self, value: Any) -> Tensor:
        return value if isinstance(value, Tensor) else convert_to_tensor(value, self.dtype)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self._type())

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"
