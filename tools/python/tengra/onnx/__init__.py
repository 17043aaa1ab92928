"""Running ONNX models, alone or within tf.function."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tengra import _core
from tengra._conversion import convert_to_tensor
from tengra._core import Graph, Tensor
from tengra._hooks import at_user_line
from tengra._tensor_spec import RaggedTensorSpec, TensorSpec
from tengra.dtypes import DType
from tengra.onnx._sequences import as_rows


class _Port(NamedTuple):
    """A tg_model_port."""

    raw_name: bytes
    type: bytes | None
    dtype: DType
    dims: tuple[int | None, ...] | None
    ragged_rank: int
    is_sequence: bool
    is_optional: bool
    has_default: bool

    @property
    def name(self) -> str:
        return self.raw_name.decode(errors="backslashreplace")

    def spec(self) -> TensorSpec:
        if self.ragged_rank:
            return RaggedTensorSpec(self.dims, self.dtype, self.ragged_rank)
        return TensorSpec(self.dims, self.dtype, self.name)

    def convert(self, value: Any) -> Any:
        if self.is_sequence:
            return as_rows(value, self.dtype, self.dims, self.ragged_rank)
        return convert_to_tensor(value, self.dtype)


def _by_name(inputs: Any, named: dict[str, Any], needed: Sequence[str], known: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(inputs, Mapping | None):
        raise TypeError(at_user_line(f"the model takes its inputs by name: {list(needed)}"))
    given = {name: value for name, value in {**(inputs or {}), **named}.items() if value is not None}
    if not set(needed) <= given.keys() <= known.keys():
        raise TypeError(at_user_line(f"the model takes {list(needed)}, and is given {list(given)}"))
    return given


def _trace(
    model: _core.Model, places: list[int], names: list[str], graph: Graph, values: list[Tensor]
) -> Callable[[list[Tensor]], dict[str, Any]]:
    given = dict(zip(places, values, strict=True))
    outputs = model.call(graph, [given.get(place) for place in range(max(places, default=-1) + 1)])
    present = {name: output for name, output in zip(names, outputs, strict=True) if output is not None}
    for name, output in present.items():
        graph.output(name, output)
    blank, filled = dict.fromkeys(names), list(present)
    return lambda tensors: blank | dict(zip(filled, tensors, strict=True))


class Model:
    """An ONNX model. One compile serves every size of its inputs, and threads may share it."""

    inputs: dict[str, TensorSpec]
    inputs_with_defaults: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec | None]  # None where the model declares no type, and only a call can tell

    def __init__(self, source: str | os.PathLike[str] | bytes) -> None:
        self._model = (
            _core.Model(b"model", source) if isinstance(source, bytes) else _core.Model(os.fsencode(source), None)
        )
        self._device = _core.current_device()
        inputs, self._outputs = ([_Port(*fields) for fields in ports] for ports in self._model.ports())
        self._inputs = {port.name: port for port in inputs}
        self._needed = [port.name for port in inputs if not (port.is_optional or port.has_default)]
        self._output_names = [port.name for port in self._outputs]
        self._traces: dict[tuple[str, ...], _core.Traces] = {}
        self.inputs = {port.name: port.spec() for port in inputs if not port.has_default}
        self.inputs_with_defaults = {port.name: port.spec() for port in inputs if port.has_default}
        self.outputs = {port.name: port.spec() if port.type else None for port in self._outputs}

    def __call__(self, inputs: Mapping[str, Any] | None = None, /, **named: Any) -> dict[str, Any]:
        """Takes the inputs by name, as keywords or in a dict, and gives the outputs by name."""
        given = _by_name(inputs, named, self._needed, self._inputs)
        values = {name: port.convert(given[name]) for name, port in self._inputs.items() if name in given}
        if graph := _core.current_graph():
            outputs = self._model.call(graph, [values.get(name) for name in self._inputs])
            return dict(zip(self._output_names, outputs, strict=True))
        device = _core.current_device()
        _core.set_device(device if self._device is None else self._device)
        try:
            results = self._traces_for(tuple(values)).call(*values.values())
        finally:
            _core.set_device(device)
        if results is NotImplemented:
            raise TypeError(at_user_line("an input is a tensor from a trace that has ended"))
        return dict(results)

    def _traces_for(self, names: tuple[str, ...]) -> _core.Traces:
        if names not in self._traces:
            places = [place for place, name in enumerate(self._inputs) if name in names]
            types = tuple((self._inputs[name].type or b"").decode(errors="replace") for name in names)
            tracer = functools.partial(_trace, self._model, places, self._output_names)
            self._traces[names] = _core.Traces(tracer, names, types)
        return self._traces[names]


class _TgModel:
    """A compiled .tg file, which is called as a Model is, but not within tf.function."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        gpu = _core.current_device()
        device = "cpu" if gpu is None or gpu < 0 else f"cuda:{gpu}"
        _, reference = _core.settings()
        self._program = _core.Program(os.fsencode(path), device, reference and device == "cpu")
        self.inputs, self.outputs = (
            {name: TensorSpec(dims, dtype, name) for name, (dims, dtype) in ports.items()}
            for ports in self._program.ports()
        )

    def __call__(self, inputs: Mapping[str, Any] | None = None, /, **named: Any) -> dict[str, Any]:
        if _core.current_graph():
            raise TypeError(at_user_line("a .tg model cannot be called within tf.function"))
        given = _by_name(inputs, named, list(self.inputs), self.inputs)
        return self._program.run(*(convert_to_tensor(given[name], spec.dtype) for name, spec in self.inputs.items()))


def load(source: str | os.PathLike[str] | bytes) -> Model | _TgModel:
    """Reads an .onnx file, its bytes, or a .tg file, to run on the device that tf.device() has chosen."""
    if not isinstance(source, bytes) and os.fspath(source).lower().endswith(".tg"):
        return _TgModel(source)
    return Model(source)
