"""The ops of neural networks."""

from tengra._core import Tensor, apply, apply_many
from tengra._typing import Axes, IntLike, TensorLike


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


def relu6(features: TensorLike, name: str | None = None) -> Tensor:
    """min(max(x, 0), 6)."""
    return apply("relu6", features)


def leaky_relu(features: TensorLike, alpha: float = 0.2, name: str | None = None) -> Tensor:
    """x if it is positive, or else alpha * x. Integers give f32."""
    return apply("leaky_relu", features, alpha)


def elu(features: TensorLike, name: str | None = None) -> Tensor:
    """x if it is positive, or else exp(x) - 1."""
    return apply("elu", features)


def selu(features: TensorLike, name: str | None = None) -> Tensor:
    """The scaled elu, which keeps a mean of 0 and a variance of 1."""
    return apply("selu", features)


def silu(features: TensorLike, beta: TensorLike = 1.0, name: str | None = None) -> Tensor:
    """x * sigmoid(beta * x), also called swish."""
    return apply("silu", features, beta)


def crelu(features: TensorLike, axis: IntLike = -1, name: str | None = None) -> Tensor:
    """relu(x) and relu(-x), joined along an axis."""
    return apply("crelu", features, axis)


def bias_add(value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None) -> Tensor:
    """Adds a vector along the channels, which are last unless the format starts with NC."""
    return apply("bias_add", value, bias, data_format)


def moments(
    x: TensorLike, axes: Axes | None, shift: object = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance."""
    mean, variance = apply_many("moments", x, axes, keepdims)
    return mean, variance


def weighted_moments(
    x: TensorLike, axes: Axes, frequency_weights: TensorLike, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The weighted mean and variance, which are 0 where the weights sum to 0."""
    mean, variance = apply_many("weighted_moments", x, axes, frequency_weights, keepdims)
    return mean, variance


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike | None,
    scale: TensorLike | None,
    variance_epsilon: TensorLike,
    name: str | None = None,
) -> Tensor:
    """(x - mean) / sqrt(variance + variance_epsilon) * scale + offset."""
    return apply("batch_normalization", x, mean, variance, offset, scale, variance_epsilon)


def l2_normalize(
    x: TensorLike, axis: Axes | None = None, epsilon: float = 1e-12, name: str | None = None, dim: Axes | None = None
) -> Tensor:
    """Divides by sqrt(max(sum of squares, epsilon)), by default over all axes."""
    return apply("l2_normalize", x, dim if axis is None else axis, epsilon)


def local_response_normalization(
    input: TensorLike,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """x / (bias + alpha * the sum of squares of nearby channels) ** beta."""
    return apply("local_response_normalization", input, depth_radius, bias, alpha, beta)


def sigmoid_cross_entropy_with_logits(labels: TensorLike, logits: TensorLike, name: str | None = None) -> Tensor:
    """The cross-entropy of each label with sigmoid(logits)."""
    return apply("sigmoid_cross_entropy_with_logits", labels, logits)


def weighted_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, pos_weight: TensorLike, name: str | None = None
) -> Tensor:
    """The sigmoid cross-entropy, with a weight on positive labels."""
    return apply("weighted_cross_entropy_with_logits", labels, logits, pos_weight)


def softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, axis: IntLike | None = -1, name: str | None = None
) -> Tensor:
    """-sum(labels * log_softmax(logits)) along an axis."""
    return apply("softmax_cross_entropy_with_logits", labels, logits, axis)


def sparse_softmax_cross_entropy_with_logits(labels: TensorLike, logits: TensorLike, name: str | None = None) -> Tensor:
    """-log_softmax(logits) at each integer label. A label out of range is an error."""
    return apply("sparse_softmax_cross_entropy_with_logits", labels, logits)


def log_poisson_loss(
    targets: TensorLike, log_input: TensorLike, compute_full_loss: bool = False, name: str | None = None
) -> Tensor:
    """exp(log_input) - targets * log_input. The full loss adds Stirling's log(targets!)."""
    return apply("log_poisson_loss", targets, log_input, compute_full_loss)


def l2_loss(t: TensorLike, name: str | None = None) -> Tensor:
    """Half the sum of squares."""
    return apply("l2_loss", t)
