"""One contender's training step. It answers the first line with its first losses, and each later one with a time.

The CNN is two 3x3 convolutions, each with ReLU and 2x2 max pooling, and a dense layer. The labels change from step to
step, so that no contender learns them and goes on to time gradients that underflow."""

import importlib
import itertools
import json
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Step = Callable[[Any, Any], Any]  # takes a batch, and gives the loss
Contender = tuple[Step, Callable[[Array], Any]]  # and what makes its tensors

INPUTS: dict[str, tuple[int, ...]] = {"mlp": (128, 784), "cnn": (64, 28, 28, 1)}
WEIGHTS: dict[str, list[tuple[int, ...]]] = {
    "mlp": [(784, 256), (256, 10)],
    "cnn": [(3, 3, 1, 16), (3, 3, 16, 32), (800, 10)],
}
RATE, BETA_1, BETA_2, EPSILON = 1e-3, 0.9, 0.999, 1e-7
LABEL_SETS = 61


def with_tensorflow_api(name: str, initial: list[Array]) -> Contender:
    tf = importlib.import_module(name.removesuffix(".xla"))
    weights = [tf.Variable(array) for array in initial]
    adam = tf.keras.optimizers.Adam(RATE, BETA_1, BETA_2, EPSILON)

    def step(x: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            for w, b in zip(weights[:-2:2], weights[1::2], strict=False):
                if len(w.shape) == 4:
                    x = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, w, 1, "VALID") + b), 2, 2, "VALID")
                else:
                    x = tf.nn.relu(x @ w + b)
            logits = tf.reshape(x, [x.shape[0], -1]) @ weights[-2] + weights[-1]
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        adam.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    return tf.function(step, jit_compile=name.endswith(".xla")), tf.constant


def with_torch(name: str, initial: list[Array]) -> Contender:
    import torch
    from torch.nn import functional

    def to_tensor(array: Array) -> Any:
        """Images and filters keep their channels last in memory, where PyTorch's CPU kernels are fastest."""
        return torch.tensor(array).permute(0, 3, 1, 2) if array.ndim == 4 else torch.tensor(array)

    torch.set_grad_enabled(True)
    weights = [to_tensor(np.moveaxis(a, 3, 0).copy() if a.ndim == 4 else a).requires_grad_() for a in initial]
    adam = torch.optim.Adam(weights, RATE, (BETA_1, BETA_2), EPSILON, fused=True)

    def loss_of(x: Any, labels: Any) -> Any:
        for w, b in zip(weights[:-2:2], weights[1::2], strict=False):
            x = (
                functional.max_pool2d(functional.conv2d(x, w, b).relu(), 2)
                if w.ndim == 4
                else torch.addmm(b, x, w).relu()
            )
        rows = x.permute(0, 2, 3, 1).flatten(1) if x.ndim == 4 else x
        return functional.cross_entropy(torch.addmm(weights[-1], rows, weights[-2]), labels)

    forward = torch.compile(loss_of, dynamic=False, fullgraph=True) if name == "torch.compile" else loss_of

    def step(x: Any, labels: Any) -> Any:
        adam.zero_grad()
        loss = forward(x, labels)
        loss.backward()
        adam.step()
        return loss.detach()

    return step, to_tensor


def with_jax(initial: list[Array]) -> Contender:
    import jax
    import jax.numpy as jnp

    is_queued = jax.default_backend() == "gpu"  # where a batch of steps is waited for

    def loss_of(weights: list[Any], x: Any, labels: Any) -> Any:
        for w, b in zip(weights[:-2:2], weights[1::2], strict=False):
            if w.ndim == 4:
                x = jax.lax.conv_general_dilated(x, w, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))
                x = jax.lax.reduce_window(
                    jax.nn.relu(x + b), -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID"
                )
            else:
                x = jax.nn.relu(x @ w + b)
        logits = x.reshape(len(x), -1) @ weights[-2] + weights[-1]
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()

    def advance(state: Any, x: Any, labels: Any) -> Any:
        count, weights, m, v = state
        loss, gradients = jax.value_and_grad(loss_of)(weights, x, labels)
        rate = RATE * jnp.sqrt(1 - BETA_2 ** (count + 1)) / (1 - BETA_1 ** (count + 1))
        m = jax.tree.map(lambda old, g: old + (g - old) * (1 - BETA_1), m, gradients)
        v = jax.tree.map(lambda old, g: old + (g * g - old) * (1 - BETA_2), v, gradients)
        weights = jax.tree.map(lambda w, a, b: w - rate * a / (jnp.sqrt(b) + EPSILON), weights, m, v)
        return (count + 1, weights, m, v), loss

    compiled = jax.jit(advance, donate_argnums=0)
    state: Any = (jnp.float32(0), *([jnp.array(array * keep) for array in initial] for keep in (1, 0, 0)))

    def step(x: Any, labels: Any) -> Any:
        nonlocal state
        state, loss = compiled(state, x, labels)
        return loss if is_queued else loss.block_until_ready()

    return step, jnp.asarray


def mlp_losses(weights: list[Array], x: Array, labels: Array, steps: int) -> Array:
    """The reference, for two dense layers and one batch."""
    m, v, losses = [0 * w for w in weights], [0 * w for w in weights], []
    for count in range(1, steps + 1):
        hidden = np.maximum(x @ weights[0] + weights[1], 0)
        powers = np.exp(hidden @ weights[2] + weights[3])
        shares, is_label = powers / powers.sum(1, keepdims=True), np.arange(powers.shape[1]) == labels[:, None]
        losses.append(-np.log(shares[is_label]).mean())
        outer = (shares - is_label) / len(x)
        inner = outer @ weights[2].T * (hidden > 0)
        for i, gradient in enumerate([x.T @ inner, inner.sum(0), hidden.T @ outer, outer.sum(0)]):
            m[i] += (gradient - m[i]) * (1 - BETA_1)
            v[i] += (gradient**2 - v[i]) * (1 - BETA_2)
            rate = RATE * math.sqrt(1 - BETA_2**count) / (1 - BETA_1**count)
            weights[i] = weights[i] - rate * m[i] / (np.sqrt(v[i]) + EPSILON)
    return np.array(losses)


def initial_weights(random: np.random.Generator, shapes: list[tuple[int, ...]]) -> list[Array]:
    """Each layer's weights, and then its bias."""
    initial: list[Array] = []
    for shape in shapes:
        scale = math.sqrt(math.prod(shape[:-1]))
        initial += [random.standard_normal(shape, np.float32) / scale, np.zeros(shape[-1], np.float32)]
    return initial


def contender(name: str, initial: list[Array]) -> Contender:
    if name == "jax":
        return with_jax(initial)
    return (with_torch if name.startswith("torch") else with_tensorflow_api)(name, initial)


def use_the_cpu(name: str) -> None:
    if name == "jax":
        import jax

        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_cpu_enable_async_dispatch", False)
    elif name.startswith("torch"):
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        import torch

        torch.set_num_threads(len(os.sched_getaffinity(0)))
        torch.set_flush_denormal(True)


def main(name: str, model: str, seconds: float) -> None:
    use_the_cpu(name)
    random = np.random.default_rng(0)
    step, to_tensor = contender(name, initial_weights(random, WEIGHTS[model]))
    x = to_tensor(random.standard_normal(INPUTS[model], np.float32))
    labels = itertools.cycle([to_tensor(random.integers(10, size=INPUTS[model][0])) for _ in range(LABEL_SETS)])

    sys.stdin.readline()
    first = next(labels)
    print(json.dumps([float(step(x, first)) for _ in range(4)]), flush=True)
    for _ in sys.stdin:
        step(x, next(labels))  # wakes the threads
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() < start + seconds:
            step(x, next(labels))
            calls += 1
        print((time.perf_counter() - start) / calls, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]))
