"""Layer: a callable that makes its weights when it first sees an input."""

from __future__ import annotations

import contextvars
import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tengra as tf
from tengra import nest
from tengra._core import Operand, current_graph
from tengra._module import Module, distinct, members, module_tree
from tengra._structured import any_batch, as_value, specs_of
from tengra._tracking import attributes_of
from tengra._typing import DTypeLike
from tengra.keras import initializers, regularizers
from tengra.keras._common import as_dtype, flat, unique_name
from tengra.keras._symbolic import KerasTensor, record


@dataclasses.dataclass
class _Calling:
    """What a call hands down to the layers that it calls."""

    training: Any
    outermost: object


_calling: contextvars.ContextVar[_Calling | None] = contextvars.ContextVar("calling", default=None)


def _tensors_only(structure: Any) -> Any:
    return nest.map_structure(lambda x: x if isinstance(x, Operand) else None, structure)


def _once(build: Callable[..., None]) -> Callable[..., None]:
    """So that a layer that was built by hand is not built again."""

    @functools.wraps(build)
    def marking(self: Layer, *args: Any, **kwargs: Any) -> None:
        with tf.init_scope():
            build(self, *args, **kwargs)
        self.built = True

    return marking


class Layer(Module):
    """A subclass defines call(), and makes its weights in __init__() or build()."""

    def __init_subclass__(cls) -> None:
        if "build" in vars(cls):
            cls.build = _once(cls.build)  # type: ignore[method-assign]

    def __init__(
        self,
        *,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        activity_regularizer: Any = None,
        autocast: bool = True,
        input_shape: Sequence[int | None] | None = None,
        input_dim: int | None = None,
    ) -> None:
        self._name = name or unique_name(type(self).__name__)
        self._dtype = tf.as_dtype(dtype or "float32")
        self.built = False
        self.autocast = autocast
        self.activity_regularizer = regularizers.get(activity_regularizer)
        self._declared_shape = input_shape if input_dim is None else (input_dim,)
        self._trainable = trainable
        self._added: dict[str, tf.Variable] = {}
        self._frozen: set[Any] = set()
        self._penalties: list[Callable[[], Any]] = []
        self._call_losses: list[Callable[[], Any]] = []
        self._called_within: object = None
        self._ends: tuple[Any, Any] | None = None
        self._input_specs: Any = None
        self._output_specs: Any = None

    @property
    def dtype(self) -> str:
        return self._dtype.name

    compute_dtype = variable_dtype = dtype

    def build(self, input_shape: Any) -> None:
        """Makes the weights."""
        self.built = True

    def call(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define call()")

    def add_weight(
        self,
        shape: Sequence[int] = (),
        initializer: Any = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        *,
        regularizer: Any = None,
        constraint: Callable[[tf.Tensor], tf.Tensor] | None = None,
        name: str | None = None,
    ) -> tf.Variable:
        """A new variable of this layer, by default glorot_uniform, or zeros if it holds no floats."""
        if isinstance(shape, str):
            raise TypeError(f"add_weight takes the shape first: write name={shape!r}")
        if None in tuple(shape):
            raise ValueError(
                f"{self.name} cannot make a weight of shape {tuple(shape)}: a size of its input is unknown"
            )
        dtype = tf.as_dtype(dtype or self._dtype)
        initializer = initializers.get(initializer or ("glorot_uniform" if dtype.is_floating else "zeros"))
        first = functools.partial(initializer, tuple(shape), dtype=dtype)
        variable = tf.Variable(first, trainable, name=name, dtype=dtype, constraint=constraint)
        self._added[str(len(self._added))] = variable
        if penalty := regularizers.get(regularizer):
            self._penalties.append(functools.partial(_penalty, penalty, variable))
        self._apply_trainable()
        return variable

    def add_loss(self, loss: Any) -> None:
        """Adds a scalar to the loss: from call(), for this call. A function of no arguments is added for good."""
        if callable(loss):
            self._penalties.append(loss)
        else:
            self._call_losses.append(functools.partial(as_value, loss))

    @property
    def losses(self) -> list[tf.Tensor]:
        """What the last call added, and the penalties on trainable weights, of it and the layers within."""
        layers = self._all_layers()
        terms = [term for x in layers if x._called_within is self._called_within for term in x._call_losses]
        terms += [term for layer in layers for term in layer._penalties]
        values = [term() for term in terms]
        return [value for value in values if value is not None and value._graph in (None, current_graph())]

    @functools.cached_property
    def _training_position(self) -> float | None:
        """Where call() takes `training`: None if it does not, and infinite if only by keyword."""
        for position, parameter in enumerate(inspect.signature(self.call).parameters.values()):
            if parameter.name == "training":
                return position if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else np.inf
        return None

    def _convert(self, leaf: Any) -> Any:
        if not isinstance(leaf, Operand):
            if not hasattr(leaf, "__array__"):
                return leaf
            leaf = as_value(leaf)
        is_cast = self.autocast and leaf.dtype is not self._dtype and leaf.dtype.is_floating and self._dtype.is_floating
        return tf.cast(leaf, self._dtype) if is_cast else leaf

    def _prepare(self, inputs: Any) -> Any:
        return nest.map_structure(self._convert, inputs)

    def _build_for(self, inputs: Any) -> None:
        self.build(nest.map_structure(lambda x: x.shape if isinstance(x, Operand) else None, inputs))

    def __call__(self, inputs: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(self, "_added"):
            raise RuntimeError(f"{type(self).__name__}.__init__() must call super().__init__()")
        if any(isinstance(leaf, KerasTensor) for leaf in nest.flatten([inputs, args, kwargs])):
            outputs = record(self, inputs, *args, **kwargs)
            self._ends = self._ends or (inputs, outputs)
            return outputs
        inputs, args = self._prepare(inputs), nest.map_structure(self._convert, args)
        if not self.built:
            self._build_for(inputs)
        token = _calling.set(self._enter(args, kwargs))
        try:
            outputs = self.call(inputs, *args, **kwargs)
        finally:
            _calling.reset(token)
        self._leave(inputs, outputs)
        return outputs

    def _enter(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Calling:
        """Settles `training`, in kwargs too, and drops the losses of earlier calls."""
        outer = _calling.get() or _Calling(None, object())
        if self._called_within is not outer.outermost:
            self._called_within, self._call_losses = outer.outermost, []
        position = self._training_position
        if position is not None and 0 < position <= len(args):
            return _Calling(args[int(position) - 1], outer.outermost)
        given = kwargs.pop("training", None)
        training = outer.training if given is None else given
        if position is not None and (training is not None or self._needs_training):
            kwargs["training"] = training
        return _Calling(training, outer.outermost)

    @functools.cached_property
    def _needs_training(self) -> bool:
        return inspect.signature(self.call).parameters["training"].default is inspect.Parameter.empty

    def _leave(self, inputs: Any, outputs: Any) -> None:
        if self._input_specs is None:
            self._input_specs, self._output_specs = (
                nest.map_structure(any_batch, specs_of(_tensors_only(side))) for side in (inputs, outputs)
            )
            self._apply_trainable()
        if self.activity_regularizer:
            for output in nest.flatten(outputs):
                self.add_loss(self.activity_regularizer(flat(output)) / batch_size_of(output, output.dtype))

    def _checkpointed(self) -> dict[str, Any]:
        """What a checkpoint looks into. A weight's attribute comes before its place among those added."""
        return attributes_of(self, ("_penalties", "_call_losses", "_ends", "_input_specs", "_output_specs"))

    def _all_layers(self) -> list[Layer]:
        return [module for module in module_tree(self) if isinstance(module, Layer)]

    def _own_variables(self) -> list[tf.Variable]:
        return distinct(members(self, tf.Variable))

    def _apply_trainable(self) -> None:
        for variable in self._own_variables():
            if variable.trainable and not self._trainable:
                self._frozen.add(variable.ref())
            if variable.ref() in self._frozen:
                variable.trainable = self._trainable

    @property
    def trainable(self) -> bool:
        """Setting it freezes or thaws the layers within too."""
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        for layer in self._all_layers():
            layer._trainable = bool(value)
            layer._apply_trainable()

    @property
    def weights(self) -> list[tf.Variable]:
        """Its own variables in the order in which they were made, and then those of the layers within."""
        modules = module_tree(self)
        return distinct(variable for x in modules for variable in members(x, tf.Variable))

    @property
    def trainable_weights(self) -> list[tf.Variable]:
        return [variable for variable in self.weights if variable.trainable] if self._trainable else []

    @property
    def non_trainable_weights(self) -> list[tf.Variable]:
        return [variable for variable in self.weights if not (variable.trainable and self._trainable)]

    variables = weights
    trainable_variables = trainable_weights
    non_trainable_variables = non_trainable_weights

    def get_weights(self) -> list[np.ndarray[Any, Any]]:
        return [variable.numpy() for variable in self.weights]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Assigns all of them, or none if one does not fit."""
        variables = self.weights
        if len(weights) != len(variables):
            raise ValueError(f"{self.name} has {len(variables)} weights, and is given {len(weights)}")
        values = [as_dtype(value, variable.dtype) for variable, value in zip(variables, weights, strict=True)]
        for variable, value in zip(variables, values, strict=True):
            if variable.shape != value.shape:
                raise ValueError(f"{variable.name} in {self.name} has shape {variable.shape}, not {value.shape}")
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)

    def count_params(self) -> int:
        if not self.built:
            raise ValueError(f"{self.name} is not built yet: call it, or start its model with an Input")
        return count_elements(self.weights)

    def _end(self, side: int) -> Any:
        if self._ends is None:
            raise AttributeError(f"{self.name} is not connected to an Input")
        return self._ends[side]

    @property
    def input(self) -> Any:
        """The KerasTensors that it was first called on."""
        return self._end(0)

    @property
    def output(self) -> Any:
        """The KerasTensors that it gave for those."""
        return self._end(1)

    @property
    def output_shape(self) -> Any:
        """Of its first call, with None for the batch."""
        if self._input_specs is None:
            raise AttributeError(f"{self.name} has not been called yet, so it has no output shape")
        return nest.map_structure(lambda spec: spec and tuple(spec.shape), self._output_specs)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_call_losses": []}  # which may belong to a trace

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={self.name}, built={self.built}>"


def _penalty(regularizer: Callable[[Any], Any], variable: tf.Variable) -> Any:
    return regularizer(variable) if variable.trainable else None


def count_elements(variables: Sequence[tf.Variable]) -> int:
    return sum(variable.shape.num_elements() or 0 for variable in variables)


def batch_size_of(batch: Any, dtype: DTypeLike) -> tf.Tensor:
    first = next(leaf for leaf in nest.flatten(batch) if leaf is not None)
    return tf.cast(first.nrows() if isinstance(first, tf.RaggedTensor) else tf.shape(first)[0], dtype)


def when(training: Any, if_training: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """Chooses at run time if `training` is a tensor."""
    if isinstance(training, Operand):
        return tf.cond(training, if_training, otherwise)
    return if_training() if training else otherwise()
