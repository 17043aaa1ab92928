"""The ops of neural networks."""

from tengra._core import Tensor, apply
from tengra.typing import Axes, IntLike, TensorLike


def sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / (1 + exp(-x))."""
    return apply("sigmoid", x)


def relu(features: TensorLike, name: str | None = None) -> Tensor:
    """maximum(features, 0)."""
    return apply("relu", features)


def gelu(features: TensorLike, approximate: bool = False, name: str | None = None) -> Tensor:
    """The Gaussian error linear unit, by erf or approximately by tanh."""
    return apply("gelu", features, approximate)


def softmax(logits: TensorLike, axis: IntLike | None = None, name: str | None = None) -> Tensor:
    """exp(logits) / sum(exp(logits)), by default along the last axis."""
    return apply("softmax", logits, axis)


def log_softmax(logits: TensorLike, axis: IntLike | None = None, name: str | None = None) -> Tensor:
    """The logarithm of softmax."""
    return apply("log_softmax", logits, axis)


def layer_norm(
    x: TensorLike,
    scale: TensorLike | None = None,
    offset: TensorLike | None = None,
    axis: Axes = -1,
    epsilon: float = 0.001,
    name: str | None = None,
) -> Tensor:
    """(x - mean) / sqrt(variance + epsilon) * scale + offset."""
    return apply("layer_norm", x, scale, offset, axis, epsilon)
