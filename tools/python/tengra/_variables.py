"""tf.Variable: a tensor that changes."""

from __future__ import annotations

import contextlib
import enum
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn, Self

from tengra import _core, errors
from tengra._core import Tensor, apply, apply_many
from tengra._hooks import at_user_line
from tengra._methods import numpy_text
from tengra._scopes import init_scope
from tengra._tensor_shape import TensorShape
from tengra._typing import DTypeLike, ShapeLike, TensorLike


class VariableSynchronization(enum.Enum):
    """When replicas agree on a value. With one device it makes no difference."""

    AUTO = 0
    NONE = 1
    ON_WRITE = 2
    ON_READ = 3


class VariableAggregation(enum.Enum):
    """How the updates of replicas combine. With one device it makes no difference."""

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3


class IndexedSlices:
    """Some rows of a tensor: values[i] is row indices[i]."""

    def __init__(self, values: TensorLike, indices: TensorLike, dense_shape: ShapeLike | None = None) -> None:
        self.values = values
        self.indices = indices
        self.dense_shape = dense_shape

    def __repr__(self) -> str:
        dense_shape = "" if self.dense_shape is None else f", dense_shape={self.dense_shape}"
        return f"IndexedSlices(indices={self.indices!s}, values={self.values!s}{dense_shape})"


class _Traces(threading.local):
    def __init__(self) -> None:
        self.created: list[list[tuple[weakref.ref[Variable], str]]] = []


_traces = _Traces()
_by_address: weakref.WeakValueDictionary[int, Variable] = weakref.WeakValueDictionary()


def variables_at(addresses: Iterable[int]) -> list[Variable]:
    """The variables that the extension knows by these addresses, as far as they still exist."""
    return [variable for variable in map(_by_address.get, addresses) if variable is not None]


@contextlib.contextmanager
def expect_kept_variables() -> Iterator[None]:
    """Around a trace. A variable that it makes and drops would seem to start afresh on each call, and would not."""
    created: list[tuple[weakref.ref[Variable], str]] = []
    _traces.created.append(created)
    try:
        yield
    finally:
        _traces.created.pop()
    for reference, message in created:
        if reference() is None:
            raise ValueError(message)


def _initial_tensor(initial_value: Any, dtype: DTypeLike | None) -> Tensor:
    if callable(initial_value):
        with init_scope():
            initial_value = initial_value()
    if _core.current_graph() is None or not _is_traced(initial_value):
        with init_scope():
            return apply("convert_to_tensor", initial_value, dtype)
    try:
        return _core.evaluate(apply("convert_to_tensor", initial_value, dtype))
    except errors.ConversionError:
        raise
    except errors.InvalidArgumentError as error:
        raise ValueError(f"{error}, so it cannot start a tf.Variable. Start it with zeros, and assign to it.") from None


def _is_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_traced, value))
    return isinstance(value, Tensor) and value._graph is not None


class _Part(Tensor):
    """What indexing a variable gives: a tensor, through which that part can be assigned."""

    __slots__ = ("_key", "_variable")
    _variable: Variable
    _key: Any

    def assign(self, value: TensorLike, name: str | None = None) -> Variable:
        """Broadcasts the value into this part of the variable, and returns the variable."""
        apply_many("assign_index", self._variable, self._key if isinstance(self._key, tuple) else (self._key,), value)
        return self._variable


class Variable(_core.VariableBase):
    """A tensor that can be assigned to. Its dtype and shape never change, and neither does what was read from it."""

    def __init__(
        self,
        initial_value: TensorLike | Callable[[], TensorLike] | None = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: str | None = None,
        name: str | None = None,
        variable_def: None = None,
        dtype: DTypeLike | None = None,
        import_scope: None = None,
        constraint: Callable[[Tensor], Tensor] | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        shape: ShapeLike | None = None,
    ) -> None:
        if variable_def is not None or import_scope is not None:
            raise NotImplementedError(at_user_line("Tengra has no protocol buffers to make a variable from"))
        if initial_value is None:
            raise ValueError(at_user_line("a tf.Variable needs an initial value"))
        if constraint is not None and not callable(constraint):
            raise ValueError(at_user_line(f"a variable's constraint must be callable, and is {constraint!r}"))
        initial = _initial_tensor(initial_value, dtype)
        if shape is not None:
            _check_shape(initial, TensorShape(shape))
        self._start(initial, name or "Variable")
        self.trainable = synchronization is not VariableSynchronization.ON_READ if trainable is None else trainable
        self.constraint = constraint
        self.synchronization = synchronization
        self.aggregation = aggregation
        if _core.current_graph() is not None and _traces.created:
            message = (
                "this tf.Variable is made while a function is traced, which happens once and not on each call. "
                "Make it outside the function, or only if it does not exist yet, and keep it in an attribute."
            )
            _traces.created[-1].append((weakref.ref(self), at_user_line(message)))

    def _start(self, initial: Tensor, name: str) -> None:
        self._name = name
        super().__init__(initial, name)
        _by_address[self._address()] = self

    @property
    def name(self) -> str:
        return f"{self._name}:0"

    def read_value(self) -> Tensor:
        """What it holds now."""
        return apply("read_variable", self)

    value = read_value

    def sparse_read(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The rows at the indices."""
        return apply("gather", self, indices)

    def gather_nd(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The elements or slices at the coordinates."""
        return apply("gather_nd", self, indices)

    def __getitem__(self, key: Any) -> _Part:
        part = _Part(super().__getitem__(key))
        part._variable = self
        part._key = key
        return part

    def _update(self, op: str, *operands: TensorLike) -> Self:
        apply_many(op, self, *operands)
        return self

    def _scatter(self, op: str, rows: IndexedSlices) -> Self:
        if not isinstance(rows, IndexedSlices):
            raise TypeError(at_user_line(f"{op} takes a tf.IndexedSlices, not {type(rows).__name__}"))
        return self._update(op, rows.indices, rows.values)

    def assign(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Replaces the value with one of the same shape. Like every update, it is atomic and returns the variable."""
        self._update("assign", value)
        return self if read_value else None

    def assign_add(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Adds a value of the same shape."""
        self._update("assign_add", delta)
        return self if read_value else None

    def assign_sub(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Subtracts a value of the same shape."""
        self._update("assign_sub", delta)
        return self if read_value else None

    def scatter_update(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Replaces the given rows. Of repeats, the last stays."""
        return self._scatter("scatter_update", sparse_delta)

    def scatter_add(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Adds to the given rows."""
        return self._scatter("scatter_add", sparse_delta)

    def scatter_sub(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Subtracts from the given rows."""
        return self._scatter("scatter_sub", sparse_delta)

    def scatter_mul(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Multiplies the given rows."""
        return self._scatter("scatter_mul", sparse_delta)

    def scatter_min(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Lowers the given rows to at most the updates."""
        return self._scatter("scatter_min", sparse_delta)

    def scatter_max(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Raises the given rows to at least the updates."""
        return self._scatter("scatter_max", sparse_delta)

    def scatter_nd_update(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Replaces what is at the coordinates. Of repeats, the last stays."""
        return self._update("scatter_nd_update", indices, updates)

    def scatter_nd_add(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Adds to what is at the coordinates."""
        return self._update("scatter_nd_add", indices, updates)

    def scatter_nd_sub(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Subtracts from what is at the coordinates."""
        return self._update("scatter_nd_sub", indices, updates)

    def scatter_nd_min(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Lowers what is at the coordinates to at most the updates."""
        return self._update("scatter_nd_min", indices, updates)

    def scatter_nd_max(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Raises what is at the coordinates to at least the updates."""
        return self._update("scatter_nd_max", indices, updates)

    def _refuse_operator(self, other: Any) -> NoReturn:
        message = "`v += x` and its like would leave the variable as it is, and rebind the name to a tensor."
        raise RuntimeError(at_user_line(f"{message} Use v.assign_add(x), v.assign_sub(x) or v.assign(v * x)."))

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = __ipow__ = _refuse_operator

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError(at_user_line("a tf.Variable does not support item assignment. Use v[key].assign(value)."))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self._snapshot(), self._name), self.__dict__

    def __repr__(self) -> str:
        text = f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}"
        return f"{text}>" if _core.current_graph() else f"{text}, numpy={numpy_text(self, is_repr=True)}>"

    __str__ = __repr__

    def __format__(self, format_spec: str) -> str:
        return format(self._snapshot(), format_spec) if format_spec else repr(self)


def _check_shape(initial: Tensor, shape: TensorShape) -> None:
    if not shape.is_compatible_with(initial.shape):
        raise ValueError(at_user_line(f"the initial value has shape {initial.shape}, and the variable {shape}"))
    if not shape.is_fully_defined():
        raise NotImplementedError(at_user_line(f"a variable's shape never changes, so it cannot be {shape}"))


def _restore(kind: type[Variable], value: Tensor, name: str) -> Variable:
    variable = kind.__new__(kind)
    variable._start(value, name)
    return variable
