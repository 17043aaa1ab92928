"""Functions of one nested argument whose specs are known: what a Dataset maps, and what a model runs on a batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tengra import nest
from tengra._conversion import convert_to_tensor
from tengra._core import Operand, Tensor, VariableBase
from tengra._functions import ConcreteFunction, Function
from tengra._scopes import init_scope
from tengra._tensor_spec import RaggedTensorSpec, SparseTensorSpec, TensorSpec, type_spec_from_value


def as_value(value: Any) -> Any:
    """A tensor of any kind as it is, and anything else as a dense one. None stays."""
    if value is None or (isinstance(value, Operand) and not isinstance(value, VariableBase)):
        return value
    return convert_to_tensor(np.asarray(value) if hasattr(value, "to_numpy") else value)


def specs_of(structure: Any) -> Any:
    return nest.map_structure(lambda leaf: None if leaf is None else type_spec_from_value(leaf), structure)


def with_shape(spec: TensorSpec, shape: list[int | None]) -> TensorSpec:
    """A spec of the same kind, in which axes come and go at the front."""
    if isinstance(spec, RaggedTensorSpec):
        return RaggedTensorSpec(shape, spec.dtype, max(spec.ragged_rank + len(shape) - len(spec.shape), 0))
    if isinstance(spec, SparseTensorSpec):
        return SparseTensorSpec(shape, spec.dtype)
    return TensorSpec(shape, spec.dtype, spec.name)


def any_batch(spec: TensorSpec | None) -> TensorSpec | None:
    """The spec with its first size unknown."""
    return with_shape(spec, [None, *spec.shape[1:]]) if spec and spec.shape.rank else spec


class _Batched(TensorSpec):
    """A spec whose unknown first size is the symbol `batch`, so that the compiler knows which sizes are equal."""

    def __init__(self, spec: TensorSpec) -> None:
        super().__init__(spec.shape, spec.dtype, spec.name)
        self._spec = spec

    def _type(self) -> str:
        return self._spec._type().replace("[?", "[batch")


def signature_of(specs: Any, batched: bool) -> Any:
    """The specs as tf.function takes them. A row of a ragged matrix is dense."""

    def convert(spec: TensorSpec) -> TensorSpec:
        if isinstance(spec, RaggedTensorSpec) and spec.ragged_rank == 0:
            spec = TensorSpec(spec.shape, spec.dtype)
        return _Batched(spec) if batched else spec

    return nest.map_structure(convert, specs)


class Structured:
    """Traced once, and compiled when it is first called."""

    def __init__(self, function: Callable[[Any], Any], specs: Any, batched: bool = False) -> None:
        places = nest.flatten(specs)
        self._is_flat = type(specs) is tuple and all(isinstance(spec, TensorSpec) for spec in specs)
        self._result_specs: Any = None

        def of_leaves(*leaves: Tensor) -> Any:
            given = iter(leaves)
            result = function(nest.pack_sequence_as(specs, [spec and next(given) for spec in places]))
            result = nest.map_structure(as_value, result)
            self._result_specs = specs_of(result)
            return result

        self._function = Function(of_leaves, signature_of([spec for spec in places if spec], batched))

    def trace(self) -> ConcreteFunction:
        with init_scope():
            return self._function.get_concrete_function()

    def result_specs(self) -> Any:
        self.trace()
        return self._result_specs

    def __call__(self, argument: Any) -> Any:
        if self._is_flat:
            return self._function(*argument)
        return self._function(*[leaf for leaf in nest.flatten(argument) if leaf is not None])
