"""tf.dtypes: the types of elements."""

from __future__ import annotations

import builtins
import functools
from typing import Any

import numpy as np

_BY_NAME: dict[str, DType] = {}
_BFLOAT16_MAX = float.fromhex("0x1.FEp127")


@functools.cache
def _numpy_bfloat16() -> type:
    try:
        from ml_dtypes import bfloat16
    except ImportError:
        return np.float32
    return bfloat16


class DType:
    """The type of a tensor's elements. It equals its name, and NumPy's type."""

    __slots__ = ("_kind", "_short_name", "name", "size")

    def __init__(self, name: str, short_name: str, kind: str, size: int) -> None:
        self.name = name
        self.size = size
        self._short_name = short_name
        self._kind = kind
        _BY_NAME[name] = _BY_NAME[short_name] = self

    @property
    def as_numpy_dtype(self) -> Any:
        """NumPy's scalar type for these elements."""
        if self is bfloat16:
            return _numpy_bfloat16()
        return np.object_ if self is string else np.dtype(self.name).type

    @property
    def base_dtype(self) -> DType:
        return self

    @property
    def real_dtype(self) -> DType:
        """The dtype of a complex number's parts, or else this one."""
        return _BY_NAME[f"float{self.size * 4}"] if self.is_complex else self

    @property
    def is_bool(self) -> builtins.bool:
        return self._kind == "b"

    @property
    def is_integer(self) -> builtins.bool:
        return self._kind in "iu"

    @property
    def is_unsigned(self) -> builtins.bool:
        return self._kind == "u"

    @property
    def is_floating(self) -> builtins.bool:
        return self._kind == "f"

    @property
    def is_complex(self) -> builtins.bool:
        return self._kind == "c"

    @property
    def is_numeric(self) -> builtins.bool:
        return self._kind in "iufc"

    @property
    def is_quantized(self) -> builtins.bool:
        return False

    @property
    def is_numpy_compatible(self) -> builtins.bool:
        return True

    def _range(self) -> tuple[Any, Any]:
        if self is bfloat16:
            return self.as_numpy_dtype(-_BFLOAT16_MAX), self.as_numpy_dtype(_BFLOAT16_MAX)
        if not (self.is_integer or self.is_floating):
            raise TypeError(f"{self!r} has no least or greatest value")
        limits = (np.iinfo if self.is_integer else np.finfo)(self.as_numpy_dtype)
        return limits.min, limits.max

    @property
    def min(self) -> Any:
        """The least finite value."""
        return self._range()[0]

    @property
    def max(self) -> Any:
        """The greatest finite value."""
        return self._range()[1]

    def is_compatible_with(self, other: object) -> builtins.bool:
        return self is as_dtype(other)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"


bool = DType("bool", "bool", "b", 1)
int8 = DType("int8", "i8", "i", 1)
int16 = DType("int16", "i16", "i", 2)
int32 = DType("int32", "i32", "i", 4)
int64 = DType("int64", "i64", "i", 8)
uint8 = DType("uint8", "u8", "u", 1)
uint16 = DType("uint16", "u16", "u", 2)
uint32 = DType("uint32", "u32", "u", 4)
uint64 = DType("uint64", "u64", "u", 8)
float16 = half = _BY_NAME["half"] = DType("float16", "f16", "f", 2)
bfloat16 = DType("bfloat16", "bf16", "f", 2)
float32 = _BY_NAME["float"] = DType("float32", "f32", "f", 4)
float64 = double = _BY_NAME["double"] = DType("float64", "f64", "f", 8)
complex64 = DType("complex64", "c64", "c", 8)
complex128 = DType("complex128", "c128", "c", 16)
string = DType("string", "string", "s", 8)

_OF_PYTHON_TYPE = {float: float32, builtins.bool: bool, object: string, str: string, bytes: string}


def as_dtype(type_value: Any) -> DType:
    """The DType that a name, a NumPy dtype or a Python type stands for."""
    if isinstance(type_value, DType):
        return type_value
    found = None
    if isinstance(type_value, str):
        found = _BY_NAME.get(type_value)
    elif isinstance(type_value, type) and type_value in _OF_PYTHON_TYPE:
        found = _OF_PYTHON_TYPE[type_value]
    elif isinstance(type_value, np.dtype) or (isinstance(type_value, type) and issubclass(type_value, np.generic)):
        numpy_dtype = np.dtype(type_value)
        found = string if numpy_dtype.kind in "OSUT" else _BY_NAME.get(numpy_dtype.name)
    if found is None:
        raise TypeError(f"cannot convert {type_value!r} to a dtype")
    return found
