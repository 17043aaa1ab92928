"""Making tensors from Python's and NumPy's values."""

import itertools
import math
from typing import Any

import numpy as np

from tengra._columns import is_columnar, read_dense_column
from tengra._core import Operand, Tensor, apply, pack_strings
from tengra._typing import DTypeLike, ShapeLike, TensorLike

_LONG, _MOST_AXES = 1024, 16


def _first_sizes(value: Any) -> list[int]:
    """The shape of nested lists, if they are rectangular."""
    sizes: list[int] = []
    while type(value) is list and value and len(sizes) < _MOST_AXES:
        sizes.append(len(value))
        value = value[0]
    return sizes


def _pack(value: Any, dtype: DTypeLike | None, hint: DTypeLike | None = None) -> tuple[Any, DTypeLike | None]:
    """Long lists of plain numbers or strings as an array, which is quicker. The op still picks the dtype."""
    if is_columnar(value):
        return read_dense_column(value, hint if dtype is None else dtype), dtype
    if type(value) is not list or math.prod(shape := _first_sizes(value)) < _LONG:
        return value, dtype
    leaves = value
    for size in shape[1:]:
        if set(map(type, leaves)) != {list} or set(map(len, leaves)) != {size}:
            return value, dtype
        leaves = list(itertools.chain.from_iterable(leaves))
    if (strings := pack_strings(leaves)) is not None:
        return apply("reshape", strings, shape), dtype
    if not (kinds := set(map(type, leaves))) <= {int, float}:
        return value, dtype
    try:
        array = np.array(leaves, np.float64 if float in kinds else np.int64).reshape(shape)
    except OverflowError:
        return value, dtype
    return array, apply("convert_to_tensor", [array.min().item(), array.max().item()], dtype, hint).dtype


def convert_to_tensor(
    value: TensorLike, dtype: DTypeLike | None = None, dtype_hint: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The value as a tensor, which must have the dtype, and has the hinted one if it can."""
    return apply("convert_to_tensor", *_pack(value, dtype, dtype_hint), dtype_hint)


def constant(
    value: TensorLike, dtype: DTypeLike | None = None, shape: ShapeLike | None = None, name: str | None = "Const"
) -> Tensor:
    """The value as a tensor. With a shape, one number fills it, and more are reshaped to it."""
    return apply("constant", *_pack(value, dtype), shape)


def is_tensor(x: Any) -> bool:
    """Whether it is a tensor or a variable."""
    return isinstance(x, Operand)


def is_symbolic_tensor(tensor: Any) -> bool:
    """Whether it is a tensor of a function that is being traced."""
    return isinstance(tensor, Tensor) and tensor._graph is not None


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """A tensor's elements for NumPy, or None for a variable or a traced tensor. Anything else is returned as it is."""
    if not is_tensor(tensor):
        return tensor
    return tensor.numpy() if isinstance(tensor, Tensor) and tensor._graph is None else None
