"""Layers that work on each sample's last axis, or on each element."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tengra as tf
from tengra._core import apply
from tengra.keras import activations, initializers, regularizers
from tengra.keras._common import as_dtype, new_generator, on_values, refuse
from tengra.keras.layers._base import Layer, when


def positive(value: Any, name: str) -> int:
    if not hasattr(value, "__index__") or value <= 0:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")
    return operator.index(value)


class Affine(Layer):
    """What Dense and the convolutions share: a kernel, a bias and an activation."""

    def __init__(
        self,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        *,
        kernel_constraint: Callable[[tf.Tensor], tf.Tensor] | None = None,
        bias_constraint: Callable[[tf.Tensor], tf.Tensor] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)
        self.use_bias = use_bias
        self.kernel_initializer = initializers.get(kernel_initializer)
        self.bias_initializer = initializers.get(bias_initializer)
        self.kernel_regularizer = regularizers.get(kernel_regularizer)
        self.bias_regularizer = regularizers.get(bias_regularizer)
        self.kernel_constraint, self.bias_constraint = kernel_constraint, bias_constraint

    def _make_weights(self, shape: Sequence[int]) -> None:
        self.kernel = self.add_weight(
            shape,
            self.kernel_initializer,
            regularizer=self.kernel_regularizer,
            constraint=self.kernel_constraint,
            name="kernel",
        )
        self.bias = None
        if self.use_bias:
            self.bias = self.add_weight(
                shape[-1:],
                self.bias_initializer,
                regularizer=self.bias_regularizer,
                constraint=self.bias_constraint,
                name="bias",
            )

    def _finish(self, product: Any) -> Any:
        return self.activation(product if self.bias is None else product + self.bias)


class Dense(Affine):
    """activation(x @ kernel + bias), along the last axis. It takes ragged values, and a sparse matrix."""

    def __init__(self, units: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.units = positive(units, "units")

    def build(self, input_shape: Any) -> None:
        if len(input_shape) < 2:
            raise ValueError(
                f"{self.name} needs an axis for the batch and one for features, and is given {input_shape}"
            )
        self._make_weights([input_shape[-1], self.units])

    def call(self, inputs: Any) -> Any:
        if inputs.shape[-1] not in (None, self.kernel.shape[0]):
            raise ValueError(f"{self.name} was built for {self.kernel.shape[0]} features, and is given {inputs.shape}")
        inputs = as_dtype(inputs, self._dtype)
        if isinstance(inputs, tf.SparseTensor):
            return self._finish(tf.sparse.sparse_dense_matmul(inputs, self.kernel))
        return on_values(lambda values: self._finish(values @ self.kernel), inputs)


class Embedding(Layer):
    """A trained row for each id. The ids may be ragged."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        *,
        mask_zero: bool = False,
        input_length: int | None = None,
        **kwargs: Any,
    ) -> None:
        if mask_zero:
            raise NotImplementedError("Tengra has no masks: give the ids as a ragged tensor, which needs no padding")
        if input_length is not None:
            kwargs["input_shape"] = (input_length,)
        super().__init__(**{"autocast": False, **kwargs})
        self.input_dim, self.output_dim = positive(input_dim, "input_dim"), positive(output_dim, "output_dim")
        self.embeddings_initializer = initializers.get(embeddings_initializer)
        self.embeddings_regularizer = regularizers.get(embeddings_regularizer)

    def build(self, input_shape: Any = None) -> None:
        self.embeddings = self.add_weight(
            [self.input_dim, self.output_dim],
            self.embeddings_initializer,
            regularizer=self.embeddings_regularizer,
            name="embeddings",
        )

    def call(self, inputs: Any) -> Any:
        ids = inputs if inputs.dtype == tf.int64 else as_dtype(inputs, tf.int32)
        return on_values(functools.partial(tf.gather, self.embeddings), ids)


class Dropout(Layer):
    """In training, zeroes each element with probability `rate` and scales up the rest."""

    def __init__(
        self, rate: float, noise_shape: Sequence[int | None] | None = None, seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if not 0 <= rate < 1:
            raise ValueError(f"rate must be in [0, 1), and is {rate}")
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed
        self.seed_generator = new_generator(seed)

    def _drop(self, values: Any) -> Any:
        noise_shape = self.noise_shape and [-1 if size is None else size for size in self.noise_shape]
        return apply("dropout", as_dtype(values, self._dtype), self.seed_generator.state, self.rate, noise_shape)

    def call(self, inputs: Any, training: Any = False) -> Any:
        refuse("Dropout on ragged values", noise_shape=self.noise_shape and isinstance(inputs, tf.RaggedTensor))
        return when(self.rate and training, lambda: on_values(self._drop, inputs), lambda: inputs)


class Activation(Layer):
    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def call(self, inputs: Any) -> Any:
        return self.activation(inputs)


class ReLU(Activation):
    def __init__(
        self, max_value: float | None = None, negative_slope: float = 0.0, threshold: float = 0.0, **kwargs: Any
    ) -> None:
        if negative_slope < 0 or (max_value or 0) < 0:
            raise ValueError("max_value and negative_slope cannot be negative")
        options = {"max_value": max_value, "negative_slope": negative_slope, "threshold": threshold}
        super().__init__(functools.partial(activations.relu, **options), **kwargs)  # type: ignore[arg-type]


class LeakyReLU(ReLU):
    def __init__(self, negative_slope: float = 0.3, **kwargs: Any) -> None:
        super().__init__(negative_slope=kwargs.pop("alpha", negative_slope), **kwargs)


class Softmax(Activation):
    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(functools.partial(activations.softmax, axis=axis), **kwargs)


class Lambda(Layer):
    """function(inputs, **arguments). An output_shape is checked."""

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Sequence[int | None] | None = None,
        *,
        arguments: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        refuse("Lambda", output_shape=callable(output_shape))
        self.function, self.arguments, self._promised_shape = function, dict(arguments or {}), output_shape

    def call(self, inputs: Any) -> Any:
        outputs = self.function(inputs, **self.arguments)
        if self._promised_shape is not None:
            outputs.set_shape([None, *self._promised_shape])
        return outputs


class Rescaling(Layer):
    """x * scale + offset, as floats."""

    def __init__(self, scale: Any, offset: Any = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale, self.offset = scale, offset

    def call(self, inputs: Any) -> Any:
        return as_dtype(inputs, self._dtype) * self.scale + self.offset


class Reshape(Layer):
    """Gives each sample the shape, in which one size may be -1."""

    def __init__(self, target_shape: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target_shape = tuple(target_shape)

    def call(self, inputs: Any) -> Any:
        shape, size = self.target_shape, inputs.shape[1:].num_elements()
        known: int = math.prod(n for n in shape if n != -1)
        if size is not None and shape.count(-1) == 1 and known:  # so that the next layer knows every size
            shape = tuple(size // known if n == -1 else n for n in shape)
        return tf.reshape(inputs, [tf.shape(inputs)[0], *shape])


class Flatten(Reshape):
    """Makes each sample a vector."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__([-1], **kwargs)


class Concatenate(Layer):
    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def call(self, inputs: Sequence[Any]) -> Any:
        return tf.concat(list(inputs), self.axis)


class Add(Layer):
    def call(self, inputs: Sequence[Any]) -> Any:
        if not isinstance(inputs, (list, tuple)):
            raise ValueError(f"{self.name} takes a list of tensors")
        return functools.reduce(operator.add, inputs)


def concatenate(inputs: Sequence[Any], axis: int = -1, **kwargs: Any) -> Any:
    """Calls a new Concatenate."""
    return Concatenate(axis, **kwargs)(inputs)


def add(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new Add."""
    return Add(**kwargs)(inputs)
