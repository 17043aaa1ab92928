"""tf.keras.Model in its three forms: a subclass, a graph of layers between inputs and outputs, and Sequential."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tengra as tf
from tengra import nest
from tengra._module import distinct, members
from tengra._structured import Structured, signature_of
from tengra._tracking import named_variables
from tengra.keras._common import as_dtype, unique_name
from tengra.keras._symbolic import Call, Input, KerasTensor, calls_between
from tengra.keras._trainer import Trainer
from tengra.keras.layers._base import Layer, count_elements


def _fitted(declared: KerasTensor, value: Any) -> Any:
    """The value with the input's dtype, and with a last axis of size 1 added or dropped if that makes it fit."""
    value, wanted = as_dtype(value, declared._spec.dtype), declared._spec.shape
    if value.shape.rank + 1 == wanted.rank and wanted[-1] == 1:
        value = tf.expand_dims(value, -1)
    elif value.shape.rank - 1 == wanted.rank and value.shape[-1] == 1:
        value = tf.squeeze(value, -1)
    if value.shape.rank != wanted.rank or not value.shape[1:].is_compatible_with(wanted[1:]):
        raise ValueError(f"the input {declared.name} has shape {wanted}, and is given {value.shape}")
    return value


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    head, *body = [f"{a:<{widths[0]}}   {b:<{widths[1]}}   {c:>{widths[2]}}" for a, b, c in rows]
    return [head, "=" * len(head), *body, "=" * len(head)]


class Model(Trainer):
    """A layer that can be trained, saved and exported. Subclass it, or give it inputs and outputs."""

    def __init__(self, inputs: Any = None, outputs: Any = None, **kwargs: Any) -> None:
        if type(self) is Model:
            kwargs["name"] = kwargs.get("name") or unique_name("Functional")
        super().__init__(**kwargs)
        self._is_connected = False
        self._calls: list[Call] = []
        if inputs is not None or outputs is not None:
            self._connect(inputs, outputs)
            self._layers = distinct(call.function for call in self._calls if isinstance(call.function, Layer))
            for layer in self._layers:
                self._freeze_if_frozen(layer)

    def _freeze_if_frozen(self, layer: Layer) -> None:
        """Or a model around this one would train it."""
        if not self.trainable:
            layer.trainable = False

    def _connect(self, inputs: Any, outputs: Any) -> None:
        if not all(isinstance(x, KerasTensor) for x in nest.flatten([inputs, outputs])):
            raise ValueError("a model's inputs come from keras.Input(), and its outputs from layers called on them")
        inputs, outputs = (x[0] if isinstance(x, (list, tuple)) and len(x) == 1 else x for x in (inputs, outputs))
        self._calls = calls_between(nest.flatten(inputs), nest.flatten(outputs))
        self._ends, self._is_connected = (inputs, outputs), True
        self._input_specs, self._output_specs = nest.map_structure(lambda x: x._spec, (inputs, outputs))
        self.output_names = sorted(outputs) if isinstance(outputs, Mapping) else [x.name for x in self.outputs]
        self.built = True

    @property
    def inputs(self) -> list[KerasTensor]:
        return nest.flatten(self.input)

    @property
    def outputs(self) -> list[KerasTensor]:
        return nest.flatten(self.output)

    def _prepare(self, inputs: Any) -> Any:
        if not self._is_connected:
            return super()._prepare(inputs)
        declared = self.inputs
        if isinstance(inputs, Mapping):
            names = sorted(self.input) if isinstance(self.input, Mapping) else [x.name for x in declared]
            if missing := [name for name in names if name not in inputs]:
                raise ValueError(f"{self.name} needs the input {missing[0]!r}, and is given {list(inputs)}")
            given = [inputs[name] for name in names]
        else:
            given = nest.flatten(inputs)
        if len(given) != len(declared):
            raise ValueError(f"{self.name} has {len(declared)} inputs, and is given {len(given)}")
        return nest.pack_sequence_as(self.input, map(_fitted, declared, given))

    def call(self, inputs: Any) -> Any:
        if not self._is_connected:
            return super().call(inputs)
        values = dict(zip(self.inputs, nest.flatten(inputs), strict=True))
        for call in self._calls:
            values.update(zip(call.outputs, nest.flatten(call.run([values[x] for x in call.inputs])), strict=True))
        return nest.map_structure(values.__getitem__, self.output)

    def _build_for(self, inputs: Any) -> None:
        if type(self).build is Model.build:
            self.built = True
        else:
            super()._build_for(inputs)

    def build(self, input_shape: Any) -> None:
        """Makes the weights of the layers within, by tracing a call on floats of this shape."""
        self.built = True
        if self._input_specs is None and type(self).build is Model.build:
            Structured(self, tf.TensorSpec(input_shape, self.dtype)).trace()

    @property
    def layers(self) -> list[Layer]:
        """Those that it holds directly."""
        return distinct(members(self, Layer))

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        if (name is None) == (index is None):
            raise ValueError("get_layer takes either a name or an index")
        layers = self.layers
        for position, layer in enumerate(layers):
            if layer.name == name or index in (position, position - len(layers)):
                return layer
        raise ValueError(f"no layer {name or index!r} among {[layer.name for layer in layers]}")

    def summary(self, *, print_fn: Callable[[str], None] = print) -> None:
        """Prints each layer's output shape and count of weights."""
        rows = [("Layer (type)", "Output Shape", "Param #")]
        for layer in self.layers:
            count = f"{count_elements(layer.weights):,}" + ("" if layer.built else " (unbuilt)")
            rows.append((f"{layer.name} ({type(layer).__name__})", str(getattr(layer, "output_shape", "?")), count))
        totals = {
            "Total": self.weights,
            "Trainable": self.trainable_weights,
            "Non-trainable": self.non_trainable_weights,
        }
        footer = [f"{label} params: {count_elements(weights):,}" for label, weights in totals.items()]
        for line in (f'Model: "{self.name}"', *_table(rows), *footer):
            print_fn(line)

    def _checkpointed(self) -> dict[str, Any]:
        state = super()._checkpointed()
        for name in ("history", "loss", "_calls", "_objective", "_steps"):
            state.pop(name, None)
        return {"layers" if name == "_layers" else name: value for name, value in state.items()}

    def _named_weights(self) -> dict[str, tf.Variable]:
        """By their attributes' paths, which are the same in every process."""
        if not self.weights:
            raise ValueError(f"{self.name} has no weights yet: call it, or start it with an Input")
        paths = {id(variable): path for path, variable in named_variables(self).items()}
        return {paths[id(variable)]: variable for variable in self.weights}

    def save_weights(self, filepath: str | os.PathLike[str], overwrite: bool = True) -> None:
        """Writes a safetensors file, whatever the path's suffix."""
        if not overwrite and Path(filepath).exists():
            raise FileExistsError(f"{filepath} exists, and overwrite is False")
        weights = self._named_weights()
        Path(filepath).parent.mkdir(parents=True, exist_ok=True)
        tf.safetensors.save(weights, filepath)

    def load_weights(self, filepath: str | os.PathLike[str]) -> None:
        """Reads what save_weights() wrote for a model of the same structure, or changes nothing."""
        weights, stored = self._named_weights(), tf.safetensors.load(filepath)
        if weights.keys() != stored.keys():
            name = min(weights.keys() ^ stored.keys())
            raise ValueError(
                f"{filepath} does not fit {self.name}: only the {'file' if name in stored else 'model'} has {name}"
            )
        self.set_weights([stored[name] for name in weights])

    def export(
        self, filepath: str | os.PathLike[str], *, input_signature: Sequence[Any] | None = None, **options: Any
    ) -> None:
        """Writes a C header and a library that predict with the present weights, as ConcreteFunction.export() does."""
        if input_signature is not None and len(input_signature) != 1:
            raise ValueError("a model takes one argument, so input_signature is a list of one spec or structure")
        specs = self._input_specs if input_signature is None else input_signature[0]
        if specs is None:
            raise ValueError(f"{self.name} has not been called yet, so export() needs an input_signature")
        if input_signature is None and self._is_connected and nest.is_nested(specs):
            specs = dict(specs) if isinstance(specs, Mapping) else {x.name: x._spec for x in self.inputs}
        predict = tf.function(lambda input: self(input, training=False), [signature_of(specs, batched=True)])
        predict.export(filepath, **options)


class Sequential(Model):
    """Layers that are called one after another."""

    def __init__(
        self, layers: Iterable[Layer | KerasTensor] | None = None, trainable: bool = True, name: str | None = None
    ) -> None:
        super().__init__(trainable=trainable, name=name)
        self.autocast = False
        self._layers = []
        for layer in layers or ():
            self.add(layer)

    @property
    def layers(self) -> list[Layer]:
        return list(self._layers)

    def add(self, layer: Layer | KerasTensor) -> None:
        """Appends a layer, and builds it if the model's input is known."""
        if isinstance(layer, KerasTensor):
            if self._layers or self._is_connected:
                raise ValueError("an Input can only start a Sequential model")
            self._connect(layer, layer)
            return
        if not isinstance(layer, Layer):
            raise ValueError(f"a Sequential model holds layers, not {layer!r}")
        if not self._layers and not self._is_connected and layer._declared_shape is not None:
            self.add(Input(layer._declared_shape, dtype=layer.dtype))
        if self._is_connected:
            self._connect(self.input, layer(self.output))
        self._freeze_if_frozen(layer)
        self._layers.append(layer)

    def call(self, inputs: Any) -> Any:
        for layer in self._layers:
            inputs = layer(inputs)
        return inputs
