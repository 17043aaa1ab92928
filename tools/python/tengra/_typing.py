"""What the package's functions accept."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from tengra._core import Operand
from tengra._tensor_shape import TensorShape
from tengra.dtypes import DType


class SupportsArray(Protocol):
    """NumPy's arrays and scalars, and what converts to them."""

    def __array__(self) -> np.ndarray[Any, Any]: ...


TensorLike: TypeAlias = Operand | SupportsArray | TensorShape | complex | str | bytes | Sequence["TensorLike"]
IntLike: TypeAlias = int | np.integer[Any] | Operand
Axes: TypeAlias = IntLike | SupportsArray | Sequence[IntLike]
ShapeLike: TypeAlias = Axes | TensorShape
DTypeLike: TypeAlias = DType | str | np.dtype[Any] | type
