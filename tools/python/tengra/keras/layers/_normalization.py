"""Batch and layer normalisation. On ragged values they see the flat values."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import tengra as tf
from tengra.keras._common import as_dtype, on_values
from tengra.keras.layers._base import Layer, when


class _Normalization(Layer):
    def __init__(
        self,
        axis: int | Sequence[int] = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        *,
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.axis, self.epsilon, self.center, self.scale = axis, epsilon, center, scale
        self.beta_initializer, self.gamma_initializer = beta_initializer, gamma_initializer
        self.beta_regularizer, self.gamma_regularizer = beta_regularizer, gamma_regularizer

    def build(self, input_shape: Any) -> None:
        rank = len(input_shape)
        axes = self.axis if isinstance(self.axis, Sequence) else [self.axis]
        if not all(-rank <= axis < rank for axis in axes):
            raise ValueError(f"{self.name}: a shape of {input_shape} has no axis {self.axis}")
        self._axes = sorted(axis % rank - rank for axis in axes)  # from the end, so that they suit flat values too
        self._shape = [input_shape[axis] for axis in self._axes]
        self.gamma = self.beta = None
        if self.scale:
            self.gamma = self.add_weight(
                self._shape, self.gamma_initializer, regularizer=self.gamma_regularizer, name="gamma"
            )
        if self.center:
            self.beta = self.add_weight(
                self._shape, self.beta_initializer, regularizer=self.beta_regularizer, name="beta"
            )

    def _spread(self, weight: Any) -> Any:
        """With a size of 1 for each later axis that it lacks."""
        sizes = dict(zip(self._axes, self._shape, strict=True))
        return None if weight is None else tf.reshape(weight, [sizes.get(axis, 1) for axis in range(self._axes[0], 0)])

    def _normalized(self, x: Any, mean: Any, variance: Any) -> Any:
        factor = tf.math.rsqrt(variance + self.epsilon)
        y = (x - mean) * (factor if self.gamma is None else factor * self._spread(self.gamma))
        return y if self.beta is None else y + self._spread(self.beta)


class LayerNormalization(_Normalization):
    """Gives each sample a mean of beta and a deviation of gamma along the axes."""

    def _apply(self, x: Any) -> Any:
        return self._normalized(x, *tf.nn.moments(x, self._axes, keepdims=True))

    def call(self, inputs: Any) -> Any:
        return on_values(self._apply, as_dtype(inputs, self._dtype))


class BatchNormalization(_Normalization):
    """Normalises each channel: in training by the batch's moments, and otherwise by their moving averages."""

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        *args: Any,
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        super().__init__(axis, *args, **kwargs)
        self.momentum = momentum
        self.moving_mean_initializer = moving_mean_initializer
        self.moving_variance_initializer = moving_variance_initializer

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        add = functools.partial(self.add_weight, self._shape, trainable=False)
        self.moving_mean = add(self.moving_mean_initializer, name="moving_mean")
        self.moving_variance = add(self.moving_variance_initializer, name="moving_variance")

    def _train(self, x: Any) -> Any:
        moments = tf.nn.moments(x, [axis for axis in range(-len(x.shape), 0) if axis not in self._axes])
        for average, moment in zip((self.moving_mean, self.moving_variance), moments, strict=True):
            average.assign(average * self.momentum + tf.stop_gradient(moment) * (1 - self.momentum))
        return self._normalized(x, *map(self._spread, moments))

    def _infer(self, x: Any) -> Any:
        return self._normalized(x, self._spread(self.moving_mean), self._spread(self.moving_variance))

    def call(self, inputs: Any, training: Any = None) -> Any:
        x = as_dtype(inputs, self._dtype)
        return when(self.trainable and training, lambda: on_values(self._train, x), lambda: on_values(self._infer, x))
