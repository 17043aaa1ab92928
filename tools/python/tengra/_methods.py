"""The methods that tensors and variables share, apart from the operators. The extension's Operand derives from this."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from tengra import _core, dtypes, errors
from tengra._hooks import at_user_line
from tengra._scopes import init_scope
from tengra._tensor_shape import TensorShape

if TYPE_CHECKING:
    from tengra._core import Operand, Tensor

_DLPACK_CPU, _DLPACK_CUDA = (1, 0), 2

_INSTEAD_OF_BRANCH = """use it as a Python bool, as `if`, `while`, `and`, `or` and `not` do. Tengra has no AutoGraph.
    In place of `if c: y = a` and `else: y = b`, write   y = tf.cond(c, lambda: a, lambda: b)
    In place of `while i < n: i += 1`, write             [i] = tf.while_loop(lambda i: i < n, lambda i: [i + 1], [i])
    In place of `and`, `or` and `not`, write             &, | and ~"""

_INSTEAD_OF_LOOP = """iterate over it. Tengra has no AutoGraph.
    In place of `for row in x: total += row`, write
        _, total = tf.while_loop(lambda i, t: i < tf.shape(x)[0], lambda i, t: (i + 1, t + x[i]), (0, total))
    or use tf.map_fn. To unroll a loop of a fixed length, iterate over tf.unstack(x) or Python's range()."""

_INSTEAD_OF_NUMBER = """use it as a Python number. Keep to Tengra's ops, such as tf.cast.
    In place of `for i in range(n): ...`, write   tf.while_loop(lambda i: i < n, lambda i: [i + 1], [0])"""


def _refuse_traced(tensor: Operand, action: str) -> NoReturn:
    message = f"{tensor!r} is being traced and has no value yet, so you cannot {action}"
    raise errors.OperatorNotAllowedInGraphError(at_user_line(message))


def _view(operand: Operand) -> np.ndarray[Any, Any]:
    """The elements, read-only, and with no copy unless they are on a GPU or NumPy lacks their type."""
    if operand._graph is not None:
        _refuse_traced(operand, "pass it to NumPy. Return it from the function, or show it with tf.print.")
    if operand.dtype is dtypes.string:
        return np.array(_core.unpack_strings(operand), object).reshape(tuple(operand.shape))
    if operand.dtype is not dtypes.bfloat16:
        return np.asarray(memoryview(operand))
    with init_scope():
        bits = _view(_core.apply("bitcast", operand, dtypes.uint16))
    numpy_type = dtypes.bfloat16.as_numpy_dtype
    if numpy_type is not np.float32:
        return bits.view(numpy_type)
    return np.asarray(bits.astype(np.uint32) << 16).view(np.float32)


def _number(operand: Operand) -> Any:
    if operand._graph is not None or (_core.current_graph() and isinstance(operand, _core.VariableBase)):
        _refuse_traced(operand, _INSTEAD_OF_NUMBER)
    array = _view(operand)
    if array.size != 1:
        raise TypeError(f"only a tensor of one element converts to a Python number, and this has shape {operand.shape}")
    return array.item()


def numpy_text(operand: Operand, is_repr: bool = False) -> str:
    """The elements as TensorFlow shows them, on lines of their own if they need several."""
    array = _view(operand)
    if array.ndim == 0:
        return repr(array.item()) if is_repr else str(array[()])
    text = repr(array) if is_repr else str(array)
    return "\n" + text if "\n" in text else text


def _broadcasts(a: TensorShape, b: TensorShape) -> bool:
    if a.rank is None or b.rank is None:
        return True
    return all(m == n or m in (1, None) or n in (1, None) for m, n in zip(a[::-1], b[::-1], strict=False))


def _unpickle(elements: np.ndarray[Any, Any], dtype: dtypes.DType) -> Tensor:
    return _core.apply("convert_to_tensor", elements, dtype)


class Reference:
    """A tensor or variable by identity, which can be a key."""

    __slots__ = ("_wrapped",)

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    def deref(self) -> Any:
        return self._wrapped

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and self._wrapped is other._wrapped

    def __hash__(self) -> int:
        return id(self._wrapped)

    def __repr__(self) -> str:
        return f"<Reference wrapping {self._wrapped!r}>"


# mypy: disable-error-code="misc"
class OperandMethods:
    __slots__ = ()
    # So that `array + tensor` comes to the tensor's operator.
    __array_priority__ = 100

    @property
    def shape(self: Operand) -> TensorShape:
        """The sizes that are known. tf.shape() gives them all, as a tensor."""
        return TensorShape._of(self._dims)

    def get_shape(self: Operand) -> TensorShape:
        return self.shape

    def set_shape(self: Operand, shape: Any) -> None:
        """Checks that the shape could be this one's."""
        if not self.shape.is_compatible_with(shape):
            raise ValueError(at_user_line(f"the tensor's shape {self.shape} is not compatible with {shape}"))

    @property
    def ndim(self: Operand) -> int | None:
        return self.shape.rank

    @property
    def device(self: Operand) -> str:
        """Where the elements are. A traced tensor is nowhere."""
        if (device := self._device) is None:
            return ""
        return "/job:localhost/replica:0/task:0/device:" + ("CPU:0" if device < 0 else f"GPU:{device}")

    backing_device = device

    def ref(self: Operand) -> Reference:
        """What stands for this in a set, or as a key."""
        return Reference(self)

    def numpy(self: Operand) -> Any:
        """A copy of the elements, as NumPy's array or scalar. np.asarray() gives a read-only view."""
        array = _view(self)
        return array.copy() if array.ndim else array[()]

    def __array__(self: Operand, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        array = _view(self)
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack_device__(self: Operand) -> tuple[int, int]:
        device = self._device
        return _DLPACK_CPU if device is None or device < 0 else (_DLPACK_CUDA, device)

    def __dlpack__(
        self: Operand,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A capsule, whose tensor is ready on every stream."""
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (copy is False or tuple(dl_device or ()) != _DLPACK_CPU):
            raise BufferError(f"a tensor on {self.device} cannot be shared with DLPack's device {dl_device}")
        return _core.to_dlpack(self, max_version is not None and max_version[0] >= 1, bool(copy) or moves, moves)

    def __arrow_c_array__(self: Operand, requested_schema: object = None) -> tuple[object, object]:
        """Arrow's capsules. Another type than the tensor's own takes a cast, which is pyarrow's if that is loaded."""
        if requested_schema is not None and (pyarrow := sys.modules.get("pyarrow")):
            return pyarrow.array(self).__arrow_c_array__(requested_schema)
        return _core.to_arrow(self)

    def _equals(self: Operand, other: Any, wanted: bool) -> Any:
        """== and !=, for which None and a shape that does not broadcast are merely unequal."""
        if other is None:
            return not wanted
        op = "equal" if wanted else "not_equal"
        try:
            return _core.apply(op, self, other)
        except errors.InvalidArgumentError as error:
            if isinstance(error, errors.ConversionError) or _core.current_graph():
                raise
            other = _core.apply("convert_to_tensor", other, self.dtype)
            if _broadcasts(self.shape, other.shape):
                raise
        return _core.apply("convert_to_tensor", not wanted)

    def __bool__(self: Operand) -> bool:
        if self._graph is not None or (_core.current_graph() and isinstance(self, _core.VariableBase)):
            _refuse_traced(self, _INSTEAD_OF_BRANCH)
        array = _view(self)
        return array.size > 0 and bool(array)

    def __int__(self: Operand) -> int:
        return int(_number(self))

    def __float__(self: Operand) -> float:
        return float(_number(self))

    def __complex__(self: Operand) -> complex:
        return complex(_number(self))

    def __index__(self: Operand) -> int:
        number = _number(self)
        if self.shape.rank != 0 or not self.dtype.is_integer:
            raise TypeError(f"only an integer scalar is an index, and this is {self.dtype.name} of shape {self.shape}")
        return operator.index(number)

    def __len__(self: Operand) -> int:
        if self.shape.rank == 0:
            raise TypeError("Scalar tensor has no `len()`")
        if (length := self.shape[0]) is None:
            _refuse_traced(self, "take its len(). Use tf.shape(x)[0].")
        return length

    def __iter__(self: Operand) -> Iterator[Tensor]:
        if self.shape.rank == 0:
            raise TypeError("Cannot iterate over a scalar tensor.")
        if (length := self.shape[0]) is None:
            _refuse_traced(self, _INSTEAD_OF_LOOP)
        return (self[i] for i in range(length))

    def __reversed__(self: Operand) -> Iterator[Tensor]:
        return (self[i] for i in reversed(range(len(self))))

    def __copy__(self: Operand) -> Any:
        return self

    def __reduce__(self: Operand) -> tuple[Any, ...]:
        elements = _view(self)
        return _unpickle, (elements.astype(np.float32) if self.dtype is dtypes.bfloat16 else elements, self.dtype)

    def __str__(self: Operand) -> str:
        if self._graph is not None:
            return f"Tensor(shape={self.shape}, dtype={self.dtype.name})"
        return f"tf.Tensor({numpy_text(self)}, shape={self.shape}, dtype={self.dtype.name})"

    def __repr__(self: Operand) -> str:
        if self._graph is not None:
            return f"<tf.Tensor shape={self.shape} dtype={self.dtype.name}>"
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={numpy_text(self, is_repr=True)}>"

    def __format__(self: Operand, format_spec: str) -> str:
        return format(str(self) if self._graph is not None else self.numpy(), format_spec)
