"""What the extension calls on its slow paths: making exceptions, finding the user's line, and converting rare types."""

import operator
import os
import sys
from collections.abc import Mapping, MappingView, Sequence
from types import FrameType
from typing import Any

import numpy as np

from tengra import _core, dtypes, errors
from tengra._tensor_shape import TensorShape
from tengra.dtypes import as_dtype as as_dtype

# By tg_status.
_ERRORS = (
    errors.UnknownError,
    errors.InvalidArgumentError,
    errors.UnimplementedError,
    errors.DataLossError,
    errors.NotFoundError,
    errors.ResourceExhaustedError,
    errors.InternalError,
    errors.UnavailableError,
    errors.ConversionError,
    errors.CancelledError,
)
_EAGER, _TRACING, _RUNNING = range(3)
_NOT_THE_USERS = {"tengra", "contextlib", "functools"}


class TracedDims(Sequence[int | None]):
    """The sizes of a traced tensor. Each is read when it is asked for, since only one that is never read may change
    without another trace."""

    def __init__(self, tensor: Any, rank: int) -> None:
        self._tensor = tensor
        self._axes = range(rank)

    def __len__(self) -> int:
        return len(self._axes)

    def __getitem__(self, key: Any) -> Any:
        return (
            tuple(map(self._tensor._dim, self._axes[key]))
            if isinstance(key, slice)
            else self._tensor._dim(self._axes[key])
        )


def user_line() -> tuple[str, int]:
    """The innermost place on the stack that is outside the package, and the decorators that it uses."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_USERS:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno or 0


def encoded_user_line() -> tuple[bytes, int]:
    file, line = user_line()
    return os.fsencode(file), line


def at_user_line(message: str) -> str:
    file, line = user_line()
    return f"{file}:{line}: {message}"


def invalid_argument(message: str) -> errors.InvalidArgumentError:
    return errors.InvalidArgumentError(None, None, at_user_line(message))


def make_error(status: int, message: bytes, stage: int) -> Exception:
    kind = _ERRORS[status] if status < len(_ERRORS) else errors.UnknownError
    if stage == _TRACING and kind is errors.InvalidArgumentError:
        kind = errors.TracingError
    text = message.decode(errors="replace")
    return kind(None, None, at_user_line(text) if stage == _EAGER else text)


def _refuse(what: str) -> errors.ConversionError:
    return errors.ConversionError(None, None, at_user_line(f"cannot convert {what} to a tensor"))


def _plain_array(array: np.ndarray[Any, Any]) -> Any:
    if array.dtype.kind in "OSUT":
        strings = _core.pack_strings(array.ravel().tolist())
        return array.tolist() if strings is None else _core.apply("reshape", strings, array.shape)
    if array.dtype.name == "bfloat16":
        return _core.apply("bitcast", array.astype(array.dtype, order="C").view(np.uint16), dtypes.bfloat16)
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise _refuse(f"an array of {array.dtype}")
    return np.array(array, dtype=array.dtype.name, order="C")


def make_plain(value: Any) -> Any:
    """The value as one of the types that the extension knows."""
    if isinstance(value, TensorShape):
        if not value.is_fully_defined():
            raise _refuse(f"the partly known shape {value}")
        return tuple(value)
    if isinstance(value, np.dtype | type):
        return as_dtype(value)
    if hasattr(value, "__tf_tensor__"):
        return value.__tf_tensor__()
    from tengra import _columns  # which imports this module

    if _columns.is_columnar(value):
        column = _columns.read_column(value)
        is_numeric = isinstance(column, _core.Tensor) and column.dtype is not dtypes.string
        return np.asarray(column) if is_numeric else column  # an array takes the dtype of the other operands
    if hasattr(value, "__array__") or isinstance(value, memoryview):
        return _plain_array(np.asarray(value))
    if isinstance(value, bytearray):
        return bytes(value)
    if isinstance(value, Sequence | MappingView) and not isinstance(value, Mapping):
        return tuple(value)  # type: ignore[arg-type]
    if hasattr(value, "__index__"):
        return int(operator.index(value))
    if isinstance(value, float | complex):
        return float(value) if isinstance(value, float) else complex(value)
    raise _refuse(f"an object of type {type(value).__name__}")
