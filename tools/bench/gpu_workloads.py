"""The benchmark's rows on a GPU. Each has a kind, which says what targets.py asks of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import formulas
import irregular_workloads as irregular
import python_training as training
from encoder import MINILM, Encoder
from formulas import Array
from irregular_workloads import Arrays, Spelling
from resnet import RESNET50, ResNet
from workloads import Workload, at_precision, attention, conv_relu, dense_gelu, fused, matmul


@dataclass(frozen=True)
class Script:
    """A workload that Tengra too is given in Python. A spelling takes the contender's module and the operands by name,
    and gives the call to time."""

    name: str
    kind: str
    draw: Callable[[np.random.Generator], Arrays]
    numpy: Callable[..., Array]
    spellings: dict[str, Spelling]
    steps: int = 0  # if the call changes a state: how many of its first results are checked, as one array
    precision = "f32"
    error_gain: int = 1

    def data(self) -> tuple[Arrays, Arrays]:
        return self.draw(np.random.default_rng(0)), {}


GpuWorkload = Workload | Script


def contractions(divisor: int) -> Iterator[Workload]:
    def scaled(*sizes: int) -> list[int]:
        return [max(size // divisor, 2) for size in sizes]

    for kind, precision, sizes, symbolic in [
        ("matmul", "bf16", (4096, 4096, 4096), False),
        ("matmul", "bf16", (8192, 8192, 8192), False),
        ("matmul", "tf32", (4096, 4096, 4096), False),
        ("f32 matmul", "f32", (4096, 4096, 4096), False),
        ("odd matmul", "bf16", (3000, 5000, 1800), True),
        ("odd matmul", "bf16", (4093, 4104, 4097), True),
        ("odd matmul", "tf32", (4093, 4104, 4097), True),
        ("odd matmul", "bf16", (16, 8192, 8192), False),
        ("odd matmul", "bf16", (256, 65536, 256), False),
        ("odd matmul", "tf32", (64, 8192, 8192), False),
    ]:
        m, k, n = scaled(*sizes)
        yield replace(at_precision(precision, matmul(m, k, n, symbolic)), kind=kind)
    for precision, sizes in ("bf16", (8192, 1024, 4096)), ("tf32", (8192, 384, 1536)):
        m, k, n = scaled(*sizes)
        yield replace(at_precision(precision, dense_gelu(m, k, n, symbolic=False)), kind="matmul with a tail")
    for precision, sizes in ("bf16", (64, 56, 64)), ("tf32", (64, 14, 256)):
        batch, side, channels = scaled(*sizes)
        layer = at_precision(precision, conv_relu(batch, side, channels, symbolic=False))
        yield replace(layer, source=formulas.CONV_BIAS_RELU, constants=layer.constants | {"b": (channels,)})


def attentions(heads: int, length: int, width: int) -> Iterator[Workload]:
    whole = replace(attention(heads, length, width), precision="bf16", kind="attention")
    yield replace(whole, name=f"attention/bf16 {heads}x{length}x{width}")
    yield replace(
        whole, name=f"attention/bf16 causal {heads}x{length}x{width}", source=formulas.attention(width, length)
    )


def fused_kernels(rows: int, columns: int, symbolic: bool) -> Iterator[Workload]:
    for workload in fused(rows, columns, symbolic):
        if workload.source is formulas.COLUMN_SQUARES:
            name = workload.name.replace("squares", "sum")
            yield replace(workload, name=name, source=formulas.COLUMN_SUM, kind="fused")
        elif workload.source is not formulas.ARGMAX:
            yield replace(workload, kind="fused")


def training_step(batch: int, widths: tuple[int, int, int]) -> Script:
    steps = 6

    def draw(random: np.random.Generator) -> Arrays:
        weights = training.initial_weights(random, [widths[:2], widths[1:]])
        x, labels = irregular.normal(random, batch, widths[0]), random.integers(widths[2], size=batch)
        return {"x": x, "labels": labels} | {f"w{i}": array for i, array in enumerate(weights)}

    def spell(name: str, _module: Any, x: Array, labels: Array, **weights: Array) -> irregular.Call:
        step, to_tensor = training.contender(name, list(weights.values()))
        return partial(step, to_tensor(x), to_tensor(labels))

    def in_numpy(x: Array, labels: Array, **weights: Array) -> Array:
        return training.mlp_losses(list(weights.values()), x, labels, steps)

    spellings: dict[str, Spelling] = {
        name: partial(spell, name) for name in ("tengra", "torch", "torch.compile", "jax")
    }
    name = f"training/mlp {'-'.join(map(str, widths))}, batch {batch}"
    return Script(name, "training", draw, in_numpy, spellings, steps, error_gain=64)  # PyTorch's epsilon differs


def irregular_scripts(divisor: int) -> Iterator[Script]:
    def script(workload: irregular.Workload) -> Script:
        spellings = workload.peers | {"tengra": workload.tf}
        return Script(f"irregular/{workload.name}", "irregular", workload.data, workload.numpy, spellings)

    rows = 65536 // divisor
    yield script(irregular.embedding_mean(rows, 100000 // divisor, 128))
    title = f"{4 * rows} rows of about 32"
    softmax = script(irregular.ragged_softmax(title, lambda random: irregular.random_splits(random, 4 * rows, 32)))
    eager = softmax.spellings["torch"]  # the other two are one call of a library, which leaves nothing to compile
    softmax.spellings["torch.compile"] = lambda torch, **operands: torch.compile(
        eager(torch, **operands), dynamic=False
    )
    yield softmax
    yield script(irregular.sparse_matmul(rows, 16, 128))


def models(encoder: Encoder, length: int, resnet: ResNet, side: int, many: int) -> Iterator[Workload]:
    """The layers add up their errors, and some peers cut an operand to TF32 where others round it."""
    for batch in 1, many:
        common = partial(Workload, precision="tf32", error_gain=16, kind="model at batch 1" if batch == 1 else "model")
        name, formula = f"models/tf32 MiniLM {batch}x{length}", encoder.formula(length, batch)
        yield common(
            name, formula, {"ids": (batch, length)}, encoder.constants(length), flops=encoder.flops(batch, length)
        )
        name = f"models/tf32 ResNet-50 {batch}x{side}x{side}x3"
        yield common(name, resnet.formula(), {"x": (batch, side, side, 3)}, resnet.constants())


def all_workloads(quick: bool) -> list[GpuWorkload]:
    """The models come last, since the peers take longest to compile them."""
    if quick:
        return [
            *contractions(256),
            *attentions(2, 16, 8),
            *fused_kernels(64, 16, symbolic=False),
            *fused_kernels(59, 20, symbolic=True),
            training_step(8, (16, 8, 3)),
            *irregular_scripts(4096),
            *models(Encoder(1, 16, 2, 32, 50), 8, ResNet((1, 1), 2, 5), 16, 2),
        ]
    return [
        *contractions(1),
        *attentions(8 * 16, 2048, 128),
        *fused_kernels(16384, 4096, symbolic=False),
        *fused_kernels(16379, 4100, symbolic=True),
        training_step(128, (784, 256, 10)),
        *irregular_scripts(1),
        *models(MINILM, 128, RESNET50, 224, 64),
    ]
