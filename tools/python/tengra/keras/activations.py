"""tf.keras.activations."""

from __future__ import annotations

from typing import Any

import tengra as tf
from tengra._core import Tensor
from tengra._typing import TensorLike
from tengra.keras._common import Activation, by_name, on_values


class _Probabilities(Tensor):
    """A result that remembers its logits, from which a cross-entropy is computed without rounding to 0 or 1."""

    __slots__ = ("logits", "source")
    logits: Tensor
    source: Activation


def _remembering(result: Tensor, logits: Any, source: Activation) -> Tensor:
    probabilities = _Probabilities(result)
    probabilities.logits, probabilities.source = tf.convert_to_tensor(logits), source
    return probabilities


def _logits_of(probabilities: Any, source: Activation) -> Tensor | None:
    is_known = isinstance(probabilities, _Probabilities) and probabilities.source is source
    return probabilities.logits if is_known else None


def softmax(x: TensorLike, axis: int = -1) -> Any:
    """Probabilities along the axis."""
    result = tf.nn.softmax(x, axis)
    is_last = isinstance(result, Tensor) and axis in (-1, len(result.shape) - 1)
    return _remembering(result, x, softmax) if is_last else result


def sigmoid(x: TensorLike) -> Any:
    """1 / (1 + exp(-x))."""
    result = tf.sigmoid(x)
    return _remembering(result, x, sigmoid) if isinstance(result, Tensor) else result


def relu(x: Any, negative_slope: float = 0.0, max_value: float | None = None, threshold: float = 0.0) -> Any:
    """x above the threshold and up to max_value, and negative_slope * (x - threshold) below."""
    if threshold:
        x = on_values(lambda v: tf.where(v > threshold, v, negative_slope * (v - threshold)), x)
    else:
        x = leaky_relu(x, negative_slope) if negative_slope else tf.nn.relu(x)
    return x if max_value is None else tf.minimum(x, max_value)


def relu6(x: TensorLike) -> Any:
    """x between 0 and 6."""
    return tf.nn.relu6(x)


def leaky_relu(x: TensorLike, negative_slope: float = 0.2) -> Any:
    """x, or negative_slope * x below 0."""
    return tf.nn.leaky_relu(x, negative_slope)


def elu(x: Any, alpha: float = 1.0) -> Any:
    """x, or alpha * (exp(x) - 1) below 0."""
    return tf.nn.elu(x) if alpha == 1 else on_values(lambda v: tf.where(v > 0, v, alpha * tf.nn.elu(v)), x)


def selu(x: TensorLike) -> Any:
    """The scaled elu, which keeps a mean of 0 and a variance of 1."""
    return tf.nn.selu(x)


def silu(x: TensorLike) -> Any:
    """x * sigmoid(x)."""
    return tf.nn.silu(x)


def gelu(x: TensorLike, approximate: bool = False) -> Any:
    """x times the normal distribution's function at x."""
    return tf.nn.gelu(x, approximate)


def linear(x: Any) -> Any:
    """x itself."""
    return x


def tanh(x: TensorLike) -> Any:
    """The hyperbolic tangent."""
    return tf.tanh(x)


def softplus(x: TensorLike) -> Any:
    """log(1 + exp(x))."""
    return tf.math.softplus(x)


def softsign(x: TensorLike) -> Any:
    """x / (1 + |x|)."""
    return tf.nn.softsign(x)


def exponential(x: TensorLike) -> Any:
    """exp(x)."""
    return tf.exp(x)


def log_softmax(x: TensorLike, axis: int = -1) -> Any:
    """The logarithm of softmax()."""
    return tf.nn.log_softmax(x, axis)


swish = silu

_BY_NAME = {
    function.__name__: function
    for function in (
        elu,
        exponential,
        gelu,
        leaky_relu,
        linear,
        log_softmax,
        relu,
        relu6,
        selu,
        sigmoid,
        silu,
        softmax,
        softplus,
        softsign,
        tanh,
    )
} | {"swish": swish}


def get(identifier: str | Activation | None) -> Activation:
    """The activation of that name. None is linear."""
    if identifier is tf.nn.softmax or identifier is tf.sigmoid:
        identifier = identifier.__name__
    return by_name("activation", identifier or linear, _BY_NAME)
