"""What the benchmark computes, spelled once for each contender.

Tengra gets the plain spelling that a user would type, and each peer its best usual one. NumPy's, run in float64, is the
reference. Functions take their operands by name, and every result is called y.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
EPSILON = 1e-5


@dataclass(frozen=True)
class Formula:
    tengra: str
    onnx: str  # empty where ONNX Runtime is no peer
    numpy: Callable[..., Array]
    torch: Callable[..., Any]  # the first argument is the module torch
    jax: Callable[..., Any]  # the first argument is the module jax
    tensorflow: Callable[..., Any] | None = None  # the first argument is a module with its API
    plain_jax: Callable[..., Any] | None = None  # where `jax` calls a fused kernel: what XLA makes of the plain ops
    has_torch_filters: bool = False  # `torch` takes its filters as PyTorch keeps them: OIHW, with the channels last


def gelu(x: Array) -> Array:
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def jax_gelu(jax: Any, x: Any) -> Any:
    """Through erf, which XLA runs much faster than the erfc in jax.nn.gelu."""
    return x * (1 + jax.lax.erf(x / math.sqrt(2))) / 2


def layer_norm(x: Any, scale: Any, offset: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) * (x.var(-1, keepdims=True) + EPSILON) ** -0.5 * scale + offset


def attention(width: int, causal_length: int = 0) -> Formula:
    """On [heads, length, width]. To the peers' attention kernels that is a batch of single heads."""
    scale, is_causal = width**-0.5, causal_length > 0
    scores = f"q @ transpose(k, [0, 2, 1]) * {scale}"
    if is_causal:
        scores = f"where(range({causal_length})[:, none] >= range({causal_length}), {scores}, -inf)"

    def hidden(numpy: Any, scores: Any) -> Any:
        return numpy.where(numpy.tri(causal_length, dtype=bool), scores, -math.inf) if is_causal else scores

    def in_torch(torch: Any, q: Any, k: Any, v: Any) -> Any:
        return torch.nn.functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=is_causal)[0]

    def in_jax(jax: Any, *qkv: Any) -> Any:
        fused = "cudnn" if jax.default_backend() == "gpu" else None
        heads = (x[:, :, None] for x in qkv)
        return jax.nn.dot_product_attention(*heads, is_causal=is_causal, implementation=fused)[:, :, 0]

    return Formula(
        tengra=f"y = softmax({scores}, axis=-1) @ v",
        onnx="" if is_causal else "y = com.microsoft.MultiHeadAttention<num_heads=1>(q, k, v)",
        numpy=lambda q, k, v: np.stack([softmax(hidden(np, q[h] @ k[h].T * scale)) @ v[h] for h in range(len(q))]),
        torch=in_torch,
        jax=lambda jax, q, k, v: in_jax(jax, q, k, v),
        tensorflow=None
        if is_causal
        else lambda tf, q, k, v: tf.nn.softmax(tf.matmul(q * scale, k, transpose_b=True)) @ v,
        plain_jax=lambda jax, q, k, v: jax.nn.softmax(hidden(jax.numpy, q @ k.mT * scale)) @ v,
    )


def patches(x: Array) -> Array:
    """The 3x3 windows of padded NHWC images, as two more axes."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), axis=(1, 2))


def onnx_conv(filter_perm: str, groups: int) -> str:
    """On NHWC. ONNX Runtime folds these transposes into its changes to and from a blocked layout."""
    return f"""planes = Transpose<perm=[0, 3, 1, 2]>(x) filters = Transpose<perm=[{filter_perm}]>(w)
        sums = Conv<group={groups}, pads=[1, 1, 1, 1]>(planes, filters)"""


def torch_conv(torch: Any, x: Any, filters: Any, groups: int) -> Any:
    """The permuted views are PyTorch's channels-last format."""
    return torch.nn.functional.conv2d(x.permute(0, 3, 1, 2), filters, padding=1, groups=groups).permute(0, 2, 3, 1)


def jax_conv(jax: Any, x: Any, w: Any, groups: int) -> Any:
    layouts = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layouts, feature_group_count=groups)


def depthwise(channels: int) -> Formula:
    return Formula(
        tengra='y = depthwise_conv2d(x, w, 1, "SAME")',
        onnx=onnx_conv("2, 3, 0, 1", channels) + " y = Transpose<perm=[0, 2, 3, 1]>(sums)",
        numpy=lambda x, w: np.einsum("nhwcij,ijc->nhwc", patches(x), w[..., 0]),
        torch=lambda torch, x, w: torch_conv(torch, x, w.permute(2, 3, 0, 1), channels),
        jax=lambda jax, x, w: jax_conv(jax, x, w.reshape(3, 3, 1, channels), channels),
        tensorflow=lambda tf, x, w: tf.nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "SAME"),
    )


CONV_RELU = Formula(
    tengra='y = relu(conv2d(x, w, 1, "SAME"))',
    onnx=onnx_conv("3, 2, 0, 1", 1) + " r = Relu(sums) y = Transpose<perm=[0, 2, 3, 1]>(r)",
    numpy=lambda x, w: np.maximum(np.tensordot(patches(x), w, ((4, 5, 3), (0, 1, 2))), 0),
    torch=lambda torch, x, w: torch_conv(torch, x, w.permute(3, 2, 0, 1), 1).relu_(),
    jax=lambda jax, x, w: jax.nn.relu(jax_conv(jax, x, w, 1)),
    tensorflow=lambda tf, x, w: tf.nn.relu(tf.nn.conv2d(x, w, 1, "SAME")),
)

CONV_BIAS_RELU = Formula(
    tengra='y = relu(conv2d(x, w, 1, "SAME") + b)',
    onnx="",
    numpy=lambda x, w, b: np.maximum(np.tensordot(patches(x), w, ((4, 5, 3), (0, 1, 2))) + b, 0),
    torch=lambda torch, x, w, b: (
        torch.nn.functional.conv2d(x.permute(0, 3, 1, 2), w, b, 1, 1).relu_().permute(0, 2, 3, 1)
    ),
    jax=lambda jax, x, w, b: jax.nn.relu(jax_conv(jax, x, w, 1) + b),
    has_torch_filters=True,
)

MATMUL = Formula(
    tengra="y = x @ w",
    onnx="y = MatMul(x, w)",
    numpy=lambda x, w: x @ w,
    torch=lambda torch, x, w: x @ w,
    jax=lambda jax, x, w: x @ w,
    tensorflow=lambda tf, x, w: x @ w,
)

DENSE_GELU = Formula(
    tengra="y = gelu(x @ w + b)",
    onnx="h = Gemm(x, w, b) y = Gelu(h)",
    numpy=lambda x, w, b: gelu(x @ w + b),
    torch=lambda torch, x, w, b: torch.nn.functional.gelu(torch.addmm(b, x, w)),
    jax=lambda jax, x, w, b: jax_gelu(jax, x @ w + b),
    tensorflow=lambda tf, x, w, b: tf.nn.gelu(tf.nn.bias_add(x @ w, b)),
)

BIAS_GELU_RESIDUAL = Formula(
    tengra="y = gelu(x + b) + residual",
    onnx="h = Add(x, b) g = Gelu(h) y = Add(g, residual)",
    numpy=lambda x, b, residual: gelu(x + b) + residual,
    torch=lambda torch, x, b, residual: torch.nn.functional.gelu(x + b) + residual,
    jax=lambda jax, x, b, residual: jax_gelu(jax, x + b) + residual,
    tensorflow=lambda tf, x, b, residual: tf.nn.gelu(tf.nn.bias_add(x, b)) + residual,
)

SOFTMAX = Formula(
    tengra="y = softmax(x, axis=-1)",
    onnx="y = Softmax(x)",
    numpy=softmax,
    torch=lambda torch, x: x.softmax(-1),
    jax=lambda jax, x: jax.nn.softmax(x),
    tensorflow=lambda tf, x: tf.nn.softmax(x),
)

LAYER_NORM = Formula(
    tengra=f"""centred = x - reduce_mean(x, [-1], keepdims=true)
        variance = reduce_mean(centred * centred, [-1], keepdims=true)
        y = centred * rsqrt(variance + {EPSILON}) * scale + offset""",
    onnx=f"y = LayerNormalization<epsilon={EPSILON:f}>(x, scale, offset)",
    numpy=layer_norm,
    torch=lambda torch, x, scale, offset: torch.nn.functional.layer_norm(x, scale.shape, scale, offset, EPSILON),
    jax=lambda jax, x, scale, offset: layer_norm(x, scale, offset),
    tensorflow=lambda tf, x, scale, offset: tf.nn.batch_normalization(
        x, *tf.nn.moments(x, [1], keepdims=True), offset, scale, EPSILON
    ),
)

COLUMN_SQUARES = Formula(
    tengra="y = reduce_sum(x * x, [0])",
    onnx="axes = Constant<value_ints=[0]>() y = ReduceSumSquare<keepdims=0>(x, axes)",
    numpy=lambda x: (x * x).sum(0),
    torch=lambda torch, x: (x * x).sum(0),
    jax=lambda jax, x: (x * x).sum(0),
    tensorflow=lambda tf, x: tf.reduce_sum(tf.square(x), 0),
)

COLUMN_SUM = Formula(
    tengra="y = reduce_sum(x, [0])",
    onnx="",
    numpy=lambda x: x.sum(0),
    torch=lambda torch, x: x.sum(0),
    jax=lambda jax, x: x.sum(0),
)

TRANSPOSE_ADD = Formula(
    tengra="y = transpose(x) + z",
    onnx="t = Transpose(x) y = Add(t, z)",
    numpy=lambda x, z: x.T + z,
    torch=lambda torch, x, z: z + x.T,  # the first operand decides the layout, which must be row-major
    jax=lambda jax, x, z: x.T + z,
    tensorflow=lambda tf, x, z: tf.transpose(x) + z,
)

ARGMAX = Formula(
    tengra="y = argmax(x, axis=1)",
    onnx="y = ArgMax<axis=1, keepdims=0>(x)",
    numpy=lambda x: x.argmax(1),
    torch=lambda torch, x: x.argmax(1),
    jax=lambda jax, x: x.argmax(1),
    tensorflow=lambda tf, x: tf.argmax(x, 1),
)

MLP = Formula(
    tengra="y = relu(x @ w1 + b1) @ w2 + b2",
    onnx="h = Gemm(x, w1, b1) r = Relu(h) y = Gemm(r, w2, b2)",
    numpy=lambda x, w1, b1, w2, b2: np.maximum(x @ w1 + b1, 0) @ w2 + b2,
    torch=lambda torch, x, w1, b1, w2, b2: torch.addmm(b2, torch.addmm(b1, x, w1).relu(), w2),
    jax=lambda jax, x, w1, b1, w2, b2: jax.nn.relu(x @ w1 + b1) @ w2 + b2,
    tensorflow=lambda tf, x, w1, b1, w2, b2: tf.nn.bias_add(tf.nn.relu(tf.nn.bias_add(x @ w1, b1)) @ w2, b2),
)
