"""Making tensors from Python's and NumPy's values."""

from typing import Any

from tengra._core import Operand, Tensor, apply
from tengra.typing import DTypeLike, ShapeLike, TensorLike


def convert_to_tensor(
    value: TensorLike, dtype: DTypeLike | None = None, dtype_hint: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The value as a tensor, which must have the dtype, and has the hinted one if it can."""
    return apply("convert_to_tensor", value, dtype, dtype_hint)


def constant(
    value: TensorLike, dtype: DTypeLike | None = None, shape: ShapeLike | None = None, name: str | None = "Const"
) -> Tensor:
    """The value as a tensor. With a shape, one number fills it, and more are reshaped to it."""
    return apply("constant", value, dtype, shape)


def is_tensor(x: Any) -> bool:
    """Whether it is a tensor or a variable."""
    return isinstance(x, Operand)
