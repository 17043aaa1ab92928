"""tf.RaggedTensor: values, and the row splits that partition them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tengra._core import Operand, Tensor, apply
from tengra.typing import TensorLike


class RaggedTensor(Operand):
    """A tensor whose rows differ in length. The from_ methods make one."""

    __slots__ = ()

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: TensorLike, name: str | None = None, validate: bool = True
    ) -> Any:
        """Row i holds values[row_splits[i]:row_splits[i + 1]]."""
        return apply("ragged_from_row_splits", values, row_splits, validate)

    @classmethod
    def from_nested_row_splits(
        cls, flat_values: Any, nested_row_splits: Sequence[TensorLike], name: str | None = None, validate: bool = True
    ) -> Any:
        """With splits for each ragged axis, the outermost first."""
        for row_splits in reversed(nested_row_splits):
            flat_values = cls.from_row_splits(flat_values, row_splits, validate=validate)
        return flat_values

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

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        values = self.values
        return (self.row_splits, *(values.nested_row_splits if isinstance(values, RaggedTensor) else ()))

    @property
    def ragged_rank(self) -> int:
        return len(self.nested_row_splits)
