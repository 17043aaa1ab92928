"""The stand-ins that the functional API calls layers on. Each remembers the call that made it."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import tengra as tf
from tengra import nest
from tengra._structured import Structured
from tengra._typing import DTypeLike
from tengra.keras._common import unique_name


@dataclasses.dataclass(eq=False)
class Call:
    """A layer or an operator, what it was given, and what it gave."""

    function: Callable[..., Any]
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    outputs: list[KerasTensor] = dataclasses.field(default_factory=list)

    @property
    def inputs(self) -> list[KerasTensor]:
        return [leaf for leaf in nest.flatten(self.arguments) if isinstance(leaf, KerasTensor)]

    def run(self, values: Sequence[Any]) -> Any:
        """With these values for its inputs."""
        given = iter(values)
        leaves = [next(given) if isinstance(x, KerasTensor) else x for x in nest.flatten(self.arguments)]
        args, kwargs = nest.pack_sequence_as(self.arguments, leaves)
        return self.function(*args, **kwargs)


def record(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Traces the call, which builds a layer and compiles nothing, and gives stand-ins for its results."""
    call = Call(function, (args, kwargs))
    specs = Structured(call.run, [x._spec for x in call.inputs], batched=True).result_specs()
    results = nest.map_structure(lambda spec: KerasTensor(spec, getattr(function, "name", "output"), call), specs)
    call.outputs = nest.flatten(results)
    return results


def _recorded(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: record(function, *(reversed(operands) if reflected else operands))


class KerasTensor:
    """A value within a model that is being described."""

    __array_ufunc__ = None

    def __init__(self, spec: tf.TensorSpec, name: str, call: Call | None = None) -> None:
        self._spec, self.name, self._call = spec, name, call
        self.shape = tuple(spec.shape)
        self.dtype = spec.dtype.name

    __add__, __radd__ = _recorded(operator.add), _recorded(operator.add, reflected=True)
    __sub__, __rsub__ = _recorded(operator.sub), _recorded(operator.sub, reflected=True)
    __mul__, __rmul__ = _recorded(operator.mul), _recorded(operator.mul, reflected=True)
    __truediv__, __rtruediv__ = _recorded(operator.truediv), _recorded(operator.truediv, reflected=True)
    __neg__, __getitem__ = _recorded(operator.neg), _recorded(operator.getitem)

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError("a KerasTensor has no value, so only layers take it. Wrap the op in keras.layers.Lambda.")

    __iter__ = __bool__ = __array__

    def __repr__(self) -> str:
        return f"<KerasTensor shape={self.shape}, dtype={self.dtype}, name={self.name}>"


def Input(
    shape: Sequence[int | None],
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    sparse: bool = False,
    ragged: bool = False,
    *,
    name: str | None = None,
) -> KerasTensor:
    """A model's input. The shape leaves out the batch. A ragged one is partitioned up to its last None."""
    if not hasattr(shape, "__iter__"):
        raise ValueError(f"a shape is a tuple such as (784,), not {shape!r}")
    sizes, dtype = [batch_size, *shape], dtype or "float32"
    name = name or unique_name("InputLayer")
    spec = tf.SparseTensorSpec(sizes, dtype) if sparse else tf.TensorSpec(sizes, dtype)
    if ragged:
        if sparse or None not in sizes[1:]:
            raise ValueError("a ragged input has a None in its shape, and is not sparse")
        spec = tf.RaggedTensorSpec(sizes, dtype, max(axis for axis, size in enumerate(sizes) if size is None))
    return KerasTensor(spec, name)


def InputLayer(shape: Any = None, *, input_shape: Any = None, **options: Any) -> KerasTensor:
    """As Input(), to start a Sequential model."""
    return Input(input_shape if shape is None else shape, **options)


def calls_between(inputs: list[KerasTensor], outputs: list[KerasTensor]) -> list[Call]:
    """In an order in which they can run."""
    known, calls = set(inputs), []
    pending = list(reversed(outputs))
    while pending:
        if (tensor := pending[-1]) in known:
            pending.pop()
        elif tensor._call is None:
            raise ValueError(f"the outputs depend on {tensor}, which is not among the model's inputs")
        elif missing := [x for x in tensor._call.inputs if x not in known]:
            pending += reversed(missing)
        else:
            calls.append(tensor._call)
            known.update(tensor._call.outputs)
    return calls
