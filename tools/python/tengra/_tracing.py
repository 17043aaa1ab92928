"""One way of calling a traced function: which arguments are inputs, and how the result is made from the outputs."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from tengra import _core, nest
from tengra._core import Graph, Tensor
from tengra._methods import Reference
from tengra._ragged_tensor import RaggedTensor
from tengra._scopes import building, init_scope
from tengra._sparse_tensor import SparseTensor
from tengra._tensor_array import TensorArray
from tengra._tensor_spec import TensorSpec
from tengra._variables import expect_kept_variables

Packer = Callable[[list[Tensor]], Any]


def is_input(leaf: Any) -> bool:
    return isinstance(leaf, (Tensor, RaggedTensor, SparseTensor, TensorSpec, np.ndarray, np.generic))


def from_numpy(leaf: Any) -> Any:
    return _core.apply("convert_to_tensor", leaf) if isinstance(leaf, (np.ndarray, np.generic)) else leaf


def key_of(value: Any) -> Any:
    """All that a trace may depend on, apart from the inputs' types."""
    if is_input(value):
        return Tensor
    if isinstance(value, Mapping):
        return dict, *((key, key_of(value[key])) for key in sorted(value))
    if nest.is_nested(value):
        return type(value), *map(key_of, value)
    if isinstance(value, (float, complex)):
        return type(value), repr(value)  # NaN equals itself, and -0.0 is not 0.0
    try:
        hash(value)
    except TypeError:
        return Reference(value)
    return type(value), value


def _paths(structure: Any, prefix: str) -> list[str]:
    if not nest.is_nested(structure):
        return [prefix]
    if isinstance(structure, Mapping):
        children = [(key, structure[key]) for key in sorted(structure)]
    else:
        children = list(zip(getattr(structure, "_fields", range(len(structure))), structure, strict=True))
    return [path for key, child in children for path in _paths(child, f"{prefix}_{key}" if prefix else str(key))]


def _distinct(names: list[str]) -> tuple[str, ...]:
    """As C identifiers, for compiled libraries."""
    chosen: dict[str, None] = {}
    for given in names:
        name = re.sub(r"\W|^(?=\d)|^$", "_", given, flags=re.ASCII)
        while name in chosen:
            name += "_"
        chosen[name] = None
    return tuple(chosen)


@dataclasses.dataclass
class _Slot:
    """Where an input or an output goes."""

    spec: TensorSpec | None = None
    array: TensorArray | None = None  # an empty one of the kind that the outputs here make

    def take(self, given: Iterator[Tensor]) -> Any:
        return next(given) if self.array is None else self.array._with_parts(given)


def _result_slot(leaf: Any) -> _Slot | None:
    if isinstance(leaf, TensorArray):
        with init_scope():
            return _Slot(array=TensorArray(leaf.dtype, 0, leaf.dynamic_size, element_shape=leaf.element_shape))
    return None if leaf is None else _Slot()


def _fill(template: Any, tensors: list[Tensor]) -> Any:
    given = iter(tensors)
    return nest.pack_sequence_as(
        template, [x.take(given) if isinstance(x, _Slot) else x for x in nest.flatten(template)]
    )


def _trace(function: Callable[[Any], Any], template: Any, graph: Graph, inputs: list[Tensor]) -> Packer | None:
    with expect_kept_variables(), building(graph):
        result = function(_fill(template, inputs))
        is_named = isinstance(result, Mapping) or hasattr(result, "_fields")
        names = _distinct(_paths(result, "" if is_named else "output"))
        for name, leaf in zip(names, nest.flatten(result), strict=True):
            if isinstance(leaf, TensorArray):
                for part_name, part in zip((name, f"{name}_size"), leaf._parts(), strict=False):
                    graph.output(part_name, part)
            elif leaf is not None:
                graph.output(name, leaf)
    slots = nest.map_structure(_result_slot, result)
    if slots == _Slot():
        return None
    if type(result) in (tuple, list) and all(slot == _Slot() for slot in slots):
        return type(result)
    if type(result) is dict and all(slot == _Slot() for slot in slots.values()):
        positions = {key: sorted(result).index(key) for key in result}
        return lambda tensors: {key: tensors[position] for key, position in positions.items()}
    return functools.partial(_fill, slots)


class Traced:
    """A function for arguments of one structure, by name. A TensorSpec among them fixes that input's type."""

    def __init__(self, function: Callable[[dict[str, Any]], Any], arguments: dict[str, Any]) -> None:
        names = list(arguments)
        template = nest.map_structure(
            lambda leaf: _Slot(leaf if isinstance(leaf, TensorSpec) else None) if is_input(leaf) else leaf,
            list(arguments.values()),
        )
        paths = [path for name, value in arguments.items() for path in _paths(value, name)]
        slots = [(path, x.spec) for path, x in zip(paths, nest.flatten(template), strict=True) if isinstance(x, _Slot)]
        self.specs = [spec for _, spec in slots]
        self.names = _distinct([spec.name if spec and spec.name else path for path, spec in slots])
        self.traces = _core.Traces(
            functools.partial(_trace, lambda values: function(dict(zip(names, values, strict=True))), template),
            self.names,
            tuple(spec._type() if spec else None for spec in self.specs),
        )

    def convert(self, inputs: list[Any]) -> list[Tensor]:
        return [spec._convert(x) if spec else from_numpy(x) for spec, x in zip(self.specs, inputs, strict=True)]

    def call(self, inputs: list[Any]) -> Any:
        result = self.traces.call(*self.convert(inputs))
        if result is NotImplemented:
            raise TypeError("an argument is a tensor from a trace that has ended, or a TensorSpec")
        return result
