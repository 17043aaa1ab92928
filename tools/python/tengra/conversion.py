"""Making tensors from Python's and NumPy's values."""

from typing import Any

from tengra import errors
from tengra._core import Operand, Tensor, apply
from tengra._hooks import at_user_line
from tengra.scopes import init_scope
from tengra.typing import DTypeLike, ShapeLike, TensorLike


def _takes_hint(value: TensorLike, hint: DTypeLike) -> bool:
    """Tries it outside any graph, where a failure would stick."""
    try:
        with init_scope():
            apply("convert_to_tensor", value, hint)
    except (TypeError, errors.InvalidArgumentError):
        return False
    return True


def convert_to_tensor(
    value: TensorLike, dtype: DTypeLike | None = None, dtype_hint: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The value as a tensor, which must have the dtype, and has the hinted one if it can."""
    if dtype is None and dtype_hint is not None and _takes_hint(value, dtype_hint):
        dtype = dtype_hint
    return apply("convert_to_tensor", value, dtype)


def constant(
    value: TensorLike, dtype: DTypeLike | None = None, shape: ShapeLike | None = None, name: str | None = "Const"
) -> Tensor:
    """The value as a tensor. With a shape, one number fills it, and more are reshaped to it."""
    tensor = apply("convert_to_tensor", value, dtype)
    if shape is None:
        return tensor
    if tensor.shape.num_elements() == 1:
        return apply("fill", shape, apply("reshape", tensor, ()))
    try:
        return apply("reshape", tensor, shape)
    except errors.InvalidArgumentError:
        raise TypeError(at_user_line(f"constant: a value of shape {tensor.shape} cannot fill shape {shape}")) from None


def is_tensor(x: Any) -> bool:
    """Whether it is a tensor or a variable."""
    return isinstance(x, Operand)
